//! Admission: whether reservations protect scheduled runs, and how long one takes.

use std::time::Instant;

use azure_search_exporter::simulator::{ChargingMode, FleetSpec, SimulatorOptions, WorkloadMix};
use serde_json::Value;

use test_support::callers::run_caller_day;
use test_support::exporter::build_client;

use super::harness::SimulatedFleet;
use super::print_table_header;

const MIXES: [WorkloadMix; 3] = [
    WorkloadMix::Steady,
    WorkloadMix::NightlyBatch,
    WorkloadMix::OfficeHours,
];
/// The number of scheduled indexers, their load, and the hour from which the callers ask.
const SCENARIOS: [(usize, f64, f64); 3] = [(24, 0.5, 0.5), (100, 0.7, 6.0), (50, 0.8, 14.0)];
const FIRST_SEED: u64 = 8_000;
const RESERVATION_COUNT: usize = 900;

pub fn measure_protection() {
    print_table_header(&[
        "Workload",
        "Days",
        "Rejected scheduled runs",
        "Spare seconds granted",
        "On the worst day",
    ]);
    let mut seeds = FIRST_SEED..;
    for mix in MIXES {
        let mut days = Vec::new();
        for charging in ChargingMode::ALL {
            for (indexer_count, load, start_hour) in SCENARIOS {
                let fleet = FleetSpec {
                    load,
                    ..FleetSpec::new(seeds.next().unwrap(), indexer_count, mix)
                };
                let options = SimulatorOptions {
                    charging,
                    ..SimulatorOptions::default()
                };
                let day = run_caller_day(&fleet, &options, start_hour);
                days.push(day);
            }
        }
        let rejected_count: usize = days.iter().map(|day| day.rejected_run_count).sum();
        let granted_seconds: f64 = days.iter().map(|day| day.granted_seconds).sum();
        let spare_seconds: f64 = days.iter().map(|day| day.spare_seconds).sum();
        let shares = days
            .iter()
            .map(|day| day.granted_seconds / day.spare_seconds);
        println!(
            "| {mix:?} | {} | {rejected_count} | {:.0}% | {:.0}% |",
            days.len(),
            100.0 * granted_seconds / spare_seconds,
            100.0 * shares.fold(f64::INFINITY, f64::min)
        );
    }
}

/// One client makes reservations in sequence. They stay open, so the last is decided beside 899 others.
pub async fn measure_latency() {
    print_table_header(&["3,000 indexers", "Median", "99th percentile"]);
    let fleet = SimulatedFleet::start(1, 3_000).await;
    let client = build_client().build().unwrap();
    for (label, settings) in [
        ("Stored on disk", ""),
        ("In memory", "history_retention_days = 0"),
    ] {
        let exporter = fleet.start_exporter(settings).await;
        let url = format!("{}/api/v1/services/s0/reservations", exporter.url);
        let mut milliseconds = Vec::new();
        for index in 0..RESERVATION_COUNT {
            let body = format!(r#"{{"seconds": 1, "indexer": "tenant-{index:04}"}}"#);
            let started_at = Instant::now();
            let response = client.post(&url).body(body).send().await.unwrap();
            let body = response.bytes().await.unwrap();
            milliseconds.push(1e3 * started_at.elapsed().as_secs_f64());
            let grant: Value = serde_json::from_slice(&body).unwrap();
            assert_eq!(grant["persistent"], settings.is_empty(), "{grant}");
        }
        milliseconds.sort_by(f64::total_cmp);
        let [median, p99] = [50, 99].map(|percent| milliseconds[RESERVATION_COUNT * percent / 100]);
        println!("| {label} | {median:.2} ms | {p99:.2} ms |");
    }
}
