//! Values shared by this module's unit tests.

use std::time::Duration;

use crate::model::{Budget, ErrorKind, IndexerDefinition, IndexerStatus, RequestError, Window};
use crate::time::{ClockReading, DAY, Instant, Time};

pub fn create_noon_reading() -> ClockReading {
    ClockReading {
        instant: Instant::now(),
        time: "2027-01-05T12:00:00Z".parse().unwrap(),
    }
}

pub fn advance_seconds(now: ClockReading, seconds: u64) -> ClockReading {
    now.advance_by(Duration::from_secs(seconds))
}

pub fn create_error(kind: ErrorKind) -> RequestError {
    RequestError::new(kind, "test error")
}

pub fn create_definition(name: &str) -> IndexerDefinition {
    IndexerDefinition {
        name: name.into(),
        ..IndexerDefinition::default()
    }
}

pub fn create_idle_status(read_at: Time) -> IndexerStatus {
    IndexerStatus {
        read_at,
        healthy: Some(true),
        executing: false,
        usage: None,
        runs: Box::default(),
        failed_item_count: None,
        recent_failed_item_count: 0,
        error_class: None,
    }
}

pub fn create_budget(used_seconds: f64, read_at: Time) -> Budget {
    let start = read_at.floor(DAY);
    Budget {
        window: Window {
            start,
            end: start + DAY,
        },
        used: Some(used_seconds),
        remaining: Some(DAY - used_seconds),
        limit: Some(DAY),
        read_at,
    }
}
