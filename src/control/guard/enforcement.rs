//! Writes the guard's decisions to Azure, and records their outcomes.

use std::sync::Arc;

use super::task::GuardTask;
use crate::control::{
    ChangeError, GuardDecision, GuardRecord, RestorationStep, ScheduleWriter, WriteOutcome,
    list_restorations,
};
use crate::forecast::{Forecast, RiskLevel};
use crate::format::escape_control_characters;
use crate::service::{GuardAction, GuardWriteFailure, GuardWriteOutcome, ServiceState};
use crate::store::ChangeKind;

impl GuardTask {
    pub(super) async fn write_decision(&mut self, decision: GuardDecision, state: &ServiceState) {
        let mut writer = ScheduleWriter::new(
            &self.handle.service,
            self.token_cache.clone(),
            self.request_timeout,
            state.clock,
            self.store.clone(),
        );
        let mut errors = Vec::new();
        let mut has_written = false;
        for change in &decision.postpone {
            match writer.apply_change(change).await {
                Ok(WriteOutcome::Written) => {
                    has_written = true;
                    self.count_write(GuardAction::Postpone, GuardWriteOutcome::Success);
                    self.log_action(
                        "guard postponed an indexer until the reset",
                        &change.indexer,
                    );
                    self.records
                        .extend(GuardRecord::from_change(change, writer.now()));
                }
                // Another guard or `apply` was first, and the indexer list does not show it yet.
                Ok(WriteOutcome::Unchanged) => {}
                Err(error) => {
                    errors.extend(self.handle_error(GuardAction::Postpone, &change.indexer, error))
                }
            }
            self.publish_state();
            if writer.should_stop() {
                break;
            }
        }
        if let Some(error) = writer.knowledge_source_error().filter(|_| has_written) {
            tracing::warn!(
                search_service = self.service_name,
                reason = error.kind.label(),
                "the knowledge sources cannot be listed, so the guard does not skip their indexers"
            );
        }
        for name in &decision.restore {
            match self.restore_indexer(&mut writer, name).await {
                Ok(outcome) => {
                    has_written |= outcome == GuardWriteOutcome::Success;
                    self.count_write(GuardAction::Restore, outcome);
                    self.mark_restored(name, writer.now());
                }
                Err(error) => errors.extend(self.handle_error(GuardAction::Restore, name, error)),
            }
            if writer.should_stop() {
                break;
            }
        }
        // Changes are due only before a run, so a decision with none does not show that writing works again.
        let is_cleared = |failure: &GuardWriteFailure| {
            has_written
                || failure.reason == "store"
                || state.get_forecast(state.now()).is_some_and(is_on_track)
        };
        match errors.last() {
            Some(error) => self.record_failure(error),
            None => {
                _ = self
                    .published
                    .write_failure
                    .take_if(|failure| is_cleared(failure))
            }
        }
    }

    async fn restore_indexer(
        &self,
        writer: &mut ScheduleWriter,
        name: &str,
    ) -> Result<GuardWriteOutcome, ChangeError> {
        let mut entries = self
            .store
            .list_open_indexer_changes(self.target.endpoint.clone(), name.into())
            .await?;
        // Only the guard's own, latest change is undone, never an operator's.
        let own_entry = entries
            .pop()
            .filter(|entry| entry.change.kind == ChangeKind::GuardPostponement);
        let Some(restoration) = list_restorations(own_entry.into_iter().collect(), None).pop()
        else {
            return Ok(GuardWriteOutcome::Skipped);
        };
        if let RestorationStep::Write(_) = writer.restore_schedule(&restoration).await? {
            self.log_action("guard restored an indexer's schedule", name);
            return Ok(GuardWriteOutcome::Success);
        }
        Ok(GuardWriteOutcome::Skipped)
    }

    /// Returns `error` if it is a failure, rather than a reason to leave the indexer alone.
    fn handle_error(
        &mut self,
        action: GuardAction,
        name: &Arc<str>,
        error: ChangeError,
    ) -> Option<ChangeError> {
        let is_failure = error.failure_label().is_some();
        // Others must then be postponed instead. An edit shows in the next list, and another failure may pass.
        if error.is_specific_to_indexer() {
            self.target.excluded_indexers.insert(name.clone());
        }
        tracing::warn!(
            search_service = self.service_name,
            indexer = escape_control_characters(name),
            "guard did not {} an indexer: {error}",
            <&str>::from(action)
        );
        self.count_write(
            action,
            if is_failure {
                GuardWriteOutcome::Failure
            } else {
                GuardWriteOutcome::Skipped
            },
        );
        is_failure.then_some(error)
    }

    pub(super) fn record_failure(&mut self, error: &ChangeError) {
        let reason = error.failure_label().unwrap_or_default();
        let detail = format!("{error}. {}", error.remediation().unwrap_or_default());
        if self
            .published
            .write_failure
            .as_ref()
            .is_none_or(|failure| failure.reason != reason)
        {
            tracing::error!(
                search_service = self.service_name,
                reason,
                "the guard cannot write: {detail}"
            );
        }
        self.published.write_failure = Some(GuardWriteFailure { reason, detail });
    }

    fn count_write(&mut self, action: GuardAction, outcome: GuardWriteOutcome) {
        *self
            .published
            .write_counts
            .entry((action, outcome))
            .or_default() += 1;
    }
}

fn is_on_track(forecast: &Forecast) -> bool {
    forecast
        .risk
        .is_some_and(|risk| risk.level == RiskLevel::OnTrack)
}
