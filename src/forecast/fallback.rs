//! Estimates for indexers with no usable run: from the current window's usage, or from their peers.

use super::estimate::RunEstimate;
use super::stats::WeightedMean;
use crate::model::{ExhaustionPeriods, Indexer, Run, Snapshot};
use crate::time::{MINUTE, Time};

/// Run duration assumed in a service in which nothing has run.
const DEFAULT_RUN_SECONDS: f64 = MINUTE;
/// Uncertainty of an estimate that rests on no run of the indexer itself, relative to its mean.
const FALLBACK_COEFFICIENT_OF_VARIATION: f64 = 0.5;
const FALLBACK_RELATIVE_STANDARD_ERROR: f64 = 0.8;
/// One group for each doubling of the interval from `BASE_INTERVAL_SECONDS`, and one for unscheduled indexers.
const PEER_GROUP_COUNT: usize = 12;
const BASE_INTERVAL_SECONDS: f64 = 4.0 * MINUTE;
/// Weight of the fleet mean in a peer group's mean, in indexers. It matters only for an empty group.
const FLEET_PRIOR_WEIGHT: f64 = 0.2;
/// A long full index raises the estimate to at most this many times the peer mean.
const MAX_PEER_RATIO: f64 = 2.0;

pub fn fill_missing_estimates(
    estimates: &mut [RunEstimate],
    snapshot: &Snapshot,
    exhaustion_periods: &ExhaustionPeriods,
    now: Time,
) {
    let mut fleet = WeightedMean::default();
    let mut peer_groups = [WeightedMean::default(); PEER_GROUP_COUNT];
    for (estimate, indexer) in estimates.iter().zip(&snapshot.indexers) {
        if estimate.sample_count > 0 {
            fleet.add_value(estimate.mean_seconds, 1.0);
            peer_groups[select_peer_group(indexer)].add_value(estimate.mean_seconds, 1.0);
        }
    }
    for (estimate, indexer) in estimates.iter_mut().zip(&snapshot.indexers) {
        if estimate.sample_count > 0 {
            continue;
        }
        let peer_seconds = fleet.mean().map(|fleet_seconds| {
            peer_groups[select_peer_group(indexer)]
                .shrink_to_prior(fleet_seconds, FLEET_PRIOR_WEIGHT)
        });
        // The usage of a full index says nothing about normal runs.
        let has_reindex = estimate.finished_reindex.is_some() || estimate.pending_reindex.is_some();
        estimate.mean_seconds = estimate_from_usage(indexer, exhaustion_periods, now)
            .filter(|_| !has_reindex)
            .unwrap_or_else(|| estimate_from_peers(estimate, peer_seconds));
        estimate.coefficient_of_variation = FALLBACK_COEFFICIENT_OF_VARIATION;
        estimate.relative_standard_error = FALLBACK_RELATIVE_STANDARD_ERROR;
    }
}

/// Indexers whose intervals are within a factor of two are peers, as are those with no schedule.
fn select_peer_group(indexer: &Indexer) -> usize {
    indexer
        .definition
        .schedule
        .map_or(PEER_GROUP_COUNT - 1, |schedule| {
            let doubling_count = (schedule.interval / BASE_INTERVAL_SECONDS).log2() as usize;
            doubling_count.min(PEER_GROUP_COUNT - 2)
        })
}

fn estimate_from_peers(estimate: &RunEstimate, peer_seconds: Option<f64>) -> f64 {
    let max_seconds = estimate.usual_gap_seconds.map(|gap| gap / 2.0);
    let peer_seconds = peer_seconds.map(|seconds| seconds.min(max_seconds.unwrap_or(seconds)));
    let reindex_seconds = estimate
        .finished_reindex
        .map(|reindex| reindex.seconds.max(1.0));
    match (peer_seconds, reindex_seconds) {
        // A normal run is no longer than a full index.
        (Some(peer), Some(reindex)) => (peer * reindex)
            .sqrt()
            .min(reindex)
            .min(MAX_PEER_RATIO * peer),
        _ => peer_seconds
            .or(reindex_seconds)
            .unwrap_or(DEFAULT_RUN_SECONDS),
    }
}

/// Rejected runs can evict every usable run from a history, but the usage counter still includes them.
fn estimate_from_usage(
    indexer: &Indexer,
    exhaustion_periods: &ExhaustionPeriods,
    now: Time,
) -> Option<f64> {
    let usage = indexer
        .status
        .as_ref()?
        .usage
        .filter(|usage| usage.window.contains(now))?;
    let history_seconds: f64 = indexer.runs().iter().filter_map(Run::seconds).sum();
    let oldest_start = indexer.runs().last()?.start;
    let evicted_until = exhaustion_periods
        .find_containing(oldest_start)
        .map(|(start, _)| start)
        .filter(|&start| start > usage.window.start)
        .unwrap_or(oldest_start);
    let interval = indexer.definition.schedule?.interval.max(MINUTE);
    let evicted_count = (evicted_until - usage.window.start) / interval;
    (evicted_count >= 1.0 && usage.seconds > history_seconds + 1.0)
        .then(|| (usage.seconds - history_seconds) / evicted_count)
}
