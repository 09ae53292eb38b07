//! The services to poll: from `[[services]]`, from a single endpoint, or from `[discovery]`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::name_cache::NameCache;
use super::parse::{
    parse_bool, parse_duration_at_least, parse_endpoint, parse_non_empty, parse_number, parse_path,
};
use super::reader::TableReader;
use super::{
    Endpoint, Environment, GuardOptions, NamePattern, Policies, Policy, TenantPattern, ValueError,
};
use crate::secret::{Secret, may_be_secret};

const DEFAULT_API_VERSION: &str = "2026-08-01-preview";
const MAX_NAME_CHARS: usize = 128;
const DEFAULT_DISCOVERY_INTERVAL: Duration = Duration::from_mins(10);
const MIN_DISCOVERY_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub name: String,
    pub endpoint: Endpoint,
    pub authentication: Authentication,
    pub options: ServiceOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Authentication {
    Key(Secret),
    KeyFile(PathBuf),
    Entra,
}

/// The settings that configured and discovered services have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct ServiceOptions {
    pub api_version: String,
    pub max_requests_per_second: f64,
    pub filter: IndexerFilter,
    pub policies: Policies,
    pub tenant_pattern: Option<TenantPattern>,
    pub guard: GuardOptions,
}

impl ServiceOptions {
    pub fn get_policy(&self, indexer_name: &str) -> Policy {
        self.policies.find_policy(indexer_name).unwrap_or_default()
    }

    /// `None` for an indexer that `filter` hides, so that its tenant reaches no output.
    pub fn get_tenant<'a>(&self, indexer_name: &'a str) -> Option<&'a str> {
        let tenant = self.tenant_pattern.as_ref()?.extract_tenant(indexer_name)?;
        self.filter.includes(indexer_name).then_some(tenant)
    }

    /// Keeps only the policies that apply to the service named `service_name`.
    pub fn narrow_to_service(mut self, service_name: &str) -> Self {
        self.policies = self.policies.narrow_to_service(service_name);
        self
    }
}

impl Default for ServiceOptions {
    fn default() -> Self {
        Self {
            api_version: DEFAULT_API_VERSION.into(),
            max_requests_per_second: 3.0,
            filter: IndexerFilter::default(),
            policies: Policies::default(),
            tenant_pattern: None,
            guard: GuardOptions::default(),
        }
    }
}

/// Selects the indexers whose series are exported.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexerFilter {
    include: Vec<NamePattern>,
    exclude: Vec<NamePattern>,
    cache: NameCache<bool>,
}

impl IndexerFilter {
    pub fn includes(&self, indexer_name: &str) -> bool {
        let matches_any = |patterns| NamePattern::matches_any(patterns, indexer_name);
        let is_included = || {
            (self.include.is_empty() || matches_any(&self.include)) && !matches_any(&self.exclude)
        };
        !self.is_set() || self.cache.get_or_compute(indexer_name, is_included)
    }

    pub fn is_set(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Discovery {
    /// Resource Manager paths: `subscriptions/ID` or `subscriptions/ID/resourceGroups/NAME`.
    pub scopes: Vec<String>,
    /// The names and values of the tags that a service must have.
    pub tags: Vec<(String, String)>,
    /// Whether to include the tiers that have no runtime quota.
    pub all_tiers: bool,
    pub interval: Duration,
    /// Overrides the cloud's Resource Manager endpoint.
    pub endpoint: Option<Endpoint>,
    pub options: ServiceOptions,
}

impl Service {
    /// Names the service after the first label of the host name.
    pub fn new(endpoint: Endpoint, authentication: Authentication) -> Self {
        let name = endpoint
            .host()
            .split('.')
            .next()
            .unwrap_or_default()
            .to_owned();
        Self {
            name,
            endpoint,
            authentication,
            options: ServiceOptions::default(),
        }
    }
}

/// Reads one `[[services]]` table. Without `key_env`, its key is not read.
pub(super) fn read_service(
    mut table: TableReader,
    key_env: Option<&Environment>,
    base_directory: &Path,
    shared_options: &ServiceOptions,
) -> Option<Service> {
    if !table.contains_key("endpoint") {
        table.report_error(
            "endpoint",
            "is missing; give the service's URL, such as https://contoso.search.windows.net",
        );
    }
    if table.contains_key("api_key_file") && table.contains_key("api_key_env") {
        let other_key = "api_key_file";
        table.report_error("api_key_env", ValueError::Conflict { other_key });
    }
    let endpoint = table.read_value("endpoint", parse_endpoint);
    let name = table.read_value("name", parse_service_name);
    let key_file = table.read_value("api_key_file", |text| {
        let path = parse_path(text, base_directory)?;
        key_env.map(|_| validate_key_file(path)).transpose()
    });
    let key = table.read_value("api_key_env", |variable| {
        key_env
            .map(|env| read_key_variable(env, variable))
            .transpose()
    });
    let options = read_service_options(&mut table, shared_options);
    table.reject_unknown_keys();

    let authentication = key_file.or(key).flatten().unwrap_or(Authentication::Entra);
    let service = Service::new(endpoint?, authentication);
    let name = name.unwrap_or(service.name);
    Some(Service {
        options: options.narrow_to_service(&name),
        name,
        ..service
    })
}

/// Builds the service at `endpoint`, with the API key from `key_env`. `source` is the flag
/// or variable that gave `endpoint`.
pub(super) fn build_single_service(
    table: &TableReader,
    source: &str,
    endpoint: &str,
    key_env: Option<&Environment>,
) -> Option<Service> {
    const KEY: &str = "AZURE_SEARCH_API_KEY";
    const KEY_FILE: &str = "AZURE_SEARCH_API_KEY_FILE";
    let endpoint = table.ok_or_report(source, parse_endpoint(endpoint));
    let get_variable = |name| key_env?.get(name);
    let authentication = match (get_variable(KEY), get_variable(KEY_FILE)) {
        (Some(_), Some(_)) => {
            table.report_error(
                KEY,
                ValueError::Conflict {
                    other_key: KEY_FILE,
                },
            );
            None
        }
        (Some(key), None) => table.ok_or_report(KEY, parse_api_key(key)),
        (None, Some(path)) => table.ok_or_report(KEY_FILE, validate_key_file(path.into())),
        (None, None) => Some(Authentication::Entra),
    };
    Some(Service::new(endpoint?, authentication?))
}

/// Reads the `[discovery]` table.
pub(super) fn read_discovery(mut table: TableReader, shared_options: &ServiceOptions) -> Discovery {
    let mut scopes = table.read_list("subscriptions", parse_subscription);
    scopes.extend(table.read_list("resource_groups", parse_resource_group));
    if scopes.is_empty() {
        table.report_error(
            "subscriptions",
            "discovery needs at least one subscription or resource group",
        );
    }
    let discovery = Discovery {
        scopes,
        tags: table.read_map("tags"),
        all_tiers: table.read_value("all_tiers", parse_bool).unwrap_or(false),
        interval: table
            .read_value("interval", |text| {
                parse_duration_at_least(text, MIN_DISCOVERY_INTERVAL)
            })
            .unwrap_or(DEFAULT_DISCOVERY_INTERVAL),
        endpoint: table
            .read_value("endpoint", parse_endpoint)
            .map(Endpoint::into_origin),
        options: read_service_options(&mut table, shared_options),
    };
    table.reject_unknown_keys();
    discovery
}

/// `shared_options` has the defaults and the top-level settings.
fn read_service_options(
    table: &mut TableReader,
    shared_options: &ServiceOptions,
) -> ServiceOptions {
    let defaults = shared_options.clone();
    ServiceOptions {
        max_requests_per_second: table
            .read_value("max_requests_per_second", |text| {
                parse_number(text, 0.01..=100_000.0)
            })
            .unwrap_or(defaults.max_requests_per_second),
        api_version: table
            .read_value("api_version", parse_api_version)
            .unwrap_or(defaults.api_version),
        filter: IndexerFilter {
            include: table.read_list("include", str::parse),
            exclude: table.read_list("exclude", str::parse),
            cache: NameCache::default(),
        },
        ..defaults
    }
}

fn parse_service_name(text: &str) -> Result<String, ValueError> {
    if text.chars().count() > MAX_NAME_CHARS || text.contains(char::is_control) {
        return Err(ValueError::InvalidName {
            max_chars: MAX_NAME_CHARS,
        });
    }
    parse_non_empty(text)
}

fn parse_api_key(text: &str) -> Result<Authentication, ValueError> {
    let key = Secret::new(text).map_err(ValueError::InvalidKey)?;
    validate_api_key(&key)?;
    Ok(Authentication::Key(key))
}

/// Azure would only report a wrong key, which hides the cause.
fn validate_api_key(key: &Secret) -> Result<(), ValueError> {
    let text = key.expose();
    if text.starts_with(['"', '\'']) || text.ends_with(['"', '\'']) {
        return Err(ValueError::QuotedKey);
    }
    let placeholder_prefixes = ["${", "$(", "{{", "<", "@Microsoft.KeyVault"];
    if placeholder_prefixes
        .iter()
        .any(|prefix| text.starts_with(prefix))
    {
        return Err(ValueError::PlaceholderKey);
    }
    Ok(())
}

fn read_key_variable(env: &Environment, variable: &str) -> Result<Authentication, ValueError> {
    if let Some(key) = env.get(variable) {
        return parse_api_key(key);
    }
    let variable = if may_be_secret(variable) {
        "the variable that it names".to_owned()
    } else {
        variable.to_owned()
    };
    Err(ValueError::UnsetKeyVariable { variable })
}

/// Keeps only the path: the file is read again for every request, so the key can be rotated.
fn validate_key_file(path: PathBuf) -> Result<Authentication, ValueError> {
    validate_api_key(&Secret::from_file(&path)?)?;
    Ok(Authentication::KeyFile(path))
}

fn parse_api_version(text: &str) -> Result<String, ValueError> {
    let version = text.to_ascii_lowercase();
    let date = version.strip_suffix("-preview").unwrap_or(&version);
    match date.parse::<jiff::civil::Date>() {
        Ok(parsed) if parsed.to_string() == date => Ok(version),
        _ => Err(ValueError::InvalidApiVersion {
            example: DEFAULT_API_VERSION,
        }),
    }
}

/// Parses `ID` or `/subscriptions/ID` into a Resource Manager path.
fn parse_subscription(text: &str) -> Result<String, ValueError> {
    let id = text.trim_matches('/').trim_start_matches("subscriptions/");
    if !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        Ok(format!("subscriptions/{id}"))
    } else {
        Err(ValueError::InvalidSubscription)
    }
}

/// Parses `ID/NAME` or `/subscriptions/ID/resourceGroups/NAME` into a Resource Manager path.
fn parse_resource_group(text: &str) -> Result<String, ValueError> {
    let is_valid_char = |c: char| c.is_alphanumeric() || "-_.()".contains(c);
    let is_valid_name = |name: &str| !name.ends_with('.') && name.chars().all(is_valid_char);
    let segments: Vec<_> = text.trim_matches('/').split('/').collect();
    match segments[..] {
        [id, name] | [_, id, _, name] if is_valid_name(name) => {
            Ok(format!("{}/resourceGroups/{name}", parse_subscription(id)?))
        }
        _ => Err(ValueError::InvalidResourceGroup),
    }
}
