//! The simulated services, settings and weeks of history that the `demo` command serves.

pub mod snapshots;

use std::collections::HashMap;
use std::io;

use snapshots::{read_budget, take_snapshot};

use crate::config::{ConfigErrors, ConfigSources, Settings};
use crate::model::{Snapshot, UsageHistory};
use crate::simulator::{AccessControl, Server, SimulatedService, Simulator, build_demo_services};
use crate::store::{Store, StoreError};
use crate::time::{DAY, MINUTE, Time};

const KEY_VARIABLE: &str = "DEMO_KEY";
/// The only variable that the demo reads, because the container image sets it.
const LISTEN_VARIABLE: &str = "AZURE_SEARCH_EXPORTER__LISTEN";
const SETTINGS: &str = r#"
poll_interval = "10s"
tenant_pattern = '^([a-z]+-[a-z]+)-'

[guard]
mode = "dry_run"

[[policies]]
indexers = ["adatum-*", "litware-*"]
priority = "high"

[[policies]]
indexers = ["woodgrove-*", "*-files"]
priority = "low"
"#;

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Config(#[from] ConfigErrors),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Demo {
    pub settings: Settings,
    /// In memory.
    pub store: Store,
    /// The simulated services stop when these are dropped.
    pub servers: Vec<Server>,
}

/// What an exporter would have recorded of one service.
#[derive(Default)]
struct Recording {
    history: UsageHistory,
    snapshots: Vec<Snapshot>,
}

impl Recording {
    /// Keeps the indexers only at the end of each day with the weekday of `now`, since the usual usage
    /// is computed from those days.
    fn observe_service(&mut self, service: &SimulatedService, now: Time) {
        self.history.record_budget(read_budget(service));
        let time = service.now();
        let is_day_end = time.floor(DAY) + DAY - time < MINUTE;
        if is_day_end && time.weekday() == now.weekday() {
            self.snapshots.push(take_snapshot(service));
        }
    }
}

impl Demo {
    /// Serves the simulated services on loopback, with their clocks running from `now`. The flags in
    /// `sources` apply to the settings.
    pub async fn start(sources: ConfigSources, now: Time) -> Result<Self, DemoError> {
        let mut recordings = HashMap::<_, Recording>::new();
        let services = build_demo_services(now, &mut |name, service| {
            recordings
                .entry(name)
                .or_default()
                .observe_service(service, now);
        });

        let mut settings_text = SETTINGS.to_owned();
        let mut servers = Vec::new();
        for (name, service) in services {
            let recording = recordings.entry(name).or_default();
            recording.history.record_budget(read_budget(&service));
            recording.snapshots.push(take_snapshot(&service));
            let simulator = Simulator::new(service);
            simulator.run_clock();
            let server = simulator.serve().await?;
            settings_text += &format!(
                "[[services]]\nname = '{name}'\nendpoint = '{}'\n\
                 api_key_env = '{KEY_VARIABLE}'\nmax_requests_per_second = 1000\n",
                server.endpoint()
            );
            servers.push(server);
        }
        let listen_address = sources.env.get(LISTEN_VARIABLE).unwrap_or_default();
        let env = [
            (KEY_VARIABLE, AccessControl::KEY),
            (LISTEN_VARIABLE, listen_address),
        ];
        let env = env.into_iter().collect();
        let settings = ConfigSources { env, ..sources }.parse(&settings_text)?;

        let store = Store::open_in_memory();
        for service in &settings.services {
            let Recording { history, snapshots } = &recordings[service.name.as_str()];
            let (current, earlier) = snapshots
                .split_last()
                .expect("the state at `now` is recorded");
            for snapshot in earlier {
                store
                    .import_service(service, snapshot, &UsageHistory::default())
                    .await?;
            }
            store.import_service(service, current, history).await?;
        }
        Ok(Self {
            settings,
            store,
            servers,
        })
    }
}
