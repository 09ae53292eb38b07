//! The plan for a polled service, as text or JSON. The `plan` command and the `/plan` route share it.

mod document;
mod mitigation;
mod scenario;
mod schedules;

use std::sync::Arc;

pub(super) use document::{DocumentBlock, PlanDocument};
pub use mitigation::render_mitigation;
use mitigation::{summarize_mitigation, write_mitigation};
pub use scenario::Scenario;
pub use schedules::render_plan;
use schedules::{summarize_plan, write_plan};
use serde::Serialize;

use super::labels::format_date_time;
use crate::config::Service;
use crate::format::{escape_control_characters, format_count, format_duration};
use crate::model::{QuotaSupport, RequestError};
use crate::plan::{MitigationPlan, Plan, PlanTarget, compute_mitigation, compute_plan};
use crate::service::ServiceState;
use crate::time::Time;

/// The period that a plan covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanScope {
    /// Permanent schedule changes for a typical day.
    Daily,
    /// Temporary changes until the next quota reset.
    Today,
}

#[derive(Debug, thiserror::Error)]
#[error("no plan for {}: {cause}", escape_control_characters(.service_name))]
pub struct PlanError {
    pub service_name: String,
    pub cause: PlanErrorCause,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanErrorCause {
    #[error("{}\n{}", .0, .0.kind.remediation())]
    Request(RequestError),
    #[error(
        "the first read is at {read_count} of {listed_count} indexers; try again when it has ended"
    )]
    InitialScanIncomplete {
        read_count: usize,
        listed_count: usize,
    },
    #[error(
        "the quota window has ended and Azure does not report the next one yet; try again in a few minutes"
    )]
    WindowExpired,
    #[error("too many indexers cannot be read: {}\n{}", .0, .0.kind.remediation())]
    UnreadableIndexers(RequestError),
    #[error("the service does not report its remaining runtime; run `check` for the cause")]
    QuotaNotReported,
    #[error(
        "under the Reader role, the indexers' usage does not add up to a known limit, so other usage cannot be ruled \
         out; leave `serve` running for half an hour, or use a role that can read the service statistics"
    )]
    UnknownTotal,
}

#[derive(Serialize)]
pub struct PlanReport {
    name: String,
    /// With `created_time`, it lets `apply` refuse a saved plan that is for another service or is stale.
    endpoint: String,
    /// The time, on Azure's clock, that the plan is computed for.
    pub created_time: Time,
    /// Postponed indexers that still run on schedule.
    pub ineffective_indexers: Vec<Arc<str>>,
    #[serde(flatten)]
    pub content: PlanContent,
    #[serde(skip)]
    pub target: PlanTarget,
    /// Set if polling fails and the plan is based on earlier readings.
    #[serde(skip)]
    stale_warning: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum PlanContent {
    Daily(Plan),
    Today(MitigationPlan),
}

impl PlanReport {
    /// Fails unless `state` is current and complete.
    pub fn new(
        service: &Service,
        state: &ServiceState,
        scope: PlanScope,
        risk_threshold: f64,
    ) -> Result<Self, PlanError> {
        Self::for_target(PlanTarget::new(service, risk_threshold), state, scope)
    }

    /// Like [`Self::new`], for a target that may exclude indexers.
    pub fn for_target(
        target: PlanTarget,
        state: &ServiceState,
        scope: PlanScope,
    ) -> Result<Self, PlanError> {
        match check_state(state) {
            Ok(()) => Self::from_readings(target, state, scope, state.now()),
            Err(cause) => Err(PlanError {
                service_name: target.name,
                cause,
            }),
        }
    }

    /// Like [`Self::new`], but while polling fails it plans from the last readings and states their age.
    pub fn with_stale_fallback(
        service: &Service,
        state: &ServiceState,
        scope: PlanScope,
        risk_threshold: f64,
    ) -> Result<Self, PlanError> {
        let error = match Self::new(service, state, scope, risk_threshold) {
            Err(
                error @ PlanError {
                    cause: PlanErrorCause::Request(_),
                    ..
                },
            ) => error,
            result => return result,
        };
        let readings = state.before_outage.as_deref().unwrap_or(state);
        let now = state.now();
        // A plan for a day that has ended is of no use.
        let is_usable = readings.count_read_indexers() > 0
            && (scope == PlanScope::Daily || readings.snapshot.compute_budget(now).is_some());
        let Some(read_at) = readings.health.last_success.filter(|_| is_usable) else {
            return Err(error);
        };
        let target = PlanTarget::new(service, risk_threshold);
        let mut report = Self::from_readings(target, readings, scope, read_at).or(Err(error))?;
        report.stale_warning = Some(format!(
            "Azure cannot be read at present. This plan is as of {}, from readings that are {} old. \
             `apply` works once Azure responds again.",
            format_date_time(read_at),
            format_duration((now - read_at).max(0.0))
        ));
        Ok(report)
    }

    /// Plans as of `time`, even if polling fails at present. The caller must show the age of the readings.
    fn from_readings(
        target: PlanTarget,
        state: &ServiceState,
        scope: PlanScope,
        time: Time,
    ) -> Result<Self, PlanError> {
        let name = target.name.clone();
        match compute_content(state, &target, scope, time) {
            Ok(content) => Ok(Self {
                name,
                endpoint: target.endpoint.clone(),
                created_time: time,
                ineffective_indexers: state.guard.ineffective_indexers.clone(),
                content,
                target,
                stale_warning: None,
            }),
            Err(cause) => Err(PlanError {
                service_name: name,
                cause,
            }),
        }
    }

    /// Renders only the paragraphs that precede the tables.
    pub fn render_summary(&self) -> String {
        let mut document = self.start_document();
        let paragraphs = match &self.content {
            PlanContent::Daily(plan) => summarize_plan(plan, &self.target),
            PlanContent::Today(plan) => summarize_mitigation(plan, &self.target),
        };
        for paragraph in paragraphs {
            document.add_paragraph(paragraph);
        }
        document.into_string()
    }

    pub fn render_text(&self) -> String {
        self.build_document().into_string()
    }

    pub(super) fn build_document(&self) -> PlanDocument {
        let mut document = self.start_document();
        match &self.content {
            PlanContent::Daily(plan) => write_plan(&mut document, plan, &self.target),
            PlanContent::Today(plan) => write_mitigation(&mut document, plan, &self.target),
        }
        document
    }

    /// Returns a document that begins with the warnings, if there are any.
    fn start_document(&self) -> PlanDocument {
        let mut document = PlanDocument::default();
        if let Some(warning) = &self.stale_warning {
            document.add_warning(warning.clone());
        }
        if !self.ineffective_indexers.is_empty() {
            document.add_warning(format!(
                "postponing has no effect on this service: {} still ran on schedule. Disable indexers \
                 in Azure instead, and enable them again after the reset.",
                format_count(self.ineffective_indexers.len(), "postponed indexer")
            ));
            let names = self
                .ineffective_indexers
                .iter()
                .map(|name| [escape_control_characters(name)]);
            document.add_table(["INDEXER"], names);
        }
        document
    }

    pub fn render_json(services: &[Self]) -> String {
        #[derive(Serialize)]
        struct PlanList<'a> {
            services: &'a [PlanReport],
        }
        serde_json::to_string_pretty(&PlanList { services }).expect("a plan has only string keys")
    }
}

fn compute_content(
    state: &ServiceState,
    target: &PlanTarget,
    scope: PlanScope,
    now: Time,
) -> Result<PlanContent, PlanErrorCause> {
    if !state.snapshot.initial_scan_complete {
        return Err(PlanErrorCause::InitialScanIncomplete {
            read_count: state.count_read_indexers(),
            listed_count: state.snapshot.indexers.len(),
        });
    }
    let forecast = state.get_forecast(now);
    match scope {
        PlanScope::Daily => Ok(PlanContent::Daily(compute_plan(
            &state.snapshot,
            forecast,
            now,
            target,
        ))),
        PlanScope::Today => compute_mitigation(&state.snapshot, forecast, now, target)
            .map(PlanContent::Today)
            .ok_or_else(|| diagnose_missing_forecast(state, now)),
    }
}

/// Fails unless polling works.
fn check_state(state: &ServiceState) -> Result<(), PlanErrorCause> {
    let health = &state.health;
    let read_count = state.count_read_indexers();
    let status_error = health.status_error.as_ref().filter(|_| read_count == 0);
    let error = health
        .service_error
        .as_ref()
        .or(health.list_error.as_ref())
        .or(status_error);
    error.map_or(Ok(()), |error| Err(PlanErrorCause::Request(error.clone())))
}

fn diagnose_missing_forecast(state: &ServiceState, now: Time) -> PlanErrorCause {
    let quota = state
        .snapshot
        .statistics
        .as_ref()
        .and_then(|statistics| statistics.quota);
    if quota != Some(QuotaSupport::Applies) {
        PlanErrorCause::QuotaNotReported
    } else if state.snapshot.compute_budget(now).is_none() {
        PlanErrorCause::WindowExpired
    } else if let Some(error) = &state.health.status_error {
        PlanErrorCause::UnreadableIndexers(error.clone())
    } else if state.is_reader() {
        PlanErrorCause::UnknownTotal
    } else {
        PlanErrorCause::QuotaNotReported
    }
}
