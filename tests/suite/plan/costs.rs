//! The per-indexer costs that `plan` reports.

use std::sync::Arc;

use azure_search_exporter::plan::{CostBasis, IndexerCost, Plan, PlanVerdict};
use azure_search_exporter::report::plan::render_plan;
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedSchedule, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{assert_contains_words, build_plan, build_plan_from, create_target};
use test_support::snapshots::{take_reader_snapshot, take_snapshot};

/// An indexer with change tracking. 30 s per run and 2 s per document total 2,880 s and 9,600 s per day.
fn build_tracked_spec(name: &str) -> IndexerSpec {
    IndexerSpec {
        documents_per_day: 4_800.0,
        seconds_per_document: 2.0,
        arrival_sigma: 0.3,
        ..IndexerSpec::scheduled(name, 15.0 * MINUTE, 30.0)
    }
}

fn find_cost<'a>(plan: &'a Plan, name: &str) -> &'a IndexerCost {
    plan.indexers
        .iter()
        .find(|indexer| &*indexer.name == name)
        .unwrap()
}

#[track_caller]
fn assert_near(value: impl Into<Option<f64>>, expected: f64, relative_tolerance: f64) {
    let value = value.into().unwrap();
    assert!(
        (value - expected).abs() <= relative_tolerance * expected,
        "{value} is not near {expected}"
    );
}

#[test]
fn cost_splits_history_into_fixed_document_and_empty_run_parts() {
    let idle = IndexerSpec::scheduled("idle", HOUR, 10.0);
    let plan = build_plan(&build_service(
        SimulatorOptions::default(),
        12.0,
        [build_tracked_spec("busy"), idle],
    ));
    let busy = find_cost(&plan, "busy");
    let idle = find_cost(&plan, "idle");
    assert_near(busy.fixed_seconds_per_run, 30.0, 0.01);
    assert_near(busy.seconds_per_document, 2.0, 0.01);
    assert_near(busy.documents_per_day, 4_800.0, 0.12);
    assert_near(busy.seconds_per_day, 12_480.0, 0.1);
    assert_eq!(
        (busy.runs_per_day, busy.empty_run_seconds_per_day),
        (96.0, Some(0.0))
    );
    assert_near(idle.seconds_per_day, 240.0, 0.01);
    assert_near(plan.empty_run_seconds_per_day, 240.0, 0.01);
    assert_eq!(idle.seconds_per_document, None);
    assert_near(
        plan.affordable_documents_per_day,
        (DAY - 2_880.0 - 240.0) / 2.0,
        0.05,
    );
}

#[test]
fn plan_claims_no_saving_when_document_count_is_constant() {
    let same = IndexerSpec {
        arrival_sigma: 0.0,
        duration_sigma: 0.1,
        ..build_tracked_spec("same")
    };
    let plan = build_plan(&build_service(
        SimulatorOptions::with_limit(11_500.0),
        12.0,
        [same],
    ));
    let same = find_cost(&plan, "same");
    assert_eq!(
        (
            same.basis,
            same.fixed_seconds_per_run,
            same.seconds_per_document
        ),
        (CostBasis::Total, None, None)
    );
    assert_eq!(
        (plan.verdict, plan.min_seconds_per_day),
        (PlanVerdict::CannotFit, plan.seconds_per_day)
    );
    assert_contains_words(
        &render_plan(&plan, &create_target()),
        "cannot tell the fixed cost from the cost per document",
    );
}

#[test]
fn cost_excludes_slots_skipped_by_long_runs() {
    let plan = build_plan(&build_service(
        SimulatorOptions::default(),
        12.0,
        [IndexerSpec::scheduled("slow", 5.0 * MINUTE, 7.0 * MINUTE)],
    ));
    assert_eq!(plan.indexers[0].runs_per_day, 144.0);
    assert_near(plan.seconds_per_day, 144.0 * 7.0 * MINUTE, 0.01);
}

#[test]
fn cost_stays_accurate_after_interval_change() {
    let mut service = build_service(
        SimulatorOptions::default(),
        12.0,
        [IndexerSpec {
            arrival_sigma: 0.1,
            ..build_tracked_spec("busy")
        }],
    );
    service.reschedule_indexer("busy", Some(SimulatedSchedule::every(2.0 * HOUR, 0.0)));
    for hours in [0.0, 12.0, 24.0, 72.0] {
        service.advance(hours * HOUR);
        assert_near(
            build_plan(&service).seconds_per_day,
            9_600.0 + 12.0 * 30.0,
            0.1,
        );
    }
}

#[test]
fn cost_uses_current_level_after_surge_or_slowdown() {
    for (documents_per_day, slowdown) in [(19_200.0, 1.0), (4_800.0, 3.0)] {
        let mut service = build_service(
            SimulatorOptions::default(),
            12.0,
            [IndexerSpec {
                arrival_sigma: 0.1,
                ..build_tracked_spec("busy")
            }],
        );
        service.edit_indexer("busy", |spec| {
            spec.documents_per_day = documents_per_day;
            spec.slowdown = slowdown;
        });
        service.advance(3.0 * HOUR);
        let plan = build_plan(&service);
        assert_near(
            plan.seconds_per_day,
            service
                .find_indexer("busy")
                .unwrap()
                .spec()
                .seconds_per_day(),
            0.2,
        );
        assert_near(plan.documents_per_day, documents_per_day, 0.2);
        assert_contains_words(
            &render_plan(&plan, &create_target()),
            "is a recent surge or slowdown",
        );
    }
}

#[test]
fn cost_ignores_runs_rejected_or_cancelled_by_quota() {
    for quota_causes_back_off in [true, false] {
        let fleet = FleetSpec {
            load: 1.5,
            ..FleetSpec::new(3, 30, WorkloadMix::Steady)
        };
        let service = fleet.build_service(
            SimulatorOptions {
                quota_causes_back_off,
                ..SimulatorOptions::default()
            },
            time_at_hour(23.5),
        );
        assert!(service.exhausted_at().unwrap() < time_at_hour(18.0));
        let plan = build_plan(&service);
        assert_near(plan.seconds_per_day, 1.5 * DAY, 0.1);
        assert_contains_words(
            &render_plan(&plan, &create_target()),
            "comes on top of tomorrow's",
        );
    }
}

#[test]
fn plan_is_unchanged_under_reader_role() {
    let service = FleetSpec {
        load: 1.05,
        fixed_cost_share: 0.9,
        ..FleetSpec::new(1, 100, WorkloadMix::Steady)
    }
    .build_service(SimulatorOptions::default(), time_at_hour(9.0));
    let reader_plan = build_plan_from(
        &take_reader_snapshot(&service),
        service.now(),
        &create_target(),
    );
    assert_near(reader_plan.budget_seconds, DAY, 0.002);
    assert_eq!(reader_plan.verdict, PlanVerdict::FitsWithChanges);
    assert_near(
        reader_plan.planned_seconds_per_day,
        build_plan(&service).planned_seconds_per_day,
        0.01,
    );
}

#[test]
fn plan_keeps_intervals_on_tier_without_quota() {
    let fleet = FleetSpec {
        load: 2.0,
        on_the_hour: true,
        ..FleetSpec::new(1, 30, WorkloadMix::Steady)
    };
    let plan = build_plan(&fleet.build_service(
        SimulatorOptions {
            tier: Tier::NoQuota,
            ..SimulatorOptions::default()
        },
        time_at_hour(9.0),
    ));
    assert_eq!(
        (
            plan.verdict,
            plan.budget_seconds,
            plan.affordable_documents_per_day
        ),
        (PlanVerdict::NoQuota, None, None)
    );
    assert_near(plan.seconds_per_day, 2.0 * DAY, 0.1);
    assert!(
        !plan.changes.is_empty()
            && plan
                .changes
                .iter()
                .all(|change| change.saved_seconds_per_day == 0.0)
    );
}

#[test]
fn cost_handles_disabled_unused_on_demand_and_unreadable_indexers() {
    let specs = ["busy-1", "busy-2", "busy-3", "disabled", "unreadable"].map(build_tracked_spec);
    let unscheduled_specs = [
        IndexerSpec::on_demand("on-demand", 20.0, 100.0),
        IndexerSpec::manual("never", 5.0),
    ];
    let mut service = build_service(
        SimulatorOptions::default(),
        12.0,
        specs.into_iter().chain(unscheduled_specs),
    );
    service.set_disabled("disabled", true);
    service.add_indexer(IndexerSpec::scheduled("new", DAY, 5.0));
    let mut snapshot = take_snapshot(&service);
    let unreadable = Arc::make_mut(snapshot.indexers.last_mut().unwrap());
    unreadable.status = None;
    unreadable.unreadable = true;

    let plan = build_plan_from(&snapshot, service.now(), &create_target());
    assert_near(find_cost(&plan, "on-demand").seconds_per_day, 2_000.0, 0.3);
    assert_eq!(find_cost(&plan, "never").seconds_per_day, 0.0);
    assert_near(
        find_cost(&plan, "unreadable").seconds_per_day,
        12_480.0,
        0.2,
    );
    for name in ["never", "new", "unreadable"] {
        assert_eq!(
            (
                find_cost(&plan, name).basis,
                find_cost(&plan, name).documents_per_day
            ),
            (CostBasis::Guess, None)
        );
    }
    assert_near(plan.seconds_per_day, 4.0 * 12_480.0 + 2_000.0, 0.1);
    assert!(
        plan.changes
            .iter()
            .all(|change| !["disabled", "on-demand", "never"].contains(&&*change.name))
    );
    assert_contains_words(
        &render_plan(&plan, &create_target()),
        "disabled, and left out of every total",
    );
}

#[test]
fn plan_reports_unknown_cost_without_run_history() {
    let mut service = build_service(SimulatorOptions::default(), 12.0, []);
    service.add_indexer(build_tracked_spec("new"));
    assert_eq!(build_plan(&service).verdict, PlanVerdict::UnknownCost);
}
