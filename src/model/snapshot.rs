//! Everything that has been read from one service.

use std::ops::RangeFrom;
use std::sync::Arc;

use super::limit::{LimitEvidence, UsageSum};
use super::{Budget, Indexer, QuotaObservations, ServiceStatistics, StatisticsSource, Window};
use crate::time::Time;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The service-level values. `None` before the first response and after they expire.
    pub statistics: Option<ServiceStatistics>,
    /// Sorted by name. Reference-counted, so that cloning a snapshot copies no run history.
    pub indexers: Vec<Arc<Indexer>>,
    /// Whether the indexer list is complete and each indexer's status has been requested once.
    pub initial_scan_complete: bool,
    /// The quota states that this process has observed. Empty after a restart.
    pub quota_observations: QuotaObservations,
    pub limit_evidence: LimitEvidence,
    /// The latest window in which an indexer with usage was deleted.
    pub deletion_window: Option<Window>,
}

impl Snapshot {
    /// The budget of the window that contains `now`. Under the Reader role, `used` is inferred, and `None` unless it
    /// is known to include every indexer.
    pub fn compute_budget(&self, now: Time) -> Option<Budget> {
        let statistics = self.statistics.as_ref()?;
        let budget = statistics
            .budget
            .filter(|budget| budget.window.contains(now))?;
        Some(match statistics.source {
            StatisticsSource::Statistics => budget,
            StatisticsSource::IndexerStatus => Budget {
                used: self.infer_used_seconds(&budget),
                ..budget
            },
        })
    }

    /// The budget as Azure last reported it, even if its window has ended.
    pub fn reported_budget(&self) -> Option<Budget> {
        self.statistics.as_ref()?.budget
    }

    /// Whether the service's usage has a source other than the sum over its indexers.
    pub fn has_independent_total(&self) -> bool {
        self.reported_budget()
            .is_some_and(|budget| budget.used.or(budget.remaining).is_some())
    }

    /// Returns [`Self::limit_evidence`] including the current values. Store it to keep it when indexers are deleted.
    pub fn compute_limit_evidence(&self) -> LimitEvidence {
        self.reported_budget()
            .map_or(self.limit_evidence, |budget| {
                self.limit_evidence
                    .add_reading(&budget, self.sum_known_usage(budget.window))
            })
    }

    /// The limit, or its lower bound if it is unknown. `None` on a tier with no quota.
    pub fn compute_min_limit(&self) -> Option<f64> {
        let budget = self.compute_budget(self.reported_budget()?.window.start)?;
        budget
            .estimate_limit()
            .or_else(|| Some(budget.remaining? + self.sum_known_usage(budget.window).seconds))
    }

    /// Sums the usage of the indexers that match `predicate`, in the window that contains `now`. `None` if the usage
    /// of one of them is unknown.
    pub fn sum_used_seconds(&self, now: Time, predicate: impl Fn(&Indexer) -> bool) -> Option<f64> {
        if !self.initial_scan_complete {
            return None;
        }
        self.indexers
            .iter()
            .filter(|indexer| predicate(indexer))
            .try_fold(0.0, |sum, indexer| {
                Some(sum + indexer.get_used_seconds(now)?)
            })
    }

    /// Discards the observation times after `now`, which were taken from a wrong `Date` header.
    pub fn discard_future_times(&mut self, now: Time) {
        self.quota_observations.discard_future_times(now);
        self.replace_change_times(now.., now);
    }

    /// Sets each indexer's observation times in `doubtful` to `now`. A time that is too late only delays an alert,
    /// while one that is too early attributes old runs to the present schedule.
    pub fn replace_change_times(&mut self, doubtful: RangeFrom<Time>, now: Time) {
        for indexer in &mut self.indexers {
            let Indexer {
                changed_at,
                first_seen_at,
                enabled_at,
                ..
            } = Arc::make_mut(indexer);
            let times = [changed_at, first_seen_at, enabled_at]
                .into_iter()
                .flatten();
            for time in times.filter(|time| doubtful.contains(time)) {
                *time = now;
            }
        }
    }

    fn infer_used_seconds(&self, budget: &Budget) -> Option<f64> {
        let sum = self.sum_known_usage(budget.window);
        if budget.remaining.is_none() {
            // With no quota, nothing but the sum exists.
            let is_intact = sum.is_complete && self.deletion_window != Some(budget.window);
            return is_intact.then_some(sum.seconds);
        }
        self.limit_evidence
            .add_reading(budget, sum)
            .infer_used_seconds(budget, sum)
    }

    fn sum_known_usage(&self, window: Window) -> UsageSum {
        let mut seconds = 0.0;
        let mut value_count = 0;
        for indexer in &self.indexers {
            if let Some(used_seconds) = indexer.get_used_seconds(window.start) {
                seconds += used_seconds;
                value_count += 1;
            }
        }
        UsageSum {
            seconds,
            value_count,
            is_complete: self.initial_scan_complete && value_count == self.indexers.len(),
        }
    }

    /// The index in [`Self::indexers`] of the indexer called `name`.
    pub fn find_index(&self, name: &str) -> Option<usize> {
        self.indexers
            .binary_search_by(|indexer| indexer.name().cmp(name))
            .ok()
    }

    pub fn find_indexer(&self, name: &str) -> Option<&Indexer> {
        self.find_index(name).map(|index| &*self.indexers[index])
    }
}
