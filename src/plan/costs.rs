//! The cost of each indexer on a normal day, and how a longer interval changes it.

use std::sync::Arc;

use serde::Serialize;

use super::json::{serialize_rounded, serialize_rounded_option};
use crate::forecast::{DailyCost, RunTrigger, estimate_costs};
use crate::model::{Indexer, Schedule, Slots, Snapshot};
use crate::time::{DAY, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    /// The history separates the fixed cost from the cost per document.
    Split,
    /// The history gives only the total cost.
    Total,
    /// The history is unread or has no normal run.
    Guess,
}

/// Unless [`Self::is_active`], the values are the indexer's cost if its schedule ran.
#[derive(Clone, Debug, Serialize)]
pub struct IndexerCost {
    pub name: Arc<str>,
    pub skillset: Option<Box<str>>,
    pub disabled: bool,
    pub trigger: RunTrigger,
    pub basis: CostBasis,
    #[serde(serialize_with = "serialize_rounded")]
    pub seconds_per_day: f64,
    /// The part of `seconds_per_day` that is due to a recent surge or slowdown.
    #[serde(serialize_with = "serialize_rounded")]
    pub recent_rise_seconds: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub runs_per_day: f64,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub fixed_seconds_per_run: Option<f64>,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub seconds_per_document: Option<f64>,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub documents_per_day: Option<f64>,
    #[serde(serialize_with = "serialize_rounded_option")]
    pub empty_run_seconds_per_day: Option<f64>,
    #[serde(skip)]
    pub(super) schedule: Option<Schedule>,
    #[serde(skip)]
    pub(super) slots: Option<Slots>,
    /// Lower bound of a run's fixed cost: the estimate minus one standard error.
    #[serde(skip)]
    pub(super) min_fixed_seconds: f64,
    /// Of `seconds_per_day`, in s².
    #[serde(skip)]
    pub(super) variance: f64,
    /// Standard deviation of a run's duration over its mean.
    #[serde(skip)]
    pub(super) coefficient_of_variation: f64,
    /// Duration of a run that starts in each UTC hour, over the mean.
    #[serde(skip)]
    pub(super) hourly_factors: [f64; 24],
}

impl IndexerCost {
    /// Returns one cost for each indexer of `snapshot`, in the same order.
    pub(super) fn estimate_all(snapshot: &Snapshot, now: Time) -> Vec<Self> {
        let costs = snapshot.indexers.iter().zip(estimate_costs(snapshot, now));
        costs
            .map(|(indexer, cost)| Self::new(indexer, &cost))
            .collect()
    }

    fn new(indexer: &Indexer, cost: &DailyCost) -> Self {
        let definition = &indexer.definition;
        Self {
            name: definition.name.clone(),
            skillset: definition.skillset.clone(),
            disabled: definition.disabled,
            trigger: cost.trigger,
            basis: match cost.split {
                Some(_) => CostBasis::Split,
                None if cost.usable_run_count > 0 => CostBasis::Total,
                None => CostBasis::Guess,
            },
            seconds_per_day: cost.seconds_per_day,
            recent_rise_seconds: cost.recent_rise_seconds,
            runs_per_day: cost.runs_per_day,
            fixed_seconds_per_run: cost.split.map(|split| split.fixed_seconds),
            seconds_per_document: cost.split.and_then(|split| split.seconds_per_document),
            documents_per_day: cost.documents_per_day,
            empty_run_seconds_per_day: cost.empty_run_seconds_per_day,
            schedule: definition.schedule,
            slots: indexer
                .compute_slots()
                .filter(|_| cost.trigger == RunTrigger::Scheduled),
            // The plan selects the largest apparent savings, so their errors are biased upwards.
            min_fixed_seconds: cost.split.map_or(0.0, |split| {
                (split.fixed_seconds - split.standard_error).max(0.0)
            }),
            variance: cost.variance,
            coefficient_of_variation: cost.coefficient_of_variation,
            hourly_factors: cost.hourly_factors,
        }
    }

    /// Whether the indexer is expected to run on a normal day.
    pub fn is_active(&self) -> bool {
        matches!(self.trigger, RunTrigger::Scheduled | RunTrigger::OnDemand)
    }

    /// Returns the seconds per day that `interval` saves: only the fixed cost of the runs that it removes.
    pub(super) fn compute_saving(&self, interval: f64) -> f64 {
        let removed_run_count = self.runs_per_day - DAY / interval;
        (self.min_fixed_seconds * removed_run_count).clamp(0.0, self.seconds_per_day)
    }

    /// Returns the mean run duration under `interval`.
    pub(super) fn compute_run_seconds(&self, interval: f64) -> f64 {
        (self.seconds_per_day - self.compute_saving(interval))
            / self.runs_per_day.min(DAY / interval)
    }

    /// Returns the seconds per day spent on documents, which is the whole cost if it cannot be split.
    pub(super) fn compute_document_seconds(&self) -> f64 {
        let fixed_seconds = self.fixed_seconds_per_run.unwrap_or(0.0) * self.runs_per_day;
        if self.documents_per_day > Some(0.0) {
            (self.seconds_per_day - fixed_seconds).max(0.0)
        } else {
            0.0
        }
    }
}
