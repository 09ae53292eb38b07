//! `wait` and the `budget` endpoint.

use azure_search_exporter::simulator::{
    IndexerSpec, Role, Server, SimulatedService, Simulator, SimulatorOptions, Tier,
};
use azure_search_exporter::time::{HOUR, MINUTE};
use bytes::Bytes;
use futures_util::future::join_all;
use http_body_util::Full;
use hyper::{Response, StatusCode};
use serde_json::{Value, json};

use test_support::entra::{format_keyless_service, install_az};
use test_support::exporter::{
    Exporter, ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, time_at_hour};
use test_support::scrape::Scrape;

/// One indexer that takes 100 s on each hour, of 3,000 s a day: 1,700 s are left at 12:30, and 600 s at 23:30.
fn build_hourly_service(hours: f64) -> SimulatedService {
    build_service_with_reset_lag(hours, 0.0)
}

fn build_service_with_reset_lag(hours: f64, reset_lag: f64) -> SimulatedService {
    build_service(
        SimulatorOptions {
            reset_lag,
            ..SimulatorOptions::with_limit(3_000.0)
        },
        hours,
        [IndexerSpec::scheduled("a", HOUR, 100.0)],
    )
}

fn build_unlimited_service() -> SimulatedService {
    build_service(
        SimulatorOptions {
            tier: Tier::NoQuota,
            ..SimulatorOptions::default()
        },
        12.5,
        [],
    )
}

async fn request_budget(exporter: &Exporter, seconds: &str) -> (u16, Option<f64>, Value) {
    let response = exporter
        .get(&format!(
            "/api/v1/services/contoso/budget?priority=high&seconds={seconds}"
        ))
        .await;
    let retry_after = response
        .headers()
        .get("retry-after")
        .map(|value| value.to_str().unwrap().parse().unwrap());
    (
        response.status().as_u16(),
        retry_after,
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap(),
    )
}

async fn wait_for_requests(simulator: &Simulator, more: u64) {
    let expected = simulator.request_count() + more;
    while simulator.request_count() < expected {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn wait_with_high_priority_returns_after_one_request() {
    let (simulator, server) = start_simulator(build_hourly_service(12.5)).await;
    let output = create_fast_setup("", &server)
        .run(&["wait", "--seconds", "1700", "--priority", "high"])
        .await;
    assert_eq!(
        (output.status, output.stdout.as_str()),
        (0, "28m left, 28m needed\n")
    );
    assert_eq!(simulator.request_count(), 1);
}

#[tokio::test]
async fn wait_skips_the_scan_under_the_reader_role() {
    let specs = (0..40).map(|number| IndexerSpec::manual(&format!("n{number}"), 1.0));
    let (simulator, server) =
        start_simulator(build_service(SimulatorOptions::default(), 12.5, specs)).await;
    assert_eq!(
        create_fast_setup("", &server)
            .with_reader_role()
            .run(&["wait", "--seconds", "1h", "--priority", "high"])
            .await
            .status,
        0
    );
    assert_eq!(
        simulator.request_count(),
        3,
        "the refused statistics, a page and one status"
    );
}

#[tokio::test]
async fn wait_exits_immediately_when_the_quota_cannot_suffice() {
    let (simulator, server) = start_simulator(build_hourly_service(12.5)).await;
    for (arguments, cause) in [
        (
            ["wait", "--seconds", "1701", "--timeout", "11h"],
            "is beyond --timeout",
        ),
        (
            ["wait", "--seconds", "3001", "--timeout", "3d"],
            "more than the whole daily limit",
        ),
    ] {
        let output = create_fast_setup("detail = 'service'", &server)
            .run(&arguments)
            .await;
        assert!(
            output.status == 3 && output.stderr.contains(cause),
            "{output:?}"
        );
    }
    assert_eq!(simulator.request_count(), 2);
}

#[tokio::test]
async fn wait_follows_the_reset_that_azure_reports() {
    let simulator = Simulator::new(build_service_with_reset_lag(23.9, 5.0 * MINUTE));
    let server = simulator.serve().await.unwrap();
    let setup = create_fast_setup("detail = 'service'", &server);
    let time_passes = async {
        wait_for_requests(&simulator, 2).await;
        simulator.with_service(|simulated_service| {
            simulated_service.advance_to(time_at_hour(24.0) + 4.0 * MINUTE)
        });
        wait_for_requests(&simulator, 3).await;
        simulator.with_service(|simulated_service| simulated_service.advance(2.0 * MINUTE));
        std::future::pending().await
    };
    let output = tokio::select! {
        output = setup.run(&["wait", "--seconds", "1000"]) => output,
        never = time_passes => never,
    };
    assert!(
        output.status == 0 && output.stderr.contains("waiting for the reset at 00:00 UTC"),
        "{output:?}"
    );
    assert_eq!(
        simulator.with_service(|simulated_service| simulated_service.now()),
        time_at_hour(24.0) + 6.0 * MINUTE
    );
}

#[tokio::test]
async fn wait_estimates_seconds_from_indexer_history() {
    let (_, server) = start_simulator(build_hourly_service(12.5)).await;
    let setup = create_fast_setup("", &server);
    assert_eq!(
        setup.run(&["wait", "--indexer", "a"]).await.stdout,
        "28m left, 100s needed\n"
    );
    let output = setup.run(&["wait", "--indexer", "b"]).await;
    assert!(
        output.status == 1 && output.stderr.contains("no indexer named b"),
        "{output:?}"
    );
}

#[tokio::test]
async fn wait_retries_transient_errors_but_not_a_wrong_key() {
    let proxy = start_fault_proxy(build_hourly_service(12.5)).await;
    let output = create_fast_setup("", &proxy.server)
        .with_env("KEY", "wrong")
        .run(&["wait", "--seconds", "1"])
        .await;
    assert!(
        output.status == 1 && output.stderr.contains("wrong_key"),
        "{output:?}"
    );

    proxy
        .fault_rules
        .respond_with_status("", StatusCode::BAD_GATEWAY);
    let output = create_fast_setup("", &proxy.server)
        .run(&["wait", "--seconds", "1", "--timeout", "1s"])
        .await;
    assert!(
        output.status == 3 && output.stderr.contains("timed out"),
        "{output:?}"
    );
}

#[tokio::test]
async fn wait_requires_service_name_with_several_services() {
    let ((_, limited), (_, free)) = (
        start_simulator(build_hourly_service(12.5)).await,
        start_simulator(build_unlimited_service()).await,
    );
    let setup = ExporterSetup::new(
        &(format_service_table("limited", &limited) + &format_service_table("free", &free)),
    );
    let output = setup.run(&["wait", "--seconds", "1"]).await;
    assert!(
        output.status == 2 && output.stderr.contains("the services are free, limited"),
        "{output:?}"
    );
    assert_eq!(
        setup
            .run(&["wait", "--seconds", "9d", "--service", "free"])
            .await
            .status,
        0
    );
}

#[tokio::test]
async fn budget_with_high_priority_allows_up_to_remaining_seconds() {
    let simulator = Simulator::new(build_hourly_service(12.5));
    let server = simulator.serve().await.unwrap();
    let exporter = create_fast_setup("", &server).serve().await;

    let (status, retry_after, body) = request_budget(&exporter, "1700").await;
    assert_eq!(
        (status, retry_after, body["remaining_seconds"].as_f64()),
        (200, None, Some(1_700.0))
    );
    assert!(body["age_seconds"].as_f64().unwrap() <= MINUTE);
    let (status, retry_after, _) = request_budget(&exporter, "1701").await;
    assert!(
        status == 429 && (retry_after.unwrap() - 11.5 * HOUR).abs() <= MINUTE,
        "{status} {retry_after:?}"
    );

    assert_eq!(request_budget(&exporter, "-1").await.0, 400);
    assert_eq!(
        exporter
            .get("/api/v1/services/other/budget?seconds=1")
            .await
            .status(),
        404
    );
}

#[tokio::test]
async fn budget_allows_without_quota_and_fails_without_statistics() {
    let proxy = start_fault_proxy(build_unlimited_service()).await;
    proxy
        .fault_rules
        .respond_with_status("", StatusCode::BAD_REQUEST);
    let exporter = create_fast_setup("", &proxy.server).serve().await;
    let (status, _, body) = request_budget(&exporter, "1").await;
    assert_eq!(
        (status, &body["problem"], &body["remaining_seconds"]),
        (503, &"rejected".into(), &Value::Null)
    );

    proxy.fault_rules.clear();
    exporter.wait_until("it is up", Scrape::is_up).await;
    assert_eq!(request_budget(&exporter, "1000000").await.0, 200);
}

#[tokio::test]
async fn budget_refreshes_an_ended_window_with_one_shared_request() {
    let simulator = Simulator::new(build_service_with_reset_lag(24.0 + 1.0 / 60.0, 90.0));
    let server = simulator.serve().await.unwrap();
    let config = format!(
        "poll_interval = '1h'\ndetail = 'service'\n{}",
        format_service_table("contoso", &server)
    );
    let exporter = ExporterSetup::new(&config).serve().await;
    exporter.wait_until("it is up", Scrape::is_up).await;
    assert_eq!(
        request_budget(&exporter, "1").await.0,
        503,
        "Azure still shows yesterday"
    );

    simulator.with_service(|simulated_service| simulated_service.advance(45.0));
    let before = simulator.request_count();
    while !join_all((0..20).map(|_| request_budget(&exporter, "1000")))
        .await
        .iter()
        .all(|(status, ..)| *status == 200)
    {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        assert!(simulator.request_count() <= before + 1);
    }
    assert_eq!(simulator.request_count(), before + 1);
}

#[tokio::test]
async fn wait_leaves_room_for_scheduled_runs() {
    let (_, server) = start_simulator(build_hourly_service(12.5)).await;
    let output = create_fast_setup("", &server)
        .run(&["wait", "--seconds", "601", "--timeout", "0"])
        .await;
    assert!(
        output.status == 3 && output.stderr.contains("of headroom"),
        "{output:?}"
    );
}

#[tokio::test]
async fn wait_for_indexer_retries_until_timeout() {
    let proxy = start_fault_proxy(build_hourly_service(12.5)).await;
    proxy
        .fault_rules
        .respond_with_status("search.status", StatusCode::SERVICE_UNAVAILABLE);
    let setup = create_fast_setup("", &proxy.server);
    let output = setup
        .run(&["wait", "--indexer", "a", "--timeout", "1s"])
        .await;
    assert!(
        output.status == 3 && output.stderr.contains("timed out"),
        "{output:?}"
    );

    let recover = async {
        wait_for_requests(&proxy.simulator, 3).await;
        proxy.fault_rules.clear();
    };
    let (output, ()) = tokio::join!(setup.run(&["wait", "--indexer", "a"]), recover);
    assert_eq!(output.status, 0, "{output:?}");
}

#[tokio::test]
async fn wait_for_indexer_times_out_during_hung_request() {
    let server = Server::start(0, |_| {
        std::future::pending::<hyper::Result<Response<Full<Bytes>>>>()
    });
    let server = server.await.unwrap();
    let setup = create_fast_setup("request_timeout = '1h'", &server);
    let output = setup
        .run(&["wait", "--indexer", "a", "--timeout", "1s"])
        .await;
    assert!(
        output.status == 3 && output.stderr.contains("timed out"),
        "{output:?}"
    );
}

#[tokio::test]
async fn wait_asks_for_seconds_after_reset_without_known_reindex() {
    let (simulator, server) = start_simulator(build_hourly_service(12.5)).await;
    simulator.with_service(|service| service.reset_indexer("a"));
    let output = create_fast_setup("", &server)
        .run(&["wait", "--indexer", "a"])
        .await;
    assert!(
        output.status == 1
            && output
                .stderr
                .contains("no complete reindex to estimate from; give --seconds"),
        "{output:?}"
    );
}

#[tokio::test]
async fn wait_fails_at_once_without_az_and_outlasts_slow_sign_in() {
    let (simulator, server) = start_simulator(build_hourly_service(12.5)).await;
    simulator.with_access(|access| access.tokens.insert("token".into(), Role::Reader));
    let setup = ExporterSetup::new(&format_keyless_service("contoso", &server.endpoint()));
    let directory = setup.path("").display().to_string();
    let setup = setup.with_env("PATH", &directory);
    for need in [["--seconds", "1"], ["--indexer", "a"]] {
        let output = setup.run(&["wait", need[0], need[1]]).await;
        assert!(
            output.status == 1 && output.stderr.contains("`az` is not installed"),
            "{output:?}"
        );
    }

    let token =
        json!({"accessToken": "token", "expires_on": 4_102_444_800_u64, "tokenType": "Bearer"});
    install_az(&setup, &format!("/bin/sleep 4; echo '{token}'"));
    let output = setup
        .run(&["wait", "--seconds", "1", "--timeout", "0"])
        .await;
    assert_eq!(output.status, 0, "{output:?}");
}

#[tokio::test]
async fn wait_continues_when_window_resets_before_counters() {
    let proxy = start_fault_proxy(build_hourly_service(24.05)).await;
    let runtime = json!({
        "usedSeconds": 3_000, "remainingSeconds": 0,
        "beginningTime": time_at_hour(24.0), "endingTime": time_at_hour(48.0),
    });
    let statistics = json!({"indexersRuntime": runtime}).to_string();
    proxy
        .fault_rules
        .respond_with_body("servicestats", StatusCode::OK, &statistics);
    let setup = create_fast_setup("detail = 'service'", &proxy.server);
    let reset_counters = async {
        wait_for_requests(&proxy.simulator, 2).await;
        proxy.fault_rules.clear();
        std::future::pending().await
    };
    let output = tokio::select! {
        output = setup.run(&["wait", "--seconds", "1000"]) => output,
        never = reset_counters => never,
    };
    assert!(
        output.status == 0 && output.stderr.contains("reset the counters"),
        "{output:?}"
    );
}
