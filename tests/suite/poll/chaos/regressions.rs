//! Fault combinations that random seeds produce too rarely to rely on.

use azure_search_exporter::azure::Request;
use azure_search_exporter::control::list_ineffective_indexers;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::simulator::{IndexerSpec, SimulatedSchedule, SimulatorOptions};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::{PollerHarness, SimulatedResponse};
use test_support::scrape::Scrape;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Contributor,
    Reader,
}

/// Completes the initial scan of three indexers, then fails each request that matches `should_fail`.
fn create_failing_harness(
    role: Role,
    should_fail: fn(&Request) -> bool,
    kind: ErrorKind,
    retry_after: Option<f64>,
) -> PollerHarness {
    let mut harness = PollerHarness::new(build_service(
        SimulatorOptions::default(),
        12.0,
        ["a", "b", "c"].map(|name| IndexerSpec::manual(name, 10.0)),
    ));
    harness.reader = role == Role::Reader;
    harness.run_for(MINUTE);
    harness.response_hook = Some(Box::new(move |request, _, outcome| {
        if should_fail(request) {
            *outcome = SimulatedResponse {
                retry_after,
                ..Err(RequestError::new(kind, "injected failure")).into()
            };
        }
    }));
    harness.sent.clear();
    harness
}

fn is_status_of_indexer_a(request: &Request) -> bool {
    *request == Request::Status("a".into())
}

#[test]
fn list_retry_after_delays_only_list_requests() {
    let mut harness = create_failing_harness(
        Role::Contributor,
        |request| matches!(request, Request::List(_)),
        ErrorKind::Throttled,
        Some(300.0),
    );
    harness.run_for(20.0 * MINUTE);
    harness.service.run_now("a");
    harness.run_for(3.0 * MINUTE);

    let scrape = Scrape::parse(harness.render_exposition());
    assert!(scrape.is_up());
    assert_eq!(
        scrape.get_indexer_value("runtime_used_seconds", "a"),
        Some(10.0)
    );
    let list_requests: Vec<_> = harness
        .sent
        .iter()
        .filter(|(_, request)| matches!(request, Request::List(_)))
        .collect();
    assert!(
        list_requests.len() > 2
            && list_requests
                .array_windows()
                .all(|[a, b]| b.0 - a.0 >= 300.0),
        "{list_requests:?}"
    );
}

#[test]
fn statuses_expire_when_only_quota_polls_succeed() {
    let mut harness = create_failing_harness(
        Role::Contributor,
        |request| *request != Request::Statistics,
        ErrorKind::Throttled,
        Some(300.0),
    );
    harness.run_for(17.0 * MINUTE);
    let scrape = Scrape::parse(harness.render_exposition());
    assert!(scrape.get_value("service_runtime_used_seconds").is_some());
    assert_eq!(scrape.find_all("indexer_runtime_used_seconds").count(), 0);
}

#[test]
fn reader_poll_succeeds_when_one_indexer_is_forbidden() {
    let mut harness = create_failing_harness(
        Role::Reader,
        is_status_of_indexer_a,
        ErrorKind::Forbidden,
        None,
    );
    for _ in 0..60 {
        harness.run_for(5.0);
        assert!(harness.state.health.is_up());
    }
    assert!(
        harness
            .sent
            .iter()
            .any(|(_, request)| is_status_of_indexer_a(request))
    );
}

#[test]
fn status_retry_waits_for_retry_after() {
    let mut harness = create_failing_harness(
        Role::Contributor,
        is_status_of_indexer_a,
        ErrorKind::Throttled,
        Some(5.0),
    );
    harness.run_for(HOUR);
    let status_requests: Vec<_> = harness
        .sent
        .iter()
        .filter(|(_, request)| is_status_of_indexer_a(request))
        .collect();
    assert!(
        status_requests.len() > 2
            && status_requests
                .array_windows()
                .all(|[a, b]| b.0 - a.0 >= 5.0),
        "{status_requests:?}"
    );
}

#[test]
fn postponement_stays_effective_after_date_was_wrong_for_a_while() {
    for date_error in [-2.0 * DAY, -3.0 * HOUR, 2.0 * DAY] {
        let specs = [IndexerSpec::scheduled("a", HOUR, 60.0)];
        let mut harness =
            PollerHarness::new(build_service(SimulatorOptions::default(), 12.5, specs));
        harness.run_for(MINUTE);
        let postponed = SimulatedSchedule {
            interval: HOUR,
            start: time_at_hour(24.0),
        };
        harness.service.reschedule_indexer("a", Some(postponed));
        for error in [0.0, date_error, 0.0] {
            harness.date_error = error;
            harness.run_for(5.0 * MINUTE);
        }
        let ineffective = list_ineffective_indexers(&harness.state.snapshot, &[], harness.clock());
        assert!(ineffective.is_empty(), "{date_error}");
        let scrape = Scrape::parse(harness.render_exposition());
        assert_eq!(
            scrape.get_value("service_runtime_projected_seconds"),
            Some(780.0),
            "{date_error}"
        );
    }
}
