//! Selects the interval between quota polls.

use std::time::Duration;

use crate::model::Budget;
use crate::service::ServiceState;
use crate::time::{ClockReading, DAY, HOUR, Instant, MINUTE, Time};

// Each interval of a billed service divides the next, so replicas at different intervals share billed minutes.
const BASE_INTERVAL: Duration = Duration::from_mins(1);
const ELEVATED_INTERVAL: Duration = Duration::from_mins(5);
const IDLE_INTERVAL: Duration = Duration::from_mins(15);
/// The interval of an unbilled service after a failed poll.
const RETRY_INTERVAL: Duration = Duration::from_secs(15);
/// The number of consecutive failed polls that are retried at a shorter interval.
const MAX_FAST_RETRIES: u32 = 2;
/// A billed service uses `ELEVATED_INTERVAL` when exhaustion is fewer than this many seconds away.
const ELEVATED_RUNWAY_SECONDS: f64 = 6.0 * HOUR;
/// The 288 billed minutes per day of a five-minute scrape, less a reserve for the reset poll and restarts.
const MAX_BILLED_MINUTES: f64 = 280.0;
/// Seconds to wait past a minute boundary or the reset, so that Azure's clock has passed it too.
const CLOCK_SKEW_SECONDS: f64 = 2.0;

pub struct PollInterval {
    /// The configured interval, or `None` for `auto`.
    fixed_interval: Option<Duration>,
    /// The start of the latest scheduled poll.
    last_poll: Option<ClockReading>,
    consecutive_failures: u32,
    /// Seconds of runtime used per second, between the last two polls.
    burn_rate: f64,
    previous_budget: Option<Budget>,
}

impl PollInterval {
    pub fn new(fixed_interval: Option<Duration>) -> Self {
        Self {
            fixed_interval,
            last_poll: None,
            consecutive_failures: 0,
            burn_rate: 0.0,
            previous_budget: None,
        }
    }

    /// The interval of a healthy, unbilled service.
    pub fn base_interval(&self) -> Duration {
        self.fixed_interval.unwrap_or(BASE_INTERVAL)
    }

    /// Whether status reads are batched after each poll, instead of being sent when they become due.
    pub fn is_batched(&self, state: &ServiceState) -> bool {
        self.fixed_interval.is_some() || state.request_stats.is_billed()
    }

    /// Makes the next poll due immediately.
    pub fn reset_schedule(&mut self) {
        self.last_poll = None;
    }

    /// Records a failed on-demand poll. It sets `up` to 0 like a scheduled one, so `auto` retries it as early.
    pub fn record_on_demand_failure(&mut self, started_at: ClockReading, state: &ServiceState) {
        if self.fixed_interval.is_none() {
            self.record_poll(started_at, state);
        }
    }

    /// Records a scheduled poll whose result is already in `state`.
    pub fn record_poll(&mut self, started_at: ClockReading, state: &ServiceState) {
        self.last_poll = Some(started_at);
        if state.health.is_up() {
            self.consecutive_failures = 0;
        } else {
            self.consecutive_failures += 1;
        }
        let budget = state.snapshot.reported_budget();
        if let Some((previous, current)) = self.previous_budget.zip(budget)
            && let Some((remaining_before, remaining)) = previous.remaining.zip(current.remaining)
            && current.read_at > previous.read_at
        {
            let used_seconds = (remaining_before - remaining).max(0.0);
            self.burn_rate = used_seconds / (current.read_at - previous.read_at).max(MINUTE);
        }
        self.previous_budget = budget;
    }

    pub fn compute_interval(&self, state: &ServiceState) -> Duration {
        match (self.fixed_interval, self.last_poll) {
            (Some(fixed_interval), _) => fixed_interval,
            (None, Some(last_poll)) if state.request_stats.is_billed() => {
                self.compute_billed_interval(state, last_poll.time)
            }
            (None, _) if self.is_fast_retry() => RETRY_INTERVAL,
            (None, _) => BASE_INTERVAL,
        }
    }

    pub fn compute_next_poll_time(&self, state: &ServiceState, now: ClockReading) -> Instant {
        let Some(last_poll) = self.last_poll else {
            return now.instant;
        };
        // Derived from `now`, because the first response may have corrected the clock since the poll started.
        let started_at = now.time - (now.instant - last_poll.instant).as_secs_f64();
        let compute_delay_past =
            |boundary: Time| (boundary + CLOCK_SKEW_SECONDS).saturating_duration_since(started_at);

        let mut delay = self.compute_interval(state);
        if self.fixed_interval.is_none() && state.request_stats.is_billed() {
            let period = delay.as_secs_f64();
            delay = compute_delay_past(started_at.floor(period) + period);
        }
        if let Some(budget) = state.snapshot.reported_budget()
            && started_at < budget.window.end
        {
            delay = delay.min(compute_delay_past(budget.window.end));
        }
        last_poll.instant + delay
    }

    fn is_fast_retry(&self) -> bool {
        (1..=MAX_FAST_RETRIES).contains(&self.consecutive_failures)
    }

    fn compute_billed_interval(&self, state: &ServiceState, polled_at: Time) -> Duration {
        let seconds_left_today = polled_at.floor(DAY) + DAY - polled_at;
        let min_billed_minutes = state.request_stats.active_minutes_today as f64
            + seconds_left_today / IDLE_INTERVAL.as_secs_f64();
        if min_billed_minutes >= MAX_BILLED_MINUTES {
            return IDLE_INTERVAL;
        }
        if self.is_fast_retry() {
            return BASE_INTERVAL;
        }
        if self.consecutive_failures > 0 || state.health.list_error.is_some() {
            return ELEVATED_INTERVAL;
        }
        let Some(budget) = state
            .snapshot
            .reported_budget()
            .filter(|budget| budget.remaining.is_some())
        else {
            return IDLE_INTERVAL;
        };
        if polled_at >= budget.window.end {
            // Azure has not started the new window yet.
            return match polled_at.saturating_duration_since(budget.window.end) {
                delay if delay < ELEVATED_INTERVAL => BASE_INTERVAL,
                delay if delay < Duration::from_hours(1) => ELEVATED_INTERVAL,
                _ => IDLE_INTERVAL,
            };
        }
        if budget.is_exhausted() {
            return IDLE_INTERVAL;
        }
        match self.estimate_runway_seconds(state, budget, polled_at) {
            Some(runway) if runway < IDLE_INTERVAL.as_secs_f64() => BASE_INTERVAL,
            Some(runway) if runway < ELEVATED_RUNWAY_SECONDS => ELEVATED_INTERVAL,
            _ => IDLE_INTERVAL,
        }
    }

    /// Seconds until exhaustion, or `None` if neither the forecast nor the burn rate predicts one.
    fn estimate_runway_seconds(
        &self,
        state: &ServiceState,
        budget: Budget,
        polled_at: Time,
    ) -> Option<f64> {
        let forecast_runway = state
            .latest_forecast
            .as_ref()
            .and_then(|forecast| Some(forecast.risk?.exhaustion? - polled_at));
        // The burn rate is available without a forecast, but is reliable for at most an hour.
        let max_burn_runway = (budget.window.end - polled_at).min(HOUR);
        let burn_runway = budget
            .remaining
            .map(|remaining| remaining / self.burn_rate)
            .filter(|&runway| runway < max_burn_runway);
        forecast_runway
            .into_iter()
            .chain(burn_runway)
            .reduce(f64::min)
    }
}
