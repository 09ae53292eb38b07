//! A broken store never stops the gauges, the probes or the exit, and is never overwritten.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use azure_search_exporter::simulator::{Server, SimulatorOptions};
use hyper::StatusCode;
use rusqlite::Connection;

use test_support::exporter::{Exporter, ExporterSetup, create_fast_setup, start_simulator};
use test_support::fixtures::build_two_tenant_service;
use test_support::scrape::Scrape;

async fn start_service() -> Server {
    start_simulator(build_two_tenant_service(SimulatorOptions::default()))
        .await
        .1
}

/// A setup whose store holds one read of the service.
async fn create_setup_with_history(server: &Server) -> ExporterSetup {
    let setup = create_fast_setup("", server);
    let output = setup.run(&["status"]).await;
    assert_eq!((output.status, &*output.stderr), (0, ""));
    setup
}

async fn wait_for_failure(exporter: &Exporter, reason: &str) {
    let scrape = exporter
        .wait_until(&format!("the store fails as {reason}"), |scrape| {
            scrape
                .get_labeled_value("exporter_history_failure", &[("reason", reason)])
                .is_some()
                && scrape
                    .get_value("service_runtime_projected_seconds")
                    .is_some()
        })
        .await;
    assert!(scrape.is_up());
    assert_eq!(scrape.get_value("exporter_history_persistent"), Some(0.0));
    assert_eq!(exporter.get("/readyz").await.status(), StatusCode::OK);
    exporter.wait_for_log("the history store fails").await;
}

async fn wait_for_recovery(exporter: &Exporter) {
    let is_healthy = |scrape: &Scrape| {
        scrape.get_value("exporter_history_persistent") == Some(1.0)
            && scrape.get_value("exporter_history_failure").is_none()
    };
    exporter
        .wait_until("the store works again", is_healthy)
        .await;
}

async fn assert_clean_exit(exporter: &mut Exporter) {
    exporter.send_signal("TERM").await;
    assert!(exporter.wait_for_exit().await.success());
}

/// Applies `damage` to a valid file, then runs `status` and `serve` on it.
async fn assert_file_is_rejected(reason: &str, damage: impl FnOnce(&Path)) {
    let server = start_service().await;
    let setup = create_setup_with_history(&server).await;
    let path = setup.store_path();
    damage(&path);
    let content = fs::read(&path).unwrap();

    let output = setup.run(&["status"]).await;
    assert!(
        output.status == 0 && output.stderr.contains(reason),
        "{output:?}"
    );
    let mut exporter = setup.serve().await;
    wait_for_failure(&exporter, reason).await;
    assert_clean_exit(&mut exporter).await;
    assert!(fs::read(&path).unwrap() == content, "the file was modified");
}

#[tokio::test]
async fn store_is_left_untouched_when_file_is_not_a_database() {
    assert_file_is_rejected("corrupt", |path| {
        fs::write(path, "not a database\n".repeat(500)).unwrap()
    })
    .await;
}

#[tokio::test]
async fn store_is_left_untouched_when_file_is_truncated() {
    assert_file_is_rejected("corrupt", |path| {
        let content = fs::read(path).unwrap();
        fs::write(path, &content[..content.len() / 2]).unwrap();
    })
    .await;
}

fn damage_unread_page(path: &Path) {
    let sql = "SELECT rootpage FROM sqlite_schema WHERE name = 'previous_skillsets'";
    let page: u32 = Connection::open(path)
        .unwrap()
        .query_one(sql, [], |row| row.get(0))
        .unwrap();
    let mut content = fs::read(path).unwrap();
    content[(page as usize - 1) * 4096..][..4096].fill(0xff);
    fs::write(path, content).unwrap();
}

#[tokio::test]
async fn store_is_left_untouched_when_unread_page_is_damaged() {
    assert_file_is_rejected("corrupt", damage_unread_page).await;
}

#[tokio::test]
async fn large_store_is_verified_by_serve_and_not_by_commands() {
    let server = start_service().await;
    let setup = create_setup_with_history(&server).await;
    let sql = "CREATE TABLE padding AS SELECT zeroblob(17000000)";
    Connection::open(setup.store_path())
        .unwrap()
        .execute_batch(sql)
        .unwrap();
    damage_unread_page(&setup.store_path());
    let output = setup.run(&["status"]).await;
    assert_eq!((output.status, &*output.stderr), (0, ""));
    wait_for_failure(&setup.serve().await, "corrupt").await;
}

#[tokio::test]
async fn store_is_left_untouched_when_schema_is_newer() {
    assert_file_is_rejected("newer", |path| {
        Connection::open(path)
            .unwrap()
            .pragma_update(None, "user_version", 1_000)
            .unwrap()
    })
    .await;
}

#[tokio::test]
async fn store_is_left_untouched_when_database_is_another_programs() {
    assert_file_is_rejected("corrupt", |path| {
        fs::remove_file(path).unwrap();
        Connection::open(path)
            .unwrap()
            .execute_batch("CREATE TABLE other (a)")
            .unwrap();
    })
    .await;
}

#[tokio::test]
async fn store_recovers_when_corrupt_file_is_moved_away() {
    let server = start_service().await;
    let setup = create_setup_with_history(&server).await;
    fs::write(setup.store_path(), "not a database\n".repeat(500)).unwrap();
    let exporter = setup.serve().await;
    wait_for_failure(&exporter, "corrupt").await;

    fs::rename(exporter.setup.store_path(), exporter.setup.path("damaged")).unwrap();
    wait_for_recovery(&exporter).await;
}

#[tokio::test]
async fn store_recovers_when_lock_is_released() {
    let server = start_service().await;
    let setup = create_setup_with_history(&server).await;
    let lock_holder = Connection::open(setup.store_path()).unwrap();
    lock_holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let exporter = setup.serve().await;
    wait_for_failure(&exporter, "locked").await;

    drop(lock_holder);
    wait_for_recovery(&exporter).await;
}

#[tokio::test]
async fn store_is_rewritten_in_full_when_directory_vanishes() {
    let server = start_service().await;
    let mut exporter = create_setup_with_history(&server).await.serve().await;
    exporter.wait_for_initial_scan().await;
    fs::rename(exporter.setup.path("state"), exporter.setup.path("moved")).unwrap();
    exporter.wait_for_log("the history file was removed").await;
    assert_clean_exit(&mut exporter).await;

    let count_indexers = |path: &Path| -> u32 {
        let sql = "SELECT count(DISTINCT indexer_id) FROM runs";
        Connection::open(path)
            .unwrap()
            .query_one(sql, [], |row| row.get(0))
            .unwrap()
    };
    assert_eq!(count_indexers(&exporter.setup.store_path()), 2);
}

#[tokio::test]
async fn exporter_serves_and_exits_when_disk_is_stalled() {
    let server = start_service().await;
    let setup = create_fast_setup("", &server);
    // Opening a named pipe blocks, as on a network volume that has stopped responding.
    fs::create_dir_all(setup.store_path().parent().unwrap()).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(setup.store_path())
            .status()
            .unwrap()
            .success()
    );
    let mut exporter = setup.serve().await;
    assert!(exporter.wait_for_initial_scan().await.is_up());
    wait_for_failure(&exporter, "stalled").await;
    assert_clean_exit(&mut exporter).await;
}

#[tokio::test]
async fn history_stays_in_memory_when_default_directory_is_unwritable() {
    let server = start_service().await;
    let setup = create_fast_setup("", &server);
    setup.write("state", "a file where the directory should be");
    let exporter = setup.serve().await;

    let scrape = exporter.wait_for_initial_scan().await;
    assert_eq!(scrape.get_value("exporter_history_persistent"), Some(0.0));
    assert_eq!(scrape.get_value("exporter_history_failure"), None);
    assert_eq!(
        exporter.log().matches("history is kept in memory").count(),
        1
    );
}

#[tokio::test]
async fn commands_fail_when_explicit_directory_is_unwritable() {
    let server = start_service().await;
    let setup = create_fast_setup("state_directory = 'config.toml/state'", &server);
    for command in ["serve", "status", "check"] {
        let output = setup.run(&[command]).await;
        assert!(
            output.status == 2 && output.stderr.contains("state_directory"),
            "{command}: {output:?}"
        );
    }
}

#[tokio::test]
async fn store_is_one_file_readable_only_by_owner() {
    let server = start_service().await;
    let setup = create_setup_with_history(&server).await;
    let path = setup.store_path();
    let directory = path.parent().unwrap();
    let get_mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((get_mode(directory), get_mode(&path)), (0o700, 0o600));
    assert_eq!(fs::read_dir(directory).unwrap().count(), 1);
}
