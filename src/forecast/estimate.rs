//! The expected duration of an indexer's next runs.

use std::ops::Range;
use std::rc::Rc;

use super::history::Reindex;
use super::load::{LoadBasis, LoadModel};
use super::period::{ObservedCycle, estimate_slots_per_run};
use crate::time::{DAY, Time};

/// Ratios of a gap between runs to the usual gap that count as regular. One skipped slot gives 2.
const REGULAR_GAP_RATIOS: Range<f64> = 0.6..1.8;
/// A backlog stops growing after this many seconds, because documents change repeatedly.
const MAX_BACKLOG_SECONDS: f64 = 2.0 * DAY;
/// Lower bound of the gap factor, which is used as a divisor.
const MIN_GAP_FACTOR: f64 = 0.01;
/// The resolution of `Time`, and the lower bound of a duration that is used as a divisor.
pub const MIN_DURATION_SECONDS: f64 = 1e-3;

#[derive(Clone, Debug, Default)]
pub struct RunEstimate {
    /// Mean duration at the current level, after the usual gap and at the mean load.
    pub mean_seconds: f64,
    /// Median time between the starts of scheduled runs.
    pub usual_gap_seconds: Option<f64>,
    /// The fraction of `mean_seconds` that is spent on documents.
    pub item_share: f64,
    /// The fraction of `mean_seconds` that is proportional to the gap since the previous run.
    pub accumulating_share: f64,
    /// Standard deviation of one run over `mean_seconds`.
    pub coefficient_of_variation: f64,
    /// Standard error of `mean_seconds` over `mean_seconds`.
    pub relative_standard_error: f64,
    /// The fraction of `mean_seconds` that is due to a recent slowdown or surge.
    pub recent_rise_share: f64,
    /// Whether that rise is in the seconds per item, rather than in the number of items.
    pub is_slowdown: bool,
    pub observed_cycle: Option<ObservedCycle>,
    /// Usable runs that the estimate is based on.
    pub sample_count: usize,
    pub finished_reindex: Option<Reindex>,
    pub pending_reindex: Option<Reindex>,
    pub last_productive_start: Option<Time>,
    pub load: Rc<LoadModel>,
    /// The exponent with which the load factor applies to this indexer.
    pub load_exponent: f32,
    /// The indexer's own factor for each UTC hour in which a run starts.
    pub hourly_factors: [f32; 24],
}

impl RunEstimate {
    /// Returns the mean duration of a run that starts at `start`, `gap_seconds` after the previous one.
    pub fn predict_seconds(&self, start: Time, gap_seconds: f64) -> f64 {
        self.predict_seconds_for(LoadBasis::Expected, start, gap_seconds)
    }

    pub fn predict_seconds_for(&self, basis: LoadBasis, start: Time, gap_seconds: f64) -> f64 {
        let load_factor = self.compute_load_factor(basis, start, gap_seconds) as f32;
        let factor =
            load_factor.powf(self.load_exponent) * self.hourly_factors[get_pattern_hour(start)];
        self.mean_seconds * self.compute_gap_factor(gap_seconds) * f64::from(factor)
    }

    /// Returns the duration of a run under the load before `start` over that under the mean load.
    pub fn compute_load_factor(&self, basis: LoadBasis, start: Time, gap_seconds: f64) -> f64 {
        let gap_factor = self.compute_gap_factor(gap_seconds);
        let document_share = 1.0 - (1.0 - self.item_share) / gap_factor;
        if self.usual_gap_seconds.is_none() || document_share <= 0.0 {
            return 1.0;
        }
        let load = self
            .load
            .compute_mean_load(basis, start, gap_seconds.min(MAX_BACKLOG_SECONDS));
        (1.0 + document_share * (load - 1.0)).max(MIN_GAP_FACTOR)
    }

    /// Returns the fraction of a run that is due to a recent rise, in this indexer or in the fleet's load.
    pub fn compute_total_rise_share(&self) -> f64 {
        let surge_ratio = self
            .usual_gap_seconds
            .map_or(1.0, |_| self.load.surge.predict_ratio(0.0));
        let surge_factor =
            (1.0 + self.item_share * (surge_ratio - 1.0)).powf(f64::from(self.load_exponent));
        1.0 - (1.0 - self.recent_rise_share) / surge_factor
    }

    /// Returns the mean time between the starts of runs that take `run_seconds` under `interval`.
    pub fn compute_period(&self, run_seconds: f64, interval: f64) -> f64 {
        self.find_observed_period(run_seconds).unwrap_or_else(|| {
            interval * estimate_slots_per_run(run_seconds, self.coefficient_of_variation, interval)
        })
    }

    pub fn find_observed_period(&self, run_seconds: f64) -> Option<f64> {
        self.observed_cycle?.find_period(run_seconds)
    }

    /// Returns the duration of a run after `gap_seconds` over that of a run after the usual gap.
    pub fn compute_gap_factor(&self, gap_seconds: f64) -> f64 {
        self.usual_gap_seconds.map_or(1.0, |usual_gap| {
            let extra_gap = (gap_seconds - usual_gap).min(MAX_BACKLOG_SECONDS);
            (1.0 + self.accumulating_share * extra_gap / usual_gap).max(MIN_GAP_FACTOR)
        })
    }
}

/// Returns the index into the hourly factors of a run that starts at `start`.
pub fn get_pattern_hour(start: Time) -> usize {
    /// Keeps runs that start on the hour in one bin despite jitter.
    const MARGIN_SECONDS: f64 = 120.0;
    (start + MARGIN_SECONDS).hour()
}

pub fn is_regular_gap(gap_seconds: f64, usual_gap_seconds: f64) -> bool {
    REGULAR_GAP_RATIOS.contains(&(gap_seconds / usual_gap_seconds))
}
