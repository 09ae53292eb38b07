//! The reported values of one indexer in a list.

use serde::Serialize;

use super::values::{compare_descending, serialize_seconds};
use crate::config::Detail;
use crate::model::{Indexer, RunErrorClass};
use crate::service::{ConditionSet, ServiceView};

#[derive(Serialize)]
pub struct IndexerReport<'a> {
    pub name: &'a str,
    pub tenant: Option<&'a str>,
    #[serde(serialize_with = "serialize_seconds")]
    pub used_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub projected_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub excess_seconds: Option<f64>,
    pub executing: Option<bool>,
    pub disabled: Option<bool>,
    pub consecutive_failures: Option<usize>,
    pub conditions: Option<ConditionSet>,
    pub error_class: Option<RunErrorClass>,
}

impl<'a> IndexerReport<'a> {
    pub(super) fn new(view: &ServiceView<'a>, indexer: &'a Indexer, detail: Detail) -> Self {
        let detailed = (detail == Detail::Full).then_some(indexer);
        Self {
            name: indexer.name(),
            tenant: view.get_tenant(indexer),
            used_seconds: indexer.get_used_seconds(view.now),
            projected_seconds: detailed
                .and_then(|indexer| view.get_indexer_projected_seconds(indexer)),
            excess_seconds: view.get_indexer_excess_seconds(indexer),
            executing: detailed
                .and_then(|indexer| indexer.status.as_ref().map(|_| indexer.is_running())),
            disabled: detailed.map(|indexer| indexer.definition.disabled),
            consecutive_failures: detailed
                .and_then(|indexer| indexer.count_consecutive_failures(&view.exhaustion_periods)),
            conditions: view.detect_conditions(indexer),
            error_class: view.get_error_class(indexer),
        }
    }
}

/// Sorted by used seconds, descending. Unknown usage sorts last.
pub(super) fn build_indexer_reports<'a>(
    view: &ServiceView<'a>,
    detail: Detail,
) -> Vec<IndexerReport<'a>> {
    let mut reports: Vec<_> = view
        .iter_visible_indexers()
        .map(|indexer| IndexerReport::new(view, indexer, detail))
        .collect();
    reports.sort_by(|a, b| {
        compare_descending(a.used_seconds, b.used_seconds)
            .then(compare_descending(a.projected_seconds, b.projected_seconds))
    });
    reports
}
