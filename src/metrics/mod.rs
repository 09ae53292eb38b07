//! The Prometheus text exposition. It is rebuilt from the current state each time, so no stale series survives.

mod alerting;
mod cache;
mod encoder;
mod excess;
mod exporter;
mod guard;
mod gzip;
mod history;
mod indexer;
mod indexer_summary;
mod polling;
mod service;
mod tenant;

use std::io;

pub use cache::ExpositionCache;
pub use encoder::ExpositionOutput;
use encoder::ExpositionWriter;

use crate::config::Detail;
use crate::poll::Fleet;
use crate::service::ServiceView;

/// Writes the metrics of the services.
pub fn write_services(
    output: &mut impl ExpositionOutput,
    views: &[ServiceView],
    detail: Detail,
) -> io::Result<()> {
    let mut writer = ExpositionWriter::new(output);
    // `auto` is per service: the view of a service over the limit lists no indexers.
    let detail = match detail {
        Detail::Auto => Detail::Usage,
        detail => detail,
    };
    service::write_families(&mut writer, views)?;
    guard::write_families(&mut writer, views)?;
    excess::write_families(&mut writer, views, detail)?;
    alerting::write_families(&mut writer, views)?;
    indexer_summary::write_families(&mut writer, views)?;
    polling::write_families(&mut writer, views, detail)?;
    tenant::write_families(&mut writer, views)?;
    indexer::write_families(&mut writer, views, detail)
}

/// Writes the metrics of the process itself.
pub fn write_exporter(output: &mut impl ExpositionOutput, fleet: &Fleet) -> io::Result<()> {
    exporter::write_families(&mut ExpositionWriter::new(output), fleet)
}
