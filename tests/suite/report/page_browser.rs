//! The status page in real Chromium. Screenshots are left in `target/tmp/`.

use std::path::Path;

use azure_search_exporter::simulator::{
    AccessControl, FailureMode, FleetSpec, IndexerSpec, Server, SimulatedService, SimulatorOptions,
    WorkloadMix, build_demo_services,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use hyper::StatusCode;
use serde_json::{Value, json};

use test_support::browser::Browser;
use test_support::exporter::{
    Exporter, ExporterSetup, create_fast_setup, format_service_table, start_simulator,
};
use test_support::fault_proxy::start_fault_proxy;
use test_support::fixtures::{build_service, build_two_tenant_service, time_at_hour};
use test_support::prometheus::wait_until;

use super::demo::RunningDemo;

const HTML_NAME: &str = r#"<img src=x onerror="document.title='run'"></table><b>bold"#;

async fn start_exporter(
    services: Vec<(String, SimulatedService)>,
    extra_config: &str,
) -> (Exporter, Vec<Server>) {
    let mut config = extra_config.to_owned();
    let mut servers = Vec::new();
    for (name, service) in services {
        let (_, server) = start_simulator(service).await;
        config += &format_service_table(&name, &server);
        servers.push(server);
    }
    let exporter = ExporterSetup::new(&config).serve().await;
    exporter
        .wait_until("every service has a forecast or an error", |scrape| {
            scrape.find_all("service_runtime_at_risk").count()
                + scrape.find_all("poll_failure").count()
                == scrape.find_all("up").count()
        })
        .await;
    (exporter, servers)
}

/// Left, top, right and bottom of each visible element that matches, with its text.
async fn get_bounding_boxes(browser: &mut Browser, selector: &str) -> Vec<([f64; 4], String)> {
    let script = format!(
        "[...document.querySelectorAll('{selector}')].map(e => [e.getBoundingClientRect(), e.textContent])
            .filter(([box]) => box.width).map(([box, text]) => [[box.left, box.top, box.right, box.bottom], text])"
    );
    serde_json::from_value(browser.evaluate(&script).await).unwrap()
}

async fn assert_valid_layout(browser: &mut Browser, width: u32) {
    assert_eq!(
        browser
            .evaluate("document.documentElement.scrollWidth")
            .await,
        width
    );
    let panel = get_bounding_boxes(browser, ".panel").await[0].0;
    for ([left, _, right, _], text) in get_bounding_boxes(browser, ".panel *").await {
        assert!(
            panel[0] <= left && right <= panel[2],
            "at {width}, {text:?} overflows its panel"
        );
    }
    let labels = get_bounding_boxes(browser, ".chart text").await;

    for (index, (a, text)) in labels.iter().enumerate() {
        assert!(a[3] - a[1] >= 12.0, "at {width}, {text:?} is too small");
        // A bounding box includes about 3 px of leading above and below the glyphs.
        let overlaps =
            |b: &[f64; 4]| a[0] < b[2] && b[0] < a[2] && a[1] + 3.0 < b[3] && b[1] + 3.0 < a[3];
        let overlapping = labels[index + 1..].iter().find(|(b, _)| overlaps(b));
        assert!(
            overlapping.is_none(),
            "at {width}, {text:?} overlaps {overlapping:?}"
        );
    }
}

/// Saves a screenshot, asserts a valid layout, and returns the background color.
async fn inspect_page(
    browser: &mut Browser,
    url: &str,
    name: &str,
    width: u32,
    scheme: &str,
) -> Value {
    browser.open(url, width, scheme).await;
    browser
        .save_screenshot(
            &Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{width}-{scheme}.png")),
        )
        .await;
    assert_valid_layout(browser, width).await;
    browser
        .evaluate("getComputedStyle(document.body).backgroundColor")
        .await
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn page_escapes_names_and_fits_viewport_in_every_state() {
    let long_name = "x".repeat(128);
    let hourly = |name: &str, seconds| IndexerSpec::scheduled(name, HOUR, seconds);
    let unusual_names = build_service(
        SimulatorOptions::with_limit(10.0 * HOUR),
        9.5,
        [hourly(HTML_NAME, 1_500.0), hourly(&long_name, 600.0)],
    );
    let frequent = |hours| {
        build_service(
            SimulatorOptions::default(),
            hours,
            [IndexerSpec::scheduled("frequent", 5.0 * MINUTE, 280.0)],
        )
    };
    let limited = |limit: f64, hours| {
        build_service(
            SimulatorOptions::with_limit(limit * HOUR),
            hours,
            [hourly("a", 3_000.0)],
        )
    };
    let mut deleted = build_two_tenant_service(SimulatorOptions::with_limit(8.0 * HOUR));
    deleted.delete_indexer("large");
    let mut services = vec![
        (long_name.clone(), unusual_names),
        (
            "exhausted".into(),
            build_two_tenant_service(SimulatorOptions::with_limit(3.25 * HOUR)),
        ),
        ("exhausted-early".into(), limited(1.5, 2.5)),
        ("exhausted-all-day".into(), limited(3.0, 22.5)),
        ("runs-out-early".into(), limited(3.0, 1.5)),
        ("runs-out-late".into(), limited(19.5, 23.2)),
        (
            "just-after-midnight".into(),
            build_demo_services(time_at_hour(0.02), &mut |_, _| {})
                .remove(0)
                .1,
        ),
        ("short-history".into(), frequent(16.0)),
        ("deleted".into(), deleted),
        (
            "empty".into(),
            build_service(SimulatorOptions::default(), 9.0, []),
        ),
    ];
    services.extend((0..3).map(|index| {
        (
            format!("{index}{}", &long_name[1..]),
            build_service(SimulatorOptions::default(), 9.0, []),
        )
    }));
    let forbidden = start_fault_proxy(frequent(1.0)).await;
    let (_, reader) = start_simulator(build_two_tenant_service(SimulatorOptions::with_limit(
        9.0 * HOUR,
    )))
    .await;
    forbidden.fault_rules.respond_with_body(
        "",
        StatusCode::FORBIDDEN,
        &json!({"error": {"message": long_name}}).to_string(),
    );
    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, AccessControl::READER_KEY).unwrap();
    let reader_table = format_service_table("reader", &reader).replace(
        "api_key_env = 'KEY'",
        &format!("api_key_file = {:?}", key.path()),
    );
    let (exporter, _servers) = start_exporter(
        services,
        &(format_service_table("forbidden", &forbidden.server) + &reader_table),
    )
    .await;

    let mut browser = Browser::start().await;
    let mut backgrounds = Vec::new();
    for (width, scheme) in [(1_280, "light"), (320, "dark")] {
        backgrounds.push(inspect_page(&mut browser, &exporter.url, "states", width, scheme).await);
        assert!(
            get_bounding_boxes(&mut browser, "th")
                .await
                .iter()
                .any(|(_, text)| text.starts_with(HTML_NAME))
        );
        assert_eq!(
            browser
                .evaluate("document.querySelectorAll('img, b').length")
                .await,
            0
        );
        assert!(get_bounding_boxes(&mut browser, ".chart text").await.len() > 10);
        assert_eq!(
            browser.evaluate("document.title").await,
            "Exhausted · Indexer runtime quota"
        );
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
}

/// `docs/images/status-page.png` is cropped from the first screenshot.
#[tokio::test]
#[ignore = "needs chromium"]
async fn demo_page_fits_desktop_and_phone_viewports() {
    let demo = RunningDemo::start(17.0).await;
    let mut browser = Browser::start().await;
    for (width, scheme) in [(1_100, "light"), (1_100, "dark"), (390, "light")] {
        inspect_page(&mut browser, &demo.url, "demo", width, scheme).await;
    }
    let url = format!("{}/?service=contoso-prod", demo.url);
    inspect_page(&mut browser, &url, "demo-service", 1_100, "light").await;
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn every_page_fits_viewport_with_1000_indexers_and_html_names() {
    let fleet = FleetSpec {
        load: 0.8,
        ..FleetSpec::new(3, 1_000, WorkloadMix::Steady)
    };
    let mut specs = fleet.build_specs(DAY);
    specs[0].name = format!("<b>-{HTML_NAME}");
    specs[1].name = format!("{0}-{0}", "x".repeat(63));
    for (index, spec) in specs.iter_mut().enumerate().skip(2) {
        spec.name = format!("tenant{:03}-source{}", index / 4, index % 4);
    }
    let failing_name = specs[0].name.clone();
    let mut service = build_service(SimulatorOptions::default(), 9.0, specs);
    service.set_slowdown(5.0, |spec| spec.skillset.as_deref() == Some("entities"));
    service.set_slowdown(60.0, |spec| !spec.name.starts_with("tenant"));
    service.set_failure(&failing_name, Some(FailureMode::MidRun(1.0)));
    service.advance_to(time_at_hour(13.0));
    let (exporter, _servers) = start_exporter(
        vec![("contoso".into(), service)],
        "tenant_pattern = '^([^-]+)-'\n",
    )
    .await;
    let encoded_name: String =
        url::form_urlencoded::byte_serialize(failing_name.as_bytes()).collect();

    let mut browser = Browser::start().await;
    for (name, path) in [
        ("service", "?service=contoso"),
        ("indexers", "indexers?service=contoso"),
        ("tenants", "tenants?service=contoso"),
        (
            "indexer",
            &format!("indexer?service=contoso&name={encoded_name}"),
        ),
        ("plan", "plan?service=contoso"),
        ("plan-today", "plan?service=contoso&today"),
    ] {
        for width in [1_100, 360] {
            inspect_page(
                &mut browser,
                &format!("{}/{path}", exporter.url),
                name,
                width,
                "light",
            )
            .await;
            assert_eq!(
                browser
                    .evaluate("document.querySelectorAll('img, b').length")
                    .await,
                0,
                "{name}"
            );
            assert!(
                get_bounding_boxes(&mut browser, "tbody tr").await.len() > 3,
                "{name}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn signed_in_page_refreshes_without_losing_focus_and_reports_failure() {
    let (simulator, server) =
        start_simulator(build_two_tenant_service(SimulatorOptions::default())).await;
    let setup = create_fast_setup("bearer_token_file = 'token'", &server);
    setup.write("token", "sesame");
    let mut exporter = setup.serve().await;
    let mut browser = Browser::start().await;
    browser.sign_in(&exporter.url, "sesame").await;
    browser
        .open(&format!("{}/indexers", exporter.url), 1_280, "light")
        .await;
    let refresh_until_first = async |browser: &mut Browser, name: &str| {
        wait_until(&format!("{name} is listed first"), async || {
            let script = "refreshPage().then(() => document.querySelector('tbody a')?.textContent)";
            (browser.evaluate(script).await == name).then_some(())
        })
        .await;
    };
    refresh_until_first(&mut browser, "large").await;

    browser
        .evaluate(
            "field = document.querySelector('[type=search]'); field.focus(); field.value = 'sma'",
        )
        .await;
    refresh_until_first(&mut browser, "large").await;
    assert_eq!(
        browser
            .evaluate("document.activeElement === field && field.value")
            .await,
        "sma"
    );

    browser
        .evaluate("document.querySelector('tbody a').focus()")
        .await;
    simulator.with_service(|service| service.add_indexer(IndexerSpec::manual("added", 1.0)));
    browser
        .evaluate("history.replaceState(null, '', '?sort=name')")
        .await;
    refresh_until_first(&mut browser, "added").await;
    assert_eq!(
        browser.evaluate("document.activeElement.textContent").await,
        "large"
    );

    let is_error_hidden =
        "refreshPage().then(() => document.getElementById('refresh-error').hidden)";
    assert_eq!(browser.evaluate(is_error_hidden).await, true);
    exporter.send_signal("TERM").await;
    exporter.wait_for_exit().await;
    assert_eq!(browser.evaluate(is_error_hidden).await, false);
}
