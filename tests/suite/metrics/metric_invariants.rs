//! The metric invariants, numbered as in docs/metrics.md. These tests run the real binary.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use azure_search_exporter::simulator::{
    AccessControl, FailureMode, FleetSpec, IndexerSpec, Server, SimulatedSchedule,
    SimulatedService, Simulator, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use hyper::{Method, Response, StatusCode};

use test_support::exporter::{
    Exporter, ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::{FaultProxy, start_fault_proxy};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::scrape::Scrape;

/// At `hours` past midnight: one that ran for 100 s at 06:00, one that runs from 23:30 to 00:30, one that never ran.
fn build_three_indexer_service(options: SimulatorOptions, hours: f64) -> SimulatedService {
    let create_daily_spec = |name, hour: f64, seconds| IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, hour * HOUR)),
        ..IndexerSpec::manual(name, seconds)
    };
    build_service(
        options,
        hours,
        [
            create_daily_spec("morning", 6.0, 100.0),
            create_daily_spec("night", 23.5, HOUR),
            IndexerSpec::manual("never", 5.0),
        ],
    )
}

fn has_budget(scrape: &Scrape) -> bool {
    scrape.text.contains("_runtime_used_seconds{")
        || scrape.text.contains("_runtime_remaining_seconds{")
}

/// At noon, with every indexer read.
async fn start_scanned_exporter(settings: &str) -> (FaultProxy, Exporter) {
    let proxy = start_fault_proxy(build_three_indexer_service(
        SimulatorOptions::default(),
        12.0,
    ))
    .await;
    let exporter = create_fast_setup(settings, &proxy.server).serve().await;
    exporter.wait_for_initial_scan().await;
    (proxy, exporter)
}

#[tokio::test]
async fn rule_1_exposition_omits_unknown_values_and_keeps_zeros() {
    let (_, server) = start_simulator(build_three_indexer_service(
        SimulatorOptions {
            tier: Tier::NoQuota,
            ..SimulatorOptions::default()
        },
        12.0,
    ))
    .await;
    let scrape = create_fast_setup("", &server)
        .serve()
        .await
        .wait_for_initial_scan()
        .await;

    assert_eq!(
        scrape.get_value("service_runtime_used_seconds"),
        Some(1_900.0)
    );
    assert_eq!(scrape.get_value("service_runtime_quota_applies"), Some(0.0));
    for name in [
        "remaining_seconds",
        "limit_seconds",
        "at_risk",
        "exhaustion_probability",
    ] {
        assert_eq!(
            scrape.get_value(&format!("service_runtime_{name}")),
            None,
            "{name}"
        );
    }
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "never"),
        Some(0.0)
    );
    for name in [
        "runtime_remaining_seconds",
        "last_run_duration_seconds",
        "schedule_interval_seconds",
        "last_run_result",
    ] {
        assert_eq!(scrape.get_indexer_value(name, "never"), None, "{name}");
    }
}

#[tokio::test]
async fn rule_1_remaining_clamps_to_zero_when_negative() {
    let options = SimulatorOptions {
        shows_overdraft: true,
        ..SimulatorOptions::with_limit(1_850.0)
    };
    let (simulator, server) = start_simulator(build_three_indexer_service(options, 12.0)).await;
    assert!(simulator.with_service(|service| service.get_runtime().remaining.unwrap()) < 0.0);
    let scrape = create_fast_setup("", &server)
        .serve()
        .await
        .wait_for_initial_scan()
        .await;

    assert_eq!(
        scrape.get_value("service_runtime_remaining_seconds"),
        Some(0.0)
    );
    assert_eq!(
        scrape.get_value("service_runtime_exhaustion_probability"),
        Some(1.0)
    );
}

#[tokio::test]
async fn rule_2_reset_zeroes_idle_indexers_and_omits_running_ones_until_read() {
    let FaultProxy {
        simulator,
        server,
        fault_rules,
    } = start_fault_proxy(build_three_indexer_service(
        SimulatorOptions::default(),
        23.9,
    ))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    assert_eq!(
        exporter
            .wait_for_initial_scan()
            .await
            .get_indexer_value("executing", "night"),
        Some(1.0)
    );

    fault_rules.respond_with_status("search.status", StatusCode::INTERNAL_SERVER_ERROR);
    simulator.stop_clock();
    simulator.with_service(|service| service.advance_to(time_at_hour(24.25)));
    let start = "service_runtime_window_start_timestamp_seconds";
    let scrape = exporter
        .wait_until("the window is new", |scrape| {
            scrape.get_value(start) == Some(time_at_hour(24.0).unix_seconds())
        })
        .await;
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "morning"),
        Some(0.0)
    );
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "night"),
        None
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_duration_seconds", "morning"),
        Some(100.0)
    );

    fault_rules.clear();
    exporter
        .wait_until("the running indexer is read", |scrape| {
            scrape.get_indexer_value("runtime_used_seconds", "night") == Some(900.0)
        })
        .await;
}

#[tokio::test]
async fn rule_2_usage_expires_at_reset_when_azure_is_unreachable() {
    let (simulator, server) = start_simulator(build_three_indexer_service(
        SimulatorOptions::default(),
        23.9,
    ))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;
    simulator.stop_clock();
    simulator.with_service(|service| service.advance_to(time_at_hour(24.0) - 5.0));
    let last_success = "last_success_timestamp_seconds";
    let is_near_midnight = |scrape: &Scrape| {
        scrape.get_value(last_success) >= Some(time_at_hour(24.0).unix_seconds() - 5.0)
            && has_budget(scrape)
    };
    exporter
        .wait_until("it is almost midnight", is_near_midnight)
        .await;

    drop(server);
    let scrape = exporter
        .wait_until("the window is over", |scrape| !has_budget(scrape))
        .await;
    assert!(!scrape.is_up());
    assert!(
        !scrape.text.contains("window_end") && !scrape.text.contains("projected"),
        "{}",
        scrape.text
    );
    assert_eq!(
        scrape.get_indexer_value("last_run_duration_seconds", "morning"),
        Some(100.0)
    );
}

#[tokio::test]
async fn rule_3_values_expire_after_stale_after_when_polls_fail() {
    let (proxy, exporter) = start_scanned_exporter("stale_after = '4s'").await;
    let fault_rules = &proxy.fault_rules;

    fault_rules.respond_with_status("", StatusCode::INTERNAL_SERVER_ERROR);
    let scrape = exporter
        .wait_until("the service is down", |scrape| !scrape.is_up())
        .await;
    assert_eq!(
        scrape.get_value("service_runtime_used_seconds"),
        Some(1_900.0)
    );
    assert_eq!(
        scrape.get_labeled_value(
            "poll_failure",
            &[("operation", "service"), ("reason", "server_error")]
        ),
        Some(1.0)
    );
    let scrape = exporter
        .wait_until("the values expire", |scrape| !has_budget(scrape))
        .await;
    assert!(!scrape.text.contains("indexer="), "{}", scrape.text);
    assert!(scrape.get_value("last_success_timestamp_seconds").is_some());

    fault_rules.clear();
    exporter
        .wait_until("the values are restored", |scrape| {
            scrape.get_indexer_value("runtime_used_seconds", "morning") == Some(100.0)
        })
        .await;
    exporter.wait_for_log("polling works again").await;
    assert_eq!(
        exporter.log().matches("operation=\"service\"").count(),
        2,
        "{}",
        exporter.log()
    );
}

#[tokio::test]
async fn rule_3_status_failure_affects_only_that_indexer() {
    let (proxy, exporter) = start_scanned_exporter("stale_after = '2s'").await;
    let fault_rules = &proxy.fault_rules;

    fault_rules.respond_with_status("'morning'", StatusCode::INTERNAL_SERVER_ERROR);
    let scrape = exporter
        .wait_until("the failing indexer is absent", |scrape| {
            !scrape.text.contains("\"morning\"")
        })
        .await;
    assert!(scrape.is_up());
    assert_eq!(scrape.get_value("indexers_unread"), Some(1.0));
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "night"),
        Some(1_800.0)
    );
    assert!(
        scrape
            .get_value("service_runtime_projected_seconds")
            .is_some()
    );
}

#[tokio::test]
async fn rule_4_listing_removes_indexers_only_when_complete() {
    let specs = (0..1_001).map(|number| IndexerSpec::manual(&format!("n{number:04}"), 1.0));
    let FaultProxy {
        simulator,
        server,
        fault_rules,
    } = start_fault_proxy(build_service(SimulatorOptions::default(), 12.0, specs)).await;
    let config = format!(
        "poll_interval = '1s'\ndetail = 'usage'\n{}",
        format_service_table("contoso", &server)
    );
    let exporter = ExporterSetup::new(&(config + "api_version = '2026-05-01-preview'"))
        .serve()
        .await;
    assert_eq!(
        exporter
            .wait_for_initial_scan()
            .await
            .get_value("indexers_read"),
        Some(1_001.0)
    );

    fault_rules.respond_with_status("$skip=1000", StatusCode::INTERNAL_SERVER_ERROR);
    let has_list_error = |scrape: &Scrape| {
        scrape
            .get_labeled_value("poll_failure", &[("operation", "list")])
            .is_some()
    };
    assert_eq!(
        exporter
            .wait_until("the listing fails", has_list_error)
            .await
            .find_all("indexer_runtime_used_seconds")
            .count(),
        1_001
    );

    fault_rules.clear();
    simulator.with_service(|service| service.delete_indexer("n0500"));
    let scrape = exporter
        .wait_until("the deleted indexer is absent", |scrape| {
            !scrape.text.contains("n0500")
        })
        .await;
    assert_eq!(
        scrape.find_all("indexer_runtime_used_seconds").count(),
        1_000
    );
}

#[tokio::test]
async fn rule_5_service_values_stay_fresh_during_initial_scan() {
    let simulator = Simulator::new(
        FleetSpec::new(1, 3_000, WorkloadMix::Steady)
            .build_service(SimulatorOptions::default(), time_at_hour(12.0)),
    );
    let server = simulator.serve().await.unwrap();
    let config = format!(
        "poll_interval = '1s'\n{}",
        format_service_table("contoso", &server).replace("= 1000", "= 3")
    );
    let exporter = ExporterSetup::new(&config).serve().await;

    for _ in 0..2 {
        let expected = simulator.with_service(|service| service.get_runtime().used);
        let scrape = exporter
            .wait_until("used_seconds is current", |scrape| {
                scrape.get_value("service_runtime_used_seconds") == Some(expected)
            })
            .await;
        assert!(scrape.get_value("indexers_read") < Some(300.0));
        assert_eq!(
            scrape.get_value("service_runtime_projected_seconds"),
            None,
            "a partial read gives no forecast"
        );
        simulator.with_service(|service| service.advance(10.0 * MINUTE));
    }
}

#[tokio::test]
async fn rule_6_clock_follows_date_of_successful_responses_only() {
    let simulator = Simulator::new(build_three_indexer_service(
        SimulatorOptions::default(),
        12.0,
    ));
    let failing = Arc::new(AtomicBool::new(false));
    let backend = simulator.clone();
    let is_failing = failing.clone();
    let server = Server::start(0, move |request| {
        let mut response = backend.handle(&request);
        if is_failing.load(Ordering::SeqCst) {
            *response.status_mut() = StatusCode::BAD_GATEWAY;
            response
                .headers_mut()
                .insert("date", "Fri, 01 Jan 2100 00:00:00 GMT".parse().unwrap());
        }
        std::future::ready(Ok::<_, Infallible>(response.map(http_body_util::Full::new)))
    })
    .await
    .unwrap();
    let exporter = create_fast_setup("", &server).serve().await;
    let last_success = exporter
        .wait_for_initial_scan()
        .await
        .get_value("last_success_timestamp_seconds")
        .unwrap();
    assert!(
        (last_success - time_at_hour(12.0).unix_seconds()).abs() < 60.0,
        "{last_success}"
    );

    failing.store(true, Ordering::SeqCst);
    assert!(has_budget(
        &exporter
            .wait_until("the service is down", |scrape| !scrape.is_up())
            .await
    ));
}

#[tokio::test]
async fn rule_7_restart_restores_values_without_files_when_history_is_off() {
    let simulator = Simulator::new(
        FleetSpec::new(2, 20, WorkloadMix::Steady)
            .build_service(SimulatorOptions::default(), time_at_hour(12.0)),
    );
    let server = simulator.serve().await.unwrap();
    let mut scrapes = Vec::new();
    for _ in 0..2 {
        let exporter = create_fast_setup("history_retention_days = 0", &server)
            .serve()
            .await;
        scrapes.push(exporter.wait_for_initial_scan().await);
        assert_eq!(
            std::fs::read_dir(exporter.setup.path("")).unwrap().count(),
            1,
            "only the settings"
        );
    }
    let used = |scrape: &Scrape| {
        scrape
            .find_all("indexer_runtime_used_seconds")
            .map(|sample| sample.value)
            .collect::<Vec<_>>()
    };
    assert_eq!(used(&scrapes[0]), used(&scrapes[1]));
    let projected = scrapes[1]
        .get_value("service_runtime_projected_seconds")
        .unwrap();
    simulator.with_service(|service| service.advance_to(time_at_hour(24.0) - 1.0));
    assert!(
        (projected - simulator.with_service(|service| service.used_seconds())).abs() < 0.1 * DAY,
        "{projected}"
    );
}

#[tokio::test]
async fn rule_8_reader_role_exports_remaining_and_inferred_usage() {
    let (simulator, server) = start_simulator(build_three_indexer_service(
        SimulatorOptions::default(),
        12.0,
    ))
    .await;
    let exporter = create_fast_setup("", &server)
        .with_reader_role()
        .serve()
        .await;
    let scrape = exporter.wait_for_initial_scan().await;

    assert!(scrape.is_up());
    assert_eq!(scrape.get_value("service_statistics_allowed"), Some(0.0));
    assert_eq!(
        scrape.get_value("service_runtime_remaining_seconds"),
        Some(84_500.0)
    );
    assert_eq!(
        scrape.get_value("service_runtime_used_seconds"),
        Some(1_900.0)
    );
    assert_eq!(scrape.get_value("service_runtime_limit_seconds"), None);
    assert_eq!(scrape.get_value("service_runtime_at_risk"), Some(0.0));
    assert!(!exporter.log().contains("WARN"), "{}", exporter.log());

    let service_detail_exporter = create_fast_setup("detail = 'service'", &server)
        .with_reader_role()
        .serve()
        .await;
    service_detail_exporter
        .wait_until("the service is up", Scrape::is_up)
        .await;
    simulator.with_service(|service| service.run_now("never"));
    let scrape = service_detail_exporter
        .wait_until("remaining_seconds is updated", |scrape| {
            scrape.get_value("service_runtime_remaining_seconds") == Some(84_495.0)
        })
        .await;
    // It is known once the polls have read the indexer that holds most of it.
    let used = scrape.get_value("service_runtime_used_seconds");
    assert!(used.is_none_or(|used| used == 1_905.0), "{used:?}");
    assert!(!scrape.text.contains("indexer="), "{}", scrape.text);
}

#[tokio::test]
async fn rule_9_client_sends_only_get_to_own_origin() {
    let (other_simulator, other_server) = start_simulator(build_three_indexer_service(
        SimulatorOptions::default(),
        12.0,
    ))
    .await;
    let simulator = Simulator::new(build_three_indexer_service(
        SimulatorOptions::default(),
        12.0,
    ));
    let methods = Arc::new(Mutex::new(Vec::new()));
    let recorded_methods = methods.clone();
    let target = format!(
        "{}/indexers?api-version=2026-08-01-preview",
        other_server.endpoint()
    );
    let server = Server::start(0, move |request| {
        recorded_methods
            .lock()
            .unwrap()
            .push(request.method().clone());
        let response = match (request.uri().path(), simulator.request_count()) {
            ("/indexers", _) => {
                Response::new(format!(r#"{{"value":[],"@odata.nextLink":"{target}"}}"#).into())
            }
            (_, 0..2) => simulator.handle(&request),
            _ => Response::builder()
                .status(307)
                .header("location", &target)
                .body(bytes::Bytes::new())
                .unwrap(),
        };
        std::future::ready(Ok::<_, Infallible>(response.map(http_body_util::Full::new)))
    })
    .await
    .unwrap();
    let exporter = create_fast_setup("", &server).serve().await;

    exporter
        .wait_until("both redirects are rejected", |scrape| {
            scrape
                .find_all("poll_failure")
                .filter(|sample| sample.labels["reason"] == "redirect")
                .count()
                == 2
        })
        .await;
    assert_eq!(other_simulator.request_count(), 0);
    assert!(
        methods
            .lock()
            .unwrap()
            .iter()
            .all(|method| method == Method::GET)
    );
}

#[tokio::test]
async fn rule_10_outputs_omit_keys_and_run_error_text() {
    let options = SimulatorOptions {
        quota_failure_text: "PLANTED-TEXT".into(),
        ..SimulatorOptions::with_limit(600.0)
    };
    let broken = IndexerSpec {
        failure: Some(FailureMode::Items(0.5)),
        documents_per_day: 500.0,
        ..IndexerSpec::scheduled("a", HOUR, 100.0)
    };
    let FaultProxy {
        simulator,
        server,
        fault_rules,
    } = start_fault_proxy(build_service(options, 12.0, [broken])).await;
    let request =
        hyper::Request::get("/indexers('a')/search.status?api-version=2026-08-01-preview")
            .header("api-key", AccessControl::KEY);
    let status: serde_json::Value =
        serde_json::from_slice(simulator.handle(&request.body(()).unwrap()).body()).unwrap();
    let errors = status["executionHistory"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|run| run["errors"].get(0))
        .unwrap();
    let secrets = [
        AccessControl::KEY,
        "PLANTED-TEXT",
        errors["key"].as_str().unwrap(),
        errors["errorMessage"].as_str().unwrap(),
    ];
    assert!(status.to_string().contains("PLANTED-TEXT"));

    let exporter = create_fast_setup("log_level = 'trace'", &server)
        .serve()
        .await;
    exporter.wait_for_initial_scan().await;
    let mut all_output = exporter.setup.run(&["status", "--json"]).await.stdout;
    fault_rules.respond_with_body(
        "",
        StatusCode::BAD_REQUEST,
        &format!(
            r#"{{"error":{{"message":"bad key {}"}}}}"#,
            AccessControl::KEY
        ),
    );
    exporter.wait_for_log("bad key [redacted]").await;
    for path in [
        "/metrics",
        "/",
        "/api/v1/services",
        "/api/v1/services/contoso/budget?seconds=1",
    ] {
        all_output += &exporter.get_text(path).await;
    }
    all_output += &format!(
        "{}{:?}",
        exporter.log(),
        exporter.setup.run(&["check"]).await
    );
    for text in secrets {
        assert!(
            !all_output.contains(text),
            "{text} appears in:\n{all_output}"
        );
    }
}
