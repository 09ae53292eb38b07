//! The report model, built from the state of the real poller.

use azure_search_exporter::azure::Request;
use azure_search_exporter::config::{Detail, PollingOptions, ServiceOptions};
use azure_search_exporter::model::{ErrorKind, RequestError, UsageHistory};
use azure_search_exporter::report::{Report, ServiceReport, ServiceVerdict, UsageCurve};
use azure_search_exporter::service::ServiceView;
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use serde_json::{Value, json};

use test_support::fixtures::{build_service, build_two_tenant_service, time_at_hour};
use test_support::plans::assert_contains_words;
use test_support::poller_harness::PollerHarness;
use test_support::scrape::Scrape;
use test_support::snapshots;

fn run_initial_scan(
    service: SimulatedService,
    configure: impl FnOnce(&mut PollerHarness),
) -> PollerHarness {
    let mut harness = PollerHarness::new(service);
    configure(&mut harness);
    harness.run_for(20.0);
    harness
}

fn build_report<'a>(harness: &'a PollerHarness, options: &'a ServiceOptions) -> ServiceReport<'a> {
    ServiceReport::new(
        ServiceView::new(
            &harness.name,
            options,
            &harness.state,
            harness.service.now(),
        ),
        harness.polling.detail,
    )
}

fn build_json(harness: &PollerHarness) -> Value {
    serde_json::to_value(build_report(harness, &ServiceOptions::default())).unwrap()
}

fn fail_all_requests(harness: &mut PollerHarness) {
    harness.response_hook = Some(Box::new(|_, _, outcome| {
        outcome.result = Err(RequestError::new(ErrorKind::Firewall, "HTTP 403"))
    }));
}

#[test]
fn report_matches_metrics_across_reset_and_outage() {
    for reader in [false, true] {
        let options = SimulatorOptions {
            reset_lag: 300.0,
            ..SimulatorOptions::default()
        };
        let mut harness = PollerHarness::new(
            FleetSpec {
                load: 1.2,
                ..FleetSpec::new(4, 6, WorkloadMix::Steady)
            }
            .build_service(options, time_at_hour(12.0)),
        );
        harness.reader = reader;
        let mut verdicts = Vec::new();
        for hours in [12.0, 12.0005, 12.1, 23.5, 24.02, 24.2, 24.3, 24.6] {
            if hours == 24.3 {
                fail_all_requests(&mut harness);
            }
            harness.run_until(time_at_hour(hours));
            let json = build_json(&harness);
            let scrape = Scrape::parse(harness.render_exposition());
            let gauge = |name: &str| scrape.get_value(&format!("service_runtime_{name}"));
            for name in ["used_seconds", "remaining_seconds", "limit_seconds"] {
                assert_eq!(json[name].as_f64(), gauge(name), "{name} at {hours}");
            }
            for name in ["projected_seconds", "exhaustion_probability"] {
                assert_eq!(
                    json["forecast"][name].as_f64(),
                    gauge(name),
                    "{name} at {hours}"
                );
            }
            assert_eq!(
                json["forecast"]["at_risk"].as_bool().map(f64::from),
                gauge("at_risk")
            );
            assert_eq!(json["up"], scrape.is_up());
            for indexer in json["indexers"].as_array().into_iter().flatten() {
                let gauge =
                    |gauge| scrape.get_indexer_value(gauge, indexer["name"].as_str().unwrap());
                assert_eq!(
                    indexer["used_seconds"].as_f64(),
                    gauge("runtime_used_seconds")
                );
                assert_eq!(
                    indexer["projected_seconds"].as_f64(),
                    gauge("runtime_projected_seconds")
                );
            }
            verdicts.push(json["verdict"].as_str().unwrap().to_owned());
        }
        let expected = "pending no_forecast at_risk exhausted pending at_risk at_risk unreadable";
        assert_eq!(verdicts.join(" "), expected, "reader: {reader}");
    }
}

#[test]
fn summary_describes_each_verdict() {
    let cases = [
        (
            Tier::Quota(DAY),
            "on_track",
            "The quota should last until the reset, with 12.0 runtime hours to spare.",
        ),
        (
            Tier::Quota(9.25 * HOUR),
            "at_risk",
            "The quota is likely to run out at about 18:0",
        ),
        (
            Tier::Quota(3.25 * HOUR),
            "exhausted",
            "No indexer runs until 00:00 UTC, in 11h 30m.",
        ),
        (
            Tier::NoQuota,
            "no_quota",
            "This tier does not limit indexer runtime.",
        ),
    ];
    for (tier, verdict, expected_summary) in cases {
        let json = build_json(&run_initial_scan(
            build_two_tenant_service(SimulatorOptions {
                tier,
                ..SimulatorOptions::default()
            }),
            |_| {},
        ));
        assert_eq!(json["verdict"], verdict);
        assert!(
            json["summary"].as_str().unwrap().contains(expected_summary),
            "{}",
            json["summary"]
        );
    }
}

#[test]
fn verdict_is_at_risk_only_above_threshold() {
    let verdict = |risk_threshold| {
        let polling = PollingOptions {
            risk_threshold,
            ..PollingOptions::default()
        };
        let mut harness = PollerHarness::with_options(
            build_two_tenant_service(SimulatorOptions::with_limit(11.95 * HOUR)),
            polling,
            3.0,
        );
        harness.run_for(20.0);
        build_report(&harness, &ServiceOptions::default()).verdict
    };
    assert_eq!(
        [verdict(0.1), verdict(0.999)],
        [ServiceVerdict::AtRisk, ServiceVerdict::Tight]
    );
}

#[test]
fn forecast_has_only_projection_without_quota() {
    let json = build_json(&run_initial_scan(
        build_two_tenant_service(SimulatorOptions {
            tier: Tier::NoQuota,
            ..SimulatorOptions::default()
        }),
        |_| {},
    ));
    let [low, high] = ["projected_low_seconds", "projected_high_seconds"]
        .map(|field| json["forecast"][field].as_u64().unwrap());
    assert!((36_000..43_200).contains(&low) && (43_201..50_400).contains(&high));
    let forecast = json!({
        "projected_seconds": 43_200,
        "projected_low_seconds": low,
        "projected_high_seconds": high,
        "history_days": 0,
        "exhaustion_time": null,
        "exhaustion_probability": null,
        "at_risk": null,
    });
    assert_eq!(
        (&json["forecast"], &json["remaining_seconds"]),
        (&forecast, &Value::Null)
    );
}

#[test]
fn report_shows_budget_and_progress_during_initial_scan() {
    let json = build_json(&run_initial_scan(
        FleetSpec::new(1, 200, WorkloadMix::Steady)
            .build_service(SimulatorOptions::default(), time_at_hour(3.0)),
        |_| {},
    ));
    let read_count = 200 - json["indexers_unread"].as_u64().unwrap();
    assert!(
        json["remaining_seconds"].is_u64()
            && json["forecast"].is_null()
            && (1..200).contains(&read_count)
    );
    assert!(
        json["summary"]
            .as_str()
            .unwrap()
            .ends_with(&format!("{read_count} of 200 so far.")),
        "{}",
        json["summary"]
    );
    assert!(
        json["indexers"][0]["used_seconds"].is_u64()
            && json["indexers"][199]["used_seconds"].is_null()
    );
}

#[test]
fn stale_service_sorts_before_healthy_service() {
    let create_harness = |name: &str, tier| {
        run_initial_scan(
            build_two_tenant_service(SimulatorOptions {
                tier,
                ..SimulatorOptions::default()
            }),
            |harness| {
                harness.name = name.into();
            },
        )
    };
    let mut harnesses = [
        create_harness("unlimited", Tier::NoQuota),
        create_harness("low-usage", Tier::Quota(2.0 * DAY)),
        create_harness("high-usage", Tier::Quota(DAY)),
        create_harness("stale", Tier::Quota(3.0 * DAY)),
        create_harness("evening", Tier::Quota(10.0 * HOUR)),
        create_harness("afternoon", Tier::Quota(8.0 * HOUR)),
        create_harness("exhausted", Tier::Quota(HOUR)),
    ];
    fail_all_requests(&mut harnesses[3]);
    harnesses[3].run_for(2.0 * MINUTE);
    let options = ServiceOptions::default();
    let report = Report {
        services: harnesses
            .iter()
            .map(|harness| build_report(harness, &options))
            .collect(),
        discovery_error: None,
    };

    let order: Vec<_> = report
        .sort_by_severity()
        .iter()
        .map(|service| service.name)
        .collect();
    assert_eq!(
        order,
        [
            "exhausted",
            "afternoon",
            "evening",
            "stale",
            "high-usage",
            "low-usage",
            "unlimited"
        ]
    );
    assert!(
        report.services[3]
            .summary
            .ends_with("That was at 12:30 UTC; polls have failed since.")
    );
    assert_eq!(
        report.services[3].errors[0].remediation,
        ErrorKind::Firewall.remediation()
    );
}

#[test]
fn report_omits_only_the_unreadable_indexer() {
    let harness = run_initial_scan(
        build_two_tenant_service(SimulatorOptions::default()),
        |harness| {
            harness.response_hook = Some(Box::new(|request, _, outcome| {
                if matches!(request, Request::Status(name) if &**name == "small") {
                    outcome.result = Err(RequestError::new(ErrorKind::BadResponse, "not JSON"));
                }
            }));
        },
    );
    let json = build_json(&harness);
    assert_eq!(
        (&json["up"], &json["indexers_unread"]),
        (&json!(true), &json!(1))
    );
    assert_eq!(json["problems"][0]["detail"], "small: not JSON");
    assert_eq!(json["indexers"].as_array().unwrap().len(), 1);
    assert_eq!(json["indexers"][0]["used_seconds"], 15_600);
}

#[test]
fn report_has_nulls_at_lower_detail() {
    let json = |detail| {
        let mut harness = PollerHarness::with_options(
            build_two_tenant_service(SimulatorOptions::default()),
            PollingOptions {
                detail,
                ..PollingOptions::default()
            },
            3.0,
        );
        harness.run_for(20.0);
        build_json(&harness)
    };
    let usage = json(Detail::Usage);
    let service = json(Detail::Service);
    let large = json!({"name": "large", "used_seconds": 15_600, "projected_seconds": null, "executing": null,
        "disabled": null, "consecutive_failures": null,
        "tenant": null, "excess_seconds": 0, "conditions": [], "error_class": null});
    assert_eq!(
        (&usage["indexers"][0], &usage["verdict"]),
        (&large, &json!("on_track"))
    );
    assert!(service["indexers"].is_null() && service["forecast"].is_null());
    assert_eq!(
        service["summary"],
        "Quota left: 17.5 runtime hours. With detail = \"service\" there is no forecast until the history has a week."
    );
}

fn reconstruct_curve(service: &SimulatedService) -> UsageCurve {
    let snapshot = snapshots::take_snapshot(service);
    UsageCurve::from_run_histories(&snapshot, &snapshot.compute_budget(service.now()).unwrap())
        .unwrap()
}

/// The largest difference, in seconds, between the curve and the usage of `earlier` as it advances.
fn compute_max_error(curve: &UsageCurve, mut earlier: SimulatedService) -> f64 {
    let errors = curve.points.iter().map(|&(time, seconds)| {
        earlier.advance_to(time);
        (seconds - earlier.used_seconds()).abs()
    });
    errors.fold(0.0, f64::max)
}

#[test]
fn usage_curve_matches_simulator_within_two_percent_of_limit() {
    let mut drawn_hours = 0.0;
    for seed in 0..24 {
        let options = SimulatorOptions {
            reset_lag: 0.0,
            ..SimulatorOptions::random(seed)
        };
        let midnight = FleetSpec::new(seed, 25, WorkloadMix::ALL[seed as usize % 4])
            .build_service(options, time_at_hour(0.0));
        let mut evening = midnight.clone();
        evening.advance_to(time_at_hour(19.0));
        let curve = reconstruct_curve(&evening);
        // Runtime that Azure has not charged, or has charged to another day, is not an error of the curve.
        let uncharged =
            (evening.used_seconds() - evening.get_runtime().used).abs() + midnight.used_seconds();
        let error = compute_max_error(&curve, midnight);
        assert!(
            error <= 0.02 * DAY + uncharged,
            "seed {seed}: off by {error}"
        );
        assert_eq!(
            curve.points.last(),
            Some(&(time_at_hour(19.0), evening.get_runtime().used))
        );
        drawn_hours += (time_at_hour(19.0) - curve.points[0].0) / HOUR / 24.0;
    }
    assert!(
        drawn_hours > 12.0,
        "{drawn_hours} hours were drawn on average"
    );
}

#[test]
fn usage_curve_matches_simulator_with_statuses_of_mixed_age() {
    let morning = FleetSpec::new(2, 300, WorkloadMix::OfficeHours)
        .build_service(SimulatorOptions::default(), time_at_hour(6.0));
    let mut harness = PollerHarness::new(morning.clone());
    harness.service.advance_to(time_at_hour(10.5));
    for hours in [10.7, 10.9, 11.1] {
        harness.run_until(time_at_hour(hours));
        let snapshot = &harness.state.snapshot;
        let mut curve = UsageCurve::from_run_histories(
            snapshot,
            &snapshot.compute_budget(time_at_hour(hours)).unwrap(),
        )
        .unwrap();
        assert!(
            curve.points[0].0 < time_at_hour(hours - 4.0),
            "at {hours} from {}",
            curve.points[0].0
        );
        curve.points.retain(|&(time, _)| time >= time_at_hour(6.0));
        assert!(compute_max_error(&curve, morning.clone()) <= 0.02 * DAY);
    }
}

#[test]
fn usage_curve_starts_where_significant_history_is_truncated() {
    let start = |seconds| -> Time {
        let frequent = IndexerSpec::scheduled("frequent", 5.0 * MINUTE, seconds);
        reconstruct_curve(&build_service(
            SimulatorOptions::default(),
            12.05,
            [frequent, IndexerSpec::scheduled("hourly", HOUR, 60.0)],
        ))
        .points[0]
            .0
    };
    // The 50th newest run began at 07:55.
    assert!(
        (0.0..=5.0 * MINUTE).contains(&(start(120.0) - time_at_hour(7.0 + 55.0 / 60.0))),
        "{}",
        start(120.0)
    );
    assert_eq!(start(2.0), time_at_hour(0.0));
}

#[test]
fn usage_curve_stays_at_limit_after_exhaustion() {
    let limit = 3.25 * HOUR;
    let service = build_two_tenant_service(SimulatorOptions::with_limit(limit));
    assert!(service.used_seconds() > 1.02 * limit);
    let curve = reconstruct_curve(&service);
    let (limit_time, _) = curve
        .points
        .iter()
        .find(|&&(_, seconds)| seconds >= limit)
        .unwrap();

    assert_eq!(curve.points[0], (time_at_hour(0.0), 0.0));
    assert!(
        (0.0..=5.0 * MINUTE).contains(&(*limit_time - service.exhausted_at().unwrap())),
        "{limit_time}"
    );
    assert!(curve.points.iter().all(|&(_, seconds)| seconds <= limit));
}

#[test]
fn usage_curve_has_only_total_after_indexer_deletion() {
    let mut service = build_two_tenant_service(SimulatorOptions::default());
    service.delete_indexer("large");
    let curve = reconstruct_curve(&service);
    assert!(curve.has_unattributed_usage);
    assert_eq!(curve.points, [(time_at_hour(12.5), 23_400.0)]);
}

#[test]
fn usage_curve_extends_to_midnight_with_observed_hours() {
    let frequent = [IndexerSpec::scheduled("frequent", 5.0 * MINUTE, 120.0)];
    for (first_hour, expected_start_hour) in [(0.0, 0.0), (4.5, 5.0)] {
        let earlier = build_service(SimulatorOptions::default(), first_hour, frequent.clone());
        let mut service = earlier.clone();
        let mut history = UsageHistory::default();
        while service.now() < time_at_hour(12.0) {
            service.advance(10.0 * MINUTE);
            history.record_budget(snapshots::read_budget(&service));
        }
        let mut curve = reconstruct_curve(&service);
        assert!(curve.points[0].0 > time_at_hour(7.0));
        curve.extend_from_history(&history.days[0]);

        assert_eq!(curve.points[0].0, time_at_hour(expected_start_hour));
        assert!(compute_max_error(&curve, earlier) <= 3.0 * MINUTE);
    }
}

#[test]
fn table_shows_unattributed_usage_as_a_row() {
    let mut service = build_two_tenant_service(SimulatorOptions::default());
    service.delete_indexer("large");
    let harness = run_initial_scan(service, |_| {});
    let options = ServiceOptions::default();
    let report = Report {
        services: vec![build_report(&harness, &options)],
        discovery_error: None,
    };
    assert_contains_words(&report.to_string(), "(unattributed) 4h 20m");
}
