//! Finding services through Resource Manager, with the real binary.

// Elsewhere the system's roots cannot be replaced through SSL_CERT_FILE.
#![cfg(target_os = "linux")]

use azure_search_exporter::azure::decode;
use hyper::StatusCode;
use serde_json::{Value, json};

use test_support::entra::{Entra, Login, format_keyless_service};
use test_support::exporter::Exporter;
use test_support::resource_manager::ResourceManager;
use test_support::scrape::Scrape;

const A: &str = "subscriptions/a";
const B: &str = "subscriptions/b";
const IN_A: &str = "subscriptions = ['a']";

async fn start_cloud() -> (Entra, ResourceManager) {
    let entra = Entra::start().await;
    let manager = ResourceManager::start(&entra).await;
    (entra, manager)
}

async fn serve_with_discovery(entra: &Entra, manager: &ResourceManager, keys: &str) -> Exporter {
    entra
        .create_setup(Login::Workload, &manager.format_discovery_table(keys))
        .serve()
        .await
}

/// Waits until exactly the services in `names` are exported, each with `up` 1.
async fn wait_for_services(exporter: &Exporter, names: &[&str]) -> Scrape {
    let service_names = |scrape: &Scrape| {
        let up = scrape
            .find_all("up")
            .map(|up| (up.labels["search_service"].as_str(), up.value));
        up.eq(names.iter().map(|&name| (name, 1.0)))
    };
    exporter
        .wait_until(&format!("it watches {names:?}"), service_names)
        .await
}

async fn wait_for_discovery_up(exporter: &Exporter, up: f64) -> Scrape {
    exporter
        .wait_until(&format!("discovery is {up}"), |scrape| {
            scrape.get_value("exporter_discovery_up") == Some(up)
        })
        .await
}

fn apply_changes(mut resource: Value, changes: &[(&str, Value)]) -> Value {
    for (path, value) in changes {
        *path
            .split('.')
            .fold(&mut resource, |object, key| &mut object[key]) = value.clone();
    }
    resource
}

#[tokio::test]
async fn discovery_reads_every_page_of_every_scope() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(A, &["e", "d", "c", "b", "a"]);
    manager.set_services("subscriptions/b/resourceGroups/prod", &["f"]);
    manager.set_services("subscriptions/a/resourceGroups/prod", &["a"]);
    let exporter = serve_with_discovery(
        &entra,
        &manager,
        "subscriptions = ['a']\nresource_groups = ['b/prod', 'a/prod']",
    )
    .await;

    let scrape = wait_for_services(&exporter, &["a", "b", "c", "d", "e", "f"]).await;
    assert_eq!(scrape.get_value("exporter_discovery_up"), Some(1.0));
    assert_eq!(scrape.get_value("exporter_discovered_services"), Some(6.0));
    assert_eq!(
        scrape.get_service_value("service_runtime_remaining_seconds", "f"),
        Some(86_400.0)
    );
    let first = "/subscriptions/a/providers/Microsoft.Search/searchServices?api-version=2026-11-01";
    assert!(
        manager
            .lock_inventory()
            .request_targets
            .contains(&first.to_owned())
    );
}

#[tokio::test]
async fn discovery_follows_additions_and_deletions() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(A, &[]);
    let exporter = serve_with_discovery(&entra, &manager, IN_A).await;
    exporter
        .wait_for_log("WARN discovery found no service")
        .await;

    for names in [&["kept", "old"][..], &["kept", "new"], &[]] {
        manager.set_services(A, names);
        let scrape = wait_for_services(&exporter, names).await;
        assert_eq!(scrape.text.contains("\"old\""), names.contains(&"old"));
    }
}

#[tokio::test]
async fn discovery_selects_live_services_with_quota_and_tags() {
    let (entra, manager) = start_cloud().await;
    let (sku, mode, status) = ("sku.name", "properties.hostingMode", "properties.status");
    let resources = [
        ("basic", vec![(sku, json!("basic"))]),
        (
            "s3",
            vec![(sku, json!("standard3")), (mode, json!("Default"))],
        ),
        (
            "hd",
            vec![
                (sku, json!("standard3")),
                (mode, json!("HighDensity")),
                ("tags.team", json!("search")),
            ],
        ),
        (
            "degraded",
            vec![
                (status, json!("degraded")),
                ("tags", json!({"Team": "search", "tier": "1"})),
            ],
        ),
        ("deleting", vec![(status, json!("deleting"))]),
        ("stopped", vec![(status, json!("stopped"))]),
        (
            "other",
            vec![("tags", json!({"team": "Search", "tier": "1"}))],
        ),
        ("untagged", vec![("tags", Value::Null)]),
    ];
    let resources =
        resources.map(|(name, changes)| apply_changes(manager.build_resource(name), &changes));
    manager
        .lock_inventory()
        .resources
        .insert(A.into(), resources.into());

    for (keys, names) in [
        ("", &["degraded", "hd", "other", "untagged"][..]),
        (
            "all_tiers = true",
            &["basic", "degraded", "hd", "other", "s3", "untagged"],
        ),
        ("tags = { team = 'search' }", &["degraded", "hd"]),
        ("tags = { team = 'search', tier = 1 }", &["degraded"]),
    ] {
        wait_for_services(
            &serve_with_discovery(&entra, &manager, &format!("{IN_A}\n{keys}")).await,
            names,
        )
        .await;
    }
}

#[tokio::test]
async fn discovery_keeps_services_when_listing_fails() {
    let (entra, manager) = start_cloud().await;
    let (names, elsewhere) = (["a", "b", "c"], ResourceManager::start(&entra).await);
    manager.set_services(A, &names);
    let exporter = serve_with_discovery(&entra, &manager, IN_A).await;
    wait_for_services(&exporter, &names).await;

    let link = |origin: String| json!({"value": [], "nextLink": format!("{origin}{}", manager.lock_inventory().request_targets[0])});
    for (status, body, cause) in [
        (
            StatusCode::TOO_MANY_REQUESTS,
            Value::Null,
            "subscriptions/a: HTTP 429",
        ),
        (StatusCode::OK, json!({"unexpected": true}), "bad_answer"),
        (
            StatusCode::OK,
            link(manager.server.endpoint()),
            "the next link loops",
        ),
        (
            StatusCode::OK,
            link(elsewhere.server.endpoint()),
            "the next link points to another origin",
        ),
    ] {
        manager.lock_inventory().next_page_response = Some((status, body));
        let scrape = wait_for_discovery_up(&exporter, 0.0).await;
        assert_eq!(
            scrape.find_all("up").filter(|up| up.value == 1.0).count(),
            3,
            "{cause}"
        );
        exporter.wait_for_log(cause).await;

        manager.lock_inventory().next_page_response = None;
        wait_for_discovery_up(&exporter, 1.0).await;
    }
    assert!(elsewhere.lock_inventory().request_targets.is_empty());
}

#[tokio::test]
async fn discovery_continues_when_one_subscription_is_forbidden() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(B, &["b"]);
    let exporter = serve_with_discovery(&entra, &manager, "subscriptions = ['a', 'b']").await;
    assert_eq!(
        wait_for_services(&exporter, &["b"])
            .await
            .get_value("exporter_discovery_up"),
        Some(0.0)
    );

    manager.set_services(A, &["a"]);
    assert_eq!(
        wait_for_services(&exporter, &["a", "b"])
            .await
            .get_value("exporter_discovery_up"),
        Some(1.0)
    );

    manager.lock_inventory().resources.remove(A);
    manager.set_services(B, &["new"]);
    wait_for_services(&exporter, &["a", "new"]).await;
}

#[tokio::test]
async fn discovery_skips_a_configured_service() {
    let (entra, manager) = start_cloud().await;
    let (renamed, same_name) = (
        entra.start_search_service().await,
        entra.start_search_service().await,
    );
    let moved = apply_changes(
        manager.build_resource("real-name"),
        &[("properties.endpoint", json!(renamed.endpoint()))],
    );
    manager.lock_inventory().resources.insert(
        A.into(),
        vec![
            moved,
            manager.build_resource("both"),
            manager.build_resource("found"),
        ],
    );
    let config = format_keyless_service("alias", &renamed.endpoint())
        + &format_keyless_service("Both", &same_name.endpoint())
        + &manager.format_discovery_table(IN_A);

    wait_for_services(
        &entra.create_setup(Login::Workload, &config).serve().await,
        &["Both", "alias", "found"],
    )
    .await;
}

#[tokio::test]
async fn reload_updates_discovered_services_while_discovery_fails() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(A, &["a", "b", "c"]);
    let exporter = serve_with_discovery(&entra, &manager, IN_A).await;
    exporter
        .wait_until("it shows the indexers", |scrape| {
            scrape.find_all("indexer_info").count() == 3
        })
        .await;

    manager.lock_inventory().resources.clear();
    exporter.setup.write(
        "config.toml",
        manager.format_discovery_table("subscriptions = ['a']\nexclude = ['docs']"),
    );
    let scrape = exporter
        .wait_until("it hides them", |scrape| {
            scrape.find_all("indexer_info").count() == 0
        })
        .await;
    assert_eq!(scrape.find_all("up").count(), 3);

    let listed = entra.start_search_service().await;
    exporter.setup.write(
        "config.toml",
        format_keyless_service("listed", &listed.endpoint()),
    );
    let scrape = exporter
        .wait_until("only one is left", |scrape| {
            scrape.find_all("up").count() == 1
        })
        .await;
    assert_eq!(scrape.get_value("exporter_discovery_up"), None);
}

#[tokio::test]
async fn discovery_requests_the_token_scopes_of_each_cloud() {
    for (name, scopes) in [
        ("public", ["management.azure.com", "search.azure.com"]),
        (
            "us_government",
            ["management.usgovcloudapi.net", "search.azure.us"],
        ),
        ("china", ["management.chinacloudapi.cn", "search.azure.cn"]),
    ] {
        let (entra, manager) = start_cloud().await;
        manager.set_services(A, &["a"]);
        let config = format!("cloud = '{name}'\n{}", manager.format_discovery_table(IN_A));
        let output = entra
            .create_setup(Login::ClientSecret, &config)
            .run(&["check"])
            .await;

        assert_eq!(output.status, 0, "{output:?}");
        let requested: Vec<_> = entra
            .lock_token_log()
            .requests
            .iter()
            .map(|ask| ask["scope"].clone())
            .collect();
        assert_eq!(
            requested,
            scopes.map(|host| format!("https://{host}/.default"))
        );
    }
}

#[tokio::test]
async fn check_names_the_subscription_that_lacks_the_role() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(A, &["a"]);
    let output = entra
        .create_setup(
            Login::Workload,
            &manager.format_discovery_table("subscriptions = ['a', 'b']"),
        )
        .run(&["check"])
        .await;

    assert_eq!(output.status, 1);
    assert!(
        output.stderr.contains("subscriptions/b: HTTP 403") && output.stderr.contains("Reader"),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs Microsoft's sample answers in SAMPLES_DIR"]
fn decoder_reads_a_recorded_resource_list() {
    let body = std::fs::read(format!(
        "{}/arm-services.json",
        std::env::var("SAMPLES_DIR").unwrap()
    ))
    .unwrap();
    let (resources, link) = decode::decode_resource_page(&body).unwrap();

    let read: Vec<_> = resources
        .iter()
        .map(|it| (&*it.name, it.has_quota(), it.is_inactive(), it.endpoint()))
        .collect();
    assert_eq!((read, link), (vec![("example", false, false, None)], None));

    let high_density = String::from_utf8(body)
        .unwrap()
        .replace("\"standard\"", "\"standard3\"");
    let high_density = high_density.replace("\"Default\"", "\"HighDensity\"");
    assert!(
        decode::decode_resource_page(high_density.as_bytes())
            .unwrap()
            .0[0]
            .has_quota()
    );
}

#[tokio::test]
async fn commands_report_other_services_when_one_scope_is_forbidden() {
    let (entra, manager) = start_cloud().await;
    manager.set_services(A, &["reachable"]);
    let table = manager.format_discovery_table("subscriptions = ['b', 'a']");
    let setup = entra.create_setup(Login::Workload, &table);
    for command in ["status", "check"] {
        let output = setup.run(&[command]).await;
        assert!(
            output.status == 1
                && output.stdout.contains("reachable")
                && output.stderr.contains("subscriptions/b: HTTP 403"),
            "{output:?}"
        );
        let output = setup.run(&[command, "--service", "reachable"]).await;
        assert_eq!(output.status, 0, "{output:?}");
    }
}
