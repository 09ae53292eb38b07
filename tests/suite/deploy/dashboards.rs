//! The dashboards' queries, on a real Prometheus that holds a simulated history.

use azure_search_exporter::simulator::{SimulatedOutcome, SimulatedService};
use azure_search_exporter::time::{HOUR, MINUTE, Time};

use test_support::fixtures::time_at_hour;
use test_support::recorded_metrics::{self, END, FAILING_INDEXER, RecordedService};

use super::dashboard_view::{DashboardView, INDEXER};

fn convert_hours_to_seconds(hours: Option<f64>) -> Option<f64> {
    hours.map(|hours| (hours * HOUR).round())
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn panels_have_data_or_say_why() {
    let prometheus = recorded_metrics::start_prometheus().await;
    let view = |name, service| DashboardView::new(&prometheus, name, service, time_at_hour(END));
    assert_eq!(
        view("fleet", RecordedService::Overloaded)
            .find_empty_panels()
            .await,
        [""; 0]
    );
    let idle_panels = [
        "Excess runtime by cause",
        "Top excess",
        "Top tenants",
        "Unhealthy indexers",
    ];
    for (service, expected) in [
        (RecordedService::Overloaded, vec!["Top tenants"]),
        (RecordedService::NoQuota, idle_panels.to_vec()),
        (
            RecordedService::Reader,
            [&idle_panels[..], &["Other limits"]].concat(),
        ),
    ] {
        assert_eq!(
            view("service", service).find_empty_panels().await,
            expected,
            "{service:?}"
        );
        assert_eq!(
            view("indexer", service).find_empty_panels().await,
            [""; 0],
            "{service:?}"
        );
    }

    let new_sidecar = DashboardView::new(
        &prometheus,
        "service",
        RecordedService::Sidecar,
        time_at_hour(-0.1),
    );
    let empty_titles = new_sidecar.find_empty_panels().await;
    assert!(empty_titles.contains(&"Top consumers"), "{empty_titles:?}");
    assert_eq!(
        new_sidecar.query_mapped_text("Runtime used").await,
        "Hidden from Reader"
    );
    assert_eq!(
        new_sidecar.query_mapped_text("Probability").await,
        "No forecast"
    );
    let hours = new_sidecar
        .query_cell("Runtime and projection", "Left", "tailspin")
        .await;
    assert!(hours > Some(0.0), "{hours:?}");

    let sidecar = view("service", RecordedService::Sidecar);
    let empty_titles = sidecar.find_empty_panels().await;
    for title in ["Runtime and projection", "Burn rate", "Runtime left"] {
        assert!(!empty_titles.contains(&title), "{title}");
    }
    assert_eq!(sidecar.query_value("Exhausted days").await, Some(1.0));
    assert_eq!(
        view("service", RecordedService::NoQuota)
            .query_mapped_text("Runtime left")
            .await,
        "No quota"
    );
    assert!(
        view("indexer", RecordedService::Sidecar)
            .find_empty_panels()
            .await
            .contains(&"Runtime used")
    );

    let view = DashboardView::new(
        &prometheus,
        "indexer",
        RecordedService::NoQuota,
        time_at_hour(END),
    );
    assert_eq!(
        view.query_variable_options("search_service").await,
        RecordedService::ALL.map(RecordedService::name)
    );
    assert_eq!(
        view.query_variable_options("indexer").await,
        ["tenant-0000", "tenant-0001", "tenant-0002"]
    );
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn usage_panels_match_simulator_across_reset() {
    let prometheus = recorded_metrics::start_prometheus().await;
    let minutes_past_midnight =
        [-1.0, 1.0, 3.0, 31.0].map(|minutes| time_at_hour(24.0) + minutes * MINUTE);
    for time in [3.0, 12.0, 20.0, END]
        .map(time_at_hour)
        .into_iter()
        .chain(minutes_past_midnight)
    {
        for service in [
            RecordedService::Overloaded,
            RecordedService::Reader,
            RecordedService::NoQuota,
        ] {
            let [fleet, service_view, indexer] = ["fleet", "service", "indexer"]
                .map(|name| DashboardView::new(&prometheus, name, service, time));
            for (title, expected) in [
                (
                    "Runtime used",
                    (|simulated| Some(simulated.get_runtime().used)) as fn(&SimulatedService) -> _,
                ),
                ("Runtime left", SimulatedService::remaining_seconds),
            ] {
                // A negative value encodes "No quota".
                let hours = service_view
                    .query_value(title)
                    .await
                    .filter(|&hours| hours >= 0.0);
                service_view.assert_recent(title, convert_hours_to_seconds(hours), expected);
                assert_eq!(
                    fleet.query_cell("Services", title, service.name()).await,
                    hours
                );
            }
            indexer.assert_recent(
                INDEXER,
                indexer.query_value("Runtime used").await,
                |simulated| simulated.get_indexer_used_seconds(INDEXER),
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn verdict_panels_track_quota_exhaustion() {
    const VERDICT: &str = "Will it last until 00:00 UTC?";
    let prometheus = recorded_metrics::start_prometheus().await;
    let view = |service, time| DashboardView::new(&prometheus, "service", service, time);
    let evening = RecordedService::Overloaded.build_service(time_at_hour(23.9));
    let exhaustion_time = evening.exhausted_at().unwrap();

    let morning = view(RecordedService::Overloaded, time_at_hour(6.0));
    assert_eq!(
        [
            morning.query_mapped_text(VERDICT).await,
            morning.query_mapped_text("Runs out").await
        ],
        ["On track", "Not today"]
    );
    for (time, verdict, tolerance) in [
        (exhaustion_time - 4.0 * HOUR, "At risk", HOUR),
        (time_at_hour(23.9), "Exhausted", 2.0 * MINUTE),
    ] {
        let view = view(RecordedService::Overloaded, time);
        assert_eq!(view.query_mapped_text(VERDICT).await, verdict);
        let actual = Time::from_unix_seconds(view.query_value("Runs out").await.unwrap() / 1e3);
        assert!(
            (actual - exhaustion_time).abs() <= tolerance,
            "{verdict}: {actual}, not {exhaustion_time}"
        );
        assert_eq!(
            view.query_value("Clock time to reset")
                .await
                .map(f64::round),
            Some((time_at_hour(24.0) - time.floor(1.0)).round())
        );
    }
    assert_ne!(
        view(RecordedService::Overloaded, time_at_hour(24.0) + MINUTE)
            .query_mapped_text(VERDICT)
            .await,
        "Exhausted"
    );
    assert_eq!(
        view(RecordedService::Reader, time_at_hour(END))
            .query_mapped_text(VERDICT)
            .await,
        "On track"
    );
    assert_eq!(
        view(RecordedService::NoQuota, time_at_hour(END))
            .query_mapped_text(VERDICT)
            .await,
        "No quota"
    );
    assert_eq!(
        view(RecordedService::Reader, time_at_hour(END + 1.0))
            .query_mapped_text(VERDICT)
            .await,
        "Not scraped"
    );

    for (hour, verdict) in [
        (0.5, "No forecast"),
        (6.0, "Lasts at this rate"),
        (14.0, "Runs out at this rate"),
        (23.9, "Exhausted"),
    ] {
        assert_eq!(
            view(RecordedService::Sidecar, time_at_hour(hour))
                .query_mapped_text(VERDICT)
                .await,
            verdict
        );
    }

    let yesterday = view(RecordedService::Overloaded, time_at_hour(END))
        .query_cell("Runtime on recent days", "{{day}}", "Yesterday")
        .await;
    assert_eq!(
        convert_hours_to_seconds(yesterday),
        Some(evening.get_runtime().used)
    );

    for (hours, expected) in [
        (23.9, [2, 0, 0, 2]),
        (END, [0, 1, 0, 3]),
        (END + 1.0, [0, 0, 4, 0]),
    ] {
        let fleet = DashboardView::new(
            &prometheus,
            "fleet",
            RecordedService::Overloaded,
            time_at_hour(hours),
        );
        for (title, count) in ["Exhausted", "At risk", "Unknown", "Safe"]
            .into_iter()
            .zip(expected)
        {
            assert_eq!(
                fleet.query_value(title).await,
                Some(count.into()),
                "{title} at {hours}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Prometheus 3"]
async fn panels_deduplicate_replicas_and_name_top_consumers() {
    let prometheus = recorded_metrics::start_prometheus().await;
    let view = |name, hours| {
        DashboardView::new(
            &prometheus,
            name,
            RecordedService::Overloaded,
            time_at_hour(hours),
        )
    };
    let simulated = RecordedService::Overloaded.build_service(time_at_hour(END));

    let fleet = view("fleet", END);
    let service = view("service", END);
    assert_eq!(
        fleet.query_cell("Services", "Indexers", "contoso").await,
        Some(simulated.indexers().len() as f64)
    );
    assert_eq!(
        fleet.query_cell("Services", "Failing", "contoso").await,
        Some(1.0)
    );

    let names = simulated
        .indexers()
        .map(|indexer| indexer.spec().name.as_str());
    let top_consumer = names
        .max_by_key(|name| simulated.get_indexer_used_seconds(name).unwrap() as u64)
        .unwrap();
    let actual = service
        .query_cell("Top consumers", "Used", top_consumer)
        .await
        .map(|minutes| minutes * MINUTE);
    service.assert_recent(top_consumer, actual, |simulated| {
        simulated.get_indexer_used_seconds(top_consumer)
    });
    let count_failures = |simulated: &SimulatedService| {
        let (_, runs) = simulated.get_results(FAILING_INDEXER).unwrap();
        runs.iter()
            .take_while(|run| run.outcome == SimulatedOutcome::Failed)
            .count() as f64
    };
    assert_eq!(
        service
            .query_cell("Unhealthy indexers", "Failed runs", FAILING_INDEXER)
            .await,
        Some(count_failures(&simulated))
    );

    // At this time the poll interval is 15 minutes, and the last scrape has seen the poll of 05:00.
    let used_seconds = RecordedService::Overloaded
        .build_service(time_at_hour(5.0) + 2.0)
        .used_seconds()
        - RecordedService::Overloaded
            .build_service(time_at_hour(4.0) + 2.0)
            .used_seconds();
    let burn_rate = view("service", 5.1)
        .query_cell("Burn rate", "Burn rate", "contoso")
        .await
        .unwrap();
    assert!(
        (burn_rate * HOUR - used_seconds).abs() <= 2.0,
        "{burn_rate} for {used_seconds} s"
    );

    assert_eq!(
        DashboardView {
            indexer: FAILING_INDEXER,
            ..view("indexer", END)
        }
        .query_mapped_text("Last run")
        .await,
        "Failed"
    );
    assert_eq!(
        view("indexer", 23.9).query_mapped_text("Last run").await,
        "Out of quota"
    );
    assert_eq!(
        view("indexer", 6.0).query_mapped_text("Last run").await,
        "Succeeded"
    );
}
