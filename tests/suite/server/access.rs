//! TLS and the bearer token on the listener.

use azure_search_exporter::simulator::{IndexerSpec, Server, SimulatorOptions};
use reqwest::StatusCode;

use test_support::exporter::{
    Exporter, ExporterSetup, build_client, create_fast_setup, start_simulator,
};
use test_support::fixtures::build_service;
use test_support::tunnels::Certificate;

const TLS_SETTINGS: &str = "tls_cert_file = 'tls.crt'\ntls_key_file = 'tls.key'";
const BEARER_SETTINGS: &str = "bearer_token_file = 'token'";

async fn start_search_service() -> Server {
    start_simulator(build_service(
        SimulatorOptions::default(),
        12.0,
        [IndexerSpec::manual("docs", 60.0)],
    ))
    .await
    .1
}

fn install_certificate(setup: &ExporterSetup, certificate: &Certificate) {
    setup.write("tls.crt", &certificate.pem);
    setup.write("tls.key", &certificate.key);
}

/// Whether a new connection succeeds with `certificate` as its only trusted root.
async fn serves_certificate(exporter: &Exporter, certificate: &Certificate) -> bool {
    let root = reqwest::Certificate::from_pem(certificate.pem.as_bytes()).unwrap();
    let response = build_client()
        .tls_certs_only([root])
        .build()
        .unwrap()
        .get(format!("{}/metrics", exporter.url))
        .send();
    response
        .await
        .is_ok_and(|response| response.status() == StatusCode::OK)
}

async fn get_status(exporter: &Exporter, path: &str, authorization: &str) -> StatusCode {
    let request = build_client()
        .build()
        .unwrap()
        .get(format!("{}{path}", exporter.url));
    request
        .header("authorization", authorization)
        .send()
        .await
        .unwrap()
        .status()
}

#[tokio::test]
async fn listener_rejects_plain_http_with_tls() {
    let server = start_search_service().await;
    let certificate = Certificate::generate();
    let setup = create_fast_setup(TLS_SETTINGS, &server);
    install_certificate(&setup, &certificate);
    let exporter = setup.serve().await;

    let http_url = exporter.url.replace("https://", "http://");
    assert!(
        build_client()
            .build()
            .unwrap()
            .get(format!("{http_url}/metrics"))
            .send()
            .await
            .is_err()
    );
    assert!(serves_certificate(&exporter, &certificate).await);
}

#[tokio::test]
async fn listener_rotates_certificate_once_key_matches() {
    let server = start_search_service().await;
    let old = Certificate::generate();
    let new = Certificate::generate();
    let setup = create_fast_setup(TLS_SETTINGS, &server);
    install_certificate(&setup, &old);
    let exporter = setup.serve().await;

    exporter.setup.write("tls.crt", &new.pem);
    assert!(serves_certificate(&exporter, &old).await);
    exporter
        .wait_for_log("keeping the old TLS certificate: the key does not match")
        .await;

    exporter.setup.write("tls.key", &new.key);
    assert!(serves_certificate(&exporter, &new).await);
    assert!(!serves_certificate(&exporter, &old).await);

    std::fs::remove_file(exporter.setup.path("tls.key")).unwrap();
    assert!(serves_certificate(&exporter, &new).await);
}

#[tokio::test]
async fn serve_exits_on_invalid_tls_or_token_file() {
    let server = start_search_service().await;
    let certificate = Certificate::generate();
    for (settings, file, content, expected_message) in [
        (
            TLS_SETTINGS,
            "tls.crt",
            "not PEM",
            "must contain a chain in PEM format",
        ),
        (
            TLS_SETTINGS,
            "tls.key",
            &certificate.pem,
            "must contain an unencrypted private key",
        ),
        (
            TLS_SETTINGS,
            "tls.key",
            &Certificate::generate().key,
            "the key does not match the certificate",
        ),
        (
            "tls_cert_file = 'tls.crt'",
            "unused",
            "",
            "tls_key_file: is missing",
        ),
        (
            BEARER_SETTINGS,
            "token",
            "\n",
            "bearer_token_file: token is empty",
        ),
    ] {
        let setup = create_fast_setup(settings, &server);
        install_certificate(&setup, &certificate);
        setup.write(file, content);
        let output = setup.run(&["serve", "--listen", "127.0.0.1:0"]).await;

        assert_eq!(output.status, 2);
        assert!(
            output.stderr.contains(expected_message) && !output.stderr.contains("BEGIN"),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn routes_require_bearer_token_except_probes() {
    let server = start_search_service().await;
    let setup = create_fast_setup(BEARER_SETTINGS, &server);
    setup.write("token", "sesame\n");
    let exporter = setup.serve().await;

    for path in [
        "/",
        "/metrics",
        "/api/v1/services",
        "/api/v1/services/contoso/budget?seconds=1",
        "/healthz/x",
    ] {
        let response = exporter.get(path).await;
        assert_eq!(response.status(), StatusCode::UNAUTHORIZED, "{path}");
        assert_eq!(response.headers()["www-authenticate"], "Bearer");
    }
    for invalid_header in [
        "Bearer",
        "Bearer sesam",
        "Bearer sesame2",
        "Bearer SESAME",
        "Basic sesame",
        "sesame",
    ] {
        assert_eq!(
            get_status(&exporter, "/metrics", invalid_header).await,
            StatusCode::UNAUTHORIZED,
            "{invalid_header}"
        );
    }
    for valid_header in ["Bearer sesame", "bearer sesame"] {
        assert_eq!(
            get_status(&exporter, "/metrics", valid_header).await,
            StatusCode::OK,
            "{valid_header}"
        );
    }
}

#[tokio::test]
async fn bearer_token_rotates_immediately_and_fails_closed() {
    let server = start_search_service().await;
    let setup = create_fast_setup(BEARER_SETTINGS, &server);
    setup.write("token", "old");
    let exporter = setup.serve().await;

    exporter.setup.write("token", "new");
    assert_eq!(
        get_status(&exporter, "/metrics", "Bearer old").await,
        StatusCode::UNAUTHORIZED
    );
    assert_eq!(
        get_status(&exporter, "/metrics", "Bearer new").await,
        StatusCode::OK
    );

    exporter.setup.write("token", "");
    assert_eq!(
        get_status(&exporter, "/metrics", "Bearer ").await,
        StatusCode::SERVICE_UNAVAILABLE
    );
    assert_eq!(exporter.get("/healthz").await.status(), StatusCode::OK);
}

#[tokio::test]
async fn probes_succeed_after_reload_enables_tls_and_token() {
    let server = start_search_service().await;
    let mut exporter = create_fast_setup("", &server).serve().await;
    install_certificate(&exporter.setup, &Certificate::generate());
    exporter.setup.write("token", "sesame");
    let config = std::fs::read_to_string(exporter.setup.path("config.toml")).unwrap();
    exporter.setup.write(
        "config.toml",
        format!("{TLS_SETTINGS}\n{BEARER_SETTINGS}\n{config}"),
    );
    exporter.wait_for_log("reloaded the settings").await;

    // The kubelet verifies no certificate and sends no token.
    let kubelet = reqwest::Client::builder()
        .no_proxy()
        .tls_danger_accept_invalid_certs(true)
        .build()
        .unwrap();
    exporter.url = exporter.url.replace("http://", "https://");
    let probe = async |path| {
        kubelet
            .get(format!("{}{path}", exporter.url))
            .send()
            .await
            .unwrap()
            .status()
    };
    for path in ["/healthz", "/readyz"] {
        assert_eq!(probe(path).await, StatusCode::OK);
    }
    assert_eq!(probe("/metrics").await, StatusCode::UNAUTHORIZED);
}

#[tokio::test]
async fn basic_password_signs_in_for_reading_only() {
    let server = start_search_service().await;
    let setup = create_fast_setup(BEARER_SETTINGS, &server);
    setup.write("token", "sesame");
    let exporter = setup.serve().await;
    let client = build_client().build().unwrap();

    let response = exporter.get("/").await;
    let mut challenges = response.headers().get_all("www-authenticate").iter();
    assert!(challenges.any(|challenge| challenge.as_bytes().starts_with(b"Basic ")));
    for (password, expected) in [
        ("sesame", StatusCode::OK),
        ("sesam", StatusCode::UNAUTHORIZED),
    ] {
        let request = client
            .get(&exporter.url)
            .basic_auth("anyone", Some(password));
        assert_eq!(request.send().await.unwrap().status(), expected);
    }
    let request = client.post(format!(
        "{}/api/v1/services/contoso/reservations",
        exporter.url
    ));
    let request = request
        .basic_auth("anyone", Some("sesame"))
        .header("content-type", "application/json");
    let response = request.body(r#"{"seconds": 1}"#).send().await.unwrap();
    assert_eq!(response.status(), StatusCode::UNAUTHORIZED);
}
