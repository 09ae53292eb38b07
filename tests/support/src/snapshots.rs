//! Snapshots of a simulated service, for either role.

pub use azure_search_exporter::demo::snapshots::{
    read_budget, read_definitions, read_statistics, read_status, take_snapshot,
};
use azure_search_exporter::model::{Budget, ServiceStatistics, Snapshot};
use azure_search_exporter::simulator::SimulatedService;

/// The service statistics in an indexer status response, which are all that the Reader role can read.
pub fn read_reader_statistics(service: &SimulatedService) -> ServiceStatistics {
    ServiceStatistics::from_status(Some(Budget {
        used: None,
        limit: None,
        ..read_budget(service)
    }))
}

/// Like [`take_snapshot`], under the Reader role.
pub fn take_reader_snapshot(service: &SimulatedService) -> Snapshot {
    Snapshot {
        statistics: Some(read_reader_statistics(service)),
        ..take_snapshot(service)
    }
}
