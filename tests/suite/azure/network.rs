//! Proxies, roots and secrets: faults that other exporters shipped. `.ci/checks/image` has those that need a container.

// Elsewhere the system's roots cannot be replaced through SSL_CERT_FILE.
#![cfg(target_os = "linux")]

use std::convert::Infallible;

use azure_search_exporter::simulator::{AccessControl, IndexerSpec, Server, SimulatorOptions};
use hyper::{Response, StatusCode};
use serde_json::json;

use test_support::entra::{CLIENT_SECRET, Entra, FEDERATED_TOKEN, Login, format_keyless_service};
use test_support::exporter::{ExporterSetup, format_service_table};
use test_support::fault_proxy::{FaultProxy, start_fault_proxy};
use test_support::fixtures::build_service;
use test_support::resource_manager::ResourceManager;
use test_support::scrape::Scrape;
use test_support::tunnels::{Certificate, Proxy, REMOTE_HOST, Tunnel};

async fn start_search_service() -> FaultProxy {
    start_fault_proxy(build_service(
        SimulatorOptions::default(),
        12.0,
        [IndexerSpec::manual("docs", 60.0)],
    ))
    .await
}

/// A search service and Resource Manager behind TLS, with settings that address them as remote hosts.
struct Remote {
    entra: Entra,
    search: Tunnel,
    manager: Tunnel,
    proxy: Proxy,
    _servers: (Server, ResourceManager),
}

impl Remote {
    async fn start() -> Self {
        let entra = Entra::start().await;
        let servers = (
            entra.start_search_service().await,
            ResourceManager::start(&entra).await,
        );
        servers.1.set_services("subscriptions/a", &[]);
        let search = Tunnel::start_tls(&entra.certificate, servers.0.address()).await;
        let manager = Tunnel::start_tls(&entra.certificate, servers.1.server.address()).await;
        Self {
            entra,
            search,
            manager,
            proxy: Proxy::start().await,
            _servers: servers,
        }
    }

    /// Runs `check`, with every proxy variable set.
    async fn check(&self, login: Login, no_proxy: &str) {
        let discovery = format!(
            "[discovery]\nsubscriptions = ['a']\nendpoint = '{}'",
            self.manager.format_https_url(REMOTE_HOST)
        );
        let setup = self.entra.create_setup(
            login,
            &(format_keyless_service("contoso", &self.search.format_https_url(REMOTE_HOST))
                + &discovery),
        );
        let setup = setup
            .with_env(
                "AZURE_AUTHORITY_HOST",
                &self.entra.authority.format_https_url(REMOTE_HOST),
            )
            .with_env("NO_PROXY", no_proxy);
        let output = route_through_proxy(&self.proxy, setup)
            .run(&["check"])
            .await;
        assert_eq!(output.status, 0, "{output:?}");
    }
}

fn route_through_proxy(proxy: &Proxy, setup: ExporterSetup) -> ExporterSetup {
    let url = format!(
        "http://user:planted-password@127.0.0.1:{}",
        proxy.tunnel.port
    );
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]
        .into_iter()
        .fold(setup, |setup, name| setup.with_env(name, &url))
}

#[tokio::test]
async fn probes_and_scrapes_do_not_wait_for_azure() {
    let entra = Entra::start().await;
    entra.lock_token_log().hangs = true;
    let silent = Server::start(0, |_| {
        std::future::pending::<Result<Response<String>, Infallible>>()
    })
    .await
    .unwrap();
    let config = format!(
        "request_timeout = '1h'\n{}{}",
        format_service_table("a", &silent),
        format_keyless_service("b", &silent.endpoint())
    );
    let exporter = entra.create_setup(Login::Workload, &config).serve().await;

    let scrape = exporter
        .wait_until("a token is awaited", |_| {
            !entra.lock_token_log().requests.is_empty()
        })
        .await;
    assert_eq!(
        scrape.find_all("up").map(|up| up.value).collect::<Vec<_>>(),
        [0.0, 0.0]
    );
    for path in ["/healthz", "/readyz"] {
        assert_eq!(exporter.get(path).await.status(), StatusCode::OK);
    }
}

#[tokio::test]
async fn requests_use_https_proxy() {
    let remote = Remote::start().await;
    remote.check(Login::Workload, "example.test").await;

    for server in [&remote.search, &remote.manager, &remote.entra.authority] {
        assert!(
            remote.proxy.has_reached(server),
            "{:?}",
            remote.proxy.request_heads()
        );
    }
    let password = "proxy-authorization: basic dxnlcjpwbgfudgvklxbhc3n3b3jk";
    assert!(
        remote
            .proxy
            .request_heads()
            .iter()
            .all(|head| head.to_lowercase().contains(password))
    );
}

#[tokio::test]
async fn no_proxy_exempts_a_host() {
    let remote = Remote::start().await;
    remote
        .check(Login::Workload, &format!("example.test,{REMOTE_HOST}"))
        .await;

    assert_eq!(remote.proxy.request_heads(), [""; 0]);
}

#[tokio::test]
async fn managed_identity_bypasses_the_proxy() {
    let remote = Remote::start().await;
    remote.check(Login::Managed, "").await;

    assert!(remote.proxy.has_reached(&remote.search));
    assert!(
        remote
            .proxy
            .request_heads()
            .iter()
            .all(|head| !head.contains("/msi/token"))
    );
}

#[tokio::test]
async fn plain_http_request_bypasses_the_proxy() {
    let (search, proxy) = (start_search_service().await, Proxy::start().await);
    let output = route_through_proxy(
        &proxy,
        ExporterSetup::new(&format_service_table("contoso", &search.server)),
    )
    .run(&["check"])
    .await;

    assert_eq!((output.status, proxy.request_heads()), (0, vec![]));
}

#[tokio::test]
async fn tls_uses_system_roots_and_reports_the_error_chain() {
    let (search, certificate) = (start_search_service().await, Certificate::generate());
    let tunnel = Tunnel::start_tls(&certificate, search.server.address()).await;
    let setup = || {
        ExporterSetup::new(
            &(format_keyless_service("contoso", &tunnel.format_https_url("127.0.0.1"))
                + "api_key_env = 'KEY'"),
        )
    };
    let no_roots = Certificate {
        pem: String::new(),
        key: String::new(),
    };

    assert_eq!(
        certificate
            .add_to_trust_store(setup())
            .run(&["check"])
            .await
            .status,
        0
    );
    for (roots, cause) in [
        (Certificate::generate(), "UnknownIssuer"),
        (no_roots, "No CA certificates"),
    ] {
        let output = roots.add_to_trust_store(setup()).run(&["check"]).await;
        let message = ["FAIL  tls: ", cause, "SSL_CERT_FILE"]
            .map(|expected_text| output.stdout.contains(expected_text));
        assert_eq!((output.status, message), (1, [true; 3]), "{output:?}");
    }
}

#[tokio::test]
async fn untrusted_identity_provider_receives_no_secret() {
    let entra = Entra::start().await;
    let server = entra.start_search_service().await;
    let setup = entra.create_setup(
        Login::ClientSecret,
        &format_keyless_service("contoso", &server.endpoint()),
    );
    let output = Certificate::generate()
        .add_to_trust_store(setup)
        .run(&["check"])
        .await;

    assert!(output.stdout.contains("UnknownIssuer"), "{output:?}");
    assert!(entra.lock_token_log().requests.is_empty());
}

#[tokio::test]
async fn key_works_with_trailing_newline() {
    let search = start_search_service().await;
    let (endpoint, key) = (
        search.server.endpoint(),
        format!("{}\r\n", AccessControl::KEY),
    );
    let single = || ExporterSetup::new("").with_env("AZURE_SEARCH_ENDPOINT", &endpoint);
    for setup in [
        single().with_env("AZURE_SEARCH_API_KEY", &key),
        single().with_env("AZURE_SEARCH_API_KEY_FILE", "key"),
        ExporterSetup::new(&format_service_table("contoso", &search.server)).with_env("KEY", &key),
    ] {
        setup.write("key", &key);
        let output = setup.run(&["check"]).await;
        assert!(
            output.stdout.contains("ok    access with an API key"),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn outputs_contain_no_secret_at_trace_level() {
    for (login, format, proof) in [
        (Login::Workload, "text", FEDERATED_TOKEN),
        (Login::ClientSecret, "json", CLIENT_SECRET),
    ] {
        let (entra, keyed, proxy) = (
            Entra::start().await,
            start_search_service().await,
            Proxy::start().await,
        );
        let echo = |secret: &str| {
            json!({"error": {"message": secret}, "error_description": secret}).to_string()
        };
        keyed
            .fault_rules
            .respond_with_body("/", StatusCode::FORBIDDEN, &echo("planted-key"));
        entra.lock_token_log().fault = Some((StatusCode::UNAUTHORIZED, echo(proof)));
        let (server, untrusted) = (entra.start_search_service().await, Certificate::generate());
        let proxied = Tunnel::start_tls(&untrusted, server.address()).await;
        let config =
            format!("log_level = 'trace'\nlog_format = '{format}'\npoll_interval = '1s'\n")
                + &format_service_table("keyed", &keyed.server)
                + &format_keyless_service("keyless", &server.endpoint())
                + &format_keyless_service("proxied", &proxied.format_https_url(REMOTE_HOST));
        let setup = entra
            .create_setup(login, &config)
            .with_env("KEY", "planted-key")
            .with_env("RUST_LOG", "trace");
        let exporter = route_through_proxy(&proxy, setup).serve().await;

        let mut shown = exporter
            .wait_until("all three fail", |scrape| {
                scrape.find_all("poll_failure").count() == 3
            })
            .await
            .text;
        shown += &format!("{:?}", exporter.setup.run(&["check"]).await);
        entra.lock_token_log().fault = None;
        let tls = |scrape: &Scrape| {
            scrape
                .get_labeled_value("poll_failure", &[("reason", "tls")])
                .is_some()
        };
        exporter
            .wait_until("tokens flow", |scrape| {
                scrape.get_service_value("up", "keyless") == Some(1.0) && tls(scrape)
            })
            .await;
        for path in [
            "/metrics",
            "/",
            "/api/v1/services",
            "/api/v1/services/keyed/budget?seconds=1",
        ] {
            shown += &exporter.get_text(path).await;
        }
        shown += &exporter.log();

        assert!(
            shown.contains("[redacted]") && !shown.contains("planted"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn endpoint_with_password_is_rejected_without_echo() {
    let search = start_search_service().await;
    let endpoint = search.server.endpoint().replace("//", "//admin:planted@");
    for setup in [
        ExporterSetup::new(&(format_keyless_service("contoso", &endpoint) + "api_key_env = 'KEY'")),
        ExporterSetup::new("")
            .with_env("AZURE_SEARCH_ENDPOINT", &endpoint)
            .with_env("AZURE_SEARCH_API_KEY", AccessControl::KEY),
    ] {
        let output = setup.run(&["check"]).await;
        assert_eq!(output.status, 2);
        assert!(
            output.stderr.contains("password") && !output.stderr.contains("planted"),
            "{output:?}"
        );
    }
    assert_eq!(search.simulator.request_count(), 0);
}

#[tokio::test]
async fn kubernetes_service_variables_are_ignored() {
    let setup = ExporterSetup::new(&format_service_table(
        "contoso",
        &start_search_service().await.server,
    ))
    .with_env("AZURE_SEARCH_EXPORTER_PORT", "tcp://127.0.0.1:80")
    .with_env("AZURE_SEARCH_EXPORTER_SERVICE_HOST", "127.0.0.1");

    assert_eq!(setup.run(&["check", "--offline"]).await.status, 0);
}
