//! The simulated service behaves as Azure's documentation says, under each undocumented behaviour.

use azure_search_exporter::simulator::{
    ChargingMode, FailureMode, FleetSpec, IndexerSpec, LoadProfile, MidnightAttribution, Rounding,
    SimulatedOutcome, SimulatedSchedule, SimulatedService, SimulatorOptions, WorkloadMix,
    build_demo_services,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots;

fn list_runs(service: &SimulatedService, name: &str) -> Vec<(Time, SimulatedOutcome)> {
    service
        .find_indexer(name)
        .unwrap()
        .history()
        .map(|run| (run.start, run.outcome))
        .collect()
}

fn get_last_duration(service: &SimulatedService, name: &str) -> f64 {
    let run = service
        .find_indexer(name)
        .unwrap()
        .history()
        .next()
        .unwrap();
    run.end.unwrap() - run.start
}

#[test]
fn new_service_has_full_histories_and_usage_since_midnight() {
    let specs = [
        IndexerSpec::scheduled("hourly", HOUR, 60.0),
        IndexerSpec::scheduled("daily", DAY, 600.0),
    ];
    let service = build_service(SimulatorOptions::default(), 5.5, specs);
    assert_eq!(service.used_seconds(), 6.0 * 60.0 + 600.0);
    assert_eq!(service.get_indexer_used_seconds("hourly"), Some(360.0));
    assert_eq!(service.remaining_seconds(), Some(DAY - 960.0));
    assert_eq!(list_runs(&service, "hourly").len(), 50);
    assert_eq!(
        list_runs(&service, "daily").last(),
        Some(&(time_at_hour(0.0) - 49.0 * DAY, SimulatedOutcome::Success))
    );
}

#[test]
fn schedule_skips_slot_during_run() {
    let service = build_service(
        SimulatorOptions::default(),
        3.0,
        [IndexerSpec::scheduled("slow", 10.0 * MINUTE, 25.0 * MINUTE)],
    );
    assert!(
        list_runs(&service, "slow")
            .array_windows()
            .all(|[newer, older]| newer.0 - older.0 == 30.0 * MINUTE)
    );
}

#[test]
fn longer_interval_saves_only_fixed_cost() {
    let measure_usage = |interval| {
        let spec = IndexerSpec::scheduled("a", interval, 10.0);
        build_service(
            SimulatorOptions::default(),
            23.99,
            [IndexerSpec {
                documents_per_day: 2_400.0,
                seconds_per_document: 1.0,
                ..spec
            }],
        )
        .used_seconds()
    };
    assert_eq!(
        (measure_usage(HOUR), measure_usage(6.0 * HOUR)),
        (2_400.0 + 240.0, 2_400.0 + 40.0)
    );
}

#[test]
fn document_arrivals_follow_load_profile() {
    let load_profile = LoadProfile::with_peak(8, 8, 10.0);
    let spec = IndexerSpec::scheduled("a", HOUR, 0.0);
    let spec = IndexerSpec {
        documents_per_day: 960.0,
        seconds_per_document: 1.0,
        load_profile,
        ..spec
    };
    let mut service = build_service(SimulatorOptions::default(), 5.5, [spec]);
    assert_eq!(get_last_duration(&service, "a"), 10.0);
    service.advance_to(time_at_hour(12.5));
    assert_eq!(get_last_duration(&service, "a"), 100.0);
}

#[test]
fn reset_reindexes_corpus_in_runs_of_at_most_two_hours() {
    let spec = IndexerSpec {
        corpus_size: 10_000.0,
        seconds_per_document: 1.0,
        ..IndexerSpec::scheduled("a", HOUR, 10.0)
    };
    let mut service = build_service(SimulatorOptions::default(), 0.5, [spec]);
    service.drain_finished();
    service.reset_indexer("a");
    assert_eq!(
        list_runs(&service, "a")[0],
        (time_at_hour(0.5), SimulatedOutcome::Reset)
    );
    service.advance_to(time_at_hour(5.5));
    let finished: Vec<_> = service
        .drain_finished()
        .iter()
        .map(|finished| {
            (
                finished.run.end.unwrap() - finished.run.start,
                finished.run.item_count,
            )
        })
        .collect();
    assert_eq!(finished, [(7_200.0, 7_190), (2_820.0, 2_810), (10.0, 0)]);
}

#[test]
fn backoff_increases_interval_after_consecutive_failures() {
    let mut service = build_service(
        SimulatorOptions::default(),
        0.1,
        [IndexerSpec::scheduled("a", 10.0 * MINUTE, 5.0)],
    );
    service.set_failure("a", Some(FailureMode::Immediate));
    service.advance(4.0 * DAY);
    let mut gaps: Vec<_> = list_runs(&service, "a")
        .array_windows()
        .map(|[newer, older]| newer.0 - older.0)
        .collect();
    gaps.dedup();
    assert_eq!(gaps, [DAY, 2.0 * HOUR, 10.0 * MINUTE]);
}

#[test]
fn exhausted_quota_cancels_and_rejects_runs_until_reset() {
    let specs = [
        IndexerSpec::scheduled("long", DAY, 7_000.0),
        IndexerSpec::scheduled("short", 6.0 * HOUR, 100.0),
    ];
    let mut service = build_service(SimulatorOptions::with_limit(1_000.0), 0.0, specs);
    let mut unenforced = service.clone();
    unenforced.disable_quota_enforcement();
    unenforced.advance_to(time_at_hour(23.0));
    assert_eq!(unenforced.used_seconds(), 7_400.0);

    service.advance_to(time_at_hour(23.0));
    assert_eq!(service.exhausted_at(), Some(time_at_hour(0.0) + 900.0));
    assert_eq!(
        list_runs(&service, "long")[0].1,
        SimulatedOutcome::Cancelled
    );
    assert!((900.0..=1_200.0).contains(&get_last_duration(&service, "long")));
    assert_eq!(
        list_runs(&service, "short")[0],
        (time_at_hour(18.0), SimulatedOutcome::Rejected)
    );
    service.advance_to(time_at_hour(24.1));
    assert_eq!(
        (list_runs(&service, "short")[0], service.exhausted_at()),
        ((time_at_hour(24.0), SimulatedOutcome::Success), None)
    );
}

#[test]
fn charging_mode_affects_counters_only_during_run() {
    for (charging, expected_used) in ChargingMode::ALL.into_iter().zip([450.0, 300.0, 0.0]) {
        let mut service = build_service(
            SimulatorOptions {
                charging,
                ..SimulatorOptions::default()
            },
            0.125,
            [IndexerSpec::scheduled("a", DAY, 700.0)],
        );
        assert_eq!(
            (
                service.used_seconds(),
                service.get_runtime().used,
                service.get_indexer_runtime("a").unwrap().used
            ),
            (450.0, expected_used, expected_used)
        );
        service.advance(HOUR);
        assert_eq!(service.get_runtime().used, 700.0);
    }
}

#[test]
fn quota_is_enforced_on_charged_seconds() {
    for (charging, seconds) in ChargingMode::ALL.into_iter().zip([400.0, 600.0, 700.0]) {
        let service = build_service(
            SimulatorOptions {
                charging,
                ..SimulatorOptions::with_limit(400.0)
            },
            1.0,
            [IndexerSpec::scheduled("a", DAY, 700.0)],
        );
        assert_eq!(service.exhausted_at(), Some(time_at_hour(0.0) + seconds));
    }
}

#[test]
fn counters_clamp_overdraft_unless_enabled() {
    for (shows_overdraft, expected) in [(true, (110.0, Some(-10.0))), (false, (100.0, Some(0.0)))] {
        let options = SimulatorOptions {
            shows_overdraft,
            ..SimulatorOptions::with_limit(100.0)
        };
        let runtime =
            build_service(options, 1.0, [IndexerSpec::scheduled("a", DAY, 110.0)]).get_runtime();
        assert_eq!((runtime.used, runtime.remaining), expected);
    }
}

#[test]
fn midnight_attribution_selects_charged_window() {
    for (midnight, expected_used) in MidnightAttribution::ALL
        .into_iter()
        .zip([400.0, 0.0, 1_000.0])
    {
        let spec = IndexerSpec {
            schedule: Some(SimulatedSchedule::every(DAY, -600.0)),
            ..IndexerSpec::manual("a", 1_000.0)
        };
        assert_eq!(
            build_service(
                SimulatorOptions {
                    midnight,
                    ..SimulatorOptions::default()
                },
                1.0,
                [spec]
            )
            .get_runtime()
            .used,
            expected_used
        );
    }
}

#[test]
fn counters_report_previous_window_during_reset_lag() {
    let options = SimulatorOptions {
        reset_lag: 120.0,
        ..SimulatorOptions::default()
    };
    let mut service = build_service(
        options,
        23.0,
        [IndexerSpec::scheduled("a", 6.0 * HOUR, 50.0)],
    );
    let before = service.used_seconds();
    service.advance_to(time_at_hour(24.0) + 119.0);
    assert_eq!(
        (service.get_runtime().beginning, service.get_runtime().used),
        (time_at_hour(0.0), before + 50.0)
    );
    service.advance(1.0);
    assert_eq!(
        (service.get_runtime().beginning, service.get_runtime().used),
        (time_at_hour(24.0), 0.0)
    );
}

#[test]
fn total_keeps_deleted_indexer_usage_if_enabled() {
    for (keeps_deleted_time, total) in [(true, 80.0), (false, 30.0)] {
        let specs = [
            IndexerSpec::scheduled("a", DAY, 50.0),
            IndexerSpec::scheduled("b", DAY, 30.0),
        ];
        let mut service = build_service(
            SimulatorOptions {
                keeps_deleted_time,
                ..SimulatorOptions::default()
            },
            1.0,
            specs,
        );
        service.delete_indexer("a");
        service.add_indexer(IndexerSpec::manual("new", 1.0));
        assert_eq!(
            (
                service.get_runtime().used,
                service.get_indexer_used_seconds("new")
            ),
            (total, Some(0.0))
        );
        assert_eq!(snapshots::read_status(&service, "a"), None);
    }
}

#[test]
fn counters_apply_each_rounding_mode() {
    for (rounding, expected) in Rounding::ALL.into_iter().zip([3.0, 4.0, 6.0]) {
        let service = build_service(
            SimulatorOptions {
                rounding,
                ..SimulatorOptions::default()
            },
            2.5,
            [IndexerSpec::scheduled("a", HOUR, 1.2)],
        );
        assert_eq!(service.get_runtime().used, expected);
    }
}

#[test]
fn fleet_reaches_target_load_for_each_mix() {
    for mix in WorkloadMix::ALL {
        for indexer_count in [3, 40, 300] {
            let mut service = FleetSpec::new(5, indexer_count, mix)
                .build_service(SimulatorOptions::default(), time_at_hour(0.0));
            let days = (1..=8).map(|day| {
                service.advance_to(time_at_hour(0.0) + (f64::from(day) * DAY - 1.0));
                service.used_seconds()
            });
            let load = days.sum::<f64>() / 8.0 / DAY;
            assert!(
                (0.6..0.8).contains(&load),
                "{mix:?} of {indexer_count}: {load}"
            );
        }
    }
}

#[test]
fn steady_fleet_averages_32_daily_runs_per_indexer() {
    let mut service = FleetSpec::new(1, 1_000, WorkloadMix::Steady)
        .build_service(SimulatorOptions::default(), time_at_hour(0.0));
    service.drain_finished();
    service.advance(DAY);
    let run_count = service.drain_finished().len();
    assert!((29_000..35_000).contains(&run_count), "{run_count}");
}

#[test]
fn fleet_has_higher_peak_concurrency_when_aligned_to_hour() {
    let measure_peak = |on_the_hour| {
        let mut service = FleetSpec {
            on_the_hour,
            ..FleetSpec::new(1, 100, WorkloadMix::Steady)
        }
        .build_service(SimulatorOptions::default(), time_at_hour(0.0));
        service.advance(DAY);
        service.take_peak_concurrency()
    };
    assert!(measure_peak(true) > 4 * measure_peak(false));
}

#[test]
fn simulation_is_independent_of_step_size() {
    let fleet = FleetSpec {
        load: 1.2,
        ..FleetSpec::new(9, 20, WorkloadMix::OnDemand)
    };
    for seed in 0..6 {
        let mut single_step =
            fleet.build_service(SimulatorOptions::random(seed), time_at_hour(0.0));
        let mut many_steps = fleet.build_service(SimulatorOptions::random(seed), time_at_hour(0.0));
        single_step.advance(2_000.0 * 77.0);
        for _ in 0..2_000 {
            many_steps.advance(77.0);
        }
        assert_eq!(
            snapshots::take_snapshot(&single_step).indexers,
            snapshots::take_snapshot(&many_steps).indexers
        );
    }
}

#[test]
fn demo_exhausts_quota_before_midnight_for_any_start_time() {
    for (hour, min_remaining_share) in [
        (0.01, 0.95),
        (9.0, 0.4),
        (15.0, 0.25),
        (21.0, 0.1),
        (23.8, 0.002),
    ] {
        let mut services = build_demo_services(time_at_hour(hour), &mut |_, _| {})
            .into_iter()
            .map(|(_, service)| service);
        let mut overloaded = services.next().unwrap();
        let mut healthy = services.next().unwrap();
        assert!(
            overloaded.remaining_seconds().unwrap() > min_remaining_share * DAY,
            "at {hour}: {:?}",
            overloaded.remaining_seconds()
        );
        overloaded.advance_to(time_at_hour(23.999));
        healthy.advance_to(time_at_hour(23.999));
        assert!(
            overloaded.exhausted_at().is_some() && healthy.exhausted_at().is_none(),
            "at {hour}"
        );
        assert_eq!(services.next().unwrap().remaining_seconds(), None);
    }
}
