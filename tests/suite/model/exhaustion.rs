//! Classification of failed runs: rejected or cancelled by the quota, or failed for another reason.

use azure_search_exporter::model::{ExhaustionPeriods, Snapshot};
use azure_search_exporter::simulator::{
    FailureMode, FleetSpec, IndexerSpec, SimulatedOutcome, SimulatedService, SimulatorOptions,
    WorkloadMix,
};
use azure_search_exporter::time::{HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots;

/// Among the runs whose simulated outcome is in `outcomes`, returns the number classified as quota failures and the
/// total.
fn count_quota_failures(
    snapshot: &Snapshot,
    service: &SimulatedService,
    outcomes: &[SimulatedOutcome],
) -> (usize, usize) {
    let periods = ExhaustionPeriods::from_snapshot(snapshot);
    let classifications = snapshot.indexers.iter().flat_map(|indexer| {
        let simulated_indexer = service.find_indexer(indexer.name()).unwrap();
        let has_outcome = |start| {
            simulated_indexer
                .history()
                .any(|run| run.start == start && outcomes.contains(&run.outcome))
        };
        indexer
            .runs()
            .iter()
            .filter(|run| has_outcome(run.start))
            .map(|run| periods.is_quota_failure(run))
            .collect::<Vec<_>>()
    });
    classifications.fold(
        (0, 0),
        |(quota_failure_count, run_count), is_quota_failure| {
            (
                quota_failure_count + usize::from(is_quota_failure),
                run_count + 1,
            )
        },
    )
}

#[track_caller]
fn assert_all_are_quota_failures(
    snapshot: &Snapshot,
    service: &SimulatedService,
    outcomes: &[SimulatedOutcome],
) {
    let (quota_failure_count, run_count) = count_quota_failures(snapshot, service, outcomes);
    assert!(
        run_count > 0 && quota_failure_count == run_count,
        "{quota_failure_count} of {run_count} runs are quota failures at {}",
        service.now()
    );
}

#[track_caller]
fn assert_no_quota_failures(service: &SimulatedService) {
    let (quota_failure_count, run_count) = count_quota_failures(
        &snapshots::take_snapshot(service),
        service,
        &[SimulatedOutcome::Failed],
    );
    assert!(
        run_count > 0 && quota_failure_count == 0,
        "{quota_failure_count} of {run_count} runs are quota failures at {}",
        service.now()
    );
}

fn create_two_hourly_specs(seconds: f64) -> [IndexerSpec; 2] {
    ["a", "b"].map(|name| IndexerSpec::scheduled(name, HOUR, seconds))
}

#[test]
fn detection_classifies_rejected_and_cancelled_runs_after_cold_start() {
    for seed in 0..12 {
        let fleet = FleetSpec {
            load: 1.5,
            ..FleetSpec::new(seed, 12, WorkloadMix::ALL[seed as usize % 4])
        };
        let mut service = fleet.build_service(SimulatorOptions::random(seed), time_at_hour(23.9));
        for hours in [23.9, 24.5, 26.0] {
            service.advance_to(time_at_hour(hours));
            for snapshot in [
                snapshots::take_snapshot(&service),
                snapshots::take_reader_snapshot(&service),
            ] {
                assert_all_are_quota_failures(
                    &snapshot,
                    &service,
                    &[SimulatedOutcome::Rejected, SimulatedOutcome::Cancelled],
                );
            }
        }
    }
}

#[test]
fn period_spans_from_last_admitted_run_to_next() {
    let mut service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        0.0,
        create_two_hourly_specs(1_000.0),
    );
    service.advance_to(time_at_hour(24.5));
    let periods = ExhaustionPeriods::from_snapshot(&snapshots::take_snapshot(&service));
    assert_eq!(
        periods.find_containing(time_at_hour(15.0)),
        Some((time_at_hour(10.0), time_at_hour(24.0)))
    );
    assert_eq!(
        (
            periods.find_containing(time_at_hour(9.9)),
            periods.find_containing(time_at_hour(24.0))
        ),
        (None, None)
    );
}

#[test]
fn detection_includes_run_cancelled_just_after_reset() {
    let mut service = build_service(
        SimulatorOptions::with_limit(HOUR),
        23.0,
        [IndexerSpec::manual("long", 2.0 * HOUR)],
    );
    service.add_indexer(IndexerSpec::scheduled("prompt", 24.0 * HOUR, 1.0));
    service.add_indexer(IndexerSpec::manual("short", 10.0));
    service.run_now("short");
    service.run_now("long");
    service.advance_to(time_at_hour(24.0) - 5.0);
    let mut observations = Snapshot::default().quota_observations;
    observations.record(&snapshots::read_statistics(&service).budget.unwrap());
    service.advance(10.0 * MINUTE);
    assert_all_are_quota_failures(
        &Snapshot {
            quota_observations: observations,
            ..snapshots::take_snapshot(&service)
        },
        &service,
        &[SimulatedOutcome::Cancelled],
    );
}

#[test]
fn detection_ignores_fleet_outage_when_usage_is_low() {
    let mut service = build_service(
        SimulatorOptions::default(),
        18.5,
        create_two_hourly_specs(600.0),
    );
    for name in ["a", "b"] {
        service.set_failure(name, Some(FailureMode::Immediate));
    }
    for hours in [23.5, 24.5] {
        service.advance_to(time_at_hour(hours));
        assert_no_quota_failures(&service);
    }
}

#[test]
fn detection_ignores_always_failing_indexer_when_usage_is_high() {
    let mut service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        20.0,
        create_two_hourly_specs(430.0),
    );
    // Its last failure of the day comes after the others' last run.
    service.add_indexer(IndexerSpec {
        failure: Some(FailureMode::Immediate),
        ..IndexerSpec::manual("broken", 1.0)
    });
    for hours in [21.5, 22.5, 23.5, 23.6, 23.7, 24.5] {
        service.advance_to(time_at_hour(hours));
        service.run_now("broken");
    }
    assert_no_quota_failures(&service);
}

#[test]
fn detection_excludes_failures_before_exhaustion() {
    let mut service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        2.5,
        create_two_hourly_specs(1_000.0),
    );
    service.set_failure("a", Some(FailureMode::Immediate));
    service.advance_to(time_at_hour(5.5));
    service.set_failure("a", None);
    service.advance_to(time_at_hour(24.5));
    assert_no_quota_failures(&service);
    assert_all_are_quota_failures(
        &snapshots::take_snapshot(&service),
        &service,
        &[SimulatedOutcome::Rejected],
    );
}

#[test]
fn detection_uses_observations_when_histories_lack_evidence() {
    let specs = [
        IndexerSpec::scheduled("heavy", HOUR, 2_000.0),
        IndexerSpec::scheduled("light", HOUR, 10.0),
    ];
    let mut service = build_service(SimulatorOptions::with_limit(6.0 * HOUR), 20.0, specs);
    let mut observations = Snapshot::default().quota_observations;
    observations.record(&snapshots::read_statistics(&service).budget.unwrap());
    service.advance_to(time_at_hour(24.5));
    service.delete_indexer("heavy");
    assert_eq!(
        count_quota_failures(
            &snapshots::take_snapshot(&service),
            &service,
            &[SimulatedOutcome::Rejected]
        )
        .0,
        0
    );
    assert_all_are_quota_failures(
        &Snapshot {
            quota_observations: observations,
            ..snapshots::take_snapshot(&service)
        },
        &service,
        &[SimulatedOutcome::Rejected],
    );
}
