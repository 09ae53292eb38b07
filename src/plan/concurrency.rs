//! The expected number of concurrent runs in each minute of a day.

use super::IndexerCost;
use crate::time::{DAY, MINUTE};

const MINUTES_PER_DAY: usize = (DAY / MINUTE) as usize;
/// Runs that are due together are assumed to start within this many seconds, so very short ones seldom overlap.
const START_JITTER_SECONDS: f64 = 20.0;
/// Lower bound of [`PeriodicLoad::half_width`], which is a divisor.
const MIN_HALF_WIDTH: f64 = 0.01;
/// The phase search step grows by a minute for each multiple of this run duration. Long runs need no fine
/// resolution, and the coarser step bounds the work per indexer.
const RUN_SECONDS_PER_SEARCH_STEP: f64 = 8.0 * MINUTE;
/// A later phase must reduce the penalty below this fraction of the best so far, which favours short delays.
const PENALTY_IMPROVEMENT_RATIO: f64 = 0.99;

/// The runs of one scheduled indexer. A `phase` parameter is a minute of the day in which one of them starts.
pub struct PeriodicLoad {
    pub interval_minutes: usize,
    /// Mean duration of a run that starts in each UTC hour.
    run_seconds_by_hour: [f64; 24],
    /// Durations are modelled as uniform within this fraction of the mean, on either side.
    half_width: f64,
}

impl PeriodicLoad {
    /// `interval` is in seconds.
    pub fn new(cost: &IndexerCost, interval: f64) -> Self {
        let run_seconds = cost.compute_run_seconds(interval);
        // With a longer interval, a run processes the documents of many hours, which averages out the hourly profile.
        let is_current_interval = cost.slots.is_some_and(|slots| slots.interval == interval);
        let run_seconds_by_hour = if is_current_interval {
            cost.hourly_factors.map(|factor| run_seconds * factor)
        } else {
            [run_seconds; 24]
        };
        Self {
            interval_minutes: ((interval / MINUTE).round() as usize).max(1),
            run_seconds_by_hour,
            // The half-width of a uniform distribution is sqrt(3) standard deviations.
            half_width: (3f64.sqrt() * cost.coefficient_of_variation).clamp(MIN_HALF_WIDTH, 1.0),
        }
    }

    /// Returns the mean run duration in the busiest hour.
    pub fn find_max_run_seconds(&self) -> f64 {
        self.run_seconds_by_hour.into_iter().fold(0.0, f64::max)
    }

    /// Calls `visit` with each minute in which a run may be active, and the probability that it is.
    fn visit_active_minutes(&self, phase: usize, mut visit: impl FnMut(usize, f64)) {
        for offset in (0..MINUTES_PER_DAY).step_by(self.interval_minutes) {
            let start = (phase + offset) % MINUTES_PER_DAY;
            let mean_seconds = self.run_seconds_by_hour[start / 60];
            visit(start, (mean_seconds / START_JITTER_SECONDS).min(1.0));
            let max_seconds = mean_seconds * (1.0 + self.half_width);
            let range_seconds = 2.0 * mean_seconds * self.half_width;
            for elapsed in 1..self.interval_minutes.min(MINUTES_PER_DAY) {
                let remaining = max_seconds + START_JITTER_SECONDS / 2.0 - elapsed as f64 * MINUTE;
                if remaining <= 0.0 {
                    break;
                }
                visit(
                    (start + elapsed) % MINUTES_PER_DAY,
                    (remaining / range_seconds).min(1.0),
                );
            }
        }
    }
}

/// Expected concurrent runs, indexed by minute of the day.
#[derive(Clone)]
pub struct ConcurrencyProfile(Vec<f64>);

impl ConcurrencyProfile {
    pub fn from_constant(concurrency: f64) -> Self {
        Self(vec![concurrency; MINUTES_PER_DAY])
    }

    pub fn add_load(&mut self, load: &PeriodicLoad, phase: usize) {
        load.visit_active_minutes(phase, |minute, probability| self.0[minute] += probability);
    }

    pub fn remove_load(&mut self, load: &PeriodicLoad, phase: usize) {
        load.visit_active_minutes(phase, |minute, probability| self.0[minute] -= probability);
    }

    pub fn find_peak(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }

    /// Returns the highest concurrency among the minutes in which `load` is active, as if it were added.
    pub fn find_peak_with_load(&self, load: &PeriodicLoad, phase: usize) -> f64 {
        let mut peak = 0.0;
        load.visit_active_minutes(phase, |minute, probability| {
            peak = f64::max(peak, self.0[minute] + probability);
        });
        peak
    }

    /// Returns the earliest of the phases with the least overlap, within `span_minutes` from `first_phase`.
    pub fn find_best_phase(
        &self,
        load: &PeriodicLoad,
        first_phase: usize,
        span_minutes: usize,
    ) -> usize {
        let step = (load.find_max_run_seconds() / RUN_SECONDS_PER_SEARCH_STEP) as usize + 1;
        let mut best_phase = first_phase;
        let mut best_penalty = f64::INFINITY;
        for phase in (first_phase..first_phase + span_minutes).step_by(step) {
            let mut penalty = 0.0;
            // The cube weights one minute of high concurrency above many of moderate concurrency.
            load.visit_active_minutes(phase, |minute, probability| {
                penalty += probability * (self.0[minute] + 0.5).powi(3);
            });
            if penalty < PENALTY_IMPROVEMENT_RATIO * best_penalty {
                best_penalty = penalty;
                best_phase = phase;
            }
        }
        best_phase
    }
}
