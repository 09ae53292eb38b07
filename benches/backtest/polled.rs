//! Scores the forecast that the real poller publishes, in the setups that read the least.

use std::mem::swap;

use azure_search_exporter::config::{Detail, PollingOptions};
use azure_search_exporter::forecast::Forecast;
use azure_search_exporter::simulator::{SimulatedService, Tier};
use azure_search_exporter::time::{DAY, HOUR, Time};
use test_support::poller_harness::PollerHarness;

use crate::BacktestArguments;
use crate::report::{TargetResult, print_billed_minutes, print_forecast_row, print_heading};
use crate::scenario::{Scenario, Workload};
use crate::score::{FORECAST_METHOD, compute_warning_rate};
use crate::simulated::select_charging_mode;
use crate::trial::{DEFAULT_LEAD_TIME, Forecaster, GroundTruth, Trial};

const SIDECAR_LEAD_TIME: f64 = 2.0 * HOUR;
const SIDECAR_MIN_WARNING_RATE: f64 = 0.9;

struct PolledForecaster(PollerHarness);

impl Forecaster for PolledForecaster {
    fn advance_service(&mut self, service: &mut SimulatedService, time: Time) {
        swap(&mut self.0.service, service);
        self.0.run_until(time);
        self.0.sent.clear();
        swap(&mut self.0.service, service);
    }

    fn get_forecast(&mut self, service: &SimulatedService) -> Option<Forecast> {
        self.0.state.get_forecast(service.now()).cloned()
    }

    fn count_billed_minutes(&self) -> u64 {
        self.0.state.request_stats.active_minutes_today
    }
}

/// A new sidecar under the Reader role, on services of up to 100 indexers.
pub fn score_sidecar(arguments: &BacktestArguments) {
    let workload = Workload {
        fleet_sizes: &[12, 30, 100],
        ..Workload::STANDARD
    };
    let options = PollingOptions {
        risk_threshold: arguments.risk_threshold,
        detail: Detail::Auto,
        ..PollingOptions::default()
    };
    let mut trials = run_polled_days(arguments, workload, SIDECAR_LEAD_TIME, |service| {
        let mut harness = PollerHarness::with_options(service.clone(), options, 3.0);
        harness.reader = true;
        harness
    });
    print_heading("Sidecar under the Reader role, no history, warned 2 hours ahead");
    print_forecast_row("forecast", &trials);
    trials.retain(|trial| {
        let latest = trial.start + (DAY - SIDECAR_LEAD_TIME);
        trial.exhausted_at.is_some_and(|time| time <= latest)
    });
    let warning_rate = compute_warning_rate(&trials, FORECAST_METHOD);
    println!(
        "  target: warned on {warning_rate} days exhausted by 22:00 >= {:.0}% {}",
        100.0 * SIDECAR_MIN_WARNING_RATE,
        TargetResult::from(warning_rate.share() >= SIDECAR_MIN_WARNING_RATE)
    );
}

/// A Serverless service, where each minute with a request is billed.
pub fn score_billed_service(arguments: &BacktestArguments) {
    let workload = Workload {
        fleet_sizes: &[12, 20, 26],
        edit_options: |options| options.tier = Tier::Serverless(DAY),
        ..Workload::STANDARD
    };
    let options = PollingOptions {
        risk_threshold: arguments.risk_threshold,
        ..PollingOptions::default()
    };
    let trials = run_polled_days(arguments, workload, DEFAULT_LEAD_TIME, |service| {
        PollerHarness::with_options(service.clone(), options, 3.0)
    });
    print_heading("Serverless, 12 to 26 indexers, no history");
    print_forecast_row("polled", &trials);
    print_billed_minutes(&trials);
}

fn run_polled_days(
    arguments: &BacktestArguments,
    workload: Workload,
    lead_time: f64,
    create_harness: impl Fn(&SimulatedService) -> PollerHarness,
) -> Vec<Trial> {
    arguments
        .list_seeds(arguments.polled_days)
        .flat_map(|seed| {
            let scenario = Scenario::sample_day(seed, workload, select_charging_mode(seed));
            GroundTruth::from_scenario(&scenario).score_forecaster(lead_time, |service| {
                PolledForecaster(create_harness(service))
            })
        })
        .collect()
}
