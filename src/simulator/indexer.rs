//! One simulated indexer: its start times, run durations and execution history.

use std::collections::VecDeque;

use fastrand::Rng;

use super::random::{sample_lognormal, sample_uniform};
use super::{FailureMode, IndexerSpec, SimulatorOptions};
use crate::time::{DAY, HOUR, MINUTE, Time};

/// The number of runs that Azure keeps in `executionHistory`.
pub(super) const HISTORY_CAPACITY: usize = 50;
/// Seconds after which Azure ends a run. The next run processes the remaining documents.
const MAX_RUN_DURATION: f64 = 2.0 * HOUR;
/// A count of consecutive failures, and the minimum seconds between scheduled runs from that
/// count on. The highest count is first.
const BACKOFF_STEPS: [(u32, f64); 2] = [(17, DAY), (5, 2.0 * HOUR)];

/// The true outcome of a run. The API reports `Failed`, `Rejected` and `Cancelled` identically.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimulatedOutcome {
    InProgress,
    Success,
    Failed,
    /// Did not start, because the quota was exhausted.
    Rejected,
    /// Was stopped, because the quota became exhausted.
    Cancelled,
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SimulatedRun {
    pub start: Time,
    pub end: Option<Time>,
    pub outcome: SimulatedOutcome,
    /// Includes the failed items.
    pub item_count: u32,
    pub failed_item_count: u32,
}

/// Whether the quota lets a run start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunAdmission {
    Accepted,
    Rejected,
}

/// A run in progress. Its end and outcome are sampled when it starts.
#[derive(Clone, Debug)]
struct ActiveRun {
    start: Time,
    end: Time,
    outcome: SimulatedOutcome,
    document_count: f64,
    /// Seconds before the first document is processed.
    setup_seconds: f64,
    /// Seconds to process every document, including the setup.
    required_seconds: f64,
}

#[derive(Clone, Debug)]
pub struct SimulatedIndexer {
    pub(super) spec: IndexerSpec,
    /// One generator per indexer, so that a change to one does not affect the samples of another.
    rng: Rng,
    history: VecDeque<SimulatedRun>,
    active_run: Option<ActiveRun>,
    /// Unprocessed documents at `backlog_updated_at`.
    backlog: f64,
    backlog_updated_at: Time,
    consecutive_failures: u32,
    next_scheduled_start: Option<Time>,
    next_trigger: Option<Time>,
    /// When the schedule was restarted by re-enabling. It overrides the phase of `spec.schedule`.
    restarted_at: Option<Time>,
}

impl SimulatedIndexer {
    pub(super) fn new(spec: IndexerSpec, seed: u64, now: Time, backlog: f64) -> Self {
        let mut indexer = Self {
            spec,
            rng: Rng::with_seed(seed),
            history: VecDeque::with_capacity(HISTORY_CAPACITY),
            active_run: None,
            backlog,
            backlog_updated_at: now,
            consecutive_failures: 0,
            next_scheduled_start: None,
            next_trigger: None,
            restarted_at: None,
        };
        indexer.schedule_next_start(now);
        indexer.schedule_next_trigger(now);
        indexer
    }

    pub fn spec(&self) -> &IndexerSpec {
        &self.spec
    }

    /// Finished runs and resets, newest first.
    pub fn history(&self) -> impl Iterator<Item = SimulatedRun> {
        self.history.iter().copied()
    }

    pub fn is_running(&self) -> bool {
        self.active_run.is_some()
    }

    /// Returns the run in progress, with the item counts that it has reached at `now`.
    pub fn get_active_run(&self, now: Time) -> Option<SimulatedRun> {
        let run = self.active_run.as_ref()?;
        let elapsed = now - run.start;
        let progress = if elapsed >= run.required_seconds - 1e-3 {
            1.0
        } else {
            let processing_seconds = (run.required_seconds - run.setup_seconds).max(1e-3);
            ((elapsed - run.setup_seconds) / processing_seconds).clamp(0.0, 1.0)
        };
        let items = run.document_count * progress;
        let failed_share = match self.spec.failure {
            Some(FailureMode::Items(share)) => share,
            _ => 0.0,
        };
        Some(SimulatedRun {
            start: run.start,
            end: None,
            outcome: SimulatedOutcome::InProgress,
            item_count: items as u32,
            failed_item_count: (items.floor() * failed_share).ceil() as u32,
        })
    }

    /// The end of the active run, or else the next start.
    pub(super) fn next_event_time(&self) -> Option<Time> {
        match &self.active_run {
            Some(run) => Some(run.end),
            None => self
                .next_scheduled_start
                .into_iter()
                .chain(self.next_trigger)
                .min(),
        }
    }

    /// A rejected run has a duration of zero.
    pub(super) fn start_run(&mut self, now: Time, admission: RunAdmission) {
        self.update_backlog(now);
        let spec = &self.spec;
        let is_rejected = admission == RunAdmission::Rejected;
        let duration_factor = spec.slowdown * sample_lognormal(&mut self.rng, spec.duration_sigma);
        let mut document_count = (self.backlog + 1e-6).floor();
        let setup_seconds = spec.fixed_seconds * duration_factor;
        let required_seconds =
            setup_seconds + document_count * spec.seconds_per_document * duration_factor;
        let (seconds, outcome) = match spec.failure {
            _ if is_rejected => (0.0, SimulatedOutcome::Rejected),
            Some(FailureMode::Immediate) => (
                sample_uniform(&mut self.rng, 0.1, 1.0),
                SimulatedOutcome::Failed,
            ),
            Some(FailureMode::MidRun(share)) if self.rng.f64() < share => (
                required_seconds * sample_uniform(&mut self.rng, 0.3, 0.9),
                SimulatedOutcome::Failed,
            ),
            _ => (required_seconds, SimulatedOutcome::Success),
        };
        if is_rejected || spec.failure == Some(FailureMode::Immediate) {
            document_count = 0.0;
        }
        self.active_run = Some(ActiveRun {
            start: now,
            end: now + seconds.min(MAX_RUN_DURATION),
            outcome,
            document_count,
            setup_seconds,
            required_seconds,
        });
    }

    /// Cancels the active run after a grace period of 0.5 to 5 minutes, unless it ends sooner.
    pub(super) fn cancel_run(&mut self, now: Time) {
        let deadline = now + sample_uniform(&mut self.rng, 0.5 * MINUTE, 5.0 * MINUTE);
        if let Some(run) = &mut self.active_run
            && run.end > deadline
        {
            run.end = deadline;
            run.outcome = SimulatedOutcome::Cancelled;
        }
    }

    pub(super) fn finish_run(
        &mut self,
        now: Time,
        options: &SimulatorOptions,
    ) -> Option<SimulatedRun> {
        let run = SimulatedRun {
            end: Some(now),
            outcome: self.active_run.as_ref()?.outcome,
            ..self.get_active_run(now)?
        };
        self.active_run = None;
        self.backlog -= f64::from(run.item_count);
        match run.outcome {
            SimulatedOutcome::Success => self.consecutive_failures = 0,
            SimulatedOutcome::Rejected | SimulatedOutcome::Cancelled
                if !options.quota_causes_back_off => {}
            _ => self.consecutive_failures += 1,
        }
        self.record_run(run);
        let backoff = BACKOFF_STEPS
            .iter()
            .find(|(failure_count, _)| self.consecutive_failures >= *failure_count)
            .map_or(0.0, |(_, seconds)| *seconds);
        if backoff > 0.0 || self.next_scheduled_start.is_some_and(|start| start <= now) {
            let backoff_end = run.start + (backoff - self.spec.max_start_delay - 1.0);
            self.schedule_next_start(now.max(backoff_end));
        }
        if self.next_trigger.is_some_and(|trigger| trigger <= now) {
            self.schedule_next_trigger(now);
        }
        Some(run)
    }

    pub(super) fn reset_state(&mut self, now: Time) {
        self.record_run(SimulatedRun {
            start: now,
            end: Some(now),
            outcome: SimulatedOutcome::Reset,
            item_count: 0,
            failed_item_count: 0,
        });
        self.backlog = self.spec.corpus_size;
        self.backlog_updated_at = now;
        self.consecutive_failures = 0;
        self.schedule_next_start(now);
    }

    /// A change to `schedule`, `disabled` or `failure` also ends a backoff.
    pub(super) fn edit_spec(&mut self, now: Time, edit: impl FnOnce(&mut IndexerSpec)) {
        self.update_backlog(now);
        let old = self.spec.clone();
        edit(&mut self.spec);
        let new = &self.spec;
        assert_eq!(old.name, new.name, "an indexer cannot be renamed");
        let disabled_changed = old.disabled != new.disabled;
        let triggers_changed = old.triggers_per_day != new.triggers_per_day;
        let schedule_changed = old.schedule != new.schedule;
        if disabled_changed || schedule_changed {
            self.restarted_at = (old.disabled && !new.disabled).then_some(now);
        }
        if disabled_changed || schedule_changed || old.failure != new.failure {
            self.consecutive_failures = 0;
            self.schedule_next_start(now);
        }
        if triggers_changed {
            self.schedule_next_trigger(now);
        }
    }

    /// Makes `startTime` show the restart of the schedule, if there was one.
    pub(super) fn rewrite_start_time(&mut self) {
        if let Some((schedule, restarted_at)) = self.spec.schedule.as_mut().zip(self.restarted_at) {
            schedule.start = schedule.start.max(restarted_at);
        }
    }

    /// Adds the documents that arrived since the last update.
    fn update_backlog(&mut self, now: Time) {
        let spec = &self.spec;
        let load = spec
            .load_profile
            .integrate_load(self.backlog_updated_at, now);
        let mut arrivals = spec.documents_per_day * load;
        if self.next_trigger == Some(now) && self.backlog_updated_at < now {
            arrivals += spec.documents_per_trigger;
        }
        self.backlog += arrivals * sample_lognormal(&mut self.rng, spec.arrival_sigma);
        self.backlog_updated_at = now;
    }

    fn schedule_next_start(&mut self, after: Time) {
        let schedule = self.spec.schedule.filter(|_| !self.spec.disabled);
        self.next_scheduled_start = schedule.map(|mut schedule| {
            if self.spec.ignores_future_start {
                schedule = schedule.extend_back_to(after);
            }
            schedule.start = self
                .restarted_at
                .map_or(schedule.start, |time| time.max(schedule.start));
            schedule.find_slot_after(after) + self.spec.max_start_delay * self.rng.f64()
        });
    }

    fn schedule_next_trigger(&mut self, after: Time) {
        let spec = &self.spec;
        self.next_trigger = (spec.triggers_per_day > 0.0).then(|| {
            spec.load_profile
                .sample_next_arrival(after, spec.triggers_per_day, &mut self.rng)
        });
    }

    fn record_run(&mut self, run: SimulatedRun) {
        self.history.truncate(HISTORY_CAPACITY - 1);
        self.history.push_front(run);
    }
}
