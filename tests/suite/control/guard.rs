//! The guard in the real binary.

use azure_search_exporter::simulator::{
    AccessControl, IndexerSpec, SimulatedSchedule, SimulatorOptions,
};
use azure_search_exporter::time::{HOUR, MINUTE};
use test_support::exporter::{Exporter, ExporterSetup, create_fast_setup};
use test_support::fixtures::build_service;
use test_support::scrape::Scrape;
use test_support::write_faults::WriteFaultServer;

/// The metrics that are absent with the guard off.
pub const ENABLED_GUARD_METRICS: [&str; 6] = [
    "guard_postponed_indexers",
    "guard_postponed_seconds",
    "guard_shortfall_seconds",
    "guard_ineffective_indexers",
    "guard_write_failure",
    "guard_writes_total",
];

/// At 12:58, with 20,698 s left. By the reset, `premium` needs 20,218 s more and each `free-*` 11,792 s.
async fn start_server(obeys_future_start: bool) -> WriteFaultServer {
    let specs = [
        ("premium", 1_838.0),
        ("free-1", 1_072.0),
        ("free-2", 1_072.0),
        ("free-3", 1_072.0),
    ];
    let specs = specs.map(|(name, seconds)| IndexerSpec::scheduled(name, HOUR, seconds));
    let options = SimulatorOptions {
        obeys_future_start,
        ..SimulatorOptions::default()
    };
    WriteFaultServer::start(build_service(options, 12.0 + 58.0 / 60.0, specs)).await
}

fn create_setup(server: &WriteFaultServer, mode: &str) -> ExporterSetup {
    let settings = format!(
        "[guard]\nmode = '{mode}'\n[[policies]]\nindexers = ['free-*']\npriority = 'low'\n"
    );
    create_fast_setup(&settings, &server.server)
}

async fn wait_for_value(exporter: &Exporter, name: &str, expected: f64) -> Scrape {
    let description = format!("{name} is {expected}");
    exporter
        .wait_until(&description, |scrape| {
            scrape.get_value(name) == Some(expected)
        })
        .await
}

#[tokio::test]
async fn guard_sends_only_get_unless_enforcing() {
    let server = start_server(true).await;
    let off = create_setup(&server, "off").serve().await;
    let dry_run = create_setup(&server, "dry_run").serve().await;
    let scrape = wait_for_value(&dry_run, "guard_postponed_indexers", 3.0).await;
    assert!(scrape.get_value("guard_postponed_seconds") > Some(35_000.0));
    assert_eq!(
        scrape.get_labeled_value("guard_mode", &[("mode", "dry_run")]),
        Some(1.0)
    );
    dry_run.wait_for_log("would postpone").await;
    let scrape = off.wait_for_initial_scan().await;
    assert!(
        ENABLED_GUARD_METRICS
            .iter()
            .all(|name| scrape.find_all(name).count() == 0)
    );
    assert_eq!(server.take_put_count(), 0);
}

#[tokio::test]
async fn guard_postpones_survives_a_restart_and_restores() {
    let server = start_server(true).await;
    let original = server.read_definitions();
    let mut exporter = create_setup(&server, "enforce").serve().await;
    let scrape = wait_for_value(&exporter, "guard_postponed_indexers", 3.0).await;
    let labels = [("action", "postpone"), ("outcome", "success")];
    assert_eq!(
        scrape.get_labeled_value("guard_writes_total", &labels),
        Some(3.0)
    );
    assert!(scrape.get_value("guard_shortfall_seconds").is_some());
    let definitions = server.read_definitions();
    assert_eq!(definitions["premium"], original["premium"]);
    assert_eq!(
        definitions["free-1"]["schedule"]["startTime"],
        "2027-03-11T00:00:00Z"
    );

    exporter.send_signal("KILL").await;
    exporter.wait_for_exit().await;
    let exporter = exporter.setup.serve().await;
    wait_for_value(&exporter, "guard_postponed_indexers", 3.0).await;
    assert_eq!(server.take_put_count(), 3);

    // Without the rest of `premium`'s runs, one of the others fits again.
    server.simulator.with_service(|service| {
        service.reschedule_indexer(
            "premium",
            Some(SimulatedSchedule::every(24.0 * HOUR, 12.0 * HOUR)),
        );
        service.advance(35.0 * MINUTE);
    });
    wait_for_value(&exporter, "guard_postponed_indexers", 2.0).await;
    let definitions = server.read_definitions();
    assert_eq!(
        definitions
            .iter()
            .filter(|(name, definition)| original[*name] == **definition)
            .count(),
        1
    );
    assert!(!exporter.log().contains("customer-data-secret"));
}

#[tokio::test]
async fn two_guards_are_undone_to_the_original_definitions() {
    let server = start_server(true).await;
    let original = server.read_definitions();
    let (first, second) = tokio::join!(
        create_setup(&server, "enforce").serve(),
        create_setup(&server, "enforce").serve()
    );
    let is_postponed = |name: &str| server.read_definitions()[name] != original[name];
    first
        .wait_until("all are postponed", |_| {
            ["free-1", "free-2", "free-3"].into_iter().all(is_postponed)
        })
        .await;
    assert!(!is_postponed("premium"));
    let mut setups = Vec::new();
    for mut exporter in [first, second] {
        exporter.send_signal("KILL").await;
        exporter.wait_for_exit().await;
        setups.push(exporter.setup);
    }
    for setup in setups {
        let output = setup.run(&["undo", "--yes"]).await;
        assert_eq!(output.status, 0, "{output:?}");
    }
    assert_eq!(server.read_definitions(), original);
}

#[tokio::test]
async fn guard_reports_why_it_cannot_write() {
    let server = start_server(true).await;
    let original = server.read_definitions();
    let corrupt_setup = create_setup(&server, "enforce");
    std::fs::create_dir_all(corrupt_setup.store_path().parent().unwrap()).unwrap();
    std::fs::write(
        corrupt_setup.store_path(),
        "not a database, but long enough to have a header",
    )
    .unwrap();
    for (setup, reason) in [
        (
            create_setup(&server, "enforce").with_reader_role(),
            "wrong_key",
        ),
        (corrupt_setup, "store"),
    ] {
        let exporter = setup.serve().await;
        let scrape = wait_for_value(&exporter, "guard_write_failure", 1.0).await;
        assert_eq!(
            scrape.get_labeled_value("guard_write_failure", &[("reason", reason)]),
            Some(1.0)
        );
        assert_eq!(scrape.get_value("guard_postponed_indexers"), Some(0.0));
        exporter.wait_for_log("the guard cannot write").await;
    }
    assert_eq!(server.read_definitions(), original);
}

#[tokio::test]
async fn ignored_postponement_is_reported_with_the_guard_off() {
    let server = start_server(false).await;
    let setup = create_setup(&server, "off").with_env("KEY", AccessControl::WRITER_KEY);
    server
        .simulator
        .with_service(|service| service.advance(20.0 * MINUTE));
    let output = setup.run(&["apply", "--today", "--yes"]).await;
    assert_eq!(output.status, 0, "{output:?}");
    server
        .simulator
        .with_service(|service| service.advance(HOUR));

    let text = setup.run(&["plan", "--today"]).await.stdout;
    assert!(
        text.starts_with("WARNING: postponing has no effect"),
        "{text}"
    );
    let exporter = setup.serve().await;
    exporter
        .wait_until("it is reported", |scrape| {
            scrape.get_value("guard_ineffective_indexers") >= Some(3.0)
        })
        .await;
    exporter.wait_for_log("postponing has no effect").await;
}

#[tokio::test]
async fn check_reports_write_access_and_changes_nothing() {
    let server = start_server(true).await;
    let original = server.read_definitions();
    for (key, mode, arguments, status, expected, put_count) in [
        (AccessControl::KEY, "off", &["check"][..], 0, "can write", 0),
        (
            AccessControl::READER_KEY,
            "off",
            &["check"],
            0,
            "--write-access",
            0,
        ),
        (
            AccessControl::READER_KEY,
            "off",
            &["check", "--write-access"],
            1,
            "cannot write",
            1,
        ),
        (
            AccessControl::READER_KEY,
            "dry_run",
            &["check"],
            0,
            "cannot write",
            1,
        ),
        (
            AccessControl::READER_KEY,
            "enforce",
            &["check"],
            1,
            "cannot write",
            1,
        ),
        (
            AccessControl::WRITER_KEY,
            "enforce",
            &["check"],
            0,
            "can write",
            1,
        ),
    ] {
        let output = create_setup(&server, mode)
            .with_env("KEY", key)
            .run(arguments)
            .await;
        assert!(
            output.status == status && output.stdout.contains(expected),
            "{mode}: {output:?}"
        );
        assert_eq!(server.take_put_count(), put_count);
    }
    assert_eq!(server.read_definitions(), original);
}

#[tokio::test]
async fn guard_stops_writing_when_postponements_have_no_effect() {
    let server = start_server(false).await;
    let exporter = create_setup(&server, "enforce").serve().await;
    wait_for_value(&exporter, "guard_postponed_indexers", 3.0).await;
    server
        .simulator
        .with_service(|service| service.advance(115.0 * MINUTE));
    wait_for_value(&exporter, "guard_ineffective_indexers", 3.0).await;
    assert_eq!(server.take_put_count(), 3);

    // Its run at 15:00 is about to start, so a working guard would postpone it.
    server.simulator.with_service(|service| {
        service.add_indexer(IndexerSpec::scheduled("free-4", HOUR, 60.0));
        service.advance(5.0 * MINUTE);
    });
    let is_inactive = |scrape: &Scrape| {
        scrape
            .get_indexer_value("runtime_projected_seconds", "free-4")
            .is_some()
            && scrape.get_value("guard_shortfall_seconds").is_none()
    };
    exporter
        .wait_until("the guard is inactive", is_inactive)
        .await;
    assert_eq!(server.take_put_count(), 0);
}

#[tokio::test]
async fn guard_settings_restrict_detail_only_where_guard_runs() {
    let server = start_server(true).await;
    let setup = create_setup(&server, "dry_run");
    for (command, expected_status) in [("status", 0), ("check", 2), ("serve", 2)] {
        let output = setup.run(&[command, "--detail", "service"]).await;
        assert_eq!(output.status, expected_status, "{command}: {output:?}");
    }
}
