//! The service's usage under the Reader role, and the usage that no readable indexer explains.

use azure_search_exporter::azure::Request;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::simulator::{IndexerSpec, SimulatedService, SimulatorOptions, Tier};
use azure_search_exporter::time::{HOUR, MINUTE};

use test_support::fixtures::build_service;
use test_support::poller_harness::{PollerHarness, ResponseHook};
use test_support::scrape::Scrape;

const USED: &str = "service_runtime_used_seconds";
const UNATTRIBUTED: &str = "service_runtime_unattributed_seconds";

/// At 12:40, three heavy indexers have used 15,600 s each and nine light ones 780 s each.
fn build_mixed_service(options: SimulatorOptions) -> SimulatedService {
    let heavy = (0..3).map(|n| IndexerSpec::scheduled(&format!("heavy-{n}"), HOUR, 1_200.0));
    let light = (0..9).map(|n| IndexerSpec::scheduled(&format!("light-{n}"), HOUR, 60.0));
    build_service(options, 12.0 + 40.0 / 60.0, heavy.chain(light))
}

fn start_reader(service: SimulatedService) -> PollerHarness {
    let mut harness = PollerHarness::new(service);
    harness.reader = true;
    harness
}

fn fail_heavy_indexers(kind: ErrorKind) -> Option<ResponseHook> {
    Some(Box::new(move |request, _, response| {
        if matches!(request, Request::Status(name) if name.starts_with("heavy")) {
            response.result = Err(RequestError::new(kind, "injected"));
        }
    }))
}

fn scrape_metrics(harness: &PollerHarness) -> Scrape {
    Scrape::parse(harness.render_exposition())
}

#[test]
fn used_stays_true_when_heavy_indexers_become_unreadable_or_are_deleted() {
    for (reader, is_deleted) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut harness = PollerHarness::new(build_mixed_service(SimulatorOptions::default()));
        harness.reader = reader;
        harness.run_for(MINUTE);
        assert_eq!(scrape_metrics(&harness).get_value(UNATTRIBUTED), Some(0.0));

        let mut heavy_seconds = 0.0;
        for name in ["heavy-0", "heavy-1", "heavy-2"] {
            heavy_seconds += harness.service.get_indexer_runtime(name).unwrap().used;
            if is_deleted {
                harness.service.delete_indexer(name);
            }
        }
        if !is_deleted {
            harness.response_hook = fail_heavy_indexers(ErrorKind::ServerError);
        }
        harness.run_for(18.0 * MINUTE);

        let scrape = scrape_metrics(&harness);
        let context = format!("reader: {reader}, deleted: {is_deleted}");
        let expected = harness.service.get_runtime().used;
        assert_eq!(scrape.get_value(USED), Some(expected), "{context}");
        let unattributed = scrape.get_value(UNATTRIBUTED).expect(&context);
        assert!(
            (unattributed - heavy_seconds).abs() <= 9.0,
            "{context}: {unattributed}"
        );
    }
}

#[test]
fn used_and_limit_are_unknown_when_usage_was_hidden_before_start() {
    let mut service = build_mixed_service(SimulatorOptions::default());
    service.delete_indexer("heavy-0");
    let mut after_deletion = start_reader(service);
    let mut with_unreadable = start_reader(build_mixed_service(SimulatorOptions::default()));
    with_unreadable.response_hook = fail_heavy_indexers(ErrorKind::ServerError);

    for harness in [&mut after_deletion, &mut with_unreadable] {
        harness.run_for(MINUTE);
        let budget = harness.compute_budget().unwrap();
        assert_eq!(budget.remaining, harness.service.get_runtime().remaining);
        assert_eq!((budget.used, budget.estimate_limit()), (None, None));
        assert_eq!(scrape_metrics(harness).get_value(UNATTRIBUTED), None);

        // The reset reveals the limit.
        harness.run_for(12.0 * HOUR);
        assert_eq!(
            scrape_metrics(harness).get_value(USED),
            Some(harness.service.get_runtime().used)
        );
    }
}

#[test]
fn used_is_absent_without_quota_after_deletion() {
    let mut harness = start_reader(build_mixed_service(SimulatorOptions {
        tier: Tier::NoQuota,
        ..SimulatorOptions::default()
    }));
    harness.run_for(MINUTE);
    assert_eq!(
        scrape_metrics(&harness).get_value(USED),
        Some(harness.service.get_runtime().used)
    );
    harness.service.delete_indexer("heavy-0");
    harness.run_for(5.0 * MINUTE);
    assert_eq!(scrape_metrics(&harness).get_value(USED), None);
}

#[test]
fn first_poll_succeeds_when_first_indexers_are_unreadable() {
    use ErrorKind::{BadResponse, Forbidden, NotFound, ServerError, Timeout};
    for kind in [ServerError, BadResponse, NotFound, Forbidden, Timeout] {
        let mut harness = start_reader(build_mixed_service(SimulatorOptions::default()));
        harness.response_hook = fail_heavy_indexers(kind);
        harness.run_for(10.0);
        let health = &harness.state.health;
        assert!(health.is_up() && health.poll_count == 1, "{health:?}");
    }
}

#[test]
fn used_is_known_after_restart_when_usage_was_hidden_before_it() {
    let mut first = start_reader(build_mixed_service(SimulatorOptions::default()));
    first.run_for(MINUTE);
    first.service.delete_indexer("heavy-0");
    first.run_for(5.0 * MINUTE);
    for has_history in [false, true] {
        let mut second = start_reader(first.service.clone());
        if has_history {
            second.state.merge_stored_history(&first.state.history);
        }
        second.run_for(30.0);
        let expected = has_history.then(|| second.service.get_runtime().used);
        assert_eq!(scrape_metrics(&second).get_value(USED), expected);
    }
}
