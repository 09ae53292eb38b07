//! Headroom: the remaining quota, less what running and scheduled indexers need until the reset,
//! less the open reservations. Expected on-demand runs are not subtracted: they are the callers.

use std::collections::HashSet;

use super::needs_forecast;
use super::reservation::Reservation;
use crate::config::{Priority, ServiceOptions};
use crate::forecast::{Forecast, IndexerForecast};
use crate::model::{Budget, Indexer, Run};
use crate::service::ServiceState;
use crate::time::{HOUR, MINUTE, Time};

/// The safety margin in standard deviations. It is wide because run durations have a long tail, and
/// because callers ask all day: a grant made at the forecast's lowest point cannot be taken back.
const MARGIN_STANDARD_DEVIATIONS: f64 = 7.0;
/// In a fleet of a few heavy indexers that margin would leave no headroom on a safe day. Beyond this
/// many seconds, it narrows to `MIN_MARGIN_STANDARD_DEVIATIONS`.
const WIDE_MARGIN_SECONDS: f64 = 3.0 * HOUR;
const MIN_MARGIN_STANDARD_DEVIATIONS: f64 = 3.0;
/// The relative standard deviation of errors that all indexers share, such as a busier day.
const SHARED_RELATIVE_ERROR: f64 = 0.025;
/// Late in the day few runs are left, and one outlier can exceed that margin. The allowance for it
/// is this many standard deviations, up to `MAX_OUTLIER_SECONDS`.
const OUTLIER_STANDARD_DEVIATIONS: f64 = 12.0;
const MAX_OUTLIER_SECONDS: f64 = 30.0 * MINUTE;
/// Bounds [`compute_downscale_correction`].
const MAX_DOWNSCALE_CORRECTION: f64 = 4.0;

/// In seconds, as seen by a job of one priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    pub reserved_seconds: f64,
    /// `None` without a forecast of the indexers.
    pub headroom_seconds: Option<f64>,
    /// The headroom or, where that is unknown, the remaining quota less the reservations.
    pub available_seconds: f64,
}

/// `None` if the remaining quota is unknown.
pub fn compute_capacity(
    state: &ServiceState,
    options: &ServiceOptions,
    reservations: &[Reservation],
    priority: Priority,
    now: Time,
) -> Option<Capacity> {
    let budget = state.snapshot.compute_budget(now)?;
    let remaining_seconds = budget.remaining?;
    let mut reserved_seconds = 0.0;
    let mut covered_indexers = HashSet::new();
    for reservation in reservations {
        if must_leave_room(priority, || reservation.record.priority) {
            reserved_seconds += reservation.compute_outstanding_seconds();
            covered_indexers.extend(reservation.get_covered_indexer());
        }
    }
    let demand_seconds = if needs_forecast(options, priority) {
        let is_protected =
            |name: &str| must_leave_room(priority, || options.get_policy(name).priority);
        // A forecast from the service's totals cannot tell scheduled runs from the callers' own.
        let has_schedules = |forecast: &&Forecast| {
            !forecast.indexers.is_empty()
                || (state.snapshot.initial_scan_complete && state.snapshot.indexers.is_empty())
        };
        let forecast = state.get_forecast(now).filter(has_schedules);
        let is_run_counted = |name: &str| {
            let indexer = state.snapshot.find_indexer(name);
            covered_indexers.contains(name)
                || indexer.is_some_and(|indexer| is_latest_run_charged(indexer, budget))
        };
        forecast.map(|forecast| estimate_demand(forecast, is_protected, is_run_counted))
    } else {
        Some(0.0)
    };
    let reserved_seconds = reserved_seconds.ceil();
    let committed_seconds = reserved_seconds + demand_seconds.unwrap_or(0.0).round();
    let available_seconds = (remaining_seconds - committed_seconds).max(0.0);
    Some(Capacity {
        reserved_seconds,
        headroom_seconds: demand_seconds.map(|_| available_seconds),
        available_seconds,
    })
}

/// The forecast can predate the status that shows the end of a run.
fn is_latest_run_charged(indexer: &Indexer, budget: Budget) -> bool {
    let end = indexer.find_latest_run().and_then(Run::end);
    end.is_some_and(|end| end <= budget.read_at)
}

/// A high-priority job leaves room only for high-priority work. Any other leaves room for all.
fn must_leave_room(priority: Priority, get_other_priority: impl FnOnce() -> Priority) -> bool {
    priority != Priority::High || get_other_priority() == Priority::High
}

/// Returns a high quantile of the seconds that the protected indexers need until the reset. The
/// active run is left out if `is_run_counted`: a reservation or the remaining quota includes it.
fn estimate_demand(
    forecast: &Forecast,
    is_protected: impl Fn(&str) -> bool,
    is_run_counted: impl Fn(&str) -> bool,
) -> f64 {
    let correction = compute_downscale_correction(forecast);
    let mut mean_seconds = 0.0;
    let mut variance = 0.0;
    let mut has_unread_indexer = false;
    for indexer in forecast
        .indexers
        .iter()
        .filter(|indexer| is_protected(&indexer.name))
    {
        let is_counted = indexer.running_seconds > 0.0 && is_run_counted(&indexer.name);
        let running_seconds = if is_counted {
            0.0
        } else {
            indexer.running_seconds
        };
        let seconds = running_seconds + correction * indexer.scheduled_seconds;
        mean_seconds += seconds;
        variance += scale_variance(indexer, seconds);
        has_unread_indexer |= !indexer.has_status;
    }
    // If every listed indexer is readable, the unattributed usage is that of jobs that create, run
    // and delete an indexer, and those are callers.
    if has_unread_indexer {
        mean_seconds += correction * forecast.unattributed.pending_seconds;
    }
    let outlier_seconds = (OUTLIER_STANDARD_DEVIATIONS * variance.sqrt()).min(MAX_OUTLIER_SECONDS);
    let standard_deviation = variance.sqrt().hypot(SHARED_RELATIVE_ERROR * mean_seconds);
    let margin_seconds = (MARGIN_STANDARD_DEVIATIONS * standard_deviation)
        .min(WIDE_MARGIN_SECONDS)
        .max(MIN_MARGIN_STANDARD_DEVIATIONS * standard_deviation);
    mean_seconds + margin_seconds + outlier_seconds
}

/// The forecast scales every indexer's future runs to agree with the service's history. Returns the
/// factor that undoes a reduction: a burst of callers causes one, and no scheduled run is shorter for it.
fn compute_downscale_correction(forecast: &Forecast) -> f64 {
    let indexer_seconds: f64 = forecast.indexers.iter().map(sum_pending_seconds).sum();
    let scaled_seconds = indexer_seconds + forecast.unattributed.pending_seconds;
    let unscaled_seconds = forecast.schedule_seconds.unwrap_or(scaled_seconds);
    (unscaled_seconds / scaled_seconds.max(1.0)).clamp(1.0, MAX_DOWNSCALE_CORRECTION)
}

/// Returns the variance of `seconds`, a part of the indexer's pending usage.
fn scale_variance(indexer: &IndexerForecast, seconds: f64) -> f64 {
    if seconds <= 0.0 {
        return 0.0;
    }
    indexer.variance * (seconds / sum_pending_seconds(indexer)).powi(2)
}

fn sum_pending_seconds(indexer: &IndexerForecast) -> f64 {
    indexer.running_seconds + indexer.scheduled_seconds + indexer.on_demand_seconds
}
