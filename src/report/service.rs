//! The reported values of one service. `None` means unknown, and is serialized as null.

use serde::Serialize;

use super::indexer::build_indexer_reports;
use super::tenant::build_tenant_reports;
use super::values::{compare_descending, serialize_seconds};
use super::{ErrorReport, GuardReport, IndexerReport, ServiceVerdict, TenantReport, verdict};
use crate::config::Detail;
use crate::forecast::UsageCause;
use crate::service::{ConditionSet, IndexerCondition, ServiceView};
use crate::time::Time;

#[derive(Serialize)]
pub struct ServiceReport<'a> {
    pub name: &'a str,
    pub verdict: ServiceVerdict,
    /// The verdict as one or two sentences.
    pub summary: String,
    /// Why today's usage is above the usual or does not fit. `None` on an ordinary day.
    pub cause_summary: Option<String>,
    /// Sorted by excess, descending.
    pub causes: Option<Vec<UsageCause>>,
    pub up: bool,
    pub last_success_time: Option<Time>,
    #[serde(rename = "problems")]
    pub errors: Vec<ErrorReport<'a>>,
    pub window_start: Option<Time>,
    pub window_end: Option<Time>,
    #[serde(serialize_with = "serialize_seconds")]
    pub used_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub remaining_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub limit_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub headroom_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub reserved_seconds: Option<f64>,
    pub forecast: Option<ForecastReport>,
    #[serde(serialize_with = "serialize_seconds")]
    pub hidden_used_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub unattributed_seconds: Option<f64>,
    #[serde(rename = "indexers_unread")]
    pub unread_indexer_count: Option<usize>,
    /// Sorted by used seconds, descending. Unknown usage sorts last.
    pub indexers: Option<Vec<IndexerReport<'a>>>,
    /// Sorted by used seconds, descending.
    pub tenants: Option<Vec<TenantReport<'a>>>,
    pub guard: Option<GuardReport<'a>>,
    #[serde(skip)]
    pub(super) view: ServiceView<'a>,
}

/// On a tier with no quota, only the projections and `history_days` are set.
#[derive(Clone, Copy, Serialize)]
pub struct ForecastReport {
    #[serde(serialize_with = "serialize_seconds")]
    pub projected_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub projected_low_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub projected_high_seconds: Option<f64>,
    pub history_days: usize,
    pub exhaustion_time: Option<Time>,
    pub exhaustion_probability: Option<f64>,
    pub at_risk: Option<bool>,
}

impl<'a> ServiceReport<'a> {
    pub fn new(view: ServiceView<'a>, detail: Detail) -> Self {
        let ServiceView {
            name,
            state,
            budget,
            ..
        } = view;
        let detail = state.resolve_detail(detail);
        let (verdict, summary) = verdict::evaluate_service(&view, detail);
        let explanation = view.explain_usage();
        let forecast = view.forecast.map(|forecast| ForecastReport {
            projected_seconds: view.get_projected_seconds(),
            projected_low_seconds: view.get_projected_low_seconds(),
            projected_high_seconds: view.get_projected_high_seconds(),
            history_days: forecast.history_days,
            exhaustion_time: forecast.risk.and_then(|risk| risk.exhaustion),
            exhaustion_probability: forecast.risk.map(|risk| risk.probability),
            at_risk: forecast.risk.map(|risk| risk.is_at_risk()),
        });
        let capacity = view.compute_capacity();
        let has_indexer_list = detail != Detail::Service
            && (state.health.list_complete || !state.snapshot.indexers.is_empty());
        Self {
            name,
            verdict,
            summary,
            cause_summary: explanation
                .as_ref()
                .and_then(|explanation| explanation.sentence.clone()),
            causes: explanation.map(|explanation| explanation.causes),
            up: state.health.is_up(),
            last_success_time: state.health.last_success,
            errors: ErrorReport::collect(&view).collect(),
            window_start: budget.map(|budget| budget.window.start),
            window_end: budget.map(|budget| budget.window.end),
            used_seconds: budget.and_then(|budget| budget.used),
            remaining_seconds: budget.and_then(|budget| budget.remaining),
            limit_seconds: budget.and_then(|budget| budget.limit),
            headroom_seconds: capacity.and_then(|capacity| capacity.headroom_seconds),
            reserved_seconds: capacity.map(|capacity| capacity.reserved_seconds),
            forecast,
            hidden_used_seconds: view.sum_hidden_seconds(),
            unattributed_seconds: state.snapshot.compute_unattributed_seconds(view.now),
            unread_indexer_count: view
                .count_read_indexers(detail)
                .map(|read_count| state.snapshot.indexers.len() - read_count),
            indexers: has_indexer_list.then(|| build_indexer_reports(&view, detail)),
            tenants: build_tenant_reports(&view),
            guard: GuardReport::from_view(&view),
            view,
        }
    }

    pub(super) fn projected_seconds(&self) -> Option<f64> {
        self.forecast?.projected_seconds
    }

    pub(super) fn exhaustion_time(&self) -> Option<Time> {
        self.forecast?.exhaustion_time
    }

    /// `None` once the quota is exhausted.
    pub(super) fn exhaustion_probability(&self) -> Option<f64> {
        self.forecast?
            .exhaustion_probability
            .filter(|_| self.verdict != ServiceVerdict::Exhausted)
    }

    pub(super) fn count_conditions(&self) -> Vec<(IndexerCondition, usize)> {
        ConditionSet::count_each(
            self.indexers
                .iter()
                .flatten()
                .filter_map(|indexer| indexer.conditions),
        )
    }

    pub(super) fn iter_faulty_indexers(&self) -> impl Iterator<Item = &IndexerReport<'a>> {
        self.indexers.iter().flatten().filter(|indexer| {
            indexer
                .conditions
                .unwrap_or_default()
                .iter()
                .any(IndexerCondition::is_fault)
        })
    }

    /// At most `count` indexers with the largest excess. Empty unless the service's excess is significant.
    pub(super) fn select_top_excess(&self, count: usize) -> Vec<&IndexerReport<'a>> {
        /// An excess below this fraction of the largest is ordinary variation.
        const MIN_FRACTION: f64 = 0.02;
        if self
            .causes
            .iter()
            .flatten()
            .all(|cause| cause.top_indexers.is_empty())
        {
            return Vec::new();
        }
        let mut indexers: Vec<_> = self.indexers.iter().flatten().collect();
        indexers.sort_by(|a, b| compare_descending(a.excess_seconds, b.excess_seconds));
        indexers.truncate(count);
        let max_excess = indexers
            .first()
            .and_then(|indexer| indexer.excess_seconds)
            .unwrap_or(0.0);
        indexers
            .retain(|indexer| indexer.excess_seconds > Some(MIN_FRACTION * max_excess.max(0.0)));
        indexers
    }

    /// Splits the indexers with known usage into the `count` largest and the rest.
    pub(super) fn split_top_consumers(
        &self,
        count: usize,
    ) -> (&[IndexerReport<'a>], &[IndexerReport<'a>]) {
        let indexers = self.indexers.as_deref().unwrap_or_default();
        let known_count = indexers.partition_point(|indexer| indexer.used_seconds.is_some());
        indexers[..known_count].split_at(count.min(known_count))
    }
}
