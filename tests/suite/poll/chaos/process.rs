//! The real binary with history, reservations and an enforcing guard, under a random sequence of faults.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use azure_search_exporter::simulator::{IndexerSpec, SimulatedSchedule, SimulatorOptions};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use fastrand::Rng;
use hyper::StatusCode;
use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;

use test_support::exporter::{Exporter, ExporterSetup, build_client, create_fast_setup};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::scrape::Scrape;
use test_support::volume::{FaultyVolume, VolumeFault};
use test_support::write_faults::{WriteFault, WriteFaultServer};

const SETTINGS: &str = "
[guard]
mode = 'enforce'
max_priority = 'normal'
[[policies]]
indexers = ['premium']
priority = 'high'
";
const RESERVATION_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
enum ProcessFault {
    Write(WriteFault),
    LockedStore,
    TruncatedFile,
    VanishedDirectory,
    Volume(VolumeFault),
    /// Azure's `Date` header is wrong by this many seconds.
    ClockJump(f64),
    Sigkill,
    SecondProcess,
}

/// What a fault holds until it is cleared.
enum ActiveFault {
    None,
    Lock(Connection),
    Backup(Vec<u8>),
    Process(Box<Exporter>),
}

struct ProcessChaos<'a> {
    server: WriteFaultServer,
    exporter: Exporter,
    volume: Option<&'a FaultyVolume>,
    state_home: PathBuf,
    /// The state directories that were moved away, oldest first. Each may hold part of the journal.
    moved_directories: Vec<PathBuf>,
    granted_seconds: f64,
    original_definitions: BTreeMap<String, Value>,
}

fn create_setup_in(server: &WriteFaultServer, state_home: &Path) -> ExporterSetup {
    create_fast_setup(SETTINGS, &server.server)
        .with_env("XDG_STATE_HOME", state_home.to_str().unwrap())
}

impl<'a> ProcessChaos<'a> {
    /// At 12:58, the quota lasts only if every indexer but `premium` is postponed.
    async fn start(root: &Path, volume: Option<&'a FaultyVolume>, write_fault: WriteFault) -> Self {
        let free = (0..6).map(|n| IndexerSpec::scheduled(&format!("free-{n}"), HOUR, 536.0));
        let specs = free.chain([IndexerSpec::scheduled("premium", HOUR, 1_838.0)]);
        let service = build_service(SimulatorOptions::default(), 12.0 + 58.0 / 60.0, specs);
        let server = WriteFaultServer::start(service).await;
        server.inject_fault(write_fault, 1, 2);
        let state_home = root.join("state");
        let chaos = Self {
            original_definitions: server.read_definitions(),
            exporter: create_setup_in(&server, &state_home).serve().await,
            server,
            volume,
            state_home,
            moved_directories: Vec::new(),
            granted_seconds: 0.0,
        };
        for number in 0..6 {
            chaos.wait_for_postponement(&format!("free-{number}")).await;
        }
        chaos
    }

    fn store_path(&self) -> PathBuf {
        self.state_home.join("azure-search-exporter/history.sqlite")
    }

    /// The guard has an indexer to postpone during the fault, and must have done so soon after it.
    async fn run_with_fault(&mut self, fault: ProcessFault) {
        let active_fault = self.inject_fault(fault).await;
        let name = self.add_postponable_indexer();
        if let ProcessFault::ClockJump(_) = fault {
            self.check_values_are_absent().await;
        } else {
            self.check_values(&self.exporter).await;
        }
        if let ActiveFault::Process(second_process) = &active_fault {
            self.check_values(second_process).await;
        }
        self.request_reservation().await;
        if let Some(reason) = get_store_failure_reason(fault) {
            let labels = [("reason", reason)];
            let is_reported = |scrape: &Scrape| {
                scrape
                    .get_labeled_value("exporter_history_failure", &labels)
                    .is_some()
            };
            self.exporter.wait_until(reason, is_reported).await;
            self.check_values(&self.exporter).await;
            assert!(
                !self.is_changed(&name),
                "{name} was written without a journal entry"
            );
        }
        self.clear_fault(fault, active_fault);
        self.wait_for_postponement(&name).await;
        assert!(!self.is_changed("premium"));
    }

    async fn inject_fault(&mut self, fault: ProcessFault) -> ActiveFault {
        match fault {
            ProcessFault::Write(fault) => self.server.inject_fault(fault, 0, 2),
            ProcessFault::LockedStore => return ActiveFault::Lock(self.lock_store()),
            ProcessFault::TruncatedFile => {
                // Closing this descriptor would release the lock, so it is closed last.
                let mut file = File::options()
                    .read(true)
                    .write(true)
                    .open(self.store_path())
                    .unwrap();
                let _lock = self.lock_store();
                let mut backup = Vec::new();
                file.read_to_end(&mut backup).unwrap();
                file.set_len(backup.len() as u64 / 2).unwrap();
                return ActiveFault::Backup(backup);
            }
            ProcessFault::VanishedDirectory => {
                let moved = self.state_home.with_file_name("moved");
                fs::rename(&self.state_home, &moved).unwrap();
                self.moved_directories.push(moved);
            }
            ProcessFault::Volume(fault) => self.volume.unwrap().inject_fault(fault),
            ProcessFault::ClockJump(seconds) => self.server.set_date_error(seconds),
            ProcessFault::Sigkill => {
                self.exporter.kill().await;
                self.exporter = create_setup_in(&self.server, &self.state_home)
                    .serve()
                    .await;
            }
            ProcessFault::SecondProcess => {
                let setup = create_setup_in(&self.server, &self.state_home);
                return ActiveFault::Process(Box::new(setup.serve().await));
            }
        }
        ActiveFault::None
    }

    fn clear_fault(&self, fault: ProcessFault, active_fault: ActiveFault) {
        self.server.set_date_error(0.0);
        if let ProcessFault::Volume(fault) = fault {
            self.volume.unwrap().clear_fault(fault);
        }
        match active_fault {
            ActiveFault::Backup(backup) => fs::write(self.store_path(), backup).unwrap(),
            ActiveFault::Lock(connection) => connection.close().unwrap(),
            ActiveFault::None | ActiveFault::Process(_) => {}
        }
    }

    fn lock_store(&self) -> Connection {
        let connection = Connection::open(self.store_path()).unwrap();
        connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
        connection
    }

    /// Lets ten minutes pass. The new indexer's next run is then two minutes away.
    fn add_postponable_indexer(&mut self) -> String {
        let name = format!("free-{}", self.original_definitions.len());
        let definition = self.server.simulator.with_service(|service| {
            let offset = (service.now() + 2.0 * MINUTE).unix_seconds().floor() % DAY;
            let spec = IndexerSpec {
                schedule: Some(SimulatedSchedule::every(5.0 * MINUTE, offset)),
                ..IndexerSpec::manual(&name, 10.0)
            };
            let definition = spec.build_definition();
            service.add_indexer(spec);
            service.advance(10.0 * MINUTE);
            definition
        });
        self.original_definitions.insert(name.clone(), definition);
        name
    }

    fn is_changed(&self, name: &str) -> bool {
        self.server.read_definitions()[name] != self.original_definitions[name]
    }

    async fn wait_for_postponement(&self, name: &str) {
        let description = format!("{name} is postponed");
        self.exporter
            .wait_until(&description, |_| self.is_changed(name))
            .await;
    }

    /// Waits for current values, and asserts meanwhile that none is ahead of the service or of another window.
    async fn check_values(&self, exporter: &Exporter) {
        let read_runtime = || {
            self.server
                .simulator
                .with_service(|service| service.get_runtime())
        };
        let initial = read_runtime();
        exporter
            .wait_until("the usage is current", |scrape| {
                let used = scrape.get_value("service_runtime_used_seconds");
                let start = scrape.get_value("service_runtime_window_start_timestamp_seconds");
                let current = read_runtime();
                let is_current_window = start == Some(current.beginning.unix_seconds());
                assert!(!is_current_window || used <= Some(current.used), "{used:?}");
                let reserved = scrape.get_value("service_runtime_reserved_seconds");
                assert!(reserved <= Some(self.granted_seconds), "{reserved:?}");
                is_current_window && used >= Some(initial.used) && scrape.is_up()
            })
            .await;
        check_probes(exporter).await;
    }

    /// On another date, the window that Azure reports is not the current one.
    async fn check_values_are_absent(&self) {
        let has_no_budget = |scrape: &Scrape| {
            let mut names = ["used", "remaining", "projected", "headroom"].into_iter();
            names.all(|name| {
                scrape
                    .get_value(&format!("service_runtime_{name}_seconds"))
                    .is_none()
            })
        };
        self.exporter
            .wait_until("the budget is absent", has_no_budget)
            .await;
        check_probes(&self.exporter).await;
    }

    async fn request_reservation(&mut self) {
        let url = format!("{}/api/v1/services/contoso/reservations", self.exporter.url);
        let body = format!(r#"{{"seconds": {RESERVATION_SECONDS}, "priority": "high"}}"#);
        let request = build_client().build().unwrap().post(url).body(body);
        match request.send().await.unwrap().status() {
            StatusCode::CREATED => self.granted_seconds += RESERVATION_SECONDS,
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {}
            status => panic!("a reservation returned {status}"),
        }
    }
}

async fn check_probes(exporter: &Exporter) {
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(exporter.get(probe).await.status(), StatusCode::OK);
    }
}

fn get_store_failure_reason(fault: ProcessFault) -> Option<&'static str> {
    match fault {
        ProcessFault::LockedStore => Some("locked"),
        ProcessFault::TruncatedFile => Some("corrupt"),
        ProcessFault::Volume(VolumeFault::Full) => Some("full"),
        ProcessFault::Volume(VolumeFault::ReadOnly) => Some("read_only"),
        ProcessFault::Volume(VolumeFault::Stalled) => Some("stalled"),
        _ => None,
    }
}

async fn run_seed(seed: u64, volume: Option<&FaultyVolume>) {
    let mut rng = Rng::with_seed(seed);
    let mut write_faults = [
        WriteFault::LoseResponse,
        WriteFault::ApplyAndFail(StatusCode::CONFLICT),
        WriteFault::Reject(StatusCode::TOO_MANY_REQUESTS),
    ];
    rng.shuffle(&mut write_faults);
    let mut faults = vec![
        ProcessFault::Write(write_faults[1]),
        ProcessFault::LockedStore,
        ProcessFault::TruncatedFile,
        ProcessFault::VanishedDirectory,
        ProcessFault::ClockJump([-2.0, 500.0][seed as usize % 2] * DAY),
        ProcessFault::Sigkill,
        ProcessFault::SecondProcess,
    ];
    if volume.is_some() {
        faults.extend(
            [
                VolumeFault::Full,
                VolumeFault::ReadOnly,
                VolumeFault::Stalled,
            ]
            .map(ProcessFault::Volume),
        );
    }
    rng.shuffle(&mut faults);

    let directory = TempDir::new().unwrap();
    let root = volume.map_or(directory.path().into(), FaultyVolume::path);
    let mut chaos = ProcessChaos::start(&root, volume, write_faults[0]).await;
    for fault in faults {
        println!("seed {seed}: {fault:?}");
        chaos.run_with_fault(fault).await;
    }
    chaos.server.clear_fault();
    chaos.exporter.kill().await;

    for directory in chaos
        .moved_directories
        .iter()
        .chain([&chaos.state_home])
        .rev()
    {
        let output = create_setup_in(&chaos.server, directory)
            .run(&["undo", "--yes"])
            .await;
        assert_eq!(output.status, 0, "{output:?}");
    }
    assert_eq!(chaos.server.read_definitions(), chaos.original_definitions);

    // A restart across the reset shows nothing of the old window, and no reservation.
    chaos
        .server
        .simulator
        .with_service(|service| service.advance_to(time_at_hour(24.0)));
    chaos.granted_seconds = 0.0;
    chaos.exporter = create_setup_in(&chaos.server, &chaos.state_home)
        .serve()
        .await;
    chaos.check_values(&chaos.exporter).await;
}

#[tokio::test]
async fn values_stay_true_and_writes_can_be_undone_under_process_faults() {
    futures_util::future::join_all(super::parse_seeds("0..2").map(|seed| run_seed(seed, None)))
        .await;
}

#[tokio::test]
#[ignore = "needs root and bindfs"]
async fn values_stay_true_and_writes_can_be_undone_under_volume_faults() {
    let run_on_volume = async |seed| run_seed(seed, Some(&FaultyVolume::mount_new())).await;
    futures_util::future::join_all(super::parse_seeds("2..4").map(run_on_volume)).await;
}
