//! `plan`.

use std::sync::Arc;

use clap::Args;

use super::scenario::{OutputFormat, ScenarioArguments, answer_question};
use super::targets::Targets;
use super::{CliError, collect, print_line};
use crate::config::{Detail, Service, Settings};
use crate::control::list_ineffective_indexers;
use crate::report::plan::{PlanReport, PlanScope};
use crate::service::ServiceState;
use crate::store::Store;
use crate::time::DAY;

#[derive(Args)]
#[command(next_help_heading = "Options")]
pub struct PlanArguments {
    /// Name the indexers to postpone so that the quota lasts until the reset
    #[arg(long, group = "question")]
    today: bool,
    /// Print JSON, with every indexer and every change
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scenario: ScenarioArguments,
}

pub async fn run_plan(
    settings: Settings,
    service_name: Option<&str>,
    arguments: PlanArguments,
) -> Result<(), CliError> {
    let scope = if arguments.today {
        PlanScope::Today
    } else {
        PlanScope::Daily
    };
    let targets = Targets::resolve(&settings, service_name).await?;
    let store = targets.store.clone();
    let states = collect_plan_states(&targets, &settings, &store).await;
    if arguments.scenario.has_question() {
        // An answer about all services would be wrong if discovery had missed one.
        targets.require_complete_discovery()?;
        let format = if arguments.json {
            OutputFormat::Json
        } else {
            OutputFormat::Text
        };
        let risk_threshold = settings.polling.risk_threshold;
        return answer_question(&arguments.scenario, &states, risk_threshold, format);
    }
    let mut reports = Vec::new();
    let mut errors = Vec::new();
    for (service, state) in states {
        match PlanReport::new(&service, &state, scope, settings.polling.risk_threshold) {
            Ok(report) => reports.push(report),
            Err(error) => errors.push(error.to_string()),
        }
    }
    if arguments.json {
        print_line(PlanReport::render_json(&reports))?;
    } else if !reports.is_empty() {
        let texts: Vec<_> = reports.iter().map(PlanReport::render_text).collect();
        print_line(texts.join("\n\n\n"))?;
    }
    if errors.is_empty() {
        targets.require_complete_discovery()
    } else {
        Err(CliError::Failed(errors.join("\n")))
    }
}

/// Reads every indexer of each target, and checks today's journaled postponements against the runs.
pub async fn collect_plan_states(
    targets: &Targets,
    settings: &Settings,
    store: &Store,
) -> Vec<(Arc<Service>, Arc<ServiceState>)> {
    let mut settings = settings.clone();
    // `detail` selects exported series, but a plan always needs every run history.
    settings.polling.detail = Detail::Full;
    let mut states = collect::collect_states(targets, &settings).await;
    for (service, state) in &mut states {
        let now = state.now();
        // A plan does not depend on the store.
        let entries = store
            .list_changes_since(service.endpoint.to_string(), now.floor(DAY))
            .await
            .unwrap_or_default();
        let state = Arc::make_mut(state);
        Arc::make_mut(&mut state.guard).ineffective_indexers =
            list_ineffective_indexers(&state.snapshot, &entries, now);
    }
    states
}
