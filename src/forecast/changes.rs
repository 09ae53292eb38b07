//! Finds what has recently changed in one indexer's history: its interval, or its run duration.

use super::estimate::{MIN_DURATION_SECONDS, RunEstimate};
use super::history::{ClassifiedRun, RunHistory};
use super::load::LoadBasis;
use super::regression::CostModel;
use super::stats::{RegressionSums, compute_logistic};
use crate::time::{DAY, Time};

/// A change is recent for this many seconds.
pub const RECENT_CHANGE_SECONDS: f64 = 3.0 * DAY;
/// An earlier interval shows as this many equal gaps that differ from the present one by the ratio.
const EARLIER_GAP_COUNT: usize = 3;
const MIN_INTERVAL_RATIO: f64 = 1.4;
const GAP_TOLERANCE: f64 = 0.15;
/// A rise is measured against at least this many earlier runs.
const MIN_EARLIER_RUN_COUNT: usize = 4;
/// The prior noise of a log duration, and its weight in runs.
const PRIOR_SIGMA: f64 = 0.4;
const PRIOR_SIGMA_WEIGHT: f64 = 2.0;
/// Uncertainty of the level that no number of runs removes, because days and hours differ: in log
/// units, and as a share of one run's variance.
const LEVEL_SIGMA: f64 = 0.1;
const LEVEL_VARIANCE_SHARE: f64 = 0.1;
/// A rise of this many standard errors has probability 0.5.
const RISE_Z_SCORE: f64 = 3.8;

pub struct IntervalChange {
    /// Start of the last run under the earlier interval.
    pub time: Time,
    pub earlier_interval: f64,
}

/// Finds the latest runs that were evenly spaced at another interval than `interval`.
pub fn find_interval_change(
    history: &RunHistory,
    interval: f64,
    now: Time,
) -> Option<IntervalChange> {
    history
        .entries
        .array_windows::<{ EARLIER_GAP_COUNT + 1 }>()
        .rev()
        .take_while(|[.., newest]| now - newest.run.start < RECENT_CHANGE_SECONDS)
        .find_map(|runs| {
            let [oldest, .., newest] = runs;
            let earlier_interval = (newest.run.start - oldest.run.start) / EARLIER_GAP_COUNT as f64;
            let ratio = earlier_interval / interval;
            // Failures and overrun slots also lengthen the gaps.
            let is_regular = |[previous, entry]: &[ClassifiedRun; 2]| {
                let gap = entry.run.start - previous.run.start;
                (gap / earlier_interval - 1.0).abs() < GAP_TOLERANCE
                    && !previous.run.is_failure()
                    && gap - previous.seconds > (ratio - 1.0).min(1.0) * interval
            };
            (ratio.max(1.0 / ratio) > MIN_INTERVAL_RATIO && runs.array_windows().all(is_regular))
                .then_some(IntervalChange {
                    time: newest.run.start,
                    earlier_interval,
                })
        })
}

/// The most significant increase of the latest runs' duration over that of the earlier runs.
pub struct DurationRise {
    /// That the increase is not noise.
    pub probability: f64,
    /// Duration of the earlier runs over what the current estimate predicts for them at the usual load.
    pub earlier_level: f64,
    /// Seconds that the increase has added since the start of the window.
    pub past_seconds: f64,
    /// Whether the item counts explain most of it.
    pub is_from_documents: bool,
}

struct RunResidual<'a> {
    entry: &'a ClassifiedRun,
    /// At the usual load.
    predicted_seconds: f64,
    /// Indexed by [`RiseSignal`].
    log_ratios: [f64; 3],
}

/// The log ratios in which a rise is searched. Each of the last two lacks the noise of the other.
#[derive(Clone, Copy)]
enum RiseSignal {
    /// The duration over the prediction.
    Duration,
    /// The duration over what the item count explains.
    Slowness,
    /// What the item count explains over the prediction.
    Volume,
}

/// The best split of one series of log ratios.
#[derive(Clone, Copy, Default)]
struct Split {
    newer_count: usize,
    z_score: f64,
}

pub fn find_duration_rise(
    history: &RunHistory,
    estimate: &RunEstimate,
    window_start: Time,
) -> Option<DurationRise> {
    let residuals = collect_residuals(history, estimate);
    let max_newer_count = residuals
        .iter()
        .take(residuals.len().checked_sub(MIN_EARLIER_RUN_COUNT)?)
        .take_while(|residual| residual.entry.run.start > window_start - DAY)
        .count();
    let split = [
        RiseSignal::Duration,
        RiseSignal::Slowness,
        RiseSignal::Volume,
    ]
    .into_iter()
    .map(|signal| find_best_split(&residuals, signal, max_newer_count))
    .max_by(|a, b| a.z_score.total_cmp(&b.z_score))
    .filter(|split| split.newer_count > 0)?;
    let (newer, earlier) = residuals.split_at(split.newer_count);
    let sum_predictions =
        |runs: &[RunResidual]| runs.iter().map(|run| run.predicted_seconds).sum::<f64>();
    let sum_durations =
        |runs: &[RunResidual]| runs.iter().map(|run| run.entry.seconds).sum::<f64>();
    let earlier_level = sum_durations(earlier) / sum_predictions(earlier);
    let todays_runs = &newer[..newer.partition_point(|run| run.entry.run.start >= window_start)];

    // The newer runs would distort a fit to the whole history.
    let earlier_model = CostModel::fit_runs(earlier.iter().map(|run| run.entry));
    let item_seconds: f64 = newer
        .iter()
        .map(|run| earlier_model.predict_seconds(run.entry.run.item_count().unwrap_or(0)))
        .sum();
    let volume_ratio = item_seconds / (earlier_level * sum_predictions(newer));
    Some(DurationRise {
        probability: compute_logistic((split.z_score.powi(2) - RISE_Z_SCORE.powi(2)) / 2.0),
        earlier_level,
        past_seconds: (sum_durations(todays_runs) - earlier_level * sum_predictions(todays_runs))
            .max(0.0),
        is_from_documents: volume_ratio > sum_durations(newer) / item_seconds,
    })
}

/// Newest first.
fn collect_residuals<'a>(history: &'a RunHistory, estimate: &RunEstimate) -> Vec<RunResidual<'a>> {
    let cost_model = CostModel::fit_history(history);
    let runs = history
        .iter_usable_runs()
        .rev()
        .filter(|entry| !entry.has_backlog && !entry.run.is_failure());
    runs.map(|entry| {
        let gap = entry
            .gap_seconds
            .or(estimate.usual_gap_seconds)
            .unwrap_or(0.0);
        let predicted_seconds = estimate
            .predict_seconds_for(LoadBasis::Usual, entry.run.start, gap)
            .max(MIN_DURATION_SECONDS);
        let item_seconds = cost_model.predict_seconds(entry.run.item_count().unwrap_or(0));
        let compute_log_ratio = |seconds: f64| {
            f64::from(((seconds.max(MIN_DURATION_SECONDS) / predicted_seconds) as f32).ln())
        };
        let duration = compute_log_ratio(entry.seconds);
        let volume = compute_log_ratio(item_seconds);
        RunResidual {
            entry,
            predicted_seconds,
            log_ratios: [duration, duration - volume, volume],
        }
    })
    .collect()
}

/// Compares the newest 1 to `max_newer_count` values of `signal` with the rest.
fn find_best_split(residuals: &[RunResidual], signal: RiseSignal, max_newer_count: usize) -> Split {
    let values = residuals
        .iter()
        .map(|residual| residual.log_ratios[signal as usize]);
    let mut older = RegressionSums::default();
    let mut best = Split::default();
    let total: f64 = values.clone().sum();
    let mut older_sum = 0.0;
    for (newer_count, value) in values.enumerate().rev() {
        older.add_point(value, 0.0, 1.0);
        older_sum += value;
        if !(1..=max_newer_count).contains(&newer_count) {
            continue;
        }
        let older_count = older.total_weight();
        let run_variance = (older.compute_centered_xx() + PRIOR_SIGMA_WEIGHT * PRIOR_SIGMA.powi(2))
            / (older_count - 1.0 + PRIOR_SIGMA_WEIGHT);
        let level_variance = LEVEL_VARIANCE_SHARE * run_variance + LEVEL_SIGMA.powi(2);
        let variance =
            run_variance * (1.0 / newer_count as f64 + 1.0 / older_count) + level_variance;
        let z_score =
            ((total - older_sum) / newer_count as f64 - older_sum / older_count) / variance.sqrt();
        if z_score > best.z_score {
            best = Split {
                newer_count,
                z_score,
            };
        }
    }
    best
}
