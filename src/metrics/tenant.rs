//! Per-tenant metrics.

use std::io;

use super::encoder::{ExpositionWriter, SERVICE_LABEL};
use crate::service::{ServiceView, TenantUsage};

/// The name, the help text, and the function that selects the value.
type TenantGauge = (&'static str, &'static str, fn(&TenantUsage) -> Option<f64>);

const GAUGES: [TenantGauge; 2] = [
    (
        "tenant_runtime_used_seconds",
        "Runtime that this tenant's indexers have used in this window.",
        |tenant| tenant.used_seconds,
    ),
    (
        "tenant_runtime_excess_seconds",
        "Projected runtime of this tenant's indexers, minus their usual runtime on such a day.",
        |tenant| tenant.excess_seconds,
    ),
];

pub fn write_families(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    let services: Vec<_> = views
        .iter()
        .filter_map(|view| Some((view.name, view.sum_tenant_usage()?)))
        .collect();
    for (name, help, value) in GAUGES {
        writer.write_gauge(name, help, |samples| {
            for (service, tenants) in &services {
                for tenant in tenants {
                    samples.add(
                        &[(SERVICE_LABEL, service), ("tenant", tenant.name)],
                        value(tenant),
                    );
                }
            }
        })?;
    }
    Ok(())
}
