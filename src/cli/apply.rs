//! `apply`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::changes::{
    ChangeProgress, ConfirmationArguments, create_preview_bar, format_schedule, print_skipped,
};
use super::plan::collect_plan_states;
use super::targets::Targets;
use super::{CliError, print_line};
use crate::config::{Service, Settings};
use crate::control::{
    ChangeError, MAX_SAVED_PLAN_BYTES, SavedPlan, ScheduleWriter, WriteOutcome, parse_saved_plans,
};
use crate::format::{escape_control_characters, format_duration, format_table};
use crate::model::Schedule;
use crate::plan::PlanTarget;
use crate::report::plan::{PlanContent, PlanReport, PlanScope};
use crate::service::ServiceState;
use crate::store::{ChangeKind, ChangeRequest};

#[derive(Args)]
#[command(next_help_heading = "Options")]
pub struct ApplyArguments {
    /// Postpone the indexers that `plan --today` names
    #[arg(long)]
    today: bool,
    /// Apply the saved output of `plan --json`; - is standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    confirmation: ConfirmationArguments,
}

/// The changes to one service, each checked against its definition.
struct ServiceChanges {
    /// Safe to print.
    service_name: String,
    writer: ScheduleWriter,
    changes: Vec<ChangeRequest>,
}

pub async fn run_apply(
    settings: Settings,
    service_name: Option<&str>,
    arguments: ApplyArguments,
) -> Result<(), CliError> {
    let saved_plans = match arguments.plan.clone() {
        Some(path) => Some(load_saved_plans(path).await?),
        None => None,
    };
    let targets = Targets::resolve(&settings, service_name).await?;
    let store = targets.store.clone();
    if store.path().is_none() && !arguments.confirmation.dry_run {
        return Err(CliError::Failed(format!(
            "nothing was written: {}",
            ChangeError::NoPersistentStore
        )));
    }
    let create_writer =
        |service: &Service| targets.create_writer(service, settings.polling, &store);
    let scope = if arguments.today {
        PlanScope::Today
    } else {
        PlanScope::Daily
    };
    let mut progress = ChangeProgress::default();
    let mut batches = Vec::new();
    if let Some(plans) = saved_plans {
        for (service, plan) in match_services(plans, &targets, service_name, scope)? {
            batches.push(check_saved_plan(plan, create_writer(service), &mut progress).await?);
        }
    } else {
        for (service, state) in collect_plan_states(&targets, &settings, &store).await {
            let target = PlanTarget::new(&service, settings.polling.risk_threshold);
            match build_writable_plan(target, &state, scope, create_writer(&service)).await {
                Ok(batch) => batches.push(batch),
                Err(error) => progress.record_message(error.to_string()),
            }
        }
    }
    batches.iter().try_for_each(print_changes)?;
    progress.total_count = batches.iter().map(|batch| batch.changes.len()).sum();
    if arguments
        .confirmation
        .confirm_changes(progress.total_count)
        .await?
    {
        for batch in batches {
            write_changes(batch, &mut progress).await?;
        }
    }
    progress.into_result()
}

async fn load_saved_plans(path: PathBuf) -> Result<Vec<SavedPlan>, CliError> {
    // A read from a pipe can block indefinitely, and signals must still be handled.
    let task = tokio::task::spawn_blocking(move || {
        let bytes = read_limited(&path)
            .map_err(|error| CliError::Usage(format!("cannot read the plan {path:?}: {error}")))?;
        parse_saved_plans(&bytes)
            .map_err(|error| CliError::Usage(format!("cannot use the plan {path:?}: {error}")))
    });
    task.await.map_err(io::Error::from)?
}

/// Reads one byte more than the limit, so that the parser can tell that it was exceeded.
fn read_limited(path: &Path) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    reader
        .take(MAX_SAVED_PLAN_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn create_refusal(plan: &SavedPlan, cause: impl std::fmt::Display) -> CliError {
    CliError::Failed(format!(
        "nothing was written: the plan for {} is refused: {cause}",
        plan.service_name
    ))
}

/// Pairs each plan with the configured service that has its endpoint. With `--service`, other plans are ignored.
fn match_services<'a>(
    plans: Vec<SavedPlan>,
    targets: &'a Targets,
    service_name: Option<&str>,
    scope: PlanScope,
) -> Result<Vec<(&'a Service, SavedPlan)>, CliError> {
    let mut pairs = Vec::new();
    for mut plan in plans {
        let service = targets
            .services
            .iter()
            .find(|service| service.endpoint.to_string() == plan.endpoint);
        let Some(service) = service else {
            if service_name.is_some() {
                continue;
            }
            return Err(create_refusal(
                &plan,
                "its endpoint is not that of a configured service",
            ));
        };
        // The confirmation must name the service that is written to, whatever the file calls it.
        plan.service_name = escape_control_characters(&service.name);
        if scope == PlanScope::Today && plan.kind != ChangeKind::Postponement {
            return Err(create_refusal(
                &plan,
                "--today was given, but the plan makes permanent changes",
            ));
        }
        plan.check_policies(&service.options)
            .map_err(|error| create_refusal(&plan, error))?;
        pairs.push((service, plan));
    }
    match service_name {
        Some(name) if pairs.is_empty() => Err(CliError::Failed(format!(
            "nothing was written: the plan has no service with the endpoint of {}",
            escape_control_characters(name)
        ))),
        _ => Ok(pairs),
    }
}

/// Refuses the whole plan if it is too old or any schedule has been edited, since its changes depend on each other.
async fn check_saved_plan(
    plan: SavedPlan,
    mut writer: ScheduleWriter,
    progress: &mut ChangeProgress,
) -> Result<ServiceChanges, CliError> {
    let bar = create_preview_bar(plan.changes.len());
    let mut changes = Vec::new();
    for change in bar.wrap_iter(plan.changes.iter()) {
        let result = writer.preview_change(change).await;
        // Only a response tells Azure's time.
        if !matches!(result, Err(ChangeError::Read(_) | ChangeError::Deleted)) {
            plan.check_age(writer.now())
                .map_err(|error| create_refusal(&plan, error))?;
        }
        match result {
            Ok(WriteOutcome::Written) => changes.push(change.clone()),
            Ok(WriteOutcome::Unchanged) => {
                print_skipped(&bar, &change.indexer, "the change is already in effect")?
            }
            Err(ChangeError::Edited) => {
                let name = escape_control_characters(&change.indexer);
                return Err(create_refusal(
                    &plan,
                    format!(
                        "it is stale: the schedule of {name} has been edited since; run `plan` again"
                    ),
                ));
            }
            Err(error) if writer.should_stop() => {
                return Err(create_service_error(&plan.service_name, &error));
            }
            Err(error) => {
                if !matches!(error, ChangeError::Deleted) {
                    progress.record_failure(&error);
                }
                print_skipped(&bar, &change.indexer, error)?;
            }
        }
    }
    Ok(ServiceChanges {
        service_name: plan.service_name,
        writer,
        changes,
    })
}

fn create_service_error(service_name: &str, error: &ChangeError) -> CliError {
    let remediation = error.remediation().unwrap_or_default();
    CliError::Failed(format!(
        "nothing was written to {service_name}: {error}\n{remediation}"
    ))
}

/// Plans again without each indexer that turns out not to be writable, so that the others make up for it.
async fn build_writable_plan(
    mut target: PlanTarget,
    state: &ServiceState,
    scope: PlanScope,
    mut writer: ScheduleWriter,
) -> Result<ServiceChanges, CliError> {
    let service_name = escape_control_characters(&target.name);
    let mut checked_names = HashSet::new();
    loop {
        let report = PlanReport::for_target(target.clone(), state, scope)
            .map_err(|error| CliError::Failed(error.to_string()))?;
        let changes = list_change_requests(&report.content);
        let unchecked: Vec<_> = changes
            .iter()
            .filter(|change| checked_names.insert(change.indexer.clone()))
            .collect();
        let excluded_count = target.excluded_indexers.len();
        let bar = create_preview_bar(unchecked.len());
        for change in bar.wrap_iter(unchecked.into_iter()) {
            match writer.preview_change(change).await {
                Ok(_) => {}
                Err(error) if writer.should_stop() => {
                    return Err(create_service_error(&service_name, &error));
                }
                Err(error) => {
                    print_skipped(&bar, &change.indexer, error)?;
                    target.excluded_indexers.insert(change.indexer.clone());
                }
            }
        }
        bar.finish_and_clear();
        if target.excluded_indexers.len() == excluded_count {
            print_line(report.render_summary())?;
            return Ok(ServiceChanges {
                service_name,
                writer,
                changes,
            });
        }
    }
}

fn list_change_requests(content: &PlanContent) -> Vec<ChangeRequest> {
    let build_request =
        |kind, name: &Arc<str>, previous: Schedule, schedule: Schedule, saved_seconds| {
            ChangeRequest {
                kind,
                indexer: name.clone(),
                previous_schedule: previous.into(),
                schedule: schedule.into(),
                saved_seconds,
            }
        };
    match content {
        PlanContent::Daily(plan) => plan
            .changes
            .iter()
            .map(|change| {
                build_request(
                    ChangeKind::Reschedule,
                    &change.name,
                    change.previous_schedule,
                    change.schedule,
                    change.saved_seconds_per_day,
                )
            })
            .collect(),
        PlanContent::Today(plan) => plan
            .postponements
            .iter()
            .map(|change| {
                build_request(
                    ChangeKind::Postponement,
                    &change.name,
                    change.previous_schedule,
                    change.schedule,
                    change.saved_seconds,
                )
            })
            .collect(),
    }
}

fn print_changes(batch: &ServiceChanges) -> io::Result<()> {
    if batch.changes.is_empty() {
        return Ok(());
    }
    let rows = batch.changes.iter().map(|change| {
        vec![
            escape_control_characters(&change.indexer),
            format_schedule(&change.previous_schedule),
            format_schedule(&change.schedule),
            format_duration(change.saved_seconds),
        ]
    });
    let table = format_table(
        &["INDEXER", "SCHEDULE", "NEW SCHEDULE", "SAVES"],
        3..4,
        rows,
    );
    print_line(format!("\nChanges to {}:\n{table}\n", batch.service_name))?;
    if let Some(error) = batch.writer.knowledge_source_error() {
        print_line(format!(
            "note: the knowledge sources cannot be listed ({}), so their indexers are not skipped\n",
            error.kind.label()
        ))?;
    }
    Ok(())
}

async fn write_changes(mut batch: ServiceChanges, progress: &mut ChangeProgress) -> io::Result<()> {
    for change in &batch.changes {
        match batch.writer.apply_change(change).await {
            Ok(WriteOutcome::Written) => progress.print_success(&change.indexer, "changed")?,
            Ok(WriteOutcome::Unchanged) => {
                progress.print_success(&change.indexer, "already in effect")?
            }
            Err(error) => progress.print_failure(&change.indexer, &error)?,
        }
        if batch.writer.should_stop() {
            break;
        }
    }
    for change_set in batch.writer.change_sets() {
        print_line(format!(
            "Journaled as change set {change_set} of {}. To revert it: undo --change-set {change_set}",
            batch.service_name
        ))?;
    }
    Ok(())
}
