//! Signing in to Entra ID, with the real binary.

// Elsewhere the system's roots cannot be replaced through SSL_CERT_FILE.
#![cfg(target_os = "linux")]

use azure_search_exporter::simulator::Server;
use futures_util::future::join_all;
use hyper::StatusCode;
use serde_json::json;

use test_support::entra::{
    CLIENT, CLIENT_SECRET, Entra, FEDERATED_TOKEN, IDENTITY_HEADER, Login, TENANT, TOKEN,
    format_keyless_service, install_az,
};
use test_support::exporter::{Exporter, ExporterSetup};
use test_support::scrape::Scrape;

const LOGINS: [Login; 3] = [Login::Workload, Login::ClientSecret, Login::Managed];

/// A provider, a service that trusts it, and settings that poll the service every second.
async fn start_tenant(top: &str) -> (Entra, Server, String) {
    let entra = Entra::start().await;
    let server = entra.start_search_service().await;
    let config = format!(
        "poll_interval = '1s'\n{top}\n{}",
        format_keyless_service("contoso", &server.endpoint())
    );
    (entra, server, config)
}

async fn serve_signed_in(setup: ExporterSetup, credential: &str) -> Exporter {
    let exporter = setup.serve().await;
    exporter.wait_until("it is up", Scrape::is_up).await;
    exporter
        .wait_for_log(&format!("credential=\"{credential}\""))
        .await;
    exporter
}

async fn wait_for_identity_error(exporter: &Exporter) {
    let failure = [("operation", "service"), ("reason", "identity")];
    let scrape = exporter
        .wait_until("there is no token", |scrape| {
            scrape.get_labeled_value("poll_failure", &failure).is_some()
        })
        .await;
    assert_eq!(scrape.get_value("up"), Some(0.0));
}

fn assert_single_token_request(entra: &Entra, expected: &[(&str, &str)]) {
    let expected = expected
        .iter()
        .map(|&(key, value)| (key.into(), value.into()))
        .collect();
    assert_eq!(entra.lock_token_log().requests, [expected]);
}

#[tokio::test]
async fn workload_identity_exchanges_the_federated_token() {
    let (entra, _server, config) = start_tenant("").await;
    let scrape = serve_signed_in(
        entra.create_setup(Login::Workload, &config),
        "workload identity",
    )
    .await
    .wait_for_initial_scan()
    .await;

    assert_eq!(scrape.get_value("service_statistics_allowed"), Some(0.0));
    assert_eq!(
        scrape.get_value("service_runtime_remaining_seconds"),
        Some(86_400.0)
    );
    assert_single_token_request(
        &entra,
        &[
            ("path", &format!("/{TENANT}/oauth2/v2.0/token")),
            ("grant_type", "client_credentials"),
            ("scope", "https://search.azure.com/.default"),
            ("client_id", CLIENT),
            ("client_assertion", FEDERATED_TOKEN),
            (
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            ),
        ],
    );
}

#[tokio::test]
async fn client_secret_is_sent_without_trailing_newline() {
    let (entra, _server, config) = start_tenant("").await;
    let setup = entra
        .create_setup(Login::ClientSecret, &config)
        .with_env("AZURE_CLIENT_SECRET", "a+b=c~d\n");
    serve_signed_in(setup, "client secret").await;

    let ask = &entra.lock_token_log().requests[0];
    assert_eq!(
        (&*ask["client_id"], &*ask["client_secret"]),
        (CLIENT, "a+b=c~d")
    );
}

#[tokio::test]
async fn managed_identity_is_system_assigned_without_client_id() {
    let requested = [
        ("path", "/msi/token"),
        ("header", IDENTITY_HEADER),
        ("api-version", "2019-08-01"),
        ("resource", "https://search.azure.com"),
        ("client_id", CLIENT),
    ];
    let (entra, _server, config) = start_tenant("credential = 'managed_identity'").await;
    serve_signed_in(
        entra.create_setup(Login::Managed, &config),
        "system-assigned managed identity",
    )
    .await;
    assert_single_token_request(&entra, &requested[..4]);

    let from_setting =
        entra.create_setup(Login::Managed, &format!("client_id = '{CLIENT}'\n{config}"));
    for setup in [
        from_setting,
        entra
            .create_setup(Login::Managed, &config)
            .with_env("AZURE_CLIENT_ID", CLIENT),
    ] {
        entra.lock_token_log().requests.clear();
        serve_signed_in(setup, "user-assigned managed identity").await;
        assert_single_token_request(&entra, &requested);
    }
}

#[tokio::test]
async fn azure_cli_runs_once_for_many_polls() {
    let (entra, _server, config) = start_tenant("").await;
    let setup = entra
        .create_bare_setup(&config)
        .with_env("AZURE_TENANT_ID", TENANT);
    entra.install_az_login(&setup);
    let exporter = serve_signed_in(setup, "Azure CLI").await;
    exporter
        .wait_until("it has polled again", |_| {
            entra.lock_token_log().token_uses.len() > 4
        })
        .await;

    assert_eq!(
        std::fs::read_to_string(exporter.setup.path("az.log")).unwrap(),
        format!(
            "account get-access-token -o json --scope https://search.azure.com/.default --tenant {TENANT}\n"
        )
    );
}

#[tokio::test]
async fn expired_cli_session_is_reported_until_next_login() {
    let (entra, _server, config) = start_tenant("").await;
    let setup = entra.create_bare_setup(&config);
    entra.lock_token_log().lifetime_seconds = 3;
    entra.install_az_login(&setup);
    let exporter = setup.serve().await;
    exporter
        .wait_until("the token is used", |_| {
            !entra.lock_token_log().token_uses.is_empty()
        })
        .await;

    install_az(
        &exporter.setup,
        "echo 'ERROR: The refresh token has expired.' >&2; exit 1",
    );
    wait_for_identity_error(&exporter).await;
    exporter
        .wait_for_log("The refresh token has expired.")
        .await;

    entra.lock_token_log().lifetime_seconds = 3_600;
    entra.install_az_login(&exporter.setup);
    exporter.wait_until("it is up", Scrape::is_up).await;
}

#[tokio::test]
async fn check_lists_credentials_when_none_is_configured() {
    let (entra, _server, config) = start_tenant("").await;
    let output = entra.create_bare_setup(&config).run(&["check"]).await;

    assert_eq!(output.status, 1);
    for expected_text in [
        "`az` is not installed",
        "workload identity",
        "credential = \"managed_identity\"",
        "API key",
    ] {
        assert!(
            output.stdout.contains(expected_text),
            "{expected_text}: {output:?}"
        );
    }
}

#[tokio::test]
async fn services_share_one_token_and_one_failure() {
    let entra = Entra::start().await;
    let server = entra.start_search_service().await;
    let config: String = (0..40)
        .map(|number| format_keyless_service(&format!("s{number}"), &server.endpoint()))
        .collect();
    let exporter = entra.create_setup(Login::Workload, &config).serve().await;
    assert_eq!(
        exporter
            .wait_for_initial_scan()
            .await
            .find_all("up")
            .filter(|up| up.value == 1.0)
            .count(),
        40
    );
    assert_eq!(entra.lock_token_log().requests.drain(..).count(), 1);

    entra.lock_token_log().fault = Some((StatusCode::SERVICE_UNAVAILABLE, String::new()));
    let exporter = entra.create_setup(Login::Workload, &config).serve().await;
    exporter
        .wait_until("all have failed", |scrape| {
            scrape.find_all("poll_failure").count() == 40
        })
        .await;
    assert!(entra.lock_token_log().requests.len() < 4);
}

#[tokio::test]
async fn token_renews_early_and_stays_in_use_while_provider_hangs() {
    join_all(LOGINS.map(async |login| {
        let (entra, _server, config) = start_tenant("").await;
        entra.lock_token_log().lifetime_seconds = 20;
        let exporter = entra.create_setup(login, &config).serve().await;
        exporter.wait_until("it is up", Scrape::is_up).await;

        entra.lock_token_log().hangs = true;
        exporter
            .wait_until("it asks again", |_| {
                entra.lock_token_log().requests.len() == 2
            })
            .await;
        let before = entra.lock_token_log().token_uses.len();
        let scrape = exporter
            .wait_until("it polls again", |_| {
                entra.lock_token_log().token_uses.len() > before
            })
            .await;
        assert!(scrape.is_up(), "{login:?}");
        assert_eq!(
            entra.lock_token_log().token_uses[before],
            (format!("{TOKEN}-1"), true),
            "{login:?}"
        );
    }))
    .await;
}

#[tokio::test]
async fn up_is_zero_from_token_expiry_until_provider_recovers() {
    join_all(LOGINS.map(async |login| {
        let (entra, _server, config) = start_tenant("").await;
        entra.lock_token_log().lifetime_seconds = 3;
        let exporter = entra.create_setup(login, &config).serve().await;
        exporter.wait_until("it is up", Scrape::is_up).await;

        entra.lock_token_log().fault = Some((
            StatusCode::SERVICE_UNAVAILABLE,
            "<html>Try later</html>".into(),
        ));
        wait_for_identity_error(&exporter).await;
        exporter.wait_for_log("HTTP 503").await;

        entra.lock_token_log().fault = None;
        exporter.wait_until("it is up again", Scrape::is_up).await;
        exporter.wait_for_log("polling works again").await;
    }))
    .await;
}

#[tokio::test]
async fn renewal_uses_a_rotated_federated_token() {
    let (entra, _server, config) = start_tenant("").await;
    entra.lock_token_log().lifetime_seconds = 3;
    let exporter = serve_signed_in(
        entra.create_setup(Login::Workload, &config),
        "workload identity",
    )
    .await;

    exporter.setup.write("federated", "rotated\n");
    let requested = || {
        entra
            .lock_token_log()
            .requests
            .iter()
            .position(|ask| ask["client_assertion"] == "rotated")
    };
    let renewed = |number: usize| {
        entra
            .lock_token_log()
            .token_uses
            .contains(&(format!("{TOKEN}-{}", number + 1), true))
    };
    exporter
        .wait_until("its token is in use", |_| requested().is_some_and(renewed))
        .await;
}

#[tokio::test]
async fn auth_error_quotes_the_provider_without_the_secret() {
    let description = format!("AADSTS7000215: \"{CLIENT_SECRET}\" is wrong.\r\nTrace ID: 1");
    let from_entra = json!({"error_description": description, "error_codes": [7_000_215]});
    let from_platform = json!({"statusCode": 400, "message": "No identity has that client id."});
    for (login, body, expected) in [
        (
            Login::ClientSecret,
            from_entra,
            "client secret: HTTP 400: AADSTS7000215: \"[redacted]\" is wrong. Trace ID: 1",
        ),
        (
            Login::Managed,
            from_platform,
            "managed identity: HTTP 400: No identity has that client id.",
        ),
    ] {
        let (entra, _server, config) = start_tenant("").await;
        entra.lock_token_log().fault = Some((StatusCode::BAD_REQUEST, body.to_string()));
        let output = entra.create_setup(login, &config).run(&["check"]).await;

        assert_eq!(output.status, 1);
        assert!(
            output.stdout.lines().any(|line| line.ends_with(expected)),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn missing_federated_token_file_is_reported_and_retried() {
    let (entra, _server, config) = start_tenant("").await;
    let exporter = entra
        .create_setup(Login::Workload, &config)
        .with_env("AZURE_FEDERATED_TOKEN_FILE", "late")
        .serve()
        .await;
    wait_for_identity_error(&exporter).await;
    exporter.wait_for_log("cannot read late").await;

    exporter.setup.write("late", FEDERATED_TOKEN);
    exporter.wait_until("it is up", Scrape::is_up).await;
}

#[tokio::test]
async fn token_survives_reload_unless_identity_changes() {
    let entra = Entra::start().await;
    let server = entra.start_search_service().await;
    let exporter = entra
        .create_setup(
            Login::Workload,
            &format_keyless_service("old", &server.endpoint()),
        )
        .serve()
        .await;
    exporter.wait_for_initial_scan().await;

    let config = format_keyless_service("new", &server.endpoint());
    exporter.setup.write("config.toml", &config);
    exporter
        .wait_until("the new one is up", |scrape| {
            scrape.get_service_value("up", "new") == Some(1.0)
        })
        .await;
    assert_eq!(entra.lock_token_log().requests.len(), 1);

    exporter
        .setup
        .write("config.toml", format!("client_id = 'another'\n{config}"));
    exporter
        .wait_until("it signs in anew", |_| {
            entra.lock_token_log().requests.len() == 2
        })
        .await;
    assert_eq!(entra.lock_token_log().requests[1]["client_id"], "another");
}
