//! Patterns in the time of day: smoothing the fleet's, and adapting it to each indexer.

use super::series::{RunSample, Series};
use super::stats::{RegressionSums, WeightedMean};
use crate::time::DAY;

/// Lower bound of the hour-to-hour variance over the pattern's variance, which limits smoothing.
const MIN_STEP_VARIANCE_RATIO: f64 = 0.1;
/// Each of the two smoothing priors, flat and continuous, gets half of its nominal precision.
const SMOOTHING_PRIOR_WEIGHT: f64 = 0.5;
/// Gauss-Seidel sweeps over the 24 hours.
const SMOOTHING_SWEEP_COUNT: usize = 20;
/// Variance between indexers of the exponent with which they follow the fleet's load.
const EXPONENT_VARIANCE: f64 = 0.4 * 0.4;
/// Upper bound of that exponent, against fits to a few noisy samples.
const MAX_EXPONENT: f64 = 2.0;
/// An indexer's own pattern needs hours that were seen on two days, and this many degrees of freedom for the noise.
const MIN_OWN_PATTERN_SECONDS: f64 = 1.5 * DAY;
const MIN_NOISE_DEGREES_OF_FREEDOM: f64 = 4.0;
/// An indexer's own pattern must exceed its noise variance by this factor, because it rests on few runs.
const OWN_PATTERN_NOISE_FACTOR: f64 = 1.5;
/// Keeps the shrinkage defined for a noise-free series.
const MIN_NOISE_VARIANCE: f64 = 1e-6;

/// `None` for an empty cell.
fn get_mean_and_variance(cell: &WeightedMean) -> Option<(f64, f64)> {
    Some((cell.mean()?, 1.0 / cell.weight))
}

/// Shrinks each hour towards 0 and towards its neighbors, by priors estimated from `hourly_means`.
pub fn smooth_pattern(hourly_means: &[WeightedMean; 24]) -> [f64; 24] {
    let mut pattern_variance = WeightedMean::default();
    let mut step_variance = WeightedMean::default();
    for hour in 0..24 {
        let Some((mean, noise)) = get_mean_and_variance(&hourly_means[hour]) else {
            continue;
        };
        pattern_variance.add_value(mean * mean - noise, 1.0);
        if let Some((next_mean, next_noise)) = get_mean_and_variance(&hourly_means[(hour + 1) % 24])
        {
            step_variance.add_value((mean - next_mean).powi(2) - noise - next_noise, 1.0);
        }
    }
    let Some(pattern_variance) = pattern_variance.mean().filter(|&variance| variance > 0.0) else {
        return [0.0; 24];
    };
    let step_variance = step_variance
        .mean()
        .unwrap_or(pattern_variance)
        .max(MIN_STEP_VARIANCE_RATIO * pattern_variance);
    let flat_weight = SMOOTHING_PRIOR_WEIGHT / pattern_variance;
    let neighbor_weight = SMOOTHING_PRIOR_WEIGHT / step_variance;
    let mut pattern = [0.0; 24];
    for hour in (0..24).cycle().take(24 * SMOOTHING_SWEEP_COUNT) {
        let neighbor_sum = pattern[(hour + 23) % 24] + pattern[(hour + 1) % 24];
        pattern[hour] = (hourly_means[hour].sum + neighbor_weight * neighbor_sum)
            / (hourly_means[hour].weight + 2.0 * neighbor_weight + flat_weight);
    }
    pattern
}

/// Fits how strongly the durations of `series` follow the fleet's load.
pub fn fit_load_exponent(series: &mut Series, samples: &[RunSample]) {
    let mut sums = RegressionSums::default();
    for sample in samples {
        sums.add_point(f64::from(sample.log_load), f64::from(sample.value), 1.0);
    }
    // A short series gets less weight: the start of office hours falls within one hour, and is easily misaligned.
    let precision = series.precision * (series.covered_seconds / DAY).min(1.0);
    let exponent = sums
        .estimate_slope(precision)
        .shrink_to_prior(1.0, 1.0 / EXPONENT_VARIANCE);
    series.load_exponent = exponent.clamp(0.0, MAX_EXPONENT) as f32;
}

/// Adds what recurs daily in this series alone, such as one long run each night, by a one-way analysis of variance.
pub fn add_own_pattern(series: &mut Series, samples: &[RunSample]) {
    if !series.has_hourly_pattern || series.covered_seconds < MIN_OWN_PATTERN_SECONDS {
        return;
    }
    let mean = series.compute_mean_residual(samples);
    let mut hourly_means = [WeightedMean::default(); 24];
    let mut total_squares = 0.0;
    for sample in samples {
        let residual = series.compute_residual(sample) - mean;
        hourly_means[usize::from(sample.hour)].add_value(residual, 1.0);
        total_squares += residual * residual;
    }
    let observed_hours = hourly_means.iter().filter(|hour| hour.weight > 0.0);
    let sample_count = samples.len() as f64;
    let hour_count = observed_hours.clone().count() as f64;
    if hour_count < 2.0 || sample_count < hour_count + MIN_NOISE_DEGREES_OF_FREEDOM {
        return;
    }
    let between_squares: f64 = observed_hours
        .map(|hour| hour.sum * hour.sum / hour.weight)
        .sum();
    let noise =
        ((total_squares - between_squares) / (sample_count - hour_count)).max(MIN_NOISE_VARIANCE);
    let signal = (between_squares / (hour_count - 1.0) - OWN_PATTERN_NOISE_FACTOR * noise)
        * hour_count
        / sample_count;
    if signal > 0.0 {
        for (log_factor, hour) in series.pattern.iter_mut().zip(hourly_means) {
            *log_factor += hour.shrink_to_prior(0.0, noise / signal) as f32;
        }
    }
}
