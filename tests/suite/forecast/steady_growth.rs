//! No output is reassuring while the service's total grows at a rate that exhausts the quota.

use azure_search_exporter::azure::Request;
use azure_search_exporter::config::ServiceOptions;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::plan::{PlanVerdict, TodayVerdict, compute_mitigation, compute_plan};
use azure_search_exporter::report::ServiceReport;
use azure_search_exporter::service::ServiceView;
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use fastrand::Rng;
use test_support::fixtures::time_at_hour;
use test_support::plans::create_target;
use test_support::poller_harness::PollerHarness;

/// Each heavy indexer starts a run this often.
const STEP_SECONDS: f64 = 10.0 * MINUTE;
const HEAVY_COUNT: usize = 4;

/// Why the definition and the status of a heavy indexer do not show its usage.
#[derive(Clone, Copy, Debug, PartialEq)]
enum HeavyKind {
    Unreadable,
    /// Created, run and deleted in each step.
    Deleted,
    /// Disabled, and run on demand in each step.
    Disabled,
}

struct HeavyIndexer {
    kind: HeavyKind,
    spec: IndexerSpec,
}

impl HeavyIndexer {
    fn new(kind: HeavyKind, index: usize, run_seconds: f64) -> Self {
        let spec = IndexerSpec {
            disabled: kind == HeavyKind::Disabled,
            schedule: (kind == HeavyKind::Unreadable)
                .then(|| SimulatedSchedule::every(STEP_SECONDS, 0.0)),
            duration_sigma: 0.03,
            ..IndexerSpec::manual(&format!("{kind:?}-{index}"), run_seconds)
        };
        Self { kind, spec }
    }

    fn start_step(&self, service: &mut SimulatedService) {
        if self.kind == HeavyKind::Deleted {
            service.delete_indexer(&self.spec.name);
            service.add_indexer(self.spec.clone());
        }
        if self.kind != HeavyKind::Unreadable {
            service.run_now(&self.spec.name);
        }
    }
}

/// Returns whether the service is reported at risk.
fn assert_no_reassurance(harness: &PollerHarness, context: &str) -> bool {
    let now = harness.service.now();
    let options = ServiceOptions::default();
    let view = ServiceView::new(&harness.name, &options, &harness.state, now);
    let report = serde_json::to_value(ServiceReport::new(view, harness.polling.detail)).unwrap();
    assert_ne!(
        report["verdict"], "on_track",
        "{context} at {now}: {report}"
    );

    let snapshot = &harness.state.snapshot;
    let forecast = harness.state.get_forecast(now);
    let plan = compute_plan(snapshot, forecast, now, &create_target());
    assert_ne!(
        plan.verdict,
        PlanVerdict::Fits,
        "{context} at {now}: {plan:?}"
    );
    if let Some(mitigation) = compute_mitigation(snapshot, forecast, now, &create_target()) {
        assert_ne!(mitigation.verdict, TodayVerdict::Safe, "{context} at {now}");
    }
    report["verdict"] == "at_risk"
}

#[test]
fn outputs_never_say_on_track_while_total_grows_towards_exhaustion() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        // 1.4 to 2.4 times the quota, which exhausts it by 17:00.
        let run_seconds = (1.4 + rng.f64()) * STEP_SECONDS / HEAVY_COUNT as f64;
        let kinds = [
            HeavyKind::Unreadable,
            HeavyKind::Deleted,
            HeavyKind::Disabled,
        ];
        let heavy: Vec<_> = (0..HEAVY_COUNT)
            .map(|index| {
                // Half of the fleets have one kind, and half a mixture.
                let kind = if seed % 2 == 0 {
                    kinds[seed as usize % 3]
                } else {
                    kinds[rng.usize(..3)]
                };
                HeavyIndexer::new(kind, index, run_seconds)
            })
            .collect();
        let light = FleetSpec {
            load: 0.05,
            ..FleetSpec::new(seed, rng.usize(2..16), WorkloadMix::ALL[rng.usize(..4)])
        };
        let specs = light
            .build_specs(DAY)
            .into_iter()
            .chain(heavy.iter().map(|indexer| indexer.spec.clone()));
        let options = SimulatorOptions {
            keeps_deleted_time: true,
            ..SimulatorOptions::random(seed)
        };
        let mut service = SimulatedService::new(options, seed, time_at_hour(0.0), specs);
        for _ in 0..rng.usize(6..36) {
            heavy
                .iter()
                .for_each(|indexer| indexer.start_step(&mut service));
            service.advance(STEP_SECONDS);
        }

        let mut harness = PollerHarness::new(service);
        harness.reader = rng.bool();
        let failing_since = harness.service.now() + rng.choice([0.0, 0.5 * HOUR]).unwrap();
        harness.response_hook = Some(Box::new(move |request, time, response| {
            if time >= failing_since
                && matches!(request, Request::Status(name) if name.starts_with("Unreadable"))
            {
                response.result = Err(RequestError::new(ErrorKind::ServerError, "HTTP 500"));
            }
        }));
        let context = format!("seed {seed}, Reader role {}", harness.reader);
        let mut is_at_risk = false;
        for _ in 0..8 {
            heavy
                .iter()
                .for_each(|indexer| indexer.start_step(&mut harness.service));
            for _ in 0..2 {
                harness.run_for(STEP_SECONDS / 2.0);
                is_at_risk = assert_no_reassurance(&harness, &context);
            }
        }
        assert!(is_at_risk, "{context}");
    }
}
