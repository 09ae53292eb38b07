//! Merges the file, the environment and flags, and reads the top-level keys.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use config::{File, FileFormat, Map, Source, Value};

use super::identity::{IdentityOptions, resolve_identity};
use super::parse::{
    parse_count, parse_duration, parse_duration_at_least, parse_enum, parse_number, parse_path,
    parse_socket_address,
};
use super::policy::{read_guard, read_policies, reject_unmatched_services};
use super::reader::TableReader;
use super::services::{build_single_service, read_discovery, read_service};
use super::{
    Authentication, ConfigErrors, Detail, Discovery, Environment, GuardMode, GuardOptions,
    HistoryOptions, Identity, LoggingOptions, Policies, PollingOptions, Service, ServiceOptions,
    Settings, TenantPattern, TlsFiles, ValueError,
};
use crate::format::escape_control_characters;
use crate::secret::{Secret, read_stream, read_text};

/// Ends in two underscores, so that it does not match the variables that Kubernetes injects for a
/// Service named azure-search-exporter.
const VARIABLE_PREFIX: &str = "AZURE_SEARCH_EXPORTER__";
const ENDPOINT_VARIABLE: &str = "AZURE_SEARCH_ENDPOINT";
const KEY_VARIABLES: [&str; 5] = [
    "AZURE_SEARCH_API_KEY",
    "AZURE_SEARCH_ADMIN_KEY",
    "AZURE_SEARCH_KEY",
    "AZURE_AI_SEARCH_API_KEY",
    "AZURE_AI_SEARCH_KEY",
];
const DEFAULT_LISTEN_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 18640);
const MAX_RETENTION_DAYS: u32 = 3_660;
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_REQUEST_TIMEOUT: Duration = Duration::from_millis(100);

/// The inputs of the settings. Flags override the environment, which overrides the file.
#[derive(Clone, Default)]
pub struct ConfigSources {
    pub file: Option<PathBuf>,
    /// The content of `file`, if that is a pipe, which can be read only once.
    pub piped_content: Option<String>,
    pub env: Environment,
    /// Top-level keys given as flags.
    pub flags: Vec<(&'static str, String)>,
    /// `--endpoint`, which replaces the file's services and discovery.
    pub endpoint: Option<String>,
    pub purpose: SettingsPurpose,
}

/// Settings that a command does not use cannot make it fail.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SettingsPurpose {
    #[default]
    Serving,
    /// A one-off command, which runs no guard.
    Requests,
    /// A command that sends no request. The settings then have no key and no identity.
    HistoryOnly,
}

impl ConfigSources {
    pub fn load(&self) -> Result<Settings, ConfigErrors> {
        self.parse(&self.read_file()?)
    }

    /// Reads only `bearer_token_file`, for a client of another exporter, which may lack its services and keys.
    pub fn load_bearer_token_file(&self) -> Result<Option<PathBuf>, ConfigErrors> {
        let errors = RefCell::new(Vec::new());
        let mut table = TableReader::new(self.merge_layers(&self.read_file()?)?, &errors);
        let path = table.read_value("bearer_token_file", |text| {
            parse_path(text, self.base_directory())
        });
        let errors = errors.into_inner();
        if errors.is_empty() {
            Ok(path)
        } else {
            Err(ConfigErrors(errors))
        }
    }

    /// Returns the file's content, or an empty string if no file is configured.
    pub fn read_file(&self) -> Result<String, ConfigErrors> {
        match (&self.piped_content, &self.file) {
            (Some(content), _) => Ok(content.clone()),
            (None, Some(path)) => read_text(path).map_err(|error| self.create_read_error(&error)),
            (None, None) => Ok(String::new()),
        }
    }

    /// Reads `file` now if it is not a regular file, as with `--config <(...)`. Waits for its writer.
    pub async fn buffer_pipe(mut self) -> Result<Self, ConfigErrors> {
        if let Some(path) = self
            .file
            .clone()
            .filter(|path| path.exists() && !path.is_file())
        {
            let task = tokio::task::spawn_blocking(move || read_stream(&path));
            let result = task.await.expect("reading does not panic");
            self.piped_content = Some(result.map_err(|error| self.create_read_error(&error))?);
        }
        Ok(self)
    }

    fn create_read_error(&self, error: &io::Error) -> ConfigErrors {
        self.create_file_error(&format!("cannot be read: {error}"))
    }

    /// Builds the settings with `file_content` as the content of the file.
    pub fn parse(&self, file_content: &str) -> Result<Settings, ConfigErrors> {
        let entries = self.merge_layers(file_content)?;
        let errors = RefCell::new(Vec::new());
        let settings = self.read_settings(TableReader::new(entries, &errors));
        let errors = errors.into_inner();
        if errors.is_empty() {
            Ok(settings)
        } else {
            Err(ConfigErrors(errors))
        }
    }

    fn merge_layers(&self, file_content: &str) -> Result<Map<String, Value>, ConfigErrors> {
        let mut entries = File::from_str(file_content, FileFormat::Toml)
            .collect()
            .map_err(|error| self.create_file_error(&strip_source_excerpt(&error.to_string())))?;
        for (name, value) in self.env.iter() {
            if let Some(key) = name.strip_prefix(VARIABLE_PREFIX) {
                let value = Value::new(Some(name), value.as_str());
                entries.insert(key.to_ascii_lowercase(), value);
            }
        }
        for (key, value) in &self.flags {
            let flag = format!("--{}", key.replace('_', "-"));
            entries.insert((*key).to_owned(), Value::new(Some(&flag), value.as_str()));
        }
        Ok(entries)
    }

    /// The directory that relative paths in the settings are resolved against.
    fn base_directory(&self) -> &Path {
        let directory = self.file.as_deref().and_then(Path::parent);
        directory.unwrap_or(Path::new(""))
    }

    fn read_settings(&self, mut table: TableReader) -> Settings {
        let listen = table
            .read_value("listen", parse_socket_address)
            .unwrap_or(DEFAULT_LISTEN_ADDRESS);
        let polling = read_polling_options(&mut table);
        let logging = read_logging_options(&mut table);
        let tls = read_tls_files(&mut table, self.base_directory());
        let bearer_token_file = table.read_value("bearer_token_file", |text| {
            let path = parse_path(text, self.base_directory())?;
            Secret::from_file(&path)?;
            Ok(path)
        });
        let history = read_history_options(&mut table, self.base_directory());
        let tenant_pattern = table.read_value("tenant_pattern", TenantPattern::new);
        // The identity keys are always validated, the environment only if a token is needed.
        let identity_options = IdentityOptions::from_table(&mut table);

        // Tables are read last, so that they recognize a misplaced top-level key.
        let guard = table
            .read_table("guard")
            .map(read_guard)
            .unwrap_or_default();
        if self.purpose == SettingsPurpose::Serving {
            reject_unusable_guard(&table, guard, polling.detail, &history);
        }
        let policy_tables = table.read_table_array("policies");
        let shared_options = ServiceOptions {
            policies: Policies::new(read_policies(&table, policy_tables)),
            tenant_pattern,
            guard,
            ..ServiceOptions::default()
        };
        let (services, discovery) = self.read_services(&mut table, &shared_options);
        reject_duplicate_names(&table, &services);

        let entra_services: Vec<_> = services
            .iter()
            .filter(|service| service.authentication == Authentication::Entra)
            .collect();
        let needs_token = !entra_services.is_empty() || discovery.is_some();
        let identity = if self.purpose == SettingsPurpose::HistoryOnly || !needs_token {
            None
        } else {
            resolve_identity(&table, &self.env, identity_options, &entra_services).map(|identity| {
                Identity {
                    unused_key_hint: self.describe_unused_key(&services),
                    ..identity
                }
            })
        };
        table.reject_unknown_keys();
        Settings {
            listen,
            tls,
            bearer_token_file,
            logging,
            polling,
            history,
            identity,
            services,
            discovery,
        }
    }

    /// `--endpoint` overrides the file, which overrides `AZURE_SEARCH_ENDPOINT`. The file's tables
    /// are validated even when they are overridden.
    fn read_services(
        &self,
        table: &mut TableReader,
        shared_options: &ServiceOptions,
    ) -> (Vec<Service>, Option<Discovery>) {
        let key_env = (self.purpose != SettingsPurpose::HistoryOnly).then_some(&self.env);
        let service_tables = table.read_table_array("services");
        let discovery = table
            .read_table("discovery")
            .map(|table| read_discovery(table, shared_options));
        let file_has_services = !service_tables.is_empty() || discovery.is_some();
        let services: Vec<_> = service_tables
            .into_iter()
            .filter_map(|table| read_service(table, key_env, self.base_directory(), shared_options))
            .collect();
        if discovery.is_none() && !services.is_empty() {
            reject_unmatched_services(table, shared_options.policies.rules(), &services);
        }

        let service = if let Some(endpoint) = &self.endpoint {
            build_single_service(table, "--endpoint", endpoint, key_env)
        } else if file_has_services {
            return (services, discovery);
        } else if let Some(endpoint) = self.env.get(ENDPOINT_VARIABLE) {
            build_single_service(table, ENDPOINT_VARIABLE, endpoint, key_env)
        } else {
            let message = format!(
                "there is no service to poll; set {ENDPOINT_VARIABLE}, or pass --config FILE with \
                 [[services]] or [discovery] (or try the `demo` command)"
            );
            table.report_error("services", message);
            None
        };
        let service = service.map(|service| {
            // Policies may name the service as the overridden table does.
            let configured = services
                .iter()
                .find(|other| other.endpoint == service.endpoint);
            let name = &configured.unwrap_or(&service).name;
            let options = shared_options.clone().narrow_to_service(name);
            Service { options, ..service }
        });
        (Vec::from_iter(service), None)
    }

    /// A key under a name that Azure's samples use is easily mistaken for one that the exporter reads.
    fn describe_unused_key(&self, services: &[Service]) -> Option<String> {
        let is_used = |key: &str| {
            services.iter().any(|service| matches!(&service.authentication, Authentication::Key(used) if used.expose() == key))
        };
        let is_unused = |name: &&str| self.env.get(name).is_some_and(|key| !is_used(key));
        let variable = KEY_VARIABLES.into_iter().find(is_unused)?;
        Some(format!(
            "{variable} is set but not used: without [[services]] the key is read from \
             AZURE_SEARCH_API_KEY, and in [[services]] from the variable that api_key_env names"
        ))
    }

    fn create_file_error(&self, message: &str) -> ConfigErrors {
        let path = self.file.as_deref().unwrap_or(Path::new("the file"));
        let line = format!("{}: {message}", path.display());
        ConfigErrors(vec![escape_control_characters(&line)])
    }
}

/// Removes the lines of a TOML syntax error that quote the file, which may contain a secret.
fn strip_source_excerpt(message: &str) -> String {
    let lines: Vec<_> = message
        .lines()
        .filter(|line| !line.contains(" |"))
        .collect();
    lines.join(": ")
}

fn read_polling_options(table: &mut TableReader) -> PollingOptions {
    let defaults = PollingOptions::default();
    PollingOptions {
        interval: table
            .read_value("poll_interval", parse_poll_interval)
            .unwrap_or(defaults.interval),
        stale_after: table
            .read_value("stale_after", parse_duration)
            .unwrap_or(defaults.stale_after),
        detail: table
            .read_value("detail", parse_enum)
            .unwrap_or(defaults.detail),
        risk_threshold: table
            .read_value("risk_threshold", |text| parse_number(text, 0.01..=1.0))
            .unwrap_or(defaults.risk_threshold),
        request_timeout: table
            .read_value("request_timeout", |text| {
                parse_duration_at_least(text, MIN_REQUEST_TIMEOUT)
            })
            .unwrap_or(defaults.request_timeout),
    }
}

/// Returns `None` for `auto`.
fn parse_poll_interval(text: &str) -> Result<Option<Duration>, ValueError> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    parse_duration_at_least(text, MIN_POLL_INTERVAL)
        .map(Some)
        .map_err(|error| ValueError::NotAuto(Box::new(error)))
}

fn read_logging_options(table: &mut TableReader) -> LoggingOptions {
    let level = table.read_value("log_level", parse_enum);
    let format = table.read_value("log_format", parse_enum);
    LoggingOptions {
        level: level.unwrap_or_default(),
        format: format.unwrap_or_default(),
    }
}

fn read_history_options(table: &mut TableReader, base_directory: &Path) -> HistoryOptions {
    HistoryOptions {
        state_directory: table
            .read_value("state_directory", |text| parse_path(text, base_directory)),
        retention_days: table
            .read_value("history_retention_days", |text| {
                parse_count(text, MAX_RETENTION_DAYS)
            })
            .unwrap_or(HistoryOptions::default().retention_days),
    }
}

fn reject_unusable_guard(
    table: &TableReader,
    guard: GuardOptions,
    detail: Detail,
    history: &HistoryOptions,
) {
    if guard.mode != GuardMode::Off && detail == Detail::Service {
        table.report_error(
            "guard.mode",
            r#"the guard needs the indexers, which detail = "service" does not read; set detail to usage or full"#,
        );
    }
    if guard.mode == GuardMode::Enforce && history.retention_days == 0 {
        table.report_error(
            "guard.mode",
            "enforce records each change on disk, so history_retention_days must not be 0",
        );
    }
}

fn read_tls_files(table: &mut TableReader, base_directory: &Path) -> Option<TlsFiles> {
    const CERT: &str = "tls_cert_file";
    const KEY: &str = "tls_key_file";
    if table.contains_key(CERT) != table.contains_key(KEY) {
        let missing_key = if table.contains_key(CERT) { KEY } else { CERT };
        table.report_error(
            missing_key,
            format!("is missing; TLS needs {CERT} and {KEY}"),
        );
    }
    let cert_path = table.read_value(CERT, |text| parse_path(text, base_directory));
    let key_path = table.read_value(KEY, |text| parse_path(text, base_directory));
    let files = TlsFiles::load(cert_path?, key_path?);
    table.ok_or_report(&format!("{CERT}, {KEY}"), files)
}

/// Compares case-insensitively, because Azure Managed Prometheus ignores the case of label values.
fn reject_duplicate_names(table: &TableReader, services: &[Service]) {
    let mut seen_names = HashSet::new();
    for Service { name, .. } in services {
        if !seen_names.insert(name.to_lowercase()) {
            let message = format!("two services are named {name}; give each a unique name");
            table.report_error("services.name", message);
        }
    }
}
