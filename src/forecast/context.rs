//! What the projections of all indexers share.

use super::arrivals::FleetArrivals;
use super::charging::ChargingModel;
use super::timeline::Timeline;
use crate::model::{ExhaustionPeriods, Window};
use crate::time::Time;

/// Inputs that all indexers share.
pub struct ProjectionContext<'a> {
    pub now: Time,
    pub window: Window,
    /// The service's counter includes usage up to this time.
    pub counted_until: Time,
    /// If set, the runs after `counted_until` are projected as if the quota had not rejected them.
    pub is_exhausted: bool,
    pub max_run_seconds: f64,
    pub exhaustion_periods: &'a ExhaustionPeriods,
    pub charging: ChargingModel,
    pub arrivals: FleetArrivals,
}

/// The usage that the service's counter does not include yet.
pub struct PendingUsage {
    pub seconds: f64,
    /// From errors that are independent between indexers, in s².
    pub variance: f64,
    /// The part of `seconds` that rests on priors, whose errors are correlated between indexers.
    pub assumed_seconds: f64,
    pub timeline: Timeline,
}

impl PendingUsage {
    pub fn new(context: &ProjectionContext) -> Self {
        Self {
            seconds: 0.0,
            variance: 0.0,
            assumed_seconds: 0.0,
            timeline: Timeline::new(context.counted_until.min(context.now), context.window.end),
        }
    }
}

impl ProjectionContext<'_> {
    /// Returns the seconds from `start` to `end` that lie within the window.
    pub fn compute_overlap(&self, start: Time, end: Time) -> f64 {
        (end.min(self.window.end) - start.max(self.window.start)).max(0.0)
    }

    /// Returns the time at which Azure's run limit or the window ends a run that starts at `start`.
    pub fn compute_latest_end(&self, start: Time) -> Time {
        (start + self.max_run_seconds).min(self.window.end)
    }
}
