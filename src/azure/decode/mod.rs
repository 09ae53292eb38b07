//! Decodes Azure's JSON into the model's types. Unused fields are never copied.

mod json;
mod list;
mod resources;
mod run_error;
mod runtime;
mod statistics;
mod status;

pub use list::{decode_indexer_page, decode_schedule};
pub use resources::{Resource, decode_resource_page};
pub use statistics::decode_statistics;
pub use status::decode_status;
use url::Url;

use crate::config::Endpoint;
use crate::model::{ErrorKind, RequestError};

/// Bounds memory, because loop detection stores every link of a listing.
const MAX_LINK_BYTES: usize = 8 << 10;

/// Resolves a pagination link, which must have the origin of `endpoint`.
pub fn resolve_next_link(endpoint: &Endpoint, link: &str) -> Result<Url, RequestError> {
    if link.len() > MAX_LINK_BYTES {
        return Err(json::create_size_limit_error(
            "the next link is longer than the limit of 8 KiB",
        ));
    }
    endpoint.resolve_link(link).ok_or_else(|| {
        RequestError::new(
            ErrorKind::Redirect,
            "the next link points to another origin",
        )
    })
}
