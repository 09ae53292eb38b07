//! Days of mixed faults in virtual time, with the invariants of docs/metrics.md checked after every step.
//!
//! `CHAOS_SEEDS=100..300 cargo test under_random_faults` runs other seeds. Rule 9 concerns HTTP, so `azure/faults.rs` checks it.

mod fault;
mod invariant_checker;
mod process;
mod regressions;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use azure_search_exporter::config::Priority;
use azure_search_exporter::control::{GuardRecord, decide_guard_actions};
use azure_search_exporter::simulator::{
    FleetSpec, IndexerSpec, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;
use fault::{Fault, split_list_into_pages};
use invariant_checker::InvariantChecker;

use test_support::fixtures::time_at_hour;
use test_support::plans::{create_target_with_policies, set_schedule};
use test_support::poller_harness::PollerHarness;
use test_support::scrape::Scrape;

const SIMULATED_DAYS: f64 = 3.0;
const PROTECTED_INDEXER: &str = "tenant-0000";

struct ChaosTest {
    harness: PollerHarness,
    rng: Rng,
    list_changed_at: Time,
    guard_records: Vec<GuardRecord>,
    faults: Rc<RefCell<Vec<Fault>>>,
    checker: Rc<RefCell<InvariantChecker>>,
}

impl ChaosTest {
    /// Attaches fault injection and a new checker to a harness that has not polled yet.
    fn new(mut harness: PollerHarness, mut rng: Rng) -> Self {
        let faults = Rc::<RefCell<Vec<Fault>>>::default();
        let checker = Rc::<RefCell<InvariantChecker>>::default();
        let hook_faults = faults.clone();
        let hook_checker = checker.clone();
        let mut hook_rng = rng.fork();
        harness.response_hook = Some(Box::new(move |request, sent_at, outcome| {
            split_list_into_pages(request, outcome);
            for fault in hook_faults.borrow().iter() {
                fault.inject_into_response(request, outcome, &mut hook_rng);
            }
            hook_checker
                .borrow_mut()
                .record_request(request, sent_at, outcome);
        }));
        Self {
            harness,
            rng,
            list_changed_at: Time::EPOCH,
            guard_records: Vec::new(),
            faults,
            checker,
        }
    }

    /// Simulates a process restart, at times just before the reset, with or without the stored state.
    fn restart_poller(mut self) -> Self {
        let mut service = self.harness.service;
        if self.rng.u8(..3) == 0 {
            service.advance_to((service.now() + 1.0).floor(DAY) + DAY - 1.0);
        }
        let mut harness = PollerHarness::new(service);
        harness.reader = self.harness.reader;
        if self.rng.bool() {
            harness
                .state
                .merge_stored_history(&self.harness.state.history);
            harness.restore_indexers(self.harness.state.snapshot.indexers);
        }
        Self::new(harness, self.rng)
    }

    fn scrape_and_check(&mut self) -> Scrape {
        let scrape = Scrape::parse(self.harness.render_exposition());
        self.checker
            .borrow_mut()
            .check_scrape(&self.harness, &scrape);
        scrape
    }

    /// Runs for `seconds` with random indexer changes and `budget` requests, and calls `check` on each scrape.
    fn simulate_activity(&mut self, seconds: f64, mut check: impl FnMut(&PollerHarness, &Scrape)) {
        let end = self.harness.service.now() + seconds;
        while self.harness.service.now() < end {
            let step = sample_log_uniform(&mut self.rng, 5.0, 20.0 * MINUTE);
            self.harness
                .run_until(end.min(self.harness.service.now() + step));
            let scrape = self.scrape_and_check();
            check(&self.harness, &scrape);
            self.run_guard(&scrape);
            let name = self.choose_indexer_name();
            let service = &mut self.harness.service;
            let count = service.indexers().len();
            match self.rng.u8(..100) {
                0..2 if count > 4 => service.delete_indexer(&name),
                2..4 if count < 8 => {
                    service.add_indexer(IndexerSpec::scheduled(
                        &format!("new-{}", self.rng.u64(..)),
                        HOUR,
                        30.0,
                    ));
                }
                4 => service.reset_indexer(&name),
                5..10 => service.run_now(&name),
                10..20 => _ = self.harness.refresh(),
                _ => {}
            }
            if self.harness.service.indexers().len() != count {
                self.list_changed_at = self.harness.service.now();
            }
        }
    }

    /// Applies the postponements that the guard derives from the poller's state, and checks them.
    fn run_guard(&mut self, scrape: &Scrape) {
        let now = self.harness.clock();
        self.guard_records
            .retain(|record| record.postponement.postponed_time.floor(DAY) == now.floor(DAY));
        let mut target = create_target_with_policies(&[(PROTECTED_INDEXER, Priority::High, None)]);
        target.options.guard.max_priority = Priority::Normal;
        let Ok(decision) =
            decide_guard_actions(&self.harness.state, &target, &self.guard_records, now)
        else {
            return;
        };
        let remaining = scrape.get_value("service_runtime_remaining_seconds");
        assert!(
            scrape.is_up() && remaining.is_some(),
            "the guard acts on stale data"
        );
        for change in &decision.postpone {
            assert_ne!(&*change.indexer, PROTECTED_INDEXER);
            if self.harness.service.find_indexer(&change.indexer).is_some() {
                let schedule = change.schedule.parse().unwrap();
                set_schedule(&mut self.harness.service, &change.indexer, schedule);
                self.guard_records
                    .extend(GuardRecord::from_change(change, now));
            }
        }
    }

    fn choose_indexer_name(&mut self) -> String {
        self.rng
            .choice(self.harness.service.indexers())
            .unwrap()
            .spec()
            .name
            .clone()
    }

    fn inject_faults(&mut self) {
        let faults: Vec<_> = (0..self.rng.u8(1..=2))
            .map(|_| Fault::choose_random(self.choose_indexer_name(), &mut self.rng))
            .collect();
        if self.rng.u8(..6) == 0 {
            let offset = sample_log_uniform(&mut self.rng, 5.0, 400.0 * DAY).round();
            self.harness.date_error = if self.rng.bool() { offset } else { -offset };
        }
        let seconds = sample_log_uniform(&mut self.rng, 20.0, 4.0 * HOUR);
        println!(
            "{}: {faults:?} and a date off by {} for {seconds:.0}s",
            self.harness.service.now(),
            self.harness.date_error
        );

        let must_stay_up = faults.len() == 1 && faults[0].keeps_service_up(&self.harness);
        *self.faults.borrow_mut() = faults;
        self.simulate_activity(seconds, |_, scrape| {
            assert!(
                !must_stay_up || scrape.is_up(),
                "rule 3: the service is down"
            )
        });
        self.faults.borrow_mut().clear();
        self.harness.date_error = 0.0;
    }

    /// Asserts recovery within two polls after the last failed response and its `Retry-After` period.
    fn assert_recovery(&mut self) {
        let last_pause_end = self.checker.borrow().last_pause_end();
        // A poll that is in flight at that time, or that the `budget` endpoint started, does not count.
        self.harness
            .run_until(last_pause_end.max(self.harness.service.now()) + 3.0);
        let expected_poll_count = self.harness.state.health.poll_count + 2;
        let deadline = self.harness.service.now() + 31.0 * MINUTE;
        while self.harness.state.health.poll_count < expected_poll_count {
            assert!(self.harness.service.now() < deadline, "polling has stopped");
            self.harness.run_for(5.0);
        }
        // Completes the status requests that the second poll triggers.
        self.harness.run_for(30.0);
        let scrape = self.scrape_and_check();
        assert!(
            scrape.is_up(),
            "no recovery: {:?}",
            self.harness.state.health
        );

        // The list is not read at every poll, and Azure may be late in starting the new window.
        let now = self.harness.service.now();
        if now - self.list_changed_at > 8.0 * MINUTE && now - now.floor(DAY) > 20.0 * MINUTE {
            assert_eq!(
                scrape.find_all("poll_failure").count(),
                0,
                "no recovery: {:?}",
                self.harness.state.health
            );
            let exported_names = scrape
                .find_all("indexer_runtime_used_seconds")
                .map(|sample| &sample.labels["indexer"]);
            let names = self
                .harness
                .service
                .indexers()
                .map(|indexer| &indexer.spec().name);
            assert_eq!(
                Vec::from_iter(exported_names),
                Vec::from_iter(names),
                "rule 4"
            );
            // Under the Reader role, the total may be unknown until the reset.
            let is_total_known =
                !self.harness.reader || scrape.get_value("service_runtime_used_seconds").is_some();
            for name in ["used_seconds", "projected_seconds"]
                .into_iter()
                .filter(|_| is_total_known)
            {
                assert!(
                    scrape
                        .get_value(&format!("service_runtime_{name}"))
                        .is_some(),
                    "no recovery of {name}"
                );
            }
        }
    }
}

fn sample_log_uniform(rng: &mut Rng, min: f64, max: f64) -> f64 {
    min * (max / min).powf(rng.f64())
}

fn run_seed(seed: u64) {
    println!("seed {seed}");
    let tier = [
        Tier::Quota(DAY / 4.0),
        Tier::Serverless(DAY / 4.0),
        Tier::NoQuota,
    ][seed as usize % 5 / 2];
    let mut rng = Rng::with_seed(seed);
    let fleet = FleetSpec {
        load: 0.6 + rng.f64(),
        ..FleetSpec::new(seed, 5, WorkloadMix::ALL[rng.usize(..4)])
    };
    let service = fleet.build_service(
        SimulatorOptions {
            tier,
            ..SimulatorOptions::random(seed)
        },
        time_at_hour(12.0),
    );

    let mut harness = PollerHarness::new(service);
    harness.reader = seed % 2 == 1;
    let mut test = ChaosTest::new(harness, rng);
    while test.harness.service.now() < time_at_hour(12.0) + SIMULATED_DAYS * DAY {
        test.assert_recovery();
        let fault_free_seconds = sample_log_uniform(&mut test.rng, MINUTE, 2.0 * HOUR);
        test.simulate_activity(fault_free_seconds, |_, scrape| {
            assert!(scrape.is_up(), "rule 3: down with no fault injected")
        });
        if test.rng.u8(..20) == 0 {
            println!("{}: a restart, for rule 7", test.harness.service.now());
            test = test.restart_poller();
        } else {
            test.inject_faults();
        }
    }
}

fn parse_seeds(default: &str) -> Range<u64> {
    let seeds = std::env::var("CHAOS_SEEDS").unwrap_or(default.into());
    let (first, end) = seeds.split_once("..").expect("CHAOS_SEEDS is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn metric_invariants_hold_under_random_faults() {
    let failed_seeds: Vec<u64> = parse_seeds("0..5")
        .filter(|&seed| std::panic::catch_unwind(|| run_seed(seed)).is_err())
        .collect();
    assert!(
        failed_seeds.is_empty(),
        "these seeds fail: {failed_seeds:?}"
    );
}
