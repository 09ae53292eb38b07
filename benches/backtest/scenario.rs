//! A fleet, the days on which it is scored, and the events that change its workload.

use azure_search_exporter::simulator::{
    ChargingMode, FleetSpec, IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
    WorkloadMix, sample_lognormal,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;
use test_support::traces::{TRACE_LIMIT, Trace};

/// The distribution that fleets are sampled from.
#[derive(Clone, Copy)]
pub struct Workload {
    pub fleet_sizes: &'static [usize],
    /// Applied to each indexer. It must preserve the mean daily cost.
    pub edit_spec: fn(&mut IndexerSpec),
    /// Applied after the undocumented behaviours have been sampled.
    pub edit_options: fn(&mut SimulatorOptions),
    pub has_incidents: bool,
}

impl Workload {
    pub const STANDARD: Self = Self {
        fleet_sizes: &[12, 30, 100, 300, 1_000],
        edit_spec: |_| {},
        edit_options: |_| {},
        has_incidents: true,
    };
}

#[derive(Clone, Debug)]
pub enum WorkloadEvent {
    /// Sets the day's document volume, as a factor for each indexer.
    VolumeChange(Vec<f64>),
    SkillSlowdown {
        skillset: Option<String>,
        factor: f64,
    },
    Reindex {
        name: String,
        seconds: f64,
    },
    NewTenant(Box<IndexerSpec>),
    RemovedTenant(String),
    ScheduleChange {
        name: String,
        schedule: SimulatedSchedule,
    },
}

/// Days that a forecaster with history observes before the first scored day.
const HISTORY_DAY_COUNT: usize = 28;
/// Scored days of each simulated fleet that has history.
pub const SCORED_DAYS_AFTER_HISTORY: usize = 14;
const MAX_SCORED_TRACE_DAYS: usize = 56;
/// The probability of each of the two incidents that a scored day can have.
const INCIDENT_PROBABILITIES: [f64; 2] = [0.6, 0.25];

pub struct Scenario {
    /// 00:00 of the first scored day.
    pub start: Time,
    pub day_count: usize,
    /// Days before `start` that a forecaster may observe.
    pub history_day_count: usize,
    pub limit: f64,
    pub options: SimulatorOptions,
    pub specs: Vec<IndexerSpec>,
    /// Sorted by time.
    pub events: Vec<(Time, WorkloadEvent)>,
    seed: u64,
}

impl Scenario {
    /// Samples a fleet and one scored day, with no history.
    pub fn sample_day(seed: u64, workload: Workload, charging: ChargingMode) -> Self {
        let (mut scenario, mut rng) = Self::sample_fleet(seed, workload, charging);
        let start = scenario.start;
        for midnight in [start - 2.0 * DAY, start - DAY, start] {
            scenario.add_volume_change(midnight, &mut rng);
        }
        if workload.has_incidents {
            // The previous day has fewer incidents, because new tenants and schedules persist and
            // would increase the load.
            scenario.add_incidents(start - DAY, &INCIDENT_PROBABILITIES[1..], &mut rng);
            scenario.add_incidents(start, &INCIDENT_PROBABILITIES, &mut rng);
        }
        scenario.events.sort_by_key(|(time, _)| *time);
        scenario
    }

    /// Samples a fleet and consecutive days like that of [`Self::sample_day`], after four weeks of
    /// such days.
    pub fn sample_weeks(seed: u64, workload: Workload, charging: ChargingMode) -> Self {
        let (mut scenario, mut rng) = Self::sample_fleet(seed, workload, charging);
        scenario.history_day_count = HISTORY_DAY_COUNT;
        scenario.day_count = SCORED_DAYS_AFTER_HISTORY;
        for index in 0..HISTORY_DAY_COUNT + SCORED_DAYS_AFTER_HISTORY {
            let midnight = scenario.start + (index as f64 - HISTORY_DAY_COUNT as f64) * DAY;
            scenario.add_volume_change(midnight, &mut rng);
            if workload.has_incidents {
                scenario.add_incidents(midnight, &INCIDENT_PROBABILITIES, &mut rng);
            }
        }
        scenario.events.sort_by_key(|(time, _)| *time);
        scenario
    }

    /// Scores up to eight weeks of `trace`, after its first four.
    pub fn from_trace(trace: &Trace, seed: u64) -> Self {
        Self {
            start: Trace::start() + HISTORY_DAY_COUNT as f64 * DAY,
            day_count: trace
                .day_count()
                .saturating_sub(HISTORY_DAY_COUNT)
                .min(MAX_SCORED_TRACE_DAYS),
            history_day_count: HISTORY_DAY_COUNT,
            limit: TRACE_LIMIT,
            options: SimulatorOptions {
                quota_causes_back_off: false,
                ..SimulatorOptions::with_limit(TRACE_LIMIT)
            },
            specs: trace.build_specs(seed),
            events: Vec::new(),
            seed,
        }
    }

    /// Like [`Self::from_trace`], with an incident on one day in four.
    pub fn from_trace_with_incidents(trace: &Trace, seed: u64) -> Self {
        const SKILLSET_COUNT: usize = 3;
        let mut scenario = Self::from_trace(trace, seed);
        for (index, spec) in scenario.specs.iter_mut().enumerate() {
            spec.skillset = Some(format!("skillset-{}", index % SKILLSET_COUNT));
            spec.corpus_size = 6.0 * spec.documents_per_day;
        }
        let mut rng = Rng::with_seed(seed);
        for index in 0..HISTORY_DAY_COUNT + scenario.day_count {
            let midnight = Trace::start() + index as f64 * DAY;
            scenario.add_incidents(midnight, &INCIDENT_PROBABILITIES[1..], &mut rng);
        }
        scenario.events.sort_by_key(|(time, _)| *time);
        scenario
    }

    /// Returns a scenario with no events, and the generator for them.
    fn sample_fleet(seed: u64, workload: Workload, charging: ChargingMode) -> (Self, Rng) {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let load = 0.6 + 0.5 * rng.f64();
        let on_the_hour = rng.f64() < 0.3;
        let indexer_count = workload.fleet_sizes[rng.usize(..workload.fleet_sizes.len())];
        let fleet = FleetSpec {
            load,
            on_the_hour,
            ..FleetSpec::new(seed, indexer_count, WorkloadMix::ALL[seed as usize % 4])
        };
        let mut options = SimulatorOptions {
            charging,
            ..SimulatorOptions::random(rng.u64(..))
        };
        (workload.edit_options)(&mut options);
        let limit = options.tier.limit().expect("a backtest needs a quota");
        let mut specs = fleet.build_specs(limit);
        specs.iter_mut().for_each(workload.edit_spec);
        let scenario = Self {
            start: Time::from_unix_seconds(1_800_000_000.0).floor(DAY),
            day_count: 1,
            history_day_count: 0,
            limit,
            options,
            specs,
            events: Vec::new(),
            seed,
        };
        (scenario, rng)
    }

    pub fn iter_day_starts(&self) -> impl Iterator<Item = Time> {
        (0..self.day_count).map(|index| self.start + index as f64 * DAY)
    }

    fn add_volume_change(&mut self, time: Time, rng: &mut Rng) {
        let shared_factor = sample_lognormal(rng, 0.04);
        let factors = self
            .specs
            .iter()
            .map(|_| shared_factor * sample_lognormal(rng, 0.1))
            .collect();
        self.events
            .push((time, WorkloadEvent::VolumeChange(factors)));
    }

    fn add_incidents(&mut self, midnight: Time, probabilities: &[f64], rng: &mut Rng) {
        for &probability in probabilities {
            if rng.f64() < probability {
                self.add_incident(midnight + rng.f64() * 22.0 * HOUR, rng);
            }
        }
    }

    fn add_incident(&mut self, time: Time, rng: &mut Rng) {
        let indexer_count = self.specs.len();
        // New tenants and schedules last until the end of the next day, so the load does not grow.
        let revert_time = time.floor(DAY) + 2.0 * DAY;
        let mut events = Vec::new();
        match rng.u8(..4) {
            0 => {
                let skillset = self.specs[rng.usize(..indexer_count)].skillset.clone();
                // A third of the slowdowns end within hours, and the rest at 00:00.
                let midnight = time.floor(DAY) + DAY;
                let end = if rng.u8(..3) == 0 {
                    midnight.min(time + (2.0 + 6.0 * rng.f64()) * HOUR)
                } else {
                    midnight
                };
                self.events.push((
                    end,
                    WorkloadEvent::SkillSlowdown {
                        skillset: skillset.clone(),
                        factor: 1.0,
                    },
                ));
                events.push(WorkloadEvent::SkillSlowdown {
                    skillset,
                    factor: 1.4 + 1.1 * rng.f64(),
                });
            }
            1 => {
                for spec in rng.choose_multiple(&self.specs, rng.clone().usize(1..=3)) {
                    let seconds = self.limit / 16.0 * sample_lognormal(rng, 0.6);
                    events.push(WorkloadEvent::Reindex {
                        name: spec.name.clone(),
                        seconds,
                    });
                }
            }
            2 => {
                for index in 0..(indexer_count as f64 * (0.03 + 0.12 * rng.f64())).ceil() as usize {
                    let mut spec = self.specs[rng.usize(..indexer_count)].clone();
                    spec.name = format!("new-{:.0}-{index}", time.unix_seconds());
                    spec.corpus_size *= 0.15;
                    let removal = WorkloadEvent::RemovedTenant(spec.name.clone());
                    self.events.push((revert_time, removal));
                    events.push(WorkloadEvent::NewTenant(spec.into()));
                }
            }
            _ => {
                for spec in rng.choose_multiple(&self.specs, indexer_count.div_ceil(4)) {
                    let Some(old_schedule) = spec.schedule else {
                        continue;
                    };
                    let schedule = SimulatedSchedule {
                        interval: (old_schedule.interval / 4.0).max(5.0 * MINUTE),
                        ..old_schedule
                    };
                    let reversal = WorkloadEvent::ScheduleChange {
                        name: spec.name.clone(),
                        schedule: old_schedule,
                    };
                    self.events.push((revert_time, reversal));
                    events.push(WorkloadEvent::ScheduleChange {
                        name: spec.name.clone(),
                        schedule,
                    });
                }
            }
        }
        self.events
            .extend(events.into_iter().map(|event| (time, event)));
    }

    /// Creates the service before the first event.
    pub fn build_service(&self) -> SimulatedService {
        SimulatedService::new(
            self.options.clone(),
            self.seed,
            self.start - self.history_day_count.max(3) as f64 * DAY,
            self.specs.clone(),
        )
    }

    /// Advances `service` to `end` through `advance`, and applies the events in between.
    pub fn simulate_until(
        &self,
        service: &mut SimulatedService,
        end: Time,
        mut advance: impl FnMut(&mut SimulatedService, Time),
    ) {
        let applied_count = self
            .events
            .partition_point(|(time, _)| *time <= service.now());
        for batch in self.events[applied_count..].chunk_by(|left, right| left.0 == right.0) {
            let (time, _) = batch[0];
            if time > end {
                break;
            }
            advance(service, time);
            for (_, event) in batch {
                self.apply_event(event, service);
            }
        }
        advance(service, end);
    }

    fn apply_event(&self, event: &WorkloadEvent, service: &mut SimulatedService) {
        match event {
            WorkloadEvent::VolumeChange(factors) => {
                for (base, factor) in self.specs.iter().zip(factors) {
                    service.edit_indexer(&base.name, |spec| {
                        spec.documents_per_day = base.documents_per_day * factor;
                        spec.documents_per_trigger = base.documents_per_trigger * factor;
                    });
                }
            }
            WorkloadEvent::SkillSlowdown { skillset, factor } => {
                service.set_slowdown(*factor, |spec| spec.skillset == *skillset)
            }
            WorkloadEvent::Reindex { name, seconds } => {
                service.edit_indexer(name, |spec| {
                    spec.corpus_size = seconds / spec.seconds_per_document
                });
                service.reset_indexer(name);
                service.run_now(name);
            }
            WorkloadEvent::NewTenant(spec) => {
                service.add_indexer((**spec).clone());
                service.run_now(&spec.name);
            }
            WorkloadEvent::RemovedTenant(name) => service.delete_indexer(name),
            WorkloadEvent::ScheduleChange { name, schedule } => {
                service.reschedule_indexer(name, Some(*schedule))
            }
        }
    }
}
