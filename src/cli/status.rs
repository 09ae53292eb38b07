//! `status`.

use std::fmt::Display;

use clap::Args;
use serde::Serialize;

use super::status_indexer::read_indexer_state;
use super::targets::Targets;
use super::{CliError, collect, print_line};
use crate::config::Settings;
use crate::format::escape_control_characters;
use crate::report::{IndexerDetail, Report, ServiceReport, ServiceVerdict};
use crate::service::{PollStage, ServiceView};

#[derive(Args)]
pub struct StatusArguments {
    /// Print JSON, with every indexer
    #[arg(long)]
    json: bool,
    /// Show one indexer: its last success, conditions, error class, usage and recent runs
    #[arg(long, value_name = "NAME")]
    indexer: Option<String>,
    /// Exit with 4 if a service is at risk or exhausted, and with 1 if its risk is unknown
    #[arg(long, conflicts_with = "indexer")]
    fail_on_risk: bool,
}

impl StatusArguments {
    fn print_report(&self, report: &(impl Display + Serialize)) -> Result<(), CliError> {
        if self.json {
            print_line(
                serde_json::to_string_pretty(report).expect("a report has only string keys"),
            )?;
        } else {
            print_line(report)?;
        }
        Ok(())
    }
}

pub async fn run_status(
    settings: &Settings,
    service_name: Option<&str>,
    arguments: StatusArguments,
) -> Result<(), CliError> {
    let targets = Targets::resolve(settings, service_name).await?;
    match &arguments.indexer {
        Some(name) => show_indexer(&targets, settings, name, &arguments).await,
        None => show_services(&targets, settings, &arguments).await,
    }
}

async fn show_services(
    targets: &Targets,
    settings: &Settings,
    arguments: &StatusArguments,
) -> Result<(), CliError> {
    let states = collect::collect_states(targets, settings).await;
    let mut report = Report::new(
        states.iter().map(|(service, state)| (&**service, &**state)),
        settings.polling.detail,
        None,
    );
    // Only `serve` runs the guard, so its decisions are unknown here.
    for service in &mut report.services {
        service.guard = None;
    }
    arguments.print_report(&report)?;

    let is_at_risk = |service: &ServiceReport| {
        matches!(
            service.verdict,
            ServiceVerdict::AtRisk | ServiceVerdict::Exhausted
        )
    };
    if arguments.fail_on_risk
        && let Some(names) = join_names(&report, is_at_risk)
    {
        return Err(CliError::AtRisk(names));
    }
    targets.require_complete_discovery()?;
    // One indexer's failure is reported, but does not change the exit status.
    let has_failed = |service: &ServiceReport| {
        service
            .errors
            .iter()
            .any(|error| error.operation != PollStage::Status.label())
    };
    if let Some(names) = join_names(&report, has_failed) {
        return Err(CliError::Failed(format!("could not read {names}")));
    }
    let is_risk_unknown = |service: &ServiceReport| {
        !matches!(
            service.verdict,
            ServiceVerdict::OnTrack | ServiceVerdict::Tight | ServiceVerdict::NoQuota
        )
    };
    if arguments.fail_on_risk
        && let Some(names) = join_names(&report, is_risk_unknown)
    {
        return Err(CliError::Failed(format!(
            "the risk of {names} is unknown; the summary says why"
        )));
    }
    Ok(())
}

/// The printable names of the services that satisfy `predicate`. `None` if there are none.
fn join_names(report: &Report, predicate: impl Fn(&ServiceReport) -> bool) -> Option<String> {
    let services = report.services.iter().filter(|service| predicate(service));
    let names: Vec<_> = services
        .map(|service| escape_control_characters(service.name))
        .collect();
    (!names.is_empty()).then(|| names.join(", "))
}

async fn show_indexer(
    targets: &Targets,
    settings: &Settings,
    name: &str,
    arguments: &StatusArguments,
) -> Result<(), CliError> {
    let service = targets.require_single_service()?;
    let state = read_indexer_state(targets, service, settings, name).await?;
    let Some(detail) = IndexerDetail::find(&ServiceView::from_service(service, &state), name)
    else {
        let [service, name] = [&service.name, name].map(escape_control_characters);
        return Err(CliError::Usage(format!(
            "{service} has no indexer named {name}, or include or exclude hides it; `status --json` lists them"
        )));
    };
    arguments.print_report(&detail)
}
