//! Scores how well the excess finds the indexers behind a seeded incident, and its kind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use azure_search_exporter::forecast::{CauseKind, ExplainedUsage, Forecast, compute_forecast};
use azure_search_exporter::model::{BaselineBuilder, IndexerDayUsage, UsageHistory};
use azure_search_exporter::simulator::{
    FailureMode, FleetSpec, IndexerSpec, SimulatedOutcome, SimulatedService, SimulatorOptions,
    WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;
use test_support::snapshots::take_snapshot;

use crate::BacktestArguments;
use crate::report::TargetResult;

const FLEET_SIZES: [usize; 4] = [24, 100, 300, 1_000];
/// Culprits are this share of the fleet, and never among its largest tenth.
const CULPRIT_SHARE: f64 = 0.12;
const TOP_COUNT: usize = 10;
const STORED_DAY_COUNT: usize = 7;
const OUTAGE_SECONDS: f64 = 16.0 * HOUR;
const TARGET_SHARE: f64 = 0.9;
/// Each kind gets one incident for this many of `--days`.
const DAYS_PER_INCIDENT: u64 = 12;

/// A service an hour after its incident first showed.
struct Incident {
    service: SimulatedService,
    history: UsageHistory,
    culprits: BTreeSet<String>,
    /// The culprits that show the incident by now. The others have not run since.
    shown_count: usize,
}

#[derive(Clone, Copy, Default)]
struct CauseScore {
    incident_count: usize,
    correct_kind_count: usize,
    ranked_count: usize,
    excess_hit_count: usize,
    usage_hit_count: usize,
}

pub fn score_causes(arguments: &BacktestArguments) {
    println!(
        "\n{:32}{:>38}{:>26}",
        "Causes, an hour later", "no history", "a week of history"
    );
    println!(
        "{:32}{:>12}{:>13}{:>13}{:>13}{:>13}",
        "", "by usage", "by excess", "kind", "by excess", "kind"
    );
    let mut totals = [CauseScore::default(); 2];
    for &kind in CauseKind::ALL {
        let mut scores = [CauseScore::default(); 2];
        for seed in arguments.list_seeds(arguments.days.div_ceil(DAYS_PER_INCIDENT)) {
            let incident = Incident::simulate_kind(kind, seed);
            let snapshot = take_snapshot(&incident.service);
            for (index, history) in [&UsageHistory::default(), &incident.history]
                .into_iter()
                .enumerate()
            {
                let forecast = compute_forecast(
                    &snapshot,
                    history,
                    incident.service.now(),
                    arguments.risk_threshold,
                )
                .expect("a full read gives a forecast");
                scores[index].add_incident(&incident, kind, &forecast);
                totals[index].add_incident(&incident, kind, &forecast);
            }
        }
        print_row(kind.label(), scores);
    }
    print_row("all", totals);
    print_ordinary_days(arguments);
    for (name, score) in ["no history", "a week of history"].into_iter().zip(totals) {
        let is_met = |count: usize, total: usize| {
            TargetResult::from(count as f64 >= TARGET_SHARE * total as f64)
        };
        println!(
            "  targets with {name}, 90% of {} incidents: culprits {}; kind {}",
            score.incident_count,
            is_met(score.excess_hit_count, score.ranked_count),
            is_met(score.correct_kind_count, score.incident_count)
        );
    }
}

/// Prints how often a cause is stated on a day without any incident.
fn print_ordinary_days(arguments: &BacktestArguments) {
    let mut stated_count = 0;
    let seeds = arguments.list_seeds(arguments.days.div_ceil(DAYS_PER_INCIDENT) * 2);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let now = Time::from_unix_seconds(1_800_000_000.0 + rng.f64() * DAY);
        let service =
            sample_fleet(seed, &mut rng).build_service(SimulatorOptions::random(seed), now);
        let forecast = compute_forecast(
            &take_snapshot(&service),
            &UsageHistory::default(),
            now,
            arguments.risk_threshold,
        );
        stated_count += usize::from(forecast.as_ref().and_then(find_main_kind).is_some());
    }
    println!(
        "  ordinary days with a stated cause: {stated_count} of {}",
        seeds.count()
    );
}

fn sample_fleet(seed: u64, rng: &mut Rng) -> FleetSpec {
    let size = FLEET_SIZES[seed as usize % FLEET_SIZES.len()];
    FleetSpec {
        load: 0.6,
        ..FleetSpec::new(
            seed,
            size,
            WorkloadMix::ALL[rng.usize(..WorkloadMix::ALL.len())],
        )
    }
}

fn find_main_kind(forecast: &Forecast) -> Option<CauseKind> {
    let usage = ExplainedUsage {
        indexers: &forecast.indexers,
        unattributed: forecast.unattributed,
        projected_seconds: forecast.projected,
        shortfall_seconds: None,
    };
    Some(usage.explain_excess(|_| None).causes.first()?.kind)
}

fn print_row(name: &str, [cold, warm]: [CauseScore; 2]) {
    let format_share = |count: usize, total: usize| match total {
        0 => "-".into(),
        _ => format!("{:.1}%", 100.0 * count as f64 / total as f64),
    };
    print!(
        "  {name:30}{:>12}",
        format_share(cold.usage_hit_count, cold.ranked_count)
    );
    for score in [cold, warm] {
        let hits = format_share(score.excess_hit_count, score.ranked_count);
        print!(
            "{hits:>13}{:>13}",
            format_share(score.correct_kind_count, score.incident_count)
        );
    }
    println!();
}

impl CauseScore {
    fn add_incident(&mut self, incident: &Incident, kind: CauseKind, forecast: &Forecast) {
        let main_kind = find_main_kind(forecast);
        let top_count = incident.shown_count.min(TOP_COUNT);
        let count_hits = |mut ranking: Vec<(f64, &str)>| {
            ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
            let top = ranking.iter().take(top_count);
            top.filter(|&&(seconds, name)| seconds > 0.0 && incident.culprits.contains(name))
                .count()
        };
        let indexers = forecast.indexers.iter();
        let get_used_seconds = |name| {
            incident
                .service
                .get_indexer_used_seconds(name)
                .unwrap_or(0.0)
        };
        self.incident_count += 1;
        self.correct_kind_count += usize::from(main_kind == Some(kind));
        self.ranked_count += top_count;
        self.excess_hit_count += count_hits(
            indexers
                .clone()
                .map(|indexer| (indexer.excess_seconds, &*indexer.name))
                .collect(),
        );
        self.usage_hit_count += count_hits(
            indexers
                .map(|indexer| (get_used_seconds(&indexer.name), &*indexer.name))
                .collect(),
        );
    }
}

impl Incident {
    fn simulate_kind(kind: CauseKind, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ kind as u64);
        let mut specs = sample_fleet(seed, &mut rng).build_specs(DAY);
        let size = specs.len();
        specs.sort_by(|a, b| b.seconds_per_day().total_cmp(&a.seconds_per_day()));
        // A schedule can only be tightened, and documents only pile up, where there is a schedule.
        let needs_schedule = matches!(kind, CauseKind::TighterSchedule | CauseKind::Backlog);
        let candidates = specs.iter_mut().skip(size.div_ceil(10)).filter(|spec| {
            !needs_schedule
                || spec.schedule.is_some_and(|schedule| {
                    (15.0 * MINUTE..=6.0 * HOUR).contains(&schedule.interval)
                })
        });
        let shares_skillset = rng.bool();
        let mut culprit_specs = Vec::new();
        for spec in rng.choose_multiple(candidates, (CULPRIT_SHARE * size as f64).ceil() as usize) {
            if shares_skillset {
                spec.skillset = Some("shared".into());
            }
            culprit_specs.push(spec.clone());
        }

        let midnight = Time::from_unix_seconds(1_800_000_000.0).floor(DAY);
        let options = SimulatorOptions {
            keeps_deleted_time: true,
            ..SimulatorOptions::random(rng.u64(..))
        };
        let mut service = SimulatedService::new(
            options,
            seed,
            midnight - STORED_DAY_COUNT as f64 * DAY,
            specs,
        );
        let has_outage = kind == CauseKind::Backlog;
        let history = simulate_stored_days(
            &mut service,
            midnight,
            if has_outage { &culprit_specs } else { &[] },
        );
        service.disable_quota_enforcement();
        service.advance_to(
            midnight
                + if has_outage {
                    10.0 * MINUTE
                } else {
                    (1.0 + 17.0 * rng.f64()) * HOUR
                },
        );
        let culprits = culprit_specs
            .iter()
            .map(|spec| start_incident(&mut service, kind, spec, &mut rng))
            .collect();
        let shown_count = wait_until_shown(&mut service, kind, &culprits);
        Self {
            service,
            history,
            culprits,
            shown_count,
        }
    }
}

/// Advances `service` to `midnight`, and returns the baselines that the store would have. The runs of
/// `failing` fail during the last `OUTAGE_SECONDS`.
fn simulate_stored_days(
    service: &mut SimulatedService,
    midnight: Time,
    failing: &[IndexerSpec],
) -> UsageHistory {
    let mut builder = BaselineBuilder::new(midnight);
    service.drain_finished();
    while service.now() < midnight {
        let start = service.now();
        service.advance(DAY - OUTAGE_SECONDS);
        for spec in failing.iter().filter(|_| start + DAY == midnight) {
            service.set_failure(&spec.name, Some(FailureMode::Immediate));
        }
        service.advance(OUTAGE_SECONDS);
        let mut rows = BTreeMap::<Arc<str>, IndexerDayUsage>::new();
        for finished in service.drain_finished() {
            let row = rows.entry(finished.indexer.into()).or_default();
            row.used_seconds += finished.run.end.map_or(0.0, |end| end - finished.run.start) as f32;
            row.run_count += 1.0;
            row.item_count += finished.run.item_count as f32;
        }
        builder.add_day(start, rows, 0.0);
    }
    UsageHistory {
        indexer_baselines: Arc::new(builder.build()),
        ..UsageHistory::default()
    }
}

/// Returns the name of the culprit.
fn start_incident(
    service: &mut SimulatedService,
    kind: CauseKind,
    spec: &IndexerSpec,
    rng: &mut Rng,
) -> String {
    let factor = 4.0 + 4.0 * rng.f64();
    match kind {
        CauseKind::MoreDocuments => service.edit_indexer(&spec.name, |spec| {
            spec.documents_per_day *= factor;
            spec.documents_per_trigger *= factor;
        }),
        CauseKind::SlowerDocuments => {
            service.edit_indexer(&spec.name, |spec| spec.slowdown = factor)
        }
        CauseKind::Reindex => {
            service.reset_indexer(&spec.name);
            service.run_now(&spec.name);
        }
        CauseKind::TighterSchedule => service.edit_indexer(&spec.name, |spec| {
            if let Some(schedule) = &mut spec.schedule {
                schedule.interval = (schedule.interval / 12.0).max(5.0 * MINUTE);
            }
        }),
        CauseKind::Backlog => service.set_failure(&spec.name, None),
        CauseKind::NewIndexers | CauseKind::Unattributed => {
            let name = format!("new-{}", spec.name);
            service.add_indexer(IndexerSpec {
                name: name.clone(),
                ..spec.clone()
            });
            service.run_now(&name);
            return name;
        }
    }
    spec.name.clone()
}

/// Advances `service` to an hour after the first affected run ends, or after the incident if that is
/// visible at once. Returns the number of culprits that show it.
fn wait_until_shown(
    service: &mut SimulatedService,
    kind: CauseKind,
    culprits: &BTreeSet<String>,
) -> usize {
    if !matches!(
        kind,
        CauseKind::MoreDocuments | CauseKind::SlowerDocuments | CauseKind::Backlog
    ) {
        service.advance(HOUR);
        if kind != CauseKind::Unattributed {
            return culprits.len();
        }
        culprits
            .iter()
            .for_each(|name| service.delete_indexer(name));
        return 0;
    }
    let start = service.now();
    let mut deadline = start.floor(DAY) + 23.5 * HOUR;
    let mut shown = BTreeSet::new();
    while service.now() < deadline {
        service.advance(MINUTE);
        for finished in service.drain_finished() {
            // The next scheduled run gets only part of an increase in documents.
            let schedule = service
                .find_indexer(&finished.indexer)
                .and_then(|indexer| indexer.spec().schedule);
            let delay = schedule
                .filter(|_| kind == CauseKind::MoreDocuments)
                .map_or(0.0, |schedule| schedule.interval);
            if finished.run.start >= start + delay
                && finished.run.outcome == SimulatedOutcome::Success
                && culprits.contains(&finished.indexer)
            {
                deadline = deadline.min(service.now() + HOUR);
                shown.insert(finished.indexer);
            }
        }
    }
    shown.len()
}
