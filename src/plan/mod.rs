//! Computes the changes that keep a service within its quota. `docs/plan.md` describes the model.
//!
//! [`compute_plan`] covers a typical day: it estimates each indexer's cost, lengthens intervals if the total exceeds
//! the target, and then staggers start times. [`compute_mitigation`] covers the hours until the next quota reset.

mod concurrency;
mod costs;
mod intervals;
mod json;
mod mitigation;
mod postponement;
pub mod scenario;
mod stagger;
mod target;
mod triggers;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use costs::{CostBasis, IndexerCost};
use intervals::AdjustableIndexer;
use json::{serialize_rounded, serialize_rounded_option, serialize_schedule};
pub use mitigation::{
    MitigationPlan, OnDemandUsage, Postponement, REQUESTS_PER_CHANGE, TodayVerdict,
    compute_mitigation,
};
pub use postponement::{
    PostponementCandidate, PostponementRank, is_postponed, is_postponement_ignored,
    is_writable_interval, list_postponement_candidates,
};
use serde::Serialize;
pub use target::{ChangeLimits, PlanTarget};
pub use triggers::TriggerAdvice;

use crate::forecast::{Forecast, RunTrigger};
use crate::model::{QuotaSupport, Schedule, Snapshot};
use crate::time::Time;

/// Headroom for days with above-average usage, in standard deviations of the daily cost.
const MARGIN_STANDARD_DEVIATIONS: f64 = 2.0;
/// Lower bound of the headroom, as a fraction of the budget.
const MIN_MARGIN_FRACTION: f64 = 0.1;
/// Upper bound of the headroom, as a fraction of the budget.
const MAX_MARGIN_FRACTION: f64 = 0.25;
/// If a larger fraction of the daily cost has [`CostBasis::Guess`], the verdict is [`PlanVerdict::UnknownCost`].
const MAX_GUESSED_FRACTION: f64 = 0.25;
/// Fraction of the maximum saving that is worth proposing. The remainder would require most of the changes.
const PRACTICAL_SAVING_FRACTION: f64 = 0.9;
/// A service within its budget is left unchanged if the maximum saving is below this fraction of the budget.
const MIN_SAVING_FRACTION: f64 = 0.02;
/// Document throughput is extrapolated only if documents account for more than this fraction of the runtime.
const MIN_DOCUMENT_COST_FRACTION: f64 = 0.05;

/// Daily costs of a service, and the schedule changes that reduce them.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub verdict: PlanVerdict,
    /// The daily quota. An estimate under the Reader role.
    #[serde(serialize_with = "serialize_rounded_option")]
    pub budget_seconds: Option<f64>,
    /// The budget minus the margin.
    #[serde(serialize_with = "serialize_rounded_option")]
    pub target_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_rounded")]
    pub seconds_per_day: f64,
    /// Daily cost with `changes` applied.
    #[serde(serialize_with = "serialize_rounded")]
    pub planned_seconds_per_day: f64,
    /// Daily cost with every interval at the maximum that the policies allow.
    #[serde(rename = "least_seconds_per_day", serialize_with = "serialize_rounded")]
    pub min_seconds_per_day: f64,
    /// By how much `min_seconds_per_day` exceeds the target.
    #[serde(serialize_with = "serialize_rounded")]
    pub shortfall_seconds_per_day: f64,
    /// The part of `seconds_per_day` that no readable indexer explains, at today's rate.
    #[serde(serialize_with = "serialize_rounded")]
    pub unattributed_seconds_per_day: f64,
    #[serde(rename = "unread_indexers")]
    pub unread_indexer_count: usize,
    /// Whether the forecast is at risk today, whatever the verdict on a typical day.
    pub at_risk_today: bool,
    /// Work that today's budget will not cover, and that adds to tomorrow's usage.
    #[serde(serialize_with = "serialize_rounded")]
    pub backlog_seconds: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub empty_run_seconds_per_day: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub documents_per_day: f64,
    /// Documents that fit in the budget with the current schedules and document mix.
    #[serde(serialize_with = "serialize_rounded_option")]
    pub affordable_documents_per_day: Option<f64>,
    /// Expected number of concurrent runs in the busiest minute.
    #[serde(serialize_with = "serialize_rounded")]
    pub peak_concurrency: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub planned_peak_concurrency: f64,
    /// Sorted by saving, then by indexer cost, both descending.
    pub changes: Vec<ScheduleChange>,
    /// Not included in `planned_seconds_per_day`. Sorted by descending saving.
    pub trigger_advice: Vec<TriggerAdvice>,
    /// Sorted by descending cost.
    pub skillsets: Vec<SkillsetCost>,
    /// Sorted by descending cost.
    pub indexers: Vec<IndexerCost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanVerdict {
    Fits,
    FitsWithChanges,
    /// Within the budget once any changes are applied, but above the target.
    Tight,
    CannotFit,
    NoQuota,
    /// The service does not report its budget.
    UnknownBudget,
    /// More than [`MAX_GUESSED_FRACTION`] of the cost has no run history behind it.
    UnknownCost,
}

/// A proposed schedule for one indexer.
#[derive(Clone, Debug, Serialize)]
pub struct ScheduleChange {
    pub name: Arc<str>,
    pub url: String,
    #[serde(serialize_with = "serialize_schedule")]
    pub schedule: Schedule,
    #[serde(serialize_with = "serialize_schedule")]
    pub previous_schedule: Schedule,
    /// 0 if only the start time changes.
    #[serde(serialize_with = "serialize_rounded")]
    pub saved_seconds_per_day: f64,
}

impl ScheduleChange {
    pub fn is_longer_interval(&self) -> bool {
        self.schedule.interval > self.previous_schedule.interval
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SkillsetCost {
    /// `None` for the group of indexers that have no skillset.
    pub name: Option<Box<str>>,
    #[serde(rename = "indexers")]
    pub indexer_count: usize,
    #[serde(serialize_with = "serialize_rounded")]
    pub seconds_per_day: f64,
}

/// The daily quota and the usage to aim for, in seconds.
#[derive(Clone, Copy)]
struct DailyLimits {
    budget: f64,
    target: f64,
}

impl DailyLimits {
    /// `standard_deviation` is that of the daily cost, in seconds.
    fn new(budget: f64, standard_deviation: f64) -> Self {
        let margin = (MARGIN_STANDARD_DEVIATIONS * standard_deviation)
            .clamp(MIN_MARGIN_FRACTION * budget, MAX_MARGIN_FRACTION * budget);
        Self {
            budget,
            target: budget - margin,
        }
    }

    /// Returns the verdict on a daily cost of `seconds`, and the seconds per day that longer intervals should save.
    fn evaluate_cost(self, seconds: f64, max_saving: f64, backlog: f64) -> (PlanVerdict, f64) {
        let practical_saving = PRACTICAL_SAVING_FRACTION * max_saving;
        let min_seconds = seconds - max_saving;
        if seconds <= self.target {
            (PlanVerdict::Fits, 0.0)
        } else if min_seconds <= self.target {
            let excess = seconds - self.target;
            let saving = (excess + backlog).min(practical_saving).max(excess);
            (PlanVerdict::FitsWithChanges, saving)
        } else if min_seconds > self.budget {
            (PlanVerdict::CannotFit, 0.0)
        } else if seconds <= self.budget && max_saving < MIN_SAVING_FRACTION * self.budget {
            (PlanVerdict::Tight, 0.0)
        } else {
            (
                PlanVerdict::Tight,
                practical_saving.max(seconds - self.budget),
            )
        }
    }
}

/// Requires `snapshot.initial_scan_complete`: an indexer that is not listed yet would be missing from the totals.
pub fn compute_plan(
    snapshot: &Snapshot,
    forecast: Option<&Forecast>,
    now: Time,
    target: &PlanTarget,
) -> Plan {
    let mut indexers = IndexerCost::estimate_all(snapshot, now);
    indexers.sort_by(|a, b| b.seconds_per_day.total_cmp(&a.seconds_per_day));
    let enabled: Vec<_> = indexers.iter().filter(|cost| cost.is_active()).collect();
    let sum_enabled =
        |select: fn(&IndexerCost) -> f64| sum_values(enabled.iter().map(|cost| select(cost)));
    // The forecast counts unread indexers as unattributed, but here their costs are guessed and already in the sum.
    let unread_costs = enabled.iter().filter(|cost| {
        snapshot
            .find_indexer(&cost.name)
            .is_some_and(|indexer| indexer.status.is_none())
    });
    let unread_seconds = sum_values(unread_costs.map(|cost| cost.seconds_per_day));
    let unattributed_seconds = forecast.map_or(0.0, |forecast| {
        (forecast.unattributed.projected_seconds - unread_seconds).max(0.0)
    });
    let seconds = sum_enabled(|cost| cost.seconds_per_day) + unattributed_seconds;
    let guessed_seconds = sum_enabled(|cost| match cost.basis {
        CostBasis::Guess => cost.seconds_per_day,
        CostBasis::Split | CostBasis::Total => 0.0,
    });
    let standard_deviation = sum_enabled(|cost| cost.variance).sqrt();
    let adjustable = list_adjustable_indexers(&enabled, target);
    let max_saving = intervals::compute_max_saving(&adjustable);
    let document_seconds = sum_enabled(IndexerCost::compute_document_seconds);

    let budget = snapshot
        .compute_budget(now)
        .and_then(|budget| budget.estimate_limit());
    let limits = budget.map(|budget| DailyLimits::new(budget, standard_deviation));
    // The documents of a rejected run carry over to the next run, but its fixed cost is never incurred.
    let backlog = compute_excess_seconds(forecast, budget) * document_seconds / seconds.max(1.0);
    let (verdict, required_saving) = match limits {
        None if has_no_quota(snapshot) => (PlanVerdict::NoQuota, 0.0),
        None => (PlanVerdict::UnknownBudget, 0.0),
        Some(_) if guessed_seconds > MAX_GUESSED_FRACTION * seconds => {
            (PlanVerdict::UnknownCost, 0.0)
        }
        Some(limits) => limits.evaluate_cost(seconds, max_saving, backlog),
    };
    let new_intervals = intervals::select_intervals(&adjustable, required_saving);
    let staggered = stagger::stagger_start_times(&enabled, &adjustable, &new_intervals, now);
    let changes = build_changes(&adjustable, &staggered.schedules, target);
    let saved_seconds = sum_values(changes.iter().map(|change| change.saved_seconds_per_day));

    let shortfall = limits.map_or(0.0, |limits| {
        (seconds - max_saving - limits.target).max(0.0)
    });

    let documents = sum_enabled(|cost| cost.documents_per_day.unwrap_or(0.0));
    let can_extrapolate =
        documents > 0.0 && document_seconds > MIN_DOCUMENT_COST_FRACTION * seconds;
    let affordable_documents = budget
        .filter(|_| can_extrapolate)
        .map(|budget| documents * (1.0 + (budget - seconds) / document_seconds).max(0.0));
    Plan {
        verdict,
        budget_seconds: budget,
        target_seconds: limits.map(|limits| limits.target),
        seconds_per_day: seconds,
        planned_seconds_per_day: seconds - saved_seconds,
        min_seconds_per_day: seconds - max_saving,
        shortfall_seconds_per_day: shortfall,
        unattributed_seconds_per_day: unattributed_seconds,
        unread_indexer_count: count_unread_indexers(snapshot),
        at_risk_today: forecast
            .and_then(|forecast| forecast.risk)
            .is_some_and(|risk| risk.is_at_risk()),
        backlog_seconds: backlog,
        empty_run_seconds_per_day: sum_enabled(|cost| {
            cost.empty_run_seconds_per_day.unwrap_or(0.0)
        }),
        documents_per_day: documents,
        affordable_documents_per_day: affordable_documents,
        peak_concurrency: staggered.peak_before,
        planned_peak_concurrency: staggered.peak_after,
        changes,
        trigger_advice: triggers::compute_trigger_advice(&enabled, target, shortfall, seconds),
        skillsets: group_by_skillset(&enabled),
        indexers,
    }
}

/// Returns the seconds by which today's projected demand exceeds `budget`, or 0 if either is unknown.
fn compute_excess_seconds(forecast: Option<&Forecast>, budget: Option<f64>) -> f64 {
    forecast.zip(budget).map_or(0.0, |(forecast, budget)| {
        (forecast.projected - budget).max(0.0)
    })
}

/// Lists the scheduled indexers whose schedule `target` allows to be changed.
fn list_adjustable_indexers<'a>(
    costs: &[&'a IndexerCost],
    target: &PlanTarget,
) -> Vec<AdjustableIndexer<'a>> {
    let build_adjustable = |&cost: &&'a IndexerCost| {
        let slots = cost
            .slots
            .filter(|slots| is_writable_interval(slots.interval))?;
        Some(AdjustableIndexer {
            cost,
            interval: slots.interval,
            limits: target.find_change_limits(&cost.name)?,
        })
    };
    costs.iter().filter_map(build_adjustable).collect()
}

/// `schedules` parallels `indexers`, and holds the new schedule of each indexer that gets one.
fn build_changes(
    indexers: &[AdjustableIndexer],
    schedules: &[Option<Schedule>],
    target: &PlanTarget,
) -> Vec<ScheduleChange> {
    let mut changes = Vec::new();
    for (AdjustableIndexer { cost, .. }, &schedule) in indexers.iter().zip(schedules) {
        if let Some((schedule, previous_schedule)) = schedule.zip(cost.schedule) {
            changes.push(ScheduleChange {
                name: cost.name.clone(),
                url: target.format_indexer_url(&cost.name),
                schedule,
                previous_schedule,
                saved_seconds_per_day: cost.compute_saving(schedule.interval),
            });
        }
    }
    changes.sort_by(|a, b| b.saved_seconds_per_day.total_cmp(&a.saved_seconds_per_day));
    changes
}

fn count_unread_indexers(snapshot: &Snapshot) -> usize {
    snapshot
        .indexers
        .iter()
        .filter(|indexer| indexer.status.is_none())
        .count()
}

fn has_no_quota(snapshot: &Snapshot) -> bool {
    snapshot
        .statistics
        .as_ref()
        .is_some_and(|statistics| statistics.quota == Some(QuotaSupport::Unlimited))
}

/// Unlike `Iterator::sum`, returns 0 rather than -0 for an empty iterator, which would print as `-0s`.
pub(crate) fn sum_values(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, value| sum + value)
}

fn group_by_skillset(costs: &[&IndexerCost]) -> Vec<SkillsetCost> {
    let mut groups = BTreeMap::new();
    for cost in costs {
        let group = groups
            .entry(&cost.skillset)
            .or_insert_with(|| SkillsetCost {
                name: cost.skillset.clone(),
                indexer_count: 0,
                seconds_per_day: 0.0,
            });
        group.indexer_count += 1;
        group.seconds_per_day += cost.seconds_per_day;
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by(|a, b| b.seconds_per_day.total_cmp(&a.seconds_per_day));
    groups
}
