//! Counts the requests to one service, with their duration and cost.

use std::collections::BTreeMap;

use crate::azure::{Operation, RequestSummary};
use crate::time::{DAY, MINUTE, Time};

/// Upper bounds, in seconds, of the buckets of the duration histogram.
pub const DURATION_BOUNDS: [f64; 4] = [0.1, 0.5, 2.5, 10.0];
/// Caps the cost of one request, so that an invalid header cannot overflow the counter to infinity.
const MAX_COMPUTE_UNITS_PER_REQUEST: f64 = 1e9;

#[derive(Clone, Debug, Default)]
pub struct RequestStats {
    /// Request counts by operation and `outcome` label.
    pub requests: BTreeMap<(Operation, &'static str), u64>,
    pub durations: BTreeMap<Operation, DurationHistogram>,
    /// `None` unless Azure bills this service's requests.
    pub compute_units: Option<f64>,
    /// The number of minutes, on Azure's clock, that contain a request which may have reached the service.
    pub active_minutes: u64,
    /// The same count since 00:00 UTC.
    pub active_minutes_today: u64,
    last_active_minute: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub struct DurationHistogram {
    pub count: u64,
    /// In seconds.
    pub sum: f64,
    /// Cumulative counts, one for each of [`DURATION_BOUNDS`].
    pub buckets: [u64; DURATION_BOUNDS.len()],
}

impl DurationHistogram {
    fn record_sample(&mut self, seconds: f64) {
        self.count += 1;
        self.sum += seconds;
        for (bucket, bound) in self.buckets.iter_mut().zip(DURATION_BOUNDS) {
            *bucket += u64::from(seconds <= bound);
        }
    }
}

impl RequestStats {
    pub fn is_billed(&self) -> bool {
        self.compute_units.is_some()
    }

    pub(crate) fn record_request(&mut self, summary: &RequestSummary, now: Time) {
        let key = (summary.operation, summary.outcome_label());
        *self.requests.entry(key).or_default() += 1;
        if !summary.may_have_arrived() {
            return;
        }
        self.durations
            .entry(summary.operation)
            .or_default()
            .record_sample(summary.duration.as_secs_f64());
        if let Some(units) = summary.compute_units {
            *self.compute_units.get_or_insert(0.0) += units.min(MAX_COMPUTE_UNITS_PER_REQUEST);
        }
        self.record_active_minute(now.floor(MINUTE));
    }

    fn record_active_minute(&mut self, minute: Time) {
        let previous = self.last_active_minute.replace(minute);
        if previous.is_none_or(|previous| previous.floor(DAY) != minute.floor(DAY)) {
            self.active_minutes_today = 0;
        }
        if previous != Some(minute) {
            self.active_minutes += 1;
            self.active_minutes_today += 1;
        }
    }
}
