//! One entry of an indexer's execution history.

use crate::time::{HOUR, MINUTE, Time};

/// Azure keeps this many runs of each indexer.
pub const HISTORY_LENGTH: usize = 50;
/// Azure ends a run after this many seconds on the tiers that have a quota.
pub const MAX_RUN_SECONDS: f64 = 2.0 * HOUR;
/// A scheduled run's start timestamp can precede its slot by up to this many seconds.
pub const START_TOLERANCE_SECONDS: f64 = 2.0;

/// Longer than the longest time between two polls of a billed service.
const RECENT_RUN_SECONDS: f64 = 20.0 * MINUTE;
/// The longest duration of a run that counts as an immediate failure.
const MAX_IMMEDIATE_FAILURE_MILLIS: u32 = 10_000;
const UNKNOWN_ITEM_COUNT: u32 = u32::MAX;
/// The sentinel for an unknown duration: over six days, longer than any run.
const UNKNOWN_MILLIS: u32 = u32::MAX >> OUTCOME_BITS;
/// The low bits of `Run::millis_and_outcome` that hold the outcome.
const OUTCOME_BITS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOutcome {
    InProgress,
    Success,
    TransientFailure,
    PersistentFailure,
    /// Not a run: a zero-length marker. The next run is a full reindex.
    Reset,
    Other,
}

/// Packed into 16 bytes, since histories are most of the exporter's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: Time,
    millis_and_outcome: u32,
    item_count: u32,
}

impl Run {
    pub fn new(
        start: Time,
        end: Option<Time>,
        outcome: RunOutcome,
        item_count: Option<u32>,
    ) -> Self {
        let end = end.filter(|_| outcome != RunOutcome::InProgress);
        let millis = end.map_or(UNKNOWN_MILLIS, |end| {
            (((end - start) * 1e3).round() as u32).min(UNKNOWN_MILLIS)
        });
        Self {
            start,
            millis_and_outcome: millis << OUTCOME_BITS | outcome as u32,
            item_count: item_count.unwrap_or(UNKNOWN_ITEM_COUNT),
        }
    }

    pub fn outcome(&self) -> RunOutcome {
        use RunOutcome::{InProgress, Other, PersistentFailure, Reset, Success, TransientFailure};
        const BY_DISCRIMINANT: [RunOutcome; 1 << OUTCOME_BITS] = [
            InProgress,
            Success,
            TransientFailure,
            PersistentFailure,
            Reset,
            Other,
            Other,
            Other,
        ];
        BY_DISCRIMINANT[self.millis_and_outcome as usize % BY_DISCRIMINANT.len()]
    }

    /// The duration. `None` while the run is in progress, or if Azure reported no valid end time.
    pub fn seconds(&self) -> Option<f64> {
        (self.millis() != UNKNOWN_MILLIS).then(|| f64::from(self.millis()) / 1e3)
    }

    pub fn end(&self) -> Option<Time> {
        self.seconds().map(|seconds| self.start + seconds)
    }

    /// The end time, or the start time if the end is unknown.
    pub fn end_or_start(&self) -> Time {
        self.end().unwrap_or(self.start)
    }

    /// Items processed, including those that failed.
    pub fn item_count(&self) -> Option<u32> {
        (self.item_count != UNKNOWN_ITEM_COUNT).then_some(self.item_count)
    }

    /// Neither in progress nor a reset.
    pub fn is_finished(&self) -> bool {
        !matches!(self.outcome(), RunOutcome::InProgress | RunOutcome::Reset)
    }

    pub fn is_failure(&self) -> bool {
        matches!(
            self.outcome(),
            RunOutcome::TransientFailure | RunOutcome::PersistentFailure
        )
    }

    /// Whether the run succeeded so shortly before `time` that a billed service's previous poll may have missed it.
    pub fn is_recent_success(&self, time: Time) -> bool {
        self.outcome() == RunOutcome::Success && time - self.end_or_start() < RECENT_RUN_SECONDS
    }

    /// Whether the run failed within seconds with no items: true if the quota rejected it, but also if its data
    /// source is unreachable.
    pub fn is_immediate_failure(&self) -> bool {
        self.outcome() == RunOutcome::TransientFailure
            && self.item_count().unwrap_or(0) == 0
            && self.millis() <= MAX_IMMEDIATE_FAILURE_MILLIS
    }

    fn millis(&self) -> u32 {
        self.millis_and_outcome >> OUTCOME_BITS
    }
}

#[cfg(test)]
mod tests {
    use super::RunOutcome::{Other, PersistentFailure, Reset, Success, TransientFailure};
    use super::*;
    use crate::time::DAY;

    #[test]
    fn run_packing_round_trips_every_field() {
        for outcome in [Success, TransientFailure, PersistentFailure, Reset, Other] {
            let run = Run::new(
                Time::EPOCH,
                Some(Time::EPOCH + DAY + 0.001),
                outcome,
                Some(4_000_000_000),
            );
            assert_eq!(
                (run.outcome(), run.seconds(), run.item_count()),
                (outcome, Some(86_400.001), Some(4_000_000_000))
            );
        }
        let run = Run::new(Time::EPOCH, Some(Time::EPOCH), RunOutcome::InProgress, None);
        assert_eq!(
            (run.outcome(), run.seconds(), run.item_count()),
            (RunOutcome::InProgress, None, None)
        );
    }
}
