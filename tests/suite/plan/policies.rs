//! Priorities, `max_interval`, the order of postponement, and what a plan cannot change.

use azure_search_exporter::config::Priority;
use azure_search_exporter::plan::{MitigationPlan, PlanTarget, PlanVerdict, TodayVerdict};
use azure_search_exporter::report::plan::{render_mitigation, render_plan};
use azure_search_exporter::simulator::{
    IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{
    apply_mitigation, assert_contains_words, build_mitigation, build_mitigation_from, build_plan,
    build_plan_from, create_target, create_target_with_policies, lasts_until_reset,
};
use test_support::snapshots::{take_reader_snapshot, take_snapshot};

fn create_tiered_target(low_max_hours: Option<u64>) -> PlanTarget {
    create_target_with_policies(&[
        ("premium*", Priority::High, None),
        ("free*", Priority::Low, low_max_hours),
    ])
}

/// At 12:30. They use 24,000 s, 12,000 s and 6,000 s a day, and 22,750 s so far.
fn build_tiered_service(limit: f64) -> SimulatedService {
    let specs = [("premium", 1_000.0), ("standard", 500.0), ("free", 250.0)];
    let specs = specs.map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    build_service(SimulatorOptions::with_limit(limit), 12.5, specs)
}

fn list_names(plan: &MitigationPlan) -> Vec<&str> {
    plan.postponements
        .iter()
        .map(|postponement| &*postponement.name)
        .collect()
}

fn build_tiered_mitigation(limit: f64, low_max_hours: Option<u64>) -> MitigationPlan {
    let service = build_tiered_service(limit);
    build_mitigation_from(
        &take_snapshot(&service),
        service.now(),
        &create_tiered_target(low_max_hours),
    )
}

#[test]
fn mitigation_postpones_low_priority_first_and_never_high() {
    assert_eq!(
        list_names(&build_tiered_mitigation(41_000.0, None))[0],
        "free"
    );
    let plan = build_tiered_mitigation(30_000.0, None);
    assert_eq!(
        (plan.verdict, list_names(&plan)),
        (TodayVerdict::NoSetSuffices, vec!["free", "standard"])
    );
    // `premium` needs 11,000 s, and 7,250 s are left.
    assert!(
        (3_750.0..8_000.0).contains(&plan.shortfall_seconds),
        "{plan:?}"
    );
    assert_contains_words(
        &render_mitigation(&plan, &create_target()),
        "short of a safe day",
    );
}

#[test]
fn mitigation_keeps_gaps_within_max_interval() {
    assert_eq!(
        list_names(&build_tiered_mitigation(41_000.0, Some(6))),
        ["standard"]
    );
    assert_eq!(
        list_names(&build_tiered_mitigation(41_000.0, Some(12)))[0],
        "free"
    );
}

#[test]
fn postponement_keeps_the_phase() {
    let spec = IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, 20.25 * HOUR)),
        ..IndexerSpec::manual("daily", 600.0)
    };
    let mut service = build_service(SimulatorOptions::with_limit(500.0), 12.0, [spec]);
    let plan = build_mitigation(&service);
    assert_eq!(
        plan.postponements[0].schedule.start,
        Some(time_at_hour(44.25))
    );
    apply_mitigation(&mut service, &plan);
    assert!(lasts_until_reset(&mut service));
}

fn build_equal_service(limit: f64) -> SimulatedService {
    let specs = (0..8).map(|index| IndexerSpec::scheduled(&format!("tenant-{index}"), HOUR, 200.0));
    build_service(SimulatorOptions::with_limit(limit), 12.5, specs)
}

#[test]
fn mitigation_rotates_tenants_between_days() {
    let mut service = build_equal_service(37_500.0);
    let first_plan = build_mitigation(&service);
    apply_mitigation(&mut service, &first_plan);
    service.advance(DAY);
    let second_plan = build_mitigation(&service);
    assert!(!first_plan.postponements.is_empty() && !second_plan.postponements.is_empty());
    assert!(
        list_names(&second_plan)
            .iter()
            .all(|name| !list_names(&first_plan).contains(name)),
        "{second_plan:?}"
    );
}

#[test]
fn mitigation_takes_the_cause_of_the_excess_before_larger_indexers() {
    let specs = [("large", 1_000.0), ("small", 100.0)]
        .map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    let mut service = build_service(SimulatorOptions::with_limit(32_000.0), 6.5, specs);
    service.set_slowdown(6.0, |spec| spec.name == "small");
    service.advance(6.0 * HOUR);
    let plan = build_mitigation(&service);
    assert_eq!(list_names(&plan)[0], "small");
    assert!(plan.postponements[0].causes_excess);
}

#[test]
fn plan_lengthens_low_priority_first_within_max_interval() {
    let list_intervals = |limit, low_max_hours| {
        let service = build_tiered_service(limit);
        let plan = build_plan_from(
            &take_snapshot(&service),
            service.now(),
            &create_tiered_target(low_max_hours),
        );
        assert!(
            plan.changes.iter().all(|change| &*change.name != "premium"),
            "{plan:?}"
        );
        let changes = plan
            .changes
            .iter()
            .filter(|change| change.is_longer_interval());
        let mut intervals: Vec<_> = changes
            .map(|change| format!("{} {}", change.name, change.schedule.interval / HOUR))
            .collect();
        intervals.sort();
        (intervals, plan.shortfall_seconds_per_day.round())
    };
    assert_eq!(list_intervals(44_000.0, None), (vec!["free 2".into()], 0.0));
    assert_eq!(
        list_intervals(40_000.0, Some(2)),
        (vec!["free 2".into(), "standard 2".into()], 0.0)
    );
    // 24,000 s, 500 s and 3,000 s remain, and the target is 18,000 s.
    let (intervals, shortfall) = list_intervals(20_000.0, Some(2));
    assert!(
        intervals.is_empty() && (shortfall - 9_500.0).abs() < 300.0,
        "{shortfall}"
    );
}

#[test]
fn plan_advises_a_trigger_interval_that_fits() {
    let specs = ["orders", "returns"].map(|name| IndexerSpec::manual(name, 40.0));
    let mut service = build_service(SimulatorOptions::default(), 0.0, specs);
    for _ in 0..360 {
        service.run_now("orders");
        service.run_now("returns");
        service.advance(MINUTE);
    }
    let plan = build_plan(&service);
    let saving: f64 = plan
        .trigger_advice
        .iter()
        .map(|advice| advice.saved_seconds_per_day)
        .sum();
    assert!(
        plan.seconds_per_day - saving <= plan.target_seconds.unwrap(),
        "{plan:?}"
    );
    assert!(
        plan.trigger_advice
            .iter()
            .all(|advice| advice.min_interval_seconds <= 5.0 * MINUTE)
    );
    let text = render_plan(&plan, &create_target());
    assert_contains_words(&text, "less often");
    assert!(!text.contains("cheaper"), "{text}");
}

#[test]
fn plan_includes_usage_of_deleted_indexers_and_invents_no_budget() {
    let mut service = build_tiered_service(40_000.0);
    service.delete_indexer("premium");
    let plan = build_plan(&service);
    assert!(plan.unattributed_seconds_per_day >= 13_000.0, "{plan:?}");
    assert_contains_words(
        &render_plan(&plan, &create_target()),
        "belongs to no indexer that can be read",
    );
    let reader_plan = build_plan_from(
        &take_reader_snapshot(&service),
        service.now(),
        &create_target(),
    );
    assert_eq!(
        (reader_plan.verdict, reader_plan.budget_seconds),
        (PlanVerdict::UnknownBudget, None)
    );
}

#[test]
fn plan_does_not_fit_when_unattributed_usage_exceeds_the_budget() {
    let specs = [("short-lived", 3_000.0), ("kept", 100.0)]
        .map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    let mut service = build_service(SimulatorOptions::with_limit(40_000.0), 12.0, specs);
    service.delete_indexer("short-lived");
    assert_eq!(build_plan(&service).verdict, PlanVerdict::CannotFit);
}

#[test]
fn plan_leaves_out_a_parked_indexer() {
    let specs = [("parked", 3_000.0), ("tenant", 1_200.0)]
        .map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    let mut service = build_service(SimulatorOptions::default(), 0.9, specs);
    service.reschedule_indexer(
        "parked",
        Some(SimulatedSchedule {
            interval: HOUR,
            start: time_at_hour(3_000.0),
        }),
    );
    service.advance(2.5 * DAY);
    let plan = build_plan(&service);
    assert_eq!(
        (plan.verdict, plan.seconds_per_day.round()),
        (PlanVerdict::Fits, 28_800.0)
    );
    assert_contains_words(
        &render_plan(&plan, &create_target()),
        "parked by a startTime after tomorrow",
    );
}
