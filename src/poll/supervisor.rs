//! Runs one poll task per service, across configuration reloads and discovery results.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use super::task::{PollTask, ServiceHandle};
use crate::azure::{DiscoveryResult, Inventory, TokenCache};
use crate::config::{ConfigErrors, Discovery, Service, Settings};
use crate::model::RequestError;
use crate::service::ServiceState;
use crate::store::Store;

/// The maximum delay before a failed discovery is retried.
const MAX_DISCOVERY_RETRY_DELAY: Duration = Duration::from_secs(30);

/// The settings and running services, as published to the HTTP server.
#[derive(Clone)]
pub struct Fleet {
    pub settings: Arc<Settings>,
    /// Sorted by name.
    pub services: Vec<ServiceHandle>,
    pub reloads: ReloadStats,
    /// The result of the latest discovery. `None` until the first one completes.
    pub discovery: Option<Result<(), RequestError>>,
    pub discovered_count: usize,
    pub store: Store,
    /// `None` if no service uses Entra ID.
    pub token_cache: Option<Arc<TokenCache>>,
}

#[derive(Clone, Copy, Default)]
pub struct ReloadStats {
    pub succeeded: u64,
    pub failed: u64,
    pub last_failed: bool,
}

impl Fleet {
    /// Ignores letter case, as `--service` does.
    pub fn find_service(&self, name: &str) -> Option<&ServiceHandle> {
        self.services
            .iter()
            .find(|handle| handle.service.name.eq_ignore_ascii_case(name))
    }
}

/// Aborts a task when dropped. Tasks are not joined: a panic aborts the release binary.
struct TaskGuard(JoinHandle<()>);

impl Drop for TaskGuard {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct RunningService {
    handle: ServiceHandle,
    _task: TaskGuard,
}

struct RunningDiscovery {
    results: mpsc::Receiver<DiscoveryResult>,
    _task: TaskGuard,
}

#[derive(Clone, Copy, PartialEq)]
enum RestartScope {
    ChangedServices,
    AllServices,
}

pub struct Supervisor {
    fleet: watch::Sender<Arc<Fleet>>,
    settings: Arc<Settings>,
    token_cache: Option<Arc<TokenCache>>,
    /// By name.
    services: BTreeMap<String, RunningService>,
    inventory: Inventory,
    discovery: Option<RunningDiscovery>,
}

impl Supervisor {
    /// Starts polling immediately, so that the first fleet contains every configured service.
    pub fn start(settings: Settings, store: Store) -> (Self, watch::Receiver<Arc<Fleet>>) {
        let settings = Arc::new(settings);
        let (fleet_sender, fleet_receiver) = watch::channel(Arc::new(Fleet {
            settings: settings.clone(),
            services: Vec::new(),
            reloads: ReloadStats::default(),
            discovery: None,
            discovered_count: 0,
            store,
            token_cache: None,
        }));
        let mut supervisor = Self {
            fleet: fleet_sender,
            settings,
            token_cache: None,
            services: BTreeMap::new(),
            inventory: Inventory::default(),
            discovery: None,
        };
        supervisor.replace_token_cache();
        supervisor.restart_discovery();
        supervisor.reconcile_services(RestartScope::AllServices);
        (supervisor, fleet_receiver)
    }

    /// Applies reloads and discovery results until the future is dropped.
    pub async fn run(
        mut self,
        mut reloads: mpsc::Receiver<Result<Settings, ConfigErrors>>,
    ) -> Infallible {
        loop {
            let discovery_result = async { self.discovery.as_mut()?.results.recv().await };
            tokio::select! {
                Some(result) = reloads.recv() => self.handle_reload(result),
                Some(result) = discovery_result => self.handle_discovery_result(result),
                else => std::future::pending().await,
            }
        }
    }

    fn handle_reload(&mut self, result: Result<Settings, ConfigErrors>) {
        self.update_fleet(|fleet| {
            fleet.reloads.last_failed = result.is_err();
            match result {
                Ok(_) => fleet.reloads.succeeded += 1,
                Err(_) => fleet.reloads.failed += 1,
            }
        });
        if let Ok(settings) = result {
            self.apply_settings(settings);
        }
    }

    fn apply_settings(&mut self, settings: Settings) {
        let previous = std::mem::replace(&mut self.settings, Arc::new(settings));
        let identity_changed = previous.identity != self.settings.identity;
        if identity_changed {
            self.replace_token_cache();
        }
        let scope = if identity_changed || previous.polling != self.settings.polling {
            RestartScope::AllServices
        } else {
            RestartScope::ChangedServices
        };
        if scope == RestartScope::AllServices || previous.discovery != self.settings.discovery {
            self.restart_discovery();
        }
        self.reconcile_services(scope);
    }

    fn replace_token_cache(&mut self) {
        let identity = self.settings.identity.as_ref();
        let previous_identity = self.token_cache.as_deref().map(TokenCache::identity);
        // Tokens for one cloud must not be sent to services discovered in another.
        if previous_identity.map(|identity| identity.cloud)
            != identity.map(|identity| identity.cloud)
        {
            self.inventory = Inventory::default();
        }
        self.token_cache = identity.cloned().map(TokenCache::new);
        if let Some(identity) = identity {
            tracing::info!(
                credential = identity.credential.label(),
                "signing in to Entra ID"
            );
        }
    }

    fn restart_discovery(&mut self) {
        self.discovery = None;
        let (Some(discovery), Some(token_cache)) = (&self.settings.discovery, &self.token_cache)
        else {
            self.inventory = Inventory::default();
            self.update_fleet(|fleet| fleet.discovery = None);
            return;
        };
        let (sender, results) = mpsc::channel(1);
        let timeout = self.settings.polling.request_timeout;
        let task = run_discovery_loop(discovery.clone(), token_cache.clone(), timeout, sender);
        self.discovery = Some(RunningDiscovery {
            results,
            _task: TaskGuard(tokio::spawn(task)),
        });
    }

    fn handle_discovery_result(&mut self, result: DiscoveryResult) {
        let previous_inventory = self.inventory.clone();
        let previous_outcome = self.fleet.borrow().discovery.clone();
        let outcome = self.inventory.update(result);
        self.reconcile_services(RestartScope::ChangedServices);

        match (&outcome, &previous_outcome) {
            (Err(error), Some(Err(previous_error))) if error.kind == previous_error.kind => {}
            (Err(error), _) => tracing::warn!(
                reason = error.kind.label(),
                "discovery fails: {}",
                error.detail
            ),
            (Ok(()), Some(Err(_))) => tracing::info!("discovery works again"),
            (Ok(()), _) => {}
        }
        if self.inventory != previous_inventory {
            match self.fleet.borrow().discovered_count {
                0 => tracing::warn!(
                    "discovery found no service; check its scopes and tags, and the Reader role there"
                ),
                services => tracing::info!(services, "discovered"),
            }
        }
        self.update_fleet(|fleet| fleet.discovery = Some(outcome));
    }

    /// Starts, restarts and stops poll tasks to match the configured and discovered services.
    fn reconcile_services(&mut self, scope: RestartScope) {
        let discovered = match &self.settings.discovery {
            Some(discovery) => self.inventory.list_services(discovery),
            None => Vec::new(),
        };
        // Tasks that remain in this map are aborted when it is dropped.
        let mut previous_services = std::mem::take(&mut self.services);
        for service in self.settings.merge_discovered_services(&discovered) {
            let running = match previous_services.remove(&service.name) {
                Some(running)
                    if scope == RestartScope::ChangedServices
                        && *running.handle.service == *service =>
                {
                    running
                }
                previous => self.start_service(service, previous),
            };
            self.services.insert(service.name.clone(), running);
        }
        self.update_fleet(|fleet| {
            fleet.settings = self.settings.clone();
            fleet.token_cache = self.token_cache.clone();
            fleet.services = self
                .services
                .values()
                .map(|running| running.handle.clone())
                .collect();
            fleet.discovered_count = discovered.len();
        });
    }

    /// Replaces the `previous` task, and keeps its state if the endpoint and the detail level are unchanged.
    fn start_service(&self, service: &Service, previous: Option<RunningService>) -> RunningService {
        let options = self.settings.polling;
        let is_same_detail = self.fleet.borrow().settings.polling.detail == options.detail;
        let state = previous
            .filter(|previous| {
                is_same_detail && previous.handle.service.endpoint == service.endpoint
            })
            .map(|previous| ServiceState::clone(&previous.handle.get_state()))
            .unwrap_or_default();
        let (task, handle) =
            PollTask::new(service.clone(), options, self.token_cache.clone(), state);
        RunningService {
            handle,
            _task: TaskGuard(tokio::spawn(task.run_after_restore())),
        }
    }

    fn update_fleet(&self, modify: impl FnOnce(&mut Fleet)) {
        self.fleet.send_modify(|fleet| modify(Arc::make_mut(fleet)));
    }
}

async fn run_discovery_loop(
    discovery: Discovery,
    token_cache: Arc<TokenCache>,
    timeout: Duration,
    results: mpsc::Sender<DiscoveryResult>,
) {
    loop {
        let result = DiscoveryResult::fetch(&discovery, &token_cache, timeout).await;
        let delay = if result.is_complete() {
            discovery.interval
        } else {
            discovery.interval.min(MAX_DISCOVERY_RETRY_DELAY)
        };
        if results.send(result).await.is_err() {
            return;
        }
        tokio::time::sleep(delay).await;
    }
}
