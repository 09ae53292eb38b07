//! Infers from the indexers' counters how Azure charges runs, which it does not document.

use super::estimate::RunEstimate;
use super::stats::WeightedMean;
use crate::model::{HISTORY_LENGTH, Indexer, Window};
use crate::time::{MINUTE, Time};

/// Prior precision of a surcharge of 0, in 1/s². Rounding up adds at most `MAX_SURCHARGE_SECONDS` to a run.
const SURCHARGE_PRIOR_PRECISION: f64 = 10.0;
const MAX_SURCHARGE_SECONDS: f64 = 1.0;
/// A weak prior for the charged share, midway between continuous charging and charging at the end.
const PRIOR_CHARGED_SHARE: f64 = 0.5;
const CHARGED_SHARE_PRIOR_PRECISION: f64 = 0.1;
/// Variance of a counter that is rounded to whole seconds, in s².
const ROUNDING_VARIANCE: f64 = 1.0;
/// Relative standard error of the estimated usage of runs that have left the history.
const EVICTED_USAGE_ERROR: f64 = 0.3;
/// Points at which the hourly pattern is sampled over those runs.
const EVICTED_SAMPLE_COUNT: u32 = 6;
/// A counter that advances in steps lags by at most this many seconds, taken as three standard deviations.
const MAX_COUNTER_LAG_SECONDS: f64 = 10.0 * MINUTE;

pub struct ChargingModel {
    /// Charged for each run beyond its duration, as when durations are rounded up.
    pub surcharge_seconds: f64,
    /// The fraction of an active run that the counters include: 1 if they advance continuously, 0 if only at its end.
    pub charged_share: f64,
}

/// An indexer's counter compared with its history.
struct CounterResidual {
    /// The counter minus the finished runs.
    seconds: f64,
    variance: f64,
    finished_run_count: f64,
    /// Elapsed time of the active run within the window.
    active_seconds: f64,
}

impl ChargingModel {
    pub fn infer_from_counters<'a>(
        fleet: impl Iterator<Item = (&'a Indexer, &'a RunEstimate)>,
        window: Window,
    ) -> Self {
        let residuals: Vec<_> = fleet
            .filter_map(|(indexer, estimate)| {
                CounterResidual::from_indexer(indexer, estimate, window)
            })
            .collect();
        let mut surcharge = WeightedMean::default();
        for residual in &residuals {
            if residual.active_seconds == 0.0 && residual.finished_run_count > 0.0 {
                surcharge.add_value(
                    residual.seconds / residual.finished_run_count,
                    residual.finished_run_count.powi(2) / residual.variance,
                );
            }
        }
        let surcharge_seconds = surcharge
            .shrink_to_prior(0.0, SURCHARGE_PRIOR_PRECISION)
            .clamp(0.0, MAX_SURCHARGE_SECONDS);
        let mut charged_share = WeightedMean::default();
        for residual in residuals
            .iter()
            .filter(|residual| residual.active_seconds > 0.0)
        {
            charged_share.add_value(
                residual.compute_charged_share(surcharge_seconds),
                residual.active_seconds.powi(2)
                    / (residual.variance + residual.compute_lag_variance()),
            );
        }
        Self {
            surcharge_seconds,
            charged_share: charged_share
                .shrink_to_prior(PRIOR_CHARGED_SHARE, CHARGED_SHARE_PRIOR_PRECISION)
                .clamp(0.0, 1.0),
        }
    }
}

impl CounterResidual {
    fn from_indexer(indexer: &Indexer, estimate: &RunEstimate, window: Window) -> Option<Self> {
        let status = indexer.status.as_ref()?;
        let usage = status.usage.filter(|usage| usage.window == window)?;
        let mut residual = Self {
            seconds: usage.seconds,
            variance: ROUNDING_VARIANCE,
            finished_run_count: 0.0,
            active_seconds: 0.0,
        };
        for run in &status.runs {
            let end = run.end().unwrap_or(status.read_at);
            if end <= window.start {
                return Some(residual);
            }
            let seconds_in_window = (end - run.start.max(window.start)).max(0.0);
            if run.start < window.start {
                // A run across the reset may be charged to either window.
                residual.variance += (end - run.start).powi(2) / 4.0;
            }
            if run.seconds().is_some() {
                residual.seconds -= seconds_in_window;
                residual.finished_run_count += f64::from(seconds_in_window > 0.0);
            } else if indexer.find_active_run() == Some(run) {
                residual.active_seconds = seconds_in_window;
            }
        }
        if let [newest, .., oldest] = &*status.runs
            && status.runs.len() >= HISTORY_LENGTH
        {
            let mean_gap = (newest.start - oldest.start) / HISTORY_LENGTH as f64;
            let gap = estimate.usual_gap_seconds.unwrap_or(mean_gap).max(1.0);
            let evicted_seconds =
                estimate_evicted_seconds(estimate, window.start, oldest.start, gap);
            residual.seconds -= evicted_seconds;
            residual.variance +=
                (EVICTED_USAGE_ERROR * evicted_seconds).powi(2) + estimate.mean_seconds.powi(2);
        }
        Some(residual)
    }

    fn compute_charged_share(&self, surcharge_seconds: f64) -> f64 {
        (self.seconds - surcharge_seconds * self.finished_run_count) / self.active_seconds
    }

    /// A counter that advances in steps lags each run by a different fraction of a step.
    fn compute_lag_variance(&self) -> f64 {
        (self.active_seconds.min(MAX_COUNTER_LAG_SECONDS) / 3.0).powi(2)
    }
}

/// Estimates the usage of the runs between `start` and `end`, which have left the history.
fn estimate_evicted_seconds(
    estimate: &RunEstimate,
    start: Time,
    end: Time,
    gap_seconds: f64,
) -> f64 {
    let step = (end - start).max(0.0) / f64::from(EVICTED_SAMPLE_COUNT);
    (0..EVICTED_SAMPLE_COUNT)
        .map(|index| start + (f64::from(index) + 0.5) * step)
        .map(|time| estimate.predict_seconds(time, gap_seconds) * step / gap_seconds)
        .sum()
}
