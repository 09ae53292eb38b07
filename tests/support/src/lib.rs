//! Fixtures, mock servers and process wrappers shared by the tests and benchmarks.

pub mod browser;
pub mod callers;
pub mod entra;
pub mod exporter;
pub mod fault_proxy;
pub mod fault_server;
pub mod fixtures;
pub mod guard_harness;
pub mod history;
pub mod plans;
pub mod poller_harness;
pub mod prometheus;
pub mod recorded_metrics;
pub mod resource_manager;
pub mod scrape;
pub mod snapshots;
pub mod traces;
pub mod tunnels;
pub mod volume;
pub mod write_faults;
