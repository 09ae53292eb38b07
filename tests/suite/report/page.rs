//! The status page's HTML and headers. `page_browser` tests its layout.

use std::time::Duration;

use azure_search_exporter::config::{ConfigSources, Detail};
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::report::plan::{PlanReport, PlanScope};
use azure_search_exporter::report::{Report, page};
use azure_search_exporter::simulator::{IndexerSpec, SimulatorOptions};
use azure_search_exporter::time::{HOUR, MINUTE};
use hyper::StatusCode;

use test_support::exporter::{
    Exporter, ExporterSetup, build_client, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, build_two_tenant_service};
use test_support::plans::assert_contains_words;
use test_support::poller_harness::PollerHarness;

/// The value of `attribute` in the first tag that starts with `tag`.
fn get_attribute<'a>(page: &'a str, tag: &str, attribute: &str) -> &'a str {
    let tag = page
        .split_once(tag)
        .unwrap_or_else(|| panic!("no {tag} in {page}"))
        .1
        .split('>')
        .next()
        .unwrap();
    tag.split_once(&format!(" {attribute}=\""))
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap()
}

#[tokio::test]
async fn page_loads_only_its_own_assets_and_refreshes_until_paused() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let exporter = create_fast_setup("", &server).serve().await;
    let response = exporter.get("/").await;

    assert_eq!(
        response.headers()["content-type"],
        "text/html; charset=utf-8"
    );
    let policy = response.headers()["content-security-policy"]
        .to_str()
        .unwrap();
    assert!(
        policy.starts_with("default-src 'none';")
            && !policy.contains("unsafe")
            && !policy.contains("*")
    );
    let page = response.text().await.unwrap();
    assert!(!page.contains("://"), "{page}");
    let stylesheet = exporter
        .get(&format!(
            "/{}",
            get_attribute(&page, r#"<link rel="stylesheet""#, "href")
        ))
        .await;
    assert_eq!(
        stylesheet.headers()["content-type"],
        "text/css; charset=utf-8"
    );
    assert!(page.contains("http-equiv=\"refresh\"") && page.contains("href=\"./?refresh=off\""));
    assert!(
        !exporter
            .get_text("/?refresh=off")
            .await
            .contains("http-equiv")
    );
}

#[tokio::test]
async fn chart_positions_markers_to_scale() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::with_limit(
        9.25 * HOUR,
    )))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;
    let page = exporter.get_text("/").await;
    let get_fraction = |tag, name| {
        get_attribute(&page, tag, name)
            .trim_end_matches('%')
            .parse::<f64>()
            .unwrap()
            / 100.0
    };

    assert!((get_fraction(r#"<circle class="present""#, "cx") - 12.5 / 24.0).abs() < 0.002);
    let used = 1.0 - get_fraction(r#"<circle class="present""#, "cy");
    let limit = 1.0 - get_fraction(r#"<line class="limit""#, "y1");
    assert!((used / limit - 6.5 / 9.25).abs() < 0.002);
    assert!((get_fraction(r#"<circle class="exhaustion""#, "cx") - 18.1 / 24.0).abs() < 0.04);
    assert!(get_attribute(&page, r#"<polyline class="past""#, "points").starts_with("0,4000 "));
    let description = get_attribute(&page, r#"<svg role="img""#, "aria-label");
    assert!(
        description.contains("6h 30m used by 12:") && description.contains("12h 00m projected"),
        "{description}"
    );
    assert!(!page.contains("No history"));
}

#[tokio::test]
async fn chart_marks_truncated_history() {
    let (_, server) = start_simulator(build_service(
        SimulatorOptions::default(),
        12.05,
        [IndexerSpec::scheduled("a", 5.0 * MINUTE, 120.0)],
    ))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;
    let page = exporter.get_text("/").await;

    assert!(
        page.contains("No history") && page.contains("reaches back to 07:5"),
        "{page}"
    );
    assert!(get_attribute(&page, r#"<polyline class="past""#, "points").starts_with("13"));
}

#[tokio::test]
async fn page_shows_remediation_and_escaped_message_when_poll_fails() {
    let proxy = start_fault_proxy(build_two_tenant_service(SimulatorOptions::default())).await;
    proxy.fault_rules.respond_with_body(
        "",
        StatusCode::BAD_REQUEST,
        r#"{"error": {"message": "<script>no</script>"}}"#,
    );
    let exporter = create_fast_setup("", &proxy.server).serve().await;
    exporter
        .wait_until("the poll fails", |scrape| {
            scrape.get_value("poll_failure").is_some()
        })
        .await;
    let page = exporter.get_text("/").await;

    assert!(
        page.contains(ErrorKind::Rejected.remediation()) && page.contains("&lt;script&gt;no"),
        "{page}"
    );
    assert!(!page.contains("<script>") && !page.contains("<figure"));
}

#[tokio::test]
async fn page_links_to_services_beyond_card_limit() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let (_, exhausted) =
        start_simulator(build_two_tenant_service(SimulatorOptions::with_limit(HOUR))).await;
    let mut servers = Vec::new();
    let mut config = format_service_table("z & <co>", &server)
        + &format_service_table("zz-exhausted", &exhausted);
    for index in 0..13 {
        servers.push(
            start_simulator(build_two_tenant_service(SimulatorOptions::default()))
                .await
                .1,
        );
        config += &format_service_table(&format!("healthy-{index:02}"), &servers[index]);
    }
    let exporter = ExporterSetup::new(&config).serve().await;
    exporter.wait_for_initial_scan().await;
    let page = exporter.get_text("/").await;

    assert_eq!(
        (
            page.matches("<figure").count(),
            get_attribute(&page, "<h2><a", "href")
        ),
        (12, "./?service=zz-exhausted")
    );
    assert!(
        page.contains("3 more services")
            && page.contains(r#"<a href="./?service=z+%26+%3Cco%3E">z &amp; &lt;co&gt;"#)
    );
    let service_page = exporter.get_text("/?service=z+%26+%3Cco%3E").await;
    assert!(
        service_page.matches("<figure").count() == 1
            && service_page.contains("<h2>z &amp; &lt;co&gt;</h2>")
    );
    assert_eq!(
        exporter.get("/?service=gone").await.status(),
        StatusCode::NOT_FOUND
    );
}

#[tokio::test]
async fn page_and_json_send_no_azure_request() {
    let (simulator, server) =
        start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let exporter = ExporterSetup::new(&format!(
        "poll_interval = '5m'\n{}",
        format_service_table("contoso", &server)
    ))
    .serve()
    .await;
    exporter.wait_for_initial_scan().await;
    let initial_request_count = simulator.request_count();
    for path in ["/", "/api/v1/services"] {
        assert!(
            exporter
                .get_text(path)
                .await
                .contains("12.0 runtime hours to spare")
        );
    }
    tokio::time::sleep(Duration::from_millis(100)).await;

    assert_eq!(simulator.request_count(), initial_request_count);
}

#[test]
fn page_shows_discovery_remediation_when_discovery_fails() {
    let error = RequestError::new(ErrorKind::Forbidden, "HTTP 403");
    let page = page::render_overview(
        &Report::new([], Detail::Full, Some(&error)),
        &page::PageQuery::default(),
    );

    assert!(
        page.contains("Discovery is failing") && page.contains("Reader on each subscription"),
        "{page}"
    );
}

async fn get_as_browser(exporter: &Exporter, path: &str) -> (StatusCode, String) {
    let request = build_client()
        .build()
        .unwrap()
        .get(format!("{}{path}", exporter.url));
    let response = request
        .header("accept", "text/html,*/*;q=0.8")
        .send()
        .await
        .unwrap();
    (response.status(), response.text().await.unwrap())
}

#[tokio::test]
async fn plan_is_html_for_browser_and_text_otherwise() {
    let (_, server) = start_simulator(build_two_tenant_service(SimulatorOptions::with_limit(
        9.25 * HOUR,
    )))
    .await;
    let exporter = create_fast_setup("", &server).serve().await;
    exporter.wait_for_initial_scan().await;
    assert!(
        exporter
            .get_text("/")
            .await
            .contains(r#"href="plan?service=contoso&amp;today""#)
    );

    for path in ["/plan?service=contoso", "/plan?service=contoso&today"] {
        let (_, page) = get_as_browser(&exporter, path).await;
        assert!(page.contains(r#"<th scope="row">large"#), "{page}");
        assert!(
            page.contains(r#"<a href="./?service=contoso">Back to contoso"#),
            "{page}"
        );
        assert!(exporter.get_text(path).await.starts_with("contoso "));
    }
    let (_, json) = get_as_browser(&exporter, "/plan?service=contoso&json").await;
    assert!(json.starts_with('{'), "{json}");
    let (status, page) = get_as_browser(&exporter, "/plan?service=missing").await;
    assert!(
        status == StatusCode::NOT_FOUND && page.contains("All services"),
        "{page}"
    );
}

#[test]
fn plan_uses_last_readings_with_their_age_during_outage() {
    let mut harness = PollerHarness::new(build_two_tenant_service(SimulatorOptions::with_limit(
        9.25 * HOUR,
    )));
    harness.run_for(20.0);
    harness.response_hook = Some(Box::new(|_, _, outcome| {
        outcome.result = Err(RequestError::new(ErrorKind::ServerError, "HTTP 500"));
    }));
    let sources = ConfigSources {
        env: [("KEY", "key")].into_iter().collect(),
        ..ConfigSources::default()
    };
    let settings = sources
        .parse("[[services]]\nendpoint = 'http://localhost'\napi_key_env = 'KEY'")
        .unwrap();
    let render_plan = |harness: &PollerHarness, scope| {
        let mut state = harness.state.clone();
        state
            .clock
            .synchronize_date(harness.clock(), Duration::ZERO);
        PlanReport::with_stale_fallback(&settings.services[0], &state, scope, 0.65)
            .map(|report| report.render_text())
    };

    harness.run_for(2.0 * HOUR);
    assert!(harness.compute_budget().is_none());
    for scope in [PlanScope::Today, PlanScope::Daily] {
        let text = render_plan(&harness, scope).unwrap();
        assert_contains_words(
            &text,
            "as of 10 Mar 2027 12:30 UTC, from readings that are 2h 00m old",
        );
        assert!(text.contains("large"), "{text}");
    }
    harness.run_for(10.0 * HOUR);
    assert!(render_plan(&harness, PlanScope::Today).is_err());
    harness.response_hook = None;
    harness.run_for(HOUR);
    assert!(harness.state.before_outage.is_none());
}
