//! How many more tenants fit on the heaviest day of the week.

use serde::Serialize;

use super::load::{LoadSummary, ServiceLoad, TenantLoad};
use super::{MAX_FIT_PROBABILITY, ScenarioError};
use crate::plan::json::serialize_rounded;

/// Bounds the search where tenants cost almost nothing.
const MAX_TENANT_COUNT: u32 = 100_000;

#[derive(Debug, Serialize)]
pub struct TenantScenario {
    #[serde(flatten)]
    pub load: LoadSummary,
    pub added_tenant_count: u32,
    /// The tenant that the new ones resemble. `None` for the average tenant.
    pub like: Option<String>,
    /// On the heaviest day.
    #[serde(serialize_with = "serialize_rounded")]
    pub seconds_per_tenant: f64,
    pub fits: bool,
    /// On the heaviest day, with the new tenants.
    #[serde(serialize_with = "serialize_rounded")]
    pub exhaustion_probability: f64,
    /// The most new tenants that fit both the quota and the limit on indexers.
    pub max_tenant_count: u32,
    /// Whether the limit on indexers, and not the quota, sets `max_tenant_count`.
    pub limited_by_indexer_count: bool,
}

pub fn evaluate_new_tenants(
    load: &ServiceLoad,
    added_tenant_count: u32,
    like: Option<&str>,
) -> Result<TenantScenario, ScenarioError> {
    let models: Vec<&TenantLoad> = load
        .tenants
        .iter()
        .filter(|tenant| like.is_none_or(|name| tenant.name == name))
        .collect();
    if models.is_empty() {
        return Err(like.map_or(ScenarioError::NoTenants, |name| {
            ScenarioError::UnknownTenant(name.to_owned())
        }));
    }
    let compute_mean = |select: &dyn Fn(&TenantLoad) -> f64| {
        models.iter().map(|tenant| select(tenant)).sum::<f64>() / models.len() as f64
    };
    let seconds_per_tenant = compute_mean(&|tenant| tenant.seconds);
    // A new tenant's size is as uncertain as the sizes of the models differ.
    let size_variance = compute_mean(&|tenant| (tenant.seconds - seconds_per_tenant).powi(2));
    let indexers_per_tenant = compute_mean(&|tenant| tenant.indexer_count as f64);

    let compute_probability = |count: u32| {
        let count = f64::from(count);
        load.compute_probability(count * seconds_per_tenant, count * size_variance)
    };
    let count_within_quota = (1..=MAX_TENANT_COUNT)
        .take_while(|&count| compute_probability(count) <= MAX_FIT_PROBABILITY)
        .last()
        .unwrap_or(0);
    let count_within_indexer_limit = load.free_indexer_count.map_or(u32::MAX, |count| {
        (count as f64 / indexers_per_tenant) as u32
    });
    let max_tenant_count = count_within_quota.min(count_within_indexer_limit);
    Ok(TenantScenario {
        load: load.summary.clone(),
        added_tenant_count,
        like: like.map(str::to_owned),
        seconds_per_tenant,
        fits: added_tenant_count <= max_tenant_count,
        exhaustion_probability: compute_probability(added_tenant_count),
        max_tenant_count,
        limited_by_indexer_count: count_within_indexer_limit < count_within_quota,
    })
}
