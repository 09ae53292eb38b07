//! One indexer's conditions, error class and detail, through the real poller and binary.

use azure_search_exporter::config::ServiceOptions;
use azure_search_exporter::report::IndexerDetail;
use azure_search_exporter::service::ServiceView;
use azure_search_exporter::simulator::{
    FailureMode, FleetSpec, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
    Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use hyper::StatusCode;
use serde_json::{Value, json};
use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, build_two_tenant_service, time_at_hour};
use test_support::poller_harness::PollerHarness;

fn build_hourly_spec(name: &str) -> IndexerSpec {
    IndexerSpec {
        documents_per_day: 240.0,
        seconds_per_document: 1.0,
        ..IndexerSpec::scheduled(name, HOUR, 60.0)
    }
}

/// At 12:30, with one indexer per condition that the simulator can produce.
pub fn build_faulty_service() -> SimulatedService {
    let names = [
        "healthy",
        "unreachable",
        "throttled",
        "corrupt",
        "reset",
        "postponed",
    ];
    let mut service = build_service(
        SimulatorOptions::default(),
        10.5,
        names.map(build_hourly_spec),
    );
    service.set_failure("unreachable", Some(FailureMode::Immediate));
    service.set_failure("throttled", Some(FailureMode::MidRun(1.0)));
    service.set_failure("corrupt", Some(FailureMode::Items(1.0)));
    service.advance_to(time_at_hour(12.5));
    service.reset_indexer("reset");
    service.reschedule_indexer(
        "postponed",
        Some(SimulatedSchedule {
            interval: HOUR,
            start: time_at_hour(24.0),
        }),
    );
    service
}

fn build_detail_json(service: SimulatedService, name: &str) -> Value {
    let mut harness = PollerHarness::new(service);
    harness.run_for(20.0);
    let options = ServiceOptions::default();
    let view = ServiceView::new("contoso", &options, &harness.state, harness.clock());
    serde_json::to_value(IndexerDetail::find(&view, name).unwrap()).unwrap()
}

#[tokio::test]
async fn outputs_give_condition_and_error_class_without_error_text() {
    let (_, server) = start_simulator(build_faulty_service()).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let scrape = exporter.wait_for_initial_scan().await;
    let mut outputs = vec![
        scrape.text.clone(),
        exporter.get_text("/").await,
        exporter.get_text("/indexers").await,
    ];
    for (name, conditions, class, summary) in [
        ("healthy", json!([]), None, "at 10 Mar 2027 12:01 UTC."),
        (
            "unreachable",
            json!(["failing"]),
            Some("data_source_access"),
            "10:01 UTC. 2 runs in a row failed.",
        ),
        (
            "throttled",
            json!(["failing"]),
            Some("skill_throttled"),
            "2 runs in a row failed.",
        ),
        (
            "corrupt",
            json!(["all_items_failed"]),
            Some("document_extraction"),
            "Every item of the last run failed.",
        ),
        ("reset", json!(["reset"]), None, "It was reset"),
        (
            "postponed",
            json!(["postponed"]),
            None,
            "postponed until 11 Mar 2027 00:00 UTC.",
        ),
    ] {
        let body = exporter
            .get_text(&format!("/api/v1/services/contoso/indexers/{name}"))
            .await;
        let detail: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(detail["conditions"], conditions, "{name}");
        assert_eq!(detail["error_class"].as_str(), class, "{name}");
        assert!(
            detail["summary"].as_str().unwrap().contains(summary),
            "{}",
            detail["summary"]
        );
        let sample = scrape
            .find_all("indexer_last_error")
            .find(|sample| sample.labels["indexer"] == name);
        assert_eq!(
            sample.map(|sample| sample.labels["class"].as_str()),
            class,
            "{name}"
        );
        let page = exporter
            .get_text(&format!("/indexer?service=contoso&name={name}"))
            .await;
        assert!(
            page.contains(summary) && page.contains(class.unwrap_or("Recent runs")),
            "{page}"
        );
        outputs.extend([body, page]);
    }
    let text = exporter
        .setup
        .run(&["status", "--indexer", "throttled"])
        .await
        .stdout;
    assert!(
        text.contains("Last error (skill_throttled)") && text.contains("transient failure"),
        "{text}"
    );
    let table = exporter.setup.run(&["status"]).await.stdout;
    assert!(
        table.contains("FAULTY INDEXER") && table.contains("data source access"),
        "{table}"
    );
    outputs.extend([text, table, exporter.log()]);
    for output in outputs {
        assert!(!output.contains("customer-data"), "{output}");
    }
}

#[tokio::test]
async fn conditions_include_erroring_overdue_and_stuck_by_tier() {
    for (tier, stuck_hour, is_stuck) in [
        (Tier::Quota(DAY), 9.0, true),
        (Tier::NoQuota, 9.0, false),
        (Tier::NoQuota, -48.0, true),
    ] {
        let options = SimulatorOptions {
            tier,
            ..SimulatorOptions::default()
        };
        let proxy = start_fault_proxy(build_two_tenant_service(options)).await;
        let running = json!({"status": "running", "executionHistory": [],
            "lastResult": {"status": "inProgress", "startTime": time_at_hour(stuck_hour)}});
        let idle = json!({"status": "error", "executionHistory": [
            {"status": "success", "startTime": time_at_hour(8.0), "endTime": time_at_hour(8.1)}]});
        proxy
            .fault_rules
            .respond_with_body("'large'", StatusCode::OK, &running.to_string());
        proxy
            .fault_rules
            .respond_with_body("'small'", StatusCode::OK, &idle.to_string());
        let output = create_fast_setup("", &proxy.server)
            .run(&["status", "--json"])
            .await;
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        let indexers = &report["services"][0]["indexers"];

        assert_eq!(
            indexers[0]["conditions"],
            if is_stuck {
                json!(["stuck"])
            } else {
                json!([])
            },
            "{tier:?}"
        );
        assert_eq!(
            indexers[1]["conditions"],
            json!(["erroring", "overdue"]),
            "{tier:?}"
        );
    }
}

#[test]
fn quota_rejection_has_class_quota_and_no_condition() {
    let detail = build_detail_json(
        build_two_tenant_service(SimulatorOptions::with_limit(HOUR)),
        "small",
    );
    assert_eq!(detail["error_class"], "quota");
    assert_eq!(detail["conditions"], json!([]));
    assert_eq!(detail["runs"][0]["result"], "quota");
}

#[test]
fn disabled_indexer_stops_failing_after_a_day_without_runs() {
    let mut service = build_faulty_service();
    service.set_disabled("unreachable", true);
    assert_eq!(
        build_detail_json(service.clone(), "unreachable")["conditions"],
        json!(["failing"])
    );
    service.advance(DAY);
    assert_eq!(
        build_detail_json(service, "unreachable")["conditions"],
        json!([])
    );
}

#[test]
fn detail_compares_usage_with_usual() {
    let mut service = build_service(
        SimulatorOptions::default(),
        6.5,
        ["slow", "steady"].map(build_hourly_spec),
    );
    service.set_slowdown(6.0, |spec| spec.name == "slow");
    service.advance_to(time_at_hour(12.5));
    let detail = build_detail_json(service, "slow");
    let get_seconds = |field: &str| detail[field].as_f64().unwrap();

    assert!(
        (get_seconds("usual_seconds") - 24.0 * 70.0).abs() < 5.0 * MINUTE,
        "{detail}"
    );
    assert!(
        (get_seconds("excess_seconds") - 17.0 * 5.0 * 70.0).abs() < 20.0 * MINUTE,
        "{detail}"
    );
    assert_eq!(detail["schedule"]["next_slot_time"], "2027-03-10T13:00:00Z");
}

#[tokio::test]
async fn hidden_indexer_is_indistinguishable_from_missing_one() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let settings = format_service_table("contoso", &server) + "exclude = ['large']\n";
    let exporter = ExporterSetup::new(&settings).serve().await;
    exporter.wait_for_initial_scan().await;

    for prefix in [
        "/api/v1/services/contoso/indexers/",
        "/indexer?service=contoso&name=",
    ] {
        let hidden = exporter.get(&format!("{prefix}large")).await;
        assert_eq!(hidden.status(), StatusCode::NOT_FOUND);
        assert_eq!(
            hidden.text().await.unwrap(),
            exporter.get_text(&format!("{prefix}missing")).await
        );
    }
    assert!(!exporter.get_text("/indexers").await.contains("large"));
    let output = exporter.setup.run(&["status", "--indexer", "large"]).await;
    assert_eq!(
        (output.status, output.stdout.as_str()),
        (2, ""),
        "{output:?}"
    );
}

#[tokio::test]
async fn status_indexer_does_not_wait_for_a_long_scan() {
    let service = FleetSpec::new(1, 1_000, WorkloadMix::Steady)
        .build_service(SimulatorOptions::default(), time_at_hour(12.0));
    let (simulator, server) = start_simulator(service).await;
    let settings = format_service_table("contoso", &server).replace("second = 1000", "second = 3");
    let output = ExporterSetup::new(&settings)
        .run(&["status", "--indexer", "tenant-0900", "--json"])
        .await;
    let detail: Value = serde_json::from_str(&output.stdout).unwrap();

    assert!(
        detail["used_seconds"].is_u64() && detail["runs"][0].is_object(),
        "{detail}"
    );
    assert!(detail["projected_seconds"].is_null());
    assert!(simulator.request_count() < 200);
}

#[tokio::test]
async fn fail_on_risk_exits_4_only_when_at_risk_or_exhausted() {
    for (limit_hours, expected_status) in [(24.0, 0), (9.25, 4), (3.0, 4)] {
        let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::with_limit(
            limit_hours * HOUR,
        )))
        .await;
        let setup = create_fast_setup("", &server);
        let output = setup.run(&["status", "--fail-on-risk"]).await;
        assert_eq!(output.status, expected_status, "{output:?}");
        assert!(output.stdout.contains("contoso: "), "{output:?}");
        assert_eq!(setup.run(&["status"]).await.status, 0);
    }
}

#[tokio::test]
async fn fail_on_risk_exits_1_when_risk_is_unknown() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let output = create_fast_setup("", &server)
        .run(&["status", "--fail-on-risk", "--detail", "service"])
        .await;
    assert_eq!(output.status, 1, "{output:?}");
    assert!(
        output.stderr.contains("risk of contoso is unknown"),
        "{output:?}"
    );
}
