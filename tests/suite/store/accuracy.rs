//! Stored usage against the simulator's truth, over a month with restarts.

use std::collections::BTreeMap;

use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, Rounding, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::store::{ServiceUsage, UsageTotals};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use tempfile::TempDir;

use super::ENDPOINT;
use test_support::fixtures::time_at_hour;
use test_support::history::HistoryWriter;
use test_support::snapshots::{read_statistics, take_snapshot};

const DAY_COUNT: u32 = 30;

/// Adds the runs that have finished since the last call, as far as they lie in `period`.
fn add_finished_runs(
    expected: &mut BTreeMap<String, UsageTotals>,
    service: &mut SimulatedService,
    period: (Time, Time),
) {
    let rounds_up = service.options().rounding == Rounding::EachRunUp;
    for finished in service.drain_finished() {
        let run = finished.run;
        let end = run.end.expect("the run has finished");
        let totals = expected.entry(finished.indexer).or_default();
        totals.used_seconds += (end.min(period.1) - run.start.max(period.0)).max(0.0);
        if (period.0..period.1).contains(&run.start) {
            totals.run_count += 1;
            if rounds_up {
                totals.used_seconds += (end - run.start).ceil() - (end - run.start);
            }
        }
    }
}

/// Saves every two hours and just before midnight. About every third day the process is down for up to ten hours,
/// which is longer than the run history of a five-minute schedule. Each day a job creates, runs and deletes an indexer.
async fn simulate_month(seed: u64) -> (BTreeMap<String, UsageTotals>, ServiceUsage) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let options = SimulatorOptions {
        keeps_deleted_time: true,
        ..SimulatorOptions::random(seed)
    };
    let fleet = FleetSpec::new(seed, 16, WorkloadMix::ALL[seed as usize % 4]);
    let mut service = fleet.build_service(options, time_at_hour(-1.0));
    let period = (
        time_at_hour(0.0),
        time_at_hour(0.0) + f64::from(DAY_COUNT) * DAY,
    );
    // Starts the recording of finished runs.
    service.drain_finished();
    let directory = TempDir::new().unwrap();
    let mut writer = HistoryWriter::open(directory.path(), ENDPOINT).await;
    let mut expected = BTreeMap::new();
    let mut down_until = Time::EPOCH;

    for step in 1..=12 * DAY_COUNT + 2 {
        if step % 12 == 5 {
            service.add_indexer(IndexerSpec::manual("job", 600.0));
            service.run_now("job");
            service.advance(20.0 * MINUTE);
            service.delete_indexer("job");
        }
        service.advance_to(period.0 + f64::from(step) * 2.0 * HOUR - MINUTE);
        // As with a real poller, the statuses are older than the service's total.
        let mut snapshot = take_snapshot(&service);
        service.advance(MINUTE / 2.0);
        snapshot.statistics = Some(read_statistics(&service));
        add_finished_runs(&mut expected, &mut service, period);
        if service.now() >= down_until || service.now() > period.1 {
            writer.record_snapshot(&snapshot, service.now()).await;
            if rng.u8(..36) == 0 {
                writer.store.run_maintenance(service.now()).await.unwrap();
                down_until = service.now() + 10.0 * HOUR * rng.f64();
                writer = HistoryWriter::open(directory.path(), ENDPOINT).await;
            }
        }
    }
    (
        expected,
        writer
            .store
            .load_usage(period.0..period.1)
            .await
            .unwrap()
            .remove(0),
    )
}

#[tokio::test]
async fn usage_matches_simulator_within_half_a_percent_across_restarts() {
    let mut failed_seeds = Vec::new();
    for seed in 0..8 {
        let (expected, usage) = simulate_month(seed).await;
        let expected_seconds: f64 = expected.values().map(|totals| totals.used_seconds).sum();
        let attributed_seconds: f64 = usage
            .indexers
            .iter()
            .map(|indexer| indexer.totals.used_seconds)
            .sum();
        let total_error =
            (attributed_seconds + usage.unattributed_seconds) / expected_seconds - 1.0;
        let mut indexer_error = 0.0;
        for indexer in &usage.indexers {
            let expected = expected[&indexer.name];
            indexer_error +=
                (indexer.totals.used_seconds - expected.used_seconds).abs() / expected_seconds;
            assert!(
                indexer.totals.run_count <= expected.run_count,
                "seed {seed}: {indexer:?} exceeds {expected:?}"
            );
        }
        let job_share = usage.unattributed_seconds / expected["job"].used_seconds;
        println!(
            "seed {seed}: total {total_error:+.5}, per indexer {indexer_error:.5}, unattributed {job_share:.2} of the job"
        );
        if total_error.abs() >= 0.005 || indexer_error >= 0.005 || job_share == 0.0 {
            failed_seeds.push(seed);
        }
    }
    assert!(failed_seeds.is_empty(), "seeds {failed_seeds:?} are off");
}
