//! The health and cost of polling each service.

use std::io;

use prometheus::proto::{Bucket, Histogram, MetricType};

use super::encoder::{ExpositionWriter, SERVICE_LABEL, encode_bool};
use crate::config::Detail;
use crate::service::DURATION_BOUNDS;
use crate::service::ServiceView;
use crate::time::MINUTE;

pub fn write_families(
    writer: &mut ExpositionWriter,
    views: &[ServiceView],
    detail: Detail,
) -> io::Result<()> {
    let mut write_gauge = |name, help, value: &dyn Fn(&ServiceView) -> Option<f64>| {
        writer.write_service_gauge(views, name, help, value)
    };
    write_gauge(
        "up",
        "Whether the latest poll of the service succeeded.",
        &|view| encode_bool(view.state.health.is_up()),
    )?;
    write_gauge(
        "last_success_timestamp_seconds",
        "When a poll of the service last succeeded.",
        &|view| Some(view.state.health.last_success?.unix_seconds()),
    )?;
    write_gauge(
        "poll_interval_seconds",
        "The current time between polls.",
        &|view| {
            (view.state.health.poll_count > 0).then_some(view.state.health.interval.as_secs_f64())
        },
    )?;
    write_gauge(
        "poll_billed",
        "Whether Azure charges for requests to this service.",
        &|view| {
            view.state
                .health
                .last_success
                .and(encode_bool(view.state.request_stats.is_billed()))
        },
    )?;
    write_gauge(
        "service_statistics_allowed",
        "Whether the role in use may read the service's statistics.",
        &|view| {
            view.state
                .snapshot
                .statistics
                .as_ref()
                .and(encode_bool(!view.state.is_reader()))
        },
    )?;
    write_gauge(
        "service_runtime_unattributed_seconds",
        "Runtime used in this window that no readable indexer explains.",
        &|view| view.state.snapshot.compute_unattributed_seconds(view.now),
    )?;
    let count_read = |view: &ServiceView| view.count_read_indexers(detail);
    write_gauge(
        "indexers_read",
        "Listed indexers whose status is known.",
        &|view| Some(count_read(view)? as f64),
    )?;
    write_gauge(
        "indexers_unread",
        "Listed indexers whose status is not known.",
        &|view| Some((view.state.snapshot.indexers.len() - count_read(view)?) as f64),
    )?;

    writer.write_gauge(
        "poll_failure",
        "Present while an operation fails, with the reason.",
        |samples| {
            for view in views {
                for (operation, error) in view.state.health.list_errors() {
                    if let Some(reason) = error.map(|error| error.kind.label()) {
                        samples.add(
                            &[
                                ("operation", operation.label()),
                                ("reason", reason),
                                (SERVICE_LABEL, view.name),
                            ],
                            Some(1.0),
                        );
                    }
                }
            }
        },
    )?;
    write_request_stats(writer, views)
}

fn write_request_stats(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    let iter_stats = || {
        views
            .iter()
            .map(|view| (view.name, &view.state.request_stats))
    };
    let help = "Requests to the service, retries included.";
    writer.write_family(
        MetricType::COUNTER,
        "exporter_requests_total",
        help,
        |samples| {
            for (name, stats) in iter_stats() {
                for (&(operation, outcome), &count) in &stats.requests {
                    samples.add(
                        &[
                            ("operation", operation.label()),
                            ("outcome", outcome),
                            (SERVICE_LABEL, name),
                        ],
                        Some(count as f64),
                    );
                }
            }
        },
    )?;
    let help = "The duration of requests to the service.";
    writer.write_family(
        MetricType::HISTOGRAM,
        "exporter_request_duration_seconds",
        help,
        |samples| {
            for (name, stats) in iter_stats() {
                for (operation, durations) in &stats.durations {
                    let mut histogram = Histogram::default();
                    histogram.set_sample_count(durations.count);
                    histogram.set_sample_sum(durations.sum);
                    histogram.set_bucket(
                        DURATION_BOUNDS
                            .into_iter()
                            .zip(durations.buckets)
                            .map(build_bucket)
                            .collect(),
                    );
                    samples.add_histogram(
                        &[("operation", operation.label()), (SERVICE_LABEL, name)],
                        histogram,
                    );
                }
            }
        },
    )?;
    let help = "Compute units that Azure's responses report.";
    writer.write_family(
        MetricType::COUNTER,
        "exporter_compute_units_total",
        help,
        |samples| {
            for (name, stats) in iter_stats() {
                samples.add(&[(SERVICE_LABEL, name)], stats.compute_units);
            }
        },
    )?;
    let help = "60 for each minute with a request to a service that bills by the minute.";
    writer.write_family(
        MetricType::COUNTER,
        "exporter_billed_seconds_total",
        help,
        |samples| {
            for (name, stats) in iter_stats() {
                samples.add(
                    &[(SERVICE_LABEL, name)],
                    stats
                        .is_billed()
                        .then_some(stats.active_minutes as f64 * MINUTE),
                );
            }
        },
    )
}

fn build_bucket((bound, count): (f64, u64)) -> Bucket {
    let mut bucket = Bucket::default();
    bucket.set_upper_bound(bound);
    bucket.set_cumulative_count(count);
    bucket
}
