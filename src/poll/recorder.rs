//! Connects the pollers to the history store: restores each service once, then saves its published state.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::{Fleet, ServiceHandle};
use crate::model::UsageHistory;
use crate::store::{Retention, ServiceUpdate, Store, StoredService};
use crate::time::{Clock, Time};

/// The save interval starts here and doubles, so that a process that keeps crashing still makes progress.
const MIN_SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// With the time for the save itself, a killed process loses less than a minute.
const MAX_SAVE_INTERVAL: Duration = Duration::from_secs(55);
const FIRST_MAINTENANCE_DELAY: Duration = Duration::from_mins(1);
const MAINTENANCE_INTERVAL: Duration = Duration::from_hours(1);
/// How long the last save may delay the exit after a signal.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// Saves once more when it is dropped. Failures need no handling here: the store logs and exports them, and each step
/// is repeated until it succeeds.
pub struct Recorder {
    store: Store,
    retention: Retention,
    services: Vec<RecordedService>,
}

struct RecordedService {
    handle: ServiceHandle,
    /// What the store holds. `None` until it is loaded, and nothing is saved before that.
    stored: Option<Arc<StoredService>>,
    /// The day for which baselines were last loaded.
    baseline_day: Option<Time>,
}

impl Recorder {
    pub fn new(store: Store, retention: Retention, handles: &[ServiceHandle]) -> Self {
        let retention = match store.path() {
            Some(_) => retention,
            None => Retention::Exactly(UsageHistory::MAX_DAY_COUNT as u32),
        };
        let mut recorder = Self {
            store,
            retention,
            services: Vec::new(),
        };
        recorder.replace_services(handles);
        recorder
    }

    /// Records the services of `fleet`, across reloads and discovery, until the future is dropped.
    pub async fn record_fleet(mut fleet: watch::Receiver<Arc<Fleet>>) -> Infallible {
        let mut recorder = {
            let fleet = fleet.borrow_and_update();
            let retention = Retention::Exactly(fleet.settings.history.retention_days);
            Self::new(fleet.store.clone(), retention, &fleet.services)
        };
        let mut schedule = SaveSchedule::start();
        loop {
            recorder.restore_services().await;
            tokio::select! {
                () = sleep_until(schedule.next_save) => recorder.run_due_work(&mut schedule).await,
                Ok(()) = fleet.changed() => {
                    let handles = fleet.borrow_and_update().services.clone();
                    if recorder.has_service_outside(&handles) {
                        recorder.save_services().await;
                    }
                    recorder.replace_services(&handles);
                }
            }
        }
    }

    /// Records the current services until the future is dropped.
    pub async fn record_services(&mut self) -> Infallible {
        let mut schedule = SaveSchedule::start();
        loop {
            self.restore_services().await;
            sleep_until(schedule.next_save).await;
            self.run_due_work(&mut schedule).await;
        }
    }

    /// Sends the stored state to each poll task that has not received it.
    pub async fn restore_services(&mut self) {
        let pending: Vec<_> = self
            .services
            .iter_mut()
            .filter(|service| service.stored.is_none())
            .collect();
        if pending.is_empty() {
            return;
        }
        let endpoints: Vec<_> = pending
            .iter()
            .map(|service| &service.handle.service.endpoint)
            .collect();
        let Ok(loaded) = self
            .store
            .load_services(&endpoints, read_local_time())
            .await
        else {
            // The tasks wait briefly for a first message.
            for service in pending {
                service.handle.restore(StoredService::default());
            }
            return;
        };
        for (service, stored) in pending.into_iter().zip(loaded) {
            service.handle.restore(stored.clone());
            service.stored = Some(Arc::new(stored));
        }
    }

    /// Saves and runs the maintenance, for a command that is about to exit.
    pub async fn finish(mut self) {
        let updates = self.collect_updates();
        self.services.clear();
        if !updates.is_empty() && self.store.save_services(updates).await.is_ok() {
            let _ = self.store.run_maintenance(read_local_time()).await;
        }
    }

    async fn run_due_work(&mut self, schedule: &mut SaveSchedule) {
        let now = Instant::now();
        schedule.interval = (2 * schedule.interval).min(MAX_SAVE_INTERVAL);
        schedule.next_save = now + schedule.interval;
        self.save_services().await;
        self.refresh_baselines().await;
        if now >= schedule.next_maintenance {
            schedule.next_maintenance = now + MAINTENANCE_INTERVAL;
            let _ = self.store.run_maintenance(read_local_time()).await;
        }
    }

    async fn save_services(&mut self) {
        let updates = self.collect_updates();
        if !updates.is_empty()
            && let Ok(saved) = self.store.save_services(updates).await
        {
            let loaded = self
                .services
                .iter_mut()
                .filter_map(|service| service.stored.as_mut());
            for (stored, saved) in loaded.zip(saved) {
                *stored = Arc::new(saved);
            }
        }
    }

    /// One update for each service that has been loaded, in order.
    fn collect_updates(&self) -> Vec<ServiceUpdate> {
        let create_update = |service: &RecordedService| {
            let state = service.handle.get_state();
            Some(ServiceUpdate::new(
                &service.handle.service,
                self.retention,
                service.stored.clone()?,
                &state.snapshot,
                state.history.clone(),
                state.now(),
            ))
        };
        self.services.iter().filter_map(create_update).collect()
    }

    /// Loads the baselines of each service whose window has changed.
    async fn refresh_baselines(&mut self) {
        let outdated: Vec<_> = self
            .services
            .iter_mut()
            .filter_map(|service| {
                service
                    .find_day_without_baselines()
                    .map(|day| (service, day))
            })
            .collect();
        let requests: Vec<_> = outdated
            .iter()
            .map(|(service, day)| (&service.handle.service.endpoint, *day))
            .collect();
        if !requests.is_empty()
            && let Ok(loaded) = self.store.load_baselines(&requests).await
        {
            for ((service, day), baselines) in outdated.into_iter().zip(loaded) {
                service.baseline_day = Some(day);
                let history = UsageHistory {
                    indexer_baselines: Arc::new(baselines),
                    ..UsageHistory::default()
                };
                service.handle.restore(StoredService {
                    indexers: Vec::new(),
                    history: Arc::new(history),
                });
            }
        }
    }

    fn has_service_outside(&self, handles: &[ServiceHandle]) -> bool {
        let is_kept =
            |service: &RecordedService| handles.iter().any(|handle| service.has_handle(handle));
        !self.services.iter().all(is_kept)
    }

    fn replace_services(&mut self, handles: &[ServiceHandle]) {
        let mut previous = std::mem::take(&mut self.services);
        for handle in handles {
            self.services.push(
                match previous
                    .iter()
                    .position(|service| service.has_handle(handle))
                {
                    Some(index) => previous.swap_remove(index),
                    None => RecordedService {
                        handle: handle.clone(),
                        stored: None,
                        baseline_day: None,
                    },
                },
            );
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let updates = self.collect_updates();
        if !updates.is_empty() && self.store.path().is_some() {
            self.store.save_services_blocking(updates, SHUTDOWN_TIMEOUT);
        }
    }
}

impl RecordedService {
    /// A restarted poll task has a new handle.
    fn has_handle(&self, handle: &ServiceHandle) -> bool {
        self.handle.state.same_channel(&handle.state)
    }

    fn find_day_without_baselines(&self) -> Option<Time> {
        let history = &self.handle.get_state().history;
        let day = history.last_reading?.window.start;
        let loaded_days = [self.baseline_day, history.indexer_baselines.window_start];
        (self.stored.is_some() && !loaded_days.contains(&Some(day))).then_some(day)
    }
}

struct SaveSchedule {
    interval: Duration,
    next_save: Instant,
    next_maintenance: Instant,
}

impl SaveSchedule {
    fn start() -> Self {
        let now = Instant::now();
        Self {
            interval: MIN_SAVE_INTERVAL,
            next_save: now + MIN_SAVE_INTERVAL,
            next_maintenance: now + FIRST_MAINTENANCE_DELAY,
        }
    }
}

fn read_local_time() -> Time {
    Clock::default().now().time
}
