//! Helpers that the forecast's tests share.

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::{Forecast, compute_forecast};
use azure_search_exporter::model::{Snapshot, UsageHistory};
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService};
use azure_search_exporter::time::{DAY, HOUR};
use test_support::snapshots;

pub fn forecast_snapshot(snapshot: &Snapshot, service: &SimulatedService) -> Option<Forecast> {
    compute_forecast(
        snapshot,
        &UsageHistory::default(),
        service.now(),
        DEFAULT_RISK_THRESHOLD,
    )
}

/// Computes the forecast from one snapshot, as after a restart.
pub fn forecast_service(service: &SimulatedService) -> Forecast {
    forecast_snapshot(&snapshots::take_snapshot(service), service)
        .expect("a full read gives a forecast")
}

/// Returns the day's usage in seconds if the quota rejects no run.
pub fn simulate_demand(service: &SimulatedService) -> f64 {
    let mut future = service.clone();
    future.disable_quota_enforcement();
    future.advance_to(service.now().floor(DAY) + (DAY - 0.01));
    future.used_seconds()
}

pub fn get_projected_seconds(forecast: &Forecast, name: &str) -> f64 {
    forecast
        .indexers
        .iter()
        .find(|indexer| &*indexer.name == name)
        .unwrap()
        .projected
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!(
        (value - expected).abs() <= tolerance * expected,
        "{value} is not within {tolerance} of {expected}"
    );
}

pub fn build_hourly_spec(name: &str, seconds: f64) -> IndexerSpec {
    IndexerSpec::scheduled(name, HOUR, seconds)
}

pub fn replicate_spec(count: usize, spec: IndexerSpec) -> impl Iterator<Item = IndexerSpec> {
    (0..count).map(move |index| IndexerSpec {
        name: format!("{}-{index}", spec.name),
        ..spec.clone()
    })
}

/// Nearly all of the runtime is spent on documents, which accumulate between runs.
pub fn build_document_spec(name: &str, interval: f64, seconds_per_day: f64) -> IndexerSpec {
    IndexerSpec {
        documents_per_day: seconds_per_day,
        seconds_per_document: 1.0,
        arrival_sigma: 0.2,
        duration_sigma: 0.05,
        ..IndexerSpec::scheduled(name, interval, 2.0)
    }
}
