//! The forecast on small simulated services whose usage has a closed form.

use std::sync::Arc;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::compute_forecast;
use azure_search_exporter::model::{Snapshot, UsageHistory};
use azure_search_exporter::simulator::{
    ChargingMode, FailureMode, IndexerSpec, LoadProfile, SimulatedSchedule, SimulatorOptions, Tier,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots;

use super::fixtures::{
    assert_near, build_document_spec, build_hourly_spec, forecast_service, forecast_snapshot,
    get_projected_seconds, replicate_spec, simulate_demand,
};

#[test]
fn projection_counts_remaining_slots_at_any_hour() {
    let nightly = IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, 22.0 * HOUR)),
        ..build_hourly_spec("nightly", 3_000.0)
    };
    for hours in [0.5, 12.5, 23.5] {
        let forecast = forecast_service(&build_service(
            SimulatorOptions::default(),
            hours,
            [build_hourly_spec("hourly", 600.0), nightly.clone()],
        ));
        assert_near(
            get_projected_seconds(&forecast, "hourly"),
            24.0 * 600.0,
            0.001,
        );
        assert_near(get_projected_seconds(&forecast, "nightly"), 3_000.0, 0.001);
        assert_near(forecast.projected, 17_400.0, 0.001);
        let risk = forecast.risk.unwrap();
        assert!(
            risk.probability < 0.01 && !risk.is_at_risk() && risk.exhaustion.is_none(),
            "{risk:?}"
        );
    }
}

#[test]
fn projection_skips_slots_inside_run() {
    let service = build_service(
        SimulatorOptions::default(),
        0.5,
        [IndexerSpec::scheduled("long", 5.0 * MINUTE, 7.0 * MINUTE)],
    );
    assert_near(
        forecast_service(&service).projected,
        144.0 * 7.0 * MINUTE,
        0.01,
    );
}

#[test]
fn active_run_counts_once_in_every_charging_mode() {
    for charging in ChargingMode::ALL {
        let specs = replicate_spec(3, IndexerSpec::scheduled("busy", 12.0 * HOUR, HOUR));
        let service = build_service(
            SimulatorOptions {
                charging,
                ..SimulatorOptions::default()
            },
            12.72,
            specs,
        );
        assert_eq!(service.concurrency(), 3);
        for snapshot in [
            snapshots::take_snapshot(&service),
            snapshots::take_reader_snapshot(&service),
        ] {
            let forecast = forecast_snapshot(&snapshot, &service).unwrap();
            assert_near(forecast.projected, 6.0 * HOUR, 0.005);
            assert_near(
                get_projected_seconds(&forecast, "busy-0"),
                2.0 * HOUR,
                0.005,
            );
        }
    }
}

#[test]
fn exhaustion_time_follows_schedules_under_either_role() {
    let evening = IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, 20.0 * HOUR)),
        ..build_hourly_spec("evening", 1.5 * HOUR)
    };
    let service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        0.5,
        replicate_spec(6, evening),
    );
    for snapshot in [
        snapshots::take_snapshot(&service),
        snapshots::take_reader_snapshot(&service),
    ] {
        let risk = forecast_snapshot(&snapshot, &service)
            .unwrap()
            .risk
            .unwrap();
        assert!(risk.is_at_risk() && risk.probability > 0.99, "{risk:?}");
        assert!(
            (risk.exhaustion.unwrap() - time_at_hour(21.0)).abs() < 5.0 * MINUTE,
            "{risk:?}"
        );
    }
}

#[test]
fn projection_uses_past_rate_for_on_demand_runs() {
    let service = build_service(
        SimulatorOptions::default(),
        0.5,
        replicate_spec(200, IndexerSpec::on_demand("on-demand", 10.0, 20.0)),
    );
    assert_near(
        forecast_service(&service).projected,
        200.0 * 10.0 * 20.0,
        0.05,
    );
}

#[test]
fn fleet_pattern_applies_to_indexer_with_short_history() {
    let build_office_spec = |name, interval| IndexerSpec {
        load_profile: LoadProfile::with_peak(8, 9, 8.0),
        ..build_document_spec(name, interval, 3_000.0)
    };
    let service = build_service(
        SimulatorOptions::default(),
        6.0,
        replicate_spec(12, build_office_spec("hourly", HOUR))
            .chain([build_office_spec("frequent", 5.0 * MINUTE)]),
    );
    let forecast = forecast_service(&service);
    assert_near(forecast.projected, simulate_demand(&service), 0.07);
    // Its fifty runs are all from the night, and would suggest 1,400 seconds.
    assert_near(
        get_projected_seconds(&forecast, "frequent"),
        3_000.0 + 288.0 * 2.0,
        0.35,
    );
}

#[test]
fn skillset_slowdown_applies_to_indexer_without_recent_run() {
    let add_skillset = |spec| IndexerSpec {
        skillset: Some("embed".into()),
        duration_sigma: 0.1,
        ..spec
    };
    let late = IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, 12.0 * HOUR)),
        ..build_hourly_spec("late", 1_000.0)
    };
    let specs = replicate_spec(10, add_skillset(build_hourly_spec("slowed", 100.0)))
        .chain([add_skillset(late)])
        .chain(replicate_spec(10, build_hourly_spec("plain", 100.0)));
    let mut service = build_service(SimulatorOptions::default(), 8.5, specs);
    service.set_slowdown(2.0, |spec| spec.skillset.is_some());
    service.advance_to(time_at_hour(10.5));
    let forecast = forecast_service(&service);
    assert_near(get_projected_seconds(&forecast, "late"), 2_000.0, 0.15);
    assert_near(get_projected_seconds(&forecast, "plain-0"), 2_400.0, 0.02);
    assert_near(forecast.projected, simulate_demand(&service), 0.06);
}

#[test]
fn estimate_ignores_single_long_run_with_or_without_reset() {
    let spec = IndexerSpec {
        corpus_size: 5_000.0,
        seconds_per_document: 1.0,
        ..build_hourly_spec("tenant", 60.0)
    };
    let mut reset = build_service(SimulatorOptions::default(), 2.5, [spec.clone()]);
    let mut stalled = build_service(SimulatorOptions::default(), 2.5, [spec]);
    reset.reset_indexer("tenant");
    stalled.set_slowdown(80.0, |_| true);
    for service in [&mut reset, &mut stalled] {
        service.advance_to(time_at_hour(3.1));
        service.set_slowdown(1.0, |_| true);
        service.advance_to(time_at_hour(4.9));
        assert!(service.used_seconds() > 4_800.0 && service.concurrency() == 0);
        assert_near(
            forecast_service(service).projected,
            simulate_demand(service),
            0.02,
        );
    }
}

#[test]
fn reset_adds_full_index_before_it_starts() {
    let mut service = build_service(
        SimulatorOptions::default(),
        2.5,
        [build_hourly_spec("tenant", 60.0)],
    );
    let before = forecast_service(&service).projected;
    service.reset_indexer("tenant");
    assert!(forecast_service(&service).projected > before + 10.0 * MINUTE);
}

#[test]
fn estimate_uses_peers_until_new_indexer_has_runs() {
    let mut service = build_service(
        SimulatorOptions::default(),
        11.5,
        replicate_spec(5, build_hourly_spec("old", 100.0)),
    );
    service.add_indexer(build_hourly_spec("new", 400.0));
    let peer_estimate = get_projected_seconds(&forecast_service(&service), "new");
    assert!(
        (12.0 * 100.0..12.0 * 400.0).contains(&peer_estimate),
        "{peer_estimate}"
    );
    service.advance_to(time_at_hour(14.5));
    assert_near(
        get_projected_seconds(&forecast_service(&service), "new"),
        12.0 * 400.0,
        0.02,
    );
}

#[test]
fn projection_equals_usage_for_disabled_indexer() {
    let mut service = build_service(
        SimulatorOptions::default(),
        5.5,
        [
            build_hourly_spec("off", 600.0),
            build_hourly_spec("on", 600.0),
        ],
    );
    service.set_disabled("off", true);
    let forecast = forecast_service(&service);
    let indexer_seconds: Vec<_> = forecast
        .indexers
        .iter()
        .map(|indexer| (indexer.projected.round(), indexer.avoidable.round()))
        .collect();
    assert_eq!(indexer_seconds, [(3_600.0, 0.0), (14_400.0, 10_800.0)]);
}

#[test]
fn shorter_interval_multiplies_only_fixed_cost() {
    for spec in [
        build_hourly_spec("fixed", 100.0),
        build_document_spec("documents", HOUR, 20_000.0),
    ] {
        let mut service = build_service(SimulatorOptions::default(), 6.5, [spec.clone()]);
        service.reschedule_indexer(
            &spec.name,
            Some(SimulatedSchedule::every(15.0 * MINUTE, 0.0)),
        );
        service.advance_to(time_at_hour(7.9));
        assert_near(
            forecast_service(&service).projected,
            simulate_demand(&service),
            0.1,
        );
    }
}

#[test]
fn forecast_reports_exhaustion_time_and_demand_after_exhaustion() {
    let service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        20.0,
        replicate_spec(3, build_hourly_spec("tenant", 700.0)),
    );
    let forecast = forecast_service(&service);
    let risk = forecast.risk.unwrap();
    assert!(risk.is_at_risk() && risk.probability == 1.0);
    assert!(
        (risk.exhaustion.unwrap() - service.exhausted_at().unwrap()).abs() <= 5.0 * MINUTE,
        "{risk:?}"
    );
    assert_near(forecast.projected, 3.0 * 24.0 * 700.0, 0.03);
}

#[test]
fn estimate_excludes_quota_failures_of_previous_window() {
    let options = SimulatorOptions {
        quota_causes_back_off: false,
        ..SimulatorOptions::with_limit(6.0 * HOUR)
    };
    // Rejected runs fill the whole history of the five-minute indexer.
    let specs = replicate_spec(3, build_hourly_spec("tenant", 600.0))
        .chain([IndexerSpec::scheduled("frequent", 5.0 * MINUTE, 20.0)]);
    let mut service = build_service(options, 20.0, specs);
    assert_near(
        get_projected_seconds(&forecast_service(&service), "frequent"),
        288.0 * 20.0,
        0.1,
    );
    service.advance_to(time_at_hour(24.5));
    let forecast = forecast_service(&service);
    assert_near(forecast.projected, simulate_demand(&service), 0.03);
    assert!(forecast.risk.unwrap().is_at_risk());
}

#[test]
fn projection_decreases_during_data_source_outage() {
    let mut service = build_service(
        SimulatorOptions::default(),
        -30.0,
        [
            build_hourly_spec("broken", 600.0),
            build_hourly_spec("healthy", 600.0),
        ],
    );
    service.set_failure("broken", Some(FailureMode::Immediate));
    service.advance_to(time_at_hour(6.5));
    assert!(get_projected_seconds(&forecast_service(&service), "broken") < 0.2 * 24.0 * 600.0);
}

#[test]
fn projection_stays_accurate_for_large_fleet() {
    let service = build_service(
        SimulatorOptions::default(),
        0.5,
        replicate_spec(400, build_document_spec("tenant", 2.0 * HOUR, 150.0)),
    );
    assert_near(
        forecast_service(&service).projected,
        simulate_demand(&service),
        0.02,
    );
}

#[test]
fn forecast_requires_initial_scan_but_not_every_status() {
    let service = build_service(
        SimulatorOptions::default(),
        6.5,
        replicate_spec(8, build_hourly_spec("tenant", 100.0)),
    );
    let mut snapshot = snapshots::take_snapshot(&service);
    assert_eq!(
        forecast_snapshot(
            &Snapshot {
                initial_scan_complete: false,
                ..snapshot.clone()
            },
            &service
        ),
        None
    );
    Arc::make_mut(&mut snapshot.indexers[0]).status = None;
    assert_near(
        forecast_snapshot(&snapshot, &service).unwrap().projected,
        simulate_demand(&service),
        0.01,
    );
}

#[test]
fn forecast_is_absent_after_window_end() {
    let snapshot = snapshots::take_snapshot(&build_service(
        SimulatorOptions::default(),
        23.9,
        [build_hourly_spec("tenant", 100.0)],
    ));
    assert_eq!(
        compute_forecast(
            &snapshot,
            &UsageHistory::default(),
            time_at_hour(24.0),
            DEFAULT_RISK_THRESHOLD
        ),
        None
    );
}

#[test]
fn forecast_omits_risk_on_tier_without_quota() {
    let forecast = forecast_service(&build_service(
        SimulatorOptions {
            tier: Tier::NoQuota,
            ..SimulatorOptions::default()
        },
        6.5,
        [build_hourly_spec("tenant", 100.0)],
    ));
    assert_near(forecast.projected, 2_400.0, 0.001);
    assert_eq!(forecast.risk, None);
}

#[test]
fn threshold_changes_at_risk_but_not_probability() {
    let service = build_service(
        SimulatorOptions::with_limit(6.0 * HOUR),
        0.5,
        replicate_spec(6, IndexerSpec::on_demand("on-demand", 10.0, 350.0)),
    );
    let compute_risk = |threshold| {
        compute_forecast(
            &snapshots::take_snapshot(&service),
            &UsageHistory::default(),
            service.now(),
            threshold,
        )
        .unwrap()
        .risk
        .unwrap()
    };
    let low = compute_risk(0.1);
    let high = compute_risk(0.9);
    assert_eq!(low.probability, high.probability);
    assert!(
        low.is_at_risk() && low.exhaustion.is_some() && !high.is_at_risk(),
        "{low:?} {high:?}"
    );
}
