//! Each what-if answer, applied to the simulator. With `--nocapture` these print the figures in docs/capacity.md.

use azure_search_exporter::config::{DEFAULT_RISK_THRESHOLD, ServiceOptions};
use azure_search_exporter::forecast::compute_forecast;
use azure_search_exporter::model::UsageHistory;
use azure_search_exporter::plan::scenario::{
    ReindexScenario, ScenarioError, ServiceLoad, evaluate_new_tenants, evaluate_rebalance,
    evaluate_reindex,
};
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR};
use serde_json::Value;
use test_support::exporter::{ExporterSetup, format_service_table, start_simulator};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{
    advance_to_next_day, assert_contains_words, build_plan, generate_fleets, lasts_until_reset,
};
use test_support::snapshots::{read_statistics, take_snapshot};

fn build_fleet_service(fleet: &FleetSpec, load: f64) -> SimulatedService {
    let fleet = FleetSpec {
        load,
        ..fleet.clone()
    };
    fleet.build_service(SimulatorOptions::default(), time_at_hour(12.0))
}

fn estimate_load(service: &SimulatedService, history: &UsageHistory) -> ServiceLoad {
    let (plan, snapshot) = (build_plan(service), take_snapshot(service));
    let options = ServiceOptions::default();
    ServiceLoad::new(&plan, &snapshot, history, &options, service.now()).unwrap()
}

/// Adds a copy of `spec` with no initial indexing to do.
fn add_tenant(service: &mut SimulatedService, spec: &IndexerSpec, name: String) {
    service.add_indexer(IndexerSpec {
        name,
        corpus_size: 0.0,
        ..spec.clone()
    });
}

/// Skips one day, so that the backlog of an exhausted day does not count.
fn lasts_on_later_day(service: &mut SimulatedService) -> bool {
    advance_to_next_day(service);
    lasts_until_reset(advance_to_next_day(service))
}

#[test]
fn max_tenant_count_fits_and_twice_as_many_do_not() {
    let (mut fleet_count, mut fit_count, mut doubled_fit_count) = (0, 0, 0);
    for fleet in generate_fleets(&[40]) {
        let service = build_fleet_service(&fleet, 0.5);
        let load = estimate_load(&service, &UsageHistory::default());
        let max_count = evaluate_new_tenants(&load, 1, None)
            .unwrap()
            .max_tenant_count;
        let specs: Vec<_> = service.indexers().map(|it| it.spec().clone()).collect();
        let fits = |count: u32| {
            let mut service = service.clone();
            for (spec, index) in specs.iter().cycle().zip(0..count) {
                add_tenant(&mut service, spec, format!("new-{index}"));
            }
            usize::from(lasts_on_later_day(&mut service))
        };
        fleet_count += 1;
        fit_count += fits(max_count);
        doubled_fit_count += fits(2 * max_count);
    }
    println!("{fleet_count} fleets: {fit_count} fit, {doubled_fit_count} with twice as many");
    assert!(fit_count >= 14 && doubled_fit_count <= 4);
}

#[test]
fn tenant_answer_uses_the_heaviest_weekday_of_the_history() {
    let specs = (0..10).map(|index| IndexerSpec::scheduled(&format!("t{index}"), HOUR, 120.0));
    let mut service = build_service(SimulatorOptions::default(), 0.0, specs);
    let heavy_weekday = service.now().to_timestamp().strftime("%A").to_string();
    let mut history = UsageHistory::default();
    for day_index in 0..25 {
        service.set_slowdown(if day_index % 7 == 0 { 2.0 } else { 1.0 }, |_| true);
        for _ in 0..48 {
            service.advance(HOUR / 2.0);
            history.record_budget(read_statistics(&service).budget.unwrap());
        }
    }
    let answer = |history| evaluate_new_tenants(&estimate_load(&service, history), 1, Some("t0"));
    let no_history = UsageHistory::default();
    let cold = answer(&no_history).unwrap();
    let warm = answer(&history).unwrap();

    assert_eq!(warm.load.heaviest_weekday, Some(heavy_weekday));
    // On the heavy day a tenant takes 5,760 s, so 5 more fill the quota.
    assert!((2..=5).contains(&warm.max_tenant_count), "{warm:?}");
    assert!(cold.max_tenant_count > 10, "{cold:?}");
}

#[test]
fn rebalance_makes_every_service_fit_with_no_spare_move() {
    let (mut service_count, mut fit_count, mut fit_count_before) = (0, 0, 0);
    for fleet in generate_fleets(&[40]) {
        let mut services = [1.15, 0.3].map(|load| build_fleet_service(&fleet, load));
        let loads = [0, 1].map(|index| {
            let load = estimate_load(&services[index], &UsageHistory::default());
            (index.to_string(), load)
        });
        let answer = evaluate_rebalance(&loads);
        assert!(answer.fits && !answer.moves.is_empty(), "{answer:?}");
        // Without its smallest move, the overloaded service would be above the threshold again.
        let smallest_move = answer.moves.last().unwrap().seconds_per_day;
        let margin = DAY - answer.services[0].planned_seconds - smallest_move;
        assert!(margin < 0.25 * DAY, "{answer:?}");

        fit_count_before += usize::from(lasts_on_later_day(&mut services[0].clone()));
        let [source, target] = &mut services;
        for tenant_move in &answer.moves {
            let spec = source.find_indexer(&tenant_move.tenant).unwrap().spec();
            add_tenant(target, spec, format!("moved-{}", spec.name));
            source.delete_indexer(&tenant_move.tenant);
        }
        for service in &mut services {
            service_count += 1;
            fit_count += usize::from(lasts_on_later_day(service));
        }
    }
    println!(
        "{fit_count} of {service_count} services fit; {fit_count_before} overloaded ones did before"
    );
    assert!(fit_count >= 30 && fit_count_before <= 2);
}

#[test]
fn rebalance_reports_the_shortfall_when_no_service_has_room() {
    let fleet = generate_fleets(&[40]).next().unwrap();
    let loads = ["a", "b"].map(|name| {
        let service = build_fleet_service(&fleet, 1.1);
        (
            name.into(),
            estimate_load(&service, &UsageHistory::default()),
        )
    });
    let answer = evaluate_rebalance(&loads);

    assert!(!answer.fits && answer.moves.is_empty());
    assert!(answer.shortfall_seconds > 0.2 * DAY, "{answer:?}");
}

/// Twenty indexers use half the quota. Each takes an hour to reindex, and did so yesterday.
fn build_reindexed_service() -> SimulatedService {
    let specs = (0..20).map(|index| IndexerSpec {
        corpus_size: 3_600.0,
        seconds_per_document: 1.0,
        ..IndexerSpec::scheduled(&format!("t{index:02}"), 2.0 * HOUR, 180.0)
    });
    let mut service = build_service(SimulatorOptions::default(), 0.5, specs);
    for index in 0..20 {
        service.reset_indexer(&format!("t{index:02}"));
        service.advance(2.4 * HOUR);
    }
    service
}

fn answer_reindex(
    service: &SimulatedService,
    indexer_count: usize,
) -> Result<ReindexScenario, ScenarioError> {
    let (snapshot, history) = (take_snapshot(service), UsageHistory::default());
    let forecast = compute_forecast(&snapshot, &history, service.now(), DEFAULT_RISK_THRESHOLD);
    let indexers = snapshot.indexers.iter().take(indexer_count);
    let indexers: Vec<_> = indexers.map(|indexer| &**indexer).collect();
    let load = estimate_load(service, &history);
    evaluate_reindex(&load, &forecast.unwrap(), &indexers, None)
}

#[test]
fn reindex_answer_matches_the_simulated_days() {
    for (indexer_count, expected_day_count) in [(4, 1), (16, 2)] {
        let mut service = build_reindexed_service();
        let answer = answer_reindex(&service, indexer_count).unwrap();
        assert_eq!(answer.day_count, Some(expected_day_count), "{answer:?}");
        assert_eq!(answer.fits_today, expected_day_count == 1);

        let names: Vec<_> = (0..indexer_count).map(|it| format!("t{it:02}")).collect();
        let mut all_at_once = service.clone();
        names.iter().for_each(|it| all_at_once.reset_indexer(it));
        assert_eq!(lasts_until_reset(&mut all_at_once), answer.fits_today);
        for names in names.chunks(indexer_count / expected_day_count) {
            names.iter().for_each(|name| service.reset_indexer(name));
            assert!(lasts_until_reset(&mut service));
            advance_to_next_day(&mut service);
        }
    }
}

#[tokio::test]
async fn plan_command_answers_each_question_or_names_the_fix() {
    let fleet = generate_fleets(&[40]).next().unwrap();
    let (_, full) = start_simulator(build_fleet_service(&fleet, 1.15)).await;
    let specs = [IndexerSpec::scheduled("solo-docs", HOUR, 60.0)];
    let (_, empty) = start_simulator(build_service(SimulatorOptions::default(), 12.0, specs)).await;
    let tables = format_service_table("full", &full) + &format_service_table("empty", &empty);
    let setup = ExporterSetup::new(&format!("tenant_pattern = '^(solo|tenant-\\d+)'\n{tables}"));

    let output = setup
        .run(&["plan", "--add-tenants", "3", "--like", "solo"])
        .await;
    assert_eq!(output.status, 0, "{output:?}");
    assert_contains_words(&output.stdout, "empty Adding 3 tenants fits.");
    assert_contains_words(&output.stdout, "costs what solo does: 24m a day.");

    let output = setup.run(&["plan", "--rebalance", "--json"]).await;
    let json: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        (&json["fits"], &json["moves"][0]["to"]),
        (&true.into(), &"empty".into())
    );
    assert!(json["assumptions"][0].is_string());

    let output = setup.run(&["plan", "--reindex", "solo-*"]).await;
    assert_eq!(output.status, 1);
    assert_contains_words(&output.stderr, "give it with --seconds-per-indexer");
    let output = setup
        .run(&["plan", "--reindex", "solo-*", "--seconds-per-indexer", "1h"])
        .await;
    assert_contains_words(&output.stdout, "1h 00m of runtime, which fits today");

    assert_eq!(
        setup.run(&["plan", "--rebalance", "--today"]).await.status,
        2
    );
}

#[test]
fn load_leaves_out_slowdown_under_way() {
    let specs = ["slowed", "steady"].map(|name| IndexerSpec::scheduled(name, HOUR, 300.0));
    let mut service = build_service(SimulatorOptions::default(), 6.5, specs);
    service.set_slowdown(10.0, |spec| spec.name == "slowed");
    service.advance(6.4 * HOUR);
    let summary = estimate_load(&service, &UsageHistory::default()).summary;
    assert!(
        (summary.heaviest_day_seconds / 14_400.0 - 1.0).abs() < 0.2,
        "{summary:?}"
    );
    assert!(summary.recent_rise_seconds > 50_000.0, "{summary:?}");
}
