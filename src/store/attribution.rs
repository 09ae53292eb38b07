//! Reconciles one day's runs with Azure's counters.
//!
//! Runs are the primary source, split at midnight, because Azure does not document how it charges a run that crosses
//! midnight, and a counter misses whatever follows its last read. Counters add only what the runs cannot explain under
//! any way of charging: runs that left Azure's history unseen, and indexers that were never read.

use super::UsageTotals;
use crate::model::{START_TOLERANCE_SECONDS, Window};
use crate::time::{DAY, MINUTE, Time};

/// A counter read this soon after the reset may still be the previous day's.
const COUNTER_RESET_SECONDS: f64 = 20.0 * MINUTE;
/// Counters are whole seconds, so a smaller difference is rounding.
const ROUNDING_SECONDS: f64 = 1.0;

/// A `usedSeconds` value, which counts from 00:00 UTC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsageCounter {
    pub used_seconds: f64,
    pub read_at: Time,
}

impl UsageCounter {
    /// `None` unless `window` is a UTC day and `used_seconds` certainly belongs to it.
    pub fn from_reading(window: Window, used_seconds: f64, read_at: Time) -> Option<Self> {
        let is_utc_day =
            window.start == window.start.floor(DAY) && window.end == window.start + DAY;
        let is_settled = (window.start + COUNTER_RESET_SECONDS..window.end).contains(&read_at);
        (is_utc_day && is_settled).then_some(Self {
            used_seconds,
            read_at,
        })
    }

    pub fn keep_later(&mut self, other: Self) {
        if other.read_at > self.read_at {
            *self = other;
        }
    }
}

/// Accumulates one indexer's runs of one day.
pub struct IndexerLedger {
    day: Time,
    counter: Option<UsageCounter>,
    /// When the service's counter was read.
    service_read_at: Time,
    run_totals: UsageTotals,
    /// The most that the runs can have added to `counter`.
    max_counted_seconds: f64,
    /// The most that the runs can have added to the service's counter.
    max_charged_seconds: f64,
    /// The same, for the runs that `counter` may lack.
    max_uncounted_seconds: f64,
}

impl IndexerLedger {
    pub fn new(day: Time, counter: Option<UsageCounter>, service_read_at: Time) -> Self {
        Self {
            day,
            counter,
            service_read_at,
            run_totals: UsageTotals::default(),
            max_counted_seconds: 0.0,
            max_charged_seconds: 0.0,
            max_uncounted_seconds: 0.0,
        }
    }

    /// Adds a run that overlaps the day. It and its items count on the day of its start.
    pub fn add_run(&mut self, start: Time, end: Time, item_count: u32) {
        self.run_totals.used_seconds += end.min(self.day + DAY) - start.max(self.day);
        if start >= self.day {
            self.run_totals.run_count += 1;
            self.run_totals.item_count += u64::from(item_count);
        }
        let compute_elapsed =
            |time: Time| (end.min(time + START_TOLERANCE_SECONDS) - start).max(0.0);
        self.max_charged_seconds += compute_elapsed(self.service_read_at);
        if let Some(counter) = self.counter {
            self.max_counted_seconds += compute_elapsed(counter.read_at);
            let elapsed = compute_elapsed(self.service_read_at);
            if end > self.service_read_at + START_TOLERANCE_SECONDS {
                // Still in progress, so only the time between the two reads can have been charged.
                let read_gap = self.service_read_at - counter.read_at + START_TOLERANCE_SECONDS;
                self.max_uncounted_seconds += elapsed.min(read_gap.max(0.0));
            } else if end >= counter.read_at - START_TOLERANCE_SECONDS {
                self.max_uncounted_seconds += elapsed;
            }
        }
    }

    pub fn compute_totals(&self) -> UsageTotals {
        UsageTotals {
            used_seconds: self.run_totals.used_seconds + self.compute_missing_seconds(),
            ..self.run_totals
        }
    }

    /// The most that this indexer can have added to the service's counter.
    pub fn compute_max_explained_seconds(&self) -> f64 {
        let from_runs = self.max_charged_seconds + self.compute_missing_seconds();
        match self.counter {
            // The fraction that the counter dropped is in the service's counter.
            Some(counter) => {
                from_runs.min(counter.used_seconds + ROUNDING_SECONDS + self.max_uncounted_seconds)
            }
            None => from_runs,
        }
    }

    fn compute_missing_seconds(&self) -> f64 {
        self.counter.map_or(0.0, |counter| {
            compute_unexplained_seconds(counter.used_seconds, self.max_counted_seconds)
        })
    }
}

pub fn compute_unexplained_seconds(counter_seconds: f64, explained_seconds: f64) -> f64 {
    let difference = counter_seconds - explained_seconds;
    if difference >= ROUNDING_SECONDS {
        difference
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::HOUR;

    fn at_hour(hours: f64) -> Time {
        Time::EPOCH + DAY + hours * HOUR
    }

    /// Runs from 23:30 to 00:30 at both ends of the day, and a counter read at noon.
    fn compute_day(counter_seconds: f64) -> UsageTotals {
        let counter = UsageCounter {
            used_seconds: counter_seconds,
            read_at: at_hour(12.0),
        };
        let mut ledger = IndexerLedger::new(at_hour(0.0), Some(counter), at_hour(24.0));
        ledger.add_run(at_hour(-0.5), at_hour(0.5), 10);
        ledger.add_run(at_hour(23.5), at_hour(24.5), 20);
        ledger.compute_totals()
    }

    #[test]
    fn ledger_splits_runs_at_midnight_however_azure_charges_them() {
        let expected = UsageTotals {
            used_seconds: HOUR,
            run_count: 1,
            item_count: 20,
        };
        for counter_seconds in [0.0, HOUR / 2.0, HOUR] {
            assert_eq!(compute_day(counter_seconds), expected);
        }
    }

    #[test]
    fn ledger_adds_counter_excess_when_runs_are_missing() {
        assert_eq!(compute_day(HOUR + 0.5).used_seconds, HOUR);
        assert_eq!(compute_day(HOUR + 500.0).used_seconds, HOUR + 500.0);
    }

    #[test]
    fn counter_is_ignored_when_read_near_reset() {
        let window = Window {
            start: at_hour(0.0),
            end: at_hour(24.0),
        };
        let is_usable =
            |hours| UsageCounter::from_reading(window, 80_000.0, at_hour(hours)).is_some();
        assert_eq!(
            [0.1, 0.5, 23.99, 24.01].map(is_usable),
            [false, true, true, false]
        );
    }
}
