//! The body of a reservation request.

use serde::{Deserialize, Serialize};

use crate::config::Priority;
use crate::time::DAY;

pub const MAX_REQUEST_BYTES: usize = 4 << 10;
const MAX_SECONDS: f64 = 30.0 * DAY;
/// Azure allows 128 characters, and each can take four bytes.
const MAX_NAME_BYTES: usize = 512;
const MAX_KEY_BYTES: usize = 255;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationRequest {
    /// `None` to estimate it from the history of `indexer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexer: Option<String>,
    /// `None` for the priority that the policies give `indexer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<f64>,
    /// From the `Idempotency-Key` header.
    #[serde(skip)]
    pub idempotency_key: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReservationRequestError {
    #[error(r#"the body must be a JSON object such as {{"seconds": 1800}}"#)]
    NotAnObject,
    #[error("the body is invalid: {0}")]
    InvalidJson(#[from] serde_json::Error),
    #[error("the body needs `seconds`, or an `indexer` whose history gives them")]
    MissingSeconds,
    #[error("`{0}` must be above 0 and at most {MAX_SECONDS}")]
    OutOfRange(&'static str),
    #[error("`indexer` must be a name of 1 to {MAX_NAME_BYTES} bytes, without control characters")]
    InvalidIndexer,
    #[error("Idempotency-Key must be 1 to {MAX_KEY_BYTES} printable ASCII characters")]
    InvalidKey,
}

impl ReservationRequest {
    pub fn parse(
        body: &[u8],
        idempotency_key: Option<&[u8]>,
    ) -> Result<Self, ReservationRequestError> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        // serde would also accept an array of the fields' values.
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(ReservationRequestError::NotAnObject);
        }
        let request = Self {
            idempotency_key: idempotency_key.map(parse_idempotency_key).transpose()?,
            ..serde_json::from_slice(body)?
        };
        for (field, value) in [
            ("seconds", request.seconds),
            ("ttl_seconds", request.ttl_seconds),
        ] {
            if value.is_some_and(|seconds| seconds <= 0.0 || seconds > MAX_SECONDS) {
                return Err(ReservationRequestError::OutOfRange(field));
            }
        }
        match request.indexer.as_deref() {
            None if request.seconds.is_none() => Err(ReservationRequestError::MissingSeconds),
            Some(name)
                if !(1..=MAX_NAME_BYTES).contains(&name.len())
                    || name.contains(char::is_control) =>
            {
                Err(ReservationRequestError::InvalidIndexer)
            }
            _ => Ok(request),
        }
    }

    pub fn to_canonical_json(&self) -> String {
        serde_json::to_string(self).expect("the request is plain data")
    }
}

fn parse_idempotency_key(bytes: &[u8]) -> Result<String, ReservationRequestError> {
    let is_printable = bytes.iter().all(|byte| (b' '..=b'~').contains(byte));
    if !is_printable || !(1..=MAX_KEY_BYTES).contains(&bytes.len()) {
        return Err(ReservationRequestError::InvalidKey);
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}
