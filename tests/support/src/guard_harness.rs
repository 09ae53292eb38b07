//! Runs the guard's decision against a simulated service, without HTTP.

use std::sync::Arc;
use std::time::Duration;

use azure_search_exporter::control::{GuardDecision, GuardRecord, decide_guard_actions};
use azure_search_exporter::model::Schedule;
use azure_search_exporter::plan::PlanTarget;
use azure_search_exporter::service::{GuardInactiveReason, ServiceState};
use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::store::ChangeRequest;
use azure_search_exporter::time::DAY;

use super::plans::set_schedule;
use super::snapshots::take_snapshot;

#[derive(Clone)]
pub struct GuardHarness {
    pub state: ServiceState,
    pub target: PlanTarget,
    /// The current day's postponements.
    pub records: Vec<GuardRecord>,
    changes: Vec<ChangeRequest>,
}

impl GuardHarness {
    /// The caller must call [`Self::run_once`] at least once per `poll_interval`.
    pub fn new(target: PlanTarget, poll_interval: Duration) -> Self {
        let mut state = ServiceState::default();
        state.health.interval = poll_interval;
        Self {
            state,
            target,
            records: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// Reads every indexer, as a poller that is up to date would have.
    pub fn poll_service(&mut self, service: &SimulatedService) {
        let now = service.now();
        let mut snapshot = take_snapshot(service);
        for indexer in &mut snapshot.indexers {
            if let Some(previous) = self.state.snapshot.find_indexer(indexer.name()) {
                let mut merged = previous.clone();
                let indexer = Arc::make_mut(indexer);
                merged.status = indexer.status.take();
                merged.update_definition(indexer.definition.clone(), Some(now));
                *indexer = merged;
            }
        }
        self.state.snapshot = snapshot;
        self.state.health.last_success = Some(now);
        self.state.renew_forecast(now, self.target.risk_threshold);
    }

    /// Polls, decides and applies the decision.
    pub fn run_once(
        &mut self,
        service: &mut SimulatedService,
    ) -> Result<GuardDecision, GuardInactiveReason> {
        let now = service.now();
        if self
            .records
            .first()
            .is_some_and(|record| record.postponement.postponed_time < now.floor(DAY))
        {
            self.records.clear();
            self.changes.clear();
        }
        self.poll_service(service);
        // A simulated event can replace a postponed schedule, or delete the indexer.
        for record in self
            .records
            .iter_mut()
            .filter(|record| record.restored_at.is_none())
        {
            let schedule = service
                .find_indexer(&record.postponement.name)
                .and_then(|indexer| indexer.spec().schedule);
            if schedule.is_none_or(|schedule| schedule.start != record.postponement.next_run_time) {
                record.restored_at = Some(now);
            }
        }
        let decision = decide_guard_actions(&self.state, &self.target, &self.records, now)?;
        for change in &decision.postpone {
            set_schedule(service, &change.indexer, change.schedule.parse().unwrap());
            self.records.extend(GuardRecord::from_change(change, now));
            self.changes.push(change.clone());
        }
        for name in &decision.restore {
            let index = self
                .changes
                .iter()
                .rposition(|change| change.indexer == *name)
                .unwrap();
            let previous_schedule: Schedule =
                self.changes[index].previous_schedule.parse().unwrap();
            set_schedule(service, name, previous_schedule);
            self.records[index].restored_at = Some(now);
        }
        Ok(decision)
    }
}
