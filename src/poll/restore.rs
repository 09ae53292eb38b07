//! Resumes from the indexers that an earlier process stored.
//!
//! A stored status has two uses. The forecast uses it until the indexer is read. And after a short outage of a large
//! service it is shown without a new read, if a running poller would not have read the indexer either.

use std::sync::Arc;
use std::time::Duration;

use crate::model::Indexer;
use crate::service::ServiceState;
use crate::time::{HOUR, Instant, MINUTE, Time};

/// A service with at most this many indexers is read in full. That takes about half a minute, and also finds the
/// changes that use no runtime, such as resets.
const MAX_FULL_READ_INDEXERS: usize = 100;
/// Older statuses say too little about today's runs to support a forecast.
const MAX_STATUS_AGE_SECONDS: f64 = 6.0 * HOUR;
/// The share of the listed indexers that must have a stored status for a forecast.
const MIN_COVERAGE: f64 = 0.9;

pub struct RestoreEvent {
    /// Indexers whose stored status may be shown, unless a read of it is due.
    pub reusable: Vec<Arc<Indexer>>,
}

pub struct Restoration {
    stale_after: Duration,
    /// Waiting for the list.
    stored_indexers: Vec<Arc<Indexer>>,
    /// Until this instant at most, the initial scan waits for the service's total to confirm the reused statuses.
    confirming_until: Option<Instant>,
}

impl Restoration {
    pub fn new(stale_after: Duration) -> Self {
        Self {
            stale_after,
            stored_indexers: Vec::new(),
            confirming_until: None,
        }
    }

    pub fn set_stored_indexers(&mut self, indexers: Vec<Arc<Indexer>>) {
        self.stored_indexers = indexers;
    }

    pub fn start_confirmation(&mut self, deadline: Instant) {
        self.confirming_until = Some(deadline);
    }

    /// Returns whether a confirmation was in progress.
    pub fn end_confirmation(&mut self) -> bool {
        self.confirming_until.take().is_some()
    }

    pub fn is_confirming(&self, now: Instant) -> bool {
        self.confirming_until.is_some_and(|deadline| now < deadline)
    }

    /// Once a poll and the list have succeeded: copies the stored change times to the snapshot, and sets
    /// `state.restored_indexers`. Returns `None` if no stored status is of use, or not yet.
    pub fn merge_stored_indexers(
        &mut self,
        state: &mut ServiceState,
        now: Time,
    ) -> Option<RestoreEvent> {
        if state.exceeds_auto_limit {
            self.stored_indexers = Vec::new();
        }
        let is_listed = state.health.list_complete && state.snapshot.statistics.is_some();
        if self.stored_indexers.is_empty() || !is_listed {
            return None;
        }
        let stored_indexers = std::mem::take(&mut self.stored_indexers);
        let is_short_outage = stored_indexers.iter().any(|stored| {
            compute_status_age(stored, now).is_some_and(|age| age <= self.stale_after.as_secs_f64())
        });

        let mut restored = Vec::new();
        let mut reusable = Vec::new();
        for mut stored in stored_indexers {
            let Some(index) = state.snapshot.find_index(stored.name()) else {
                continue;
            };
            let listed = Arc::make_mut(&mut state.snapshot.indexers[index]);
            let is_unchanged = stored.definition == listed.definition;
            if !is_unchanged {
                // After a long outage, the time of the change is unknown.
                let changed_at = is_short_outage.then_some(now);
                Arc::make_mut(&mut stored).update_definition(listed.definition.clone(), changed_at);
            }
            copy_change_times(&stored, listed, now);
            if compute_status_age(&stored, now).is_some_and(|age| age <= MAX_STATUS_AGE_SECONDS) {
                let is_current = stored.get_used_seconds(now).is_some() && !stored.is_running();
                if is_unchanged && is_current && !stored.unreadable {
                    reusable.push(stored.clone());
                }
                restored.push(stored);
            }
        }

        let listed_count = state.snapshot.indexers.len();
        let has_coverage = restored.len() as f64 >= MIN_COVERAGE * listed_count as f64;
        if state.snapshot.initial_scan_complete || !has_coverage {
            return None;
        }
        state.restored_indexers = restored.into();
        state.snapshot.limit_evidence =
            state.build_provisional_snapshot()?.compute_limit_evidence();
        // Only the service's total can reveal the on-demand runs during the outage.
        let has_total = state.snapshot.has_independent_total()
            && state
                .snapshot
                .compute_budget(now)
                .is_some_and(|budget| budget.used.is_some());
        if !(is_short_outage && has_total && listed_count > MAX_FULL_READ_INDEXERS) {
            reusable.clear();
        }
        Some(RestoreEvent { reusable })
    }
}

/// In seconds. `None` without a status, or if it lies in the future by more than clock skew explains.
fn compute_status_age(indexer: &Indexer, now: Time) -> Option<f64> {
    Some(now - indexer.status.as_ref()?.read_at).filter(|&age| age >= -MINUTE)
}

/// A change that this process has observed takes precedence.
fn copy_change_times(stored: &Indexer, listed: &mut Indexer, now: Time) {
    let select_past = |time: Option<Time>| time.filter(|&time| time <= now);
    listed.first_seen_at = select_past(stored.first_seen_at).or(listed.first_seen_at);
    if listed.changed_at.is_none() {
        listed.changed_at = select_past(stored.changed_at);
        listed.enabled_at = select_past(stored.enabled_at);
    }
}
