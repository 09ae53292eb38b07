//! Scores the forecast on fleets that recorded traces drive.

use azure_search_exporter::model::Snapshot;
use azure_search_exporter::simulator::SimulatedService;
use test_support::snapshots::{read_statistics, take_snapshot};
use test_support::traces::Trace;

use crate::BacktestArguments;
use crate::recipes::YESTERDAY_METHOD;
use crate::report::{Targets, print_forecast_row, print_heading, print_recipe_rows, print_targets};
use crate::sampled::{HistoryMode, SampledForecaster, SnapshotReader};
use crate::scenario::Scenario;
use crate::trial::{DEFAULT_LEAD_TIME, GroundTruth, Trial};

/// The traces that the model was never tuned on.
const HELD_OUT_TRACES: [&str; 2] = ["mdn", "taxi"];
const WARM_TARGETS: Targets = Targets {
    baseline_method: None,
    max_error_ratio: 0.85,
    min_warning_rate: 0.8,
    max_false_alarm_rate: 0.05,
};
const COLD_TARGETS: Targets = Targets {
    baseline_method: Some(YESTERDAY_METHOD),
    max_error_ratio: 0.85,
    min_warning_rate: 0.5,
    max_false_alarm_rate: 0.1,
};

/// How the traces are replayed and read.
#[derive(Clone, Copy)]
struct ReplayOptions {
    build_scenario: fn(&Trace, u64) -> Scenario,
    mode: HistoryMode,
    read_snapshot: SnapshotReader,
}

const WARM_REPLAY: ReplayOptions = ReplayOptions {
    build_scenario: Scenario::from_trace,
    mode: HistoryMode::Warm,
    read_snapshot: take_snapshot,
};

pub fn score_warm_start(arguments: &BacktestArguments) {
    if let Some(trials) = score_traces(arguments, "four weeks of history", WARM_REPLAY) {
        print_recipe_rows(&trials);
        print_targets("targets", &trials, &WARM_TARGETS);
    }
}

pub fn score_cold_start(arguments: &BacktestArguments) {
    let options = ReplayOptions {
        mode: HistoryMode::Cold,
        ..WARM_REPLAY
    };
    if let Some(trials) = score_traces(arguments, "no history", options) {
        print_targets("targets", &trials, &COLD_TARGETS);
    }
}

pub fn score_totals(arguments: &BacktestArguments) {
    let options = ReplayOptions {
        read_snapshot: take_totals_snapshot,
        ..WARM_REPLAY
    };
    score_traces(arguments, "four weeks of history, totals only", options);
}

pub fn score_incidents(arguments: &BacktestArguments) {
    let options = ReplayOptions {
        build_scenario: Scenario::from_trace_with_incidents,
        ..WARM_REPLAY
    };
    score_traces(arguments, "four weeks of history, with incidents", options);
}

/// Prints a row for each trace, for the held-out traces and for all, and returns all trials.
fn score_traces(
    arguments: &BacktestArguments,
    title: &str,
    options: ReplayOptions,
) -> Option<Vec<Trial>> {
    let Some(traces) = Trace::load_all() else {
        println!("\nRecorded traces, {title}: skipped, because TRACES_DIR is not set");
        return None;
    };
    print_heading(&format!("Recorded traces, {title}"));
    let mut all_trials = Vec::new();
    let mut held_out_trials = Vec::new();
    for trace in &traces {
        let trials = run_trace(arguments, trace, options);
        if HELD_OUT_TRACES.contains(&trace.name.as_str()) {
            print_forecast_row(&format!("{} (held out)", trace.name), &trials);
            held_out_trials.extend(trials);
        } else {
            print_forecast_row(&trace.name, &trials);
            all_trials.extend(trials);
        }
    }
    if !held_out_trials.is_empty() {
        print_forecast_row("held out", &held_out_trials);
    }
    all_trials.extend(held_out_trials);
    print_forecast_row("all", &all_trials);
    Some(all_trials)
}

fn run_trace(arguments: &BacktestArguments, trace: &Trace, options: ReplayOptions) -> Vec<Trial> {
    arguments
        .list_seeds(arguments.fleets)
        .flat_map(|seed| {
            GroundTruth::from_scenario(&(options.build_scenario)(trace, seed)).score_forecaster(
                DEFAULT_LEAD_TIME,
                |_| {
                    SampledForecaster::new(
                        options.mode,
                        options.read_snapshot,
                        arguments.risk_threshold,
                    )
                },
            )
        })
        .collect()
}

/// The snapshot with `detail = "service"`.
fn take_totals_snapshot(service: &SimulatedService) -> Snapshot {
    Snapshot {
        statistics: Some(read_statistics(service)),
        ..Snapshot::default()
    }
}
