//! `undo`.

use std::io;

use clap::Args;

use super::changes::{
    ChangeProgress, ConfirmationArguments, create_preview_bar, format_schedule, print_skipped,
};
use super::targets::Targets;
use super::{CliError, print_line};
use crate::azure::update::ScheduleProperty;
use crate::config::{GuardMode, Service, Settings};
use crate::control::{
    ChangeError, Restoration, RestorationStep, ScheduleWriter, list_restorations,
};
use crate::format::{escape_control_characters, format_table};

const SUPERSEDED_TEXT: &str = "somebody has edited its schedule or deleted it since";

#[derive(Args)]
#[command(next_help_heading = "Options")]
pub struct UndoArguments {
    /// Undo only this change set, which `apply` printed
    #[arg(long, value_name = "ID")]
    change_set: Option<i64>,
    #[command(flatten)]
    confirmation: ConfirmationArguments,
}

/// One service's journaled changes, each checked against its definition.
struct ServiceRestorations {
    writer: ScheduleWriter,
    /// With the schedule to restore.
    in_effect: Vec<(Restoration, ScheduleProperty)>,
    /// Only their journal entries remain to be closed.
    settled: Vec<(Restoration, RestorationStep)>,
}

pub async fn run_undo(
    settings: &Settings,
    service_name: Option<&str>,
    arguments: UndoArguments,
) -> Result<(), CliError> {
    let targets = Targets::resolve(settings, service_name).await?;
    let store = targets.store.clone();
    let Some(path) = store.path() else {
        return Err(CliError::Failed(ChangeError::NoPersistentStore.to_string()));
    };
    print_line(format!(
        "Journal: {}",
        escape_control_characters(&path.to_string_lossy())
    ))?;
    if let Some(change_set) = arguments.change_set {
        let endpoint = store.find_change_set(change_set).await?;
        if !targets
            .services
            .iter()
            .any(|service| Some(service.endpoint.to_string()) == endpoint)
        {
            return Err(CliError::Usage(format!(
                "the journal has no change set {change_set} for the selected services; `undo --dry-run` lists them"
            )));
        }
    }
    let mut progress = ChangeProgress::default();
    let mut batches = Vec::new();
    for service in &targets.services {
        let entries = store
            .list_open_changes(service.endpoint.to_string())
            .await?;
        let restorations = list_restorations(entries, arguments.change_set);
        let writer = targets.create_writer(service, settings.polling, &store);
        let batch = check_restorations(restorations, writer, &mut progress).await?;
        print_restorations(service, &batch)?;
        batches.push(batch);
    }
    progress.total_count = batches.iter().map(|batch| batch.in_effect.len()).sum();
    let is_confirmed = arguments
        .confirmation
        .confirm_changes(progress.total_count)
        .await?;
    for mut batch in batches {
        if !arguments.confirmation.dry_run {
            for (restoration, step) in &batch.settled {
                batch.writer.close_entries(restoration, step).await;
            }
        }
        if is_confirmed {
            write_restorations(&mut batch, &mut progress).await?;
        }
    }
    progress.into_result()
}

async fn check_restorations(
    restorations: Vec<Restoration>,
    writer: ScheduleWriter,
    progress: &mut ChangeProgress,
) -> io::Result<ServiceRestorations> {
    let mut batch = ServiceRestorations {
        writer,
        in_effect: Vec::new(),
        settled: Vec::new(),
    };
    let bar = create_preview_bar(restorations.len());
    for restoration in bar.wrap_iter(restorations.into_iter()) {
        match batch.writer.preview_restoration(&restoration).await {
            Ok(RestorationStep::Write(schedule)) => batch.in_effect.push((restoration, schedule)),
            Ok(step) => {
                if step == RestorationStep::Superseded {
                    print_skipped(&bar, &restoration.indexer, SUPERSEDED_TEXT)?;
                }
                batch.settled.push((restoration, step));
            }
            Err(error) => {
                progress.record_failure(&error);
                print_skipped(&bar, &restoration.indexer, error)?;
            }
        }
        if batch.writer.should_stop() {
            progress.record_message(
                "reading stopped after repeated failures; repeat `undo` for the rest".into(),
            );
            break;
        }
    }
    Ok(batch)
}

fn print_restorations(service: &Service, batch: &ServiceRestorations) -> io::Result<()> {
    if batch.in_effect.is_empty() {
        return Ok(());
    }
    let rows = batch.in_effect.iter().map(|(restoration, schedule)| {
        let change_sets: Vec<_> = restoration
            .list_change_sets()
            .iter()
            .map(i64::to_string)
            .collect();
        vec![
            escape_control_characters(&restoration.indexer),
            change_sets.join(", "),
            format_schedule(schedule),
        ]
    });
    let table = format_table(&["INDEXER", "CHANGE SETS", "RESTORED SCHEDULE"], 0..0, rows);
    print_line(format!(
        "\nChanges to {}:\n{table}\n",
        escape_control_characters(&service.name)
    ))?;
    if service.options.guard.mode == GuardMode::Enforce {
        print_line("note: a running guard postpones indexers again if the quota needs it\n")?;
    }
    Ok(())
}

async fn write_restorations(
    batch: &mut ServiceRestorations,
    progress: &mut ChangeProgress,
) -> io::Result<()> {
    for (restoration, _) in &batch.in_effect {
        let name = &restoration.indexer;
        match batch.writer.restore_schedule(restoration).await {
            Ok(RestorationStep::Write(_)) => progress.print_success(name, "restored")?,
            Ok(RestorationStep::AlreadyRestored) => {
                progress.print_success(name, "already restored")?
            }
            Ok(RestorationStep::Superseded) => {
                progress.print_success(name, &format!("skipped: {SUPERSEDED_TEXT}"))?
            }
            Err(error) => progress.print_failure(name, &error)?,
        }
        if batch.writer.should_stop() {
            break;
        }
    }
    Ok(())
}
