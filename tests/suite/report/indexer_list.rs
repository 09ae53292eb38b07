//! Search, filters and paging on `/indexers`.

use std::collections::BTreeSet;

use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use hyper::StatusCode;
use test_support::exporter::{
    ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fixtures::{build_two_tenant_service, time_at_hour};

use super::indexer::build_faulty_service;

/// The names of the indexers that `page` links to, in order.
fn extract_indexer_names(page: &str) -> Vec<String> {
    let links = page.split("&amp;name=").skip(1);
    links
        .map(|link| link.split(['"', '&']).next().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn next_links_reach_every_indexer_once() {
    let service = FleetSpec::new(1, 120, WorkloadMix::Steady)
        .build_service(SimulatorOptions::default(), time_at_hour(12.0));
    let (_, server) = start_simulator(service).await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;

    let mut names = Vec::new();
    let mut next_url = Some("indexers?service=contoso&sort=name".to_owned());
    while let Some(url) = next_url {
        let page = exporter.get_text(&format!("/{url}")).await;
        names.extend(extract_indexer_names(&page));
        let link = page.split_once(r#"rel="next" href=""#);
        next_url = link.map(|(_, rest)| rest.split('"').next().unwrap().replace("&amp;", "&"));
    }
    assert!(names.is_sorted());
    assert_eq!((names.len(), BTreeSet::from_iter(&names).len()), (120, 120));
    assert!(
        exporter
            .get_text("/indexers?page=99")
            .await
            .contains("page 3 of 3")
    );
}

#[tokio::test]
async fn list_filters_across_services_and_counts_conditions() {
    let (_, faulty) = start_simulator(build_faulty_service()).await;
    let (_, healthy) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let settings =
        format_service_table("faulty", &faulty) + &format_service_table("other", &healthy);
    let exporter = ExporterSetup::new(&settings).serve().await;
    exporter.wait_for_initial_scan().await;

    for (query, expected) in [
        ("search=+LARG+", &["large"][..]),
        ("search=small-source", &["small"]),
        ("service=faulty&search=large", &[]),
        ("service=other", &["large", "small"]),
        ("condition=failing&sort=name", &["throttled", "unreachable"]),
    ] {
        assert_eq!(
            extract_indexer_names(&exporter.get_text(&format!("/indexers?{query}")).await),
            expected,
            "{query}"
        );
    }
    for path in ["/", "/indexers"] {
        let page = exporter.get_text(path).await;
        assert!(
            page.contains(">2 failing<") && page.contains(">1 all items failed<"),
            "{page}"
        );
    }
    let page = exporter
        .get_text("/indexers?search=%22%3E%3Cb%3E&tenant=%3Cb%3E")
        .await;
    assert!(
        !page.contains("<b>") && page.contains("0 indexers"),
        "{page}"
    );

    for (path, status, message) in [
        (
            "/indexers?page=0",
            StatusCode::BAD_REQUEST,
            "a whole number from 1",
        ),
        (
            "/indexers?sort=size",
            StatusCode::BAD_REQUEST,
            "one of used, excess, name",
        ),
        (
            "/indexer?name=large",
            StatusCode::BAD_REQUEST,
            "&quot;service&quot; is missing",
        ),
        (
            "/tenants?service=missing",
            StatusCode::NOT_FOUND,
            "No service has that name",
        ),
    ] {
        let response = exporter.get(path).await;
        assert_eq!(response.status(), status, "{path}");
        assert!(response.text().await.unwrap().contains(message), "{path}");
    }
}
