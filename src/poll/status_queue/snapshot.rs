//! Changes to the snapshot's indexers other than a read: a new list, a new window, restoration and expiry.

use std::sync::Arc;
use std::time::Duration;

use super::entry::QueueEntry;
use super::{MAX_READ_INTERVAL, StatusQueue};
use crate::model::{Indexer, IndexerUsage, Snapshot, Window};
use crate::poll::listing::IndexerList;
use crate::poll::read_schedule::{ReadContext, compute_next_read_time};
use crate::time::{ClockReading, MINUTE, Time};

/// A slot up to this many seconds before an indexer was read as idle may still start a run.
const MAX_START_DELAY_SECONDS: f64 = 10.0 * MINUTE;

impl StatusQueue {
    /// Discards every status and queues every indexer.
    pub fn discard_statuses(&mut self, snapshot: &mut Snapshot) {
        self.queue_all_indexers();
        for indexer in &mut snapshot.indexers {
            Arc::make_mut(indexer).status = None;
        }
    }

    /// Discards each status whose read has been due for more than `max_delay`, as when timeouts or throttling leave
    /// too few requests for the queue. Call at each poll.
    pub fn discard_overdue_statuses(
        &mut self,
        snapshot: &mut Snapshot,
        max_delay: Duration,
        now: ClockReading,
    ) {
        let age_cutoff = now.instant.checked_sub(MAX_READ_INTERVAL);
        for (indexer, entry) in snapshot.indexers.iter_mut().zip(&mut self.entries) {
            if entry.is_status_due(age_cutoff, now.time) {
                entry.due_since.get_or_insert(now.instant);
            }
            let is_overdue = entry
                .due_since
                .is_some_and(|since| now.instant - since > max_delay);
            if is_overdue && indexer.status.is_some() {
                Arc::make_mut(indexer).status = None;
                entry.is_queued = true;
            }
        }
    }

    /// Replaces an unread indexer with `stored`, unless a read of it would be due by `now`.
    pub fn restore_status(
        &mut self,
        snapshot: &mut Snapshot,
        stored: &Arc<Indexer>,
        context: ReadContext,
        now: ClockReading,
    ) {
        let (Some(index), Some(status)) = (snapshot.find_index(stored.name()), &stored.status)
        else {
            return;
        };
        let entry = &mut self.entries[index];
        let age = now.time.saturating_duration_since(status.read_at);
        let due_at = compute_next_read_time(stored, context);
        if entry.last_sent_at.is_some()
            || age >= MAX_READ_INTERVAL
            || due_at.is_some_and(|due_at| due_at <= now.time)
        {
            return;
        }
        entry.is_queued = false;
        entry.due_since = None;
        entry.due_at = due_at;
        entry.last_sent_at = now.instant.checked_sub(age);
        snapshot.indexers[index] = stored.clone();
    }

    /// Sets the usage in `window` to 0 for each indexer that cannot have run in it, and queues the others.
    pub fn start_window(&mut self, snapshot: &mut Snapshot, window: Window, now: Time) {
        let now = now.max(window.start);
        for (indexer, entry) in snapshot.indexers.iter_mut().zip(&mut self.entries) {
            let usage = indexer.status.as_ref().and_then(|status| status.usage);
            if usage.is_none_or(|usage| usage.window.start >= window.start) {
                continue;
            }
            if may_have_run(indexer, window, now) {
                entry.is_queued = true;
            } else if let Some(status) = &mut Arc::make_mut(indexer).status {
                status.usage = Some(IndexerUsage {
                    window,
                    seconds: 0.0,
                });
            }
        }
    }

    /// Updates the snapshot's indexers from `list`, and returns the removed ones. `changed_at` is recorded for each
    /// new or rescheduled indexer.
    ///
    /// If `list` is not authoritative, an omitted indexer is removed only if the previous list omitted it too, or
    /// its status returned 404.
    pub fn merge_list(
        &mut self,
        snapshot: &mut Snapshot,
        mut list: IndexerList,
        changed_at: Option<Time>,
    ) -> Vec<Arc<Indexer>> {
        let mut merged = Vec::with_capacity(list.definitions.len());
        let mut removed = Vec::new();
        for (mut indexer, mut entry) in snapshot.indexers.drain(..).zip(self.entries.drain(..)) {
            let definition = list.definitions.remove(indexer.name());
            let was_unlisted = std::mem::replace(&mut entry.is_unlisted, definition.is_none());
            match definition {
                None if list.is_authoritative || was_unlisted || entry.is_not_found() => {
                    removed.push(indexer);
                    continue;
                }
                Some(definition) if definition != indexer.definition => {
                    Arc::make_mut(&mut indexer).update_definition(definition, changed_at);
                    entry.is_queued = true;
                }
                _ => {}
            }
            merged.push((indexer, entry));
        }
        for definition in list.definitions.into_values() {
            let indexer = Indexer {
                changed_at,
                ..Indexer::new(definition, None)
            };
            merged.push((Arc::new(indexer), QueueEntry::new()));
        }
        merged.sort_by(|(a, _), (b, _)| a.name().cmp(b.name()));
        (snapshot.indexers, self.entries) = merged.into_iter().unzip();
        removed
    }

    pub fn clear_indexers(&mut self, snapshot: &mut Snapshot) {
        snapshot.indexers = Vec::new();
        self.entries.clear();
    }
}

fn may_have_run(indexer: &Indexer, window: Window, now: Time) -> bool {
    indexer.status.as_ref().is_none_or(|status| {
        indexer.is_running()
            || status
                .runs
                .first()
                .is_some_and(|run| run.end_or_start() > window.start)
            || indexer
                .find_unserved_slot(now)
                .is_some_and(|slot| slot > status.read_at - MAX_START_DELAY_SECONDS)
    })
}
