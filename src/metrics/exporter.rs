//! Metrics of the exporter process.

use std::io;

use prometheus::proto::MetricType;

use super::encoder::{ExpositionWriter, encode_bool};
use super::history;
use crate::poll::Fleet;

pub fn write_families(writer: &mut ExpositionWriter, fleet: &Fleet) -> io::Result<()> {
    writer.write_gauge(
        "exporter_build_info",
        "The exporter's version.",
        |samples| {
            samples.add(&[("version", env!("CARGO_PKG_VERSION"))], Some(1.0));
        },
    )?;
    writer.write_family(
        MetricType::COUNTER,
        "exporter_config_reloads_total",
        "Reloads of the settings.",
        |samples| {
            samples.add(&[("outcome", "failure")], Some(fleet.reloads.failed as f64));
            samples.add(
                &[("outcome", "success")],
                Some(fleet.reloads.succeeded as f64),
            );
        },
    )?;
    let mut write_unlabeled_gauge =
        |name, help, value| writer.write_gauge(name, help, |samples| samples.add(&[], value));
    let help = "Whether the latest reload of the settings succeeded.";
    write_unlabeled_gauge(
        "exporter_config_last_reload_successful",
        help,
        encode_bool(!fleet.reloads.last_failed),
    )?;
    let discovery = fleet.discovery.as_ref();
    write_unlabeled_gauge(
        "exporter_discovery_up",
        "Whether the latest discovery succeeded.",
        discovery.and_then(|result| encode_bool(result.is_ok())),
    )?;
    write_unlabeled_gauge(
        "exporter_discovered_services",
        "Services that are polled as a result of discovery.",
        discovery.map(|_| fleet.discovered_count as f64),
    )?;

    history::write_families(writer, &fleet.store)?;

    #[cfg(target_os = "linux")]
    {
        use prometheus::core::Collector;
        writer.write_collected(
            &prometheus::process_collector::ProcessCollector::for_self().collect(),
        )?;
    }
    Ok(())
}
