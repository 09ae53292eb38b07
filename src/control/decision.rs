//! The guard's decision, as a pure function of a service's state.
//!
//! The guard postpones an indexer just before one of its runs, and only if the protected indexers could not afford
//! that run even with every later postponable run removed. Until then, waiting loses nothing, and the forecast
//! improves.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use crate::config::Priority;
use crate::forecast::Forecast;
use crate::model::{Indexer, QuotaSupport, Slots};
use crate::plan::{
    PlanTarget, PostponementCandidate, REQUESTS_PER_CHANGE, is_postponed,
    list_postponement_candidates,
};
use crate::service::{GuardInactiveReason, PostponedIndexer, ServiceState};
use crate::store::{ChangeKind, ChangeRequest};
use crate::time::{MINUTE, Time};

/// The guard begins to postpone only once the whole demand does not fit with this margin, which keeps it away from
/// days that turn out to be safe.
const ACTIVATION_MARGIN: DemandMargin = DemandMargin {
    quantile: 0.25,
    factor: 1.0,
    reserve_share: 0.015,
};
/// What is set aside for the protected indexers. What they turn out not to need is given back by restoring.
const PROTECTED_MARGIN: DemandMargin = DemandMargin {
    quantile: 0.5,
    factor: 1.4,
    reserve_share: 0.05,
};
/// Within one priority, a rank is postponed ahead of the next only if even a light day would not fit otherwise.
const RANK_MARGIN: DemandMargin = DemandMargin {
    quantile: 0.2,
    factor: 1.0,
    reserve_share: 0.0,
};
/// Indexers are restored while the whole demand fits with this margin. Its reserve is that of the protected indexers,
/// so that a restored indexer is not postponed again at once.
const RESTORE_MARGIN: DemandMargin = DemandMargin {
    quantile: 0.98,
    factor: 1.0,
    ..PROTECTED_MARGIN
};
/// A postponement is kept for at least this many seconds.
const MIN_POSTPONED_SECONDS: f64 = 30.0 * MINUTE;
/// Readings are stale after two poll intervals plus this many seconds.
const STALE_SLACK_SECONDS: f64 = MINUTE;
/// Runs are due if they start within two poll intervals, the time to write every change, and this many seconds.
const LOOKAHEAD_SLACK_SECONDS: f64 = 3.0 * MINUTE;
/// The guard stops if at least this many postponements, and half of all, have had no effect.
const MIN_INEFFECTIVE_COUNT: usize = 3;
/// The guard yields to somebody who has reverted this many postponements of an indexer in one day.
const MAX_DAILY_POSTPONEMENTS: usize = 3;

/// How much quota is set aside for an expected demand.
#[derive(Clone, Copy)]
struct DemandMargin {
    /// Of the forecast's distribution, scaled to the demand.
    quantile: f64,
    /// Multiplies that quantile, for changes of workload that past errors do not show.
    factor: f64,
    /// Added to it, as a share of the day's projected usage, because one long run does not shrink as the day ends.
    reserve_share: f64,
}

/// One postponement by the guard in the current window.
#[derive(Clone, Debug, PartialEq)]
pub struct GuardRecord {
    pub postponement: PostponedIndexer,
    /// When the guard or somebody else ended it.
    pub restored_at: Option<Time>,
}

impl GuardRecord {
    /// Returns `None` unless `change` is a postponement.
    pub fn from_change(change: &ChangeRequest, postponed_time: Time) -> Option<Self> {
        let postponement = PostponedIndexer {
            name: change.indexer.clone(),
            postponed_time,
            next_run_time: change.parse_resume_time()?,
            saved_seconds: change.saved_seconds,
        };
        Some(Self {
            postponement,
            restored_at: None,
        })
    }
}

/// At most one of `postpone` and `restore` has entries.
#[derive(Debug, Default)]
pub struct GuardDecision {
    pub postpone: Vec<ChangeRequest>,
    pub restore: Vec<Arc<str>>,
    /// See [`crate::service::GuardState::shortfall_seconds`].
    pub shortfall_seconds: f64,
}

/// `records` holds the guard's postponements in the current window, oldest first.
pub fn decide_guard_actions(
    state: &ServiceState,
    target: &PlanTarget,
    records: &[GuardRecord],
    now: Time,
) -> Result<GuardDecision, GuardInactiveReason> {
    let forecast = get_usable_forecast(state, now)?;
    let context = DecisionContext::new(state, forecast, target, records, now);
    let candidates = context.list_candidates();
    let max_saving: f64 = candidates
        .iter()
        .map(|candidate| candidate.compute_saving(now))
        .sum();
    let unavoidable_seconds =
        forecast.pending.expected_seconds() - context.unreflected_saving - max_saving;
    let postpone = context.select_postponements(&candidates);
    Ok(GuardDecision {
        restore: if postpone.is_empty() {
            context.select_restorations()
        } else {
            Vec::new()
        },
        postpone,
        shortfall_seconds: (unavoidable_seconds - forecast.remaining_quota.unwrap_or(0.0)).max(0.0),
    })
}

fn get_usable_forecast(state: &ServiceState, now: Time) -> Result<&Forecast, GuardInactiveReason> {
    let snapshot = &state.snapshot;
    let statistics = snapshot
        .statistics
        .as_ref()
        .ok_or(GuardInactiveReason::StaleData)?;
    if statistics
        .quota
        .is_some_and(|quota| quota != QuotaSupport::Applies)
    {
        return Err(GuardInactiveReason::NoQuota);
    }
    let max_age_seconds = 2.0 * state.health.interval.as_secs_f64() + STALE_SLACK_SECONDS;
    let is_polling = state.health.is_up() && state.health.list_error.is_none();
    let budget = snapshot
        .compute_budget(now)
        .filter(|budget| is_polling && now - budget.read_at <= max_age_seconds);
    let budget = budget.ok_or(GuardInactiveReason::StaleData)?;
    if budget.is_exhausted() {
        return Err(GuardInactiveReason::Exhausted);
    }
    let forecast = state.get_forecast(now).filter(|forecast| {
        snapshot.initial_scan_complete
            && !forecast.indexers.is_empty()
            && forecast.remaining_quota.is_some()
    });
    let forecast = forecast.ok_or(GuardInactiveReason::NoForecast)?;
    if now - forecast.computed_at > max_age_seconds {
        return Err(GuardInactiveReason::StaleData);
    }
    let ineffective_count = state.guard.ineffective_indexers.len();
    let postponed = snapshot
        .indexers
        .iter()
        .filter(|indexer| is_postponed(indexer, budget.window));
    if ineffective_count >= MIN_INEFFECTIVE_COUNT && 2 * ineffective_count >= postponed.count() {
        return Err(GuardInactiveReason::Ineffective);
    }
    Ok(forecast)
}

/// The end of a run of candidates with equal priority and rank.
struct CandidateBoundary {
    end_index: usize,
    /// What the candidates before `end_index` would still save at the next decision.
    deferrable_seconds: f64,
    margin: DemandMargin,
}

struct DecisionContext<'a> {
    state: &'a ServiceState,
    forecast: &'a Forecast,
    target: &'a PlanTarget,
    records: &'a [GuardRecord],
    now: Time,
    /// The net saving of the guard's own changes that the forecast does not know of: the indexer list lags behind a
    /// write, and a dry run makes none.
    unreflected_saving: f64,
}

impl<'a> DecisionContext<'a> {
    fn new(
        state: &'a ServiceState,
        forecast: &'a Forecast,
        target: &'a PlanTarget,
        records: &'a [GuardRecord],
        now: Time,
    ) -> Self {
        let latest_records: HashMap<_, _> = records
            .iter()
            .map(|record| (&*record.postponement.name, record))
            .collect();
        let mut unreflected_saving = 0.0;
        for projection in &forecast.indexers {
            let Some(record) = latest_records.get(&*projection.name) else {
                continue;
            };
            let Some(indexer) = state.snapshot.find_indexer(&projection.name) else {
                continue;
            };
            unreflected_saving += match (record.restored_at, is_postponed(indexer, forecast.window))
            {
                (None, false) => {
                    projection.avoidable
                        + sum_runs_since(indexer, record.postponement.postponed_time, now)
                }
                (Some(_), true) => -record.postponement.saved_seconds,
                _ => 0.0,
            };
        }
        Self {
            state,
            forecast,
            target,
            records,
            now,
            unreflected_saving,
        }
    }

    /// Whether the remaining quota covers the demand until the reset, with `extra_seconds` added, or saved if negative.
    fn is_affordable(&self, extra_seconds: f64, margin: DemandMargin) -> bool {
        let forecast = self.forecast;
        let expected_seconds = forecast.pending.expected_seconds();
        let extra_seconds = extra_seconds - self.unreflected_saving;
        // A saving also removes its share of the uncertainty.
        let kept_share = (1.0 + extra_seconds.min(0.0) / expected_seconds.max(1.0)).max(0.0);
        let demand =
            margin.factor * kept_share * forecast.compute_pending_quantile(margin.quantile)
                + extra_seconds.max(0.0);
        forecast.remaining_quota >= Some(demand + margin.reserve_share * forecast.projected)
    }

    fn get_priority(&self, indexer_name: &str) -> Priority {
        self.target.options.get_policy(indexer_name).priority
    }

    /// Lists the indexers that may be postponed, and whose postponement would help one of a higher priority.
    fn list_candidates(&self) -> Vec<PostponementCandidate> {
        let indexers = self.forecast.indexers.iter();
        let highest_priority = indexers
            .filter(|indexer| {
                indexer.running_seconds + indexer.scheduled_seconds + indexer.on_demand_seconds
                    > 0.0
            })
            .map(|indexer| self.get_priority(&indexer.name))
            .max();
        let mut postponement_counts = HashMap::<&str, usize>::new();
        let mut unavailable_names = HashSet::new();
        for record in self.records {
            let name = &*record.postponement.name;
            let count = postponement_counts.entry(name).or_default();
            *count += 1;
            if record.restored_at.is_none() || *count >= MAX_DAILY_POSTPONEMENTS {
                unavailable_names.insert(name);
            }
        }
        let mut candidates =
            list_postponement_candidates(&self.state.snapshot, self.forecast, self.target);
        candidates.retain(|candidate| {
            candidate.priority <= self.target.options.guard.max_priority
                && Some(candidate.priority) < highest_priority
                && !unavailable_names.contains(&*candidate.name)
        });
        candidates
    }

    fn select_postponements(&self, candidates: &[PostponementCandidate]) -> Vec<ChangeRequest> {
        let is_active = self
            .records
            .iter()
            .any(|record| record.restored_at.is_none());
        if !is_active && self.is_affordable(0.0, ACTIVATION_MARGIN) {
            return Vec::new();
        }
        let write_seconds = candidates.len() as f64 * REQUESTS_PER_CHANGE
            / self.target.options.max_requests_per_second;
        let poll_seconds = self.state.health.interval.as_secs_f64();
        let horizon = self.now + (2.0 * poll_seconds + write_seconds + LOOKAHEAD_SLACK_SECONDS);
        let boundaries = list_boundaries(candidates, horizon);
        let mut changes = Vec::new();
        let mut due_saving = 0.0;
        for (index, candidate) in candidates.iter().enumerate() {
            let saved_seconds = candidate.compute_saving(self.now);
            let due_seconds = saved_seconds - candidate.compute_saving(horizon);
            if due_seconds <= 0.0 {
                continue;
            }
            let is_needed = boundaries.iter().any(|boundary| {
                index < boundary.end_index
                    && !self
                        .is_affordable(-(boundary.deferrable_seconds + due_saving), boundary.margin)
            });
            if !is_needed {
                break;
            }
            due_saving += due_seconds;
            changes.push(ChangeRequest {
                kind: ChangeKind::GuardPostponement,
                indexer: candidate.name.clone(),
                previous_schedule: candidate.previous_schedule.into(),
                schedule: candidate.schedule.into(),
                saved_seconds,
            });
        }
        changes
    }

    /// An indexer is restored at most once a day, so its schedule cannot flap.
    fn select_restorations(&self) -> Vec<Arc<str>> {
        let (restored, active): (Vec<_>, Vec<_>) = self
            .records
            .iter()
            .partition(|record| record.restored_at.is_some());
        let restored_names: HashSet<_> = restored
            .iter()
            .map(|record| &record.postponement.name)
            .collect();
        let mut postponements: Vec<_> = active
            .iter()
            .map(|record| &record.postponement)
            .filter(|postponement| {
                self.now - postponement.postponed_time >= MIN_POSTPONED_SECONDS
                    && !restored_names.contains(&postponement.name)
                    && self.has_removed_slot(postponement)
            })
            .map(|postponement| (self.get_priority(&postponement.name), postponement))
            .collect();
        // The higher priority first, then the cheapest, which restores the most indexers.
        postponements.sort_by(|(a_priority, a), (b_priority, b)| {
            b_priority
                .cmp(a_priority)
                .then(a.saved_seconds.total_cmp(&b.saved_seconds))
        });
        let mut cost = 0.0;
        let affordable = postponements.into_iter().take_while(|(_, postponement)| {
            // It catches up on its backlog, so it costs at most what postponing it saved.
            cost += postponement.saved_seconds;
            self.is_affordable(cost, RESTORE_MARGIN)
        });
        affordable
            .map(|(_, postponement)| postponement.name.clone())
            .collect()
    }

    /// Whether restoring the indexer would give it a run before the reset.
    fn has_removed_slot(&self, postponement: &PostponedIndexer) -> bool {
        let indexer = self.state.snapshot.find_indexer(&postponement.name);
        indexer
            .and_then(Indexer::compute_slots)
            .is_some_and(|Slots { interval, .. }| postponement.next_run_time - interval > self.now)
    }
}

fn list_boundaries(candidates: &[PostponementCandidate], horizon: Time) -> Vec<CandidateBoundary> {
    let mut boundaries = Vec::new();
    let mut deferrable_seconds = 0.0;
    for (index, candidate) in candidates.iter().enumerate() {
        deferrable_seconds += candidate.compute_saving(horizon);
        let margin = match candidates
            .get(index + 1)
            .filter(|next| next.priority == candidate.priority)
        {
            None => PROTECTED_MARGIN,
            Some(next) if discriminant(&next.rank) != discriminant(&candidate.rank) => RANK_MARGIN,
            Some(_) => continue,
        };
        boundaries.push(CandidateBoundary {
            end_index: index + 1,
            deferrable_seconds,
            margin,
        });
    }
    boundaries
}

/// Returns the runtime of the runs that started after `time`, which a dry run's postponement did not prevent.
fn sum_runs_since(indexer: &Indexer, time: Time, now: Time) -> f64 {
    let runs = indexer.runs().iter().filter(|run| run.start > time);
    runs.map(|run| run.end().unwrap_or(now) - run.start).sum()
}
