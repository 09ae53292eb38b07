//! Decides whether a job may start, for `wait` and the `budget` and `reservations` routes.
//!
//! `quota` checks Azure's remaining seconds, `headroom` subtracts what others need of them, and
//! `ledger` holds the reservations.

mod headroom;
mod ledger;
mod quota;
mod request;
mod reservation;

pub use headroom::Capacity;
pub use ledger::{Grant, ReservationLedger, ReserveError};
pub use quota::{QuotaDecision, decide_quota, is_reset_recent};
pub use request::{MAX_REQUEST_BYTES, ReservationRequest, ReservationRequestError};

use super::{ServiceState, ServiceView};
use crate::config::{Detail, Priority, ServiceOptions};
use crate::model::Budget;
use crate::time::Time;

/// The variants' snake-case names are the released values of `reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdmissionReason {
    Enough,
    NoQuota,
    /// The job exceeds the remaining quota.
    NotEnough,
    /// The job fits the remaining quota, but scheduled runs or reservations need it.
    NoHeadroom,
    NoFreshReading,
    NotReported,
    /// Only for a reservation: the initial scan has not finished, so the demand is unknown.
    ForecastPending,
    TooManyReservations,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Admission {
    pub reason: AdmissionReason,
    pub requested_seconds: f64,
    /// `None` unless it is fresh.
    pub budget: Option<Budget>,
    pub capacity: Option<Capacity>,
}

impl Admission {
    pub fn is_allowed(&self) -> bool {
        matches!(
            self.reason,
            AdmissionReason::Enough | AdmissionReason::NoQuota
        )
    }

    fn new(quota: QuotaDecision, capacity: Option<Capacity>, requested_seconds: f64) -> Self {
        let exceeds_capacity =
            capacity.is_some_and(|capacity| requested_seconds > capacity.available_seconds);
        let (reason, budget) = match quota {
            QuotaDecision::Sufficient(budget) if exceeds_capacity => {
                (AdmissionReason::NoHeadroom, Some(budget))
            }
            QuotaDecision::Sufficient(budget) => (AdmissionReason::Enough, Some(budget)),
            QuotaDecision::NoQuota(budget) => (AdmissionReason::NoQuota, Some(budget)),
            QuotaDecision::Insufficient(budget) => (AdmissionReason::NotEnough, Some(budget)),
            QuotaDecision::Expired => (AdmissionReason::NoFreshReading, None),
            QuotaDecision::NotReported => (AdmissionReason::NotReported, None),
        };
        Self {
            reason,
            requested_seconds,
            budget,
            capacity: budget.and(capacity),
        }
    }
}

/// Decides without reserving anything.
pub fn decide_admission(
    state: &ServiceState,
    options: &ServiceOptions,
    seconds: f64,
    priority: Priority,
    now: Time,
) -> Admission {
    let capacity = state
        .reservations
        .compute_capacity(state, options, priority, now);
    Admission::new(decide_quota(state, seconds, now), capacity, seconds)
}

/// Whether a job of `priority` must leave room for any indexer's runs.
pub fn needs_forecast(options: &ServiceOptions, priority: Priority) -> bool {
    let mut rules = options.policies.rules().iter();
    priority != Priority::High || rules.any(|rule| rule.policy.priority == Priority::High)
}

/// Whether the indexers are being read for the first time, so that a forecast will follow.
pub fn is_scan_pending(state: &ServiceState, detail: Detail) -> bool {
    // After a warm restart, the forecast precedes the end of the scan.
    let has_forecast = state
        .latest_forecast
        .as_ref()
        .is_some_and(|forecast| !forecast.indexers.is_empty());
    detail != Detail::Service && !state.is_settled() && !has_forecast
}

impl ServiceView<'_> {
    /// The capacity for a job of normal priority.
    pub(crate) fn compute_capacity(&self) -> Option<Capacity> {
        let ledger = &self.state.reservations;
        ledger.compute_capacity(self.state, self.options, Priority::Normal, self.now)
    }
}
