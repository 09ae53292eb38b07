//! The `usage` command.

use azure_search_exporter::simulator::{IndexerSpec, SimulatorOptions};
use azure_search_exporter::time::{HOUR, MINUTE};
use serde_json::{Value, json};

use super::ENDPOINT;
use test_support::exporter::{CommandOutput, ExporterSetup};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::history::HistoryWriter;
use test_support::snapshots::take_reader_snapshot;

const FIRST_DAY: [&str; 2] = ["--from=2027-03-10", "--to=2027-03-10"];

fn create_setup(top_level_settings: &str) -> ExporterSetup {
    ExporterSetup::new(&format!(
        "{top_level_settings}\n[[services]]\nname = 'contoso'\nendpoint = '{ENDPOINT}'\napi_key_env = 'KEY'\nexclude = 'secret-*'"
    ))
}

async fn open_writer(setup: &ExporterSetup) -> HistoryWriter {
    HistoryWriter::open(setup.store_path().parent().unwrap(), ENDPOINT).await
}

/// Records all of 10 March, with a job of 500 s that is never listed, and 11 March until 06:30.
async fn create_recorded_setup() -> ExporterSetup {
    let setup = create_setup(r"tenant_pattern = '^(t\d+)-'");
    let specs = [
        IndexerSpec {
            skillset: Some("embed".into()),
            ..IndexerSpec::scheduled("t1-a", HOUR, 100.0)
        },
        IndexerSpec::scheduled("t1-b", HOUR, 50.0),
        IndexerSpec::scheduled("t2-deleted", HOUR, 20.0),
        IndexerSpec::scheduled("=formula", HOUR, 10.0),
        IndexerSpec::scheduled("secret-a", HOUR, 5.0),
    ];
    let mut service = build_service(SimulatorOptions::default(), 11.5, specs);
    let mut writer = open_writer(&setup).await;
    writer.record_service(&service).await;
    service.delete_indexer("t2-deleted");
    service.add_indexer(IndexerSpec::manual("job", 500.0));
    service.run_now("job");
    service.advance(10.0 * MINUTE);
    service.delete_indexer("job");
    for hours in [23.99, 30.5] {
        service.advance_to(time_at_hour(hours));
        writer.record_service(&service).await;
    }
    setup
}

async fn run_usage(setup: &ExporterSetup, period: [&str; 2], arguments: &[&str]) -> CommandOutput {
    let output = setup
        .run(&[&["usage"], &period[..], arguments].concat())
        .await;
    assert_eq!(output.status, 0, "{output:?}");
    output
}

async fn read_json(setup: &ExporterSetup, period: [&str; 2], grouping: &str) -> Value {
    serde_json::from_str(
        &run_usage(setup, period, &["--format=json", "--by", grouping])
            .await
            .stdout,
    )
    .unwrap()
}

fn list_seconds(report: &Value) -> Vec<(&str, f64)> {
    let rows = report["rows"].as_array().unwrap().iter();
    rows.map(|row| {
        (
            row["name"].as_str().unwrap(),
            row["used_seconds"].as_f64().unwrap(),
        )
    })
    .collect()
}

#[tokio::test]
async fn usage_groups_rows_and_separates_hidden_and_unattributed_time() {
    let setup = create_recorded_setup().await;
    let last_rows = [("(hidden)", 120.0), ("(unattributed)", 500.0)];
    let cases: [(&str, &[(&str, f64)]); 3] = [
        (
            "tenant",
            &[("t1", 3_600.0), ("t2", 240.0), ("(no tenant)", 240.0)],
        ),
        (
            "indexer",
            &[
                ("t1-a", 2_400.0),
                ("t1-b", 1_200.0),
                ("=formula", 240.0),
                ("t2-deleted", 240.0),
            ],
        ),
        (
            "skillset",
            &[("embed", 2_400.0), ("(no skillset)", 1_680.0)],
        ),
    ];
    for (grouping, rows) in cases {
        assert_eq!(
            list_seconds(&read_json(&setup, FIRST_DAY, grouping).await),
            [rows, &last_rows].concat()
        );
    }
    assert_eq!(
        read_json(&setup, FIRST_DAY, "service").await,
        json!({
            "from": "2027-03-10", "to": "2027-03-10", "by": "service",
            "rows": [
                {"service": "contoso", "name": "contoso", "used_seconds": 4_200.0, "run_count": 108, "item_count": 0, "kind": "group"},
                {"service": "contoso", "name": "(unattributed)", "used_seconds": 500.0, "run_count": null, "item_count": null, "kind": "unattributed"},
            ],
            "coverage": [{"service": "contoso", "period_seconds": 86_400.0, "covered_seconds": 86_400.0, "covered_fraction": 1.0, "gaps": []}],
        })
    );
}

#[tokio::test]
async fn usage_states_gaps_in_every_format() {
    let setup = create_recorded_setup().await;
    let period = ["--from=2027-03-09", "--to=2027-03-10"];
    let coverage = &read_json(&setup, period, "service").await["coverage"][0];
    assert_eq!(coverage["covered_fraction"], 0.5);
    assert_eq!(
        coverage["gaps"],
        json!([{"start_time": "2027-03-09T00:00:00Z", "end_time": "2027-03-10T00:00:00Z"}])
    );

    let table = run_usage(&setup, period, &[]).await.stdout;
    assert!(
        table.contains("TENANT") && table.contains("covers 50% of the period"),
        "{table}"
    );
    let csv = run_usage(&setup, period, &["--format=csv"]).await;
    assert!(csv.stderr.contains("covers 50% of the period"), "{csv:?}");
    assert!(
        csv.stdout
            .lines()
            .skip(1)
            .all(|line| line.ends_with(",0.5")),
        "{csv:?}"
    );
}

#[tokio::test]
async fn csv_keeps_formula_as_text() {
    let setup = create_recorded_setup().await;
    let csv = run_usage(&setup, FIRST_DAY, &["--format=csv", "--by=indexer"]).await;
    let lines: Vec<_> = csv.stdout.lines().collect();
    assert_eq!(
        lines[0],
        "service,name,used_seconds,run_count,item_count,covered_fraction"
    );
    assert_eq!(lines[3], "contoso,'=formula,240.0,24,0,1.0");
    assert_eq!(lines[6], "contoso,(unattributed),500.0,,,1.0");
    assert_eq!(csv.stderr, "");
}

#[tokio::test]
async fn usage_finds_unattributed_time_under_reader_role() {
    let setup = create_setup("");
    let mut service = build_service(
        SimulatorOptions::default(),
        0.5,
        [IndexerSpec::manual("a", 100.0)],
    );
    let mut writer = open_writer(&setup).await;
    writer
        .record_snapshot(&take_reader_snapshot(&service), service.now())
        .await;
    service.add_indexer(IndexerSpec::manual("job", 500.0));
    service.run_now("job");
    service.run_now("a");
    service.advance(10.0 * MINUTE);
    service.delete_indexer("job");
    writer
        .record_snapshot(&take_reader_snapshot(&service), service.now())
        .await;
    assert_eq!(
        list_seconds(&read_json(&setup, FIRST_DAY, "indexer").await),
        [("a", 100.0), ("(unattributed)", 500.0)]
    );
}

#[tokio::test]
async fn usage_reports_no_coverage_and_creates_nothing_without_a_store() {
    let setup = create_setup("");
    let output = run_usage(&setup, ["--from=2026-01-01", "--to=2026-01-31"], &[]).await;
    assert!(
        output.stdout.contains("covers 0% of the period")
            && output.stderr.contains("no history file"),
        "{output:?}"
    );
    assert!(!setup.path("state").exists());
}

#[tokio::test]
async fn usage_rejects_invalid_arguments() {
    let cases: [(&str, &[&str], &str); 6] = [
        ("", &["--from=2027-02-30"], "such as 2027-03-01"),
        (
            "",
            &["--to=2027-03-01T23:00:00-05:00"],
            "such as 2027-03-01",
        ),
        (
            "",
            &["--from=2027-03-02", "--to=2027-03-01"],
            "is after the last day",
        ),
        ("", &["--by=tenant"], "tenant_pattern"),
        ("", &["--service=other"], "the services are contoso"),
        ("history_retention_days = 0", &[], "history_retention_days"),
    ];
    for (settings, arguments, message) in cases {
        let output = create_setup(settings)
            .run(&[&["usage"], arguments].concat())
            .await;
        assert!(
            output.status == 2 && output.stderr.contains(message),
            "{arguments:?}: {output:?}"
        );
    }
}

#[tokio::test]
async fn usage_needs_no_key() {
    let setup = create_recorded_setup().await.with_env("KEY", "");
    assert_eq!(setup.run(&["check", "--offline"]).await.status, 2);
    let output = run_usage(&setup, FIRST_DAY, &[]).await;
    assert!(output.stdout.contains("t1"), "{output:?}");
}
