//! A warm restart: the poller resumes from the indexers of an earlier process.

use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use azure_search_exporter::time::{HOUR, MINUTE, Time};

use test_support::fixtures::time_at_hour;
use test_support::poller_harness::PollerHarness;

fn run_first_process(indexer_count: usize, reader: bool) -> PollerHarness {
    let fleet = FleetSpec::new(7, indexer_count, WorkloadMix::Steady);
    let service = fleet.build_service(SimulatorOptions::default(), time_at_hour(6.0));
    let mut harness = PollerHarness::new(service);
    harness.reader = reader;
    harness.run_for(15.0 * MINUTE);
    harness
}

fn restart_after(earlier: &PollerHarness, outage_seconds: f64) -> PollerHarness {
    let mut service = earlier.service.clone();
    service.advance(outage_seconds);
    let mut harness = PollerHarness::new(service);
    harness.reader = earlier.reader;
    harness.restore_indexers(earlier.state.snapshot.indexers.clone());
    harness
}

fn get_projected_seconds(harness: &PollerHarness) -> f64 {
    let forecast = harness.state.get_forecast(harness.clock());
    forecast.expect("there is a forecast").projected
}

fn find_oldest_read(harness: &PollerHarness) -> Option<Time> {
    let indexers = harness.state.snapshot.indexers.iter();
    indexers
        .filter_map(|indexer| Some(indexer.status.as_ref()?.read_at))
        .min()
}

#[test]
fn forecast_returns_within_ten_seconds_and_agrees_with_full_read() {
    for reader in [false, true] {
        let earlier = run_first_process(400, reader);
        for outage_seconds in [30.0, 9.0 * MINUTE, HOUR, 5.0 * HOUR] {
            let mut harness = restart_after(&earlier, outage_seconds);
            harness.run_for(10.0);
            let provisional = get_projected_seconds(&harness);
            harness.run_for(3.0 * MINUTE);
            assert!(harness.state.snapshot.initial_scan_complete);
            let complete = get_projected_seconds(&harness);
            assert!(
                (provisional / complete - 1.0).abs() < 0.1,
                "reader: {reader}, outage: {outage_seconds} s: {provisional} then {complete}"
            );
        }
    }
}

#[test]
fn short_outage_causes_no_full_scan() {
    for reader in [false, true] {
        let mut steady = run_first_process(1_000, reader);
        let mut restarted = restart_after(&steady, MINUTE);
        steady.sent.clear();
        steady.run_for(10.0 * MINUTE);
        restarted.run_for(10.0 * MINUTE);
        assert!(restarted.state.snapshot.initial_scan_complete);
        assert!(
            restarted.sent.len() <= 2 * steady.sent.len(),
            "reader: {reader}: {} requests, against {}",
            restarted.sent.len(),
            steady.sent.len()
        );
    }
}

#[test]
fn stored_statuses_are_hidden_after_long_outage_and_on_small_service() {
    for (indexer_count, outage_seconds) in [(200, 11.0 * MINUTE), (100, 5.0)] {
        let mut harness = restart_after(&run_first_process(indexer_count, false), outage_seconds);
        let started_at = harness.clock();
        harness.run_for(10.0);
        assert!(harness.state.get_forecast(harness.clock()).is_some());
        assert!(find_oldest_read(&harness) >= Some(started_at));
    }
}

#[test]
fn stored_statuses_are_hidden_until_azure_responds() {
    let mut harness = restart_after(&run_first_process(200, false), 5.0);
    assert!(harness.state.snapshot.indexers.is_empty());
    assert!(harness.state.get_forecast(harness.clock()).is_none());
    let started_at = harness.clock();
    harness.run_for(1.0);
    assert!(find_oldest_read(&harness).is_some_and(|read_at| read_at < started_at));
}

#[test]
fn changes_during_outage_are_read_before_initial_scan_completes() {
    for reader in [false, true] {
        let mut earlier = run_first_process(200, reader);
        earlier.service.delete_indexer("tenant-0010");
        earlier.service.set_disabled("tenant-0011", true);
        earlier.service.reset_indexer("tenant-0150");
        earlier.service.run_now("tenant-0150");
        let mut harness = restart_after(&earlier, 5.0 * MINUTE);
        let started_at = harness.clock();
        while !harness.state.is_settled() {
            assert!(harness.clock() - started_at < 3.0 * MINUTE);
            harness.run_for(1.0);
        }

        let snapshot = &harness.state.snapshot;
        assert!(snapshot.find_indexer("tenant-0010").is_none());
        for name in ["tenant-0011", "tenant-0150"] {
            let status = snapshot.find_indexer(name).unwrap().status.as_ref();
            assert!(
                status.unwrap().read_at >= started_at,
                "{name}, reader: {reader}"
            );
        }
        assert!(
            snapshot
                .find_indexer("tenant-0011")
                .unwrap()
                .changed_at
                .is_some()
        );
    }
}

#[test]
fn late_restore_keeps_fresh_statuses() {
    let earlier = run_first_process(200, false);
    let mut harness = PollerHarness::new(earlier.service.clone());
    harness.run_for(20.0);
    let fresh_indexer = harness.state.snapshot.indexers[0].clone();
    harness.restore_indexers(earlier.state.snapshot.indexers.clone());
    let indexer = &harness.state.snapshot.indexers[0];
    assert_eq!(indexer.status, fresh_indexer.status);
    assert!(indexer.first_seen_at < fresh_indexer.first_seen_at);
    assert!(harness.state.get_forecast(harness.clock()).is_some());
}
