//! The state that a poller publishes for one service.

use std::sync::Arc;
use std::time::Duration;

use strum::IntoStaticStr;

use super::admission::ReservationLedger;
use super::{GuardState, RequestStats, RiskDebounce};
use crate::config::Detail;
use crate::forecast::{Forecast, compute_forecast};
use crate::model::{Indexer, RequestError, Snapshot, StatisticsSource, UsageHistory};
use crate::time::{Clock, Time};

#[derive(Clone, Debug, Default)]
pub struct ServiceState {
    pub snapshot: Snapshot,
    /// May belong to a window that has ended: use [`ServiceState::get_forecast`].
    pub latest_forecast: Option<Arc<Forecast>>,
    pub history: Arc<UsageHistory>,
    pub guard: Arc<GuardState>,
    pub reservations: ReservationLedger,
    pub risk_debounce: RiskDebounce,
    pub health: PollHealth,
    /// While polls fail, the state before the first failure. It never expires, so an output that uses it must state
    /// its age.
    pub before_outage: Option<Arc<ServiceState>>,
    pub request_stats: RequestStats,
    pub clock: Clock,
    /// Whether `detail = "auto"` has found too many indexers to read them. See [`ServiceState::resolve_detail`].
    pub exceeds_auto_limit: bool,
    /// Stored indexers, sorted by name. Until the initial scan completes, the forecast uses their statuses in place
    /// of unread ones. No output shows them.
    pub restored_indexers: Arc<[Arc<Indexer>]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PollHealth {
    /// The number of completed polls, successful or not.
    pub poll_count: u64,
    pub last_success: Option<Time>,
    /// The error of the latest poll.
    pub service_error: Option<RequestError>,
    /// The error of the latest indexer listing.
    pub list_error: Option<RequestError>,
    /// The error of the first unreadable indexer.
    pub status_error: Option<RequestError>,
    /// Whether every page of the indexer list has been read.
    pub list_complete: bool,
    /// The current poll interval.
    pub interval: Duration,
}

/// A part of polling that can fail independently of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PollStage {
    Service,
    List,
    Status,
}

impl PollStage {
    /// The value of `operation` in error metrics, logs and reports.
    pub fn label(self) -> &'static str {
        self.into()
    }
}

impl PollHealth {
    pub fn is_up(&self) -> bool {
        self.last_success.is_some() && self.service_error.is_none()
    }

    /// Each stage with its current error, if any.
    pub fn list_errors(&self) -> [(PollStage, Option<&RequestError>); 3] {
        [
            (PollStage::Service, self.service_error.as_ref()),
            (PollStage::List, self.list_error.as_ref()),
            (PollStage::Status, self.status_error.as_ref()),
        ]
    }
}

impl ServiceState {
    /// The current time on Azure's clock.
    pub fn now(&self) -> Time {
        self.clock.now().time
    }

    /// Returns the detail level in effect for this service, which is never `Auto`.
    pub fn resolve_detail(&self, configured: Detail) -> Detail {
        match configured {
            Detail::Auto if self.exceeds_auto_limit => Detail::Service,
            Detail::Auto => Detail::Usage,
            detail => detail,
        }
    }

    /// Returns the snapshot with [`Self::restored_indexers`] in place of the unread indexers. `None` if there are none.
    pub fn build_provisional_snapshot(&self) -> Option<Snapshot> {
        if self.restored_indexers.is_empty() {
            return None;
        }
        let mut snapshot = self.snapshot.clone();
        snapshot.initial_scan_complete = true;
        for restored in self.restored_indexers.iter() {
            if let Some(index) = snapshot.find_index(restored.name())
                && let indexer = &mut snapshot.indexers[index]
                && indexer.status.is_none()
                && !indexer.unreadable
                && indexer.definition == restored.definition
            {
                *indexer = restored.clone();
            }
        }
        Some(snapshot)
    }

    /// Adds what the store holds. Idempotent.
    pub fn merge_stored_history(&mut self, stored: &UsageHistory) {
        Arc::make_mut(&mut self.history).merge_stored(stored);
        if let Some(reading) = &stored.last_reading {
            self.snapshot.limit_evidence.restore_limit(reading);
        }
    }

    /// Discards the times after `now` that were taken from a wrong `Date` header.
    pub fn discard_future_times(&mut self, now: Time) {
        self.snapshot.discard_future_times(now);
        let history = Arc::make_mut(&mut self.history);
        history.last_reading.take_if(|budget| budget.read_at > now);
        for day in &mut history.days {
            if day.exhausted_at > Some(now) && day.start <= now {
                Arc::make_mut(day).exhausted_at = Some(now);
            }
        }
    }

    /// Recomputes the forecast, and records the current budget and the prediction in the history.
    pub fn renew_forecast(&mut self, now: Time, risk_threshold: f64) {
        let provisional = self.build_provisional_snapshot();
        let snapshot = provisional.as_ref().unwrap_or(&self.snapshot);
        let history = Arc::make_mut(&mut self.history);
        if let Some(budget) = self.snapshot.compute_budget(now) {
            history.record_budget(budget);
        }
        history.last_successes.update(&self.snapshot);
        let forecast = compute_forecast(snapshot, history, now, risk_threshold);
        if let Some(forecast) = &forecast {
            history.record_prediction(forecast.window, now, forecast.to_prediction());
            if let Some(risk) = forecast.risk {
                self.risk_debounce
                    .record(forecast.window, risk, now, self.health.interval);
            }
        }
        self.latest_forecast = forecast.map(Arc::new);
    }

    /// The end of the indexer's newest successful run, also after that run has left Azure's history.
    pub fn find_last_success(&self, indexer: &Indexer) -> Option<Time> {
        self.history.last_successes.find_end(indexer)
    }

    /// The latest forecast, if its window contains `now`.
    pub fn get_forecast(&self, now: Time) -> Option<&Forecast> {
        let window = self.snapshot.compute_budget(now)?.window;
        self.latest_forecast
            .as_deref()
            .filter(|forecast| forecast.window == window)
    }

    /// Whether the budget comes from indexer statuses, because `/servicestats` returns 401 or 403.
    pub fn is_reader(&self) -> bool {
        self.snapshot
            .statistics
            .as_ref()
            .is_some_and(|statistics| statistics.source == StatisticsSource::IndexerStatus)
    }

    /// Whether the initial scan has completed or failed.
    pub fn is_settled(&self) -> bool {
        self.health.service_error.is_some()
            || (self.health.is_up()
                && (self.snapshot.initial_scan_complete
                    || self.exceeds_auto_limit
                    || self.health.list_error.is_some()))
    }

    /// Counts the indexers whose status is known.
    pub fn count_read_indexers(&self) -> usize {
        self.snapshot
            .indexers
            .iter()
            .filter(|indexer| indexer.status.is_some())
            .count()
    }
}
