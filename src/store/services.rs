//! Loads and saves whole services.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, Result};

use super::indexers::{IndexerWriter, load_indexers};
use super::service_days::{load_histories, save_days};
use super::stored_service::{Retention, ServiceUpdate, StoredService, find_service_id};
use super::{Store, StoreError, baselines, daily_usage, maintenance};
use crate::config::{Endpoint, Service};
use crate::model::{Snapshot, UsageHistory};
use crate::time::{DAY, Time};

impl Store {
    /// Returns one result per endpoint, empty for an unknown one. The baselines are those of the day that contains
    /// `now`, or of the newest stored day if that is later.
    pub async fn load_services(
        &self,
        endpoints: &[&Endpoint],
        now: Time,
    ) -> Result<Vec<StoredService>, StoreError> {
        let endpoints: Vec<_> = endpoints.iter().map(ToString::to_string).collect();
        self.read(move |transaction| {
            let service_ids = endpoints
                .iter()
                .map(|endpoint| find_service_id(transaction, endpoint))
                .collect::<Result<Vec<_>>>()?;
            let mut services: HashMap<_, _> = service_ids
                .iter()
                .flatten()
                .map(|&id| (id, StoredService::default()))
                .collect();
            load_histories(transaction, &mut services)?;
            load_indexers(transaction, &mut services)?;

            let get_today = |service: &StoredService| {
                let newest_start = service.history.days.last().map(|day| day.start);
                newest_start.unwrap_or(Time::EPOCH).max(now.floor(DAY))
            };
            let days = services
                .iter()
                .map(|(&id, service)| (id, get_today(service)))
                .collect();
            for (service_id, baselines) in baselines::compute_baselines(transaction, &days)? {
                let history = &mut services.entry(service_id).or_default().history;
                Arc::make_mut(history).indexer_baselines = Arc::new(baselines);
            }
            let get_service = |id: Option<u32>| services.get(&id?).cloned();
            Ok(service_ids
                .into_iter()
                .map(|id| get_service(id).unwrap_or_default())
                .collect())
        })
        .await
    }

    /// Saves `updates` in one transaction, and returns each service as it is now stored.
    pub async fn save_services(
        &self,
        updates: Vec<ServiceUpdate>,
    ) -> Result<Vec<StoredService>, StoreError> {
        self.write(move |transaction| save_all(transaction, &updates))
            .await
    }

    /// Like [`Self::save_services`], for a destructor. It blocks for `timeout` at most, and a failure is only logged.
    pub fn save_services_blocking(&self, updates: Vec<ServiceUpdate>, timeout: Duration) {
        self.write_blocking(timeout, move |transaction| save_all(transaction, &updates));
    }

    /// Adds a past state of `service`, as if a process had saved it at that time.
    pub async fn import_service(
        &self,
        service: &Service,
        snapshot: &Snapshot,
        history: &UsageHistory,
    ) -> Result<(), StoreError> {
        let mut history = history.clone();
        let budget = snapshot
            .statistics
            .as_ref()
            .and_then(|statistics| statistics.budget);
        if let Some(budget) = budget {
            history.record_budget(budget);
        }
        let now = history
            .last_reading
            .map_or(Time::EPOCH, |reading| reading.read_at);
        let retention = Retention::AtLeast(UsageHistory::MAX_DAY_COUNT as u32);
        let update = ServiceUpdate::new(
            service,
            retention,
            Arc::default(),
            snapshot,
            Arc::new(history),
            now,
        );
        self.save_services(vec![update]).await?;
        Ok(())
    }
}

fn save_all(connection: &Connection, updates: &[ServiceUpdate]) -> Result<Vec<StoredService>> {
    let first_open_day = maintenance::read_first_open_day(connection)?;
    updates
        .iter()
        .map(|update| save_service(connection, update, first_open_day))
        .collect()
}

fn save_service(
    connection: &Connection,
    update: &ServiceUpdate,
    first_open_day: Time,
) -> Result<StoredService> {
    let (service_id, previous) = match find_service_id(connection, &update.endpoint)? {
        Some(service_id) => (service_id, update.previous.clone()),
        None if update.indexers.is_empty() && update.history.days.is_empty() => {
            return Ok(StoredService::default());
        }
        // Also after the file was removed, when `update.previous` is no longer stored.
        None => {
            let sql = "INSERT INTO services (endpoint, name, retention_days) VALUES (?, '', 0) RETURNING id";
            (
                connection.query_one(sql, [&update.endpoint], |row| row.get(0))?,
                Arc::default(),
            )
        }
    };
    let retention_days = save_options(connection, service_id, update)?;
    let first_retained_day = update.now.floor(DAY) - f64::from(retention_days) * DAY;

    let mut changed_days = BTreeSet::new();
    save_days(
        connection,
        service_id,
        &update.history,
        &previous.history,
        &mut changed_days,
    )?;
    let mut writer = IndexerWriter {
        connection,
        service_id,
        update,
        // A run can extend into the next day.
        min_run_start: first_retained_day.max(first_open_day) - DAY,
        changed_days: &mut changed_days,
    };
    let indexers = writer.save_indexers(&previous.indexers)?;
    for &day in changed_days.range(first_retained_day..) {
        daily_usage::invalidate_day(connection, service_id, day, first_open_day)?;
    }
    Ok(StoredService {
        indexers,
        history: update.history.clone(),
    })
}

/// Saves the name and the retention, and returns the retention in days.
fn save_options(connection: &Connection, service_id: u32, update: &ServiceUpdate) -> Result<u32> {
    let (name, stored_days): (String, u32) = connection
        .prepare_cached("SELECT name, retention_days FROM services WHERE id = ?")?
        .query_one([service_id], |row| row.try_into())?;
    let retention_days = match update.retention {
        Retention::Exactly(days) => days,
        Retention::AtLeast(days) => days.max(stored_days),
    };
    if name != update.name || retention_days != stored_days {
        let sql = "UPDATE services SET name = ?, retention_days = ? WHERE id = ?";
        connection.execute(sql, (&update.name, retention_days, service_id))?;
    }
    Ok(retention_days)
}
