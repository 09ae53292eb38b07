//! A service's demand on the heaviest day of the week, and each tenant's share of it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{MAX_FIT_PROBABILITY, ScenarioError};
use crate::config::ServiceOptions;
use crate::forecast::{Lognormal, bisect_range, estimate_week};
use crate::model::{Snapshot, UsageHistory};
use crate::plan::json::serialize_rounded;
use crate::plan::{Plan, PlanVerdict, sum_values};
use crate::time::{DAY, Time};

/// Relative standard deviation that is added without a week of history, for the unobserved weekdays.
const UNKNOWN_WEEK_ERROR: f64 = 0.08;

pub struct ServiceLoad {
    pub summary: LoadSummary,
    /// Expected demand of each day in seconds, starting with today.
    pub(super) week_seconds: [f64; 7],
    /// Standard deviation of a day's demand over its mean.
    pub(super) relative_error: f64,
    /// Sorted by descending cost.
    pub(super) tenants: Vec<TenantLoad>,
    /// `None` if the tier or the role reports no limit on the number of indexers.
    pub(super) free_indexer_count: Option<usize>,
}

/// The figures that every answer about a service rests on.
#[derive(Clone, Debug, Serialize)]
pub struct LoadSummary {
    #[serde(serialize_with = "serialize_rounded")]
    pub limit_seconds: f64,
    /// `None` without a week of history.
    pub heaviest_weekday: Option<String>,
    #[serde(serialize_with = "serialize_rounded")]
    pub heaviest_day_seconds: f64,
    /// The daily cost of a surge or slowdown under way, which the other figures leave out.
    #[serde(serialize_with = "serialize_rounded")]
    pub recent_rise_seconds: f64,
    /// 0 if the figures rest on Azure's run histories alone.
    pub history_days: usize,
}

pub(super) struct TenantLoad {
    pub name: String,
    /// On the heaviest day.
    pub seconds: f64,
    pub indexer_count: usize,
}

impl ServiceLoad {
    /// `plan` is that of `snapshot`.
    pub fn new(
        plan: &Plan,
        snapshot: &Snapshot,
        history: &UsageHistory,
        options: &ServiceOptions,
        now: Time,
    ) -> Result<Self, ScenarioError> {
        let limit_seconds = match plan.verdict {
            PlanVerdict::NoQuota => Err(ScenarioError::NoQuota),
            PlanVerdict::UnknownCost => Err(ScenarioError::UnknownCost),
            _ => plan.budget_seconds.ok_or(ScenarioError::UnknownLimit),
        }?;
        let active_costs = plan.indexers.iter().filter(|cost| cost.is_active());
        let recent_rise_seconds =
            sum_values(active_costs.clone().map(|cost| cost.recent_rise_seconds));
        let day_seconds = plan.seconds_per_day - recent_rise_seconds;
        let run_variance: f64 = active_costs.map(|cost| cost.variance).sum();
        let run_error = run_variance.sqrt() / plan.seconds_per_day.max(1.0);

        let week = estimate_week(history, now.floor(DAY));
        let (week_seconds, relative_error) = match &week {
            Some(week) => (week.day_seconds, week.relative_error),
            None => ([day_seconds; 7], run_error.hypot(UNKNOWN_WEEK_ERROR)),
        };
        let heaviest_index = (0..7)
            .max_by(|&a, &b| week_seconds[a].total_cmp(&week_seconds[b]))
            .unwrap_or_default();
        // The history lags behind growth, which the current run costs already include.
        let heaviest_day_seconds = week_seconds[heaviest_index].max(day_seconds);
        let heaviest_day = (now + heaviest_index as f64 * DAY).to_timestamp();
        let scale = heaviest_day_seconds / day_seconds.max(1.0);
        Ok(Self {
            summary: LoadSummary {
                limit_seconds,
                heaviest_weekday: week
                    .is_some()
                    .then(|| heaviest_day.strftime("%A").to_string()),
                heaviest_day_seconds,
                recent_rise_seconds,
                history_days: week.map_or(0, |week| week.history_days),
            },
            week_seconds,
            relative_error,
            tenants: group_by_tenant(plan, options, scale),
            free_indexer_count: count_free_indexers(snapshot),
        })
    }

    /// Returns the probability that the heaviest day exhausts the quota with `added_seconds` more
    /// demand. `added_variance` is the uncertainty of that addition, in s².
    pub(super) fn compute_probability(&self, added_seconds: f64, added_variance: f64) -> f64 {
        let seconds = self.summary.heaviest_day_seconds + added_seconds;
        let variance = (self.relative_error * seconds).powi(2) + added_variance;
        compute_overrun_probability(seconds, variance, self.summary.limit_seconds)
    }

    /// Returns the seconds that the heaviest day can gain and still fit. Negative if it must lose some.
    pub(super) fn compute_spare_seconds(&self) -> f64 {
        let min_seconds = -self.summary.heaviest_day_seconds;
        let is_fitting = |seconds| self.compute_probability(seconds, 0.0) <= MAX_FIT_PROBABILITY;
        bisect_range(
            min_seconds..min_seconds + self.summary.limit_seconds,
            is_fitting,
        )
        .start
    }
}

/// Returns the probability that a demand with this mean and variance exceeds `limit_seconds`.
pub(super) fn compute_overrun_probability(seconds: f64, variance: f64, limit_seconds: f64) -> f64 {
    if seconds < 1.0 {
        return 0.0;
    }
    Lognormal::from_mean(seconds, variance.sqrt() / seconds).compute_tail_probability(limit_seconds)
}

/// Without `tenant_pattern`, each indexer is a tenant. `scale` converts a cost to the heaviest day.
fn group_by_tenant(plan: &Plan, options: &ServiceOptions, scale: f64) -> Vec<TenantLoad> {
    let mut tenants = BTreeMap::new();
    for cost in plan.indexers.iter().filter(|cost| cost.is_active()) {
        let name = match options.tenant_pattern {
            Some(_) => options.get_tenant(&cost.name),
            None => Some(&*cost.name),
        };
        let Some(name) = name else { continue };
        let tenant = tenants.entry(name).or_insert_with(|| TenantLoad {
            name: name.to_owned(),
            seconds: 0.0,
            indexer_count: 0,
        });
        tenant.seconds += scale * (cost.seconds_per_day - cost.recent_rise_seconds);
        tenant.indexer_count += 1;
    }
    let mut tenants: Vec<_> = tenants.into_values().collect();
    tenants.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    tenants
}

fn count_free_indexers(snapshot: &Snapshot) -> Option<usize> {
    let counters = &snapshot.statistics.as_ref()?.counters;
    let counter = counters
        .iter()
        .find(|counter| counter.resource == "indexers_count")?;
    Some((counter.limit? - counter.usage?).max(0.0) as usize)
}
