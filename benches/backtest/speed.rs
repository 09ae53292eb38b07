//! Measures the CPU time of one forecast on the largest fleet that Azure allows.

use std::hint::black_box;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::compute_forecast;
use azure_search_exporter::model::{UsageDay, UsageHistory, UsageHour};
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use test_support::snapshots::take_snapshot;

use crate::report::TargetResult;

const INDEXER_COUNT: usize = 3_000;
const ITERATION_COUNT: u32 = 50;

pub fn measure_forecast_speed() {
    println!(
        "\nCPU time of one forecast of 3,000 indexers at 00:30, mean of {ITERATION_COUNT}, at most 20 ms"
    );
    for mix in WorkloadMix::ALL {
        let specs = FleetSpec::new(1, INDEXER_COUNT, mix).build_specs(DAY);
        measure_fleet(&format!("{mix:?}"), specs);
    }
    let specs = (0..INDEXER_COUNT)
        .map(|index| IndexerSpec::scheduled(&index.to_string(), 5.0 * MINUTE, 0.07))
        .collect();
    measure_fleet("every five minutes", specs);
    measure_fleet("the history alone", Vec::new());
}

fn measure_fleet(name: &str, specs: Vec<IndexerSpec>) {
    let now = Time::from_unix_seconds(20_000.0 * DAY + HOUR / 2.0);
    let snapshot = take_snapshot(&SimulatedService::new(
        SimulatorOptions::default(),
        1,
        now,
        specs,
    ));
    let history = build_full_history(now);
    let start_milliseconds = read_cpu_milliseconds();
    for _ in 0..ITERATION_COUNT {
        black_box(compute_forecast(
            black_box(&snapshot),
            &history,
            now,
            DEFAULT_RISK_THRESHOLD,
        ));
    }
    let mean = (read_cpu_milliseconds() - start_milliseconds) / f64::from(ITERATION_COUNT);
    println!(
        "  {name:26}{mean:.1} ms, {}",
        TargetResult::from(mean <= 20.0)
    );
}

fn build_full_history(now: Time) -> UsageHistory {
    let hour = UsageHour {
        used_seconds: 2_400.0,
        observed_seconds: HOUR as f32,
        quarter_seconds: [600; 4],
        schedule_projection: Some(30_000.0),
    };
    let mut history = UsageHistory::default();
    for age in 1..UsageHistory::MAX_DAY_COUNT {
        history.merge_day(UsageDay {
            hours: [hour; 24],
            ..UsageDay::new(now.floor(DAY) - age as f64 * DAY)
        });
    }
    history
}

/// Returns the CPU time of this thread. Unlike wall time, it excludes other load on the machine.
fn read_cpu_milliseconds() -> f64 {
    let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat")
        .expect("measuring CPU time requires Linux");
    let nanoseconds: f64 = schedstat
        .split(' ')
        .next()
        .and_then(|field| field.parse().ok())
        .expect("the first field of schedstat is a number");
    nanoseconds / 1e6
}
