//! The usage of each service over a range of days.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rusqlite::{Connection, Result};

use super::daily_usage::{DailyUsage, DailyUsageReader};
use super::{Store, StoreError, UsageTotals};
use crate::time::{DAY, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServiceUsage {
    pub endpoint: String,
    /// The name under which the service was last saved.
    pub name: String,
    /// Includes deleted indexers. An indexer whose skillset changed has one entry for each.
    pub indexers: Vec<IndexerTotals>,
    pub unattributed_seconds: f64,
    /// The periods in which the service's total is known: in order, and not touching.
    pub covered_periods: Vec<Range<Time>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexerTotals {
    pub name: String,
    pub skillset: Option<String>,
    pub totals: UsageTotals,
}

/// An indexer's totals for each skillset that it has had, oldest first.
struct IndexerAccumulator {
    service_id: u32,
    /// With the first day to which each no longer applies. `None` for the current skillset.
    entries: Vec<(Option<Time>, IndexerTotals)>,
}

impl Store {
    /// The later of `local_now` and the store's newest reading, since the local clock may be behind Azure's.
    pub async fn find_latest_time(&self, local_now: Time) -> Result<Time, StoreError> {
        let sql = "SELECT max(coalesce(reading_at, day)) FROM service_days WHERE day = (SELECT max(day) FROM service_days)";
        let newest: Option<Time> = self
            .read(move |transaction| transaction.query_one(sql, [], |row| row.get(0)))
            .await?;
        Ok(newest.map_or(local_now, |time| time.max(local_now)))
    }

    /// The usage of every stored service in `period`, which starts at 00:00 UTC and ends at 00:00 UTC or now.
    pub async fn load_usage(&self, period: Range<Time>) -> Result<Vec<ServiceUsage>, StoreError> {
        self.read(move |transaction| sum_usage(transaction, period))
            .await
    }
}

fn sum_usage(connection: &Connection, period: Range<Time>) -> Result<Vec<ServiceUsage>> {
    let mut services: BTreeMap<u32, ServiceUsage> = connection
        .prepare("SELECT id, endpoint, name FROM services")?
        .query_map([], |row| {
            Ok((
                row.get(0)?,
                ServiceUsage {
                    endpoint: row.get(1)?,
                    name: row.get(2)?,
                    ..ServiceUsage::default()
                },
            ))
        })?
        .collect::<Result<_>>()?;
    let days: Vec<Time> = connection
        .prepare("SELECT DISTINCT day FROM daily_usage WHERE day >= ? AND day < ? ORDER BY day")?
        .query_map([period.start, period.end], |row| row.get(0))?
        .collect::<Result<_>>()?;
    let mut indexers = create_accumulators(connection)?;
    let mut reader = DailyUsageReader::new(connection);
    for day in days {
        for (service_id, usage) in reader.read_day(day, |_| true)? {
            if let Some(service) = services.get_mut(&service_id) {
                service.unattributed_seconds += usage.unattributed_seconds;
                add_coverage(
                    &mut service.covered_periods,
                    &usage,
                    period.end.min(day + DAY),
                );
            }
            for (indexer_id, totals) in usage.indexers {
                if let Some(indexer) = indexers.get_mut(&indexer_id) {
                    indexer.add_day(day, totals);
                }
            }
        }
    }
    for indexer in indexers.into_values() {
        if let Some(service) = services.get_mut(&indexer.service_id) {
            let entries = indexer.entries.into_iter().map(|(_, entry)| entry);
            service
                .indexers
                .extend(entries.filter(|entry| entry.totals != UsageTotals::default()));
        }
    }
    Ok(services.into_values().collect())
}

fn add_coverage(periods: &mut Vec<Range<Time>>, usage: &DailyUsage, end: Time) {
    for period in usage.list_covered_periods(end) {
        match periods.last_mut() {
            Some(last) if last.end == period.start => last.end = period.end,
            _ => periods.push(period),
        }
    }
}

fn create_accumulators(connection: &Connection) -> Result<HashMap<u32, IndexerAccumulator>> {
    let mut accumulators = HashMap::new();
    let mut statement = connection.prepare(
        "SELECT id, service_id, name, previous.skillset, until_day
         FROM previous_skillsets AS previous JOIN indexers ON id = indexer_id
         UNION ALL SELECT id, service_id, name, skillset, NULL FROM indexers",
    )?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let service_id = row.get(1)?;
        let entry = IndexerTotals {
            name: row.get(2)?,
            skillset: row.get(3)?,
            totals: UsageTotals::default(),
        };
        let entries = &mut accumulators
            .entry(row.get(0)?)
            .or_insert(IndexerAccumulator {
                service_id,
                entries: Vec::new(),
            })
            .entries;
        entries.push((row.get(4)?, entry));
        entries.sort_by_key(|&(until_day, _)| (until_day.is_none(), until_day));
    }
    Ok(accumulators)
}

impl IndexerAccumulator {
    fn add_day(&mut self, day: Time, totals: UsageTotals) {
        let mut entries = self.entries.iter_mut();
        if let Some((_, entry)) =
            entries.find(|(until_day, _)| until_day.is_none_or(|until_day| day < until_day))
        {
            entry.totals += totals;
        }
    }
}
