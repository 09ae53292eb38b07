//! The summary metrics that the alert rules read, from the real poller.

use azure_search_exporter::config::{Detail, PollingOptions};
use azure_search_exporter::model::{ErrorKind, IndexerStatus, RequestError, Run, RunOutcome};
use azure_search_exporter::simulator::{
    FailureMode, IndexerSpec, SimulatedService, SimulatorOptions, Tier,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::{PollerHarness, ResponseBody};
use test_support::scrape::Scrape;

fn create_harness(specs: impl IntoIterator<Item = IndexerSpec>) -> PollerHarness {
    PollerHarness::new(build_service(SimulatorOptions::default(), 14.4, specs))
}

fn scrape_after(harness: &mut PollerHarness, seconds: f64) -> Scrape {
    harness.run_for(seconds);
    Scrape::parse(harness.render_exposition())
}

fn edit_statuses(harness: &mut PollerHarness, edit: impl Fn(&mut IndexerStatus) + 'static) {
    harness.response_hook = Some(Box::new(move |_, _, response| {
        if let Ok(ResponseBody::Status(status, _)) = &mut response.result {
            edit(status);
        }
    }));
}

fn list_ranking<'a>(scrape: &'a Scrape, ranking: &str) -> Vec<&'a str> {
    scrape
        .find_all("top_indexer")
        .filter(|sample| sample.labels["ranking"] == ranking)
        .map(|sample| sample.labels["indexer"].as_str())
        .collect()
}

/// 1,800 s of runtime an hour against a limit of 9,900 s, which runs out at 05:15.
fn build_overloaded_service(hour: f64) -> SimulatedService {
    let specs = [IndexerSpec::scheduled("busy", HOUR, 1_800.0)];
    build_service(SimulatorOptions::with_limit(9_900.0), hour, specs)
}

fn create_sidecar_harness(service: SimulatedService) -> PollerHarness {
    let polling = PollingOptions {
        detail: Detail::Service,
        ..PollingOptions::default()
    };
    PollerHarness::with_options(service, polling, 3.0)
}

#[test]
fn failed_on_demand_and_daily_indexers_have_no_retry() {
    let make_failing = |spec| IndexerSpec {
        failure: Some(FailureMode::Immediate),
        ..spec
    };
    let specs = [
        make_failing(IndexerSpec::scheduled("daily", DAY, 60.0)),
        make_failing(IndexerSpec::scheduled("hourly", HOUR, 60.0)),
        make_failing(IndexerSpec::manual("manual", 60.0)),
        IndexerSpec::scheduled("healthy", HOUR, 60.0),
    ];
    let mut service = build_service(SimulatorOptions::default(), 14.4, specs);
    service.set_failure("hourly", None);
    service.advance(2.0 * DAY);
    service.set_failure("hourly", Some(FailureMode::Immediate));
    service.run_now("manual");
    service.advance(HOUR);

    let scrape = scrape_after(&mut PollerHarness::new(service), MINUTE);
    assert_eq!(
        list_ranking(&scrape, "failures_without_retry"),
        ["daily", "manual"]
    );
    assert_eq!(scrape.get_value("indexers_failed_without_retry"), Some(2.0));
    assert_eq!(scrape.get_value("indexers_failing"), Some(3.0));
    assert_eq!(scrape.get_value("indexers_unhealthy"), Some(3.0));
    assert_eq!(scrape.get_value("indexers_enabled"), Some(4.0));
    assert_eq!(
        scrape.get_value("indexers_max_consecutive_failures"),
        scrape.get_indexer_value("consecutive_failures", "daily")
    );
}

#[test]
fn disabled_indexer_counts_as_failing_only_after_another_run() {
    let mut harness = create_harness([IndexerSpec {
        failure: Some(FailureMode::Immediate),
        ..IndexerSpec::manual("docs", 60.0)
    }]);
    harness.service.run_now("docs");
    let count_failing =
        |harness: &mut _| scrape_after(harness, 2.0 * HOUR).get_value("indexers_failing");
    assert_eq!(count_failing(&mut harness), Some(1.0));
    harness.service.set_disabled("docs", true);
    assert_eq!(count_failing(&mut harness), Some(0.0));
    harness.service.run_now("docs");
    assert_eq!(count_failing(&mut harness), Some(1.0));
}

#[test]
fn error_status_replaces_failures() {
    let mut harness = create_harness([IndexerSpec {
        failure: Some(FailureMode::Immediate),
        ..IndexerSpec::scheduled("docs", DAY, 60.0)
    }]);
    edit_statuses(&mut harness, |status| status.healthy = Some(false));
    let scrape = scrape_after(&mut harness, MINUTE);
    assert_eq!(list_ranking(&scrape, "in_error"), ["docs"]);
    assert_eq!(scrape.get_value("indexers_in_error"), Some(1.0));
    assert_eq!(scrape.get_value("indexers_failed_without_retry"), Some(0.0));
    assert_eq!(
        scrape.get_value("indexers_max_consecutive_failures"),
        Some(0.0)
    );
}

#[test]
fn run_is_stuck_past_the_limit_of_its_tier() {
    for (tier, age_seconds, is_stuck) in [
        (Tier::Quota(DAY), 1.6 * HOUR, false),
        (Tier::Quota(DAY), 3.0 * HOUR, true),
        (Tier::NoQuota, 3.0 * HOUR, false),
        (Tier::NoQuota, 3.0 * DAY, true),
    ] {
        let options = SimulatorOptions {
            tier,
            ..SimulatorOptions::default()
        };
        let specs = [IndexerSpec::manual("docs", 60.0)];
        let mut harness = PollerHarness::new(build_service(options, 14.4, specs));
        edit_statuses(&mut harness, move |status| {
            status.executing = true;
            let start = status.read_at - age_seconds;
            status.runs = [Run::new(start, None, RunOutcome::InProgress, None)].into();
        });
        let scrape = scrape_after(&mut harness, 10.0);
        let expected_run_seconds = if is_stuck { 0.0 } else { age_seconds };
        assert_eq!(
            scrape.get_value("indexers_stuck"),
            Some(is_stuck.into()),
            "{tier:?}"
        );
        assert_eq!(
            scrape.get_value("indexers_max_run_seconds"),
            Some(expected_run_seconds)
        );
    }
}

#[test]
fn overdue_indexer_and_failed_items_reach_the_maxima() {
    let mut harness = create_harness([IndexerSpec::scheduled("docs", HOUR, 60.0)]);
    edit_statuses(&mut harness, |status| {
        status.runs = status.runs[2..].into();
        status.failed_item_count = Some(7);
    });
    let scrape = scrape_after(&mut harness, 10.0);
    // The slot at 13:00 was missed, and it is 14:24.
    let overdue_seconds = scrape.get_value("indexers_max_overdue_seconds").unwrap();
    assert!(
        (overdue_seconds - 1.4 * HOUR).abs() <= 10.0,
        "{overdue_seconds}"
    );
    assert_eq!(scrape.get_value("indexers_overdue"), Some(1.0));
    assert_eq!(scrape.get_value("indexers_max_failed_items"), Some(7.0));
}

#[test]
fn summary_is_absent_until_every_indexer_was_tried() {
    let specs =
        (1..=30).map(|number| IndexerSpec::scheduled(&format!("i{number}"), HOUR, number.into()));
    let mut harness = create_harness(specs);
    assert_eq!(
        scrape_after(&mut harness, 3.0).get_value("indexers_enabled"),
        None
    );
    let scrape = scrape_after(&mut harness, MINUTE);
    assert_eq!(scrape.get_value("indexers_enabled"), Some(30.0));
    assert_eq!(
        list_ranking(&scrape, "used_seconds"),
        ["i30", "i29", "i28", "i27", "i26"]
    );
}

#[test]
fn spike_ratio_names_only_the_slowed_indexer() {
    let specs = ["slow", "steady"].map(|name| IndexerSpec::scheduled(name, HOUR, 60.0));
    let mut service = build_service(SimulatorOptions::default(), 6.5, specs);
    service.set_slowdown(10.0, |spec| spec.name == "slow");
    service.advance(8.0 * HOUR);
    let scrape = scrape_after(&mut PollerHarness::new(service), MINUTE);
    // 7 runs of 60 s and 17 of 600 s, against 24 of 60 s.
    let ratio = scrape
        .get_indexer_value("runtime_spike_ratio", "slow")
        .unwrap();
    assert!((5.0..9.0).contains(&ratio), "{ratio}");
    assert_eq!(
        scrape.get_indexer_value("runtime_spike_ratio", "steady"),
        None
    );
    assert_eq!(list_ranking(&scrape, "excess_seconds"), ["slow"]);
}

#[test]
fn risk_timestamp_gives_way_to_exhausted_timestamp() {
    let exhaustion = time_at_hour(5.25).unix_seconds();
    let mut harness = PollerHarness::new(build_overloaded_service(2.7));
    let scrape = scrape_after(&mut harness, MINUTE);
    let predicted = scrape
        .get_value("service_at_risk_timestamp_seconds")
        .unwrap();
    assert!((predicted - exhaustion).abs() < HOUR, "{predicted}");
    assert_eq!(scrape.get_value("service_runtime_risk_level"), Some(2.0));
    assert_eq!(
        scrape.get_value("service_exhausted_timestamp_seconds"),
        None
    );

    let scrape = scrape_after(&mut harness, 4.0 * HOUR);
    let observed = scrape
        .get_value("service_exhausted_timestamp_seconds")
        .unwrap();
    assert!((observed - exhaustion).abs() <= 2.0 * MINUTE, "{observed}");
    assert_eq!(
        scrape.get_value("service_at_risk_timestamp_seconds"),
        Some(0.0)
    );

    harness.run_until(time_at_hour(24.1));
    assert_eq!(
        scrape_after(&mut harness, 0.0).get_value("service_exhausted_timestamp_seconds"),
        None
    );
}

#[test]
fn exhausted_timestamp_is_never_earlier_than_known_after_restart() {
    let read_exhausted_hour = |mut harness| {
        let scrape = scrape_after(&mut harness, 10.0 * MINUTE);
        let seconds = scrape
            .get_value("service_exhausted_timestamp_seconds")
            .unwrap();
        (seconds - time_at_hour(0.0).unix_seconds()) / HOUR
    };
    let from_runs = read_exhausted_hour(PollerHarness::new(build_overloaded_service(20.0)));
    assert!((5.2..5.4).contains(&from_runs), "{from_runs}");
    let from_first_poll =
        read_exhausted_hour(create_sidecar_harness(build_overloaded_service(20.0)));
    assert!(
        (20.0..20.01).contains(&from_first_poll),
        "{from_first_poll}"
    );
}

#[test]
fn failed_poll_zeroes_deadline_and_explains_missing_forecast() {
    let mut harness = create_sidecar_harness(build_overloaded_service(2.7));
    let scrape = scrape_after(&mut harness, 10.0);
    let seconds_to_deadline = scrape.get_value("poll_deadline_timestamp_seconds").unwrap()
        - scrape.get_value("last_success_timestamp_seconds").unwrap();
    assert_eq!(seconds_to_deadline.round(), 420.0);
    assert_eq!(scrape.get_value("service_forecast_missing"), Some(1.0));
    assert_eq!(scrape.get_value("indexers_enabled"), None);

    harness.response_hook = Some(Box::new(|_, _, response| {
        response.result = Err(RequestError::new(ErrorKind::Dns, "no such host"));
    }));
    let scrape = scrape_after(&mut harness, 2.0 * MINUTE);
    assert_eq!(
        scrape.get_value("poll_deadline_timestamp_seconds"),
        Some(0.0)
    );
    assert_eq!(scrape.get_value("service_forecast_missing"), None);
}

#[test]
fn failed_items_between_two_billed_polls_are_reported() {
    let options = SimulatorOptions {
        tier: Tier::Serverless(DAY),
        ..SimulatorOptions::default()
    };
    let spec = IndexerSpec {
        documents_per_day: 28_800.0,
        ..IndexerSpec::scheduled("docs", 5.0 * MINUTE, 10.0)
    };
    let mut harness = PollerHarness::new(build_service(options, 14.0, [spec]));
    harness.run_until(time_at_hour(14.0) + 2.0 * MINUTE);
    // Only the run at 14:05 loses items. The next polls are at 14:15 and 14:30.
    harness
        .service
        .set_failure("docs", Some(FailureMode::Items(0.5)));
    harness.run_for(5.0 * MINUTE);
    harness.service.set_failure("docs", None);

    let scrape = scrape_after(&mut harness, 10.0 * MINUTE);
    assert_eq!(
        scrape.get_indexer_value("last_run_items_failed", "docs"),
        Some(0.0)
    );
    assert!(scrape.get_value("indexers_max_failed_items") > Some(20.0));
    let scrape = scrape_after(&mut harness, 15.0 * MINUTE);
    assert_eq!(scrape.get_value("indexers_max_failed_items"), Some(0.0));
}
