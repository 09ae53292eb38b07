//! A service as it is loaded and saved.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Result};

use crate::config::Service;
use crate::model::{Indexer, Snapshot, UsageHistory};
use crate::time::{MINUTE, Time};

/// What the store holds for one service. Its values are as old as their `read_at`.
#[derive(Clone, Debug, Default)]
pub struct StoredService {
    /// Sorted by name.
    pub indexers: Vec<Arc<Indexer>>,
    pub history: Arc<UsageHistory>,
}

/// How a save changes the number of days for which a service's history is kept.
#[derive(Clone, Copy, Debug)]
pub enum Retention {
    Exactly(u32),
    /// For a one-off command, which must not delete what a daemon with other settings keeps.
    AtLeast(u32),
}

/// The current state of one service, to be saved.
pub struct ServiceUpdate {
    pub(super) endpoint: String,
    pub(super) name: String,
    pub(super) retention: Retention,
    pub(super) previous: Arc<StoredService>,
    pub(super) indexers: Vec<Arc<Indexer>>,
    /// Whether an indexer that `indexers` lacks has been deleted.
    pub(super) is_list_complete: bool,
    pub(super) history: Arc<UsageHistory>,
    /// On Azure's clock.
    pub(super) now: Time,
}

impl ServiceUpdate {
    /// `previous` is the result of the last load or save. Only the difference from it is written.
    pub fn new(
        service: &Service,
        retention: Retention,
        previous: Arc<StoredService>,
        snapshot: &Snapshot,
        history: Arc<UsageHistory>,
        now: Time,
    ) -> Self {
        // A date before the window that Azure reports is wrong, and so are the times observed under it.
        let is_date_wrong = snapshot
            .reported_budget()
            .is_some_and(|budget| now < budget.window.start - MINUTE);
        let indexers = if is_date_wrong {
            Vec::new()
        } else {
            snapshot.indexers.clone()
        };
        Self {
            endpoint: service.endpoint.to_string(),
            name: service.name.clone(),
            retention,
            previous,
            indexers,
            is_list_complete: snapshot.initial_scan_complete && !is_date_wrong,
            history,
            now,
        }
    }
}

pub fn find_service_id(connection: &Connection, endpoint: &str) -> Result<Option<u32>> {
    connection
        .prepare_cached("SELECT id FROM services WHERE endpoint = ?")?
        .query_one([endpoint], |row| row.get(0))
        .optional()
}
