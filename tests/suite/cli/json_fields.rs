//! The released field names of every JSON output. serde derives them from Rust names, so a rename could change one.

use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use azure_search_exporter::time::HOUR;
use hyper::StatusCode;
use serde_json::Value;

use test_support::exporter::{ExporterSetup, create_fast_setup, start_simulator};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_two_tenant_service, time_at_hour};

/// Asserts that the object at the JSON `pointer` has each of the space-separated `fields`.
#[track_caller]
fn assert_fields(json: &Value, pointer: &str, fields: &str) {
    let object = json
        .pointer(pointer)
        .and_then(Value::as_object)
        .unwrap_or_else(|| panic!("no {pointer} in {json}"));
    let missing: Vec<_> = fields
        .split_whitespace()
        .filter(|field| !object.contains_key(*field))
        .collect();
    assert!(missing.is_empty(), "{pointer} lacks {missing:?}");
}

async fn run_json(setup: &ExporterSetup, arguments: &[&str]) -> Value {
    serde_json::from_str(&setup.run(arguments).await.stdout).unwrap()
}

#[tokio::test]
async fn status_json_keeps_released_fields() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let json = run_json(&create_fast_setup("", &server), &["status", "--json"]).await;

    assert_fields(&json, "", "services discovery_problem");
    assert_fields(
        &json,
        "/services/0",
        "name verdict summary up last_success_time problems window_start window_end used_seconds remaining_seconds
         limit_seconds forecast hidden_used_seconds unattributed_seconds indexers_unread indexers",
    );
    assert_fields(
        &json,
        "/services/0/forecast",
        "projected_seconds projected_low_seconds projected_high_seconds history_days exhaustion_time
         exhaustion_probability at_risk",
    );
    assert_fields(
        &json,
        "/services/0/indexers/0",
        "name used_seconds projected_seconds executing disabled consecutive_failures",
    );
}

#[tokio::test]
async fn status_json_keeps_released_error_fields() {
    let proxy = start_fault_proxy(build_two_tenant_service(SimulatorOptions::default())).await;
    proxy
        .fault_rules
        .respond_with_status("", StatusCode::BAD_REQUEST);
    let json = run_json(&create_fast_setup("", &proxy.server), &["status", "--json"]).await;

    assert_fields(
        &json,
        "/services/0/problems/0",
        "operation reason detail mend",
    );
}

#[tokio::test]
async fn budget_route_keeps_released_fields() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let fetch_json =
        async |path| serde_json::from_str::<Value>(&exporter.get_text(path).await).unwrap();

    assert_fields(
        &fetch_json("/api/v1/services/contoso/budget?seconds=1").await,
        "",
        "service allowed reason requested_seconds remaining_seconds limit_seconds age_seconds window_end problem",
    );
    assert_fields(
        &fetch_json("/api/v1/services/unknown/budget?seconds=1").await,
        "",
        "error",
    );
}

#[tokio::test]
async fn plan_json_keeps_released_fields() {
    let fleet = FleetSpec {
        on_the_hour: true,
        load: 1.15,
        fixed_cost_share: 0.9,
        ..FleetSpec::new(1, 20, WorkloadMix::Steady)
    };
    let (_, server) = start_simulator(
        fleet.build_service(SimulatorOptions::with_limit(6.0 * HOUR), time_at_hour(12.3)),
    )
    .await;
    let setup = create_fast_setup("", &server);

    let plan = run_json(&setup, &["plan", "--json"]).await;
    assert_fields(
        &plan,
        "/services/0",
        "name verdict budget_seconds target_seconds seconds_per_day planned_seconds_per_day least_seconds_per_day
         backlog_seconds empty_run_seconds_per_day documents_per_day affordable_documents_per_day peak_concurrency
         planned_peak_concurrency changes skillsets indexers",
    );
    assert_fields(
        &plan,
        "/services/0/changes/0",
        "name url schedule previous_schedule saved_seconds_per_day",
    );
    assert_fields(
        &plan,
        "/services/0/changes/0/schedule",
        "interval startTime",
    );
    assert_fields(
        &plan,
        "/services/0/skillsets/0",
        "name indexers seconds_per_day",
    );
    assert_fields(
        &plan,
        "/services/0/indexers/0",
        "name skillset disabled trigger basis seconds_per_day recent_rise_seconds runs_per_day fixed_seconds_per_run
         seconds_per_document documents_per_day empty_run_seconds_per_day",
    );

    let today = run_json(&setup, &["plan", "--today", "--json"]).await;
    assert_fields(
        &today,
        "/services/0",
        "name verdict reset_time remaining_seconds at_risk exhaustion_time exhaustion_probability
         planned_exhaustion_probability saved_seconds disable",
    );
    assert_fields(
        &today,
        "/services/0/disable/0",
        "name url saved_seconds on_demand schedule previous_schedule",
    );
}
