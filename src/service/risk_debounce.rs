//! Smooths the forecast's time of exhaustion for the alert rules, which compare it with thresholds.

use std::collections::VecDeque;
use std::time::Duration;

use crate::forecast::{Risk, RiskLevel};
use crate::model::Window;
use crate::time::{HOUR, MINUTE, Time};

/// The earliest estimate of this many seconds applies, so that a fluctuating estimate pages once.
const ESTIMATE_RETENTION_SECONDS: f64 = 20.0 * MINUTE;
/// From this poll interval, one poll outlasts an alert's hold-off, so a new risk waits for the next.
const SLOW_POLL_INTERVAL: Duration = Duration::from_mins(15);
/// Exhaustion within this many seconds never waits for another poll.
const URGENT_SECONDS: f64 = 6.0 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DebouncedRisk {
    /// Also once the quota is exhausted.
    NotAtRisk,
    /// At risk, but only one slow poll has shown it.
    Unconfirmed,
    /// With the earliest recent estimate of exhaustion.
    AtRisk(Time),
}

/// The current period of uninterrupted risk, if there is one.
#[derive(Clone, Debug, Default)]
pub struct RiskDebounce(Option<RiskPeriod>);

#[derive(Clone, Debug)]
struct RiskPeriod {
    window: Window,
    start: Time,
    is_confirmed: bool,
    /// Oldest first. Each predicts a later exhaustion than the one before, so the first is the minimum.
    estimates: VecDeque<Estimate>,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    computed_at: Time,
    exhaustion: Time,
}

impl RiskDebounce {
    /// Records the `risk` that was computed at `now` for `window`.
    pub fn record(&mut self, window: Window, risk: Risk, now: Time, poll_interval: Duration) {
        let Some(exhaustion) = risk.exhaustion.filter(|_| risk.level == RiskLevel::AtRisk) else {
            self.0 = None;
            return;
        };
        self.0.take_if(|period| period.window != window);
        let period = self.0.get_or_insert_with(|| RiskPeriod {
            window,
            start: now,
            is_confirmed: false,
            estimates: VecDeque::new(),
        });

        // Half an interval separates the next poll from the rest of this poll's requests.
        let is_later_poll = now - period.start > poll_interval.as_secs_f64() / 2.0;
        period.is_confirmed |= poll_interval < SLOW_POLL_INTERVAL
            || is_later_poll
            || exhaustion - now <= URGENT_SECONDS;

        period.estimates.retain(|estimate| {
            now - estimate.computed_at < ESTIMATE_RETENTION_SECONDS
                && (now..exhaustion).contains(&estimate.exhaustion)
        });
        period.estimates.push_back(Estimate {
            computed_at: now,
            exhaustion,
        });
    }

    pub fn get_risk(&self, window: Window) -> DebouncedRisk {
        match self.0.as_ref().filter(|period| period.window == window) {
            None => DebouncedRisk::NotAtRisk,
            Some(period) => match period.estimates.front() {
                Some(earliest) if period.is_confirmed => DebouncedRisk::AtRisk(earliest.exhaustion),
                _ => DebouncedRisk::Unconfirmed,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::DAY;

    const FAST_POLL_INTERVAL: Duration = Duration::from_mins(1);

    fn convert_hours(hours: f64) -> Time {
        Time::EPOCH + hours * HOUR
    }

    fn build_window(day: f64) -> Window {
        Window {
            start: Time::EPOCH + day * DAY,
            end: Time::EPOCH + (day + 1.0) * DAY,
        }
    }

    /// Records a risk of exhaustion at `exhaustion_hour` of the first day, or none.
    fn record_risk(
        debounce: &mut RiskDebounce,
        hour: f64,
        exhaustion_hour: Option<f64>,
        poll_interval: Duration,
    ) -> DebouncedRisk {
        let risk = Risk {
            probability: 0.5,
            level: exhaustion_hour.map_or(RiskLevel::Tight, |_| RiskLevel::AtRisk),
            exhaustion: exhaustion_hour.map(convert_hours),
        };
        debounce.record(build_window(0.0), risk, convert_hours(hour), poll_interval);
        debounce.get_risk(build_window(0.0))
    }

    fn expect_risk(exhaustion_hour: f64) -> DebouncedRisk {
        DebouncedRisk::AtRisk(convert_hours(exhaustion_hour))
    }

    #[test]
    fn distant_risk_needs_two_consecutive_slow_polls() {
        let mut debounce = RiskDebounce::default();
        for (hour, exhaustion_hour, expected) in [
            (1.0, Some(20.0), DebouncedRisk::Unconfirmed),
            (1.01, Some(20.0), DebouncedRisk::Unconfirmed),
            (1.25, None, DebouncedRisk::NotAtRisk),
            (2.0, Some(20.0), DebouncedRisk::Unconfirmed),
            (2.25, Some(20.0), expect_risk(20.0)),
        ] {
            let actual = record_risk(&mut debounce, hour, exhaustion_hour, SLOW_POLL_INTERVAL);
            assert_eq!(actual, expected, "at hour {hour}");
        }
    }

    #[test]
    fn urgent_risk_needs_one_slow_poll() {
        let actual = record_risk(
            &mut RiskDebounce::default(),
            1.0,
            Some(6.0),
            SLOW_POLL_INTERVAL,
        );
        assert_eq!(actual, expect_risk(6.0));
    }

    #[test]
    fn earliest_estimate_applies_until_it_expires_or_passes() {
        let mut debounce = RiskDebounce::default();
        for (hour, exhaustion_hour, expected_hour) in [
            (3.0, 6.5, 6.5),
            (3.1, 5.0, 5.0),
            (3.2, 6.0, 5.0),
            (3.3, 6.5, 5.0),
            (3.5, 7.0, 6.0),
            (6.9, 7.0, 7.0),
            (7.1, 7.5, 7.5),
        ] {
            let actual = record_risk(
                &mut debounce,
                hour,
                Some(exhaustion_hour),
                FAST_POLL_INTERVAL,
            );
            assert_eq!(actual, expect_risk(expected_hour), "at hour {hour}");
        }
    }

    #[test]
    fn risk_ends_with_its_window() {
        let mut debounce = RiskDebounce::default();
        record_risk(&mut debounce, 23.0, Some(23.9), FAST_POLL_INTERVAL);
        assert_eq!(
            debounce.get_risk(build_window(1.0)),
            DebouncedRisk::NotAtRisk
        );
    }
}
