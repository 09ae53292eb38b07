//! The real binary while Azure, or something in between, misbehaves. Each fault has a service of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use azure_search_exporter::simulator::{
    AccessControl, IndexerSpec, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR};
use tokio::time::Instant;

use test_support::exporter::{Exporter, ExporterSetup};
use test_support::fault_server::{Delivery, Fault, FaultServer, respond_with, rewrite_body};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::scrape::Scrape;

const RATE: f64 = 5.0;
const USED: &str = "service_runtime_used_seconds";

/// An operation as `poll_failure` labels it, and the requests that a fault in it hits.
type Scope = (&'static str, &'static str);
const SERVICE: Scope = ("service", "");
const LIST: Scope = ("list", "/indexers?");
const STATUS: Scope = ("status", "'a'");

struct Case {
    name: String,
    scope: Scope,
    /// `None` refuses connections.
    fault: Option<Fault>,
    reason: &'static str,
    /// Text that the log must contain.
    cause: &'static str,
    azure: FaultServer,
}

/// Today `a` has used 10 seconds and `b` 20.
fn build_two_indexer_service() -> SimulatedService {
    let mut simulated_service = build_service(
        SimulatorOptions::default(),
        12.0,
        [
            IndexerSpec::manual("a", 10.0),
            IndexerSpec::manual("b", 20.0),
        ],
    );
    simulated_service.run_now("b");
    simulated_service.advance(10.0);
    run_first_indexer(&mut simulated_service);
    simulated_service
}

fn run_first_indexer(simulated_service: &mut SimulatedService) {
    simulated_service.run_now("a");
    simulated_service.advance(10.0);
}

fn list_cases(elsewhere: &str) -> Vec<Case> {
    let drip: Fault = Arc::new(|_, response| Delivery::SlowBody(response, 300));
    let wrong_types = |body: &str| {
        body.replace(r#""usedSeconds":"#, r#""usedSeconds":"7","x":"#)
            .replace(r#""value":"#, r#""value":7,"x":"#)
    };
    let anywhere: [(&str, Fault, &str, &str); _] = [
        (
            "reset",
            Arc::new(|_, response| Delivery::Reset(response)),
            "connect",
            "reset",
        ),
        (
            "hang",
            Arc::new(|_, _| Delivery::Hang),
            "timeout",
            "timed out",
        ),
        ("drip", drip, "timeout", "timed out"),
        (
            "not-http",
            Arc::new(|_, _| Delivery::Raw(b"220 mail ready\r\n\r\n")),
            "connect",
            "invalid HTTP",
        ),
        ("401", respond_with(401, &[], ""), "wrong_key", "HTTP 401"),
        (
            "403",
            respond_with(
                403,
                &[],
                r#"{"error":{"message":"The source is not allowed."}}"#,
            ),
            "firewall",
            "HTTP 403",
        ),
        ("404", respond_with(404, &[], ""), "not_found", "HTTP 404"),
        ("429", respond_with(429, &[], ""), "throttled", "HTTP 429"),
        (
            "500",
            respond_with(500, &[], "<html>Oops</html>"),
            "server_error",
            "HTTP 500",
        ),
        ("503", respond_with(503, &[], ""), "throttled", "HTTP 503"),
        (
            "html",
            respond_with(200, &[], "<!doctype html><title>Sign in</title>"),
            "bad_answer",
            "HTML page",
        ),
        (
            "foreign-json",
            respond_with(200, &[], r#"{"message":"ok"}"#),
            "bad_answer",
            "JSON",
        ),
        (
            "truncated",
            rewrite_body(|body| body[..body.len() / 2].into()),
            "bad_answer",
            "truncated",
        ),
        (
            "wrong-types",
            rewrite_body(wrong_types),
            "bad_answer",
            "wrong type",
        ),
        (
            "bad-gzip",
            respond_with(200, &[("content-encoding", "gzip")], "plain text, not gzip"),
            "bad_answer",
            "gzip",
        ),
        (
            "redirect",
            respond_with(307, &[("location", elsewhere)], ""),
            "redirect",
            "HTTP 307",
        ),
    ];
    let page = |link: &str| format!(r#"{{"value":[],"@odata.nextLink":"{link}"}}"#);
    let pages = AtomicUsize::new(0);
    let endless = rewrite_body(move |_| {
        page(&format!(
            "/indexers?api-version=2026-10-01&{}",
            pages.fetch_add(1, Ordering::Relaxed)
        ))
    });
    let links = [
        (
            "loop",
            respond_with(200, &[], page("/indexers?again")),
            "bad_answer",
            "next link loops",
        ),
        ("endless", endless, "bad_answer", "next link loops"),
        (
            "foreign-link",
            respond_with(200, &[], page(elsewhere)),
            "redirect",
            "another origin",
        ),
        (
            "relative-link",
            respond_with(200, &[], page(&elsewhere["http:".len()..])),
            "redirect",
            "another origin",
        ),
    ];

    let case = |scope: Scope, name, fault, reason, cause| {
        let (name, azure) = (
            format!("{}-{name}", scope.0),
            FaultServer::start(build_two_indexer_service()),
        );
        Case {
            name,
            scope,
            fault,
            reason,
            cause,
            azure,
        }
    };
    let scoped = [SERVICE, LIST, STATUS]
        .into_iter()
        .flat_map(|scope| anywhere.clone().map(|fault| (scope, fault)));
    let all = scoped.chain(links.map(|fault| (LIST, fault)));
    let all = all
        .map(|(scope, (name, fault, reason, cause))| case(scope, name, Some(fault), reason, cause));
    all.chain([case(SERVICE, "refused", None, "connect", "refused")])
        .collect()
}

/// The used seconds of the service, of `a` and of `b`.
fn get_used_seconds(scrape: &Scrape, service: &str) -> [Option<f64>; 3] {
    let of = |indexer| {
        scrape.get_labeled_value(
            "indexer_runtime_used_seconds",
            &[("search_service", service), ("indexer", indexer)],
        )
    };
    [scrape.get_service_value(USED, service), of("a"), of("b")]
}

const BEFORE: [Option<f64>; 3] = [Some(30.0), Some(10.0), Some(20.0)];
const AFTER: [Option<f64>; 3] = [Some(40.0), Some(20.0), Some(20.0)];

fn is_failing(scrape: &Scrape, service: &str) -> bool {
    scrape
        .find_all("poll_failure")
        .any(|sample| sample.labels["search_service"] == service)
}

/// Waits until `predicate` holds for every case, asserting meanwhile that no value is wrong and the healthy service stays up.
async fn wait_for_each_case(
    exporter: &Exporter,
    cases: &[Case],
    what: &str,
    predicate: impl Fn(&Scrape, &Case) -> bool,
) {
    let mut waiting: Vec<_> = cases.iter().collect();
    let check = |scrape: &Scrape| {
        assert!(
            !is_failing(scrape, "healthy") && !get_used_seconds(scrape, "healthy").contains(&None),
            "{}",
            exporter.log()
        );
        for case in cases {
            let shown = get_used_seconds(scrape, &case.name);
            let was_true = |at: usize| [None, BEFORE[at], AFTER[at]].contains(&shown[at]);
            assert!((0..3).all(was_true), "{} shows {shown:?}", case.name);
            let up = scrape.get_service_value("up", &case.name) == Some(1.0);
            assert!(
                case.scope == SERVICE || (up && shown[2].is_some()),
                "{} loses more than it must",
                case.name
            );
        }
        let before = waiting.len();
        waiting.retain(|case| !predicate(scrape, case));
        if waiting.len() < before {
            println!(
                "yet to see that {what}: {:?}",
                waiting.iter().map(|case| &case.name).collect::<Vec<_>>()
            );
        }
        waiting.is_empty()
    };
    exporter.wait_until(what, check).await;
}

#[tokio::test]
async fn fault_is_reported_isolated_and_cleared_within_two_polls() {
    let (healthy, elsewhere) = (
        FaultServer::start(build_two_indexer_service()),
        FaultServer::start(build_two_indexer_service()),
    );
    let mut cases = list_cases(&format!(
        "{}/indexers?api-version=2026-08-01-preview",
        elsewhere.endpoint()
    ));
    let services: String = cases
        .iter()
        .map(|case| case.azure.format_service_table(&case.name, RATE))
        .collect();
    let top =
        "poll_interval = '1s'\nstale_after = '2s'\nrequest_timeout = '3s'\ndetail = 'usage'\n";
    let started = Instant::now();
    let exporter = ExporterSetup::new(&format!(
        "{top}{services}{}",
        healthy.format_service_table("healthy", RATE)
    ))
    .serve()
    .await;
    exporter.wait_for_initial_scan().await;

    for case in &mut cases {
        match case.fault.take() {
            Some(fault) => case.azure.inject_fault(case.scope.1, fault),
            None => case.azure.refuse_connections(),
        }
    }
    wait_for_each_case(&exporter, &cases, "the reason shows", |scrape, case| {
        let labels = [
            ("search_service", &*case.name),
            ("operation", case.scope.0),
            ("reason", case.reason),
        ];
        let up = scrape.get_service_value("up", &case.name) == Some(1.0);
        scrape.get_labeled_value("poll_failure", &labels).is_some() && up == (case.scope != SERVICE)
    })
    .await;

    cases
        .iter()
        .map(|case| &case.azure)
        .chain([&healthy])
        .for_each(|azure| azure.simulator.with_service(run_first_indexer));
    wait_for_each_case(
        &exporter,
        &cases,
        "what is not fresh has gone",
        |scrape, case| {
            let expected = match case.scope {
                SERVICE => [None; 3],
                STATUS => [AFTER[0], None, AFTER[2]],
                _ => AFTER,
            };
            get_used_seconds(scrape, &case.name) == expected
                && get_used_seconds(scrape, "healthy") == AFTER
        },
    )
    .await;

    let recovered_at = Instant::now();
    cases.iter_mut().for_each(|case| case.azure.clear_fault());
    let is_well = |scrape: &Scrape, case: &Case| {
        get_used_seconds(scrape, &case.name) == AFTER && !is_failing(scrape, &case.name)
    };
    wait_for_each_case(&exporter, &cases, "all is well", is_well).await;

    let (log, scrape) = (exporter.log(), exporter.scrape().await);
    for Case {
        name,
        scope,
        reason,
        cause,
        azure,
        ..
    } in &cases
    {
        let expected_text = ["WARN", &format!("{name:?}"), scope.0, reason, cause];
        assert!(
            log.lines()
                .any(|line| expected_text.iter().all(|word| line.contains(word))),
            "no {expected_text:?} in\n{log}"
        );

        let received = azure.received_requests();
        let attempts = scrape
            .find_all("exporter_requests_total")
            .filter(|sample| sample.labels["search_service"] == *name);
        let sent = attempts
            .map(|sample| sample.value)
            .sum::<f64>()
            .max(received.len() as f64);
        assert!(
            sent <= 1.0 + RATE * started.elapsed().as_secs_f64(),
            "{name} sent {sent}"
        );

        // The reads resume before the third poll. How long they then take depends on the machine.
        let since: Vec<_> = received
            .iter()
            .filter(|(at, _)| *at > recovered_at)
            .map(|(_, target)| target)
            .collect();
        let needed = if *scope == SERVICE { LIST.1 } else { scope.1 };
        let before = since.iter().take_while(|target| !target.contains(needed));
        assert!(
            before
                .filter(|target| target.contains("servicestats"))
                .count()
                <= 2,
            "{name}: {since:#?}"
        );
    }
    assert_eq!(elsewhere.received_requests(), []);
    assert!(
        !log.contains("\"healthy\"") && !log.contains(AccessControl::KEY),
        "{log}"
    );
}

#[tokio::test]
async fn retry_after_delays_requests_in_each_header_form() {
    let date = "Wed, 10 Mar 2027 12:00:00 GMT";
    let forms: [&[(&str, &str)]; _] = [
        &[("retry-after", "3")],
        &[("retry-after-ms", "3000")],
        &[("x-ms-retry-after-ms", "3000")],
        &[
            ("retry-after", "Wed, 10 Mar 2027 12:00:03 GMT"),
            ("date", date),
        ],
        &[("retry-after", "99999999999999999999999999")],
    ];
    let mut services = forms.map(|headers| {
        let azure = FaultServer::start(build_two_indexer_service());
        azure.inject_fault("", respond_with(429, headers, ""));
        azure
    });
    let tables: String = services
        .iter()
        .enumerate()
        .map(|(at, azure)| azure.format_service_table(&at.to_string(), RATE))
        .collect();
    let exporter = ExporterSetup::new(&format!("poll_interval = '1s'\n{tables}"))
        .serve()
        .await;
    exporter
        .wait_until("all are throttled", |scrape| {
            scrape.find_all("poll_failure").count() == forms.len()
        })
        .await;

    services.iter_mut().for_each(FaultServer::clear_fault);
    let scrape = exporter
        .wait_until("the short pauses end", |scrape| {
            scrape.find_all(USED).count() == 4
        })
        .await;
    for (azure, form) in services.iter().zip(forms).take(4) {
        let received = azure.received_requests();
        assert!(
            (received[1].0 - received[0].0).as_secs_f64() >= 3.0,
            "{form:?}"
        );
    }
    assert_eq!(scrape.get_service_value("up", "4"), Some(0.0));
    assert_eq!(
        exporter
            .get("/api/v1/services/4/budget?seconds=1")
            .await
            .status(),
        503
    );
    assert_eq!(services[4].received_requests().len(), 1);
}

#[tokio::test]
async fn date_jump_is_logged_and_keeps_windows_apart() {
    let jumps = [
        ("ahead", 2.0 * DAY),
        ("behind", -2.0 * DAY),
        ("later", 3.0 * HOUR),
        ("healthy", 0.0),
    ];
    let mut services = jumps.map(|_| FaultServer::start(build_two_indexer_service()));
    let tables: String = services
        .iter()
        .zip(jumps)
        .map(|(azure, (name, _))| azure.format_service_table(name, RATE))
        .collect();
    let exporter = ExporterSetup::new(&format!("poll_interval = '1s'\n{tables}"))
        .serve()
        .await;
    exporter.wait_for_initial_scan().await;

    for (azure, (_, jump)) in services.iter().zip(&jumps[..3]) {
        let date = (azure
            .simulator
            .with_service(|simulated_service| simulated_service.now())
            + (jump + 600.0))
            .to_timestamp()
            .strftime("%a, %d %b %Y %H:%M:%S GMT")
            .to_string();
        let misdate = move |_: &str, mut response: hyper::Response<_>| {
            response.headers_mut().insert("date", date.parse().unwrap());
            Delivery::Complete(response)
        };
        azure.inject_fault("", Arc::new(misdate));
    }
    let follows = |scrape: &Scrape, (name, jump): (&str, f64)| {
        (scrape
            .get_service_value("last_success_timestamp_seconds", name)
            .unwrap()
            - (time_at_hour(12.0) + jump).unix_seconds())
        .abs()
            < HOUR
    };
    let scrape = exporter
        .wait_until("each follows", |scrape| {
            jumps.iter().all(|&jump| follows(scrape, jump))
        })
        .await;
    assert_eq!(
        jumps.map(|(name, _)| get_used_seconds(&scrape, name)),
        [[None; 3], [None; 3], BEFORE, BEFORE]
    );
    for message in ["forward by 48h", "back by 47h", "forward by 3h"] {
        exporter
            .wait_for_log(&format!("Azure's clock jumped {message}"))
            .await;
    }

    for azure in &mut services {
        azure.simulator.with_service(run_first_indexer);
        azure.clear_fault();
    }
    let scrape = exporter
        .wait_until("all is fresh", |s| {
            jumps
                .iter()
                .all(|(name, _)| get_used_seconds(s, name) == AFTER)
        })
        .await;
    assert_eq!(
        scrape.find_all("service_runtime_projected_seconds").count(),
        jumps.len()
    );
    assert!(
        !exporter.log().contains("\"healthy\""),
        "{}",
        exporter.log()
    );
}
