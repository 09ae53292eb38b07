//! Per-service metrics: the runtime quota, its forecast, and the other resource limits.

use std::io;

use super::encoder::{ExpositionWriter, SERVICE_LABEL, encode_bool};
use crate::model::{QuotaSupport, ResourceCounter};
use crate::service::ServiceView;

/// The name after `service_runtime_`, the help text, and the function that computes the value.
type RuntimeGauge = (&'static str, &'static str, fn(&ServiceView) -> Option<f64>);

const RUNTIME_GAUGES: [RuntimeGauge; 16] = [
    (
        "used_seconds",
        "Indexer runtime used in this window.",
        |view| view.budget?.used,
    ),
    (
        "remaining_seconds",
        "Indexer runtime remaining in this window. 0 means exhausted.",
        |view| view.budget?.remaining,
    ),
    (
        "limit_seconds",
        "Indexer runtime allowed in each window.",
        |view| view.budget?.limit,
    ),
    (
        "window_start_timestamp_seconds",
        "When the window started.",
        |view| Some(view.budget?.window.start.unix_seconds()),
    ),
    (
        "window_end_timestamp_seconds",
        "When the window ends and the quota resets.",
        |view| Some(view.budget?.window.end.unix_seconds()),
    ),
    (
        "reported",
        "Whether the API version reports indexer runtime.",
        |view| encode_bool(view.quota()? != QuotaSupport::NotReported),
    ),
    (
        "quota_applies",
        "Whether this tier limits indexer runtime.",
        |view| {
            encode_bool(
                view.quota()
                    .filter(|&quota| quota != QuotaSupport::NotReported)?
                    == QuotaSupport::Applies,
            )
        },
    ),
    (
        "hidden_used_seconds",
        "Runtime used by the indexers that include and exclude hide.",
        |view| view.sum_hidden_seconds(),
    ),
    (
        "projected_seconds",
        "Projected runtime at the end of the window, if the quota rejects no run.",
        |view| view.get_projected_seconds(),
    ),
    (
        "projected_low_seconds",
        "The 10th percentile of the runtime at the end of the window.",
        |view| view.get_projected_low_seconds(),
    ),
    (
        "projected_high_seconds",
        "The 90th percentile of the runtime at the end of the window.",
        |view| view.get_projected_high_seconds(),
    ),
    (
        "exhaustion_timestamp_seconds",
        "When the quota is projected to be exhausted. Absent if it is expected to last.",
        |view| Some(view.forecast?.risk?.exhaustion?.unix_seconds().round()),
    ),
    (
        "exhaustion_probability",
        "The probability that the quota is exhausted before the reset.",
        |view| Some(view.forecast?.risk?.probability),
    ),
    (
        "at_risk",
        "Whether the exhaustion probability has reached risk_threshold and not cleared since.",
        |view| encode_bool(view.forecast?.risk?.is_at_risk()),
    ),
    (
        "headroom_seconds",
        "Remaining runtime that running and scheduled indexers and reservations do not need.",
        |view| view.compute_capacity()?.headroom_seconds,
    ),
    (
        "reserved_seconds",
        "Runtime that open reservations still hold.",
        |view| Some(view.compute_capacity()?.reserved_seconds),
    ),
];

/// The name, the help text, the `in_bytes` of the counters that it covers, and the function that selects the value.
type ResourceGauge = (
    &'static str,
    &'static str,
    bool,
    fn(&ResourceCounter) -> Option<f64>,
);

const RESOURCE_GAUGES: [ResourceGauge; 4] = [
    (
        "service_resource_usage",
        "Objects in use.",
        false,
        |counter| counter.usage,
    ),
    (
        "service_resource_limit",
        "Objects allowed.",
        false,
        |counter| counter.limit,
    ),
    (
        "service_resource_usage_bytes",
        "Bytes in use.",
        true,
        |counter| counter.usage,
    ),
    (
        "service_resource_limit_bytes",
        "Bytes allowed.",
        true,
        |counter| counter.limit,
    ),
];

pub fn write_families(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    for (name, help, value) in RUNTIME_GAUGES {
        writer.write_service_gauge(views, &format!("service_runtime_{name}"), help, value)?;
    }
    writer.write_service_gauge(
        views,
        "service_history_days",
        "Past days of usage that the forecast is based on.",
        |view| Some(view.forecast?.history_days as f64),
    )?;
    for (name, help, in_bytes, value) in RESOURCE_GAUGES {
        writer.write_gauge(name, help, |samples| {
            for view in views {
                let counters = view
                    .state
                    .snapshot
                    .statistics
                    .iter()
                    .flat_map(|statistics| &statistics.counters);
                for counter in counters.filter(|counter| counter.in_bytes == in_bytes) {
                    samples.add(
                        &[("resource", &counter.resource), (SERVICE_LABEL, view.name)],
                        value(counter),
                    );
                }
            }
        })?;
    }
    Ok(())
}
