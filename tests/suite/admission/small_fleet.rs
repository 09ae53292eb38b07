//! The safety margin must not take all the headroom of a service that is on track.

use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use test_support::exporter::{create_fast_setup, start_simulator};
use test_support::fixtures::time_at_hour;

#[tokio::test]
async fn wait_admits_short_job_on_safe_day_with_few_heavy_indexers() {
    let fleet = FleetSpec::new(9_000, 10, WorkloadMix::OfficeHours);
    let service = fleet.build_service(SimulatorOptions::default(), time_at_hour(14.0));
    let (_, server) = start_simulator(service).await;
    let arguments = ["wait", "--seconds", "1800", "--timeout", "20s"];
    let output = create_fast_setup("", &server).run(&arguments).await;

    assert_eq!(output.status, 0, "{output:?}");
    assert!(output.stdout.contains("30m needed"), "{output:?}");
}
