//! The services that a one-off command operates on.

use std::sync::Arc;

use super::CliError;
use crate::azure::update::UpdateClient;
use crate::azure::{Client, TokenCache, discover_services};
use crate::config::{PollingOptions, Service, Settings};
use crate::control::ScheduleWriter;
use crate::format::escape_control_characters;
use crate::model::RequestError;
use crate::poll::{PollTask, ServiceHandle};
use crate::service::ServiceState;
use crate::store::{Store, Verification};
use crate::time::Clock;

pub struct Targets {
    /// Sorted by name.
    pub services: Vec<Service>,
    pub store: Store,
    /// The scopes that could not be listed. Their services are missing from `services`.
    discovery_errors: Vec<RequestError>,
    token_cache: Option<Arc<TokenCache>>,
}

impl Targets {
    /// Selects the service named `name`, or all services, including discovered ones.
    pub async fn resolve(settings: &Settings, name: Option<&str>) -> Result<Self, CliError> {
        let token_cache = settings.identity.clone().map(TokenCache::new);
        let is_named =
            |service: &Service| name.is_some_and(|name| service.name.eq_ignore_ascii_case(name));
        let (discovered, mut discovery_errors) =
            match settings.discovery.as_ref().zip(token_cache.as_ref()) {
                Some((discovery, token_cache)) if !settings.services.iter().any(is_named) => {
                    discover_services(discovery, token_cache, settings.polling.request_timeout)
                        .await
                }
                _ => (Vec::new(), Vec::new()),
            };
        let mut services: Vec<_> = settings
            .merge_discovered_services(&discovered)
            .cloned()
            .collect();
        services.sort_by(|a, b| a.name.cmp(&b.name));
        if services.iter().any(is_named) {
            discovery_errors.clear();
        } else if !discovery_errors.is_empty() && (name.is_some() || services.is_empty()) {
            return Err(CliError::Discovery(discovery_errors));
        }
        if services.is_empty() {
            let remediation =
                "check its subscriptions and tags, and that the identity has Reader there";
            return Err(CliError::Failed(format!(
                "discovery found no service with a quota; {remediation}"
            )));
        }
        if let Some(name) = name {
            if !services.iter().any(is_named) {
                return Err(CliError::Usage(format!(
                    "no service is named {}; {}",
                    escape_control_characters(name),
                    format_service_names(&services)
                )));
            }
            services.retain(is_named);
        }
        Ok(Self {
            store: Store::open(&settings.history, Verification::SmallFile).await?,
            services,
            discovery_errors,
            token_cache,
        })
    }

    /// Fails if services may be missing. A command calls it after it has handled the others.
    pub fn require_complete_discovery(&self) -> Result<(), CliError> {
        if self.discovery_errors.is_empty() {
            return Ok(());
        }
        Err(CliError::Discovery(self.discovery_errors.clone()))
    }

    pub fn require_single_service(&self) -> Result<&Service, CliError> {
        self.require_complete_discovery()?;
        match &self.services[..] {
            [service] => Ok(service),
            services => Err(CliError::Usage(format!(
                "select a service with --service; {}",
                format_service_names(services)
            ))),
        }
    }

    pub fn create_client(&self, service: &Service, polling: PollingOptions) -> Client {
        Client::new(
            service.clone(),
            self.token_cache.clone(),
            polling.request_timeout,
            Clock::default(),
        )
    }

    pub fn create_update_client(&self, service: &Service, polling: PollingOptions) -> UpdateClient {
        UpdateClient::new(
            service.clone(),
            self.token_cache.clone(),
            polling.request_timeout,
            Clock::default(),
        )
    }

    pub fn create_writer(
        &self,
        service: &Service,
        polling: PollingOptions,
        store: &Store,
    ) -> ScheduleWriter {
        ScheduleWriter::new(
            service,
            self.token_cache.clone(),
            polling.request_timeout,
            Clock::default(),
            store.clone(),
        )
    }

    pub fn create_poll_task(
        &self,
        service: &Service,
        polling: PollingOptions,
    ) -> (PollTask, ServiceHandle) {
        PollTask::new(
            service.clone(),
            polling,
            self.token_cache.clone(),
            ServiceState::default(),
        )
    }
}

pub fn format_discovery_errors(errors: &[RequestError]) -> String {
    let describe = |error: &RequestError| {
        let remediation = error.kind.discovery_remediation();
        format!("discovery failed: {error}\n{remediation}")
    };
    errors.iter().map(describe).collect::<Vec<_>>().join("\n")
}

fn format_service_names(services: &[Service]) -> String {
    let names: Vec<_> = services
        .iter()
        .map(|service| escape_control_characters(&service.name))
        .collect();
    format!("the services are {}", names.join(", "))
}
