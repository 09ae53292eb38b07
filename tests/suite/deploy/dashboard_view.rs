//! Runs a dashboard's queries as Grafana would.

use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::time::{DAY, MINUTE, Time};
use serde_json::Value;

use test_support::prometheus::{Prometheus, Series, get_single_value};
use test_support::recorded_metrics::{RecordedService, SCRAPE_INTERVAL};

/// A healthy indexer, which each service has.
pub const INDEXER: &str = "tenant-0000";

/// A dashboard at one time, with its variables set.
pub struct DashboardView<'a> {
    pub prometheus: &'a Prometheus,
    pub dashboard: Value,
    pub service: RecordedService,
    pub indexer: &'a str,
    pub time: Time,
}

impl<'a> DashboardView<'a> {
    pub fn new(
        prometheus: &'a Prometheus,
        name: &str,
        service: RecordedService,
        time: Time,
    ) -> Self {
        let json = std::fs::read(format!(
            "{}/dashboards/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        Self {
            prometheus,
            dashboard: serde_json::from_slice(&json).unwrap(),
            service,
            indexer: INDEXER,
            time,
        }
    }

    fn iter_panels(&self) -> impl Iterator<Item = &Value> {
        self.dashboard["panels"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|panel| panel["type"] != "row")
    }

    fn find_panel(&self, title: &str) -> &Value {
        self.iter_panels()
            .find(|panel| panel["title"] == title)
            .unwrap_or_else(|| panic!("no panel is titled {title}"))
    }

    fn substitute_variables(&self, query: &Value) -> String {
        let query = query
            .as_str()
            .unwrap()
            .replace("$search_service", self.service.name());
        query
            .replace("$cluster", ".*")
            .replace("$indexer", self.indexer)
            .replace("$__rate_interval", "1h")
            .replace("$__range", "1d")
    }

    async fn query_target(&self, target: &Value) -> Vec<Series> {
        let expr = self.substitute_variables(&target["expr"]);
        match target["interval"].as_str() {
            Some(step) => {
                self.prometheus
                    .query_range(&expr, self.time - DAY, self.time, step)
                    .await
            }
            None => self.prometheus.query_at(&expr, self.time).await,
        }
    }

    /// The titles of the panels with no value at all. Asserts that each of them says why, and that all
    /// values are finite and aggregated over replicas.
    pub async fn find_empty_panels(&self) -> Vec<&str> {
        let mut empty_titles = Vec::new();
        for panel in self.iter_panels() {
            let title = panel["title"].as_str().unwrap();
            let defaults = &panel["fieldConfig"]["defaults"];
            let mut result = Vec::new();
            for target in panel["targets"].as_array().unwrap() {
                result.extend(self.query_target(target).await);
            }
            assert!(
                panel["type"] != "stat" || result.len() <= 1,
                "{title}: {result:?}"
            );
            for series in &result {
                assert!(!series.labels.contains_key("pod"), "{title}: {series:?}");
                for (_, value) in &series.points {
                    // A negative value encodes the reason for an absence.
                    let is_mapped =
                        defaults["mappings"][0]["options"][value.to_string()].is_object();
                    assert!(
                        value.is_finite() && (*value >= 0.0 || is_mapped),
                        "{title}: {value}"
                    );
                }
            }
            if result.is_empty() {
                let explanation = defaults["noValue"].as_str();
                assert!(
                    explanation.is_some_and(|text| text != "No data"),
                    "{title} is empty for {:?} without saying why",
                    self.service
                );
                empty_titles.push(title);
            }
        }
        empty_titles
    }

    pub fn list_stat_titles(&self) -> Vec<&str> {
        self.iter_panels()
            .filter(|panel| panel["type"] == "stat")
            .map(|panel| panel["title"].as_str().unwrap())
            .collect()
    }

    /// The options of the dashboard variable `name`.
    pub async fn query_variable_options(&self, name: &str) -> Vec<String> {
        let variables = self.dashboard["templating"]["list"].as_array().unwrap();
        let query = self.substitute_variables(
            &variables
                .iter()
                .find(|variable| variable["name"] == name)
                .unwrap()["query"],
        );
        let (series, label) = query
            .strip_circumfix("label_values(", ")")
            .unwrap()
            .rsplit_once(", ")
            .unwrap();
        let values = self
            .prometheus
            .call_api(&format!("label/{label}/values"), &[("match[]", series)])
            .await;
        serde_json::from_value(values).unwrap()
    }

    pub async fn query_value(&self, title: &str) -> Option<f64> {
        get_single_value(
            &self
                .query_target(&self.find_panel(title)["targets"][0])
                .await,
        )
    }

    /// The text that the panel's value mapping shows.
    pub async fn query_mapped_text(&self, title: &str) -> &str {
        let value = self.query_value(title).await.unwrap().to_string();
        self.find_panel(title)["fieldConfig"]["defaults"]["mappings"][0]["options"][value]["text"]
            .as_str()
            .unwrap()
    }

    /// The value of the row, bar or line that has `label`, among the results of the query with that legend.
    pub async fn query_cell(&self, title: &str, legend: &str, label: &str) -> Option<f64> {
        let targets = self.find_panel(title)["targets"].as_array().unwrap();
        let mut result = self
            .query_target(
                targets
                    .iter()
                    .find(|target| target["legendFormat"] == legend)
                    .unwrap(),
            )
            .await;
        result.retain(|series| series.labels.values().any(|value| value == label));
        assert!(result.len() <= 1, "{title}: {result:?}");
        result.first()?.points.last().map(|&(_, value)| value)
    }

    /// Asserts that `seconds` is what the simulator had, at most one poll and one scrape ago.
    pub fn assert_recent(
        &self,
        description: &str,
        seconds: Option<f64>,
        expected: impl Fn(&SimulatedService) -> Option<f64>,
    ) {
        let poll_interval = if self.service == RecordedService::Overloaded {
            15.0 * MINUTE
        } else {
            MINUTE
        };
        let earliest = (self.time - poll_interval - SCRAPE_INTERVAL).max(self.time.floor(DAY));
        let [then, now] =
            [earliest, self.time].map(|time| expected(&self.service.build_service(time)));
        let context = format!(
            "{description} of {:?} at {}: {seconds:?}, not {then:?} to {now:?}",
            self.service, self.time
        );
        match (seconds, then.zip(now)) {
            (Some(seconds), Some((then, now))) => {
                // Azure rounds each indexer's seconds.
                assert!(
                    (then.min(now) - 5.0..=then.max(now) + 5.0).contains(&seconds),
                    "{context}"
                );
            }
            (seconds, expected) => assert!(seconds.is_none() && expected.is_none(), "{context}"),
        }
    }
}
