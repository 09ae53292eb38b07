//! Reservations, stored so that they survive a restart.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, params};

use super::{Store, StoreError};
use crate::config::{Endpoint, Priority};
use crate::time::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct ReservationRecord {
    pub id: String,
    pub indexer: Option<String>,
    pub priority: Priority,
    pub seconds: f64,
    pub created_at: Time,
    pub expires_at: Time,
    /// The reservation is for the first run of `indexer` that starts at or after this time.
    pub earliest_start: Time,
    pub idempotency_key: Option<String>,
    /// The request in canonical form, which detects a key that is reused for another request.
    pub request: String,
}

/// The changes to one service's reservations, which are written in one transaction.
#[derive(Clone, Debug, Default)]
pub struct ReservationChanges {
    pub updated: Vec<ReservationRecord>,
    pub deleted_ids: Vec<String>,
}

impl ReservationChanges {
    pub fn is_empty(&self) -> bool {
        self.updated.is_empty() && self.deleted_ids.is_empty()
    }
}

impl Store {
    /// Returns the service's reservations, oldest first, including expired ones.
    pub async fn load_reservations(
        &self,
        endpoint: &Endpoint,
    ) -> Result<Vec<ReservationRecord>, StoreError> {
        let endpoint = endpoint.to_string();
        self.read(move |transaction| {
            let mut statement = transaction.prepare(
                "SELECT id, indexer, priority, seconds, created_time, expires_time,
                        earliest_start_time, idempotency_key, request
                 FROM reservations WHERE endpoint = ? ORDER BY created_time",
            )?;
            statement.query_map([endpoint], decode_record)?.collect()
        })
        .await
    }

    /// Also deletes the reservations of any service that expired before `prune_before`.
    pub async fn save_reservations(
        &self,
        endpoint: &Endpoint,
        changes: ReservationChanges,
        prune_before: Option<Time>,
    ) -> Result<(), StoreError> {
        let endpoint = endpoint.to_string();
        self.write(move |transaction| {
            for id in changes.deleted_ids {
                transaction.execute("DELETE FROM reservations WHERE id = ?", [id])?;
            }
            for record in changes.updated {
                transaction.execute(
                    "INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        record.id,
                        endpoint,
                        record.indexer,
                        record.priority.label(),
                        record.seconds,
                        record.created_at,
                        record.expires_at,
                        record.earliest_start,
                        record.idempotency_key,
                        record.request,
                    ],
                )?;
            }
            if let Some(time) = prune_before {
                transaction.execute("DELETE FROM reservations WHERE expires_time < ?", [time])?;
            }
            Ok(())
        })
        .await
    }
}

impl FromSql for Priority {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value
            .as_str()?
            .parse()
            .map_err(|_| FromSqlError::InvalidType)
    }
}

fn decode_record(row: &Row) -> rusqlite::Result<ReservationRecord> {
    Ok(ReservationRecord {
        id: row.get("id")?,
        indexer: row.get("indexer")?,
        priority: row.get("priority")?,
        seconds: row.get("seconds")?,
        created_at: row.get("created_time")?,
        expires_at: row.get("expires_time")?,
        earliest_start: row.get("earliest_start_time")?,
        idempotency_key: row.get("idempotency_key")?,
        request: row.get("request")?,
    })
}
