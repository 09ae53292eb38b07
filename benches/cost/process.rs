//! CPU and memory of the real binary.

use std::time::Duration;

use azure_search_exporter::simulator::{AccessControl, FleetSpec, IndexerSpec, WorkloadMix};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use tokio::time::sleep;

use crate::harness::{
    SimulatedFleet, UNLIMITED_REQUEST_RATE, read_cpu_seconds, read_memory_megabytes,
};
use crate::print_table_header;
use test_support::exporter::{Exporter, ExporterSetup};
use test_support::tunnels::{Certificate, Tunnel};

/// Loaded as they would be in production, since they take memory.
const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

/// Attributes all CPU time from process start to the end of the initial scan to the status responses.
pub async fn measure_cpu() {
    let services = SimulatedFleet::start(5, 1_000).await;
    let request = hyper::Request::get(
        "/indexers('tenant-0000')/search.status?api-version=2026-08-01-preview",
    );
    let size = services.simulators[0]
        .handle(
            &request
                .header("api-key", AccessControl::KEY)
                .body(())
                .unwrap(),
        )
        .body()
        .len();
    let exporter = ExporterSetup::new(&services.format_settings(""))
        .serve()
        .await;
    sleep(Duration::from_secs(1)).await;
    services.wait_until_idle().await;
    let cpu_per_response = read_cpu_seconds(exporter.pid()) / services.count_requests() as f64;
    assert_eq!(
        exporter
            .wait_for_initial_scan()
            .await
            .find_all("indexer_runtime_used_seconds")
            .count(),
        5_000
    );
    println!(
        "{:.3} ms of CPU for each gzipped status response of {:.1} KB",
        cpu_per_response * 1e3,
        size as f64 / 1e3
    );
}

pub async fn measure_memory() {
    print_table_header(&[
        "Indexers",
        "Over",
        "Resident",
        "Of which heap and stacks",
        "Peak",
    ]);
    for (indexers, scheme) in [
        (10, "http"),
        (1_000, "http"),
        (1_000, "https"),
        (3_000, "https"),
    ] {
        let services = SimulatedFleet::start(1, indexers).await;
        let certificate = Certificate::generate();
        let tls = Tunnel::start_tls(&certificate, services.servers[0].address()).await;
        let http_endpoint = services.servers[0].endpoint();
        let endpoint = if scheme == "https" {
            tls.format_https_url("127.0.0.1")
        } else {
            http_endpoint.clone()
        };
        let setup = ExporterSetup::new(
            &services
                .format_settings("poll_interval = '1s'")
                .replace(&http_endpoint, &endpoint),
        );
        setup.write(
            "roots.pem",
            std::fs::read_to_string(SYSTEM_ROOTS).unwrap() + &certificate.pem,
        );
        let exporter = services
            .start_exporter_with(setup.with_env("SSL_CERT_FILE", "roots.pem"))
            .await;
        simulate_minutes(&services, &exporter, 30).await;
        let [resident, private, peak] =
            ["VmRSS", "RssAnon", "VmHWM"].map(|key| read_memory_megabytes(exporter.pid(), key));
        println!("| {indexers} | {scheme} | {resident:.1} MB | {private:.1} MB | {peak:.1} MB |");
    }
}

/// Small services also get the default rate, at which large ones would take 17 minutes.
pub async fn measure_scaling() {
    print_table_header(&[
        "Services",
        "Indexers",
        "Request rate",
        "CPU",
        "For each indexer",
        "Peak memory",
        "For each indexer",
    ]);
    let rows = [
        (1, 3_000, UNLIMITED_REQUEST_RATE),
        (10, 3_000, UNLIMITED_REQUEST_RATE),
        (500, 6, 3),
        (500, 30, 3),
        (500, 30, UNLIMITED_REQUEST_RATE),
    ];
    for (count, indexers, request_rate) in rows {
        let services = SimulatedFleet {
            request_rate,
            ..SimulatedFleet::start(count, indexers).await
        };
        let exporter = services.start_exporter("poll_interval = '1h'").await;
        let cpu = read_cpu_seconds(exporter.pid());
        let peak = read_memory_megabytes(exporter.pid(), "VmHWM");
        let total = (count * indexers) as f64;
        let cpu_per_indexer = cpu / total * 1e3;
        let memory_per_indexer = peak / total * 1e3;
        println!(
            "| {count} | {total} | {request_rate} | {cpu:.2} s | {cpu_per_indexer:.2} ms | {peak:.1} MB | {memory_per_indexer:.1} KB |"
        );
    }
}

/// Three hours pass at each poll, and 5% of 1,000 indexers are replaced each day.
pub async fn measure_monthly_growth() {
    let services = SimulatedFleet::start(1, 1_000).await;
    let exporter = services.start_exporter("poll_interval = '1s'").await;
    let mut added_specs = FleetSpec::new(9_001, 3_000, WorkloadMix::OfficeHours)
        .build_specs(3.0 * DAY)
        .into_iter()
        .enumerate();
    let mut rng = fastrand::Rng::with_seed(9_000);
    print_table_header(&["Day", "Resident"]);
    for day in 1..=30 {
        for _ in 0..8 {
            services.simulators[0].with_service(|service| {
                for (index, spec) in added_specs.by_ref().take(6) {
                    let deleted_name = rng.choice(service.indexers()).unwrap().spec().name.clone();
                    service.delete_indexer(&deleted_name);
                    service.add_indexer(IndexerSpec {
                        name: format!("added-{index}"),
                        ..spec
                    });
                }
                service.advance(3.0 * HOUR);
            });
            sleep(Duration::from_secs(1)).await;
            services.wait_until_idle().await;
            exporter.get_text("/metrics").await;
        }
        if day == 1 || day % 10 == 0 {
            println!(
                "| {day} | {:.1} MB |",
                read_memory_megabytes(exporter.pid(), "VmRSS")
            );
        }
    }
}

/// Advances one simulated minute per second. Each includes a poll, status reads, a forecast and a scrape.
async fn simulate_minutes(services: &SimulatedFleet, exporter: &Exporter, minutes: usize) {
    for _ in 0..minutes {
        services
            .simulators
            .iter()
            .for_each(|simulator| simulator.with_service(|service| service.advance(MINUTE)));
        sleep(Duration::from_secs(1)).await;
        exporter.get_text("/metrics").await;
    }
}
