//! Reads what `status --indexer` needs, without waiting for the scan of a large service.

use std::io::{self, Write};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::CliError;
use super::history::{STORE_TIMEOUT, record_during};
use super::targets::Targets;
use crate::config::{Detail, PollingOptions, Service, Settings};
use crate::format::escape_control_characters;
use crate::model::RequestError;
use crate::poll::ServiceHandle;
use crate::service::ServiceState;

/// How long to wait for the other indexers, which the projection needs.
const SCAN_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns a state with the status of the indexer `name`, if the service lists it.
pub async fn read_indexer_state(
    targets: &Targets,
    service: &Service,
    settings: &Settings,
    name: &str,
) -> Result<ServiceState, CliError> {
    let polling = PollingOptions {
        detail: Detail::Full,
        ..settings.polling
    };
    let (task, handle) = targets.create_poll_task(service, polling);
    let scan = async {
        tokio::select! {
            () = task.run_after_restore() => unreachable!("a poll task runs until it is dropped"),
            state = wait_for_partial_scan(&handle, name) => state,
        }
    };
    let state = record_during(
        &targets.store,
        &settings.history,
        slice::from_ref(&handle),
        STORE_TIMEOUT,
        scan,
    )
    .await;
    let mut state = Arc::unwrap_or_clone(state);
    let format_error = |error: &RequestError| {
        let name = escape_control_characters(name);
        CliError::Failed(format!(
            "could not read {name}: {error}\n{}",
            error.kind.remediation()
        ))
    };
    let Some(index) = state.snapshot.find_index(name) else {
        let error = state
            .health
            .service_error
            .as_ref()
            .or(state.health.list_error.as_ref());
        return error.map(format_error).map_or(Ok(state), Err);
    };
    if !service.options.filter.includes(name) {
        return Ok(state);
    }
    if !state.snapshot.initial_scan_complete {
        let _ = writeln!(
            io::stderr(),
            "note: {} of {} indexers were read. The projection needs all of them, and so does telling \
             failures from the quota's rejections on earlier days.",
            state.count_read_indexers(),
            state.snapshot.indexers.len()
        );
    }
    if state.snapshot.indexers[index].status.is_none() {
        let outcome = targets
            .create_client(service, polling)
            .get_status(name)
            .await;
        let response = outcome.result.map_err(|error| format_error(&error))?;
        let indexer = Arc::make_mut(&mut state.snapshot.indexers[index]);
        indexer.status = Some(response.status);
        indexer.unreadable = false;
    }
    Ok(state)
}

async fn wait_for_partial_scan(handle: &ServiceHandle, name: &str) -> Arc<ServiceState> {
    let state = handle
        .wait_until(|state| state.health.list_complete || state.is_settled())
        .await;
    if state.snapshot.find_index(name).is_none() {
        return state;
    }
    let scan = timeout(SCAN_TIMEOUT, handle.wait_until(ServiceState::is_settled));
    scan.await.unwrap_or_else(|_| handle.get_state())
}
