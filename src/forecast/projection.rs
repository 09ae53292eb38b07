//! Projects each indexer's runs to the end of the window.

use std::iter::successors;

use super::arrivals::ArrivalProcess;
use super::context::{PendingUsage, ProjectionContext};
use super::estimate::{MIN_DURATION_SECONDS, RunEstimate, is_regular_gap};
use super::indexer_forecast::IndexerForecast;
use super::remaining::RemainingDuration;
use super::schedule::{IndexerOutage, predict_next_start};
use super::triggers::{RunSources, RunTrigger};
use crate::model::{Indexer, START_TOLERANCE_SECONDS, Slots};
use crate::time::{HOUR, MINUTE, Time};

/// Frequent runs are projected in batches of about this many seconds, to save CPU time.
const BATCH_SECONDS: f64 = 30.0 * MINUTE;
/// Half of all slowdowns, and of all surges in one indexer's documents, end within this many seconds.
const SLOWDOWN_HALF_LIFE_SECONDS: f64 = 36.0 * HOUR;
const SURGE_HALF_LIFE_SECONDS: f64 = 6.0 * HOUR;
/// Bounds the runs of one full index: two days of two-hour runs.
const MAX_REINDEX_RUN_COUNT: usize = 24;
/// A batch with at least this usage rate is a single run, which postponing the indexer does not stop.
const SINGLE_RUN_RATE: f64 = 0.99;

/// One indexer's forecast, with the parts that its excess is read from.
#[derive(Default)]
pub struct ProjectedRuns {
    pub forecast: IndexerForecast,
    /// The usage up to the time of the service's counter.
    pub counted_seconds: f64,
    /// The pending seconds that are proportional to the estimated mean duration.
    pub normal_seconds: f64,
    /// The seconds of an unfinished full index from its current run on, and the pending part of them.
    pub reindex_seconds: f64,
    pub pending_reindex_seconds: f64,
    /// The seconds by which a long gap lengthens the next run.
    pub backlog_seconds: f64,
}

/// Adds the indexer's uncounted usage to `pending`.
pub fn project_indexer(
    context: &ProjectionContext,
    indexer: &Indexer,
    estimate: &RunEstimate,
    pending: &mut PendingUsage,
) -> ProjectedRuns {
    // Bounded below, because every slot after it is projected.
    let mut read_at = indexer
        .status
        .as_ref()
        .map_or(context.window.start - 1.0, |status| status.read_at)
        .max(context.window.start - context.max_run_seconds)
        .min(context.now);
    if context.is_exhausted {
        read_at = read_at.min(context.counted_until);
    }
    let seconds_before = pending.seconds;
    let variance_before = pending.variance;
    let sources = RunSources::from_indexer(indexer, &context.arrivals, context.now);
    let mut projection = IndexerProjection {
        context,
        indexer,
        estimate,
        pending,
        read_at,
        origin: RunOrigin::Active,
        runs: ProjectedRuns::default(),
    };
    projection.add_finished_runs();
    projection.add_future_runs(&sources);
    let mut runs = projection.runs;
    pending.variance += (estimate.relative_standard_error * runs.normal_seconds).powi(2);
    let forecast = &mut runs.forecast;
    runs.counted_seconds = forecast.projected - (pending.seconds - seconds_before);
    forecast.name = indexer.definition.name.clone();
    forecast.has_status = indexer.status.is_some();
    forecast.projected = forecast
        .projected
        .max(indexer.get_used_seconds(context.now).unwrap_or(0.0));
    forecast.avoidable = forecast.avoidable.min(forecast.projected);
    forecast.catch_up_seconds = runs.pending_reindex_seconds + runs.backlog_seconds;
    forecast.variance = (pending.variance - variance_before).max(0.0);
    runs
}

/// Whether a run had started at the time of the status read, and otherwise what will start it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RunOrigin {
    Active,
    Scheduled,
    OnDemand,
}

struct IndexerProjection<'a> {
    context: &'a ProjectionContext<'a>,
    indexer: &'a Indexer,
    estimate: &'a RunEstimate,
    pending: &'a mut PendingUsage,
    /// Runs before this time are observed, and runs after it are predicted.
    read_at: Time,
    /// Of the runs that are being added.
    origin: RunOrigin,
    runs: ProjectedRuns,
}

impl IndexerProjection<'_> {
    fn add_finished_runs(&mut self) {
        let context = self.context;
        let used_seconds = self.indexer.get_used_seconds(context.now);
        let cutoff = if used_seconds.is_some() {
            context.counted_until
        } else {
            context.window.start
        };
        let runs = self
            .indexer
            .runs()
            .iter()
            .filter_map(|run| Some((run.start, run.end()?)));
        for (start, end) in runs.take_while(|&(_, end)| end > cutoff) {
            self.runs.forecast.projected += context.compute_overlap(start, end);
            if !context.is_exhausted {
                self.add_pending_usage(start, end, 1.0);
            }
        }
        self.runs.forecast.projected = used_seconds.unwrap_or(self.runs.forecast.projected);
    }

    fn add_future_runs(&mut self, sources: &RunSources) {
        let Self {
            context,
            indexer,
            estimate,
            read_at,
            ..
        } = *self;
        let slots = sources.slots;
        let slot_origin = match sources.trigger {
            RunTrigger::Scheduled => RunOrigin::Scheduled,
            _ => RunOrigin::OnDemand,
        };
        let active_start = indexer
            .find_active_run()
            .map(|run| run.start.min(read_at))
            .filter(|_| !context.is_exhausted);
        let next_start = active_start.or_else(|| match slots {
            Some(slots) if context.is_exhausted => Some(slots.find_next(read_at)),
            Some(slots) => Some(predict_next_start(indexer, slots, read_at)),
            // Only a pending full index uses this start.
            None => sources
                .arrivals
                .as_ref()
                .filter(|arrivals| arrivals.is_active())
                .map(|arrivals| context.now + arrivals.compute_mean_gap()),
        });
        let mut cursor = RunCursor {
            previous_start: estimate.last_productive_start,
            next_start,
            idle_since: read_at,
        };

        let outage =
            IndexerOutage::from_indexer(indexer, context.exhaustion_periods, context.window.start);
        let outage = outage.as_ref();
        if estimate.pending_reindex.is_some() && outage.is_none() {
            self.origin = active_start.map_or(slot_origin, |_| RunOrigin::Active);
            self.add_reindex(&mut cursor, slots, slot_origin);
        } else if let Some(start) = active_start {
            self.add_active_run(&mut cursor, slots, start);
        }
        if let Some(slots) = slots {
            self.origin = slot_origin;
            self.add_scheduled_runs(cursor, slots, outage);
        }
        if let Some(arrivals) = &sources.arrivals {
            self.origin = RunOrigin::OnDemand;
            // The wait for the request that starts a full index is not idle time.
            let idle_since = if active_start.is_some() {
                cursor.idle_since
            } else {
                read_at
            };
            self.add_on_demand_runs(
                arrivals,
                idle_since,
                sources.compute_arrival_seconds(estimate),
                outage,
            );
        }
    }

    fn add_active_run(&mut self, cursor: &mut RunCursor, slots: Option<Slots>, start: Time) {
        let estimate = self.estimate;
        let remaining = RemainingDuration::from_active_run(
            estimate.predict_seconds(start, cursor.compute_gap(start, estimate)),
            estimate.coefficient_of_variation,
            self.read_at - start,
            self.context.compute_latest_end(start) - self.read_at,
        );
        let end = self.read_at + remaining.mean_seconds;
        self.pending.variance += remaining.variance;
        self.add_single_run(start, end);
        cursor.advance_past_run(start, end, slots);
        if let Some(period) = estimate.find_observed_period(end - start) {
            cursor.next_start = cursor
                .next_start
                .map(|next_start| next_start.min(start + period));
        }
    }

    /// A full index takes consecutive runs, each as long as Azure allows. `later_origin` is that of all but the first.
    fn add_reindex(
        &mut self,
        cursor: &mut RunCursor,
        slots: Option<Slots>,
        later_origin: RunOrigin,
    ) {
        let Self {
            context,
            estimate,
            read_at,
            ..
        } = *self;
        let Some((reindex, first_start)) = estimate.pending_reindex.zip(cursor.next_start) else {
            return;
        };
        let starts = successors(Some(first_start), |&start| {
            Some(slots?.find_next((start + context.max_run_seconds).max(read_at)))
        });
        let runs = starts
            .take_while(|&start| start < context.window.end)
            .take(MAX_REINDEX_RUN_COUNT)
            .map(|start| {
                let max_seconds = context.compute_latest_end(start) - start.max(read_at);
                (start, max_seconds.max(0.0))
            });
        let remaining = RemainingDuration::from_reindex(
            estimate,
            reindex,
            (read_at - first_start).max(0.0),
            runs.clone().map(|(_, max_seconds)| max_seconds).sum(),
        );
        self.pending.variance += remaining.variance;
        self.pending.assumed_seconds += remaining.mean_seconds;
        let mut remaining_seconds = remaining.mean_seconds;
        for (start, max_seconds) in runs {
            let end = start.max(read_at) + remaining_seconds.min(max_seconds);
            self.runs.reindex_seconds += context.compute_overlap(start, end);
            self.runs.pending_reindex_seconds += self.add_single_run(start, end);
            self.origin = later_origin;
            cursor.advance_past_run(start, end, slots);
            remaining_seconds -= max_seconds;
            if remaining_seconds <= 0.0 {
                break;
            }
        }
    }

    fn add_scheduled_runs(
        &mut self,
        mut cursor: RunCursor,
        slots: Slots,
        outage: Option<&IndexerOutage>,
    ) {
        let Self {
            context, estimate, ..
        } = *self;
        let Some(mut start) = cursor.next_start else {
            return;
        };
        if outage.is_some() {
            cursor.previous_start = None;
        }
        let mut gap = cursor.compute_gap(start, estimate);
        let mut is_first = true;

        while start < context.window.end {
            let predicted_seconds = estimate.predict_seconds(start, gap);
            let run_seconds = self.adjust_duration(predicted_seconds, start, outage);
            let period = estimate.compute_period(run_seconds, slots.interval);
            let run_count = if is_first || start < context.now {
                1.0
            } else {
                let batch_seconds = (context.window.end - start).min(BATCH_SECONDS);
                f64::from(((batch_seconds / period) as u32).max(1))
            };
            let pending_seconds = self.add_run_batch(
                start,
                start + ((run_count - 1.0) * period + run_seconds),
                run_count * (run_seconds + context.charging.surcharge_seconds),
            );
            // The run limit truncates the duration's distribution.
            let coefficient_of_variation = estimate
                .coefficient_of_variation
                .min((context.max_run_seconds - run_seconds) / run_seconds.max(1.0));
            self.pending.variance +=
                (coefficient_of_variation * pending_seconds).powi(2) / run_count;
            if is_first {
                if let Some(usual_gap) = estimate
                    .usual_gap_seconds
                    .filter(|&usual_gap| gap > usual_gap && !is_regular_gap(gap, usual_gap))
                {
                    let usual_ratio = estimate.predict_seconds(start, usual_gap)
                        / predicted_seconds.max(MIN_DURATION_SECONDS);
                    self.runs.backlog_seconds = pending_seconds * (1.0 - usual_ratio).max(0.0);
                }
                // A late first run does not move the slots, but the next run waits for its end.
                let next_slot = slots.find_at_or_before(start).unwrap_or(start) + period;
                let next_start = next_slot.max(start + run_seconds);
                gap = next_start - start;
                start = next_start;
                is_first = false;
            } else {
                gap = period;
                start = start + run_count * period;
            }
        }
    }

    fn add_on_demand_runs(
        &mut self,
        arrivals: &ArrivalProcess,
        idle_since: Time,
        mean_seconds: f64,
        outage: Option<&IndexerOutage>,
    ) {
        let context = self.context;
        let relative_variance =
            arrivals.dispersion + self.estimate.coefficient_of_variation.powi(2);
        let mut start = idle_since.max(context.window.start);
        let mut total_seconds = 0.0;
        while start < context.window.end {
            let end = (start.floor(HOUR) + HOUR).min(context.window.end);
            let run_seconds = self.adjust_duration(mean_seconds, start, outage);
            let batch_seconds = arrivals.predict_run_count(start, end)
                * (run_seconds + context.charging.surcharge_seconds);
            // Usage lags the start by half a run on average, so the last runs fall partly into the next window.
            let pending_seconds = self.add_run_batch(
                start + run_seconds / 2.0,
                end + run_seconds / 2.0,
                batch_seconds.min(end - start),
            );
            self.pending.variance += pending_seconds * run_seconds * relative_variance;
            total_seconds += pending_seconds;
            start = end;
        }
        self.pending.variance +=
            total_seconds * total_seconds * arrivals.dispersion / arrivals.sample_count;
    }

    /// Applies the run limit, and the probability that a slowdown or an outage has ended by `start`.
    fn adjust_duration(&self, seconds: f64, start: Time, outage: Option<&IndexerOutage>) -> f64 {
        let now = self.context.now;
        let horizon = (start - now).max(0.0);
        let half_life = if self.estimate.is_slowdown {
            SLOWDOWN_HALF_LIFE_SECONDS
        } else {
            SURGE_HALF_LIFE_SECONDS
        };
        let decayed_share = self.estimate.recent_rise_share * horizon / (horizon + half_life);
        let seconds = seconds * (1.0 - decayed_share);
        let seconds = match outage {
            None => seconds,
            Some(outage) if self.estimate.sample_count == 0 => outage.seconds_per_run,
            Some(outage) => {
                outage.seconds_per_run + outage.compute_recovery_probability(now, start) * seconds
            }
        };
        seconds.min(self.context.max_run_seconds)
    }

    /// Adds one run with a given end. Returns the seconds added to the pending usage.
    fn add_single_run(&mut self, start: Time, end: Time) -> f64 {
        let context = self.context;
        let seconds = context.compute_overlap(start, end);
        let charged_share = context.charging.charged_share;
        self.runs.forecast.projected += seconds;
        if self.origin == RunOrigin::Active {
            if self.indexer.get_used_seconds(context.now).is_some() {
                let elapsed_seconds = (self.read_at - start.max(context.window.start)).max(0.0);
                self.runs.forecast.projected -= charged_share * elapsed_seconds;
            }
        } else if start >= context.now && self.origin == RunOrigin::Scheduled {
            self.runs.forecast.avoidable += seconds;
        }
        self.add_pending_usage(start, end, 1.0)
    }

    /// Adds normal runs that total `seconds` from `start` to `end`. Returns the seconds added to the pending usage.
    fn add_run_batch(&mut self, start: Time, end: Time, seconds: f64) -> f64 {
        let context = self.context;
        let end = end.max(start + MIN_DURATION_SECONDS);
        let rate = seconds / (end - start);
        self.runs.forecast.projected += rate * context.compute_overlap(start, end);

        if self.origin == RunOrigin::Scheduled && (start >= context.now || rate < SINGLE_RUN_RATE) {
            self.runs.forecast.avoidable +=
                rate * context.compute_overlap(start.max(context.now), end);
        }
        let pending_seconds = self.add_pending_usage(start, end, rate);
        self.runs.normal_seconds += pending_seconds;
        self.pending.assumed_seconds += pending_seconds * self.estimate.recent_rise_share;
        pending_seconds
    }

    /// Adds and returns the usage that the service's counter lacks: all after `counted_until`, and the uncharged part of
    /// a run that was active at that time.
    fn add_pending_usage(&mut self, start: Time, end: Time, rate: f64) -> f64 {
        let ProjectionContext {
            window,
            counted_until,
            ..
        } = *self.context;
        let start = start.max(window.start);
        let end = end.min(window.end);
        if end < counted_until || end <= start {
            return 0.0;
        }
        self.pending
            .timeline
            .add_usage(start.max(counted_until), end, rate);
        let charged_share = self.context.charging.charged_share;
        let seconds = rate * (end - start - charged_share * (counted_until - start).max(0.0));
        self.pending.seconds += seconds;
        let forecast = &mut self.runs.forecast;
        match self.origin {
            RunOrigin::Active => forecast.running_seconds += seconds,
            RunOrigin::Scheduled => forecast.scheduled_seconds += seconds,
            RunOrigin::OnDemand => forecast.on_demand_seconds += seconds,
        }
        seconds
    }
}

/// An indexer's state between two runs.
#[derive(Clone, Copy)]
struct RunCursor {
    previous_start: Option<Time>,
    next_start: Option<Time>,
    idle_since: Time,
}

impl RunCursor {
    /// Returns the seconds from the previous start to `start`, or the usual gap if there is no previous start.
    fn compute_gap(&self, start: Time, estimate: &RunEstimate) -> f64 {
        self.previous_start
            .map(|previous_start| (start - previous_start).max(0.0))
            .or(estimate.usual_gap_seconds)
            .unwrap_or(0.0)
    }

    fn advance_past_run(&mut self, start: Time, end: Time, slots: Option<Slots>) {
        self.previous_start = Some(start);
        self.next_start =
            slots.map(|slots| slots.find_next(end.max(start + START_TOLERANCE_SECONDS)));
        self.idle_since = end;
    }
}
