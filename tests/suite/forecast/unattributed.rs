//! Usage that is in the service's total but in no readable indexer.

use std::sync::Arc;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::RiskLevel;
use azure_search_exporter::model::Snapshot;
use azure_search_exporter::service::ServiceState;
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions};
use azure_search_exporter::time::{HOUR, MINUTE};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots::{take_reader_snapshot, take_snapshot};

use super::fixtures::{
    assert_near, build_hourly_spec, forecast_service, forecast_snapshot, replicate_spec,
    simulate_demand,
};

fn make_unreadable(mut snapshot: Snapshot, prefix: &str) -> Snapshot {
    for indexer in snapshot
        .indexers
        .iter_mut()
        .filter(|indexer| indexer.name().starts_with(prefix))
    {
        let indexer = Arc::make_mut(indexer);
        indexer.status = None;
        indexer.unreadable = true;
    }
    snapshot
}

fn build_mixed_service(hour: f64) -> SimulatedService {
    let specs = replicate_spec(10, build_hourly_spec("light", 10.0))
        .chain(replicate_spec(2, build_hourly_spec("heavy", 3_000.0)));
    build_service(SimulatorOptions::default(), hour, specs)
}

/// Creates, runs and deletes an indexer, which takes ten minutes and uses 1,000 s.
fn run_job(service: &mut SimulatedService) {
    for name in ["job-0", "job-1"] {
        service.add_indexer(IndexerSpec::manual(name, 500.0));
        service.run_now(name);
    }
    service.advance(10.0 * MINUTE);
    service.delete_indexer("job-0");
    service.delete_indexer("job-1");
}

#[test]
fn unreadable_heavy_indexers_are_projected_from_service_total() {
    let service = build_mixed_service(11.98);
    let forecast =
        forecast_snapshot(&make_unreadable(take_snapshot(&service), "heavy"), &service).unwrap();
    assert!(forecast.risk.unwrap().is_at_risk());
    assert_near(forecast.projected, 146_400.0, 0.01);
    assert_near(forecast.unattributed.projected_seconds, 144_000.0, 0.01);
    assert!(!forecast.indexers[0].has_status);
}

#[test]
fn unreadable_indexers_are_weighed_by_seconds_not_count() {
    let service = build_mixed_service(6.98);
    let forecast =
        forecast_snapshot(&make_unreadable(take_snapshot(&service), "light"), &service).unwrap();
    assert_near(forecast.projected, 146_400.0, 0.03);
}

#[test]
fn deleted_indexers_are_projected_from_service_total() {
    let mut service = build_service(
        SimulatorOptions::default(),
        0.0,
        replicate_spec(2, build_hourly_spec("light", 10.0)),
    );
    while service.now() < time_at_hour(12.0) {
        run_job(&mut service);
    }
    let forecast = forecast_service(&service);
    assert!(forecast.risk.unwrap().is_at_risk());
    assert_near(forecast.projected, 144_480.0, 0.01);
    // One reading under the Reader role cannot tell this from a lower limit.
    assert_eq!(
        forecast_snapshot(&take_reader_snapshot(&service), &service),
        None
    );
}

#[test]
fn deleted_indexers_are_projected_from_remaining_seconds_under_reader_role() {
    let mut service = build_service(
        SimulatorOptions::default(),
        0.0,
        replicate_spec(2, build_hourly_spec("light", 10.0)),
    );
    let mut state = ServiceState::default();
    while service.now() < time_at_hour(10.5) {
        run_job(&mut service);
        if service.now() > time_at_hour(10.0) {
            state.snapshot = take_reader_snapshot(&service);
            state.renew_forecast(service.now(), DEFAULT_RISK_THRESHOLD);
        }
    }
    let forecast = state.get_forecast(service.now()).unwrap();
    assert!(forecast.risk.unwrap().is_at_risk());
    assert_near(forecast.unattributed.pending_seconds, 13.5 * 6_000.0, 0.05);
}

#[test]
fn risk_clears_within_hours_after_heavy_indexers_are_deleted() {
    let mut service = build_mixed_service(6.0);
    let mut state = ServiceState::default();
    while service.now() < time_at_hour(10.0) {
        service.advance(10.0 * MINUTE);
        if service.now() == time_at_hour(7.0) {
            assert!(
                state
                    .get_forecast(service.now() - 10.0 * MINUTE)
                    .unwrap()
                    .risk
                    .unwrap()
                    .is_at_risk()
            );
            service.delete_indexer("heavy-0");
            service.delete_indexer("heavy-1");
        }
        state.snapshot = take_snapshot(&service);
        state.renew_forecast(service.now(), DEFAULT_RISK_THRESHOLD);
    }
    let forecast = state.get_forecast(service.now()).unwrap();
    assert_eq!(forecast.risk.unwrap().level, RiskLevel::OnTrack);
    assert!(forecast.projected < simulate_demand(&service) + 4.0 * HOUR);
}
