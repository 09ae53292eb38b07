//! Selects the Entra ID credential and the Azure cloud.

use std::path::PathBuf;

use strum::{EnumString, VariantArray, VariantNames};

use super::parse::{parse_enum, parse_non_empty};
use super::reader::TableReader;
use super::{Endpoint, Environment, Service};
use crate::secret::Secret;

const AUTHORITY_VARIABLE: &str = "AZURE_AUTHORITY_HOST";
const TENANT_ID_VARIABLE: &str = "AZURE_TENANT_ID";
const CLIENT_ID_VARIABLE: &str = "AZURE_CLIENT_ID";
const CLIENT_SECRET_VARIABLE: &str = "AZURE_CLIENT_SECRET";
const TOKEN_FILE_VARIABLE: &str = "AZURE_FEDERATED_TOKEN_FILE";

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub credential: Credential,
    pub cloud: Cloud,
    pub authority: Endpoint,
    /// Names a variable that holds an API key but is not read. Sign-in and access errors repeat it.
    pub unused_key_hint: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Credential {
    Workload {
        tenant_id: String,
        client_id: String,
        token_file: PathBuf,
    },
    Managed {
        client_id: Option<String>,
    },
    ClientSecret {
        tenant_id: String,
        client_id: String,
        secret: Secret,
    },
    AzureCli {
        tenant_id: Option<String>,
    },
}

impl Credential {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Workload { .. } => "workload identity",
            Self::Managed { client_id: None } => "system-assigned managed identity",
            Self::Managed { client_id: Some(_) } => "user-assigned managed identity",
            Self::ClientSecret { .. } => "client secret",
            Self::AzureCli { .. } => "Azure CLI",
        }
    }
}

/// The host names and token scopes of one Azure cloud.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cloud {
    pub host_suffix: &'static str,
    pub search_scope: &'static str,
    pub resource_manager: &'static str,
    authority: &'static str,
}

impl Cloud {
    pub fn from_endpoint(endpoint: &Endpoint) -> Option<Self> {
        Self::from_host(endpoint.host())
    }

    pub(super) fn from_host(host: &str) -> Option<Self> {
        let host = host.strip_suffix('.').unwrap_or(host);
        Self::iter().find(|cloud| host.ends_with(cloud.host_suffix))
    }

    fn from_authority(authority: &str) -> Option<Self> {
        let authority = authority.parse::<Endpoint>().ok()?.into_origin();
        Self::iter().find(|cloud| cloud.authority.parse().as_ref() == Ok(&authority))
    }

    pub(super) fn iter() -> impl Iterator<Item = Self> {
        <CloudName as VariantArray>::VARIANTS
            .iter()
            .map(|&name| name.into())
    }
}

impl Default for Cloud {
    fn default() -> Self {
        PUBLIC
    }
}

const PUBLIC: Cloud = Cloud {
    host_suffix: ".search.windows.net",
    search_scope: "https://search.azure.com/.default",
    resource_manager: "https://management.azure.com",
    authority: "https://login.microsoftonline.com",
};
const US_GOVERNMENT: Cloud = Cloud {
    host_suffix: ".search.azure.us",
    search_scope: "https://search.azure.us/.default",
    resource_manager: "https://management.usgovcloudapi.net",
    authority: "https://login.microsoftonline.us",
};
const CHINA: Cloud = Cloud {
    host_suffix: ".search.azure.cn",
    search_scope: "https://search.azure.cn/.default",
    resource_manager: "https://management.chinacloudapi.cn",
    authority: "https://login.chinacloudapi.cn",
};

/// The values of the `cloud` setting.
#[derive(Clone, Copy, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
enum CloudName {
    Public,
    UsGovernment,
    China,
}

impl From<CloudName> for Cloud {
    fn from(name: CloudName) -> Self {
        match name {
            CloudName::Public => PUBLIC,
            CloudName::UsGovernment => US_GOVERNMENT,
            CloudName::China => CHINA,
        }
    }
}

/// The values of the `credential` setting.
#[derive(Clone, Copy, Default, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
enum CredentialKind {
    #[default]
    Auto,
    WorkloadIdentity,
    ManagedIdentity,
    ClientSecret,
    AzureCli,
}

/// The top-level keys that concern the identity.
pub(super) struct IdentityOptions {
    credential: CredentialKind,
    cloud: Option<CloudName>,
    client_id: Option<String>,
}

impl IdentityOptions {
    pub(super) fn from_table(table: &mut TableReader) -> Self {
        Self {
            credential: table
                .read_value("credential", parse_enum)
                .unwrap_or_default(),
            cloud: table.read_value("cloud", parse_enum),
            client_id: table.read_value("client_id", parse_non_empty),
        }
    }
}

/// Combines `options` with the environment. `services` are those that authenticate with Entra ID.
pub(super) fn resolve_identity(
    table: &TableReader,
    env: &Environment,
    options: IdentityOptions,
    services: &[&Service],
) -> Option<Identity> {
    let infer_cloud = |service: &&Service| Cloud::from_endpoint(&service.endpoint);
    let cloud = options
        .cloud
        .map(Cloud::from)
        .or_else(|| services.iter().find_map(infer_cloud))
        // Workload identity sets the authority to the cluster's cloud. If all services are
        // discovered, nothing else identifies the cloud.
        .or_else(|| Cloud::from_authority(env.get(AUTHORITY_VARIABLE)?))
        .unwrap_or_default();
    for service in services {
        if infer_cloud(service).is_some_and(|service_cloud| service_cloud != cloud) {
            let name = &service.name;
            let message = format!("{name} is in another cloud; one process signs in to one cloud");
            table.report_error("cloud", message);
        }
    }
    let authority = resolve_authority(table, env, cloud);
    let credential = resolve_credential(table, env, options.credential, options.client_id);
    Some(Identity {
        credential: credential?,
        cloud,
        authority: authority?,
        unused_key_hint: None,
    })
}

fn resolve_authority(table: &TableReader, env: &Environment, cloud: Cloud) -> Option<Endpoint> {
    let url = env.get(AUTHORITY_VARIABLE).unwrap_or(cloud.authority);
    match url.parse::<Endpoint>() {
        Ok(authority) if authority.url().scheme() == "https" => Some(authority.into_origin()),
        _ => {
            let message = format!("must be an https URL such as {}", cloud.authority);
            table.report_error(AUTHORITY_VARIABLE, message);
            None
        }
    }
}

/// Selects the credential for `credential = "auto"`. Never returns `Auto`.
fn detect_credential_kind(env: &Environment) -> CredentialKind {
    let is_set = |name| env.get(name).is_some();
    if is_set(TOKEN_FILE_VARIABLE) {
        CredentialKind::WorkloadIdentity
    } else if is_set(CLIENT_SECRET_VARIABLE) {
        CredentialKind::ClientSecret
    } else if is_set("IDENTITY_ENDPOINT") && is_set("IDENTITY_HEADER") {
        // With both variables, azure_identity calls that endpoint. Without them it calls the
        // instance metadata address, which only an explicit setting may select.
        CredentialKind::ManagedIdentity
    } else {
        CredentialKind::AzureCli
    }
}

fn resolve_credential(
    table: &TableReader,
    env: &Environment,
    kind: CredentialKind,
    client_id: Option<String>,
) -> Option<Credential> {
    let get_optional = |name| env.get(name).map(str::to_owned);
    let get_required = |name| {
        let value = get_optional(name).ok_or("is not set, and the selected credential requires it");
        table.ok_or_report(name, value)
    };
    // `?` is applied after all lookups, so that every missing variable is reported.
    match kind {
        CredentialKind::Auto => {
            resolve_credential(table, env, detect_credential_kind(env), client_id)
        }
        CredentialKind::WorkloadIdentity => {
            let tenant_id = get_required(TENANT_ID_VARIABLE);
            let client_id = client_id.or_else(|| get_required(CLIENT_ID_VARIABLE));
            let token_file = get_required(TOKEN_FILE_VARIABLE);
            Some(Credential::Workload {
                tenant_id: tenant_id?,
                client_id: client_id?,
                token_file: token_file?.into(),
            })
        }
        CredentialKind::ClientSecret => {
            let tenant_id = get_required(TENANT_ID_VARIABLE);
            let client_id = client_id.or_else(|| get_required(CLIENT_ID_VARIABLE));
            let secret = get_required(CLIENT_SECRET_VARIABLE);
            Some(Credential::ClientSecret {
                tenant_id: tenant_id?,
                client_id: client_id?,
                secret: table.ok_or_report(CLIENT_SECRET_VARIABLE, Secret::new(&secret?))?,
            })
        }
        CredentialKind::ManagedIdentity => Some(Credential::Managed {
            client_id: client_id.or_else(|| get_optional(CLIENT_ID_VARIABLE)),
        }),
        CredentialKind::AzureCli => {
            if client_id.is_some() {
                table.report_error(
                    "client_id",
                    "does not apply to the Azure CLI, the selected credential; for a \
                     user-assigned identity, set credential = \"managed_identity\"",
                );
            }
            Some(Credential::AzureCli {
                tenant_id: get_optional(TENANT_ID_VARIABLE),
            })
        }
    }
}
