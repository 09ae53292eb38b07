//! One indexer: its definition, and its status as last read.

use std::sync::Arc;

use super::{ExhaustionPeriods, Run, RunErrorClass, RunOutcome, START_TOLERANCE_SECONDS, Window};
use crate::time::{DAY, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Indexer {
    pub definition: IndexerDefinition,
    /// `None` before the first read and after the status expires.
    pub status: Option<IndexerStatus>,
    /// Whether the latest attempt to read the status failed.
    pub unreadable: bool,
    /// When this process observed the indexer's creation, or a change of its schedule or `disabled`.
    pub changed_at: Option<Time>,
    /// When the exporter first listed the indexer. Its definition is known from then on.
    pub first_seen_at: Option<Time>,
    /// When the indexer was re-enabled, which restarts its schedule. `None` after a later change.
    pub enabled_at: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexerDefinition {
    pub name: Arc<str>,
    pub disabled: bool,
    pub schedule: Option<Schedule>,
    pub index: Option<Box<str>>,
    pub skillset: Option<Box<str>>,
    pub data_source: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    /// In seconds.
    pub interval: f64,
    pub start: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexerStatus {
    pub read_at: Time,
    /// Azure's top-level `status`: true for `running`, which does not mean that a run is in progress.
    pub healthy: Option<bool>,
    /// Whether the newest history entry other than a reset is in progress. Read it through [`Indexer::is_running`].
    pub executing: bool,
    /// May belong to a window that has ended: use [`Indexer::get_used_seconds`].
    pub usage: Option<IndexerUsage>,
    /// Newest first, without duplicates, including the run in progress.
    pub runs: Box<[Run]>,
    /// Failed items of the newest finished run.
    pub failed_item_count: Option<u32>,
    /// The most failed items of a run for which [`Run::is_recent_success`] held at `read_at`. It is not stored.
    pub recent_failed_item_count: u32,
    /// Why the newest finished run or some of its items failed. Read it through `ServiceView::get_error_class`.
    pub error_class: Option<RunErrorClass>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexerUsage {
    pub window: Window,
    pub seconds: f64,
}

impl Indexer {
    pub fn new(definition: IndexerDefinition, status: Option<IndexerStatus>) -> Self {
        Self {
            definition,
            status,
            unreadable: false,
            changed_at: None,
            first_seen_at: None,
            enabled_at: None,
        }
    }

    /// Replaces the definition. `changed_at` is recorded if the schedule or `disabled` differs.
    pub fn update_definition(&mut self, definition: IndexerDefinition, changed_at: Option<Time>) {
        let old = std::mem::replace(&mut self.definition, definition);
        if old.schedule != self.definition.schedule || old.disabled != self.definition.disabled {
            self.changed_at = changed_at;
            self.enabled_at = changed_at.filter(|_| old.disabled && !self.definition.disabled);
        }
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Seconds used in the window that contains `now`.
    pub fn get_used_seconds(&self, now: Time) -> Option<f64> {
        self.status
            .as_ref()?
            .usage
            .filter(|usage| usage.window.contains(now))
            .map(|usage| usage.seconds)
    }

    /// Newest first. Empty when the status is unknown.
    pub fn runs(&self) -> &[Run] {
        self.status.as_ref().map_or(&[], |status| &status.runs)
    }

    /// Whether a run was in progress when the status was read. False if the status is unknown.
    pub fn is_running(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.executing)
    }

    /// The run in progress. `None` unless [`Self::is_running`], and also if Azure reported no start time for it.
    pub fn find_active_run(&self) -> Option<&Run> {
        if !self.is_running() {
            return None;
        }
        // A reset marker can be newer than the run in progress.
        self.runs()
            .iter()
            .take(2)
            .find(|run| run.outcome() == RunOutcome::InProgress)
    }

    /// The runs that represent recent behaviour, newest first. Excludes resets.
    pub fn iter_recent_runs(&self) -> impl Iterator<Item = &Run> {
        const RECENT_RUN_COUNT: usize = 20;
        self.runs()
            .iter()
            .filter(|run| run.outcome() != RunOutcome::Reset)
            .take(RECENT_RUN_COUNT)
    }

    /// The newest history entry other than a reset.
    pub fn find_latest_run(&self) -> Option<&Run> {
        self.runs()
            .iter()
            .find(|run| run.outcome() != RunOutcome::Reset)
    }

    /// The first slot since the last run, or since the schedule changed. A slot inside a run is skipped, not missed.
    pub fn find_first_unserved_slot(&self) -> Option<Time> {
        if self.status.is_none() || self.is_running() {
            return None;
        }
        let served_until = self
            .find_latest_run()
            .map(|run| run.end_or_start().max(run.start + START_TOLERANCE_SECONDS));
        let slots = self.compute_slots()?;
        Some(
            served_until
                .max(self.changed_at)
                .map_or(slots.first, |since| slots.find_next(since)),
        )
    }

    /// The latest slot up to `time`, if no run has been observed for it.
    pub fn find_unserved_slot(&self, time: Time) -> Option<Time> {
        let first = self.find_first_unserved_slot()?;
        self.compute_slots()?
            .find_at_or_before(time)
            .filter(|&slot| slot >= first)
    }

    /// Newest first, without resets and the run in progress.
    pub fn iter_finished_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs().iter().filter(|run| run.is_finished())
    }

    /// Failed runs since the last success. Excludes runs rejected or cancelled by the quota.
    pub fn count_consecutive_failures(
        &self,
        exhaustion_periods: &ExhaustionPeriods,
    ) -> Option<usize> {
        let runs_since_success = self
            .iter_finished_runs()
            .take_while(|run| run.outcome() != RunOutcome::Success);
        self.status.as_ref().map(|_| {
            runs_since_success
                .filter(|run| run.is_failure() && !exhaustion_periods.is_quota_failure(run))
                .count()
        })
    }

    /// Whole seconds from the first missed slot to the last status read. Excludes slots in `exhaustion_periods`.
    pub fn compute_overdue_seconds(&self, exhaustion_periods: &ExhaustionPeriods) -> Option<f64> {
        let status = self.status.as_ref()?;
        let slots = self.compute_slots()?;
        let Some(mut slot) = self.find_first_unserved_slot() else {
            return Some(0.0);
        };
        match self.iter_finished_runs().next() {
            // Azure does not say whether rejected runs extend the interval, as failures do, by up to a day.
            Some(run) if exhaustion_periods.is_quota_failure(run) => {
                slot = slot.max(slots.find_next(run.end_or_start() + DAY))
            }
            // The creation time is unknown, so past slots may predate the indexer.
            None if self.changed_at.is_none() && slot < status.read_at => return None,
            _ => {}
        }
        while let Some((_, period_end)) = exhaustion_periods.find_containing(slot) {
            slot = slots.find_next(period_end);
        }
        Some((status.read_at - slot).max(0.0).floor())
    }
}
