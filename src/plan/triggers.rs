//! What triggering on-demand indexers less often would save. Only their callers can make that change.

use std::sync::Arc;

use serde::Serialize;

use super::intervals::{AdjustableIndexer, select_intervals};
use super::json::serialize_rounded;
use super::{IndexerCost, PlanTarget, RunTrigger};
use crate::time::DAY;

/// Advice that the target does not require multiplies the time between triggers by at least this factor,
const MIN_OPTIONAL_FACTOR: f64 = 2.0;
/// and saves at least this fraction of the service's daily cost.
const MIN_OPTIONAL_SAVING_FRACTION: f64 = 0.01;

#[derive(Clone, Debug, Serialize)]
pub struct TriggerAdvice {
    pub name: Arc<str>,
    #[serde(serialize_with = "serialize_rounded")]
    pub runs_per_day: f64,
    /// The indexer should be triggered at most once in this many seconds.
    pub min_interval_seconds: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub saved_seconds_per_day: f64,
}

/// Returns the advice that saves `shortfall` seconds per day, or as much as possible, sorted by descending saving.
/// With no shortfall, it returns the savings that are notable in a daily cost of `total_seconds`.
pub fn compute_trigger_advice(
    costs: &[&IndexerCost],
    target: &PlanTarget,
    shortfall: f64,
    total_seconds: f64,
) -> Vec<TriggerAdvice> {
    let indexers: Vec<_> = costs
        .iter()
        .filter(|cost| cost.trigger == RunTrigger::OnDemand && cost.runs_per_day > 0.0)
        .filter_map(|&cost| {
            let limits = target.find_change_limits(&cost.name)?;
            Some(AdjustableIndexer {
                cost,
                interval: DAY / cost.runs_per_day,
                limits,
            })
        })
        .collect();
    let find_optional_interval = |indexer: &AdjustableIndexer| {
        let mut intervals = indexer.iter_longer_intervals(f64::INFINITY);
        intervals
            .find(|&interval| interval >= MIN_OPTIONAL_FACTOR * indexer.interval)
            .filter(|&interval| {
                indexer.cost.compute_saving(interval)
                    >= MIN_OPTIONAL_SAVING_FRACTION * total_seconds
            })
    };
    let intervals = if shortfall > 0.0 {
        select_intervals(&indexers, shortfall)
    } else {
        indexers.iter().map(find_optional_interval).collect()
    };
    let mut advice: Vec<_> = std::iter::zip(indexers, intervals)
        .filter_map(|(AdjustableIndexer { cost, .. }, interval)| {
            Some(TriggerAdvice {
                name: cost.name.clone(),
                runs_per_day: cost.runs_per_day,
                min_interval_seconds: interval?,
                saved_seconds_per_day: cost.compute_saving(interval?),
            })
        })
        .collect();
    advice.sort_by(|a, b| b.saved_seconds_per_day.total_cmp(&a.saved_seconds_per_day));
    advice
}
