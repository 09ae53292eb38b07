//! One service's reservations. A decision and its reservation are made under one lock.
//!
//! Memory is the authority, so that admission works while the store fails. The store gets a copy.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use super::headroom::{Capacity, compute_capacity};
use super::reservation::{Reservation, ReservationPhase};
use super::{
    Admission, AdmissionReason, ReservationRequest, decide_quota, is_scan_pending, needs_forecast,
};
use crate::config::{Detail, Endpoint, Priority, ServiceOptions};
use crate::forecast::{RunEstimateError, estimate_run_seconds};
use crate::model::{Indexer, START_TOLERANCE_SECONDS};
use crate::service::ServiceState;
use crate::store::{ReservationChanges, ReservationRecord, Store, StoreError};
use crate::time::{DAY, MINUTE, Time};

const MAX_OPEN_COUNT: usize = 1_000;
/// Includes the reservations that have ended but not expired.
const MAX_RECORD_COUNT: usize = 10_000;
/// Added to the reserved seconds for the default lifetime: the time in which the run must start.
const START_ALLOWANCE_SECONDS: f64 = 15.0 * MINUTE;
/// A reservation that is deleted this soon has used no quota worth holding.
const UNUSED_AGE_SECONDS: f64 = 10.0;
/// The resolution of `Time`.
const TICK_SECONDS: f64 = 0.001;

/// Clones share the reservations, so a copy of the service's state sees the current ones.
#[derive(Clone, Debug, Default)]
pub struct ReservationLedger(Arc<SharedLedger>);

#[derive(Debug, Default)]
struct SharedLedger {
    entries: Mutex<LedgerEntries>,
    /// Held during a store operation. Concurrent callers then share the next write.
    store_lock: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default)]
struct LedgerEntries {
    /// Oldest first.
    reservations: Vec<Reservation>,
    /// Removed here, but not yet from the store.
    deleted_ids: HashSet<String>,
    is_restored: bool,
}

#[derive(Clone, Debug)]
pub struct Grant {
    pub record: ReservationRecord,
    /// With the capacity that is left after this reservation.
    pub admission: Admission,
}

#[derive(Debug, thiserror::Error)]
pub enum ReserveError {
    #[error("the reservation was refused")]
    Refused(Admission),
    #[error("this Idempotency-Key was used for a different request; use a new key")]
    KeyReused,
    #[error("cannot estimate `seconds`: the indexer {0}")]
    UnknownDuration(#[from] RunEstimateError),
}

impl ReservationLedger {
    /// `None` if the remaining quota is unknown.
    pub fn compute_capacity(
        &self,
        state: &ServiceState,
        options: &ServiceOptions,
        priority: Priority,
        now: Time,
    ) -> Option<Capacity> {
        let entries = self.update_entries(state, now);
        compute_capacity(state, options, &entries.reservations, priority, now)
    }

    /// A repeated request with the same `idempotency_key` returns the same reservation.
    pub fn reserve_seconds(
        &self,
        state: &ServiceState,
        options: &ServiceOptions,
        detail: Detail,
        request: &ReservationRequest,
        now: Time,
    ) -> Result<Grant, ReserveError> {
        let mut entries = self.update_entries(state, now);
        let reservations = &mut entries.reservations;
        let decide = |reservations: &[Reservation], seconds, priority| {
            let capacity = compute_capacity(state, options, reservations, priority, now);
            Admission::new(decide_quota(state, seconds, now), capacity, seconds)
        };
        if let Some(record) = find_previous_grant(reservations, request)? {
            let admission = decide(reservations, record.seconds, record.priority);
            let admission = Admission {
                reason: AdmissionReason::Enough,
                ..admission
            };
            return Ok(Grant { record, admission });
        }

        let name = request.indexer.as_deref();
        let indexer = name.and_then(|name| find_indexer(state, name));
        let policy_priority = name.map(|name| options.get_policy(name).priority);
        let priority = request.priority.or(policy_priority).unwrap_or_default();
        let is_scanning = is_scan_pending(state, detail);
        let visible_indexer = indexer.filter(|indexer| options.filter.includes(indexer.name()));
        let seconds = match (
            request.seconds,
            visible_indexer.and_then(|indexer| indexer.status.as_ref()),
        ) {
            (Some(seconds), _) => seconds,
            (None, Some(status)) => estimate_run_seconds(&status.runs)?,
            (None, None)
                if is_scanning || !state.health.is_up() || !state.restored_indexers.is_empty() =>
            {
                let admission = decide(reservations, 0.0, priority);
                return Err(ReserveError::Refused(Admission {
                    reason: AdmissionReason::ForecastPending,
                    ..admission
                }));
            }
            (None, None) => return Err(RunEstimateError::NoStatus.into()),
        };

        let mut admission = decide(reservations, seconds, priority);
        let lacks_headroom = admission
            .capacity
            .is_some_and(|capacity| capacity.headroom_seconds.is_none());
        if admission.is_allowed()
            && is_scanning
            && lacks_headroom
            && needs_forecast(options, priority)
        {
            admission.reason = AdmissionReason::ForecastPending;
        } else if admission.is_allowed() && is_full(reservations) {
            admission.reason = AdmissionReason::TooManyReservations;
        }
        let Some(budget) = admission.budget.filter(|_| admission.is_allowed()) else {
            return Err(ReserveError::Refused(admission));
        };

        let ttl_seconds = request
            .ttl_seconds
            .unwrap_or(seconds + START_ALLOWANCE_SECONDS);
        let latest_start = indexer
            .and_then(Indexer::find_latest_run)
            .map(|run| run.start + TICK_SECONDS);
        let earliest_start = now - START_TOLERANCE_SECONDS;
        let record = ReservationRecord {
            id: format!("{:032x}", fastrand::u128(..)),
            indexer: indexer.map(Indexer::name).or(name).map(str::to_owned),
            priority,
            seconds,
            created_at: now,
            expires_at: (now + ttl_seconds).min(budget.window.end),
            earliest_start: latest_start.map_or(earliest_start, |start| start.max(earliest_start)),
            idempotency_key: request.idempotency_key.clone(),
            request: request.to_canonical_json(),
        };
        reservations
            .push_mut(Reservation::new(record.clone()))
            .is_dirty = true;
        admission.capacity = compute_capacity(state, options, reservations, priority, now);
        Ok(Grant { record, admission })
    }

    /// Returns whether seconds are held until the quota is read again, because the job may have run.
    pub fn release(&self, id: &str, now: Time) -> bool {
        let mut entries = self.lock_entries();
        let is_match = |reservation: &Reservation| reservation.record.id == id;
        let Some(index) = entries.reservations.iter().position(is_match) else {
            return false;
        };
        entries.deleted_ids.insert(id.to_owned());
        let reservation = &mut entries.reservations[index];
        if reservation.is_open() && now - reservation.record.created_at >= UNUSED_AGE_SECONDS {
            reservation.phase = ReservationPhase::Released(now);
        }
        let is_held = reservation.is_released();
        if !is_held {
            entries.reservations.remove(index);
        }
        is_held
    }

    /// Returns the open reservations, oldest first, each with its outstanding seconds.
    pub fn list_open(&self, state: &ServiceState, now: Time) -> Vec<(ReservationRecord, f64)> {
        let entries = self.update_entries(state, now);
        let open = entries
            .reservations
            .iter()
            .filter(|reservation| reservation.is_open());
        open.map(|reservation| {
            (
                reservation.record.clone(),
                reservation.compute_outstanding_seconds(),
            )
        })
        .collect()
    }

    pub fn is_restored(&self) -> bool {
        self.lock_entries().is_restored
    }

    /// Adds the stored reservations. Does nothing after the first success.
    pub async fn restore(&self, store: &Store, endpoint: &Endpoint) -> Result<(), StoreError> {
        let _guard = self.0.store_lock.lock().await;
        if self.is_restored() {
            return Ok(());
        }
        let mut records = store.load_reservations(endpoint).await?;
        let mut entries = self.lock_entries();
        let known_ids: HashSet<_> = entries
            .reservations
            .iter()
            .map(|reservation| &reservation.record.id)
            .collect();
        records.retain(|record| {
            !known_ids.contains(&record.id) && !entries.deleted_ids.contains(&record.id)
        });
        entries
            .reservations
            .splice(..0, records.into_iter().map(Reservation::new));
        entries.is_restored = true;
        Ok(())
    }

    /// Writes the changes since the last successful call. It must not be cancelled.
    pub async fn save(
        &self,
        store: &Store,
        endpoint: &Endpoint,
        now: Time,
    ) -> Result<(), StoreError> {
        let _guard = self.0.store_lock.lock().await;
        let changes = self.lock_entries().take_changes();
        if changes.is_empty() {
            return Ok(());
        }
        // A removed service leaves rows that nothing else deletes. The scan is skipped for a new
        // reservation alone, whose caller is waiting.
        let prune_before = (!changes.deleted_ids.is_empty()).then_some(now - DAY);
        let result = store
            .save_reservations(endpoint, changes.clone(), prune_before)
            .await;
        if result.is_err() {
            self.lock_entries().requeue_changes(changes);
        }
        result
    }

    fn update_entries(&self, state: &ServiceState, now: Time) -> MutexGuard<'_, LedgerEntries> {
        let mut entries = self.lock_entries();
        entries.update(state, now);
        entries
    }

    fn lock_entries(&self) -> MutexGuard<'_, LedgerEntries> {
        self.0.entries.lock().expect("the mutex is never poisoned")
    }
}

impl LedgerEntries {
    /// Removes what has expired, and matches runs to reservations.
    fn update(&mut self, state: &ServiceState, now: Time) {
        // Until the first response, `now` is this host's time, which may differ from Azure's.
        if state.health.last_success.is_none() {
            return;
        }
        let budget = state.snapshot.compute_budget(now);
        let is_over = |reservation: &mut Reservation| match (reservation.phase, budget) {
            (ReservationPhase::Released(time), Some(budget)) if budget.read_at >= time => true,
            _ => reservation.record.expires_at <= now,
        };
        let removed = self.reservations.extract_if(.., is_over);
        self.deleted_ids
            .extend(removed.map(|reservation| reservation.record.id));
        let Some(budget) = budget else {
            return;
        };

        // Each run is matched to one reservation of its indexer, the oldest.
        let mut claimed_starts = HashMap::<&str, Time>::new();
        for reservation in self
            .reservations
            .iter_mut()
            .filter(|reservation| reservation.is_open())
        {
            let name = reservation.record.indexer.as_deref();
            let Some(indexer) = name.and_then(|name| state.snapshot.find_indexer(name)) else {
                continue;
            };
            if let Some(&start) = claimed_starts.get(indexer.name())
                && start >= reservation.record.earliest_start
            {
                reservation.record.earliest_start = start + TICK_SECONDS;
                reservation.is_dirty = true;
            }
            if let Some(start) = reservation.track_run(indexer, budget) {
                claimed_starts.insert(indexer.name(), start);
            }
        }
    }

    fn take_changes(&mut self) -> ReservationChanges {
        let mut updated = Vec::new();
        for reservation in &mut self.reservations {
            if reservation.is_dirty && !reservation.is_released() {
                updated.push(reservation.record.clone());
            }
            reservation.is_dirty = false;
        }
        ReservationChanges {
            updated,
            deleted_ids: self.deleted_ids.drain().collect(),
        }
    }

    fn requeue_changes(&mut self, changes: ReservationChanges) {
        let updated_ids: HashSet<_> = changes.updated.iter().map(|record| &record.id).collect();
        for reservation in &mut self.reservations {
            reservation.is_dirty |= updated_ids.contains(&reservation.record.id);
        }
        // Bounds memory while the store fails. A row that is left behind expires.
        let capacity = MAX_RECORD_COUNT.saturating_sub(self.deleted_ids.len());
        self.deleted_ids
            .extend(changes.deleted_ids.into_iter().take(capacity));
    }
}

fn find_previous_grant(
    reservations: &[Reservation],
    request: &ReservationRequest,
) -> Result<Option<ReservationRecord>, ReserveError> {
    let has_same_key = |reservation: &&Reservation| {
        request.idempotency_key.is_some()
            && reservation.record.idempotency_key == request.idempotency_key
            && !reservation.is_released()
    };
    match reservations.iter().find(has_same_key) {
        Some(previous) if previous.record.request != request.to_canonical_json() => {
            Err(ReserveError::KeyReused)
        }
        previous => Ok(previous.map(|reservation| reservation.record.clone())),
    }
}

fn is_full(reservations: &[Reservation]) -> bool {
    let open_count = reservations
        .iter()
        .filter(|reservation| reservation.is_open())
        .count();
    open_count >= MAX_OPEN_COUNT || reservations.len() >= MAX_RECORD_COUNT
}

/// Accepts a name in another letter case, whose reservation would otherwise never shrink.
fn find_indexer<'a>(state: &'a ServiceState, name: &str) -> Option<&'a Indexer> {
    let mut indexers = state.snapshot.indexers.iter().map(|indexer| &**indexer);
    let exact_match = state.snapshot.find_indexer(name);
    exact_match.or_else(|| indexers.find(|indexer| indexer.name().eq_ignore_ascii_case(name)))
}
