//! A service's hourly usage over the last weeks, and what the forecast predicted for it.

use std::sync::Arc;

use super::{Budget, IndexerBaselines, LastSuccesses, Window};
use crate::time::{HOUR, MINUTE, Time};

pub const HOURS_PER_DAY: usize = 24;
pub const QUARTERS_PER_HOUR: usize = 4;
/// The usage between two readings is spread evenly over this many seconds at most. A longer gap
/// stays unobserved.
const MAX_READING_GAP_SECONDS: f64 = 2.0 * HOUR;
/// Longer than the longest poll interval that the exporter chooses.
const MAX_EXHAUSTION_DELAY_SECONDS: f64 = 20.0 * MINUTE;
/// An hour keeps the last projection made up to this many seconds after its start, so that the
/// projection is typical of the hour.
const PROJECTION_OFFSET_SECONDS: f64 = 31.0 * MINUTE;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UsageHistory {
    /// Oldest first. A day with no reading is absent. Shared, so that a clone copies no hours.
    pub days: Vec<Arc<UsageDay>>,
    /// The reading that the next one is compared with.
    pub last_reading: Option<Budget>,
    /// What each indexer usually uses on a day like today.
    pub indexer_baselines: Arc<IndexerBaselines>,
    pub last_successes: LastSuccesses,
}

/// One quota window.
#[derive(Clone, Debug, PartialEq)]
pub struct UsageDay {
    pub start: Time,
    /// The service's counter at the last reading. `None` if it was unknown.
    pub used_seconds: Option<f32>,
    pub limit_seconds: Option<f32>,
    /// The first reading with no quota left.
    pub exhausted_at: Option<Time>,
    /// Whether the last forecast was at risk. This is the state of the hysteresis.
    pub is_at_risk: bool,
    pub hours: [UsageHour; HOURS_PER_DAY],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsageHour {
    /// Runtime charged during `observed_seconds`.
    pub used_seconds: f32,
    /// The part of the hour that lies between two readings with quota left, from 0 to 3,600.
    pub observed_seconds: f32,
    /// `used_seconds` by quarter of the hour, rounded and saturating. Scheduled runs divide an hour
    /// unevenly, and in the same way each day.
    pub quarter_seconds: [u16; QUARTERS_PER_HOUR],
    /// The usage from the start of this hour to the reset, as the schedule model projected it.
    pub schedule_projection: Option<f32>,
}

impl UsageHistory {
    /// Eight weeks and the current day.
    pub const MAX_DAY_COUNT: usize = 57;

    pub fn find_day(&self, start: Time) -> Option<&UsageDay> {
        self.days
            .iter()
            .rfind(|day| day.start == start)
            .map(|day| &**day)
    }

    /// Adds what the store holds. Idempotent.
    pub fn merge_stored(&mut self, stored: &Self) {
        for day in &stored.days {
            self.merge_day(UsageDay::clone(day));
        }
        self.last_reading = self.last_reading.or(stored.last_reading);
        if stored.indexer_baselines.window_start.is_some() {
            self.indexer_baselines = stored.indexer_baselines.clone();
        }
        self.last_successes.merge(&stored.last_successes);
    }

    /// Adds a stored day. Idempotent.
    pub fn merge_day(&mut self, day: UsageDay) {
        match self.days.iter_mut().find(|known| known.start == day.start) {
            Some(known) => Arc::make_mut(known).merge_observations(&day),
            None => {
                self.insert_day(day);
                self.remove_old_days();
            }
        }
    }

    /// Records the usage since the previous reading. Ignores a reading that is not newer.
    pub fn record_budget(&mut self, budget: Budget) {
        let previous = self
            .last_reading
            .filter(|previous| previous.window == budget.window);
        if previous.is_some_and(|previous| budget.read_at <= previous.read_at) {
            return;
        }
        self.last_reading = Some(budget);
        let Some(day) = self.get_or_insert_day(budget.window) else {
            return;
        };
        day.used_seconds = budget.used.map(|seconds| seconds as f32);
        day.limit_seconds = budget.limit.map(|seconds| seconds as f32);
        if budget.is_exhausted() {
            day.exhausted_at.get_or_insert(budget.read_at);
        } else {
            // Quota is available again if the limit was raised.
            day.exhausted_at = None;
            let previous = previous.or_else(|| day.infer_initial_reading(budget));
            if let Some(previous) = previous
                && let Some(seconds) = compute_usage_between(previous, budget)
            {
                day.add_usage(previous.read_at, budget.read_at, seconds);
            }
        }
        self.remove_old_days();
    }

    /// Records the outputs of a forecast that later forecasts depend on. `schedule_seconds` is the
    /// schedule model's usage from `now` to the reset.
    pub fn record_prediction(&mut self, window: Window, now: Time, prediction: UsagePrediction) {
        let Some(day) = self.get_or_insert_day(window) else {
            return;
        };
        day.is_at_risk = prediction.is_at_risk;
        let elapsed = (now - window.start).max(0.0);
        if let Some(seconds) = prediction.schedule_seconds
            && day.exhausted_at.is_none()
            && let Some(hour) = day.hours.get_mut((elapsed / HOUR) as usize)
            && (hour.schedule_projection.is_none() || elapsed % HOUR <= PROJECTION_OFFSET_SECONDS)
        {
            hour.schedule_projection = Some(hour.used_seconds + seconds as f32);
        }
    }

    /// `None` for a window that is not one day long, which has no weekly pattern.
    fn get_or_insert_day(&mut self, window: Window) -> Option<&mut UsageDay> {
        if !window.is_one_day() {
            return None;
        }
        let index = match self.days.iter().rposition(|day| day.start == window.start) {
            Some(index) => index,
            None => self.insert_day(UsageDay::new(window.start)),
        };
        Some(Arc::make_mut(&mut self.days[index]))
    }

    /// Returns the index of the inserted day.
    fn insert_day(&mut self, day: UsageDay) -> usize {
        let index = self.days.partition_point(|known| known.start < day.start);
        self.days.insert(index, Arc::new(day));
        index
    }

    /// By count and not by age, so that one wrong date cannot erase the history.
    fn remove_old_days(&mut self) {
        let excess_count = self.days.len().saturating_sub(Self::MAX_DAY_COUNT);
        self.days.drain(..excess_count);
    }
}

/// The outputs of a forecast that later forecasts depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsagePrediction {
    /// The schedule model's usage until the reset. `None` in a forecast from totals alone.
    pub schedule_seconds: Option<f64>,
    pub is_at_risk: bool,
}

impl UsageDay {
    pub fn new(start: Time) -> Self {
        Self {
            start,
            used_seconds: None,
            limit_seconds: None,
            exhausted_at: None,
            is_at_risk: false,
            hours: [UsageHour::default(); HOURS_PER_DAY],
        }
    }

    /// Combines two records of the same day. The longer observation of each hour wins, so no usage
    /// is counted twice. The record that observed the later time decides `is_at_risk`.
    pub fn merge_observations(&mut self, other: &Self) {
        if other.find_latest_observation() >= self.find_latest_observation() {
            self.is_at_risk = other.is_at_risk;
        }
        if other.used_seconds > self.used_seconds {
            self.used_seconds = other.used_seconds;
        }
        self.limit_seconds = self.limit_seconds.or(other.limit_seconds);
        self.exhausted_at = self
            .exhausted_at
            .into_iter()
            .chain(other.exhausted_at)
            .min();
        for (hour, other_hour) in self.hours.iter_mut().zip(&other.hours) {
            let schedule_projection = hour.schedule_projection.or(other_hour.schedule_projection);
            if other_hour.observed_seconds > hour.observed_seconds {
                *hour = *other_hour;
            }
            hour.schedule_projection = hour.schedule_projection.or(schedule_projection);
        }
    }

    /// Returns `exhausted_at` if the day was observed until shortly before it. Otherwise that is
    /// only an upper bound.
    pub fn find_observed_exhaustion(&self) -> Option<Time> {
        let (index, observed_seconds) = self.find_latest_observation()?;
        let observed_until = self.start + (index as f64 * HOUR + f64::from(observed_seconds));
        self.exhausted_at
            .filter(|&time| time - observed_until <= MAX_EXHAUSTION_DELAY_SECONDS)
    }

    /// Returns the index of the last observed hour, and its observed seconds.
    fn find_latest_observation(&self) -> Option<(usize, f32)> {
        let index = self
            .hours
            .iter()
            .rposition(|hour| hour.observed_seconds > 0.0)?;
        Some((index, self.hours[index].observed_seconds))
    }

    /// The counters at the reset are known without a reading, if `budget` reports the limit or the
    /// tier has none. `None` if part of the day is already recorded.
    fn infer_initial_reading(&self, budget: Budget) -> Option<Budget> {
        self.find_latest_observation().is_none().then_some(Budget {
            used: Some(0.0),
            remaining: budget.limit,
            read_at: self.start,
            ..budget
        })
    }

    /// Spreads `seconds` evenly from `start` to `end`.
    fn add_usage(&mut self, start: Time, end: Time, seconds: f64) {
        const QUARTER_HOUR: f64 = HOUR / QUARTERS_PER_HOUR as f64;
        for index in 0..HOURS_PER_DAY * QUARTERS_PER_HOUR {
            let quarter_start = self.start + index as f64 * QUARTER_HOUR;
            let overlap = end.min(quarter_start + QUARTER_HOUR) - start.max(quarter_start);
            if overlap > 0.0 {
                let added_seconds = seconds * overlap / (end - start);
                let hour = &mut self.hours[index / QUARTERS_PER_HOUR];
                let quarter = &mut hour.quarter_seconds[index % QUARTERS_PER_HOUR];
                *quarter = quarter.saturating_add(added_seconds.round() as u16);
                hour.used_seconds += added_seconds as f32;
                hour.observed_seconds = (hour.observed_seconds + overlap as f32).min(HOUR as f32);
            }
        }
    }
}

/// `None` if the readings are too far apart or not comparable, as after a change of the limit or
/// when Azure subtracts a deleted indexer's usage.
fn compute_usage_between(earlier: Budget, later: Budget) -> Option<f64> {
    let is_comparable = later.read_at - earlier.read_at <= MAX_READING_GAP_SECONDS
        && earlier.limit == later.limit
        && !earlier.is_exhausted();
    // The remaining seconds are exact under the Reader role too.
    let seconds = match later.remaining {
        Some(remaining) => earlier.remaining? - remaining,
        None => later.used? - earlier.used?,
    };
    (is_comparable && seconds >= 0.0).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::DAY;

    const LIMIT: f64 = 10_000.0;

    fn build_reading(hour: f64, used: f64) -> Budget {
        let read_at = Time::from_unix_seconds(20_000.0 * DAY + hour * HOUR);
        let start = read_at.floor(DAY);
        Budget {
            window: Window {
                start,
                end: start + DAY,
            },
            used: Some(used),
            remaining: Some(LIMIT - used),
            limit: Some(LIMIT),
            read_at,
        }
    }

    fn record_readings(readings: impl IntoIterator<Item = Budget>) -> UsageHistory {
        let mut history = UsageHistory::default();
        for reading in readings {
            history.record_budget(reading);
        }
        history
    }

    fn record_day(readings: &[(f64, f64)]) -> UsageDay {
        let readings = readings
            .iter()
            .map(|&(hour, used)| build_reading(hour, used));
        UsageDay::clone(&record_readings(readings).days[0])
    }

    fn get_usage(day: &UsageDay, hour: usize) -> (f32, f32) {
        (
            day.hours[hour].used_seconds,
            day.hours[hour].observed_seconds,
        )
    }

    #[test]
    fn usage_is_split_at_hour_and_quarter_boundaries() {
        let day = record_day(&[(0.5, 100.0), (1.25, 400.0)]);
        assert_eq!(get_usage(&day, 0), (300.0, 3_600.0));
        assert_eq!(day.hours[0].quarter_seconds, [50, 50, 100, 100]);
        assert_eq!(get_usage(&day, 1), (100.0, 900.0));
    }

    #[test]
    fn usage_is_recorded_from_remaining_seconds_alone() {
        let readings = [(5.0, 100.0), (5.5, 400.0)].map(|(hour, used)| Budget {
            used: None,
            limit: None,
            ..build_reading(hour, used)
        });
        assert_eq!(
            get_usage(&record_readings(readings).days[0], 5),
            (300.0, 1_800.0)
        );
    }

    #[test]
    fn hours_stay_unobserved_after_gap_or_counter_decrease() {
        let day = record_day(&[(5.0, 100.0), (9.0, 900.0), (10.0, 500.0), (11.0, 600.0)]);
        assert!((0..10).all(|hour| get_usage(&day, hour) == (0.0, 0.0)));
        assert_eq!(get_usage(&day, 10), (100.0, 3_600.0));
    }

    #[test]
    fn repeated_or_older_reading_adds_nothing() {
        let day = record_day(&[
            (5.0, 0.0),
            (5.5, 100.0),
            (5.5, 100.0),
            (5.25, 50.0),
            (6.0, 200.0),
        ]);
        assert_eq!(get_usage(&day, 5), (200.0, 3_600.0));
    }

    #[test]
    fn hours_after_exhaustion_are_censored() {
        let day = record_day(&[(5.0, 0.0), (6.0, 9_000.0), (6.25, LIMIT), (8.0, LIMIT)]);
        assert_eq!(
            day.find_observed_exhaustion(),
            Some(day.start + 6.25 * HOUR)
        );
        assert!((6..24).all(|hour| get_usage(&day, hour) == (0.0, 0.0)));
    }

    #[test]
    fn exhaustion_time_is_unknown_after_gap() {
        let day = record_day(&[(5.0, 0.0), (6.0, 100.0), (15.0, LIMIT)]);
        assert_eq!(day.find_observed_exhaustion(), None);
    }

    #[test]
    fn merge_counts_no_usage_twice() {
        let mut day = record_day(&[(5.0, 0.0), (6.5, 300.0)]);
        let other = record_day(&[(5.5, 100.0), (7.0, 400.0)]);
        day.merge_observations(&other);
        day.merge_observations(&other);
        assert_eq!(
            [get_usage(&day, 5), get_usage(&day, 6)],
            [(200.0, 3_600.0); 2]
        );
    }

    #[test]
    fn history_keeps_newest_days() {
        let history = record_readings((0..70).map(|day| build_reading(f64::from(day) * 24.0, 0.0)));
        assert_eq!(history.days.len(), UsageHistory::MAX_DAY_COUNT);
        assert_eq!(
            history.days[0].start,
            build_reading(13.0 * 24.0, 0.0).read_at
        );
    }
}
