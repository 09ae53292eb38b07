//! `GET /indexers('{name}')/search.status`.
//!
//! Every string that could hold customer data contains `customer-data`, so that tests can detect
//! leaks.

use hyper::StatusCode;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::run_error::{SimulatedError, format_document_key};
use super::{ErrorResponse, RequestContext, serialize_runtime};
use crate::simulator::indexer::HISTORY_CAPACITY;
use crate::simulator::{SimulatedOutcome, SimulatedRun, SimulatedService};
use crate::time::Time;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusBody<'a> {
    #[serde(rename = "@odata.context")]
    context: String,
    name: &'a str,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime: Option<Value>,
    last_result: Option<ExecutionResultBody<'a>>,
    execution_history: Vec<ExecutionResultBody<'a>>,
    limits: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExecutionResultBody<'a> {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_detail: Option<()>,
    error_message: Option<&'a str>,
    start_time: Timestamp,
    end_time: Option<Timestamp>,
    items_processed: u32,
    items_failed: u32,
    initial_tracking_state: Option<String>,
    final_tracking_state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<&'static str>,
    errors: Vec<Value>,
    warnings: Vec<Value>,
    metrics: (),
}

impl SimulatedService {
    /// Returns an indexer's `lastResult` and `executionHistory`.
    pub fn get_results(&self, name: &str) -> Option<(Option<SimulatedRun>, Vec<SimulatedRun>)> {
        let indexer = self.find_indexer(name)?;
        let active_run = indexer.get_active_run(self.now());
        let listed_run = active_run.filter(|_| self.options().lists_run_in_progress);
        let history: Vec<_> = listed_run
            .into_iter()
            .chain(indexer.history())
            .take(HISTORY_CAPACITY)
            .collect();
        Some((active_run.or(history.first().copied()), history))
    }
}

pub(super) fn render_status(context: &RequestContext, name: &str) -> Result<String, ErrorResponse> {
    let service = context.service;
    let (last_result, history) = service.get_results(name).ok_or_else(|| {
        ErrorResponse::new(
            StatusCode::NOT_FOUND,
            format!("No indexer with the name '{name}' was found."),
        )
    })?;
    let build_result = |run| build_execution_result(context, run, &history);
    let status = StatusBody {
        context: context.format_odata_context("Microsoft.Azure.Search.IndexerExecutionInfo"),
        name,
        status: "running",
        runtime: service
            .get_indexer_runtime(name)
            .filter(|_| context.includes_runtime())
            .map(serialize_runtime),
        last_result: last_result.map(build_result),
        execution_history: history.iter().copied().map(build_result).collect(),
        limits: json!({
            "maxRunTime": "PT2H",
            "maxDocumentExtractionSize": 1 << 27,
            "maxDocumentContentCharactersToExtract": 4_000_000,
        }),
    };
    Ok(serde_json::to_string(&status).expect("a status has only string keys"))
}

fn build_execution_result<'a>(
    context: &RequestContext<'a>,
    run: SimulatedRun,
    history: &[SimulatedRun],
) -> ExecutionResultBody<'a> {
    let service = context.service;
    // The stable versions have no `statusDetail` and no `mode`.
    let is_preview = context.version.name.ends_with("preview");
    let follows_reset = history
        .iter()
        .find(|entry| {
            **entry != run
                && entry.start <= run.start
                && entry.outcome != SimulatedOutcome::Rejected
        })
        .is_some_and(|entry| entry.outcome == SimulatedOutcome::Reset);
    let error = SimulatedError::from_run(run);
    let (status, error_message) = match run.outcome {
        SimulatedOutcome::InProgress => ("inProgress", None),
        SimulatedOutcome::Success => ("success", None),
        SimulatedOutcome::Reset => ("reset", None),
        SimulatedOutcome::Failed => ("transientFailure", error.map(SimulatedError::message)),
        SimulatedOutcome::Rejected | SimulatedOutcome::Cancelled => (
            "transientFailure",
            Some(&*service.options().quota_failure_text),
        ),
    };
    let build_warning = |index| json!({"key": format_document_key(run, index), "message": "The text of customer-data was truncated."});
    let has_tracking_state = !matches!(
        run.outcome,
        SimulatedOutcome::Reset | SimulatedOutcome::Rejected
    );
    ExecutionResultBody {
        status,
        status_detail: is_preview.then_some(()),
        error_message,
        start_time: run.start.to_timestamp(),
        end_time: run.end.map(Time::to_timestamp),
        items_processed: run.item_count,
        items_failed: run.failed_item_count,
        initial_tracking_state: (has_tracking_state && !follows_reset)
            .then(|| format_tracking_state(run.start)),
        final_tracking_state: run
            .end
            .filter(|_| has_tracking_state)
            .map(format_tracking_state),
        mode: is_preview.then_some("indexingAllDocs"),
        errors: error
            .map(|error| error.build_item_errors(run))
            .unwrap_or_default(),
        warnings: (0..(run.item_count / 200).min(3))
            .map(build_warning)
            .collect(),
        metrics: (),
    }
}

fn format_tracking_state(time: Time) -> String {
    format!(
        "{{\r\n  \"lastEnumerationStartTime\": \"{time:?}\",\r\n  \"nameHighWaterMark\": \"customer-data/z.pdf\"\r\n}}"
    )
}
