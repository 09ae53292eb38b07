//! One poll of a service's quota: `/servicestats` or, if that returns 401 or 403, one indexer's status.

use std::time::Duration;

use super::rate_limiter::RateLimiter;
use crate::model::{Budget, ErrorKind, RequestError, ServiceStatistics, StatisticsSource};
use crate::time::{ClockReading, Instant};

/// The maximum delay before `/servicestats` is tried again under the Reader role, in case the role was extended.
const MAX_STATISTICS_BACKOFF: Duration = Duration::from_mins(5);
/// Below that maximum, the delay is the duration of the authorization failure divided by this.
const STATISTICS_BACKOFF_DIVISOR: u32 = 10;
/// The number of indexers that the status fallback tries before the poll fails, if the errors are immediate.
const MAX_FALLBACK_INDEXERS: u32 = 8;
/// A status without a budget is rarely specific to its indexer, so fewer are tried.
const MAX_ATTEMPTS_WITHOUT_BUDGET: u32 = 3;
/// No other indexer is tried this long after the poll started, so that slow errors do not delay `up` = 0.
const MAX_FALLBACK_DURATION: Duration = Duration::from_secs(15);
/// An on-demand poll this soon after the previous poll is refused, so that callers cannot multiply requests.
const MIN_ON_DEMAND_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PollTrigger {
    Scheduled,
    /// Requested by the `budget` endpoint. It starts no listing or status reads, and does not shift the schedule.
    OnDemand,
}

#[derive(Debug)]
pub enum PollEvent {
    /// The fallback indexer returned 404, so the list is outdated. The poll continues.
    IndexerNotFound,
    Completed(CompletedPoll),
}

#[derive(Debug)]
pub struct CompletedPoll {
    pub started_at: ClockReading,
    pub trigger: PollTrigger,
    pub result: Result<ServiceStatistics, RequestError>,
}

struct ActivePoll {
    started_at: ClockReading,
    trigger: PollTrigger,
    source: StatisticsSource,
    /// Whether `/servicestats` returned 401 or 403 during this poll.
    had_auth_error: bool,
    /// Completed requests to the current `source`.
    attempt_count: u32,
    /// `None` while the request is in flight.
    send_at: Option<Instant>,
}

impl ActivePoll {
    fn start_status_fallback(&mut self, now: Instant) {
        self.source = StatisticsSource::IndexerStatus;
        self.had_auth_error = true;
        self.attempt_count = 0;
        self.send_at = Some(now);
    }
}

/// A period in which `/servicestats` returned 401 or 403 and the status fallback succeeded.
#[derive(Clone, Copy)]
struct AuthErrorPeriod {
    first_at: Instant,
    last_at: Instant,
}

impl AuthErrorPeriod {
    /// The backoff grows with the period: a brief error ends quickly, and a lasting one logs few 403s in Azure.
    fn is_backing_off(self, now: Instant) -> bool {
        let backoff = (self.last_at - self.first_at) / STATISTICS_BACKOFF_DIVISOR;
        now < self.last_at + backoff.min(MAX_STATISTICS_BACKOFF)
    }
}

#[derive(Default)]
pub struct QuotaPoll {
    active: Option<ActivePoll>,
    auth_errors: Option<AuthErrorPeriod>,
    last_completed_at: Option<Instant>,
}

impl QuotaPoll {
    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub fn is_using_status_fallback(&self) -> bool {
        self.active
            .as_ref()
            .is_some_and(|poll| poll.source == StatisticsSource::IndexerStatus)
    }

    /// When the next request is due. `None` if no poll is active or its request is in flight.
    pub fn send_at(&self) -> Option<Instant> {
        self.active.as_ref()?.send_at
    }

    /// Starts a poll, unless one is active or an on-demand poll would follow the previous poll too closely.
    pub fn start_poll(&mut self, trigger: PollTrigger, now: ClockReading) {
        let is_on_demand = trigger == PollTrigger::OnDemand;
        let is_too_soon = self
            .last_completed_at
            .is_some_and(|completed_at| now.instant < completed_at + MIN_ON_DEMAND_INTERVAL);
        if self.is_active() || (is_on_demand && is_too_soon) {
            return;
        }
        let source = match self.auth_errors {
            Some(period) if is_on_demand || period.is_backing_off(now.instant) => {
                StatisticsSource::IndexerStatus
            }
            _ => StatisticsSource::Statistics,
        };
        self.active = Some(ActivePoll {
            started_at: now,
            trigger,
            source,
            had_auth_error: false,
            attempt_count: 0,
            send_at: Some(now.instant),
        });
    }

    pub fn record_send(&mut self) {
        if let Some(poll) = &mut self.active {
            poll.send_at = None;
        }
    }

    pub fn handle_statistics(
        &mut self,
        result: Result<ServiceStatistics, RequestError>,
        rate_limiter: &RateLimiter,
        now: Instant,
    ) -> Option<PollEvent> {
        let poll = self.active.as_mut()?;
        if let Err(error) = &result {
            if error.kind.is_auth_error() {
                poll.start_status_fallback(now);
                return None;
            }
            poll.attempt_count += 1;
            poll.send_at = rate_limiter.compute_retry_time(error, poll.attempt_count, now);
            if poll.send_at.is_some() {
                return None;
            }
        }
        self.complete_poll(result, now)
    }

    /// One failing indexer must not fail the poll, so another is tried if the error may be specific to it.
    pub fn handle_fallback_status(
        &mut self,
        result: Result<Option<Budget>, RequestError>,
        indexer_count: usize,
        rate_limiter: &RateLimiter,
        now: Instant,
    ) -> Option<PollEvent> {
        let poll = self.active.as_mut()?;
        poll.attempt_count += 1;
        let is_first_attempt = poll.attempt_count == 1;
        let has_time_left = now < poll.started_at.instant + MAX_FALLBACK_DURATION
            && !rate_limiter.has_long_pause(now);
        let has_attempts_left =
            is_first_attempt || (poll.attempt_count < MAX_FALLBACK_INDEXERS && has_time_left);
        let has_other_indexer = has_attempts_left && (poll.attempt_count as usize) < indexer_count;
        poll.send_at = match &result {
            Ok(budget) => (budget.is_none()
                && has_other_indexer
                && poll.attempt_count < MAX_ATTEMPTS_WITHOUT_BUDGET)
                .then_some(now),
            Err(error) => match error.kind {
                ErrorKind::NotFound if has_attempts_left => Some(now),
                ErrorKind::BadResponse | ErrorKind::TooLarge if has_other_indexer => Some(now),
                ErrorKind::ServerError
                    if has_other_indexer && !rate_limiter.has_long_pause(now) =>
                {
                    Some(now)
                }
                kind if !kind.is_retryable() && has_other_indexer && is_first_attempt => Some(now),
                _ => rate_limiter.compute_retry_time(error, poll.attempt_count, now),
            },
        };
        if poll.send_at.is_none() {
            return self.complete_poll(result.map(ServiceStatistics::from_status), now);
        }
        result
            .is_err_and(|error| error.kind == ErrorKind::NotFound)
            .then_some(PollEvent::IndexerNotFound)
    }

    /// Ends the active poll with `result`. Returns `None` if no poll is active.
    pub fn complete_poll(
        &mut self,
        result: Result<ServiceStatistics, RequestError>,
        now: Instant,
    ) -> Option<PollEvent> {
        let poll = self.active.take()?;
        self.last_completed_at = Some(now);
        let is_fallback_success = result
            .as_ref()
            .is_ok_and(|statistics| statistics.source == StatisticsSource::IndexerStatus);
        if !is_fallback_success {
            self.auth_errors = None;
        } else if poll.had_auth_error {
            self.auth_errors = Some(AuthErrorPeriod {
                first_at: self.auth_errors.map_or(now, |period| period.first_at),
                last_at: now,
            });
        }
        Some(PollEvent::Completed(CompletedPoll {
            started_at: poll.started_at,
            trigger: poll.trigger,
            result,
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::poll::fixtures::{
        advance_seconds, create_budget, create_error, create_noon_reading,
    };

    fn fail_statistics(
        poll: &mut QuotaPoll,
        kind: ErrorKind,
        now: ClockReading,
    ) -> Option<PollEvent> {
        poll.record_send();
        poll.handle_statistics(Err(create_error(kind)), &RateLimiter::new(3.0), now.instant)
    }

    fn run_reader_poll(poll: &mut QuotaPoll, now: ClockReading) -> Option<PollEvent> {
        poll.start_poll(PollTrigger::Scheduled, now);
        assert!(!poll.is_using_status_fallback());
        assert_matches!(fail_statistics(poll, ErrorKind::Forbidden, now), None);
        assert!(poll.is_using_status_fallback());
        let budget = Some(create_budget(0.0, now.time));
        poll.handle_fallback_status(Ok(budget), 1, &RateLimiter::new(3.0), now.instant)
    }

    #[test]
    fn poll_fails_after_three_server_errors() {
        let now = create_noon_reading();
        let mut poll = QuotaPoll::default();
        poll.start_poll(PollTrigger::Scheduled, now);
        for _ in 0..2 {
            let event = fail_statistics(&mut poll, ErrorKind::ServerError, now);
            assert_matches!(event, None);
            assert!(poll.send_at() > Some(now.instant));
        }
        assert_matches!(
            fail_statistics(&mut poll, ErrorKind::ServerError, now),
            Some(PollEvent::Completed(CompletedPoll { result: Err(_), .. }))
        );
        assert!(!poll.is_active());
    }

    #[test]
    fn poll_falls_back_to_status_on_auth_error() {
        assert_matches!(
            run_reader_poll(&mut QuotaPoll::default(), create_noon_reading()),
            Some(PollEvent::Completed(CompletedPoll { result: Ok(_), .. }))
        );
    }

    #[test]
    fn poll_skips_statistics_during_auth_backoff() {
        let start = create_noon_reading();
        for (delay, expected_fallback) in [(59, true), (60, false)] {
            let mut poll = QuotaPoll::default();
            run_reader_poll(&mut poll, start);
            run_reader_poll(&mut poll, advance_seconds(start, 600));
            poll.start_poll(PollTrigger::Scheduled, advance_seconds(start, 600 + delay));
            assert_eq!(poll.is_using_status_fallback(), expected_fallback);
        }
    }

    #[test]
    fn fallback_reports_missing_indexer_and_continues() {
        let now = create_noon_reading();
        let mut poll = QuotaPoll::default();
        poll.start_poll(PollTrigger::Scheduled, now);
        fail_statistics(&mut poll, ErrorKind::Forbidden, now);
        let not_found = Err(create_error(ErrorKind::NotFound));
        assert_matches!(
            poll.handle_fallback_status(not_found, 1, &RateLimiter::new(3.0), now.instant),
            Some(PollEvent::IndexerNotFound)
        );
        assert_eq!(poll.send_at(), Some(now.instant));
    }

    #[test]
    fn on_demand_poll_waits_for_minimum_interval() {
        let start = create_noon_reading();
        let mut poll = QuotaPoll::default();
        run_reader_poll(&mut poll, start);
        poll.start_poll(PollTrigger::OnDemand, advance_seconds(start, 4));
        assert!(!poll.is_active());
        poll.start_poll(PollTrigger::OnDemand, advance_seconds(start, 5));
        assert!(poll.is_active());
    }
}
