//! The guard beside a plain rule, with half of the load at low priority.
//!
//! Each day is played several times from the same state at 00:00: unprotected, with each method, and with every
//! low-priority indexer postponed at once, which shows whether postponing could save the day at all.

use std::time::Duration;

use azure_search_exporter::config::{Policies, Policy, PolicyRule, Priority};
use azure_search_exporter::plan::PlanTarget;
use azure_search_exporter::simulator::{ChargingMode, SimulatedSchedule, SimulatedService};
use azure_search_exporter::time::{DAY, Time};
use test_support::guard_harness::GuardHarness;
use test_support::plans::create_target;
use test_support::snapshots::take_snapshot;
use test_support::traces::Trace;

use crate::BacktestArguments;
use crate::sampled::{HistoryMode, SampledForecaster};
use crate::scenario::{Scenario, Workload};
use crate::trial::Forecaster;

/// That of a billed service at risk. Others are polled every minute, which only helps the guard.
const POLL_INTERVAL: Duration = Duration::from_mins(5);
/// The plain rule postpones all low priority once this share of the quota is used.
const PLAIN_RULE_THRESHOLD: f64 = 0.8;
/// A day that ends below this share of the quota should be left alone.
const SAFE_SHARE: f64 = 0.95;
const WORKLOAD: Workload = Workload {
    fleet_sizes: &[12, 30, 100],
    ..Workload::STANDARD
};

#[derive(Clone, Copy, Default)]
struct MethodScore {
    protected_day_count: usize,
    touched_safe_day_count: usize,
    /// Low-priority runtime that did not run on its day, as a share of the quota, summed over the days.
    postponed_share: f64,
}

#[derive(Default)]
struct GuardScores {
    savable_day_count: usize,
    safe_day_count: usize,
    /// The least that any method could postpone, on the same scale as `postponed_share`.
    necessary_share: f64,
    guard: MethodScore,
    plain_rule: MethodScore,
}

/// One day of one scenario.
struct DayTrial<'a> {
    scenario: &'a Scenario,
    /// At 00:00.
    service: &'a SimulatedService,
    low_priority_names: &'a [String],
}

pub fn score_guard(arguments: &BacktestArguments) {
    println!("\n## The guard\n");
    println!(
        "| Workload | Charging | Savable days | Protected: guard, rule | Safe days | Touched: guard, rule | Postponed: guard, least, over the rule's |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    let traces = Trace::load_all().unwrap_or_default();
    let mut seeds = arguments.first_seed..;
    for charging in ChargingMode::ALL {
        let mut scores = GuardScores::default();
        for seed in seeds.by_ref().take(arguments.guard_fleets) {
            scores.add_scenario(
                &Scenario::sample_weeks(seed, WORKLOAD, charging),
                seed,
                arguments,
            );
        }
        scores.print_row("Simulated", charging);
    }
    for charging in ChargingMode::ALL.into_iter().filter(|_| !traces.is_empty()) {
        let mut scores = GuardScores::default();
        for (trace, seed) in traces.iter().zip(seeds.by_ref()) {
            let mut scenario = Scenario::from_trace(trace, seed);
            scenario.options.charging = charging;
            scores.add_scenario(&scenario, seed, arguments);
        }
        scores.print_row("Traces", charging);
    }
}

/// Picks scheduled indexers at random, up to half of the fleet's mean load.
fn select_low_priority_names(scenario: &Scenario, seed: u64) -> Vec<String> {
    let mut specs: Vec<_> = scenario.specs.iter().collect();
    let mut remaining_seconds = specs.iter().map(|spec| spec.seconds_per_day()).sum::<f64>() / 2.0;
    fastrand::Rng::with_seed(seed).shuffle(&mut specs);
    let mut names = Vec::new();
    for spec in specs {
        if spec.schedule.is_some() && spec.seconds_per_day() <= remaining_seconds {
            remaining_seconds -= spec.seconds_per_day();
            names.push(spec.name.clone());
        }
    }
    names
}

fn create_low_priority_target(names: &[String]) -> PlanTarget {
    let patterns = names.iter().map(|name| name.parse().unwrap()).collect();
    let policy = Policy {
        priority: Priority::Low,
        max_interval: None,
    };
    let mut target = create_target();
    target.options.policies = Policies::new(vec![PolicyRule::new(patterns, policy)]);
    target
}

impl GuardScores {
    fn add_scenario(&mut self, scenario: &Scenario, seed: u64, arguments: &BacktestArguments) {
        let low_priority_names = select_low_priority_names(scenario, seed);
        let target = create_low_priority_target(&low_priority_names);
        let mut forecaster =
            SampledForecaster::new(HistoryMode::Warm, take_snapshot, arguments.risk_threshold);
        let mut service = scenario.build_service();
        for midnight in scenario.iter_day_starts() {
            scenario.simulate_until(&mut service, midnight, |service, time| {
                forecaster.advance_service(service, time)
            });
            let mut harness = GuardHarness::new(target.clone(), POLL_INTERVAL);
            harness.state.history = forecaster.history();
            let trial = DayTrial {
                scenario,
                service: &service,
                low_priority_names: &low_priority_names,
            };
            self.add_day(&trial, harness);
        }
    }

    fn add_day(&mut self, trial: &DayTrial, mut harness: GuardHarness) {
        let limit = trial.scenario.limit;
        let unprotected = trial.play_day(|_| {});
        let demand = trial.play_day(|service| {
            if service.get_runtime().beginning == trial.service.now() {
                service.disable_quota_enforcement();
            }
        });
        let (best_case, _) = trial.play_plain_rule(0.0);
        let is_savable = unprotected.exhausted_at().is_some() && best_case.exhausted_at().is_none();
        let is_safe = demand.used_seconds() < SAFE_SHARE * limit;
        self.savable_day_count += usize::from(is_savable);
        self.safe_day_count += usize::from(is_safe);
        let low_priority_demand = trial.sum_low_priority_seconds(&demand);
        self.necessary_share +=
            (demand.used_seconds() - limit).clamp(0.0, low_priority_demand) / limit;

        let guarded = trial.play_day(|service| _ = harness.run_once(service));
        let outcomes = [
            (&mut self.guard, (guarded, !harness.records.is_empty())),
            (
                &mut self.plain_rule,
                trial.play_plain_rule(PLAIN_RULE_THRESHOLD),
            ),
        ];
        for (score, (service, has_acted)) in outcomes {
            score.protected_day_count +=
                usize::from(is_savable && service.exhausted_at().is_none());
            score.touched_safe_day_count += usize::from(is_safe && has_acted);
            score.postponed_share +=
                (low_priority_demand - trial.sum_low_priority_seconds(&service)).max(0.0) / limit;
        }
    }

    fn print_row(&self, workload: &str, charging: ChargingMode) {
        let format_percent = |count: usize, total: usize| {
            format!("{:.1}%", 100.0 * count as f64 / total.max(1) as f64)
        };
        let [protected, rule_protected] = [self.guard, self.plain_rule]
            .map(|score| format_percent(score.protected_day_count, self.savable_day_count));
        let [touched, rule_touched] = [self.guard, self.plain_rule]
            .map(|score| format_percent(score.touched_safe_day_count, self.safe_day_count));
        println!(
            "| {workload} | {charging:?} | {} | {protected}, {rule_protected} | {} | {touched}, {rule_touched} | {:.2}, {:.2} |",
            self.savable_day_count,
            self.safe_day_count,
            self.guard.postponed_share / self.plain_rule.postponed_share,
            self.necessary_share / self.plain_rule.postponed_share,
        );
    }
}

impl DayTrial<'_> {
    fn reset_time(&self) -> Time {
        self.service.now() + DAY
    }

    /// Calls `poll` once per poll interval, and returns the service in the last second of the day.
    fn play_day(&self, mut poll: impl FnMut(&mut SimulatedService)) -> SimulatedService {
        let mut service = self.service.clone();
        let end = self.reset_time() - 1.0;
        while service.now() < end {
            poll(&mut service);
            let next_poll_time = end.min(service.now() + POLL_INTERVAL.as_secs_f64());
            self.scenario.simulate_until(
                &mut service,
                next_poll_time,
                SimulatedService::advance_to,
            );
        }
        service
    }

    /// Also returns whether the rule acted.
    fn play_plain_rule(&self, threshold: f64) -> (SimulatedService, bool) {
        let mut has_acted = false;
        let service = self.play_day(|service| {
            let runtime = service.get_runtime();
            if runtime.ending == self.reset_time()
                && runtime.used >= threshold * self.scenario.limit
            {
                has_acted = true;
                self.postpone_low_priority(service);
            }
        });
        (service, has_acted)
    }

    fn postpone_low_priority(&self, service: &mut SimulatedService) {
        for name in self.low_priority_names {
            let schedule = service
                .find_indexer(name)
                .and_then(|indexer| indexer.spec().schedule);
            if let Some(schedule) = schedule.filter(|schedule| schedule.start < self.reset_time()) {
                service.reschedule_indexer(
                    name,
                    Some(SimulatedSchedule {
                        start: self.reset_time(),
                        ..schedule
                    }),
                );
            }
        }
    }

    fn sum_low_priority_seconds(&self, service: &SimulatedService) -> f64 {
        self.low_priority_names
            .iter()
            .filter_map(|name| service.get_indexer_used_seconds(name))
            .sum()
    }
}
