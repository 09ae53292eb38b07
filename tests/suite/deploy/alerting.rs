//! The exporter and the shipped rules under real Prometheus and Alertmanager.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use azure_search_exporter::config::parse_duration;
use azure_search_exporter::simulator::{
    IndexerSpec, Server, SimulatedSchedule, SimulatedService, SimulatorOptions,
};

use azure_search_exporter::time::{Clock, DAY, HOUR, MINUTE, Time};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::{Request, Response};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::mpsc;

use test_support::exporter::{TEST_TIMEOUT, create_fast_setup, start_simulator};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::prometheus::{
    Prometheus, get_single_value, run_checked, start_alertmanager, wait_until,
};
use test_support::recorded_metrics::{self, END, RecordedService, SCRAPE_INTERVAL, START};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn prometheus_scrapes_used_and_remaining_seconds_of_simulator() {
    let specs = [
        IndexerSpec::scheduled("hourly", HOUR, 617.0),
        IndexerSpec::manual("reindex", 1_234.0),
    ];
    // No run is scheduled from 12:11 to 13:00, so the expected values are constant.
    let (simulator, server) =
        start_simulator(build_service(SimulatorOptions::default(), 12.25, specs)).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let prometheus = Prometheus::start_scraping(&exporter.url, None).await;

    let wait_for_expected_values = async || {
        let used = simulator.with_service(|service| service.used_seconds());
        let remaining = simulator.with_service(|service| service.remaining_seconds().unwrap());
        for (expr, expected) in [
            (
                "azure_search_service_runtime_used_seconds{search_service='contoso'}",
                used,
            ),
            (
                "azure_search_service_runtime_remaining_seconds{search_service='contoso'}",
                remaining,
            ),
            ("sum(azure_search_indexer_runtime_used_seconds)", used),
        ] {
            let query_matching_value = async || {
                get_single_value(&prometheus.query_now(expr).await)
                    .filter(|&value| value == expected)
            };
            wait_until(&format!("{expr} is {expected}"), query_matching_value).await;
        }
        used
    };
    assert_eq!(wait_for_expected_values().await, 13.0 * 617.0);
    simulator.with_service(|service| {
        service.run_now("reindex");
        service.advance(1_234.0);
    });
    assert_eq!(wait_for_expected_values().await, 13.0 * 617.0 + 1_234.0);
}

/// Prometheus uses the system clock, so the simulator does too. Waits until after 00:00 UTC if the
/// test could otherwise cross it, and returns the current time.
async fn wait_past_imminent_midnight() -> Time {
    let clock = Clock::default();
    let seconds_to_midnight = DAY - clock.now().time.unix_seconds() % DAY;
    if seconds_to_midnight < 6.0 * MINUTE {
        tokio::time::sleep(Duration::from_secs_f64(seconds_to_midnight + 1.0)).await;
    }
    clock.now().time
}

/// Returns the server and a channel of the request bodies that it receives.
async fn start_webhook() -> (Server, mpsc::UnboundedReceiver<Value>) {
    let (sender, bodies) = mpsc::unbounded_channel();
    let server = Server::start(0, move |request: Request<Incoming>| {
        let sender = sender.clone();
        async move {
            let body = request.into_body().collect().await.unwrap().to_bytes();
            sender.send(serde_json::from_slice(&body).unwrap()).ok();
            Ok::<_, Infallible>(Response::new(Empty::<Bytes>::new()))
        }
    });
    (server.await.unwrap(), bodies)
}

#[tokio::test]
#[ignore = "needs Prometheus 3, Alertmanager, and Node.js with the packages of tools/"]
async fn webhook_receives_at_risk_alert_before_any_usage() {
    let rules = TempDir::new().unwrap();
    let mut generator = Command::new("node");
    generator
        .arg(format!("{ROOT}/tools/src/rules/main.ts"))
        .arg("--out")
        .arg(rules.path());
    for setting in [
        "quotaHoldOffMinutes=0",
        "resetGraceMinutes=0",
        "dashboardBaseUrl=https://grafana.example.com",
    ] {
        generator.args(["--set", setting]);
    }
    run_checked(&mut generator).await;

    // A batch at 23:57 that needs twice the budget. Only its schedule predicts that.
    let now = wait_past_imminent_midnight().await;
    let nightly = |name: &str, seconds| IndexerSpec {
        schedule: Some(SimulatedSchedule::every(DAY, DAY - 3.0 * MINUTE)),
        ..IndexerSpec::manual(name, seconds)
    };
    let heavy = [
        nightly("contracts", 150.0),
        nightly("invoices", 120.0),
        nightly("scans", 90.0),
    ];
    let light = (0..7).map(|number| nightly(&format!("tenant-{number}"), 40.0));
    let service = SimulatedService::new(
        SimulatorOptions::with_limit(300.0),
        1,
        now,
        heavy.into_iter().chain(light),
    );
    let mut future = service.clone();
    future.advance_to(now.floor(DAY) + DAY - 1.0);
    let exhaustion_time = future
        .exhausted_at()
        .unwrap()
        .to_timestamp()
        .strftime("%F %R");

    let (simulator, server) = start_simulator(service).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let (receiver, mut notifications) = start_webhook().await;
    let alertmanager = start_alertmanager(&receiver.endpoint()).await;
    let _prometheus = Prometheus::start_scraping(
        &exporter.url,
        Some((rules.path().join("prometheus.yaml"), &alertmanager)),
    )
    .await;

    let notification = tokio::time::timeout(TEST_TIMEOUT, notifications.recv())
        .await
        .expect("an alert arrives")
        .unwrap();
    assert_eq!(
        simulator.with_service(|service| service.remaining_seconds()),
        Some(300.0)
    );
    let [alert] = &notification["alerts"].as_array().unwrap()[..] else {
        panic!("expected exactly one alert: {notification}")
    };
    assert_eq!(alert["status"], "firing");
    assert_eq!(
        alert["labels"],
        json!({"alertname": "AzureSearchQuotaAtRisk", "severity": "warning", "search_service": "contoso"})
    );
    let description = format!(
        "contoso is expected to run out of indexer runtime at {exhaustion_time} UTC. \
         Every indexer then stops until the budget resets at 00:00 UTC. \
         Expected to use the most today: contracts (2m 30s), invoices (2m 0s), scans (1m 30s). \
         See https://grafana.example.com/d/azure-search-indexer?var-search_service=contoso&var-indexer=contracts \
         Run `azure-search-exporter apply --today --service contoso` to see which indexers to postpone."
    );
    assert_eq!(
        alert["annotations"],
        json!({
            "summary": "contoso is expected to run out of indexer runtime today.",
            "description": description,
            "dashboard_url": "https://grafana.example.com/d/azure-search-service?var-search_service=contoso",
        })
    );
}

#[derive(Debug)]
pub struct FiringPeriod {
    /// Without the `AzureSearch` prefix.
    pub alert: String,
    pub service: Option<String>,
    pub from: Time,
    /// The last evaluation at which the alert fires.
    pub to: Time,
}

/// The Grafana format is JSON, and all formats have the same rules.
fn read_grafana_rules() -> Vec<Value> {
    let json = std::fs::read(format!("{ROOT}/deploy/rules/grafana-api.json")).unwrap();
    let mut group: Value = serde_json::from_slice(&json).unwrap();
    serde_json::from_value(group["rules"].take()).unwrap()
}

/// The periods in which each shipped rule fires.
pub async fn evaluate_rules(prometheus: &Prometheus) -> Vec<FiringPeriod> {
    let mut firings = Vec::new();
    for rule in read_grafana_rules() {
        let get_string = |pointer| rule.pointer(pointer).unwrap().as_str().unwrap();
        let pending_period = parse_duration(get_string("/for")).unwrap().as_secs_f64();
        let start = time_at_hour(START) + MINUTE;
        let step = SCRAPE_INTERVAL.to_string();
        for series in prometheus
            .query_range(
                get_string("/data/0/model/expr"),
                start,
                time_at_hour(END),
                &step,
            )
            .await
        {
            for span in series.points.chunk_by(|a, b| b.0 - a.0 <= SCRAPE_INTERVAL) {
                let from = span[0].0 + pending_period;
                let to = span[span.len() - 1].0;
                let alert = get_string("/title")
                    .trim_start_matches("AzureSearch")
                    .to_owned();
                let service = series.labels.get("search_service").cloned();
                if from <= to {
                    firings.push(FiringPeriod {
                        alert,
                        service,
                        from,
                        to,
                    });
                }
            }
        }
    }
    firings.sort_by_key(|firing| firing.from);
    firings
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn alerts_fire_once_and_on_time_at_billed_poll_interval() {
    let mut firings = evaluate_rules(&recorded_metrics::start_prometheus().await).await;
    let sidecar_alerts: Vec<_> = firings
        .extract_if(.., |firing| firing.service.as_deref() == Some("tailspin"))
        .map(|firing| firing.alert)
        .collect();
    assert_eq!(
        sidecar_alerts,
        ["QuotaBurningFast", "QuotaNearlySpent", "QuotaExhausted"]
    );
    let exhaustion_time = RecordedService::Overloaded
        .build_service(time_at_hour(23.9))
        .exhausted_at()
        .unwrap();

    assert!(
        firings
            .iter()
            .all(|firing| firing.service.as_deref() == Some("contoso")),
        "{firings:#?}"
    );
    let filter_by_alert =
        |alert: &'static str| firings.iter().filter(move |firing| firing.alert == alert);
    let get_single_firing = |alert| match filter_by_alert(alert).collect::<Vec<_>>()[..] {
        [firing] => firing,
        _ => panic!("{alert} does not fire once: {firings:#?}"),
    };
    let [running_out, exhausted, failing] =
        ["QuotaRunningOut", "QuotaExhausted", "IndexerFailing"].map(get_single_firing);
    assert_eq!(
        firings.len(),
        3 + filter_by_alert("QuotaAtRisk").count(),
        "{firings:#?}"
    );

    let warnings: Vec<_> = filter_by_alert("QuotaAtRisk")
        .filter(|firing| firing.from < time_at_hour(24.0))
        .collect();
    let [at_risk] = warnings[..] else {
        panic!("expected exactly one warning on the first day: {firings:#?}")
    };
    assert!(
        (time_at_hour(8.0)..exhaustion_time - 4.0 * HOUR).contains(&at_risk.from),
        "{at_risk:?}"
    );
    assert!(running_out.from < exhaustion_time - HOUR, "{running_out:?}");
    assert!(
        (exhaustion_time..exhaustion_time + 5.0 * MINUTE).contains(&exhausted.from),
        "{exhausted:?} after {exhaustion_time}"
    );
    assert_eq!(
        [at_risk.to, running_out.to],
        [exhausted.from - SCRAPE_INTERVAL; 2]
    );
    assert_eq!(exhausted.to, time_at_hour(24.0) - MINUTE);
    // Runs rejected by the quota and their backoff are not failures. An indexer starts to fail at 06:00
    // on the second day.
    assert!(failing.from > time_at_hour(30.0), "{failing:?}");
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn grafana_list_queries_are_never_empty_and_name_distinct_culprits() {
    let prometheus = recorded_metrics::start_prometheus().await;
    let mut culprits = BTreeSet::new();
    for rule in read_grafana_rules() {
        // The first two are the alert's query and its condition.
        for query in &rule["data"].as_array().unwrap()[2..] {
            let expr = query["model"]["expr"].as_str().unwrap();
            let result = prometheus.query_at(expr, time_at_hour(END)).await;
            assert!(
                !result.is_empty(),
                "{expr} would give its rule the state NoData"
            );
            if rule["title"] == "AzureSearchQuotaAtRisk" && expr.contains("\"excess_seconds\"") {
                let [series] = &result[..] else {
                    panic!("{expr}: {result:?}")
                };
                // Grafana attaches a sample to the alert whose labels it includes.
                assert_eq!(series.labels["search_service"], "contoso");
                culprits.insert(series.labels["indexer"].clone());
            }
        }
    }
    assert_eq!(culprits.len(), 3, "{culprits:?}");
}
