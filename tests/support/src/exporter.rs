//! Runs the exporter binary, as a daemon or as a single command.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use azure_search_exporter::simulator::{AccessControl, Server, SimulatedService, Simulator};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use super::scrape::Scrape;

/// The timeout of every wait in a test. It is long because the tests do not measure speed.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Serves `service` on loopback, with its clock running.
pub async fn start_simulator(service: SimulatedService) -> (Simulator, Server) {
    let simulator = Simulator::new(service);
    simulator.run_clock();
    let server = simulator.serve().await.unwrap();
    (simulator, server)
}

/// A `[[services]]` table that reads its API key from `KEY`. Callers may append further keys.
pub fn format_service_table(name: &str, server: &Server) -> String {
    let endpoint = server.endpoint();
    format!(
        "[[services]]\nname = '{name}'\nendpoint = '{endpoint}'\napi_key_env = 'KEY'\nmax_requests_per_second = 1000\n"
    )
}

/// One service named `contoso`, polled every second. `extra_settings` is inserted at the top level.
pub fn create_fast_setup(extra_settings: &str, server: &Server) -> ExporterSetup {
    ExporterSetup::new(&format!(
        "poll_interval = '1s'\n{extra_settings}\n{}",
        format_service_table("contoso", server)
    ))
}

/// A directory with a settings file, and an environment with only `KEY`, the simulator's admin key, and
/// `XDG_STATE_HOME`, so that the commands of one setup share a store in that directory.
pub struct ExporterSetup {
    directory: TempDir,
    env: Vec<(String, String)>,
    has_resource_limits: bool,
}

#[derive(Debug)]
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl ExporterSetup {
    pub fn new(config: &str) -> Self {
        let setup = Self {
            directory: TempDir::new().unwrap(),
            env: Vec::new(),
            has_resource_limits: false,
        };
        setup.write("config.toml", config);
        let state_home = setup.path("state");
        setup
            .with_env("KEY", AccessControl::KEY)
            .with_env("XDG_STATE_HOME", state_home.to_str().unwrap())
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn with_reader_role(self) -> Self {
        self.with_env("KEY", AccessControl::READER_KEY)
    }

    /// Limits the process to the Helm chart's 256 MiB of memory, and to 60 s of CPU time.
    pub fn with_resource_limits(self) -> Self {
        Self {
            has_resource_limits: true,
            ..self
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The default location of the history file.
    pub fn store_path(&self) -> PathBuf {
        self.path("state/azure-search-exporter/history.sqlite")
    }

    /// Replaces the file atomically, so that the exporter never reads a partial write.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path("new"), content).unwrap();
        std::fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// A command without arguments that runs the binary in the directory.
    pub fn build_command(&self) -> Command {
        let binary =
            &*std::env::var("CARGO_BIN_EXE_azure-search-exporter").expect("Cargo runs the tests");
        let mut command = Command::new(if self.has_resource_limits {
            "/bin/sh"
        } else {
            binary
        });
        if self.has_resource_limits {
            command.args([
                "-c",
                r#"ulimit -d 262144 && ulimit -t 60 && exec "$0" "$@""#,
                binary,
            ]);
        }
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(self.directory.path());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Runs a subcommand with the settings file and waits for it to exit.
    pub async fn run(&self, arguments: &[&str]) -> CommandOutput {
        let output = self
            .build_command()
            .args(arguments)
            .args(["--config", "config.toml"])
            .output();
        let output = tokio::time::timeout(TEST_TIMEOUT, output)
            .await
            .expect("the command exits within TEST_TIMEOUT")
            .unwrap();
        let decode = |bytes| String::from_utf8(bytes).unwrap();
        CommandOutput {
            status: output.status.code().unwrap(),
            stdout: decode(output.stdout),
            stderr: decode(output.stderr),
        }
    }

    pub async fn serve(self) -> Exporter {
        self.start(&[
            "serve",
            "--config",
            "config.toml",
            "--listen",
            "127.0.0.1:0",
        ])
        .await
    }

    /// Returns once the daemon has logged its address.
    pub async fn start(self, arguments: &[&str]) -> Exporter {
        let mut child = self
            .build_command()
            .args(arguments)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut log = String::new();
        let url = loop {
            let line = lines
                .next_line()
                .await
                .unwrap()
                .unwrap_or_else(|| panic!("the exporter exited:\n{log}"));
            log += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once("listening on ") {
                break rest.split([' ', '"']).next().unwrap().to_owned();
            }
        };
        let log = Arc::new(Mutex::new(log));
        let shared_log = log.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                *shared_log.lock().unwrap() += &format!("{line}\n");
            }
        });
        Exporter {
            setup: self,
            url,
            child,
            log,
            client: build_client().build().unwrap(),
        }
    }
}

/// Trusts no CA and uses no proxy.
pub fn build_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(TEST_TIMEOUT)
}

/// Killed when dropped.
pub struct Exporter {
    pub setup: ExporterSetup,
    /// Such as `http://127.0.0.1:41234`.
    pub url: String,
    child: Child,
    log: Arc<Mutex<String>>,
    client: reqwest::Client,
}

impl Exporter {
    pub async fn get(&self, path: &str) -> reqwest::Response {
        self.client
            .get(format!("{}{path}", self.url))
            .send()
            .await
            .unwrap()
    }

    pub async fn get_text(&self, path: &str) -> String {
        self.get(path).await.text().await.unwrap()
    }

    pub async fn scrape(&self) -> Scrape {
        Scrape::parse(self.get_text("/metrics").await)
    }

    /// Returns the first scrape for which `predicate` is true.
    pub async fn wait_until(
        &self,
        description: &str,
        mut predicate: impl FnMut(&Scrape) -> bool,
    ) -> Scrape {
        let deadline = Instant::now() + TEST_TIMEOUT;
        loop {
            let scrape = self.scrape().await;
            if predicate(&scrape) {
                return scrape;
            }
            assert!(
                Instant::now() < deadline,
                "timed out waiting until {description}\n{}\n{:.6000}",
                self.log(),
                scrape.text
            );
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits until every indexer of every service has been read.
    pub async fn wait_for_initial_scan(&self) -> Scrape {
        self.wait_until("every indexer is read", |scrape| {
            let scanned_count = scrape
                .find_all("indexers_unread")
                .filter(|sample| sample.value == 0.0)
                .count();
            scanned_count > 0 && scanned_count == scrape.find_all("up").count()
        })
        .await
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub async fn wait_for_log(&self, text: &str) {
        let deadline = Instant::now() + TEST_TIMEOUT;
        while !self.log().contains(text) {
            assert!(
                Instant::now() < deadline,
                "timed out waiting for the log text {text:?}:\n{}",
                self.log()
            );
            sleep(Duration::from_millis(20)).await;
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("the exporter is running")
    }

    /// The peak resident set size. Linux only.
    pub fn read_peak_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))
            .unwrap();
        kib.trim().parse::<u64>().unwrap() >> 10
    }

    /// `name` has no `SIG` prefix, as in `TERM`.
    pub async fn send_signal(&self, name: &str) {
        let kill = Command::new("sh")
            .arg("-c")
            .arg(format!("kill -s {name} {}", self.pid()))
            .status();
        assert!(kill.await.unwrap().success());
    }

    /// Sends SIGKILL, and waits for the process to end.
    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    pub async fn wait_for_exit(&mut self) -> ExitStatus {
        tokio::time::timeout(TEST_TIMEOUT, self.child.wait())
            .await
            .expect("the exporter exits within TEST_TIMEOUT")
            .unwrap()
    }
}
