//! What the run histories alone show of the day and the week.

use azure_search_exporter::forecast::Forecast;
use azure_search_exporter::simulator::{
    IndexerSpec, LoadProfile, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use test_support::fixtures::{build_service, time_at_hour};

use super::fixtures::{
    assert_near, build_document_spec, forecast_service, replicate_spec, simulate_demand,
};

/// Hours from the fixtures' Wednesday to the next Saturday and Monday.
const SATURDAY: f64 = 3.0 * 24.0;
const MONDAY: f64 = 5.0 * 24.0;

/// Ten times the base load from 08:00 to 17:00 on working days.
fn build_office_week() -> LoadProfile {
    let is_busy = |hour: usize| hour / 24 < 5 && (8..17).contains(&(hour % 24));
    let weights: Vec<_> = (0..7 * 24)
        .map(|hour| if is_busy(hour) { 10.0 } else { 1.0 })
        .collect();
    LoadProfile::from_series(time_at_hour(-48.0), &weights)
}

fn build_office_service(hour: f64, intervals: &[f64]) -> SimulatedService {
    let specs = intervals.iter().flat_map(|&interval| {
        let spec = build_document_spec(&format!("every-{interval}"), interval, 3_000.0);
        replicate_spec(
            4,
            IndexerSpec {
                load_profile: build_office_week(),
                ..spec
            },
        )
    });
    build_service(SimulatorOptions::default(), hour, specs)
}

fn compute_relative_width(forecast: &Forecast) -> f64 {
    (forecast.projected_high - forecast.projected_low) / forecast.projected
}

#[test]
fn projection_follows_week_that_infrequent_indexers_show() {
    for hour in [SATURDAY + 2.5, MONDAY + 2.5, MONDAY + 10.5] {
        let service = build_office_service(hour, &[15.0 * MINUTE, HOUR, 2.0 * HOUR, 6.0 * HOUR]);
        // A working day uses about four times as much as a Saturday.
        assert_near(
            forecast_service(&service).projected,
            simulate_demand(&service),
            0.25,
        );
    }
}

#[test]
fn normal_morning_is_neither_slowdown_nor_excess() {
    let service = build_office_service(24.0 + 10.5, &[15.0 * MINUTE, HOUR, 6.0 * HOUR]);
    let forecast = forecast_service(&service);
    assert_near(forecast.projected, simulate_demand(&service), 0.08);
    let excess_seconds: f64 = forecast
        .indexers
        .iter()
        .map(|indexer| indexer.excess_seconds)
        .sum();
    assert!(
        excess_seconds < 0.01 * forecast.projected,
        "{excess_seconds}"
    );
}

#[test]
fn interval_is_wider_when_histories_cover_less_than_a_day() {
    let [short, long] = [5.0 * MINUTE, 2.0 * HOUR].map(|interval| {
        let specs = replicate_spec(20, build_document_spec("tenant", interval, 3_000.0));
        compute_relative_width(&forecast_service(&build_service(
            SimulatorOptions::default(),
            4.5,
            specs,
        )))
    });
    assert!(short > 2.0 * long, "{short} against {long}");
}

#[test]
fn on_demand_runs_follow_week() {
    let spec = IndexerSpec {
        load_profile: build_office_week(),
        ..IndexerSpec::on_demand("tenant", 5.0, 30.0)
    };
    let [saturday, monday] = [SATURDAY, MONDAY].map(|hour| {
        forecast_service(&build_service(
            SimulatorOptions::default(),
            hour + 2.5,
            replicate_spec(100, spec.clone()),
        ))
        .projected
    });
    assert!(monday > 2.5 * saturday, "{monday} against {saturday}");
}

#[test]
fn lasting_surge_in_whole_fleet_raises_risk_within_hours() {
    let specs = replicate_spec(20, build_document_spec("tenant", HOUR, 0.6 * DAY / 20.0));
    let mut service = build_service(SimulatorOptions::default(), 6.5, specs);
    for index in 0..20 {
        service.edit_indexer(&format!("tenant-{index}"), |spec| {
            spec.documents_per_day *= 3.0
        });
    }
    service.advance(3.0 * HOUR);
    let forecast = forecast_service(&service);
    assert!(forecast.risk.unwrap().is_at_risk(), "{:?}", forecast.risk);
}

#[test]
fn surge_in_one_indexer_does_not_end_with_office_hours() {
    let office_spec = IndexerSpec {
        load_profile: build_office_week(),
        ..build_document_spec("office", HOUR, 1_000.0)
    };
    let upload_spec = build_document_spec("upload", 20.0 * MINUTE, 1_000.0);
    let specs = replicate_spec(8, office_spec).chain([upload_spec]);
    let mut service = build_service(SimulatorOptions::default(), 24.0 + 14.0, specs);
    service.edit_indexer("upload", |spec| spec.documents_per_day *= 70.0);
    service.advance(2.5 * HOUR);
    // The tolerance allows for the assumption that a surge may end.
    assert_near(
        forecast_service(&service).projected,
        simulate_demand(&service),
        0.3,
    );
}
