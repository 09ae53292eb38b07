//! Keeps the store in step with the reservations in memory. A slow or failing store delays no decision for long.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::poll::{Fleet, ServiceHandle};
use crate::store::Store;

/// The longest that a request waits for the store.
const STORE_TIMEOUT: Duration = Duration::from_secs(2);
/// The interval for changes that no request waits for: expiries, and writes that failed.
const SYNC_INTERVAL: Duration = Duration::from_secs(30);

/// Loads the reservations from before a restart, unless that is done or the store is failing.
pub async fn restore_reservations(store: &Store, handle: &ServiceHandle) {
    let ledger = handle.get_state().reservations.clone();
    if !ledger.is_restored() && store.get_failure().is_none() {
        let _ = timeout(
            STORE_TIMEOUT,
            ledger.restore(store, &handle.service.endpoint),
        )
        .await;
    }
}

/// Publishes and stores a change. Returns whether it will survive a restart.
pub async fn commit_reservations(store: &Store, handle: &ServiceHandle) -> bool {
    handle.notify_change();
    if store.get_failure().is_some() {
        return false;
    }
    let state = handle.get_state();
    let service = handle.service.clone();
    let task_store = store.clone();
    // A task of its own, so that the write continues after a timeout or a disconnect.
    let task = tokio::spawn(async move {
        state
            .reservations
            .save(&task_store, &service.endpoint, state.now())
            .await
    });
    matches!(timeout(STORE_TIMEOUT, task).await, Ok(Ok(Ok(())))) && store.is_persistent()
}

/// Runs until the future is dropped. The store logs its own errors.
pub async fn run_sync_loop(mut fleet_receiver: watch::Receiver<Arc<Fleet>>) -> Infallible {
    loop {
        let fleet = fleet_receiver.borrow_and_update().clone();
        for handle in &fleet.services {
            let ledger = handle.get_state().reservations.clone();
            let endpoint = &handle.service.endpoint;
            if !ledger.is_restored() && ledger.restore(&fleet.store, endpoint).await.is_ok() {
                handle.notify_change();
            }
            let now = handle.get_state().now();
            let _ = ledger.save(&fleet.store, endpoint, now).await;
        }
        if let Ok(Err(_)) = timeout(SYNC_INTERVAL, fleet_receiver.changed()).await {
            std::future::pending::<()>().await;
        }
    }
}
