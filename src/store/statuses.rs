//! The status log. Appending touches one page per save, where updating a row per indexer would touch dozens.

use std::collections::HashMap;

use rusqlite::{Connection, Result, Row};

use super::attribution::UsageCounter;
use super::packing::{pack_runs, unpack_runs};
use crate::model::{IndexerStatus, IndexerUsage, Run, RunOutcome, Window};
use crate::time::{HOUR, Time};

/// Two processes can append their statuses out of order by this many seconds. A larger step back means that the
/// earlier row has a wrong date.
const MAX_REORDERING_SECONDS: f64 = HOUR;
/// The log is compacted above this many rows per indexer, which is every few hours.
const MAX_ROWS_PER_INDEXER: i64 = 20;

/// The counters in the log, by day and indexer id.
pub type LoggedCounters = HashMap<(Time, u32), UsageCounter>;

pub struct LoggedStatus {
    pub status: IndexerStatus,
    pub last_success: Option<Time>,
    /// The length that `status.runs` must have. It is shorter if earlier rows were lost.
    run_count: usize,
}

/// Appends `status`. `known_runs` are the runs of the indexer's previous row.
pub fn append_status(
    connection: &Connection,
    indexer_id: u32,
    status: &IndexerStatus,
    last_success: Option<Time>,
    known_runs: &[Run],
) -> Result<()> {
    let new_runs = status
        .runs
        .iter()
        .filter(|run| run.outcome() == RunOutcome::InProgress || !known_runs.contains(run));
    connection
        .prepare_cached("INSERT INTO statuses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute((
            indexer_id,
            status.read_at,
            status.usage.map(|usage| usage.window.start),
            status.usage.map(|usage| usage.window.end),
            status.usage.map(|usage| usage.seconds),
            status.healthy,
            status.executing,
            status.failed_item_count,
            status.error_class.map(|class| class.label()),
            last_success,
            status.runs.len() as u32,
            pack_runs(new_runs),
        ))?;
    Ok(())
}

/// Replays the log, and returns the latest status of each indexer for which `is_selected` is true.
pub fn load_statuses(
    connection: &Connection,
    is_selected: impl Fn(u32) -> bool,
) -> Result<HashMap<u32, LoggedStatus>> {
    let mut statuses = HashMap::<u32, LoggedStatus>::new();
    let mut statement = connection.prepare("SELECT * FROM statuses ORDER BY rowid")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let indexer_id = row.get(0)?;
        if !is_selected(indexer_id) {
            continue;
        }
        let previous = statuses.get(&indexer_id).map(|logged| &logged.status);
        let read_at = row.get(1)?;
        if previous.is_some_and(|previous| is_superseded(read_at, previous.read_at)) {
            continue;
        }
        let logged = decode_status(row, previous.map_or(&[], |previous| &previous.runs))?;
        statuses.insert(indexer_id, logged);
    }
    statuses.retain(|_, logged| logged.status.runs.len() == logged.run_count);
    Ok(statuses)
}

fn is_superseded(read_at: Time, previous_read_at: Time) -> bool {
    (previous_read_at - MAX_REORDERING_SECONDS..previous_read_at).contains(&read_at)
}

fn decode_status(row: &Row, known_runs: &[Run]) -> Result<LoggedStatus> {
    let run_count = row.get::<_, u32>(10)? as usize;
    let new_runs: Vec<_> = unpack_runs(row.get_ref(11)?.as_blob()?)?.collect();
    let get_key = |run: &Run| (run.start, run.outcome() == RunOutcome::Reset);
    let kept_runs = known_runs.iter().filter(|known| {
        known.outcome() != RunOutcome::InProgress
            && new_runs.iter().all(|new| get_key(new) != get_key(known))
    });
    let mut runs: Vec<_> = new_runs.iter().chain(kept_runs).copied().collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.start));
    runs.truncate(run_count);

    let error_class = row.get_ref(8)?.as_str_or_null()?;
    let status = IndexerStatus {
        read_at: row.get(1)?,
        usage: decode_usage(row)?,
        healthy: row.get(5)?,
        executing: row.get(6)?,
        failed_item_count: row.get(7)?,
        recent_failed_item_count: 0,
        error_class: error_class.and_then(|label| label.parse().ok()),
        runs: runs.into(),
    };
    Ok(LoggedStatus {
        status,
        last_success: row.get(9)?,
        run_count,
    })
}

fn decode_usage(row: &Row) -> Result<Option<IndexerUsage>> {
    let Some(seconds) = row.get(4)? else {
        return Ok(None);
    };
    let window = Window {
        start: row.get(2)?,
        end: row.get(3)?,
    };
    Ok(Some(IndexerUsage { window, seconds }))
}

/// Each indexer's last usable counter of each day in the log.
pub fn load_logged_counters(connection: &Connection) -> Result<LoggedCounters> {
    let mut counters = LoggedCounters::new();
    let mut statement = connection.prepare(
        "SELECT indexer_id, read_at, usage_start, usage_end, usage_seconds FROM statuses",
    )?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let read_at = row.get(1)?;
        if let Some(usage) = decode_usage(row)?
            && let Some(counter) = UsageCounter::from_reading(usage.window, usage.seconds, read_at)
        {
            counters
                .entry((usage.window.start, row.get(0)?))
                .or_insert(counter)
                .keep_later(counter);
        }
    }
    Ok(counters)
}

/// If the log is long, moves its counters to `indexer_counters` and leaves one row for each existing indexer.
pub fn compact_log(connection: &Connection) -> Result<()> {
    let indexer_ids: Vec<u32> = connection
        .prepare("SELECT id FROM indexers WHERE deleted_at IS NULL ORDER BY id")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_>>()?;
    let row_count: i64 =
        connection.query_one("SELECT count(*) FROM statuses", [], |row| row.get(0))?;
    if row_count <= MAX_ROWS_PER_INDEXER * indexer_ids.len() as i64 {
        return Ok(());
    }

    let mut counters = Vec::from_iter(load_logged_counters(connection)?);
    counters.sort_unstable_by_key(|&(key, _)| key);
    let mut upsert = connection.prepare(
        "INSERT INTO indexer_counters VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET read_at = excluded.read_at, used_seconds = excluded.used_seconds
         WHERE excluded.read_at > read_at",
    )?;
    for ((day, indexer_id), counter) in counters {
        upsert.execute((day, indexer_id, counter.read_at, counter.used_seconds))?;
    }

    let statuses = load_statuses(connection, |id| indexer_ids.binary_search(&id).is_ok())?;
    connection.execute("DELETE FROM statuses", [])?;
    for (indexer_id, logged) in statuses {
        append_status(
            connection,
            indexer_id,
            &logged.status,
            logged.last_success,
            &[],
        )?;
    }
    Ok(())
}
