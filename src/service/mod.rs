//! The state that a poller publishes for one service, and what may be derived from it.

pub mod admission;
mod conditions;
mod excess;
mod guard_state;
mod request_stats;
mod risk_debounce;
mod state;
mod tenants;
mod view;

pub use conditions::{ConditionSet, IndexerCondition};
pub use guard_state::{
    GuardAction, GuardInactiveReason, GuardState, GuardWriteFailure, GuardWriteOutcome,
    PostponedIndexer,
};
pub use request_stats::{DURATION_BOUNDS, RequestStats};
pub use risk_debounce::{DebouncedRisk, RiskDebounce};
pub use state::{PollHealth, PollStage, ServiceState};
pub use tenants::{MAX_TENANTS, OVERFLOW_TENANT, TenantUsage};
pub use view::ServiceView;
