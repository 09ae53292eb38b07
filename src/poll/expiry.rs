//! Tracks when data becomes stale because requests keep failing.

use std::time::Duration;

use crate::time::Instant;

/// The data to discard.
#[derive(Debug, PartialEq)]
pub enum ExpiryEvent<K> {
    /// Polls have failed for `stale_after`: the whole snapshot is stale.
    Snapshot,
    /// No status has been read for `stale_after` since a poll or a status request failed. Occasional successful polls do not prevent
    /// this, because they do not refresh the statuses.
    AllStatuses,
    /// These indexers have been unreadable for `stale_after`. May be empty if the failure has ended.
    Statuses(Vec<K>),
}

pub struct Expiry {
    stale_after: Duration,
    /// The first of the consecutive failed polls.
    polls_failing_since: Option<Instant>,
    /// The first failure since a status was last read.
    statuses_unread_since: Option<Instant>,
    /// When an indexer first became unreadable since a status was last read.
    first_status_failure_at: Option<Instant>,
    next_deadline: Option<Instant>,
}

impl Expiry {
    pub fn new(stale_after: Duration) -> Self {
        Self {
            stale_after,
            polls_failing_since: None,
            statuses_unread_since: None,
            first_status_failure_at: None,
            next_deadline: None,
        }
    }

    /// The earliest instant at which data may become stale.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline
    }

    /// Whether a status must be read to prevent [`ExpiryEvent::AllStatuses`].
    pub fn needs_status_read(&self) -> bool {
        self.statuses_unread_since
            .or(self.first_status_failure_at)
            .is_some()
    }

    pub fn record_poll_success(&mut self) {
        self.polls_failing_since = None;
    }

    pub fn record_poll_failure(&mut self, now: Instant) {
        let failing_since = *self.polls_failing_since.get_or_insert(now);
        self.statuses_unread_since.get_or_insert(now);
        self.schedule_check(failing_since);
    }

    /// Records the failure of an indexer that was readable. One failure affects only that indexer. A second, with no
    /// successful read between them, suggests that no status can be read.
    pub fn record_status_failure(&mut self, now: Instant) {
        match self.first_status_failure_at {
            None => self.first_status_failure_at = Some(now),
            Some(first_failure_at) => {
                let unread_since = *self.statuses_unread_since.get_or_insert(first_failure_at);
                self.schedule_check(unread_since);
            }
        }
    }

    pub fn record_status_read(&mut self) {
        self.first_status_failure_at = None;
        self.statuses_unread_since = None;
    }

    /// Schedules a check for when a failure that began at `failing_since` has lasted `stale_after`.
    pub fn schedule_check(&mut self, failing_since: Instant) {
        let deadline = failing_since + self.stale_after;
        self.next_deadline = Some(self.next_deadline.unwrap_or(deadline).min(deadline));
    }

    /// Returns `None` before the next deadline. `unreadable_indexers` yields each one's key and first failure.
    pub fn check_deadline<K>(
        &mut self,
        unreadable_indexers: impl Iterator<Item = (K, Instant)>,
        now: Instant,
    ) -> Option<ExpiryEvent<K>> {
        self.next_deadline.take_if(|deadline| *deadline <= now)?;
        let is_snapshot_stale = self.check_failure(self.polls_failing_since, now);
        let are_statuses_stale = self.check_failure(self.statuses_unread_since, now);
        if are_statuses_stale {
            self.statuses_unread_since = None;
            self.first_status_failure_at = None;
        }
        Some(if is_snapshot_stale {
            ExpiryEvent::Snapshot
        } else if are_statuses_stale {
            ExpiryEvent::AllStatuses
        } else {
            let stale_indexers = unreadable_indexers
                .filter(|&(_, failing_since)| self.check_failure(Some(failing_since), now))
                .map(|(key, _)| key);
            ExpiryEvent::Statuses(stale_indexers.collect())
        })
    }

    /// Returns whether a failure has lasted `stale_after`. Schedules another check for one that has not.
    fn check_failure(&mut self, failing_since: Option<Instant>, now: Instant) -> bool {
        let Some(failing_since) = failing_since else {
            return false;
        };
        let is_stale = failing_since + self.stale_after <= now;
        if !is_stale {
            self.schedule_check(failing_since);
        }
        is_stale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALE_AFTER: Duration = Duration::from_mins(10);
    const SECOND: Duration = Duration::from_secs(1);

    fn check_service(expiry: &mut Expiry, now: Instant) -> Option<ExpiryEvent<()>> {
        expiry.check_deadline(std::iter::empty(), now)
    }

    #[test]
    fn snapshot_expires_relative_to_first_failed_poll() {
        let start = Instant::now();
        let mut expiry = Expiry::new(STALE_AFTER);
        expiry.record_poll_failure(start);
        expiry.record_poll_failure(start + SECOND);
        let deadline = start + STALE_AFTER;
        assert_eq!(check_service(&mut expiry, deadline - SECOND), None);
        assert_eq!(
            check_service(&mut expiry, deadline),
            Some(ExpiryEvent::Snapshot)
        );
        assert_eq!(expiry.next_deadline(), None);
    }

    #[test]
    fn statuses_expire_after_successful_poll_without_status_read() {
        let start = Instant::now();
        let mut expiry = Expiry::new(STALE_AFTER);
        expiry.record_poll_failure(start);
        expiry.record_poll_success();
        assert!(expiry.needs_status_read());
        assert_eq!(
            check_service(&mut expiry, start + STALE_AFTER),
            Some(ExpiryEvent::AllStatuses)
        );
    }

    #[test]
    fn nothing_expires_after_recovery() {
        let start = Instant::now();
        let mut expiry = Expiry::new(STALE_AFTER);
        expiry.record_poll_failure(start);
        expiry.record_poll_success();
        expiry.record_status_read();
        assert_eq!(
            check_service(&mut expiry, start + STALE_AFTER),
            Some(ExpiryEvent::Statuses(Vec::new()))
        );
    }

    #[test]
    fn unreadable_indexers_expire_individually() {
        let start = Instant::now();
        let mut expiry = Expiry::new(STALE_AFTER);
        expiry.schedule_check(start);
        let unreadable = [("a", start), ("b", start + SECOND)];
        assert_eq!(
            expiry.check_deadline(unreadable.into_iter(), start + STALE_AFTER),
            Some(ExpiryEvent::Statuses(vec!["a"]))
        );
        assert_eq!(expiry.next_deadline(), Some(start + SECOND + STALE_AFTER));
    }
}
