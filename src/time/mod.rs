//! Timestamps on Azure's clock, monotonic instants, and the clock that supplies both.

mod clock;
mod suspend;
mod timestamp;

pub use clock::{Clock, ClockReading, Synchronization};
pub use suspend::SuspendDetector;
pub use timestamp::{DAY, HOUR, MINUTE, Time};
/// The monotonic clock. Tokio's type, so that tests can pause it.
pub use tokio::time::Instant;
