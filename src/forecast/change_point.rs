//! Detects a persistent shift in log run duration that a group of indexers shares.
//!
//! Each indexer is compared with itself before and after every candidate change point. The candidates are averaged by
//! their likelihood, so the result changes continuously as samples arrive.

use super::series::{AGE_BIN_COUNT, RunSample, Series, compute_age_bin, compute_bin_age};
use super::stats::{EPSILON, RegressionSums};
use crate::time::DAY;

/// Variance between indexers of the factor by which a shared shift affects them.
const SENSITIVITY_VARIANCE: f64 = 0.4 * 0.4;
/// Upper bound of that factor, against fits to a few noisy samples.
const MAX_SENSITIVITY: f64 = 2.5;
/// In log units. A smaller shift does not justify a pass over the samples.
const MIN_SHIFT: f64 = 0.005;
/// Squared z-score below which a single series is stationary: three standard errors.
const STATIONARY_Z_SQUARED: f64 = 9.0;
/// Squared z-score below which a candidate has too little weight to evaluate.
const MIN_CANDIDATE_Z_SQUARED: f64 = 3.0;
/// A contrast with less precision than this is rounding error.
const MIN_CONTRAST_PRECISION: f64 = 1e-6;
/// No shift is reported if the best candidate has lower log odds: under 1%.
const MIN_LOG_ODDS: f64 = -5.0;
/// Keeps the confidence finite when the shift and the model error are both 0.
const MIN_SQUARED_ERROR: f64 = 1e-12;
/// Shifts within this many seconds count as recent, and so as possibly temporary.
const RECENT_SHIFT_SECONDS: f64 = 2.0 * DAY;

/// Prior distribution of the shifts of one kind of group.
#[derive(Clone, Copy)]
pub struct ShiftPrior {
    shifts_per_day: f64,
    /// Standard deviation of a shift, in log units.
    sigma: f64,
}

impl ShiftPrior {
    pub const SKILLSET: Self = Self {
        shifts_per_day: 0.1,
        sigma: 0.6,
    };
    pub const INDEXER: Self = Self {
        shifts_per_day: 0.02,
        sigma: 0.8,
    };
}

/// Precision-weighted sums over the residuals of one age bin, or of all bins up to one.
#[derive(Clone, Copy, Default)]
struct ResidualSums {
    count: f64,
    weight: f64,
    sum: f64,
    sum_of_squares: f64,
    /// Precision of the contrast between these samples and the older ones.
    contrast_precision: f64,
}

impl ResidualSums {
    fn add_sums(&mut self, other: &Self) {
        self.count += other.count;
        self.weight += other.weight;
        self.sum += other.sum;
        self.sum_of_squares += other.sum_of_squares;
        self.contrast_precision += other.contrast_precision;
    }
}

/// A possible change point, with the posterior of its shift.
struct ChangePoint {
    /// The newest age bin before the change.
    age_bin: usize,
    log_odds: f64,
    size: f64,
    variance: f64,
}

struct LevelShift {
    /// Added to a sample in each age bin, in log units.
    offsets: [f64; AGE_BIN_COUNT],
    variance: f64,
}

impl LevelShift {
    fn size(&self) -> f64 {
        self.offsets[AGE_BIN_COUNT - 1]
    }

    fn get_offset(&self, sample: &RunSample) -> f64 {
        self.offsets[usize::from(sample.age_bin)]
    }
}

/// The factor by which a shift affects one series.
struct Sensitivity {
    factor: f64,
    variance: f64,
}

/// Moves older samples of `group` to the current level.  `model_error` is the error, in log units, that a level may have without any shift.
pub fn remove_shift(
    group: &mut [&mut Series],
    samples: &mut [RunSample],
    prior: ShiftPrior,
    model_error: f64,
) {
    // A shift is not extrapolated from less than a third of the group.
    let evidence_count = group.iter().filter(|series| series.precision > 0.0).count();
    if 3 * evidence_count < group.len() {
        return;
    }
    if let [series] = group
        && is_stationary(series, series.select_samples(samples))
    {
        return;
    }
    let is_shared = group.len() > 1;
    let candidates = find_change_points(&sum_residuals(group, samples), prior);
    let shift = average_change_points(&candidates, model_error);
    let Some(shift) = shift.filter(|shift| shift.size().abs() >= MIN_SHIFT) else {
        return;
    };
    for series in group {
        let sensitivity = if is_shared {
            fit_sensitivity(series, series.select_samples(samples), &shift)
        } else {
            Sensitivity {
                factor: 1.0,
                variance: 0.0,
            }
        };
        apply_shift(series, samples, &shift, &sensitivity);
    }
}

/// A cumulative sum test that lets most indexers skip the search.
fn is_stationary(series: &Series, samples: &[RunSample]) -> bool {
    let mean = series.compute_mean_residual(samples);
    let count = samples.len() as f64;
    let bound = STATIONARY_Z_SQUARED / (series.precision * count);
    let mut newer_count = 0.0;
    let mut sum = 0.0;
    samples.iter().all(|sample| {
        newer_count += 1.0;
        sum = sum + series.compute_residual(sample) - mean;
        sum * sum <= bound * newer_count * (count - newer_count) + EPSILON
    })
}

fn sum_residuals(group: &[&mut Series], samples: &[RunSample]) -> [ResidualSums; AGE_BIN_COUNT] {
    let mut bins = [ResidualSums::default(); AGE_BIN_COUNT];
    for series in group.iter().filter(|series| series.precision > 0.0) {
        let samples = series.select_samples(samples);
        let mean = series.compute_mean_residual(samples);
        let weight = series.precision;
        // k newer and n - k older samples give a precision of k (n - k) / n. These are its increments.
        let decrement = 2.0 * weight / samples.len() as f64;
        let mut precision_increment = weight - decrement / 2.0;
        for sample in samples {
            let residual = series.compute_residual(sample) - mean;
            bins[usize::from(sample.age_bin)].add_sums(&ResidualSums {
                count: 1.0,
                weight,
                sum: weight * residual,
                sum_of_squares: weight * residual * residual,
                contrast_precision: precision_increment,
            });
            precision_increment -= decrement;
        }
    }
    bins
}

/// Evaluates the boundary between each two consecutive non-empty bins.
fn find_change_points(bins: &[ResidualSums; AGE_BIN_COUNT], prior: ShiftPrior) -> Vec<ChangePoint> {
    let mut candidates = Vec::new();
    let mut newer = ResidualSums::default();
    let mut filled_bins = bins
        .iter()
        .enumerate()
        .filter(|(_, sums)| sums.count > 0.0)
        .peekable();
    while let Some(((bin, sums), &(older_bin, _))) = filled_bins.next().zip(filled_bins.peek()) {
        newer.add_sums(sums);
        if newer.count < 2.0
            || newer.contrast_precision < MIN_CONTRAST_PRECISION
            || newer.sum * newer.sum < MIN_CANDIDATE_Z_SQUARED * newer.contrast_precision
        {
            continue;
        }
        // A single outlier inflates the dispersion, which reduces its weight.
        let centered_squares = newer.sum_of_squares - newer.sum * newer.sum / newer.weight;
        let dispersion = (centered_squares / (newer.count - 1.0)).max(1.0);
        let size = newer.sum / newer.contrast_precision;
        let variance = dispersion / newer.contrast_precision;
        let shrinkage = prior.sigma.powi(2) / (prior.sigma.powi(2) + variance);
        let prior_odds =
            prior.shifts_per_day * (compute_bin_age(older_bin) - compute_bin_age(bin)) / DAY;
        candidates.push(ChangePoint {
            age_bin: older_bin,
            log_odds: (prior_odds * (1.0 - shrinkage).sqrt()).ln()
                + shrinkage * size * size / variance / 2.0,
            size: shrinkage * size,
            variance: shrinkage * variance,
        });
    }
    candidates
}

/// Averages `candidates` and the hypothesis of no shift by their odds. A shift comparable to `model_error` is shrunk.
fn average_change_points(candidates: &[ChangePoint], model_error: f64) -> Option<LevelShift> {
    // Odds are scaled by the largest, so that they cannot overflow.
    let max_log_odds = candidates
        .iter()
        .map(|candidate| candidate.log_odds)
        .reduce(f64::max)
        .filter(|&log_odds| log_odds > MIN_LOG_ODDS)?
        .max(0.0);
    let mut offsets = [0.0; AGE_BIN_COUNT];
    let mut total_odds = (-max_log_odds).exp();
    let mut second_moment = 0.0;
    for candidate in candidates {
        let odds = (candidate.log_odds - max_log_odds).exp();
        offsets[candidate.age_bin] = odds * candidate.size;
        total_odds += odds;
        second_moment += odds * (candidate.size * candidate.size + candidate.variance);
    }
    let size = offsets.iter().sum::<f64>() / total_odds;
    let confidence = size * size / (size * size + model_error * model_error + MIN_SQUARED_ERROR);
    let mut cumulative_offset = 0.0;
    for offset in &mut offsets {
        cumulative_offset += confidence * *offset / total_odds;
        *offset = cumulative_offset;
    }
    Some(LevelShift {
        offsets,
        variance: (second_moment / total_odds - size * size).max(0.0)
            + confidence * (1.0 - confidence) * size * size,
    })
}

fn fit_sensitivity(series: &Series, samples: &[RunSample], shift: &LevelShift) -> Sensitivity {
    let mut sums = RegressionSums::default();
    for sample in samples {
        // A sample that needs a positive offset lies below the current level.
        sums.add_point(
            shift.get_offset(sample),
            -series.compute_residual(sample),
            1.0,
        );
    }
    let slope = sums.estimate_slope(series.precision);
    let prior_precision = 1.0 / SENSITIVITY_VARIANCE;
    Sensitivity {
        factor: slope
            .shrink_to_prior(1.0, prior_precision)
            .clamp(0.0, MAX_SENSITIVITY),
        variance: 1.0 / (slope.weight + prior_precision),
    }
}

fn apply_shift(
    series: &mut Series,
    fleet_samples: &mut [RunSample],
    shift: &LevelShift,
    sensitivity: &Sensitivity,
) {
    let samples = &mut fleet_samples[series.sample_range.clone()];
    for sample in &mut *samples {
        let offset = (sensitivity.factor * shift.get_offset(sample)) as f32;
        sample.value += offset;
        sample.log_seconds += offset;
    }
    let recent_bin = usize::from(compute_age_bin(RECENT_SHIFT_SECONDS));
    series.level_increase += sensitivity.factor * shift.offsets[recent_bin];
    // A series that lies entirely after the shift already shows the new level, so its variance does not grow.
    let median_offset = samples
        .get(samples.len() / 2)
        .map_or(0.0, |sample| shift.get_offset(sample));
    series.level_variance += shift.variance * (median_offset / shift.size()).clamp(0.0, 1.0)
        + sensitivity.variance * median_offset * median_offset;
}
