//! One reservation, and how it shrinks as its indexer's run is charged.

use crate::model::{Budget, HISTORY_LENGTH, Indexer, Run, RunOutcome, START_TOLERANCE_SECONDS};
use crate::store::ReservationRecord;
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Reservation {
    pub record: ReservationRecord,
    /// Whether the store lacks the current `record`.
    pub is_dirty: bool,
    pub phase: ReservationPhase,
    /// The seconds of the run that the service's remaining quota already reflects.
    charged_seconds: f64,
    /// The indexer's used seconds when the run was first observed.
    first_used_seconds: Option<f64>,
    /// Whether the run was observed to outlast the reservation. The forecast then estimates the rest.
    is_overrun: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReservationPhase {
    /// No run has been observed.
    Waiting,
    /// The run has started, and the remaining quota does not reflect all of it yet.
    Running(Run),
    /// Deleted by its caller. What the job can have used is held until the quota is read again.
    Released(Time),
    /// The run has ended and is charged. The record is kept until it expires, for idempotent retries.
    Ended,
}

impl Reservation {
    pub fn new(record: ReservationRecord) -> Self {
        Self {
            record,
            is_dirty: false,
            phase: ReservationPhase::Waiting,
            charged_seconds: 0.0,
            first_used_seconds: None,
            is_overrun: false,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(
            self.phase,
            ReservationPhase::Waiting | ReservationPhase::Running(_)
        )
    }

    pub fn is_released(&self) -> bool {
        matches!(self.phase, ReservationPhase::Released(_))
    }

    /// The seconds that the job may still take from the remaining quota.
    pub fn compute_outstanding_seconds(&self) -> f64 {
        let seconds = match self.phase {
            ReservationPhase::Waiting => self.record.seconds,
            ReservationPhase::Running(run) => run.seconds().unwrap_or(self.record.seconds),
            ReservationPhase::Released(time) => {
                self.record.seconds.min(time - self.record.created_at)
            }
            ReservationPhase::Ended => 0.0,
        };
        (seconds - self.charged_seconds).max(0.0)
    }

    /// The indexer whose current run this reservation stands for.
    pub fn get_covered_indexer(&self) -> Option<&str> {
        let is_covered = matches!(self.phase, ReservationPhase::Running(_)) && !self.is_overrun;
        self.record.indexer.as_deref().filter(|_| is_covered)
    }

    /// Follows the reserved run of `indexer`, and returns its start if it has one.
    pub fn track_run(&mut self, indexer: &Indexer, budget: Budget) -> Option<Time> {
        let status = indexer.status.as_ref()?;
        let later_runs = status
            .runs
            .iter()
            .take_while(|run| run.start >= self.record.earliest_start);
        let run = *later_runs
            .filter(|run| run.outcome() != RunOutcome::Reset)
            .last()?;
        if run.is_finished() && run.end().unwrap_or(status.read_at) <= budget.read_at {
            self.phase = ReservationPhase::Ended;
            return Some(run.start);
        }
        self.phase = ReservationPhase::Running(run);
        self.is_overrun = !run.is_finished()
            && status.read_at - run.start > self.record.seconds + START_TOLERANCE_SECONDS;
        let usage = status.usage.filter(|usage| usage.window == budget.window);
        if let Some(usage) = usage.filter(|_| !run.is_finished()) {
            let first_used_seconds = *self.first_used_seconds.get_or_insert(usage.seconds);
            let earlier_seconds = sum_finished_seconds(&status.runs, budget.window.start)
                .unwrap_or(first_used_seconds);
            let charged_seconds = (usage.seconds - earlier_seconds).min(status.read_at - run.start);
            // The remaining quota lacks what was charged after it was read.
            let unreflected_seconds = (status.read_at - budget.read_at).max(0.0);
            self.charged_seconds = self
                .charged_seconds
                .max(charged_seconds - unreflected_seconds);
        }
        Some(run.start)
    }
}

/// Sums the runs that ended after `window_start`. `None` if some have left the history.
fn sum_finished_seconds(runs: &[Run], window_start: Time) -> Option<f64> {
    if runs.len() >= HISTORY_LENGTH && runs.last()?.start > window_start {
        return None;
    }
    let todays_runs = runs.iter().filter(|run| run.end_or_start() > window_start);
    Some(todays_runs.filter_map(Run::seconds).sum())
}
