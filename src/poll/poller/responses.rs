//! Routes each response to its component.

use super::Poller;
use crate::azure::{ApiResponse, RequestOutcome, StatusResponse};
use crate::model::{Budget, ServiceStatistics};
use crate::poll::listing::is_list_failure_isolated;
use crate::poll::rate_limiter::RequestPurpose;
use crate::poll::status_queue::{StatusEvent, is_status_failure_isolated};
use crate::service::ServiceState;
use crate::time::{ClockReading, Instant};

impl Poller {
    pub fn handle_response(
        &mut self,
        state: &mut ServiceState,
        response: ApiResponse,
        purpose: RequestPurpose,
        now: ClockReading,
    ) {
        state
            .request_stats
            .record_request(&response.summarize_request(), now.time);
        self.detect_clock_jump(state, now);
        self.update_rate_limits(state, &response, purpose, now.instant);
        match response {
            ApiResponse::Statistics(outcome) => {
                let event = self.quota_poll.handle_statistics(
                    outcome.result,
                    &self.rate_limiter,
                    now.instant,
                );
                self.apply_poll_event(state, event, now);
            }
            ApiResponse::List(outcome) => {
                let event = self.listing.handle_page(
                    outcome.result,
                    state,
                    &self.rate_limiter,
                    now.instant,
                );
                if let Some(event) = event {
                    self.apply_listing_event(state, event, now);
                }
            }
            ApiResponse::Status(name, outcome) => {
                self.handle_status(state, &name, outcome, purpose, now);
            }
        }
        self.apply_stored_indexers(state, now);
        self.complete_initial_scan(state, now);
    }

    /// After a backward jump, all data lies in the future and no read would become due. A forward jump is harmless,
    /// unless it shows that a backward one was wrong.
    fn detect_clock_jump(&mut self, state: &mut ServiceState, now: ClockReading) {
        let previous = self.last_response_at.replace(now);
        let Some(seconds) = previous.and_then(|previous| now.measure_jump_since(previous)) else {
            return;
        };
        if seconds < 0.0 {
            self.status_queue.queue_all_indexers();
            self.reconciler.reset();
            state.discard_future_times(now.time);
            self.jumped_back_to = Some(
                self.jumped_back_to
                    .map_or(now.time, |time| time.min(now.time)),
            );
        } else if let Some(start) = self.jumped_back_to.take() {
            state.snapshot.replace_change_times(start.., now.time);
        }
    }

    fn update_rate_limits(
        &mut self,
        state: &ServiceState,
        response: &ApiResponse,
        purpose: RequestPurpose,
        now: Instant,
    ) {
        let summary = response.summarize_request();
        let is_error = summary.error_kind.is_some();
        match response {
            // Azure limits `/servicestats` separately, so slowing the other requests would not help.
            ApiResponse::Statistics(_) if is_error => {
                self.rate_limiter
                    .apply_retry_after(summary.retry_after, now);
            }
            ApiResponse::List(_) if is_error && is_list_failure_isolated(state) => {
                self.listing.apply_retry_after(summary.retry_after, now);
            }
            // The status queue applies `Retry-After` to that indexer.
            ApiResponse::Status(name, _)
                if purpose == RequestPurpose::Background
                    && is_status_failure_isolated(&state.snapshot, name) => {}
            _ => self.rate_limiter.record_response(&summary, now),
        }
    }

    fn handle_status(
        &mut self,
        state: &mut ServiceState,
        name: &str,
        outcome: RequestOutcome<StatusResponse>,
        purpose: RequestPurpose,
        now: ClockReading,
    ) {
        let budget = match &outcome.result {
            Ok(response) => Ok(response.budget),
            Err(error) => Err(error.clone()),
        };
        let context = self.build_read_context(&state.snapshot, now.instant);
        let events = self.status_queue.handle_status(
            &mut state.snapshot,
            name,
            outcome.map(|response| response.status),
            context,
            &self.rate_limiter,
            now.instant,
        );
        for event in events {
            self.apply_status_event(state, event, now.instant);
        }

        if purpose == RequestPurpose::QuotaPoll {
            let event = self.quota_poll.handle_fallback_status(
                budget,
                state.snapshot.indexers.len(),
                &self.rate_limiter,
                now.instant,
            );
            self.apply_poll_event(state, event, now);
        } else if let Ok(Some(budget)) = budget {
            self.apply_status_budget(state, budget, now);
        }
    }

    fn apply_status_budget(&mut self, state: &mut ServiceState, budget: Budget, now: ClockReading) {
        if !state.is_reader() {
            // Not exported, so that used and remaining come from one response. It still timestamps an exhaustion.
            state.snapshot.quota_observations.record(&budget);
            return;
        }
        let statistics = ServiceStatistics::from_status(Some(budget));
        let changes = self.apply_statistics(state, statistics, now);
        if changes.new_window.is_some() || changes.exhaustion_changed {
            self.update_forecast(state, now);
        }
    }

    fn apply_status_event(&mut self, state: &mut ServiceState, event: StatusEvent, now: Instant) {
        match event {
            StatusEvent::Stored => {
                self.expiry.record_status_read();
                // Batched reads follow the poll, so the poll's forecast did not include them.
                self.is_forecast_outdated |= self.interval.is_batched(state);
            }
            StatusEvent::Recovered => self.update_status_error(state),
            StatusEvent::FirstFailure => {
                if !self.expiry.needs_status_read() {
                    self.status_queue.queue_least_recent_indexer();
                }
                self.expiry.record_status_failure(now);
            }
            StatusEvent::NotFound => self.listing.invalidate_list(),
            StatusEvent::Unreadable { failing_since } => {
                self.expiry.schedule_check(failing_since);
                self.update_status_error(state);
            }
        }
    }
}
