//! The times at which an indexer's schedule really starts runs.
//!
//! `startTime` does not always give them: Azure returns placeholder dates, restarts a schedule when
//! its indexer is re-enabled, and may ignore a start time in the future.

use super::{Indexer, Run, RunOutcome, START_TOLERANCE_SECONDS, Schedule};
use crate::time::{MINUTE, Time};

/// A run serves a slot if it starts within this many seconds, or half an interval, after it.
const MAX_START_DELAY_SECONDS: f64 = 5.0 * MINUTE;
/// Two runs share a phase if their distance is this close to a multiple of the interval.
const PHASE_TOLERANCE_SECONDS: f64 = 90.0;
/// The phase is inferred from this many latest runs, some of which may be on demand.
const PHASE_RUN_COUNT: usize = 6;
/// 9000-01-01T00:00:00Z. A later `startTime` is a placeholder, as is one before 1970.
const MAX_START_UNIX_SECONDS: f64 = 221_845_392_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slots {
    pub first: Time,
    /// In seconds.
    pub interval: f64,
}

impl Slots {
    /// The first slot later than `time`.
    pub fn find_next(self, time: Time) -> Time {
        self.find_at_or_before(time)
            .map_or(self.first, |slot| slot + self.interval)
    }

    pub fn find_at_or_before(self, time: Time) -> Option<Time> {
        (time >= self.first)
            .then(|| self.first + ((time - self.first) / self.interval).floor() * self.interval)
    }

    fn is_served_by(self, run: &Run) -> bool {
        self.find_at_or_before(run.start + START_TOLERANCE_SECONDS)
            .is_some_and(|slot| {
                run.start - slot <= MAX_START_DELAY_SECONDS.min(self.interval / 2.0)
            })
    }
}

impl Indexer {
    /// `None` for an indexer that is disabled or has no schedule. Observed starts override
    /// `startTime` when they consistently disagree with it.
    pub fn compute_slots(&self) -> Option<Slots> {
        let schedule = self
            .definition
            .schedule
            .filter(|_| !self.definition.disabled)?;
        let first = match self.find_declared_start(schedule) {
            Some(first) => self
                .find_observed_start(Slots {
                    first,
                    interval: schedule.interval,
                })
                .unwrap_or(first),
            None => self
                .iter_runs_since_change()
                .find(|run| self.repeats_phase(run, schedule.interval))
                .or_else(|| self.find_latest_run())
                .map_or(Time::EPOCH, |run| run.start),
        };
        Some(Slots {
            first,
            interval: schedule.interval,
        })
    }

    /// Whether `run` certainly started under the present schedule and `disabled` flag.
    pub fn is_under_current_definition(&self, run: &Run) -> bool {
        // Azure may start a run that was already queued when the definition changed.
        let known_since = self.changed_at.or(self.first_seen_at);
        known_since.is_some_and(|time| run.start > time + MINUTE)
    }

    /// The first slot according to the definition. `None` if it gives no phase.
    fn find_declared_start(&self, schedule: Schedule) -> Option<Time> {
        let start = schedule.start.filter(|&start| start >= Time::EPOCH);
        if start.is_some_and(|start| start.unix_seconds() > MAX_START_UNIX_SECONDS) {
            // Such a date also parks an indexer, which shows once a slot passes without a run.
            return start.filter(|_| !self.is_keeping_interval(schedule.interval));
        }
        match self.enabled_at {
            Some(enabled_at) if start < Some(enabled_at) => Some(enabled_at + schedule.interval),
            _ => start,
        }
    }

    /// The start of a recent run that sets another phase than `declared`.
    fn find_observed_start(&self, declared: Slots) -> Option<Time> {
        let latest_run = self.iter_runs_since_change().next()?;
        if latest_run.start + START_TOLERANCE_SECONDS < declared.first && self.enabled_at.is_none()
        {
            // Unless the run is known to be newer than `startTime`'s edit, the indexer was postponed.
            let ignores_start = self.is_under_current_definition(latest_run)
                && self.repeats_phase(latest_run, declared.interval);
            return ignores_start.then_some(latest_run.start);
        }
        let mut off_slot_runs = self
            .iter_runs_since_change()
            .take_while(|run| !declared.is_served_by(run));
        let newest_run = off_slot_runs.clone().next()?;
        off_slot_runs
            .find(|run| self.repeats_phase(run, declared.interval))
            .or_else(|| {
                self.follows_restart(newest_run, declared)
                    .then_some(newest_run)
            })
            .map(|run| run.start)
    }

    /// Whether an earlier recent run started a whole number of intervals before `run`.
    fn repeats_phase(&self, run: &Run, interval: f64) -> bool {
        let tolerance = PHASE_TOLERANCE_SECONDS.min(interval / 4.0);
        let runs = self
            .runs()
            .iter()
            .filter(|earlier| earlier.outcome() != RunOutcome::Reset);
        runs.take(PHASE_RUN_COUNT).any(|earlier| {
            let distance = run.start - earlier.start;
            let interval_count = (distance / interval).round();
            interval_count >= 1.0 && (distance - interval_count * interval).abs() <= tolerance
        })
    }

    /// Whether `run`, the latest, is the first after a restart of the schedule: a whole interval
    /// passed before it, and the declared slot after it was not served.
    fn follows_restart(&self, run: &Run, declared: Slots) -> bool {
        let previous_run = self.runs().iter().find(|earlier| earlier.start < run.start);
        let deadline = declared.find_next(run.end_or_start()) + MAX_START_DELAY_SECONDS;
        let is_slot_missed = !self.is_running()
            && self
                .status
                .as_ref()
                .is_some_and(|status| status.read_at > deadline);
        previous_run.is_some_and(|previous| run.start - previous.start >= declared.interval)
            && (is_slot_missed || self.enabled_at.is_some())
    }

    /// Whether the latest run is newer than the last change, and no slot has passed since it.
    fn is_keeping_interval(&self, interval: f64) -> bool {
        let Some((run, status)) = self
            .iter_runs_since_change()
            .next()
            .zip(self.status.as_ref())
        else {
            return false;
        };
        self.is_running()
            || status.read_at - run.end_or_start() < interval + MAX_START_DELAY_SECONDS
    }

    /// The latest runs since the last change of the definition, newest first.
    fn iter_runs_since_change(&self) -> impl Iterator<Item = &Run> + Clone {
        self.runs()
            .iter()
            .filter(|run| run.outcome() != RunOutcome::Reset)
            .take(PHASE_RUN_COUNT)
            .take_while(|run| Some(run.start) > self.changed_at)
    }
}
