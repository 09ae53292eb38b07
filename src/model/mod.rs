//! The data model of one search service: its quota, indexers and runs, and which values are valid at a given time.

mod attribution;
mod baseline;
mod error;
mod exhaustion;
mod indexer;
mod last_success;
mod limit;
mod quota;
mod run;
mod run_error;
mod slots;
mod snapshot;
mod usage_history;

pub use attribution::compute_rounding_tolerance;
pub use baseline::{BaselineBuilder, IndexerBaseline, IndexerBaselines, IndexerDayUsage};
pub use error::{ErrorKind, RequestError};
pub use exhaustion::{ExhaustionPeriods, RESET_GRACE_SECONDS};
pub use indexer::{Indexer, IndexerDefinition, IndexerStatus, IndexerUsage, Schedule};
pub use last_success::LastSuccesses;
pub use limit::{FORMER_LIMIT_SECONDS, LimitEvidence, PUBLISHED_LIMIT_SECONDS};
pub use quota::{
    Budget, QuotaObservations, QuotaSupport, ResourceCounter, ServiceStatistics, StatisticsSource,
    Window,
};
pub use run::{HISTORY_LENGTH, MAX_RUN_SECONDS, Run, RunOutcome, START_TOLERANCE_SECONDS};
pub use run_error::RunErrorClass;
pub use slots::Slots;
pub use snapshot::Snapshot;
pub use usage_history::{
    HOURS_PER_DAY, QUARTERS_PER_HOUR, UsageDay, UsageHistory, UsageHour, UsagePrediction,
};
