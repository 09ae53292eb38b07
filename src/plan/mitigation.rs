//! Selects the indexers to postpone so that the quota lasts until the reset.

use std::sync::Arc;

use serde::Serialize;

use super::json::{serialize_rounded, serialize_rounded_option, serialize_schedule};
use super::postponement::{PostponementCandidate, PostponementRank, list_postponement_candidates};
use super::{PlanTarget, count_unread_indexers, has_no_quota, sum_values};
use crate::config::Priority;
use crate::forecast::{Forecast, RiskLevel, bisect_range};
use crate::model::{Schedule, Snapshot};
use crate::time::{MINUTE, Time};

/// The exhaustion probability that a mitigation aims for.
const TARGET_PROBABILITY: f64 = 0.02;
/// The target is at most this fraction of `risk_threshold`, so that reaching it clears the alert.
const MAX_TARGET_THRESHOLD_RATIO: f64 = 0.25;
/// If the target is unreachable, a probability within this distance of the minimum is accepted.
const PROBABILITY_TOLERANCE: f64 = 0.02;
/// If postponing every candidate leaves this probability, the quota will probably be exhausted anyway. Stopping
/// tenants then pays only if it lets high-priority indexers run longer.
const FUTILE_PROBABILITY: f64 = 0.5;
/// The time to read a plan and confirm it. Runs that start within it, or while it is written, are not saved.
const REACTION_SECONDS: f64 = 2.0 * MINUTE;
/// A change takes a GET and a PUT.
pub const REQUESTS_PER_CHANGE: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TodayVerdict {
    /// The forecast is on track.
    Safe,
    /// Postponing the listed indexers reaches the target probability.
    #[serde(rename = "rescue")]
    Mitigable,
    /// No allowed set of indexers reaches the target. Any that are listed minimize the probability.
    NoSetSuffices,
    #[serde(rename = "spent")]
    Exhausted,
    #[default]
    NoQuota,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct MitigationPlan {
    pub verdict: TodayVerdict,
    pub reset_time: Option<Time>,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub remaining_seconds: Option<f64>,
    pub at_risk: bool,
    pub exhaustion_time: Option<Time>,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub exhaustion_probability: Option<f64>,
    /// The probability with the listed indexers postponed.
    #[serde(serialize_with = "serialize_rounded_option")]
    pub planned_exhaustion_probability: Option<f64>,
    #[serde(serialize_with = "serialize_rounded")]
    pub saved_seconds: f64,
    /// What would have to be saved in addition to every allowed postponement to reach the target probability.
    #[serde(serialize_with = "serialize_rounded")]
    pub shortfall_seconds: f64,
    /// Scheduled runtime until the reset that may not be postponed.
    #[serde(serialize_with = "serialize_rounded")]
    pub protected_seconds: f64,
    /// Runtime until the reset that no readable indexer explains. The plan allows for it, but cannot reduce it.
    #[serde(serialize_with = "serialize_rounded")]
    pub unattributed_seconds: f64,
    #[serde(rename = "unread_indexers")]
    pub unread_indexer_count: usize,
    /// In the order in which they are chosen.
    #[serde(rename = "disable")]
    pub postponements: Vec<Postponement>,
    /// Sorted by descending runtime. Empty if the forecast is on track.
    pub on_demand_indexers: Vec<OnDemandUsage>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Postponement {
    pub name: Arc<str>,
    pub url: String,
    #[serde(serialize_with = "serialize_rounded")]
    pub saved_seconds: f64,
    /// Whether API calls start runs too. Those are not postponed, and not counted in `saved_seconds`.
    pub on_demand: bool,
    pub priority: Priority,
    pub causes_excess: bool,
    #[serde(serialize_with = "serialize_schedule")]
    pub schedule: Schedule,
    #[serde(serialize_with = "serialize_schedule")]
    pub previous_schedule: Schedule,
}

/// Runtime that only the callers of an indexer can save.
#[derive(Clone, Debug, Serialize)]
pub struct OnDemandUsage {
    pub name: Arc<str>,
    /// Expected until the reset.
    #[serde(serialize_with = "serialize_rounded")]
    pub expected_seconds: f64,
}

/// Returns `None` if the service has a quota and indexers, but `forecast` does not cover each indexer.
pub fn compute_mitigation(
    snapshot: &Snapshot,
    forecast: Option<&Forecast>,
    now: Time,
    target: &PlanTarget,
) -> Option<MitigationPlan> {
    if has_no_quota(snapshot) {
        return Some(MitigationPlan::default());
    }
    // Under the Reader role, a service with no indexers reports no budget.
    if snapshot.initial_scan_complete
        && snapshot.indexers.is_empty()
        && snapshot.compute_budget(now).is_none()
    {
        return Some(MitigationPlan {
            verdict: TodayVerdict::Safe,
            ..MitigationPlan::default()
        });
    }
    let budget = snapshot.compute_budget(now)?;
    let forecast = forecast
        .filter(|forecast| !forecast.indexers.is_empty() || snapshot.indexers.is_empty())?;
    let risk = forecast.risk?;
    let mut plan = MitigationPlan {
        reset_time: Some(budget.window.end),
        remaining_seconds: budget.remaining,
        at_risk: risk.is_at_risk(),
        exhaustion_time: risk.exhaustion,
        exhaustion_probability: Some(risk.probability),
        planned_exhaustion_probability: Some(risk.probability),
        unattributed_seconds: forecast.unattributed.pending_seconds,
        unread_indexer_count: count_unread_indexers(snapshot),
        ..MitigationPlan::default()
    };
    match risk.level {
        RiskLevel::OnTrack => plan.verdict = TodayVerdict::Safe,
        RiskLevel::Exhausted => plan.verdict = TodayVerdict::Exhausted,
        RiskLevel::Tight | RiskLevel::AtRisk => {
            plan.on_demand_indexers = list_on_demand_usage(forecast);
            plan.add_postponements(snapshot, forecast, now, target);
        }
    }
    Some(plan)
}

impl MitigationPlan {
    fn add_postponements(
        &mut self,
        snapshot: &Snapshot,
        forecast: &Forecast,
        now: Time,
        target: &PlanTarget,
    ) {
        let candidates = list_postponement_candidates(snapshot, forecast, target);
        let scheduled_seconds =
            sum_values(forecast.indexers.iter().map(|indexer| indexer.avoidable));
        let candidate_seconds = candidates
            .iter()
            .map(|candidate| candidate.compute_saving(forecast.computed_at));
        self.protected_seconds = (scheduled_seconds - sum_values(candidate_seconds)).max(0.0);

        let postponements = build_postponements(&candidates, forecast, now, target);
        let compute_probability = |saved_seconds: f64| {
            forecast
                .compute_exhaustion_probability(-saved_seconds)
                .unwrap_or(1.0)
        };
        let max_saving = sum_values(
            postponements
                .iter()
                .map(|postponement| postponement.saved_seconds),
        );
        let min_probability = compute_probability(max_saving);
        let target_probability =
            TARGET_PROBABILITY.min(MAX_TARGET_THRESHOLD_RATIO * target.risk_threshold);
        let max_probability = if min_probability <= target_probability {
            self.verdict = TodayVerdict::Mitigable;
            target_probability
        } else {
            self.verdict = TodayVerdict::NoSetSuffices;
            self.shortfall_seconds =
                (find_required_saving(forecast, target_probability) - max_saving).max(0.0);
            if min_probability < FUTILE_PROBABILITY {
                min_probability + PROBABILITY_TOLERANCE
            } else if has_high_priority_demand(forecast, target) {
                0.0
            } else {
                return;
            }
        };
        for postponement in postponements {
            if compute_probability(self.saved_seconds) <= max_probability {
                break;
            }
            self.saved_seconds += postponement.saved_seconds;
            self.postponements.push(postponement);
        }
        self.planned_exhaustion_probability = Some(compute_probability(self.saved_seconds));
    }
}

/// Returns the candidates that save anything when they are written in order, at the service's request rate.
fn build_postponements(
    candidates: &[PostponementCandidate],
    forecast: &Forecast,
    now: Time,
    target: &PlanTarget,
) -> Vec<Postponement> {
    let seconds_per_change = REQUESTS_PER_CHANGE / target.options.max_requests_per_second;
    let mut postponements = Vec::new();
    for candidate in candidates {
        let write_time = now + (REACTION_SECONDS + postponements.len() as f64 * seconds_per_change);
        let saved_seconds = candidate.compute_saving(write_time);
        if saved_seconds <= 0.0 {
            continue;
        }
        let index = forecast
            .indexers
            .binary_search_by(|indexer| indexer.name.cmp(&candidate.name));
        postponements.push(Postponement {
            name: candidate.name.clone(),
            url: target.format_indexer_url(&candidate.name),
            saved_seconds,
            on_demand: index.is_ok_and(|index| forecast.indexers[index].on_demand_seconds > 0.0),
            priority: candidate.priority,
            causes_excess: candidate.rank == PostponementRank::CausesExcess,
            schedule: candidate.schedule,
            previous_schedule: candidate.previous_schedule,
        });
    }
    postponements
}

/// Returns the saving that reduces the probability of exhaustion to `probability`.
fn find_required_saving(forecast: &Forecast, probability: f64) -> f64 {
    let max_seconds = forecast.compute_pending_quantile(1.0 - probability);
    let is_insufficient =
        |seconds: f64| forecast.compute_exhaustion_probability(-seconds) > Some(probability);
    bisect_range(0.0..max_seconds, is_insufficient).end
}

fn has_high_priority_demand(forecast: &Forecast, target: &PlanTarget) -> bool {
    forecast.indexers.iter().any(|indexer| {
        indexer.avoidable + indexer.on_demand_seconds > 0.0
            && target.options.get_policy(&indexer.name).priority == Priority::High
    })
}

fn list_on_demand_usage(forecast: &Forecast) -> Vec<OnDemandUsage> {
    let indexers = forecast
        .indexers
        .iter()
        .filter(|indexer| indexer.on_demand_seconds >= 1.0);
    let mut usages: Vec<_> = indexers
        .map(|indexer| OnDemandUsage {
            name: indexer.name.clone(),
            expected_seconds: indexer.on_demand_seconds,
        })
        .collect();
    usages.sort_by(|a, b| b.expected_seconds.total_cmp(&a.expected_seconds));
    usages
}
