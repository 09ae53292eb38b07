//! Log run durations of a fleet, in the form that the seasonality and change point fits share.

use std::ops::Range;

use crate::time::DAY;

/// Age bins widen quadratically from 30 s to over an hour, and are one day each after `FINE_BIN_COUNT`.
pub const AGE_BIN_COUNT: usize = 128;
const FINE_BIN_COUNT: f64 = 80.0;
const FIRST_BIN_SECONDS: f64 = 30.0;
const MAX_FINE_AGE_SECONDS: f64 = FINE_BIN_COUNT * FINE_BIN_COUNT * FIRST_BIN_SECONDS;

/// Lower bound of a duration or duration ratio, which keeps its logarithm finite.
const MIN_SAMPLE_VALUE: f32 = 0.01;
/// Standard deviation of a normal variable over the mean absolute difference of two draws: sqrt(pi) / 2.
const SIGMA_PER_MEAN_DIFFERENCE: f64 = 0.886;
/// Added to the summed differences, in log units, so that a short series is not assumed to be noise-free.
const PRIOR_DIFFERENCE_SUM: f64 = 0.8;
/// Noise floor in log units, which bounds the precision of a constant series.
const MIN_SIGMA: f64 = 0.03;
/// Fewer samples give no usable noise estimate.
const MIN_SAMPLE_COUNT: usize = 3;

pub fn compute_age_bin(age_seconds: f64) -> u8 {
    let bin = if age_seconds < MAX_FINE_AGE_SECONDS {
        (age_seconds / FIRST_BIN_SECONDS).sqrt()
    } else {
        FINE_BIN_COUNT + (age_seconds - MAX_FINE_AGE_SECONDS) / DAY
    };
    (bin as u8).min(AGE_BIN_COUNT as u8 - 1)
}

/// Returns the smallest age in `bin`, in seconds.
pub fn compute_bin_age(bin: usize) -> f64 {
    let bin = bin as f64;
    if bin < FINE_BIN_COUNT {
        bin * bin * FIRST_BIN_SECONDS
    } else {
        MAX_FINE_AGE_SECONDS + (bin - FINE_BIN_COUNT) * DAY
    }
}

/// One usable run.
#[derive(Clone, Copy, Debug)]
pub struct RunSample {
    /// Log duration. The fit moves it to the current level.
    pub log_seconds: f32,
    /// The value being fitted: first the log duration ratio, then `log_seconds`.
    pub value: f32,
    /// Log of the factor by which the fleet's document load is expected to change the duration.
    pub log_load: f32,
    /// The UTC hour whose pattern applies.
    pub hour: u8,
    pub age_bin: u8,
}

impl RunSample {
    /// `duration_ratio` is the run's duration over the duration predicted from its item count.
    pub fn new(
        seconds: f64,
        duration_ratio: f64,
        load_factor: f64,
        hour: usize,
        age_seconds: f64,
    ) -> Self {
        let to_log = |value: f64| (value as f32).max(MIN_SAMPLE_VALUE).ln();
        Self {
            log_seconds: to_log(seconds),
            value: to_log(duration_ratio),
            hour: hour as u8,
            log_load: to_log(load_factor),
            age_bin: compute_age_bin(age_seconds),
        }
    }
}

/// One indexer's samples, newest first, and the parameters fitted to them.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// Indices into the fleet's samples.
    pub sample_range: Range<usize>,
    /// Equal for indexers that share a skillset.
    pub skillset_id: usize,
    /// Whether item counts explain the durations, so that the duration ratio is informative.
    pub has_duration_ratio: bool,
    /// Whether the indexer is scheduled several times a day, so that the time of day can matter.
    pub has_hourly_pattern: bool,
    /// Time between the oldest and the newest sample.
    pub covered_seconds: f64,
    /// The exponent with which the load factor applies.
    pub load_exponent: f32,
    /// Log factor for each UTC hour, beyond the load factor.
    pub pattern: [f32; 24],
    /// Current log level minus the level before recent shifts.
    pub level_increase: f64,
    /// The part of `level_increase` that the item counts do not explain.
    pub slowdown_increase: f64,
    /// Variance that the uncertainty of the shifts adds to the log level.
    pub level_variance: f64,
    /// Inverse variance of one sample. 0 excludes the series from the evidence.
    pub precision: f64,
}

impl Series {
    pub fn select_samples<'a>(&self, fleet_samples: &'a [RunSample]) -> &'a [RunSample] {
        &fleet_samples[self.sample_range.clone()]
    }

    pub fn compute_residual(&self, sample: &RunSample) -> f64 {
        f64::from(
            sample.value
                - self.load_exponent * sample.log_load
                - self.pattern[usize::from(sample.hour)],
        )
    }

    pub fn compute_mean_residual(&self, samples: &[RunSample]) -> f64 {
        let residuals = samples.iter().map(|sample| self.compute_residual(sample));
        residuals.sum::<f64>() / samples.len().max(1) as f64
    }

    /// Estimates `precision` from differences of consecutive samples, which shifts and patterns barely affect.
    pub fn update_precision(&mut self, samples: &[RunSample]) {
        if samples.len() < MIN_SAMPLE_COUNT {
            self.precision = 0.0;
            return;
        }
        let difference_sum: f64 = samples
            .array_windows()
            .map(|[newer, older]| {
                (self.compute_residual(newer) - self.compute_residual(older)).abs()
            })
            .sum();
        let sigma = (SIGMA_PER_MEAN_DIFFERENCE * difference_sum + PRIOR_DIFFERENCE_SUM)
            / (samples.len() + 1) as f64;
        self.precision = 1.0 / (sigma * sigma + MIN_SIGMA * MIN_SIGMA);
    }
}
