//! Per-service state for the alert rules, which keeps their expressions short.

use std::io;

use super::encoder::{ExpositionWriter, encode_bool};
use crate::forecast::RiskLevel;
use crate::service::{DebouncedRisk, ServiceView};
use crate::time::{MINUTE, Time};

/// A poll is overdue after two intervals plus this many seconds, which allow for timeouts and retries.
const POLL_GRACE_SECONDS: f64 = 5.0 * MINUTE;

/// The name, the help text, and the function that computes the value.
type ServiceGauge = (&'static str, &'static str, fn(&ServiceView) -> Option<f64>);

const GAUGES: [ServiceGauge; 6] = [
    (
        "service_runtime_budget_seconds",
        "The limit or, under the Reader role, used plus remaining runtime.",
        |view| view.budget?.estimate_limit(),
    ),
    (
        "service_runtime_risk_level",
        "The verdict: 0 on track, 1 tight, 2 at risk, 3 exhausted.",
        |view| Some(encode_risk_level(view.forecast?.risk?.level)),
    ),
    (
        "service_at_risk_timestamp_seconds",
        "While at risk, the earliest recent estimate of exhaustion. 0 if not at risk, or exhausted.",
        encode_debounced_risk,
    ),
    (
        "service_exhausted_timestamp_seconds",
        "While the quota is exhausted, the earliest time at which it is known to have been.",
        |view| Some(find_exhausted_time(view)?.unix_seconds().round()),
    ),
    (
        "service_forecast_missing",
        "Whether there is no forecast, although quota is left and no request fails.",
        |view| encode_bool(is_forecast_missing(view)?),
    ),
    (
        "poll_deadline_timestamp_seconds",
        "When the next successful poll becomes overdue. 0 unless the latest poll succeeded.",
        |view| Some(compute_poll_deadline(view).map_or(0.0, |time| time.unix_seconds().round())),
    ),
];

pub fn write_families(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    for (name, help, value) in GAUGES {
        writer.write_service_gauge(views, name, help, value)?;
    }
    Ok(())
}

fn encode_risk_level(level: RiskLevel) -> f64 {
    match level {
        RiskLevel::OnTrack => 0.0,
        RiskLevel::Tight => 1.0,
        RiskLevel::AtRisk => 2.0,
        RiskLevel::Exhausted => 3.0,
    }
}

fn encode_debounced_risk(view: &ServiceView) -> Option<f64> {
    let forecast = view.forecast.filter(|forecast| forecast.risk.is_some())?;
    match view.state.risk_debounce.get_risk(forecast.window) {
        DebouncedRisk::NotAtRisk => Some(0.0),
        // Not 0, which after a restart would resolve the alert that the previous process raised.
        DebouncedRisk::Unconfirmed => None,
        DebouncedRisk::AtRisk(exhaustion) => Some(exhaustion.unix_seconds().round()),
    }
}

fn find_exhausted_time(view: &ServiceView) -> Option<Time> {
    let budget = view.budget.filter(|budget| budget.is_exhausted())?;
    let recorded_time = view
        .state
        .history
        .find_day(budget.window.start)
        .and_then(|day| day.exhausted_at);
    // Only run histories show when the quota ran out before this process first saw it.
    let inferred_time = view
        .forecast
        .filter(|forecast| !forecast.indexers.is_empty())
        .and_then(|forecast| forecast.risk)
        .filter(|risk| risk.level == RiskLevel::Exhausted)
        .and_then(|risk| risk.exhaustion);
    let earliest = [recorded_time, inferred_time]
        .into_iter()
        .flatten()
        .fold(budget.read_at, Time::min);
    Some(earliest.max(budget.window.start))
}

/// `None` while polls fail, and on a tier with no quota.
fn is_forecast_missing(view: &ServiceView) -> Option<bool> {
    let health = &view.state.health;
    let remaining_seconds = view.budget.filter(|_| health.is_up())?.remaining?;
    let has_error = health.list_error.is_some() || health.status_error.is_some();
    let has_forecast = view
        .forecast
        .is_some_and(|forecast| forecast.risk.is_some());
    Some(remaining_seconds > 0.0 && !has_error && !has_forecast)
}

fn compute_poll_deadline(view: &ServiceView) -> Option<Time> {
    let health = &view.state.health;
    let last_success = health.last_success.filter(|_| health.is_up())?;
    Some(last_success + 2.0 * health.interval.as_secs_f64() + POLL_GRACE_SECONDS)
}
