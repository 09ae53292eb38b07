//! Variants of the standard workload: smaller fleets, other cost models and other responses.

use std::sync::Arc;

use azure_search_exporter::model::{Indexer, Run, Snapshot};
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, Tier};
use azure_search_exporter::time::HOUR;
use test_support::snapshots::{take_reader_snapshot, take_snapshot};

use crate::sampled::SnapshotReader;
use crate::scenario::Workload;

pub fn list_workloads() -> [(&'static str, Workload, SnapshotReader); 10] {
    let small = Workload {
        fleet_sizes: &[12, 30, 100],
        ..Workload::STANDARD
    };
    let six_hours = Workload {
        edit_options: |options| options.tier = Tier::Quota(6.0 * HOUR),
        ..small
    };
    let lognormal = Workload {
        edit_spec: |spec| convert_to_fixed_cost(spec, 0.4),
        ..small
    };
    [
        ("standard", small, take_snapshot),
        ("the Reader role", small, take_reader_snapshot),
        (
            "no incidents",
            Workload {
                has_incidents: false,
                ..small
            },
            take_snapshot,
        ),
        ("no skillset names", small, |service| {
            take_edited_snapshot(service, |indexer| indexer.definition.skillset = None)
        }),
        (
            "constant durations",
            Workload {
                edit_spec: |spec| convert_to_fixed_cost(spec, 0.0),
                ..small
            },
            take_snapshot,
        ),
        ("lognormal durations", lognormal, take_snapshot),
        ("items follow durations", lognormal, |service| {
            take_edited_snapshot(service, derive_items_from_duration)
        }),
        (
            "heavy tails",
            Workload {
                edit_spec: |spec| convert_to_fixed_cost(spec, 1.0),
                ..small
            },
            take_snapshot,
        ),
        ("a limit of 6 hours", six_hours, take_snapshot),
        (
            "1 to 3 indexers, 6 hours",
            Workload {
                fleet_sizes: &[1, 2, 3],
                ..six_hours
            },
            take_snapshot,
        ),
    ]
}

/// Makes the mean duration of a run independent of its start time, and removes the start delay.
fn convert_to_fixed_cost(spec: &mut IndexerSpec, duration_sigma: f64) {
    spec.fixed_seconds = spec.seconds_per_day() / spec.runs_per_day();
    spec.documents_per_day = 0.0;
    spec.documents_per_trigger = 0.0;
    spec.max_start_delay = 0.0;
    spec.duration_sigma = duration_sigma;
}

fn take_edited_snapshot(service: &SimulatedService, edit: fn(&mut Indexer)) -> Snapshot {
    let mut snapshot = take_snapshot(service);
    for indexer in &mut snapshot.indexers {
        edit(Arc::make_mut(indexer));
    }
    snapshot
}

/// Reports one item per second of each run. A slowdown then looks like a higher volume, and the
/// whole cost appears to be per document although no backlog accumulates.
fn derive_items_from_duration(indexer: &mut Indexer) {
    for run in indexer
        .status
        .iter_mut()
        .flat_map(|status| &mut status.runs)
    {
        *run = Run::new(
            run.start,
            run.end(),
            run.outcome(),
            run.seconds().map(|seconds| seconds as u32),
        );
    }
}
