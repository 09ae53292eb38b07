//! Predicts when an indexer's status can next have changed. Spans on Azure's clock are in seconds.

use std::time::Duration;

use crate::model::{Indexer, Run, START_TOLERANCE_SECONDS, Slots};
use crate::time::{HOUR, MINUTE, Time};

/// A scheduled run is read at most this long after its start, so that a long run is reported as executing.
const MAX_COMPLETION_WAIT_SECONDS: f64 = 30.0;
/// An executing indexer is read again after half its elapsed time, within these bounds.
const MIN_EXECUTING_DELAY_SECONDS: f64 = 10.0;
const MAX_EXECUTING_DELAY_SECONDS: f64 = MINUTE;
/// The initial backoff while a scheduled run is late.
const MIN_LATE_RUN_DELAY_SECONDS: f64 = 20.0;
/// Added to the expected end of a run, so that the read does not precede it.
const COMPLETION_MARGIN_SECONDS: f64 = 2.0;
/// A run that ends later than this after a slot was started on demand, or by an earlier schedule.
const MAX_SLOT_LAG_SECONDS: f64 = 5.0 * MINUTE;
/// The percentile of recent lags to wait for after a slot.
const SLOT_LAG_PERCENTILE: usize = 85;
/// The sampling delay is this factor times the square root of the run spacing in seconds.
const SAMPLING_FACTOR: f64 = 5.0;
const MIN_SAMPLING_DELAY_SECONDS: f64 = 2.0 * MINUTE;
const MAX_SAMPLING_DELAY_SECONDS: f64 = HOUR;

/// The service-wide inputs of [`compute_next_read_time`].
#[derive(Clone, Copy, PartialEq)]
pub struct ReadContext {
    pub poll_interval: Duration,
    /// The shortest run that usage reconciliation detects. `None` while it is inactive.
    pub min_detectable_seconds: Option<f64>,
    /// The start of the latest window that the service reported.
    pub window_start: Option<Time>,
}

/// `None` if no change is expected. The hourly read and usage reconciliation still apply.
pub fn compute_next_read_time(indexer: &Indexer, context: ReadContext) -> Option<Time> {
    let status = indexer.status.as_ref()?;
    let read_at = status.read_at;
    let half_interval = context.poll_interval.as_secs_f64() / 2.0;
    if indexer.is_running() {
        let elapsed = indexer
            .find_active_run()
            .map_or(0.0, |run| read_at - run.start);
        let delay = (elapsed / 2.0).clamp(MIN_EXECUTING_DELAY_SECONDS, MAX_EXECUTING_DELAY_SECONDS);
        return Some(read_at + delay.min(half_interval));
    }
    // A status that still reports the previous window is read again with exponential backoff.
    let window_retry_time = context
        .window_start
        .filter(|&start| status.usage.is_some_and(|usage| usage.window.start < start))
        .map(|start| read_at + (read_at - start).max(half_interval));
    let expected_change_time = match indexer.compute_slots() {
        Some(slots) => Some(compute_scheduled_read_time(indexer, slots, read_at)),
        None => compute_sampling_time(indexer, read_at, context.min_detectable_seconds),
    };
    window_retry_time
        .into_iter()
        .chain(expected_change_time)
        .min()
}

fn compute_scheduled_read_time(indexer: &Indexer, slots: Slots, read_at: Time) -> Time {
    let lag = estimate_slot_lag(indexer, slots);
    let next_slot_read_time = slots.find_next(read_at) + lag;
    match indexer.find_unserved_slot(read_at) {
        Some(slot) if read_at < slot + lag => slot + lag,
        // The run is late: retry with exponential backoff. If the previous slot was missed too, Azure is backing off.
        Some(slot) if indexer.find_first_unserved_slot() >= Some(slot) => {
            let backoff = (read_at - slot).max(MIN_LATE_RUN_DELAY_SECONDS);
            next_slot_read_time.min(read_at + backoff)
        }
        _ => next_slot_read_time,
    }
}

/// Seconds after a slot by which most runs have ended, so that one read per run usually suffices.
fn estimate_slot_lag(indexer: &Indexer, slots: Slots) -> f64 {
    let compute_lag = |run: &Run| {
        let slot = slots.find_at_or_before(run.start + START_TOLERANCE_SECONDS)?;
        Some(run.start - slot + run.seconds()?.min(MAX_COMPLETION_WAIT_SECONDS))
    };
    let max_lag = (slots.interval / 2.0).min(MAX_SLOT_LAG_SECONDS);
    let mut lags: Vec<_> = indexer
        .iter_recent_runs()
        .filter_map(compute_lag)
        .filter(|&lag| lag <= max_lag)
        .collect();
    lags.sort_by(f64::total_cmp);
    lags.get(lags.len() * SLOT_LAG_PERCENTILE / 100)
        .map_or(MAX_COMPLETION_WAIT_SECONDS, |lag| {
            lag + COMPLETION_MARGIN_SECONDS
        })
}

/// On-demand runs that are too short to show in the service's total are found only by sampling. A sampling rate
/// proportional to the square root of the run frequency minimizes the mean delay for a given request count.
fn compute_sampling_time(
    indexer: &Indexer,
    read_at: Time,
    min_detectable_seconds: Option<f64>,
) -> Option<Time> {
    let spacing = compute_mean_run_spacing(indexer, read_at)?;
    let undetectable_count = indexer
        .iter_recent_runs()
        .filter_map(|run| run.seconds())
        .filter(|&seconds| min_detectable_seconds.is_none_or(|minimum| seconds < minimum))
        .count();
    let is_mostly_undetectable = 2 * undetectable_count >= indexer.iter_recent_runs().count();
    let delay = (SAMPLING_FACTOR * spacing.sqrt())
        .clamp(MIN_SAMPLING_DELAY_SECONDS, MAX_SAMPLING_DELAY_SECONDS);
    is_mostly_undetectable.then(|| read_at + delay)
}

/// The mean seconds between recent runs, including the time since the newest.
pub fn compute_mean_run_spacing(indexer: &Indexer, now: Time) -> Option<f64> {
    let (index, oldest_run) = indexer.iter_recent_runs().enumerate().last()?;
    Some((now - oldest_run.start).max(1.0) / (index + 1) as f64)
}
