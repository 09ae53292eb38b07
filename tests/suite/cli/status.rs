//! `status` and `/api/v1/services`, through the real binary.

use std::time::Duration;

use azure_search_exporter::model::ErrorKind;
use azure_search_exporter::simulator::{AccessControl, IndexerSpec, SimulatorOptions};
use azure_search_exporter::time::{HOUR, Time};
use hyper::StatusCode;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use test_support::exporter::{
    ExporterSetup, TEST_TIMEOUT, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, build_two_tenant_service};

async fn get_first_service(setup: &ExporterSetup) -> Value {
    let output = setup.run(&["status", "--json"]).await;
    assert_eq!((output.status, &*output.stderr), (0, ""));
    serde_json::from_str::<Value>(&output.stdout).unwrap()["services"][0].take()
}

#[tokio::test]
async fn status_table_shows_budget_verdict_and_indexers() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let output = create_fast_setup("", &server).run(&["status"]).await;

    let expected = "\
SERVICE   VERDICT      USED   QUOTA LEFT     LIMIT   PROJECTED   RISK
contoso   On track   6h 30m      17h 30m   24h 00m     12h 00m    <1%

contoso: The quota should last until the reset, with 12.0 runtime hours to spare.

  INDEXER     USED   PROJECTED
  large     4h 20m      8h 00m
  small     2h 10m      4h 00m
";
    assert_eq!(
        (output.status, &*output.stdout, &*output.stderr),
        (0, expected, "")
    );
}

#[tokio::test]
async fn status_json_matches_the_route_and_the_docs() {
    let (simulator, server) = start_simulator(build_two_tenant_service(
        SimulatorOptions::with_limit(9.25 * HOUR),
    ))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;
    let response = exporter.get("/api/v1/services").await;
    assert_eq!(response.headers()["content-type"], "application/json");
    let served =
        serde_json::from_str::<Value>(&response.text().await.unwrap()).unwrap()["services"][0]
            .take();
    let printed = get_first_service(&exporter.setup).await;

    for name in [
        "name",
        "verdict",
        "used_seconds",
        "remaining_seconds",
        "limit_seconds",
        "window_end",
        "indexers",
    ] {
        assert_eq!(printed[name], served[name], "{name}");
    }
    let figures =
        ["used_seconds", "remaining_seconds", "limit_seconds"].map(|name| printed[name].as_u64());
    assert_eq!(figures, [23_400, 9_900, 33_300].map(Some));
    assert_eq!(printed["forecast"]["at_risk"], true);
    let predicted: Time = printed["forecast"]["exhaustion_time"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let exhausted_at = simulator.with_service(|simulated_service| {
        simulated_service.advance(10.0 * HOUR);
        simulated_service.exhausted_at().unwrap()
    });
    assert!(
        (exhausted_at - predicted).abs() < HOUR,
        "{exhausted_at} against {predicted}"
    );

    let documentation = include_str!("../../../docs/status.md");
    let objects = [&printed, &printed["forecast"], &printed["indexers"][0]];
    for field in objects
        .iter()
        .flat_map(|object| object.as_object().unwrap().keys())
    {
        assert!(
            documentation.contains(&format!("`{field}`")),
            "{field} is not in docs/status.md"
        );
    }
}

#[tokio::test]
async fn status_reports_other_services_when_one_is_unreadable() {
    let ((_, good), bad) = (
        start_simulator(build_two_tenant_service(SimulatorOptions::default())).await,
        start_fault_proxy(build_two_tenant_service(SimulatorOptions::default())).await,
    );
    let echo = json!({"error": {"message": format!("{} is wrong", AccessControl::KEY)}});
    bad.fault_rules
        .respond_with_body("", StatusCode::FORBIDDEN, &echo.to_string());
    let setup = ExporterSetup::new(
        &(format_service_table("good", &good) + &format_service_table("locked", &bad.server)),
    );

    let (table, json) = (
        setup.run(&["status"]).await,
        setup.run(&["status", "--json"]).await,
    );
    for output in [&table, &json] {
        assert_eq!(
            (output.status, &*output.stderr),
            (1, "error: could not read locked\n")
        );
        assert!(
            output.stdout.contains(ErrorKind::WrongKey.remediation())
                && !output.stdout.contains(AccessControl::KEY)
        );
    }
    assert!(
        table
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("locked    Unreadable"),
        "{}",
        table.stdout
    );
    assert!(table.stdout.contains("17h 30m"));
    let services = &serde_json::from_str::<Value>(&json.stdout).unwrap()["services"];
    assert_eq!(services[0]["remaining_seconds"], 63_000);
    for name in [
        "used_seconds",
        "remaining_seconds",
        "limit_seconds",
        "forecast",
        "indexers",
    ] {
        assert_eq!(services[1].get(name), Some(&Value::Null), "{name}");
    }
    assert_eq!(setup.run(&["status", "--service", "good"]).await.status, 0);
}

#[tokio::test]
async fn status_fails_but_shows_budget_when_listing_fails() {
    let azure = start_fault_proxy(build_two_tenant_service(SimulatorOptions::default())).await;
    azure
        .fault_rules
        .respond_with_status("/indexers?", StatusCode::BAD_REQUEST);
    let output = create_fast_setup("", &azure.server).run(&["status"]).await;

    assert_eq!(output.status, 1);
    assert!(
        output.stdout.contains("Quota left: 17.5 runtime hours"),
        "{}",
        output.stdout
    );
    assert!(
        output
            .stdout
            .contains("The indexers cannot be listed (rejected)")
    );
}

#[tokio::test]
async fn status_omits_only_the_limit_under_the_reader_role() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let json = get_first_service(&create_fast_setup("", &server).with_reader_role()).await;

    let figures =
        ["used_seconds", "remaining_seconds", "limit_seconds"].map(|name| json[name].as_u64());
    assert_eq!(
        (figures, &json["verdict"]),
        ([Some(23_400), Some(63_000), None], &json!("on_track"))
    );
}

#[tokio::test]
async fn status_counts_but_hides_an_excluded_indexer() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let setup =
        ExporterSetup::new(&(format_service_table("contoso", &server) + "exclude = ['lar*']"));
    let json = get_first_service(&setup).await;

    assert!(!json.to_string().contains("large"));
    assert_eq!(json["hidden_used_seconds"], 15_600);
    assert_eq!(json["forecast"]["projected_seconds"], 43_200);
    assert!(
        setup
            .run(&["status"])
            .await
            .stdout
            .contains("(hidden by the settings)   4h 20m")
    );
}

#[tokio::test]
async fn status_sends_one_request_at_service_detail() {
    let (simulator, server) =
        start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let json = get_first_service(&ExporterSetup::new(&format!(
        "detail = 'service'\n{}",
        format_service_table("contoso", &server)
    )))
    .await;

    assert_eq!(
        (
            json["remaining_seconds"].as_u64(),
            simulator.request_count()
        ),
        (Some(63_000), 1)
    );
}

#[tokio::test]
async fn status_distinguishes_unreported_runtime_from_no_quota() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let json = get_first_service(&ExporterSetup::new(
        &(format_service_table("contoso", &server) + "api_version = '2026-04-01'"),
    ))
    .await;

    assert_eq!(
        (&json["verdict"], &json["used_seconds"]),
        (&json!("not_reported"), &Value::Null)
    );
}

#[tokio::test]
async fn status_table_sums_small_indexers_and_escapes_names() {
    let small =
        (0..12).map(|number| IndexerSpec::scheduled(&format!("small-{number}"), HOUR, 60.0));
    let specs = small.chain([IndexerSpec::scheduled("a\u{1b}[2J\nb", HOUR, 600.0)]);
    let (_, server) = start_simulator(build_service(SimulatorOptions::default(), 9.5, specs)).await;
    let table = create_fast_setup("", &server).run(&["status"]).await.stdout;

    assert!(
        table.contains(r"a\u{1b}[2J\nb") && !table.contains('\u{1b}'),
        "{table}"
    );
    assert_eq!(
        table
            .lines()
            .last()
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>(),
        ["(3", "others)", "30m", "1h", "12m"]
    );
}

#[tokio::test]
async fn status_survives_one_failed_poll_but_not_an_outage() {
    let exit_status = async |recovered_at: bool| {
        let specs = (0..100).map(|number| IndexerSpec::manual(&format!("idle-{number}"), 1.0));
        let azure = start_fault_proxy(build_service(SimulatorOptions::default(), 9.5, specs)).await;
        let config = format!(
            "poll_interval = '1s'\n{}",
            format_service_table("contoso", &azure.server).replace("1000", "20")
        );
        let polled = async || {
            azure.simulator.drain_requests();
            while !azure
                .simulator
                .drain_requests()
                .iter()
                .any(|request| request.target.contains("servicestats"))
            {
                sleep(Duration::from_millis(5)).await;
            }
        };
        let outage = async {
            polled().await;
            azure
                .fault_rules
                .respond_with_status("servicestats", StatusCode::BAD_REQUEST);
            polled().await;
            if recovered_at {
                azure.fault_rules.clear();
            }
        };
        let setup = ExporterSetup::new(&config);
        let (_, output) = tokio::join!(timeout(TEST_TIMEOUT, outage), setup.run(&["status"]));
        output.status
    };
    assert_eq!(tokio::join!(exit_status(true), exit_status(false)), (0, 1));
}
