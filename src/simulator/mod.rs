//! A search service on loopback, for `demo`, tests and benchmarks.
//!
//! A [`SimulatedService`] holds the indexers and the quota, [`respond`] renders it as Azure's API
//! would, and a [`Simulator`] adds a clock and a socket. Only `crate::time` is shared with the
//! exporter, so that a decoding bug in one is not hidden by the same bug in the other.

mod api;
mod demo;
mod fleet;
mod indexer;
mod load_profile;
mod options;
mod random;
mod server;
mod service;
mod spec;
mod usage;

pub use api::{AccessControl, Role, SimulatedError, respond, respond_to_put};
pub use demo::build_demo_services;
pub use fleet::{FleetSpec, WorkloadMix};
pub use indexer::{SimulatedIndexer, SimulatedOutcome, SimulatedRun};
pub use load_profile::LoadProfile;
pub use options::{ChargingMode, MidnightAttribution, Rounding, SimulatorOptions, Tier};
pub use random::sample_lognormal;
pub use server::{ReceivedRequest, Server, Simulator};
pub use service::{FinishedRun, SimulatedService};
pub use spec::{FailureMode, IndexerSpec, SimulatedSchedule};
pub use usage::RuntimeCounters;
