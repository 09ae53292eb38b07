//! The guard's decisions over simulated days.

use std::collections::BTreeSet;
use std::time::Duration;

use azure_search_exporter::config::Priority;
use azure_search_exporter::control::decide_guard_actions;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::service::GuardInactiveReason;
use azure_search_exporter::simulator::{
    ChargingMode, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::guard_harness::GuardHarness;
use test_support::plans::create_target_with_policies;

/// Four indexers of each priority, staggered, which use 9,600 s a day for each priority.
fn build_specs() -> Vec<IndexerSpec> {
    let names = ["high", "low", "normal"]
        .into_iter()
        .flat_map(|priority| (0..4).map(move |index| format!("{priority}-{index}")));
    let build_spec = |(index, name): (usize, String)| IndexerSpec {
        schedule: Some(SimulatedSchedule::every(
            HOUR,
            (index as f64 * 5.0 + 2.0) * MINUTE,
        )),
        ..IndexerSpec::manual(&name, 100.0)
    };
    names.enumerate().map(build_spec).collect()
}

fn create_harness(max_priority: Priority) -> GuardHarness {
    let mut target = create_target_with_policies(&[
        ("high-*", Priority::High, None),
        ("low-*", Priority::Low, None),
    ]);
    target.options.guard.max_priority = max_priority;
    GuardHarness::new(target, Duration::from_mins(5))
}

fn build_limited_service(limit: f64) -> SimulatedService {
    build_service(SimulatorOptions::with_limit(limit), 0.1, build_specs())
}

fn run_until(harness: &mut GuardHarness, service: &mut SimulatedService, hour: f64) {
    while service.now() < time_at_hour(hour) - 1.0 {
        let _ = harness.run_once(service);
        service.advance_to((service.now() + 5.0 * MINUTE).min(time_at_hour(hour) - 1.0));
    }
}

fn list_postponed_priorities(harness: &GuardHarness) -> BTreeSet<&str> {
    harness
        .records
        .iter()
        .filter_map(|record| record.postponement.name.split('-').next())
        .collect()
}

#[test]
fn guard_postpones_only_low_priority_and_late_under_each_charging_mode() {
    for charging in ChargingMode::ALL {
        let options = SimulatorOptions {
            charging,
            ..SimulatorOptions::with_limit(36_000.0)
        };
        let mut specs = build_specs();
        // Half of the load is now of low priority.
        for spec in specs.iter_mut().filter(|spec| spec.name.starts_with("low")) {
            spec.fixed_seconds = 200.0;
        }
        let mut service = build_service(options, 0.1, specs);
        let mut harness = create_harness(Priority::Normal);
        run_until(&mut harness, &mut service, 24.0);
        assert_eq!(service.exhausted_at(), None);
        assert_eq!(list_postponed_priorities(&harness), ["low"].into());
        // The 2,400 s of excess are the last three hours of the low-priority indexers.
        assert!(
            harness.records[0].postponement.postponed_time > time_at_hour(12.0),
            "{:?}",
            harness.records
        );
        assert!(
            service.used_seconds() > 0.85 * 36_000.0,
            "{}",
            service.used_seconds()
        );
    }
}

#[test]
fn guard_touches_nothing_on_a_day_that_fits() {
    let mut harness = create_harness(Priority::Normal);
    run_until(&mut harness, &mut build_limited_service(30_500.0), 24.0);
    assert_eq!(harness.records, []);
}

#[test]
fn guard_postpones_normal_priority_only_if_allowed() {
    let mut service = build_limited_service(15_000.0);
    let mut harness = create_harness(Priority::Low);
    let shortfall = harness
        .run_once(&mut service.clone())
        .unwrap()
        .shortfall_seconds;
    assert!((3_500.0..5_500.0).contains(&shortfall), "{shortfall}");

    let mut harness = create_harness(Priority::Normal);
    run_until(&mut harness, &mut service, 24.0);
    assert_eq!(
        list_postponed_priorities(&harness),
        ["low", "normal"].into()
    );
    assert_eq!(service.exhausted_at(), None);
}

#[test]
fn guard_restores_once_when_the_budget_recovers() {
    let mut service = build_limited_service(21_000.0);
    let mut harness = create_harness(Priority::Low);
    run_until(&mut harness, &mut service, 8.0);
    assert_eq!(harness.records.len(), 4);
    for index in 0..4 {
        service.set_disabled(&format!("normal-{index}"), true);
        service.set_disabled(&format!("high-{}", index.min(2)), true);
    }
    run_until(&mut harness, &mut service, 24.0);
    assert_eq!(harness.records.len(), 4, "no indexer is postponed again");
    assert!(
        harness
            .records
            .iter()
            .all(|record| record.restored_at.is_some()),
        "{:?}",
        harness.records
    );
    assert_eq!(service.exhausted_at(), None);
}

#[test]
fn guard_is_inactive_on_stale_or_missing_data() {
    let mut service = build_limited_service(15_000.0);
    service.advance(10.0 * MINUTE);
    let mut harness = create_harness(Priority::Low);
    harness.poll_service(&service);
    let decide = |harness: &GuardHarness, age_seconds: f64| {
        decide_guard_actions(
            &harness.state,
            &harness.target,
            &[],
            service.now() + age_seconds,
        )
    };
    assert!(!decide(&harness, 0.0).unwrap().postpone.is_empty());
    for age_seconds in [15.0 * MINUTE, DAY] {
        assert_eq!(
            decide(&harness, age_seconds).unwrap_err(),
            GuardInactiveReason::StaleData
        );
    }
    let mut failing = harness.clone();
    failing.state.health.service_error = Some(RequestError::new(ErrorKind::Timeout, ""));
    assert_eq!(
        decide(&failing, 0.0).unwrap_err(),
        GuardInactiveReason::StaleData
    );
    harness.state.latest_forecast = None;
    assert_eq!(
        decide(&harness, 0.0).unwrap_err(),
        GuardInactiveReason::NoForecast
    );
}

#[test]
fn second_guard_adds_no_postponement() {
    let mut alone = create_harness(Priority::Low);
    let mut expected = build_limited_service(26_400.0);
    run_until(&mut alone, &mut expected, 24.0);

    let mut service = build_limited_service(26_400.0);
    let mut harnesses = [create_harness(Priority::Low), create_harness(Priority::Low)];
    while service.now() < time_at_hour(23.9) {
        for harness in &mut harnesses {
            let _ = harness.run_once(&mut service);
        }
        service.advance(5.0 * MINUTE);
    }
    assert_eq!(
        harnesses[0].records.len() + harnesses[1].records.len(),
        alone.records.len()
    );
    assert!((service.used_seconds() - expected.used_seconds()).abs() < 500.0);
}
