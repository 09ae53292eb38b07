use super::*;
use crate::poll::fixtures::{
    advance_seconds, create_definition, create_error, create_idle_status, create_noon_reading,
};
use crate::poll::listing::IndexerList;

const CONTEXT: ReadContext = ReadContext {
    poll_interval: Duration::from_mins(1),
    min_detectable_seconds: None,
    window_start: None,
};

struct QueueFixture {
    queue: StatusQueue,
    snapshot: Snapshot,
    now: ClockReading,
}

impl QueueFixture {
    fn new(names: &[&str]) -> Self {
        let snapshot = Snapshot::default();
        let mut fixture = Self {
            queue: StatusQueue::new(&snapshot),
            snapshot,
            now: create_noon_reading(),
        };
        fixture.merge_paginated_list(names);
        fixture
    }

    /// Returns the number of removed indexers.
    fn merge_paginated_list(&mut self, names: &[&str]) -> usize {
        let definitions = names
            .iter()
            .map(|&name| (name.into(), create_definition(name)));
        let list = IndexerList {
            definitions: definitions.collect(),
            is_authoritative: false,
            exceeds_auto_limit: false,
        };
        self.queue.merge_list(&mut self.snapshot, list, None).len()
    }

    fn select_read(&self, mode: ReadMode) -> NextRead {
        self.queue
            .select_next_read(&self.snapshot, mode, ListingState::Idle, self.now)
    }

    fn send_request(&mut self, name: &str) {
        self.queue
            .record_send(&self.snapshot, name, self.now.instant);
    }

    fn deliver_response(&mut self, name: &str, error: Option<ErrorKind>) -> Vec<StatusEvent> {
        let result = match error {
            Some(kind) => Err(create_error(kind)),
            None => Ok(create_idle_status(self.now.time)),
        };
        self.queue.handle_status(
            &mut self.snapshot,
            name,
            result.into(),
            CONTEXT,
            &RateLimiter::new(3.0),
            self.now.instant,
        )
    }

    fn read_status(&mut self, name: &str, error: Option<ErrorKind>) -> Vec<StatusEvent> {
        self.send_request(name);
        self.deliver_response(name, error)
    }
}

#[test]
fn queue_reads_new_indexer_then_waits_for_maximum_interval() {
    let mut fixture = QueueFixture::new(&["a"]);
    assert_eq!(
        fixture.select_read(ReadMode::Continuous),
        NextRead::Ready("a".into())
    );
    assert_eq!(fixture.read_status("a", None), [StatusEvent::Stored]);
    assert_eq!(
        fixture.select_read(ReadMode::Continuous),
        NextRead::WaitUntil(fixture.now.instant + MAX_READ_INTERVAL)
    );
}

#[test]
fn batch_includes_indexer_that_would_exceed_maximum_interval() {
    let mut fixture = QueueFixture::new(&["a"]);
    fixture.read_status("a", None);
    let start = fixture.now;
    for (minutes, expected) in [(44, NextRead::Idle), (45, NextRead::Ready("a".into()))] {
        fixture.now = advance_seconds(start, 60 * minutes);
        let mode = ReadMode::Batched {
            polled_at: fixture.now,
            poll_interval: Duration::from_mins(15),
        };
        assert_eq!(fixture.select_read(mode), expected);
    }
}

#[test]
fn queue_limits_reads_in_flight() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    let mut fixture = QueueFixture::new(&names);
    for name in &names[..MAX_IN_FLIGHT] {
        fixture.send_request(name);
    }
    assert_eq!(fixture.select_read(ReadMode::Continuous), NextRead::Idle);
}

#[test]
fn first_not_found_is_not_reported_as_status_error() {
    let mut fixture = QueueFixture::new(&["a"]);
    let failing_since = fixture.now.instant;
    assert_eq!(
        fixture.read_status("a", Some(ErrorKind::NotFound)),
        [
            StatusEvent::NotFound,
            StatusEvent::FirstFailure,
            StatusEvent::Unreadable { failing_since }
        ]
    );
    assert_eq!(fixture.queue.find_status_error(&fixture.snapshot), None);
    fixture.read_status("a", Some(ErrorKind::NotFound));
    assert!(fixture.queue.find_status_error(&fixture.snapshot).is_some());
    assert_eq!(
        fixture.read_status("a", None),
        [StatusEvent::Stored, StatusEvent::Recovered]
    );
}

#[test]
fn paginated_list_removes_indexer_on_second_omission() {
    let mut fixture = QueueFixture::new(&["a", "b"]);
    assert_eq!(fixture.merge_paginated_list(&["b"]), 0);
    assert!(fixture.queue.has_unlisted_indexers());
    assert_eq!(fixture.merge_paginated_list(&["b"]), 1);
    assert!(!fixture.queue.has_unlisted_indexers());
}

#[test]
fn response_for_removed_indexer_releases_in_flight_slot() {
    let mut fixture = QueueFixture::new(&["a"]);
    fixture.send_request("a");
    fixture.queue.clear_indexers(&mut fixture.snapshot);
    assert_eq!(fixture.deliver_response("a", None), []);
    assert!(!fixture.queue.has_reads_in_flight());
}

#[test]
fn fallback_prefers_readable_indexer() {
    let mut fixture = QueueFixture::new(&["a", "b"]);
    fixture.read_status("a", Some(ErrorKind::Forbidden));
    fixture.now = advance_seconds(fixture.now, 1);
    fixture.read_status("b", None);
    let selected = fixture
        .queue
        .select_fallback_indexer(&fixture.snapshot, fixture.now.instant);
    assert_eq!(selected.as_deref(), Some("b"));
}
