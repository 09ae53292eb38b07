//! The schedule model: projects the rest of the window from each indexer's schedule and last runs.

use super::arrivals::FleetArrivals;
use super::causes::ChangeAnalysis;
use super::charging::ChargingModel;
use super::context::{PendingUsage, ProjectionContext};
use super::estimate::RunEstimate;
use super::estimator::estimate_runs;
use super::history::RunHistory;
use super::indexer_forecast::IndexerForecast;
use super::projection::project_indexer;
use super::timeline::MAX_TIMELINE_SECONDS;
use super::unattributed::{
    AttributedUsage, UnattributedEvidence, UnattributedUsage, add_unattributed_usage,
};
use crate::model::{
    Budget, ExhaustionPeriods, Indexer, IndexerBaselines, MAX_RUN_SECONDS, Snapshot,
    StatisticsSource, UsageHistory,
};
use crate::time::{DAY, Time};

/// Weight of the peers' usage for indexers without a status, as a fraction of their projected day.
const PEER_PRIOR_WEIGHT: f64 = 0.002;

pub struct ScheduleProjection {
    /// Seconds that the window will have used by its end if the quota rejects no run.
    pub projected: f64,
    pub pending: PendingUsage,
    /// The usage that is still pending at each time, from now to the end of the window.
    pub pending_curve: Vec<(Time, f64)>,
    /// The signed part of the pending seconds that past weeks cannot show: reindexes, and indexers
    /// that were recently added, removed or rescheduled.
    pub structural_change_seconds: f64,
    pub exhausted_at: Option<Time>,
    /// Sorted by name.
    pub indexers: Vec<IndexerForecast>,
    pub unattributed: UnattributedUsage,
}

/// Returns `None` before the initial scan completes, without a budget for `now`, or if usage that
/// cannot be measured yet may decide the outcome.
pub fn project_schedules(
    snapshot: &Snapshot,
    history: &UsageHistory,
    now: Time,
) -> Option<ScheduleProjection> {
    let budget = snapshot.compute_budget(now)?;
    let window = budget.window;
    if !snapshot.initial_scan_complete || window.end - window.start > MAX_TIMELINE_SECONDS {
        return None;
    }
    let exhaustion_periods = ExhaustionPeriods::from_snapshot(snapshot);
    let estimates = estimate_runs(snapshot, &exhaustion_periods, now);
    let fleet = snapshot
        .indexers
        .iter()
        .map(|indexer| &**indexer)
        .zip(&estimates);
    let exhausted_at = budget.is_exhausted().then(|| {
        estimate_past_exhaustion(snapshot, &exhaustion_periods, &budget)
            .max(window.start)
            .min(now)
    });
    let context = ProjectionContext {
        now,
        window,
        counted_until: exhausted_at
            .unwrap_or(budget.read_at)
            .min(now)
            .max(window.start),
        is_exhausted: exhausted_at.is_some(),
        max_run_seconds: budget.remaining.map_or(DAY, |_| MAX_RUN_SECONDS),
        exhaustion_periods: &exhaustion_periods,
        charging: ChargingModel::infer_from_counters(fleet.clone(), window),
        arrivals: FleetArrivals::from_snapshot(snapshot, now),
    };
    let no_baselines = IndexerBaselines::default();
    // Until the store has refreshed them, yesterday's baselines may be those of another kind of day.
    let baselines = Some(&*history.indexer_baselines)
        .filter(|baselines| baselines.window_start == Some(window.start))
        .unwrap_or(&no_baselines);
    let mut pending = PendingUsage::new(&context);
    let readable = project_readable_indexers(&context, fleet.clone(), baselines, &mut pending);

    let evidence = UnattributedEvidence::from_totals(
        snapshot,
        history,
        &budget,
        &context,
        &readable.attributed,
    );
    let unread = fleet.filter(|(indexer, _)| indexer.status.is_none());
    let unread_count = unread.clone().count();
    let mut unattributed = project_unattributed(&context, unread, &evidence, &mut pending);
    unattributed.excess_seconds =
        (unattributed.projected_seconds - baselines.unattributed_seconds).max(0.0);
    if evidence.estimate_rate().is_none() {
        let suspected_seconds = evidence.compute_suspected_rate() * (window.end - now);
        let is_undecided = budget.remaining.is_some_and(|remaining| {
            remaining > 0.0
                && (pending.seconds..pending.seconds + suspected_seconds).contains(&remaining)
        });
        // With no total to weigh them by, unread indexers can only be counted.
        if is_undecided || unread_count > (snapshot.indexers.len() / 4).max(1) {
            return None;
        }
    }

    let used_seconds = budget.used.unwrap_or(0.0);
    let source = snapshot.statistics.as_ref()?.source;
    let projected = if source == StatisticsSource::Statistics && budget.used.is_some() {
        used_seconds + pending.seconds
    } else {
        // Under the Reader role `used` may sum statuses of different ages, which only the per-indexer projections correct.
        let indexer_sum: f64 = readable
            .indexers
            .iter()
            .map(|indexer| indexer.projected)
            .sum();
        (indexer_sum + unattributed.projected_seconds).max(used_seconds)
    };
    Some(ScheduleProjection {
        projected,
        pending_curve: pending.timeline.compute_remaining_curve(now),
        pending,
        structural_change_seconds: readable.structural_change_seconds
            - sum_deleted_seconds(snapshot, baselines) * (window.end - now) / DAY,
        exhausted_at,
        indexers: readable.indexers,
        unattributed,
    })
}

struct ReadableProjection {
    /// One for each indexer, with or without a status.
    indexers: Vec<IndexerForecast>,
    attributed: AttributedUsage,
    structural_change_seconds: f64,
}

fn project_readable_indexers<'a>(
    context: &ProjectionContext,
    fleet: impl Iterator<Item = (&'a Indexer, &'a RunEstimate)>,
    baselines: &IndexerBaselines,
    pending: &mut PendingUsage,
) -> ReadableProjection {
    let mut attributed = AttributedUsage {
        seconds: 0.0,
        predicted_seconds: 0.0,
    };
    let mut structural_change_seconds = 0.0;
    let mut history = RunHistory::default();
    let mut load_deviation = 0.0;
    let mut request_deviation = 0.0;
    let indexers = fleet.map(|(indexer, estimate)| {
        if indexer.status.is_none() {
            return IndexerForecast {
                name: indexer.definition.name.clone(),
                ..IndexerForecast::default()
            };
        }
        let runs = project_indexer(context, indexer, estimate, pending);
        if estimate.usual_gap_seconds.is_some() {
            load_deviation +=
                runs.normal_seconds * estimate.item_share * estimate.load.relative_variance.sqrt();
        }
        request_deviation +=
            runs.forecast.on_demand_seconds * context.arrivals.load.relative_variance.sqrt();
        attributed.seconds += runs.counted_seconds;
        attributed.predicted_seconds +=
            (runs.counted_seconds - indexer.get_used_seconds(context.now).unwrap_or(0.0)).abs();
        history.load_runs(indexer, context.exhaustion_periods);
        let analysis = ChangeAnalysis {
            context,
            indexer,
            estimate,
            history: &history,
            runs: &runs,
            baseline: baselines.find_baseline(indexer.name()),
        };
        let (evidence, change_seconds) = analysis.analyze_changes();
        structural_change_seconds += change_seconds;
        let mut forecast = IndexerForecast {
            evidence,
            ..runs.forecast
        };
        forecast.update_excess();
        forecast
    });
    let indexers = indexers.collect();
    // All indexers share the errors of the document load and of the request load.
    pending.variance += load_deviation * load_deviation + request_deviation * request_deviation;
    ReadableProjection {
        indexers,
        attributed,
        structural_change_seconds,
    }
}

/// Indexers without a status follow their schedules at their peers' cost, scaled down if the service's
/// total shows that they are lighter. Any further unattributed usage continues evenly.
fn project_unattributed<'a>(
    context: &ProjectionContext,
    unread: impl Iterator<Item = (&'a Indexer, &'a RunEstimate)> + Clone,
    evidence: &UnattributedEvidence,
    pending: &mut PendingUsage,
) -> UnattributedUsage {
    let mut peer_pending = PendingUsage::new(context);
    let peer_seconds: f64 = unread
        .clone()
        .map(|(indexer, estimate)| {
            project_indexer(context, indexer, estimate, &mut peer_pending).counted_seconds
        })
        .sum();
    let elapsed_seconds = evidence.elapsed_seconds();
    let implied_seconds = evidence
        .estimate_rate()
        .map_or(peer_seconds, |rate| rate * elapsed_seconds);
    let prior_seconds = PEER_PRIOR_WEIGHT * (peer_seconds + peer_pending.seconds) + 1.0;
    let scale =
        ((implied_seconds + prior_seconds) / (peer_seconds + prior_seconds)).clamp(0.0, 1.0);

    let seconds_before = pending.seconds;
    for (indexer, estimate) in unread {
        let scaled = RunEstimate {
            mean_seconds: scale * estimate.mean_seconds,
            ..estimate.clone()
        };
        project_indexer(context, indexer, &scaled, pending);
    }
    let further_rate = (implied_seconds - peer_seconds).max(0.0) / elapsed_seconds;
    add_unattributed_usage(context, further_rate, pending);
    let pending_seconds = pending.seconds - seconds_before;
    UnattributedUsage {
        projected_seconds: evidence.seconds.unwrap_or(implied_seconds) + pending_seconds,
        pending_seconds,
        excess_seconds: 0.0,
    }
}

/// Returns the usual daily seconds of the indexers that no longer exist.
fn sum_deleted_seconds(snapshot: &Snapshot, baselines: &IndexerBaselines) -> f64 {
    let deleted = baselines
        .indexers
        .iter()
        .filter(|(name, _)| snapshot.find_index(name).is_none());
    deleted
        .map(|(_, baseline)| f64::from(baseline.usual.used_seconds))
        .sum()
}

/// Estimates when an exhausted `budget` reached 0: after the last productive run started, while a run was active, and
/// before the first quota failure.
fn estimate_past_exhaustion(
    snapshot: &Snapshot,
    exhaustion_periods: &ExhaustionPeriods,
    budget: &Budget,
) -> Time {
    let quota_available_at = exhaustion_periods
        .find_containing(budget.read_at)
        .map_or(budget.window.start, |(start, _)| start);
    let mut first_failure_end = budget.read_at;
    let mut last_run_end = None;
    for run in snapshot.indexers.iter().flat_map(|indexer| indexer.runs()) {
        let end = run.end().unwrap_or(budget.read_at);
        if end < quota_available_at {
            continue;
        }
        if exhaustion_periods.is_quota_failure(run) {
            first_failure_end = first_failure_end.min(end);
        }
        if !run.is_immediate_failure() {
            last_run_end = last_run_end.max(Some(end));
        }
    }
    last_run_end
        .map_or(first_failure_end, |end| end.min(first_failure_end))
        .max(quota_available_at)
}
