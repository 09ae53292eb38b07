//! The usage history as consecutive days, in the form that the weekly model computes on.

use crate::forecast::stats::WeightedMean;
use crate::model::{HOURS_PER_DAY, QUARTERS_PER_HOUR, UsageDay, UsageHistory, UsageHour};
use crate::time::{DAY, HOUR, Time};

/// One value for each hour of a window.
pub type Hourly = [f64; HOURS_PER_DAY];

/// The weight of a day halves with this age in days.
const HALF_LIFE_DAYS: f64 = 28.0;
/// A day counts as history if this share of the time with quota left was observed.
const MIN_DAY_COVERAGE: f64 = 0.5;
/// An hour shows how usage is divided within it if this share of it was observed.
const MIN_HOUR_COVERAGE: f64 = 0.95;

pub struct ObservedDay {
    /// From 0 for Monday.
    pub weekday: usize,
    /// Falls with the day's age. 0 for the current day, whose outcome is unknown.
    pub recency: f64,
    /// Seconds used during the observed part of each hour.
    pub used_seconds: Hourly,
    /// The share of each hour that was observed with quota left. The demand after exhaustion is
    /// censored, so it counts as unobserved.
    pub coverage: Hourly,
    /// Hours from the start of the window to exhaustion.
    pub exhausted_hour: Option<f64>,
    pub stored_hours: [UsageHour; HOURS_PER_DAY],
}

impl ObservedDay {
    fn from_stored(day: &UsageDay, age: usize) -> Self {
        let exhausted_hour = day.exhausted_at.map(|time| (time - day.start) / HOUR);
        Self {
            weekday: day.start.weekday(),
            recency: if age == 0 {
                0.0
            } else {
                0.5_f64.powf(age as f64 / HALF_LIFE_DAYS)
            },
            used_seconds: day.hours.map(|hour| f64::from(hour.used_seconds)),
            coverage: day
                .hours
                .map(|hour| f64::from(hour.observed_seconds) / HOUR),
            exhausted_hour: exhausted_hour.map(|hour| hour.clamp(0.0, HOURS_PER_DAY as f64)),
            stored_hours: day.hours,
        }
    }

    /// Returns the usage of each hour, extrapolated from its observed part. 0 if it has none.
    pub fn extrapolate_usage(&self) -> Hourly {
        std::array::from_fn(|hour| match self.coverage[hour] {
            0.0 => 0.0,
            coverage => self.used_seconds[hour] / coverage,
        })
    }

    /// Whether the day has ended, and most of it was observed.
    pub fn is_usable(&self) -> bool {
        let observable_hours = self.exhausted_hour.unwrap_or(HOURS_PER_DAY as f64);
        let observed_hours: f64 = self.coverage.iter().sum();
        self.recency > 0.0 && observed_hours > MIN_DAY_COVERAGE * observable_hours
    }
}

/// Returns every day from the oldest stored one to the day that starts at `today`, which is last.
pub fn load_days(history: &UsageHistory, today: Time) -> Vec<ObservedDay> {
    let mut days = Vec::new();
    for age in (0..UsageHistory::MAX_DAY_COUNT).rev() {
        let start = today - age as f64 * DAY;
        match history.find_day(start) {
            Some(day) => days.push(ObservedDay::from_stored(day, age)),
            None if days.is_empty() && age > 0 => {}
            None => days.push(ObservedDay::from_stored(&UsageDay::new(start), age)),
        }
    }
    days
}

/// Returns the share of an hour's usage that usually comes before `hour`, which is fractional.
pub fn estimate_elapsed_share(days: &[ObservedDay], hour: f64) -> f64 {
    let mut share = WeightedMean::default();
    let elapsed_quarters = hour.fract() * QUARTERS_PER_HOUR as f64;
    for day in days {
        let index = hour as usize;
        if day
            .coverage
            .get(index)
            .is_some_and(|&coverage| coverage > MIN_HOUR_COVERAGE)
        {
            for (quarter, seconds) in day.stored_hours[index]
                .quarter_seconds
                .into_iter()
                .enumerate()
            {
                let elapsed = (elapsed_quarters - quarter as f64).clamp(0.0, 1.0);
                share.add_value(elapsed, day.recency * f64::from(seconds));
            }
        }
    }
    share.mean().unwrap_or(hour.fract())
}

/// Returns the sum of `values` from the start of each hour to the end of the window.
pub fn accumulate_remaining(values: &Hourly) -> Hourly {
    accumulate_fading(values, 1.0)
}

/// Like [`accumulate_remaining`], with each further hour multiplied by `hourly_factor`.
pub fn accumulate_fading(values: &Hourly, hourly_factor: f64) -> Hourly {
    let mut sums = *values;
    for hour in (0..HOURS_PER_DAY - 1).rev() {
        sums[hour] += hourly_factor * sums[hour + 1];
    }
    sums
}

/// Interpolates `remaining` at `hour`, which may be fractional. It is 0 at the end of the window.
pub fn interpolate_remaining(remaining: &Hourly, hour: f64) -> f64 {
    let hour = hour.max(0.0);
    let get_value = |index: usize| remaining.get(index).copied().unwrap_or(0.0);
    let index = hour as usize;
    get_value(index) + hour.fract() * (get_value(index + 1) - get_value(index))
}
