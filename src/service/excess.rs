//! The part of a service's projected usage that is not usual, without the names of hidden indexers.

use super::ServiceView;
use crate::forecast::{
    ExplainedUsage, IndexerAttributes, IndexerForecast, RiskLevel, UsageExplanation,
};
use crate::model::Indexer;

impl<'a> ServiceView<'a> {
    /// `None` without a forecast for each indexer.
    pub fn explain_usage(&self) -> Option<UsageExplanation> {
        let forecast = self
            .forecast
            .filter(|forecast| forecast.schedule_seconds.is_some())?;
        let limit = self.budget.and_then(|budget| budget.estimate_limit());
        let shortfall_seconds = match (limit, forecast.remaining_quota) {
            (Some(limit), _) => Some(forecast.projected - limit),
            (None, remaining) => {
                remaining.map(|remaining| forecast.compute_pending_quantile(0.5) - remaining)
            }
        };
        let usage = ExplainedUsage {
            indexers: &forecast.indexers,
            unattributed: forecast.unattributed,
            projected_seconds: forecast.projected,
            shortfall_seconds: shortfall_seconds.filter(|_| {
                forecast
                    .risk
                    .is_some_and(|risk| risk.level != RiskLevel::OnTrack)
            }),
        };
        Some(usage.explain_excess(|name| {
            let indexer = self.state.snapshot.find_indexer(name)?;
            self.options
                .filter
                .includes(name)
                .then(|| IndexerAttributes {
                    tenant: self.get_tenant(indexer),
                    skillset: indexer.definition.skillset.as_deref(),
                })
        }))
    }

    /// In whole seconds. Negative if the indexer uses less than usual.
    pub fn get_indexer_excess_seconds(&self, indexer: &Indexer) -> Option<f64> {
        // Adding 0 turns -0 into 0.
        Some(self.find_indexer_forecast(indexer)?.excess_seconds.round() + 0.0)
    }

    /// `None` if the indexer has no status, or had none when the forecast was computed.
    pub fn find_indexer_forecast(&self, indexer: &Indexer) -> Option<&'a IndexerForecast> {
        let forecasts = &self.forecast?.indexers;
        let index = forecasts
            .binary_search_by_key(&indexer.name(), |forecast| &forecast.name)
            .ok()?;
        Some(&forecasts[index]).filter(|forecast| forecast.has_status && indexer.status.is_some())
    }
}
