//! The distribution of load over time, as a period of whole days that repeats.

use std::sync::Arc;

use fastrand::Rng;

use super::random::sample_exponential;
use crate::time::{DAY, HOUR, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct LoadProfile {
    /// The start of one period.
    origin: Time,
    /// The share of a period's load before each hour, from 0 at its start to 1 at its end.
    cumulative_shares: Arc<[f64]>,
}

impl LoadProfile {
    pub fn uniform() -> Self {
        Self::from_hourly_weights([1.0; 24])
    }

    /// The load is `ratio` times the base load for `hour_count` hours from the UTC `start_hour`.
    pub fn with_peak(start_hour: usize, hour_count: usize, ratio: f64) -> Self {
        Self::from_hourly_weights(std::array::from_fn(|hour| {
            let hours_since_start = (hour + 24 - start_hour % 24) % 24;
            if hours_since_start < hour_count {
                ratio
            } else {
                1.0
            }
        }))
    }

    /// `weights` are relative, and at least one must be positive. They repeat each UTC day.
    pub fn from_hourly_weights(weights: [f64; 24]) -> Self {
        Self::from_series(Time::EPOCH, &weights)
    }

    /// `weights` holds a relative load for each hour from `origin`, for a whole number of days. At
    /// least one must be positive.
    pub fn from_series(origin: Time, weights: &[f64]) -> Self {
        assert!(
            weights.len().is_multiple_of(24),
            "weights must cover whole days"
        );
        let total: f64 = weights.iter().sum();
        let mut sum = 0.0;
        let mut shares = vec![0.0];
        for weight in weights {
            sum += weight;
            shares.push(sum / total);
        }
        Self {
            origin,
            cumulative_shares: shares.into(),
        }
    }

    /// Returns the load between `start` and `end`, in units of a mean day's load.
    pub fn integrate_load(&self, start: Time, end: Time) -> f64 {
        let period = self.period_days() * DAY;
        let period_count = (self.find_period_start(end) - self.find_period_start(start)) / period;
        (period_count + self.interpolate_share(end) - self.interpolate_share(start))
            * self.period_days()
    }

    fn period_days(&self) -> f64 {
        (self.cumulative_shares.len() / 24) as f64
    }

    fn find_period_start(&self, time: Time) -> Time {
        let period = self.period_days() * DAY;
        self.origin + ((time - self.origin) / period).floor() * period
    }

    /// Returns the share of the period's load before `time`.
    fn interpolate_share(&self, time: Time) -> f64 {
        let shares = &self.cumulative_shares;
        let hours = (time - self.find_period_start(time)) / HOUR;
        let hour = hours as usize;
        shares[hour] + (shares[hour + 1] - shares[hour]) * hours.fract()
    }

    /// Samples the next event of a Poisson process whose rate follows this profile.
    pub(super) fn sample_next_arrival(&self, after: Time, daily_rate: f64, rng: &mut Rng) -> Time {
        let shares = &self.cumulative_shares;
        let periods = self.interpolate_share(after)
            + sample_exponential(rng) / (daily_rate * self.period_days());
        let arrival_share = periods.fract();
        let hour = shares[..shares.len() - 1].partition_point(|&share| share <= arrival_share) - 1;
        let hours =
            hour as f64 + (arrival_share - shares[hour]) / (shares[hour + 1] - shares[hour]);
        let seconds = periods.floor() * self.period_days() * DAY + hours * HOUR;
        (self.find_period_start(after) + seconds).max(after + 1.0)
    }
}
