//! Latency of each command and route, by the size of the fleet, with an empty store and with a full one.

use std::time::{Duration, Instant};

use azure_search_exporter::simulator::{FleetSpec, WorkloadMix};
use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;

use crate::full_store::create_full_store;
use crate::harness::{SimulatedFleet, read_memory_megabytes};
use crate::{compute_median, print_table_header};
use test_support::exporter::{Exporter, ExporterSetup, build_client};

const SETTINGS: &str = "
tenant_pattern = '^(tenant-\\d+)'
[[policies]]
indexers = ['tenant-*0', 'tenant-*1']
priority = 'high'
";
/// Each with the exit statuses that count as an answer.
const COMMANDS: &[(&str, &[i32])] = &[
    ("check", &[0]),
    ("wait --service s0 --seconds 1 --timeout 0", &[0, 3]),
    ("status", &[0]),
    ("status --json", &[0]),
    ("status --service s0 --indexer tenant-0007", &[0]),
    ("plan", &[0]),
    ("plan --today", &[0]),
    ("plan --service s0 --add-tenants 20", &[0]),
    (
        "plan --service s0 --reindex tenant-000* --seconds-per-indexer 10m",
        &[0],
    ),
    ("plan --rebalance", &[0, 1]),
    ("usage", &[0]),
    ("usage --from 2026-03-11 --format csv", &[0]),
];
const PATHS: &[&str] = &[
    "/metrics",
    "/",
    "/?service=s0",
    "/indexers",
    "/indexers?search=tenant-00&sort=excess",
    "/indexer?service=s0&name=tenant-0007",
    "/tenants?service=s0",
    "/api/v1/services",
    "/api/v1/services/s0/indexers/tenant-0007",
    "/api/v1/services/s0/budget?seconds=1",
    "/api/v1/services/s0/budget?seconds=1&priority=high",
    "/api/v1/services/s0/reservations",
    "/plan?service=s0",
    "/plan?service=s0&today",
];
const MAX_REPETITION_COUNT: usize = 5;
/// An operation is not repeated after this time.
const REPETITION_TIMEOUT: Duration = Duration::from_secs(2);

/// The label and the formatted value of each row.
type Column = Vec<(String, String)>;

/// `sizes` holds the number of services, and the number of indexers in each.
pub async fn run(sizes: &[(usize, usize)]) {
    let mut headers = vec!["Median".to_owned()];
    let mut columns = Vec::new();
    for &(service_count, indexer_count) in sizes {
        // Overloaded, so that the plans have something to change.
        let specs = (9_200..).take(service_count).map(|seed| FleetSpec {
            load: 1.15,
            ..FleetSpec::new(seed, indexer_count, WorkloadMix::Steady)
        });
        let fleet = SimulatedFleet::from_specs(specs).await;
        let state_home = TempDir::new().unwrap();
        let total_count = service_count * indexer_count;
        headers.extend(["empty", "400 days"].map(|store| format!("{total_count}, {store}")));
        columns.push(measure_column(&fleet, None).await);
        columns.push(measure_column(&fleet, Some(&state_home)).await);
    }
    print_table_header(&Vec::from_iter(headers.iter().map(String::as_str)));
    for (index, (label, _)) in columns[0].iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|column| &*column[index].1).collect();
        println!("| {label} | {} |", cells.join(" | "));
    }
}

/// Fills `state_home` and shares it between the processes. Without it, each process starts with an empty store.
async fn measure_column(fleet: &SimulatedFleet, state_home: Option<&TempDir>) -> Column {
    let create_setup = || {
        let setup = ExporterSetup::new(&fleet.format_settings(SETTINGS));
        match state_home {
            Some(directory) => setup.with_env("XDG_STATE_HOME", directory.path().to_str().unwrap()),
            None => setup,
        }
    };
    let mut file_size = String::new();
    if let Some(directory) = state_home {
        let path = directory
            .path()
            .join("azure-search-exporter/history.sqlite");
        create_full_store(&path, fleet).await;
        file_size = format!("{:.0} MB", path.metadata().unwrap().len() as f64 / 1e6);
        // Reads what has changed while the store was filled.
        run_command(&create_setup(), "status", &[0]).await;
    }
    let mut column = vec![("The store's size".to_owned(), file_size)];

    let start_serving = async || {
        let exporter = create_setup().serve().await;
        let gauge = "service_runtime_remaining_seconds";
        while !exporter.get_text("/metrics").await.contains(gauge) {}
    };
    let label = "`serve`, until the service's gauges";
    column.push((label.into(), measure_median(start_serving).await));
    for &(command, statuses) in COMMANDS {
        let run_once = async || _ = run_command(&create_setup(), command, statuses).await;
        column.push((format!("`{command}`"), measure_median(run_once).await));
    }

    let exporter = fleet.start_exporter_with(create_setup()).await;
    for path in PATHS {
        let get_once = async || _ = send_request(&exporter, Method::GET, path, "").await;
        column.push((format!("`GET {path}`"), measure_median(get_once).await));
    }
    let label = "`POST` and `DELETE` of a reservation";
    let reserve_once = async || reserve_and_release(&exporter).await;
    column.push((label.into(), measure_median(reserve_once).await));
    let peak = read_memory_megabytes(exporter.pid(), "VmHWM");
    column.push(("Peak memory of `serve`".into(), format!("{peak:.0} MB")));
    drop(exporter);

    column.extend(measure_writes(&create_setup()).await);
    column
}

/// Postpones indexers and restores them, once.
async fn measure_writes(setup: &ExporterSetup) -> Column {
    let mut column = Column::new();
    for command in [
        "apply --service s0 --today --yes",
        "undo --service s0 --yes",
    ] {
        let start = Instant::now();
        let output = run_command(setup, command, &[0]).await;
        let duration = format_duration(start.elapsed().as_secs_f64());
        let write_count = output.lines().filter(|line| line.starts_with('[')).count();
        column.push((
            format!("`{command}`"),
            format!("{duration} for {write_count}"),
        ));
    }
    column
}

/// Returns the standard output.
async fn run_command(setup: &ExporterSetup, command: &str, expected_statuses: &[i32]) -> String {
    let mut process = setup.build_command();
    process
        .args(command.split(' '))
        .args(["--config", "config.toml"]);
    let output = process.output().await.unwrap();
    assert!(
        expected_statuses.contains(&output.status.code().unwrap()),
        "{command}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the body. 429 is an answer too.
async fn send_request(exporter: &Exporter, method: Method, path: &str, body: &str) -> Vec<u8> {
    let client = build_client().no_gzip().build().unwrap();
    let request = client.request(method, format!("{}{path}", exporter.url));
    let request = request
        .header("accept-encoding", "gzip")
        .body(body.to_owned());
    let response = request.send().await.unwrap();
    let status = response.status();
    assert!(status.is_success() || status == 429, "{path}: {status}");
    response.bytes().await.unwrap().into()
}

async fn reserve_and_release(exporter: &Exporter) {
    let path = "/api/v1/services/s0/reservations";
    let body = r#"{"seconds": 1, "priority": "high"}"#;
    let response = send_request(exporter, Method::POST, path, body).await;
    let grant: Value = serde_json::from_slice(&response).unwrap();
    let id = grant["id"].as_str().expect("the reservation is granted");
    send_request(exporter, Method::DELETE, &format!("{path}/{id}"), "").await;
}

async fn measure_median(operation: impl AsyncFn()) -> String {
    let deadline = Instant::now() + REPETITION_TIMEOUT;
    let mut seconds = Vec::new();
    while seconds.len() < MAX_REPETITION_COUNT && Instant::now() < deadline {
        let start = Instant::now();
        operation().await;
        seconds.push(start.elapsed().as_secs_f64());
    }
    format_duration(compute_median(seconds))
}

fn format_duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    }
}
