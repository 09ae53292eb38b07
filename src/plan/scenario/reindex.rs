//! Whether a reindex fits today, or how many days it takes.

use serde::Serialize;

use super::load::{LoadSummary, ServiceLoad, compute_overrun_probability};
use super::{MAX_FIT_PROBABILITY, ScenarioError};
use crate::forecast::{Forecast, estimate_reindex_seconds};
use crate::model::Indexer;
use crate::plan::json::{serialize_rounded, serialize_rounded_option};
use crate::time::DAY;

pub const MAX_REINDEX_DAYS: usize = 365;
/// Relative standard deviation of a reindex's duration, given the previous one.
const DURATION_ERROR: f64 = 0.2;

#[derive(Debug, Serialize)]
pub struct ReindexScenario {
    #[serde(flatten)]
    pub load: LoadSummary,
    pub indexer_count: usize,
    #[serde(serialize_with = "serialize_rounded")]
    pub reindex_seconds: f64,
    pub fits_today: bool,
    /// Today's, if the whole reindex starts now.
    #[serde(serialize_with = "serialize_rounded")]
    pub exhaustion_probability: f64,
    /// Quota windows, today's included, whose spare runtime covers the reindex. `None` if more than
    /// [`MAX_REINDEX_DAYS`].
    pub day_count: Option<usize>,
    /// The probability that `day_count` days are enough.
    #[serde(serialize_with = "serialize_rounded_option")]
    pub completion_probability: Option<f64>,
}

/// `seconds_per_indexer` replaces the duration that an indexer's history does not show.
pub fn evaluate_reindex(
    load: &ServiceLoad,
    forecast: &Forecast,
    indexers: &[&Indexer],
    seconds_per_indexer: Option<f64>,
) -> Result<ReindexScenario, ScenarioError> {
    let durations = estimate_durations(indexers, seconds_per_indexer)?;
    let reindex_seconds: f64 = durations.iter().sum();
    let duration_error = DURATION_ERROR * reindex_seconds;

    // The runs of one indexer cannot overlap, so its reindex takes at least its duration in clock time.
    let seconds_until_reset = forecast.window.end - forecast.computed_at;
    let longest_seconds = durations.iter().copied().fold(0.0, f64::max);
    let min_later_days = ((longest_seconds - seconds_until_reset) / DAY).ceil() as usize;
    let compute_today_probability = |factor: f64| {
        let seconds_today = durations
            .iter()
            .map(|seconds| (factor * seconds).min(seconds_until_reset));
        forecast.compute_exhaustion_probability(seconds_today.sum())
    };
    // Two equally likely durations have the mean and the variance of the estimate.
    let exhaustion_probability = compute_today_probability(1.0 - DURATION_ERROR)
        .zip(compute_today_probability(1.0 + DURATION_ERROR))
        .map(|(short, long)| f64::midpoint(short, long))
        .ok_or(ScenarioError::NoForecast)?;
    let fits_today = min_later_days == 0 && exhaustion_probability <= MAX_FIT_PROBABILITY;

    // Demand that today's quota does not cover carries over, so the days are summed.
    let mut demand_seconds = reindex_seconds + forecast.compute_pending_quantile(0.5);
    let mut quota_seconds = forecast.remaining_quota.unwrap_or(0.0);
    let mut variance = duration_error.powi(2);
    let mut completion = fits_today.then_some((1, 1.0 - exhaustion_probability));
    for later_days in 1..MAX_REINDEX_DAYS {
        if completion.is_some() {
            break;
        }
        let day_seconds = load.week_seconds[later_days % load.week_seconds.len()];
        demand_seconds += day_seconds;
        quota_seconds += load.summary.limit_seconds;
        variance += (load.relative_error * day_seconds).powi(2);
        let probability = compute_overrun_probability(demand_seconds, variance, quota_seconds);
        if later_days >= min_later_days && probability <= MAX_FIT_PROBABILITY {
            completion = Some((later_days + 1, 1.0 - probability));
        }
    }
    Ok(ReindexScenario {
        load: load.summary.clone(),
        indexer_count: indexers.len(),
        reindex_seconds,
        fits_today,
        exhaustion_probability,
        day_count: completion.map(|(day_count, _)| day_count),
        completion_probability: completion.map(|(_, probability)| probability),
    })
}

fn estimate_durations(
    indexers: &[&Indexer],
    seconds_per_indexer: Option<f64>,
) -> Result<Vec<f64>, ScenarioError> {
    if indexers.is_empty() {
        return Err(ScenarioError::NoMatchingIndexer);
    }
    let durations: Vec<_> = indexers
        .iter()
        .filter_map(|indexer| estimate_reindex_seconds(indexer.runs()).or(seconds_per_indexer))
        .collect();
    if durations.len() < indexers.len() {
        return Err(ScenarioError::UnknownReindexDuration {
            unknown_count: indexers.len() - durations.len(),
            matched_count: indexers.len(),
        });
    }
    Ok(durations)
}
