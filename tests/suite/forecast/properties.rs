//! Invariants of every forecast, including those computed from anomalous snapshots.

use std::sync::Arc;

use azure_search_exporter::forecast::{Forecast, compute_forecast};
use azure_search_exporter::model::{
    Budget, Indexer, IndexerDefinition, IndexerStatus, IndexerUsage, QuotaSupport, Run, RunOutcome,
    Schedule, ServiceStatistics, Snapshot, StatisticsSource, UsageHistory, Window,
};
use azure_search_exporter::simulator::{FleetSpec, SimulatorOptions, WorkloadMix};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;

use test_support::fixtures::time_at_hour;
use test_support::snapshots;

/// Approximately the largest distance of a valid timestamp from now, in seconds.
const MAX_OFFSET_SECONDS: f64 = 2.5e11;

fn check_invariants(snapshot: &Snapshot, now: Time, seed: u64) -> Option<Forecast> {
    let forecast = compute_forecast(snapshot, &UsageHistory::default(), now, 0.5)?;
    let budget = snapshot.compute_budget(now).unwrap();
    let used = budget.used.unwrap_or(0.0);
    let projected = forecast.projected;
    assert!(
        projected.is_finite() && projected >= used,
        "seed {seed}: {projected} with {used} used"
    );
    for (indexer_forecast, indexer) in forecast.indexers.iter().zip(&snapshot.indexers) {
        let used = indexer.get_used_seconds(now).unwrap_or(0.0);
        assert!(
            indexer_forecast.projected.is_finite() && indexer_forecast.projected >= used,
            "seed {seed}: {indexer_forecast:?} with {used} used"
        );
        assert!(
            (0.0..=indexer_forecast.projected).contains(&indexer_forecast.avoidable),
            "seed {seed}: {indexer_forecast:?}"
        );
    }

    let curve = &forecast.curve;
    assert!(
        curve.array_windows().all(|[a, b]| a.0 < b.0 && a.1 <= b.1),
        "seed {seed}: {curve:?}"
    );
    assert!(
        curve[0].0 == now && curve[0].1 >= used,
        "seed {seed}: {curve:?}"
    );
    assert_eq!(
        curve.last(),
        Some(&(budget.window.end, projected)),
        "seed {seed}"
    );

    assert_eq!(
        forecast.risk.is_some(),
        budget.remaining.is_some(),
        "seed {seed}"
    );
    if let Some(risk) = forecast.risk {
        assert!(
            (0.0..=1.0).contains(&risk.probability),
            "seed {seed}: {risk:?}"
        );
        assert_eq!(risk.is_at_risk(), risk.probability >= 0.5, "seed {seed}");
        assert!(
            risk.exhaustion.is_some() || !risk.is_at_risk(),
            "seed {seed}: {risk:?}"
        );
        let period = if budget.is_exhausted() {
            budget.window.start.min(now)..now + 0.001
        } else {
            now..budget.window.end
        };
        assert!(
            risk.exhaustion.is_none_or(|time| period.contains(&time)),
            "seed {seed}: {risk:?} at {now}"
        );
    }
    Some(forecast)
}

/// Generates plausible values, and anomalous ones with probability `anomaly_rate`.
struct SnapshotGenerator {
    rng: Rng,
    anomaly_rate: f64,
    now: Time,
}

impl SnapshotGenerator {
    fn draw_anomaly(&mut self) -> bool {
        self.rng.f64() < self.anomaly_rate
    }

    fn choose_value<T: Copy>(&mut self, usual: T, anomalies: &[T]) -> T {
        if self.draw_anomaly() {
            anomalies[self.rng.usize(..anomalies.len())]
        } else {
            usual
        }
    }

    fn generate_number(&mut self, max: f64, anomalies: &[f64]) -> f64 {
        let usual = max * self.rng.f64();
        self.choose_value(usual, anomalies)
    }

    fn generate_earlier_time(&mut self, time: Time, max: f64) -> Time {
        time - self.generate_number(
            max,
            &[
                0.0,
                0.001,
                -1.0,
                -HOUR,
                3.0 * DAY,
                self.now.unix_seconds(),
                MAX_OFFSET_SECONDS,
                -MAX_OFFSET_SECONDS,
            ],
        )
    }

    fn generate_seconds(&mut self, max: f64) -> f64 {
        self.generate_number(max, &[0.0, 1.0, 1e9, 9e18])
    }

    fn generate_snapshot(&mut self) -> Snapshot {
        let start = self.choose_value(
            self.now.floor(DAY),
            &[
                self.now,
                self.now + 30.0,
                Time::EPOCH,
                self.now - MAX_OFFSET_SECONDS,
            ],
        );
        let end = self.choose_value(
            self.now.floor(DAY) + DAY,
            &[
                self.now + 0.001,
                self.now + 2.0 * DAY,
                self.now + MAX_OFFSET_SECONDS,
            ],
        );
        let window = Window { start, end };
        let used = Some(self.generate_seconds(DAY));
        let remaining = Some(self.generate_seconds(DAY));
        let budget = Budget {
            window,
            used: self.choose_value(used, &[None]),
            remaining: self.choose_value(remaining, &[None, Some(0.0), Some(0.0)]),
            limit: self.choose_value(Some(DAY), &[None, Some(0.0)]),
            read_at: self.generate_earlier_time(self.now, MINUTE),
        };
        let source = if self.rng.bool() {
            StatisticsSource::Statistics
        } else {
            StatisticsSource::IndexerStatus
        };
        let statistics = ServiceStatistics {
            source,
            quota: Some(QuotaSupport::Applies),
            budget: Some(budget),
            counters: Vec::new(),
        };
        let indexers = (0..self.rng.usize(..7))
            .map(|index| Arc::new(self.generate_indexer(index, window)))
            .collect();
        Snapshot {
            statistics: Some(statistics),
            indexers,
            initial_scan_complete: true,
            ..Snapshot::default()
        }
    }

    fn generate_indexer(&mut self, index: usize, window: Window) -> Indexer {
        let usual = [5.0 * MINUTE, HOUR, 7.0 * HOUR, DAY][self.rng.usize(..4)];
        let interval = self.choose_value(usual, &[0.001, 1.0, MINUTE, MAX_OFFSET_SECONDS]);
        let start = self.generate_earlier_time(self.now, 9.0 * DAY);
        let definition = IndexerDefinition {
            name: index.to_string().into(),
            disabled: self.draw_anomaly(),
            schedule: (self.rng.u8(..4) > 0).then_some(Schedule {
                interval,
                start: self.choose_value(Some(start), &[None]),
            }),
            skillset: self.rng.bool().then(|| "shared".into()),
            ..IndexerDefinition::default()
        };
        let read_at = self.generate_earlier_time(self.now, HOUR);
        let count = [0, 1, 3, 9, 50, 51][self.rng.usize(..6)];
        let newest = self.generate_earlier_time(read_at, usual);
        let mut runs: Vec<_> = (0..count)
            .map(|age| self.generate_run(newest - f64::from(age) * usual, usual))
            .collect();
        if let Some(run) = runs.first_mut().filter(|_| self.rng.bool()) {
            *run = Run::new(run.start, None, RunOutcome::InProgress, None);
        }
        runs.sort_by_key(|run| std::cmp::Reverse(run.start));
        let usage = Some(IndexerUsage {
            window,
            seconds: self.generate_seconds(HOUR),
        });
        let executing = runs
            .first()
            .is_some_and(|run| run.outcome() == RunOutcome::InProgress);
        let status = IndexerStatus {
            error_class: None,
            read_at,
            healthy: None,
            executing,
            usage: self.choose_value(usage, &[None]),
            runs: runs.into(),
            failed_item_count: None,
            recent_failed_item_count: 0,
        };
        let unreadable = self.draw_anomaly() && self.rng.bool();
        let changed_at = self
            .draw_anomaly()
            .then(|| self.generate_earlier_time(self.now, DAY));
        Indexer {
            definition,
            status: (!unreadable).then_some(status),
            unreadable,
            changed_at,
            first_seen_at: self
                .rng
                .bool()
                .then(|| self.generate_earlier_time(self.now, DAY)),
            enabled_at: changed_at.filter(|_| self.rng.bool()),
        }
    }

    fn generate_run(&mut self, slot: Time, interval: f64) -> Run {
        use RunOutcome::{InProgress, Other, PersistentFailure, Reset, Success, TransientFailure};
        let start = self.choose_value(slot, &[self.now, slot - interval]);
        let start = self.generate_earlier_time(start, 5.0);
        let end = Some(
            start
                + self.generate_number(
                    interval.min(HOUR),
                    &[0.0, 0.0, -5.0, 2.0 * HOUR, 40.0 * DAY, MAX_OFFSET_SECONDS],
                ),
        );
        let outcome = self.choose_value(
            Success,
            &[
                InProgress,
                TransientFailure,
                TransientFailure,
                PersistentFailure,
                Reset,
                Other,
            ],
        );
        let items = Some(self.rng.u32(..1_000));
        Run::new(
            start,
            self.choose_value(end, &[None]),
            outcome,
            self.choose_value(items, &[None, Some(0), Some(u32::MAX - 1)]),
        )
    }
}

#[test]
fn forecast_satisfies_invariants_for_random_snapshots() {
    let forecasts = (0..3_000).filter_map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let now = time_at_hour(24.0 * rng.f64());
        let anomaly_rate = [0.01, 0.1, 0.3, 0.8][rng.usize(..4)];
        check_invariants(
            &SnapshotGenerator {
                rng,
                anomaly_rate,
                now,
            }
            .generate_snapshot(),
            now,
            seed,
        )
    });
    assert!(forecasts.count() > 1_800);
}

#[test]
fn forecast_satisfies_invariants_for_simulated_services() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let fleet = FleetSpec {
            load: 2.0 * rng.f64(),
            ..FleetSpec::new(seed, rng.usize(1..20), WorkloadMix::ALL[rng.usize(..4)])
        };
        let mut service = fleet.build_service(
            SimulatorOptions::random(seed),
            time_at_hour(0.1 + 23.8 * rng.f64()),
        );
        for _ in 0..3 {
            for snapshot in [
                snapshots::take_snapshot(&service),
                snapshots::take_reader_snapshot(&service),
            ] {
                assert!(
                    check_invariants(&snapshot, service.now(), seed).is_some(),
                    "seed {seed}"
                );
            }
            service.advance_to((service.now() + 12.0 * HOUR).floor(HOUR) + 30.0 * MINUTE);
        }
    }
}
