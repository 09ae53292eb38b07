//! Keeps each service's snapshot current with few requests.
//!
//! [`Poller`] selects the next request and applies each response. It does no I/O, so a test can simulate a day in
//! milliseconds. It coordinates components that own their state and return events: `QuotaPoll`, `Listing`,
//! `StatusQueue` and `Expiry`. A [`PollTask`] runs a poller against Azure, and the [`Supervisor`] runs one task per
//! service.

mod expiry;
#[cfg(test)]
mod fixtures;
mod interval;
mod listing;
mod poller;
mod quota_poll;
mod rate_limiter;
mod read_schedule;
mod reconcile;
mod recorder;
mod restore;
mod statistics;
mod status_queue;
mod supervisor;
mod task;

pub use poller::{Poller, Step};
pub use rate_limiter::RequestPurpose;
pub use recorder::Recorder;
pub use supervisor::{Fleet, ReloadStats, Supervisor};
pub use task::{PollTask, ServiceHandle};
