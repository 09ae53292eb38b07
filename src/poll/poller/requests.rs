//! Selects the next request. The priority order is the quota poll, then the indexer list, then statuses.

use std::sync::Arc;

use super::{Poller, Step};
use crate::azure::Request;
use crate::model::{ErrorKind, RequestError, Snapshot};
use crate::poll::listing::ListingState;
use crate::poll::quota_poll::PollTrigger;
use crate::poll::rate_limiter::RequestPurpose;
use crate::poll::status_queue::{NextRead, ReadMode};
use crate::service::ServiceState;
use crate::time::{ClockReading, Instant};

/// The proposal of one priority level.
enum Decision {
    Send(Request, RequestPurpose),
    /// Nothing to send before the deadline, if any. Lower priorities may send.
    Yield(Option<Instant>),
    /// A request is waiting for this instant. Lower priorities must not send.
    Block(Instant),
}

impl Decision {
    fn or_else(self, decide_lower_priority: impl FnOnce() -> Self) -> Self {
        let Self::Yield(deadline) = self else {
            return self;
        };
        match decide_lower_priority() {
            Self::Yield(other) => Self::Yield(select_earliest(deadline, other)),
            Self::Block(other) => Self::Block(deadline.unwrap_or(other).min(other)),
            send @ Self::Send(..) => send,
        }
    }
}

impl Poller {
    /// Call again after each send, after each response, and at the returned deadline.
    pub fn select_next_step(&mut self, state: &mut ServiceState, now: ClockReading) -> Step {
        self.discard_stale_data(state, now.instant);
        self.start_poll_if_due(state, now);
        let decision = self
            .decide_poll_request(state, now)
            .or_else(|| self.decide_list_request(now.instant))
            .or_else(|| self.decide_status_request(state, now));
        let deadline = match decision {
            Decision::Send(request, purpose) => {
                self.rate_limiter.record_send(now.instant);
                if let Request::Status(name) = &request {
                    self.status_queue
                        .record_send(&state.snapshot, name, now.instant);
                }
                return Step::Send(request, purpose);
            }
            Decision::Yield(deadline) => deadline,
            Decision::Block(deadline) => Some(deadline),
        };
        Step::Wait(select_earliest(deadline, self.expiry.next_deadline()))
    }

    fn start_poll_if_due(&mut self, state: &mut ServiceState, now: ClockReading) {
        if self.quota_poll.is_active()
            || self.interval.compute_next_poll_time(state, now) > now.instant
        {
            return;
        }
        self.quota_poll.start_poll(PollTrigger::Scheduled, now);
        // Fail the poll during a long pause, because `up` = 1 would present old data as current.
        let pause = self.rate_limiter.compute_remaining_pause(now.instant);
        if pause > self.options.request_timeout {
            let error = state.health.service_error.clone().unwrap_or_else(|| {
                let seconds = pause.as_secs_f64();
                let detail = format!("Retry-After pauses requests for another {seconds:.0}s");
                RequestError::new(ErrorKind::Throttled, detail)
            });
            let event = self.quota_poll.complete_poll(Err(error), now.instant);
            self.apply_poll_event(state, event, now);
        }
    }

    fn decide_poll_request(&mut self, state: &ServiceState, now: ClockReading) -> Decision {
        if !self.quota_poll.is_active() {
            return Decision::Yield(Some(self.interval.compute_next_poll_time(state, now)));
        }
        let Some(send_at) = self.quota_poll.send_at() else {
            return Decision::Yield(None);
        };
        let Some(request) = self.select_poll_request(&state.snapshot, now.instant) else {
            self.listing
                .start_traversal(state.snapshot.indexers.len(), now.instant);
            return Decision::Yield(None);
        };
        let purpose = RequestPurpose::QuotaPoll;
        let send_at = self.rate_limiter.compute_send_time(purpose, send_at);
        if send_at > now.instant {
            return Decision::Block(send_at);
        }
        self.quota_poll.record_send();
        Decision::Send(request, purpose)
    }

    /// `None` if the status fallback needs the list first: no indexer is known, or the best one returned 404.
    fn select_poll_request(&self, snapshot: &Snapshot, now: Instant) -> Option<Request> {
        if !self.quota_poll.is_using_status_fallback() {
            return Some(Request::Statistics);
        }
        let name = self.status_queue.select_fallback_indexer(snapshot, now)?;
        let is_being_removed = self.listing.state() == ListingState::InProgress
            && self.status_queue.is_not_found(snapshot, &name);
        (!is_being_removed).then_some(Request::Status(name))
    }

    fn decide_list_request(&mut self, now: Instant) -> Decision {
        let purpose = RequestPurpose::Background;
        if let Some(send_at) = self.listing.send_at() {
            let send_at = self.rate_limiter.compute_send_time(purpose, send_at);
            if send_at > now {
                return Decision::Block(send_at);
            }
        }
        match self.listing.take_request() {
            Some(request) => Decision::Send(request, purpose),
            None => Decision::Yield(None),
        }
    }

    fn decide_status_request(&mut self, state: &mut ServiceState, now: ClockReading) -> Decision {
        let Some(polled_at) = self
            .reads_planned_at
            .filter(|_| state.health.is_up() && self.is_reading_statuses(state))
        else {
            return Decision::Yield(None);
        };
        let mode = if self.interval.is_batched(state) {
            ReadMode::Batched {
                polled_at,
                poll_interval: state.health.interval,
            }
        } else {
            ReadMode::Continuous
        };
        let listing = self.listing.state();
        match self
            .status_queue
            .select_next_read(&state.snapshot, mode, listing, now)
        {
            NextRead::Ready(name) => self.decide_status_send(name, now.instant),
            NextRead::WaitUntil(deadline) => self.decide_idle_work(state, Some(deadline), now),
            NextRead::Idle => self.decide_idle_work(state, None, now),
        }
    }

    fn decide_status_send(&self, name: Arc<str>, now: Instant) -> Decision {
        let purpose = RequestPurpose::Background;
        let send_at = self.rate_limiter.compute_send_time(purpose, now);
        if send_at > now {
            Decision::Yield(Some(send_at))
        } else {
            Decision::Send(Request::Status(name), purpose)
        }
    }

    /// With no status due before `deadline`, searches for unattributed usage, then updates the forecast.
    fn decide_idle_work(
        &mut self,
        state: &mut ServiceState,
        deadline: Option<Instant>,
        now: ClockReading,
    ) -> Decision {
        if self.listing.state() == ListingState::InProgress {
            return Decision::Yield(deadline);
        }
        if !self.status_queue.has_healthy_reads_in_flight()
            && let Some(name) = self.reconciler.select_candidate(&state.snapshot, now)
        {
            // It stays queued if the rate limiter delays the request.
            self.status_queue.queue_indexer(&state.snapshot, &name);
            return self.decide_status_send(name, now.instant);
        }
        if !self.status_queue.has_healthy_reads_in_flight() && self.restoration.end_confirmation() {
            self.complete_initial_scan(state, now);
            return Decision::Yield(Some(now.instant));
        }
        if self.is_forecast_outdated && !self.status_queue.has_reads_in_flight() {
            self.update_forecast(state, now);
            // Decide again immediately, because the forecast may have changed the poll interval.
            return Decision::Yield(Some(now.instant));
        }
        Decision::Yield(deadline)
    }
}

/// The earlier of two deadlines, where `None` means no deadline.
fn select_earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    a.into_iter().chain(b).min()
}
