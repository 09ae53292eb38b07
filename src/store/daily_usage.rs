//! Each service's usage per indexer and day: stored once the day is over, and computed until then.

use std::collections::{BTreeMap, HashMap};
use std::ops::{AddAssign, Range};

use rusqlite::{Connection, Result, Row};

use super::attribution::{IndexerLedger, UsageCounter, compute_unexplained_seconds};
use super::packing::{pack_usage, unpack_usage};
use super::service_days::{StoredDay, load_day};
use super::statuses::{LoggedCounters, load_logged_counters};
use crate::model::HOURS_PER_DAY;
use crate::time::{DAY, HOUR, MINUTE, Time};

/// Unobserved time up to this many seconds is no gap. It exceeds the default poll interval.
const MAX_IGNORED_GAP_SECONDS: f64 = 2.0 * MINUTE;
/// The same at the end of a day, if runs fill it in. It exceeds the poll interval of a billed service.
const MAX_RECOVERED_GAP_SECONDS: f64 = 16.0 * MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsageTotals {
    pub used_seconds: f64,
    pub run_count: u64,
    pub item_count: u64,
}

impl AddAssign for UsageTotals {
    fn add_assign(&mut self, other: Self) {
        self.used_seconds += other.used_seconds;
        self.run_count += other.run_count;
        self.item_count = self.item_count.saturating_add(other.item_count);
    }
}

pub struct DailyUsage {
    pub day: Time,
    /// The last read of the service's counter, which covers the day up to then. `day` if it was unknown.
    counted_until: Time,
    /// Bit `n` is set if the growth in hour `n` was observed.
    observed_hours: u32,
    pub unattributed_seconds: f64,
    /// By indexer id. An indexer with no usage is absent.
    pub indexers: Vec<(u32, UsageTotals)>,
}

impl DailyUsage {
    fn new(day: Time) -> Self {
        Self {
            day,
            counted_until: day,
            observed_hours: 0,
            unattributed_seconds: 0.0,
            indexers: Vec::new(),
        }
    }

    /// The periods before `end` in which the service's total is known, in order. They may touch.
    pub fn list_covered_periods(&self, end: Time) -> Vec<Range<Time>> {
        let end = end.min(self.day + DAY);
        let tolerance = if self.indexers.is_empty() {
            MAX_IGNORED_GAP_SECONDS
        } else {
            MAX_RECOVERED_GAP_SECONDS
        };
        let is_counted = self.counted_until > self.day && end - self.counted_until <= tolerance;
        let counted_until = if is_counted { end } else { self.counted_until };
        let hours = (0..HOURS_PER_DAY)
            .filter(|hour| self.observed_hours & (1 << hour) != 0)
            .map(|hour| {
                let start = self.day + hour as f64 * HOUR;
                start.max(counted_until)..(start + HOUR).min(end)
            });
        std::iter::once(self.day..counted_until)
            .chain(hours)
            .filter(|period| !period.is_empty())
            .collect()
    }

    pub fn is_fully_covered(&self) -> bool {
        let periods = self.list_covered_periods(self.day + DAY);
        periods
            .iter()
            .map(|period| period.end - period.start)
            .sum::<f64>()
            > DAY - 1.0
    }
}

/// Marks a day as needing computation, unless its result is final.
pub fn invalidate_day(
    connection: &Connection,
    service_id: u32,
    day: Time,
    first_open_day: Time,
) -> Result<()> {
    let sql = "INSERT INTO daily_usage (day, service_id) VALUES (?, ?)
               ON CONFLICT DO UPDATE
               SET counted_until = NULL, observed_hours = NULL, unattributed_seconds = NULL, indexer_usage = NULL
               WHERE counted_until IS NOT NULL AND day >= ?";
    connection
        .prepare_cached(sql)?
        .execute((day, service_id, first_open_day))?;
    Ok(())
}

/// Computes and stores every marked day before `end`.
pub fn store_marked_days(connection: &Connection, end: Time) -> Result<()> {
    let days: Vec<Time> = connection
        .prepare("SELECT DISTINCT day FROM daily_usage WHERE day < ? AND counted_until IS NULL")?
        .query_map([end], |row| row.get(0))?
        .collect::<Result<_>>()?;
    let mut reader = DailyUsageReader::new(connection);
    let mut update = connection.prepare(
        "UPDATE daily_usage SET counted_until = ?, observed_hours = ?, unattributed_seconds = ?, indexer_usage = ?
         WHERE day = ? AND service_id = ? AND counted_until IS NULL",
    )?;
    for day in days {
        for (service_id, usage) in reader.read_day(day, |_| true)? {
            let packed = pack_usage(&usage.indexers);
            update.execute((
                usage.counted_until,
                usage.observed_hours,
                usage.unattributed_seconds,
                packed,
                day,
                service_id,
            ))?;
        }
    }
    Ok(())
}

pub struct DailyUsageReader<'a> {
    connection: &'a Connection,
    /// Loaded for the first day that needs computing.
    inputs: Option<SharedInputs>,
}

struct SharedInputs {
    service_ids_by_indexer: HashMap<u32, u32>,
    logged_counters: LoggedCounters,
}

impl<'a> DailyUsageReader<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self {
            connection,
            inputs: None,
        }
    }

    /// The usage on `day` of each service that has data then and for whose id `is_selected` is true.
    pub fn read_day(
        &mut self,
        day: Time,
        is_selected: impl Fn(u32) -> bool,
    ) -> Result<BTreeMap<u32, DailyUsage>> {
        let mut stored = BTreeMap::new();
        let mut marked = BTreeMap::new();
        let mut statement = self.connection.prepare_cached(
            "SELECT service_id, counted_until, observed_hours, unattributed_seconds, indexer_usage
             FROM daily_usage WHERE day = ?",
        )?;
        let mut rows = statement.query([day])?;
        while let Some(row) = rows.next()? {
            let service_id = row.get(0)?;
            if is_selected(service_id) {
                match decode_usage(row, day)? {
                    Some(usage) => stored.insert(service_id, usage),
                    None => marked.insert(service_id, DailyUsage::new(day)),
                };
            }
        }
        if !marked.is_empty() {
            let inputs = match self.inputs.take() {
                Some(inputs) => inputs,
                None => SharedInputs::load(self.connection)?,
            };
            compute_day(
                self.connection,
                self.inputs.insert(inputs),
                day,
                &mut marked,
            )?;
            stored.append(&mut marked);
        }
        Ok(stored)
    }
}

impl SharedInputs {
    fn load(connection: &Connection) -> Result<Self> {
        let service_ids_by_indexer = connection
            .prepare("SELECT id, service_id FROM indexers")?
            .query_map([], |row| <(u32, u32)>::try_from(row))?
            .collect::<Result<_>>()?;
        Ok(Self {
            service_ids_by_indexer,
            logged_counters: load_logged_counters(connection)?,
        })
    }
}

fn decode_usage(row: &Row, day: Time) -> Result<Option<DailyUsage>> {
    let Some(counted_until) = row.get(1)? else {
        return Ok(None);
    };
    Ok(Some(DailyUsage {
        day,
        counted_until,
        observed_hours: row.get(2)?,
        unattributed_seconds: row.get(3)?,
        indexers: unpack_usage(row.get_ref(4)?.as_blob()?)?,
    }))
}

/// Fills in `services`, which is keyed by service id, in one pass over the day's runs.
fn compute_day(
    connection: &Connection,
    inputs: &SharedInputs,
    day: Time,
    services: &mut BTreeMap<u32, DailyUsage>,
) -> Result<()> {
    let mut service_counters = HashMap::new();
    for (service_id, stored_day) in load_day(connection, day)? {
        if let Some(usage) = services.get_mut(&service_id) {
            let reading = stored_day.reading.filter(|reading| reading.used.is_some());
            usage.counted_until =
                reading.map_or(day, |reading| reading.read_at.clamp(day, day + DAY));
            usage.observed_hours = compute_observed_hours(&stored_day);
            service_counters.insert(service_id, select_service_counter(&stored_day));
        }
    }

    let create_ledger = |indexer_id: u32, counter| {
        let service_id = inputs.service_ids_by_indexer.get(&indexer_id);
        let service_counter = service_id.and_then(|service_id| service_counters.get(service_id));
        IndexerLedger::new(
            day,
            counter,
            service_counter.map_or(day, |counter| counter.read_at),
        )
    };
    let mut ledgers: BTreeMap<_, _> = load_indexer_counters(connection, inputs, day)?
        .into_iter()
        .map(|(indexer_id, counter)| (indexer_id, create_ledger(indexer_id, Some(counter))))
        .collect();
    let mut statement = connection.prepare_cached(
        "SELECT indexer_id, start, start + duration_millis, item_count FROM runs
         WHERE start >= ?1 AND start < ?3 AND (start >= ?2 OR start + duration_millis > ?2)",
    )?;
    let mut rows = statement.query([day - DAY, day, day + DAY])?;
    while let Some(row) = rows.next()? {
        let indexer_id = row.get(0)?;
        let ledger = ledgers
            .entry(indexer_id)
            .or_insert_with(|| create_ledger(indexer_id, None));
        ledger.add_run(row.get(1)?, row.get(2)?, row.get(3)?);
    }

    let mut explained_seconds = HashMap::<u32, f64>::new();
    for (indexer_id, ledger) in ledgers {
        let totals = ledger.compute_totals();
        if let Some(&service_id) = inputs.service_ids_by_indexer.get(&indexer_id)
            && let Some(usage) = services.get_mut(&service_id)
            && totals != UsageTotals::default()
        {
            usage.indexers.push((indexer_id, totals));
            *explained_seconds.entry(service_id).or_default() +=
                ledger.compute_max_explained_seconds();
        }
    }
    for (service_id, usage) in services {
        let counter_seconds = service_counters
            .get(service_id)
            .map_or(0.0, |counter| counter.used_seconds);
        let explained = explained_seconds.get(service_id).copied().unwrap_or(0.0);
        usage.unattributed_seconds = compute_unexplained_seconds(counter_seconds, explained);
    }
    Ok(())
}

fn load_indexer_counters(
    connection: &Connection,
    inputs: &SharedInputs,
    day: Time,
) -> Result<HashMap<u32, UsageCounter>> {
    let mut counters: HashMap<u32, UsageCounter> = connection
        .prepare_cached(
            "SELECT indexer_id, used_seconds, read_at FROM indexer_counters WHERE day = ?",
        )?
        .query_map([day], |row| {
            Ok((
                row.get(0)?,
                UsageCounter {
                    used_seconds: row.get(1)?,
                    read_at: row.get(2)?,
                },
            ))
        })?
        .collect::<Result<_>>()?;
    for (&(counter_day, indexer_id), &counter) in &inputs.logged_counters {
        if counter_day == day {
            counters
                .entry(indexer_id)
                .or_insert(counter)
                .keep_later(counter);
        }
    }
    Ok(counters)
}

/// The service's counter, or the sum of the observed hours if that is larger. Under the Reader role the counter is
/// unknown or is the indexers' sum, while the hours follow the remaining seconds.
fn select_service_counter(day: &StoredDay) -> UsageCounter {
    let hourly_sum = UsageCounter {
        used_seconds: day
            .usage
            .hours
            .iter()
            .map(|hour| f64::from(hour.used_seconds))
            .sum(),
        read_at: day.usage.start + DAY,
    };
    let has_exact_counter = day.reading.is_some_and(|reading| reading.limit.is_some());
    day.reading
        .and_then(|reading| {
            UsageCounter::from_reading(reading.window, reading.used?, reading.read_at)
        })
        .filter(|counter| has_exact_counter || counter.used_seconds >= hourly_sum.used_seconds)
        .unwrap_or(hourly_sum)
}

/// Nothing is used while the quota is exhausted, so that time counts as observed.
fn compute_observed_hours(day: &StoredDay) -> u32 {
    let mut observed_hours = 0;
    for (index, hour) in day.usage.hours.iter().enumerate() {
        let end = day.usage.start + (index + 1) as f64 * HOUR;
        let exhausted_seconds = day
            .usage
            .exhausted_at
            .map_or(0.0, |time| (end - time).clamp(0.0, HOUR));
        if f64::from(hour.observed_seconds) + exhausted_seconds >= HOUR - MAX_IGNORED_GAP_SECONDS {
            observed_hours |= 1 << index;
        }
    }
    observed_hours
}
