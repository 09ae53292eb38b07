//! The read state of one indexer.

use crate::model::{ErrorKind, RequestError};
use crate::time::{Instant, Time};

pub struct QueueEntry {
    /// When the status is expected to have changed.
    pub due_at: Option<Time>,
    /// Whether to read it as soon as possible.
    pub is_queued: bool,
    pub last_sent_at: Option<Instant>,
    /// The first poll that found it due since its status was last read.
    pub due_since: Option<Instant>,
    pub is_in_flight: bool,
    /// Whether the latest list omitted it.
    pub is_unlisted: bool,
    pub failure: Option<Box<ReadFailure>>,
}

/// Consecutive failed reads of one indexer.
pub struct ReadFailure {
    pub last_error: RequestError,
    pub first_at: Instant,
    pub count: u32,
    pub retry_not_before: Instant,
}

impl QueueEntry {
    pub fn new() -> Self {
        Self {
            due_at: None,
            is_queued: true,
            last_sent_at: None,
            due_since: None,
            is_in_flight: false,
            is_unlisted: false,
            failure: None,
        }
    }

    pub fn is_status_due(&self, age_cutoff: Option<Instant>, time: Time) -> bool {
        self.last_sent_at <= age_cutoff || self.due_at.is_some_and(|due_at| due_at <= time)
    }

    pub fn is_not_found(&self) -> bool {
        self.failure
            .as_ref()
            .is_some_and(|failure| failure.last_error.kind == ErrorKind::NotFound)
    }
}
