//! The limits on clients that docs/limits.md states.

use std::net::SocketAddr;
use std::time::Duration;

use azure_search_exporter::config::ConfigSources;
use azure_search_exporter::poll::Supervisor;
use azure_search_exporter::server;
use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use azure_search_exporter::store::Store;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{Instant, sleep, timeout};

use test_support::exporter::{
    Exporter, ExporterSetup, TEST_TIMEOUT, format_service_table, start_simulator,
};
use test_support::fixtures::time_at_hour;

const PROBE_HEAD: &str = "GET /healthz HTTP/1.1\r\nhost: x\r\n";

async fn start_exporter() -> Exporter {
    let (_, server) = start_simulator(
        FleetSpec::new(1, 1, WorkloadMix::Steady)
            .build_service(SimulatorOptions::default(), time_at_hour(12.0)),
    )
    .await;
    let exporter = ExporterSetup::new(&format!(
        "poll_interval = '1h'\n{}",
        format_service_table("contoso", &server)
    ))
    .with_resource_limits()
    .serve()
    .await;
    exporter.wait_for_initial_scan().await;
    exporter
}

/// Uses a 4 KiB receive buffer, so that unread responses block the server early.
async fn connect_and_send(address: SocketAddr, text: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let mut stream = socket.connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

fn parse_address(exporter: &Exporter) -> SocketAddr {
    exporter.url.trim_start_matches("http://").parse().unwrap()
}

async fn read_status_line(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    timeout(TEST_TIMEOUT, stream.read_exact(&mut line))
        .await
        .unwrap()
        .unwrap();
    String::from_utf8_lossy(&line).into()
}

#[tokio::test]
async fn listener_evicts_oldest_connection_above_512() {
    let exporter = start_exporter().await;
    let mut clients = Vec::new();
    for _ in 0..600 {
        clients.push(
            connect_and_send(
                parse_address(&exporter),
                &format!("{PROBE_HEAD}x: {}", "x".repeat(30 << 10)),
            )
            .await,
        );
    }
    let newest = &mut connect_and_send(
        parse_address(&exporter),
        "GET /metrics HTTP/1.1\r\nhost: x\r\n\r\n",
    )
    .await;
    assert_eq!(read_status_line(newest).await, "HTTP/1.1 200");

    let descriptor_count = std::fs::read_dir(format!("/proc/{}/fd", exporter.pid()))
        .unwrap()
        .count();
    assert!(
        descriptor_count < 512 + 32,
        "{descriptor_count} files are open"
    );
    assert!(!matches!(clients[0].read(&mut [0]).await, Ok(1..)));
    println!("peak memory: {} MiB", exporter.read_peak_mib());
}

#[tokio::test]
async fn listener_returns_431_for_headers_above_32_kib() {
    let exporter = start_exporter().await;
    for (length, expected) in [(32 << 10, "HTTP/1.1 200"), ((32 << 10) + 1, "HTTP/1.1 431")] {
        let head = format!(
            "{PROBE_HEAD}x: {}\r\n\r\n",
            "x".repeat(length - PROBE_HEAD.len() - 7)
        );
        assert_eq!(
            read_status_line(&mut connect_and_send(parse_address(&exporter), &head).await).await,
            expected
        );
    }
}

/// Starts a server in this process, so that its timers use the test's paused clock.
fn start_server() -> SocketAddr {
    let sources = ConfigSources {
        env: [("KEY", "key")].into_iter().collect(),
        ..ConfigSources::default()
    };
    let mut settings = sources
        .parse("[[services]]\nendpoint = 'http://localhost'\napi_key_env = 'KEY'")
        .unwrap();
    settings.services.clear();
    let listener = server::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(server::serve(
        listener,
        Supervisor::start(settings, Store::open_in_memory()).1,
    ));
    address
}

#[tokio::test(start_paused = true)]
async fn listener_closes_slow_header_connection_after_ten_seconds() {
    let mut stream = connect_and_send(start_server(), &format!("{PROBE_HEAD}x: ")).await;
    let started_at = Instant::now();
    while stream.write_all(b"x").await.is_ok() && started_at.elapsed() < TEST_TIMEOUT {
        sleep(Duration::from_millis(100)).await;
    }
    assert!(
        (10..20).contains(&started_at.elapsed().as_secs()),
        "{:?}",
        started_at.elapsed()
    );
}

#[tokio::test(start_paused = true)]
async fn listener_closes_non_reading_connection_within_two_minutes() {
    let mut stream = connect_and_send(start_server(), "").await;
    let requests = format!("{PROBE_HEAD}\r\n").repeat(1_000);
    let started_at = Instant::now();
    while started_at.elapsed().as_secs() < 130 {
        if let Ok(Err(_)) = timeout(
            Duration::from_millis(100),
            stream.write_all(requests.as_bytes()),
        )
        .await
        {
            return;
        }
    }
    panic!("the connection is still open after 130 s");
}

#[tokio::test(start_paused = true)]
async fn listener_sends_connection_close_after_one_minute() {
    let mut stream = connect_and_send(start_server(), "").await;
    let started_at = Instant::now();
    let mut response = String::new();
    while !response.contains("connection: close") {
        sleep(Duration::from_secs(1)).await;
        stream
            .write_all(format!("{PROBE_HEAD}\r\n").as_bytes())
            .await
            .unwrap();
        let mut bytes = Vec::with_capacity(1_024);
        // Uses short timeouts, because the paused clock advances to the next timer whenever the runtime is idle.
        while timeout(Duration::from_millis(1), stream.read_buf(&mut bytes))
            .await
            .is_err()
        {}
        response = String::from_utf8(bytes).unwrap();
        assert!(
            response.starts_with("HTTP/1.1 200"),
            "a request was lost after {:?}",
            started_at.elapsed()
        );
    }
    assert!(started_at.elapsed().as_secs() >= 60);
}
