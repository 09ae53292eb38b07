//! `plan --add-tenants`, `--reindex` and `--rebalance`.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::{CliError, print_line};
use crate::config::{NamePattern, Service, parse_duration};
use crate::format::escape_control_characters;
use crate::plan::scenario::{
    ScenarioError, ServiceLoad, evaluate_new_tenants, evaluate_rebalance, evaluate_reindex,
};
use crate::report::plan::{PlanContent, PlanReport, PlanScope, Scenario};
use crate::service::ServiceState;

#[derive(Args)]
#[command(next_help_heading = "What-if questions")]
pub struct ScenarioArguments {
    /// Say whether N more tenants fit on the heaviest day of the week, and how many do
    #[arg(long, value_name = "N", group = "question")]
    add_tenants: Option<u32>,
    /// The tenant that the new ones resemble [default: the average tenant]
    #[arg(long, value_name = "TENANT", requires = "add_tenants")]
    like: Option<String>,
    /// Say whether a reindex of the matching indexers fits today, or how many days it takes
    #[arg(long, value_name = "PATTERN", group = "question")]
    reindex: Option<NamePattern>,
    /// The duration of a reindex, for indexers whose run history has none
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "reindex")]
    seconds_per_indexer: Option<Duration>,
    /// Name the fewest tenants to move between services so that all fit
    #[arg(long, group = "question", conflicts_with = "service")]
    rebalance: bool,
}

#[derive(Clone, Copy)]
pub enum OutputFormat {
    Text,
    Json,
}

#[derive(Serialize)]
struct AnswerDocument<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(flatten)]
    scenario: T,
    assumptions: Vec<String>,
}

#[derive(Serialize)]
struct ServicesDocument<T> {
    services: Vec<T>,
}

/// A service whose load is known.
struct LoadedService<'a> {
    name: &'a str,
    state: &'a ServiceState,
    load: ServiceLoad,
}

impl ScenarioArguments {
    pub fn has_question(&self) -> bool {
        self.add_tenants.is_some() || self.reindex.is_some() || self.rebalance
    }
}

/// Prints the answer for the services that have one, and fails if any has none.
pub fn answer_question(
    arguments: &ScenarioArguments,
    states: &[(Arc<Service>, Arc<ServiceState>)],
    risk_threshold: f64,
    format: OutputFormat,
) -> Result<(), CliError> {
    let mut errors = Vec::new();
    let mut services = Vec::new();
    for (service, state) in states {
        let plan = match PlanReport::new(service, state, PlanScope::Daily, risk_threshold) {
            Ok(PlanReport {
                content: PlanContent::Daily(plan),
                ..
            }) => plan,
            result => {
                errors.extend(result.err().map(|error| error.to_string()));
                continue;
            }
        };
        let name = &service.name;
        let (snapshot, history) = (&state.snapshot, &state.history);
        match ServiceLoad::new(&plan, snapshot, history, &service.options, state.now()) {
            Ok(load) => services.push(LoadedService { name, state, load }),
            // Such a service takes no part in a question about several.
            Err(ScenarioError::NoQuota) if states.len() > 1 => {}
            Err(error) => errors.push(describe_error(name, &error)),
        }
    }

    if let Some(count) = arguments.add_tenants {
        let like = arguments.like.as_deref();
        errors.extend(print_service_answers(&services, format, |service| {
            evaluate_new_tenants(&service.load, count, like)
        })?);
    } else if let Some(pattern) = &arguments.reindex {
        let seconds = arguments.seconds_per_indexer.map(|d| d.as_secs_f64());
        errors.extend(print_service_answers(&services, format, |service| {
            let state = service.state;
            let indexers = state.snapshot.indexers.iter().map(|indexer| &**indexer);
            let matches: Vec<_> = indexers
                .filter(|indexer| pattern.matches(indexer.name()))
                .collect();
            let forecast = state.get_forecast(state.now());
            let forecast = forecast.ok_or(ScenarioError::NoForecast)?;
            evaluate_reindex(&service.load, forecast, &matches, seconds)
        })?);
    } else if errors.is_empty() {
        // "Every service fits" would be wrong if one were missing.
        print_rebalance(services, format)?;
    }
    if errors.is_empty() {
        Ok(())
    } else {
        Err(CliError::Failed(errors.join("\n")))
    }
}

/// Returns the messages of the services that have no answer.
fn print_service_answers<T: Scenario>(
    services: &[LoadedService],
    format: OutputFormat,
    evaluate: impl Fn(&LoadedService) -> Result<T, ScenarioError>,
) -> Result<Vec<String>, CliError> {
    let mut answers = Vec::new();
    let mut errors = Vec::new();
    for service in services {
        match evaluate(service) {
            Ok(scenario) => answers.push((service.name, scenario)),
            Err(error) => errors.push((service.name, error)),
        }
    }
    // A tenant or an indexer usually exists on only one of the services.
    if !answers.is_empty() {
        errors.retain(|(_, error)| {
            !matches!(
                error,
                ScenarioError::UnknownTenant(_) | ScenarioError::NoMatchingIndexer
            )
        });
    }
    match format {
        OutputFormat::Json => {
            let services = answers
                .into_iter()
                .map(|(name, scenario)| build_document(Some(name), scenario))
                .collect();
            print_json(&ServicesDocument { services })?;
        }
        OutputFormat::Text => {
            for (index, (name, scenario)) in answers.iter().enumerate() {
                let separator = if index == 0 { "" } else { "\n\n" };
                let name = escape_control_characters(name);
                print_line(format!("{separator}{name}\n\n{}", scenario.render_text()))?;
            }
        }
    }
    let messages = errors
        .iter()
        .map(|(name, error)| describe_error(name, error));
    Ok(messages.collect())
}

fn print_rebalance(services: Vec<LoadedService>, format: OutputFormat) -> Result<(), CliError> {
    let loads: Vec<_> = services
        .into_iter()
        .map(|service| (service.name.to_owned(), service.load))
        .collect();
    let scenario = evaluate_rebalance(&loads);
    match format {
        OutputFormat::Json => print_json(&build_document(None, scenario)),
        OutputFormat::Text => Ok(print_line(scenario.render_text())?),
    }
}

fn build_document<T: Scenario>(name: Option<&str>, scenario: T) -> AnswerDocument<'_, T> {
    AnswerDocument {
        name,
        assumptions: scenario.list_assumptions(),
        scenario,
    }
}

fn print_json(document: &impl Serialize) -> Result<(), CliError> {
    let json = serde_json::to_string_pretty(document).expect("an answer has only string keys");
    Ok(print_line(json)?)
}

fn describe_error(service_name: &str, error: &ScenarioError) -> String {
    let service_name = escape_control_characters(service_name);
    format!("no answer for {service_name}: {error}")
}
