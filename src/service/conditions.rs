//! The one definition of an indexer's conditions, for the pages, the JSON and the alerting metrics.

use serde::{Serialize, Serializer};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::ServiceView;
use crate::model::{Indexer, MAX_RUN_SECONDS, QuotaSupport, Run, RunErrorClass, RunOutcome};
use crate::time::{DAY, MINUTE, Time};

/// An indexer is overdue this many seconds after a missed slot. Starts are routinely minutes late.
const MIN_OVERDUE_SECONDS: f64 = 30.0 * MINUTE;
/// Azure ends a run after this many seconds on the tiers without a quota.
const MAX_UNLIMITED_RUN_SECONDS: f64 = DAY;
/// The seconds that Azure may take to end a run that has reached its maximum duration.
const STUCK_GRACE_SECONDS: f64 = 15.0 * MINUTE;
/// A `startTime` further ahead than this many seconds is a placeholder, not a postponement.
const MAX_POSTPONEMENT_SECONDS: f64 = 366.0 * DAY;

/// Ordered by severity, most severe first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "snake_case")]
pub enum IndexerCondition {
    /// Azure's top-level status is `error`: the indexer needs intervention.
    Erroring,
    /// A run has failed since the last success, for a cause other than the quota.
    Failing,
    /// The run in progress is older than the tier allows.
    Stuck,
    /// The last run succeeded, but every item in it failed.
    AllItemsFailed,
    Overdue,
    /// No run has succeeded since a reset, so a full reindex is pending or in progress.
    Reset,
    /// The indexer has run before, and its schedule's `startTime` is in the future.
    Postponed,
}

impl IndexerCondition {
    pub fn label(self) -> &'static str {
        self.into()
    }

    /// Whether the index is going out of date without anyone having asked for that.
    pub fn is_fault(self) -> bool {
        !matches!(self, Self::Reset | Self::Postponed)
    }
}

/// A set of conditions. It is serialized as a list of labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConditionSet(u8);

impl ConditionSet {
    pub fn contains(self, condition: IndexerCondition) -> bool {
        self.0 & (1 << condition as u8) != 0
    }

    /// How many of `sets` contain each condition. Most severe first, without zeros.
    pub fn count_each(sets: impl Iterator<Item = Self> + Clone) -> Vec<(IndexerCondition, usize)> {
        let count_sets = |condition| sets.clone().filter(|set| set.contains(condition)).count();
        let counts = IndexerCondition::VARIANTS
            .iter()
            .map(|&condition| (condition, count_sets(condition)));
        counts.filter(|&(_, count)| count > 0).collect()
    }

    /// Most severe first.
    pub fn iter(self) -> impl Iterator<Item = IndexerCondition> {
        IndexerCondition::VARIANTS
            .iter()
            .copied()
            .filter(move |&condition| self.contains(condition))
    }
}

impl Serialize for ConditionSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl ServiceView<'_> {
    /// `None` if the indexer's status is unknown.
    pub fn detect_conditions(&self, indexer: &Indexer) -> Option<ConditionSet> {
        indexer.status.as_ref()?;
        let conditions = IndexerCondition::VARIANTS
            .iter()
            .filter(|&&condition| self.has_condition(indexer, condition));
        Some(ConditionSet(
            conditions.map(|&condition| 1 << condition as u8).sum(),
        ))
    }

    /// False if the indexer's status is unknown.
    pub fn has_condition(&self, indexer: &Indexer, condition: IndexerCondition) -> bool {
        let Some(status) = &indexer.status else {
            return false;
        };
        let last_run = indexer.iter_finished_runs().next();
        // A disabled indexer can still be run on demand. Once nobody does, its errors are history.
        let is_in_use = !indexer.definition.disabled
            || last_run.is_some_and(|run| self.now - run.end_or_start() < DAY);
        match condition {
            IndexerCondition::Erroring => is_in_use && status.healthy == Some(false),
            IndexerCondition::Failing => {
                is_in_use && indexer.count_consecutive_failures(&self.exhaustion_periods) > Some(0)
            }
            IndexerCondition::Stuck => indexer.find_active_run().is_some_and(|run| {
                status.read_at - run.start > self.max_run_seconds() + STUCK_GRACE_SECONDS
            }),
            IndexerCondition::AllItemsFailed => {
                let successful_run = last_run.filter(|run| run.outcome() == RunOutcome::Success);
                let item_count = successful_run.and_then(|run| run.item_count());
                is_in_use && item_count > Some(0) && status.failed_item_count >= item_count
            }
            IndexerCondition::Overdue => {
                indexer.compute_overdue_seconds(&self.exhaustion_periods)
                    >= Some(MIN_OVERDUE_SECONDS)
            }
            IndexerCondition::Reset => indexer
                .runs()
                .iter()
                .take_while(|run| run.outcome() != RunOutcome::Success)
                .any(|run| run.outcome() == RunOutcome::Reset),
            IndexerCondition::Postponed => self.get_postponement_end(indexer).is_some(),
        }
    }

    /// The next scheduled start of a postponed indexer.
    pub fn get_postponement_end(&self, indexer: &Indexer) -> Option<Time> {
        let start = indexer.definition.schedule?.start?;
        let is_ahead = self.now < start && start < self.now + MAX_POSTPONEMENT_SECONDS;
        (is_ahead && !indexer.definition.disabled && !indexer.runs().is_empty()).then_some(start)
    }

    /// Why the indexer's newest finished run, or some of its items, failed.
    pub fn get_error_class(&self, indexer: &Indexer) -> Option<RunErrorClass> {
        let last_run = indexer.iter_finished_runs().next()?;
        if self.exhaustion_periods.is_quota_failure(last_run) {
            return Some(RunErrorClass::Quota);
        }
        indexer.status.as_ref()?.error_class
    }

    /// The label of a run's result.
    pub fn classify_result(&self, run: &Run) -> &'static str {
        match run.outcome() {
            _ if self.exhaustion_periods.is_quota_failure(run) => "quota",
            RunOutcome::InProgress => "in_progress",
            RunOutcome::Success => "success",
            RunOutcome::TransientFailure => "transient_failure",
            RunOutcome::PersistentFailure => "persistent_failure",
            RunOutcome::Reset => "reset",
            RunOutcome::Other => "other",
        }
    }

    /// The duration after which Azure ends a run on this tier.
    pub fn max_run_seconds(&self) -> f64 {
        match self.quota() {
            Some(QuotaSupport::Applies) => MAX_RUN_SECONDS,
            _ => MAX_UNLIMITED_RUN_SECONDS,
        }
    }
}
