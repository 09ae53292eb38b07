//! A timestamp on Azure's clock. The difference of two is signed seconds, as `f64` for forecast arithmetic.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

// In seconds.
pub const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 3_600.0;
pub const DAY: f64 = 86_400.0;

/// Milliseconds since the Unix epoch. Half the size of a `Timestamp`, which matters because every run stores one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const EPOCH: Self = Self(0);

    pub fn from_unix_seconds(seconds: f64) -> Self {
        Self::EPOCH + seconds
    }

    pub fn unix_seconds(self) -> f64 {
        self - Self::EPOCH
    }

    pub fn from_unix_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub fn unix_millis(self) -> i64 {
        self.0
    }

    /// The time since `earlier`, or zero if `earlier` is later.
    pub fn saturating_duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// The latest multiple of `step` seconds at or before this time. `floor(DAY)` is 00:00 UTC.
    pub fn floor(self, step: f64) -> Self {
        Self::from_unix_seconds((self.unix_seconds() / step).floor() * step)
    }

    /// The UTC hour, 0 to 23.
    pub fn hour(self) -> usize {
        (self.0.rem_euclid(86_400_000) / 3_600_000) as usize
    }

    /// The UTC day of the week, from 0 for Monday to 6 for Sunday.
    pub fn weekday(self) -> usize {
        // 1970-01-01 was a Thursday.
        (self.0.div_euclid(86_400_000) + 3).rem_euclid(7) as usize
    }

    pub fn is_weekend(self) -> bool {
        self.weekday() >= 5
    }

    pub fn to_timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(if self.0 < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }
}

fn to_millis(seconds: f64) -> i64 {
    // `round` is a library call on x86-64, and one forecast calls this function a million times.
    (seconds * 1e3 + 0.5_f64.copysign(seconds)) as i64
}

fn to_seconds(millis: i64) -> f64 {
    millis as f64 / 1e3
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<Timestamp>().map(Self::from)
    }
}

impl Add<f64> for Time {
    type Output = Self;

    fn add(self, seconds: f64) -> Self {
        Self(self.0.saturating_add(to_millis(seconds)))
    }
}

impl Sub<f64> for Time {
    type Output = Self;

    fn sub(self, seconds: f64) -> Self {
        self + -seconds
    }
}

impl Sub for Time {
    type Output = f64;

    fn sub(self, earlier: Self) -> f64 {
        to_seconds(self.0.saturating_sub(earlier.0))
    }
}

/// RFC 3339 in UTC, to the second.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.to_timestamp())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
