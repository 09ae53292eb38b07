//! Computes plans for a simulated service, and applies them to it.

use std::collections::HashSet;
use std::time::Duration;

use azure_search_exporter::config::{
    DEFAULT_RISK_THRESHOLD, Policies, Policy, PolicyRule, Priority, ServiceOptions,
};
use azure_search_exporter::forecast::compute_forecast;
use azure_search_exporter::model::{Schedule, Snapshot, UsageHistory};
use azure_search_exporter::plan::{self, MitigationPlan, Plan, PlanTarget};
use azure_search_exporter::simulator::{
    FleetSpec, SimulatedSchedule, SimulatedService, WorkloadMix,
};
use azure_search_exporter::time::{DAY, Time};

use super::snapshots::take_snapshot;

pub fn create_target() -> PlanTarget {
    PlanTarget {
        name: "contoso".into(),
        endpoint: "https://contoso.search.windows.net".into(),
        options: ServiceOptions::default(),
        risk_threshold: DEFAULT_RISK_THRESHOLD,
        excluded_indexers: HashSet::new(),
    }
}

/// Each rule is a name pattern and its policy's priority and `max_interval` in hours.
pub fn create_target_with_policies(rules: &[(&str, Priority, Option<u64>)]) -> PlanTarget {
    let build_rule = |&(pattern, priority, max_hours): &(&str, Priority, Option<u64>)| {
        let max_interval = max_hours.map(Duration::from_hours);
        PolicyRule::new(
            vec![pattern.parse().unwrap()],
            Policy {
                priority,
                max_interval,
            },
        )
    };
    let mut target = create_target();
    target.options.policies = Policies::new(rules.iter().map(build_rule).collect());
    target
}

pub fn build_plan(service: &SimulatedService) -> Plan {
    build_plan_from(&take_snapshot(service), service.now(), &create_target())
}

pub fn build_plan_from(snapshot: &Snapshot, now: Time, target: &PlanTarget) -> Plan {
    let forecast = compute_forecast(
        snapshot,
        &UsageHistory::default(),
        now,
        target.risk_threshold,
    );
    plan::compute_plan(snapshot, forecast.as_ref(), now, target)
}

pub fn build_mitigation(service: &SimulatedService) -> MitigationPlan {
    build_mitigation_from(&take_snapshot(service), service.now(), &create_target())
}

pub fn build_mitigation_from(
    snapshot: &Snapshot,
    now: Time,
    target: &PlanTarget,
) -> MitigationPlan {
    let forecast = compute_forecast(
        snapshot,
        &UsageHistory::default(),
        now,
        target.risk_threshold,
    );
    plan::compute_mitigation(snapshot, forecast.as_ref(), now, target).unwrap()
}

pub fn apply_mitigation(service: &mut SimulatedService, plan: &MitigationPlan) {
    for postponement in &plan.postponements {
        set_schedule(service, &postponement.name, postponement.schedule);
    }
}

pub fn set_schedule(service: &mut SimulatedService, name: &str, schedule: Schedule) {
    let start = schedule.start.unwrap();
    service.reschedule_indexer(
        name,
        Some(SimulatedSchedule {
            interval: schedule.interval,
            start,
        }),
    );
}

pub fn apply_plan(service: &mut SimulatedService, plan: &Plan) {
    for change in &plan.changes {
        set_schedule(service, &change.name, change.schedule);
    }
}

/// Advances to the last second of the day, and returns whether the quota was never exhausted.
pub fn lasts_until_reset(service: &mut SimulatedService) -> bool {
    service.advance_to(service.now().floor(DAY) + (DAY - 1.0));
    service.exhausted_at().is_none()
}

/// Advances to the start of the next day, and resets the peak concurrency.
pub fn advance_to_next_day(service: &mut SimulatedService) -> &mut SimulatedService {
    service.advance_to(service.now().floor(DAY) + DAY);
    service.take_peak_concurrency();
    service
}

/// Yields four fleets for each size and workload mix, each with a distinct seed.
pub fn generate_fleets(sizes: &[usize]) -> impl Iterator<Item = FleetSpec> {
    let shapes = sizes
        .iter()
        .flat_map(|&size| WorkloadMix::ALL.map(|mix| [(size, mix); 4]))
        .flatten();
    shapes
        .zip(0..)
        .map(|((size, mix), seed)| FleetSpec::new(seed, size, mix))
}

/// Replaces each run of whitespace with one space, so that assertions ignore wrapping and padding.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_contains_words(text: &str, expected: &str) {
    assert!(
        collapse_whitespace(text).contains(expected),
        "{expected:?} is not in:\n{text}"
    );
}
