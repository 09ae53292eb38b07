//! Predicts a fleet's document load from what its run histories show of the day and the week.

use std::array::from_fn;

use super::hourly::HourlyCurve;
use super::load_history::{LoadHistory, LoadObservation, MIN_LOAD, PAST_HOUR_COUNT};
use super::seasonality::smooth_pattern;
use super::stats::{WeightedMean, select_median};
use super::surge::LoadSurge;
use crate::time::{HOUR, Time};

/// The curves reach this many hours beyond the current one: past the end of the longest window.
const FUTURE_HOUR_COUNT: usize = 48;
/// Days are compared in blocks of this many hours.
const BLOCK_HOUR_COUNT: usize = 6;
/// The day variance of a fleet whose histories show little of it, and its lower bound.
const PRIOR_DAY_VARIANCE: f64 = 0.03;
const MIN_DAY_VARIANCE: f64 = 0.001;
/// A day's deviation lasts about this many hours, over which the noise of single runs averages out.
const CORRELATED_HOUR_COUNT: f64 = 12.0;
/// Error of taking half of the fleet's documents for all of them, in day variances.
const PARTIAL_COVERAGE_ERROR: f64 = 0.04;
/// An observed hour is noisier as evidence of that hour alone, by this factor.
const OBSERVATION_ERROR_FACTOR: f64 = 3.0;
/// Variance between two days, in day variances: on the same weekday, and both on working days or both
/// on the weekend. It grows by the given fraction for each day between them.
const SAME_WEEKDAY_DISSIMILARITY: f64 = 0.15;
const SAME_CLASS_DISSIMILARITY: f64 = 0.4;
const DISSIMILARITY_PER_DAY: f64 = 0.2;
/// Weight of the mean pattern against similar days, in inverse day variances.
const PATTERN_WEIGHT: f64 = 0.3;
/// The shares of the day variance, and of the usual load's error, that remain in a sum over hours.
const PERSISTENT_VARIANCE_SHARE: f64 = 0.3;
const USUAL_ERROR_SHARE: f64 = 0.5;
/// Relative variance of the load at a time of day that no history covers.
const UNSEEN_HOUR_VARIANCE: f64 = 0.2;
/// The recent ratio to the usual load is an exponential mean. Its time constant grows with the lead
/// time, and older hours than the maximum have no weight left.
const MIN_MEMORY_HOURS: f64 = 1.5;
const MEMORY_PER_LEAD_HOUR: f64 = 0.5;
const MAX_MEMORY_HOUR_COUNT: usize = 48;
/// Weight of a ratio of 1, in hours at the mean load, so that a quiet night decides little.
const RATIO_PRIOR_HOURS: f64 = 2.0;
/// A deviation counts by half at this squared z-score.
const SIGNIFICANT_Z_SQUARED: f64 = 3.0;
/// Half of a deviation from the usual load is gone after this many hours.
const DEVIATION_HALF_LIFE_HOURS: f64 = 8.0;

/// Which load a duration is predicted for.
#[derive(Clone, Copy)]
pub enum LoadBasis {
    /// As observed in the past, and as expected in the future.
    Expected,
    /// As on other days like this one.
    Usual,
    /// As on the mean day, raised by a surge that is expected to last.
    Average,
}

/// The document load over time, relative to its mean. The default is a constant 1.
#[derive(Debug, Default)]
pub struct LoadModel {
    origin: Option<Time>,
    /// Indexed by [`LoadBasis`].
    curves: [HourlyCurve; 3],
    /// Relative variance of the load that is expected until 00:00 UTC.
    pub relative_variance: f64,
    pub surge: LoadSurge,
}

impl LoadModel {
    pub fn from_history(history: &LoadHistory, now: Time) -> Self {
        if history.is_empty() {
            return Self::default();
        }
        let mut fit = DailyFit {
            observations: Vec::new(),
            pattern: [1.0; 24],
            day_variance: PRIOR_DAY_VARIANCE,
        };
        // The second pass distributes long batches by the pattern of the first.
        for _ in 0..2 {
            fit.observations = history.fit_load(&fit.pattern);
            fit.update_pattern();
            fit.update_day_variance();
        }
        fit.separate_surge_from_pattern();
        let hours = 0..=PAST_HOUR_COUNT + FUTURE_HOUR_COUNT;
        let is_weekend: Vec<_> = hours
            .clone()
            .map(|hour| (history.origin + hour as f64 * HOUR).is_weekend())
            .collect();
        let (usual, variances): (Vec<_>, Vec<_>) = hours
            .clone()
            .map(|hour| fit.estimate_usual_load(hour, &is_weekend))
            .unzip();
        let now_hours = (now - history.origin) / HOUR;
        let surge = LoadSurge::from_observations(&fit.observations, &usual);
        let expected: Vec<_> = hours
            .clone()
            .map(|hour| fit.estimate_expected_load(hour, now_hours, &usual, surge))
            .collect();
        let averages: Vec<_> = hours
            .map(|hour| surge.predict_ratio(0.0) * fit.pattern[hour % 24])
            .collect();

        let mut variance = WeightedMean::default();
        let remaining_count = 24 - now.hour();
        for (load, hour_variance) in expected
            .iter()
            .zip(variances)
            .skip(PAST_HOUR_COUNT)
            .take(remaining_count)
        {
            variance.add_value(hour_variance, *load);
        }
        Self {
            origin: Some(history.origin),
            curves: [expected, usual, averages].map(|values| HourlyCurve::from_values(&values)),
            relative_variance: variance.mean().unwrap_or(0.0) + surge.compute_relative_variance(),
            surge,
        }
    }

    /// Returns the mean load over the `seconds` before `end`.
    pub fn compute_mean_load(&self, basis: LoadBasis, end: Time, seconds: f64) -> f64 {
        let Some(origin) = self.origin else {
            return 1.0;
        };
        let end_hours = (end - origin) * (1.0 / HOUR);
        let hours = seconds.max(1.0) * (1.0 / HOUR);
        self.curves[basis as usize].integrate_hours(end_hours - hours, end_hours) / hours
    }
}

/// The observed load, split into a daily pattern and deviations from it.
struct DailyFit {
    observations: Vec<LoadObservation>,
    /// By hours since the origin modulo 24, with a mean of 1.
    pattern: [f64; 24],
    /// Relative variance of the deviations that last for hours, beyond the noise of single runs.
    day_variance: f64,
}

impl DailyFit {
    /// Variance of an observation as evidence of the whole fleet's load in the hours around it.
    fn compute_error(&self, observation: LoadObservation) -> f64 {
        observation.noise / CORRELATED_HOUR_COUNT
            + PARTIAL_COVERAGE_ERROR
                * self.day_variance
                * (1.0 / observation.coverage - 1.0).max(0.0)
    }

    fn iter_observed(&self) -> impl Iterator<Item = (usize, LoadObservation)> {
        self.observations
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, observation)| observation.coverage > 0.0)
    }

    /// Also rescales the observations to a mean of 1.
    fn update_pattern(&mut self) {
        let mut hourly_means = [WeightedMean::default(); 24];
        for (hour, observation) in self.iter_observed() {
            let variance = observation.noise + self.day_variance;
            hourly_means[hour % 24].add_value(observation.load, 1.0 / variance);
        }
        let means: WeightedMean = hourly_means.iter().filter_map(|hour| hour.mean()).collect();
        let scale = means.mean().unwrap_or(1.0);
        let deviations = hourly_means.map(|hour| {
            let load = hour.mean().unwrap_or(scale) / scale;
            // The noise is relative, so a quiet hour is known more precisely.
            let weight = hour.weight / load.midpoint(1.0).powi(2);
            WeightedMean {
                sum: (load - 1.0) * weight,
                weight,
            }
        });
        let smoothed = smooth_pattern(&deviations);
        let offset = smoothed.iter().sum::<f64>() / 24.0;
        self.pattern = from_fn(|hour| (1.0 + smoothed[hour] - offset).max(MIN_LOAD));
        for observation in &mut self.observations {
            observation.load /= scale;
        }
    }

    /// With no earlier day to compare with, a surge would be fitted as a daily peak that is about to
    /// end. It is taken for a surge over a flat pattern, because that error cannot hide exhaustion.
    fn separate_surge_from_pattern(&mut self) {
        if self
            .iter_observed()
            .any(|(hour, _)| hour + 24 < PAST_HOUR_COUNT)
        {
            return;
        }
        let mut loads: Vec<_> = self
            .iter_observed()
            .map(|(_, observation)| observation.load)
            .collect();
        let Some(median) = select_median(&mut loads) else {
            return;
        };
        let mut observations = self.observations.clone();
        for observation in &mut observations {
            observation.load /= median;
        }
        if LoadSurge::from_observations(&observations, &[1.0; PAST_HOUR_COUNT + 1]).is_detected() {
            self.observations = observations;
            self.pattern = [1.0; 24];
            self.update_day_variance();
        }
    }

    fn update_day_variance(&mut self) {
        let mut variance = WeightedMean::default();
        for (index, block) in self
            .observations
            .as_chunks::<BLOCK_HOUR_COUNT>()
            .0
            .iter()
            .enumerate()
        {
            if block.iter().any(|observation| observation.coverage == 0.0) {
                continue;
            }
            let mut deviation = 0.0;
            let mut expected = 0.0;
            let mut noise = 0.0;
            for (offset, observation) in block.iter().enumerate() {
                let pattern = self.pattern[(index * BLOCK_HOUR_COUNT + offset) % 24];
                deviation += observation.load - pattern;
                expected += pattern;
                noise += observation.noise * pattern * pattern;
            }
            let noise = noise / expected.powi(2);
            let weight =
                expected / BLOCK_HOUR_COUNT as f64 / (1.0 + noise / self.day_variance).powi(2);
            variance.add_value((deviation / expected).powi(2) - noise, weight);
        }
        self.day_variance = variance
            .shrink_to_prior(PRIOR_DAY_VARIANCE, 1.0)
            .clamp(MIN_DAY_VARIANCE, 1.0);
    }

    /// Returns the load of `hour` according to the same hour of other days, and its relative variance.
    fn estimate_usual_load(&self, hour: usize, is_weekend: &[bool]) -> (f64, f64) {
        let mut load = WeightedMean::default();
        let mut is_seen = false;
        for other in (hour % 24..self.observations.len()).step_by(24) {
            let observation = self.observations[other];
            if observation.coverage == 0.0 {
                continue;
            }
            is_seen = true;
            let day_count = hour.abs_diff(other) / 24;
            let dissimilarity = match day_count {
                0 => continue,
                7 | 14 => SAME_WEEKDAY_DISSIMILARITY,
                _ if is_weekend[other] == is_weekend[hour] => SAME_CLASS_DISSIMILARITY,
                _ => continue,
            } * (1.0 + DISSIMILARITY_PER_DAY * day_count as f64);
            load.add_value(
                observation.load,
                1.0 / (self.compute_error(observation) + dissimilarity * self.day_variance),
            );
        }
        let prior_weight = PATTERN_WEIGHT / self.day_variance;
        let unseen_variance = if is_seen { 0.0 } else { UNSEEN_HOUR_VARIANCE };
        (
            load.shrink_to_prior(self.pattern[hour % 24], prior_weight),
            PERSISTENT_VARIANCE_SHARE * self.day_variance
                + USUAL_ERROR_SHARE / (load.weight + prior_weight)
                + unseen_variance,
        )
    }

    /// Scales the usual load of `hour` by the recent ratio to it, and moves it towards any observation.
    fn estimate_expected_load(
        &self,
        hour: usize,
        now_hours: f64,
        usual: &[f64],
        surge: LoadSurge,
    ) -> f64 {
        let observation = self
            .observations
            .get(hour)
            .filter(|observation| observation.coverage > 0.0);
        let prior = if hour as f64 > now_hours - BLOCK_HOUR_COUNT as f64 {
            let lead_hours = (hour as f64 + 0.5 - now_hours).max(0.0);
            let ratio = self.predict_load_ratio(lead_hours, usual);
            let is_surging = surge.is_detected() && hour + 1 >= PAST_HOUR_COUNT;
            usual[hour]
                * if is_surging {
                    ratio.max(surge.predict_ratio(lead_hours))
                } else {
                    ratio
                }
        } else {
            usual[hour]
        };
        observation.map_or(prior, |&observation| {
            let weight = self.day_variance
                / (self.day_variance + OBSERVATION_ERROR_FACTOR * self.compute_error(observation));
            prior + weight * (observation.load - prior)
        })
    }

    /// Returns the expected ratio of the load to the usual load, `lead_hours` from now.
    fn predict_load_ratio(&self, lead_hours: f64, usual: &[f64]) -> f64 {
        // A more distant hour is predicted from a longer past.
        let decay = (-1.0 / (MIN_MEMORY_HOURS + MEMORY_PER_LEAD_HOUR * lead_hours)).exp();
        let mut recency = 1.0;
        let mut deviation = 0.0;
        let mut expected = 0.0;
        let mut noise = 0.0;
        for (observation, usual) in self
            .observations
            .iter()
            .zip(usual)
            .rev()
            .take(MAX_MEMORY_HOUR_COUNT)
        {
            let weight = recency * observation.coverage.sqrt();
            deviation += weight * (observation.load - usual);
            expected += weight * usual;
            noise += (weight * usual).powi(2) * observation.noise;
            recency *= decay;
        }
        let expected = expected + RATIO_PRIOR_HOURS;
        let deviation = deviation / expected;
        let noise = noise / expected.powi(2);
        // A deviation far beyond the noise is real, however stable the fleet has been.
        let signal = self
            .day_variance
            .max(deviation.powi(2) - SIGNIFICANT_Z_SQUARED * noise);
        let persistence = 1.0 / (1.0 + lead_hours / DEVIATION_HALF_LIFE_HOURS);
        (1.0 + persistence * deviation * signal / (signal + SIGNIFICANT_Z_SQUARED * noise))
            .max(MIN_LOAD)
    }
}
