//! JSON serializers for the fields of a plan.

use serde::{Serialize, Serializer};

use crate::azure::update::ScheduleProperty;
use crate::model::Schedule;

/// Rounds to four decimal places.
pub fn serialize_rounded<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serialize_rounded_option(&Some(*value), serializer)
}

pub fn serialize_rounded_option<S: Serializer>(
    value: &Option<f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value
        .map(|value| (value * 1e4).round() / 1e4)
        .serialize(serializer)
}

/// Uses the format of the `schedule` property in an indexer definition.
pub fn serialize_schedule<S: Serializer>(
    schedule: &Schedule,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    ScheduleProperty::from(*schedule).serialize(serializer)
}
