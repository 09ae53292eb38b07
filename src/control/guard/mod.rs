//! Runs the guard for each polled service.

mod enforcement;
mod task;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use task::GuardTask;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::config::Service;
use crate::poll::Fleet;

/// Keeps one task running for each service of the fleet.
pub async fn run_guards(mut fleet_receiver: watch::Receiver<Arc<Fleet>>) -> Infallible {
    let mut tasks = JoinSet::new();
    let mut running = HashMap::<String, (Arc<Service>, AbortHandle)>::new();
    loop {
        let fleet = fleet_receiver.borrow_and_update().clone();
        let mut previous = std::mem::take(&mut running);
        for handle in &fleet.services {
            let name = handle.service.name.clone();
            // A poller that restarts, as it does when its settings change, gets a new `Arc`.
            let is_current = previous
                .get(&name)
                .is_some_and(|(service, _)| Arc::ptr_eq(service, &handle.service));
            let entry = is_current
                .then(|| previous.remove(&name))
                .flatten()
                .unwrap_or_else(|| {
                    let task = GuardTask::new(handle.clone(), &fleet);
                    (handle.service.clone(), tasks.spawn(task.run()))
                });
            running.insert(name, entry);
        }
        // Stopping in the middle of a write is safe, because the write is journaled.
        previous.values().for_each(|(_, task)| task.abort());
        while tasks.try_join_next().is_some() {}
        if fleet_receiver.changed().await.is_err() {
            break;
        }
    }
    std::future::pending().await
}
