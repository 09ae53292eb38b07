//! `serve` and `demo` as a process: starting, stopping, logging and sharing one process among services.

use std::io::Read;

use azure_search_exporter::simulator::{
    AccessControl, FleetSpec, IndexerSpec, Role, SimulatedService, Simulator, SimulatorOptions,
    WorkloadMix,
};
use azure_search_exporter::time::HOUR;
use hyper::StatusCode;
use tokio::net::TcpListener;

use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, time_at_hour};
use test_support::scrape::Scrape;

/// At 12:30, having used 1,300 s.
fn build_hourly_service() -> SimulatedService {
    build_service(
        SimulatorOptions::default(),
        12.5,
        [IndexerSpec::scheduled("hourly", HOUR, 100.0)],
    )
}

#[tokio::test]
async fn serve_runs_from_environment_variables_alone() {
    let (_, server) = start_simulator(build_hourly_service()).await;
    let setup = ExporterSetup::new("")
        .with_env("AZURE_SEARCH_ENDPOINT", &server.endpoint())
        .with_env("AZURE_SEARCH_API_KEY", AccessControl::KEY);
    let exporter = setup.start(&["--listen", "127.0.0.1:0"]).await;
    let scrape = exporter.wait_for_initial_scan().await;

    let budget = ["used", "remaining", "limit"]
        .map(|name| scrape.get_value(&format!("service_runtime_{name}_seconds")));
    assert_eq!(budget, [Some(1_300.0), Some(85_100.0), Some(86_400.0)]);
    assert_eq!(
        scrape.get_value("service_runtime_window_end_timestamp_seconds"),
        Some(time_at_hour(24.0).unix_seconds())
    );
    assert_eq!(
        exporter.log().lines().count(),
        1,
        "quiet when all is well: {}",
        exporter.log()
    );
}

#[tokio::test]
async fn initial_scan_exports_correct_values_for_1000_indexers() {
    let simulator = Simulator::new(
        FleetSpec::new(3, 1_000, WorkloadMix::OfficeHours)
            .build_service(SimulatorOptions::default(), time_at_hour(15.0)),
    );
    let server = simulator.serve().await.unwrap();
    let scrape = ExporterSetup::new(&format_service_table("contoso", &server))
        .serve()
        .await
        .wait_for_initial_scan()
        .await;

    assert_eq!(
        scrape.find_all("indexer_runtime_used_seconds").count(),
        1_000
    );
    for sample in scrape.find_all("indexer_runtime_used_seconds") {
        let truth = simulator.with_service(|simulated_service| {
            simulated_service
                .get_indexer_runtime(&sample.labels["indexer"])
                .unwrap()
                .used
        });
        assert_eq!(sample.value, truth, "{sample:?}");
    }
}

#[tokio::test]
async fn signal_stops_serve_while_azure_hangs() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!(
        "[[services]]\nendpoint = 'http://{}'\napi_key_env = 'KEY'",
        silent.local_addr().unwrap()
    );
    for signal in ["TERM", "INT"] {
        let mut exporter = ExporterSetup::new(&format!("request_timeout = '1h'\n{config}"))
            .serve()
            .await;
        let _request = silent.accept().await.unwrap();
        exporter.send_signal(signal).await;
        assert_eq!(exporter.wait_for_exit().await.code(), Some(0), "{signal}");
    }
}

#[tokio::test]
async fn serve_reports_address_in_use_with_remediation() {
    let (_, server) = start_simulator(build_hourly_service()).await;
    let output = create_fast_setup("", &server)
        .run(&["serve", "--listen", &server.address().to_string()])
        .await;
    assert_eq!(output.status, 1);
    assert!(
        output
            .stderr
            .contains("choose another address with --listen"),
        "{output:?}"
    );
}

#[tokio::test]
async fn json_log_reports_only_error_transitions() {
    let proxy = start_fault_proxy(build_hourly_service()).await;
    let exporter = create_fast_setup("log_format = 'json'\ndetail = 'service'", &proxy.server)
        .serve()
        .await;
    for (status, reason) in [
        (StatusCode::BAD_REQUEST, "rejected"),
        (StatusCode::NOT_FOUND, "not_found"),
    ] {
        proxy.fault_rules.respond_with_status("", status);
        let failed = |scrape: &Scrape| {
            scrape.get_labeled_value("exporter_requests_total", &[("outcome", reason)]) >= Some(3.0)
        };
        exporter.wait_until("three polls have failed", failed).await;
    }
    proxy.fault_rules.clear();
    exporter.wait_for_log("works again").await;

    let log = exporter.log();
    let lines: Vec<serde_json::Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let reasons: Vec<_> = lines.iter().map(|line| line["reason"].as_str()).collect();
    assert_eq!(
        reasons,
        [None, Some("rejected"), Some("not_found"), None],
        "{log}"
    );
    assert_eq!(lines[1]["search_service"], "contoso");
}

#[tokio::test]
async fn serve_reads_a_rotated_key_file() {
    let (simulator, server) = start_simulator(build_hourly_service()).await;
    let config = format_service_table("contoso", &server)
        .replace("api_key_env = 'KEY'", "api_key_file = 'key.txt'");
    let setup = ExporterSetup::new(&format!("poll_interval = '1s'\n{config}"));
    setup.write("key.txt", AccessControl::KEY);
    let exporter = setup.serve().await;
    exporter.wait_for_initial_scan().await;

    simulator.with_access(|access| access.keys = [("second".into(), Role::Full)].into());
    exporter
        .wait_until("the old key fails", |scrape| !scrape.is_up())
        .await;
    exporter.setup.write("key.txt", "second\n");
    exporter
        .wait_until("the new key works", Scrape::is_up)
        .await;
}

#[tokio::test]
async fn scrape_sends_no_request_and_supports_gzip() {
    let (simulator, server) = start_simulator(build_hourly_service()).await;
    let exporter = ExporterSetup::new(&format!(
        "poll_interval = '1h'\n{}",
        format_service_table("contoso", &server)
    ))
    .serve()
    .await;
    exporter.wait_for_initial_scan().await;
    let before = simulator.request_count();

    let client = test_support::exporter::build_client()
        .no_gzip()
        .build()
        .unwrap();
    let ask = async |coding| {
        let request = client
            .get(format!("{}/metrics", exporter.url))
            .header("accept-encoding", coding);
        let response = request.send().await.unwrap();
        (
            response.headers().contains_key("content-encoding"),
            response.bytes().await.unwrap(),
        )
    };
    let ((true, packed), (false, plain)) = (ask("br, gzip").await, ask("gzip;q=0").await) else {
        panic!("coding")
    };
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(&packed[..])
        .read_to_string(&mut unpacked)
        .unwrap();
    for text in [unpacked, String::from_utf8(plain.into()).unwrap()] {
        assert_eq!(
            Scrape::parse(text).get_value("service_runtime_used_seconds"),
            Some(1_300.0)
        );
    }
    assert_eq!(simulator.request_count(), before);
}

#[tokio::test]
async fn demo_shows_a_service_at_risk_without_settings() {
    let exporter = ExporterSetup::new("")
        .start(&["demo", "--listen", "127.0.0.1:0"])
        .await;
    let scrape = exporter.wait_for_initial_scan().await;
    assert!(scrape.find_all("up").count() > 1 && scrape.find_all("up").all(|up| up.value == 1.0));
    assert!(
        scrape
            .find_all("service_runtime_at_risk")
            .any(|risk| risk.value == 1.0),
        "{:.4000}",
        scrape.text
    );
}
