//! The client's requests, and the decoding of responses.

use std::sync::Arc;
use std::time::Duration;

use azure_search_exporter::azure::{Client, decode};
use azure_search_exporter::config::{self, Service};
use azure_search_exporter::model::ErrorKind;
use azure_search_exporter::model::{QuotaSupport, RunOutcome};
use azure_search_exporter::secret::Secret;
use azure_search_exporter::simulator::{
    AccessControl, FailureMode, FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions, Tier,
    WorkloadMix, respond,
};
use azure_search_exporter::time::Clock;
use azure_search_exporter::time::{DAY, HOUR};
use bytes::Bytes;

use test_support::fault_server::{Delivery, FaultServer, respond_with};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots;

fn fetch_body(simulated_service: &SimulatedService, path: &str, query: &str) -> Bytes {
    let request = hyper::Request::get(format!("{path}?api-version=2026-08-01-preview{query}"));
    respond(
        simulated_service,
        &AccessControl::default(),
        &request
            .header("api-key", AccessControl::KEY)
            .body(())
            .unwrap(),
    )
    .into_body()
}

fn create_client(azure: &FaultServer, api_version: &str) -> Client {
    let key = config::Authentication::Key(Secret::new(AccessControl::KEY).unwrap());
    let mut service = Service::new(azure.endpoint().parse().unwrap(), key);
    service.options.api_version = api_version.into();
    Client::new(
        service,
        None,
        std::time::Duration::from_mins(1),
        Clock::default(),
    )
}

/// The tests that run in virtual time skip the JSON, so they depend on this equivalence.
#[test]
fn decoder_matches_directly_built_snapshot() {
    for seed in 0..9 {
        let tier = [Tier::Quota(DAY), Tier::Serverless(HOUR), Tier::NoQuota][seed as usize % 3];
        let fleet = FleetSpec {
            load: 1.6,
            ..FleetSpec::new(seed, 6, WorkloadMix::ALL[seed as usize % 4])
        };
        let mut simulated_service = fleet.build_service(
            SimulatorOptions {
                tier,
                ..SimulatorOptions::random(seed)
            },
            time_at_hour(9.0),
        );
        simulated_service.add_indexer(IndexerSpec::manual("never", 1.0));
        simulated_service.reset_indexer("tenant-0001");
        simulated_service.set_failure("tenant-0002", Some(FailureMode::Items(0.3)));
        simulated_service.set_disabled("tenant-0003", true);
        for hours in [9.0, 10.3, 23.9, 24.002] {
            simulated_service.advance_to(time_at_hour(hours));
            let mut statistics = snapshots::read_statistics(&simulated_service);
            statistics
                .counters
                .sort_by(|a, b| a.resource.cmp(&b.resource));
            assert_eq!(
                decode::decode_statistics(
                    &fetch_body(&simulated_service, "/servicestats", ""),
                    simulated_service.now()
                ),
                Ok(statistics)
            );
            let definitions = snapshots::read_definitions(&simulated_service);
            for name in definitions.iter().map(|definition| &definition.name) {
                let status = decode::decode_status(
                    &fetch_body(
                        &simulated_service,
                        &format!("/indexers('{name}')/search.status"),
                        "",
                    ),
                    simulated_service.now(),
                );
                assert_eq!(
                    status,
                    Ok((
                        snapshots::read_status(&simulated_service, name).unwrap(),
                        snapshots::read_reader_statistics(&simulated_service).budget
                    ))
                );
            }
            assert_eq!(
                decode::decode_indexer_page(&fetch_body(
                    &simulated_service,
                    "/indexers",
                    "&pageSize=10"
                )),
                Ok((definitions, None))
            );
        }
    }
}

#[tokio::test]
async fn list_returns_every_indexer_in_each_api_version() {
    let serverless = Tier::Serverless(DAY);
    for (version, tier, indexers, pages) in [
        ("2025-11-01-preview", Tier::Quota(DAY), 1_001, 1),
        ("2026-04-01", Tier::Quota(DAY), 60, 1),
        ("2026-05-01-preview", serverless, 1_000, 2),
        ("2026-05-01-preview", serverless, 2_001, 3),
        ("2026-08-01-preview", serverless, 3_001, 2),
        ("2026-10-01", serverless, 60, 1),
    ] {
        let specs = (0..indexers).map(|number| IndexerSpec::manual(&format!("n{number:04}"), 1.0));
        let azure = FaultServer::start(build_service(
            SimulatorOptions {
                tier,
                ..SimulatorOptions::default()
            },
            12.0,
            specs,
        ));
        let client = create_client(&azure, version);
        let mut listed = Vec::new();
        let mut link = None;
        loop {
            let page = client
                .list_indexers(link.as_ref())
                .await
                .result
                .expect(version);
            listed.extend(page.definitions);
            link = page.next_link;
            if link.is_none() {
                break;
            }
        }
        assert!(
            listed
                == azure
                    .simulator
                    .with_service(|simulated_service| snapshots::read_definitions(
                        simulated_service
                    )),
            "{version}"
        );
        assert_eq!(azure.received_requests().len(), pages, "{version}");
        assert!(
            azure
                .received_requests()
                .iter()
                .all(|(_, target)| target.contains("$select=name,")),
            "{version}"
        );
    }
}

#[tokio::test]
async fn status_request_encodes_any_indexer_name() {
    let names = [
        "o'neil",
        "a b+c",
        "x')/../../keys?y=#z",
        "100%25",
        "größe/日本",
        "..",
        "back\\slash\n",
    ];
    let mut simulated_service = build_service(SimulatorOptions::default(), 12.0, []);
    for (seconds, name) in (1..).zip(names) {
        simulated_service.add_indexer(IndexerSpec::manual(name, seconds.into()));
        simulated_service.run_now(name);
    }
    simulated_service.advance(60.0);
    let azure = FaultServer::start(simulated_service);
    for (seconds, name) in (1..).zip(names) {
        let result = create_client(&azure, "2026-08-01-preview")
            .get_status(name)
            .await
            .result;
        let status = result.expect(name).status;
        assert_eq!(status.usage.unwrap().seconds, f64::from(seconds), "{name}");
    }
}

#[tokio::test]
async fn retry_after_is_capped_and_ignored_when_invalid() {
    let azure = FaultServer::start(build_service(SimulatorOptions::default(), 12.0, []));
    let client = create_client(&azure, "2026-08-01-preview");
    for (header, expected) in [
        ("301", Some(300.0)),
        ("99999999999999999999999999", Some(300.0)),
        ("Fri, 31 Dec 2100 23:59:59 GMT", Some(300.0)),
        ("Thu, 01 Jan 1970 00:00:00 GMT", Some(0.0)),
        ("-1", None),
        ("NaN", None),
        ("soon", None),
    ] {
        azure.inject_fault("", respond_with(503, &[("retry-after", header)], ""));
        assert_eq!(
            client.get_statistics().await.retry_after,
            expected.map(Duration::from_secs_f64),
            "{header}"
        );
    }
}

#[test]
fn decoder_drops_only_an_invalid_secondary_field() {
    let long = "s".repeat(513);
    let page = format!(
        r#"{{"value":[{{"name":"a","schedule":7,"skillsetName":"{long}","targetIndexName":"i"}}]}}"#
    );
    let definition = decode::decode_indexer_page(page.as_bytes())
        .unwrap()
        .0
        .remove(0);
    assert_eq!(
        (definition.schedule, definition.skillset, definition.index),
        (None, None, Some("i".into()))
    );

    let run = r#"{"status":"paused","startTime":"2027-03-10T01:00:00.1234567Z","itemsProcessed":"9","itemsFailed":2}"#;
    let status = decode::decode_status(
        format!(r#"{{"status":"new","lastResult":{run}}}"#).as_bytes(),
        time_at_hour(2.0),
    )
    .unwrap()
    .0;
    let run = status.runs[0];
    assert_eq!(
        (
            status.healthy,
            run.outcome(),
            run.item_count(),
            status.failed_item_count
        ),
        (None, RunOutcome::Other, None, Some(2))
    );
}

#[test]
fn decoder_rejects_invalid_remaining_seconds() {
    let quota = |remaining| {
        let body =
            format!(r#"{{"indexersRuntime":{{"usedSeconds":5,"remainingSeconds":{remaining}}}}}"#);
        decode::decode_statistics(body.as_bytes(), time_at_hour(2.0))
            .map(|statistics| statistics.quota)
            .map_err(|error| error.kind)
    };
    assert_eq!(quota("null"), Ok(Some(QuotaSupport::Unlimited)));
    for garbled in ["\"7\"", "{}", "1e300"] {
        assert_eq!(quota(garbled), Err(ErrorKind::BadResponse), "{garbled}");
    }
}

#[test]
fn decoder_distinguishes_document_reset_from_full_reset() {
    let outcomes = |detail| {
        let reset = format!(
            r#"{{"status":"reset","statusDetail":{detail},"startTime":"2027-03-10T01:00:00Z"}}"#
        );
        let run =
            r#"{"status":"success","statusDetail":"resetDocs","startTime":"2027-03-10T00:30:00Z"}"#;
        let body = format!(r#"{{"lastResult":{reset},"executionHistory":[{reset},{run}]}}"#);
        decode::decode_status(body.as_bytes(), time_at_hour(2.0))
            .unwrap()
            .0
            .runs
            .iter()
            .map(|run| run.outcome())
            .collect::<Vec<_>>()
    };
    assert_eq!(outcomes("null"), [RunOutcome::Reset, RunOutcome::Success]);
    assert_eq!(outcomes("\"resetDocs\""), [RunOutcome::Success]);
    assert_eq!(outcomes("\"resync\""), [RunOutcome::Success]);
}

#[test]
fn reset_without_status_detail_is_partial_if_next_run_keeps_tracking_state() {
    let reset = r#"{"status":"reset","startTime":"2027-01-05T10:00:00Z"}"#;
    let count_resets = |next_run: &str| {
        let body = format!(r#"{{"executionHistory":[{next_run}{reset}]}}"#);
        let (status, _) = decode::decode_status(body.as_bytes(), time_at_hour(12.0)).unwrap();
        let runs = status.runs.iter();
        runs.filter(|run| run.outcome() == RunOutcome::Reset)
            .count()
    };
    let format_run = |tracking_state: &str| {
        format!(
            r#"{{"status":"inProgress","startTime":"2027-01-05T11:00:00Z","initialTrackingState":{tracking_state}}},"#
        )
    };
    assert_eq!(count_resets(&format_run(r#""mark""#)), 0);
    assert_eq!(count_resets(&format_run("null")), 1);
    assert_eq!(count_resets(""), 1);
}

#[tokio::test]
async fn full_reset_is_recognized_without_status_detail() {
    let specs = [IndexerSpec::manual("a", 5.0)];
    let mut service = build_service(SimulatorOptions::default(), 12.0, specs);
    service.reset_indexer("a");
    service.advance(1.0);
    service.run_now("a");
    service.advance(HOUR);
    let azure = FaultServer::start(service);
    azure.inject_fault(
        "",
        Arc::new(|_, response| {
            assert!(!String::from_utf8_lossy(response.body()).contains("statusDetail"));
            Delivery::Complete(response)
        }),
    );
    let outcome = create_client(&azure, "2026-10-01").get_status("a").await;
    let runs = outcome.result.unwrap().status.runs;
    let outcomes: Vec<_> = runs.iter().map(|run| run.outcome()).collect();
    assert_eq!(outcomes, [RunOutcome::Success, RunOutcome::Reset]);
}

#[tokio::test]
async fn one_wrong_date_is_rejected_and_leaves_clock_unchanged() {
    let mut azure = FaultServer::start(build_service(SimulatorOptions::default(), 12.0, []));
    let client = create_client(&azure, "2026-08-01-preview");
    client.get_statistics().await.result.unwrap();
    azure.inject_fault(
        "",
        Arc::new(|_, mut response| {
            let date = "Fri, 31 Dec 2100 23:59:59 GMT".parse().unwrap();
            response.headers_mut().insert("date", date);
            Delivery::Complete(response)
        }),
    );
    let error = client.get_statistics().await.result.unwrap_err();
    assert!(error.kind.is_retryable(), "{error}");
    assert!(client.clock().now().time < time_at_hour(13.0));

    azure.clear_fault();
    client.get_statistics().await.result.unwrap();
}
