//! Runtime distributed over time, in fixed steps.

use crate::time::{DAY, MINUTE, Time};

const STEP_SECONDS: f64 = 5.0 * MINUTE;
/// Bounds the allocation, and so the longest window that has a forecast.
pub const MAX_TIMELINE_SECONDS: f64 = 2.0 * DAY;

/// Steps are counted back from `end`, so that their boundaries fall on round times.
pub struct Timeline {
    end: Time,
    steps: Vec<TimelineStep>,
}

#[derive(Clone, Copy, Default)]
struct TimelineStep {
    /// Usage rate at the start of the step minus the rate at its end.
    rate_change: f64,
    /// Runtime that those changes add within the step.
    seconds: f64,
}

impl Timeline {
    pub fn new(start: Time, end: Time) -> Self {
        let step_count =
            ((end - start).clamp(0.0, MAX_TIMELINE_SECONDS) / STEP_SECONDS) as usize + 1;
        Self {
            end,
            steps: vec![TimelineStep::default(); step_count],
        }
    }

    /// Adds `rate` seconds of runtime per second from `start` to `end`.
    pub fn add_usage(&mut self, start: Time, end: Time, rate: f64) {
        for (time, rate_change) in [(end, rate), (start, -rate)] {
            let offset = (self.end - time).max(0.0);
            let index = ((offset / STEP_SECONDS) as usize).min(self.steps.len() - 1);
            let step = &mut self.steps[index];
            step.rate_change += rate_change;
            step.seconds += rate_change * ((index + 1) as f64 * STEP_SECONDS - offset).max(0.0);
        }
    }

    /// Returns the runtime that remains after each step boundary, from `now` to the end.
    pub fn compute_remaining_curve(&self, now: Time) -> Vec<(Time, f64)> {
        let mut points = vec![(self.end, 0.0)];
        let mut rate = 0.0;
        let mut remaining_seconds = 0.0;
        for (index, step) in self.steps.iter().enumerate() {
            let step_start = self.end - (index + 1) as f64 * STEP_SECONDS;
            let step_usage = f64::max(rate * STEP_SECONDS + step.seconds, 0.0);
            if step_start <= now {
                // The earliest step contains usage only from the start of the timeline.
                let fraction = if index + 1 == self.steps.len() {
                    1.0
                } else {
                    1.0 - (now - step_start) / STEP_SECONDS
                };
                points.push((now, remaining_seconds + fraction * step_usage));
                break;
            }
            rate += step.rate_change;
            remaining_seconds += step_usage;
            points.push((step_start, remaining_seconds));
        }
        points.reverse();
        points
    }
}
