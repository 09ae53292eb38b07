//! The level of recent usage against the profile: of the last week, and of the last hours.

use super::days::{Hourly, accumulate_fading, interpolate_remaining};
use super::profile::{DAYS_PER_WEEK, DayProfile};
use crate::forecast::stats::WeightedMean;
use crate::model::HOURS_PER_DAY;

/// The share of the last week's deviation from the profile that is expected to continue.
const TREND_PERSISTENCE: f64 = 0.6;
/// A day contributes to the trend if this share of its usual usage was observed.
const MIN_TREND_COVERAGE: f64 = 0.5;
/// Time constant in hours of the average that measures the deviation from the profile.
const MEMORY_HOURS: f64 = 3.0;
/// Usage at the usual level that is added to that average, in mean hours. It keeps a few runs in an
/// idle night from setting the level of a busy day.
const PRIOR_USAGE: f64 = 0.6;
/// A deviation is half exceptional at this multiple of the service's mean deviation.
const EXCEPTIONAL_RATIO: f64 = 4.0;
const MIN_MEAN_DEVIATION: f64 = 0.02;
/// The share of an ordinary deviation that continues, and its time constant in hours.
const ORDINARY_PERSISTENCE: f64 = 0.4;
const ORDINARY_FADE_HOURS: f64 = 16.0;
/// An exceptional deviation, such as a holiday or an incident, continues in full and fades slowly.
const EXCEPTIONAL_FADE_HOURS: f64 = 28.0;

/// Returns the factor by which the week before each day suggests scaling its profile. It is based
/// on the median, so that one holiday or burst does not move it.
pub fn estimate_trends(days: &[DayProfile]) -> Vec<f64> {
    let ratios: Vec<_> = days.iter().map(compute_demand_ratio).collect();
    let estimate_trend = |index: usize| {
        let week = &ratios[index.saturating_sub(DAYS_PER_WEEK)..index];
        // The extra 1 is the prior of no trend.
        let mut ratios: Vec<_> = week.iter().flatten().copied().chain([1.0]).collect();
        ratios.sort_by(f64::total_cmp);
        let median = f64::midpoint(ratios[(ratios.len() - 1) / 2], ratios[ratios.len() / 2]);
        1.0 + TREND_PERSISTENCE * (median - 1.0)
    };
    (0..days.len()).map(estimate_trend).collect()
}

/// Returns the day's demand over its usual usage, in the hours that were observed.
fn compute_demand_ratio(day: &DayProfile) -> Option<f64> {
    let mut ratio = WeightedMean::default();
    for hour in 0..HOURS_PER_DAY {
        ratio.sum += day.demand.weights[hour] * day.demand.seconds[hour];
        ratio.weight += day.demand.weights[hour] * day.usual_seconds[hour];
    }
    let usual_total: f64 = day.usual_seconds.iter().sum();
    (ratio.weight > (MIN_TREND_COVERAGE * usual_total).max(1.0)).then(|| ratio.sum / ratio.weight)
}

/// An exponentially weighted average of the relative deviation from the profile.
pub struct RecentLevels {
    /// Before each hour of each day, and after the last.
    deviations: Vec<f64>,
    /// The deviation that is half exceptional.
    exceptional_deviation: f64,
}

/// The relative deviation of the last hours.
#[derive(Clone, Copy)]
pub struct Level {
    deviation: f64,
    /// From 0 for a deviation that is common on this service, to 1.
    exceptional_share: f64,
}

impl Level {
    /// From 0 to 1: how exceptional the deviation is, if it is upward.
    pub fn rise_share(self) -> f64 {
        if self.deviation > 0.0 {
            self.exceptional_share
        } else {
            0.0
        }
    }
}

impl RecentLevels {
    /// `expected_seconds` holds each day's profile, scaled by its trend.
    pub fn new(days: &[DayProfile], expected_seconds: &[Hourly], mean_hour_seconds: f64) -> Self {
        let decay = (-1.0 / MEMORY_HOURS).exp();
        let mut average = WeightedMean::default();
        let mut magnitude = WeightedMean::default();
        let mut deviations = vec![0.0];
        for (index, (day, expected)) in days.iter().zip(expected_seconds).enumerate() {
            for (hour, expected) in expected.iter().enumerate() {
                let weight = day.demand.weights[hour];
                average.sum = decay * average.sum + weight * (day.demand.seconds[hour] - expected);
                average.weight = decay * average.weight + weight * expected;
                let deviation = average.shrink_to_prior(0.0, PRIOR_USAGE * mean_hour_seconds);
                deviations.push(deviation);
                // Today is excluded, so that an incident does not make itself ordinary.
                if index + 1 < days.len() {
                    magnitude.add_value(deviation.abs(), weight * average.weight);
                }
            }
        }
        let mean_deviation = magnitude.mean().unwrap_or(0.0).max(MIN_MEAN_DEVIATION);
        Self {
            deviations,
            exceptional_deviation: EXCEPTIONAL_RATIO * mean_deviation,
        }
    }

    /// Returns the level from the hours before `hour`, which may be 24.
    pub fn estimate_level(&self, day_index: usize, hour: usize) -> Level {
        let deviation = self.deviations[day_index * HOURS_PER_DAY + hour];
        let squared_ratio = (deviation / self.exceptional_deviation).powi(2);
        Level {
            deviation,
            exceptional_share: squared_ratio / (1.0 + squared_ratio),
        }
    }
}

/// A day's expected usage from each hour on, weighted by how much of a deviation remains by then.
pub struct LevelResponse {
    ordinary_seconds: Hourly,
    exceptional_seconds: Hourly,
}

impl LevelResponse {
    pub fn new(expected_seconds: &Hourly) -> Self {
        let accumulate =
            |fade_hours: f64| accumulate_fading(expected_seconds, (-1.0 / fade_hours).exp());
        Self {
            ordinary_seconds: accumulate(ORDINARY_FADE_HOURS),
            exceptional_seconds: accumulate(EXCEPTIONAL_FADE_HOURS),
        }
    }

    /// Returns the signed seconds that `level` adds from `hour` to the reset.
    pub fn compute_extra_seconds(&self, level: Level, hour: f64) -> f64 {
        let ordinary = ORDINARY_PERSISTENCE * interpolate_remaining(&self.ordinary_seconds, hour);
        let exceptional = interpolate_remaining(&self.exceptional_seconds, hour);
        level.deviation * (ordinary + level.exceptional_share * (exceptional - ordinary))
    }
}
