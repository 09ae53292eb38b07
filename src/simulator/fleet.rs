//! Seeded fleets of indexers.

use fastrand::Rng;

use super::random::{sample_lognormal, sample_uniform};
use super::{
    FailureMode, IndexerSpec, LoadProfile, SimulatedSchedule, SimulatedService, SimulatorOptions,
};
use crate::time::{DAY, HOUR, MINUTE, Time};

const SKILLSETS: [Option<&str>; 5] = [
    Some("split-and-embed"),
    Some("split-and-embed"),
    Some("ocr-and-embed"),
    Some("entities"),
    None,
];
/// Intervals in minutes, with their probabilities. The mean is about 32 runs per indexer per day.
const INTERVALS: [(f64, f64); 8] = [
    (5.0, 0.025),
    (15.0, 0.08),
    (30.0, 0.15),
    (60.0, 0.32),
    (120.0, 0.14),
    (360.0, 0.11),
    (720.0, 0.05),
    (1440.0, 0.125),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadMix {
    /// Documents arrive evenly.
    Steady,
    /// Most of the work is in daily runs within a few hours, which may be any hours of the UTC day.
    NightlyBatch,
    /// Documents arrive mostly within nine hours.
    OfficeHours,
    /// Like `OfficeHours`, with most indexers run on demand.
    OnDemand,
}

impl WorkloadMix {
    pub const ALL: [Self; 4] = [
        Self::Steady,
        Self::NightlyBatch,
        Self::OfficeHours,
        Self::OnDemand,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct FleetSpec {
    pub seed: u64,
    pub indexer_count: usize,
    pub mix: WorkloadMix,
    /// The share of indexers that have no schedule.
    pub on_demand_share: f64,
    /// Mean daily usage as a share of the limit, or of 24 hours if the tier has none. A fleet of
    /// one or two indexers may use less, because the runs of one indexer cannot overlap.
    pub load: f64,
    /// Whether every schedule starts on the hour, rather than at a random time.
    pub on_the_hour: bool,
    /// The maximum share of a run's duration that is fixed rather than per document.
    pub fixed_cost_share: f64,
}

impl FleetSpec {
    /// At 70% load with random start times. Only [`WorkloadMix::OnDemand`] has unscheduled indexers.
    pub fn new(seed: u64, indexer_count: usize, mix: WorkloadMix) -> Self {
        let on_demand_share = if mix == WorkloadMix::OnDemand {
            0.6
        } else {
            0.0
        };
        Self {
            seed,
            indexer_count,
            mix,
            on_demand_share,
            load: 0.7,
            on_the_hour: false,
            fixed_cost_share: 0.35,
        }
    }

    pub fn build_service(&self, options: SimulatorOptions, start: Time) -> SimulatedService {
        let specs = self.build_specs(options.tier.limit().unwrap_or(DAY));
        SimulatedService::new(options, self.seed, start, specs)
    }

    /// Builds indexers named from `tenant-0000`, which use `load * limit` seconds per day in total.
    pub fn build_specs(&self, limit: f64) -> Vec<IndexerSpec> {
        let mut rng = Rng::with_seed(self.seed ^ 0x5eed_f1ee);
        let peak_start_hour = rng.usize(..24);
        let mut specs: Vec<_> = (0..self.indexer_count)
            .map(|index| self.sample_base_spec(index, peak_start_hour, &mut rng))
            .collect();
        let weights: Vec<_> = specs
            .iter()
            .map(|spec| self.sample_weight(spec, &mut rng))
            .collect();
        let costs = allocate_costs(self.load * limit, &weights, &specs);
        for (spec, cost) in specs.iter_mut().zip(costs) {
            let fixed_seconds = (self.fixed_cost_share * sample_uniform(&mut rng, 0.4, 1.0) * cost
                / spec.runs_per_day())
            .min(MINUTE);
            let documents =
                (cost - fixed_seconds * spec.runs_per_day()) / spec.seconds_per_document;
            spec.fixed_seconds = fixed_seconds;
            spec.corpus_size = documents * sample_uniform(&mut rng, 2.0, 10.0);
            match spec.schedule {
                Some(_) => spec.documents_per_day = documents,
                None => spec.documents_per_trigger = documents / spec.triggers_per_day,
            }
        }
        specs
    }

    /// Samples every field that does not depend on the daily cost.
    fn sample_base_spec(&self, index: usize, peak_start_hour: usize, rng: &mut Rng) -> IndexerSpec {
        let skillset = SKILLSETS[rng.usize(..SKILLSETS.len())];
        let mut spec = IndexerSpec {
            skillset: skillset.map(String::from),
            max_start_delay: sample_uniform(rng, 2.0, 40.0),
            seconds_per_document: if skillset.is_some() { 2.0 } else { 0.2 }
                * sample_lognormal(rng, 0.5),
            duration_sigma: sample_uniform(rng, 0.1, 0.3),
            arrival_sigma: sample_uniform(rng, 0.2, 0.7),
            failure: (rng.f64() < 0.1).then_some(FailureMode::MidRun(0.02)),
            ..IndexerSpec::manual(&format!("tenant-{index:04}"), 0.0)
        };
        if matches!(self.mix, WorkloadMix::OfficeHours | WorkloadMix::OnDemand) {
            spec.load_profile = LoadProfile::with_peak(
                peak_start_hour + rng.usize(..3),
                9,
                sample_uniform(rng, 3.0, 10.0),
            );
        }
        // Assigned at regular indices, so that a small fleet also has `on_demand_share`.
        let count_unscheduled = |count: usize| (count as f64 * self.on_demand_share).round();
        if count_unscheduled(index + 1) > count_unscheduled(index) {
            spec.triggers_per_day = 1.0 + 7.0 * sample_lognormal(rng, 0.8);
            return spec;
        }
        let (interval, offset) =
            if self.mix == WorkloadMix::NightlyBatch && index > 0 && rng.f64() < 0.6 {
                (DAY, (peak_start_hour as f64 + 4.0 * rng.f64()) * HOUR)
            } else {
                // The first three are hourly, so that the smallest fleets can reach `load`.
                let interval = if index < 3 {
                    HOUR
                } else {
                    sample_interval(rng)
                };
                (interval, rng.f64() * DAY)
            };
        let step = if self.on_the_hour { HOUR } else { 1.0 };
        spec.schedule = Some(SimulatedSchedule::every(
            interval,
            (offset / step).floor() * step,
        ));
        spec
    }

    /// Samples a relative daily cost. It is lognormal, so a few tenants are much larger than most.
    fn sample_weight(&self, spec: &IndexerSpec, rng: &mut Rng) -> f64 {
        let is_batch = self.mix == WorkloadMix::NightlyBatch && spec.runs_per_day() <= 1.0;
        let mean_weight = if is_batch {
            5.0
        } else {
            spec.runs_per_day().powf(0.4)
        };
        sample_lognormal(rng, 0.9) * mean_weight
    }
}

fn sample_interval(rng: &mut Rng) -> f64 {
    let mut remainder = rng.f64();
    for (minutes, probability) in INTERVALS {
        remainder -= probability;
        if remainder < 0.0 {
            return minutes * MINUTE;
        }
    }
    DAY
}

/// Divides `total` seconds in proportion to `weights`, capped at the runtime that each indexer's
/// runs can reach.
fn allocate_costs(total: f64, weights: &[f64], specs: &[IndexerSpec]) -> Vec<f64> {
    let compute_capacity = |spec: &IndexerSpec| {
        let max_duty_cycle = if spec.schedule.is_some() { 0.9 } else { 0.1 };
        (spec.runs_per_day() * HOUR).min(max_duty_cycle * DAY)
    };
    let scale_costs = |scale: f64| {
        weights
            .iter()
            .zip(specs)
            .map(move |(weight, spec)| (weight * scale).min(compute_capacity(spec)))
    };
    let mut scale = total / weights.iter().sum::<f64>();
    for _ in 0..50 {
        scale *= total / scale_costs(scale).sum::<f64>().max(1e-9);
    }
    scale_costs(scale).collect()
}
