//! The weekly model: projects the rest of the window from the service's hourly totals.
//!
//! `profile` gives each day's usual usage and backlog, and `level` scales it by the recent usage.
//! The same projection of every past hour gives `calibration` the model's errors.

mod calibration;
mod days;
mod level;
mod profile;

use std::array::from_fn;

pub use calibration::ErrorEstimate;
use calibration::{Calibration, Hindcast};
use days::{
    Hourly, ObservedDay, accumulate_remaining, estimate_elapsed_share, interpolate_remaining,
    load_days,
};
use level::{LevelResponse, RecentLevels, estimate_trends};
use profile::{DAYS_PER_WEEK, DayProfile, WeeklyProfile};

use super::stats::WeightedMean;
use crate::model::{HOURS_PER_DAY, UsageHistory, Window};
use crate::time::{DAY, HOUR, Time};

/// An hour of the profile is fully trusted once this many days have observed it.
const FULL_SUPPORT_DAYS: f64 = 5.0;
/// The assumed standard deviation of a day's demand over the usual, with the weight of one day.
const PRIOR_DAY_ERROR: f64 = 0.15;

pub struct WeeklyModel {
    today: Time,
    /// Oldest first. The last is the current day.
    days: Vec<ObservedDay>,
    profile: WeeklyProfile,
    /// For each day, its profile scaled by the trend of the week before.
    expected_seconds: Vec<Hourly>,
    todays_trend: f64,
    levels: RecentLevels,
}

/// The seconds from some time to the reset.
#[derive(Clone, Copy)]
pub struct ProfileProjection {
    /// Of a usual day like this one, with its backlog.
    pub usual_seconds: f64,
    /// The signed effect of the recent level.
    pub level_seconds: f64,
    /// From 0 to 1: how exceptionally far the last hours are above the profile.
    pub rise_share: f64,
}

/// The demand of a usual day, for each day of the coming week.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeekEstimate {
    /// Without backlog, and including what the quota would reject. Index 0 is the current day.
    pub day_seconds: [f64; DAYS_PER_WEEK],
    /// Standard deviation of a real day's demand over the usual.
    pub relative_error: f64,
    pub history_days: usize,
}

/// `today` is the start of the current window. Returns `None` with less than a week of history.
pub fn estimate_week(history: &UsageHistory, today: Time) -> Option<WeekEstimate> {
    let window = Window {
        start: today,
        end: today + DAY,
    };
    let model = WeeklyModel::from_history(history, window).filter(WeeklyModel::has_full_week)?;
    let mut squared_error = WeightedMean::default();
    for (index, day) in model.days.iter().enumerate() {
        let expected: f64 = model.expected_seconds[index].iter().sum();
        let deviation: f64 = model.iter_deviations(index).sum();
        if day.is_usable() {
            squared_error.add_value((deviation / expected.max(1.0)).powi(2), day.recency);
        }
    }
    Some(WeekEstimate {
        day_seconds: from_fn(|offset| {
            let hours = &model.profile.weekdays[(today.weekday() + offset) % DAYS_PER_WEEK];
            model.todays_trend * hours.iter().sum::<f64>()
        }),
        relative_error: squared_error
            .shrink_to_prior(PRIOR_DAY_ERROR.powi(2), 1.0)
            .sqrt(),
        history_days: model.count_days(),
    })
}

impl WeeklyModel {
    /// Returns `None` without a usable day before `window`, or if `window` is not a day long.
    pub fn from_history(history: &UsageHistory, window: Window) -> Option<Self> {
        if !window.is_one_day() {
            return None;
        }
        let today = window.start;
        let days = load_days(history, today);
        if !days.iter().any(ObservedDay::is_usable) {
            return None;
        }
        let profile = WeeklyProfile::from_days(&days);
        let trends = estimate_trends(&profile.days);
        let expected_seconds: Vec<_> = profile
            .days
            .iter()
            .zip(&trends)
            .map(|(day, trend)| day.usual_seconds.map(|seconds| trend * seconds))
            .collect();
        Some(Self {
            today,
            days,
            levels: RecentLevels::new(&profile.days, &expected_seconds, profile.mean_hour_seconds),
            profile,
            expected_seconds,
            todays_trend: *trends.last()?,
        })
    }

    pub fn count_days(&self) -> usize {
        self.days.iter().filter(|day| day.is_usable()).count()
    }

    pub fn has_full_week(&self) -> bool {
        self.count_days() >= DAYS_PER_WEEK
    }

    /// Returns the hours from the start of the window to `time`, from 0 to 24.
    pub fn compute_hour(&self, time: Time) -> f64 {
        ((time - self.today) / HOUR).clamp(0.0, HOURS_PER_DAY as f64)
    }

    /// Returns how well the past days cover the hours after `time`, from 0 to 1. It stays low for
    /// hours in which the quota is always exhausted.
    pub fn compute_support(&self, time: Time) -> f64 {
        let past_days = &self.profile.days[..self.today_index()];
        let supports = (self.compute_hour(time) as usize..HOURS_PER_DAY).map(|hour| {
            let day_count: f64 = past_days.iter().map(|day| day.demand.weights[hour]).sum();
            (day_count / FULL_SUPPORT_DAYS).min(1.0)
        });
        supports.collect::<WeightedMean>().mean().unwrap_or(0.0)
    }

    /// Projects the usage after `time`, which is the time of the latest reading.
    pub fn project_usage(&self, time: Time) -> ProfileProjection {
        let index = self.today_index();
        let hour = self.compute_hour(time);
        let hour_index = (hour as usize).min(HOURS_PER_DAY - 1);
        let day = &self.days[index];
        let profile = &self.profile.days[index];
        let expected = &self.expected_seconds[index];

        // Runs divide an hour unevenly, so its usage so far only moves the level once it exceeds
        // the whole hour's.
        let hour_seconds = expected[hour_index] + profile.backlog_seconds[hour_index];
        let is_hour_exceeded = day.used_seconds[hour_index] > hour_seconds;
        let level = self
            .levels
            .estimate_level(index, hour_index + usize::from(is_hour_exceeded));

        // The time that has the same share of the hour's usage before it, if that usage were even.
        let even_hour = hour.floor() + estimate_elapsed_share(&self.days, hour);
        let sum_remaining =
            |seconds| interpolate_remaining(&accumulate_with_backlog(seconds, profile), even_hour);
        let usual_seconds = sum_remaining(&profile.usual_seconds);
        let trend_seconds = sum_remaining(expected) - usual_seconds;
        ProfileProjection {
            usual_seconds,
            rise_share: level.rise_share(),
            level_seconds: trend_seconds
                + LevelResponse::new(expected).compute_extra_seconds(level, even_hour),
        }
    }

    /// Returns a function from a time to the usual usage after it, with today's backlog.
    pub fn build_remaining_curve(&self) -> impl Fn(Time) -> f64 {
        let profile = &self.profile.days[self.today_index()];
        let remaining = accumulate_with_backlog(&profile.usual_seconds, profile);
        move |time| interpolate_remaining(&remaining, self.compute_hour(time))
    }

    /// Returns the cumulative usage of a usual day like this one, at each hour.
    pub fn build_usual_curve(&self) -> Vec<(Time, f64)> {
        let mut curve = vec![(self.today, 0.0)];
        let mut total = 0.0;
        for (hour, seconds) in (1..).zip(self.expected_seconds[self.today_index()]) {
            total += seconds;
            curve.push((self.today + f64::from(hour) * HOUR, total));
        }
        curve
    }

    /// Projects every observed hour of the past days.
    pub fn calibrate_on_history(&self) -> Calibration {
        let mut hindcasts = Vec::new();
        // A single day has no other day to build its profile from.
        if self.count_days() > 1 {
            for index in 0..self.today_index() {
                self.add_hindcasts(index, &mut hindcasts);
            }
        }
        Calibration::new(hindcasts, self.profile.mean_hour_seconds)
    }

    fn add_hindcasts(&self, index: usize, hindcasts: &mut Vec<Hindcast>) {
        let day = &self.days[index];
        let profile = &self.profile.days[index];
        let expected = &self.expected_seconds[index];
        let response = LevelResponse::new(expected);
        let compute_level_seconds = |hour: f64| {
            response.compute_extra_seconds(self.levels.estimate_level(index, hour as usize), hour)
        };
        let unobserved = accumulate_remaining(&from_fn(|hour| {
            (1.0 - day.coverage[hour]) * (expected[hour] + profile.backlog_seconds[hour])
        }));
        let censored_level_seconds = day.exhausted_hour.map_or(0.0, compute_level_seconds);
        let used = accumulate_remaining(&day.used_seconds);
        let usual = accumulate_with_backlog(expected, profile);
        for hour in (0..HOURS_PER_DAY).filter(|&hour| day.coverage[hour] > 0.0) {
            hindcasts.push(Hindcast {
                hour,
                profile_seconds: (usual[hour] + compute_level_seconds(hour as f64)).max(0.0),
                schedule_seconds: day.stored_hours[hour].schedule_projection.map(f64::from),
                actual_seconds: used[hour] + (unobserved[hour] + censored_level_seconds).max(0.0),
                weight: day.recency * (1.0 - unobserved[hour] / usual[hour].max(1.0)).max(0.0),
            });
        }
    }

    /// Yields each hour's demand minus the expected, in seconds, times the hour's weight.
    fn iter_deviations(&self, index: usize) -> impl Iterator<Item = f64> {
        let demand = &self.profile.days[index].demand;
        let expected = &self.expected_seconds[index];
        (0..HOURS_PER_DAY)
            .map(|hour| demand.weights[hour] * (demand.seconds[hour] - expected[hour]))
    }

    fn today_index(&self) -> usize {
        self.days.len() - 1
    }
}

/// Returns the sum of `seconds` and the day's backlog from each hour to the reset.
fn accumulate_with_backlog(seconds: &Hourly, day: &DayProfile) -> Hourly {
    accumulate_remaining(&from_fn(|hour| seconds[hour] + day.backlog_seconds[hour]))
}
