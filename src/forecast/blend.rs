//! Combines the schedule model and the weekly model into one estimate of the pending usage.

use super::distribution::{HIGH_QUANTILE, LOW_QUANTILE, UsageDistribution};
use super::indexer_forecast::IndexerForecast;
use super::schedule_projection::ScheduleProjection;
use super::unattributed::UnattributedUsage;
use super::weekly::{ErrorEstimate, ProfileProjection, WeeklyModel};
use crate::time::{DAY, HOUR, Time};

/// The prior spread weighs as much as this many days of observed errors.
const SPREAD_PRIOR_DAYS: f64 = 2.0;
/// The prior mean error of a whole day without the schedule model, as a fraction of a mean day.
const PRIOR_DAY_ERROR: f64 = 0.1;
/// The distance from the median to the 10th or 90th percentile, over the mean error.
const INTERVAL_PER_MEAN_ERROR: f64 = 1.6;
/// The mean error of a change of level or structure, as a fraction of the change. Most past days
/// had none, so their errors do not cover it.
const CHANGE_ERROR: f64 = 0.4;
/// The profile loses half its weight where the schedule model exceeds it by this multiple of their
/// mean difference.
const SURGE_DIFFERENCE_RATIO: f64 = 4.0;
/// Usage beyond this multiple of the indexers' projections is not attributed to them.
const MAX_INDEXER_SCALE: f64 = 5.0;

/// The usage until the reset that the service's counter does not include yet.
pub struct PendingEstimate {
    pub distribution: UsageDistribution,
    /// The usage that is still pending at each time, from now to the end of the window.
    pub curve: Vec<(Time, f64)>,
}

/// The times that an estimate covers.
#[derive(Clone, Copy)]
pub struct ForecastHorizon {
    /// The service's counter includes usage up to this time.
    pub counted_until: Time,
    pub now: Time,
    pub end: Time,
}

impl PendingEstimate {
    pub fn from_schedules(schedules: &ScheduleProjection, horizon: ForecastHorizon) -> Self {
        let remaining_days = (horizon.end - horizon.now) / DAY;
        Self {
            distribution: UsageDistribution::from_schedules(&schedules.pending, remaining_days),
            curve: schedules.pending_curve.clone(),
        }
    }

    pub fn from_totals(weekly: &WeeklyModel, horizon: ForecastHorizon) -> Self {
        let projection = weekly.project_usage(horizon.counted_until);
        let seconds = (projection.usual_seconds + projection.level_seconds).max(0.0);
        let calibration = weekly.calibrate_on_history();
        let hour = weekly.compute_hour(horizon.counted_until);
        let prior_error = PRIOR_DAY_ERROR * calibration.compute_error_unit(seconds, hour);
        let error = calibration.estimate_error(seconds, hour, 1.0);
        let median = (seconds + error.bias).max(0.0);
        let compute_spread = |observed: f64| {
            shrink_spread(observed, &error, prior_error)
                .hypot(CHANGE_ERROR * projection.level_seconds)
        };

        let compute_share = build_profile_shape(weekly, horizon);
        let mut times = vec![horizon.now];
        let mut time = horizon.now.floor(HOUR) + HOUR;
        while time < horizon.end {
            times.push(time);
            time = time + HOUR;
        }
        times.push(horizon.end);
        Self {
            distribution: UsageDistribution::from_errors(
                median,
                compute_spread(error.mean_below),
                compute_spread(error.mean_above),
            ),
            curve: times
                .into_iter()
                .map(|time| (time, median * compute_share(time)))
                .collect(),
        }
    }

    pub fn from_both_models(
        schedules: &ScheduleProjection,
        weekly: &WeeklyModel,
        horizon: ForecastHorizon,
    ) -> Self {
        let calibration = weekly.calibrate_on_history();
        let schedule_seconds = schedules.pending.seconds;
        let projection = weekly.project_usage(horizon.counted_until);
        let profile_seconds = apply_structural_change(projection, schedules);
        let hour = weekly.compute_hour(horizon.counted_until);
        // The totals must confirm it, because the schedule model can take a busy morning for a surge.
        let surge_share = projection.rise_share
            * compute_surge_share(
                schedule_seconds - profile_seconds,
                calibration.estimate_model_difference(profile_seconds, hour),
            );
        let profile_weight = calibration.compute_profile_weight()
            * weekly.compute_support(horizon.counted_until)
            * (1.0 - surge_share);
        let seconds = schedule_seconds + profile_weight * (profile_seconds - schedule_seconds);
        let error = calibration.estimate_error(seconds, hour, profile_weight);
        let median = (seconds + error.bias).max(sum_running_seconds(&schedules.indexers));

        // With few days of errors, the spread is the schedule model's own.
        let prior = Self::from_schedules(schedules, horizon).distribution;
        let level_change = profile_weight * projection.level_seconds.abs()
            + surge_share * (schedule_seconds - profile_seconds);
        let change_error = CHANGE_ERROR * level_change.max(schedules.structural_change_seconds);
        let compute_spread = |observed: f64, quantile: f64| {
            let distance = (prior.compute_quantile(quantile) - prior.compute_quantile(0.5)).abs();
            shrink_spread(observed, &error, distance / INTERVAL_PER_MEAN_ERROR).hypot(change_error)
        };

        let compute_profile_share = build_profile_shape(weekly, horizon);
        let curve = schedules
            .pending_curve
            .iter()
            .map(|&(time, pending_seconds)| {
                let profile_share = compute_profile_share(time);
                let share = if schedule_seconds > 0.0 {
                    let schedule_share = pending_seconds / schedule_seconds;
                    (1.0 - profile_weight) * schedule_share + profile_weight * profile_share
                } else {
                    profile_share
                };
                (time, median * share)
            });
        Self {
            distribution: UsageDistribution::from_errors(
                median,
                compute_spread(error.mean_below, LOW_QUANTILE),
                compute_spread(error.mean_above, HIGH_QUANTILE),
            ),
            curve: curve.collect(),
        }
    }
}

/// Adds to the profile what only the schedules show: reindexes, and new, removed and rescheduled
/// indexers.
fn apply_structural_change(projection: ProfileProjection, schedules: &ScheduleProjection) -> f64 {
    let change = schedules.structural_change_seconds;
    let level = projection.level_seconds;
    let unchanged_seconds = (projection.usual_seconds + level).max(0.0);
    // A change that has been under way is part of the level already.
    if change >= 0.0 {
        return unchanged_seconds + (change - level.max(0.0)).max(0.0);
    }
    // A removal is applied as a share, because the two models can disagree about the total.
    let schedule_seconds = schedules.pending.seconds;
    let kept_share = schedule_seconds / (schedule_seconds - change);
    let reduced_seconds = kept_share * (projection.usual_seconds + level.max(0.0));
    // The profile absorbs a removal over the following weeks, so one that is subtracted again must
    // not take the estimate below the schedule model's.
    reduced_seconds.max(schedule_seconds).min(unchanged_seconds)
}

/// Returns from 0 to 1 how exceptional it is that the schedule model is `excess_seconds` above the
/// profile. The calibrated weights describe ordinary days; in a surge, the runs show the new rate
/// hours before the hourly totals do.
fn compute_surge_share(excess_seconds: f64, usual_difference_seconds: f64) -> f64 {
    let threshold_seconds = (SURGE_DIFFERENCE_RATIO * usual_difference_seconds).max(1.0);
    let odds = (excess_seconds.max(0.0) / threshold_seconds).powi(4);
    odds / (1.0 + odds)
}

fn shrink_spread(observed_seconds: f64, error: &ErrorEstimate, prior_seconds: f64) -> f64 {
    (error.day_count * observed_seconds + SPREAD_PRIOR_DAYS * prior_seconds)
        / (error.day_count + SPREAD_PRIOR_DAYS)
}

/// Returns a function from a time to the share of the pending usage that usually comes after it.
fn build_profile_shape(weekly: &WeeklyModel, horizon: ForecastHorizon) -> impl Fn(Time) -> f64 {
    let compute_remaining = weekly.build_remaining_curve();
    // One second is spread evenly, so that the shape is defined where the usual usage is 0.
    let duration = (horizon.end - horizon.counted_until).max(1.0);
    let total = compute_remaining(horizon.counted_until) + 1.0;
    move |time| (compute_remaining(time) + (horizon.end - time) / duration) / total
}

fn sum_running_seconds(indexers: &[IndexerForecast]) -> f64 {
    indexers.iter().map(|indexer| indexer.running_seconds).sum()
}

/// The day's total and its parts.
pub struct UsageBreakdown {
    pub projected_seconds: f64,
    pub indexers: Vec<IndexerForecast>,
    pub unattributed: UnattributedUsage,
}

impl UsageBreakdown {
    /// `pending_seconds` replaces the schedule model's own estimate. Without that model, all usage
    /// is unattributed.
    pub fn new(
        schedules: Option<ScheduleProjection>,
        used_seconds: f64,
        pending_seconds: f64,
    ) -> Self {
        let Some(mut schedules) = schedules else {
            let projected_seconds = used_seconds + pending_seconds;
            return Self {
                projected_seconds,
                indexers: Vec::new(),
                unattributed: UnattributedUsage {
                    projected_seconds,
                    pending_seconds,
                    excess_seconds: 0.0,
                },
            };
        };
        let extra_seconds = pending_seconds - schedules.pending.seconds;
        if extra_seconds != 0.0 {
            distribute_difference(
                &mut schedules.indexers,
                &mut schedules.unattributed,
                extra_seconds,
            );
        }
        Self {
            projected_seconds: (schedules.projected + extra_seconds).max(used_seconds),
            indexers: schedules.indexers,
            unattributed: schedules.unattributed,
        }
    }
}

/// Scales the runs that have not started, so that the parts add up to a total that is
/// `extra_seconds` above the schedule model's.
fn distribute_difference(
    indexers: &mut [IndexerForecast],
    unattributed: &mut UnattributedUsage,
    extra_seconds: f64,
) {
    let future_seconds = unattributed.pending_seconds
        + indexers
            .iter()
            .map(|indexer| indexer.scheduled_seconds + indexer.on_demand_seconds)
            .sum::<f64>();
    let factor = if future_seconds > 0.0 {
        (1.0 + extra_seconds / future_seconds).clamp(0.0, MAX_INDEXER_SCALE)
    } else {
        1.0
    };
    for indexer in indexers {
        indexer.scale_future_usage(factor);
    }
    let unassigned_seconds = (extra_seconds - (factor - 1.0) * future_seconds).max(0.0);
    let added_seconds = (factor - 1.0) * unattributed.pending_seconds + unassigned_seconds;
    unattributed.pending_seconds += added_seconds;
    unattributed.projected_seconds += added_seconds;
}
