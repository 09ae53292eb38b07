//! Distinguishes runs that the quota rejected or cancelled from runs that failed for another reason.
//!
//! Azure gives both the same status and does not document the error text. An exhausted quota has a signature,
//! though: from some time until the reset, every run in the service fails immediately.

use super::quota::{QuotaObservation, TRACKED_WINDOW_COUNT};
use super::{HISTORY_LENGTH, Run, RunOutcome, Snapshot};
use crate::time::{DAY, MINUTE, Time};

/// How long after the reset Azure may still reject runs, in seconds.
pub const RESET_GRACE_SECONDS: f64 = 15.0 * MINUTE;
/// Less than the resolution of [`Time`]. Subtracted so that a window's start belongs to that window.
const EPSILON_SECONDS: f64 = 1e-4;

// The share of the limit that a past window must have used to count as exhausted. The fewer the failures, the closer
// its usage must be to the limit.
/// With cancelled runs only.
const MIN_USAGE_WITHOUT_REJECTIONS: f64 = 0.98;
/// With one or two rejected runs.
const MIN_USAGE_WITH_FEW_REJECTIONS: f64 = 0.85;
/// With more. Half suffices, because deleted indexers and truncated histories hide part of the usage.
const MIN_USAGE_WITH_MANY_REJECTIONS: f64 = 0.5;

/// The periods in which the quota was exhausted, newest first.
#[derive(Clone, Debug, Default)]
pub struct ExhaustionPeriods(Vec<ExhaustionPeriod>);

#[derive(Clone, Copy, Debug)]
struct ExhaustionPeriod {
    start: Time,
    end: Time,
    /// The latest end of a cancelled run. A run cancelled just before the reset can end after others have started.
    cancellation_end: Time,
}

impl ExhaustionPeriods {
    /// Infers the periods from the run histories and quota observations in `snapshot`.
    pub fn from_snapshot(snapshot: &Snapshot) -> Self {
        let Some(budget) = snapshot.reported_budget() else {
            return Self::default();
        };
        let Some(remaining) = budget.remaining else {
            return Self::default();
        };

        let mut evidence = ExhaustionEvidence::new(budget.window.end);
        for indexer in &snapshot.indexers {
            evidence.add_admitted_runs(indexer.runs());
        }
        for observation in snapshot.quota_observations.iter() {
            evidence.add_observation(observation);
        }
        evidence.add_observation(&QuotaObservation {
            window_end: budget.window.end,
            quota_available_at: (remaining > 0.0).then_some(budget.read_at),
            exhausted: budget.is_exhausted(),
        });
        // Last, because a failure is classified by `quota_available_at`, which the steps above set.
        for indexer in &snapshot.indexers {
            evidence.add_failures(indexer.runs());
        }

        let limit = snapshot.compute_min_limit().unwrap_or(remaining);
        Self(
            (0..TRACKED_WINDOW_COUNT)
                .filter_map(|age| evidence.infer_period(age, limit))
                .collect(),
        )
    }

    /// Whether the quota rejected or cancelled `run`.
    pub fn is_quota_failure(&self, run: &Run) -> bool {
        run.is_failure()
            && self.0.iter().any(|period| {
                run.start < period.end
                    && (period.start..period.cancellation_end).contains(&run.end_or_start())
            })
    }

    /// The start and end of the period that contains `time`.
    pub fn find_containing(&self, time: Time) -> Option<(Time, Time)> {
        self.0
            .iter()
            .find(|period| (period.start..period.end).contains(&time))
            .map(|period| (period.start, period.end))
    }
}

/// The evidence that one window's quota was exhausted.
#[derive(Clone, Copy, Default)]
struct WindowEvidence {
    /// The latest time at which quota was certainly available.
    quota_available_at: Option<Time>,
    /// The start of the first run that did not fail immediately.
    first_admitted_start: Option<Time>,
    /// Runtime in the run histories, extrapolated where they are truncated.
    used_seconds: f64,
    observed_exhausted: bool,
    /// Immediate failures after `quota_available_at`, of indexers that do not fail while quota is available.
    rejected_count: u32,
    /// The other failures of those indexers that ended after `quota_available_at`.
    cancelled_count: u32,
}

impl WindowEvidence {
    fn indicates_exhaustion(&self, limit_seconds: f64) -> bool {
        let min_usage = match (self.rejected_count, self.cancelled_count) {
            (0, 0) => return false,
            (0, _) => MIN_USAGE_WITHOUT_REJECTIONS,
            (1 | 2, _) => MIN_USAGE_WITH_FEW_REJECTIONS,
            _ => MIN_USAGE_WITH_MANY_REJECTIONS,
        };
        self.used_seconds >= min_usage * limit_seconds
    }
}

/// The evidence for every window that a run history can cover.
struct ExhaustionEvidence {
    current_window_end: Time,
    /// Indexed by age: 0 is the current window, 1 the one before.
    windows: [WindowEvidence; TRACKED_WINDOW_COUNT],
}

impl ExhaustionEvidence {
    fn new(current_window_end: Time) -> Self {
        Self {
            current_window_end,
            windows: [WindowEvidence::default(); TRACKED_WINDOW_COUNT],
        }
    }

    /// The age of the window that contains `time`. It can exceed the length of `windows`.
    fn compute_age(&self, time: Time) -> usize {
        ((self.current_window_end - time - EPSILON_SECONDS) * (1.0 / DAY)) as usize
    }

    fn compute_window_start(&self, age: usize) -> Time {
        self.current_window_end - (age + 1) as f64 * DAY
    }

    fn add_observation(&mut self, observation: &QuotaObservation) {
        let age = self.compute_age(observation.window_end - 1.0);
        if let Some(window) = self.windows.get_mut(age) {
            window.quota_available_at = window
                .quota_available_at
                .max(observation.quota_available_at);
            window.observed_exhausted = observation.exhausted;
        }
    }

    /// Adds one indexer's runs that did not fail immediately. Each proves that quota was available at its start.
    fn add_admitted_runs(&mut self, runs: &[Run]) {
        let mut total_seconds = 0.0;
        let mut run_count = 0_u32;
        let mut admitted_runs = runs
            .iter()
            .filter(|run| run.outcome() != RunOutcome::Reset && !run.is_immediate_failure())
            .peekable();
        // One iteration per window.
        while let Some(newest) = admitted_runs.next() {
            let age = self.compute_age(newest.start);
            let window_start = self.compute_window_start(age);
            let Some(window) = self.windows.get_mut(age) else {
                break;
            };
            let mut first_start = newest.start;
            let mut seconds = newest.seconds().unwrap_or(0.0);
            run_count += 1;
            while let Some(run) = admitted_runs.next_if(|run| run.start >= window_start) {
                first_start = run.start;
                seconds += run.seconds().unwrap_or(0.0);
                run_count += 1;
            }
            window.quota_available_at = window.quota_available_at.max(Some(newest.start));
            if window
                .first_admitted_start
                .is_none_or(|start| first_start < start)
            {
                window.first_admitted_start = Some(first_start);
            }
            window.used_seconds += seconds;
            total_seconds += seconds;
        }
        let mean_run_seconds = (run_count > 0).then(|| total_seconds / f64::from(run_count));
        self.extrapolate_usage(runs, mean_run_seconds);
    }

    /// If Azure has truncated `runs`, assumes that the indexer ran at the same rate before the oldest of them.
    fn extrapolate_usage(&mut self, runs: &[Run], mean_run_seconds: Option<f64>) {
        let [newest, .., oldest] = runs else {
            return;
        };
        if runs.len() < HISTORY_LENGTH {
            return;
        }
        let spacing_seconds = ((newest.start - oldest.start) / runs.len() as f64).max(1.0);
        // Rejected runs can displace every admitted run from a history. The indexer may then have run continuously.
        let duty_cycle = mean_run_seconds.map_or(1.0, |seconds| seconds / spacing_seconds);
        let covered_seconds = self.current_window_end - oldest.start;
        let oldest_age = self.compute_age(oldest.start);
        for (age, window) in self.windows.iter_mut().enumerate().skip(oldest_age) {
            let uncovered_seconds = ((age + 1) as f64 * DAY - covered_seconds).clamp(0.0, DAY);
            window.used_seconds += duty_cycle * uncovered_seconds;
        }
    }

    /// Counts one indexer's failures that ended after quota was last known to be available.
    fn add_failures(&mut self, runs: &[Run]) {
        for failure_streak in runs.split(|run| !run.is_failure()) {
            // A streak that also failed while quota was available has another cause, and is no evidence.
            let has_other_cause = failure_streak
                .iter()
                .any(|run| run.is_immediate_failure() && self.was_quota_available(run.start));
            if has_other_cause {
                continue;
            }
            for run in failure_streak {
                let age = self.compute_age(run.start);
                let Some(window) = self.windows.get_mut(age) else {
                    break;
                };
                if run.end() <= window.quota_available_at {
                    continue;
                }
                if run.is_immediate_failure() {
                    window.rejected_count += 1;
                } else {
                    window.cancelled_count += 1;
                }
            }
        }
    }

    fn was_quota_available(&self, time: Time) -> bool {
        let age = self.compute_age(time);
        let is_after_grace = time >= self.compute_window_start(age) + RESET_GRACE_SECONDS;
        is_after_grace
            && self
                .windows
                .get(age)
                .is_some_and(|window| Some(time) < window.quota_available_at)
    }

    /// The exhaustion period of the window of this `age`, if its quota was exhausted.
    fn infer_period(&self, age: usize, limit_seconds: f64) -> Option<ExhaustionPeriod> {
        let window = &self.windows[age];
        // The current window needs no inference: if it was exhausted after the last poll, the next poll reports that.
        let was_exhausted =
            window.observed_exhausted || (age > 0 && window.indicates_exhaustion(limit_seconds));
        if !was_exhausted {
            return None;
        }
        let window_start = self.compute_window_start(age);
        let cancellation_end = window_start + DAY + RESET_GRACE_SECONDS;
        let resumed_at = age
            .checked_sub(1)
            .and_then(|next_age| self.windows[next_age].first_admitted_start);
        Some(ExhaustionPeriod {
            start: window.quota_available_at.unwrap_or(window_start),
            end: resumed_at.map_or(cancellation_end, |time| time.min(cancellation_end)),
            cancellation_end,
        })
    }
}
