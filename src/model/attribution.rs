//! Bounds the part of a service's usage that its indexers do not explain, given that their statuses were read at
//! other times than the total.

use super::{Indexer, Run, RunOutcome, Snapshot};
use crate::time::{DAY, Time};

/// The maximum difference between a run's timestamps and the estimate of Azure's clock.
const CLOCK_SKEW_SECONDS: f64 = 2.0;
/// The mean error, in seconds, of a usage value that is rounded down.
const MEAN_ROUNDING_SECONDS: f64 = 0.5;
/// The tolerance, in seconds, for the rounding of the service's total.
const TOTAL_TOLERANCE_SECONDS: f64 = 1.0;
/// The tolerance, in seconds, for the rounding of one indexer's usage.
const INDEXER_TOLERANCE_SECONDS: f64 = 1.2;

impl Snapshot {
    /// The usage that no readable indexer explains: that of deleted and unreadable indexers, and runs that have not
    /// been read yet. 0 if rounding explains it. `None` unless the total and every readable indexer's usage are known.
    pub fn compute_unattributed_seconds(&self, now: Time) -> Option<f64> {
        let budget = self.compute_budget(now)?;
        let omits_usage = |indexer: &Indexer| {
            indexer
                .status
                .as_ref()
                .is_some_and(|status| status.usage.is_none())
        };
        if !self.initial_scan_complete
            || !self.has_independent_total()
            || self.indexers.iter().any(|indexer| omits_usage(indexer))
        {
            return None;
        }
        let (seconds, _) = self.compute_unattributed_bounds(budget.used?, budget.read_at)?;
        let is_significant = seconds > compute_rounding_tolerance(self.indexers.len());
        Some(if is_significant { seconds.round() } else { 0.0 })
    }

    /// The minimum and maximum of `total_seconds`, read at `time`, minus the indexers' usage at that time.
    /// `None` if a readable indexer has not been read in that window.
    pub fn compute_unattributed_bounds(
        &self,
        total_seconds: f64,
        time: Time,
    ) -> Option<(f64, f64)> {
        let mut min_unattributed = total_seconds;
        let mut max_unattributed = total_seconds;
        for indexer in &self.indexers {
            let (min_charged, max_charged) = compute_charge_bounds(indexer, time)?;
            min_unattributed -= max_charged;
            max_unattributed -= min_charged;
        }
        Some((min_unattributed, max_unattributed))
    }
}

/// In seconds. Each value is rounded independently, so the error grows with the square root of their count.
pub fn compute_rounding_tolerance(indexer_count: usize) -> f64 {
    TOTAL_TOLERANCE_SECONDS + INDEXER_TOLERANCE_SECONDS * (indexer_count as f64).sqrt()
}

/// The minimum and maximum seconds that Azure had charged `indexer` at `time`, whether it charges runs continuously
/// or on completion. `None` if the indexer has not been read in this window.
fn compute_charge_bounds(indexer: &Indexer, time: Time) -> Option<(f64, f64)> {
    let Some(status) = indexer
        .status
        .as_ref()
        .filter(|status| status.usage.is_some())
    else {
        return (indexer.unreadable || indexer.status.is_some()).then_some((0.0, 0.0));
    };
    let mut used_seconds = indexer
        .get_used_seconds(time)
        .or(indexer.unreadable.then_some(0.0))?;
    // Assumes that Azure rounds down. If not, the difference shrinks as indexers first run, which is harmless.
    let has_run_today = status
        .runs
        .first()
        .is_some_and(|run| run.start >= time.floor(DAY));
    if has_run_today {
        used_seconds += MEAN_ROUNDING_SECONDS;
    }
    let mut min_charged = used_seconds;
    let mut max_charged = used_seconds;
    let may_end_later = |run: &&Run| run.end().is_none_or(|end| end > time - CLOCK_SKEW_SECONDS);
    for run in indexer.iter_recent_runs().take_while(may_end_later) {
        match run.end() {
            Some(end) => {
                min_charged -= end - run.start;
                max_charged -= (end - run.start.max(time + CLOCK_SKEW_SECONDS)).max(0.0);
            }
            None if run.outcome() == RunOutcome::InProgress => {
                min_charged -= (status.read_at - run.start).max(0.0) + CLOCK_SKEW_SECONDS;
                if status.read_at < time {
                    max_charged += time - run.start;
                }
            }
            None => {}
        }
    }
    if status.read_at < time
        && let Some(slot) = indexer.find_unserved_slot(time)
    {
        let longest_run_seconds = indexer
            .iter_recent_runs()
            .filter_map(|run| run.seconds())
            .fold(1.0, f64::max);
        max_charged += (time - slot.max(status.read_at)).min(longest_run_seconds);
    }
    Some((min_charged, max_charged))
}
