//! History stores for tests and benchmarks: opening, saving to, and filling with past days.

use std::path::Path;
use std::sync::Arc;

use azure_search_exporter::config::{Authentication, HistoryOptions, Service};
use azure_search_exporter::model::{
    Budget, Indexer, IndexerStatus, Run, RunOutcome, Snapshot, UsageDay, UsageHistory, UsageHour,
    Window,
};
use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::store::{Retention, ServiceUpdate, Store, StoredService, Verification};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use super::snapshots;

/// Beyond these limits the store keeps only totals, so [`fill_store`] writes one run per indexer and day.
const MAX_DETAILED_DAY_COUNT: usize = 37;
const MAX_RUN_COUNT: usize = 3_200_000;

/// Saves and loads one service as a single process does.
pub struct HistoryWriter {
    pub store: Store,
    pub service: Service,
    pub retention: Retention,
    /// The result of the last load or save.
    pub stored: Arc<StoredService>,
}

impl HistoryWriter {
    /// Opens the store in `directory`, and loads the service at `endpoint`.
    pub async fn open(directory: &Path, endpoint: &str) -> Self {
        let options = HistoryOptions {
            state_directory: Some(directory.into()),
            ..HistoryOptions::default()
        };
        let store = Store::open(&options, Verification::AnyFile).await.unwrap();
        let service = Service::new(endpoint.parse().unwrap(), Authentication::Entra);
        let mut loaded = store
            .load_services(&[&service.endpoint], Time::EPOCH)
            .await
            .unwrap();
        Self {
            store,
            service,
            retention: Retention::Exactly(options.retention_days),
            stored: Arc::new(loaded.remove(0)),
        }
    }

    pub async fn save(&mut self, snapshot: &Snapshot, history: Arc<UsageHistory>, now: Time) {
        let update = ServiceUpdate::new(
            &self.service,
            self.retention,
            self.stored.clone(),
            snapshot,
            history,
            now,
        );
        self.stored = Arc::new(
            self.store
                .save_services(vec![update])
                .await
                .unwrap()
                .remove(0),
        );
    }

    /// Records `snapshot` in the history, as a poll does, and saves both.
    pub async fn record_snapshot(&mut self, snapshot: &Snapshot, now: Time) {
        let mut history = UsageHistory::clone(&self.stored.history);
        if let Some(budget) = snapshot.compute_budget(now) {
            history.record_budget(budget);
        }
        history.last_successes.update(snapshot);
        self.save(snapshot, Arc::new(history), now).await;
    }

    pub async fn record_service(&mut self, service: &SimulatedService) {
        self.record_snapshot(&snapshots::take_snapshot(service), service.now())
            .await;
    }
}

/// Fills the store in `directory` as if `serve` had polled each service at its endpoint for `day_count` days until now.
/// Before its oldest simulated run, each indexer runs at its mean spacing and duration.
pub async fn fill_store(directory: &Path, services: &[(&str, &SimulatedService)], day_count: u32) {
    let mut sources = Vec::new();
    for &(endpoint, service) in services {
        let writer = HistoryWriter::open(directory, endpoint).await;
        sources.push((writer, service, snapshots::take_snapshot(service)));
    }
    let store = sources[0].0.store.clone();
    let now = services[0].1.now();
    let get_window = |age: u32| {
        let start = now.floor(DAY) - f64::from(age) * DAY;
        Window {
            start,
            end: start + DAY,
        }
    };
    let runs_per_day: usize = (sources.iter())
        .flat_map(|(_, _, current)| &current.indexers)
        .map(|indexer| list_past_runs(indexer, get_window(1)).len())
        .sum();
    let detailed_day_count = (MAX_RUN_COUNT / runs_per_day.max(1)).clamp(2, MAX_DETAILED_DAY_COUNT);
    for age in (1..=day_count).rev() {
        let window = get_window(age);
        for (writer, service, current) in &mut sources {
            let (mut indexers, used_seconds) = build_past_indexers(current, window);
            if age as usize > detailed_day_count {
                indexers.iter_mut().for_each(merge_runs);
            }
            let snapshot = Snapshot {
                indexers: indexers.into_iter().map(Arc::new).collect(),
                initial_scan_complete: true,
                ..Snapshot::default()
            };
            let history = build_day_history(window, used_seconds, service.options().tier.limit());
            writer
                .save(&snapshot, Arc::new(history), window.end - MINUTE)
                .await;
        }
        if age % 10 == 0 {
            store.run_maintenance(window.end).await.unwrap();
        }
    }
    for (writer, service, _) in &mut sources {
        writer.record_service(service).await;
    }
    store.run_maintenance(now).await.unwrap();
}

/// Returns the indexers of `current` as they were at the end of `window`, and the seconds that they used in it.
fn build_past_indexers(current: &Snapshot, window: Window) -> (Vec<Indexer>, f64) {
    let mut used_seconds = 0.0;
    let mut indexers = Vec::new();
    for indexer in &current.indexers {
        let runs = list_past_runs(indexer, window);
        used_seconds += runs.iter().filter_map(Run::seconds).sum::<f64>();
        let status = indexer.status.clone().map(|status| IndexerStatus {
            read_at: window.end - MINUTE,
            executing: false,
            usage: None,
            runs: runs.into(),
            ..status
        });
        indexers.push(Indexer::new(indexer.definition.clone(), status));
    }
    (indexers, used_seconds)
}

/// Replaces the runs by one of the same total duration, from the start of their day.
fn merge_runs(indexer: &mut Indexer) {
    if let Some(status) = &mut indexer.status
        && let Some(run) = status.runs.first()
    {
        let start = run.start.floor(DAY);
        let end = start + status.runs.iter().filter_map(Run::seconds).sum::<f64>();
        status.runs = [Run::new(start, Some(end), RunOutcome::Success, None)].into();
    }
}

/// The finished runs that start in `window`, newest first.
fn list_past_runs(indexer: &Indexer, window: Window) -> Vec<Run> {
    let known: Vec<Run> = indexer.iter_finished_runs().copied().collect();
    let mut runs: Vec<_> = known
        .iter()
        .copied()
        .filter(|run| (window.start..window.end).contains(&run.start))
        .collect();
    if let [newest, .., oldest] = known[..] {
        let spacing = ((newest.start - oldest.start) / (known.len() - 1) as f64).max(MINUTE);
        let seconds = known.iter().filter_map(Run::seconds).sum::<f64>() / known.len() as f64;
        let first_index = ((oldest.start - window.end) / spacing).floor().max(0.0) as u32 + 1;
        let starts = (first_index..).map(|index| oldest.start - f64::from(index) * spacing);
        for start in starts.take_while(|&start| start >= window.start) {
            runs.push(Run::new(
                start,
                Some(start + seconds),
                RunOutcome::Success,
                oldest.item_count(),
            ));
        }
    }
    runs
}

fn build_day_history(window: Window, used_seconds: f64, limit: Option<f64>) -> UsageHistory {
    let hour = UsageHour {
        used_seconds: (used_seconds / 24.0) as f32,
        observed_seconds: HOUR as f32,
        ..UsageHour::default()
    };
    let mut history = UsageHistory::default();
    history.merge_day(UsageDay {
        used_seconds: Some(used_seconds as f32),
        limit_seconds: limit.map(|seconds| seconds as f32),
        hours: [hour; 24],
        ..UsageDay::new(window.start)
    });
    history.last_reading = Some(Budget {
        window,
        used: Some(used_seconds),
        remaining: limit.map(|limit| (limit - used_seconds).max(0.0)),
        limit,
        read_at: window.end - MINUTE,
    });
    history
}
