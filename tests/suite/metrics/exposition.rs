//! The text of `/metrics`: checked against a golden file, promtool, and the names in docs/metrics.md.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use azure_search_exporter::forecast::{CauseKind, Forecast, IndexerForecast, Risk, RiskLevel};
use azure_search_exporter::model::ErrorKind;
use azure_search_exporter::simulator::{
    FailureMode, IndexerSpec, SimulatedService, SimulatorOptions, Tier,
};
use azure_search_exporter::time::{DAY, HOUR};
use hyper::StatusCode;

use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::PollerHarness;
use test_support::scrape::Scrape;

const GOLDEN_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden.prom");
const METRICS_DOC: &str = include_str!("../../../docs/metrics.md");

/// At 12:15, with one indexer in each state and a quota that will be exhausted.
fn build_varied_service() -> SimulatedService {
    let specs = [
        IndexerSpec {
            skillset: Some("embed".into()),
            ..IndexerSpec::scheduled("busy", HOUR, 1_800.0)
        },
        IndexerSpec {
            failure: Some(FailureMode::Immediate),
            ..IndexerSpec::scheduled("failing", DAY, 60.0)
        },
        IndexerSpec::scheduled("idle", 6.0 * HOUR, 60.0),
        IndexerSpec {
            disabled: true,
            ..IndexerSpec::manual("never \"ran\"", 5.0)
        },
    ];
    build_service(
        SimulatorOptions {
            tier: Tier::Serverless(36_000.0),
            ..SimulatorOptions::default()
        },
        12.25,
        specs,
    )
}

/// A scrape of the binary that has every family but discovery's.
async fn scrape_all_families() -> Scrape {
    let (_, healthy_server) = start_simulator(build_varied_service()).await;
    let failing_proxy = start_fault_proxy(build_varied_service()).await;
    failing_proxy
        .fault_rules
        .respond_with_status("", StatusCode::NOT_FOUND);
    let config = format!(
        "tenant_pattern = '^(b)'\n{}exclude = 'idle'\n{}",
        format_service_table("good", &healthy_server),
        format_service_table("bad", &failing_proxy.server)
    );
    let is_complete = |scrape: &Scrape| {
        scrape.text.contains("_at_risk{") && scrape.text.contains("poll_failure{")
    };
    ExporterSetup::new(&config)
        .serve()
        .await
        .wait_until("both are polled", is_complete)
        .await
}

#[test]
fn exposition_matches_golden_file() {
    let mut harness = PollerHarness::new(build_varied_service());
    harness.run_for(10.0);
    // Set here, so that the golden file pins the format and not the forecast model.
    let forecast = Forecast {
        projected: 43_440.4,
        projected_low: 42_000.0,
        projected_high: 45_000.0,
        risk: Some(Risk {
            probability: 0.97,
            level: RiskLevel::AtRisk,
            exhaustion: Some(time_at_hour(19.5)),
        }),
        indexers: vec![IndexerForecast {
            name: "busy".into(),
            projected: 43_200.0,
            avoidable: 19_800.0,
            has_status: true,
            excess_seconds: 7_200.0,
            cause: Some(CauseKind::Reindex),
            ..IndexerForecast::default()
        }],
        ..harness
            .state
            .get_forecast(harness.service.now())
            .unwrap()
            .clone()
    };
    harness.state.latest_forecast = Some(Arc::new(forecast));

    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(GOLDEN_PATH, harness.render_exposition()).unwrap();
    }
    assert_eq!(
        harness.render_exposition(),
        std::fs::read_to_string(GOLDEN_PATH).unwrap(),
        "UPDATE_GOLDEN=1 accepts the change"
    );
}

#[tokio::test]
#[ignore = "needs promtool, in PROMETHEUS3_BIN"]
async fn exposition_passes_promtool_check() {
    let promtool = Path::new(&std::env::var("PROMETHEUS3_BIN").expect("PROMETHEUS3_BIN is set"))
        .join("promtool");
    let setup = ExporterSetup::new("");
    setup.write("live.prom", scrape_all_families().await.text);
    for path in [GOLDEN_PATH.into(), setup.path("live.prom")] {
        let text = std::fs::File::open(&path).unwrap();
        let output = Command::new(&promtool)
            .args(["check", "metrics"])
            .stdin(text)
            .output()
            .unwrap();
        // That gauge counts calendar days, and is not a duration.
        let expected =
            "azure_search_service_history_days use base unit \"seconds\" instead of \"days\"
";
        assert_eq!(
            String::from_utf8_lossy(&output.stderr),
            expected,
            "{}",
            path.display()
        );
    }
}

#[tokio::test]
async fn docs_list_exactly_the_exported_metrics_and_error_kinds() {
    let scrape = scrape_all_families().await;
    let families = scrape
        .text
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE azure_search_")?.split(' ').next());
    // The discovery tests cover these two.
    let exported: BTreeSet<_> = families
        .chain(["exporter_discovery_up", "exporter_discovered_services"])
        .chain(crate::control::guard::ENABLED_GUARD_METRICS)
        // The store tests cover this one.
        .chain(["exporter_history_failure"])
        // The tests in `alerting` cover these three.
        .chain([
            "service_at_risk_timestamp_seconds",
            "service_exhausted_timestamp_seconds",
            "indexer_runtime_spike_ratio",
        ])
        .collect();
    let documented: BTreeSet<_> = METRICS_DOC
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect();
    assert_eq!(exported, documented);

    for kind in ErrorKind::ALL {
        assert!(
            METRICS_DOC.contains(&format!("`{}`", kind.label())),
            "{kind:?}"
        );
    }
    // Each of these families has at most one series for an indexer.
    let indexer_families = exported.iter().filter(|name| name.starts_with("indexer_"));
    assert!(METRICS_DOC.contains(&format!(
        "At most {} series for each indexer",
        indexer_families.count()
    )));
}

#[tokio::test]
async fn excluded_indexer_counts_in_totals_without_series() {
    let scrape = scrape_all_families().await;
    assert!(!scrape.text.contains("\"idle\""));
    assert_eq!(
        scrape.get_value("service_runtime_hidden_used_seconds"),
        Some(180.0)
    );
    assert_eq!(scrape.get_value("indexers_read"), Some(4.0));
}

#[tokio::test]
async fn lower_detail_reduces_series_and_requests() {
    let (simulator, server) = start_simulator(build_varied_service()).await;
    let service_scrape = create_fast_setup("detail = 'service'", &server)
        .serve()
        .await
        .wait_until("the service is up", Scrape::is_up)
        .await;
    assert!(
        service_scrape
            .get_value("service_runtime_used_seconds")
            .is_some()
    );
    assert!(
        !service_scrape.text.contains("indexer=") && !service_scrape.text.contains("projected")
    );
    assert!(
        simulator
            .drain_requests()
            .iter()
            .all(|request| request.target.starts_with("/servicestats"))
    );

    let usage_scrape = create_fast_setup("detail = 'usage'", &server)
        .serve()
        .await
        .wait_for_initial_scan()
        .await;
    let per_indexer = usage_scrape
        .samples
        .iter()
        .filter(|sample| sample.name.starts_with("indexer_"));
    assert_eq!(
        per_indexer.map(|sample| &*sample.name).collect::<Vec<_>>(),
        ["indexer_runtime_used_seconds"; 4]
    );
    assert!(
        usage_scrape
            .get_value("service_runtime_projected_seconds")
            .is_some()
    );
}

#[tokio::test]
async fn exposition_omits_quota_when_api_version_lacks_runtime() {
    let (_, server) = start_simulator(build_service(
        SimulatorOptions::default(),
        12.5,
        [IndexerSpec::scheduled("a", HOUR, 9.0)],
    ))
    .await;
    let scrape =
        ExporterSetup::new(&(format_service_table("old", &server) + "api_version = '2026-04-01'"))
            .serve()
            .await
            .wait_for_initial_scan()
            .await;

    assert_eq!(
        (
            scrape.get_value("up"),
            scrape.get_value("service_runtime_reported")
        ),
        (Some(1.0), Some(0.0))
    );
    assert!(
        !scrape.text.contains("quota_applies") && !scrape.text.contains("used_seconds"),
        "{}",
        scrape.text
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_duration_seconds", "a"),
        Some(9.0)
    );
}
