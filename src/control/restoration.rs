//! Decides what undoing journaled changes means for an indexer, given the schedule that it has now.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ChangeError;
use crate::azure::update::ScheduleProperty;
use crate::store::JournalEntry;
use crate::time::{MINUTE, Time};

/// An unconfirmed write may still be in flight for this many seconds, so its entry stays open.
const IN_FLIGHT_SECONDS: f64 = 10.0 * MINUTE;

/// The journaled changes of one indexer that are to be undone.
#[derive(Clone, Debug)]
pub struct Restoration {
    pub indexer: Arc<str>,
    /// The open entries from the oldest selected one on, oldest first.
    entries: Vec<JournalEntry>,
    /// `None` selects every entry.
    change_set: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RestorationStep {
    Write(ScheduleProperty),
    /// The change was never applied, or has been undone.
    AlreadyRestored,
    /// Somebody has replaced the schedule or deleted the indexer since.
    Superseded,
}

/// Groups a service's `open_entries`, oldest first, by indexer. A `change_set` selects only the indexers in that set.
pub fn list_restorations(
    open_entries: Vec<JournalEntry>,
    change_set: Option<i64>,
) -> Vec<Restoration> {
    let mut restorations = BTreeMap::<Arc<str>, Restoration>::new();
    for entry in open_entries {
        let indexer = entry.change.indexer.clone();
        if let Some(restoration) = restorations.get_mut(&indexer) {
            restoration.entries.push(entry);
        } else if change_set.is_none_or(|id| id == entry.change_set) {
            restorations.insert(
                indexer.clone(),
                Restoration {
                    indexer,
                    entries: vec![entry],
                    change_set,
                },
            );
        }
    }
    restorations.into_values().collect()
}

impl Restoration {
    /// Follows the chain of changes back from `current`. An entry is in effect only if the chain reaches it, so a
    /// later edit by somebody else is never overwritten.
    pub fn select_step(
        &self,
        current: Option<&ScheduleProperty>,
        now: Time,
    ) -> Result<RestorationStep, ChangeError> {
        let Some(mut schedule) = current else {
            return Ok(RestorationStep::Superseded);
        };
        let mut is_in_effect = false;
        let mut later_change_set = None;
        for entry in self.entries.iter().rev() {
            if !schedule.is_equivalent(&entry.change.schedule) {
                continue;
            }
            schedule = &entry.change.previous_schedule;
            // A postponement that has expired changed no slot, so nothing is lost by undoing it too.
            let has_expired = entry
                .change
                .parse_resume_time()
                .is_some_and(|time| time <= now);
            if self.is_selected(entry) {
                is_in_effect = true;
            } else if !has_expired {
                later_change_set = later_change_set.or(Some(entry.change_set));
            }
        }
        let is_previous =
            |entry: &JournalEntry| entry.change.previous_schedule.is_equivalent(schedule);
        match later_change_set {
            Some(change_set) if is_in_effect => Err(ChangeError::LaterChange(change_set)),
            None if is_in_effect => Ok(RestorationStep::Write(schedule.clone())),
            _ if self.entries.iter().any(is_previous) => Ok(RestorationStep::AlreadyRestored),
            _ => Ok(RestorationStep::Superseded),
        }
    }

    /// Returns the IDs of the entries that can no longer be in effect once `step` is done.
    pub(super) fn list_closed_entries(&self, step: &RestorationStep, now: Time) -> Vec<i64> {
        let is_closed = |entry: &&JournalEntry| match step {
            RestorationStep::Write(_) => true,
            _ => {
                self.is_selected(entry)
                    && (entry.is_confirmed || now - entry.created_at > IN_FLIGHT_SECONDS)
            }
        };
        self.entries
            .iter()
            .filter(is_closed)
            .map(|entry| entry.id)
            .collect()
    }

    /// The change sets whose entries are selected, oldest first.
    pub fn list_change_sets(&self) -> Vec<i64> {
        self.entries
            .iter()
            .filter(|entry| self.is_selected(entry))
            .map(|entry| entry.change_set)
            .collect()
    }

    fn is_selected(&self, entry: &JournalEntry) -> bool {
        self.change_set.is_none_or(|id| id == entry.change_set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Schedule;
    use crate::store::{ChangeKind, ChangeRequest};
    use crate::time::HOUR;

    /// Hourly, from this hour after the epoch.
    fn build_schedule(start_hour: u32) -> ScheduleProperty {
        Schedule {
            interval: HOUR,
            start: Some(time_at_hour(start_hour)),
        }
        .into()
    }

    fn time_at_hour(hour: u32) -> Time {
        Time::from_unix_seconds(1.8e9 + f64::from(hour) * HOUR)
    }

    /// Set 1 reschedules from hour 0 to hour 1, and set 2 postpones from hour 1 to hour 24.
    fn build_restoration(change_set: Option<i64>) -> Restoration {
        let entries = [
            (1, ChangeKind::Reschedule, 0, 1),
            (2, ChangeKind::Postponement, 1, 24),
        ];
        let entries = entries.map(|(id, kind, from, to)| JournalEntry {
            id,
            change_set: id,
            change: ChangeRequest {
                kind,
                indexer: "a".into(),
                previous_schedule: build_schedule(from),
                schedule: build_schedule(to),
                saved_seconds: 0.0,
            },
            created_at: time_at_hour(12),
            is_confirmed: id == 1,
            closed_at: None,
        });
        list_restorations(entries.into(), change_set).remove(0)
    }

    fn select_step(
        change_set: Option<i64>,
        current_hour: u32,
        now_hour: u32,
    ) -> Result<RestorationStep, ChangeError> {
        build_restoration(change_set)
            .select_step(Some(&build_schedule(current_hour)), time_at_hour(now_hour))
    }

    #[test]
    fn select_step_follows_the_chain_to_the_oldest_selected_change() {
        assert_eq!(
            select_step(None, 24, 13).unwrap(),
            RestorationStep::Write(build_schedule(0))
        );
        assert_eq!(
            select_step(None, 1, 13).unwrap(),
            RestorationStep::Write(build_schedule(0))
        );
        assert_eq!(
            select_step(Some(2), 24, 13).unwrap(),
            RestorationStep::Write(build_schedule(1))
        );
    }

    #[test]
    fn select_step_keeps_later_edits_and_is_repeatable() {
        assert_eq!(
            select_step(None, 7, 13).unwrap(),
            RestorationStep::Superseded
        );
        assert_eq!(
            select_step(None, 0, 13).unwrap(),
            RestorationStep::AlreadyRestored
        );
        assert_eq!(
            select_step(Some(2), 1, 13).unwrap(),
            RestorationStep::AlreadyRestored
        );
    }

    #[test]
    fn select_step_passes_a_later_postponement_only_once_it_has_expired() {
        assert!(matches!(
            select_step(Some(1), 24, 13),
            Err(ChangeError::LaterChange(2))
        ));
        assert_eq!(
            select_step(Some(1), 24, 25).unwrap(),
            RestorationStep::Write(build_schedule(0))
        );
    }

    #[test]
    fn unconfirmed_entry_stays_open_while_its_write_may_be_in_flight() {
        let restoration = build_restoration(None);
        let step = RestorationStep::AlreadyRestored;
        assert_eq!(
            restoration.list_closed_entries(&step, time_at_hour(12)),
            [1]
        );
        assert_eq!(
            restoration.list_closed_entries(&step, time_at_hour(13)),
            [1, 2]
        );
    }
}
