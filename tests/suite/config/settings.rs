//! Settings input: each variant equals its canonical form, or fails with an error that names the cause.

use std::path::Path;
use std::time::Duration;

use azure_search_exporter::config::{Authentication, ConfigSources, Detail, Settings};
use azure_search_exporter::secret::Secret;

use test_support::exporter::ExporterSetup;

const SERVICE: &str = "[[services]]\nendpoint = 'https://contoso.search.windows.net'\n";
const ENDPOINT: (&str, &str) = (
    "AZURE_SEARCH_ENDPOINT",
    "https://contoso.search.windows.net",
);
const PASTED_KEY: &str = "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hd1Fs5Gc0Je";

fn create_sources(env: &[(&str, &str)]) -> ConfigSources {
    ConfigSources {
        env: env.iter().copied().collect(),
        ..ConfigSources::default()
    }
}

fn parse_settings(text: &str) -> Settings {
    create_sources(&[]).parse(text).unwrap()
}

fn format_errors(text: &str) -> String {
    create_sources(&[]).parse(text).unwrap_err().to_string()
}

fn load_settings(setup: &ExporterSetup) -> Result<Settings, String> {
    ConfigSources {
        file: Some(setup.path("config.toml")),
        ..ConfigSources::default()
    }
    .load()
    .map_err(|errors| errors.to_string())
}

#[test]
fn example_file_matches_defaults() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("config.example.toml");
    assert_eq!(
        ConfigSources {
            file: Some(example),
            ..ConfigSources::default()
        }
        .load()
        .unwrap(),
        parse_settings(SERVICE)
    );
}

#[test]
fn example_file_and_docs_list_every_key() {
    let errors = format_errors(&format!(
        "x = 1\n{SERVICE}x = 1\n[discovery]\nsubscriptions = 'a'\nx = 1\n[guard]\nx = 1\n[[policies]]\nx = 1"
    ));
    let lists: Vec<_> = errors
        .lines()
        .filter_map(|line| line.split_once("the keys here are "))
        .collect();
    assert_eq!(lists.len(), 5, "{errors}");
    for key in lists.iter().flat_map(|(_, keys)| keys.split(", ")) {
        assert!(
            include_str!("../../../config.example.toml").contains(key),
            "config.example.toml lacks {key}"
        );
        assert!(
            include_str!("../../../docs/settings.md").contains(key),
            "docs/settings.md lacks {key}"
        );
    }
}

#[test]
fn flags_override_environment_and_environment_overrides_file() {
    let text = format!("poll_interval = '1m'\nstale_after = '1m'\ndetail = 'usage'\n{SERVICE}");
    let env = [
        ("AZURE_SEARCH_EXPORTER__POLL_INTERVAL", "2m"),
        ("AZURE_SEARCH_EXPORTER__STALE_AFTER", "2m"),
    ];
    let flags = vec![("poll_interval", "3m".into())];
    let polling = ConfigSources {
        flags,
        ..create_sources(&env)
    }
    .parse(&text)
    .unwrap()
    .polling;
    assert_eq!(
        (polling.interval, polling.stale_after, polling.detail),
        (
            Some(Duration::from_mins(3)),
            Duration::from_mins(2),
            Detail::Usage
        )
    );
}

#[test]
fn settings_load_from_endpoint_and_key_variables() {
    let settings = create_sources(&[ENDPOINT, ("AZURE_SEARCH_API_KEY", " secret\r\n")])
        .parse("")
        .unwrap();
    assert_eq!(settings.services[0].name, "contoso");
    assert_eq!(
        settings.services[0].authentication,
        Authentication::Key(Secret::new("secret").unwrap())
    );
    assert_eq!(
        (settings.listen.to_string(), settings.identity),
        ("127.0.0.1:18640".into(), None)
    );
}

#[test]
fn settings_ignore_empty_and_kubernetes_variables() {
    let env = [
        ENDPOINT,
        ("AZURE_SEARCH_API_KEY", ""),
        ("AZURE_SEARCH_EXPORTER__POLL_INTERVAL", " "),
        ("AZURE_SEARCH_EXPORTER_PORT", "tcp://10.0.0.1:18640"),
        ("AZURE_SEARCH_EXPORTER_SERVICE_HOST", "10.0.0.1"),
    ];
    assert_eq!(
        create_sources(&env).parse("").unwrap(),
        parse_settings(SERVICE)
    );
}

#[test]
fn endpoint_normalizes_to_origin() {
    for input in [
        "https://contoso.search.windows.net/",
        "HTTPS://Contoso.Search.Windows.NET",
        "  https://contoso.search.windows.net ",
        "contoso.search.windows.net",
        "contoso.search.windows.net:443",
        "https://contoso.search.windows.net/indexes/hotels/docs?api-version=2024-07-01&search=*#top",
        "contoso.search.windows.net/indexers?next=https://example.com",
    ] {
        assert_eq!(
            parse_settings(&format!("[[services]]\nendpoint = '{input}'")),
            parse_settings(SERVICE),
            "{input}"
        );
    }
}

#[test]
fn duration_parses_in_every_format() {
    for input in [
        "60",
        "60.0",
        "'60'",
        "'60s'",
        "'1m'",
        "'1M'",
        "' 1 min '",
        "'1 minute'",
        "'PT1M'",
    ] {
        assert_eq!(
            parse_settings(&format!("poll_interval = {input}\n{SERVICE}"))
                .polling
                .interval,
            Some(Duration::from_mins(1)),
            "{input}"
        );
    }
}

#[test]
fn request_rate_keeps_fractional_part() {
    assert_eq!(
        parse_settings(&format!("{SERVICE}max_requests_per_second = 0.4")).services[0]
            .options
            .max_requests_per_second,
        0.4
    );
}

#[test]
fn exclude_overrides_include_case_insensitively() {
    let settings = parse_settings(&format!(
        "{SERVICE}include = ['tenant-*', 'docs']\nexclude = '*-TEST'"
    ));
    let included = ["Tenant-a", "docs", "docs-2", "tenant-a-test"]
        .map(|name| settings.services[0].options.filter.includes(name));
    assert_eq!(included, [true, true, false, false]);
}

#[test]
fn files_load_with_bom_and_crlf() {
    let text = format!("detail = 'usage'\n{SERVICE}api_key_file = 'key.txt'\n");
    let setup = ExporterSetup::new(&text);
    setup.write("key.txt", "secret");
    let expected = load_settings(&setup).unwrap();

    setup.write(
        "config.toml",
        format!("\u{feff}{}\r\n", text.replace('\n', "  \r\n")),
    );
    setup.write("key.txt", "\u{feff} secret \r\n\r\n");
    assert_eq!(load_settings(&setup).unwrap(), expected);
    assert_eq!(
        Secret::from_file(&setup.path("key.txt")).unwrap().expose(),
        "secret"
    );
}

#[test]
fn invalid_file_error_names_cause() {
    let setup = ExporterSetup::new("");
    setup.write("config.toml", b"\xff\xfel\0i\0");
    assert!(
        load_settings(&setup)
            .unwrap_err()
            .contains("save it as UTF-8")
    );
    setup.write("config.toml", "#".repeat(2 << 20));
    assert!(
        load_settings(&setup)
            .unwrap_err()
            .contains("limit of 1 MiB")
    );
    setup.write("config.toml", format!("{SERVICE}api_key_file = 'key.txt'"));
    assert!(
        load_settings(&setup)
            .unwrap_err()
            .contains("services[0].api_key_file: cannot read")
    );
    setup.write("key.txt", "\n");
    assert!(
        load_settings(&setup)
            .unwrap_err()
            .contains("key.txt is empty")
    );
}

#[test]
fn validation_error_names_key_and_remediation() {
    let with_endpoint = |endpoint| format!("[[services]]\nendpoint = '{endpoint}'");
    for (text, expected) in [
        (
            String::new(),
            "services: there is no service to poll; set AZURE_SEARCH_ENDPOINT",
        ),
        (
            format!("poll_interval = '500ms'\n{SERVICE}"),
            "poll_interval: must be at least 1s, or auto",
        ),
        (
            format!("stale_after = 'soon'\n{SERVICE}"),
            "stale_after: must be a duration",
        ),
        (
            format!("stale_after = -1\n{SERVICE}"),
            "stale_after: must be a duration",
        ),
        (
            format!("listen = 18640\n{SERVICE}"),
            "listen: must be an IP address and a port",
        ),
        (
            format!("detail = 'all'\n{SERVICE}"),
            "detail: must be one of full, usage, service",
        ),
        (
            format!("risk_threshold = 50\n{SERVICE}"),
            "risk_threshold: must be a number from 0.01 to 1",
        ),
        (
            format!("tls_cert_file = 'a'\n{SERVICE}"),
            "tls_key_file: is missing",
        ),
        (
            format!("{SERVICE}poll_interval = '1m'"),
            "services[0].poll_interval: is a top-level key; move it above the first",
        ),
        (
            format!("{SERVICE}api_version = 'latest'"),
            "services[0].api_version: must be a version such as",
        ),
        (
            format!("{SERVICE}max_requests_per_second = 0"),
            "services[0].max_requests_per_second: must be a number",
        ),
        (
            format!("{SERVICE}exclude = ['[']"),
            "services[0].exclude: must be a list of patterns",
        ),
        (
            format!("{SERVICE}include = 'tenant-.*'"),
            "services[0].include: must be a list of patterns",
        ),
        (
            format!("{SERVICE}api_key_env = 'UNSET'"),
            "services[0].api_key_env: UNSET is not set",
        ),
        (
            SERVICE.replace("[[services]]", "[services]"),
            "services: must be a list of tables",
        ),
        (
            "[[services]]\nname = 'a'".into(),
            "services[0].endpoint: is missing",
        ),
        (
            with_endpoint("contoso"),
            "services[0].endpoint: must be the service's full URL",
        ),
        (
            with_endpoint("http://contoso.search.windows.net"),
            "plain http is accepted for loopback only",
        ),
        (
            with_endpoint("https://con toso.search.windows.net"),
            "services[0].endpoint: is not a URL",
        ),
        (
            with_endpoint("https://portal.azure.com/#@a/resource/b"),
            "services[0].endpoint: is the portal's address",
        ),
        (
            format!("{SERVICE}{SERVICE}name = 'Contoso'"),
            "two services are named Contoso",
        ),
        (
            format!("{SERVICE}[discovery]"),
            "discovery.subscriptions: discovery needs at least one",
        ),
    ] {
        assert!(
            format_errors(&text).contains(expected),
            "{text}\n{}",
            format_errors(&text)
        );
    }
}

#[test]
fn errors_omit_misplaced_api_key() {
    for text in [
        format!("{SERVICE}api_key = '{PASTED_KEY}'"),
        format!("{SERVICE}api_key_env = '{PASTED_KEY}'"),
        format!("{SERVICE}api_key_file = '{PASTED_KEY}'"),
        format!("{SERVICE}api_key_env = {PASTED_KEY}"),
        format!("{SERVICE}{PASTED_KEY}"),
        format!("[[services]]\nendpoint = 'https://admin:{PASTED_KEY}@contoso.search.windows.net'"),
    ] {
        assert!(
            !format_errors(&text).contains(PASTED_KEY),
            "{}",
            format_errors(&text)
        );
    }
}

#[tokio::test]
async fn serve_reports_all_errors_with_exit_status_2() {
    let setup = ExporterSetup::new(&format!("colour = 1\ndetail = 'all'\n{SERVICE}nmae = 'a'"))
        .with_env("AZURE_SEARCH_EXPORTER__STALE_AFTER", "soon");
    let output = setup.run(&["serve"]).await;

    assert_eq!((output.status, output.stdout.as_str()), (2, ""));
    for part in [
        "colour: unknown key",
        "detail: ",
        "services[0].nmae: ",
        "(set in AZURE_SEARCH_EXPORTER__STALE_AFTER)",
    ] {
        assert!(output.stderr.contains(part), "{}", output.stderr);
    }
}
