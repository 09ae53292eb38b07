//! Predicts when a scheduled indexer will next start, and whether its runs will fail.

use super::stats::WeightedMean;
use crate::model::{
    ExhaustionPeriods, Indexer, RESET_GRACE_SECONDS, Run, RunOutcome, START_TOLERANCE_SECONDS,
    Slots,
};
use crate::time::{DAY, HOUR, MINUTE, Time};

/// A run may still start this many seconds, or this fraction of the interval, after its slot.
const START_TIMEOUT_SECONDS: f64 = 10.0 * MINUTE;
const MAX_START_TIMEOUT_INTERVALS: f64 = 0.9;
/// Consecutive immediate failures that make an outage.
const MIN_OUTAGE_FAILURE_COUNT: f64 = 3.0;
/// The median remaining duration of an outage over its age, which counts as at least `MIN_OUTAGE_AGE_SECONDS`.
const OUTAGE_PERSISTENCE: f64 = 2.0;
const MIN_OUTAGE_AGE_SECONDS: f64 = HOUR;

/// Yields the finished runs since the latest reset, newest first.
fn iter_runs_since_reset(indexer: &Indexer) -> impl Iterator<Item = &Run> + Clone {
    indexer
        .runs()
        .iter()
        .take_while(|run| run.outcome() != RunOutcome::Reset)
        .filter(|run| run.seconds().is_some())
}

/// Returns the first start at or after `read_at` of an indexer that was idle at that time.
pub fn predict_next_start(indexer: &Indexer, slots: Slots, read_at: Time) -> Time {
    let idle_since = indexer
        .find_latest_run()
        .map(|run| run.end_or_start().max(run.start + START_TOLERANCE_SECONDS))
        .max(indexer.changed_at)
        .unwrap_or(read_at);
    let start_timeout = START_TIMEOUT_SECONDS.min(MAX_START_TIMEOUT_INTERVALS * slots.interval);
    slots
        .find_next(idle_since.max(read_at - start_timeout))
        .max(read_at)
}

/// A period in which an indexer's runs fail immediately although quota is available.
pub struct IndexerOutage {
    pub seconds_per_run: f64,
    start: Time,
}

impl IndexerOutage {
    pub fn from_indexer(
        indexer: &Indexer,
        exhaustion_periods: &ExhaustionPeriods,
        window_start: Time,
    ) -> Option<Self> {
        let failures = iter_runs_since_reset(indexer)
            .take_while(|run| run.is_immediate_failure())
            .filter(|run| !exhaustion_periods.is_quota_failure(run));
        let latest_start = failures.clone().next()?.start;
        let start = failures.clone().last()?.start;
        // Failures that are confined to the end of the previous window may be undetected quota rejections.
        let is_confirmed =
            latest_start > window_start + RESET_GRACE_SECONDS || latest_start - start > DAY;
        let durations: WeightedMean = failures.filter_map(Run::seconds).collect();
        let is_outage = is_confirmed
            && durations.weight >= MIN_OUTAGE_FAILURE_COUNT
            && indexer.find_active_run().is_none();
        is_outage.then_some(Self {
            seconds_per_run: durations.mean()?,
            start,
        })
    }

    /// Returns the probability that the outage has ended by `time`. It decreases with the age of the outage.
    pub fn compute_recovery_probability(&self, now: Time, time: Time) -> f64 {
        let horizon = (time - now).max(0.0);
        horizon / (horizon + OUTAGE_PERSISTENCE * (now - self.start).max(MIN_OUTAGE_AGE_SECONDS))
    }
}
