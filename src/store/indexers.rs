//! Saves what has changed about a service's indexers, and loads them for a warm restart.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension, Result, Row, Statement, params_from_iter};

use super::packing::{convert_to_millis, encode_outcome};
use super::statuses::{append_status, load_statuses};
use super::stored_service::{ServiceUpdate, StoredService};
use crate::model::{Indexer, IndexerDefinition, Run, Schedule};
use crate::time::{DAY, Time};

/// Runs per statement. Starting a statement costs as much as inserting a row.
const INSERT_BATCH_SIZE: usize = 32;

pub struct IndexerWriter<'a> {
    pub connection: &'a Connection,
    pub service_id: u32,
    pub update: &'a ServiceUpdate,
    /// Earlier runs are past their retention.
    pub min_run_start: Time,
    /// Receives each day whose usage the save may have changed.
    pub changed_days: &'a mut BTreeSet<Time>,
}

/// The runs of a status that was appended to the log.
struct SavedStatus<'a> {
    indexer_id: u32,
    /// Newest first.
    runs: &'a [Run],
    /// Those of the previous status, which are already stored.
    known_runs: &'a [Run],
}

impl<'a> IndexerWriter<'a> {
    /// Writes the difference from `previous`, and returns the indexers as they are now stored, sorted by name.
    pub fn save_indexers(&mut self, previous: &[Arc<Indexer>]) -> Result<Vec<Arc<Indexer>>> {
        let update = self.update;
        let mut stored = Vec::with_capacity(update.indexers.len());
        let mut statuses = Vec::new();
        let mut previous = previous.iter().peekable();
        for indexer in &update.indexers {
            while let Some(unlisted) = previous.next_if(|known| known.name() < indexer.name()) {
                self.handle_unlisted(unlisted, &mut stored)?;
            }
            let known = previous.next_if(|known| known.name() == indexer.name());
            stored.push(self.save_indexer(indexer, known, &mut statuses)?);
        }
        for unlisted in previous {
            self.handle_unlisted(unlisted, &mut stored)?;
        }
        self.insert_runs(&statuses)?;
        Ok(stored)
    }

    fn handle_unlisted(
        &self,
        indexer: &Arc<Indexer>,
        stored: &mut Vec<Arc<Indexer>>,
    ) -> Result<()> {
        if !self.update.is_list_complete {
            stored.push(indexer.clone());
            return Ok(());
        }
        self.connection
            .prepare_cached("UPDATE indexers SET deleted_at = ? WHERE service_id = ? AND name = ?")?
            .execute((self.update.now, self.service_id, indexer.name()))?;
        Ok(())
    }

    fn save_indexer<'b>(
        &mut self,
        indexer: &'b Arc<Indexer>,
        known: Option<&'b Arc<Indexer>>,
        statuses: &mut Vec<SavedStatus<'b>>,
    ) -> Result<Arc<Indexer>> {
        let known_status = known.and_then(|known| known.status.as_ref());
        let known_runs = known_status.map_or(&[][..], |status| &status.runs);
        let new_status = indexer.status.as_ref().filter(|status| {
            known_status
                .is_none_or(|known| known.read_at != status.read_at || known.runs != status.runs)
        });
        let is_definition_stored = known.is_some_and(|known| has_same_definition(known, indexer));
        if new_status.is_some() || !is_definition_stored {
            let indexer_id = self.save_definition(indexer)?;
            if let Some(status) = new_status {
                let last_success = self.update.history.last_successes.find_end(indexer);
                append_status(
                    self.connection,
                    indexer_id,
                    status,
                    last_success,
                    known_runs,
                )?;
                self.changed_days
                    .extend(status.usage.map(|usage| usage.window.start.floor(DAY)));
                statuses.push(SavedStatus {
                    indexer_id,
                    runs: &status.runs,
                    known_runs,
                });
            }
        }
        // An expired status stays in the store, as the base of the next difference.
        Ok(match known {
            Some(known) if indexer.status.is_none() && is_definition_stored => known.clone(),
            _ => indexer.clone(),
        })
    }

    /// Returns the indexer's id. SQLite does not write a page for an update that changes nothing.
    fn save_definition(&self, indexer: &Indexer) -> Result<u32> {
        let definition = &indexer.definition;
        let existing: Option<(u32, Option<Box<str>>)> = self
            .connection
            .prepare_cached("SELECT id, skillset FROM indexers WHERE service_id = ? AND name = ?")?
            .query_one((self.service_id, indexer.name()), |row| row.try_into())
            .optional()?;
        let indexer_id = match existing {
            Some((indexer_id, skillset)) => {
                if skillset != definition.skillset {
                    self.connection.execute(
                        "INSERT OR IGNORE INTO previous_skillsets VALUES (?, ?, ?)",
                        (indexer_id, self.update.now.floor(DAY), skillset),
                    )?;
                }
                indexer_id
            }
            None => self
                .connection
                .prepare_cached("INSERT INTO indexers (service_id, name, disabled) VALUES (?, ?, 0) RETURNING id")?
                .query_one((self.service_id, indexer.name()), |row| row.get(0))?,
        };
        let sql = "UPDATE indexers SET disabled = ?, schedule_interval_seconds = ?, schedule_start = ?,
                       target_index = ?, skillset = ?, data_source = ?, changed_at = ?, first_seen_at = ?,
                       enabled_at = ?, deleted_at = NULL
                   WHERE id = ?";
        self.connection.prepare_cached(sql)?.execute((
            definition.disabled,
            definition.schedule.map(|schedule| schedule.interval),
            definition.schedule.and_then(|schedule| schedule.start),
            &definition.index,
            &definition.skillset,
            &definition.data_source,
            indexer.changed_at,
            indexer.first_seen_at,
            indexer.enabled_at,
            indexer_id,
        ))?;
        Ok(indexer_id)
    }

    fn insert_runs(&mut self, statuses: &[SavedStatus]) -> Result<()> {
        let min_start = self.min_run_start;
        let runs_by_indexer = statuses.iter().map(|status| {
            let runs = status.runs.iter().rev().filter(move |run| {
                run.is_finished() && run.start >= min_start && !status.known_runs.contains(run)
            });
            runs.map(|run| (status.indexer_id, run))
        });
        // In key order, so that each page is written once. Sorting a copy of the runs would double their memory.
        let runs = runs_by_indexer.kmerge_by(|(first_id, first), (second_id, second)| {
            (first.start, first_id) < (second.start, second_id)
        });
        let mut full_insert = None;
        for batch in &runs.chunks(INSERT_BATCH_SIZE) {
            let batch: Vec<_> = batch.collect();
            let mut insert = match full_insert.take() {
                Some(insert) if batch.len() == INSERT_BATCH_SIZE => insert,
                _ => self.prepare_insert(batch.len())?,
            };
            let values = batch.iter().flat_map(|&(id, run)| encode_run(id, run));
            if insert.execute(params_from_iter(values))? > 0 {
                let times = batch
                    .iter()
                    .flat_map(|(_, run)| [run.start, run.end_or_start()]);
                self.changed_days
                    .extend(times.map(|time| time.floor(DAY)).dedup());
            }
            full_insert = Some(insert);
        }
        Ok(())
    }

    fn prepare_insert(&self, run_count: usize) -> Result<Statement<'a>> {
        let rows = vec!["(?, ?, ?, ?, ?)"; run_count].join(", ");
        self.connection
            .prepare(&format!("INSERT OR IGNORE INTO runs VALUES {rows}"))
    }
}

/// The columns of `runs`.
fn encode_run(indexer_id: u32, run: &Run) -> [i64; 5] {
    [
        run.start.unix_millis(),
        indexer_id.into(),
        run.seconds().map_or(0, convert_to_millis).into(),
        encode_outcome(run.outcome()).into(),
        run.item_count().unwrap_or(0).into(),
    ]
}

fn has_same_definition(first: &Indexer, second: &Indexer) -> bool {
    let get_times = |indexer: &Indexer| {
        [
            indexer.changed_at,
            indexer.first_seen_at,
            indexer.enabled_at,
        ]
    };
    first.definition == second.definition && get_times(first) == get_times(second)
}

/// Fills in the indexers and last successes of `services`, which is keyed by service id.
pub fn load_indexers(
    connection: &Connection,
    services: &mut HashMap<u32, StoredService>,
) -> Result<()> {
    let mut statement = connection.prepare(
        "SELECT id, name, disabled, schedule_interval_seconds, schedule_start, target_index, skillset, data_source,
             changed_at, first_seen_at, enabled_at
         FROM indexers WHERE service_id = ? AND deleted_at IS NULL ORDER BY name",
    )?;
    let mut indexers = Vec::new();
    for &service_id in services.keys() {
        let mut rows = statement.query([service_id])?;
        while let Some(row) = rows.next()? {
            indexers.push((service_id, row.get::<_, u32>(0)?, decode_indexer(row)?));
        }
    }
    let indexer_ids: BTreeSet<_> = indexers
        .iter()
        .map(|&(_, indexer_id, _)| indexer_id)
        .collect();
    let mut statuses = load_statuses(connection, |id| indexer_ids.contains(&id))?;
    for (service_id, indexer_id, mut indexer) in indexers {
        let service = services.entry(service_id).or_default();
        if let Some(logged) = statuses.remove(&indexer_id) {
            indexer.status = Some(logged.status);
            if let Some(ended_at) = logged.last_success {
                Arc::make_mut(&mut service.history)
                    .last_successes
                    .insert(&indexer, ended_at);
            }
        }
        service.indexers.push(Arc::new(indexer));
    }
    Ok(())
}

fn decode_indexer(row: &Row) -> Result<Indexer> {
    let interval: Option<f64> = row.get(3)?;
    let start = row.get(4)?;
    let definition = IndexerDefinition {
        name: row.get(1)?,
        disabled: row.get(2)?,
        schedule: interval.map(|interval| Schedule { interval, start }),
        index: row.get(5)?,
        skillset: row.get(6)?,
        data_source: row.get(7)?,
    };
    Ok(Indexer {
        changed_at: row.get(8)?,
        first_seen_at: row.get(9)?,
        enabled_at: row.get(10)?,
        ..Indexer::new(definition, None)
    })
}
