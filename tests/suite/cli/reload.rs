//! Reloading the settings of a running exporter.

use std::fs;
use std::os::unix::fs::symlink;

use azure_search_exporter::simulator::{AccessControl, IndexerSpec, SimulatorOptions};
use hyper::StatusCode;

use test_support::entra::format_keyless_service;
use test_support::exporter::{Exporter, ExporterSetup, format_service_table};
use test_support::fault_proxy::{FaultProxy, start_fault_proxy};
use test_support::fixtures::build_service;
use test_support::scrape::Scrape;

const HEALTHY: &str = "exporter_config_last_reload_successful";

async fn start_search_service() -> FaultProxy {
    start_fault_proxy(build_service(
        SimulatorOptions::default(),
        12.0,
        [
            IndexerSpec::manual("docs", 60.0),
            IndexerSpec::manual("logs", 60.0),
        ],
    ))
    .await
}

fn count_reloads(scrape: &Scrape, outcome: &str) -> f64 {
    scrape
        .get_labeled_value("exporter_config_reloads_total", &[("outcome", outcome)])
        .unwrap()
}

async fn wait_for_reloads(exporter: &Exporter, times: u8) -> Scrape {
    exporter
        .wait_until("it has reloaded", |scrape| {
            count_reloads(scrape, "success") == f64::from(times)
        })
        .await
}

fn list_service_names(scrape: &Scrape) -> Vec<&str> {
    scrape
        .find_all("up")
        .map(|up| up.labels["search_service"].as_str())
        .collect()
}

/// Lays the files out as Kubernetes does: each is a link into `..data`, itself a link that one rename replaces.
fn write_projected_volume(setup: &ExporterSetup, version: &str, files: &[(&str, &str)]) {
    fs::create_dir(setup.path(version)).unwrap();
    for (name, content) in files {
        fs::write(setup.path(version).join(name), content).unwrap();
    }
    let relink = |target: &str, name| {
        symlink(target, setup.path("link"))
            .and_then(|()| fs::rename(setup.path("link"), setup.path(name)))
            .unwrap();
    };
    relink(version, "..data");
    for (name, _) in files
        .iter()
        .filter(|(name, _)| !setup.path(name).is_symlink())
    {
        relink(&format!("..data/{name}"), name);
    }
}

#[tokio::test]
async fn reload_adds_and_removes_only_changed_services() {
    let (kept, other) = (start_search_service().await, start_search_service().await);
    let config = |name| {
        format_service_table("kept", &kept.server) + &format_service_table(name, &other.server)
    };
    let exporter = ExporterSetup::new(&config("old")).serve().await;
    let before = exporter.wait_for_initial_scan().await;

    exporter.setup.write("config.toml", config("new"));
    wait_for_reloads(&exporter, 1).await;
    let after = exporter.wait_for_initial_scan().await;

    assert_eq!(list_service_names(&after), ["kept", "new"]);
    assert!(!after.text.contains("\"old\""));
    let polled = |scrape: &Scrape| {
        scrape
            .get_service_value("last_success_timestamp_seconds", "kept")
            .unwrap()
    };
    assert_eq!(polled(&after), polled(&before));
}

#[tokio::test]
async fn reload_keeps_state_unless_the_endpoint_changes() {
    let (first, second) = (start_search_service().await, start_search_service().await);
    let exporter = ExporterSetup::new(&format_service_table("contoso", &first.server))
        .serve()
        .await;
    exporter.wait_for_initial_scan().await;
    for search in [&first, &second] {
        search
            .fault_rules
            .respond_with_status("/", StatusCode::INTERNAL_SERVER_ERROR);
    }

    let changed = format!(
        "risk_threshold = 0.9\n{}exclude = ['logs']",
        format_service_table("contoso", &first.server)
    );
    exporter.setup.write("config.toml", changed);
    let scrape = wait_for_reloads(&exporter, 1).await;
    assert_eq!(
        scrape.get_value("service_runtime_remaining_seconds"),
        Some(86_400.0)
    );
    assert_eq!(
        ["docs", "logs"].map(|name| scrape.get_indexer_value("runtime_used_seconds", name)),
        [Some(0.0), None]
    );

    exporter.setup.write(
        "config.toml",
        format_service_table("contoso", &second.server),
    );
    assert_eq!(
        wait_for_reloads(&exporter, 2)
            .await
            .get_value("service_runtime_remaining_seconds"),
        None
    );
}

#[tokio::test]
async fn reload_applies_a_changed_detail() {
    let search = start_search_service().await;
    let config = |detail| {
        format!(
            "detail = '{detail}'\n{}",
            format_service_table("contoso", &search.server)
        )
    };
    let exporter = ExporterSetup::new(&config("service")).serve().await;
    exporter.wait_until("it is up", Scrape::is_up).await;

    for (detail, used, info) in [("full", 2, 2), ("usage", 2, 0), ("service", 0, 0)] {
        exporter.setup.write("config.toml", config(detail));
        let shown = |scrape: &Scrape| {
            ["indexer_runtime_used_seconds", "indexer_info"]
                .map(|name| scrape.find_all(name).count())
        };
        exporter
            .wait_until(detail, |scrape| {
                scrape.is_up() && shown(scrape) == [used, info]
            })
            .await;
    }
}

#[tokio::test]
async fn sighup_reloads_an_unchanged_file() {
    let search = start_search_service().await;
    let exporter = ExporterSetup::new(&format_service_table("contoso", &search.server))
        .serve()
        .await;
    assert_eq!(
        count_reloads(&exporter.wait_for_initial_scan().await, "success"),
        0.0
    );

    exporter.send_signal("HUP").await;
    assert!(wait_for_reloads(&exporter, 1).await.is_up());
    exporter.wait_for_log("reloaded the settings").await;
}

#[tokio::test]
async fn reload_follows_a_swapped_symlink() {
    let search = start_search_service().await;
    let config = |name| {
        format!(
            "poll_interval = '1s'\n{}api_key_file = 'key'",
            format_keyless_service(name, &search.server.endpoint())
        )
    };
    let setup = ExporterSetup::new("");
    write_projected_volume(
        &setup,
        "..1",
        &[("config.toml", &config("old")), ("key", AccessControl::KEY)],
    );
    let exporter = setup.serve().await;
    exporter.wait_until("it is up", Scrape::is_up).await;

    write_projected_volume(
        &exporter.setup,
        "..2",
        &[("config.toml", &config("new")), ("key", AccessControl::KEY)],
    );
    assert_eq!(
        list_service_names(&wait_for_reloads(&exporter, 1).await),
        ["new"]
    );

    write_projected_volume(
        &exporter.setup,
        "..3",
        &[
            ("config.toml", &config("new")),
            ("key", AccessControl::READER_KEY),
        ],
    );
    exporter
        .wait_until("the key is new", |scrape| {
            scrape.get_value("service_statistics_allowed") == Some(0.0)
        })
        .await;
}

#[tokio::test]
async fn reload_keeps_old_settings_while_new_ones_are_invalid() {
    let search = start_search_service().await;
    let good = format_service_table("contoso", &search.server);
    let exporter = ExporterSetup::new(&good).serve().await;
    assert_eq!(
        exporter.wait_for_initial_scan().await.get_value(HEALTHY),
        Some(1.0)
    );

    let config_errors = [
        (Some("[[services"), "TOML"),
        (Some("detial = 1"), "detial: unknown key"),
        (None, "cannot be read"),
    ];
    for (failures, (content, cause)) in (1..).zip(config_errors) {
        match content {
            Some(content) => exporter.setup.write("config.toml", content),
            None => fs::remove_file(exporter.setup.path("config.toml")).unwrap(),
        }
        let scrape = exporter
            .wait_until(cause, |scrape| {
                count_reloads(scrape, "failure") == f64::from(failures)
            })
            .await;
        assert_eq!(
            (scrape.get_value(HEALTHY), scrape.get_value("indexers_read")),
            (Some(0.0), Some(2.0))
        );
        exporter.wait_for_log(cause).await;
    }

    exporter.setup.write("config.toml", good);
    assert_eq!(
        wait_for_reloads(&exporter, 1).await.get_value(HEALTHY),
        Some(1.0)
    );
}

#[tokio::test]
async fn reload_succeeds_once_a_missing_file_exists() {
    let search = start_search_service().await;
    let exporter = ExporterSetup::new(&format_service_table("old", &search.server))
        .serve()
        .await;

    exporter.setup.write(
        "config.toml",
        format_keyless_service("new", &search.server.endpoint()) + "api_key_file = 'key'",
    );
    exporter
        .wait_until("the reload fails", |scrape| {
            scrape.get_value(HEALTHY) == Some(0.0)
        })
        .await;
    exporter.setup.write("key", AccessControl::KEY);

    let scrape = wait_for_reloads(&exporter, 1).await;
    assert_eq!(
        (
            list_service_names(&scrape),
            count_reloads(&scrape, "failure")
        ),
        (vec!["new"], 1.0)
    );
}

#[tokio::test]
async fn reload_warns_of_settings_that_need_a_restart() {
    let search = start_search_service().await;
    let config = format_service_table("contoso", &search.server);
    let exporter = ExporterSetup::new(&config).serve().await;

    exporter
        .setup
        .write("config.toml", format!("log_level = 'debug'\n{config}"));
    exporter.wait_for_log("need a restart").await;
}
