//! What the guard publishes for one service.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

use crate::config::GuardMode;
use crate::format::{format_count, format_duration};
use crate::time::Time;

/// Its lists include indexers that `include` and `exclude` hide, so outputs must filter the names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GuardState {
    /// Why an enabled guard makes no decision at present.
    pub inactive_reason: Option<GuardInactiveReason>,
    /// The indexers that the guard has postponed until the reset, or would have in `dry_run`. Sorted by name.
    pub postponed: Vec<PostponedIndexer>,
    /// By how many seconds the expected demand that the guard cannot postpone exceeds the remaining quota.
    pub shortfall_seconds: Option<f64>,
    /// Set from a failed write until a later one succeeds or none is needed.
    pub write_failure: Option<GuardWriteFailure>,
    /// Postponed indexers that still run on schedule. Includes those of `apply --today`, also with the guard off.
    pub ineffective_indexers: Vec<Arc<str>>,
    pub write_counts: BTreeMap<(GuardAction, GuardWriteOutcome), u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PostponedIndexer {
    pub name: Arc<str>,
    pub postponed_time: Time,
    pub next_run_time: Time,
    /// The runtime that was expected between `postponed_time` and the reset.
    pub saved_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GuardInactiveReason {
    #[error("the latest poll failed or is too old")]
    StaleData,
    #[error("there is no forecast of each indexer")]
    NoForecast,
    #[error("this tier has no quota")]
    NoQuota,
    #[error("the quota is already exhausted")]
    Exhausted,
    #[error("this service keeps running indexers whose startTime is in the future")]
    Ineffective,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GuardWriteFailure {
    /// A request's error kind, `conflict` or `store`.
    pub reason: &'static str,
    /// Safe to print. It names no indexer.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GuardAction {
    Postpone,
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum GuardWriteOutcome {
    Success,
    /// Not written, because the indexer is unsafe to write or somebody else has changed it.
    Skipped,
    Failure,
}

impl GuardState {
    pub fn sum_saved_seconds(&self) -> f64 {
        self.postponed
            .iter()
            .fold(0.0, |sum, indexer| sum + indexer.saved_seconds)
    }

    /// Whether an operator must act, because the guard cannot protect the quota.
    pub fn needs_attention(&self) -> bool {
        self.write_failure.is_some()
            || !self.ineffective_indexers.is_empty()
            || self.shortfall_seconds > Some(0.0)
    }

    /// Returns sentences that name no indexer, or `None` if the guard is off and there is nothing to report.
    pub fn format_summary(&self, mode: GuardMode) -> Option<String> {
        let mut sentences = Vec::new();
        if !self.ineffective_indexers.is_empty() {
            sentences.push(format!(
                "Postponing has no effect: {} still ran on schedule.",
                format_count(self.ineffective_indexers.len(), "postponed indexer")
            ));
        }
        if let Some(failure) = &self.write_failure {
            sentences.push(format!("The guard cannot write: {}", failure.detail));
        }
        let subject = match mode {
            GuardMode::Off => return (!sentences.is_empty()).then(|| sentences.join(" ")),
            GuardMode::DryRun => "The guard (dry run) would have",
            GuardMode::Enforce => "The guard has",
        };
        sentences.push(match self.postponed.len() {
            0 => format!("{subject} postponed nothing."),
            count => format!(
                "{subject} postponed {} until the reset, which saves {} of runtime.",
                format_count(count, "indexer"),
                format_duration(self.sum_saved_seconds())
            ),
        });
        if let Some(seconds) = self.shortfall_seconds.filter(|&seconds| seconds > 0.0) {
            sentences.push(format!(
                "What it may not postpone exceeds the quota by {}.",
                format_duration(seconds)
            ));
        }
        if let Some(reason) = self.inactive_reason {
            sentences.push(format!("It is inactive, because {reason}."));
        }
        Some(sentences.join(" "))
    }
}
