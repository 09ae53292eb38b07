//! The runtime of one quota window: the true usage, and the counters that the API reports.

use std::collections::BTreeMap;

use super::{ChargingMode, MidnightAttribution, Rounding, SimulatorOptions};
use crate::time::{DAY, Time};

/// A runtime object as the API reports it, in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RuntimeCounters {
    pub used: f64,
    /// Always the value for the whole service. Can be negative with `shows_overdraft`.
    pub remaining: Option<f64>,
    pub beginning: Time,
    pub ending: Time,
}

/// An indexer's `id` is its index in the service's indexer list.
#[derive(Clone, Debug)]
pub(super) struct UsageLedger {
    window_start: Time,
    /// Seconds charged for finished runs.
    finished_seconds: f64,
    finished_seconds_by_id: Vec<f64>,
    /// For each run in progress that is charged to this window, the time its charge starts.
    open_runs: BTreeMap<usize, Time>,
    /// The sum of those times in seconds since `window_start`, which makes the total usage O(1).
    open_offset_sum: f64,
}

impl UsageLedger {
    pub fn new(window_start: Time) -> Self {
        Self {
            window_start,
            finished_seconds: 0.0,
            finished_seconds_by_id: Vec::new(),
            open_runs: BTreeMap::new(),
            open_offset_sum: 0.0,
        }
    }

    pub fn window_start(&self) -> Time {
        self.window_start
    }

    pub fn open_run(&mut self, id: usize, start: Time) {
        self.open_runs.insert(id, start);
        self.open_offset_sum += start - self.window_start;
    }

    pub fn close_run(&mut self, id: usize, now: Time, rounding: Rounding) {
        let Some(start) = self.open_runs.remove(&id) else {
            return;
        };
        if self.open_runs.is_empty() {
            // Discards the accumulated floating-point error.
            self.open_offset_sum = 0.0;
        } else {
            self.open_offset_sum -= start - self.window_start;
        }
        let seconds = if rounding == Rounding::EachRunUp {
            (now - start).ceil()
        } else {
            now - start
        };
        if self.finished_seconds_by_id.len() <= id {
            self.finished_seconds_by_id.resize(id + 1, 0.0);
        }
        self.finished_seconds_by_id[id] += seconds;
        self.finished_seconds += seconds;
    }

    pub fn remove_indexer(&mut self, id: usize, now: Time, options: &SimulatorOptions) {
        self.close_run(id, now, options.rounding);
        let seconds = self
            .finished_seconds_by_id
            .get_mut(id)
            .map_or(0.0, std::mem::take);
        if !options.keeps_deleted_time {
            self.finished_seconds = (self.finished_seconds - seconds).max(0.0);
        }
    }

    pub fn open_next_window(&self, now: Time, attribution: MidnightAttribution) -> Self {
        let mut next = Self::new(self.window_start + DAY);
        for (&id, &start) in &self.open_runs {
            match attribution {
                MidnightAttribution::Split => next.open_run(id, now),
                MidnightAttribution::EndDay => next.open_run(id, start),
                MidnightAttribution::StartDay => {}
            }
        }
        next
    }

    /// Returns the true usage, including seconds that have not been charged yet.
    pub fn get_used_seconds(&self, now: Time) -> f64 {
        self.finished_seconds + self.open_runs.len() as f64 * (now - self.window_start)
            - self.open_offset_sum
    }

    fn get_charged_seconds(&self, now: Time, charging: ChargingMode) -> f64 {
        let open_seconds: f64 = self
            .open_runs
            .values()
            .map(|&start| compute_open_run_charge(start, now, charging))
            .sum();
        self.finished_seconds + open_seconds
    }

    pub fn get_indexer_charged_seconds(&self, id: usize, now: Time, charging: ChargingMode) -> f64 {
        let open_seconds = self
            .open_runs
            .get(&id)
            .map_or(0.0, |&start| compute_open_run_charge(start, now, charging));
        self.finished_seconds_by_id.get(id).unwrap_or(&0.0) + open_seconds
    }

    pub fn has_reached_limit(&self, limit: f64, now: Time, charging: ChargingMode) -> bool {
        let limit = limit - 1e-6;
        self.get_used_seconds(now) >= limit && self.get_charged_seconds(now, charging) >= limit
    }

    /// Returns the next time at which the counters can reach `limit` if no run starts or ends.
    pub fn predict_exhaustion(
        &self,
        limit: f64,
        now: Time,
        charging: ChargingMode,
    ) -> Option<Time> {
        if self.open_runs.is_empty() {
            return None;
        }
        let remaining = limit - self.get_used_seconds(now);
        let exhaustion = now + (remaining / self.open_runs.len() as f64).max(1e-3);
        match charging {
            ChargingMode::Continuous => Some(exhaustion),
            ChargingMode::Steps(step) => Some((exhaustion - 1e-3).floor(step) + step),
            ChargingMode::AtEnd => None,
        }
    }

    /// `used` is the value for the indexer `id`, or for the service if `id` is `None`.
    pub fn get_counters(
        &self,
        id: Option<usize>,
        now: Time,
        options: &SimulatorOptions,
    ) -> RuntimeCounters {
        let limit = options.tier.limit().map(f64::round);
        let max_used = limit
            .filter(|_| !options.shows_overdraft)
            .unwrap_or(f64::INFINITY);
        let round_and_clamp = |seconds: f64| {
            let rounded = match options.rounding {
                Rounding::Nearest => seconds.round(),
                Rounding::Down | Rounding::EachRunUp => (seconds + 1e-6).floor(),
            };
            rounded.min(max_used)
        };
        let service_used = round_and_clamp(self.get_charged_seconds(now, options.charging));
        RuntimeCounters {
            used: id.map_or(service_used, |id| {
                round_and_clamp(self.get_indexer_charged_seconds(id, now, options.charging))
            }),
            remaining: limit.map(|limit| limit - service_used),
            beginning: self.window_start,
            ending: self.window_start + DAY,
        }
    }
}

/// Returns the seconds charged at `now` for a run in progress since `start`.
fn compute_open_run_charge(start: Time, now: Time, charging: ChargingMode) -> f64 {
    match charging {
        ChargingMode::Continuous => now - start,
        ChargingMode::Steps(step) => (now.floor(step) - start).max(0.0),
        ChargingMode::AtEnd => 0.0,
    }
}
