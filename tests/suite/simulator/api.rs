//! The simulator implements Azure's API over HTTP, and Microsoft's client can read it.

use azure_search_exporter::simulator::{
    AccessControl, IndexerSpec, Role, Server, Simulator, SimulatorOptions, Tier,
};
use azure_search_exporter::time::{DAY, HOUR};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use test_support::exporter::build_client;
use test_support::fixtures::build_service;

const VERSION_QUERY: &str = "api-version=2026-08-01-preview";

struct ServedSimulator {
    simulator: Simulator,
    server: Server,
}

impl ServedSimulator {
    /// At 02:30, with seven hourly indexers that have each used 300 seconds.
    async fn start(tier: Tier) -> Self {
        let specs = ["a", "b", "c", "d", "e", "f", "o'neil x"]
            .map(|name| IndexerSpec::scheduled(name, HOUR, 100.0));
        let simulator = Simulator::new(build_service(
            SimulatorOptions {
                tier,
                default_page_size: 5,
                ..SimulatorOptions::default()
            },
            2.5,
            specs,
        ));
        Self {
            server: simulator.serve().await.unwrap(),
            simulator,
        }
    }

    fn build_anonymous_request(&self, target: &str) -> RequestBuilder {
        build_client()
            .build()
            .unwrap()
            .get(self.server.endpoint() + target)
    }

    fn build_request(&self, target: &str) -> RequestBuilder {
        self.build_anonymous_request(target)
            .header("api-key", AccessControl::KEY)
    }

    async fn get_json(&self, target: &str) -> Value {
        let (status, body) = send_request(self.build_request(target)).await;
        assert_eq!(status, StatusCode::OK, "{target}: {body}");
        body
    }
}

/// An empty body is returned as `Value::Null`.
async fn send_request(request: RequestBuilder) -> (StatusCode, Value) {
    let response = request.send().await.unwrap();
    let status = response.status();
    let body = response.bytes().await.unwrap();
    if body.is_empty() {
        return (status, Value::Null);
    }
    (status, serde_json::from_slice(&body).unwrap())
}

async fn assert_error_response(request: RequestBuilder, status: u16, expected_message: &str) {
    let (actual_status, body) = send_request(request).await;
    let message = body["error"]["message"].as_str().unwrap_or_default();
    assert!(
        actual_status == status && message.contains(expected_message),
        "{actual_status}: {body}"
    );
}

fn collect_name_initials(page: &Value) -> String {
    page["value"]
        .as_array()
        .unwrap()
        .iter()
        .map(|indexer| &indexer["name"].as_str().unwrap()[..1])
        .collect()
}

#[tokio::test]
async fn statistics_include_runtime_by_tier_and_version() {
    let service = ServedSimulator::start(Tier::Quota(DAY)).await;
    let runtime = json!({
        "usedSeconds": 2_100,
        "remainingSeconds": 84_300,
        "beginningTime": "2027-03-10T00:00:00Z",
        "endingTime": "2027-03-11T00:00:00Z",
    });
    assert_eq!(
        service
            .get_json(&format!("/servicestats?{VERSION_QUERY}"))
            .await["indexersRuntime"],
        runtime
    );
    assert_eq!(
        service
            .get_json("/servicestats?api-version=2026-04-01")
            .await
            .get("indexersRuntime"),
        None
    );

    let unlimited = ServedSimulator::start(Tier::NoQuota)
        .await
        .get_json(&format!("/servicestats?{VERSION_QUERY}"))
        .await;
    assert_eq!(unlimited["indexersRuntime"]["usedSeconds"], 2_100);
    assert!(unlimited["indexersRuntime"]["remainingSeconds"].is_null());
    assert!(unlimited["limits"]["maxCumulativeIndexerRuntimeSeconds"].is_null());
}

#[tokio::test]
async fn status_accepts_both_path_forms() {
    let service = ServedSimulator::start(Tier::Quota(DAY)).await;
    for path in [
        "/indexers('o''neil%20x')/search.status",
        "/indexers/o'neil%20x/status",
    ] {
        let status = service.get_json(&format!("{path}?{VERSION_QUERY}")).await;
        assert_eq!(
            (&status["name"], &status["runtime"]["usedSeconds"]),
            (&json!("o'neil x"), &json!(300))
        );
        assert_eq!(status["runtime"]["remainingSeconds"], 84_300);
        assert_eq!(status["lastResult"], status["executionHistory"][0]);
    }
    assert_error_response(
        service.build_request(&format!("/indexers('gone')/search.status?{VERSION_QUERY}")),
        404,
        "gone",
    )
    .await;
}

#[tokio::test]
async fn list_uses_pagination_style_of_api_version() {
    let service = ServedSimulator::start(Tier::Quota(DAY)).await;
    assert_eq!(
        collect_name_initials(
            &service
                .get_json("/indexers?api-version=2025-11-01-preview")
                .await
        ),
        "abcdefo"
    );
    assert_eq!(
        collect_name_initials(
            &service
                .get_json("/indexers?api-version=2026-05-01-preview&$top=2&$skip=3")
                .await
        ),
        "de"
    );
    assert_eq!(
        collect_name_initials(
            &service
                .get_json(&format!("/indexers?{VERSION_QUERY}"))
                .await
        ),
        "abcde"
    );
    assert_error_response(
        service.build_request(&format!("/indexers?{VERSION_QUERY}&$top=2")),
        400,
        "$top",
    )
    .await;
    assert_error_response(
        service.build_request(&format!("/indexers?{VERSION_QUERY}&pageSize=3001")),
        400,
        "between",
    )
    .await;

    let first = service
        .get_json(&format!(
            "/indexers?{VERSION_QUERY}&pageSize=4&$select=name"
        ))
        .await;
    let link = first["@odata.nextLink"]
        .as_str()
        .unwrap()
        .strip_prefix(&service.server.endpoint())
        .unwrap();
    let second = service.get_json(link).await;
    assert_eq!(
        (
            collect_name_initials(&first),
            collect_name_initials(&second)
        ),
        ("abcd".into(), "efo".into())
    );
    assert_eq!(
        (second.get("@odata.nextLink"), &second["value"][0]),
        (None, &json!({"name": "e"}))
    );
    assert_error_response(
        service.build_request(&format!("{link}&pageSize=4")),
        400,
        "pageSize",
    )
    .await;
}

#[tokio::test]
async fn serverless_requires_pagination_and_reports_compute_units() {
    let serverless = ServedSimulator::start(Tier::Serverless(DAY)).await;
    let high_density = ServedSimulator::start(Tier::Quota(DAY)).await;
    assert_error_response(
        serverless.build_request(&format!("/indexers?{VERSION_QUERY}")),
        400,
        "pages",
    )
    .await;
    for (service, units) in [(serverless, Some("5E-05")), (high_density, None)] {
        let response = service
            .build_request(&format!("/servicestats?{VERSION_QUERY}"))
            .send()
            .await
            .unwrap();
        let get_header = |name| {
            response
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap())
        };
        assert_eq!(get_header("x-ms-azs-compute-units-consumed"), units);
        assert_eq!(get_header("date"), Some("Wed, 10 Mar 2027 02:30:00 GMT"));
        assert_eq!(get_header("request-id").map(str::len), Some(36));
    }
}

#[tokio::test]
async fn api_rejects_invalid_versions_and_credentials() {
    let service = ServedSimulator::start(Tier::Quota(DAY)).await;
    let statistics = format!("/servicestats?{VERSION_QUERY}");
    let list = format!("/indexers?{VERSION_QUERY}");
    assert_error_response(
        service.build_request("/servicestats?api-version=2019-01-01"),
        400,
        "does not exist",
    )
    .await;
    assert_eq!(
        send_request(service.build_anonymous_request(&statistics)).await,
        (StatusCode::UNAUTHORIZED, Value::Null)
    );
    assert_error_response(
        service
            .build_anonymous_request(&statistics)
            .header("api-key", "wrong"),
        403,
        "key doesn't match",
    )
    .await;

    service
        .simulator
        .with_access(|access| access.tokens.insert("reader".into(), Role::Reader));
    assert_error_response(
        service
            .build_anonymous_request(&statistics)
            .bearer_auth("reader"),
        403,
        "Authorization",
    )
    .await;
    assert_eq!(
        send_request(service.build_anonymous_request(&list).bearer_auth("reader"))
            .await
            .0,
        StatusCode::OK
    );

    service
        .simulator
        .with_access(|access| access.firewall = true);
    assert_error_response(service.build_request(&list), 403, "source is not allowed").await;
}

#[tokio::test]
#[ignore = "needs PYTHON, with .ci/requirements.txt installed"]
async fn python_sdk_reads_statistics_list_and_status() {
    read_with_python("2026-08-01-preview").await;
    read_with_python("2026-10-01").await;
}

async fn read_with_python(version: &str) {
    let service = ServedSimulator::start(Tier::Quota(DAY)).await;
    let output = tokio::process::Command::new(
        std::env::var_os("PYTHON").expect("PYTHON names an interpreter"),
    )
    .args([
        "tests/python/read_simulator.py",
        &service.server.endpoint(),
        AccessControl::KEY,
        version,
        "b",
    ])
    .env("no_proxy", "127.0.0.1")
    .output()
    .await
    .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let expected = json!({
        "used": 2_100,
        "remaining": 84_300,
        "limit": 86_400,
        "window_hours": 24.0,
        "indexer_count": 7,
        "intervals": {"a": HOUR, "b": HOUR, "c": HOUR, "d": HOUR, "e": HOUR, "f": HOUR, "o'neil x": HOUR},
        "indexer_used": 300,
        "last_status": "success",
        "last_seconds": 100.0,
        "history": 50,
    });
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap(),
        expected
    );
    let requests = service.simulator.drain_requests();
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.target.starts_with("/indexers?"))
            .count(),
        3
    );
}
