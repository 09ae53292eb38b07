//! Stores new service statistics in the snapshot, and reports what changed.

use crate::model::{Budget, ServiceStatistics, Snapshot, Window};
use crate::time::Time;

#[derive(Debug, Default, PartialEq)]
pub struct StatisticsChanges {
    pub indexer_count_changed: bool,
    /// The budget's window, unless the previous budget from the same source had that window too.
    pub new_window: Option<Window>,
    /// Whether the budget became exhausted, or available again.
    pub exhaustion_changed: bool,
}

pub fn store_statistics(
    snapshot: &mut Snapshot,
    mut statistics: ServiceStatistics,
    now: Time,
) -> StatisticsChanges {
    let previous = snapshot.statistics.take();
    let indexer_count_changed = previous
        .as_ref()
        .is_some_and(|previous| find_indexer_count(previous) != find_indexer_count(&statistics));
    let mut changes = StatisticsChanges {
        indexer_count_changed,
        ..StatisticsChanges::default()
    };
    let previous_budget = previous
        .filter(|previous| previous.source == statistics.source)
        .and_then(|previous| previous.budget);

    if let Some(budget) = &mut statistics.budget {
        if let Some(previous_budget) = previous_budget {
            if is_out_of_order(budget, &previous_budget, now) {
                *budget = previous_budget;
            }
            changes.exhaustion_changed = previous_budget.is_exhausted() != budget.is_exhausted();
        }
        if previous_budget.is_none_or(|previous| previous.window != budget.window) {
            changes.new_window = Some(budget.window);
        }
        snapshot.quota_observations.record(budget);
    }
    snapshot.statistics = Some(statistics);
    changes
}

/// Whether `received` is older than a `stored` budget that is still valid. After a backward clock jump, the stored
/// budget lies in the future and is not valid.
fn is_out_of_order(received: &Budget, stored: &Budget, now: Time) -> bool {
    stored.window.contains(now)
        && stored.read_at <= now
        && (received.window.start, received.read_at) < (stored.window.start, stored.read_at)
}

fn find_indexer_count(statistics: &ServiceStatistics) -> Option<f64> {
    statistics
        .counters
        .iter()
        .find(|counter| counter.resource == "indexers_count")?
        .usage
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::poll::fixtures::{create_budget, create_noon_reading};
    use crate::time::DAY;

    fn store_budget(snapshot: &mut Snapshot, budget: Budget, now: Time) -> StatisticsChanges {
        store_statistics(snapshot, ServiceStatistics::from_status(Some(budget)), now)
    }

    #[test]
    fn store_ignores_out_of_order_budget() {
        let now = create_noon_reading().time;
        let mut snapshot = Snapshot::default();
        let newer = create_budget(DAY, now);
        store_budget(&mut snapshot, newer, now);
        let changes = store_budget(&mut snapshot, create_budget(100.0, now - 1.0), now);
        assert_eq!(changes, StatisticsChanges::default());
        assert_eq!(snapshot.statistics.unwrap().budget, Some(newer));
    }

    #[test]
    fn store_reports_exhaustion_and_new_window() {
        let now = create_noon_reading().time;
        let mut snapshot = Snapshot::default();
        store_budget(&mut snapshot, create_budget(100.0, now), now);
        let changes = store_budget(&mut snapshot, create_budget(DAY, now), now);
        assert!(changes.exhaustion_changed);
        assert_eq!(changes.new_window, None);

        let tomorrow = create_budget(0.0, now + DAY);
        let changes = store_budget(&mut snapshot, tomorrow, now + DAY);
        assert_eq!(changes.new_window, Some(tomorrow.window));
    }
}
