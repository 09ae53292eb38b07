//! `/api/v1/services/{name}/budget?seconds=N`, and the parts that the reservation routes share.

use std::time::Duration;

use hyper::StatusCode;
use hyper::header::RETRY_AFTER;
use serde::Serialize;
use tokio::time::timeout;

use super::query::QueryParameters;
use super::reservation_sync::restore_reservations;
use super::response::{self, HttpResponse};
use crate::config::{Priority, parse_duration, parse_enum};
use crate::poll::{Fleet, ServiceHandle};
use crate::service::ServiceState;
use crate::service::admission::{
    Admission, AdmissionReason, QuotaDecision, decide_admission, decide_quota, is_reset_recent,
    is_scan_pending,
};
use crate::time::{MINUTE, Time};

/// The `Retry-After` value, in seconds, while the remaining quota or the demand is unknown.
const UNKNOWN_QUOTA_RETRY_SECONDS: f64 = 10.0;
/// The `Retry-After` value, in seconds, for a refusal that the next poll can overturn.
const NEXT_POLL_RETRY_SECONDS: f64 = MINUTE;
/// A request waits this long for an initial scan that is about to finish.
const SCAN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
pub struct AdmissionBody<'a> {
    service: &'a str,
    allowed: bool,
    reason: AdmissionReason,
    requested_seconds: f64,
    remaining_seconds: Option<f64>,
    headroom_seconds: Option<f64>,
    reserved_seconds: Option<f64>,
    limit_seconds: Option<f64>,
    age_seconds: Option<f64>,
    window_end: Option<Time>,
    #[serde(rename = "problem")]
    poll_error: Option<&'static str>,
}

impl<'a> AdmissionBody<'a> {
    pub fn new(service: &'a str, state: &ServiceState, admission: &Admission, now: Time) -> Self {
        let Admission {
            budget, capacity, ..
        } = *admission;
        Self {
            service,
            allowed: admission.is_allowed(),
            reason: admission.reason,
            requested_seconds: admission.requested_seconds,
            remaining_seconds: budget.and_then(|budget| budget.remaining),
            headroom_seconds: capacity.and_then(|capacity| capacity.headroom_seconds),
            reserved_seconds: capacity.map(|capacity| capacity.reserved_seconds),
            limit_seconds: budget.and_then(|budget| budget.limit),
            age_seconds: budget.map(|budget| (now - budget.read_at).max(0.0)),
            window_end: budget.map(|budget| budget.window.end),
            poll_error: state
                .health
                .service_error
                .as_ref()
                .map(|error| error.kind.label()),
        }
    }
}

pub async fn serve_budget(
    fleet: &Fleet,
    handle: &ServiceHandle,
    query: &QueryParameters,
) -> HttpResponse {
    let reject = |message| response::build_json_error(StatusCode::BAD_REQUEST, message);
    if !query.has_only(&["seconds", "priority"]) {
        return reject("the only query parameters are `seconds` and `priority`, each at most once");
    }
    let Some(Ok(required)) = query.get("seconds").map(parse_duration) else {
        return reject(
            "the query parameter `seconds` must be the required runtime, as in ?seconds=600",
        );
    };
    let Ok(priority) = query
        .get("priority")
        .map_or(Ok(Priority::Normal), parse_enum)
    else {
        return reject("the query parameter `priority` must be low, normal or high");
    };
    prepare_decision(fleet, handle).await;
    let state = handle.get_state();
    let now = state.now();
    let admission = decide_admission(
        &state,
        &handle.service.options,
        required.as_secs_f64(),
        priority,
        now,
    );
    build_admission_response(&handle.service.name, &state, &admission, now)
}

/// Brings the reservations, the forecast and the remaining quota up to date, as far as that is quick.
pub async fn prepare_decision(fleet: &Fleet, handle: &ServiceHandle) {
    restore_reservations(&fleet.store, handle).await;
    let detail = fleet.settings.polling.detail;
    let max_unread_count =
        SCAN_TIMEOUT.as_secs_f64() * handle.service.options.max_requests_per_second;
    let is_scan_ending = |state: &ServiceState| {
        is_scan_pending(state, detail)
            && (state.snapshot.indexers.len() - state.count_read_indexers()) as f64
                <= max_unread_count
    };
    let mut states = handle.state.clone();
    let _ = timeout(
        SCAN_TIMEOUT,
        states.wait_for(|state| !is_scan_ending(state)),
    )
    .await;

    let state = handle.get_state();
    if decide_quota(&state, 0.0, state.now()) == QuotaDecision::Expired {
        handle.refresh().await;
    }
}

pub fn build_admission_response(
    service: &str,
    state: &ServiceState,
    admission: &Admission,
    now: Time,
) -> HttpResponse {
    use AdmissionReason::*;
    let status = match admission.reason {
        Enough | NoQuota => StatusCode::OK,
        NotEnough | NoHeadroom | TooManyReservations => StatusCode::TOO_MANY_REQUESTS,
        NoFreshReading | NotReported | ForecastPending => StatusCode::SERVICE_UNAVAILABLE,
    };
    let mut response =
        response::build_json(status, &AdmissionBody::new(service, state, admission, now));
    let retry_seconds = match (admission.reason, admission.budget) {
        (Enough | NoQuota, _) => return response,
        (NotEnough, Some(budget)) if !is_reset_recent(budget.window, now) => {
            budget.window.end - now
        }
        (NotEnough | NoHeadroom | TooManyReservations, _) => NEXT_POLL_RETRY_SECONDS,
        _ => UNKNOWN_QUOTA_RETRY_SECONDS,
    };
    response
        .headers_mut()
        .insert(RETRY_AFTER, (retry_seconds.ceil() as u64).into());
    response
}
