//! `plan --today`, applied to the simulator. With `--nocapture` this prints the figures in docs/plan.md.

use azure_search_exporter::plan::{MitigationPlan, TodayVerdict};
use azure_search_exporter::report::plan::render_mitigation;
use azure_search_exporter::simulator::{FleetSpec, IndexerSpec, SimulatorOptions, Tier};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{
    apply_mitigation, assert_contains_words, build_mitigation, build_mitigation_from,
    create_target, generate_fleets, lasts_until_reset,
};
use test_support::snapshots::{take_reader_snapshot, take_snapshot};

fn list_names(plan: &MitigationPlan) -> Vec<&str> {
    plan.postponements
        .iter()
        .map(|indexer| &*indexer.name)
        .collect()
}

/// Indexers that use 24,000 s, 12,000 s and 2,400 s per day.
fn build_three_specs() -> [IndexerSpec; 3] {
    [("large", 1_000.0), ("medium", 500.0), ("small", 100.0)]
        .map(|(name, run_seconds)| IndexerSpec::scheduled(name, HOUR, run_seconds))
}

#[test]
fn mitigation_prevents_exhaustion_when_applied() {
    let mut at_risk_count = 0;
    let mut baseline_exhausted_count = 0;
    let mut mitigated_count = 0;
    let mut postponed_fraction = 0.0;
    let mut used_fraction = 0.0;
    for fleet in generate_fleets(&[12, 30, 100]) {
        let mut service = FleetSpec { load: 1.3, ..fleet }
            .build_service(SimulatorOptions::random(fleet.seed), time_at_hour(1.0));
        while service.used_seconds() < 0.6 * DAY {
            service.advance(10.0 * MINUTE);
        }
        let snapshot = if fleet.seed.is_multiple_of(2) {
            take_snapshot(&service)
        } else {
            take_reader_snapshot(&service)
        };
        let mitigation = build_mitigation_from(&snapshot, service.now(), &create_target());
        if !mitigation.at_risk {
            continue;
        }
        at_risk_count += 1;
        baseline_exhausted_count += usize::from(!lasts_until_reset(&mut service.clone()));
        service.advance(2.0 * MINUTE);
        apply_mitigation(&mut service, &mitigation);
        if lasts_until_reset(&mut service) {
            mitigated_count += 1;
        } else {
            // Runs on demand cannot be postponed, and the plan must have said that it falls short.
            assert_eq!(mitigation.verdict, TodayVerdict::NoSetSuffices, "{fleet:?}");
        }
        postponed_fraction += mitigation.postponements.len() as f64 / fleet.indexer_count as f64;
        used_fraction += service.used_seconds() / DAY;
    }
    postponed_fraction /= at_risk_count as f64;
    used_fraction /= at_risk_count as f64;
    println!(
        "{at_risk_count} days at risk, {baseline_exhausted_count} exhausted without mitigation, \
         {mitigated_count} mitigated; {postponed_fraction:.2} postponed, {used_fraction:.2} used"
    );
    assert!(
        at_risk_count >= 40
            && baseline_exhausted_count + 3 >= at_risk_count
            && mitigated_count + 4 >= at_risk_count
    );
    assert!(
        postponed_fraction < 0.35 && used_fraction > 0.85,
        "more was postponed than needed"
    );
}

#[test]
fn mitigation_lists_fewest_indexers_with_savings() {
    // 20,800 s are used, and 17,600 s are to come.
    let mitigation = build_mitigation(&build_service(
        SimulatorOptions::with_limit(30_000.0),
        12.5,
        build_three_specs(),
    ));
    assert_eq!(
        (mitigation.verdict, list_names(&mitigation)),
        (TodayVerdict::Mitigable, vec!["large"])
    );
    assert!(
        (mitigation.postponements[0].saved_seconds - 11_000.0).abs() < 100.0,
        "{mitigation:?}"
    );
    let text = render_mitigation(&mitigation, &create_target());
    for expected in [
        "contoso is at risk",
        "Postpone 1 indexer until the reset",
        "apply --today --service 'contoso'",
        "backlog of up to 3h",
    ] {
        assert_contains_words(&text, expected);
    }
}

#[test]
fn mitigation_adds_margin_to_expected_usage() {
    // Without the largest, 6,600 s are to come and 6,650 s are left.
    assert_eq!(
        list_names(&build_mitigation(&build_service(
            SimulatorOptions::with_limit(27_450.0),
            12.5,
            build_three_specs()
        ))),
        ["large", "medium"]
    );
}

#[test]
fn mitigation_excludes_runs_started_since_status_read() {
    // 43,200 s are used. The runs at 12:00 leave 6,500 s, too little for the 6,600 s of the smaller two.
    let mut specs = build_three_specs();
    specs[0].fixed_seconds = 3_000.0;
    let snapshot = take_snapshot(&build_service(
        SimulatorOptions::with_limit(53_300.0),
        11.9,
        specs,
    ));
    let mitigation = build_mitigation_from(&snapshot, time_at_hour(12.1), &create_target());
    assert_eq!(list_names(&mitigation), ["large", "medium"]);
    assert!(
        (mitigation.postponements[0].saved_seconds - 33_000.0).abs() < 100.0,
        "{mitigation:?}"
    );
}

#[test]
fn mitigation_counts_no_saving_for_on_demand_indexer() {
    let specs = [IndexerSpec::on_demand("manual", 100.0, 200.0)];
    let mitigation = build_mitigation(&build_service(
        SimulatorOptions::with_limit(12_000.0),
        6.0,
        specs,
    ));
    let text = render_mitigation(&mitigation, &create_target());
    assert_eq!(
        (mitigation.verdict, mitigation.saved_seconds),
        (TodayVerdict::NoSetSuffices, 0.0)
    );
    assert_contains_words(&text, "UNTIL THE RESET manual");
    assert_contains_words(&text, "stop whatever starts");
}

#[test]
fn mitigation_explains_empty_result() {
    let build_long_run_specs = || {
        vec![
            IndexerSpec::scheduled("long", 12.0 * HOUR, 6_000.0),
            IndexerSpec::scheduled("tiny", HOUR, 5.0),
        ]
    };
    let no_quota = SimulatorOptions {
        tier: Tier::NoQuota,
        ..SimulatorOptions::default()
    };
    let cases = [
        (
            SimulatorOptions::default(),
            build_three_specs().to_vec(),
            TodayVerdict::Safe,
            "Nothing needs postponing",
        ),
        (
            SimulatorOptions::default(),
            Vec::new(),
            TodayVerdict::Safe,
            "Nothing needs postponing",
        ),
        (
            no_quota,
            build_three_specs().to_vec(),
            TodayVerdict::NoQuota,
            "has no runtime quota",
        ),
        (
            SimulatorOptions::with_limit(10_000.0),
            build_three_specs().to_vec(),
            TodayVerdict::Exhausted,
            "already spent its budget at about 06:",
        ),
        (
            SimulatorOptions::with_limit(10_000.0),
            build_long_run_specs(),
            TodayVerdict::NoSetSuffices,
            "No set of indexers suffices",
        ),
    ];
    for (options, specs, verdict, expected) in cases {
        let mitigation = build_mitigation(&build_service(options, 12.5, specs));
        assert_eq!(
            (mitigation.verdict, mitigation.postponements.len()),
            (verdict, 0)
        );
        assert_contains_words(&render_mitigation(&mitigation, &create_target()), expected);
    }
}

#[test]
fn slowed_indexer_is_postponed_when_its_next_slot_is_imminent() {
    let specs = [("slowed", 100.0), ("steady", 400.0)]
        .map(|(name, run_seconds)| IndexerSpec::scheduled(name, 20.0 * MINUTE, run_seconds));
    let mut service = build_service(SimulatorOptions::with_limit(60_000.0), 6.1, specs);
    service.set_slowdown(10.0, |spec| spec.name == "slowed");
    // The slot at 12:00 starts before anyone can apply the plan. The 35 after it do not.
    service.advance_to(time_at_hour(12.0) - MINUTE);
    let plan = build_mitigation(&service);
    assert_eq!(list_names(&plan)[0], "slowed");
    assert!(plan.postponements[0].saved_seconds > 25_000.0, "{plan:?}");
}
