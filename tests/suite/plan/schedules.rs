//! `plan`'s schedules, applied to the simulator. With `--nocapture` these print the figures in docs/plan.md.

use std::collections::HashSet;
use std::sync::Arc;

use azure_search_exporter::model::Schedule;
use azure_search_exporter::plan::PlanVerdict;
use azure_search_exporter::report::plan::render_plan;
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions, Tier,
    WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use jiff::{Span, SpanRelativeTo};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{
    advance_to_next_day, apply_plan, assert_contains_words, build_plan, build_plan_from,
    create_target, generate_fleets, lasts_until_reset,
};
use test_support::snapshots::take_snapshot;

fn measure_next_day_peak(service: &mut SimulatedService) -> usize {
    lasts_until_reset(advance_to_next_day(service));
    service.take_peak_concurrency()
}

fn compute_true_cost(service: &SimulatedService) -> f64 {
    service
        .indexers()
        .map(|indexer| indexer.spec().seconds_per_day())
        .sum()
}

/// Returns the indexer name and the new interval in minutes of each interval change.
fn list_interval_changes(service: &SimulatedService) -> Vec<(String, f64)> {
    let changes = build_plan(service)
        .changes
        .into_iter()
        .filter(|change| change.saved_seconds_per_day > 0.0);
    changes
        .map(|change| (change.name.to_string(), change.schedule.interval / MINUTE))
        .collect()
}

#[test]
fn stagger_halves_peak_when_fleet_starts_on_the_hour() {
    let mut peaks = Vec::new();
    for fleet in generate_fleets(&[12, 30, 100]) {
        let fleet = FleetSpec {
            on_the_hour: true,
            load: 0.6,
            ..fleet
        };
        let mut service = fleet.build_service(SimulatorOptions::default(), time_at_hour(10.3));
        let proposal = build_plan(&service);
        let before = measure_next_day_peak(&mut service.clone());
        assert_eq!(
            proposal.planned_seconds_per_day, proposal.seconds_per_day,
            "staggering saves nothing"
        );
        apply_plan(&mut service, &proposal);
        assert!(
            build_plan(&service).changes.is_empty(),
            "a second plan moves more: {fleet:?}"
        );
        let after = measure_next_day_peak(&mut service);
        // Runs on demand cannot be moved, and in a small fleet they make much of the peak.
        let max_peak = if fleet.mix == WorkloadMix::OnDemand && fleet.indexer_count < 100 {
            before
        } else {
            before / 2
        };
        assert!(after <= max_peak, "{before} to {after}: {fleet:?}");
        peaks.push((fleet, before, after));
    }
    for group in
        peaks.chunk_by(|(a, ..), (b, ..)| (a.indexer_count, a.mix) == (b.indexer_count, b.mix))
    {
        let peaks: Vec<_> = group
            .iter()
            .map(|(_, before, after)| (before, after))
            .collect();
        println!(
            "peaks of {} {:?}: {peaks:?}",
            group[0].0.indexer_count, group[0].0.mix
        );
    }
}

#[test]
fn stagger_changes_nothing_when_start_times_are_spread() {
    let spec = |number: u32| IndexerSpec {
        schedule: Some(SimulatedSchedule::every(
            HOUR,
            f64::from(number) * 5.0 * MINUTE,
        )),
        ..IndexerSpec::manual(&format!("tenant-{number}"), 200.0)
    };
    let proposal = build_plan(&build_service(
        SimulatorOptions::default(),
        12.0,
        (0..12).map(spec),
    ));
    assert_eq!(
        (proposal.verdict, proposal.changes.len()),
        (PlanVerdict::Fits, 0)
    );
    assert_contains_words(
        &render_plan(&proposal, &create_target()),
        "No start time needs moving",
    );
}

#[test]
fn stagger_delays_all_but_one_of_overlapping_indexers() {
    let specs = ["a", "b", "c", "d"].map(|name| IndexerSpec::scheduled(name, DAY, 20.0 * MINUTE));
    let proposal = build_plan(&build_service(SimulatorOptions::default(), 12.0, specs));
    assert_eq!(
        (proposal.peak_concurrency, proposal.changes.len()),
        (4.0, 3)
    );
    for change in &proposal.changes {
        assert!(
            (time_at_hour(24.0)..time_at_hour(26.0)).contains(&change.schedule.start.unwrap()),
            "{change:?}"
        );
    }
}

#[test]
fn plan_prevents_next_day_exhaustion_when_fleet_is_overloaded() {
    let mut verdicts = Vec::new();
    let mut errors = Vec::new();
    for fleet in generate_fleets(&[30, 100]) {
        let fleet = FleetSpec {
            on_the_hour: true,
            load: 1.2,
            fixed_cost_share: 0.9,
            ..fleet
        };
        // The quota was once this small, which keeps small fleets' runs short enough to be mostly fixed cost.
        let options = SimulatorOptions {
            tier: Tier::Quota(6.0 * HOUR),
            ..SimulatorOptions::random(fleet.seed)
        };
        let mut service = fleet.build_service(
            options,
            time_at_hour(if fleet.seed.is_multiple_of(2) {
                10.3
            } else {
                23.5
            }),
        );
        let proposal = build_plan(&service);
        let lasted_before = lasts_until_reset(advance_to_next_day(&mut service.clone()));
        errors.push((proposal.seconds_per_day / compute_true_cost(&service) - 1.0).abs());
        apply_plan(&mut service, &proposal);
        verdicts.push((
            proposal.verdict,
            lasted_before,
            lasts_until_reset(advance_to_next_day(&mut service)),
        ));
    }
    let count_outcomes = |verdict| {
        let days = || verdicts.iter().filter(|day| day.0 == verdict);
        let counts = (
            days().count(),
            days().filter(|day| day.1).count(),
            days().filter(|day| day.2).count(),
        );
        println!("{verdict:?}: fleets, lasted unchanged, lasted with the plan: {counts:?}");
        counts
    };
    let [(fleets, before, after), tight, cannot_fit] = [
        PlanVerdict::FitsWithChanges,
        PlanVerdict::Tight,
        PlanVerdict::CannotFit,
    ]
    .map(count_outcomes);
    let error = errors.iter().sum::<f64>() / errors.len() as f64;
    println!("mean error of a day's cost: {error:.3}");
    assert_eq!(
        fleets + tight.0 + cannot_fit.0,
        verdicts.len(),
        "an overloaded fleet was said to fit"
    );
    assert!(fleets >= 16 && before <= 1 && after + 1 >= fleets);
    assert!(error < 0.05);
}

#[test]
fn plan_lengthens_fewest_intervals_by_minimum_amount() {
    // 14,400 s and twice 2,880 s a day, all of it fixed, where 18,000 s leave the margin.
    let specs = [("large", 50.0), ("small-1", 10.0), ("small-2", 10.0)];
    let specs = specs.map(|(name, seconds)| IndexerSpec::scheduled(name, 5.0 * MINUTE, seconds));
    assert_eq!(
        list_interval_changes(&build_service(
            SimulatorOptions::with_limit(20_000.0),
            12.0,
            specs
        )),
        [("large".into(), 10.0)]
    );
}

#[test]
fn plan_keeps_runs_below_two_hour_limit() {
    // Twelve hours of documents a day, so an interval of two hours is already an hour's run.
    let busy = IndexerSpec {
        documents_per_day: 43_200.0,
        seconds_per_document: 1.0,
        arrival_sigma: 0.2,
        ..IndexerSpec::scheduled("busy", 15.0 * MINUTE, 120.0)
    };
    let mut service = build_service(SimulatorOptions::with_limit(50_000.0), 12.0, [busy]);
    let proposal = build_plan(&service);
    assert_eq!(proposal.verdict, PlanVerdict::Tight);
    assert_eq!(list_interval_changes(&service), [("busy".into(), 60.0)]);
    apply_plan(&mut service, &proposal);
    assert!(lasts_until_reset(advance_to_next_day(&mut service)));
}

#[test]
fn plan_lists_costliest_skillsets_when_fleet_cannot_fit() {
    for fleet in generate_fleets(&[30]) {
        let service = FleetSpec {
            load: 1.6,
            fixed_cost_share: 0.1,
            ..fleet
        }
        .build_service(SimulatorOptions::default(), time_at_hour(9.0));
        let proposal = build_plan(&service);
        assert_eq!(proposal.verdict, PlanVerdict::CannotFit, "{fleet:?}");
        assert_eq!(proposal.planned_seconds_per_day, proposal.seconds_per_day);

        let compute_skillset_cost = |name: Option<&str>| -> f64 {
            let specs = service.indexers().map(|indexer| indexer.spec());
            specs
                .filter(|spec| spec.skillset.as_deref() == name)
                .map(IndexerSpec::seconds_per_day)
                .sum()
        };
        let max_cost = proposal
            .skillsets
            .iter()
            .map(|skillset| compute_skillset_cost(skillset.name.as_deref()))
            .fold(0.0, f64::max);
        let top_skillset = proposal.skillsets[0].name.as_deref();
        assert!(
            compute_skillset_cost(top_skillset) > 0.8 * max_cost,
            "{top_skillset:?}: {fleet:?}"
        );
        let first_row = format!(
            "SKILLSET INDEXERS PER DAY SHARE {}",
            top_skillset.unwrap_or("(no skillset)")
        );
        assert_contains_words(&render_plan(&proposal, &create_target()), &first_row);
    }
}

fn assert_azure_accepts(schedule: &serde_json::Value) {
    let interval = schedule["interval"].as_str().unwrap();
    // The documented pattern is P(nD)(T(nH)(nM)).
    let pattern: String = interval
        .chars()
        .filter(|character| !character.is_ascii_digit())
        .collect();
    assert!(
        ["PD", "PTH", "PTM", "PTHM"].contains(&&*pattern),
        "{interval}"
    );
    let duration = interval
        .parse::<Span>()
        .unwrap()
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .unwrap();
    assert!(
        (5.0 * MINUTE..=DAY).contains(&duration.as_secs_f64()),
        "{interval}"
    );
    if let Some(start) = schedule
        .get("startTime")
        .map(|start| start.as_str().unwrap())
    {
        assert!(
            start.len() == 20 && start.ends_with('Z') && start.parse::<Time>().is_ok(),
            "{start}"
        );
    }
    assert!(
        schedule
            .as_object()
            .unwrap()
            .keys()
            .all(|key| key == "interval" || key == "startTime")
    );
}

/// Generates any schedule that the decoder accepts, a superset of those that Azure documents.
fn generate_schedule() -> impl Strategy<Value = Schedule> {
    let minutes = (5..=1_440).prop_map(|minutes| f64::from(minutes) * MINUTE);
    let interval = prop_oneof![
        minutes,
        MINUTE..HOUR,
        DAY..31.0 * DAY,
        Just(DAY),
        Just(5.0 * MINUTE)
    ];
    let year_one = Just("0001-01-01T00:00:00Z".parse().unwrap());
    let start = proptest::option::of(prop_oneof![
        (-9e3..9e3).prop_map(time_at_hour),
        Just(time_at_hour(0.0)),
        year_one
    ]);
    (interval, start).prop_map(|(interval, start)| Schedule { interval, start })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn plan_emits_only_schedules_that_azure_accepts(
        (seed, size, mix) in (any::<u64>(), 1..20_usize, 0..4_usize),
        (load, fixed_cost_share, on_the_hour, hour) in (0.1..1.6, 0.3..1.0, any::<bool>(), 0.0..24.0),
        edits in proptest::collection::vec((any::<prop::sample::Index>(), generate_schedule(), 0..6), 0..8),
    ) {
        let fleet = FleetSpec { load, fixed_cost_share, on_the_hour, ..FleetSpec::new(seed, size, WorkloadMix::ALL[mix]) };
        let service = fleet.build_service(SimulatorOptions { tier: Tier::Quota(2.0 * HOUR), ..SimulatorOptions::random(seed) }, time_at_hour(hour));
        let mut snapshot = take_snapshot(&service);
        for (index, schedule, state) in edits {
            let indexer = Arc::make_mut(index.get_mut(&mut snapshot.indexers));
            indexer.definition.schedule = Some(schedule);
            indexer.definition.disabled = state == 0;
            if state == 1 {
                indexer.status = None;
            }
        }
        let proposal = build_plan_from(&snapshot, service.now(), &create_target());
        let json = serde_json::to_value(&proposal).unwrap();
        let mut names = HashSet::new();
        for (change, json) in proposal.changes.iter().zip(json["changes"].as_array().unwrap()) {
            assert_azure_accepts(&json["schedule"]);
            assert_azure_accepts(&json["previous_schedule"]);
            let definition = &snapshot.find_indexer(&change.name).unwrap().definition;
            prop_assert!(names.insert(&change.name) && !definition.disabled);
            prop_assert_eq!(definition.schedule, Some(change.previous_schedule));
            prop_assert!(change.schedule.interval >= change.previous_schedule.interval);
            prop_assert_eq!(change.saved_seconds_per_day > 0.0, change.schedule.interval > change.previous_schedule.interval);
        }
        prop_assert!((0.0..=proposal.seconds_per_day).contains(&proposal.planned_seconds_per_day));
        prop_assert!(proposal.planned_peak_concurrency.is_finite());
        let text = render_plan(&proposal, &create_target());
        prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{}", text);
    }
}
