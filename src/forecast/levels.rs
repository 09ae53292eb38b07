//! Decomposes the log run durations of a fleet into load, time of day, level shifts and noise.
//!
//! Samples before a detected shift are moved to the current level, so that the mean of a series gives the current cost.

use super::change_point::{ShiftPrior, remove_shift};
use super::seasonality::{add_own_pattern, fit_load_exponent};
use super::series::{RunSample, Series};

/// The error of a log level without any shift, from the cost model and from the load. A shift of that
/// size is shrunk by half.
const COST_MODEL_ERROR: f64 = 0.05;
const LOAD_ERROR: f64 = 0.2;
/// An indexer has a surge of its own if this many newest runs each rose by this factor more than the fleet's load.
const SURGE_RUN_COUNT: usize = 3;
const OWN_SURGE_FACTOR: f64 = 3.0;

/// Finds slowdowns first, which the indexers of a skillset share, and then each indexer's own change in
/// volume. A change in the whole fleet's volume is part of the load.
pub fn fit_levels(fleet: &mut [Series], samples: &mut [RunSample]) {
    let mut fleet: Vec<_> = fleet.iter_mut().collect();
    fleet.sort_by_key(|series| series.skillset_id);
    for series in &mut fleet {
        if series.has_duration_ratio {
            // The duration ratio shows a slow skill without the noise and the daily cycle of the item counts.
            series.update_precision(series.select_samples(samples));
        } else {
            fit_durations(series, samples);
        }
    }
    for group in fleet.chunk_by_mut(|a, b| a.skillset_id == b.skillset_id) {
        if group.len() > 1 {
            remove_shift(group, samples, ShiftPrior::SKILLSET, COST_MODEL_ERROR);
        }
    }
    for series in &mut fleet {
        remove_shift(
            &mut [series],
            samples,
            ShiftPrior::INDEXER,
            COST_MODEL_ERROR,
        );
        series.slowdown_increase = series.level_increase;
        if series.has_duration_ratio {
            fit_durations(series, samples);
            remove_shift(&mut [series], samples, ShiftPrior::INDEXER, LOAD_ERROR);
        }
    }
}

/// Makes the log durations the fitted values of `series`, and fits their load exponent and pattern.
fn fit_durations(series: &mut Series, fleet_samples: &mut [RunSample]) {
    let samples = &mut fleet_samples[series.sample_range.clone()];
    for sample in &mut *samples {
        sample.value = sample.log_seconds;
    }
    series.load_exponent = 1.0;
    series.update_precision(samples);
    if has_own_surge(series, samples) {
        // Its surge is part of the load. Explained by that, it would fade with the fleet's daily cycle.
        series.load_exponent = 0.0;
    } else {
        fit_load_exponent(series, samples);
    }
    add_own_pattern(series, samples);
    series.update_precision(samples);
}

fn has_own_surge(series: &Series, samples: &[RunSample]) -> bool {
    if samples.len() <= SURGE_RUN_COUNT {
        return false;
    }
    let (newest, older) = samples.split_at(SURGE_RUN_COUNT);
    let threshold = series.compute_mean_residual(older) + OWN_SURGE_FACTOR.ln();
    newest
        .iter()
        .all(|sample| series.compute_residual(sample) > threshold)
}
