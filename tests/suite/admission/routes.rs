//! The reservation routes and `wait --exporter`, with the real binary.

use azure_search_exporter::simulator::{IndexerSpec, Server, SimulatorOptions};
use azure_search_exporter::time::HOUR;
use futures_util::future::join_all;
use reqwest::RequestBuilder;
use serde_json::Value;

use test_support::exporter::{
    Exporter, ExporterSetup, build_client, create_fast_setup, start_simulator,
};
use test_support::fixtures::build_service;

const SERVICE_PATH: &str = "/api/v1/services/Contoso";

/// At 12:30, 8,700 of 10,000 s remain, and the schedule needs 1,100 of them.
async fn start_service() -> Server {
    let specs = [IndexerSpec::scheduled("a", HOUR, 100.0)];
    start_simulator(build_service(
        SimulatorOptions::with_limit(10_000.0),
        12.5,
        specs,
    ))
    .await
    .1
}

async fn start_exporter(setup: ExporterSetup) -> Exporter {
    let exporter = setup.serve().await;
    exporter.wait_for_initial_scan().await;
    exporter
}

fn build_post(exporter: &Exporter, body: &str) -> RequestBuilder {
    let url = format!("{}{SERVICE_PATH}/reservations", exporter.url);
    build_client()
        .build()
        .unwrap()
        .post(url)
        .body(body.to_owned())
}

async fn send_request(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    (
        status,
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default(),
    )
}

async fn get_json(exporter: &Exporter, suffix: &str) -> (u16, Value) {
    let url = format!("{}{SERVICE_PATH}/{suffix}", exporter.url);
    send_request(build_client().build().unwrap().get(url)).await
}

async fn get_reserved_seconds(exporter: &Exporter) -> Option<f64> {
    exporter
        .scrape()
        .await
        .get_value("service_runtime_reserved_seconds")
}

#[tokio::test]
async fn concurrent_reservations_stop_at_headroom() {
    let server = start_service().await;
    let exporter = start_exporter(create_fast_setup("", &server)).await;
    let requests = (0..50).map(|_| send_request(build_post(&exporter, r#"{"seconds": 1000}"#)));
    let responses = join_all(requests).await;
    let (grants, refusals): (Vec<_>, Vec<_>) =
        responses.iter().partition(|(status, _)| *status == 201);
    assert_eq!(grants.len(), 7, "{responses:?}");
    assert!(
        refusals
            .iter()
            .all(|(status, body)| *status == 429 && body["reason"] == "no_headroom")
    );
    assert_eq!(get_reserved_seconds(&exporter).await, Some(7_000.0));
    assert_eq!(get_json(&exporter, "budget?seconds=1000").await.0, 429);
    assert_eq!(
        get_json(&exporter, "budget?seconds=8700&priority=high")
            .await
            .0,
        200
    );

    let url = format!(
        "{}{SERVICE_PATH}/reservations/{}",
        exporter.url,
        grants[0].1["id"].as_str().unwrap()
    );
    for _ in 0..2 {
        assert_eq!(
            send_request(build_client().build().unwrap().delete(&url))
                .await
                .0,
            204
        );
    }
    exporter
        .wait_until("it is released", |scrape| {
            scrape.get_value("service_runtime_reserved_seconds") == Some(6_000.0)
        })
        .await;
    assert_eq!(get_json(&exporter, "budget?seconds=1000").await.0, 200);
    let (_, list) = get_json(&exporter, "reservations").await;
    assert_eq!(list["reservations"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn reservation_and_idempotency_key_survive_sigkill() {
    let server = start_service().await;
    let state_directory = tempfile::tempdir().unwrap();
    let settings = format!("state_directory = '{}'", state_directory.path().display());
    let post_with_key = |exporter: &Exporter, body| {
        send_request(build_post(exporter, body).header("idempotency-key", "job-1"))
    };
    let mut exporter = start_exporter(create_fast_setup(&settings, &server)).await;
    let (status, grant) = post_with_key(&exporter, r#"{"seconds": 5000}"#).await;
    assert_eq!(
        (status, &grant["persistent"]),
        (201, &true.into()),
        "{grant}"
    );
    exporter.send_signal("KILL").await;
    exporter.wait_for_exit().await;

    let exporter = start_exporter(create_fast_setup(&settings, &server)).await;
    assert_eq!(
        send_request(build_post(&exporter, r#"{"seconds": 5000}"#))
            .await
            .0,
        429
    );
    let (status, repeated) = post_with_key(&exporter, r#"{ "seconds": 5000.0 }"#).await;
    assert_eq!(
        (status, &repeated["id"], &repeated["expires_time"]),
        (201, &grant["id"], &grant["expires_time"])
    );
    assert_eq!(post_with_key(&exporter, r#"{"seconds": 1}"#).await.0, 422);
    assert_eq!(get_reserved_seconds(&exporter).await, Some(5_000.0));
}

#[tokio::test]
async fn invalid_requests_reserve_nothing() {
    let server = start_service().await;
    let exporter = start_exporter(create_fast_setup("", &server)).await;
    let oversized = format!(r#"{{"seconds": 1}}{}"#, " ".repeat(4_096));
    for (body, expected_status, expected_text) in [
        ("", 400, "JSON object"),
        ("[1, null, null, null]", 400, "JSON object"),
        ("{}", 400, "needs `seconds`"),
        (r#"{"seconds": -1}"#, 400, "`seconds` must be above 0"),
        (
            r#"{"seconds": 1, "ttl_seconds": 1e300}"#,
            400,
            "`ttl_seconds` must be",
        ),
        (
            r#"{"seconds": 1, "priorty": "high"}"#,
            400,
            "unknown field `priorty`",
        ),
        (
            r#"{"seconds": 1, "priority": "urgent"}"#,
            400,
            "`low`, `normal`, `high`",
        ),
        (
            r#"{"seconds": 1, "indexer": "a\n"}"#,
            400,
            "`indexer` must be",
        ),
        (r#"{"indexer": "missing"}"#, 422, "cannot estimate"),
        (&oversized, 413, "limit of 4096 bytes"),
    ] {
        let (status, response) = send_request(build_post(&exporter, body)).await;
        let message = response["error"].as_str().unwrap();
        assert!(
            status == expected_status && message.contains(expected_text),
            "{body}: {status} {message}"
        );
    }
    let cross_site =
        build_post(&exporter, r#"{"seconds": 1}"#).header("origin", "https://example.test");
    assert_eq!(send_request(cross_site).await.0, 403);
    for suffix in [
        "budget?seconds=1&priorty=high",
        "budget?seconds=1&seconds=2",
        "budget?seconds=1&priority=x",
        "reservations?seconds=1",
    ] {
        assert_eq!(get_json(&exporter, suffix).await.0, 400, "{suffix}");
    }
    assert_eq!(get_json(&exporter, "reservations/1").await.0, 405);
    assert_eq!(get_reserved_seconds(&exporter).await, Some(0.0));
}

#[tokio::test]
async fn wait_reserves_at_exporter_with_its_token() {
    let server = start_service().await;
    let setup = create_fast_setup("bearer_token_file = 'token'", &server);
    setup.write("token", "planted-token");
    let exporter = setup.serve().await;
    let job = ExporterSetup::new("");
    job.write("token", "planted-token\n");
    let run_wait = async |arguments: &[&str]| {
        job.run(&[&["wait", "--exporter", &exporter.url], arguments].concat())
            .await
    };

    let output = run_wait(&["--seconds", "1", "--service", "contoso"]).await;
    assert!(
        output.status == 1 && output.stderr.contains("--token-file"),
        "{output:?}"
    );
    for (arguments, expected_status, expected_text) in [
        (&["--indexer", "a"][..], 0, "reserved 100s until"),
        (&["--seconds", "7000"], 0, "reserved 1h 5"),
        (&["--seconds", "1000", "--timeout", "1s"], 3, "of headroom"),
        (&["--seconds", "1000", "--priority", "high"], 0, "reserved"),
        (&["--seconds", "9000"], 3, "left until the reset"),
        (&["--seconds", "10001"], 3, "whole daily limit"),
    ] {
        let output = run_wait(&[arguments, &["--token-file", "token"]].concat()).await;
        let text = format!("{}{}", output.stdout, output.stderr);
        assert!(
            output.status == expected_status && text.contains(expected_text),
            "{arguments:?}: {output:?}"
        );
    }
}
