//! Detects a rise in a fleet's load that is far outside its own variation.
//!
//! An ordinary deviation fades within hours. An extraordinary one has a cause, such as a bulk upload,
//! and is assumed to last.

use super::load_history::LoadObservation;
use super::stats::select_by_rank;

/// The load is compared with the usual load over this many consecutive observed hours.
const WINDOW_HOUR_COUNT: usize = 3;
/// Weight of a ratio of 1, in hours at the mean load, so that a quiet night is no surge.
const RATIO_PRIOR_HOURS: f64 = 0.3;
/// The variation is read from a low quantile of the absolute log ratios, because a long surge distorts
/// up to half of them. The factor converts it to a standard deviation.
const DEVIATION_QUANTILE: f64 = 0.35;
const SIGMA_PER_QUANTILE: f64 = 2.2;
/// Lower bound of that standard deviation.
const MIN_SIGMA: f64 = 0.08;
/// A rise counts in part from the first z-score, and in full from the second.
const MIN_Z_SCORE: f64 = 3.0;
const FULL_Z_SCORE: f64 = 5.0;
/// Half of all surges end within this many hours.
const HALF_LIFE_HOURS: f64 = 36.0;
/// Relative standard deviation of the load that a surge adds.
const INCREASE_ERROR: f64 = 0.4;

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadSurge {
    /// The lasting increase, as a fraction of the usual load. 0 without a surge.
    increase: f64,
}

impl LoadSurge {
    pub fn from_observations(observations: &[LoadObservation], usual: &[f64]) -> Self {
        let hours: Vec<_> = observations
            .iter()
            .zip(usual)
            .filter(|(observation, _)| observation.coverage > 0.0)
            .collect();
        let ratios: Vec<_> = hours
            .windows(WINDOW_HOUR_COUNT)
            .map(|window| {
                let mut load_sum = RATIO_PRIOR_HOURS;
                let mut usual_sum = RATIO_PRIOR_HOURS;
                for &(observation, usual) in window {
                    let weight = observation.coverage.sqrt();
                    load_sum += weight * observation.load;
                    usual_sum += weight * usual;
                }
                load_sum / usual_sum
            })
            .collect();
        let mut deviations: Vec<_> = ratios.iter().map(|ratio| ratio.ln().abs()).collect();
        let rank = (DEVIATION_QUANTILE * deviations.len() as f64) as usize;
        let Some((ratio, deviation)) = ratios.last().zip(select_by_rank(&mut deviations, rank))
        else {
            return Self::default();
        };
        let z_score = ratio.ln() / (SIGMA_PER_QUANTILE * deviation).max(MIN_SIGMA);
        let weight = ((z_score - MIN_Z_SCORE) / (FULL_Z_SCORE - MIN_Z_SCORE)).clamp(0.0, 1.0);
        Self {
            increase: weight * (ratio - 1.0).max(0.0),
        }
    }

    pub fn is_detected(self) -> bool {
        self.increase > 0.0
    }

    /// Returns the ratio of the load to the usual load, `lead_hours` from now.
    pub fn predict_ratio(self, lead_hours: f64) -> f64 {
        1.0 + self.increase / (1.0 + lead_hours / HALF_LIFE_HOURS)
    }

    pub fn compute_relative_variance(self) -> f64 {
        (INCREASE_ERROR * self.increase / (1.0 + self.increase)).powi(2)
    }
}
