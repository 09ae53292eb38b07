//! Usage per tenant. A tenant is the first group of `tenant_pattern` in an indexer's name.

use std::collections::BTreeMap;

use super::ServiceView;

/// The most tenants that are reported per service, to bound the number of series.
pub const MAX_TENANTS: usize = 5_000;
/// The tenants beyond [`MAX_TENANTS`] are summed under this name.
pub const OVERFLOW_TENANT: &str = "(other tenants)";

/// The sums over one tenant's visible indexers. A sum is `None` if any of its terms is unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct TenantUsage<'a> {
    pub name: &'a str,
    pub indexer_count: usize,
    pub used_seconds: Option<f64>,
    pub projected_seconds: Option<f64>,
    pub excess_seconds: Option<f64>,
}

impl<'a> TenantUsage<'a> {
    fn new(name: &'a str) -> Self {
        Self {
            name,
            indexer_count: 0,
            used_seconds: Some(0.0),
            projected_seconds: Some(0.0),
            excess_seconds: Some(0.0),
        }
    }
}

impl<'a> ServiceView<'a> {
    /// Sorted by name. `None` without `tenant_pattern`, and until the indexer list is complete.
    pub fn sum_tenant_usage(&self) -> Option<Vec<TenantUsage<'a>>> {
        if self.options.tenant_pattern.is_none() || !self.state.health.list_complete {
            return None;
        }
        let mut tenants = BTreeMap::new();
        for indexer in self.iter_listed_indexers() {
            let Some(mut name) = self.get_tenant(indexer) else {
                continue;
            };
            if tenants.len() >= MAX_TENANTS && !tenants.contains_key(name) {
                name = OVERFLOW_TENANT;
            }
            let tenant = tenants.entry(name).or_insert(TenantUsage::new(name));
            tenant.indexer_count += 1;
            add_term(&mut tenant.used_seconds, indexer.get_used_seconds(self.now));
            add_term(
                &mut tenant.projected_seconds,
                self.get_indexer_projected_seconds(indexer),
            );
            add_term(
                &mut tenant.excess_seconds,
                self.get_indexer_excess_seconds(indexer),
            );
        }
        Some(tenants.into_values().collect())
    }
}

fn add_term(sum: &mut Option<f64>, term: Option<f64>) {
    *sum = sum.zip(term).map(|(sum, term)| sum + term);
}
