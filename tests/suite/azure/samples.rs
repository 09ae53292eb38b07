//! The real binary on responses that Microsoft has published. `SAMPLES_DIR` names their directory.

use std::path::Path;
use std::sync::Arc;

use azure_search_exporter::simulator::SimulatorOptions;
use azure_search_exporter::time::Time;

use test_support::exporter::ExporterSetup;
use test_support::fault_server::{FaultServer, respond_with};
use test_support::fixtures::build_service;
use test_support::scrape::Scrape;

fn load_sample(name: &str) -> String {
    let directory = std::env::var("SAMPLES_DIR").expect("SAMPLES_DIR is set");
    std::fs::read_to_string(Path::new(&directory).join(name).with_extension("json")).unwrap()
}

fn parse_unix_seconds(time: &str) -> Option<f64> {
    Some(time.parse::<Time>().unwrap().unix_seconds())
}

/// A full read of a service that responds with these samples on `date`. Without `statistics`, that request gets 403.
async fn scrape_samples(
    date: &'static str,
    statistics: Option<&str>,
    list: &str,
    status: &str,
) -> Scrape {
    let azure = FaultServer::start(build_service(SimulatorOptions::default(), 12.0, []));
    let list = load_sample(list).replace("https://example.search.windows.net", &azure.endpoint());
    let (statistics, status) = (statistics.map(load_sample), load_sample(status));
    let route = move |target: &str, true_answer| {
        let body = match target {
            _ if target.contains("/servicestats") => statistics.clone(),
            _ if target.contains("search.status") => Some(status.clone()),
            _ if target.ends_with("$skiptoken=MXxteWluZGV4ZXJ8bXlpbmRleGVyLTI%3d") => {
                Some(load_sample("indexers"))
            }
            _ => Some(list.clone()),
        };
        respond_with(
            if body.is_some() { 200 } else { 403 },
            &[("date", date)],
            body.unwrap_or_default(),
        )(target, true_answer)
    };
    azure.inject_fault("", Arc::new(route));
    ExporterSetup::new(&azure.format_service_table("contoso", 100.0))
        .serve()
        .await
        .wait_for_initial_scan()
        .await
}

#[tokio::test]
#[ignore = "needs SAMPLES_DIR"]
async fn exporter_reads_s3_hd_samples_over_two_pages() {
    let date = "Thu, 06 Jun 2024 00:01:00 GMT";
    let scrape = scrape_samples(
        date,
        Some("servicestats-s3hd"),
        "indexers-next-link",
        "status-s3hd",
    )
    .await;
    for (name, expected) in [
        ("used_seconds", Some(0.0)),
        ("remaining_seconds", Some(86_400.0)),
        ("limit_seconds", Some(86_400.0)),
        (
            "window_start_timestamp_seconds",
            parse_unix_seconds("2024-06-06T00:00:00Z"),
        ),
        (
            "window_end_timestamp_seconds",
            parse_unix_seconds("2024-06-07T00:00:00Z"),
        ),
        ("quota_applies", Some(1.0)),
        ("at_risk", Some(0.0)),
    ] {
        assert_eq!(
            scrape.get_value(&format!("service_runtime_{name}")),
            expected,
            "{name}"
        );
    }
    for (name, expected) in [
        ("runtime_used_seconds", Some(0.0)),
        ("runtime_remaining_seconds", Some(86_400.0)),
        ("schedule_interval_seconds", Some(86_400.0)),
        ("last_run_duration_seconds", Some(0.159)),
        ("last_run_items_processed", Some(11.0)),
        (
            "last_success_timestamp_seconds",
            parse_unix_seconds("2014-11-26T03:37:19.012Z"),
        ),
        ("consecutive_failures", Some(0.0)),
        ("executing", Some(0.0)),
    ] {
        assert_eq!(
            scrape.get_indexer_value(name, "myindexer"),
            expected,
            "{name}"
        );
    }
    let info = [
        ("index", "preview-test"),
        ("skillset", "myskillset"),
        ("data_source", "indexertestdatasource"),
    ];
    assert_eq!(scrape.get_labeled_value("indexer_info", &info), Some(1.0));
    assert_eq!(scrape.get_value("indexers_read"), Some(3.0));
    assert_eq!(
        scrape.get_labeled_value(
            "service_resource_limit_bytes",
            &[("resource", "storage_size")]
        ),
        Some(10_485_760.0)
    );
    assert_eq!(
        scrape.get_labeled_value("service_resource_limit", &[("resource", "document_count")]),
        None
    );

    let reader = scrape_samples(date, None, "indexers", "status-s3hd").await;
    assert_eq!(
        reader.get_value("service_runtime_remaining_seconds"),
        Some(39_600.0)
    );
    assert_eq!(reader.get_value("service_runtime_limit_seconds"), None);
}

#[tokio::test]
#[ignore = "needs SAMPLES_DIR"]
async fn exporter_reads_samples_without_quota() {
    let scrape = scrape_samples(
        "Wed, 13 May 2026 21:42:12 GMT",
        None,
        "indexers",
        "status-no-quota",
    )
    .await;
    assert_eq!(scrape.get_value("service_runtime_quota_applies"), Some(0.0));
    assert_eq!(scrape.get_value("service_runtime_remaining_seconds"), None);
    assert_eq!(scrape.get_value("service_runtime_used_seconds"), Some(24.0));
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "indexer-list-first"),
        Some(12.0)
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_duration_seconds", "indexer-list-first"),
        Some(4.205)
    );
}

#[tokio::test]
#[ignore = "needs SAMPLES_DIR"]
async fn exporter_reads_samples_without_runtime_or_runs() {
    let date = "Thu, 01 Oct 2026 12:00:00 GMT";
    let scrape = scrape_samples(
        date,
        Some("servicestats-no-runtime"),
        "indexers",
        "status-never-ran",
    )
    .await;
    assert_eq!(scrape.get_value("service_runtime_reported"), Some(0.0));
    assert!(
        !scrape.text.contains("used_seconds") && !scrape.text.contains("last_run"),
        "{}",
        scrape.text
    );
    assert_eq!(
        scrape.get_labeled_value("service_resource_limit", &[("resource", "indexers_count")]),
        Some(15.0)
    );
    let shown = [
        "healthy",
        "executing",
        "disabled",
        "schedule_interval_seconds",
    ];
    assert_eq!(
        shown.map(|name| scrape.get_indexer_value(name, "indexer-list-second")),
        [Some(1.0), Some(0.0), Some(0.0), None]
    );
}

#[tokio::test]
#[ignore = "needs SAMPLES_DIR"]
async fn firewall_error_is_not_classified_as_wrong_key() {
    let azure = FaultServer::start(build_service(SimulatorOptions::default(), 12.0, []));
    azure.inject_fault("", respond_with(403, &[], load_sample("error-403-network")));
    let exporter = ExporterSetup::new(&azure.format_service_table("contoso", 100.0))
        .serve()
        .await;
    exporter
        .wait_until("it is named", |scrape| {
            scrape
                .get_labeled_value("poll_failure", &[("reason", "firewall")])
                .is_some()
        })
        .await;
}
