//! The probability distribution of the usage until the reset.

use std::f64::consts::LN_2;

use super::context::PendingUsage;
use super::estimate::MIN_DURATION_SECONDS;
use super::stats::{EPSILON, Lognormal, bisect_range};

/// The bounds of the exported interval.
pub const LOW_QUANTILE: f64 = 0.1;
pub const HIGH_QUANTILE: f64 = 0.9;
/// Relative standard deviation of a whole fleet's usage from day to day.
const DAILY_DRIFT: f64 = 0.025;
/// Relative standard deviation of the usage that rests on priors.
const ASSUMED_USAGE_ERROR: f64 = 0.4;
/// Upper bound, because a wider lognormal moves its mass towards 0.
const MAX_COEFFICIENT_OF_VARIATION: f64 = 3.0;
/// Between a stable service and one with an incident on most days, so that the probability suits both.
const INCIDENTS_PER_DAY: f64 = 0.4;
/// Mean usage of an incident, as a fraction of the pending usage.
const INCIDENT_USAGE_RATIO: f64 = 0.14;
/// Equally likely quantiles that approximate the exponential distribution of an incident's usage.
const INCIDENT_QUANTILE_COUNT: u32 = 8;
/// A quantile is searched for below this multiple of the expected usage.
const MAX_QUANTILE_FACTOR: f64 = 16.0;

/// The distribution of the pending usage, in seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct UsageDistribution {
    /// The point forecast.
    expected_seconds: f64,
    shape: DistributionShape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum DistributionShape {
    /// From the schedule model's variance, around its mean.
    Modelled {
        without_incident: Lognormal,
        /// Of an incident that no history shows yet, such as a reindex or a new tenant.
        incident_probability: f64,
        mean_incident_seconds: f64,
    },
    /// From past errors: a logistic distribution with a scale in seconds on each side of the median.
    Calibrated { scale_below: f64, scale_above: f64 },
}

impl UsageDistribution {
    pub(super) fn from_schedules(pending: &PendingUsage, remaining_days: f64) -> Self {
        let drift = DAILY_DRIFT * pending.seconds;
        let assumption_error = ASSUMED_USAGE_ERROR * pending.assumed_seconds;
        let variance = pending.variance + drift * drift + assumption_error * assumption_error;
        let coefficient_of_variation = (variance.sqrt()
            / pending.seconds.max(MIN_DURATION_SECONDS))
        .min(MAX_COEFFICIENT_OF_VARIATION);
        Self {
            expected_seconds: pending.seconds,
            shape: DistributionShape::Modelled {
                without_incident: Lognormal::from_mean(pending.seconds, coefficient_of_variation),
                incident_probability: INCIDENTS_PER_DAY * remaining_days.min(1.0),
                mean_incident_seconds: INCIDENT_USAGE_RATIO * pending.seconds,
            },
        }
    }

    /// `mean_below` and `mean_above` are the mean distances from `median` of the outcomes on each side.
    pub(super) fn from_errors(median: f64, mean_below: f64, mean_above: f64) -> Self {
        // The mean absolute deviation of a logistic distribution is 2 ln 2 times its scale.
        let compute_scale = |mean: f64| (mean / (2.0 * LN_2)).max(MIN_DURATION_SECONDS);
        Self {
            expected_seconds: median,
            shape: DistributionShape::Calibrated {
                scale_below: compute_scale(mean_below),
                scale_above: compute_scale(mean_above),
            },
        }
    }

    pub fn expected_seconds(&self) -> f64 {
        self.expected_seconds
    }

    /// Returns the probability that the usage exceeds `seconds`.
    pub(super) fn compute_tail_probability(&self, seconds: f64) -> f64 {
        match self.shape {
            _ if seconds < 0.0 => 1.0,
            DistributionShape::Modelled { .. } if self.expected_seconds <= 0.0 => 0.0,
            DistributionShape::Modelled {
                without_incident,
                incident_probability,
                mean_incident_seconds,
            } => {
                let quantile_count = f64::from(INCIDENT_QUANTILE_COUNT);
                let tail_sum: f64 = (0..INCIDENT_QUANTILE_COUNT)
                    .map(|index| {
                        -mean_incident_seconds * ((f64::from(index) + 0.5) / quantile_count).ln()
                    })
                    .map(|incident_seconds| {
                        without_incident.compute_tail_probability(seconds - incident_seconds)
                    })
                    .sum();
                (1.0 - incident_probability) * without_incident.compute_tail_probability(seconds)
                    + incident_probability * (tail_sum / quantile_count)
            }
            DistributionShape::Calibrated {
                scale_below,
                scale_above,
            } => {
                let distance = seconds - self.expected_seconds;
                let scale = if distance > 0.0 {
                    scale_above
                } else {
                    scale_below
                };
                1.0 / (1.0 + (distance / scale).exp())
            }
        }
    }

    /// Like [`Self::compute_tail_probability`], with `extra_seconds` added to the usage. A saving
    /// also removes its share of the variance.
    pub(super) fn compute_adjusted_tail_probability(
        &self,
        seconds: f64,
        extra_seconds: f64,
    ) -> f64 {
        if extra_seconds >= 0.0 {
            return self.compute_tail_probability(seconds - extra_seconds);
        }
        let kept_share = 1.0 + extra_seconds / self.expected_seconds;
        if kept_share > 0.0 {
            self.compute_tail_probability(seconds / kept_share)
        } else {
            0.0
        }
    }

    pub(super) fn compute_quantile(&self, probability: f64) -> f64 {
        if let DistributionShape::Calibrated {
            scale_below,
            scale_above,
        } = self.shape
        {
            let probability = probability.clamp(EPSILON, 1.0 - EPSILON);
            let scale = if probability > 0.5 {
                scale_above
            } else {
                scale_below
            };
            let log_odds = (probability / (1.0 - probability)).ln();
            return (self.expected_seconds + scale * log_odds).max(0.0);
        }
        let is_below = |seconds| self.compute_tail_probability(seconds) > 1.0 - probability;
        bisect_range(0.0..MAX_QUANTILE_FACTOR * self.expected_seconds, is_below).end
    }
}
