//! When each failing indexer last succeeded, kept after that run leaves Azure's history.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Indexer, Run, RunOutcome, Snapshot};
use crate::time::Time;

/// Holds only the indexers whose newest finished run is not a success.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LastSuccesses(BTreeMap<Arc<str>, LastSuccess>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct LastSuccess {
    ended_at: Time,
    /// The start of the newest finished run. No run between the two succeeded.
    verified_until: Time,
}

impl LastSuccesses {
    /// The end of the indexer's newest successful run. `None` if unseen runs may include a later one.
    pub fn find_end(&self, indexer: &Indexer) -> Option<Time> {
        if let Some(run) = indexer.iter_finished_runs().find(|run| is_success(run)) {
            return run.end();
        }
        let remembered = self.0.get(indexer.name())?;
        (indexer.runs().last()?.start <= remembered.verified_until).then_some(remembered.ended_at)
    }

    /// Records that `ended_at` is the last success as of the indexer's current status.
    pub fn insert(&mut self, indexer: &Indexer, ended_at: Time) {
        if let Some(newest) = indexer
            .iter_finished_runs()
            .next()
            .filter(|run| !is_success(run))
        {
            let entry = LastSuccess {
                ended_at,
                verified_until: newest.start,
            };
            self.0.insert(indexer.definition.name.clone(), entry);
        }
    }

    /// Follows the current statuses. An indexer with an unknown status keeps its entry.
    pub fn update(&mut self, snapshot: &Snapshot) {
        if snapshot.initial_scan_complete {
            self.0.retain(|name, _| snapshot.find_index(name).is_some());
        }
        for indexer in snapshot
            .indexers
            .iter()
            .filter(|indexer| indexer.status.is_some())
        {
            let ended_at = self.find_end(indexer);
            self.0.remove(indexer.name());
            if let Some(ended_at) = ended_at {
                self.insert(indexer, ended_at);
            }
        }
    }

    /// Adds the entries of `stored` for indexers that have none.
    pub fn merge(&mut self, stored: &Self) {
        for (name, entry) in &stored.0 {
            self.0.entry(name.clone()).or_insert(*entry);
        }
    }
}

fn is_success(run: &Run) -> bool {
    run.outcome() == RunOutcome::Success
}
