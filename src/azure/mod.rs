//! Authenticated requests to Azure. No other module sees Azure's JSON.

mod auth;
mod classify;
mod client;
mod credential;
pub mod decode;
mod discovery;
mod pagination;
mod process_group;
mod request;
mod token_cache;
mod transport;
pub mod update;

pub use client::Client;
pub use discovery::{DiscoveryResult, Inventory, discover_services};
pub use pagination::PaginationGuard;
pub use request::{
    ApiResponse, IndexerPage, Operation, Request, RequestOutcome, RequestSummary, StatusResponse,
    should_retry,
};
pub use token_cache::TokenCache;

/// Bounds memory use. S3 HD allows 3,000 indexes and has no limit on indexers.
pub const MAX_INDEXERS: usize = 20_000;
