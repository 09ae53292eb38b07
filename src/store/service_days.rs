//! Saves and loads the days and hours of a service's [`UsageHistory`].

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::{Connection, Result};

use super::StoredService;
use crate::model::{Budget, QUARTERS_PER_HOUR, UsageDay, UsageHistory, UsageHour, Window};
use crate::time::{DAY, Time};

/// Writes what differs from `previous`, and adds those days to `changed_days`.
pub fn save_days(
    connection: &Connection,
    service_id: u32,
    history: &UsageHistory,
    previous: &UsageHistory,
    changed_days: &mut BTreeSet<Time>,
) -> Result<()> {
    for day in &history.days {
        let known = previous.find_day(day.start);
        if known != Some(day) {
            save_day(connection, service_id, day, known)?;
            changed_days.insert(day.start.floor(DAY));
        }
    }
    if let Some(reading) = history
        .last_reading
        .filter(|&reading| previous.last_reading != Some(reading))
    {
        let sql = "UPDATE service_days
                   SET reading_at = ?1, reading_used_seconds = ?2, reading_remaining_seconds = ?3,
                       reading_limit_seconds = ?4
                   WHERE day = ?5 AND service_id = ?6 AND (reading_at IS NULL OR reading_at < ?1)";
        let day = reading.window.start;
        connection.prepare_cached(sql)?.execute((
            reading.read_at,
            reading.used,
            reading.remaining,
            reading.limit,
            day,
            service_id,
        ))?;
        changed_days.insert(day.floor(DAY));
    }
    Ok(())
}

/// When two processes save one day, the earlier exhaustion and the longer observation of each hour win.
fn save_day(
    connection: &Connection,
    service_id: u32,
    day: &UsageDay,
    known: Option<&UsageDay>,
) -> Result<()> {
    let sql = "INSERT INTO service_days (day, service_id, used_seconds, limit_seconds, exhausted_at, is_at_risk)
               VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET
                   used_seconds = excluded.used_seconds,
                   limit_seconds = coalesce(excluded.limit_seconds, limit_seconds),
                   exhausted_at = coalesce(min(excluded.exhausted_at, exhausted_at), excluded.exhausted_at),
                   is_at_risk = excluded.is_at_risk";
    connection.prepare_cached(sql)?.execute((
        day.start,
        service_id,
        day.used_seconds,
        day.limit_seconds,
        day.exhausted_at,
        day.is_at_risk,
    ))?;

    let mut upsert = connection.prepare_cached(
        "INSERT INTO service_hours VALUES (?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET
             used_seconds = iif(excluded.observed_seconds >= observed_seconds, excluded.used_seconds, used_seconds),
             quarter_seconds = iif(excluded.observed_seconds >= observed_seconds, excluded.quarter_seconds, quarter_seconds),
             observed_seconds = max(excluded.observed_seconds, observed_seconds),
             schedule_projection = coalesce(excluded.schedule_projection, schedule_projection)",
    )?;
    for (index, hour) in day.hours.iter().enumerate() {
        if *hour != known.map_or_default(|known| known.hours[index]) {
            upsert.execute((
                day.start,
                index as u8,
                service_id,
                hour.used_seconds,
                hour.observed_seconds,
                hour.schedule_projection,
                hour.quarter_seconds.map(u16::to_le_bytes).as_flattened(),
            ))?;
        }
    }
    Ok(())
}

/// A stored day with its last reading.
pub struct StoredDay {
    pub usage: UsageDay,
    pub reading: Option<Budget>,
}

/// Every service's record of the day that starts at `start`, by service id.
pub fn load_day(connection: &Connection, start: Time) -> Result<BTreeMap<u32, StoredDay>> {
    let mut days = BTreeMap::new();
    let mut statement = connection.prepare_cached(
        "SELECT service_id, used_seconds, limit_seconds, exhausted_at, is_at_risk,
             reading_at, reading_used_seconds, reading_remaining_seconds, reading_limit_seconds
         FROM service_days WHERE day = ?",
    )?;
    let mut rows = statement.query([start])?;
    while let Some(row) = rows.next()? {
        let usage = UsageDay {
            used_seconds: row.get(1)?,
            limit_seconds: row.get(2)?,
            exhausted_at: row.get(3)?,
            is_at_risk: row.get(4)?,
            ..UsageDay::new(start)
        };
        let reading = match row.get(5)? {
            Some(read_at) => Some(Budget {
                window: Window {
                    start,
                    end: start + DAY,
                },
                read_at,
                used: row.get(6)?,
                remaining: row.get(7)?,
                limit: row.get(8)?,
            }),
            None => None,
        };
        days.insert(row.get(0)?, StoredDay { usage, reading });
    }

    let mut statement = connection.prepare_cached(
        "SELECT service_id, hour, used_seconds, observed_seconds, schedule_projection, quarter_seconds
         FROM service_hours WHERE day = ?",
    )?;
    let mut rows = statement.query([start])?;
    while let Some(row) = rows.next()? {
        let index = usize::from(row.get::<_, u8>(1)?);
        if let Some(hour) = days
            .get_mut(&row.get(0)?)
            .and_then(|day| day.usage.hours.get_mut(index))
        {
            let bytes: [u8; 2 * QUARTERS_PER_HOUR] = row.get(5)?;
            let (quarters, _) = bytes.as_chunks();
            *hour = UsageHour {
                used_seconds: row.get(2)?,
                observed_seconds: row.get(3)?,
                schedule_projection: row.get(4)?,
                quarter_seconds: std::array::from_fn(|index| u16::from_le_bytes(quarters[index])),
            };
        }
    }
    Ok(days)
}

/// Fills in the recent days and the last reading of `services`, which is keyed by service id.
pub fn load_histories(
    connection: &Connection,
    services: &mut HashMap<u32, StoredService>,
) -> Result<()> {
    let mut starts = BTreeSet::<Time>::new();
    let mut day_counts: HashMap<u32, usize> =
        services.keys().map(|&service_id| (service_id, 0)).collect();
    let mut statement =
        connection.prepare("SELECT day, service_id FROM service_days ORDER BY day DESC")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if let Some(day_count) = day_counts.get_mut(&row.get(1)?)
            && *day_count < UsageHistory::MAX_DAY_COUNT
        {
            *day_count += 1;
            starts.insert(row.get(0)?);
        }
    }
    for start in starts {
        for (service_id, day) in load_day(connection, start)? {
            if let Some(service) = services.get_mut(&service_id) {
                let history = Arc::make_mut(&mut service.history);
                history.merge_day(day.usage);
                history.last_reading = day.reading;
            }
        }
    }
    Ok(())
}
