//! The poller's state, and the life cycle of its snapshot: the initial scan, restoration and expiry.

mod events;
mod requests;
mod responses;

use std::sync::Arc;
use std::time::Duration;

use super::expiry::{Expiry, ExpiryEvent};
use super::interval::PollInterval;
use super::listing::Listing;
use super::quota_poll::{PollTrigger, QuotaPoll};
use super::rate_limiter::{RateLimiter, RequestPurpose};
use super::read_schedule::ReadContext;
use super::reconcile::UsageReconciler;
use super::restore::{Restoration, RestoreEvent};
use super::status_queue::StatusQueue;
use crate::azure::Request;
use crate::config::{Detail, PollingOptions};
use crate::model::{Indexer, Snapshot};
use crate::service::ServiceState;
use crate::time::{ClockReading, Instant, Time};

#[derive(Debug)]
pub enum Step {
    /// Send the request, and pass the purpose to [`Poller::handle_response`] with its response.
    Send(Request, RequestPurpose),
    /// Wait for a response, or until the deadline if there is one.
    Wait(Option<Instant>),
}

pub struct Poller {
    options: PollingOptions,
    rate_limiter: RateLimiter,
    interval: PollInterval,
    quota_poll: QuotaPoll,
    listing: Listing,
    status_queue: StatusQueue,
    reconciler: UsageReconciler,
    expiry: Expiry,
    restoration: Restoration,
    /// The end of the latest successful scheduled poll. Always `None` at `Detail::Service`, which reads no statuses.
    reads_planned_at: Option<ClockReading>,
    /// Used to detect jumps of Azure's clock.
    last_response_at: Option<ClockReading>,
    /// Where the clock last jumped backward to, until it jumps forward again.
    jumped_back_to: Option<Time>,
    is_forecast_outdated: bool,
    /// Set by changes that [`Self::select_next_step`] can make, which the caller would not otherwise publish.
    is_state_changed: bool,
}

impl Poller {
    /// Resumes from `state`, which is empty unless the settings were reloaded.
    pub fn new(
        options: PollingOptions,
        max_requests_per_second: f64,
        state: &ServiceState,
    ) -> Self {
        let interval = PollInterval::new(options.interval);
        Self {
            options,
            rate_limiter: RateLimiter::new(max_requests_per_second),
            quota_poll: QuotaPoll::default(),
            listing: Listing::new(options.detail, interval.base_interval()),
            interval,
            status_queue: StatusQueue::new(&state.snapshot),
            reconciler: UsageReconciler::default(),
            expiry: Expiry::new(options.stale_after),
            restoration: Restoration::new(options.stale_after),
            reads_planned_at: None,
            last_response_at: None,
            jumped_back_to: None,
            is_forecast_outdated: false,
            is_state_changed: false,
        }
    }

    /// Starts an on-demand poll if the rate limits allow it. Returns whether a poll is now active.
    pub fn request_refresh(&mut self, now: ClockReading) -> bool {
        if !self.rate_limiter.has_long_pause(now.instant) {
            self.quota_poll.start_poll(PollTrigger::OnDemand, now);
        }
        self.quota_poll.is_active()
    }

    /// Resumes from the indexers of an earlier process, sorted by name. They take effect once the list has been read,
    /// and never replace a status that has been read since.
    pub fn restore_indexers(
        &mut self,
        state: &mut ServiceState,
        indexers: Vec<Arc<Indexer>>,
        now: ClockReading,
    ) {
        self.restoration.set_stored_indexers(indexers);
        self.apply_stored_indexers(state, now);
    }

    /// Discards the snapshot, and polls and reads everything again.
    pub fn restart_scan(&mut self, state: &mut ServiceState) {
        self.discard_snapshot(state);
        self.interval.reset_schedule();
    }

    /// Accounts for time in which the host was suspended, which no timer has counted.
    pub fn handle_suspension(
        &mut self,
        state: &mut ServiceState,
        duration: Duration,
        now: ClockReading,
    ) {
        self.interval.reset_schedule();
        self.listing.invalidate_list();
        if duration >= self.options.stale_after {
            let indexers = state.snapshot.indexers.clone();
            self.discard_snapshot(state);
            self.restore_indexers(state, indexers, now);
        }
    }

    /// Returns whether [`Self::select_next_step`] has changed the state since the previous call.
    pub fn take_state_changed(&mut self) -> bool {
        std::mem::take(&mut self.is_state_changed)
    }

    fn discard_stale_data(&mut self, state: &mut ServiceState, now: Instant) {
        let snapshot = &mut state.snapshot;
        let unreadable = self.status_queue.iter_unreadable(snapshot);
        let Some(event) = self.expiry.check_deadline(unreadable, now) else {
            return;
        };
        self.is_state_changed = true;
        match event {
            ExpiryEvent::Snapshot => self.discard_snapshot(state),
            ExpiryEvent::AllStatuses => {
                self.status_queue.discard_statuses(snapshot);
                state.restored_indexers = Arc::default();
            }
            ExpiryEvent::Statuses(names) => {
                for name in names {
                    if let Some(index) = snapshot.find_index(&name) {
                        Arc::make_mut(&mut snapshot.indexers[index]).status = None;
                    }
                }
            }
        }
    }

    fn discard_snapshot(&mut self, state: &mut ServiceState) {
        self.status_queue.clear_indexers(&mut state.snapshot);
        self.reconciler.reset();
        state.snapshot.statistics = None;
        state.snapshot.initial_scan_complete = false;
        state.restored_indexers = Arc::default();
        state.latest_forecast = None;
        state.health.list_complete = false;
        state.health.list_error = None;
        state.health.status_error = None;
    }

    fn apply_stored_indexers(&mut self, state: &mut ServiceState, now: ClockReading) {
        let Some(RestoreEvent { reusable }) =
            self.restoration.merge_stored_indexers(state, now.time)
        else {
            return;
        };
        self.record_usage_sample(&state.snapshot, now);
        let context = self.build_read_context(&state.snapshot, now.instant);
        for stored in &reusable {
            self.status_queue
                .restore_status(&mut state.snapshot, stored, context, now);
        }
        if !reusable.is_empty() {
            self.restoration
                .start_confirmation(now.instant + self.compute_sweep_duration(state));
        }
        self.update_forecast(state, now);
    }

    fn complete_initial_scan(&mut self, state: &mut ServiceState, now: ClockReading) {
        if !state.snapshot.initial_scan_complete
            && !self.restoration.is_confirming(now.instant)
            && has_attempted_all_indexers(state)
        {
            state.snapshot.initial_scan_complete = true;
            state.restored_indexers = Arc::default();
            self.update_forecast(state, now);
        }
    }

    fn record_usage_sample(&mut self, snapshot: &Snapshot, now: ClockReading) {
        match snapshot.compute_budget(now.time) {
            Some(budget) if snapshot.has_independent_total() => {
                self.reconciler.record_sample(&budget)
            }
            _ => self.reconciler.reset(),
        }
    }

    fn compute_sweep_duration(&self, state: &ServiceState) -> Duration {
        self.rate_limiter
            .compute_min_duration(state.snapshot.indexers.len())
    }

    fn update_forecast(&mut self, state: &mut ServiceState, now: ClockReading) {
        self.is_forecast_outdated = false;
        self.is_state_changed = true;
        state.snapshot.limit_evidence = state.snapshot.compute_limit_evidence();
        state.renew_forecast(now.time, self.options.risk_threshold);
        state.health.interval = self.interval.compute_interval(state);
    }

    fn update_status_error(&self, state: &mut ServiceState) {
        state.health.status_error = self.status_queue.find_status_error(&state.snapshot);
    }

    fn build_read_context(&self, snapshot: &Snapshot, now: Instant) -> ReadContext {
        ReadContext {
            poll_interval: self.interval.base_interval(),
            min_detectable_seconds: self
                .reconciler
                .compute_min_detectable_seconds(snapshot.indexers.len(), now),
            window_start: snapshot.reported_budget().map(|budget| budget.window.start),
        }
    }

    fn is_reading_statuses(&self, state: &ServiceState) -> bool {
        state.resolve_detail(self.options.detail) != Detail::Service
    }
}

fn has_attempted_all_indexers(state: &ServiceState) -> bool {
    // Reversed, because the initial scan reads the last indexer last, so this usually stops immediately.
    let mut indexers = state.snapshot.indexers.iter().rev();
    state.health.list_complete
        && indexers.all(|indexer| indexer.status.is_some() || indexer.unreadable)
}
