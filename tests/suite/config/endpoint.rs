//! Endpoints and keys as env files and templates leave them, and endpoints behind a gateway.

use std::convert::Infallible;

use azure_search_exporter::config::{ConfigSources, Endpoint, EndpointError, Settings};
use azure_search_exporter::simulator::{IndexerSpec, Server, Simulator, SimulatorOptions};
use http_body_util::Full;
use hyper::StatusCode;
use serde_json::Value;

use test_support::exporter::ExporterSetup;
use test_support::fixtures::build_service;

const URL: &str = "https://contoso.search.windows.net";

fn load_from_variables(endpoint: &str, key: &str) -> Result<Settings, String> {
    let variables = [
        ("AZURE_SEARCH_ENDPOINT", endpoint),
        ("AZURE_SEARCH_API_KEY", key),
    ];
    let sources = ConfigSources {
        env: variables.into_iter().collect(),
        ..ConfigSources::default()
    };
    sources.load().map_err(|errors| errors.to_string())
}

#[test]
fn variables_load_with_env_file_quotes() {
    for quote in ['"', '\''] {
        assert_eq!(
            load_from_variables(
                &format!("{quote}{URL}{quote}\r"),
                &format!("{quote}key{quote}")
            )
            .unwrap(),
            load_from_variables(URL, "key").unwrap()
        );
    }
}

#[test]
fn key_error_names_quotes_and_placeholders() {
    for (key, expected) in [
        ("\"key", "in quotes"),
        ("${SEARCH_KEY}", "unexpanded"),
        ("<your-admin-key>", "placeholder"),
        ("@Microsoft.KeyVault(SecretUri=x)", "Key Vault"),
    ] {
        let error = load_from_variables(URL, key).unwrap_err();
        assert!(error.contains(expected) && !error.contains(key), "{error}");
    }
}

#[test]
fn endpoint_rejects_wrongly_assembled_urls() {
    for (input, expected) in [
        (
            "https://${NAME}.search.windows.net",
            EndpointError::Placeholder,
        ),
        (
            "https://$(NAME).search.windows.net",
            EndpointError::Placeholder,
        ),
        (
            "https://{{ .Values.name }}.search.windows.net",
            EndpointError::Placeholder,
        ),
        (
            "https://<service>.search.windows.net",
            EndpointError::Placeholder,
        ),
        ("%AZURE_SEARCH_ENDPOINT%", EndpointError::Placeholder),
        (
            "https://gateway.example/{service}/indexers",
            EndpointError::Placeholder,
        ),
        ("https://.search.windows.net", EndpointError::EmptyLabel),
        ("https://search.windows.net", EndpointError::EmptyLabel),
        (
            "https://contoso..search.windows.net",
            EndpointError::EmptyLabel,
        ),
        (
            "https://https://contoso.search.windows.net",
            EndpointError::DoubledScheme,
        ),
        (
            "https://contoso.search.windows.net.search.windows.net",
            EndpointError::DoubledSuffix,
        ),
        (
            "https://contoso.search.azure.us.search.windows.net",
            EndpointError::DoubledSuffix,
        ),
        (
            "https://contoso.search.windows.net\"",
            EndpointError::InvalidHostCharacter,
        ),
        (
            "https://contoso.search.windows.net,",
            EndpointError::InvalidHostCharacter,
        ),
    ] {
        assert_eq!(input.parse::<Endpoint>(), Err(expected), "{input}");
    }
}

#[test]
fn endpoint_keeps_gateway_prefix_and_drops_api_path() {
    for (input, expected) in [
        (
            "https://gateway.example/search/eu/",
            "https://gateway.example/search/eu",
        ),
        (
            "https://gateway.example/search/Indexers('a')/search.status?api-version=1",
            "https://gateway.example/search",
        ),
        (
            "https://gateway.example/indexes/{name}/docs",
            "https://gateway.example",
        ),
        (
            "https://gateway.example/indexers-eu/servicestats",
            "https://gateway.example/indexers-eu",
        ),
        ("https://contoso.search.windows.net/any/path", URL),
    ] {
        assert_eq!(input.parse::<Endpoint>().unwrap().to_string(), expected);
    }
}

#[test]
fn next_link_stays_under_endpoint() {
    let resolve = |endpoint: &str, link: &str| {
        endpoint
            .parse::<Endpoint>()
            .unwrap()
            .resolve_link(link)
            .map(String::from)
    };
    let gateway = "https://gateway.example/search";
    let service_link = format!("{URL}/indexers?token=a");
    for link in [
        &service_link,
        "https://gateway.example/search/indexers?token=a",
        "https://gateway.example/other/indexers?token=a",
        "/indexers?token=a",
        "indexers?token=a",
    ] {
        assert_eq!(
            resolve(gateway, link),
            Some(format!("{gateway}/indexers?token=a")),
            "{link}"
        );
    }
    assert_eq!(
        resolve("https://gateway.example", &service_link).unwrap(),
        "https://gateway.example/indexers?token=a"
    );
    assert_eq!(
        resolve(gateway, "https://gateway.example/search/../admin"),
        None
    );
    assert_eq!(
        resolve("https://other.search.windows.net", &service_link),
        None
    );
}

#[tokio::test]
async fn status_reads_every_page_through_gateway() {
    let specs = ["a", "b", "c"].map(|name| IndexerSpec::manual(name, 60.0));
    let simulator = Simulator::new(build_service(SimulatorOptions::default(), 12.0, specs));
    let gateway = Server::start(0, move |mut request| {
        let target = request
            .uri()
            .to_string()
            .replace("pageSize=3000", "pageSize=1");
        let forwarded_target = target.strip_prefix("/search/eu");
        *request.uri_mut() = forwarded_target.unwrap_or("/").parse().unwrap();
        let mut response = simulator.handle(&request).map(Full::new);
        if forwarded_target.is_none() {
            *response.status_mut() = StatusCode::NOT_FOUND;
        }
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let gateway = gateway.await.unwrap();
    let settings = format!(
        "[[services]]\nendpoint = '{}/search/eu/indexers'\napi_key_env = 'KEY'\nmax_requests_per_second = 1000",
        gateway.endpoint()
    );
    let output = ExporterSetup::new(&settings)
        .run(&["status", "--json"])
        .await;
    assert_eq!(output.status, 0, "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        report["services"][0]["indexers"].as_array().unwrap().len(),
        3
    );
}
