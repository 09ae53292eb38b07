//! Splits an indexer's run duration into a fixed cost and a cost per item.

use super::history::{ClassifiedRun, RunHistory};
use super::stats::{RegressionSums, WeightedMean};

/// Prior mean and variance of the fraction of a run spent on items. They apply when the item counts barely vary.
const PRIOR_ITEM_SHARE: f64 = 0.6;
const PRIOR_VARIANCE: f64 = 0.35 * 0.35;
/// A run's noise is proportional to its item count plus this many mean item counts, so that empty runs do not
/// dominate the fit.
const NOISE_OFFSET: f64 = 0.5;
/// Fewer runs leave too few degrees of freedom for the slope's variance.
const MIN_RUN_COUNT: f64 = 4.0;
/// Relative item counts with less variance than this are constant.
const MIN_ITEM_VARIANCE: f64 = 1e-6;
/// A slope is significant above this many standard errors, each at least `MIN_STANDARD_ERROR`.
const SIGNIFICANT_Z_SCORE: f64 = 3.0;
const MIN_STANDARD_ERROR: f64 = 0.01;

/// A linear model of run duration against item count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CostModel {
    pub fixed_seconds: f64,
    pub seconds_per_item: f64,
    /// The fraction of the mean run that is spent on items.
    pub item_share: f64,
    /// Of `item_share`.
    pub standard_error: f64,
    /// Whether duration increases significantly with the item count.
    pub is_significant: bool,
}

impl CostModel {
    pub fn fit_history(history: &RunHistory) -> Self {
        Self::fit_runs(history.iter_usable_runs())
    }

    /// Fits `runs` by weighted least squares.
    pub fn fit_runs<'a>(runs: impl Iterator<Item = &'a ClassifiedRun> + Clone) -> Self {
        let points = runs.map(|entry| {
            (
                f64::from(entry.run.item_count().unwrap_or(0)),
                entry.seconds,
            )
        });
        let mut item_counts = WeightedMean::default();
        let mut durations = WeightedMean::default();
        for (item_count, seconds) in points.clone() {
            item_counts.add_value(item_count, 1.0);
            durations.add_value(seconds, 1.0);
        }
        let run_count = durations.weight;
        let mean_items = item_counts.mean().unwrap_or(0.0);
        let mean_seconds = durations.mean().unwrap_or(0.0);
        if mean_items == 0.0 || mean_seconds == 0.0 {
            return Self {
                fixed_seconds: mean_seconds,
                ..Self::default()
            };
        }

        // Relative to the means, so that the slope is the item share. Long runs vary more, so they get less weight.
        let mut sums = RegressionSums::default();
        for (item_count, seconds) in points {
            let relative_items = item_count / mean_items;
            let weight = 1.0 / (relative_items + NOISE_OFFSET).powi(2);
            sums.add_point(relative_items, seconds / mean_seconds, weight);
        }
        let mut item_share = PRIOR_ITEM_SHARE;
        let mut variance = PRIOR_VARIANCE;
        let mut is_significant = false;
        if run_count >= MIN_RUN_COUNT
            && sums.compute_centered_xx() > MIN_ITEM_VARIANCE * sums.total_weight()
        {
            let slope = sums.compute_centered_xy() / sums.compute_centered_xx();
            let residual_squares =
                (sums.compute_centered_yy() - slope * sums.compute_centered_xy()).max(0.0);
            variance = residual_squares / (sums.compute_centered_xx() * (run_count - 2.0));
            let shrinkage = (PRIOR_ITEM_SHARE - slope) * variance / (variance + PRIOR_VARIANCE);
            item_share = (slope + shrinkage).clamp(0.0, 1.0);
            is_significant = slope > SIGNIFICANT_Z_SCORE * variance.sqrt().max(MIN_STANDARD_ERROR);
        }
        Self {
            fixed_seconds: (1.0 - item_share) * mean_seconds,
            seconds_per_item: item_share * mean_seconds / mean_items,
            item_share,
            standard_error: variance.sqrt(),
            is_significant,
        }
    }

    pub fn predict_seconds(&self, item_count: u32) -> f64 {
        self.fixed_seconds + self.seconds_per_item * f64::from(item_count)
    }
}
