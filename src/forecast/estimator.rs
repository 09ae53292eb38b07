//! Fits a [`RunEstimate`] for each indexer of a fleet.

use std::collections::HashMap;
use std::rc::Rc;

use super::accumulation::{compute_usual_gap, estimate_accumulation_probability};
use super::estimate::{MIN_DURATION_SECONDS, RunEstimate, get_pattern_hour};
use super::fallback::fill_missing_estimates;
use super::history::RunHistory;
use super::levels::fit_levels;
use super::load::{LoadBasis, LoadModel};
use super::load_history::{LoadHistory, LoadUnit};
use super::period::ObservedCycle;
use super::regression::CostModel;
use super::series::{RunSample, Series};
use super::stats::{WeightedMean, select_outlier_cap};
use crate::model::{ExhaustionPeriods, Indexer, Run, Snapshot};
use crate::time::{HOUR, MINUTE, Time};

/// Squared coefficient of variation assumed for a single run. Its weight falls with the squared run count.
const PRIOR_RELATIVE_VARIANCE: f64 = 0.25;
/// Only this many indexers with the highest usage are fitted to their whole history. The errors of the rest average
/// out, so `SHORT_HISTORY_RUN_COUNT` runs suffice, which halves the CPU time of a large fleet.
const FULL_HISTORY_INDEXER_COUNT: usize = 300;
const SHORT_HISTORY_RUN_COUNT: usize = 10;
/// With this many regular runs, runs that process a backlog are excluded.
const MIN_REGULAR_RUN_COUNT: usize = 3;
/// Lower bound of predicted over actual duration, which caps the duration ratio at 20.
const MIN_PREDICTED_FRACTION: f64 = 0.05;
/// An indexer with longer gaps runs at most once a day, so it has no hourly pattern.
const MAX_HOURLY_PATTERN_GAP_SECONDS: f64 = 13.0 * HOUR;

/// Returns one estimate for each indexer of `snapshot`, in the same order.
pub fn estimate_runs(
    snapshot: &Snapshot,
    exhaustion_periods: &ExhaustionPeriods,
    now: Time,
) -> Vec<RunEstimate> {
    let indexers = &snapshot.indexers;
    let run_limits = compute_run_limits(snapshot);
    let load = Rc::new(fit_load_model(
        snapshot,
        exhaustion_periods,
        &run_limits,
        now,
    ));
    let mut history = RunHistory::default();
    let mut scratch = Vec::new();
    let run_counts = indexers.iter().zip(&run_limits);
    let run_counts = run_counts.map(|(indexer, &limit)| indexer.runs().len().min(limit));
    let mut samples = Vec::with_capacity(run_counts.sum());
    let mut skillset_ids = HashMap::new();
    let mut estimates = Vec::with_capacity(indexers.len());
    let mut fleet = Vec::with_capacity(indexers.len());
    let accumulation_probability =
        estimate_accumulation_probability(snapshot, exhaustion_periods, &load);
    for (indexer, run_limit) in indexers.iter().zip(run_limits) {
        history.load_newest_runs(indexer, exhaustion_periods, run_limit);
        let cost_model = CostModel::fit_history(&history);
        let usual_gap = compute_usual_gap(indexer, &history, &mut scratch);
        let item_share = estimate_item_share(&history, cost_model, usual_gap, &load);
        let estimate = RunEstimate {
            item_share,
            usual_gap_seconds: usual_gap,
            accumulating_share: accumulation_probability * item_share,
            observed_cycle: indexer
                .definition
                .schedule
                .and_then(|schedule| ObservedCycle::from_history(&history, schedule.interval)),
            finished_reindex: history.finished_reindex,
            pending_reindex: history.pending_reindex,
            last_productive_start: history.last_productive_start,
            load: load.clone(),
            ..RunEstimate::default()
        };
        let mut series = append_samples(&estimate, &history, cost_model, now, &mut samples);
        let next_id = skillset_ids.len();
        series.skillset_id = *skillset_ids
            .entry(&indexer.definition.skillset)
            .or_insert(next_id);
        estimates.push(estimate);
        fleet.push(series);
    }
    fit_levels(&mut fleet, &mut samples);

    for (estimate, series) in estimates.iter_mut().zip(&fleet) {
        let samples = series.select_samples(&samples);
        finalize_estimate(estimate, series, samples, &mut scratch);
    }
    fill_missing_estimates(&mut estimates, snapshot, exhaustion_periods, now);
    estimates
}

fn fit_load_model(
    snapshot: &Snapshot,
    exhaustion_periods: &ExhaustionPeriods,
    run_limits: &[usize],
    now: Time,
) -> LoadModel {
    let mut load_history = LoadHistory::new(LoadUnit::DocumentSeconds, now);
    let mut history = RunHistory::default();
    for (indexer, &run_limit) in snapshot.indexers.iter().zip(run_limits) {
        if run_limit == usize::MAX && indexer.definition.schedule.is_some() {
            history.load_runs(indexer, exhaustion_periods);
            load_history.add_documents(&history, CostModel::fit_history(&history).seconds_per_item);
        }
    }
    LoadModel::from_history(&load_history, now)
}

/// Returns the fraction of a run that is spent on documents, after the usual gap and at the mean load.
fn estimate_item_share(
    history: &RunHistory,
    cost_model: CostModel,
    usual_gap: Option<f64>,
    load: &LoadModel,
) -> f64 {
    // `cost_model` describes the mean run of the history, which had its own gap and load.
    let weighted_gaps: WeightedMean = history
        .iter_usable_runs()
        .filter_map(|entry| {
            let gap = entry.gap_seconds?;
            Some(gap * load.compute_mean_load(LoadBasis::Expected, entry.run.start, gap))
        })
        .collect();
    let volume_ratio = usual_gap
        .zip(weighted_gaps.mean())
        .map_or(1.0, |(usual_gap, mean_gap)| usual_gap / mean_gap.max(1.0));
    let item_cost = cost_model.item_share * volume_ratio;
    item_cost / (item_cost + 1.0 - cost_model.item_share)
}

/// Appends the usable runs of `history` to `samples`, newest first, and returns their series.
fn append_samples(
    estimate: &RunEstimate,
    history: &RunHistory,
    cost_model: CostModel,
    now: Time,
    samples: &mut Vec<RunSample>,
) -> Series {
    let first_index = samples.len();
    let mut regular_runs = history
        .iter_usable_runs()
        .filter(|entry| !entry.has_backlog);
    let excludes_backlog = regular_runs.nth(MIN_REGULAR_RUN_COUNT - 1).is_some();
    let selected_runs = history
        .iter_usable_runs()
        .rev()
        .filter(|entry| !(excludes_backlog && entry.has_backlog));
    let mut newest_start = None;
    let mut covered_seconds = 0.0;
    for entry in selected_runs {
        let start = entry.run.start;
        let predicted_seconds = cost_model
            .predict_seconds(entry.run.item_count().unwrap_or(0))
            .max(MIN_PREDICTED_FRACTION * entry.seconds + MIN_DURATION_SECONDS);
        let gap = entry
            .gap_seconds
            .or(estimate.usual_gap_seconds)
            .unwrap_or(0.0);
        samples.push(RunSample::new(
            entry.seconds / estimate.compute_gap_factor(gap),
            entry.seconds / predicted_seconds,
            estimate.compute_load_factor(LoadBasis::Expected, start, gap),
            get_pattern_hour(start),
            now - start,
        ));
        covered_seconds = *newest_start.get_or_insert(start) - start;
    }
    Series {
        sample_range: first_index..samples.len(),
        has_duration_ratio: cost_model.is_significant,
        has_hourly_pattern: estimate
            .usual_gap_seconds
            .is_some_and(|gap| gap < MAX_HOURLY_PATTERN_GAP_SECONDS),
        covered_seconds,
        ..Series::default()
    }
}

/// Sets the mean and variance from the fitted `samples`. Outliers are capped.
fn finalize_estimate(
    estimate: &mut RunEstimate,
    series: &Series,
    samples: &[RunSample],
    scratch: &mut Vec<f64>,
) {
    // Most series have no pattern, and the comparison is cheaper than `exp`.
    let hourly_factors = series
        .pattern
        .map(|log| if log == 0.0 { 1.0 } else { log.exp() });
    estimate.hourly_factors = hourly_factors;
    estimate.sample_count = samples.len();
    estimate.load_exponent = series.load_exponent;
    let get_factor = |sample: &RunSample| {
        f64::from(
            hourly_factors[usize::from(sample.hour)]
                * (series.load_exponent * sample.log_load).exp(),
        )
    };
    scratch.clear();
    scratch.extend(
        samples
            .iter()
            .map(|sample| f64::from(sample.log_seconds.exp()) / get_factor(sample)),
    );
    scratch.extend_from_within(..);
    let (durations, reordered) = scratch.split_at_mut(samples.len());
    let cap = select_outlier_cap(reordered);

    let mut first_moment = WeightedMean::default();
    let mut second_moment = WeightedMean::default();
    for (sample, seconds) in samples.iter().zip(&*durations) {
        first_moment.add_value(seconds.min(cap), get_factor(sample));
        second_moment.add_value(seconds.min(cap).powi(2), get_factor(sample));
    }
    let Some((mean, mean_square)) = first_moment.mean().zip(second_moment.mean()) else {
        return;
    };
    let count = samples.len() as f64;
    let sample_variance = (mean_square / (mean * mean) - 1.0).max(0.0);
    let variance = (count * sample_variance + PRIOR_RELATIVE_VARIANCE / count) / count;
    estimate.mean_seconds = mean;
    estimate.coefficient_of_variation = variance.sqrt();
    estimate.relative_standard_error = (variance / count + series.level_variance).sqrt().min(1.0);
    estimate.is_slowdown = series.slowdown_increase >= series.level_increase / 2.0;
    estimate.recent_rise_share = (1.0 - (-series.level_increase).exp()).max(0.0);
}

/// Returns the number of runs to fit for each indexer.
fn compute_run_limits(snapshot: &Snapshot) -> Vec<usize> {
    let indexers = &snapshot.indexers;
    let mut run_limits = vec![usize::MAX; indexers.len()];
    if indexers.len() > FULL_HISTORY_INDEXER_COUNT {
        let usage_rates: Vec<_> = indexers
            .iter()
            .map(|indexer| compute_usage_rate(indexer).unwrap_or(0.0))
            .collect();
        let mut indices = Vec::from_iter(0..indexers.len());
        indices.select_nth_unstable_by(FULL_HISTORY_INDEXER_COUNT, |&a, &b| {
            usage_rates[b].total_cmp(&usage_rates[a])
        });
        for &index in &indices[FULL_HISTORY_INDEXER_COUNT..] {
            run_limits[index] = SHORT_HISTORY_RUN_COUNT;
        }
    }
    run_limits
}

/// Returns runtime seconds per second over the indexer's history.
fn compute_usage_rate(indexer: &Indexer) -> Option<f64> {
    let status = indexer.status.as_ref()?;
    let oldest_run = status.runs.last()?;
    let runtime_seconds: f64 = status.runs.iter().filter_map(Run::seconds).sum();
    Some(runtime_seconds / (status.read_at - oldest_run.start).max(MINUTE))
}
