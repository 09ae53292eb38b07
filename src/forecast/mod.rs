//! Projects a service's usage to the end of its window. `docs/forecast.md` describes the model.
//!
//! `schedule_projection` sums each indexer's remaining runs, and `weekly` projects the service's
//! hourly totals. `blend` weights the two by their past errors, and `risk` compares the result with
//! the remaining quota. `costs` applies the estimates of the runs to a normal day.

mod accumulation;
mod arrivals;
mod blend;
mod causes;
mod change_point;
mod changes;
mod charging;
mod context;
mod costs;
mod distribution;
mod estimate;
mod estimator;
mod excess;
mod explanation;
mod fallback;
mod history;
mod hourly;
mod indexer_forecast;
mod levels;
mod load;
mod load_history;
mod next_run;
mod period;
mod projection;
mod regression;
mod remaining;
mod risk;
mod schedule;
mod schedule_projection;
mod seasonality;
mod series;
mod stats;
mod surge;
pub(crate) mod timeline;
mod triggers;
mod unattributed;
mod weekly;

use blend::{ForecastHorizon, PendingEstimate, UsageBreakdown};
pub use costs::{CostSplit, DailyCost, estimate_costs};
pub use distribution::UsageDistribution;
use distribution::{HIGH_QUANTILE, LOW_QUANTILE};
pub use excess::{CauseKind, ExcessEvidence};
pub use explanation::{
    CauseScope, ExplainedUsage, IndexerAttributes, UsageCause, UsageExplanation,
};
pub use indexer_forecast::IndexerForecast;
pub use next_run::{RunEstimateError, estimate_reindex_seconds, estimate_run_seconds};
pub use risk::{Risk, RiskLevel};
use risk::{RiskThreshold, assess_risk};
use schedule_projection::project_schedules;
pub(crate) use stats::{Lognormal, bisect_range};
pub use triggers::RunTrigger;
pub use unattributed::UnattributedUsage;
use weekly::WeeklyModel;
pub use weekly::{WeekEstimate, estimate_week};

use crate::model::{Snapshot, UsageHistory, UsagePrediction, Window};
use crate::time::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub computed_at: Time,
    pub window: Window,
    /// Seconds that the window will have used by its end if the quota rejects no run.
    pub projected: f64,
    /// The 10th percentile of that total.
    pub projected_low: f64,
    /// The 90th percentile of that total.
    pub projected_high: f64,
    /// False if the usage so far is unknown. The totals and `curve` are then lower bounds, and must
    /// not be shown; `risk` is valid, because it depends only on the remaining quota.
    pub has_total: bool,
    /// The number of past days that the forecast is based on.
    pub history_days: usize,
    /// `None` on a tier with no quota.
    pub risk: Option<Risk>,
    /// Expected used seconds from `computed_at` to the end of the window, where it equals `projected`.
    pub curve: Vec<(Time, f64)>,
    /// Used seconds of a usual day like this one, over the whole window. Empty without history.
    pub usual_curve: Vec<(Time, f64)>,
    /// Sorted by name. Empty in a forecast from the service's totals alone.
    pub indexers: Vec<IndexerForecast>,
    /// The part of `projected` that belongs to none of `indexers`.
    pub unattributed: UnattributedUsage,
    /// The usage until the reset that the service's counter does not include yet.
    pub pending: UsageDistribution,
    /// The remaining quota that `risk` is based on, in seconds.
    pub remaining_quota: Option<f64>,
    /// The schedule model's estimate of `pending`, before it is combined with the history.
    pub schedule_seconds: Option<f64>,
}

impl Forecast {
    /// Returns the probability of exhaustion if `extra_seconds` are added to the demand before the
    /// reset, or saved if negative. `None` on a tier with no quota.
    pub fn compute_exhaustion_probability(&self, extra_seconds: f64) -> Option<f64> {
        let remaining = self.remaining_quota?;
        if remaining <= 0.0 {
            return Some(1.0);
        }
        Some(
            self.pending
                .compute_adjusted_tail_probability(remaining, extra_seconds),
        )
    }

    /// Returns the seconds that the usage until the reset stays below with `probability`.
    pub fn compute_pending_quantile(&self, probability: f64) -> f64 {
        self.pending.compute_quantile(probability)
    }

    /// Returns what [`UsageHistory::record_prediction`] keeps of this forecast.
    pub fn to_prediction(&self) -> UsagePrediction {
        UsagePrediction {
            schedule_seconds: self.schedule_seconds,
            is_at_risk: self.risk.is_some_and(Risk::is_at_risk),
        }
    }
}

/// Returns `None` without a budget for `now`, or if neither the statuses nor `history` suffice.
pub fn compute_forecast(
    snapshot: &Snapshot,
    history: &UsageHistory,
    now: Time,
    risk_threshold: f64,
) -> Option<Forecast> {
    let budget = snapshot.compute_budget(now)?;
    let window = budget.window;
    let today = history.find_day(window.start);
    let schedules = project_schedules(snapshot, history, now);
    let weekly = WeeklyModel::from_history(history, window);
    let exhausted_at = match &schedules {
        Some(schedules) => schedules.exhausted_at,
        // Totals do not say when the quota ran out, unless this was observed.
        None if budget.is_exhausted() => Some(today?.find_observed_exhaustion()?.min(now)),
        None => None,
    };
    let horizon = ForecastHorizon {
        counted_until: exhausted_at.unwrap_or(budget.read_at).min(now),
        now,
        end: window.end,
    };
    let pending = match (&schedules, &weekly) {
        (Some(schedules), Some(weekly)) => {
            PendingEstimate::from_both_models(schedules, weekly, horizon)
        }
        (Some(schedules), None) => PendingEstimate::from_schedules(schedules, horizon),
        // Less than a week would take a weekend for the norm, with no schedules to correct that.
        (None, Some(weekly)) if weekly.has_full_week() => {
            PendingEstimate::from_totals(weekly, horizon)
        }
        (None, _) => return None,
    };
    let risk = match exhausted_at {
        Some(time) => Some(Risk::from_exhaustion(time)),
        None => budget.remaining.and_then(|remaining| {
            let threshold = RiskThreshold {
                probability: risk_threshold,
                was_at_risk: today.is_some_and(|day| day.is_at_risk),
            };
            assess_risk(&pending.distribution, &pending.curve, remaining, threshold)
        }),
    };

    let used_seconds = budget.used.unwrap_or(0.0);
    let pending_seconds = pending.distribution.expected_seconds();
    let schedule_seconds = schedules
        .as_ref()
        .map(|schedules| schedules.pending.seconds);
    let breakdown = UsageBreakdown::new(schedules, used_seconds, pending_seconds);
    let projected = breakdown.projected_seconds;
    let compute_total = |quantile: f64| {
        (projected - pending_seconds + pending.distribution.compute_quantile(quantile))
            .max(used_seconds)
    };
    Some(Forecast {
        computed_at: now,
        window,
        projected,
        projected_low: compute_total(LOW_QUANTILE).min(projected),
        projected_high: compute_total(HIGH_QUANTILE).max(projected),
        has_total: budget.used.is_some(),
        history_days: weekly.as_ref().map_or(0, WeeklyModel::count_days),
        risk,
        curve: pending
            .curve
            .iter()
            .map(|&(time, seconds)| (time, (projected - seconds).max(used_seconds)))
            .collect(),
        usual_curve: weekly
            .as_ref()
            .map_or_default(WeeklyModel::build_usual_curve),
        indexers: breakdown.indexers,
        unattributed: breakdown.unattributed,
        pending: pending.distribution,
        remaining_quota: budget.remaining,
        schedule_seconds,
    })
}
