//! `apply`, `undo` and the guard: the only code that writes to Azure. `docs/protect.md` describes them.
//!
//! Every write goes through a [`ScheduleWriter`], which journals it first. [`decide_guard_actions`] does no I/O, so a
//! backtest can drive it; [`run_guards`] runs it for each polled service.

mod decision;
mod error;
mod guard;
mod ineffective;
mod restoration;
mod saved_plan;
mod writer;

pub use decision::{GuardDecision, GuardRecord, decide_guard_actions};
pub use error::ChangeError;
pub use guard::run_guards;
pub use ineffective::list_ineffective_indexers;
pub use restoration::{Restoration, RestorationStep, list_restorations};
pub use saved_plan::{MAX_SAVED_PLAN_BYTES, SavedPlan, SavedPlanError, parse_saved_plans};
pub use writer::{ScheduleWriter, WriteOutcome};
