//! Finds the evidence of an indexer's excess, and of its cause, in its runs.

use strum::EnumCount;

use super::changes::{RECENT_CHANGE_SECONDS, find_duration_rise, find_interval_change};
use super::context::ProjectionContext;
use super::estimate::RunEstimate;
use super::excess::{CauseKind, ExcessEvidence};
use super::history::{RunClass, RunHistory};
use super::load::LoadBasis;
use super::projection::ProjectedRuns;
use crate::model::{Indexer, IndexerBaseline, RunOutcome};
use crate::time::{DAY, Time};

/// A rise that an indexer shares with others is excess if it is more than this share of its cost.
const MIN_SHARED_RISE_SHARE: f64 = 0.2;
/// Less likely rises are ignored, so that an ordinary indexer has an excess of exactly 0.
const MIN_RISE_PROBABILITY: f64 = 0.1;
/// This many times the usual runs per day mean a tighter schedule.
const TIGHTER_SCHEDULE_RATIO: f64 = 1.4;
/// The latest runs that are compared with a baseline.
const RECENT_RUN_COUNT: usize = 5;

/// One indexer's history and projection, from which its changes are read.
pub struct ChangeAnalysis<'a> {
    pub context: &'a ProjectionContext<'a>,
    pub indexer: &'a Indexer,
    pub estimate: &'a RunEstimate,
    pub history: &'a RunHistory,
    pub runs: &'a ProjectedRuns,
    pub baseline: Option<IndexerBaseline>,
}

/// Seconds that a changed interval adds to the window. Negative for a longer interval.
#[derive(Default)]
struct IntervalEffect {
    past_seconds: f64,
    pending_seconds: f64,
}

impl ChangeAnalysis<'_> {
    /// Returns the evidence of an excess, and the signed pending seconds that the usage of past weeks cannot show.
    pub fn analyze_changes(&self) -> (ExcessEvidence, f64) {
        let interval_effect = self.compute_interval_effect();
        (
            self.collect_evidence(&interval_effect),
            self.compute_structural_change(&interval_effect),
        )
    }

    fn collect_evidence(&self, interval_effect: &IntervalEffect) -> ExcessEvidence {
        let mut seconds_by_cause = [0.0; CauseKind::COUNT];
        let mut add_seconds =
            |cause: CauseKind, seconds: f64| seconds_by_cause[cause as usize] += seconds.max(0.0);
        if self.is_newer_than(self.context.now - self.context.window.start) {
            add_seconds(CauseKind::NewIndexers, self.runs.forecast.projected);
        } else {
            add_seconds(CauseKind::Reindex, self.runs.reindex_seconds);
            add_seconds(CauseKind::Backlog, self.runs.backlog_seconds);
            for (cause, seconds) in self.iter_exceptional_runs() {
                add_seconds(cause, seconds);
            }
            add_seconds(
                CauseKind::TighterSchedule,
                interval_effect.past_seconds + interval_effect.pending_seconds,
            );
            let (cause, seconds) = self.measure_rise();
            add_seconds(cause, seconds);
        }
        let causes = CauseKind::ALL.iter().copied().zip(seconds_by_cause);
        ExcessEvidence {
            own_seconds: seconds_by_cause.iter().sum(),
            own_cause: causes
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|&(_, seconds)| seconds > 0.0)
                .map(|(cause, _)| cause),
            baseline: self.baseline.map(|baseline| {
                (
                    self.add_run_noise(baseline),
                    self.compare_with_baseline(baseline),
                )
            }),
        }
    }

    fn compute_structural_change(&self, interval_effect: &IntervalEffect) -> f64 {
        let forecast = &self.runs.forecast;
        if self.is_newer_than(RECENT_CHANGE_SECONDS) {
            return forecast.running_seconds
                + forecast.scheduled_seconds
                + forecast.on_demand_seconds;
        }
        self.runs.pending_reindex_seconds + interval_effect.pending_seconds
            - self.compute_paused_seconds()
    }

    /// Whether the indexer was created within the last `seconds`.
    fn is_newer_than(&self, seconds: f64) -> bool {
        let created_at = self
            .indexer
            .runs()
            .last()
            .map(|run| run.start)
            .or(self.indexer.changed_at);
        self.baseline.is_none()
            && self.history.is_complete
            && created_at.is_none_or(|time| self.context.now - time <= seconds)
    }

    /// Yields the seconds beyond a normal run of each of today's full indexes and backlogs.
    fn iter_exceptional_runs(&self) -> impl Iterator<Item = (CauseKind, f64)> {
        let window_start = self.context.window.start;
        let usual_gap = self.estimate.usual_gap_seconds.unwrap_or(0.0);
        let todays_runs = self
            .history
            .entries
            .iter()
            .rev()
            .take_while(move |entry| entry.run.end_or_start() > window_start);
        todays_runs.filter_map(move |entry| {
            let cause = match entry.class {
                RunClass::Reindex => CauseKind::Reindex,
                RunClass::Usable if entry.has_backlog => CauseKind::Backlog,
                _ => return None,
            };
            let seconds = entry.run.end_or_start() - entry.run.start.max(window_start);
            Some((
                cause,
                seconds - self.estimate.predict_seconds(entry.run.start, usual_gap),
            ))
        })
    }

    /// More runs process the same documents, so only their fixed cost counts.
    fn compute_interval_effect(&self) -> IntervalEffect {
        let ProjectionContext { now, window, .. } = *self.context;
        let Some(slots) = self
            .indexer
            .compute_slots()
            .filter(|slots| slots.first <= now + slots.interval)
        else {
            return IntervalEffect::default();
        };
        let Some(change) = find_interval_change(self.history, slots.interval, now) else {
            return IntervalEffect::default();
        };
        let fixed_seconds = (1.0 - self.estimate.accumulating_share) * self.estimate.mean_seconds;
        let period = slots.interval.max(self.estimate.mean_seconds);
        let rate = fixed_seconds * (1.0 / period - 1.0 / change.earlier_interval);
        IntervalEffect {
            past_seconds: rate
                * (now - (change.time + change.earlier_interval).max(window.start)).max(0.0),
            pending_seconds: rate * (window.end - now),
        }
    }

    /// Returns what the slots until the reset would have cost, had the indexer not recently been
    /// disabled or postponed.
    fn compute_paused_seconds(&self) -> f64 {
        let ProjectionContext { now, window, .. } = *self.context;
        let resumes_at = self
            .indexer
            .compute_slots()
            .map_or(window.end, |slots| slots.first.min(window.end));
        let Some((schedule, last_start)) = self
            .indexer
            .definition
            .schedule
            .zip(self.estimate.last_productive_start)
        else {
            return 0.0;
        };
        if resumes_at <= now
            || now - last_start > RECENT_CHANGE_SECONDS
            || self.runs.forecast.on_demand_seconds > 0.0
        {
            return 0.0;
        }
        let period = self
            .estimate
            .compute_period(self.estimate.mean_seconds, schedule.interval.max(1.0));
        let count_starts = |time: Time| ((time - last_start) / period).ceil();
        // The margin keeps a run's start delay from counting the resumed slot.
        (count_starts(resumes_at - period.min(DAY) / 100.0) - count_starts(now)).max(0.0)
            * self.estimate.mean_seconds
    }

    /// Returns the seconds that a recent rise of the run duration adds to the window.
    fn measure_rise(&self) -> (CauseKind, f64) {
        // More documents in other indexers say little about this one.
        let shared_share = self.estimate.recent_rise_share * f64::from(self.estimate.is_slowdown);
        let shared_probability = (shared_share / MIN_SHARED_RISE_SHARE - 0.5)
            .clamp(0.0, 1.0)
            .powi(2);
        let shared_seconds = shared_probability * shared_share * self.runs.normal_seconds;
        let Some(rise) = find_duration_rise(self.history, self.estimate, self.context.window.start)
        else {
            return (CauseKind::SlowerDocuments, shared_seconds);
        };
        if rise.probability < MIN_RISE_PROBABILITY {
            return (
                CauseKind::SlowerDocuments,
                shared_seconds + shared_probability * rise.past_seconds,
            );
        }
        let future_seconds = (rise.probability
            * (1.0 - rise.earlier_level * self.compute_usual_load_ratio())
            * self.runs.normal_seconds)
            .max(shared_seconds);
        let cause = if rise.is_from_documents {
            CauseKind::MoreDocuments
        } else {
            CauseKind::SlowerDocuments
        };
        (
            cause,
            future_seconds + rise.probability.max(shared_probability) * rise.past_seconds,
        )
    }

    /// Returns the duration of the remaining runs at the usual load over that at the expected load.
    fn compute_usual_load_ratio(&self) -> f64 {
        let ProjectionContext { now, window, .. } = *self.context;
        let share = self.estimate.item_share;
        let [usual, expected] = [LoadBasis::Usual, LoadBasis::Expected].map(|basis| {
            1.0 - share
                + share
                    * self
                        .estimate
                        .load
                        .compute_mean_load(basis, window.end, window.end - now)
        });
        (usual / expected).powf(f64::from(self.estimate.load_exponent))
    }

    /// A few stored days understate the variation of an indexer that runs a few times a day.
    fn add_run_noise(&self, baseline: IndexerBaseline) -> IndexerBaseline {
        let RunEstimate {
            mean_seconds,
            coefficient_of_variation,
            ..
        } = *self.estimate;
        // The number of on-demand runs is Poisson, which adds 1 to the relative variance per run.
        let relative_variance =
            coefficient_of_variation.powi(2) + f64::from(self.estimate.usual_gap_seconds.is_none());
        let variance = mean_seconds
            * mean_seconds.max(f64::from(baseline.usual.used_seconds))
            * relative_variance;
        IndexerBaseline {
            deviation_seconds: baseline.deviation_seconds.hypot(variance.sqrt() as f32),
            ..baseline
        }
    }

    /// Returns the likeliest cause if the indexer uses more than `baseline`.
    fn compare_with_baseline(&self, baseline: IndexerBaseline) -> CauseKind {
        let usual_run_count = f64::from(baseline.usual.run_count).max(1.0);
        let schedule = self.indexer.definition.schedule;
        if schedule.is_some_and(|schedule| {
            DAY / schedule.interval > TIGHTER_SCHEDULE_RATIO * usual_run_count
        }) && self.estimate.mean_seconds
            < f64::from(baseline.usual.used_seconds) / usual_run_count
        {
            return CauseKind::TighterSchedule;
        }
        let mut seconds = 0.0;
        let mut item_count = 0.0;
        let mut run_count = 0.0;
        let successes = self
            .history
            .iter_usable_runs()
            .rev()
            .filter(|entry| entry.run.outcome() == RunOutcome::Success);
        for entry in successes.take(RECENT_RUN_COUNT) {
            seconds += entry.seconds;
            item_count += f64::from(entry.run.item_count().unwrap_or(0));
            run_count += 1.0;
        }
        let compute_ratio = |recent: f64, usual: f32| {
            (recent + 1.0) / (f64::from(usual) / usual_run_count * run_count + 1.0)
        };
        let duration_ratio = compute_ratio(seconds, baseline.usual.used_seconds);
        let item_ratio = compute_ratio(item_count, baseline.usual.item_count);
        // Runs of the usual length that add up to more are more runs on demand.
        if duration_ratio > item_ratio.powi(2).max(1.0)
            && (schedule.is_some() || duration_ratio > TIGHTER_SCHEDULE_RATIO)
        {
            CauseKind::SlowerDocuments
        } else {
            CauseKind::MoreDocuments
        }
    }
}
