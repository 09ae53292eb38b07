//! Runs the real binary against simulated services, and reads its resource usage from `/proc`.

use std::time::Duration;

use azure_search_exporter::simulator::{
    FleetSpec, Server, Simulator, SimulatorOptions, WorkloadMix,
};

use test_support::exporter::{Exporter, ExporterSetup, format_service_table};
use test_support::fixtures::time_at_hour;

/// Requests per second, high enough that the rate limiter does not affect a measurement.
pub const UNLIMITED_REQUEST_RATE: u32 = 100_000;

pub struct SimulatedFleet {
    pub request_rate: u32,
    pub simulators: Vec<Simulator>,
    pub servers: Vec<Server>,
}

impl SimulatedFleet {
    pub async fn start(service_count: usize, indexer_count: usize) -> Self {
        let create_spec = |seed| FleetSpec::new(seed, indexer_count, WorkloadMix::OfficeHours);
        Self::from_specs((9_000..).take(service_count).map(create_spec)).await
    }

    /// Starts the services at 14:00 UTC, with their clocks advancing in real time.
    pub async fn from_specs(specs: impl Iterator<Item = FleetSpec>) -> Self {
        let mut simulators = Vec::new();
        let mut servers = Vec::new();
        for fleet in specs {
            let simulator = Simulator::new(
                fleet.build_service(SimulatorOptions::default(), time_at_hour(14.0)),
            );
            servers.push(simulator.serve().await.unwrap());
            simulators.push(simulator);
        }
        simulators.iter().for_each(Simulator::run_clock);
        Self {
            request_rate: UNLIMITED_REQUEST_RATE,
            simulators,
            servers,
        }
    }

    pub fn format_settings(&self, top_level_settings: &str) -> String {
        let tables = self
            .servers
            .iter()
            .enumerate()
            .map(|(index, server)| format_service_table(&format!("s{index}"), server));
        format!(
            "{top_level_settings}\n{}",
            tables
                .collect::<String>()
                .replace("= 1000\n", &format!("= {}\n", self.request_rate))
        )
    }

    /// Returns once every indexer has been read.
    pub async fn start_exporter(&self, top_level_settings: &str) -> Exporter {
        self.start_exporter_with(ExporterSetup::new(
            &self.format_settings(top_level_settings),
        ))
        .await
    }

    pub async fn start_exporter_with(&self, setup: ExporterSetup) -> Exporter {
        let exporter = setup.serve().await;
        self.wait_until_idle().await;
        exporter.wait_for_initial_scan().await;
        exporter
    }

    pub fn count_requests(&self) -> u64 {
        self.simulators.iter().map(Simulator::request_count).sum()
    }

    /// Waits for a burst of requests to end.
    pub async fn wait_until_idle(&self) {
        loop {
            let before = self.count_requests();
            tokio::time::sleep(Duration::from_millis(400)).await;
            if before > 0 && self.count_requests() - before <= 20 {
                return;
            }
        }
    }
}

pub fn find_free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// The CPU time of all threads that are still running.
pub fn read_cpu_seconds(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let read_nanoseconds = |thread: std::io::Result<std::fs::DirEntry>| {
        let schedstat = std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        schedstat.split(' ').next()?.parse::<f64>().ok()
    };
    threads.filter_map(read_nanoseconds).sum::<f64>() / 1e9
}

/// A line of `/proc/PID/status`, such as `VmRSS`, in millions of bytes.
pub fn read_memory_megabytes(pid: u32, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(key))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        * 1_024.0
        / 1e6
}
