//! The store under real processes: killed, stopped, restarted and concurrent.

use std::time::Duration;

use azure_search_exporter::simulator::{
    AccessControl, FailureMode, IndexerSpec, Server, Simulator, SimulatorOptions,
};
use azure_search_exporter::time::{HOUR, MINUTE};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use test_support::exporter::{
    Exporter, ExporterSetup, TEST_TIMEOUT, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fixtures::build_service;
use test_support::history::fill_store;

const INDEXER_COUNT: u64 = 20;

/// At 01:10, with a stopped clock. Each indexer runs for 10 s every 20 minutes, and has run four times today.
async fn start_service() -> (Simulator, Server) {
    let specs = (0..INDEXER_COUNT)
        .map(|index| IndexerSpec::scheduled(&format!("i{index}"), 20.0 * MINUTE, 10.0));
    let simulator = Simulator::new(build_service(
        SimulatorOptions::default(),
        1.0 + 1.0 / 6.0,
        specs,
    ));
    let server = simulator.serve().await.unwrap();
    (simulator, server)
}

fn advance_by_one_run(simulator: &Simulator) {
    simulator.with_service(|service| service.advance(20.0 * MINUTE));
}

async fn wait_for_runs_per_indexer(exporter: &Exporter, run_count: u64) {
    exporter
        .wait_until("the runs are read", |scrape| {
            let samples = scrape.find_all("indexer_runtime_used_seconds");
            samples
                .filter(|sample| sample.value == 10.0 * run_count as f64)
                .count() as u64
                == INDEXER_COUNT
        })
        .await;
}

/// Today's attributed seconds and run count, as `usage` reports them.
async fn read_stored_totals(setup: &ExporterSetup) -> (f64, u64) {
    let arguments = [
        "usage",
        "--by=service",
        "--format=json",
        "--from=2027-03-10",
        "--to=2027-03-10",
    ];
    let output = setup.run(&arguments).await;
    assert_eq!(output.status, 0, "{output:?}");
    let row = &serde_json::from_str::<Value>(&output.stdout).unwrap()["rows"][0];
    match row["run_count"].as_u64() {
        Some(run_count) => (row["used_seconds"].as_f64().unwrap(), run_count),
        None => (0.0, 0),
    }
}

fn compute_expected_totals(runs_per_indexer: u64) -> (f64, u64) {
    let run_count = INDEXER_COUNT * runs_per_indexer;
    (10.0 * run_count as f64, run_count)
}

async fn wait_for_stored_runs(setup: &ExporterSetup, runs_per_indexer: u64) {
    let deadline = Instant::now() + TEST_TIMEOUT;
    while read_stored_totals(setup).await != compute_expected_totals(runs_per_indexer) {
        assert!(
            Instant::now() < deadline,
            "the runs were not saved within a minute"
        );
        sleep(Duration::from_millis(300)).await;
    }
}

/// A setup that uses the store of `owner`.
fn create_sharing_setup(owner: &ExporterSetup, server: &Server) -> ExporterSetup {
    create_fast_setup("", server).with_env("XDG_STATE_HOME", owner.path("state").to_str().unwrap())
}

#[tokio::test]
async fn store_keeps_saved_runs_and_counts_none_twice_after_sigkill() {
    let (simulator, server) = start_service().await;
    let owner = create_fast_setup("", &server);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut previous_run_count = 0;
    for runs_per_indexer in 5..=14 {
        advance_by_one_run(&simulator);
        let mut exporter = create_sharing_setup(&owner, &server).serve().await;
        // Every second kill lands inside a transaction, whose journal then exists.
        let journal = owner.store_path().with_extension("sqlite-journal");
        let deadline = Instant::now()
            + Duration::from_millis(if runs_per_indexer % 2 == 0 {
                3_500
            } else {
                rng.u64(..1_500)
            });
        while Instant::now() < deadline && !(runs_per_indexer % 2 == 0 && journal.exists()) {
            sleep(Duration::from_millis(1)).await;
        }
        exporter.kill().await;

        let (seconds, run_count) = read_stored_totals(&owner).await;
        assert!(
            (previous_run_count..=INDEXER_COUNT * runs_per_indexer).contains(&run_count),
            "{run_count} runs"
        );
        assert_eq!(seconds, 10.0 * run_count as f64);
        previous_run_count = run_count;
    }
    let mut exporter = create_sharing_setup(&owner, &server).serve().await;
    wait_for_stored_runs(&owner, 14).await;
    exporter.kill().await;
    assert_eq!(
        read_stored_totals(&owner).await,
        compute_expected_totals(14)
    );
}

#[tokio::test]
async fn serve_saves_once_more_on_sigterm() {
    let (_simulator, server) = start_service().await;
    let mut exporter = create_fast_setup("", &server).serve().await;
    wait_for_runs_per_indexer(&exporter, 4).await;
    exporter.send_signal("TERM").await;
    assert!(exporter.wait_for_exit().await.success());
    assert_eq!(
        read_stored_totals(&exporter.setup).await,
        compute_expected_totals(4)
    );
}

#[tokio::test]
async fn two_daemons_and_a_command_share_one_store() {
    let (simulator, server) = start_service().await;
    let owner = create_fast_setup("", &server);
    let (first, second) = tokio::join!(
        create_sharing_setup(&owner, &server).serve(),
        create_sharing_setup(&owner, &server).serve()
    );
    for runs_per_indexer in 5..=7 {
        advance_by_one_run(&simulator);
        let output = owner.run(&["status"]).await;
        assert_eq!((output.status, &*output.stderr), (0, ""));
        assert_eq!(
            read_stored_totals(&owner).await,
            compute_expected_totals(runs_per_indexer)
        );
    }
    for mut exporter in [first, second] {
        wait_for_runs_per_indexer(&exporter, 7).await;
        exporter.send_signal("TERM").await;
        exporter.wait_for_exit().await;
        assert!(
            !exporter.log().contains("store fails"),
            "{}",
            exporter.log()
        );
    }
    assert_eq!(read_stored_totals(&owner).await, compute_expected_totals(7));
}

#[tokio::test]
async fn forecast_uses_stored_days_in_serve_and_status() {
    let (simulator, server) = start_service().await;
    let setup = create_fast_setup("", &server);
    let service = simulator.with_service(|service| service.clone());
    fill_store(
        setup.store_path().parent().unwrap(),
        &[(&server.endpoint(), &service)],
        14,
    )
    .await;

    let status: Value =
        serde_json::from_str(&setup.run(&["status", "--json"]).await.stdout).unwrap();
    assert_eq!(
        status["services"][0]["forecast"]["history_days"], 14,
        "{status}"
    );
    let exporter = setup.serve().await;
    exporter
        .wait_until("the history is loaded", |scrape| {
            scrape.get_value("service_history_days") == Some(14.0)
        })
        .await;
}

#[tokio::test]
async fn command_without_indexer_detail_keeps_stored_indexers() {
    let (_simulator, server) = start_service().await;
    let setup = create_fast_setup("", &server);
    setup.run(&["status"]).await;
    assert_eq!(setup.run(&["status", "--detail=service"]).await.status, 0);
    let connection = rusqlite::Connection::open(setup.store_path()).unwrap();
    let sql = "SELECT count(*) FROM indexers WHERE deleted_at IS NULL";
    assert_eq!(
        connection.query_one(sql, [], |row| row.get(0)),
        Ok(INDEXER_COUNT as i64)
    );
}

#[tokio::test]
async fn store_contains_no_key_document_key_or_error_text() {
    let options = SimulatorOptions {
        quota_failure_text: "PLANTED-TEXT".into(),
        ..SimulatorOptions::with_limit(600.0)
    };
    let spec = IndexerSpec {
        failure: Some(FailureMode::Items(0.5)),
        documents_per_day: 500.0,
        ..IndexerSpec::scheduled("planted-indexer", HOUR, 100.0)
    };
    let (simulator, server) = start_simulator(build_service(options, 12.0, [spec])).await;
    let request = hyper::Request::get(
        "/indexers('planted-indexer')/search.status?api-version=2026-08-01-preview",
    )
    .header("api-key", AccessControl::KEY);
    let status: Value =
        serde_json::from_slice(simulator.handle(&request.body(()).unwrap()).body()).unwrap();
    assert!(status.to_string().contains("PLANTED-TEXT"));
    let error = status["executionHistory"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|run| run["errors"].get(0))
        .unwrap();

    let setup = create_fast_setup("", &server);
    setup.run(&["status"]).await;
    let content = String::from_utf8_lossy(&std::fs::read(setup.store_path()).unwrap()).into_owned();
    assert!(content.contains("planted-indexer"));
    for secret in [
        AccessControl::KEY,
        "PLANTED-TEXT",
        error["key"].as_str().unwrap(),
        error["errorMessage"].as_str().unwrap(),
    ] {
        assert!(!content.contains(secret), "{secret} is in the file");
    }
}

#[tokio::test]
async fn restart_restores_forecast_without_reading_every_indexer() {
    let specs =
        (0..300).map(|index| IndexerSpec::scheduled(&format!("i{index}"), 6.0 * HOUR, 10.0));
    let (simulator, server) =
        start_simulator(build_service(SimulatorOptions::default(), 13.0, specs)).await;
    let owner = create_fast_setup("", &server);
    assert_eq!(owner.run(&["status"]).await.status, 0);
    let cold_request_count = simulator.request_count();

    // At the default rate, reading every indexer would take 100 s.
    owner.write(
        "config.toml",
        format_service_table("contoso", &server).replace("= 1000", "= 3"),
    );
    let exporter = owner.serve().await;
    let scrape = exporter
        .wait_until("the forecast is back", |scrape| {
            scrape
                .get_value("service_runtime_projected_seconds")
                .is_some()
        })
        .await;
    assert_eq!(
        scrape.get_value("service_runtime_projected_seconds"),
        Some(300.0 * 4.0 * 10.0)
    );
    assert!(simulator.request_count() - cold_request_count < 100);
}
