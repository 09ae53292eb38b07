//! Indexers that do not run as their definition suggests.

use std::sync::Arc;

use azure_search_exporter::forecast::{RunTrigger, estimate_costs};
use azure_search_exporter::model::{ExhaustionPeriods, Snapshot};
use azure_search_exporter::simulator::{
    IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::PollerHarness;
use test_support::snapshots::take_snapshot;

use super::fixtures::{
    assert_near, build_hourly_spec, forecast_service, forecast_snapshot, get_projected_seconds,
    replicate_spec, simulate_demand,
};

fn sum_daily_costs(service: &SimulatedService) -> f64 {
    estimate_costs(&take_snapshot(service), service.now())
        .iter()
        .filter(|cost| matches!(cost.trigger, RunTrigger::Scheduled | RunTrigger::OnDemand))
        .map(|cost| cost.seconds_per_day)
        .sum()
}

fn get_overdue_seconds(snapshot: &Snapshot) -> Option<f64> {
    snapshot.indexers[0].compute_overdue_seconds(&ExhaustionPeriods::from_snapshot(snapshot))
}

fn build_daily_spec(offset: f64) -> IndexerSpec {
    IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, offset)),
        ..IndexerSpec::manual("docs", 600.0)
    }
}

#[test]
fn disabled_indexer_is_projected_from_periodic_on_demand_runs() {
    for schedule in [None, Some(SimulatedSchedule::every(DAY, 0.0))] {
        let heavy = IndexerSpec {
            disabled: true,
            schedule,
            ..IndexerSpec::manual("heavy", 3_000.0)
        };
        let specs =
            replicate_spec(2, build_hourly_spec("light", 10.0)).chain(replicate_spec(2, heavy));
        let mut service = build_service(SimulatorOptions::with_limit(2.0 * DAY), -50.0, specs);
        for hour in -50..12 {
            service.advance_to(time_at_hour(f64::from(hour)));
            service.run_now("heavy-0");
            service.run_now("heavy-1");
        }
        service.advance_to(time_at_hour(11.98));
        let forecast = forecast_service(&service);
        assert_near(forecast.projected, 144_480.0, 0.005);
        assert_near(forecast.indexers[0].on_demand_seconds, 36_000.0, 0.005);
        assert_eq!(forecast.indexers[0].avoidable, 0.0);
        assert_near(sum_daily_costs(&service), 144_480.0, 0.005);
    }
}

#[test]
fn disabled_indexer_is_projected_from_random_on_demand_runs() {
    let spec = IndexerSpec {
        disabled: true,
        ..IndexerSpec::on_demand("tenant", 10.0, 20.0)
    };
    let service = build_service(SimulatorOptions::default(), 0.5, replicate_spec(200, spec));
    let forecast = forecast_service(&service);
    assert_near(forecast.projected, 40_000.0, 0.05);
    assert!(
        forecast
            .indexers
            .iter()
            .all(|indexer| indexer.avoidable == 0.0)
    );
}

#[test]
fn disabled_indexer_is_projected_once_it_runs_at_its_former_slots() {
    let mut service = build_service(
        SimulatorOptions::default(),
        5.5,
        [build_hourly_spec("tenant", 600.0)],
    );
    service.set_disabled("tenant", true);
    service.advance_to(time_at_hour(6.0));
    service.run_now("tenant");
    service.advance_to(time_at_hour(6.5));
    let mut snapshot = take_snapshot(&service);
    Arc::make_mut(&mut snapshot.indexers[0]).first_seen_at = Some(time_at_hour(5.6));
    assert_near(
        forecast_snapshot(&snapshot, &service).unwrap().projected,
        24.0 * 600.0,
        0.001,
    );
}

#[test]
fn projection_and_daily_cost_agree_when_runs_fill_their_interval() {
    for (interval, seconds, hour) in [(2.0 * HOUR, 7_190.0, 4.4), (30.0 * MINUTE, 1_797.0, 14.4)] {
        let specs = [
            IndexerSpec::scheduled("archive", interval, seconds),
            build_hourly_spec("small", 400.0),
        ];
        let service = build_service(SimulatorOptions::default(), hour, specs);
        let forecast = forecast_service(&service);
        assert_near(forecast.projected, 95_870.0, 0.005);
        assert!(forecast.risk.unwrap().is_at_risk());
        assert_near(sum_daily_costs(&service), 95_870.0, 0.005);
    }
}

#[test]
fn projection_and_daily_cost_agree_when_runs_sometimes_overrun() {
    for seconds in [1_500.0, 1_800.0, 2_400.0] {
        let spec = IndexerSpec {
            duration_sigma: 0.2,
            ..IndexerSpec::scheduled("archive", 30.0 * MINUTE, seconds)
        };
        let service = build_service(
            SimulatorOptions::with_limit(30.0 * DAY),
            0.2,
            replicate_spec(20, spec),
        );
        assert_near(
            forecast_service(&service).projected,
            simulate_demand(&service),
            0.03,
        );
        assert_near(sum_daily_costs(&service), simulate_demand(&service), 0.03);
    }
}

#[test]
fn placeholder_start_time_gives_way_to_observed_starts() {
    for date in ["0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z"] {
        let spec = IndexerSpec {
            placeholder_start: Some(date.parse().unwrap()),
            ..build_daily_spec(21.55 * HOUR)
        };
        let service = build_service(SimulatorOptions::default(), 14.4, [spec]);
        assert_eq!(
            get_overdue_seconds(&take_snapshot(&service)),
            Some(0.0),
            "{date}"
        );
        assert_near(forecast_service(&service).projected, 600.0, 0.01);
    }
}

#[test]
fn phase_follows_runs_after_re_enabling() {
    for rewrites_start_on_enable in [false, true] {
        let options = SimulatorOptions {
            rewrites_start_on_enable,
            ..SimulatorOptions::default()
        };
        let mut service = build_service(options, -50.45, [build_daily_spec(2.0 * HOUR)]);
        service.set_disabled("docs", true);
        service.set_disabled("docs", false);
        // After one run at the new phase, and after two.
        for hour in [-9.6, 14.4] {
            service.advance_to(time_at_hour(hour));
            assert_eq!(get_overdue_seconds(&take_snapshot(&service)), Some(0.0));
            assert_near(forecast_service(&service).projected, 600.0, 0.01);
        }
        service.advance_to(time_at_hour(38.4));
        assert_near(forecast_service(&service).projected, 600.0, 0.01);
    }
}

#[test]
fn observed_re_enabling_moves_next_slot_before_any_run() {
    let spec = IndexerSpec {
        disabled: true,
        ..build_daily_spec(10.0 * HOUR)
    };
    let mut harness = PollerHarness::new(build_service(SimulatorOptions::default(), 8.0, [spec]));
    harness.run_for(MINUTE);
    harness.service.set_disabled("docs", false);
    harness.run_until(time_at_hour(9.0));
    assert_eq!(
        harness
            .state
            .get_forecast(harness.service.now())
            .unwrap()
            .projected,
        0.0
    );
    harness.run_until(time_at_hour(12.0));
    assert_eq!(get_overdue_seconds(&harness.state.snapshot), Some(0.0));
}

#[test]
fn manual_run_does_not_move_phase() {
    let mut service = build_service(
        SimulatorOptions::default(),
        14.4,
        [build_daily_spec(20.0 * HOUR)],
    );
    service.run_now("docs");
    service.advance(HOUR);
    let slots = take_snapshot(&service).indexers[0].compute_slots().unwrap();
    assert_eq!(slots.find_next(service.now()), time_at_hour(20.0));
}

#[test]
fn parked_indexer_is_left_out_of_projection_and_daily_cost() {
    for date in ["2027-06-01T00:00:00Z", "9999-01-01T00:00:00Z"] {
        let specs = replicate_spec(3, build_hourly_spec("tenant", 400.0))
            .chain([build_hourly_spec("parked", 2_000.0)]);
        let mut service = build_service(SimulatorOptions::default(), -200.5, specs);
        let start: Time = date.parse().unwrap();
        service.reschedule_indexer(
            "parked",
            Some(SimulatedSchedule {
                interval: HOUR,
                start,
            }),
        );
        service.advance_to(time_at_hour(14.4));
        let snapshot = take_snapshot(&service);
        assert_eq!(
            estimate_costs(&snapshot, service.now())[0].trigger,
            RunTrigger::Parked
        );
        assert_eq!(get_overdue_seconds(&snapshot), Some(0.0));
        assert_near(forecast_service(&service).projected, 28_800.0, 0.001);
        assert_near(sum_daily_costs(&service), 28_800.0, 0.001);
    }
}

#[test]
fn postponed_indexer_is_projected_only_if_it_keeps_running() {
    let mut service = build_service(
        SimulatorOptions::default(),
        5.5,
        [build_hourly_spec("tenant", 600.0)],
    );
    // The simulated schedule continues, as if Azure ignored the new `startTime`.
    service.edit_indexer("tenant", |spec| {
        spec.placeholder_start = Some(time_at_hour(24.0))
    });
    for (hour, expected) in [(5.6, 6.0 * 600.0), (6.5, 24.0 * 600.0)] {
        service.advance_to(time_at_hour(hour));
        let mut snapshot = take_snapshot(&service);
        Arc::make_mut(&mut snapshot.indexers[0]).changed_at = Some(time_at_hour(5.5));
        let forecast = forecast_snapshot(&snapshot, &service).unwrap();
        assert_near(get_projected_seconds(&forecast, "tenant"), expected, 0.001);
        assert_near(sum_daily_costs(&service), 24.0 * 600.0, 0.001);
    }
}

#[test]
fn reset_adds_full_index_to_on_demand_indexer() {
    let mut service = build_service(
        SimulatorOptions::default(),
        2.5,
        [IndexerSpec::on_demand("tenant", 24.0, 60.0)],
    );
    let before = forecast_service(&service).projected;
    service.reset_indexer("tenant");
    assert!(forecast_service(&service).projected > before + 5.0 * MINUTE);
}
