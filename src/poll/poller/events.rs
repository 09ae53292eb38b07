//! Applies a completed poll or listing to the service's state.

use std::sync::Arc;

use super::Poller;
use crate::config::Detail;
use crate::model::ServiceStatistics;
use crate::poll::listing::{IndexerList, ListingEvent};
use crate::poll::quota_poll::{CompletedPoll, PollEvent, PollTrigger};
use crate::poll::statistics::{StatisticsChanges, store_statistics};
use crate::service::ServiceState;
use crate::time::ClockReading;

impl Poller {
    pub(super) fn apply_listing_event(
        &mut self,
        state: &mut ServiceState,
        event: ListingEvent,
        now: ClockReading,
    ) {
        let result = match event {
            ListingEvent::Completed(list) => {
                self.apply_indexer_list(state, list, now);
                Ok(())
            }
            ListingEvent::Failed(error) => Err(error),
        };
        if self.quota_poll.is_using_status_fallback() && state.snapshot.indexers.is_empty() {
            // The fallback has no indexer to read, so the listing's result is the poll's result.
            state.health.list_error = None;
            let result = result.map(|()| ServiceStatistics {
                quota: None,
                ..ServiceStatistics::from_status(None)
            });
            let event = self.quota_poll.complete_poll(result, now.instant);
            self.apply_poll_event(state, event, now);
        } else {
            state.health.list_error = result.err().filter(|_| self.is_reading_statuses(state));
        }
    }

    fn apply_indexer_list(
        &mut self,
        state: &mut ServiceState,
        list: IndexerList,
        now: ClockReading,
    ) {
        if state.exceeds_auto_limit != list.exceeds_auto_limit {
            // Over the limit, statuses are not kept current.
            state.exceeds_auto_limit = list.exceeds_auto_limit;
            state.snapshot.initial_scan_complete = false;
            self.status_queue.discard_statuses(&mut state.snapshot);
            self.is_forecast_outdated = true;
        }
        state.snapshot.limit_evidence = state.snapshot.compute_limit_evidence();
        // Differences from the first list are not changes.
        let changed_at = state.health.list_complete.then_some(now.time);
        let removed = self
            .status_queue
            .merge_list(&mut state.snapshot, list, changed_at);
        for indexer in &mut state.snapshot.indexers {
            if indexer.first_seen_at.is_none() {
                Arc::make_mut(indexer).first_seen_at = Some(now.time);
            }
        }
        let deleted_seconds = removed
            .iter()
            .filter_map(|indexer| indexer.get_used_seconds(now.time))
            .sum();
        self.reconciler.record_deleted_usage(deleted_seconds);
        if removed
            .iter()
            .any(|indexer| indexer.get_used_seconds(now.time) != Some(0.0))
        {
            state.snapshot.deletion_window =
                state.snapshot.reported_budget().map(|budget| budget.window);
        }
        state.health.list_complete = self.is_reading_statuses(state);
        self.update_status_error(state);
        if self.status_queue.has_unlisted_indexers() {
            self.listing.expire_list(now.instant);
        }
    }

    pub(super) fn apply_poll_event(
        &mut self,
        state: &mut ServiceState,
        event: Option<PollEvent>,
        now: ClockReading,
    ) {
        match event {
            Some(PollEvent::IndexerNotFound) => self
                .listing
                .start_traversal(state.snapshot.indexers.len(), now.instant),
            Some(PollEvent::Completed(poll)) => self.apply_completed_poll(state, poll, now),
            None => {}
        }
    }

    fn apply_completed_poll(
        &mut self,
        state: &mut ServiceState,
        poll: CompletedPoll,
        now: ClockReading,
    ) {
        self.is_state_changed = true;
        state.health.poll_count += 1;
        match poll.result {
            Ok(statistics) => {
                state.health.service_error = None;
                state.before_outage = None;
                state.health.last_success = Some(now.time);
                self.expiry.record_poll_success();
                self.apply_statistics(state, statistics, now);
                self.record_usage_sample(&state.snapshot, now);
                self.update_forecast(state, now);
            }
            Err(error) => {
                if state.health.is_up() {
                    state.before_outage = Some(Arc::new(state.clone()));
                }
                state.health.service_error = Some(error);
                self.expiry.record_poll_failure(now.instant);
            }
        }
        match poll.trigger {
            PollTrigger::Scheduled => self.interval.record_poll(poll.started_at, state),
            PollTrigger::OnDemand if state.health.is_up() => return,
            PollTrigger::OnDemand => self
                .interval
                .record_on_demand_failure(poll.started_at, state),
        }
        state.health.interval = self.interval.compute_interval(state);
        if !state.health.is_up() || self.options.detail == Detail::Service {
            return;
        }
        let needs_first_list = self.is_reading_statuses(state) && !state.health.list_complete;
        if needs_first_list || self.listing.is_due(poll.started_at.instant) {
            self.listing
                .start_traversal(state.snapshot.indexers.len(), now.instant);
        }
        self.plan_status_reads(state, now);
    }

    pub(super) fn apply_statistics(
        &mut self,
        state: &mut ServiceState,
        statistics: ServiceStatistics,
        now: ClockReading,
    ) -> StatisticsChanges {
        let changes = store_statistics(&mut state.snapshot, statistics, now.time);
        if changes.indexer_count_changed && !state.exceeds_auto_limit {
            self.listing.invalidate_list();
        }
        if let Some(window) = changes.new_window {
            self.status_queue
                .start_window(&mut state.snapshot, window, now.time);
        }
        changes
    }

    fn plan_status_reads(&mut self, state: &mut ServiceState, now: ClockReading) {
        self.reads_planned_at = Some(now);
        // At the full rate, a due indexer waits for at most one sweep.
        let max_delay = self.compute_sweep_duration(state) + self.options.stale_after;
        self.status_queue
            .discard_overdue_statuses(&mut state.snapshot, max_delay, now);
        let context = self.build_read_context(&state.snapshot, now.instant);
        self.status_queue
            .plan_reads(&state.snapshot, context, now.instant);
        if self.expiry.needs_status_read() {
            self.status_queue.queue_least_recent_indexer();
        }
        if state.request_stats.is_billed() {
            self.status_queue
                .queue_on_demand_indexers(&state.snapshot, context, now.instant);
        }
    }
}
