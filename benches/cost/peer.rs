//! json_exporter on the same simulated service. It is not packaged, so `JSON_EXPORTER` must name a build of it.

use std::process::Stdio;
use std::time::Duration;

use azure_search_exporter::simulator::AccessControl;
use futures_util::{StreamExt, stream};
use tokio::process::Command;

use crate::harness::{SimulatedFleet, find_free_port, read_cpu_seconds, read_memory_megabytes};
use test_support::exporter::{ExporterSetup, build_client};

/// Four of the series that this exporter gives for each indexer.
const SERIES: [(&str, &str); 4] = [
    ("used_seconds", ".runtime.usedSeconds"),
    ("remaining_seconds", ".runtime.remainingSeconds"),
    ("items_processed", ".lastResult.itemsProcessed"),
    ("items_failed", ".lastResult.itemsFailed"),
];
const SCRAPE_COUNT: usize = 3;

pub async fn run() {
    let Some(program) = std::env::var_os("JSON_EXPORTER") else {
        println!("Not measured: set JSON_EXPORTER to a json_exporter binary.");
        return;
    };
    let services = SimulatedFleet::start(1, 1_000).await;
    let setup = ExporterSetup::new("");
    let address = format!("127.0.0.1:{}", find_free_port());
    let metrics =
        SERIES.map(|(name, path)| serde_json::json!({"name": name, "path": format!("{{{path}}}")}));
    let module =
        serde_json::json!({"headers": {"api-key": AccessControl::KEY}, "metrics": metrics});
    setup.write(
        "peer.yaml",
        serde_json::json!({"modules": {"default": module}}).to_string(),
    );
    let mut peer = Command::new(program);
    peer.arg("--config.file")
        .arg(setup.path("peer.yaml"))
        .args(["--web.listen-address", &address]);
    let peer = peer
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;

    // Prometheus must probe it once for each indexer, at each scrape.
    let client = build_client().build().unwrap();
    let endpoint = services.servers[0].endpoint();
    let probes = (0..SCRAPE_COUNT * 1_000).map(async |index| {
        let status = format!(
            "indexers('tenant-{:04}')/search.status?api-version=2026-08-01-preview",
            index % 1_000
        );
        let url = url::Url::parse_with_params(
            &format!("http://{address}/probe"),
            [("target", format!("{endpoint}/{status}"))],
        );
        let text = client
            .get(url.unwrap())
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        assert!(text.contains("\nused_seconds "), "{text}");
    });
    let count = stream::iter(probes).buffer_unordered(2).count().await;
    let pid = peer.id().unwrap();
    println!(
        "{:.2} ms of CPU for each status response",
        read_cpu_seconds(pid) / count as f64 * 1e3
    );
    println!(
        "{:.1} MB resident, {:.1} MB of it heap and stacks",
        read_memory_megabytes(pid, "VmRSS"),
        read_memory_megabytes(pid, "RssAnon")
    );
}
