//! `check` classifies each error and prints its remediation.

use azure_search_exporter::model::ErrorKind;
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions, Tier};
use azure_search_exporter::time::{DAY, HOUR};
use hyper::StatusCode;

use test_support::exporter::{
    CommandOutput, ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, build_two_tenant_service};

fn build_tier_service(tier: Tier) -> SimulatedService {
    build_service(
        SimulatorOptions {
            tier,
            ..SimulatorOptions::default()
        },
        12.5,
        [IndexerSpec::scheduled("a", HOUR, 1_800.0)],
    )
}

fn assert_output_contains(output: &CommandOutput, status: i32, parts: &[&str]) {
    assert!(
        output.status == status && parts.iter().all(|part| output.stdout.contains(part)),
        "{output:#?}"
    );
}

async fn assert_fails_with(setup: ExporterSetup, reason: ErrorKind) {
    assert_output_contains(
        &setup.run(&["check"]).await,
        1,
        &[&format!("FAIL  {}: ", reason.label()), reason.remediation()],
    );
}

/// Includes its own CA, so that the machine needs none.
fn create_endpoint_setup(endpoint: &str) -> ExporterSetup {
    let setup = ExporterSetup::new(&format!(
        "[[services]]\nendpoint = '{endpoint}'\napi_key_env = 'KEY'"
    ));
    setup.write(
        "ca.pem",
        rcgen::generate_simple_self_signed([]).unwrap().cert.pem(),
    );
    setup.with_env("SSL_CERT_FILE", "ca.pem")
}

#[tokio::test]
async fn check_passes_valid_setup_and_sends_nothing_offline() {
    let (simulator, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    assert_output_contains(
        &create_fast_setup("", &server)
            .run(&["check", "--offline"])
            .await,
        0,
        &["ok    settings: 1 service"],
    );
    assert_eq!(simulator.request_count(), 0);
    let output = create_fast_setup("", &server).run(&["check"]).await;
    assert_output_contains(
        &output,
        0,
        &[
            "an API key: 1 indexer",
            "17h 30m of 24h 00m left until 00:00 UTC",
        ],
    );
    assert!(!output.stdout.contains("note"), "{output:?}");
}

#[tokio::test]
async fn check_exits_2_on_invalid_setting() {
    let output = create_endpoint_setup("ftp://contoso.search.windows.net")
        .run(&["check"])
        .await;
    assert!(
        output.status == 2 && output.stderr.contains("must start with https://"),
        "{output:?}"
    );
}

#[tokio::test]
async fn check_distinguishes_dns_tls_and_connect_errors() {
    // The resolver fails on a label this long without asking any server.
    let proxy = format!("http://{}.invalid", "a".repeat(70));
    assert_fails_with(
        create_endpoint_setup("https://contoso.invalid").with_env("HTTPS_PROXY", &proxy),
        ErrorKind::Dns,
    )
    .await;
    let (_, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    assert_fails_with(
        create_endpoint_setup(&format!("https://{}", server.address())),
        ErrorKind::Tls,
    )
    .await;

    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    assert_fails_with(
        create_endpoint_setup(&format!("http://{}", not_listening.local_addr().unwrap())),
        ErrorKind::Connect,
    )
    .await;
}

#[tokio::test]
async fn check_distinguishes_key_version_and_firewall_errors() {
    let (simulator, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    assert_fails_with(
        create_fast_setup("", &server).with_env("KEY", "wrong"),
        ErrorKind::WrongKey,
    )
    .await;
    let retired = format_service_table("contoso", &server) + "api_version = '2020-01-01-preview'";
    assert_fails_with(ExporterSetup::new(&retired), ErrorKind::ApiVersion).await;
    simulator.with_access(|access| access.firewall = true);
    assert_fails_with(create_fast_setup("", &server), ErrorKind::Firewall).await;
}

#[tokio::test]
async fn check_accepts_no_quota_but_fails_on_unreported_runtime() {
    let ((_, free), (_, limited)) = (
        start_simulator(build_tier_service(Tier::NoQuota)).await,
        start_simulator(build_tier_service(Tier::Quota(DAY))).await,
    );
    let config = format!(
        "{}{}api_version = '2026-04-01'",
        format_service_table("free", &free),
        format_service_table("old", &limited)
    );
    let setup = ExporterSetup::new(&config);
    assert_output_contains(
        &setup.run(&["check"]).await,
        1,
        &["this tier has no quota", "does not report indexer runtime"],
    );
    assert_output_contains(
        &setup.run(&["check", "--service", "free"]).await,
        0,
        &["this tier has no quota"],
    );
}

#[tokio::test]
async fn check_lists_alerts_unavailable_for_role_or_detail() {
    let (_, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    let output = create_fast_setup("detail = 'service'", &server)
        .with_reader_role()
        .run(&["check"])
        .await;
    assert_output_contains(
        &output,
        0,
        &[
            "cannot fire with this role: AzureSearchObjectLimitNearlyFull",
            "AzureSearchQuotaAtRisk",
        ],
    );

    let rules = include_str!("../../../deploy/rules/prometheus.yaml");
    for alert in output
        .stdout
        .split([' ', ',', '\n'])
        .filter(|word| word.starts_with("AzureSearch"))
    {
        assert!(
            rules.contains(&format!("alert: {alert}\n")),
            "{alert} is not an alert"
        );
    }
}

#[tokio::test]
async fn check_reports_billed_minutes() {
    let (_, server) = start_simulator(build_tier_service(Tier::Serverless(DAY))).await;
    let setup = ExporterSetup::new(&format_service_table("contoso", &server));
    assert_output_contains(
        &setup.run(&["check"]).await,
        0,
        &["polling is billed", "96 minutes on a quiet day"],
    );
    assert_output_contains(
        &setup.run(&["check", "--poll-interval", "5m"]).await,
        0,
        &["288 minutes a day"],
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn check_distinguishes_missing_role_from_disabled_role_access() {
    use azure_search_exporter::simulator::Role;

    use test_support::entra::{format_keyless_service, install_az};

    let (simulator, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    let signed_in = || {
        let setup = ExporterSetup::new(&format_keyless_service("contoso", &server.endpoint()));
        install_az(
            &setup,
            r#"echo '{"accessToken": "token", "expires_on": 4102444800, "tokenType": "Bearer"}'"#,
        );
        let directory = setup.path("").display().to_string();
        setup.with_env("PATH", &directory)
    };
    simulator.with_access(|access| access.tokens.insert("token".into(), Role::None));
    assert_fails_with(signed_in(), ErrorKind::Forbidden).await;
    simulator.with_access(|access| access.role_access = false);
    assert_fails_with(signed_in(), ErrorKind::Unauthorized).await;
}

#[tokio::test]
async fn check_names_failed_request_and_quotes_gateway() {
    let proxy = start_fault_proxy(build_two_tenant_service(SimulatorOptions::default())).await;
    let body = r#"{"statusCode": 500, "message": "backend pool is empty"}"#;
    for (pattern, request) in [
        ("servicestats", "GET /servicestats"),
        ("/indexers?", "GET /indexers"),
        ("large", "the status of indexer large"),
    ] {
        proxy.fault_rules.clear();
        proxy
            .fault_rules
            .respond_with_body(pattern, StatusCode::INTERNAL_SERVER_ERROR, body);
        let output = create_fast_setup("", &proxy.server).run(&["check"]).await;
        assert_output_contains(&output, 1, &[request, "backend pool is empty"]);
        assert_eq!(output.stdout.matches("FAIL").count(), 1, "{output:?}");
    }
}

#[tokio::test]
async fn check_mentions_api_version_only_when_set() {
    let proxy = start_fault_proxy(build_tier_service(Tier::Quota(DAY))).await;
    let table = format_service_table("contoso", &proxy.server);
    for (status, body) in [
        (StatusCode::BAD_REQUEST, ""),
        (StatusCode::OK, r#"{"counters": {}}"#),
    ] {
        proxy
            .fault_rules
            .respond_with_body("servicestats", status, body);
        for (setting, is_mentioned) in [("", false), ("api_version = '2025-11-01-preview'", true)] {
            let output = ExporterSetup::new(&format!("{table}{setting}"))
                .run(&["check"])
                .await;
            let remediation = output
                .stdout
                .lines()
                .skip_while(|line| !line.starts_with("FAIL"))
                .nth(1)
                .unwrap();
            assert_eq!(
                (output.status, remediation.contains("api_version")),
                (1, is_mentioned),
                "{output:?}"
            );
        }
    }
}

#[tokio::test]
async fn check_notes_patterns_that_match_no_indexer() {
    let (_, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    let settings =
        "tenant_pattern = '^(t)-'\n[[policies]]\nindexers = ['A', 'premum-*']\npriority = 'high'";
    let output = create_fast_setup(settings, &server).run(&["check"]).await;
    assert_output_contains(
        &output,
        0,
        &["pattern premum-* matches no", "tenant_pattern matches no"],
    );
    assert_eq!(output.stdout.matches("matches no").count(), 2, "{output:?}");
}

#[tokio::test]
async fn sign_in_error_names_our_key_variable_when_another_is_set() {
    let (_, server) = start_simulator(build_tier_service(Tier::Quota(DAY))).await;
    for variable in ["AZURE_SEARCH_KEY", "AZURE_SEARCH_ADMIN_KEY"] {
        let setup = ExporterSetup::new("")
            .with_env("AZURE_SEARCH_ENDPOINT", &server.endpoint())
            .with_env("PATH", "/nonexistent")
            .with_env(variable, "planted-key");
        for command in ["check", "status"] {
            let output = setup.run(&[command]).await;
            assert_output_contains(&output, 1, &[variable, "AZURE_SEARCH_API_KEY"]);
            assert!(!output.stdout.contains("planted-key"));
        }
    }
}
