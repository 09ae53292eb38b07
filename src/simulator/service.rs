//! A discrete-event simulation of one search service.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use fastrand::Rng;

use super::indexer::{HISTORY_CAPACITY, RunAdmission};
use super::usage::UsageLedger;
use super::{
    ChargingMode, FailureMode, IndexerSpec, RuntimeCounters, SimulatedIndexer, SimulatedRun,
    SimulatedSchedule, SimulatorOptions,
};
use crate::time::{DAY, Time};

/// The most days that are simulated to fill an indexer's execution history.
const MAX_WARM_UP_DAYS: f64 = 60.0;
/// The warm-up is longer than a full history by this factor, because slots can be skipped.
const WARM_UP_MARGIN: f64 = 1.3;

#[derive(Clone, Debug, PartialEq)]
pub struct FinishedRun {
    pub indexer: String,
    pub run: SimulatedRun,
}

/// The simulation is deterministic, so a clone can compute a counterfactual of the original.
#[derive(Clone, Debug)]
pub struct SimulatedService {
    options: SimulatorOptions,
    now: Time,
    /// Generates the seed of each indexer.
    seed_rng: Rng,
    /// Each indexer's index in `indexers`.
    ids_by_name: BTreeMap<String, usize>,
    /// `None` is the slot of a deleted indexer, and is reused.
    indexers: Vec<Option<SimulatedIndexer>>,
    /// Event times with indexer IDs, earliest first. A stale entry is ignored when it is popped.
    event_queue: BinaryHeap<Reverse<(Time, usize)>>,
    ledger: UsageLedger,
    is_quota_enforced: bool,
    is_exhausted: bool,
    exhausted_at: Option<Time>,
    concurrency: usize,
    peak_concurrency: usize,
    finished_runs: Option<Vec<FinishedRun>>,
}

impl SimulatedService {
    /// At `start` every indexer has a full history, and usage has been charged since 00:00 UTC.
    pub fn new(
        options: SimulatorOptions,
        seed: u64,
        start: Time,
        specs: impl IntoIterator<Item = IndexerSpec>,
    ) -> Self {
        let window_start = (start - options.reset_lag).floor(DAY);
        let mut specs: Vec<_> = specs
            .into_iter()
            .map(|spec| {
                let warm_up_days = WARM_UP_MARGIN * HISTORY_CAPACITY as f64 / spec.runs_per_day();
                (
                    window_start - warm_up_days.min(MAX_WARM_UP_DAYS) * DAY,
                    spec,
                )
            })
            .collect();
        specs.sort_by_key(|(created_at, _)| *created_at);
        let now = specs
            .first()
            .map_or(window_start, |(created_at, _)| *created_at)
            - DAY;
        let mut service = Self {
            options,
            now,
            seed_rng: Rng::with_seed(seed),
            ids_by_name: BTreeMap::new(),
            indexers: Vec::new(),
            event_queue: BinaryHeap::new(),
            ledger: UsageLedger::new(now.floor(DAY)),
            is_quota_enforced: false,
            is_exhausted: false,
            exhausted_at: None,
            concurrency: 0,
            peak_concurrency: 0,
            finished_runs: None,
        };
        for (created_at, spec) in specs {
            service.advance_to(created_at);
            service.insert_indexer(spec, 0.0);
        }
        service.advance_to(window_start + service.options.reset_lag);
        service.enable_quota_enforcement();
        service.advance_to(start);
        service.take_peak_concurrency();
        service
    }

    pub fn advance(&mut self, seconds: f64) {
        self.advance_to(self.now + seconds);
    }

    /// Processes every event up to and including `time`. Does nothing if `time` is in the past.
    pub fn advance_to(&mut self, time: Time) {
        loop {
            let reset_time = self.ledger.window_start() + (DAY + self.options.reset_lag);
            let event_time = self.event_queue.peek().map(|Reverse((time, _))| *time);
            let limit = self.options.tier.limit().filter(|_| !self.is_exhausted);
            let exhaustion_time = limit.and_then(|limit| {
                self.ledger
                    .predict_exhaustion(limit, self.now, self.options.charging)
            });
            let next_time = event_time
                .into_iter()
                .chain(exhaustion_time)
                .fold(reset_time, Time::min);
            if next_time > time {
                break;
            }
            self.now = next_time;
            if next_time == reset_time {
                self.ledger = self
                    .ledger
                    .open_next_window(next_time, self.options.midnight);
                self.exhausted_at = None;
            } else if event_time == Some(next_time)
                && let Some(Reverse((_, id))) = self.event_queue.pop()
            {
                self.handle_event(id);
            }
            self.check_quota();
        }
        self.now = self.now.max(time);
    }

    /// Stops rejecting and cancelling runs, so that [`Self::used_seconds`] is the demand.
    pub fn disable_quota_enforcement(&mut self) {
        self.is_quota_enforced = false;
    }

    fn enable_quota_enforcement(&mut self) {
        self.is_quota_enforced = true;
        // If the quota is already exhausted, this makes `check_quota` cancel the active runs.
        self.is_exhausted = false;
        self.check_quota();
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn options(&self) -> &SimulatorOptions {
        &self.options
    }

    /// Sorted by name.
    pub fn indexers(&self) -> impl ExactSizeIterator<Item = &SimulatedIndexer> {
        self.ids_by_name.values().map(|&id| {
            self.indexers[id]
                .as_ref()
                .expect("every ID in ids_by_name has an indexer")
        })
    }

    pub fn find_indexer(&self, name: &str) -> Option<&SimulatedIndexer> {
        self.indexers[*self.ids_by_name.get(name)?].as_ref()
    }

    /// The true usage of this window, including seconds that have not been charged yet.
    /// [`Self::get_runtime`] returns what the API reports.
    pub fn used_seconds(&self) -> f64 {
        self.ledger.get_used_seconds(self.now)
    }

    pub fn remaining_seconds(&self) -> Option<f64> {
        let limit = self.options.tier.limit()?;
        Some((limit - self.used_seconds()).max(0.0))
    }

    pub fn get_indexer_used_seconds(&self, name: &str) -> Option<f64> {
        let id = *self.ids_by_name.get(name)?;
        let charging = ChargingMode::Continuous;
        Some(
            self.ledger
                .get_indexer_charged_seconds(id, self.now, charging),
        )
    }

    /// When this window's counters reached the limit, whether or not the quota is enforced.
    pub fn exhausted_at(&self) -> Option<Time> {
        self.exhausted_at
    }

    pub fn get_runtime(&self) -> RuntimeCounters {
        self.ledger.get_counters(None, self.now, &self.options)
    }

    pub fn get_indexer_runtime(&self, name: &str) -> Option<RuntimeCounters> {
        let id = *self.ids_by_name.get(name)?;
        Some(self.ledger.get_counters(Some(id), self.now, &self.options))
    }

    /// The number of runs in progress.
    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// Returns the maximum concurrency since the previous call, or since `start`.
    pub fn take_peak_concurrency(&mut self) -> usize {
        std::mem::replace(&mut self.peak_concurrency, self.concurrency)
    }

    /// Returns the runs that finished since the previous call. Recording starts with the first
    /// call, so that the list does not grow in a service that is never drained.
    pub fn drain_finished(&mut self) -> Vec<FinishedRun> {
        self.finished_runs.replace(Vec::new()).unwrap_or_default()
    }

    /// The indexer has no history, and its first run indexes its whole corpus.
    pub fn add_indexer(&mut self, spec: IndexerSpec) {
        let backlog = spec.corpus_size;
        self.insert_indexer(spec, backlog);
    }

    pub fn delete_indexer(&mut self, name: &str) {
        let id = self.get_id(name);
        self.ids_by_name.remove(name);
        if self.indexers[id]
            .take()
            .is_some_and(|indexer| indexer.is_running())
        {
            self.concurrency -= 1;
        }
        self.ledger.remove_indexer(id, self.now, &self.options);
        self.check_quota();
    }

    /// Does nothing while a run is in progress.
    pub fn run_now(&mut self, name: &str) {
        self.start_run(self.get_id(name));
    }

    /// Ends any run in progress. The next run indexes the whole corpus.
    pub fn reset_indexer(&mut self, name: &str) {
        self.finish_run(self.get_id(name));
        self.update_indexer(name, SimulatedIndexer::reset_state);
    }

    /// `edit` may change any field except `name`. A run in progress is not affected.
    pub fn edit_indexer(&mut self, name: &str, edit: impl FnOnce(&mut IndexerSpec)) {
        let rewrites_start = self.options.rewrites_start_on_enable;
        let obeys_future_start = self.options.obeys_future_start;
        let edit_spec = |spec: &mut IndexerSpec| {
            let previous_schedule = spec.schedule;
            edit(spec);
            spec.ignores_future_start |= !obeys_future_start && spec.schedule != previous_schedule;
        };
        self.update_indexer(name, |indexer, now| {
            indexer.edit_spec(now, edit_spec);
            if rewrites_start {
                indexer.rewrite_start_time();
            }
        });
    }

    pub fn set_disabled(&mut self, name: &str, disabled: bool) {
        self.edit_indexer(name, |spec| spec.disabled = disabled);
    }

    pub fn reschedule_indexer(&mut self, name: &str, schedule: Option<SimulatedSchedule>) {
        self.edit_indexer(name, |spec| spec.schedule = schedule);
    }

    pub fn set_failure(&mut self, name: &str, failure: Option<FailureMode>) {
        self.edit_indexer(name, |spec| spec.failure = failure);
    }

    /// Multiplies the duration of future runs by `factor`, for the indexers that match
    /// `predicate`. A `factor` of 1 ends the slowdown.
    pub fn set_slowdown(&mut self, factor: f64, predicate: impl Fn(&IndexerSpec) -> bool) {
        let names: Vec<_> = self
            .indexers()
            .map(SimulatedIndexer::spec)
            .filter(|spec| predicate(spec))
            .map(|spec| spec.name.clone())
            .collect();
        for name in names {
            self.edit_indexer(&name, |spec| spec.slowdown = factor);
        }
    }

    fn get_id(&self, name: &str) -> usize {
        *self
            .ids_by_name
            .get(name)
            .unwrap_or_else(|| panic!("indexer {name} does not exist"))
    }

    /// Returns the index of a free slot in `indexers`.
    fn allocate_id(&mut self) -> usize {
        if self.ids_by_name.len() < self.indexers.len()
            && let Some(id) = self.indexers.iter().position(Option::is_none)
        {
            return id;
        }
        self.indexers.push(None);
        self.indexers.len() - 1
    }

    fn insert_indexer(&mut self, spec: IndexerSpec, backlog: f64) {
        let id = self.allocate_id();
        let previous_id = self.ids_by_name.insert(spec.name.clone(), id);
        assert!(
            previous_id.is_none(),
            "indexer {} already exists",
            spec.name
        );
        let seed = self.seed_rng.u64(..);
        self.indexers[id] = Some(SimulatedIndexer::new(spec, seed, self.now, backlog));
        self.schedule_event(id);
    }

    fn update_indexer(&mut self, name: &str, update: impl FnOnce(&mut SimulatedIndexer, Time)) {
        let id = self.get_id(name);
        let indexer = self.indexers[id]
            .as_mut()
            .expect("every ID in ids_by_name has an indexer");
        update(indexer, self.now);
        self.schedule_event(id);
    }

    /// Adds the next event of the indexer `id` to the queue.
    fn schedule_event(&mut self, id: usize) {
        if let Some(indexer) = &self.indexers[id]
            && let Some(time) = indexer.next_event_time()
        {
            self.event_queue.push(Reverse((time, id)));
        }
    }

    fn handle_event(&mut self, id: usize) {
        let Some(indexer) = &self.indexers[id] else {
            return;
        };
        if indexer.next_event_time() != Some(self.now) {
            return;
        }
        if indexer.is_running() {
            self.finish_run(id);
        } else {
            self.start_run(id);
        }
    }

    fn start_run(&mut self, id: usize) {
        let Some(indexer) = self.indexers[id]
            .as_mut()
            .filter(|indexer| !indexer.is_running())
        else {
            return;
        };
        let admission = if self.is_exhausted && self.is_quota_enforced {
            RunAdmission::Rejected
        } else {
            RunAdmission::Accepted
        };
        indexer.start_run(self.now, admission);
        self.ledger.open_run(id, self.now);
        self.concurrency += 1;
        match admission {
            RunAdmission::Rejected => self.finish_run(id),
            RunAdmission::Accepted => {
                self.peak_concurrency = self.peak_concurrency.max(self.concurrency);
                self.schedule_event(id);
            }
        }
    }

    fn finish_run(&mut self, id: usize) {
        let Some(indexer) = self.indexers[id].as_mut() else {
            return;
        };
        let Some(run) = indexer.finish_run(self.now, &self.options) else {
            return;
        };
        if let Some(finished_runs) = &mut self.finished_runs {
            finished_runs.push(FinishedRun {
                indexer: indexer.spec.name.clone(),
                run,
            });
        }
        self.ledger.close_run(id, self.now, self.options.rounding);
        self.concurrency -= 1;
        self.schedule_event(id);
    }

    /// Updates `is_exhausted`, and cancels the active runs when it becomes true.
    fn check_quota(&mut self) {
        let SimulatorOptions { tier, charging, .. } = self.options;
        let was_exhausted = self.is_exhausted;
        self.is_exhausted = tier
            .limit()
            .is_some_and(|limit| self.ledger.has_reached_limit(limit, self.now, charging));
        if was_exhausted || !self.is_exhausted {
            return;
        }
        self.exhausted_at.get_or_insert(self.now);
        if !self.is_quota_enforced {
            return;
        }
        for id in 0..self.indexers.len() {
            if let Some(indexer) = &mut self.indexers[id]
                && indexer.is_running()
            {
                indexer.cancel_run(self.now);
                self.schedule_event(id);
            }
        }
    }
}
