//! Learns from the service's past days how to weight the two models, and how far their blend errs.

use crate::forecast::stats::WeightedMean;
use crate::model::HOURS_PER_DAY;

/// The relative errors that are assumed for the two models, with the weight of one day.
const PRIOR_SCHEDULE_ERROR: f64 = 0.12;
const PRIOR_PROFILE_ERROR: f64 = 0.15;
/// The difference that is assumed between the two models, in error units, with the weight of one day.
const PRIOR_MODEL_DIFFERENCE: f64 = 0.1;
/// The weights are inversely proportional to this power of the errors. It is high, because the two
/// errors are strongly correlated, so a small difference between them is significant.
const WEIGHT_EXPONENT: i32 = 8;
/// Errors grow with this power of the predicted usage: between independent noise (0.5) and an
/// error in the level (1).
const ERROR_EXPONENT: f64 = 0.7;
/// Added to the predicted usage of at least an hour, as a fraction of a mean hour, so that an idle
/// evening still has an error.
const ERROR_FLOOR: f64 = 0.3;
/// Standard deviation in hours of the window over which errors at similar times are pooled.
const POOLING_HOURS: f64 = 3.0;
/// Days at which half the median error is corrected.
const BIAS_PRIOR_DAYS: f64 = 10.0;
/// Each side of the distribution takes this share of its spread from the other side.
const SYMMETRY_SHARE: f64 = 0.25;
/// Past errors understate new ones: their profiles saw later days, and their censored hours are
/// filled by the model.
const SPREAD_INFLATION: f64 = 1.15;

/// What both models would have predicted at the start of one past hour, in seconds until the reset.
pub struct Hindcast {
    pub hour: usize,
    pub profile_seconds: f64,
    pub schedule_seconds: Option<f64>,
    /// Hours that were not observed are filled with the profile's prediction.
    pub actual_seconds: f64,
    /// The day's recency times the observed share of `actual_seconds`.
    pub weight: f64,
}

/// The errors of past predictions, scaled to a new one. All values are seconds.
pub struct ErrorEstimate {
    pub bias: f64,
    /// The mean size of the errors above and below the prediction.
    pub mean_above: f64,
    pub mean_below: f64,
    /// The effective number of days behind the estimate.
    pub day_count: f64,
}

pub struct Calibration {
    hindcasts: Vec<Hindcast>,
    mean_hour_seconds: f64,
}

impl Calibration {
    pub fn new(hindcasts: Vec<Hindcast>, mean_hour_seconds: f64) -> Self {
        Self {
            hindcasts,
            mean_hour_seconds,
        }
    }

    /// Returns the weight of the profile against the schedule model, from 0 to 1.
    pub fn compute_profile_weight(&self) -> f64 {
        // The sum of a mean day's remaining usage over its hours.
        let prior_seconds = self.mean_hour_seconds * (HOURS_PER_DAY * HOURS_PER_DAY / 2) as f64;
        let mut profile_error = PRIOR_PROFILE_ERROR * prior_seconds;
        let mut schedule_error = PRIOR_SCHEDULE_ERROR * prior_seconds;
        for hindcast in &self.hindcasts {
            if let Some(schedule_seconds) = hindcast.schedule_seconds {
                let actual = hindcast.actual_seconds;
                profile_error += hindcast.weight * (hindcast.profile_seconds - actual).abs();
                schedule_error += hindcast.weight * (schedule_seconds - actual).abs();
            }
        }
        1.0 / (1.0 + (profile_error / schedule_error).powi(WEIGHT_EXPONENT))
    }

    /// Returns the mean seconds by which the two models differ on a prediction of `seconds` at `hour`.
    pub fn estimate_model_difference(&self, seconds: f64, hour: f64) -> f64 {
        let mut difference = WeightedMean::default();
        for hindcast in &self.hindcasts {
            if let Some(schedule_seconds) = hindcast.schedule_seconds {
                let unit = self.compute_error_unit(hindcast.profile_seconds, hindcast.hour as f64);
                let seconds = (schedule_seconds - hindcast.profile_seconds).abs();
                difference.add_value(seconds / unit, hindcast.weight);
            }
        }
        difference.shrink_to_prior(PRIOR_MODEL_DIFFERENCE, HOURS_PER_DAY as f64)
            * self.compute_error_unit(seconds, hour)
    }

    /// Estimates the error of predicting `seconds` at `hour` with this `profile_weight`.
    pub fn estimate_error(&self, seconds: f64, hour: f64, profile_weight: f64) -> ErrorEstimate {
        let pooling_weights: [f64; HOURS_PER_DAY] = std::array::from_fn(|other| {
            (-0.5 * ((other as f64 - hour) / POOLING_HOURS).powi(2)).exp()
        });
        let mut errors: Vec<_> = self
            .hindcasts
            .iter()
            .map(|hindcast| {
                let profile = hindcast.profile_seconds;
                let schedule = hindcast.schedule_seconds.unwrap_or(profile);
                let predicted = schedule + profile_weight * (profile - schedule);
                let unit = self.compute_error_unit(predicted, hindcast.hour as f64);
                let weight = hindcast.weight * pooling_weights[hindcast.hour];
                ((hindcast.actual_seconds - predicted) / unit, weight)
            })
            .collect();
        let mut above = WeightedMean::default();
        let mut below = WeightedMean::default();
        for &(error, weight) in &errors {
            above.add_value(2.0 * error.max(0.0), weight);
            below.add_value(2.0 * (-error).max(0.0), weight);
        }
        let day_count = above.weight / pooling_weights.iter().sum::<f64>();
        let unit = self.compute_error_unit(seconds, hour);
        let compute_spread = |side: WeightedMean, other: WeightedMean| {
            let side = side.mean().unwrap_or(0.0);
            let other = other.mean().unwrap_or(0.0);
            SPREAD_INFLATION * unit * (side + SYMMETRY_SHARE * (other - side))
        };
        ErrorEstimate {
            bias: unit * select_weighted_median(&mut errors) * day_count
                / (day_count + BIAS_PRIOR_DAYS),
            mean_above: compute_spread(above, below),
            mean_below: compute_spread(below, above),
            day_count,
        }
    }

    /// Returns the seconds that the error of predicting `seconds` at `hour` is proportional to. It
    /// is a mean day's usage for a prediction of that size.
    pub fn compute_error_unit(&self, seconds: f64, hour: f64) -> f64 {
        let remaining_hours = (HOURS_PER_DAY as f64 - hour).clamp(0.0, 1.0);
        let floor = ERROR_FLOOR * self.mean_hour_seconds * remaining_hours;
        let day_seconds = self.mean_hour_seconds * HOURS_PER_DAY as f64;
        day_seconds * ((seconds + floor) / day_seconds).powf(ERROR_EXPONENT)
    }
}

/// `values` holds values with their weights, and is reordered. Returns 0 if it is empty.
fn select_weighted_median(values: &mut [(f64, f64)]) -> f64 {
    values.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
    let mut remaining_weight = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    for &(value, weight) in values.iter() {
        remaining_weight -= weight;
        if remaining_weight <= 0.0 {
            return value;
        }
    }
    0.0
}
