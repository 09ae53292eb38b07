//! Selects the next indexer status to read, and stores each result in the snapshot.

mod entry;
mod snapshot;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use entry::{QueueEntry, ReadFailure};

use super::listing::ListingState;
use super::rate_limiter::RateLimiter;
use super::read_schedule::{ReadContext, compute_next_read_time};
use crate::azure::RequestOutcome;
use crate::model::{ErrorKind, Indexer, IndexerStatus, RequestError, Snapshot};
use crate::time::{ClockReading, Instant};

const MAX_IN_FLIGHT: usize = 8;
/// Failing indexers are retried only below this many requests in flight, so that timeouts cannot block the others.
const MAX_IN_FLIGHT_FOR_RETRY: usize = MAX_IN_FLIGHT / 2;
/// Every indexer becomes due at least this often.
const MAX_READ_INTERVAL: Duration = Duration::from_hours(1);
/// Each poll also queues this many of the least recently read indexers, which keeps a small service current even
/// if every prediction is wrong.
const EXTRA_READS_PER_POLL: usize = 2;
/// An indexer read within this many poll intervals gets no extra read.
const MIN_POLLS_BETWEEN_EXTRA_READS: f64 = 4.5;
/// Serverless allows at most this many indexers, and their reads fit in a minute that is billed anyway.
const MAX_ON_DEMAND_READS_PER_POLL: usize = 30;
/// While at most this many indexers are unreadable, their `Retry-After` applies to them and not to the service.
const MAX_ISOLATED_FAILURES: usize = 3;

/// Determines which indexers are due.
#[derive(Clone, Copy)]
pub enum ReadMode {
    /// Each indexer is read when it becomes due.
    Continuous,
    /// Each indexer is read at most once after a poll, if it was due at that poll.
    Batched {
        polled_at: ClockReading,
        /// The time until the next batch, during which no indexer may exceed `MAX_READ_INTERVAL`.
        poll_interval: Duration,
    },
}

#[derive(Debug, PartialEq)]
pub enum NextRead {
    Ready(Arc<str>),
    WaitUntil(Instant),
    /// Nothing becomes due before the next response or poll.
    Idle,
}

#[derive(Debug, PartialEq)]
pub enum StatusEvent {
    /// The snapshot has the new status.
    Stored,
    /// An indexer whose previous read failed is readable again.
    Recovered,
    /// An indexer started to return 404, so the list is outdated.
    NotFound,
    /// A readable indexer became unreadable.
    FirstFailure,
    /// A read failed and is not retried before the next poll.
    Unreadable { failing_since: Instant },
}

/// Invariant: `entries[i]` belongs to `snapshot.indexers[i]`. Only [`Self::merge_list`] and [`Self::clear_indexers`]
/// may add or remove a snapshot's indexers.
pub struct StatusQueue {
    entries: Vec<QueueEntry>,
    /// Includes requests for indexers that were removed since, and both requests if the status fallback duplicates one.
    in_flight_count: usize,
    /// The context in which every `due_at` was last computed.
    planned_context: Option<ReadContext>,
}

impl StatusQueue {
    /// Queues every indexer of `snapshot`.
    pub fn new(snapshot: &Snapshot) -> Self {
        Self {
            entries: snapshot
                .indexers
                .iter()
                .map(|_| QueueEntry::new())
                .collect(),
            in_flight_count: 0,
            planned_context: None,
        }
    }

    pub fn has_reads_in_flight(&self) -> bool {
        self.in_flight_count > 0
    }

    /// Ignores retries of failing indexers, which may last until their timeout.
    pub fn has_healthy_reads_in_flight(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.is_in_flight && entry.failure.is_none())
    }

    /// Whether the latest list omitted an indexer whose deletion is not confirmed yet.
    pub fn has_unlisted_indexers(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_unlisted)
    }

    pub fn is_not_found(&self, snapshot: &Snapshot, name: &str) -> bool {
        snapshot
            .find_index(name)
            .is_some_and(|index| self.entries[index].is_not_found())
    }

    /// Selects the least recently read of the due indexers.
    pub fn select_next_read(
        &self,
        snapshot: &Snapshot,
        mode: ReadMode,
        listing: ListingState,
        now: ClockReading,
    ) -> NextRead {
        if self.in_flight_count >= MAX_IN_FLIGHT {
            return NextRead::Idle;
        }
        let (reference, lookahead) = match mode {
            ReadMode::Continuous => (now, Duration::ZERO),
            ReadMode::Batched {
                polled_at,
                poll_interval,
            } => (polled_at, poll_interval),
        };
        let is_continuous = matches!(mode, ReadMode::Continuous);
        let age_cutoff = (reference.instant + lookahead).checked_sub(MAX_READ_INTERVAL);
        let is_due = |entry: &QueueEntry| match &entry.failure {
            Some(failure) => {
                self.is_retry_allowed(entry, listing) && failure.retry_not_before <= now.instant
            }
            None if entry.is_queued => true,
            None if !is_continuous && entry.last_sent_at >= Some(reference.instant) => false,
            None => entry.is_status_due(age_cutoff, reference.time),
        };
        if let Some(index) = self.find_least_recent(|_, entry| is_due(entry)) {
            return NextRead::Ready(snapshot.indexers[index].definition.name.clone());
        }

        let next_retry = self
            .entries
            .iter()
            .filter(|entry| !entry.is_in_flight && self.is_retry_allowed(entry, listing))
            .filter_map(|entry| Some(entry.failure.as_ref()?.retry_not_before));
        let next_due = is_continuous.then(|| self.find_next_due_time(now));
        next_retry
            .chain(next_due.flatten())
            .min()
            .map_or(NextRead::Idle, NextRead::WaitUntil)
    }

    /// Selects the indexer whose status replaces `/servicestats`: the least recently read, preferring readable ones.
    pub fn select_fallback_indexer(&self, snapshot: &Snapshot, now: Instant) -> Option<Arc<str>> {
        // Indexers with similar names tend to fail together, so each failure switches to the other end of the list.
        let failure_count = self
            .entries
            .iter()
            .filter(|entry| entry.failure.is_some())
            .count();
        let direction = if failure_count % 2 == 0 { 1 } else { -1 };
        let (_, (indexer, _)) =
            (0_i64..)
                .zip(self.zip_indexers(snapshot))
                .min_by_key(|(index, (_, entry))| {
                    let is_paused = entry
                        .failure
                        .as_ref()
                        .is_some_and(|failure| failure.retry_not_before > now);
                    let is_failing = entry.failure.is_some();
                    (
                        is_paused,
                        entry.is_in_flight,
                        is_failing,
                        entry.last_sent_at,
                        direction * index,
                    )
                })?;
        Some(indexer.definition.name.clone())
    }

    /// Every call must be followed by one call of [`Self::handle_status`].
    pub fn record_send(&mut self, snapshot: &Snapshot, name: &str, now: Instant) {
        self.in_flight_count += 1;
        if let Some(index) = snapshot.find_index(name) {
            let entry = &mut self.entries[index];
            entry.is_in_flight = true;
            entry.is_queued = false;
            entry.last_sent_at = Some(now);
        }
    }

    /// Returns no event if the indexer was removed while the request was in flight.
    pub fn handle_status(
        &mut self,
        snapshot: &mut Snapshot,
        name: &str,
        outcome: RequestOutcome<IndexerStatus>,
        context: ReadContext,
        rate_limiter: &RateLimiter,
        now: Instant,
    ) -> Vec<StatusEvent> {
        self.in_flight_count -= 1;
        let mut events = Vec::new();
        let Some(index) = snapshot.find_index(name) else {
            return events;
        };
        let indexer = &mut snapshot.indexers[index];
        let entry = &mut self.entries[index];
        entry.is_in_flight = false;
        match outcome.result {
            Ok(status) => {
                let indexer = Arc::make_mut(indexer);
                indexer.status = Some(status);
                indexer.unreadable = false;
                entry.due_at = compute_next_read_time(indexer, context);
                entry.due_since = None;
                events.push(StatusEvent::Stored);
                if entry.failure.take().is_some() {
                    entry.is_queued = false;
                    events.push(StatusEvent::Recovered);
                }
            }
            Err(error) => {
                if error.kind == ErrorKind::NotFound && !entry.is_not_found() {
                    events.push(StatusEvent::NotFound);
                }
                let previous = entry.failure.as_deref();
                let failing_since = previous.map_or(now, |failure| failure.first_at);
                let count = previous.map_or(1, |failure| failure.count + 1);
                let retry_at = rate_limiter.compute_retry_time(&error, count, now);
                let pause_end = now + outcome.retry_after.unwrap_or_default();
                entry.is_queued = retry_at.is_some();
                entry.failure = Some(Box::new(ReadFailure {
                    last_error: error,
                    first_at: failing_since,
                    count,
                    retry_not_before: retry_at.unwrap_or(now).max(pause_end),
                }));
                if retry_at.is_none() {
                    if !indexer.unreadable {
                        Arc::make_mut(indexer).unreadable = true;
                        events.push(StatusEvent::FirstFailure);
                    }
                    events.push(StatusEvent::Unreadable { failing_since });
                }
            }
        }
        events
    }

    /// The error of the first unreadable indexer. A single 404 is a normal deletion, which the next list confirms.
    pub fn find_status_error(&self, snapshot: &Snapshot) -> Option<RequestError> {
        let (indexer, failure) = self.iter_failures(snapshot).find(|(_, failure)| {
            failure.last_error.kind != ErrorKind::NotFound || failure.count > 1
        })?;
        let error = &failure.last_error;
        let detail = format!("{}: {}", indexer.name(), error.detail);
        Some(RequestError::new(error.kind, detail))
    }

    /// Yields the name and the first failure of each unreadable indexer.
    pub fn iter_unreadable<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (Arc<str>, Instant)> {
        self.iter_failures(snapshot)
            .map(|(indexer, failure)| (indexer.definition.name.clone(), failure.first_at))
    }

    pub fn queue_indexer(&mut self, snapshot: &Snapshot, name: &str) {
        if let Some(index) = snapshot.find_index(name) {
            self.entries[index].is_queued = true;
        }
    }

    pub fn queue_all_indexers(&mut self) {
        for entry in &mut self.entries {
            entry.is_queued = true;
        }
    }

    /// Queues one readable indexer, whose result shows whether statuses can be read at all.
    pub fn queue_least_recent_indexer(&mut self) {
        self.queue_least_recent(1, |_, entry| entry.failure.is_none());
    }

    /// After a successful poll: queues retries and extra reads, and updates the due times if `context` changed.
    pub fn plan_reads(&mut self, snapshot: &Snapshot, context: ReadContext, now: Instant) {
        let context_changed = self.planned_context.replace(context) != Some(context);
        for (indexer, entry) in snapshot.indexers.iter().zip(&mut self.entries) {
            entry.is_queued |= entry.failure.is_some() && !entry.is_in_flight;
            if context_changed {
                entry.due_at = compute_next_read_time(indexer, context);
            }
        }
        let cutoff = compute_extra_read_cutoff(context, now);
        self.queue_least_recent(EXTRA_READS_PER_POLL, |_, entry| {
            entry.last_sent_at <= cutoff
        });
    }

    /// For a billed service: a long on-demand run may not show in the total until it ends, and polls are far apart.
    pub fn queue_on_demand_indexers(
        &mut self,
        snapshot: &Snapshot,
        context: ReadContext,
        now: Instant,
    ) {
        let cutoff = compute_extra_read_cutoff(context, now);
        self.queue_least_recent(MAX_ON_DEMAND_READS_PER_POLL, |index, entry| {
            let definition = &snapshot.indexers[index].definition;
            entry.last_sent_at <= cutoff && definition.schedule.is_none() && !definition.disabled
        });
    }

    /// An indexer that returned 404 is not retried during a listing, which is about to remove it.
    fn is_retry_allowed(&self, entry: &QueueEntry, listing: ListingState) -> bool {
        entry.is_queued
            && self.in_flight_count < MAX_IN_FLIGHT_FOR_RETRY
            && !(listing == ListingState::InProgress && entry.is_not_found())
    }

    /// When the next readable indexer becomes due in [`ReadMode::Continuous`].
    fn find_next_due_time(&self, now: ClockReading) -> Option<Instant> {
        let idle_entries = self
            .entries
            .iter()
            .filter(|entry| !entry.is_in_flight && entry.failure.is_none());
        let oldest_read = idle_entries
            .clone()
            .filter_map(|entry| entry.last_sent_at)
            .min();
        let earliest_due = idle_entries.filter_map(|entry| entry.due_at).min();
        let age_deadline = oldest_read.map(|sent_at| sent_at + MAX_READ_INTERVAL);
        let due_deadline = earliest_due.map(|due_at| now.compute_deadline(due_at));
        age_deadline.into_iter().chain(due_deadline).min()
    }

    /// The index of the least recently read entry that matches `predicate` and is not in flight.
    fn find_least_recent(&self, predicate: impl Fn(usize, &QueueEntry) -> bool) -> Option<usize> {
        self.entries
            .iter()
            .enumerate()
            .filter(|&(index, entry)| !entry.is_in_flight && predicate(index, entry))
            .min_by_key(|(_, entry)| entry.last_sent_at)
            .map(|(index, _)| index)
    }

    fn queue_least_recent(&mut self, count: usize, predicate: impl Fn(usize, &QueueEntry) -> bool) {
        for _ in 0..count {
            let Some(index) =
                self.find_least_recent(|index, entry| !entry.is_queued && predicate(index, entry))
            else {
                return;
            };
            self.entries[index].is_queued = true;
        }
    }

    fn zip_indexers<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a Arc<Indexer>, &'a QueueEntry)> {
        debug_assert_eq!(snapshot.indexers.len(), self.entries.len());
        snapshot.indexers.iter().zip(&self.entries)
    }

    fn iter_failures<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a Arc<Indexer>, &'a ReadFailure)> {
        self.zip_indexers(snapshot)
            .filter(|(indexer, _)| indexer.unreadable)
            .filter_map(|(indexer, entry)| Some((indexer, entry.failure.as_deref()?)))
    }
}

/// Whether `name` is one of few unreadable indexers. Its responses must then not affect the service's request rate.
pub fn is_status_failure_isolated(snapshot: &Snapshot, name: &str) -> bool {
    let unreadable = snapshot
        .indexers
        .iter()
        .filter(|indexer| indexer.unreadable);
    snapshot
        .find_indexer(name)
        .is_some_and(|indexer| indexer.unreadable)
        && unreadable.count() <= MAX_ISOLATED_FAILURES
}

/// Indexers last read at or before this instant may get an extra read. `None` precedes every instant.
fn compute_extra_read_cutoff(context: ReadContext, now: Instant) -> Option<Instant> {
    now.checked_sub(context.poll_interval.mul_f64(MIN_POLLS_BETWEEN_EXTRA_READS))
}
