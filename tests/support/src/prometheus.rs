//! Real Prometheus 3 and Alertmanager on loopback, from the directory in `PROMETHEUS3_BIN`, and
//! VictoriaMetrics from `VICTORIA_METRICS_BIN`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use azure_search_exporter::time::Time;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};
use url::Url;

use super::exporter::{TEST_TIMEOUT, build_client};

fn build_command(name: &str) -> Command {
    let variable = match name {
        "victoria-metrics" => "VICTORIA_METRICS_BIN",
        _ => "PROMETHEUS3_BIN",
    };
    let directory = std::env::var(variable)
        .unwrap_or_else(|_| panic!("set {variable} to the directory that contains {name}"));
    let mut command = Command::new(Path::new(&directory).join(name));
    command.env_clear().stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Runs `command` and asserts that it exits successfully.
pub async fn run_checked(command: &mut Command) {
    let output = command
        .output()
        .await
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Polls `attempt` until it returns a value.
pub async fn wait_until<T>(description: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TEST_TIMEOUT;
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(
            Instant::now() < deadline,
            "timed out waiting until {description}"
        );
        sleep(Duration::from_millis(100)).await;
    }
}

/// Killed when dropped.
pub struct Daemon {
    /// Such as `127.0.0.1:41234`.
    pub address: String,
    _child: Child,
    _directory: TempDir,
}

impl Daemon {
    /// Both programs keep their data under `data` in their working directory.
    async fn start(name: &str, directory: TempDir, config: &Value, arguments: &[&str]) -> Self {
        std::fs::write(directory.path().join("config.json"), config.to_string()).unwrap();
        let mut command = build_command(name);
        command
            .args([
                "--config.file=config.json",
                "--web.listen-address=127.0.0.1:0",
            ])
            .args(arguments);
        Self::spawn(command, directory, "Listening on").await
    }

    /// The first loopback address after `log_marker` in the program's log is the one that it listens on.
    async fn spawn(mut command: Command, directory: TempDir, log_marker: &str) -> Self {
        let name = command.as_std().get_program().display().to_string();
        let log = directory.path().join("log");
        command
            .current_dir(&directory)
            .stderr(std::fs::File::create(&log).unwrap());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let address = wait_until(&format!("{name} is ready"), async || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert!(child.try_wait().unwrap().is_none(), "{name} exited:\n{log}");
            let (_, rest) = log.split_once(log_marker)?.1.split_once("127.0.0.1:")?;
            let (port, _) = rest.split_once(|character: char| !character.is_ascii_digit())?;
            let address = format!("127.0.0.1:{port}");
            let ready = build_client()
                .build()
                .unwrap()
                .get(format!("http://{address}/-/ready"))
                .send()
                .await
                .ok()?;
            ready.status().is_success().then_some(address)
        })
        .await;
        Self {
            address,
            _child: child,
            _directory: directory,
        }
    }
}

/// Sends every alert to `webhook` at once.
pub async fn start_alertmanager(webhook: &str) -> Daemon {
    let config = json!({
        "route": {"receiver": "webhook", "group_wait": "0s"},
        "receivers": [{"name": "webhook", "webhook_configs": [{"url": webhook}]}],
    });
    let arguments = ["--cluster.listen-address=", "--storage.path=data"];
    Daemon::start("alertmanager", TempDir::new().unwrap(), &config, &arguments).await
}

pub struct Prometheus {
    daemon: Daemon,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    pub points: Vec<(Time, f64)>,
}

impl Prometheus {
    /// Scrapes the exporter at `url` every second.
    pub async fn start_scraping(url: &str, alerting: Option<(PathBuf, &Daemon)>) -> Self {
        let targets = |address: &str| json!([{"targets": [address]}]);
        let mut config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "exporter", "static_configs": targets(url.trim_start_matches("http://"))}],
        });
        if let Some((rule_file, alertmanager)) = alerting {
            config["rule_files"] = json!([rule_file]);
            config["alerting"] =
                json!({"alertmanagers": [{"static_configs": targets(&alertmanager.address)}]});
        }
        Self::start(TempDir::new().unwrap(), &config).await
    }

    /// Backfills the samples in `history`, which is OpenMetrics text.
    pub async fn start_with_history(history: &str) -> Self {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join("history"), history).unwrap();
        // The text is parsed once for each block, so the blocks are long.
        let arguments = [
            "tsdb",
            "create-blocks-from",
            "--max-block-duration=500h",
            "openmetrics",
            "history",
            "data",
        ];
        run_checked(
            build_command("promtool")
                .args(arguments)
                .current_dir(&directory),
        )
        .await;
        Self::start(directory, &json!({})).await
    }

    /// VictoriaMetrics, which serves the same query API, with the samples in `history`.
    pub async fn start_victoria_metrics(history: &str) -> Self {
        let mut command = build_command("victoria-metrics");
        // Its cache would move the steps of range queries.
        command.args([
            "-httpListenAddr=127.0.0.1:0",
            "-retentionPeriod=100y",
            "-futureRetention=100y",
            "-search.disableCache",
        ]);
        let daemon = Daemon::spawn(command, TempDir::new().unwrap(), "started server at").await;
        let client = build_client().build().unwrap();
        for (path, body) in [
            ("api/v1/import/prometheus", history),
            ("internal/force_flush", ""),
        ] {
            let request = client
                .post(format!("http://{}/{path}", daemon.address))
                .body(body.to_owned());
            request.send().await.unwrap().error_for_status().unwrap();
        }
        Self { daemon, client }
    }

    async fn start(directory: TempDir, config: &Value) -> Self {
        // An alert that fires before Alertmanager is discovered is otherwise sent again only after a minute.
        let arguments = ["--storage.tsdb.path=data", "--rules.alert.resend-delay=1s"];
        Self {
            daemon: Daemon::start("prometheus", directory, config, &arguments).await,
            client: build_client().build().unwrap(),
        }
    }

    /// Panics if Prometheus reports an error or a warning.
    pub async fn call_api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let url = Url::parse_with_params(
            &format!("http://{}/api/v1/{path}", self.daemon.address),
            parameters,
        )
        .unwrap();
        let body = self
            .client
            .get(url)
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
        let mut response: Value = serde_json::from_slice(&body).unwrap();
        assert!(
            response["status"] == "success" && response["warnings"].is_null(),
            "{parameters:?}: {response}"
        );
        response["data"].take()
    }

    pub async fn query_now(&self, expr: &str) -> Vec<Series> {
        parse_series(self.call_api("query", &[("query", expr)]).await)
    }

    pub async fn query_at(&self, expr: &str, time: Time) -> Vec<Series> {
        parse_series(
            self.call_api("query", &[("query", expr), ("time", &time.to_string())])
                .await,
        )
    }

    /// `step` is a Prometheus duration, as in `2m`.
    pub async fn query_range(&self, expr: &str, start: Time, end: Time, step: &str) -> Vec<Series> {
        let [start, end] = [start, end].map(|time| time.to_string());
        parse_series(
            self.call_api(
                "query_range",
                &[
                    ("query", expr),
                    ("start", &start),
                    ("end", &end),
                    ("step", step),
                ],
            )
            .await,
        )
    }
}

/// Panics if `result` has more than one series.
pub fn get_single_value(result: &[Series]) -> Option<f64> {
    assert!(result.len() <= 1, "several series: {result:?}");
    result.first().map(|series| series.points[0].1)
}

fn parse_series(mut data: Value) -> Vec<Series> {
    #[derive(Deserialize)]
    struct JsonSeries {
        metric: BTreeMap<String, String>,
        value: Option<(f64, String)>,
        #[serde(default)]
        values: Vec<(f64, String)>,
    }
    let parse_point =
        |(time, value): (f64, String)| (Time::from_unix_seconds(time), value.parse().unwrap());
    let result: Vec<JsonSeries> = serde_json::from_value(data["result"].take()).unwrap();
    let convert_series = |series: JsonSeries| Series {
        labels: series.metric,
        points: series
            .value
            .into_iter()
            .chain(series.values)
            .map(parse_point)
            .collect(),
    };
    result.into_iter().map(convert_series).collect()
}
