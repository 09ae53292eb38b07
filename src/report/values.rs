//! Sorting and serialization of values that may be unknown.

use std::cmp::Ordering;

use serde::{Serialize, Serializer};

/// `None` sorts last.
pub fn compare_descending(a: Option<f64>, b: Option<f64>) -> Ordering {
    b.unwrap_or(f64::MIN).total_cmp(&a.unwrap_or(f64::MIN))
}

/// Serializes whole seconds as an integer, as Azure does: `41000` instead of `41000.0`.
pub fn serialize_seconds<S: Serializer>(
    seconds: &Option<f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match *seconds {
        Some(seconds) if seconds as i64 as f64 == seconds => {
            serializer.serialize_i64(seconds as i64)
        }
        seconds => seconds.serialize(serializer),
    }
}
