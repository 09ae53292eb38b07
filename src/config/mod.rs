//! Validated settings, loaded from the settings file, the environment and flags.

mod endpoint;
mod environment;
mod error;
mod identity;
mod load;
mod name_cache;
mod parse;
mod pattern;
mod policy;
mod reader;
mod services;
mod tls;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

pub use endpoint::{Endpoint, EndpointError};
pub use environment::Environment;
pub use error::{ConfigErrors, ValueError};
pub use identity::{Cloud, Credential, Identity};
pub use load::{ConfigSources, SettingsPurpose};
pub use parse::{parse_duration, parse_enum};
pub use pattern::NamePattern;
pub use policy::{GuardMode, GuardOptions, Policies, Policy, PolicyRule, Priority, TenantPattern};
pub use services::{Authentication, Discovery, IndexerFilter, Service, ServiceOptions};
use strum::{EnumString, VariantNames};
pub use tls::{CertificateCache, TlsFiles};

/// The default probability of exhaustion at which a service is at risk. It is above 0.5 because a
/// noisy forecast is compared with it many times per day.
pub const DEFAULT_RISK_THRESHOLD: f64 = 0.65;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    pub bearer_token_file: Option<PathBuf>,
    pub logging: LoggingOptions,
    pub polling: PollingOptions,
    pub history: HistoryOptions,
    /// `None` when every service has an API key and discovery is off.
    pub identity: Option<Identity>,
    pub services: Vec<Service>,
    pub discovery: Option<Discovery>,
}

impl Settings {
    /// Returns the configured services, then the `discovered` ones that share neither a name nor
    /// an endpoint with a configured one.
    pub fn merge_discovered_services<'a>(
        &'a self,
        discovered: &'a [Service],
    ) -> impl Iterator<Item = &'a Service> {
        let is_configured = |candidate: &Service| {
            self.services.iter().any(|service| {
                service.endpoint == candidate.endpoint
                    || service.name.eq_ignore_ascii_case(&candidate.name)
            })
        };
        let additional = discovered
            .iter()
            .filter(move |service| !is_configured(service));
        self.services.iter().chain(additional)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoggingOptions {
    pub level: LogLevel,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HistoryOptions {
    /// `None` for the platform's default directory.
    pub state_directory: Option<PathBuf>,
    /// 0 keeps nothing on disk.
    pub retention_days: u32,
}

impl Default for HistoryOptions {
    fn default() -> Self {
        Self {
            state_directory: None,
            retention_days: 400,
        }
    }
}

/// The polling settings that apply to every service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PollingOptions {
    /// The fixed poll interval, or `None` for `auto`.
    pub interval: Option<Duration>,
    /// How long values are still exported after their requests start to fail.
    pub stale_after: Duration,
    pub request_timeout: Duration,
    pub detail: Detail,
    /// The probability of exhaustion at which a service is at risk.
    pub risk_threshold: f64,
}

impl Default for PollingOptions {
    fn default() -> Self {
        Self {
            interval: None,
            stale_after: Duration::from_mins(10),
            request_timeout: Duration::from_secs(10),
            detail: Detail::Full,
            risk_threshold: DEFAULT_RISK_THRESHOLD,
        }
    }
}

/// Which series are exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Detail {
    Full,
    Usage,
    Service,
    /// `Usage` for a small service, and `Service` for a large one.
    Auto,
}
