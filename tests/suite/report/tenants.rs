//! Tenants in the metrics, the JSON, `status` and the pages.

use azure_search_exporter::config::{ServiceOptions, TenantPattern};
use azure_search_exporter::service::{MAX_TENANTS, OVERFLOW_TENANT, ServiceState, ServiceView};
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions};
use azure_search_exporter::time::HOUR;
use hyper::StatusCode;
use serde_json::Value;
use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::build_service;
use test_support::snapshots::take_snapshot;

const PATTERN_SETTING: &str = "tenant_pattern = '^([a-z]+)-'\n";

/// At 12:30, after 13 runs of each indexer.
fn build_tenant_service() -> SimulatedService {
    let indexers = [
        ("acme-docs", 100.0),
        ("acme-wiki", 50.0),
        ("bolt-docs", 10.0),
        ("covert-docs", 20.0),
        ("shared", 5.0),
    ];
    let specs = indexers.map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    build_service(SimulatorOptions::default(), 12.5, specs)
}

#[tokio::test]
async fn outputs_sum_tenants_and_reveal_no_hidden_tenant() {
    let (_, server) = start_simulator(build_tenant_service()).await;
    let settings = format!(
        "{PATTERN_SETTING}{}exclude = ['covert-*']",
        format_service_table("contoso", &server)
    );
    let exporter = ExporterSetup::new(&settings).serve().await;
    let scrape = exporter.wait_for_initial_scan().await;
    let json = exporter.get_text("/api/v1/services").await;
    let report: Value = serde_json::from_str(&json).unwrap();
    let service = &report["services"][0];

    let samples = scrape.find_all("tenant_runtime_used_seconds");
    let samples: Vec<_> = samples
        .map(|sample| (sample.labels["tenant"].as_str(), sample.value))
        .collect();
    assert_eq!(samples, [("acme", 1_950.0), ("bolt", 130.0)]);
    assert!(
        scrape
            .get_labeled_value(
                "indexer_info",
                &[("indexer", "acme-wiki"), ("tenant", "acme")]
            )
            .is_some()
    );
    assert_eq!(service["tenants"][0]["used_seconds"], 1_950);
    assert_eq!(service["tenants"][0]["indexer_count"], 2);
    assert_eq!(service["indexers"][0]["tenant"], "acme");
    assert!(service["indexers"][3]["tenant"].is_null());

    let tenant_page = exporter
        .get_text("/indexers?service=contoso&tenant=acme")
        .await;
    assert!(tenant_page.contains("acme-wiki") && !tenant_page.contains("bolt"));
    let table = exporter.setup.run(&["status"]).await.stdout;
    assert!(table.contains("TENANT"), "{table}");
    let pages = [
        exporter.get_text("/?service=contoso").await,
        exporter.get_text("/tenants?service=contoso").await,
    ];
    assert!(pages.iter().all(|page| page.contains("tenant=acme")));
    for output in pages.iter().chain([&scrape.text, &json, &table]) {
        assert!(!output.contains("covert"), "{output}");
    }
}

#[tokio::test]
async fn tenant_sum_is_absent_while_one_of_its_indexers_is_unreadable() {
    let proxy = start_fault_proxy(build_tenant_service()).await;
    proxy
        .fault_rules
        .respond_with_body("'acme-docs'", StatusCode::OK, "not JSON");
    let exporter = create_fast_setup(PATTERN_SETTING, &proxy.server)
        .serve()
        .await;
    let scrape = exporter
        .wait_until("the other indexers are read", |scrape| {
            scrape.get_value("indexers_read") == Some(4.0)
        })
        .await;
    let get_used_seconds =
        |tenant| scrape.get_labeled_value("tenant_runtime_used_seconds", &[("tenant", tenant)]);

    assert_eq!(["acme", "bolt"].map(get_used_seconds), [None, Some(130.0)]);
    assert!(exporter.get_text("/indexers").await.contains("acme-docs"));
}

#[test]
fn tenants_beyond_limit_are_summed_together() {
    let specs = (0..MAX_TENANTS + 3).map(|index| IndexerSpec::manual(&format!("t{index:05}"), 1.0));
    let service = build_service(SimulatorOptions::default(), 12.0, specs);
    let mut state = ServiceState {
        snapshot: take_snapshot(&service),
        ..ServiceState::default()
    };
    state.health.list_complete = true;
    let options = ServiceOptions {
        tenant_pattern: Some(TenantPattern::new("(.+)").unwrap()),
        ..ServiceOptions::default()
    };
    let tenants = ServiceView::new("contoso", &options, &state, service.now())
        .sum_tenant_usage()
        .unwrap();

    assert_eq!(tenants.len(), MAX_TENANTS + 1);
    assert_eq!(
        (tenants[0].name, tenants[0].indexer_count),
        (OVERFLOW_TENANT, 3)
    );
}
