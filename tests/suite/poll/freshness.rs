//! Values that must expire or be corrected: after hanging requests, a suspension, or a wrong `Date` header.

use azure_search_exporter::azure::Request;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::simulator::{IndexerSpec, SimulatorOptions, Tier};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::{PollerHarness, ResponseHook};
use test_support::scrape::Scrape;

/// Starts at 12:02, and returns after the initial scan.
fn start_harness(tier: Tier, indexer_count: usize, interval: f64) -> PollerHarness {
    let specs = (0..indexer_count)
        .map(|number| IndexerSpec::scheduled(&format!("n{number:04}"), interval, 1.0));
    let options = SimulatorOptions {
        tier,
        ..SimulatorOptions::default()
    };
    let mut harness = PollerHarness::new(build_service(options, 12.0 + 2.0 / 60.0, specs));
    harness.run_for(6.0 * MINUTE);
    harness
}

fn hang_statuses(predicate: fn(&str) -> bool) -> Option<ResponseHook> {
    Some(Box::new(move |request, _, response| {
        if matches!(request, Request::Status(name) if predicate(name)) {
            response.result = Err(RequestError::new(ErrorKind::Timeout, "timed out"));
            response.seconds = 30.0;
        }
    }))
}

fn fail_all_requests(kind: ErrorKind) -> Option<ResponseHook> {
    Some(Box::new(move |_, _, response| {
        response.result = Err(RequestError::new(kind, "injected"));
        response.compute_units = None;
    }))
}

fn count_statuses(harness: &PollerHarness) -> usize {
    let scrape = Scrape::parse(harness.render_exposition());
    scrape.find_all("indexer_executing").count()
}

#[test]
fn all_statuses_expire_when_every_status_request_hangs() {
    let mut harness = start_harness(Tier::Quota(DAY), 1_000, DAY);
    harness.response_hook = hang_statuses(|_| true);
    harness.run_for(9.0 * MINUTE);
    assert_eq!(count_statuses(&harness), 1_000);
    harness.run_for(3.0 * MINUTE);
    assert!(harness.state.health.is_up());
    assert_eq!(count_statuses(&harness), 0);

    harness.response_hook = None;
    harness.run_for(8.0 * MINUTE);
    assert_eq!(count_statuses(&harness), 1_000);
}

#[test]
fn overdue_statuses_expire_when_most_status_requests_hang() {
    let mut harness = start_harness(Tier::Quota(DAY), 1_000, HOUR);
    harness.run_until(time_at_hour(12.99));
    harness.response_hook = hang_statuses(|name| !name.ends_with('0'));
    harness.run_until(time_at_hour(13.0) + 18.0 * MINUTE);
    for indexer in &harness.state.snapshot.indexers {
        let read_at = indexer.status.as_ref().map(|status| status.read_at);
        assert!(
            read_at.is_none_or(|read_at| read_at > time_at_hour(12.99)),
            "{} still has its status of {read_at:?}",
            indexer.name()
        );
    }
}

#[test]
fn hanging_indexer_expires_alone_on_billed_service() {
    let mut harness = start_harness(Tier::Serverless(DAY), 5, HOUR);
    harness.response_hook = hang_statuses(|name| name == "n0000");
    harness.run_until(time_at_hour(12.25) + 14.0 * MINUTE);
    assert_eq!(count_statuses(&harness), 4);
}

#[test]
fn suspension_discards_old_values_and_polls_immediately() {
    let mut harness = start_harness(Tier::Serverless(DAY), 5, HOUR);
    harness.suspend_for(8.0 * HOUR);
    assert!(harness.compute_budget().is_none());
    assert_eq!(count_statuses(&harness), 0);

    harness.run_for(5.0);
    let budget = harness.compute_budget().unwrap();
    assert_eq!(budget.used, Some(harness.service.get_runtime().used));
    assert_eq!(count_statuses(&harness), 5);
}

#[test]
fn quota_rejections_are_not_failures_after_wrong_date() {
    let specs = [
        IndexerSpec::scheduled("heavy", HOUR, 1_800.0),
        IndexerSpec::scheduled("light", 10.0 * MINUTE, 1.0),
    ];
    let service = build_service(SimulatorOptions::with_limit(6.0 * HOUR), 9.0, specs);
    let mut harness = PollerHarness::new(service);
    harness.run_for(90.0);
    harness.date_error = 10.0 * HOUR;
    harness.run_for(MINUTE);
    harness.date_error = 0.0;
    harness.run_until(time_at_hour(15.0));

    assert!(harness.service.exhausted_at().is_some());
    let scrape = Scrape::parse(harness.render_exposition());
    assert_eq!(
        scrape.get_indexer_value("consecutive_failures", "light"),
        Some(0.0)
    );
    let day = harness.state.history.find_day(time_at_hour(0.0)).unwrap();
    assert!(
        day.exhausted_at
            .is_some_and(|time| time < time_at_hour(12.0))
    );
}

#[test]
fn requests_that_never_arrive_are_not_billed() {
    use ErrorKind::{Connect, Dns, Identity, KeyFile, Tls};
    for kind in [Connect, Dns, Identity, KeyFile, Tls] {
        let mut harness = start_harness(Tier::Serverless(DAY), 1, HOUR);
        let expected = harness.state.request_stats.active_minutes;
        harness.response_hook = fail_all_requests(kind);
        harness.run_for(HOUR);
        assert!(!harness.state.health.is_up());
        assert_eq!(harness.state.request_stats.active_minutes, expected);
    }
}

#[test]
fn failed_on_demand_poll_is_retried_within_a_minute_on_billed_service() {
    let mut harness = start_harness(Tier::Serverless(DAY), 1, HOUR);
    harness.response_hook = fail_all_requests(ErrorKind::ServerError);
    assert!(harness.refresh());
    harness.run_for(5.0);
    assert!(!harness.state.health.is_up());

    harness.response_hook = None;
    harness.run_for(MINUTE);
    assert!(harness.state.health.is_up());
}
