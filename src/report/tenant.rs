//! The reported values of one tenant.

use serde::Serialize;

use super::values::{compare_descending, serialize_seconds};
use crate::service::ServiceView;

#[derive(Serialize)]
pub struct TenantReport<'a> {
    pub name: &'a str,
    pub indexer_count: usize,
    #[serde(serialize_with = "serialize_seconds")]
    pub used_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub projected_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub excess_seconds: Option<f64>,
}

/// Sorted by used seconds, descending.
pub(super) fn build_tenant_reports<'a>(view: &ServiceView<'a>) -> Option<Vec<TenantReport<'a>>> {
    let mut reports: Vec<_> = view
        .sum_tenant_usage()?
        .into_iter()
        .map(|tenant| TenantReport {
            name: tenant.name,
            indexer_count: tenant.indexer_count,
            used_seconds: tenant.used_seconds,
            projected_seconds: tenant.projected_seconds,
            excess_seconds: tenant.excess_seconds,
        })
        .collect();
    reports.sort_by(|a, b| compare_descending(a.used_seconds, b.used_seconds));
    Some(reports)
}
