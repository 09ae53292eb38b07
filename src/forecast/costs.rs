//! The cost of each indexer on a normal day: its run estimate over a day of runs.

use std::array::from_fn;

use super::arrivals::FleetArrivals;
use super::estimate::RunEstimate;
use super::estimator::estimate_runs;
use super::history::RunHistory;
use super::load::LoadBasis;
use super::regression::CostModel;
use super::triggers::{RunSources, RunTrigger};
use crate::model::{ExhaustionPeriods, Indexer, MAX_RUN_SECONDS, RunOutcome, Snapshot};
use crate::time::{DAY, HOUR, MINUTE, Time};

/// A split needs this many runs, and a standard error of at most this fraction of a run.
const MIN_SPLIT_RUN_COUNT: usize = 5;
const MAX_SPLIT_STANDARD_ERROR: f64 = 0.2;
/// A run whose duration is within this many seconds of `MAX_RUN_SECONDS` was ended by Azure.
const TIMEOUT_TOLERANCE_SECONDS: f64 = 5.0 * MINUTE;
/// From this fraction of the cost due to a recent rise, earlier runs do not represent the current document rate.
const SIGNIFICANT_RISE_SHARE: f64 = 0.2;
/// A usual gap within this relative tolerance of the schedule's period was produced by that schedule.
const PERIOD_TOLERANCE: f64 = 0.1;
/// A gap of more than this many usual gaps covers several hours, so no single hourly factor applies.
const MAX_HOURLY_GAP_RATIO: f64 = 2.0;

/// One indexer's usage on a normal day. For a disabled or parked indexer, the usage if its schedule ran.
#[derive(Clone, Debug)]
pub struct DailyCost {
    pub trigger: RunTrigger,
    pub seconds_per_day: f64,
    /// Of `seconds_per_day`, in s².
    pub variance: f64,
    /// The part of `seconds_per_day` that is due to a recent surge or slowdown.
    pub recent_rise_seconds: f64,
    pub runs_per_day: f64,
    /// 0 if the history is unread or has no normal run, so that the cost is a fallback.
    pub usable_run_count: usize,
    /// `None` if the history does not separate the fixed cost from the cost per document.
    pub split: Option<CostSplit>,
    pub documents_per_day: Option<f64>,
    pub empty_run_seconds_per_day: Option<f64>,
    /// Standard deviation of a run's duration over its mean.
    pub coefficient_of_variation: f64,
    /// Duration of a run that starts in each UTC hour, over the mean.
    pub hourly_factors: [f64; 24],
}

#[derive(Clone, Copy, Debug)]
pub struct CostSplit {
    pub fixed_seconds: f64,
    /// Of `fixed_seconds`, in seconds.
    pub standard_error: f64,
    /// `None` if no run processed a document.
    pub seconds_per_document: Option<f64>,
}

/// Runs per day. The two differ just after a schedule change.
#[derive(Clone, Copy)]
struct RunRates {
    observed: f64,
    scheduled: f64,
}

/// Returns one cost for each indexer of `snapshot`, in the same order.
pub fn estimate_costs(snapshot: &Snapshot, now: Time) -> Vec<DailyCost> {
    let exhaustion_periods = ExhaustionPeriods::from_snapshot(snapshot);
    let arrivals = FleetArrivals::from_snapshot(snapshot, now);
    let estimates = estimate_runs(snapshot, &exhaustion_periods, now);
    let mut history = RunHistory::default();
    let costs = snapshot
        .indexers
        .iter()
        .zip(&estimates)
        .map(|(indexer, estimate)| {
            history.load_runs(indexer, &exhaustion_periods);
            estimate_daily_cost(indexer, estimate, &history, &arrivals, now)
        });
    costs.collect()
}

fn estimate_daily_cost(
    indexer: &Indexer,
    estimate: &RunEstimate,
    history: &RunHistory,
    arrivals: &FleetArrivals,
    now: Time,
) -> DailyCost {
    let hourly_seconds =
        predict_hourly_seconds(estimate, estimate.usual_gap_seconds.unwrap_or(DAY), now);
    let run_seconds = average_hours(hourly_seconds);
    let hourly_factors = hourly_seconds.map(|seconds| {
        if run_seconds > 0.0 {
            seconds / run_seconds
        } else {
            1.0
        }
    });
    let sources = RunSources::from_indexer(indexer, arrivals, now);
    let rates = estimate_run_rates(indexer, estimate, run_seconds, &sources);

    let usable_run_count = history.iter_usable_runs().count();
    let history_seconds: f64 = history.iter_usable_runs().map(|entry| entry.seconds).sum();
    let item_count = history
        .iter_usable_runs()
        .map(|entry| entry.run.item_count().map(f64::from))
        .sum::<Option<f64>>()
        .filter(|_| history_seconds > 0.0);
    let model = CostModel::fit_history(history);
    let split = item_count
        .filter(|_| is_split_reliable(&model, history))
        .map(|item_count| CostSplit {
            fixed_seconds: model.fixed_seconds.min(run_seconds),
            standard_error: model.standard_error * history_seconds / usable_run_count as f64,
            seconds_per_document: (item_count > 0.0).then_some(model.seconds_per_item),
        });

    // A schedule change does not change the document rate.
    let mut seconds_per_day = match split {
        Some(CostSplit { fixed_seconds, .. }) => {
            (run_seconds - fixed_seconds) * rates.observed + fixed_seconds * rates.scheduled
        }
        None => run_seconds * rates.scheduled.max(rates.observed),
    };
    if rates.scheduled < rates.observed {
        // The run estimate's own prediction for the longer interval applies if it is higher.
        let hourly_seconds = predict_hourly_seconds(estimate, DAY / rates.scheduled, now);
        seconds_per_day = seconds_per_day.max(rates.scheduled * average_hours(hourly_seconds));
    }
    if sources.trigger == RunTrigger::Scheduled {
        seconds_per_day += get_daily_arrivals(&sources) * sources.compute_arrival_seconds(estimate);
    }
    let seconds_per_day = seconds_per_day.min(DAY);

    let rise_share = estimate.compute_total_rise_share();
    let documents_per_day = item_count.map(|item_count| {
        if rise_share < SIGNIFICANT_RISE_SHARE {
            item_count / compute_covered_days(history, estimate, &hourly_factors, rates.observed)
        } else {
            seconds_per_day * compute_recent_throughput(history)
        }
    });
    let empty_run_seconds = history
        .iter_usable_runs()
        .filter(|entry| {
            entry.run.outcome() == RunOutcome::Success && entry.run.item_count() == Some(0)
        })
        .fold(0.0, |sum, entry| sum + entry.seconds);
    // The run count of an unscheduled indexer is Poisson, which adds 1 to the relative variance per run.
    let run_variance = estimate.coefficient_of_variation.powi(2)
        + f64::from(sources.slots.is_none() && sources.trigger == RunTrigger::OnDemand);
    let relative_variance =
        run_variance / rates.scheduled.max(1.0) + estimate.relative_standard_error.powi(2);
    DailyCost {
        trigger: sources.trigger,
        seconds_per_day,
        variance: seconds_per_day * seconds_per_day * relative_variance,
        recent_rise_seconds: rise_share * seconds_per_day,
        runs_per_day: rates.scheduled,
        usable_run_count,
        split,
        documents_per_day: documents_per_day.filter(|count| count.is_finite()),
        empty_run_seconds_per_day: item_count.map(|_| {
            (empty_run_seconds / usable_run_count as f64 * rates.scheduled).min(seconds_per_day)
        }),
        coefficient_of_variation: estimate.coefficient_of_variation,
        hourly_factors,
    }
}

/// Returns the duration of a run that starts in the middle of each UTC hour.
fn predict_hourly_seconds(estimate: &RunEstimate, gap_seconds: f64, now: Time) -> [f64; 24] {
    let midnight = now.floor(DAY);
    from_fn(|hour| {
        estimate.predict_seconds_for(
            LoadBasis::Average,
            midnight + (hour as f64 + 0.5) * HOUR,
            gap_seconds,
        )
    })
}

fn average_hours(values: [f64; 24]) -> f64 {
    values.iter().sum::<f64>() / 24.0
}

fn estimate_run_rates(
    indexer: &Indexer,
    estimate: &RunEstimate,
    run_seconds: f64,
    sources: &RunSources,
) -> RunRates {
    let schedule = indexer
        .definition
        .schedule
        .filter(|_| sources.trigger != RunTrigger::OnDemand);
    let Some((schedule, usual_gap)) = schedule.zip(estimate.usual_gap_seconds) else {
        let rate = match sources.slots {
            Some(slots) => DAY / estimate.compute_period(run_seconds, slots.interval),
            None => get_daily_arrivals(sources),
        };
        return RunRates {
            observed: rate,
            scheduled: rate,
        };
    };
    let period = estimate.compute_period(run_seconds, schedule.interval);
    // The median gap is a whole number of slots, and the period is their mean.
    let is_unchanged = usual_gap > (1.0 - PERIOD_TOLERANCE) * schedule.interval
        && (usual_gap - period).abs() < (1.0 - PERIOD_TOLERANCE) * schedule.interval.min(usual_gap)
        && (period > schedule.interval || usual_gap < (1.0 + PERIOD_TOLERANCE) * period);
    RunRates {
        observed: DAY
            / if is_unchanged {
                period
            } else {
                usual_gap.max(run_seconds)
            },
        scheduled: DAY / period,
    }
}

/// Returns the long-term number of on-demand runs per day that start at random times.
fn get_daily_arrivals(sources: &RunSources) -> f64 {
    sources
        .arrivals
        .as_ref()
        .map_or(0.0, |process| process.runs_per_day)
}

/// Returns the days of documents that the usable runs processed. Gaps are weighted by `hourly_factors`, because a short
/// history may cover only peak or off-peak hours.
fn compute_covered_days(
    history: &RunHistory,
    estimate: &RunEstimate,
    hourly_factors: &[f64; 24],
    runs_per_day: f64,
) -> f64 {
    let days = history.iter_usable_runs().map(|entry| {
        let Some(usual_gap) = estimate.usual_gap_seconds else {
            return 1.0 / runs_per_day;
        };
        let gap = entry.gap_seconds.unwrap_or(usual_gap);
        let weight = if gap <= MAX_HOURLY_GAP_RATIO * usual_gap {
            hourly_factors[entry.run.start.hour()]
        } else {
            1.0
        };
        weight * gap / DAY
    });
    days.sum()
}

/// Returns documents per second of runtime in the latest usable runs.
fn compute_recent_throughput(history: &RunHistory) -> f64 {
    let recent_runs = history.iter_usable_runs().rev().take(MIN_SPLIT_RUN_COUNT);
    let item_count: f64 = recent_runs
        .clone()
        .filter_map(|entry| entry.run.item_count())
        .map(f64::from)
        .sum();
    item_count / recent_runs.map(|entry| entry.seconds).sum::<f64>()
}

fn is_split_reliable(model: &CostModel, history: &RunHistory) -> bool {
    // Runs that time out all have the same duration, which looks like a fixed cost. At most a tenth may do so.
    let timeout_count = history
        .iter_usable_runs()
        .filter(|entry| (entry.seconds - MAX_RUN_SECONDS).abs() < TIMEOUT_TOLERANCE_SECONDS)
        .count();
    let run_count = history.iter_usable_runs().count();
    run_count >= MIN_SPLIT_RUN_COUNT
        && 10 * timeout_count <= run_count
        && model.standard_error <= MAX_SPLIT_STANDARD_ERROR
}
