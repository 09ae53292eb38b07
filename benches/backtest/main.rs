//! Scores the forecast and the PromQL recipes on recorded traces and on simulated days.
//!
//! `cargo bench --bench backtest -- --help` lists the options. The model was tuned on seeds below
//! 10,000.

mod causes;
mod guard;
mod polled;
mod prediction;
mod recipes;
mod report;
mod sampled;
mod scenario;
mod score;
mod simulated;
mod speed;
mod traces;
mod trial;
mod workloads;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum BacktestSection {
    /// Recorded traces from TRACES_DIR, with four weeks of history
    TracesWarm,
    /// The same with `detail = "service"`
    TracesTotals,
    /// The same with simulated incidents added
    TracesIncidents,
    /// The same traces with no history
    TracesCold,
    /// Simulated days with no history
    SimulatedCold,
    /// Simulated days with four weeks of history
    SimulatedWarm,
    /// The real poller with the sidecar's settings
    Sidecar,
    /// Smaller fleets and other cost models
    Workloads,
    /// The real poller on a billed service
    Polled,
    /// The guard beside a plain rule
    Guard,
    /// The culprits and the kind of seeded incidents
    Causes,
    /// CPU time of one forecast
    Speed,
}

#[derive(Parser)]
struct BacktestArguments {
    /// Number of simulated days in each row
    #[arg(long, default_value_t = 500)]
    days: u64,
    /// Number of simulated days in each row that runs the real poller
    #[arg(long, default_value_t = 150)]
    polled_days: u64,
    /// Number of fleets for each recorded trace
    #[arg(long, default_value_t = 6)]
    fleets: u64,
    /// Number of simulated fleets, of 14 days each, in each row of the guard's section
    #[arg(long, default_value_t = 12)]
    guard_fleets: usize,
    #[arg(long, default_value_t = 100_000)]
    first_seed: u64,
    #[arg(long, default_value_t = DEFAULT_RISK_THRESHOLD)]
    risk_threshold: f64,
    /// Sections to run
    #[arg(default_values = ["traces-warm", "traces-cold", "simulated-cold", "simulated-warm", "sidecar"])]
    sections: Vec<BacktestSection>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

impl BacktestArguments {
    fn list_seeds(&self, count: u64) -> std::ops::Range<u64> {
        self.first_seed..self.first_seed + count
    }
}

fn main() {
    let arguments = BacktestArguments::parse();
    for section in &arguments.sections {
        match section {
            BacktestSection::TracesWarm => traces::score_warm_start(&arguments),
            BacktestSection::TracesTotals => traces::score_totals(&arguments),
            BacktestSection::TracesIncidents => traces::score_incidents(&arguments),
            BacktestSection::TracesCold => traces::score_cold_start(&arguments),
            BacktestSection::SimulatedCold => simulated::score_cold_start(&arguments),
            BacktestSection::SimulatedWarm => simulated::score_warm_start(&arguments),
            BacktestSection::Sidecar => polled::score_sidecar(&arguments),
            BacktestSection::Workloads => simulated::score_workloads(&arguments),
            BacktestSection::Polled => polled::score_billed_service(&arguments),
            BacktestSection::Guard => guard::score_guard(&arguments),
            BacktestSection::Causes => causes::score_causes(&arguments),
            BacktestSection::Speed => speed::measure_forecast_speed(),
        }
    }
}
