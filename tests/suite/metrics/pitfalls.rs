//! Data-handling bugs that other exporters have shipped.

use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions};
use azure_search_exporter::time::HOUR;
use hyper::StatusCode;
use serde_json::json;

use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::build_service;
use test_support::scrape::Scrape;

/// At 12:30, having used 13 times `seconds`.
fn build_hourly_service(name: &str, seconds: f64) -> SimulatedService {
    build_service(
        SimulatorOptions::default(),
        12.5,
        [IndexerSpec::scheduled(name, HOUR, seconds)],
    )
}

/// The exposition when the one indexer, `a`, responds with `status`.
async fn scrape_with_status(status: serde_json::Value) -> Scrape {
    let proxy = start_fault_proxy(build_hourly_service("a", 100.0)).await;
    proxy
        .fault_rules
        .respond_with_body("search.status", StatusCode::OK, &status.to_string());
    create_fast_setup("", &proxy.server)
        .serve()
        .await
        .wait_for_initial_scan()
        .await
}

fn build_runtime_json(used: u32) -> serde_json::Value {
    json!({"usedSeconds": used, "beginningTime": "2027-03-10T00:00:00Z", "endingTime": "2027-03-11T00:00:00Z"})
}

#[tokio::test]
async fn exposition_has_no_timestamps_and_drops_deleted_indexer() {
    let (simulator, server) = start_simulator(build_hourly_service("doomed", 100.0)).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let scrape = exporter.wait_for_initial_scan().await;
    assert!(
        scrape
            .text
            .contains("runtime_used_seconds{indexer=\"doomed\",search_service=\"contoso\"} 1300\n")
    );

    simulator.with_service(|service| service.delete_indexer("doomed"));
    assert!(
        exporter
            .wait_until("the deleted indexer is absent", |scrape| !scrape
                .text
                .contains("doomed"))
            .await
            .is_up()
    );
}

#[tokio::test]
async fn exposition_omits_unknown_values_and_keeps_zeros() {
    let run = json!({"status": "success", "startTime": "2027-03-10T12:00:00Z", "endTime": "2027-03-10T12:00:00Z",
        "itemsProcessed": 0, "itemsFailed": -1});
    let scrape = scrape_with_status(
        json!({"status": "unknown", "runtime": build_runtime_json(0), "executionHistory": [run]}),
    )
    .await;

    for name in [
        "runtime_used_seconds",
        "last_run_duration_seconds",
        "last_run_items_processed",
    ] {
        assert_eq!(scrape.get_indexer_value(name, "a"), Some(0.0), "{name}");
    }
    assert_eq!(
        (
            scrape.get_indexer_value("healthy", "a"),
            scrape.get_indexer_value("last_run_items_failed", "a")
        ),
        (None, None)
    );
    assert!(scrape.samples.iter().all(|sample| sample.value >= 0.0));
}

#[tokio::test]
async fn status_decodes_when_secondary_field_changes_type() {
    let run = json!({"status": "partlyCloudy", "startTime": "2027-03-10T12:00:00Z", "endTime": "2027-03-10T12:01:00Z",
        "itemsProcessed": "7", "itemsFailed": 2, "errors": "none", "mode": {"new": true}});
    let status = json!({"status": {"code": 1}, "runtime": build_runtime_json(60), "lastResult": run, "limits": [], "new": 1});
    let scrape = scrape_with_status(status).await;

    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "a"),
        Some(60.0)
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_items_failed", "a"),
        Some(2.0)
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_items_processed", "a"),
        None
    );
    assert_eq!(
        scrape.get_labeled_value("indexer_last_run_result", &[("result", "other")]),
        Some(1.0)
    );
}

#[tokio::test]
async fn exporter_serves_up_zero_when_azure_is_down_at_startup() {
    let proxy = start_fault_proxy(build_hourly_service("a", 100.0)).await;
    proxy
        .fault_rules
        .respond_with_status("", StatusCode::BAD_GATEWAY);
    let exporter = create_fast_setup("", &proxy.server).serve().await;

    assert_eq!(exporter.scrape().await.get_value("up"), Some(0.0));
    assert_eq!(exporter.get("/readyz").await.status(), StatusCode::OK);
    proxy.fault_rules.clear();
    exporter
        .wait_until("the service is up", Scrape::is_up)
        .await;
}

#[tokio::test]
async fn names_must_be_unique_for_services_but_not_across_their_indexers() {
    let (_, first) = start_simulator(build_hourly_service("a", 100.0)).await;
    let (_, second) = start_simulator(build_hourly_service("a", 200.0)).await;
    let scrape = ExporterSetup::new(
        &(format_service_table("east", &first) + &format_service_table("west", &second)),
    )
    .serve()
    .await
    .wait_for_initial_scan()
    .await;
    let used =
        ["east", "west"].map(|name| scrape.get_service_value("indexer_runtime_used_seconds", name));
    assert_eq!(used, [Some(1_300.0), Some(2_600.0)]);

    let output = ExporterSetup::new(
        &(format_service_table("east", &first) + &format_service_table("east", &second)),
    )
    .run(&["serve"])
    .await;
    assert_eq!(output.status, 2);
    assert!(
        output.stderr.contains("two services are named east"),
        "{output:?}"
    );
}

#[tokio::test]
async fn indexer_name_is_escaped_in_url_and_label() {
    let name = "a\"b\\c\nd'e/f?g#h%20 é";
    let (_, server) = start_simulator(build_hourly_service(name, 100.0)).await;
    let scrape = create_fast_setup("", &server)
        .serve()
        .await
        .wait_for_initial_scan()
        .await;

    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", name),
        Some(1_300.0)
    );
    assert!(scrape.text.contains(r#"indexer="a\"b\\c\nd'e/f?g#h%20 é""#));
}

#[tokio::test]
async fn content_type_includes_version_required_by_prometheus_3() {
    let (_, server) = start_simulator(build_hourly_service("a", 100.0)).await;
    let response = create_fast_setup("", &server)
        .serve()
        .await
        .get("/metrics")
        .await;
    assert_eq!(
        response.headers()["content-type"],
        "text/plain; version=0.0.4; charset=utf-8"
    );
}

#[tokio::test]
async fn running_status_with_null_last_result_is_not_executing() {
    let status = json!({"status": "running", "runtime": build_runtime_json(0), "lastResult": null, "executionHistory": []});
    let scrape = scrape_with_status(status).await;

    assert_eq!(
        (
            scrape.get_indexer_value("healthy", "a"),
            scrape.get_indexer_value("executing", "a")
        ),
        (Some(1.0), Some(0.0))
    );
    assert!(!scrape.text.contains("last_run"), "{}", scrape.text);
}
