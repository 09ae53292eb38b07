//! A forecaster that reads every indexer at once, which costs far less CPU time than the poller.

use std::sync::Arc;

use azure_search_exporter::forecast::Forecast;
use azure_search_exporter::model::{Snapshot, UsageHistory};
use azure_search_exporter::service::ServiceState;
use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::time::{HOUR, MINUTE, Time};
use test_support::snapshots::read_budget;

use crate::trial::Forecaster;

/// Seconds between two readings of the service's counters, as on a billed service.
const READING_INTERVAL: f64 = 15.0 * MINUTE;

pub type SnapshotReader = fn(&SimulatedService) -> Snapshot;

#[derive(Clone, Copy, PartialEq)]
pub enum HistoryMode {
    /// Each day is the first of a new installation.
    Cold,
    /// The history starts with the scenario, and has a forecast for each hour.
    Warm,
}

pub struct SampledForecaster {
    state: ServiceState,
    mode: HistoryMode,
    read_snapshot: SnapshotReader,
    risk_threshold: f64,
}

impl SampledForecaster {
    pub fn new(mode: HistoryMode, read_snapshot: SnapshotReader, risk_threshold: f64) -> Self {
        Self {
            state: ServiceState::default(),
            mode,
            read_snapshot,
            risk_threshold,
        }
    }

    pub fn history(&self) -> Arc<UsageHistory> {
        self.state.history.clone()
    }

    fn renew_forecast(&mut self, service: &SimulatedService) {
        let now = service.now();
        let latest = self.state.latest_forecast.as_ref();
        if latest.is_some_and(|forecast| forecast.computed_at == now) {
            return;
        }
        if self.mode == HistoryMode::Cold {
            let window_start = service.get_runtime().beginning;
            let history = Arc::make_mut(&mut self.state.history);
            history.days.retain(|day| day.start == window_start);
        }
        self.state.snapshot = (self.read_snapshot)(service);
        self.state.renew_forecast(now, self.risk_threshold);
    }
}

impl Forecaster for SampledForecaster {
    fn advance_service(&mut self, service: &mut SimulatedService, time: Time) {
        while self.mode == HistoryMode::Warm {
            let reading_time = service.now().floor(READING_INTERVAL) + READING_INTERVAL;
            if reading_time > time {
                break;
            }
            service.advance_to(reading_time);
            let budget = read_budget(service);
            Arc::make_mut(&mut self.state.history).record_budget(budget);
            if reading_time - reading_time.floor(HOUR) == HOUR / 2.0 && !budget.is_exhausted() {
                self.renew_forecast(service);
            }
        }
        service.advance_to(time);
    }

    fn get_forecast(&mut self, service: &SimulatedService) -> Option<Forecast> {
        self.renew_forecast(service);
        self.state.get_forecast(service.now()).cloned()
    }
}
