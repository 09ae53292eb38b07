//! A file of schema version 1 stays readable.
//!
//! The fixture is never regenerated: a schema change needs a migration. It holds one hourly indexer of 100 s, recorded
//! from 10 March 2027 until 00:30 on 12 March, one reservation and one journaled change.

use std::path::Path;

use azure_search_exporter::time::HOUR;
use tempfile::TempDir;

use super::ENDPOINT;
use test_support::fixtures::time_at_hour;
use test_support::history::HistoryWriter;

async fn open_fixture() -> (TempDir, HistoryWriter) {
    let directory = TempDir::new().unwrap();
    std::fs::write(
        directory.path().join("history.sqlite"),
        std::fs::read(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/suite/store/history-v1.sqlite"
        ))
        .unwrap(),
    )
    .unwrap();
    let writer = HistoryWriter::open(directory.path(), ENDPOINT).await;
    (directory, writer)
}

/// Every column of every table, and the name of every index.
fn describe_schema(directory: &Path) -> Vec<String> {
    let connection = rusqlite::Connection::open(directory.join("history.sqlite")).unwrap();
    let sql = r#"SELECT concat_ws(' ', item.name, col.name, col.type, col."notnull", col.pk)
                 FROM sqlite_schema AS item LEFT JOIN pragma_table_info(item.name) AS col
                 ORDER BY item.name, col.cid"#;
    let mut statement = connection.prepare(sql).unwrap();
    statement
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[tokio::test]
async fn version_1_file_returns_its_data() {
    let (_directory, writer) = open_fixture().await;
    let indexer = &writer.stored.indexers[0];
    assert_eq!((indexer.name(), indexer.runs().len()), ("hourly", 50));
    assert_eq!(indexer.definition.schedule.unwrap().interval, HOUR);
    assert_eq!(indexer.runs()[0].end(), Some(time_at_hour(48.0) + 100.0));
    let days = &writer.stored.history.days;
    assert_eq!((days.len(), days[1].used_seconds), (3, Some(2_400.0)));
    assert_eq!(days[1].hours[12].observed_seconds, 3_600.0);

    let usage = writer
        .store
        .load_usage(time_at_hour(0.0)..time_at_hour(48.0))
        .await
        .unwrap();
    let totals = usage[0].indexers[0].totals;
    assert_eq!((totals.used_seconds, totals.run_count), (4_800.0, 48));
    let reservations = writer
        .store
        .load_reservations(&writer.service.endpoint)
        .await
        .unwrap();
    assert_eq!(reservations[0].seconds, 1_800.0);
    let changes = writer
        .store
        .list_open_changes(ENDPOINT.into())
        .await
        .unwrap();
    assert_eq!(changes.len(), 1);
}

#[tokio::test]
async fn version_1_file_migrates_to_schema_of_new_file() {
    let (fixture_directory, writer) = open_fixture().await;
    writer
        .store
        .run_maintenance(time_at_hour(49.0))
        .await
        .unwrap();
    let new_directory = TempDir::new().unwrap();
    HistoryWriter::open(new_directory.path(), ENDPOINT).await;
    assert_eq!(
        describe_schema(fixture_directory.path()),
        describe_schema(new_directory.path())
    );
}
