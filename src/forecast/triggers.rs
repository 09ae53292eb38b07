//! What starts an indexer's runs. The projection and the daily costs both use this, so they agree.

use serde::Serialize;

use super::arrivals::{ArrivalProcess, FleetArrivals, infer_schedule};
use super::estimate::RunEstimate;
use crate::model::{Indexer, Slots};
use crate::time::{DAY, MINUTE, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunTrigger {
    /// Azure's schedule, even if its first slot is postponed until tomorrow.
    Scheduled,
    /// A client. Neither `disabled` nor a schedule prevents that.
    OnDemand,
    /// Nothing, because the indexer is disabled.
    Disabled,
    /// Nothing, because its `startTime` is later than tomorrow.
    Parked,
}

/// The expected starts of one indexer.
pub struct RunSources {
    pub trigger: RunTrigger,
    /// The slots of Azure's schedule, or those of a client that starts runs at a fixed interval.
    pub slots: Option<Slots>,
    /// On-demand runs at random times.
    pub arrivals: Option<ArrivalProcess>,
    /// Whether `arrivals` falls between scheduled runs, and so takes its documents from them.
    shares_documents: bool,
}

impl RunSources {
    pub fn from_indexer(indexer: &Indexer, fleet: &FleetArrivals, now: Time) -> Self {
        let configured = indexer
            .compute_slots()
            .filter(|slots| slots.interval >= MINUTE);
        let is_parked = configured.is_some_and(|slots| slots.first > now.floor(DAY) + 2.0 * DAY);
        if let Some(slots) = configured.filter(|_| !is_parked) {
            let is_postponed = slots.first > now + slots.interval;
            return Self {
                trigger: RunTrigger::Scheduled,
                slots: Some(slots),
                arrivals: if is_postponed && indexer.status.is_some() {
                    fleet.estimate_arrivals(indexer)
                } else {
                    fleet.estimate_extra_arrivals(indexer, slots)
                },
                shares_documents: !is_postponed,
            };
        }
        let idle_trigger = match (is_parked, indexer.definition.disabled) {
            (true, _) => RunTrigger::Parked,
            (_, true) => RunTrigger::Disabled,
            _ => RunTrigger::OnDemand,
        };
        let slots = infer_schedule(indexer);
        let arrivals = match (slots, idle_trigger, &indexer.status) {
            (Some(_), ..) | (_, RunTrigger::Parked | RunTrigger::Disabled, None) => None,
            _ => fleet.estimate_arrivals(indexer),
        };
        let is_triggered =
            slots.is_some() || arrivals.as_ref().is_some_and(|process| process.is_active());
        Self {
            trigger: if is_triggered {
                RunTrigger::OnDemand
            } else {
                idle_trigger
            },
            slots,
            arrivals,
            shares_documents: false,
        }
    }

    /// Returns the seconds that one run of `arrivals` adds.
    pub fn compute_arrival_seconds(&self, estimate: &RunEstimate) -> f64 {
        if self.shares_documents {
            (1.0 - estimate.accumulating_share) * estimate.mean_seconds
        } else {
            estimate.mean_seconds
        }
    }
}
