//! Periodic work that bounds the store's size: compaction, daily totals and retention.

use rusqlite::{Connection, OptionalExtension, Result};

use super::{Store, StoreError, daily_usage, statuses};
use crate::model::UsageHistory;
use crate::time::{DAY, Time};

/// Late runs of yesterday are still arriving, so its runs are always kept.
const MIN_RUN_DAYS: u32 = 1;

struct RetentionLimits {
    /// Caps each service's own retention.
    max_days: u32,
    run_days: u32,
    /// For all services together. A run takes about 25 bytes.
    max_run_count: u32,
}

const FILE_LIMITS: RetentionLimits = RetentionLimits {
    max_days: u32::MAX,
    run_days: 35,
    max_run_count: 3_000_000,
};
/// Only what the forecast and the baselines need.
const MEMORY_LIMITS: RetentionLimits = RetentionLimits {
    max_days: UsageHistory::MAX_DAY_COUNT as u32,
    run_days: MIN_RUN_DAYS,
    ..FILE_LIMITS
};

impl Store {
    /// `local_now` is the local clock. Data expires only when both that clock and Azure's dates have passed its
    /// retention, so that one wrong clock cannot erase the history.
    pub async fn run_maintenance(&self, local_now: Time) -> Result<(), StoreError> {
        let limits = if self.path().is_some() {
            FILE_LIMITS
        } else {
            MEMORY_LIMITS
        };
        self.write(move |transaction| {
            let newest_day: Option<Time> =
                transaction.query_one("SELECT max(day) FROM daily_usage", [], |row| row.get(0))?;
            let Some(newest_day) = newest_day else {
                return Ok(());
            };
            statuses::compact_log(transaction)?;
            daily_usage::store_marked_days(transaction, newest_day)?;
            let today = newest_day.min(local_now.floor(DAY));
            delete_old_runs(transaction, today, &limits)?;
            delete_expired_days(transaction, today, &limits)
        })
        .await
    }
}

pub fn read_first_open_day(connection: &Connection) -> Result<Time> {
    connection
        .prepare_cached("SELECT first_open_day FROM retention")?
        .query_one([], |row| row.get(0))
}

fn subtract_days(day: Time, count: u32) -> Time {
    day - f64::from(count) * DAY
}

fn delete_old_runs(connection: &Connection, today: Time, limits: &RetentionLimits) -> Result<()> {
    let longest_retention: u32 = connection.query_one(
        "SELECT coalesce(max(retention_days), 0) FROM services",
        [],
        |row| row.get(0),
    )?;
    let sql = "SELECT start FROM runs ORDER BY start DESC LIMIT 1 OFFSET ?";
    let newest_excess_start: Option<Time> = connection
        .query_one(sql, [limits.max_run_count], |row| row.get(0))
        .optional()?;
    // The day before the first open day is kept too, for the runs that cross midnight.
    let first_open_day = subtract_days(today, limits.run_days.min(longest_retention))
        .max(newest_excess_start.map_or(Time::EPOCH, |start| start.floor(DAY) + 2.0 * DAY))
        .min(subtract_days(today, MIN_RUN_DAYS));
    if first_open_day > read_first_open_day(connection)? {
        connection.execute("UPDATE retention SET first_open_day = ?", [first_open_day])?;
        connection.execute("DELETE FROM runs WHERE start < ?", [first_open_day - DAY])?;
        connection.execute(
            "DELETE FROM indexer_counters WHERE day < ?",
            [first_open_day],
        )?;
    }
    Ok(())
}

fn delete_expired_days(
    connection: &Connection,
    today: Time,
    limits: &RetentionLimits,
) -> Result<()> {
    let services: Vec<(u32, u32)> = connection
        .prepare("SELECT id, retention_days FROM services")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_>>()?;
    for (service_id, retention_days) in services {
        let first_day = subtract_days(today, retention_days.min(limits.max_days));
        for sql in [
            "DELETE FROM daily_usage WHERE service_id = ? AND day < ?",
            "DELETE FROM service_days WHERE service_id = ? AND day < ?",
            "DELETE FROM service_hours WHERE service_id = ? AND day < ?",
            "DELETE FROM indexers WHERE service_id = ? AND deleted_at < ?",
        ] {
            connection
                .prepare_cached(sql)?
                .execute((service_id, first_day))?;
        }
    }
    // A service that is no longer polled goes with its last day.
    let sql = "DELETE FROM services WHERE id NOT IN (SELECT service_id FROM daily_usage)";
    if connection.execute(sql, [])? > 0 {
        connection.execute(
            "DELETE FROM indexers WHERE service_id NOT IN (SELECT id FROM services)",
            [],
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the number of days with runs that remain of 40 days with 10 runs each.
    async fn count_remaining_run_days(limits: RetentionLimits) -> u32 {
        let delete = move |transaction: &rusqlite::Transaction| {
            transaction.execute("INSERT INTO services VALUES (1, '', '', 400)", [])?;
            for index in 0..400 {
                let start = Time::EPOCH + f64::from(index) * DAY / 10.0;
                transaction.execute("INSERT INTO runs VALUES (?, 1, 1000, 1, 0)", [start])?;
            }
            delete_old_runs(transaction, Time::EPOCH + 39.0 * DAY, &limits)?;
            transaction.query_one("SELECT count(*) / 10 FROM runs", [], |row| row.get(0))
        };
        Store::open_in_memory().write(delete).await.unwrap()
    }

    #[tokio::test]
    async fn run_count_limit_shortens_retention_to_three_days_at_least() {
        let with_count = |max_run_count| RetentionLimits {
            max_run_count,
            ..FILE_LIMITS
        };
        assert_eq!(count_remaining_run_days(FILE_LIMITS).await, 37);
        assert_eq!(count_remaining_run_days(with_count(105)).await, 10);
        assert_eq!(count_remaining_run_days(with_count(1)).await, 3);
        assert_eq!(count_remaining_run_days(MEMORY_LIMITS).await, 3);
    }
}
