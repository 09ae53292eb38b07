//! Infers whether documents accumulate between runs, as with change tracking, or each run does the same work.

use super::estimate::is_regular_gap;
use super::history::{ClassifiedRun, RunClass, RunHistory};
use super::load::{LoadBasis, LoadModel};
use super::stats::{WeightedMean, compute_logistic, select_median};
use crate::model::{ExhaustionPeriods, Indexer, Run, Snapshot};
use crate::time::MINUTE;

/// Prior log odds of accumulation: 95%, because most data sources track changes.
const PRIOR_LOG_ODDS: f64 = 3.0;
/// Bounds the evidence of one run, so that an outlier cannot decide.
const MAX_LOG_ODDS_PER_RUN: f64 = 2.0;
/// More indexers than this add CPU time without changing the result.
const MAX_INDEXER_COUNT: usize = 200;
/// Runs on each side that give the baseline item count, since the time of day matters as much as the gap.
const NEIGHBOR_COUNT: usize = 3;
/// The typical amount by which the logarithm of a bursty count lies below the logarithm of its mean.
const LOG_COUNT_BIAS: f64 = 0.1;
/// These keep the logarithms of item counts and gap ratios finite.
const ITEM_PSEUDOCOUNT: f64 = 0.5;
const MIN_GAP_RATIO: f64 = 0.01;

/// The documents of one run.
struct DocumentBatch {
    is_regular: bool,
    /// The gap before the run in seconds, weighted by the load.
    exposure: f64,
    item_count: f64,
}

/// Returns the probability of accumulation, from the item counts of runs after irregular gaps.
pub fn estimate_accumulation_probability(
    snapshot: &Snapshot,
    exhaustion_periods: &ExhaustionPeriods,
    load: &LoadModel,
) -> f64 {
    let mut history = RunHistory::default();
    let mut scratch = Vec::new();
    let mut log_odds = PRIOR_LOG_ODDS;
    let indexers = snapshot
        .indexers
        .iter()
        .filter(|indexer| has_irregular_gaps(indexer));
    for indexer in indexers.take(MAX_INDEXER_COUNT) {
        history.load_runs(indexer, exhaustion_periods);
        let Some(usual_gap) = compute_usual_gap(indexer, &history, &mut scratch) else {
            continue;
        };
        let runs = collect_batches(&history, usual_gap, load);
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| !run.is_regular) {
            let neighbors = runs
                .iter()
                .take(index + NEIGHBOR_COUNT + 1)
                .skip(index.saturating_sub(NEIGHBOR_COUNT))
                .filter(|neighbor| neighbor.is_regular);
            let item_counts: WeightedMean = neighbors
                .clone()
                .map(|neighbor| neighbor.item_count)
                .collect();
            let Some(baseline) = item_counts.mean().filter(|&item_count| item_count >= 1.0) else {
                continue;
            };
            let usual_exposure =
                neighbors.map(|neighbor| neighbor.exposure).sum::<f64>() / item_counts.weight;
            let expected = (run.exposure / usual_exposure).max(MIN_GAP_RATIO).ln();
            let observed = ((run.item_count + ITEM_PSEUDOCOUNT) / (baseline + ITEM_PSEUDOCOUNT))
                .ln()
                + LOG_COUNT_BIAS;
            log_odds += (expected * (2.0 * observed - expected))
                .clamp(-MAX_LOG_ODDS_PER_RUN, MAX_LOG_ODDS_PER_RUN);
        }
    }
    compute_logistic(log_odds)
}

/// Returns the median seconds between usable runs, or the interval if there are none. `None` without a schedule.
pub fn compute_usual_gap(
    indexer: &Indexer,
    history: &RunHistory,
    scratch: &mut Vec<f64>,
) -> Option<f64> {
    let interval = indexer.definition.schedule?.interval;
    let regular_runs = history
        .iter_usable_runs()
        .filter(|entry| !entry.has_backlog);
    scratch.clear();
    scratch.extend(regular_runs.filter_map(|entry| entry.gap_seconds));
    Some(select_median(scratch).unwrap_or(interval).max(MINUTE))
}

/// Excludes gaps that a long previous run extended, because they reflect that run and not accumulation.
fn collect_batches(history: &RunHistory, usual_gap: f64, load: &LoadModel) -> Vec<DocumentBatch> {
    // A run that is cut short, and the one after it, do not process what arrived in their own gap.
    let is_complete = |entry: &ClassifiedRun| {
        !entry.is_timeout() && (!entry.run.is_failure() || entry.run.is_immediate_failure())
    };
    history
        .entries
        .array_windows()
        .filter(|[previous, entry]| {
            entry.class == RunClass::Usable
                && previous.seconds < usual_gap
                && is_complete(previous)
                && is_complete(entry)
        })
        .filter_map(|[_, entry]| {
            let gap = entry.gap_seconds?;
            Some(DocumentBatch {
                is_regular: is_regular_gap(gap, usual_gap),
                exposure: gap * load.compute_mean_load(LoadBasis::Usual, entry.run.start, gap),
                item_count: f64::from(entry.run.item_count()?),
            })
        })
        .collect()
}

fn has_irregular_gaps(indexer: &Indexer) -> bool {
    let runs = indexer.runs();
    indexer.definition.schedule.is_some_and(|schedule| {
        runs.array_windows()
            .any(|[newer, older]| !is_regular_gap(newer.start - older.start, schedule.interval))
            || runs.iter().any(Run::is_immediate_failure)
    })
}
