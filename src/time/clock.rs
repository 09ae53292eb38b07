//! Azure's time, set from `Date` headers and advanced by the monotonic clock and the time spent suspended.

use std::time::Duration;

use jiff::Timestamp;

use super::{Instant, MINUTE, SuspendDetector, Time};

/// `Date` has a resolution of one second, and Azure's front ends may differ slightly from each other.
const DATE_TOLERANCE: Duration = Duration::from_secs(2);
/// The smallest correction, in seconds, that counts as a clock jump.
const MIN_JUMP_SECONDS: f64 = MINUTE;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: ClockReading,
    /// False until the first `Date` header replaces the local time.
    is_synchronized: bool,
    /// The jump, in seconds, that the previous `Date` header indicated.
    previous_jump: Option<f64>,
    suspend_detector: SuspendDetector,
}

/// The effect of a `Date` header. A jump is in seconds, and positive if forward.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Synchronization {
    Agreed,
    /// The clock was not moved, because one header may be wrong. The next header can confirm the jump.
    UnconfirmedJump(f64),
    ConfirmedJump(f64),
}

/// One moment on both clocks. Timers use `instant`, so a jump in Azure's time cannot stall them.
#[derive(Clone, Copy, Debug)]
pub struct ClockReading {
    pub instant: Instant,
    pub time: Time,
}

impl ClockReading {
    /// The reading `duration` later, if Azure's clock does not jump.
    pub fn advance_by(self, duration: Duration) -> Self {
        Self {
            instant: self.instant + duration,
            time: self.time + duration.as_secs_f64(),
        }
    }

    /// The instant at which Azure's clock reaches `time`, or this reading's instant if it already has.
    pub fn compute_deadline(self, time: Time) -> Instant {
        self.instant + time.saturating_duration_since(self.time)
    }

    /// The seconds by which Azure's clock jumped between `earlier` and this reading, negative if backward. `None` if
    /// it did not jump.
    pub fn measure_jump_since(self, earlier: Self) -> Option<f64> {
        let expected = earlier.advance_by(self.instant - earlier.instant);
        Some(self.time - expected.time).filter(|seconds| seconds.abs() > MIN_JUMP_SECONDS)
    }
}

impl Default for Clock {
    /// Starts at the local time.
    fn default() -> Self {
        Self::starting_at(Timestamp::now().into())
    }
}

impl Clock {
    pub fn starting_at(time: Time) -> Self {
        Self {
            origin: ClockReading {
                instant: Instant::now(),
                time,
            },
            is_synchronized: false,
            previous_jump: None,
            suspend_detector: SuspendDetector::default(),
        }
    }

    pub fn now(&self) -> ClockReading {
        let mut now = self.origin.advance_by(self.origin.instant.elapsed());
        if let Some(suspension) = self.suspend_detector.measure_suspension() {
            now.time = now.time + suspension.as_secs_f64();
        }
        now
    }

    /// Sets the clock to a response's `date`, unless `request_duration` and rounding explain the difference. After the
    /// first call, a jump takes two consecutive dates that differ from the clock in the same direction.
    pub fn synchronize_date(&mut self, date: Time, request_duration: Duration) -> Synchronization {
        if let Some(suspension) = self.suspend_detector.take_suspension() {
            self.origin.time = self.origin.time + suspension.as_secs_f64();
        }
        let was_synchronized = std::mem::replace(&mut self.is_synchronized, true);
        let previous_jump = self.previous_jump.take();
        let correction = date - self.now().time;
        let max_date_age = (request_duration + DATE_TOLERANCE).as_secs_f64();
        if (-max_date_age..=0.0).contains(&correction) {
            return Synchronization::Agreed;
        }
        if !was_synchronized || correction.abs() <= MIN_JUMP_SECONDS {
            self.origin.time = self.origin.time + correction;
            return Synchronization::Agreed;
        }
        self.previous_jump = Some(correction);
        if previous_jump.is_none_or(|jump| jump.signum() != correction.signum()) {
            return Synchronization::UnconfirmedJump(correction);
        }
        self.origin.time = self.origin.time + correction;
        Synchronization::ConfirmedJump(correction)
    }
}

#[cfg(test)]
mod tests {
    use super::Synchronization::{Agreed, ConfirmedJump, UnconfirmedJump};
    use super::*;
    use crate::time::HOUR;

    const LATENCY: Duration = Duration::from_millis(100);

    fn create_noon_clock() -> (Clock, Time) {
        let noon: Time = "2027-01-05T12:00:00Z".parse().unwrap();
        let mut clock = Clock::default();
        assert_eq!(clock.synchronize_date(noon, LATENCY), Agreed);
        (clock, noon)
    }

    #[tokio::test(start_paused = true)]
    async fn clock_ignores_rounding() {
        let (mut clock, noon) = create_noon_clock();
        tokio::time::advance(Duration::from_millis(90_900)).await;
        assert_eq!(clock.synchronize_date(noon + 90.0, LATENCY), Agreed);
        assert_eq!(clock.now().time, noon + 90.9);
    }

    #[tokio::test(start_paused = true)]
    async fn clock_follows_confirmed_jump_in_both_directions() {
        for jump in [2.0 * HOUR, -2.0 * HOUR] {
            let (mut clock, noon) = create_noon_clock();
            let start = clock.now();
            assert_eq!(
                clock.synchronize_date(noon + jump, LATENCY),
                UnconfirmedJump(jump)
            );
            assert_eq!(
                clock.synchronize_date(noon + jump, LATENCY),
                ConfirmedJump(jump)
            );
            assert_eq!(clock.now().time, noon + jump);
            assert_eq!(clock.now().instant, start.instant);
            let measured = clock.now().measure_jump_since(start).unwrap();
            assert!((measured - jump).abs() <= 2.0, "{measured}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn clock_ignores_isolated_wrong_dates() {
        let (mut clock, noon) = create_noon_clock();
        for _ in 0..2 {
            assert_eq!(
                clock.synchronize_date(noon + HOUR, LATENCY),
                UnconfirmedJump(HOUR)
            );
            assert_eq!(clock.now().time, noon);
            assert_eq!(clock.synchronize_date(noon, LATENCY), Agreed);
        }
    }

    #[tokio::test]
    async fn clock_includes_time_spent_suspended() {
        let (mut clock, noon) = create_noon_clock();
        clock
            .suspend_detector
            .simulate_suspension(Duration::from_hours(8));
        let evening = noon + 8.0 * HOUR;
        assert!((clock.now().time - evening).abs() < MINUTE);
        assert_eq!(clock.synchronize_date(evening, LATENCY), Agreed);
        assert!((clock.now().time - evening).abs() < MINUTE);
    }
}
