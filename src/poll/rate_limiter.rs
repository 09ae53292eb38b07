//! Limits the request rate, and backs off when Azure throttles.

use std::time::Duration;

use crate::azure::{RequestSummary, should_retry};
use crate::model::{ErrorKind, RequestError};
use crate::time::Instant;

/// Timers fire slightly late. Compensating for this much latency keeps high rates reachable.
const TIMER_TOLERANCE: Duration = Duration::from_millis(2);
/// A retry or an on-demand poll is abandoned if `Retry-After` would delay it by more than this.
const MAX_SHORT_PAUSE: Duration = Duration::from_secs(2);
/// The delay before a retry, multiplied by the number of failed attempts.
const RETRY_BACKOFF: Duration = Duration::from_millis(200);
/// Each success restores this fraction of the maximum rate.
const RECOVERY_FRACTION: f64 = 1.0 / 20.0;
/// Throttling halves the background rate, down to this fraction of the maximum.
const MIN_RATE_FRACTION: f64 = 1.0 / 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestPurpose {
    /// Part of the poll that `up` reports on. Throttling does not reduce its rate.
    QuotaPoll,
    /// A list page or a routine status read.
    Background,
}

pub struct RateLimiter {
    /// In requests per second.
    max_rate: f64,
    /// In requests per second. Below `max_rate` after throttling.
    background_rate: f64,
    last_sent_at: Option<Instant>,
    paused_until: Option<Instant>,
}

impl RateLimiter {
    pub fn new(max_rate: f64) -> Self {
        Self {
            max_rate,
            background_rate: max_rate,
            last_sent_at: None,
            paused_until: None,
        }
    }

    /// The first instant, no earlier than `earliest`, at which a request may be sent.
    pub fn compute_send_time(&self, purpose: RequestPurpose, earliest: Instant) -> Instant {
        let rate = match purpose {
            RequestPurpose::QuotaPoll => self.max_rate,
            RequestPurpose::Background => self.background_rate,
        };
        [self.compute_next_slot(rate), self.paused_until]
            .into_iter()
            .flatten()
            .fold(earliest, Instant::max)
    }

    /// The time that `request_count` requests take at the maximum rate.
    pub fn compute_min_duration(&self, request_count: usize) -> Duration {
        Duration::from_secs_f64(request_count as f64 / self.max_rate)
    }

    pub fn compute_remaining_pause(&self, now: Instant) -> Duration {
        self.paused_until.map_or(Duration::ZERO, |paused_until| {
            paused_until.saturating_duration_since(now)
        })
    }

    pub fn has_long_pause(&self, now: Instant) -> bool {
        self.compute_remaining_pause(now) > MAX_SHORT_PAUSE
    }

    pub fn record_send(&mut self, now: Instant) {
        let earliest = now.checked_sub(TIMER_TOLERANCE).unwrap_or(now);
        self.last_sent_at = self.compute_next_slot(self.max_rate).max(Some(earliest));
    }

    /// Adjusts the background rate, and applies the `Retry-After` of a failed request.
    pub fn record_response(&mut self, summary: &RequestSummary, now: Instant) {
        let Some(error_kind) = summary.error_kind else {
            let recovered_rate = self.background_rate + RECOVERY_FRACTION * self.max_rate;
            self.background_rate = recovered_rate.min(self.max_rate);
            return;
        };
        if error_kind == ErrorKind::Throttled {
            let min_rate = MIN_RATE_FRACTION * self.max_rate;
            self.background_rate = (self.background_rate / 2.0).max(min_rate);
        }
        self.apply_retry_after(summary.retry_after, now);
    }

    /// Pauses all requests. A pause is never shortened.
    pub fn apply_retry_after(&mut self, retry_after: Option<Duration>, now: Instant) {
        let pause_end = now + retry_after.unwrap_or_default();
        self.paused_until = self.paused_until.max(Some(pause_end));
    }

    /// When to resend a request that has failed `attempt_count` times, or `None` to give up.
    pub fn compute_retry_time(
        &self,
        error: &RequestError,
        attempt_count: u32,
        now: Instant,
    ) -> Option<Instant> {
        (should_retry(error, attempt_count) && !self.has_long_pause(now))
            .then(|| now + attempt_count * RETRY_BACKOFF)
    }

    fn compute_next_slot(&self, rate: f64) -> Option<Instant> {
        Some(self.last_sent_at? + Duration::from_secs_f64(1.0 / rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::azure::Operation;
    use crate::poll::fixtures::create_error;

    #[test]
    fn throttling_slows_only_background_requests() {
        let now = Instant::now();
        let mut limiter = RateLimiter::new(1.0);
        limiter.record_send(now + TIMER_TOLERANCE);
        let throttled = RequestSummary {
            operation: Operation::Status,
            error_kind: Some(ErrorKind::Throttled),
            duration: Duration::ZERO,
            retry_after: None,
            compute_units: None,
        };
        limiter.record_response(&throttled, now);

        let compute_delay = |purpose| limiter.compute_send_time(purpose, now) - now;
        assert_eq!(compute_delay(RequestPurpose::QuotaPoll).as_secs(), 1);
        assert_eq!(compute_delay(RequestPurpose::Background).as_secs(), 2);
    }

    #[test]
    fn retry_stops_after_three_attempts_or_during_long_pause() {
        let now = Instant::now();
        let error = create_error(ErrorKind::ServerError);
        let mut limiter = RateLimiter::new(1.0);
        assert_eq!(
            limiter.compute_retry_time(&error, 2, now),
            Some(now + 2 * RETRY_BACKOFF)
        );
        assert_eq!(limiter.compute_retry_time(&error, 3, now), None);

        limiter.apply_retry_after(Some(Duration::from_secs(3)), now);
        assert_eq!(limiter.compute_retry_time(&error, 1, now), None);
    }
}
