//! Detects a suspension of the host, during which the monotonic clock stops and the system clock does not.

use std::time::{Duration, SystemTime};

use super::Instant;

/// Smaller differences between the two clocks are corrections of the system clock. A larger forward correction is
/// taken for a suspension, which costs one extra poll and read.
const MIN_SUSPENSION: Duration = Duration::from_secs(30);

/// One reading of both clocks.
#[derive(Clone, Copy, Debug)]
pub struct SuspendDetector {
    instant: Instant,
    system_time: SystemTime,
}

impl Default for SuspendDetector {
    fn default() -> Self {
        Self {
            instant: Instant::now(),
            system_time: SystemTime::now(),
        }
    }
}

impl SuspendDetector {
    /// The time spent suspended since this detector was created.
    pub fn measure_suspension(&self) -> Option<Duration> {
        let system_elapsed = self.system_time.elapsed().ok()?;
        system_elapsed
            .checked_sub(self.instant.elapsed())
            .filter(|&suspension| suspension >= MIN_SUSPENSION)
    }

    /// Like [`Self::measure_suspension`], and restarts the measurement.
    pub fn take_suspension(&mut self) -> Option<Duration> {
        std::mem::take(self).measure_suspension()
    }

    #[cfg(test)]
    pub(crate) fn simulate_suspension(&mut self, duration: Duration) {
        self.system_time -= duration;
    }
}
