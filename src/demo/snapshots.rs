//! Converts a simulated service directly to the exporter's model types, bypassing HTTP and JSON.

use std::sync::Arc;

use crate::model::{
    Budget, Indexer, IndexerDefinition, IndexerStatus, IndexerUsage, QuotaSupport, ResourceCounter,
    Run, RunErrorClass, RunOutcome, Schedule, ServiceStatistics, Snapshot, StatisticsSource,
    Window,
};
use crate::simulator::{
    IndexerSpec, RuntimeCounters, SimulatedError, SimulatedOutcome, SimulatedRun, SimulatedService,
};

pub fn read_budget(service: &SimulatedService) -> Budget {
    let runtime = service.get_runtime();
    Budget {
        window: convert_window(runtime),
        used: Some(runtime.used),
        remaining: runtime.remaining.map(|seconds| seconds.max(0.0)),
        limit: service.options().tier.limit().map(f64::round),
        read_at: service.now(),
    }
}

/// `/servicestats`.
pub fn read_statistics(service: &SimulatedService) -> ServiceStatistics {
    let budget = read_budget(service);
    let counters = service
        .get_counters()
        .map(|(key, usage, limit)| ResourceCounter {
            resource: to_snake_case(key),
            in_bytes: key.ends_with("Size"),
            usage: Some(usage as f64),
            limit: limit.map(|limit| limit as f64),
        });
    let quota = if budget.remaining.is_some() {
        QuotaSupport::Applies
    } else {
        QuotaSupport::Unlimited
    };
    ServiceStatistics {
        source: StatisticsSource::Statistics,
        quota: Some(quota),
        budget: Some(budget),
        counters: counters.into(),
    }
}

/// All indexer definitions, sorted by name.
pub fn read_definitions(service: &SimulatedService) -> Vec<IndexerDefinition> {
    service
        .indexers()
        .map(|indexer| convert_definition(indexer.spec()))
        .collect()
}

/// `None` where the API returns 404.
pub fn read_status(service: &SimulatedService, name: &str) -> Option<IndexerStatus> {
    let (last, history) = service.get_results(name)?;
    let runtime = service.get_indexer_runtime(name)?;
    let unlisted = last.filter(|last| history.first() != Some(last));
    let last_finished = history
        .iter()
        .copied()
        .find(|&entry| convert_run(entry).is_finished());
    let recent_successes = history
        .iter()
        .filter(|&&entry| convert_run(entry).is_recent_success(service.now()));
    Some(IndexerStatus {
        read_at: service.now(),
        healthy: Some(true),
        executing: last.is_some_and(|last| last.outcome == SimulatedOutcome::InProgress),
        usage: Some(IndexerUsage {
            window: convert_window(runtime),
            seconds: runtime.used,
        }),
        failed_item_count: last_finished.map(|entry| entry.failed_item_count),
        recent_failed_item_count: recent_successes
            .map(|entry| entry.failed_item_count)
            .max()
            .unwrap_or(0),
        error_class: last_finished.and_then(convert_error),
        runs: unlisted
            .into_iter()
            .chain(history)
            .map(convert_run)
            .collect(),
    })
}

/// The snapshot of a new process after its initial scan.
pub fn take_snapshot(service: &SimulatedService) -> Snapshot {
    let indexers = read_definitions(service).into_iter().map(|definition| {
        let status = read_status(service, &definition.name);
        Arc::new(Indexer::new(definition, status))
    });
    Snapshot {
        statistics: Some(read_statistics(service)),
        indexers: indexers.collect(),
        initial_scan_complete: true,
        ..Snapshot::default()
    }
}

fn convert_definition(spec: &IndexerSpec) -> IndexerDefinition {
    IndexerDefinition {
        name: spec.name.as_str().into(),
        disabled: spec.disabled,
        schedule: spec.get_reported_schedule().map(|schedule| Schedule {
            interval: schedule.interval,
            start: Some(schedule.start),
        }),
        index: Some(spec.format_index_name().into()),
        skillset: spec.skillset.as_deref().map(Into::into),
        data_source: Some(spec.format_data_source_name().into()),
    }
}

fn convert_run(run: SimulatedRun) -> Run {
    let outcome = match run.outcome {
        SimulatedOutcome::InProgress => RunOutcome::InProgress,
        SimulatedOutcome::Success => RunOutcome::Success,
        SimulatedOutcome::Reset => RunOutcome::Reset,
        SimulatedOutcome::Failed | SimulatedOutcome::Rejected | SimulatedOutcome::Cancelled => {
            RunOutcome::TransientFailure
        }
    };
    Run::new(run.start, run.end, outcome, Some(run.item_count))
}

fn convert_error(run: SimulatedRun) -> Option<RunErrorClass> {
    match SimulatedError::from_run(run) {
        Some(SimulatedError::DataSourceAccess) => Some(RunErrorClass::DataSourceAccess),
        Some(SimulatedError::SkillThrottled) => Some(RunErrorClass::SkillThrottled),
        Some(SimulatedError::DocumentExtraction) => Some(RunErrorClass::DocumentExtraction),
        None => convert_run(run)
            .is_failure()
            .then_some(RunErrorClass::Other),
    }
}

fn convert_window(runtime: RuntimeCounters) -> Window {
    Window {
        start: runtime.beginning,
        end: runtime.ending,
    }
}

fn to_snake_case(key: &str) -> String {
    let mut converted = String::new();
    for letter in key.chars() {
        if letter.is_uppercase() {
            converted.push('_');
        }
        converted.extend(letter.to_lowercase());
    }
    converted
}
