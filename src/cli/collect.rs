//! One full read of each service, for the commands that print and exit.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::task::JoinSet;

use super::history::{STORE_TIMEOUT, record_during};
use super::targets::Targets;
use crate::config::{Detail, PollingOptions, Service, Settings};
use crate::poll::{PollTask, ServiceHandle};
use crate::server::restore_reservations;
use crate::service::ServiceState;
use crate::time::Time;

/// Also delays the first draw, so that a fast read shows no progress bar.
const PROGRESS_REDRAW_INTERVAL: Duration = Duration::from_millis(250);
/// Longer than the poller's minimum interval between refreshes.
const RETRY_DELAY: Duration = Duration::from_secs(6);
/// A longer `poll_interval` is replaced by `auto`, so that the quota in the result is about this old at most.
const MAX_POLL_INTERVAL: Duration = Duration::from_mins(1);
const PROGRESS_TEMPLATE: &str = "reading indexers [{bar:30}] {pos}/{len}, {eta} left";

/// Returns one state per target, in order. The `health` of an incomplete state contains the error.
pub async fn collect_states(
    targets: &Targets,
    settings: &Settings,
) -> Vec<(Arc<Service>, Arc<ServiceState>)> {
    let polling = PollingOptions {
        interval: settings
            .polling
            .interval
            .filter(|&interval| interval <= MAX_POLL_INTERVAL),
        ..settings.polling
    };
    let (tasks, handles): (Vec<_>, Vec<_>) = targets
        .services
        .iter()
        .map(|service| targets.create_poll_task(service, polling))
        .unzip();
    // Every task polls until the slowest read completes, so that no result is old by then. Dropping the set stops them.
    let _running: JoinSet<_> = tasks.into_iter().map(PollTask::run_after_restore).collect();
    let read_all = async {
        let wait_for_first_scan = |handle| wait_for_scan(handle, polling.detail);
        join_all(handles.iter().map(wait_for_first_scan)).await;
        if handles.len() > 1 {
            let update_scan = |handle| update_outdated_scan(handle, polling.detail);
            join_all(handles.iter().map(update_scan)).await;
        }
        let mut states = Vec::new();
        for handle in &handles {
            states.push((handle.service.clone(), handle.get_state()));
        }
        for handle in &handles {
            restore_reservations(&targets.store, handle).await;
        }
        states
    };
    tokio::select! {
        states = record_during(&targets.store, &settings.history, &handles, STORE_TIMEOUT, read_all) => states,
        never = show_progress(&handles) => never,
    }
}

/// A billed service is polled too rarely to stay current while another service is read.
async fn update_outdated_scan(handle: &ServiceHandle, detail: Detail) {
    let state = handle.get_state();
    let is_outdated = |time: Time| state.now().saturating_duration_since(time) > MAX_POLL_INTERVAL;
    if state.request_stats.is_billed() && state.health.last_success.is_some_and(is_outdated) {
        handle.rescan_indexers().await;
    }
    // Also retries a poll that has failed since the first scan.
    wait_for_scan(handle, detail).await;
}

async fn wait_for_scan(handle: &ServiceHandle, detail: Detail) {
    let is_done = |state: &ServiceState| {
        state.is_settled() || (detail == Detail::Service && state.health.is_up())
    };
    loop {
        let state = handle.wait_until(is_done).await;
        if state.health.service_error.is_none() || state.health.last_success.is_none() {
            return;
        }
        // A large service takes many minutes to read, so one failed poll is retried.
        tokio::time::sleep(RETRY_DELAY).await;
        handle.refresh().await;
        if !handle.get_state().health.is_up() {
            return;
        }
    }
}

/// Draws on standard error, and only if that is a terminal.
async fn show_progress(handles: &[ServiceHandle]) -> ! {
    let style = ProgressStyle::with_template(PROGRESS_TEMPLATE)
        .expect("the template is valid")
        .progress_chars("=> ");
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    loop {
        tokio::time::sleep(PROGRESS_REDRAW_INTERVAL).await;
        let mut read_count = 0;
        let mut listed_count = 0;
        for state in handles.iter().map(ServiceHandle::get_state) {
            read_count += state.count_read_indexers();
            listed_count += state.snapshot.indexers.len();
        }
        if listed_count > 0 {
            bar.update(|progress| {
                progress.set_len(listed_count as u64);
                progress.set_pos(read_count as u64);
            });
        }
    }
}
