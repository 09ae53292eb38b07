//! The arrival process of on-demand runs.

use std::rc::Rc;

use super::load::{LoadBasis, LoadModel};
use super::load_history::{LoadHistory, LoadUnit};
use super::stats::{WeightedMean, compute_logistic};
use crate::model::{Indexer, Run, RunOutcome, Slots, Snapshot};
use crate::time::{DAY, HOUR, MINUTE, Time};

/// The common load is fitted to at most about this many indexers, to bound its CPU time.
const MAX_LOAD_INDEXER_COUNT: usize = 200;
/// Extra runs are spread over at least this many seconds, so that a short series is not a high rate.
const MIN_OBSERVED_SECONDS: f64 = 6.0 * HOUR;
/// Prior weight of the fleet rate, in days, for a history of one run. It falls with the squared run count.
const FLEET_RATE_PRIOR_DAYS: f64 = 3.0;
/// Prior weight of a Poisson dispersion, in gaps, and the upper bound of the estimate.
const DISPERSION_PRIOR_WEIGHT: f64 = 10.0;
const MAX_DISPERSION: f64 = 4.0;
/// After this many expected runs without one, the client has stopped with probability 0.5.
const INACTIVITY_RUN_COUNT: f64 = 6.0;
/// A gap shorter than this fraction of the interval implies an unscheduled run.
const EXTRA_RUN_GAP_RATIO: f64 = 0.9;
/// Two gaps below this fraction of the interval, and equal within the tolerance, imply an earlier, shorter interval.
const EARLIER_SCHEDULE_GAP_RATIO: f64 = 0.75;
const EARLIER_SCHEDULE_TOLERANCE: f64 = 0.2;
/// Fewer extra runs are isolated events, not a rate.
const MIN_EXTRA_RUN_COUNT: f64 = 3.0;
/// An external schedule is inferred from this many gaps that are equal within the relative tolerance.
const INFERRED_SCHEDULE_GAP_COUNT: usize = 6;
const INFERRED_SCHEDULE_TOLERANCE: f64 = 0.1;
/// An external schedule has stopped after this many intervals without a run.
const INFERRED_SCHEDULE_MAX_IDLE_INTERVALS: f64 = 1.5;

/// A client that starts fewer runs per day than this has stopped.
const MIN_ACTIVE_RUNS_PER_DAY: f64 = 0.1;
/// A schedule leaves at least this gap between starts, and at most this idle time, in intervals.
const MIN_SCHEDULED_GAP_RATIO: f64 = 0.5;
const MAX_SCHEDULED_IDLE_RATIO: f64 = 1.5;

/// Runs of one indexer that start at random times.
#[derive(Clone)]
pub struct ArrivalProcess {
    /// At the mean load.
    pub runs_per_day: f64,
    load: Rc<LoadModel>,
    /// The variance of a run count over its mean: 1 for a Poisson process.
    pub dispersion: f64,
    /// Runs that the rate is estimated from.
    pub sample_count: f64,
}

impl ArrivalProcess {
    pub fn is_active(&self) -> bool {
        self.runs_per_day >= MIN_ACTIVE_RUNS_PER_DAY
    }

    pub fn compute_mean_gap(&self) -> f64 {
        DAY / self.runs_per_day
    }

    pub fn predict_run_count(&self, start: Time, end: Time) -> f64 {
        self.runs_per_day * compute_weighted_days(&self.load, start, end)
    }
}

/// Returns the days from `start` to `end`, weighted by the load.
fn compute_weighted_days(load: &LoadModel, start: Time, end: Time) -> f64 {
    load.compute_mean_load(LoadBasis::Expected, end, end - start) * (end - start) / DAY
}

/// Arrival parameters pooled over the fleet's unscheduled indexers.
pub struct FleetArrivals {
    pub load: Rc<LoadModel>,
    runs_per_day: Option<f64>,
}

impl FleetArrivals {
    pub fn from_snapshot(snapshot: &Snapshot, now: Time) -> Self {
        let unscheduled: Vec<_> = snapshot
            .indexers
            .iter()
            .filter(|indexer| {
                indexer.definition.schedule.is_none() && infer_schedule(indexer).is_none()
            })
            .filter_map(|indexer| Some((indexer, find_observed_period(indexer)?)))
            .collect();
        let mut history = LoadHistory::new(LoadUnit::Requests, now);
        let mut daily_rates = WeightedMean::default();
        for &(indexer, (oldest_start, read_at)) in unscheduled
            .iter()
            .step_by(1 + unscheduled.len() / MAX_LOAD_INDEXER_COUNT)
        {
            history.add_requests(iter_starts(indexer).rev(), read_at);
            if read_at - oldest_start >= DAY {
                daily_rates.add_value(
                    iter_starts(indexer).count() as f64 * DAY / (read_at - oldest_start),
                    1.0,
                );
            }
        }
        Self {
            load: Rc::new(LoadModel::from_history(&history, now)),
            runs_per_day: daily_rates.mean(),
        }
    }

    /// For an indexer with no active schedule. `None` if it has never run on demand.
    pub fn estimate_arrivals(&self, indexer: &Indexer) -> Option<ArrivalProcess> {
        let fleet_rate = self.runs_per_day.unwrap_or(1.0);
        if indexer.status.is_none() {
            return Some(ArrivalProcess {
                runs_per_day: fleet_rate,
                load: self.load.clone(),
                dispersion: 1.0,
                sample_count: 1.0,
            });
        }
        let (oldest_start, read_at) = find_observed_period(indexer)?;
        let run_count = iter_starts(indexer).count() as f64;
        if find_paused_interval(indexer).is_some() && run_count < MIN_EXTRA_RUN_COUNT {
            return None;
        }
        let days = compute_weighted_days(&self.load, oldest_start, read_at).max(0.0);
        // The observed period begins with a run, so that run is not counted.
        let prior_days = (FLEET_RATE_PRIOR_DAYS / (run_count * run_count)).min(1.0 / fleet_rate);
        let runs_per_day = (run_count - 1.0 + prior_days * fleet_rate) / (days + prior_days);
        let predict_count =
            |start, end| compute_weighted_days(&self.load, start, end) * runs_per_day;

        let dispersion = iter_start_pairs(indexer)
            .map(|(newer, older)| (predict_count(older, newer) - 1.0).powi(2))
            .collect::<WeightedMean>()
            .shrink_to_prior(1.0, DISPERSION_PRIOR_WEIGHT)
            .min(MAX_DISPERSION);
        let missed_count = predict_count(iter_starts(indexer).next()?, read_at);
        let active_probability =
            compute_logistic(INACTIVITY_RUN_COUNT - missed_count / dispersion.max(1.0));
        Some(ArrivalProcess {
            runs_per_day: runs_per_day * active_probability,
            load: self.load.clone(),
            dispersion,
            sample_count: run_count,
        })
    }

    /// For the on-demand runs of a scheduled indexer: those that share a slot with another run.
    pub fn estimate_extra_arrivals(
        &self,
        indexer: &Indexer,
        slots: Slots,
    ) -> Option<ArrivalProcess> {
        let (_, read_at) = find_observed_period(indexer)?;
        let max_extra_gap = EXTRA_RUN_GAP_RATIO * slots.interval;
        let mut run_pairs = indexer.runs().array_windows();
        if !run_pairs.any(|[newer, older]| newer.start - older.start < max_extra_gap) {
            return None;
        }
        let get_slot_index = |start: Time| ((start - slots.first + MINUTE) / slots.interval) as i64;
        let mut extra_count = 0.0;
        let mut observed_since = read_at;
        let start_triples = iter_start_pairs(indexer)
            .zip(iter_starts(indexer).skip(2))
            .take_while(|&(_, oldest)| Some(oldest) > indexer.changed_at);
        for ((newest, middle), oldest) in start_triples {
            let gap = newest - middle;
            let previous_gap = middle - oldest;
            if gap < EARLIER_SCHEDULE_GAP_RATIO * slots.interval
                && (gap - previous_gap).abs() < EARLIER_SCHEDULE_TOLERANCE * gap
            {
                break;
            }
            if gap < max_extra_gap && get_slot_index(newest) == get_slot_index(middle) {
                extra_count += 1.0;
            }
            observed_since = middle;
        }
        let observed_seconds = (read_at - observed_since).max(MIN_OBSERVED_SECONDS);
        (extra_count >= MIN_EXTRA_RUN_COUNT).then_some(ArrivalProcess {
            runs_per_day: (extra_count - 1.0) * DAY / observed_seconds,
            load: self.load.clone(),
            dispersion: 1.0,
            sample_count: extra_count,
        })
    }
}

/// Returns the slots of an indexer that an external scheduler starts at a fixed interval.
pub fn infer_schedule(indexer: &Indexer) -> Option<Slots> {
    let latest_start = iter_starts(indexer).next()?;
    let earliest_start = iter_starts(indexer).nth(INFERRED_SCHEDULE_GAP_COUNT)?;
    let interval = (latest_start - earliest_start) / INFERRED_SCHEDULE_GAP_COUNT as f64;
    let is_periodic = interval >= MINUTE
        && iter_start_pairs(indexer)
            .take(INFERRED_SCHEDULE_GAP_COUNT)
            .all(|(newer, older)| {
                ((newer - older) / interval - 1.0).abs() < INFERRED_SCHEDULE_TOLERANCE
            });
    let idle_seconds = indexer.status.as_ref()?.read_at - latest_start;
    (is_periodic && idle_seconds < INFERRED_SCHEDULE_MAX_IDLE_INTERVALS * interval).then_some(
        Slots {
            first: latest_start,
            interval,
        },
    )
}

/// Yields the starts, newest first, but not those of a schedule that has since been paused. Includes
/// rejected runs, because they were requested too.
fn iter_starts(indexer: &Indexer) -> impl DoubleEndedIterator<Item = Time> {
    let runs = indexer.runs();
    let paused_interval = find_paused_interval(indexer);
    runs.iter()
        .enumerate()
        .filter(move |&(index, run)| {
            run.outcome() != RunOutcome::Reset
                && paused_interval.is_none_or(|interval| {
                    indexer.is_under_current_definition(run)
                        || runs
                            .get(index + 1)
                            .is_some_and(|previous| is_off_schedule(run, previous, interval))
                })
        })
        .map(|(_, run)| run.start)
}

/// Returns the interval of a disabled or postponed indexer, if its schedule may have started some of
/// the runs in its history.
fn find_paused_interval(indexer: &Indexer) -> Option<f64> {
    let schedule = indexer.definition.schedule?;
    let latest_run = indexer.find_latest_run()?;
    let is_paused =
        indexer.definition.disabled || schedule.start > Some(latest_run.start + schedule.interval);
    // It was paused before the exporter first listed it, and runs all the same.
    let is_always_triggered =
        indexer.changed_at.is_none() && indexer.is_under_current_definition(latest_run);
    (is_paused && !is_always_triggered).then_some(schedule.interval)
}

fn is_off_schedule(run: &Run, previous: &Run, interval: f64) -> bool {
    // Azure backs off after failures.
    run.start - previous.start < MIN_SCHEDULED_GAP_RATIO * interval
        || (run.start - previous.end_or_start() > MAX_SCHEDULED_IDLE_RATIO * interval
            && !previous.is_failure())
}

/// Yields each start with the previous start.
fn iter_start_pairs(indexer: &Indexer) -> impl Iterator<Item = (Time, Time)> {
    iter_starts(indexer).zip(iter_starts(indexer).skip(1))
}

/// Returns the start of the oldest run and the time of the status read.
fn find_observed_period(indexer: &Indexer) -> Option<(Time, Time)> {
    Some((
        iter_starts(indexer).next_back()?,
        indexer.status.as_ref()?.read_at,
    ))
}
