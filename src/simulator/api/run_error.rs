//! The `errorMessage` and `errors` of a run. Every text contains `customer-data`, so that tests can
//! detect leaks.

use serde_json::{Value, json};

use crate::simulator::{SimulatedOutcome, SimulatedRun};

/// A run that fails within this many seconds, with no items, has not reached its data source.
const MAX_CONNECT_SECONDS: f64 = 1.0;
const MAX_LISTED_ERRORS: u32 = 10;

/// The cause that the API reports for a failure other than the quota's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimulatedError {
    /// From `FailureMode::Immediate`.
    DataSourceAccess,
    /// From `FailureMode::MidRun`.
    SkillThrottled,
    /// From `FailureMode::Items`.
    DocumentExtraction,
}

impl SimulatedError {
    pub fn from_run(run: SimulatedRun) -> Option<Self> {
        let is_immediate = run.item_count == 0 && run.end <= Some(run.start + MAX_CONNECT_SECONDS);
        match run.outcome {
            SimulatedOutcome::Failed if is_immediate => Some(Self::DataSourceAccess),
            SimulatedOutcome::Failed => Some(Self::SkillThrottled),
            _ => (run.failed_item_count > 0).then_some(Self::DocumentExtraction),
        }
    }

    pub(super) fn message(self) -> &'static str {
        match self {
            Self::DataSourceAccess => "The container customer-data could not be read.",
            Self::SkillThrottled => "Could not execute skill customer-data.",
            Self::DocumentExtraction => "Unreadable customer-data.",
        }
    }

    pub(super) fn build_item_errors(self, run: SimulatedRun) -> Vec<Value> {
        let (count, name, details) = match self {
            Self::DataSourceAccess => return Vec::new(),
            Self::SkillThrottled => (
                1,
                "Enrichment.WebApiSkill.customer-data",
                "The response for customer-data had status 'TooManyRequests'.",
            ),
            Self::DocumentExtraction => (
                run.failed_item_count,
                "DocumentExtraction.azureblob.customer-data",
                "The customer-data is encrypted.",
            ),
        };
        let build_error = |index| {
            json!({
                "key": format_document_key(run, index),
                "statusCode": 400,
                "name": name,
                "errorMessage": self.message(),
                "details": details,
            })
        };
        (0..count.min(MAX_LISTED_ERRORS)).map(build_error).collect()
    }
}

pub(super) fn format_document_key(run: SimulatedRun, index: u32) -> String {
    format!("customer-data/{:.0}-{index}.pdf", run.start.unix_seconds())
}
