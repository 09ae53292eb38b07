//! Selects the fewest interval increases that save a given runtime, at low priority first.

use super::{ChangeLimits, IndexerCost, sum_values};
use crate::config::Priority;
use crate::model::MAX_RUN_SECONDS;
use crate::time::MINUTE;

/// Intervals that a plan may propose. Each divides the day, so runs start at the same times every day. The first two
/// are longer only than the interval between triggers.
const CANDIDATE_MINUTES: [f64; 14] = [
    2.0, 5.0, 10.0, 15.0, 20.0, 30.0, 60.0, 120.0, 180.0, 240.0, 360.0, 480.0, 720.0, 1_440.0,
];
/// Multiplying an interval by this factor already saves 92% of the fixed cost. It is exceeded only if the
/// required saving cannot be reached otherwise.
const PREFERRED_MAX_FACTOR: f64 = 12.0;
/// A run must end within [`MAX_RUN_SECONDS`] in the busiest hour, even with this multiple of the usual documents.
const DOCUMENT_SAFETY_FACTOR: f64 = 2.0;

/// An indexer that may run less often.
#[derive(Clone, Copy)]
pub struct AdjustableIndexer<'a> {
    pub cost: &'a IndexerCost,
    /// The current interval, or the mean time between triggers, in seconds.
    pub interval: f64,
    pub limits: ChangeLimits,
}

impl AdjustableIndexer<'_> {
    /// Yields the valid longer intervals in seconds, ascending, up to `max_factor` times the current one.
    pub fn iter_longer_intervals(self, max_factor: f64) -> impl Iterator<Item = f64> {
        let cost = self.cost;
        let max_interval = self.limits.max_gap_seconds.min(max_factor * self.interval);
        let peak_factor = cost.hourly_factors.into_iter().fold(1.0, f64::max);
        let intervals = CANDIDATE_MINUTES
            .into_iter()
            .map(|minutes| minutes * MINUTE);
        intervals.filter(move |&interval| {
            let document_seconds = cost.compute_run_seconds(interval) - cost.min_fixed_seconds;
            let max_run_seconds =
                cost.min_fixed_seconds + DOCUMENT_SAFETY_FACTOR * peak_factor * document_seconds;
            self.interval < interval
                && interval <= max_interval
                && cost.compute_saving(interval) > 0.0
                && max_run_seconds <= MAX_RUN_SECONDS
        })
    }

    /// Returns the seconds per day saved by the longest valid interval up to `max_factor` times the current one.
    fn compute_saving_within(self, max_factor: f64) -> f64 {
        let longest = self.iter_longer_intervals(max_factor).last();
        longest.map_or(0.0, |interval| self.cost.compute_saving(interval))
    }
}

/// One increase of one indexer's interval.
struct IntervalStep {
    indexer_index: usize,
    /// The new interval in seconds.
    interval: f64,
    /// Proportional to the saving per added second of staleness, which falls with the square of the interval.
    marginal_saving: f64,
}

/// Returns the seconds per day saved if every indexer gets its longest valid interval.
pub fn compute_max_saving(indexers: &[AdjustableIndexer]) -> f64 {
    sum_values(
        indexers
            .iter()
            .map(|indexer| indexer.compute_saving_within(f64::INFINITY)),
    )
}

/// Returns each indexer's new interval in seconds, if it gets one. `required_saving` is in seconds per day.
pub fn select_intervals(indexers: &[AdjustableIndexer], required_saving: f64) -> Vec<Option<f64>> {
    let mut intervals = vec![None; indexers.len()];
    let mut shortfall = required_saving;
    for priority in [Priority::Low, Priority::Normal] {
        for step in list_steps(indexers, priority, shortfall) {
            if shortfall <= 0.0 {
                break;
            }
            let cost = indexers[step.indexer_index].cost;
            let previous_interval = intervals[step.indexer_index].replace(step.interval);
            let previous_saving =
                previous_interval.map_or(0.0, |interval| cost.compute_saving(interval));
            shortfall -= cost.compute_saving(step.interval) - previous_saving;
        }
    }
    intervals
}

/// Lists every step of the fewest indexers of `priority` that can reach `required_saving`, by descending marginal
/// saving.
fn list_steps(
    indexers: &[AdjustableIndexer],
    priority: Priority,
    required_saving: f64,
) -> Vec<IntervalStep> {
    let list_savings = |max_factor| -> Vec<(usize, f64)> {
        let indexed = indexers.iter().enumerate();
        indexed
            .filter(|(_, indexer)| indexer.limits.priority == priority)
            .map(|(index, indexer)| (index, indexer.compute_saving_within(max_factor)))
            .collect()
    };
    let preferred_saving = sum_values(
        list_savings(PREFERRED_MAX_FACTOR)
            .into_iter()
            .map(|(_, saving)| saving),
    );
    let max_factor = if preferred_saving >= required_saving {
        PREFERRED_MAX_FACTOR
    } else {
        f64::INFINITY
    };
    let mut savings = list_savings(max_factor);
    savings.sort_by(|(_, a), (_, b)| b.total_cmp(a));

    let mut steps = Vec::new();
    let mut shortfall = required_saving;
    for (indexer_index, saving) in savings {
        if shortfall <= 0.0 {
            break;
        }
        shortfall -= saving;
        let indexer = indexers[indexer_index];
        steps.extend(
            indexer
                .iter_longer_intervals(max_factor)
                .map(|interval| IntervalStep {
                    indexer_index,
                    interval,
                    marginal_saving: indexer.cost.min_fixed_seconds / interval.powi(2),
                }),
        );
    }
    steps.sort_by(|a, b| b.marginal_saving.total_cmp(&a.marginal_saving));
    steps
}
