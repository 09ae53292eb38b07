//! The one-off commands keep each service current until the slowest has been read.

use std::sync::Arc;
use std::time::Duration;

use azure_search_exporter::config::{Authentication, PollingOptions, Service};
use azure_search_exporter::poll::PollTask;
use azure_search_exporter::secret::Secret;
use azure_search_exporter::service::ServiceState;
use azure_search_exporter::simulator::{
    AccessControl, IndexerSpec, SimulatedService, SimulatorOptions, Tier,
};
use azure_search_exporter::time::DAY;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use test_support::exporter::{ExporterSetup, TEST_TIMEOUT};
use test_support::fault_server::{Delivery, FaultServer};
use test_support::fixtures::build_service;

fn start_server(tier: Tier) -> FaultServer {
    let options = SimulatorOptions {
        tier,
        ..SimulatorOptions::default()
    };
    FaultServer::start(build_service(
        options,
        12.0,
        [IndexerSpec::manual("a", 5.0)],
    ))
}

fn run_indexer(service: &mut SimulatedService) {
    service.run_now("a");
    service.advance(5.0);
}

async fn wait_for_requests(server: &FaultServer, pattern: &str, expected_count: usize) {
    let count_requests = || {
        let requests = server.received_requests();
        requests
            .iter()
            .filter(|(_, target)| target.contains(pattern))
            .count()
    };
    let wait = async {
        while count_requests() < expected_count {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(TEST_TIMEOUT, wait).await.expect(pattern);
}

#[tokio::test]
async fn status_shows_fast_service_as_of_end_of_slow_read() {
    let fast = start_server(Tier::Quota(DAY));
    let mut slow = start_server(Tier::Quota(DAY));
    slow.inject_fault("search.status", Arc::new(|_, _| Delivery::Hang));
    let setup = ExporterSetup::new(&format!(
        "poll_interval = '1s'\n{}{}",
        fast.format_service_table("fast", 100.0),
        slow.format_service_table("slow", 100.0)
    ));
    let change_fast_service = async {
        wait_for_requests(&fast, "servicestats", 2).await;
        fast.simulator.with_service(run_indexer);
        let poll_count = fast.received_requests().len();
        wait_for_requests(&fast, "", poll_count + 4).await;
        slow.clear_fault();
    };
    let (output, ()) = tokio::join!(setup.run(&["status", "--json"]), change_fast_service);

    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["services"][0]["used_seconds"], 5, "{output:?}");
}

#[tokio::test]
async fn rescan_reads_billed_service_again_before_its_next_poll() {
    let server = start_server(Tier::Serverless(DAY));
    let key = Authentication::Key(Secret::new(AccessControl::KEY).unwrap());
    let service = Service::new(server.endpoint().parse().unwrap(), key);
    let options = PollingOptions::default();
    let (task, handle) = PollTask::new(service, options, None, ServiceState::default());
    tokio::spawn(task.run());
    let read_twice = async {
        handle.wait_until(ServiceState::is_settled).await;
        server.simulator.with_service(run_indexer);
        handle.rescan_indexers().await;
        handle.wait_until(ServiceState::is_settled).await
    };
    let state = timeout(TEST_TIMEOUT, read_twice).await.unwrap();
    assert_eq!(
        state.snapshot.indexers[0].get_used_seconds(state.now()),
        Some(5.0)
    );
}
