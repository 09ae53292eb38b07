//! The change journal. Every schedule change is committed here before it is sent to Azure.

use std::sync::Arc;

use rusqlite::types::Type;
use rusqlite::{OptionalExtension, Row, Transaction, params};
use strum::{EnumString, IntoStaticStr};

use super::{Store, StoreError};
use crate::azure::update::ScheduleProperty;
use crate::time::{DAY, Time};

/// Closed entries are kept for this many seconds. Open ones are kept until they are closed, since `undo` needs them.
const CLOSED_RETENTION_SECONDS: f64 = 30.0 * DAY;
const SELECT_ENTRIES: &str = "SELECT id, change_set, kind, indexer, previous_interval, previous_start, new_interval, \
    new_start, saved_seconds, created_at, is_confirmed, closed_at FROM schedule_changes";

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    /// By `apply`.
    Reschedule,
    /// By `apply --today`.
    Postponement,
    GuardPostponement,
}

/// One change to one indexer's schedule.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangeRequest {
    pub kind: ChangeKind,
    pub indexer: Arc<str>,
    pub previous_schedule: ScheduleProperty,
    pub schedule: ScheduleProperty,
    /// Until the reset for a postponement, and otherwise per day.
    pub saved_seconds: f64,
}

impl ChangeRequest {
    /// Returns when a postponed indexer resumes, or `None` for a permanent change.
    pub fn parse_resume_time(&self) -> Option<Time> {
        let schedule = self
            .schedule
            .parse()
            .filter(|_| self.kind != ChangeKind::Reschedule)?;
        schedule.start
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JournalEntry {
    pub id: i64,
    /// Shared by the changes of one `apply` to one service, or of one decision of the guard.
    pub change_set: i64,
    pub change: ChangeRequest,
    pub created_at: Time,
    /// If false, the write may or may not have been applied. Only the definition in Azure can tell.
    pub is_confirmed: bool,
    /// When the change was undone, or found not to be in effect.
    pub closed_at: Option<Time>,
}

impl Store {
    /// Journals `change` as unconfirmed, in `change_set` or else in a new set. An identical unconfirmed entry is
    /// reused, so that retries leave one entry.
    pub async fn journal_change(
        &self,
        endpoint: String,
        change_set: Option<i64>,
        change: ChangeRequest,
        now: Time,
    ) -> Result<JournalEntry, StoreError> {
        self.write(move |transaction| {
            transaction.execute("DELETE FROM schedule_changes WHERE closed_at < ?", [now - CLOSED_RETENTION_SECONDS])?;
            let is_repeated = |entry: &JournalEntry| {
                !entry.is_confirmed
                    && entry.change.previous_schedule == change.previous_schedule
                    && entry.change.schedule == change.schedule
            };
            let latest = select_open_entries(transaction, &endpoint, &change.indexer)?.pop();
            let reused_id = latest.filter(is_repeated).map(|entry| entry.id);
            let id = transaction.query_row(
                "INSERT OR REPLACE INTO schedule_changes (id, change_set, endpoint, kind, indexer, previous_interval,
                    previous_start, new_interval, new_start, saved_seconds, created_at)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                params![
                    reused_id,
                    change_set,
                    endpoint,
                    <&str>::from(change.kind),
                    &*change.indexer,
                    change.previous_schedule.interval,
                    change.previous_schedule.start_time,
                    change.schedule.interval,
                    change.schedule.start_time,
                    change.saved_seconds,
                    now,
                ],
                |row| row.get(0),
            )?;
            Ok(JournalEntry {
                id,
                change_set: change_set.unwrap_or(id),
                change,
                created_at: now,
                is_confirmed: false,
                closed_at: None,
            })
        })
        .await
    }

    /// Records that the indexer has `schedule`. Returns the set of the entry that proposed it, if there is one.
    pub async fn confirm_change(
        &self,
        endpoint: String,
        indexer: Arc<str>,
        schedule: ScheduleProperty,
        now: Time,
    ) -> Result<Option<i64>, StoreError> {
        self.write(move |transaction| {
            let entries = select_open_entries(transaction, &endpoint, &indexer)?;
            let Some(index) = entries
                .iter()
                .rposition(|entry| entry.change.schedule.is_equivalent(&schedule))
            else {
                return Ok(None);
            };
            let entry = &entries[index];
            if !entry.is_confirmed {
                transaction.execute(
                    "UPDATE schedule_changes SET is_confirmed = 1 WHERE id = ?",
                    [entry.id],
                )?;
                compact_predecessors(transaction, entry, &entries[..index], now)?;
            }
            Ok(Some(entry.change_set))
        })
        .await
    }

    pub async fn close_changes(&self, ids: Vec<i64>, now: Time) -> Result<(), StoreError> {
        self.write(move |transaction| {
            ids.iter()
                .try_for_each(|&id| close_entry(transaction, id, now))
        })
        .await
    }

    /// Returns the service's open entries, oldest first.
    pub async fn list_open_changes(
        &self,
        endpoint: String,
    ) -> Result<Vec<JournalEntry>, StoreError> {
        self.read(move |transaction| {
            let query =
                format!("{SELECT_ENTRIES} WHERE endpoint = ? AND closed_at IS NULL ORDER BY id");
            transaction
                .prepare(&query)?
                .query_map([endpoint], read_entry)?
                .collect()
        })
        .await
    }

    /// Returns one indexer's open entries, oldest first.
    pub async fn list_open_indexer_changes(
        &self,
        endpoint: String,
        indexer: String,
    ) -> Result<Vec<JournalEntry>, StoreError> {
        self.read(move |transaction| select_open_entries(transaction, &endpoint, &indexer))
            .await
    }

    /// Returns the service's open and closed entries from `since` on, oldest first.
    pub async fn list_changes_since(
        &self,
        endpoint: String,
        since: Time,
    ) -> Result<Vec<JournalEntry>, StoreError> {
        self.read(move |transaction| {
            let query =
                format!("{SELECT_ENTRIES} WHERE endpoint = ? AND created_at >= ? ORDER BY id");
            transaction
                .prepare(&query)?
                .query_map(params![endpoint, since], read_entry)?
                .collect()
        })
        .await
    }

    /// Returns the endpoint of the service that `change_set` belongs to.
    pub async fn find_change_set(&self, change_set: i64) -> Result<Option<String>, StoreError> {
        self.read(move |transaction| {
            let query =
                "SELECT endpoint FROM schedule_changes WHERE coalesce(change_set, id) = ? LIMIT 1";
            transaction
                .query_row(query, [change_set], |row| row.get(0))
                .optional()
        })
        .await
    }
}

/// Keeps one indexer's open entries few. Those that `entry` does not continue can never be in effect again, and an
/// expired postponement that another one continues is merged into it.
fn compact_predecessors(
    transaction: &Transaction,
    entry: &JournalEntry,
    predecessors: &[JournalEntry],
    now: Time,
) -> rusqlite::Result<()> {
    for predecessor in predecessors.iter().rev() {
        let earlier = &predecessor.change;
        if !earlier
            .schedule
            .is_equivalent(&entry.change.previous_schedule)
        {
            close_entry(transaction, predecessor.id, now)?;
            continue;
        }
        let has_expired = earlier.parse_resume_time().is_some_and(|time| time <= now);
        if has_expired && entry.change.kind != ChangeKind::Reschedule {
            transaction.execute(
                "UPDATE schedule_changes SET previous_interval = ?, previous_start = ? WHERE id = ?",
                params![earlier.previous_schedule.interval, earlier.previous_schedule.start_time, entry.id],
            )?;
            close_entry(transaction, predecessor.id, now)?;
        }
        break;
    }
    Ok(())
}

fn close_entry(transaction: &Transaction, id: i64, now: Time) -> rusqlite::Result<()> {
    let query = "UPDATE schedule_changes SET closed_at = ? WHERE id = ? AND closed_at IS NULL";
    transaction.execute(query, params![now, id]).map(drop)
}

fn select_open_entries(
    transaction: &Transaction,
    endpoint: &str,
    indexer: &str,
) -> rusqlite::Result<Vec<JournalEntry>> {
    let query = format!(
        "{SELECT_ENTRIES} WHERE endpoint = ? AND indexer = ? AND closed_at IS NULL ORDER BY id"
    );
    transaction
        .prepare(&query)?
        .query_map([endpoint, indexer], read_entry)?
        .collect()
}

fn read_entry(row: &Row) -> rusqlite::Result<JournalEntry> {
    let id = row.get("id")?;
    let kind = row.get::<_, String>("kind")?.parse();
    Ok(JournalEntry {
        id,
        change_set: row.get::<_, Option<i64>>("change_set")?.unwrap_or(id),
        change: ChangeRequest {
            kind: kind.map_err(|error| {
                rusqlite::Error::FromSqlConversionFailure(2, Type::Text, Box::new(error))
            })?,
            indexer: row.get::<_, String>("indexer")?.into(),
            previous_schedule: ScheduleProperty {
                interval: row.get("previous_interval")?,
                start_time: row.get("previous_start")?,
            },
            schedule: ScheduleProperty {
                interval: row.get("new_interval")?,
                start_time: row.get("new_start")?,
            },
            saved_seconds: row.get("saved_seconds")?,
        },
        created_at: row.get("created_at")?,
        is_confirmed: row.get("is_confirmed")?,
        closed_at: row.get("closed_at")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Schedule;

    const ENDPOINT: &str = "https://contoso.search.windows.net";

    fn time_at_day(day: u32) -> Time {
        Time::from_unix_seconds(f64::from(20_000 + day) * DAY)
    }

    fn build_postponement(from_day: u32, to_day: u32) -> ChangeRequest {
        let build_schedule = |day| {
            Schedule {
                interval: DAY,
                start: Some(time_at_day(day)),
            }
            .into()
        };
        ChangeRequest {
            kind: ChangeKind::GuardPostponement,
            indexer: "a".into(),
            previous_schedule: build_schedule(from_day),
            schedule: build_schedule(to_day),
            saved_seconds: 60.0,
        }
    }

    async fn journal_and_confirm(store: &Store, change: ChangeRequest, now: Time) {
        store
            .journal_change(ENDPOINT.into(), None, change.clone(), now)
            .await
            .unwrap();
        store
            .confirm_change(ENDPOINT.into(), change.indexer, change.schedule, now)
            .await
            .unwrap()
            .unwrap();
    }

    #[tokio::test]
    async fn journal_change_reuses_unconfirmed_entry() {
        let store = Store::open_in_memory();
        let journal = || {
            store.journal_change(
                ENDPOINT.into(),
                None,
                build_postponement(0, 2),
                time_at_day(1),
            )
        };
        let entry = journal().await.unwrap();
        assert_eq!(journal().await.unwrap(), entry);
        assert_eq!(
            store.list_open_changes(ENDPOINT.into()).await.unwrap(),
            [entry]
        );
        assert_eq!(
            store
                .list_open_changes("https://other".into())
                .await
                .unwrap(),
            []
        );
    }

    #[tokio::test]
    async fn daily_postponements_leave_one_entry_with_the_original_schedule() {
        let store = Store::open_in_memory();
        for day in 0..100 {
            journal_and_confirm(
                &store,
                build_postponement(day, day + 1),
                time_at_day(day) + 60.0,
            )
            .await;
        }
        let open_entries = store.list_open_changes(ENDPOINT.into()).await.unwrap();
        assert_eq!(open_entries.len(), 1);
        assert_eq!(open_entries[0].change, build_postponement(0, 100));
        assert!(
            store
                .list_changes_since(ENDPOINT.into(), Time::EPOCH)
                .await
                .unwrap()
                .len()
                <= 32
        );
    }

    #[tokio::test]
    async fn confirm_change_closes_entries_that_an_external_edit_replaced() {
        let store = Store::open_in_memory();
        journal_and_confirm(&store, build_postponement(0, 5), time_at_day(4)).await;
        journal_and_confirm(&store, build_postponement(3, 6), time_at_day(5)).await;
        let open_entries = store.list_open_changes(ENDPOINT.into()).await.unwrap();
        assert_eq!(open_entries.len(), 1);
        assert_eq!(open_entries[0].change, build_postponement(3, 6));
    }
}
