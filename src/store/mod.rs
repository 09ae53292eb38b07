//! The history store: one SQLite file, accessed on its own thread. No SQL leaves this module.
//!
//! Saving is idempotent, so a repeated save and a second process count nothing twice. `schema_v1.sql` describes the
//! tables.

mod attribution;
mod baselines;
mod daily_usage;
mod database;
mod directory;
mod error;
mod handle;
mod indexers;
mod journal;
mod maintenance;
mod packing;
mod reservations;
mod schema;
mod service_days;
mod services;
mod statuses;
mod stored_service;
mod usage;

pub use daily_usage::UsageTotals;
pub use database::Verification;
pub use error::{StateDirectoryError, StoreError, StoreErrorKind};
pub use handle::Store;
pub use journal::{ChangeKind, ChangeRequest, JournalEntry};
pub use reservations::{ReservationChanges, ReservationRecord};
pub use stored_service::{Retention, ServiceUpdate, StoredService};
pub use usage::{IndexerTotals, ServiceUsage};
