//! What-if questions about capacity. `docs/capacity.md` describes the model.

mod load;
mod rebalance;
mod reindex;
mod tenants;

pub use load::{LoadSummary, ServiceLoad};
pub use rebalance::{RebalanceScenario, ServiceBalance, TenantMove, evaluate_rebalance};
pub use reindex::{MAX_REINDEX_DAYS, ReindexScenario, evaluate_reindex};
pub use tenants::{TenantScenario, evaluate_new_tenants};

use crate::format::escape_control_characters;

/// A load fits if it exhausts the quota with at most this probability.
pub const MAX_FIT_PROBABILITY: f64 = 0.1;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ScenarioError {
    #[error("this tier has no runtime quota")]
    NoQuota,
    #[error("the daily limit is unknown; run `plan` for the cause")]
    UnknownLimit,
    #[error("too much of the daily cost has no run history; run `plan` for the indexers")]
    UnknownCost,
    #[error("there is no forecast for today; run `status` for the cause")]
    NoForecast,
    #[error("no tenant has an active indexer to take as the model for a new one")]
    NoTenants,
    #[error(
        "no tenant named {} has an active indexer; check --like and tenant_pattern",
        escape_control_characters(.0)
    )]
    UnknownTenant(String),
    #[error("no indexer matches the --reindex pattern; `status --json` lists their names")]
    NoMatchingIndexer,
    #[error(
        "the run histories of {unknown_count} of {matched_count} matching indexers hold no full reindex, so its \
         duration is unknown; give it with --seconds-per-indexer"
    )]
    UnknownReindexDuration {
        unknown_count: usize,
        matched_count: usize,
    },
}
