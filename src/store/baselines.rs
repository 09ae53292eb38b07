//! Reads the past days from which each indexer's usual usage is computed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rusqlite::{Connection, Result};

use super::daily_usage::DailyUsageReader;
use super::stored_service::find_service_id;
use super::{Store, StoreError};
use crate::config::Endpoint;
use crate::model::{BaselineBuilder, IndexerBaselines, IndexerDayUsage};
use crate::time::{DAY, Time};

impl Store {
    /// Returns the baselines of each endpoint for the day that starts at the time beside it.
    pub async fn load_baselines(
        &self,
        requests: &[(&Endpoint, Time)],
    ) -> Result<Vec<IndexerBaselines>, StoreError> {
        let requests: Vec<_> = requests
            .iter()
            .map(|&(endpoint, day)| (endpoint.to_string(), day))
            .collect();
        self.read(move |transaction| {
            let mut service_ids = Vec::new();
            let mut days = HashMap::new();
            for (endpoint, day) in requests {
                let service_id = find_service_id(transaction, &endpoint)?;
                days.extend(service_id.map(|service_id| (service_id, day)));
                service_ids.push(service_id);
            }
            let baselines = compute_baselines(transaction, &days)?;
            let get_baselines = |id: Option<u32>| baselines.get(&id?).cloned();
            Ok(service_ids
                .into_iter()
                .map(|id| get_baselines(id).unwrap_or_default())
                .collect())
        })
        .await
    }
}

/// `todays` maps each service id to the start of its current day.
pub fn compute_baselines(
    connection: &Connection,
    todays: &HashMap<u32, Time>,
) -> Result<HashMap<u32, IndexerBaselines>> {
    let mut reader = DailyUsageReader::new(connection);
    let service_ids_by_day = select_days(connection, &mut reader, todays)?;
    let mut builders: HashMap<_, _> = todays
        .iter()
        .map(|(&id, &today)| (id, BaselineBuilder::new(today)))
        .collect();
    let names: HashMap<u32, Arc<str>> = connection
        .prepare("SELECT id, name FROM indexers")?
        .query_map([], |row| <(u32, Arc<str>)>::try_from(row))?
        .collect::<Result<_>>()?;
    for (day, service_ids) in service_ids_by_day {
        for (service_id, usage) in reader.read_day(day, |id| service_ids.contains(&id))? {
            let rows = usage.indexers.iter().filter_map(|(indexer_id, totals)| {
                let usage = IndexerDayUsage {
                    used_seconds: totals.used_seconds as f32,
                    run_count: totals.run_count as f32,
                    item_count: totals.item_count as f32,
                };
                Some((names.get(indexer_id)?.clone(), usage))
            });
            if let Some(builder) = builders.get_mut(&service_id) {
                builder.add_day(day, rows, usage.unattributed_seconds);
            }
        }
    }
    Ok(builders
        .into_iter()
        .map(|(service_id, builder)| (service_id, builder.build()))
        .collect())
}

/// A usable day is fully covered and has usage per indexer. An exhausted day understates the usual usage, so it is
/// used only if there is no other.
fn select_days(
    connection: &Connection,
    reader: &mut DailyUsageReader,
    todays: &HashMap<u32, Time>,
) -> Result<BTreeMap<Time, Vec<u32>>> {
    let span = BaselineBuilder::DAY_COUNT as f64 * DAY;
    let first_day = todays
        .values()
        .min()
        .map_or(Time::EPOCH, |&today| today - span);
    let mut exhaustion_by_day = BTreeMap::<Time, HashMap<u32, bool>>::new();
    let mut statement = connection.prepare(
        "SELECT day, service_id, exhausted_at IS NOT NULL FROM service_days WHERE day >= ?",
    )?;
    for row in statement.query_map([first_day], |row| <(Time, u32, bool)>::try_from(row))? {
        let (day, service_id, is_exhausted) = row?;
        if todays
            .get(&service_id)
            .is_some_and(|&today| (today - span..today).contains(&day))
        {
            exhaustion_by_day
                .entry(day)
                .or_default()
                .insert(service_id, is_exhausted);
        }
    }

    let mut usable_days = HashMap::<u32, Vec<(Time, bool)>>::new();
    for (day, exhaustion) in exhaustion_by_day {
        for (service_id, usage) in reader.read_day(day, |id| exhaustion.contains_key(&id))? {
            if usage.is_fully_covered() && !usage.indexers.is_empty() {
                usable_days
                    .entry(service_id)
                    .or_default()
                    .push((day, exhaustion[&service_id]));
            }
        }
    }

    let mut service_ids_by_day = BTreeMap::<Time, Vec<u32>>::new();
    for (service_id, mut days) in usable_days {
        if days.iter().any(|&(_, is_exhausted)| !is_exhausted) {
            days.retain(|&(_, is_exhausted)| !is_exhausted);
        }
        for day in
            BaselineBuilder::select_days(todays[&service_id], days.iter().map(|&(day, _)| day))
        {
            service_ids_by_day.entry(day).or_default().push(service_id);
        }
    }
    Ok(service_ids_by_day)
}
