//! The limits on Azure's responses that docs/limits.md states, against the real binary in the chart's 256 MiB.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions};
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use hyper::Response;

use test_support::exporter::ExporterSetup;
use test_support::fault_server::{Delivery, Fault, FaultServer, respond_with, rewrite_body};
use test_support::fixtures::build_service;
use test_support::scrape::{Sample, Scrape};

const MIB: usize = 1 << 20;
const STATISTICS: &str = "/servicestats";
const LIST: &str = "/indexers?";
const STATUS: &str = "search.status";
/// Settings for a single scan, with a long timeout.
const ONCE: &str = "poll_interval = '1h'\nrequest_timeout = '20s'\n";

/// The indexer `n3` has run once today, for 3 seconds.
fn build_fleet(indexers: u32) -> SimulatedService {
    let specs =
        (1..=indexers).map(|number| IndexerSpec::manual(&format!("n{number}"), number.into()));
    let mut simulated_service = build_service(SimulatorOptions::default(), 12.0, specs);
    (1..=indexers).for_each(|number| simulated_service.run_now(&format!("n{number}")));
    simulated_service.advance(60.0);
    simulated_service
}

fn respond_gzipped(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Fault {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    parts
        .into_iter()
        .for_each(|part| encoder.write_all(part.as_ref()).unwrap());
    respond_with(
        200,
        &[("content-encoding", "gzip")],
        encoder.finish().unwrap(),
    )
}

/// Pages with `size` new indexers each, and no last one.
fn respond_with_endless_pages(size: usize) -> Fault {
    let pages = AtomicUsize::new(0);
    rewrite_body(move |_| {
        let page = pages.fetch_add(1, Ordering::Relaxed);
        let names: Vec<_> = (0..size)
            .map(|number| format!(r#"{{"name":"{page}-{number}"}}"#))
            .collect();
        format!(
            r#"{{"value":[{}],"@odata.nextLink":"/indexers?api-version=2026-10-01&{page}"}}"#,
            names.join(",")
        )
    })
}

/// The true status, with this many bytes of warnings in its last run.
fn add_warnings(status: Response<Bytes>, bytes: usize) -> Response<Bytes> {
    let message = "The text was truncated. ".repeat(15);
    let warning =
        format!(r#"{{"key":"customer-data/a.pdf","message":"{message}","details":"\"[{{\\"}},"#);
    let warnings = format!(
        r#""warnings":[{}{{}}]"#,
        warning.repeat(bytes / warning.len())
    );
    let status = status.map(|body| {
        str::from_utf8(&body)
            .unwrap()
            .replacen(r#""warnings":[]"#, &warnings, 1)
            .into()
    });
    assert!(Bytes::len(status.body()) > bytes);
    status
}

#[tokio::test]
async fn oversized_response_is_rejected_within_the_memory_limit() {
    let ok = |body: String| respond_with(200, &[], body);
    let list = |entries: &str, rest: &str| ok(format!(r#"{{"value":[{entries}]{rest}}}"#));
    // An error that quoted this would take six bytes for each.
    let long_text = [
        vec![br#"{"runtime":""#.to_vec()],
        vec![vec![0x7f; MIB]; 60],
        vec![br#""}"#.to_vec()],
    ]
    .concat();
    let cases = [
        (
            STATUS,
            respond_gzipped(std::iter::repeat_n(vec![b' '; MIB], 300)),
            "64 MiB",
        ),
        (
            STATUS,
            respond_with(200, &[("content-length", "99999999999")], "{"),
            "64 MiB",
        ),
        (STATUS, respond_gzipped(long_text), "1 MiB"),
        (
            STATUS,
            ok(format!(r#"{{"status":"running","x":{}"#, "[".repeat(MIB))),
            "deeper than the limit of 64",
        ),
        (
            STATUS,
            ok(format!(
                r#"{{"executionHistory":[{}{{}}]}}"#,
                "{},".repeat(MIB)
            )),
            "1000 entries",
        ),
        (
            STATISTICS,
            ok(format!(r#"{{"counters":{{}}{}}}"#, " ".repeat(64 << 10))),
            "64 KiB",
        ),
        (
            LIST,
            list(&(r#"{"name":"a"},"#.repeat(20_000) + r#"{"name":"b"}"#), ""),
            "20000 entries",
        ),
        (LIST, respond_with_endless_pages(3_000), "20000 indexers"),
        (LIST, respond_with_endless_pages(1), "1000 pages"),
        (
            LIST,
            list(&format!(r#"{{"name":"{}"}}"#, "n".repeat(513)), ""),
            "512 bytes",
        ),
        (
            LIST,
            list(
                "",
                &format!(r#","@odata.nextLink":"/indexers?{}""#, "x".repeat(100_000)),
            ),
            "8 KiB",
        ),
    ];
    let (mut config, mut services) = (ONCE.to_owned(), Vec::new());
    for (number, (part, fault, _)) in cases.iter().enumerate() {
        services.push(FaultServer::start(build_fleet(1)));
        services[number].inject_fault(part, fault.clone());
        config += &services[number].format_service_table(&number.to_string(), 10_000.0);
    }
    let healthy = FaultServer::start(build_fleet(1));
    let exporter = ExporterSetup::new(&(config + &healthy.format_service_table("healthy", 3.0)))
        .with_resource_limits()
        .serve()
        .await;

    let is_done = |scrape: &Scrape| {
        scrape.find_all("poll_failure").count() == cases.len()
            && scrape.get_service_value("indexers_read", "healthy") == Some(1.0)
    };
    let scrape = exporter.wait_until("each is refused", is_done).await;
    for (number, (_, _, limit)) in cases.iter().enumerate() {
        let name = number.to_string();
        let failure = scrape.get_labeled_value(
            "poll_failure",
            &[("search_service", &name), ("reason", "too_large")],
        );
        let log = exporter.log();
        let is_named = log
            .lines()
            .any(|line| line.contains(&format!("{name:?}")) && line.contains(limit));
        assert!(
            failure.is_some() && is_named,
            "no refusal of {name} for {limit}:\n{log}"
        );
    }
    assert_eq!(
        scrape.find_all("indexer_runtime_used_seconds").count(),
        1,
        "only the healthy service's"
    );
    println!("peak memory: {} MiB", exporter.read_peak_mib());
}

#[tokio::test]
async fn large_statuses_decode_when_sent_concurrently() {
    let services = [
        FaultServer::start(build_fleet(8)),
        FaultServer::start(build_fleet(8)),
    ];
    let mut config = ONCE.to_owned();
    for (number, azure) in services.iter().enumerate() {
        azure.inject_fault(
            STATUS,
            Arc::new(|_, status| Delivery::Complete(add_warnings(status, 20_000_000))),
        );
        config += &azure.format_service_table(&number.to_string(), 1_000.0);
    }
    let exporter = ExporterSetup::new(&config)
        .with_resource_limits()
        .serve()
        .await;
    let scrape = exporter.wait_for_initial_scan().await;

    for name in [
        "indexer_runtime_used_seconds",
        "indexer_last_run_duration_seconds",
    ] {
        let is_true = |sample: &&Sample| sample.labels["indexer"] == format!("n{}", sample.value);
        assert_eq!(
            scrape.find_all(name).filter(is_true).count(),
            16,
            "{}",
            scrape.text
        );
    }
    println!("peak memory: {} MiB", exporter.read_peak_mib());
    assert!(!exporter.log().contains("WARN"), "{}", exporter.log());
}

#[tokio::test]
async fn permit_wait_does_not_count_toward_timeout() {
    let [first, second, patient] = [(); 3].map(|()| FaultServer::start(build_fleet(1)));
    for stalling in [&first, &second] {
        stalling.inject_fault(
            STATUS,
            Arc::new(|_, status| Delivery::SlowBody(add_warnings(status, 2 * MIB), 1_000)),
        );
    }
    // Its response arrives last, so the others hold both permits until its 6 s timeout has passed.
    patient.inject_fault(
        STATUS,
        Arc::new(|_, status| Delivery::Delayed(add_warnings(status, 2 * MIB))),
    );
    let services = first.format_service_table("first", 1.0)
        + &second.format_service_table("second", 1.0)
        + &patient.format_service_table("patient", 100.0);
    let exporter = ExporterSetup::new(&format!(
        "poll_interval = '1h'\nrequest_timeout = '2s'\n{services}"
    ))
    .serve()
    .await;

    let is_over = |scrape: &Scrape| {
        scrape.get_service_value("indexers_read", "patient") == Some(1.0)
            || scrape
                .get_service_value("poll_failure", "patient")
                .is_some()
    };
    assert_eq!(
        exporter
            .wait_until("it has had its turn", is_over)
            .await
            .get_service_value("poll_failure", "patient"),
        None
    );
}

#[tokio::test]
async fn large_statuses_of_thirty_services_stay_within_the_memory_limit() {
    let services: Vec<_> = (0..30)
        .map(|_| FaultServer::start(build_fleet(8)))
        .collect();
    let mut config = ONCE.to_owned();
    let text = "x".repeat(3 * MIB);
    let status = respond_gzipped([format!(
        r#"{{"status":"running","lastResult":{{"warnings":[{{"message":"{text}"}}]}}}}"#
    )]);
    for (number, azure) in services.iter().enumerate() {
        azure.inject_fault(STATUS, status.clone());
        config += &azure.format_service_table(&number.to_string(), 1_000.0);
    }
    let exporter = ExporterSetup::new(&config)
        .with_resource_limits()
        .serve()
        .await;
    assert_eq!(
        exporter
            .wait_for_initial_scan()
            .await
            .find_all("indexer_healthy")
            .count(),
        240
    );
    println!("peak memory: {} MiB", exporter.read_peak_mib());
}
