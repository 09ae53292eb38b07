//! `plan`, through the real binary.

use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::time::HOUR;
use hyper::{Method, StatusCode};
use jiff::{Span, SpanRelativeTo};
use serde_json::Value;

use test_support::exporter::{
    CommandOutput, ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::{FaultProxy, start_fault_proxy};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::plans::{advance_to_next_day, assert_contains_words, lasts_until_reset};

fn build_overloaded_service() -> SimulatedService {
    let fleet = FleetSpec {
        on_the_hour: true,
        load: 1.15,
        fixed_cost_share: 0.9,
        ..FleetSpec::new(1, 20, WorkloadMix::Steady)
    };
    fleet.build_service(SimulatorOptions::with_limit(6.0 * HOUR), time_at_hour(12.3))
}

fn parse_first_service(output: &CommandOutput) -> Value {
    serde_json::from_str::<Value>(&output.stdout).unwrap()["services"][0].take()
}

#[tokio::test]
async fn plan_json_schedules_make_the_day_fit_without_writes() {
    let (simulator, server) = start_simulator(build_overloaded_service()).await;
    simulator.drain_requests();
    let output = create_fast_setup("detail = 'service'", &server)
        .run(&["plan", "--json"])
        .await;
    assert_eq!((output.status, &*output.stderr), (0, ""));
    let plan = parse_first_service(&output);
    assert_eq!(
        [&plan["name"], &plan["verdict"]],
        ["contoso", "fits_with_changes"]
    );
    assert_eq!(plan["indexers"].as_array().unwrap().len(), 20);
    let requests = simulator.drain_requests();
    assert!(requests.len() > 20 && requests.iter().all(|request| request.method == Method::GET));

    let mut simulated_service =
        simulator.with_service(|simulated_service| simulated_service.clone());
    assert!(!lasts_until_reset(advance_to_next_day(
        &mut simulated_service.clone()
    )));
    for change in plan["changes"].as_array().unwrap() {
        let text = |key: &str| change["schedule"][key].as_str().unwrap();
        let interval = text("interval")
            .parse::<Span>()
            .unwrap()
            .to_duration(SpanRelativeTo::days_are_24_hours());
        let schedule = SimulatedSchedule {
            interval: interval.unwrap().as_secs_f64(),
            start: text("startTime").parse().unwrap(),
        };
        simulated_service.reschedule_indexer(change["name"].as_str().unwrap(), Some(schedule));
    }
    assert!(lasts_until_reset(advance_to_next_day(
        &mut simulated_service
    )));
}

#[tokio::test]
async fn plan_today_prevents_exhaustion_under_the_reader_role() {
    let (simulator, server) = start_simulator(build_overloaded_service()).await;
    let setup = create_fast_setup("", &server).with_reader_role();
    let text = setup.run(&["plan", "--today"]).await.stdout;
    let mitigation = parse_first_service(&setup.run(&["plan", "--today", "--json"]).await);
    assert_eq!(mitigation["verdict"], "rescue");

    let mut simulated_service =
        simulator.with_service(|simulated_service| simulated_service.clone());
    assert!(!lasts_until_reset(&mut simulated_service.clone()));
    for name in mitigation["disable"]
        .as_array()
        .unwrap()
        .iter()
        .map(|delay| delay["name"].as_str().unwrap())
    {
        assert_contains_words(&text, name);
        simulated_service.set_disabled(name, true);
    }
    assert!(lasts_until_reset(&mut simulated_service));
}

#[tokio::test]
async fn plan_proposes_nothing_for_an_empty_service() {
    let (_, server) = start_simulator(build_service(SimulatorOptions::default(), 12.0, [])).await;
    for setup in [
        create_fast_setup("", &server),
        create_fast_setup("", &server).with_reader_role(),
    ] {
        for (arguments, expected_text) in [
            (&["plan"][..], "nothing to plan"),
            (&["plan", "--today"], "Nothing needs"),
        ] {
            let output = setup.run(arguments).await;
            assert_eq!(output.status, 0, "{output:?}");
            assert_contains_words(&output.stdout, expected_text);
        }
    }
}

#[tokio::test]
async fn plan_covers_other_services_when_one_is_unreadable() {
    let (_, good) = start_simulator(build_overloaded_service()).await;
    let FaultProxy {
        server: bad,
        fault_rules: fault,
        ..
    } = start_fault_proxy(build_overloaded_service()).await;
    fault.respond_with_status("/", StatusCode::UNAUTHORIZED);
    let setup = ExporterSetup::new(
        &(format_service_table("bad", &bad) + &format_service_table("good", &good)),
    );
    let output = setup.run(&["plan", "--json"]).await;
    assert_eq!(
        (output.status, &parse_first_service(&output)["name"]),
        (1, &"good".into())
    );
    assert_contains_words(&output.stderr, "no plan for bad");
    assert_eq!(setup.run(&["plan", "--service", "good"]).await.status, 0);
}

#[tokio::test]
async fn plan_says_what_unreadable_indexers_hide() {
    let FaultProxy {
        server,
        fault_rules: fault,
        ..
    } = start_fault_proxy(build_overloaded_service()).await;
    let setup = create_fast_setup("", &server);
    fault.respond_with_status("tenant-0013", StatusCode::BAD_REQUEST);
    assert_contains_words(&setup.run(&["plan"]).await.stdout, "the cost is a guess");
    fault.respond_with_status("tenant-001", StatusCode::BAD_REQUEST);
    let output = setup.run(&["plan", "--today"]).await;
    assert_eq!(output.status, 0, "{output:?}");
    assert_contains_words(
        &output.stdout,
        "no indexer that can be read (10 indexers unread)",
    );
}

#[tokio::test]
async fn plan_escapes_names_and_uses_a_preview_version() {
    let spec = IndexerSpec {
        skillset: Some("\u{1b}[1m".into()),
        ..IndexerSpec::scheduled("a\u{1b}[2J", 24.0 * HOUR, 600.0)
    };
    let spec = IndexerSpec {
        schedule: Some(SimulatedSchedule::every(24.0 * HOUR, 20.0 * HOUR)),
        ..spec
    };
    let (_, server) = start_simulator(build_service(
        SimulatorOptions::with_limit(300.0),
        12.0,
        [spec],
    ))
    .await;
    let setup = ExporterSetup::new(
        &(format_service_table("contoso", &server) + "api_version = '2026-10-01'"),
    );
    let (plan, today) = (
        setup.run(&["plan"]).await.stdout,
        setup.run(&["plan", "--today"]).await.stdout,
    );
    assert_contains_words(&plan, r"\u{1b}[1m");
    assert_contains_words(&today, r"a\u{1b}[2J");
    let json = setup.run(&["plan", "--today", "--json"]).await.stdout;
    assert_contains_words(&json, "/indexers/a%1B%5B2J?api-version=2026-08-01-preview");
    assert!(!(plan + &today).contains('\u{1b}'));
}

#[tokio::test]
async fn plan_route_uses_the_polled_state() {
    let (simulator, server) = start_simulator(build_overloaded_service()).await;
    let exporter = ExporterSetup::new(&format!(
        "poll_interval = '1h'\n{}",
        format_service_table("a&b", &server)
    ))
    .serve()
    .await;
    exporter.wait_for_initial_scan().await;
    let before = simulator.request_count();

    assert!(
        exporter
            .get_text("/")
            .await
            .contains("href=\"plan?service=a%26b&amp;today\"")
    );
    assert!(
        exporter
            .get_text("/plan?today&service=a%26b")
            .await
            .contains("apply --today")
    );
    let response: Value =
        serde_json::from_str(&exporter.get_text("/plan?service=a%26b&json").await).unwrap();
    assert_eq!(response["services"][0]["verdict"], "fits_with_changes");
    assert_eq!(
        exporter.get("/plan?service=a").await.status(),
        StatusCode::NOT_FOUND
    );
    assert_eq!(simulator.request_count(), before);

    let slow =
        ExporterSetup::new(&format_service_table("slow", &server).replace("= 1000", "= 0.01"))
            .serve()
            .await;
    slow.wait_until("it is up", |scrape| scrape.is_up()).await;
    let early = slow.get("/plan?service=slow").await;
    assert_eq!(early.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert!(
        early
            .text()
            .await
            .unwrap()
            .contains("the first read is at 0 of")
    );
}
