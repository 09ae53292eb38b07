//! The limits on patterns, tenants, reservations and plan files, reached under a cap on memory and CPU time.

use azure_search_exporter::simulator::{IndexerSpec, SimulatorOptions};
use hyper::StatusCode;
use serde_json::{Value, json};

use test_support::exporter::{ExporterSetup, build_client, format_service_table, start_simulator};
use test_support::fixtures::build_service;
use test_support::plans::assert_contains_words;

const MIB: usize = 1 << 20;

/// Each pattern matches most of every name before it fails.
fn format_policies(table_count: usize, patterns_per_table: usize) -> String {
    let format_table = |table| {
        let patterns = (0..patterns_per_table).map(|index| format!("t*-*a*a*-{table}-{index}"));
        format!(
            "[[policies]]\nindexers = {}\npriority = 'high'\n",
            json!(Vec::from_iter(patterns))
        )
    };
    (0..table_count).map(format_table).collect()
}

fn create_offline_setup(settings: &str) -> ExporterSetup {
    let service = "[[services]]\nendpoint = 'http://127.0.0.1:9'\napi_key_env = 'KEY'\n";
    ExporterSetup::new(&format!("{settings}\n{service}")).with_resource_limits()
}

#[tokio::test]
async fn exporter_serves_at_the_limits_of_patterns_tenants_and_reservations() {
    let specs = (0..5_001).map(|number| IndexerSpec::manual(&format!("t{number}-aaaaaaaa"), 1.0));
    let (_, server) =
        start_simulator(build_service(SimulatorOptions::default(), 12.0, specs)).await;
    let settings = format!(
        "detail = 'usage'\ntenant_pattern = '^(t\\d+)-'\n{}{}",
        format_policies(100, 10),
        format_service_table("contoso", &server).replace("= 1000", "= 10000")
    );
    let exporter = ExporterSetup::new(&settings)
        .with_resource_limits()
        .serve()
        .await;
    let scrape = exporter.wait_for_initial_scan().await;
    let tenants: Vec<_> = scrape.find_all("tenant_runtime_used_seconds").collect();
    assert_eq!(tenants.len(), 5_001);
    assert_eq!(tenants[0].labels["tenant"], "(other tenants)");

    let client = build_client().build().unwrap();
    let url = format!("{}/api/v1/services/contoso/reservations", exporter.url);
    let post = async |body: String| client.post(&url).body(body).send().await.unwrap();
    let body = json!({"seconds": 1, "priority": "high"}).to_string();
    for _ in 0..1_000 {
        assert_eq!(post(body.clone()).await.status(), StatusCode::CREATED);
    }
    let refusal = post(body.clone()).await.bytes().await.unwrap();
    let refusal: Value = serde_json::from_slice(&refusal).unwrap();
    assert_eq!(refusal["reason"], "too_many_reservations");
    let padded_body = body + &" ".repeat(4 << 10);
    assert_eq!(
        post(padded_body).await.status(),
        StatusCode::PAYLOAD_TOO_LARGE
    );
    println!(
        "peak at the limits of patterns, tenants and reservations: {} MiB",
        exporter.read_peak_mib()
    );
}

#[tokio::test]
async fn settings_past_a_limit_are_refused() {
    for (settings, expected) in [
        (format_policies(101, 1), "limit of 100;"),
        (format_policies(1, 30_000), "limit of 1000 patterns"),
        (
            "tenant_pattern = '((a{1000}){1000}){1000}'".into(),
            "size limit",
        ),
        (" ".repeat(MIB), "limit of 1 MiB"),
    ] {
        let output = create_offline_setup(&settings)
            .run(&["check", "--offline"])
            .await;
        assert!(
            output.status == 2 && output.stderr.contains(expected),
            "{expected}: {output:?}"
        );
    }
}

#[tokio::test]
async fn plan_files_at_or_past_a_limit_are_refused() {
    let schedule = json!({"interval": ""});
    let change = json!({"name": "", "schedule": schedule, "previous_schedule": schedule});
    let service = r#"{"name":"","endpoint":"","created_time":"2027-03-10T00:00:00Z""#;
    // Each fills the file with the entry that takes the most memory for its size.
    let fill_list = |entry: &str| {
        let count = (32 * MIB - 1_000) / (entry.len() + 1);
        format!("{entry},").repeat(count) + entry
    };
    let changes = fill_list(&change.to_string());
    let services = fill_list(&format!("{service}}}"));
    for (plan, expected) in [
        (
            format!(r#"{{"services":[{service},"changes":[{changes}]}}]}}"#),
            "limit of 20000 changes",
        ),
        (format!(r#"{{"services":[{services}]}}"#), "is listed twice"),
        (
            format!(r#"{{"x":{}"#, "[".repeat(32 * MIB - 10)),
            "is not the output",
        ),
    ] {
        let setup = create_offline_setup("");
        setup.write("plan.json", plan);
        let output = setup.run(&["apply", "--plan", "plan.json", "--yes"]).await;
        assert!(
            output.status == 2 && output.stderr.contains(expected),
            "{expected}: {output:?}"
        );
    }
    let setup = create_offline_setup("");
    let output = setup.run(&["apply", "--plan", "/dev/zero", "--yes"]).await;
    assert_eq!(output.status, 2);
    assert_contains_words(&output.stderr, "larger than the limit of 32 MiB");
}
