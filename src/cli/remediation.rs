//! Advice for `check` that depends on the settings, so that it mentions only those in use.

use crate::config::{Cloud, Credential, Environment, Service, ServiceOptions, Settings};
use crate::model::ErrorKind;

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

pub fn describe_remediation(kind: ErrorKind, service: &Service, settings: &Settings) -> String {
    if let (ErrorKind::Identity, Some(identity)) = (kind, &settings.identity) {
        return describe_credential_remediation(&identity.credential).into();
    }
    let is_gateway = service.endpoint.has_path_prefix()
        || (Cloud::from_endpoint(&service.endpoint).is_none() && !service.endpoint.is_loopback());
    let addition = match kind {
        ErrorKind::Dns | ErrorKind::Connect | ErrorKind::Tls | ErrorKind::Timeout
            if !service.endpoint.is_loopback() =>
        {
            find_proxy_variable().map(|variable| format!("{variable} is set, so the proxy may be the cause."))
        }
        ErrorKind::Rejected | ErrorKind::ApiVersion if has_custom_api_version(service) => {
            Some("api_version is set: remove it to use the default.".into())
        }
        _ if is_gateway && (kind.is_auth_error() || kind == ErrorKind::NotFound) => Some(
            "If the endpoint is a gateway, check its path prefix, and that it forwards this request \
             with the api-key or Authorization header and needs no key of its own."
                .into(),
        ),
        _ => None,
    };
    match addition {
        Some(addition) => format!("{} {addition}", kind.remediation()),
        None => kind.remediation().into(),
    }
}

pub fn describe_unreported_runtime(service: &Service) -> &'static str {
    if has_custom_api_version(service) {
        "Remove api_version to use the default, or set a preview version that has it."
    } else {
        "Only Serverless and S3 HD services have a runtime quota. If this is one, check for a gateway \
         that changes the request or the response."
    }
}

fn describe_credential_remediation(credential: &Credential) -> &'static str {
    match credential {
        Credential::Workload { .. } => {
            "Check AZURE_CLIENT_ID and AZURE_TENANT_ID, and that the identity has a federated \
             credential for this service account."
        }
        Credential::ClientSecret { .. } => {
            "Check AZURE_CLIENT_ID and AZURE_TENANT_ID, and that AZURE_CLIENT_SECRET is the secret's \
             value, not its ID, and has not expired."
        }
        Credential::Managed { .. } => "Check that this host has the managed identity assigned.",
        Credential::AzureCli { .. } => {
            "Install the Azure CLI and run `az login`, or set up another credential or an API key."
        }
    }
}

fn has_custom_api_version(service: &Service) -> bool {
    service.options.api_version != ServiceOptions::default().api_version
}

fn find_proxy_variable() -> Option<&'static str> {
    let env = Environment::from_process();
    PROXY_VARIABLES
        .into_iter()
        .find(|name| env.get(name).is_some())
}
