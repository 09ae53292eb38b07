//! One service's guard: it decides after each forecast. With the guard off, it only looks for ineffective
//! postponements.

use std::sync::Arc;
use std::time::Duration;

use crate::azure::TokenCache;
use crate::config::GuardMode;
use crate::control::{
    ChangeError, GuardDecision, GuardRecord, decide_guard_actions, list_ineffective_indexers,
};
use crate::format::escape_control_characters;
use crate::model::Window;
use crate::plan::{PlanTarget, is_postponed};
use crate::poll::{Fleet, ServiceHandle};
use crate::service::{GuardState, ServiceState};
use crate::store::{ChangeKind, JournalEntry, Store};
use crate::time::{MINUTE, Time};

/// The guard decides after each new forecast, and at least this often, so that it notices stale data.
const MAX_DECISION_INTERVAL: Duration = Duration::from_mins(1);
/// The indexer list normally shows a write within this many seconds. If it does not, somebody has reverted it.
const LIST_LAG_SECONDS: f64 = 10.0 * MINUTE;

pub(super) struct GuardTask {
    pub handle: ServiceHandle,
    pub store: Store,
    pub token_cache: Option<Arc<TokenCache>>,
    pub request_timeout: Duration,
    /// Escaped for logs.
    pub service_name: String,
    /// Its exclusions last for one window.
    pub target: PlanTarget,
    window: Option<Window>,
    /// The postponements in `window`. With `enforce` they come from the journal, and so survive a restart.
    pub records: Vec<GuardRecord>,
    pub published: GuardState,
}

impl GuardTask {
    pub(super) fn new(handle: ServiceHandle, fleet: &Fleet) -> Self {
        let write_counts = handle.get_state().guard.write_counts.clone();
        Self {
            service_name: escape_control_characters(&handle.service.name),
            target: PlanTarget::new(&handle.service, fleet.settings.polling.risk_threshold),
            window: None,
            records: Vec::new(),
            published: GuardState {
                write_counts,
                ..GuardState::default()
            },
            handle,
            store: fleet.store.clone(),
            token_cache: fleet.token_cache.clone(),
            request_timeout: fleet.settings.polling.request_timeout,
        }
    }

    fn mode(&self) -> GuardMode {
        self.target.options.guard.mode
    }

    pub(super) async fn run(mut self) {
        let mut state_receiver = self.handle.state.clone();
        let get_revision = |state: &ServiceState| {
            (
                state.health.poll_count,
                state
                    .latest_forecast
                    .as_ref()
                    .map(|forecast| forecast.computed_at),
            )
        };
        loop {
            let state = self.handle.get_state();
            let revision = get_revision(&state);
            self.evaluate_state(state).await;
            self.publish_state();
            let change = state_receiver.wait_for(|state| get_revision(state) != revision);
            if let Ok(Err(_)) = tokio::time::timeout(MAX_DECISION_INTERVAL, change).await {
                return;
            }
        }
    }

    async fn evaluate_state(&mut self, state: Arc<ServiceState>) {
        let now = state.now();
        let window = state
            .snapshot
            .compute_budget(now)
            .map(|budget| budget.window);
        // A failed poll hides the window, but does not end it.
        let window = window.or(self.window.filter(|window| window.contains(now)));
        if window != self.window {
            self.window = window;
            self.records.clear();
            self.target.excluded_indexers.clear();
        }
        let entries = self.load_entries(&state).await;
        self.update_ineffective(list_ineffective_indexers(
            &state.snapshot,
            entries.as_deref().unwrap_or_default(),
            now,
        ));
        match (self.mode(), entries) {
            (GuardMode::Off, _) => return,
            (GuardMode::DryRun, _) => {}
            (GuardMode::Enforce, Ok(entries)) => {
                self.records = build_records(&entries, &state, now)
            }
            (GuardMode::Enforce, Err(error)) => {
                self.published.shortfall_seconds = None;
                self.record_failure(&error);
                return;
            }
        }
        let decision = self.decide_actions(state.clone(), now).await;
        if self.mode() == GuardMode::Enforce {
            self.write_decision(decision, &state).await;
        } else {
            self.record_dry_run(decision, now);
        }
    }

    /// Returns the journal entries of the current window, if anything depends on them.
    async fn load_entries(&self, state: &ServiceState) -> Result<Vec<JournalEntry>, ChangeError> {
        let is_enforcing = self.mode() == GuardMode::Enforce;
        if is_enforcing && self.store.path().is_none() {
            return Err(ChangeError::NoPersistentStore);
        }
        let has_postponements = |window| {
            state
                .snapshot
                .indexers
                .iter()
                .any(|indexer| is_postponed(indexer, window))
        };
        let Some(window) = self
            .window
            .filter(|&window| is_enforcing || has_postponements(window))
        else {
            return Ok(Vec::new());
        };
        Ok(self
            .store
            .list_changes_since(self.target.endpoint.clone(), window.start)
            .await?)
    }

    fn update_ineffective(&mut self, indexers: Vec<Arc<str>>) {
        // Both lists are sorted by name.
        for name in indexers.iter().filter(|name| {
            self.published
                .ineffective_indexers
                .binary_search(name)
                .is_err()
        }) {
            tracing::error!(
                search_service = self.service_name,
                indexer = escape_control_characters(name),
                "postponing has no effect: the indexer still runs on schedule; disable it in Azure instead"
            );
        }
        self.published.ineffective_indexers = indexers;
    }

    /// Returns an empty decision while the guard is inactive.
    async fn decide_actions(&mut self, state: Arc<ServiceState>, now: Time) -> GuardDecision {
        let target = self.target.clone();
        let records = self.records.clone();
        // Matching thousands of indexers against the policies would delay probes on the I/O thread.
        let task = tokio::task::spawn_blocking(move || {
            decide_guard_actions(&state, &target, &records, now)
        });
        let result = task.await.expect("the decision does not panic");
        self.published.inactive_reason = result.as_ref().err().copied();
        let previous_shortfall = self.published.shortfall_seconds.unwrap_or(0.0);
        self.published.shortfall_seconds = result
            .as_ref()
            .ok()
            .map(|decision| decision.shortfall_seconds.round());
        if previous_shortfall == 0.0 && self.published.shortfall_seconds > Some(0.0) {
            tracing::warn!(
                search_service = self.service_name,
                shortfall_seconds = self.published.shortfall_seconds,
                "the guard cannot postpone enough to reach the reset"
            );
        }
        result.unwrap_or_default()
    }

    fn record_dry_run(&mut self, decision: GuardDecision, now: Time) {
        for change in &decision.postpone {
            self.log_action(
                "guard would postpone an indexer until the reset (dry run)",
                &change.indexer,
            );
            self.records.extend(GuardRecord::from_change(change, now));
        }
        for name in &decision.restore {
            self.log_action("guard would restore an indexer's schedule (dry run)", name);
            self.mark_restored(name, now);
        }
    }

    pub(super) fn mark_restored(&mut self, name: &str, now: Time) {
        let record = self
            .records
            .iter_mut()
            .rfind(|record| &*record.postponement.name == name);
        if let Some(record) = record {
            record.restored_at = Some(now);
        }
    }

    pub(super) fn log_action(&self, message: &str, indexer_name: &str) {
        tracing::info!(
            search_service = self.service_name,
            indexer = escape_control_characters(indexer_name),
            "{message}"
        );
    }

    pub(super) fn publish_state(&mut self) {
        let active_records = self
            .records
            .iter()
            .filter(|record| record.restored_at.is_none());
        self.published.postponed = active_records
            .map(|record| record.postponement.clone())
            .collect();
        self.published.postponed.sort_by(|a, b| a.name.cmp(&b.name));
        self.handle.publish_guard_state(&self.published);
    }
}

/// Reconciles the guard's journal `entries` of the current window with what the indexer list shows.
fn build_records(entries: &[JournalEntry], state: &ServiceState, now: Time) -> Vec<GuardRecord> {
    let window = state
        .snapshot
        .compute_budget(now)
        .map(|budget| budget.window);
    let build_record = |entry: &JournalEntry| {
        let indexer = state.snapshot.find_indexer(&entry.change.indexer);
        // Without current readings, the journal is all that is known.
        let is_listed = window.map_or(entry.is_confirmed, |window| {
            indexer.is_some_and(|indexer| is_postponed(indexer, window))
        });
        if !entry.is_confirmed && !is_listed {
            return None;
        }
        let is_reverted = !is_listed && now - entry.created_at > LIST_LAG_SECONDS;
        Some(GuardRecord {
            restored_at: entry.closed_at.or(is_reverted.then_some(now)),
            ..GuardRecord::from_change(&entry.change, entry.created_at)?
        })
    };
    let own_entries = entries
        .iter()
        .filter(|entry| entry.change.kind == ChangeKind::GuardPostponement);
    own_entries.filter_map(build_record).collect()
}
