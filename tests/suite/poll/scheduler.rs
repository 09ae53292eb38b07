//! Which requests the poller sends and when, over simulated days.

use std::collections::HashMap;

use azure_search_exporter::azure::Request;
use azure_search_exporter::config::PollingOptions;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::service::admission::{QuotaDecision, decide_quota};
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::{PollerHarness, ResponseBody};

fn build_serverless_service(load: f64, hours: f64) -> SimulatedService {
    let options = SimulatorOptions {
        tier: Tier::Serverless(DAY),
        ..SimulatorOptions::default()
    };
    FleetSpec {
        load,
        ..FleetSpec::new(5, 30, WorkloadMix::Steady)
    }
    .build_service(options, time_at_hour(hours))
}

fn list_poll_times(harness: &PollerHarness) -> Vec<Time> {
    harness
        .sent
        .iter()
        .filter(|(_, request)| matches!(request, Request::Statistics))
        .map(|(time, _)| *time)
        .collect()
}

fn list_status_request_times(harness: &PollerHarness, name: &str) -> Vec<Time> {
    let is_status_request =
        |request: &Request| matches!(request, Request::Status(read) if &**read == name);
    harness
        .sent
        .iter()
        .filter(|(_, request)| is_status_request(request))
        .map(|(time, _)| *time)
        .collect()
}

fn list_active_minutes(harness: &PollerHarness) -> Vec<Time> {
    let mut minutes: Vec<_> = harness
        .sent
        .iter()
        .map(|(time, _)| time.floor(MINUTE))
        .collect();
    minutes.dedup();
    minutes
}

fn create_idle_specs(count: usize) -> impl Iterator<Item = IndexerSpec> {
    (0..count).map(|number| IndexerSpec::scheduled(&format!("idle-{number:03}"), DAY, 1.0))
}

fn get_exported_used_seconds(harness: &PollerHarness, name: &str) -> Option<f64> {
    harness
        .state
        .snapshot
        .find_indexer(name)?
        .get_used_seconds(harness.service.now())
}

/// Covers random fleets, random variants of Azure's undocumented behaviour, both roles, and billed and unbilled tiers.
#[test]
fn indexer_usage_lags_by_at_most_one_hour_and_one_scan() {
    const STEP: f64 = 5.0 * MINUTE;
    for seed in 0..16 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let is_billed = rng.usize(..4) == 0;
        let mix = WorkloadMix::ALL[rng.usize(..4)];
        let fleet = FleetSpec {
            load: 0.5 + 0.7 * rng.f64(),
            ..FleetSpec::new(seed, rng.usize(1..if is_billed { 30 } else { 40 }), mix)
        };
        let tier = if is_billed {
            Tier::Serverless(DAY)
        } else {
            Tier::Quota(DAY)
        };
        let mut harness = PollerHarness::new(fleet.build_service(
            SimulatorOptions {
                tier,
                ..SimulatorOptions::random(seed)
            },
            time_at_hour(20.5 + 3.0 * rng.f64()),
        ));
        harness.reader = rng.bool();
        let start = harness.service.now();
        // One hour, plus one full scan at 3 requests per second.
        let max_age = HOUR + (fleet.indexer_count + 2) as f64 / 3.0;
        let mut expected_history = HashMap::<String, Vec<(Time, Time, f64)>>::new();

        while harness.service.now() < start + 5.0 * HOUR {
            let names: Vec<_> = harness
                .service
                .indexers()
                .map(|indexer| indexer.spec().name.clone())
                .collect();
            let now = harness.service.now();
            let random_name = &names[rng.usize(..names.len())];
            for name in &names {
                let expected = harness.service.get_indexer_runtime(name).unwrap();
                let history = expected_history.entry(name.clone()).or_default();
                history.push((now, expected.beginning, expected.used));
                let Some(&(_, window, lower_bound)) =
                    history.iter().rfind(|(time, ..)| *time <= now - max_age)
                else {
                    continue;
                };
                let value = get_exported_used_seconds(&harness, name);
                let same_window = window == now.floor(DAY);
                assert!(
                    value <= Some(expected.used),
                    "seed {seed}: {name} exports {value:?} at {now}, expected at most {expected:?}"
                );
                assert!(
                    !same_window || value >= Some(lower_bound),
                    "seed {seed}: {name} exports {value:?} at {now}, expected at least {lower_bound}"
                );
                let read_at = harness
                    .state
                    .snapshot
                    .find_indexer(name)
                    .and_then(|indexer| indexer.status.as_ref())
                    .unwrap()
                    .read_at;
                assert!(
                    now - read_at <= max_age,
                    "seed {seed}: {name} was last read at {read_at}, and it is {now}"
                );
            }
            match rng.usize(..20) {
                0..4 => harness.service.run_now(random_name),
                4 => harness.service.reset_indexer(random_name),
                5 => harness.service.add_indexer(IndexerSpec::scheduled(
                    &format!("new-{now}"),
                    HOUR,
                    30.0,
                )),
                6 if names.len() > 1 => harness.service.delete_indexer(random_name),
                _ => {}
            }
            harness.run_for(STEP);
        }
        let rate_violation = harness
            .sent
            .windows(4)
            .find(|requests| requests[3].0 - requests[0].0 < 0.99);
        assert!(rate_violation.is_none(), "seed {seed}: {rate_violation:?}");
    }
}

#[test]
fn poller_reads_status_only_after_slot_and_while_running() {
    let specs = [
        IndexerSpec::scheduled("short", 2.0 * HOUR, 5.0),
        IndexerSpec::scheduled("long", 2.0 * HOUR, 600.0),
    ];
    let mut harness = PollerHarness::new(build_service(
        SimulatorOptions::default(),
        11.5,
        create_idle_specs(200).chain(specs),
    ));
    harness.run_until(time_at_hour(11.99));
    harness.sent.clear();
    harness.run_until(time_at_hour(12.5));

    let short_read_times = list_status_request_times(&harness, "short");
    assert!(
        short_read_times.len() == 1
            && (5.0..15.0).contains(&(short_read_times[0] - time_at_hour(12.0))),
        "{short_read_times:?}"
    );
    let long_read_times = list_status_request_times(&harness, "long");
    assert!(
        long_read_times[0] - time_at_hour(12.0) < MINUTE
            && long_read_times
                .windows(2)
                .all(|pair| pair[1] - pair[0] <= MINUTE),
        "{long_read_times:?}"
    );
    assert!(
        (600.0..660.0).contains(&(*long_read_times.last().unwrap() - time_at_hour(12.0))),
        "{long_read_times:?}"
    );
}

#[test]
fn reconciler_finds_unscheduled_run_under_either_role() {
    for reader in [false, true] {
        let mut harness = PollerHarness::new(build_service(
            SimulatorOptions::default(),
            12.0,
            create_idle_specs(300).chain([IndexerSpec::manual("z", 200.0)]),
        ));
        harness.reader = reader;
        harness.run_for(10.0 * MINUTE);
        harness.sent.clear();
        harness.service.run_now("z");
        harness.run_for(5.0 * MINUTE);

        assert_eq!(
            get_exported_used_seconds(&harness, "z"),
            Some(200.0),
            "reader: {reader}"
        );
        assert!(
            harness.sent.len() < 50,
            "unscheduled indexers must be read first: {} requests",
            harness.sent.len()
        );
    }
}

#[test]
fn reconciler_limits_scans_when_usage_gap_persists() {
    let mut harness = PollerHarness::new(build_service(
        SimulatorOptions::default(),
        1.0,
        create_idle_specs(200),
    ));
    harness.response_hook = Some(Box::new(|_, now, outcome| {
        if let Ok(ResponseBody::Statistics(statistics)) = &mut outcome.result {
            statistics.budget.as_mut().unwrap().used =
                Some(1_000.0 + (now - time_at_hour(0.0)) / 2.0);
        }
    }));
    harness.run_for(8.0 * HOUR);
    let scans_per_hour = list_status_request_times(&harness, "idle-000").len() as f64 / 8.0;
    assert!(scans_per_hour <= 2.0, "{scans_per_hour}");
}

#[test]
fn poller_reads_status_immediately_when_definition_changes() {
    let mut harness = PollerHarness::new(build_service(
        SimulatorOptions::default(),
        12.0,
        create_idle_specs(300),
    ));
    harness.run_for(5.0 * MINUTE);
    harness.sent.clear();
    harness.service.set_disabled("idle-250", true);
    harness.run_for(4.0 * MINUTE);
    assert!(
        harness
            .state
            .snapshot
            .find_indexer("idle-250")
            .unwrap()
            .definition
            .disabled
    );
    assert_eq!(list_status_request_times(&harness, "idle-250").len(), 1);
}

#[test]
fn rate_limiter_slows_only_status_requests_while_throttled() {
    let mut harness = PollerHarness::new(build_service(
        SimulatorOptions::default(),
        12.0,
        create_idle_specs(900),
    ));
    harness.response_hook = Some(Box::new(|request, now, outcome| {
        if matches!(request, Request::Status(_)) && now < time_at_hour(12.0) + 3.0 * MINUTE {
            outcome.result = Err(RequestError::new(ErrorKind::Throttled, "HTTP 429"));
        }
    }));
    harness.run_for(5.0 * MINUTE);
    let count_requests_in_minute = |minute: f64| {
        harness
            .sent
            .iter()
            .filter(|(time, _)| time.floor(MINUTE) == time_at_hour(12.0) + minute * MINUTE)
            .count()
    };

    assert!(
        count_requests_in_minute(2.0) < 30 && count_requests_in_minute(4.0) >= 178,
        "{} then {}",
        count_requests_in_minute(2.0),
        count_requests_in_minute(4.0)
    );
    assert!(
        list_poll_times(&harness)
            .windows(2)
            .all(|pair| pair[1] - pair[0] < MINUTE + 1.0),
        "{:?}",
        list_poll_times(&harness)
    );
    assert!(harness.state.health.is_up());
}

#[test]
fn replicas_poll_billed_service_in_same_minute_of_each_quarter_hour() {
    let replicas = [3.11, 3.47].map(|start| {
        let mut harness = PollerHarness::new(build_serverless_service(0.3, start));
        harness.run_until(time_at_hour(24.0));
        harness.sent.clear();
        harness.run_until(time_at_hour(48.0));
        list_active_minutes(&harness)
    });
    assert_eq!(
        replicas[0],
        (0..96)
            .map(|quarter| time_at_hour(24.0 + f64::from(quarter) / 4.0))
            .collect::<Vec<_>>()
    );
    assert_eq!(replicas[0], replicas[1]);
}

#[test]
fn billed_interval_shortens_only_near_exhaustion_and_reset() {
    let mut harness = PollerHarness::new(build_serverless_service(1.4, 0.0));
    harness.run_until(time_at_hour(23.9));
    let exhausted_at = harness.service.exhausted_at().unwrap();
    assert!(
        list_active_minutes(&harness).len() <= 288,
        "{}",
        list_active_minutes(&harness).len()
    );
    harness.run_until(time_at_hour(24.0) + 10.0);

    let polls = list_poll_times(&harness);
    let count_polls_between = |from: Time, to: Time| {
        polls
            .iter()
            .filter(|time| (from..to).contains(*time))
            .count()
    };
    assert!(
        count_polls_between(exhausted_at - HOUR, exhausted_at) >= 12
            && count_polls_between(exhausted_at, exhausted_at + 5.0 * MINUTE) >= 1,
        "{polls:?}"
    );
    assert_eq!(
        count_polls_between(exhausted_at + HOUR, exhausted_at + 2.0 * HOUR),
        4
    );
    assert!(
        harness
            .state
            .snapshot
            .compute_budget(harness.service.now())
            .is_some_and(|budget| !budget.is_exhausted())
    );
}

#[test]
fn billed_poll_retries_early_and_keeps_quota_after_failure() {
    let mut harness = PollerHarness::new(build_serverless_service(0.3, 12.0));
    harness.response_hook = Some(Box::new(|_, now, outcome| {
        if now.floor(MINUTE) == time_at_hour(12.5) {
            outcome.result = Err(RequestError::new(ErrorKind::Timeout, "timed out"));
        }
    }));
    harness.run_until(time_at_hour(12.49));
    assert!(
        harness.state.health.is_up() && harness.state.get_forecast(harness.service.now()).is_some()
    );
    harness.run_until(time_at_hour(12.5) + 30.0);
    assert!(
        !harness.state.health.is_up()
            && harness
                .state
                .snapshot
                .compute_budget(harness.service.now())
                .is_some()
    );
    harness.run_for(MINUTE);
    assert!(harness.state.health.is_up());
}

#[test]
fn refresh_sends_one_request_when_quota_is_expired() {
    let mut harness = PollerHarness::new(build_serverless_service(0.3, 12.0));
    harness.run_for(10.0 * MINUTE);
    harness.sent.clear();
    assert_eq!(
        decide_quota(&harness.state, 1.0, harness.service.now()),
        QuotaDecision::Expired
    );

    assert!(harness.refresh());
    harness.run_for(MINUTE / 2.0);
    assert!(matches!(
        decide_quota(&harness.state, 1.0, harness.service.now()),
        QuotaDecision::Sufficient(_)
    ));
    assert_eq!(harness.sent.len(), 1);
}

#[test]
fn fixed_interval_applies_near_exhaustion() {
    let mut harness = PollerHarness::with_options(
        build_serverless_service(1.4, 12.0),
        PollingOptions {
            interval: Some(std::time::Duration::from_mins(10)),
            ..PollingOptions::default()
        },
        3.0,
    );
    harness.run_until(time_at_hour(23.0) - 1.0);
    assert!(harness.service.exhausted_at().is_some());
    assert_eq!(
        list_active_minutes(&harness),
        (0..66)
            .map(|poll| time_at_hour(12.0) + f64::from(poll) * 10.0 * MINUTE)
            .collect::<Vec<_>>()
    );
}
