//! Authentication and authorization.

use std::collections::HashMap;

use hyper::{Method, Request, StatusCode};

use super::{ErrorResponse, KNOWLEDGE_SOURCES_PATH, STATISTICS_PATH, get_header};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Full,
    /// May list indexers and read their status, but not the statistics.
    Reader,
    /// A custom role that may only read and write indexers.
    IndexerWriter,
    /// A valid identity with no role on this service.
    None,
}

impl Role {
    pub(super) fn authorize_request(
        self,
        method: &Method,
        path: &str,
    ) -> Result<(), ErrorResponse> {
        let is_allowed = match self {
            Self::Full => true,
            Self::Reader => method == Method::GET && path != STATISTICS_PATH,
            Self::IndexerWriter => ![STATISTICS_PATH, KNOWLEDGE_SOURCES_PATH].contains(&path),
            Self::None => false,
        };
        if is_allowed {
            Ok(())
        } else {
            Err(ErrorResponse::forbidden("Authorization failed."))
        }
    }
}

#[derive(Clone, Debug)]
pub struct AccessControl {
    /// Azure's keys are always [`Role::Full`]. Another role lets a test act as a Reader with no token server.
    pub keys: HashMap<String, Role>,
    pub tokens: HashMap<String, Role>,
    /// Whether bearer tokens are accepted. If false, only keys are.
    pub role_access: bool,
    /// Whether the firewall rejects every request.
    pub firewall: bool,
}

impl Default for AccessControl {
    fn default() -> Self {
        let keys = [
            (Self::KEY.into(), Role::Full),
            (Self::READER_KEY.into(), Role::Reader),
            (Self::WRITER_KEY.into(), Role::IndexerWriter),
        ]
        .into();
        Self {
            keys,
            tokens: HashMap::new(),
            role_access: true,
            firewall: false,
        }
    }
}

impl AccessControl {
    /// These keys are accepted by default.
    pub const KEY: &str = "simulated-admin-key";
    pub const READER_KEY: &str = "simulated-reader-key";
    pub const WRITER_KEY: &str = "simulated-writer-key";

    pub(super) fn authenticate_request<B>(
        &self,
        request: &Request<B>,
    ) -> Result<Role, ErrorResponse> {
        if self.firewall {
            return Err(ErrorResponse::forbidden(
                "Request is denied as the source is not allowed by applicable rules.",
            ));
        }
        if let Some(key) = get_header(request, "api-key") {
            return self.keys.get(key).copied().ok_or_else(|| {
                ErrorResponse::forbidden(
                    "The given API key doesn't match the service's primary or secondary key.",
                )
            });
        }
        let token =
            get_header(request, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let role = token
            .filter(|_| self.role_access)
            .and_then(|token| self.tokens.get(token));
        role.copied()
            .ok_or(ErrorResponse::without_body(StatusCode::UNAUTHORIZED))
    }
}
