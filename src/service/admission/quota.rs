//! Compares a job with Azure's remaining seconds.

use crate::model::{Budget, QuotaSupport, Window};
use crate::service::ServiceState;
use crate::time::{HOUR, MINUTE, Time};

/// The maximum age, in seconds, of a budget on which a job is admitted.
const MAX_AGE_SECONDS: f64 = MINUTE;
/// How long after a window starts its counters may still be those of the previous one.
const MAX_COUNTER_LAG_SECONDS: f64 = HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuotaDecision {
    Sufficient(Budget),
    NoQuota(Budget),
    /// Holds until the window ends, or permanently if the job exceeds the limit.
    Insufficient(Budget),
    /// The budget is missing, older than `MAX_AGE_SECONDS`, or of a window that has ended.
    Expired,
    /// Azure's response does not include the remaining seconds.
    NotReported,
}

pub fn decide_quota(state: &ServiceState, required_seconds: f64, now: Time) -> QuotaDecision {
    let is_fresh = |read_at: Time| (now - read_at).abs() <= MAX_AGE_SECONDS;
    let Some(statistics) = &state.snapshot.statistics else {
        return QuotaDecision::Expired;
    };
    if statistics.budget.is_none() && state.health.last_success.is_some_and(is_fresh) {
        return QuotaDecision::NotReported;
    }
    let Some(budget) = state
        .snapshot
        .compute_budget(now)
        .filter(|budget| is_fresh(budget.read_at))
    else {
        return QuotaDecision::Expired;
    };
    match budget.remaining {
        // With 0 seconds remaining, Azure rejects even the shortest run.
        Some(remaining) if remaining >= required_seconds && !budget.is_exhausted() => {
            QuotaDecision::Sufficient(budget)
        }
        Some(_) => QuotaDecision::Insufficient(budget),
        None if statistics.quota == Some(QuotaSupport::Unlimited) => QuotaDecision::NoQuota(budget),
        None => QuotaDecision::NotReported,
    }
}

/// Whether the counters may still show the previous window, so that a shortage may end before the
/// next reset. Azure does not document that they reset together with the window.
pub fn is_reset_recent(window: Window, now: Time) -> bool {
    now < window.start + MAX_COUNTER_LAG_SECONDS
}
