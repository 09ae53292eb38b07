//! The scores that the targets are defined on. A `method` is an index into a checkpoint's
//! predictions.

use std::fmt;

use azure_search_exporter::time::Time;

use crate::prediction::Prediction;
use crate::recipes::RECIPE_NAMES;
use crate::trial::{Checkpoint, CheckpointKind, Trial};

/// The `method` of the forecast.
pub const FORECAST_METHOD: usize = 0;
/// A warning is a false alarm on a day that ends below this share of the limit.
pub const SAFE_SHARE: f64 = 0.95;
const CALIBRATION_BIN_COUNT: usize = 10;
/// A calibration bin is scored if it has forecasts from at least this many days.
const MIN_DAYS_PER_BIN: usize = 30;

/// The number of days that match a predicate, out of a total.
#[derive(Clone, Copy)]
pub struct DayRatio {
    match_count: usize,
    day_count: usize,
}

impl DayRatio {
    fn from_trials<'a>(
        trials: impl Iterator<Item = &'a Trial>,
        predicate: impl Fn(&Trial) -> bool,
    ) -> Self {
        let trials: Vec<_> = trials.collect();
        Self {
            match_count: trials.iter().filter(|trial| predicate(trial)).count(),
            day_count: trials.len(),
        }
    }

    pub fn share(self) -> f64 {
        self.match_count as f64 / self.day_count as f64
    }
}

impl fmt::Display for DayRatio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!(
            "{:.1}% of {}",
            100.0 * self.share(),
            self.day_count
        ))
    }
}

fn iter_hourly_checkpoints(trial: &Trial) -> impl Iterator<Item = &Checkpoint> {
    trial
        .checkpoints
        .iter()
        .filter(|checkpoint| checkpoint.kind == CheckpointKind::Hourly)
}

/// Returns each hourly prediction with its day's true total. Checkpoints before the day's last
/// incident is observable are excluded.
fn iter_scored_predictions(
    trials: &[Trial],
    method: usize,
) -> impl Iterator<Item = (Prediction, f64)> {
    trials.iter().flat_map(move |trial| {
        iter_hourly_checkpoints(trial)
            .filter(|checkpoint| {
                trial
                    .incident_times
                    .iter()
                    .all(|&time| time <= checkpoint.time)
            })
            .map(move |checkpoint| (checkpoint.predictions[method], trial.total))
    })
}

/// Returns the mean absolute error as a share of the limit. A missing total counts as 0, unless
/// `method` has none at all.
pub fn compute_mean_error(trials: &[Trial], method: usize) -> Option<f64> {
    iter_scored_predictions(trials, method).find_map(|(prediction, _)| prediction.total)?;
    let errors: Vec<_> = iter_scored_predictions(trials, method)
        .map(|(prediction, total)| (prediction.total.unwrap_or(0.0) - total).abs())
        .collect();
    Some(errors.iter().sum::<f64>() / errors.len() as f64)
}

/// Returns the `method` of the recipe with the lowest error.
pub fn find_best_recipe(trials: &[Trial]) -> Option<usize> {
    (1..=RECIPE_NAMES.len())
        .filter_map(|method| Some((method, compute_mean_error(trials, method)?)))
        .min_by(|(_, left), (_, right)| left.total_cmp(right))
        .map(|(method, _)| method)
}

/// Returns the share of the forecast's hourly intervals that contain the true total. Unlike the
/// error, it includes the checkpoints before an incident, which the interval must allow for.
pub fn compute_coverage(trials: &[Trial]) -> Option<f64> {
    let results: Vec<_> = trials
        .iter()
        .flat_map(|trial| {
            iter_hourly_checkpoints(trial)
                .filter_map(|checkpoint| checkpoint.predictions[FORECAST_METHOD].interval)
                .map(|(low, high)| (low..=high).contains(&trial.total))
        })
        .collect();
    let covered_count = results.iter().filter(|&&is_covered| is_covered).count();
    (!results.is_empty()).then(|| covered_count as f64 / results.len() as f64)
}

pub fn count_missing_forecasts(trials: &[Trial]) -> usize {
    trials
        .iter()
        .flat_map(|trial| &trial.checkpoints)
        .filter(|checkpoint| {
            checkpoint.predictions[FORECAST_METHOD]
                .probability
                .is_none()
        })
        .count()
}

fn is_in_warning_period(trial: &Trial, time: Time) -> bool {
    trial
        .exhausted_at
        .is_some_and(|end| (end - trial.lead_time..end).contains(&time))
}

/// Whether an incident first became observable after the warning deadline.
pub fn has_late_incident(trial: &Trial) -> bool {
    trial
        .incident_times
        .iter()
        .any(|&time| is_in_warning_period(trial, time))
}

/// Whether the warning was active at every checkpoint from the warning deadline to exhaustion.
pub fn is_warned_in_time(trial: &Trial, method: usize) -> bool {
    trial
        .checkpoints
        .iter()
        .filter(|checkpoint| is_in_warning_period(trial, checkpoint.time))
        .all(|checkpoint| checkpoint.predictions[method].is_warning)
}

/// Returns the share of exhaustion days that were warned in time.
pub fn compute_warning_rate(trials: &[Trial], method: usize) -> DayRatio {
    let exhausted = trials.iter().filter(|trial| trial.exhausted_at.is_some());
    DayRatio::from_trials(exhausted, |trial| is_warned_in_time(trial, method))
}

/// Like [`compute_warning_rate`], excluding the days with a late incident.
pub fn compute_foreseeable_warning_rate(trials: &[Trial], method: usize) -> DayRatio {
    let foreseeable = trials
        .iter()
        .filter(|trial| trial.exhausted_at.is_some() && !has_late_incident(trial));
    DayRatio::from_trials(foreseeable, |trial| is_warned_in_time(trial, method))
}

/// Returns the share of days below [`SAFE_SHARE`] that had a warning at any checkpoint.
pub fn compute_false_alarm_rate(trials: &[Trial], method: usize) -> DayRatio {
    let safe = trials.iter().filter(|trial| trial.total < SAFE_SHARE);
    DayRatio::from_trials(safe, |trial| {
        trial
            .checkpoints
            .iter()
            .any(|checkpoint| checkpoint.predictions[method].is_warning)
    })
}

pub struct CalibrationBin {
    /// The mean predicted probability.
    pub predicted: f64,
    /// The share of predictions that were followed by exhaustion.
    pub observed: f64,
    pub day_count: usize,
}

/// Returns the bins that have at least [`MIN_DAYS_PER_BIN`] days.
pub fn compute_calibration(trials: &[Trial]) -> Vec<CalibrationBin> {
    (0..CALIBRATION_BIN_COUNT)
        .map(|bin_index| compute_calibration_bin(trials, bin_index))
        .filter(|bin| bin.day_count >= MIN_DAYS_PER_BIN)
        .collect()
}

fn compute_calibration_bin(trials: &[Trial], bin_index: usize) -> CalibrationBin {
    let is_in_bin = |probability: &f64| {
        let index = (probability * CALIBRATION_BIN_COUNT as f64) as usize;
        index.min(CALIBRATION_BIN_COUNT - 1) == bin_index
    };
    let mut probability_sum = 0.0;
    let mut exhausted_count = 0;
    let mut prediction_count = 0;
    let mut day_count = 0;
    for trial in trials {
        let probabilities: Vec<_> = iter_hourly_checkpoints(trial)
            .filter_map(|checkpoint| checkpoint.predictions[FORECAST_METHOD].probability)
            .filter(is_in_bin)
            .collect();
        probability_sum += probabilities.iter().sum::<f64>();
        prediction_count += probabilities.len();
        day_count += usize::from(!probabilities.is_empty());
        if trial.exhausted_at.is_some() {
            exhausted_count += probabilities.len();
        }
    }
    CalibrationBin {
        predicted: probability_sum / prediction_count as f64,
        observed: exhausted_count as f64 / prediction_count as f64,
        day_count,
    }
}

pub fn compute_max_calibration_error(bins: &[CalibrationBin]) -> f64 {
    bins.iter()
        .map(|bin| (bin.predicted - bin.observed).abs())
        .fold(0.0, f64::max)
}
