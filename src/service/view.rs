//! The exportable state of one service. Metrics and reports both read it, so they cannot disagree.

use crate::config::{Detail, Service, ServiceOptions};
use crate::forecast::Forecast;
use crate::model::{Budget, ExhaustionPeriods, Indexer, QuotaSupport};
use crate::service::ServiceState;
use crate::time::Time;

/// One service, without the values that have expired at `now`.
pub struct ServiceView<'a> {
    pub(crate) name: &'a str,
    pub(crate) options: &'a ServiceOptions,
    pub(crate) state: &'a ServiceState,
    pub(crate) now: Time,
    pub(crate) budget: Option<Budget>,
    pub(crate) forecast: Option<&'a Forecast>,
    pub(crate) exhaustion_periods: ExhaustionPeriods,
}

impl<'a> ServiceView<'a> {
    pub fn new(
        name: &'a str,
        options: &'a ServiceOptions,
        state: &'a ServiceState,
        now: Time,
    ) -> Self {
        Self {
            name,
            options,
            state,
            now,
            budget: state.snapshot.compute_budget(now),
            forecast: state.get_forecast(now),
            exhaustion_periods: ExhaustionPeriods::from_snapshot(&state.snapshot),
        }
    }

    /// The view at the current time of the service's own clock.
    pub fn from_service(service: &'a Service, state: &'a ServiceState) -> Self {
        Self::new(&service.name, &service.options, state, state.now())
    }

    pub(crate) fn quota(&self) -> Option<QuotaSupport> {
        self.state.snapshot.statistics.as_ref()?.quota
    }

    /// The listed indexers that pass the `include` and `exclude` filters.
    pub(crate) fn iter_listed_indexers(&self) -> impl Iterator<Item = &'a Indexer> {
        let indexers = self
            .state
            .snapshot
            .indexers
            .iter()
            .map(|indexer| &**indexer);
        indexers.filter(|indexer| self.is_listed(indexer.name()))
    }

    pub(crate) fn find_listed_indexer(&self, name: &str) -> Option<&'a Indexer> {
        let indexer = self.state.snapshot.find_indexer(name)?;
        self.is_listed(name).then_some(indexer)
    }

    fn is_listed(&self, name: &str) -> bool {
        !self.state.exceeds_auto_limit && self.options.filter.includes(name)
    }

    /// The listed indexers, except unreadable ones whose status has expired: those may have been deleted.
    pub(crate) fn iter_visible_indexers(&self) -> impl Iterator<Item = &'a Indexer> {
        self.iter_listed_indexers()
            .filter(|indexer| !indexer.unreadable || indexer.status.is_some())
    }

    pub(crate) fn get_tenant(&self, indexer: &'a Indexer) -> Option<&'a str> {
        self.options.get_tenant(indexer.name())
    }

    /// `None` until the indexer list is complete.
    pub(crate) fn count_read_indexers(&self, detail: Detail) -> Option<usize> {
        (detail != Detail::Service && self.state.health.list_complete)
            .then(|| self.state.count_read_indexers())
    }

    pub(crate) fn sum_hidden_seconds(&self) -> Option<f64> {
        self.budget.filter(|_| self.options.filter.is_set())?;
        self.state.snapshot.sum_used_seconds(self.now, |indexer| {
            !self.options.filter.includes(indexer.name())
        })
    }

    pub(crate) fn get_projected_seconds(&self) -> Option<f64> {
        self.select_total(|forecast| forecast.projected)
    }

    pub(crate) fn get_projected_low_seconds(&self) -> Option<f64> {
        self.select_total(|forecast| forecast.projected_low)
    }

    pub(crate) fn get_projected_high_seconds(&self) -> Option<f64> {
        self.select_total(|forecast| forecast.projected_high)
    }

    fn select_total(&self, select: fn(&Forecast) -> f64) -> Option<f64> {
        let forecast = self.forecast.filter(|forecast| forecast.has_total)?;
        Some(clamp_projection(select(forecast), self.budget?.used))
    }

    pub(crate) fn get_indexer_projected_seconds(&self, indexer: &Indexer) -> Option<f64> {
        Some(clamp_projection(
            self.find_indexer_forecast(indexer)?.projected,
            indexer.get_used_seconds(self.now),
        ))
    }
}

/// Rounds `projected` to whole seconds, and raises it to `used`, which may have been read after the
/// forecast was computed.
fn clamp_projection(projected: f64, used: Option<f64>) -> f64 {
    projected.round().max(used.unwrap_or(0.0))
}
