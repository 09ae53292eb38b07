//! A simulated day on which 50 jobs keep asking for reservations, beside a scheduled fleet.

use azure_search_exporter::config::{Detail, ServiceOptions};
use azure_search_exporter::service::admission::ReservationRequest;
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedOutcome, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;

use super::fixtures::time_at_hour;
use super::poller_harness::PollerHarness;

const CALLER_COUNT: usize = 50;
const STEP_SECONDS: f64 = 20.0;

pub struct CallerDay {
    /// Scheduled runs that the quota rejected or cancelled.
    pub rejected_run_count: usize,
    pub granted_seconds: f64,
    /// The limit, less what the scheduled indexers use on the same day without callers.
    pub spare_seconds: f64,
}

struct Caller {
    indexer: String,
    seconds: f64,
    asks_at: Time,
}

/// From `start_hour` on, each caller asks for 2 to 30 minutes, retries every minute, and runs its
/// own indexer for exactly what it reserved. None deletes its reservation.
pub fn run_caller_day(fleet: &FleetSpec, options: &SimulatorOptions, start_hour: f64) -> CallerDay {
    let mut rng = Rng::with_seed(fleet.seed);
    let mut sample_seconds = || f64::from(rng.u32(120..=1_800));
    let start = time_at_hour(start_hour);
    let end = time_at_hour(24.0) - 1.0;
    let mut callers: Vec<_> = (0..CALLER_COUNT)
        .map(|index| Caller {
            indexer: format!("caller-{index}"),
            seconds: sample_seconds(),
            asks_at: start,
        })
        .collect();
    let caller_specs = callers
        .iter()
        .map(|caller| IndexerSpec::manual(&caller.indexer, 1.0));
    let specs: Vec<_> = fleet
        .build_specs(DAY)
        .into_iter()
        .chain(caller_specs)
        .collect();
    let build_service = || {
        SimulatedService::new(
            options.clone(),
            fleet.seed,
            start - HOUR / 6.0,
            specs.clone(),
        )
    };

    let mut harness = PollerHarness::new(build_service());
    harness.run_until(start);
    harness.service.drain_finished();
    let service_options = ServiceOptions::default();
    let mut granted_seconds = 0.0;
    while harness.service.now() < end {
        let now = harness.service.now();
        for caller in callers
            .iter_mut()
            .filter(|caller| caller.asks_at <= now && now + caller.seconds < end)
        {
            let request = ReservationRequest {
                seconds: Some(caller.seconds),
                indexer: Some(caller.indexer.clone()),
                ..ReservationRequest::default()
            };
            let state = &harness.state;
            let result = state.reservations.reserve_seconds(
                state,
                &service_options,
                Detail::Full,
                &request,
                now,
            );
            caller.asks_at = now + MINUTE;
            if result.is_ok() {
                harness
                    .service
                    .edit_indexer(&caller.indexer, |spec| spec.fixed_seconds = caller.seconds);
                harness.service.run_now(&caller.indexer);
                granted_seconds += caller.seconds;
                caller.asks_at = caller.asks_at + caller.seconds;
                caller.seconds = sample_seconds();
            }
        }
        harness.run_until(end.min(now + STEP_SECONDS));
        harness.sent.clear();
    }
    let finished_runs = harness.service.drain_finished();
    let rejected_runs = finished_runs.iter().filter(|finished| {
        !finished.indexer.starts_with("caller-")
            && matches!(
                finished.run.outcome,
                SimulatedOutcome::Rejected | SimulatedOutcome::Cancelled
            )
    });

    let mut baseline = build_service();
    baseline.advance_to(end);
    CallerDay {
        rejected_run_count: rejected_runs.count(),
        granted_seconds,
        spare_seconds: (DAY - baseline.used_seconds()).max(0.0),
    }
}
