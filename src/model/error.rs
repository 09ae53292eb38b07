//! The classification of failed requests, with a remediation for each kind.

use strum::{IntoStaticStr, VariantArray};

use crate::format;

/// Bounds the size of a log line, because a detail can quote a response body.
const MAX_DETAIL_CHARS: usize = 600;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}: {detail}", kind.label())]
pub struct RequestError {
    pub kind: ErrorKind,
    /// A description of the failure, truncated and with control characters escaped, so it is safe to print.
    pub detail: String,
    /// Set where the kind alone does not show that the error is permanent.
    is_marked_permanent: bool,
}

impl RequestError {
    pub fn new(kind: ErrorKind, detail: impl AsRef<str>) -> Self {
        let detail: String = detail.as_ref().chars().take(MAX_DETAIL_CHARS).collect();
        Self {
            kind,
            detail: format::escape_control_characters(&detail),
            is_marked_permanent: false,
        }
    }

    pub fn into_permanent(self) -> Self {
        Self {
            is_marked_permanent: true,
            ..self
        }
    }

    /// Rewrites the detail, and keeps the classification.
    pub fn map_detail(self, rewrite: impl FnOnce(&str) -> String) -> Self {
        let Self { detail, .. } = Self::new(self.kind, rewrite(&self.detail));
        Self { detail, ..self }
    }

    /// Whether the error needs operator action, so that waiting cannot help.
    pub fn is_permanent(&self) -> bool {
        use ErrorKind::{ApiVersion, Firewall, NotFound, Redirect, Rejected, RoleAccessDisabled};
        self.is_marked_permanent
            || self.kind.is_auth_error()
            || matches!(
                self.kind,
                ApiVersion | Firewall | NotFound | Redirect | Rejected | RoleAccessDisabled
            )
    }
}

/// The snake-case variant names are released values of the `reason` and `outcome` labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    Dns,
    Connect,
    Tls,
    Timeout,
    KeyFile,
    Identity,
    WrongKey,
    Firewall,
    RoleAccessDisabled,
    Unauthorized,
    Forbidden,
    NotFound,
    ApiVersion,
    Throttled,
    ServerError,
    Redirect,
    #[strum(serialize = "bad_answer")]
    BadResponse,
    TooLarge,
    Rejected,
}

impl ErrorKind {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name used in metric labels, logs and JSON.
    pub fn label(self) -> &'static str {
        self.into()
    }

    /// What the operator should do about this error from a search service.
    pub fn remediation(self) -> &'static str {
        match self {
            Self::Dns => {
                "The host name does not resolve. Check the endpoint's spelling and, for a private endpoint, \
                 the private DNS zone."
            }
            Self::Connect => {
                "The connection failed or was reset. Check the endpoint's port, outbound network rules \
                 and any proxy."
            }
            Self::Tls => {
                "TLS failed. Install the system's CA certificates; behind a proxy that inspects TLS, point \
                 SSL_CERT_FILE at its CA."
            }
            Self::Timeout => {
                "The request timed out before the response was complete. Check for a firewall that \
                 drops packets, or raise request_timeout."
            }
            Self::KeyFile => {
                "Put the admin key, and nothing else, in the key file, and let this process read it."
            }
            Self::Identity => {
                "Entra ID issued no token. Check the AZURE_* variables and the federated credential, \
                 run `az login` on a laptop, or set an API key."
            }
            Self::WrongKey => {
                "The service does not accept this API key. Use one of its admin keys; a query key is \
                 not enough, and key authentication must be enabled."
            }
            Self::Firewall => {
                "The service's firewall blocks this address. Allow it in the service's network rules \
                 or its network security perimeter, or use a private endpoint."
            }
            Self::RoleAccessDisabled => {
                "The service accepts only keys. Enable role-based access: `az search service \
                 update --name NAME --resource-group GROUP --auth-options aadOrApiKey \
                 --aad-auth-failure-mode http401WithBearerChallenge`."
            }
            Self::Unauthorized => {
                "The token was not accepted. Most often role-based access is disabled: under \
                 Settings, Keys, choose Both or Role-based. Otherwise check that the identity is in the \
                 service's tenant and cloud."
            }
            Self::Forbidden => {
                "The identity lacks a role. Assign it Reader on the service, and allow ten minutes \
                 for the assignment to propagate. If it has the role, check under Settings, Keys, that \
                 role-based access is enabled."
            }
            Self::NotFound => {
                "The resource was not found. Check that the endpoint is the search service's URL and \
                 that the requested resource still exists."
            }
            Self::ApiVersion => {
                "Azure does not offer this API version; previews get retired. Set api_version to a \
                 newer preview, or upgrade the exporter."
            }
            Self::Throttled => {
                "Azure is throttling. The exporter reduces its rate automatically; if throttling \
                 persists, lower max_requests_per_second or run fewer replicas."
            }
            Self::ServerError => {
                "Azure returned a server error. If it persists, give Azure support the request id."
            }
            Self::Redirect => {
                "The response redirects to another address, which is never followed. Set the endpoint \
                 to the service's own URL, and check for an intermediate proxy."
            }
            Self::BadResponse => {
                "The response is not in Azure's format. Check the endpoint, and check for an \
                 intermediate proxy or login page."
            }
            Self::TooLarge => {
                "The response exceeds one of the exporter's limits. Check that the endpoint is a \
                 search service."
            }
            Self::Rejected => {
                "Azure, or a gateway in front of it, rejected the request. Its message gives the cause."
            }
        }
    }

    /// The remediation for an error from Resource Manager, which needs other role assignments than a search service.
    pub fn discovery_remediation(self) -> &'static str {
        if self.is_auth_error() {
            "Assign the identity Reader on each subscription or resource group."
        } else {
            self.remediation()
        }
    }

    /// Whether an immediate retry is likely to succeed. Excludes a timeout, which has already used the request's time.
    pub fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::Connect | Self::Throttled | Self::ServerError | Self::KeyFile
        )
    }

    /// Whether the service received a credential and rejected it.
    pub fn is_auth_error(self) -> bool {
        matches!(self, Self::Forbidden | Self::Unauthorized | Self::WrongKey)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_match_released_values() {
        let labels: Vec<_> = ErrorKind::ALL.iter().map(|kind| kind.label()).collect();
        assert_eq!(
            labels.join(" "),
            "dns connect tls timeout key_file identity wrong_key firewall role_access_disabled unauthorized \
             forbidden not_found api_version throttled server_error redirect bad_answer too_large rejected"
        );
    }

    #[test]
    fn display_prints_label_and_escaped_detail() {
        let error = RequestError::new(ErrorKind::NotFound, "HTTP 404\n");
        assert_eq!(error.to_string(), "not_found: HTTP 404\\n");
    }
}
