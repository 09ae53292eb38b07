//! Scores the forecast on simulated fleets with incidents.

use azure_search_exporter::simulator::ChargingMode;
use test_support::snapshots::take_snapshot;

use crate::BacktestArguments;
use crate::report::{Targets, print_forecast_row, print_heading, print_recipe_rows, print_targets};
use crate::sampled::{HistoryMode, SampledForecaster, SnapshotReader};
use crate::scenario::{SCORED_DAYS_AFTER_HISTORY, Scenario, Workload};
use crate::trial::{DEFAULT_LEAD_TIME, GroundTruth, Trial};
use crate::workloads::list_workloads;

const TARGETS: Targets = Targets {
    baseline_method: None,
    max_error_ratio: 0.5,
    min_warning_rate: 0.95,
    max_false_alarm_rate: 0.05,
};

/// Consecutive seeds cycle through the charging modes.
pub fn select_charging_mode(seed: u64) -> ChargingMode {
    ChargingMode::ALL[seed as usize % ChargingMode::ALL.len()]
}

pub fn score_cold_start(arguments: &BacktestArguments) {
    print_heading("Simulated days, no history");
    let trials = run_cold_days(arguments, Workload::STANDARD, take_snapshot);
    print_forecast_row("forecast", &trials);
    print_recipe_rows(&trials);
    print_targets("targets", &trials, &TARGETS);
}

pub fn score_warm_start(arguments: &BacktestArguments) {
    let mut warm_trials = Vec::new();
    let mut cold_trials = Vec::new();
    for seed in arguments.list_seeds(arguments.days.div_ceil(SCORED_DAYS_AFTER_HISTORY as u64)) {
        let scenario = Scenario::sample_weeks(seed, Workload::STANDARD, select_charging_mode(seed));
        let truth = GroundTruth::from_scenario(&scenario);
        let score_mode = |mode| {
            truth.score_forecaster(DEFAULT_LEAD_TIME, |_| {
                SampledForecaster::new(mode, take_snapshot, arguments.risk_threshold)
            })
        };
        warm_trials.extend(score_mode(HistoryMode::Warm));
        cold_trials.extend(score_mode(HistoryMode::Cold));
    }
    print_heading("Simulated days, four weeks of history");
    print_forecast_row("forecast", &warm_trials);
    print_forecast_row("the same days, no history", &cold_trials);
    print_recipe_rows(&warm_trials);
    print_targets("targets", &warm_trials, &TARGETS);
}

pub fn score_workloads(arguments: &BacktestArguments) {
    print_heading("Fleets of 12 to 100, no history");
    for (name, workload, read_snapshot) in list_workloads() {
        print_forecast_row(name, &run_cold_days(arguments, workload, read_snapshot));
    }
}

fn run_cold_days(
    arguments: &BacktestArguments,
    workload: Workload,
    read_snapshot: SnapshotReader,
) -> Vec<Trial> {
    arguments
        .list_seeds(arguments.days)
        .flat_map(|seed| {
            let scenario = Scenario::sample_day(seed, workload, select_charging_mode(seed));
            GroundTruth::from_scenario(&scenario).score_forecaster(DEFAULT_LEAD_TIME, |_| {
                SampledForecaster::new(HistoryMode::Cold, read_snapshot, arguments.risk_threshold)
            })
        })
        .collect()
}
