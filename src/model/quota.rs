//! Service-level values: the runtime quota and the other `/servicestats` counters.

use super::HISTORY_LENGTH;
use crate::time::{DAY, MINUTE, Time};

/// The number of windows that a daily indexer's run history can cover, including the partial ones at both ends.
pub(super) const TRACKED_WINDOW_COUNT: usize = HISTORY_LENGTH + 2;

/// The period between two quota resets. `end` is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Time,
    pub end: Time,
}

impl Window {
    pub fn is_one_day(self) -> bool {
        (self.end - self.start - DAY).abs() <= MINUTE
    }

    /// Azure's timestamps can be ahead of its `Date` header, so the minute before `start` is included.
    pub fn contains(self, now: Time) -> bool {
        self.start - MINUTE <= now && now < self.end
    }
}

/// Seconds of indexer runtime in one window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub window: Window,
    pub used: Option<f64>,
    /// Never below 0. `None` on a tier with no quota.
    pub remaining: Option<f64>,
    /// `None` on a tier with no quota, and under the Reader role.
    pub limit: Option<f64>,
    pub read_at: Time,
}

impl Budget {
    pub fn is_exhausted(&self) -> bool {
        self.remaining == Some(0.0)
    }

    /// The limit in seconds. Under the Reader role it is inferred, which is not exported, and `None` if `used` is.
    pub fn estimate_limit(&self) -> Option<f64> {
        self.limit.or_else(|| Some(self.used? + self.remaining?))
    }
}

/// The quota state that this process has observed in each recent window, oldest first.
#[derive(Clone, Debug, Default)]
pub struct QuotaObservations(Vec<QuotaObservation>);

#[derive(Clone, Copy, Debug)]
pub(super) struct QuotaObservation {
    pub window_end: Time,
    /// The latest time at which the remaining quota was above 0.
    pub quota_available_at: Option<Time>,
    /// Whether the remaining quota was 0 in the latest response.
    pub exhausted: bool,
}

impl QuotaObservations {
    /// Updates the observation of `budget`'s window. Ignores a tier with no quota.
    pub fn record(&mut self, budget: &Budget) {
        if budget.remaining.is_none() {
            return;
        }
        let observation = self.get_or_insert(budget.window.end);
        observation.exhausted = budget.is_exhausted();
        if !observation.exhausted {
            observation.quota_available_at =
                observation.quota_available_at.max(Some(budget.read_at));
        }
    }

    pub(super) fn discard_future_times(&mut self, now: Time) {
        for observation in &mut self.0 {
            observation.quota_available_at.take_if(|time| *time > now);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &QuotaObservation> {
        self.0.iter()
    }

    fn get_or_insert(&mut self, window_end: Time) -> &mut QuotaObservation {
        if let Some(index) = self
            .0
            .iter()
            .rposition(|observation| observation.window_end == window_end)
        {
            return &mut self.0[index];
        }
        let excess_count = self.0.len().saturating_sub(TRACKED_WINDOW_COUNT);
        self.0.drain(..excess_count);
        self.0.push_mut(QuotaObservation {
            window_end,
            quota_available_at: None,
            exhausted: false,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaSupport {
    Applies,
    /// Runtime is counted, but this tier does not limit it.
    Unlimited,
    /// This API version does not report runtime.
    NotReported,
}

impl QuotaSupport {
    pub fn from_budget(budget: Option<&Budget>) -> Self {
        match budget {
            Some(budget) if budget.remaining.or(budget.limit).is_some() => Self::Applies,
            Some(_) => Self::Unlimited,
            None => Self::NotReported,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatisticsSource {
    Statistics,
    /// The Reader role may not read statistics, but every indexer status has the remaining seconds and the window.
    IndexerStatus,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceStatistics {
    pub source: StatisticsSource,
    /// `None` when no response determines it, as under the Reader role on a service with no indexers.
    pub quota: Option<QuotaSupport>,
    /// May belong to a window that has ended: use [`super::Snapshot::budget`].
    pub budget: Option<Budget>,
    pub counters: Vec<ResourceCounter>,
}

impl ServiceStatistics {
    /// The service-level values available from one indexer's status.
    pub fn from_status(budget: Option<Budget>) -> Self {
        Self {
            source: StatisticsSource::IndexerStatus,
            quota: Some(QuotaSupport::from_budget(budget.as_ref())),
            budget,
            counters: Vec::new(),
        }
    }
}

/// A `/servicestats` counter other than indexer runtime.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceCounter {
    pub resource: String,
    /// Whether `usage` and `limit` are bytes. Otherwise they are object counts.
    pub in_bytes: bool,
    pub usage: Option<f64>,
    pub limit: Option<f64>,
}
