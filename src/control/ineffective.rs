//! Detects postponements that Azure ignores. That a future `startTime` is obeyed is inferred, not documented.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{Indexer, Snapshot};
use crate::plan::{is_postponed, is_postponement_ignored};
use crate::store::{ChangeKind, JournalEntry};
use crate::time::Time;

/// Lists the postponed indexers that still run on schedule. The time of a postponement comes from today's journal
/// `entries`, or else from when the poller saw the schedule change.
pub fn list_ineffective_indexers(
    snapshot: &Snapshot,
    entries: &[JournalEntry],
    now: Time,
) -> Vec<Arc<str>> {
    let Some(budget) = snapshot.compute_budget(now) else {
        return Vec::new();
    };
    let journaled_times: HashMap<_, _> = entries
        .iter()
        .filter(|entry| entry.closed_at.is_none() && entry.change.kind != ChangeKind::Reschedule)
        .map(|entry| (&*entry.change.indexer, entry.created_at))
        .collect();
    let is_ineffective = |indexer: &&Arc<Indexer>| {
        let postponed_at = journaled_times
            .get(indexer.name())
            .copied()
            .or(indexer.changed_at);
        is_postponed(indexer, budget.window)
            && postponed_at.is_some_and(|time| is_postponement_ignored(indexer, time))
    };
    snapshot
        .indexers
        .iter()
        .filter(is_ineffective)
        .map(|indexer| indexer.definition.name.clone())
        .collect()
}
