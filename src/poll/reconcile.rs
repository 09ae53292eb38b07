//! Compares the service's total usage with the sum over its indexers, to detect unscheduled runs.

use std::sync::Arc;
use std::time::Duration;

use super::read_schedule::compute_mean_run_spacing;
use crate::model::{Budget, Indexer, RunOutcome, Snapshot, Window, compute_rounding_tolerance};
use crate::time::{ClockReading, DAY, Instant, Time};

/// The delay after the first failed search. It doubles with each further failure.
const INITIAL_SEARCH_BACKOFF: Duration = Duration::from_mins(10);
const MAX_SEARCH_BACKOFF: Duration = Duration::from_hours(4);

/// The service's total at one time.
#[derive(Clone, Copy)]
struct UsageSample {
    read_at: Time,
    total_seconds: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum TotalKind {
    Used,
    /// The Reader role sees only the remaining seconds. Their negation is the usage minus the unknown limit.
    NegatedRemaining,
}

/// A search for the runs that explain a sample's unattributed usage.
struct UsageSearch {
    sample: UsageSample,
    /// Indexer names, the most likely last.
    candidates: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct UsageReconciler {
    /// Samples are comparable only within one window and kind.
    series: Option<(Window, TotalKind)>,
    /// The latest two, oldest first. The older has tighter bounds, because the runs around it have since been read.
    samples: [Option<UsageSample>; 2],
    has_unchecked_sample: bool,
    /// Unattributed seconds that need no search: deleted indexers, rounding and, under the Reader role, the unknown
    /// limit. `None` until the first comparison has estimated that limit.
    baseline_seconds: Option<f64>,
    search: Option<UsageSearch>,
    failed_search_count: u32,
    backoff_until: Option<Instant>,
}

impl UsageReconciler {
    /// Discards all samples and any search.
    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// Records the total of a successful poll. A `budget` without a total resets the reconciler.
    pub fn record_sample(&mut self, budget: &Budget) {
        let (kind, total_seconds) = match (budget.used, budget.remaining) {
            (Some(used), _) => (TotalKind::Used, used),
            (None, Some(remaining)) => (TotalKind::NegatedRemaining, -remaining),
            (None, None) => {
                self.reset();
                return;
            }
        };
        let series = Some((budget.window, kind));
        if self.series != series {
            *self = Self {
                series,
                baseline_seconds: (kind == TotalKind::Used).then_some(0.0),
                ..Self::default()
            };
        }
        let sample = UsageSample {
            read_at: budget.read_at,
            total_seconds,
        };
        self.samples = [self.samples[1], Some(sample)];
        self.has_unchecked_sample = true;
    }

    /// A deleted indexer's usage may stay in the total. If it does not, the next comparison lowers the baseline.
    pub fn record_deleted_usage(&mut self, seconds: f64) {
        if let Some(baseline_seconds) = &mut self.baseline_seconds {
            *baseline_seconds += seconds;
        }
    }

    /// The shortest run that reconciliation detects, or `None` while it is inactive.
    pub fn compute_min_detectable_seconds(
        &self,
        indexer_count: usize,
        now: Instant,
    ) -> Option<f64> {
        (self.series.is_some() && !self.is_backing_off(now))
            .then(|| compute_rounding_tolerance(indexer_count))
    }

    /// The next indexer to read in a search for unattributed usage. Call only when no other read is due or in flight.
    pub fn select_candidate(&mut self, snapshot: &Snapshot, now: ClockReading) -> Option<Arc<str>> {
        let has_unchecked_sample = std::mem::take(&mut self.has_unchecked_sample);
        if has_unchecked_sample && self.search.is_none() {
            let sample = self
                .samples
                .into_iter()
                .flatten()
                .find(|&sample| self.compare_sample(snapshot, sample).is_some())?;
            if self.is_backing_off(now.instant) {
                return None;
            }
            self.search = Some(UsageSearch {
                sample,
                candidates: rank_candidates(snapshot, sample.read_at),
            });
        }
        let mut search = self.search.take()?;
        let unattributed_seconds = self.compare_sample(snapshot, search.sample)?;
        while let Some(name) = search.candidates.pop() {
            if snapshot
                .find_indexer(&name)
                .is_some_and(|indexer| is_candidate(indexer, search.sample.read_at))
            {
                self.search = Some(search);
                return Some(name);
            }
        }
        // Every candidate has been read and the difference remains: accept it and back off.
        self.baseline_seconds = Some(unattributed_seconds);
        let backoff = INITIAL_SEARCH_BACKOFF * 2_u32.saturating_pow(self.failed_search_count);
        self.backoff_until = Some(now.instant + backoff.min(MAX_SEARCH_BACKOFF));
        self.failed_search_count += 1;
        None
    }

    fn is_backing_off(&self, now: Instant) -> bool {
        self.backoff_until.is_some_and(|until| now < until)
    }

    /// Lowers the baseline to what `sample` allows. Returns the lower bound of the unattributed seconds, if it
    /// exceeds the baseline by more than rounding explains.
    fn compare_sample(&mut self, snapshot: &Snapshot, sample: UsageSample) -> Option<f64> {
        let (min_unattributed, max_unattributed) =
            snapshot.compute_unattributed_bounds(sample.total_seconds, sample.read_at)?;
        let tolerance = compute_rounding_tolerance(snapshot.indexers.len());
        let max_baseline = max_unattributed + tolerance / 2.0;
        let baseline = self
            .baseline_seconds
            .map_or(max_baseline, |baseline| baseline.min(max_baseline));
        self.baseline_seconds = Some(baseline);
        (min_unattributed > baseline + tolerance).then_some(min_unattributed)
    }
}

fn is_candidate(indexer: &Indexer, sampled_at: Time) -> bool {
    !indexer.unreadable
        && indexer
            .status
            .as_ref()
            .is_some_and(|status| status.read_at < sampled_at)
}

/// In ascending likelihood of an unscheduled run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CandidateClass {
    Disabled,
    Scheduled,
    OnDemand,
    Reset,
}

/// The class of `indexer`, and a score that orders indexers within that class.
fn score_candidate(indexer: &Indexer, sampled_at: Time) -> (CandidateClass, f64) {
    let status_age = indexer
        .status
        .as_ref()
        .map_or(0.0, |status| sampled_at - status.read_at);
    let was_reset = indexer
        .runs()
        .first()
        .is_some_and(|run| run.outcome() == RunOutcome::Reset);
    if indexer.definition.disabled {
        (CandidateClass::Disabled, status_age)
    } else if was_reset {
        (CandidateClass::Reset, status_age)
    } else if indexer.definition.schedule.is_none() {
        let spacing = compute_mean_run_spacing(indexer, sampled_at).unwrap_or(DAY);
        (CandidateClass::OnDemand, status_age / spacing)
    } else {
        (CandidateClass::Scheduled, status_age)
    }
}

/// The indexers not read since `sampled_at`, in ascending likelihood of an unscheduled run.
fn rank_candidates(snapshot: &Snapshot, sampled_at: Time) -> Vec<Arc<str>> {
    let mut candidates: Vec<_> = snapshot
        .indexers
        .iter()
        .filter(|indexer| is_candidate(indexer, sampled_at))
        .map(|indexer| (score_candidate(indexer, sampled_at), indexer))
        .collect();
    candidates.sort_by(|((class_a, score_a), _), ((class_b, score_b), _)| {
        class_a.cmp(class_b).then(score_a.total_cmp(score_b))
    });
    candidates
        .into_iter()
        .map(|(_, indexer)| indexer.definition.name.clone())
        .collect()
}
