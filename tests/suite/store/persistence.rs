//! What the store returns after saves, compaction and retention.

use std::sync::Arc;

use azure_search_exporter::model::{HISTORY_LENGTH, Snapshot};
use azure_search_exporter::simulator::{
    FailureMode, FleetSpec, IndexerSpec, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::store::{Retention, ServiceUsage};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use tempfile::TempDir;

use super::ENDPOINT;
use test_support::fixtures::{build_service, time_at_hour};
use test_support::history::{HistoryWriter, fill_store};
use test_support::snapshots::take_snapshot;

/// At 00:30, with one indexer that runs for 100 s every hour.
fn build_hourly_service() -> SimulatedService {
    build_service(
        SimulatorOptions::default(),
        0.5,
        [IndexerSpec::scheduled("hourly", HOUR, 100.0)],
    )
}

async fn open_writer(directory: &TempDir) -> HistoryWriter {
    HistoryWriter::open(directory.path(), ENDPOINT).await
}

/// Days are counted from the day of [`time_at_hour`].
async fn load_days(writer: &HistoryWriter, first_day: f64, end_day: f64) -> ServiceUsage {
    let period = time_at_hour(24.0 * first_day)..time_at_hour(24.0 * end_day);
    writer
        .store
        .load_usage(period)
        .await
        .unwrap()
        .pop()
        .unwrap_or_default()
}

async fn record_until_day(
    writer: &mut HistoryWriter,
    service: &mut SimulatedService,
    end_day: u32,
) {
    while service.now() < time_at_hour(24.0 * f64::from(end_day)) - MINUTE {
        service.advance_to((service.now() + MINUTE).floor(DAY) + DAY - MINUTE / 2.0);
        writer.record_service(service).await;
    }
}

fn count_rows(directory: &TempDir, table: &str) -> u32 {
    let connection = rusqlite::Connection::open(directory.path().join("history.sqlite")).unwrap();
    connection
        .query_one(&format!("SELECT count(*) FROM {table}"), [], |row| {
            row.get(0)
        })
        .unwrap()
}

#[tokio::test]
async fn load_returns_saved_state_when_two_writers_alternate_and_compact() {
    for seed in 0..3 {
        let directory = TempDir::new().unwrap();
        let fleet = FleetSpec::new(seed, 8, WorkloadMix::Steady);
        let mut service = fleet.build_service(SimulatorOptions::random(seed), time_at_hour(20.0));
        let mut writers = [open_writer(&directory).await, open_writer(&directory).await];
        let mut rng = fastrand::Rng::with_seed(seed);
        for step in 0..60 {
            service.advance(20.0 * MINUTE * rng.f64() + 1.0);
            if step % 20 == 7 {
                let name = service.indexers().next().unwrap().spec().name.clone();
                service.reset_indexer(&name);
            }
            let writer = &mut writers[rng.usize(..2)];
            writer.record_service(&service).await;
            if step % 5 == 0 {
                writer.store.run_maintenance(service.now()).await.unwrap();
                let loaded = open_writer(&directory).await.stored;
                assert_eq!(
                    loaded.indexers,
                    take_snapshot(&service).indexers,
                    "seed {seed}, step {step}"
                );
            }
        }
        assert!(
            count_rows(&directory, "statuses") < 30 * 8,
            "the log is compacted"
        );
    }
}

#[tokio::test]
async fn load_returns_hours_predictions_and_last_reading() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_service(
        SimulatorOptions::with_limit(1_000.0),
        0.5,
        [IndexerSpec::scheduled("a", HOUR, 100.0)],
    );
    for _ in 0..30 {
        writer.record_service(&service).await;
        service.advance(HOUR);
    }
    let mut history = (*writer.stored.history).clone();
    let today = Arc::make_mut(&mut history.days[1]);
    today.is_at_risk = true;
    today.hours[3].schedule_projection = Some(1_234.5);
    today.hours[3].quarter_seconds = [1, 300, 0, 65_535];
    writer
        .save(
            &take_snapshot(&service),
            Arc::new(history.clone()),
            service.now(),
        )
        .await;

    let loaded = open_writer(&directory).await.stored;
    assert!(history.days[0].exhausted_at.is_some() && history.days[1].hours[2].used_seconds > 0.0);
    assert_eq!(loaded.history.days, history.days);
    assert_eq!(loaded.history.last_reading, history.last_reading);
}

#[tokio::test]
async fn indexer_is_deleted_only_when_list_is_complete_and_keeps_its_usage() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_hourly_service();
    writer.record_service(&service).await;
    writer
        .record_snapshot(&Snapshot::default(), service.now())
        .await;
    assert_eq!(open_writer(&directory).await.stored.indexers.len(), 1);

    service.delete_indexer("hourly");
    writer.record_service(&service).await;
    writer.store.run_maintenance(service.now()).await.unwrap();
    assert!(open_writer(&directory).await.stored.indexers.is_empty());
    assert_eq!(
        load_days(&writer, 0.0, 1.0).await.indexers[0]
            .totals
            .used_seconds,
        100.0
    );
}

#[tokio::test]
async fn usage_stays_with_skillset_of_its_day() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_hourly_service();
    record_until_day(&mut writer, &mut service, 2).await;
    service.edit_indexer("hourly", |spec| spec.skillset = Some("embed".into()));
    record_until_day(&mut writer, &mut service, 3).await;

    let usage = load_days(&writer, 0.0, 3.0).await;
    let totals: Vec<_> = usage
        .indexers
        .iter()
        .map(|entry| (entry.skillset.as_deref(), entry.totals.run_count))
        .collect();
    assert_eq!(totals, [(None, 48), (Some("embed"), 24)]);
}

#[tokio::test]
async fn daily_totals_survive_deletion_of_runs_and_a_repeated_save() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_hourly_service();
    record_until_day(&mut writer, &mut service, 1).await;
    let first_snapshot = take_snapshot(&service);
    record_until_day(&mut writer, &mut service, 45).await;
    writer.store.run_maintenance(service.now()).await.unwrap();
    assert_eq!(count_rows(&directory, "runs"), 37 * 24);

    writer
        .record_snapshot(&first_snapshot, time_at_hour(23.999))
        .await;
    let usage = load_days(&writer, 0.0, 45.0).await;
    assert_eq!(usage.indexers[0].totals.used_seconds, 45.0 * 2_400.0);
    assert_eq!(
        usage.covered_periods,
        [time_at_hour(0.0)..time_at_hour(45.0 * 24.0)]
    );
}

#[tokio::test]
async fn retention_deletes_old_days_only_when_both_clocks_agree() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    writer.retention = Retention::Exactly(3);
    let mut service = build_hourly_service();
    record_until_day(&mut writer, &mut service, 10).await;

    writer
        .store
        .run_maintenance(time_at_hour(1.0))
        .await
        .unwrap();
    assert_eq!(
        count_rows(&directory, "service_days"),
        10,
        "the local clock is behind"
    );
    writer
        .store
        .run_maintenance(service.now() + 1_000.0 * DAY)
        .await
        .unwrap();
    assert_eq!(
        count_rows(&directory, "service_days"),
        4,
        "the local clock is far ahead"
    );
    assert_eq!(
        load_days(&writer, 0.0, 10.0).await.indexers[0]
            .totals
            .run_count,
        4 * 24
    );
}

#[tokio::test]
async fn one_off_command_does_not_shorten_retention() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_hourly_service();
    record_until_day(&mut writer, &mut service, 5).await;
    writer.retention = Retention::AtLeast(1);
    record_until_day(&mut writer, &mut service, 6).await;
    writer.store.run_maintenance(service.now()).await.unwrap();
    assert_eq!(count_rows(&directory, "service_days"), 6);
}

#[tokio::test]
async fn last_success_survives_restart_unless_runs_were_missed() {
    let directory = TempDir::new().unwrap();
    let mut writer = open_writer(&directory).await;
    let mut service = build_hourly_service();
    service.set_failure("hourly", Some(FailureMode::Immediate));
    while !take_snapshot(&service).indexers[0]
        .runs()
        .iter()
        .all(|run| run.is_failure())
    {
        service.advance(DAY);
        writer.record_service(&service).await;
    }
    let history = open_writer(&directory).await.stored.history.clone();
    let find_last_success = |service: &SimulatedService| {
        history
            .last_successes
            .find_end(&take_snapshot(service).indexers[0])
    };
    assert_eq!(find_last_success(&service), Some(time_at_hour(0.0) + 100.0));

    service.advance((HISTORY_LENGTH + 5) as f64 * DAY);
    assert_eq!(find_last_success(&service), None);
}

#[tokio::test]
async fn load_computes_baselines_from_covered_days() {
    let directory = TempDir::new().unwrap();
    fill_store(directory.path(), &[(ENDPOINT, &build_hourly_service())], 28).await;

    let history = open_writer(&directory).await.stored.history.clone();
    assert_eq!(history.days.len(), 29);
    assert_eq!(
        history.indexer_baselines.window_start,
        Some(time_at_hour(0.0))
    );
    let usual = history
        .indexer_baselines
        .find_baseline("hourly")
        .unwrap()
        .usual;
    assert_eq!((usual.used_seconds, usual.run_count), (2_400.0, 24.0));
}
