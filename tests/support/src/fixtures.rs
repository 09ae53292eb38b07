//! Small simulated services on a fixed date.

use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions};
use azure_search_exporter::time::{HOUR, Time};

/// Hours after 00:00 UTC on a Wednesday.
pub fn time_at_hour(hours: f64) -> Time {
    "2027-03-10T00:00:00Z".parse::<Time>().unwrap() + hours * HOUR
}

pub fn build_service(
    options: SimulatorOptions,
    start_hour: f64,
    specs: impl IntoIterator<Item = IndexerSpec>,
) -> SimulatedService {
    SimulatedService::new(options, 1, time_at_hour(start_hour), specs)
}

/// At 12:30. `large` runs for 20 minutes each hour and `small` for 10: 6.5 hours so far, and 12 by midnight.
pub fn build_two_tenant_service(options: SimulatorOptions) -> SimulatedService {
    build_service(
        options,
        12.5,
        [("large", 1_200.0), ("small", 600.0)]
            .map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds)),
    )
}
