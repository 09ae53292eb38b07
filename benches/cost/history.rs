//! The history store: disk writes, and the loss at SIGKILL.

use std::time::Duration;

use azure_search_exporter::simulator::{
    FleetSpec, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR};
use tempfile::TempDir;

use test_support::fixtures::time_at_hour;
use test_support::history::{HistoryWriter, fill_store};
use test_support::poller_harness::PollerHarness;

use super::harness::SimulatedFleet;
use super::print_table_header;

/// Only a key in the store. No request is sent to it.
const ENDPOINT: &str = "http://127.0.0.1:9";
/// The steady interval of `serve`.
const SAVE_INTERVAL_SECONDS: f64 = 55.0;

pub async fn run() {
    print_table_header(&["What", "Measured"]);
    measure_disk_writes().await;
    measure_loss_at_kill().await;
}

fn build_service(indexer_count: usize) -> SimulatedService {
    FleetSpec::new(9_100, indexer_count, WorkloadMix::OfficeHours)
        .build_service(SimulatorOptions::default(), time_at_hour(14.0))
}

/// The bytes that this process has sent to the block layer, and those that it has passed to `write`.
fn read_written_bytes() -> [f64; 2] {
    let text = std::fs::read_to_string("/proc/self/io").unwrap();
    ["write_bytes: ", "wchar: "].map(|key| {
        text.lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap()
            .parse()
            .unwrap()
    })
}

/// The real poller over a simulated day, saved as `serve` does, into a store that is already deleting old runs.
async fn measure_disk_writes() {
    let directory = TempDir::new().unwrap();
    let mut harness = PollerHarness::new(build_service(1_000));
    harness.run_for(HOUR / 6.0);
    fill_store(directory.path(), &[(ENDPOINT, &harness.service)], 40).await;
    let mut writer = HistoryWriter::open(directory.path(), ENDPOINT).await;
    harness.state.merge_stored_history(&writer.stored.history);
    harness.sent.clear();

    let before = read_written_bytes();
    let end = harness.service.now() + DAY;
    let mut next_maintenance = harness.service.now() + HOUR;
    while harness.service.now() < end {
        harness.run_for(SAVE_INTERVAL_SECONDS);
        let now = harness.service.now();
        writer
            .save(&harness.state.snapshot, harness.state.history.clone(), now)
            .await;
        if now >= next_maintenance {
            next_maintenance = now + HOUR;
            writer.store.run_maintenance(now).await.unwrap();
        }
    }
    let after = read_written_bytes();
    let [block, system_call] = [0, 1].map(|index| (after[index] - before[index]) / 1e6);
    let request_count = harness.sent.len();
    println!(
        "| Disk writes a day, 1,000 indexers, {request_count} requests | {block:.0} MB ({system_call:.0} MB passed to `write`) |"
    );
}

/// The age of the newest stored reading while the real binary runs, and after it is killed.
async fn measure_loss_at_kill() {
    let fleet = SimulatedFleet::start(1, 10).await;
    let mut exporter = fleet.start_exporter("poll_interval = '1s'").await;
    let directory = exporter.setup.store_path().parent().unwrap().to_owned();
    let endpoint = fleet.servers[0].endpoint();
    let mut max_loss_seconds = 0.0_f64;
    let compute_loss_seconds = async || {
        let stored = HistoryWriter::open(&directory, &endpoint).await.stored;
        let now = fleet.simulators[0].with_service(|service| service.now());
        stored
            .history
            .last_reading
            .map_or(0.0, |reading| now - reading.read_at)
    };
    for _ in 0..125 {
        tokio::time::sleep(Duration::from_secs(1)).await;
        max_loss_seconds = max_loss_seconds.max(compute_loss_seconds().await);
    }
    exporter.kill().await;
    max_loss_seconds = max_loss_seconds.max(compute_loss_seconds().await);
    println!(
        "| Most that SIGKILL would lose, sampled each second for two minutes | {max_loss_seconds:.0} s |"
    );
}
