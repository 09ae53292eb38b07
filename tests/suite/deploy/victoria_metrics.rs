//! The rules and the dashboards' queries give the same results on VictoriaMetrics as on Prometheus.

use test_support::fixtures::time_at_hour;
use test_support::recorded_metrics::{self, END, RecordedService, SCRAPE_INTERVAL};

use super::alerting::evaluate_rules;
use super::dashboard_view::DashboardView;

#[tokio::test]
#[ignore = "needs Prometheus 3, and VictoriaMetrics in VICTORIA_METRICS_BIN"]
async fn victoria_metrics_agrees_with_prometheus() {
    let prometheus = recorded_metrics::start_prometheus().await;
    let victoria_metrics = recorded_metrics::start_victoria_metrics().await;

    let expected = evaluate_rules(&prometheus).await;
    let actual = evaluate_rules(&victoria_metrics).await;
    assert_eq!(actual.len(), expected.len(), "{actual:#?} {expected:#?}");
    for period in &expected {
        let has_match = actual.iter().any(|other| {
            (&other.alert, &other.service) == (&period.alert, &period.service)
                && (other.from - period.from).abs() <= SCRAPE_INTERVAL
                && (other.to - period.to).abs() <= SCRAPE_INTERVAL
        });
        assert!(has_match, "{period:?} is not in {actual:#?}");
    }

    for service in RecordedService::ALL {
        for name in ["fleet", "service", "indexer"] {
            let [expected, actual] = [&prometheus, &victoria_metrics]
                .map(|server| DashboardView::new(server, name, service, time_at_hour(END)));
            assert_eq!(
                actual.find_empty_panels().await,
                expected.find_empty_panels().await
            );
            for title in expected.list_stat_titles() {
                let values = (
                    actual.query_value(title).await,
                    expected.query_value(title).await,
                );
                // The two extrapolate `increase` differently.
                let tolerance = if title.ends_with("24 h") { 0.05 } else { 1e-6 };
                let agrees = match values {
                    (Some(actual), Some(expected)) => {
                        (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
                    }
                    (actual, expected) => actual == expected,
                };
                assert!(agrees, "{title} of {service:?}: {values:?}");
            }
        }
    }
}
