//! Requests in a day, and the delay from a run's end to `/metrics`, beside a sweep of the same day.

use std::collections::HashMap;
use std::sync::Arc;

use azure_search_exporter::azure::Request;
use azure_search_exporter::forecast::compute_forecast;
use azure_search_exporter::simulator::{FinishedRun, FleetSpec, SimulatorOptions, WorkloadMix};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use crate::print_table_header;
use test_support::fixtures::time_at_hour;
use test_support::poller_harness::PollerHarness;
use test_support::snapshots::take_snapshot;

const SWEEP_REQUESTS_PER_SECOND: f64 = 3.0;
/// The poller was tuned on seeds below 100.
const SEEDS: std::ops::Range<u64> = 9_000..9_004;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Admin,
    Reader,
}

#[derive(Default)]
struct PollingStats {
    request_count: usize,
    delays: Vec<f64>,
}

impl PollingStats {
    /// `reads` must extend past `end`, so that the last runs of the day are observed too.
    fn record_day(
        &mut self,
        runs: &[FinishedRun],
        reads: impl Iterator<Item = (Time, Option<Arc<str>>)>,
        end: Time,
    ) {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (time, name) in reads {
            self.request_count += usize::from(time < end);
            by_name.entry(name).or_default().push(time);
        }
        for FinishedRun { indexer, run } in runs {
            let times = &by_name[&Some(indexer.as_str().into())];
            let end_time = run.end.expect("a finished run has an end time");
            self.delays
                .push(times[times.partition_point(|&time| time < end_time)] - end_time);
        }
    }

    fn format_cells(mut self) -> String {
        self.delays.sort_by(f64::total_cmp);
        let mean = self.delays.iter().sum::<f64>() / self.delays.len() as f64;
        let p95 = self.delays[self.delays.len() * 95 / 100];
        format!(
            "{} | {mean:.0} s, {p95:.0} s",
            self.request_count / SEEDS.count()
        )
    }
}

pub fn run() {
    print_table_header(&[
        "Fleet",
        "Requests a day",
        "Delay: mean, 95th percentile",
        "Sweep: requests",
        "Sweep: delay",
    ]);
    print_row("1,000 scheduled", Role::Admin, |fleet| fleet);
    print_row("1,000 scheduled, Reader role", Role::Reader, |fleet| fleet);
    print_row("1,000 scheduled on the hour", Role::Admin, |fleet| {
        FleetSpec {
            on_the_hour: true,
            ..fleet
        }
    });
    print_row("1,000, 40% on demand", Role::Admin, |fleet| FleetSpec {
        on_demand_share: 0.4,
        ..fleet
    });
    print_row("1,000, 40% on demand, Reader role", Role::Reader, |fleet| {
        FleetSpec {
            on_demand_share: 0.4,
            ..fleet
        }
    });
    print_row("3,000 scheduled", Role::Admin, |fleet| FleetSpec {
        indexer_count: 3_000,
        ..fleet
    });
    print_row("100 scheduled", Role::Admin, |fleet| FleetSpec {
        indexer_count: 100,
        ..fleet
    });
}

/// A restart with stored indexers, beside a process that keeps running.
pub fn measure_restart() {
    const INDEXER_COUNT: usize = 3_000;
    const PERIOD: f64 = 10.0 * MINUTE;
    print_table_header(&[
        "Outage",
        "Seconds to a forecast",
        "Its difference from a full read's",
        "Requests in ten minutes",
        "Without a restart",
    ]);
    let fleet = FleetSpec::new(SEEDS.start, INDEXER_COUNT, WorkloadMix::Steady);
    let options = SimulatorOptions::random(SEEDS.start);
    let mut steady = PollerHarness::new(fleet.build_service(options, time_at_hour(5.0)));
    steady.run_for(1.5 * HOUR);
    let stopped_service = steady.service.clone();
    let stored_indexers = steady.state.snapshot.indexers.clone();
    steady.sent.clear();
    steady.run_for(PERIOD);

    for outage in [30.0, 5.0 * MINUTE, HOUR] {
        let mut service = stopped_service.clone();
        service.advance(outage);
        let started_at = service.now();
        let mut harness = PollerHarness::new(service);
        harness.restore_indexers(stored_indexers.clone());
        while harness.state.latest_forecast.is_none() {
            harness.run_for(0.1);
        }
        let now = harness.clock();
        let snapshot = take_snapshot(&harness.service);
        let expected = compute_forecast(
            &snapshot,
            &harness.state.history,
            now,
            harness.polling.risk_threshold,
        );
        let error =
            harness.state.get_forecast(now).unwrap().projected / expected.unwrap().projected - 1.0;
        harness.run_until(started_at + PERIOD);
        println!(
            "| {outage} s | {:.1} | {:.1}% | {} | {} |",
            now - started_at,
            100.0 * error,
            harness.sent.len(),
            steady.sent.len()
        );
    }
}

fn print_row(name: &str, role: Role, configure_fleet: impl Fn(FleetSpec) -> FleetSpec) {
    let mut poller = PollingStats::default();
    let mut sweep = PollingStats::default();
    for seed in SEEDS {
        let mix = [WorkloadMix::Steady, WorkloadMix::OfficeHours][seed as usize % 2];
        let mut harness = PollerHarness::new(
            configure_fleet(FleetSpec::new(seed, 1_000, mix))
                .build_service(SimulatorOptions::random(seed), time_at_hour(5.0)),
        );
        harness.reader = role == Role::Reader;
        harness.run_for(HOUR);
        harness.service.drain_finished();
        harness.sent.clear();
        let start = harness.service.now();
        harness.run_for(DAY);
        let runs = harness.service.drain_finished();
        harness.run_for(2.0 * HOUR);

        let get_indexer_name = |request| {
            if let Request::Status(name) = request {
                Some(name)
            } else {
                None
            }
        };
        poller.record_day(
            &runs,
            harness
                .sent
                .drain(..)
                .map(|(time, request)| (time, get_indexer_name(request))),
            start + DAY,
        );
        let names = harness
            .state
            .snapshot
            .indexers
            .iter()
            .map(|indexer| Some(indexer.definition.name.clone()))
            .cycle();
        let times = (0..((DAY + 2.0 * HOUR) * SWEEP_REQUESTS_PER_SECOND) as u32)
            .map(|index| start + f64::from(index) / SWEEP_REQUESTS_PER_SECOND);
        sweep.record_day(&runs, times.zip(names), start + DAY);
    }
    println!(
        "| {name} | {} | {} |",
        poller.format_cells(),
        sweep.format_cells()
    );
}
