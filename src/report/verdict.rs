//! Classifies a service and summarizes its state.

use std::cmp::Reverse;

use serde::Serialize;
use strum::IntoStaticStr;

use super::ServiceReport;
use super::labels::format_runtime;
use crate::config::Detail;
use crate::forecast::RiskLevel;
use crate::format::{format_duration, format_time_of_day};
use crate::model::{Budget, QuotaSupport};
use crate::service::ServiceView;
use crate::time::Time;

/// The exhaustion probability from which the text says "is likely to" instead of "may".
pub const LIKELY_PROBABILITY: f64 = 0.5;

/// Ordered by severity, most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
pub enum ServiceVerdict {
    Exhausted,
    #[strum(serialize = "At risk")]
    AtRisk,
    /// Polls fail, and there is no unexpired budget for this window.
    Unreadable,
    /// Close to the limit, with a probability of exhaustion below the risk threshold.
    Tight,
    #[strum(serialize = "Not reported")]
    NotReported,
    /// No request has failed, but Azure has not reported this window's budget yet.
    Pending,
    #[strum(serialize = "No forecast")]
    NoForecast,
    #[strum(serialize = "On track")]
    OnTrack,
    #[strum(serialize = "No quota")]
    NoQuota,
}

impl ServiceVerdict {
    pub(super) fn label(self) -> &'static str {
        self.into()
    }
}

/// Sorts the most severe service first. A service with errors ranks at least as `Unreadable`, because
/// its verdict may be stale.
pub fn compute_sort_key(service: &ServiceReport) -> impl Ord + use<> {
    let severity = if service.errors.is_empty() {
        service.verdict
    } else {
        service.verdict.min(ServiceVerdict::Unreadable)
    };
    let limit = service
        .view
        .budget
        .and_then(|budget| budget.estimate_limit());
    let usage = service.projected_seconds().or(service.used_seconds);
    let utilization_per_mille = usage
        .zip(limit)
        .map(|(usage, limit)| (1e3 * usage / limit) as u64);
    (
        severity,
        service.verdict,
        service.exhaustion_time(),
        Reverse(utilization_per_mille),
    )
}

/// Returns the verdict and its summary.
pub fn evaluate_service(view: &ServiceView, detail: Detail) -> (ServiceVerdict, String) {
    let Some(budget) = view.budget else {
        let (verdict, summary) = evaluate_missing_budget(view);
        return (verdict, summary.into());
    };
    let (verdict, mut summary) = evaluate_budget(view, budget, detail);
    if view.state.health.service_error.is_some() {
        let read_at = format_time_of_day(budget.read_at);
        summary += &format!(" That was at {read_at}; polls have failed since.");
    }
    (verdict, summary)
}

fn evaluate_missing_budget(view: &ServiceView) -> (ServiceVerdict, &'static str) {
    match view.quota() {
        _ if view.state.health.service_error.is_some() => (
            ServiceVerdict::Unreadable,
            "The service cannot be read, so its quota is unknown.",
        ),
        Some(QuotaSupport::NotReported) => (
            ServiceVerdict::NotReported,
            "This API version does not report indexer runtime. Remove api_version, or set a preview that does.",
        ),
        Some(_) => (
            ServiceVerdict::Pending,
            "The last reading is of a day that has ended. Azure has yet to confirm the reset.",
        ),
        None if view.state.health.is_up() => (
            ServiceVerdict::Pending,
            "Under the Reader role the quota is unknown until the service has an indexer.",
        ),
        None => (
            ServiceVerdict::Pending,
            "Waiting for Azure's first response.",
        ),
    }
}

fn evaluate_budget(view: &ServiceView, budget: Budget, detail: Detail) -> (ServiceVerdict, String) {
    if view.quota() == Some(QuotaSupport::Unlimited) {
        let summary = "This tier does not limit indexer runtime.";
        return (ServiceVerdict::NoQuota, summary.into());
    }
    let risk = view.forecast.and_then(|forecast| forecast.risk);
    let exhaustion_time = risk.and_then(|risk| risk.exhaustion);
    if budget.is_exhausted() {
        let summary = describe_exhaustion(exhaustion_time, budget.window.end, view.now);
        return (ServiceVerdict::Exhausted, summary);
    }
    let Some(risk) = risk else {
        let remaining = budget.remaining.map_or("unknown".into(), format_runtime);
        let explanation = explain_missing_forecast(view, detail);
        let summary = format!("Quota left: {remaining}. {explanation}");
        return (ServiceVerdict::NoForecast, summary);
    };
    let verdict = match risk.level {
        RiskLevel::OnTrack => return (ServiceVerdict::OnTrack, describe_headroom(view, budget)),
        RiskLevel::Tight => ServiceVerdict::Tight,
        RiskLevel::AtRisk | RiskLevel::Exhausted => ServiceVerdict::AtRisk,
    };
    let summary = match exhaustion_time {
        Some(time) => describe_risk(risk.probability, time, budget.window.end),
        None => "The quota may run out before the reset.".into(),
    };
    (verdict, summary)
}

fn describe_exhaustion(exhaustion_time: Option<Time>, reset_time: Time, now: Time) -> String {
    format!(
        "The quota ran out{}. No indexer runs until {}, in {}.",
        exhaustion_time
            .map(|time| format!(" at about {}", format_time_of_day(time)))
            .unwrap_or_default(),
        format_time_of_day(reset_time),
        format_duration(reset_time - now),
    )
}

fn describe_risk(probability: f64, exhaustion_time: Time, reset_time: Time) -> String {
    let likelihood = if probability >= LIKELY_PROBABILITY {
        "is likely to"
    } else {
        "may"
    };
    format!(
        "The quota {likelihood} run out at about {}, {} before the reset.",
        format_time_of_day(exhaustion_time),
        format_duration(reset_time - exhaustion_time),
    )
}

fn describe_headroom(view: &ServiceView, budget: Budget) -> String {
    match (budget.limit, view.get_projected_seconds()) {
        (Some(limit), Some(projected)) if limit > projected => format!(
            "The quota should last until the reset, with {} to spare.",
            format_runtime(limit - projected)
        ),
        _ => "The quota should last until the reset.".into(),
    }
}

fn explain_missing_forecast(view: &ServiceView, detail: Detail) -> String {
    let snapshot = &view.state.snapshot;
    let listed_count = snapshot.indexers.len();
    match view.count_read_indexers(detail) {
        _ if detail == Detail::Service => {
            "With detail = \"service\" there is no forecast until the history has a week.".into()
        }
        None => "The forecast follows once the indexers are listed and read.".into(),
        Some(read_count) if !snapshot.initial_scan_complete => format!(
            "The forecast follows once all indexers are read: {read_count} of {listed_count} so far."
        ),
        Some(read_count) if read_count < listed_count => format!(
            "There is no forecast while {} of {listed_count} indexers are unread.",
            listed_count - read_count
        ),
        Some(_) => "There is no forecast at present.".into(),
    }
}
