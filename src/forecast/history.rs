//! Classifies the runs of an execution history by what they show about the indexer's normal cost.

use std::ops::Range;

use crate::model::{ExhaustionPeriods, HISTORY_LENGTH, Indexer, MAX_RUN_SECONDS, Run, RunOutcome};
use crate::time::{MINUTE, Time};

/// Duration minus `MAX_RUN_SECONDS`, in seconds, of a run that Azure ended at the limit.
const TIMEOUT_OFFSET_SECONDS: Range<f64> = -MINUTE..5.0 * MINUTE;
/// If most runs are shorter than this many seconds, a run that times out is a reindex.
const LONG_RUN_SECONDS: f64 = MAX_RUN_SECONDS / 4.0;
/// With fewer runs, timeouts may all belong to the initial index.
const MIN_ESTABLISHED_RUN_COUNT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunClass {
    /// A normal run, successful or not.
    Usable,
    /// Part of a full index: after a reset, at an indexer's creation, or too long for one run.
    Reindex,
    /// Rejected or cancelled by the quota.
    QuotaFailure,
    /// Failed for another cause before it processed any item.
    ImmediateFailure,
}

/// A finished run.
#[derive(Clone, Copy, Debug)]
pub struct ClassifiedRun {
    pub run: Run,
    pub class: RunClass,
    pub seconds: f64,
    /// Time since the start of the previous productive run, during which documents accumulated.
    pub gap_seconds: Option<f64>,
    /// Whether runs failed in that gap, so that this run processes their backlog.
    pub has_backlog: bool,
}

impl ClassifiedRun {
    pub fn is_timeout(&self) -> bool {
        is_timeout(self.seconds)
    }

    /// Whether the run got to process documents.
    pub fn is_productive(&self) -> bool {
        matches!(self.class, RunClass::Usable | RunClass::Reindex)
    }
}

/// A full index, which may take several runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reindex {
    /// Whether it starts with the indexer's first run.
    pub is_initial: bool,
    /// Total duration of its finished runs.
    pub seconds: f64,
}

/// One indexer's classified history. Reusing a value avoids an allocation per indexer.
#[derive(Debug, Default)]
pub struct RunHistory {
    /// Oldest first.
    pub entries: Vec<ClassifiedRun>,
    /// Whether `entries` begins with the indexer's first run.
    pub is_complete: bool,
    /// The latest full index that finished.
    pub finished_reindex: Option<Reindex>,
    /// A full index that is in progress, or that the next run will start.
    pub pending_reindex: Option<Reindex>,
    /// Start of the latest finished run that was neither a quota failure nor an immediate failure.
    pub last_productive_start: Option<Time>,
}

impl RunHistory {
    pub fn load_runs(&mut self, indexer: &Indexer, exhaustion_periods: &ExhaustionPeriods) {
        self.load_newest_runs(indexer, exhaustion_periods, usize::MAX);
    }

    /// Loads at most `run_limit` runs, not counting immediate failures.
    pub fn load_newest_runs(
        &mut self,
        indexer: &Indexer,
        exhaustion_periods: &ExhaustionPeriods,
        run_limit: usize,
    ) {
        let all_runs = indexer.runs();
        let first_omitted = all_runs
            .iter()
            .enumerate()
            .filter(|(_, run)| !run.is_immediate_failure())
            .nth(run_limit);
        let runs = first_omitted.map_or(all_runs, |(index, _)| &all_runs[..index]);
        self.is_complete =
            indexer.status.is_some() && first_omitted.is_none() && runs.len() < HISTORY_LENGTH;
        let long_run_count = runs
            .iter()
            .filter(|run| run.seconds() > Some(LONG_RUN_SECONDS))
            .count();
        let is_usually_short = 2 * long_run_count < runs.len();
        self.entries.clear();
        self.finished_reindex = None;
        self.last_productive_start = None;
        self.pending_reindex = self.is_complete.then_some(Reindex {
            is_initial: true,
            seconds: 0.0,
        });

        let mut has_backlog = false;
        for &run in runs.iter().rev() {
            if run.outcome() == RunOutcome::Reset {
                self.pending_reindex = Some(Reindex::default());
                continue;
            }
            let Some(seconds) = run.seconds() else {
                continue;
            };
            let is_timeout = is_timeout(seconds);
            // A backlog can take more than one run without being a full index.
            let is_backlog_timeout = is_timeout && has_backlog && self.pending_reindex.is_none();
            let class = if exhaustion_periods.is_quota_failure(&run) {
                RunClass::QuotaFailure
            } else if run.is_immediate_failure() {
                RunClass::ImmediateFailure
            } else if self.pending_reindex.is_some()
                || (is_timeout && is_usually_short && !is_backlog_timeout)
            {
                RunClass::Reindex
            } else {
                RunClass::Usable
            };
            if class == RunClass::Reindex || self.pending_reindex.is_some() {
                self.pending_reindex.get_or_insert_default().seconds += seconds;
            }
            let reindex_continues =
                is_timeout && (is_usually_short || runs.len() < MIN_ESTABLISHED_RUN_COUNT);
            if class == RunClass::Reindex && !reindex_continues {
                self.finished_reindex = self.pending_reindex.take();
            }
            let entry = ClassifiedRun {
                run,
                class,
                seconds,
                gap_seconds: self
                    .last_productive_start
                    .map(|previous| run.start - previous),
                has_backlog,
            };
            self.entries.push(entry);
            has_backlog = !entry.is_productive() || is_backlog_timeout;
            if entry.is_productive() {
                self.last_productive_start = Some(run.start);
            }
        }
    }

    /// Oldest first.
    pub fn iter_usable_runs(&self) -> impl DoubleEndedIterator<Item = &ClassifiedRun> + Clone {
        self.entries
            .iter()
            .filter(|entry| entry.class == RunClass::Usable)
    }
}

/// Whether Azure ended a run of `seconds` at the limit.
fn is_timeout(seconds: f64) -> bool {
    TIMEOUT_OFFSET_SECONDS.contains(&(seconds - MAX_RUN_SECONDS))
}
