//! The mean time between scheduled starts, which exceeds the interval if runs overrun their slot.

use super::history::RunHistory;
use super::stats::{Lognormal, WeightedMean};
use crate::time::MINUTE;

/// A run that ends this many standard deviations before the next slot never skips it.
const NO_SKIP_Z_SCORE: f64 = 4.0;
/// The sum over skipped slots ends at this probability, or at this count: a day of one-minute slots.
const MIN_SKIP_PROBABILITY: f64 = 0.005;
const MAX_SKIPPED_SLOT_COUNT: u32 = 1_500;
/// Lower bound that keeps the skip probability continuous in the duration.
const MIN_COEFFICIENT_OF_VARIATION: f64 = 0.01;
/// An observed cycle needs this many runs, which fill this share of the interval on average.
const MIN_CYCLE_COUNT: f64 = 2.0;
const MIN_INTERVAL_SHARE: f64 = 0.5;
/// It applies to durations within this relative distance of its own.
const CYCLE_TOLERANCE: f64 = 0.15;
/// A start may be this many seconds later than the first slot after the previous run.
const MAX_START_DELAY_SECONDS: f64 = 2.0 * MINUTE;

/// The observed period of runs that fill much of their interval. It is more reliable than a model:
/// such runs are often capped just below the interval, or queued and started back to back.
#[derive(Clone, Copy, Debug)]
pub struct ObservedCycle {
    run_seconds: f64,
    period: f64,
}

impl ObservedCycle {
    /// Uses the latest consecutive runs that `interval` can have produced.
    pub fn from_history(history: &RunHistory, interval: f64) -> Option<Self> {
        let mut durations = WeightedMean::default();
        let mut periods = WeightedMean::default();
        for [previous, entry] in history.entries.array_windows().rev() {
            if entry.has_backlog || !entry.is_productive() {
                continue;
            }
            let gap = entry.run.start - previous.run.start;
            if gap - previous.seconds > interval + MAX_START_DELAY_SECONDS
                || gap < interval - MAX_START_DELAY_SECONDS
            {
                break;
            }
            durations.add_value(previous.seconds, 1.0);
            periods.add_value(gap, 1.0);
        }
        let run_seconds = durations.mean()?;
        (durations.weight >= MIN_CYCLE_COUNT && run_seconds >= MIN_INTERVAL_SHARE * interval)
            .then_some(Self {
                run_seconds,
                period: periods.mean()?.max(interval),
            })
    }

    /// `None` if `run_seconds` is unlike the observed runs.
    pub fn find_period(self, run_seconds: f64) -> Option<f64> {
        ((run_seconds / self.run_seconds - 1.0).abs() <= CYCLE_TOLERANCE)
            .then_some(self.period.max(run_seconds))
    }
}

/// Returns the mean number of slots that a run occupies. Azure skips a slot that falls inside a run.
pub fn estimate_slots_per_run(
    mean_seconds: f64,
    coefficient_of_variation: f64,
    interval: f64,
) -> f64 {
    if mean_seconds * (1.0 + NO_SKIP_Z_SCORE * coefficient_of_variation) < interval {
        return 1.0;
    }
    if mean_seconds * coefficient_of_variation > interval {
        // The end is uniform between two slots.
        return (mean_seconds / interval + 0.5).max(1.0);
    }
    let duration = Lognormal::from_mean(
        mean_seconds,
        coefficient_of_variation.max(MIN_COEFFICIENT_OF_VARIATION),
    );
    let skipped_count: f64 = (1..MAX_SKIPPED_SLOT_COUNT)
        .map(|index| duration.compute_tail_probability(f64::from(index) * interval))
        .take_while(|&probability| probability > MIN_SKIP_PROBABILITY)
        .sum();
    1.0 + skipped_count
}
