//! `GET /indexers('name')/search.status`.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::json::{BoundedList, Lenient, create_invalid_response_error, decode_json};
use super::run_error::classify_run_error;
use super::runtime::WireRuntime;
use crate::model::{
    Budget, HISTORY_LENGTH, IndexerStatus, IndexerUsage, RequestError, Run, RunErrorClass,
    RunOutcome,
};
use crate::time::Time;

const MAX_RUNS: usize = 1_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireStatus<'a> {
    #[serde(borrow)]
    status: Lenient<&'a str>,
    runtime: Option<WireRuntime>,
    last_result: Option<WireRun<'a>>,
    execution_history: Option<BoundedList<WireRun<'a>, MAX_RUNS>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireRun<'a> {
    #[serde(borrow)]
    status: Lenient<&'a str>,
    /// `None` if the field is absent, as in API version 2026-10-01.
    #[serde(borrow, deserialize_with = "deserialize_present")]
    status_detail: Option<Lenient<&'a str>>,
    initial_tracking_state: Option<IgnoredAny>,
    start_time: Lenient<Timestamp>,
    end_time: Lenient<Timestamp>,
    items_processed: Lenient<u32>,
    items_failed: Lenient<u32>,
    #[serde(borrow)]
    error_message: Option<&'a RawValue>,
    errors: Option<&'a RawValue>,
}

/// Distinguishes a field that is null from one that is absent.
fn deserialize_present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl WireRun<'_> {
    fn outcome(&self) -> RunOutcome {
        match self.status.0 {
            Some("inProgress") => RunOutcome::InProgress,
            Some("success") => RunOutcome::Success,
            Some("transientFailure") => RunOutcome::TransientFailure,
            Some("persistentFailure") => RunOutcome::PersistentFailure,
            Some("reset") => RunOutcome::Reset,
            _ => RunOutcome::Other,
        }
    }

    /// Whether this is a reset of selected documents or their permissions, which causes no full reindex.
    ///
    /// Without `statusDetail`, only the next of `entries` to run can tell: a full reset clears the tracking state.
    fn is_partial_reset<'a>(&self, entries: impl Iterator<Item = &'a WireRun<'a>>) -> bool {
        if self.outcome() != RunOutcome::Reset {
            return false;
        }
        if let Some(detail) = &self.status_detail {
            return matches!(detail.0, Some("resetDocs" | "resync"));
        }
        entries
            .filter(|entry| entry.outcome() != RunOutcome::Reset)
            .filter(|entry| entry.start_time.0 >= self.start_time.0)
            .min_by_key(|entry| entry.start_time.0)
            .is_some_and(|next_run| next_run.initial_tracking_state.is_some())
    }

    /// `None` unless the run or some of its items failed.
    fn classify_error(&self) -> Option<RunErrorClass> {
        let has_failed = matches!(
            self.outcome(),
            RunOutcome::TransientFailure | RunOutcome::PersistentFailure
        );
        let has_failed_items = self.items_failed.0.is_some_and(|count| count > 0);
        (has_failed || has_failed_items)
            .then(|| classify_run_error(self.error_message, self.errors))
    }

    fn to_run(&self) -> Option<Run> {
        let start = Time::from(self.start_time.0?);
        let end = self
            .end_time
            .0
            .map(Time::from)
            .filter(|&end| end >= start - 1.0);
        Some(Run::new(start, end, self.outcome(), self.items_processed.0))
    }
}

/// Returns the indexer's status and the service's budget. The budget has no `used`, because
/// `usedSeconds` in a status is the indexer's own usage.
pub fn decode_status(
    body: &[u8],
    read_at: Time,
) -> Result<(IndexerStatus, Option<Budget>), RequestError> {
    let wire: WireStatus = decode_json(body)?;
    if wire.status.0.is_none() && wire.runtime.is_none() && wire.execution_history.is_none() {
        return Err(create_invalid_response_error(
            "the JSON has no status, runtime or executionHistory",
        ));
    }
    let budget = wire
        .runtime
        .map(|runtime| runtime.to_budget(None, read_at))
        .transpose()?;

    let history = wire
        .execution_history
        .map(|history| history.0)
        .unwrap_or_default();
    let iter_all_entries = || wire.last_result.iter().chain(&history);
    let iter_entries =
        || iter_all_entries().filter(|entry| !entry.is_partial_reset(iter_all_entries()));
    let latest_outcome = iter_entries()
        .map(WireRun::outcome)
        .find(|&outcome| outcome != RunOutcome::Reset);
    let mut runs: Vec<_> = iter_entries()
        .filter_map(|entry| Some((entry.to_run()?, entry)))
        .collect();
    runs.sort_by_key(|(run, _)| std::cmp::Reverse(run.start));
    // The last result is usually the first entry of the history too.
    runs.dedup_by_key(|(run, _)| (run.start, run.outcome() == RunOutcome::Reset));
    runs.truncate(HISTORY_LENGTH + 1);

    let last_finished = runs
        .iter()
        .find(|(run, _)| run.is_finished())
        .map(|&(_, entry)| entry);
    let recent_successes = runs
        .iter()
        .filter(|(run, _)| run.is_recent_success(read_at));
    let recent_failed_item_counts = recent_successes.filter_map(|(_, entry)| entry.items_failed.0);
    let status = IndexerStatus {
        read_at,
        healthy: match wire.status.0 {
            Some("running") => Some(true),
            Some("error") => Some(false),
            _ => None,
        },
        executing: latest_outcome == Some(RunOutcome::InProgress),
        usage: budget.and_then(|budget| {
            Some(IndexerUsage {
                window: budget.window,
                seconds: budget.used?,
            })
        }),
        runs: runs.iter().map(|&(run, _)| run).collect(),
        failed_item_count: last_finished.and_then(|entry| entry.items_failed.0),
        recent_failed_item_count: recent_failed_item_counts.max().unwrap_or(0),
        error_class: last_finished.and_then(WireRun::classify_error),
    };
    let service_budget = budget.map(|budget| Budget {
        used: None,
        ..budget
    });
    Ok((status, service_budget))
}
