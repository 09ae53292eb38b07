//! A blocked pipe or child process never stops the probes or a shutdown, and leaves no process behind.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use azure_search_exporter::simulator::{AccessControl, IndexerSpec, SimulatorOptions};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use test_support::entra::{format_keyless_service, install_az};
use test_support::exporter::{
    ExporterSetup, TEST_TIMEOUT, build_client, create_fast_setup, format_service_table,
    start_simulator,
};
use test_support::fixtures::{build_service, build_two_tenant_service};
use test_support::scrape::Scrape;
use test_support::tunnels::Certificate;
use test_support::volume::{FaultyVolume, VolumeFault};

async fn create_pipe(path: &Path) {
    assert!(
        Command::new("mkfifo")
            .arg(path)
            .status()
            .await
            .unwrap()
            .success()
    );
}

async fn terminate_process(child: &mut Child) -> Option<i32> {
    let pid = Pid::from_raw(child.id().unwrap() as i32).unwrap();
    kill_process(pid, Signal::TERM).unwrap();
    timeout(TEST_TIMEOUT, child.wait())
        .await
        .unwrap()
        .unwrap()
        .code()
}

async fn wait_until(mut predicate: impl FnMut() -> bool) {
    let polling = async {
        while !predicate() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(TEST_TIMEOUT, polling).await.unwrap();
}

#[tokio::test]
async fn serve_answers_probes_and_sigterm_with_full_stderr() {
    let specs = (0..1_500).map(|index| IndexerSpec::manual(&format!("n{index}"), 1.0));
    let service = build_service(SimulatorOptions::default(), 12.0, specs);
    let (simulator, server) = start_simulator(service).await;
    let setup = create_fast_setup("log_level = 'debug'\nlisten = '127.0.0.1:0'", &server);
    let mut command = setup.build_command();
    let mut child = command
        .args(["--config", "config.toml"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let url = loop {
        let line = lines.next_line().await.unwrap().unwrap();
        if let Some((_, rest)) = line.split_once("listening on ") {
            break rest.split(' ').next().unwrap().to_owned();
        }
    };
    // Each request logs over 100 bytes, and a pipe holds 64 KiB.
    wait_until(|| simulator.request_count() >= 1_500).await;
    let client = build_client().build().unwrap();
    assert_eq!(
        client
            .get(format!("{url}/healthz"))
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
    assert_eq!(terminate_process(&mut child).await, Some(0));
}

#[tokio::test]
async fn serve_reads_piped_settings_once() {
    let (simulator, server) =
        start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let setup = ExporterSetup::new("");
    let pipe = setup.path("pipe");
    create_pipe(&pipe).await;
    let settings = format!(
        "poll_interval = '1s'\n{}",
        format_service_table("contoso", &server)
    );
    std::thread::spawn(move || std::fs::write(pipe, settings));
    let mut exporter = setup
        .start(&["--config", "pipe", "--listen", "127.0.0.1:0"])
        .await;
    exporter.wait_until("it is up", Scrape::is_up).await;
    exporter.send_signal("HUP").await;
    exporter.wait_for_log("reloaded the settings").await;
    let request_count = simulator.request_count();
    wait_until(|| simulator.request_count() >= request_count + 3).await;
    assert_eq!(exporter.get("/healthz").await.status(), 200);
    exporter.send_signal("TERM").await;
    assert!(exporter.wait_for_exit().await.success());
}

#[tokio::test]
async fn key_file_that_is_a_pipe_fails_without_blocking() {
    let setup =
        ExporterSetup::new("[[services]]\nendpoint = 'http://127.0.0.1'\napi_key_file = 'pipe'");
    create_pipe(&setup.path("pipe")).await;
    let output = setup.run(&["check", "--offline"]).await;
    assert!(
        output.status == 2 && output.stderr.contains("not a regular file"),
        "{output:?}"
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn timed_out_az_is_killed_with_its_children() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let setup = ExporterSetup::new(&format_keyless_service("contoso", &server.endpoint()));
    let pid_file = setup.path("az.pids");
    install_az(
        &setup,
        &format!(
            "/bin/sleep 100 & echo $$ $! >> '{}'; wait",
            pid_file.display()
        ),
    );
    let directory = setup.path("").display().to_string();
    let mut exporter = setup.with_env("PATH", &directory).serve().await;
    exporter.wait_for_log("timed out after 15s").await;

    let pids = std::fs::read_to_string(pid_file).unwrap();
    for pid in pids.lines().next().unwrap().split(' ') {
        let is_running = || {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
            status.is_ok_and(|status| !status.contains("zombie"))
        };
        wait_until(|| !is_running()).await;
    }
    exporter.send_signal("TERM").await;
    exporter.wait_for_exit().await;
}

#[tokio::test]
#[ignore = "needs root and bindfs"]
async fn probes_answer_while_volume_with_settings_and_secrets_is_stalled() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let volume = FaultyVolume::mount_new();
    let certificate = Certificate::generate();
    let settings = format!(
        "poll_interval = '1s'\ntls_cert_file = 'crt'\ntls_key_file = 'pem'\nbearer_token_file = 'key'\n\
         [[services]]\nendpoint = '{}'\napi_key_file = 'key'",
        server.endpoint()
    );
    for (name, content) in [
        ("config.toml", &*settings),
        ("crt", &certificate.pem),
        ("pem", &certificate.key),
        ("key", AccessControl::KEY),
    ] {
        std::fs::write(volume.path().join(name), content).unwrap();
    }
    let config = volume.path().join("config.toml");
    let arguments = [
        "--config",
        config.to_str().unwrap(),
        "--listen",
        "127.0.0.1:0",
    ];
    let exporter = ExporterSetup::new("").start(&arguments).await;
    let get_status = async |path: &str| {
        let root = reqwest::Certificate::from_pem(certificate.pem.as_bytes()).unwrap();
        let client = build_client().tls_certs_only([root]).build().unwrap();
        let request = client
            .get(format!("{}{path}", exporter.url))
            .bearer_auth(AccessControl::KEY);
        request.send().await.unwrap().status()
    };
    assert_eq!(get_status("/metrics").await, 200);

    volume.inject_fault(VolumeFault::Stalled);
    exporter
        .wait_for_log("its volume did not respond within 5s")
        .await;
    assert_eq!(get_status("/healthz").await, 200);
    assert_eq!(get_status("/metrics").await, 503);

    volume.clear_fault(VolumeFault::Stalled);
    exporter.wait_for_log("polling works again").await;
    assert_eq!(get_status("/metrics").await, 200);
}
