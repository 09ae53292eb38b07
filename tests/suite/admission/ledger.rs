//! Headroom and reservations against the real poller, in virtual time.

use azure_search_exporter::config::{
    Detail, Policies, Policy, PolicyRule, Priority, ServiceOptions,
};
use azure_search_exporter::service::admission::{
    AdmissionReason, Capacity, Grant, ReservationRequest, ReserveError,
};
use azure_search_exporter::simulator::{
    ChargingMode, FleetSpec, IndexerSpec, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::time::{HOUR, MINUTE};

use test_support::callers::run_caller_day;
use test_support::fixtures::{build_service, time_at_hour};
use test_support::poller_harness::PollerHarness;

/// At 12:10. `scheduled` needs 600 s on each of 11 more hours, and `job` runs for 1,800 s on demand.
fn start_harness(charging: ChargingMode) -> PollerHarness {
    let specs = [
        IndexerSpec::scheduled("scheduled", HOUR, 600.0),
        IndexerSpec::manual("job", 1_800.0),
    ];
    let options = SimulatorOptions {
        charging,
        ..SimulatorOptions::default()
    };
    let mut harness = PollerHarness::new(build_service(options, 12.2, specs));
    harness.run_for(MINUTE);
    harness
}

fn request_reservation(harness: &PollerHarness, body: &str) -> Result<Grant, ReserveError> {
    let request = ReservationRequest::parse(body.as_bytes(), None).unwrap();
    let state = &harness.state;
    state.reservations.reserve_seconds(
        state,
        &ServiceOptions::default(),
        Detail::Full,
        &request,
        harness.clock(),
    )
}

fn get_refusal_reason(result: Result<Grant, ReserveError>) -> AdmissionReason {
    match result {
        Err(ReserveError::Refused(admission)) => admission.reason,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

fn compute_capacity(
    harness: &PollerHarness,
    options: &ServiceOptions,
    priority: Priority,
) -> Capacity {
    let state = &harness.state;
    state
        .reservations
        .compute_capacity(state, options, priority, harness.clock())
        .unwrap()
}

fn compute_normal_capacity(harness: &PollerHarness) -> Capacity {
    compute_capacity(harness, &ServiceOptions::default(), Priority::Normal)
}

#[test]
fn headroom_sets_aside_only_what_priority_must_respect() {
    let harness = start_harness(ChargingMode::Continuous);
    let remaining = harness.service.remaining_seconds().unwrap();
    request_reservation(&harness, r#"{"seconds": 1000}"#).unwrap();
    request_reservation(&harness, r#"{"seconds": 50, "priority": "high"}"#).unwrap();
    let policy = Policy {
        priority: Priority::High,
        max_interval: None,
    };
    let protected = ServiceOptions {
        policies: Policies::new(vec![PolicyRule::new(
            vec!["sched*".parse().unwrap()],
            policy,
        )]),
        ..ServiceOptions::default()
    };
    let compute_set_aside = |options, priority| {
        remaining
            - compute_capacity(&harness, options, priority)
                .headroom_seconds
                .unwrap()
    };

    let defaults = ServiceOptions::default();
    let demand = compute_set_aside(&defaults, Priority::Normal) - 1_050.0;
    assert!((6_600.0..9_000.0).contains(&demand), "{demand}");
    assert_eq!(compute_set_aside(&defaults, Priority::High), 50.0);
    assert_eq!(compute_set_aside(&protected, Priority::High), demand + 50.0);
}

/// The control keeps its reservation unused, so both have the same safety margin at every minute.
#[test]
fn reserved_run_counts_once_under_each_charging_mode() {
    let body = r#"{"seconds": 1800, "indexer": "JOB"}"#;
    let compute_headroom =
        |harness: &PollerHarness| compute_normal_capacity(harness).headroom_seconds.unwrap();
    for charging in ChargingMode::ALL {
        let mut harness = start_harness(charging);
        let mut control = start_harness(charging);
        request_reservation(&harness, body).unwrap();
        request_reservation(&control, body).unwrap();
        harness.service.run_now("job");
        let mut differences = Vec::new();
        for _ in 0..40 {
            harness.run_for(MINUTE);
            control.run_for(MINUTE);
            differences.push(compute_headroom(&harness) - compute_headroom(&control));
        }
        // Until the job's status is read again, what was charged since counts twice.
        let is_within_status_age = |seconds: &f64| (-60.0..=1.0).contains(seconds);
        assert!(
            differences.iter().all(is_within_status_age),
            "{charging:?}: {differences:?}"
        );
        assert_eq!(
            compute_normal_capacity(&harness).reserved_seconds,
            0.0,
            "{charging:?}"
        );
    }
}

#[test]
fn one_run_ends_one_reservation() {
    let mut harness = start_harness(ChargingMode::Continuous);
    let body = r#"{"seconds": 1800, "indexer": "job", "ttl_seconds": 20000}"#;
    let first = request_reservation(&harness, body).unwrap();
    request_reservation(&harness, body).unwrap();
    for expected_seconds in [1_800.0, 0.0] {
        harness.service.run_now("job");
        harness.run_for(40.0 * MINUTE);
        assert_eq!(
            compute_normal_capacity(&harness).reserved_seconds,
            expected_seconds
        );
        harness
            .state
            .reservations
            .release(&first.record.id, harness.clock());
        assert_eq!(
            compute_normal_capacity(&harness).reserved_seconds,
            expected_seconds
        );
    }
}

#[test]
fn reservation_ends_at_expiry_or_reset() {
    let mut harness = start_harness(ChargingMode::Continuous);
    request_reservation(&harness, r#"{"seconds": 100, "ttl_seconds": 60}"#).unwrap();
    let grant = request_reservation(&harness, r#"{"seconds": 20, "ttl_seconds": 86400}"#).unwrap();
    assert_eq!(grant.record.expires_at, time_at_hour(24.0));
    harness.run_for(61.0);
    assert_eq!(compute_normal_capacity(&harness).reserved_seconds, 20.0);
    harness.run_until(time_at_hour(24.1));
    assert_eq!(compute_normal_capacity(&harness).reserved_seconds, 0.0);
}

#[test]
fn released_seconds_are_held_until_quota_is_read_again() {
    let mut harness = start_harness(ChargingMode::AtEnd);
    let grant = request_reservation(&harness, r#"{"seconds": 1800}"#).unwrap();
    harness.service.run_now("job");
    harness.run_for(1_800.5);
    harness
        .state
        .reservations
        .release(&grant.record.id, harness.clock());
    assert_eq!(compute_normal_capacity(&harness).reserved_seconds, 1_800.0);
    harness.run_for(2.0 * MINUTE);
    assert_eq!(compute_normal_capacity(&harness).reserved_seconds, 0.0);
}

#[test]
fn reserve_refuses_during_initial_scan_and_past_limit() {
    let specs = (0..30).map(|index| IndexerSpec::manual(&format!("n{index}"), 1.0));
    let mut harness = PollerHarness::new(build_service(SimulatorOptions::default(), 12.0, specs));
    harness.run_for(2.0);
    let body = r#"{"seconds": 1}"#;
    assert_eq!(
        get_refusal_reason(request_reservation(&harness, body)),
        AdmissionReason::ForecastPending
    );
    harness.run_for(MINUTE);
    for _ in 0..1_000 {
        request_reservation(&harness, body).unwrap();
    }
    assert_eq!(
        get_refusal_reason(request_reservation(&harness, body)),
        AdmissionReason::TooManyReservations
    );
}

#[test]
fn fifty_callers_get_spare_seconds_without_rejecting_scheduled_runs() {
    let fleet = FleetSpec::new(1, 24, WorkloadMix::Steady);
    let day = run_caller_day(&fleet, &SimulatorOptions::default(), 16.0);
    assert_eq!(day.rejected_run_count, 0);
    assert!(
        day.granted_seconds >= 0.7 * day.spare_seconds,
        "{} of {}",
        day.granted_seconds,
        day.spare_seconds
    );
}
