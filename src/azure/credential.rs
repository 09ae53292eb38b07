//! Requests one access token from Entra ID.

use std::sync::Arc;
use std::time::Duration;

use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::error::{Error, ErrorKind as AzureErrorKind};
use azure_core::http::policies::{Policy, PolicyResult};
use azure_core::http::{
    ClientMethodOptions, ClientOptions, Context, Request, RetryOptions, Transport,
};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
};
use serde_json::Value;

use super::process_group::ProcessGroupExecutor;
use super::transport::Route;
use crate::config::{Credential, Identity};
use crate::format::format_error_chain;
use crate::model::{ErrorKind, RequestError};
use crate::secret::Secret;
use crate::time::Time;

/// The Azure CLI can take seconds to start.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(15);
/// The CLI is also the fallback when no other credential is configured, as in a pod without an identity.
const CLI_NOT_FOUND_MESSAGE: &str = "`az` is not installed. Inside Azure, set up workload identity, or set credential = \
    \"managed_identity\"";

#[derive(Debug)]
struct FederatedToken(Secret);

#[async_trait::async_trait]
impl ClientAssertion for FederatedToken {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.0.expose().to_owned())
    }
}

/// Converts an error response into an error with its status and the provider's message.
/// azure_identity drops both if the body is not JSON or contains an escape sequence, and replaces a
/// managed identity endpoint's message with a generic one.
///
/// Its virtual machine credential also ignores `RetryOptions` and retries for 72 s, so that
/// `TOKEN_TIMEOUT` would hide the cause. It does not retry the errors that this policy returns.
#[derive(Debug)]
struct ErrorResponsePolicy;

#[async_trait::async_trait]
impl Policy for ErrorResponsePolicy {
    async fn send(
        &self,
        context: &Context,
        request: &mut Request,
        next: &[Arc<dyn Policy>],
    ) -> PolicyResult {
        let response = next[0]
            .send(context, request, &next[1..])
            .await
            .map_err(|error| TokenError {
                message: format_error_chain(&error),
                is_permanent: false,
            })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: Value =
            serde_json::from_slice(&response.into_body().collect().await.unwrap_or_default())
                .unwrap_or_default();
        let message = body["error_description"]
            .as_str()
            .or(body["message"].as_str());
        let message = message
            .map(|message| format!(": {message}"))
            .unwrap_or_default();
        let status = u16::from(status);
        let error = TokenError {
            message: format!("HTTP {status}{message}"),
            is_permanent: matches!(status, 400 | 401 | 403),
        };
        Err(error.into())
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
struct TokenError {
    message: String,
    /// Whether a retry cannot succeed without operator action.
    is_permanent: bool,
}

impl From<TokenError> for Error {
    fn from(error: TokenError) -> Self {
        Self::new(AzureErrorKind::Credential, error)
    }
}

impl From<Error> for TokenError {
    fn from(error: Error) -> Self {
        // The outermost error only adds the name of the library's type and a link for Rust programmers.
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        let own_error =
            causes.find_map(|cause| cause.downcast_ref::<Error>()?.downcast_ref::<Self>());
        if let Some(own_error) = own_error {
            return own_error.clone();
        }
        let message = format_error_chain(cause);
        if message.contains("found on PATH") {
            return Self {
                message: CLI_NOT_FOUND_MESSAGE.into(),
                is_permanent: true,
            };
        }
        Self {
            is_permanent: message.contains("az login"),
            message,
        }
    }
}

pub struct AccessToken {
    pub secret: Secret,
    pub expires_at: Time,
}

/// Builds a new credential on every call to bypass azure_identity's caches, which keep a token
/// until five minutes before it expires and a rotated federated token for ten minutes.
pub async fn fetch_token(identity: &Identity, scope: &str) -> Result<AccessToken, RequestError> {
    let create_error = |detail: &str| {
        let label = identity.credential.label();
        RequestError::new(ErrorKind::Identity, format!("{label}: {detail}"))
    };
    // The secret that is sent to Entra ID, and that its error messages may quote.
    let client_secret = match &identity.credential {
        Credential::Workload { token_file, .. } => {
            let token = Secret::load_file(token_file).await;
            Some(token.map_err(|error| create_error(&error.to_string()).into_permanent())?)
        }
        Credential::ClientSecret { secret, .. } => Some(secret.clone()),
        Credential::Managed { .. } | Credential::AzureCli { .. } => None,
    };
    let client_options = build_client_options(identity, build_transport(identity)?);
    let request = async {
        let credential = build_credential(identity, client_secret.clone(), client_options)?;
        credential.get_token(&[scope], None).await
    };
    let token = match tokio::time::timeout(TOKEN_TIMEOUT, request).await {
        Ok(Ok(token)) => token,
        Ok(Err(error)) => {
            let TokenError {
                message,
                is_permanent,
            } = error.into();
            let mut detail = message.split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(secret) = &client_secret {
                detail = secret.redact(&detail);
            }
            let error = create_error(&detail);
            return Err(if is_permanent {
                error.into_permanent()
            } else {
                error
            });
        }
        Err(_) => {
            let seconds = TOKEN_TIMEOUT.as_secs();
            return Err(create_error(&format!("timed out after {seconds}s")));
        }
    };
    let secret = Secret::new(token.token.secret())
        .map_err(|error| create_error(&format!("the token {error}")))?;
    let expires_at = Time::from_unix_seconds(token.expires_on.unix_timestamp_nanos() as f64 / 1e9);
    Ok(AccessToken { secret, expires_at })
}

fn build_transport(identity: &Identity) -> Result<Transport, RequestError> {
    let route = match identity.credential {
        // The metadata address is link-local: a proxy would get a token for its own identity.
        Credential::Managed { .. } => Route::Direct,
        _ => Route::from_endpoint(&identity.authority),
    };
    Ok(Transport::new(Arc::new(route.get_client()?)))
}

fn build_client_options(identity: &Identity, transport: Transport) -> ClientOptions {
    let mut cloud = CustomConfiguration::default();
    cloud.authority_host = identity.authority.to_string();
    ClientOptions {
        transport: Some(transport),
        cloud: Some(Arc::new(cloud.into())),
        // The next poll is the retry.
        retry: RetryOptions::none(),
        per_try_policies: vec![Arc::new(ErrorResponsePolicy)],
        ..ClientOptions::default()
    }
}

fn build_credential(
    identity: &Identity,
    client_secret: Option<Secret>,
    client_options: ClientOptions,
) -> azure_core::Result<Arc<dyn TokenCredential>> {
    Ok(match identity.credential.clone() {
        Credential::Workload {
            tenant_id,
            client_id,
            ..
        } => {
            let assertion = FederatedToken(client_secret.expect("fetch_token read the token file"));
            let options = ClientAssertionCredentialOptions { client_options };
            ClientAssertionCredential::new(tenant_id, client_id, assertion, Some(options))?
        }
        Credential::ClientSecret {
            tenant_id,
            client_id,
            secret,
        } => {
            let options = ClientSecretCredentialOptions { client_options };
            ClientSecretCredential::new(
                &tenant_id,
                client_id,
                secret.expose().to_owned().into(),
                Some(options),
            )?
        }
        Credential::Managed { client_id } => {
            let user_assigned_id = client_id.map(UserAssignedId::ClientId);
            ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id,
                client_options,
            }))?
        }
        Credential::AzureCli { tenant_id } => {
            AzureCliCredential::new(Some(AzureCliCredentialOptions {
                tenant_id,
                executor: Some(Arc::new(ProcessGroupExecutor)),
                ..Default::default()
            }))?
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use azure_core::http::headers::Headers;
    use azure_core::http::{AsyncRawResponse, HttpClient, StatusCode};

    use super::*;
    use crate::config::Cloud;

    /// Opens no connection. Without a `status`, it fails as an unreachable host does.
    #[derive(Debug)]
    struct MockHttpClient {
        status: Option<StatusCode>,
        request_count: AtomicUsize,
    }

    #[async_trait::async_trait]
    impl HttpClient for MockHttpClient {
        async fn execute_request(&self, _: &Request) -> azure_core::Result<AsyncRawResponse> {
            self.request_count.fetch_add(1, Ordering::Relaxed);
            let unreachable =
                || Error::with_message(AzureErrorKind::Connection, "no route to host");
            let status = self.status.ok_or_else(unreachable)?;
            let body = r#"{"error_description": "mock cause"}"#;
            Ok(AsyncRawResponse::from_bytes(status, Headers::new(), body))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn managed_identity_reports_first_error_without_retrying() {
        let identity = Identity {
            credential: Credential::Managed { client_id: None },
            cloud: Cloud::default(),
            authority: "https://localhost".parse().unwrap(),
            unused_key_hint: None,
        };
        for (status, expected_message, is_permanent) in [
            (None, "no route to host", false),
            (Some(StatusCode::Gone), "HTTP 410: mock cause", false),
            (
                Some(StatusCode::InternalServerError),
                "HTTP 500: mock cause",
                false,
            ),
            (Some(StatusCode::BadRequest), "HTTP 400: mock cause", true),
        ] {
            let client = Arc::new(MockHttpClient {
                status,
                request_count: AtomicUsize::new(0),
            });
            let options = build_client_options(&identity, Transport::new(client.clone()));
            let credential = build_credential(&identity, None, options).unwrap();
            let result = credential
                .get_token(&[identity.cloud.search_scope], None)
                .await;
            let error = TokenError::from(result.unwrap_err());
            assert!(error.message.contains(expected_message), "{error:?}");
            assert_eq!(error.is_permanent, is_permanent, "{error:?}");
            assert_eq!(client.request_count.load(Ordering::Relaxed), 1, "{error:?}");
        }
    }
}
