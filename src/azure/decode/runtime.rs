//! The runtime object that statistics and statuses share.

use jiff::Timestamp;
use serde::Deserialize;

use super::json::create_invalid_response_error;
use crate::model::{Budget, RequestError, Window};
use crate::time::{DAY, Time};

/// The exclusive upper bound of decoded amounts. It keeps every sum of them finite.
const MAX_AMOUNT: f64 = 1e19;

/// Not lenient: a malformed `remainingSeconds` must not be read as a tier with no quota.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireRuntime {
    used_seconds: Option<f64>,
    remaining_seconds: Option<f64>,
    beginning_time: Option<Timestamp>,
    ending_time: Option<Timestamp>,
}

impl WireRuntime {
    pub fn to_budget(&self, limit: Option<f64>, read_at: Time) -> Result<Budget, RequestError> {
        // A window is a UTC day, so a missing bound follows from the other, or from the date.
        let end = self.ending_time.map(Time::from);
        let start = self
            .beginning_time
            .map(Time::from)
            .or(end.map(|end| end - DAY))
            .unwrap_or(read_at.floor(DAY));
        let window = Window {
            start,
            end: end.unwrap_or(start + DAY),
        };
        if !(1.0..=31.0 * DAY).contains(&(window.end - window.start)) {
            return Err(create_invalid_response_error(format!(
                "endingTime {} must be 1 s to 31 days after beginningTime {}",
                window.end, window.start
            )));
        }
        // A negative remainder means that the quota is exhausted.
        let remaining = validate_amount(self.remaining_seconds.map(|seconds| seconds.max(0.0)));
        if remaining.is_none() && self.remaining_seconds.is_some() {
            return Err(create_invalid_response_error(format!(
                "remainingSeconds must be less than {MAX_AMOUNT:e}"
            )));
        }
        Ok(Budget {
            window,
            used: validate_amount(self.used_seconds),
            remaining,
            limit,
            read_at,
        })
    }
}

/// Discards a count, size or duration that is negative or too large, and converts -0 to 0.
pub fn validate_amount(value: Option<f64>) -> Option<f64> {
    value
        .filter(|value| (0.0..MAX_AMOUNT).contains(value))
        .map(f64::abs)
}
