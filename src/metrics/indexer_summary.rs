//! Per-service counts, maxima and rankings of the indexers, so that alerts need not read a series per indexer.

use std::io;

use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::encoder::{ExpositionWriter, SERVICE_LABEL};
use crate::model::{Indexer, RunOutcome};
use crate::service::{IndexerCondition, ServiceView};
use crate::time::HOUR;

/// The most indexers in each ranking of a service.
const RANKING_LENGTH: usize = 5;
/// With a longer interval in seconds, a failed indexer takes too long to fail several times.
const MAX_RETRY_INTERVAL_SECONDS: f64 = 2.0 * HOUR;
/// Excess below this many seconds is not ranked.
const MIN_EXCESS_SECONDS: f64 = 60.0;

/// The `ranking` label of `top_indexer`.
#[derive(Clone, Copy, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum RankingKind {
    UsedSeconds,
    ProjectedSeconds,
    ExcessSeconds,
    RunSeconds,
    StuckSeconds,
    ConsecutiveFailures,
    FailuresWithoutRetry,
    InError,
    FailedItems,
    OverdueSeconds,
}

/// The indexers with a positive value.
#[derive(Default)]
struct Ranking<'a> {
    indexer_count: usize,
    /// The names and values of the highest, highest first. Ties keep the order in which they were added.
    top: Vec<(&'a str, f64)>,
}

impl<'a> Ranking<'a> {
    fn add_indexer(&mut self, name: &'a str, value: f64) {
        self.indexer_count += 1;
        let index = self.top.partition_point(|&(_, other)| other >= value);
        if index < RANKING_LENGTH {
            self.top.insert(index, (name, value));
            self.top.truncate(RANKING_LENGTH);
        }
    }
}

#[derive(Default)]
struct IndexerSummary<'a> {
    enabled_count: usize,
    running_count: usize,
    overdue_count: usize,
    unhealthy_count: usize,
    rankings: [Ranking<'a>; RankingKind::COUNT],
    /// The name of each indexer with an excess, and its projected runtime divided by its usual runtime.
    spike_ratios: Vec<(&'a str, f64)>,
}

impl<'a> IndexerSummary<'a> {
    /// `None` until the initial scan is complete, and if no status is known: a count of 0 would resolve alerts.
    fn from_view(view: &ServiceView<'a>) -> Option<Self> {
        let state = view.state;
        let is_scanned = state.snapshot.initial_scan_complete && state.health.list_complete;
        let has_statuses = state.snapshot.indexers.is_empty() || state.count_read_indexers() > 0;
        if state.exceeds_auto_limit || !is_scanned || !has_statuses {
            return None;
        }
        let mut summary = Self::default();
        for indexer in view.iter_visible_indexers() {
            summary.add_usage(view, indexer);
            summary.add_active_run(view, indexer);
            if is_in_use(indexer) {
                summary.add_health(view, indexer);
            }
        }
        Some(summary)
    }

    fn rank_indexer(&mut self, kind: RankingKind, indexer: &'a Indexer, value: Option<f64>) {
        if let Some(value) = value.map(f64::round).filter(|&value| value > 0.0) {
            self.rankings[kind as usize].add_indexer(indexer.name(), value);
        }
    }

    fn count_ranked(&self, kind: RankingKind) -> f64 {
        self.rankings[kind as usize].indexer_count as f64
    }

    fn get_maximum(&self, kind: RankingKind) -> f64 {
        let top = &self.rankings[kind as usize].top;
        top.first().map_or(0.0, |&(_, value)| value)
    }

    fn add_usage(&mut self, view: &ServiceView, indexer: &'a Indexer) {
        let projected_seconds = view.get_indexer_projected_seconds(indexer);
        let excess_seconds = view
            .get_indexer_excess_seconds(indexer)
            .filter(|&seconds| seconds >= MIN_EXCESS_SECONDS);
        self.rank_indexer(
            RankingKind::UsedSeconds,
            indexer,
            indexer.get_used_seconds(view.now),
        );
        self.rank_indexer(RankingKind::ProjectedSeconds, indexer, projected_seconds);
        self.rank_indexer(RankingKind::ExcessSeconds, indexer, excess_seconds);

        if let Some((projected, excess)) = projected_seconds.zip(excess_seconds) {
            let usual_seconds = projected - excess;
            // A new indexer has no usual runtime, but rounding can leave it a second.
            if usual_seconds > 1.0 {
                let ratio = (100.0 * projected / usual_seconds).round() / 100.0;
                self.spike_ratios.push((indexer.name(), ratio));
            }
        }
    }

    fn add_active_run(&mut self, view: &ServiceView, indexer: &'a Indexer) {
        self.running_count += usize::from(indexer.is_running());
        let (Some(run), Some(status)) = (indexer.find_active_run(), &indexer.status) else {
            return;
        };
        let kind = if view.has_condition(indexer, IndexerCondition::Stuck) {
            RankingKind::StuckSeconds
        } else {
            RankingKind::RunSeconds
        };
        // The age at the last read, not now: between slow polls the run may have ended.
        self.rank_indexer(kind, indexer, Some(status.read_at - run.start));
    }

    /// Ranks the indexer under its most severe fault only, so that one cause raises one alert.
    fn add_health(&mut self, view: &ServiceView, indexer: &'a Indexer) {
        let is_in_error = view.has_condition(indexer, IndexerCondition::Erroring);
        let is_failing = view.has_condition(indexer, IndexerCondition::Failing);
        let is_overdue = view.has_condition(indexer, IndexerCondition::Overdue);
        self.enabled_count += 1;
        self.overdue_count += usize::from(is_overdue);
        self.unhealthy_count += usize::from(is_in_error || is_failing || is_overdue);

        if is_in_error {
            self.rank_indexer(RankingKind::InError, indexer, Some(1.0));
        } else if is_failing {
            let failure_count = indexer
                .count_consecutive_failures(&view.exhaustion_periods)
                .map(|count| count as f64);
            self.rank_indexer(RankingKind::ConsecutiveFailures, indexer, failure_count);
            let has_frequent_schedule = indexer
                .compute_slots()
                .is_some_and(|slots| slots.interval <= MAX_RETRY_INTERVAL_SECONDS);
            if !indexer.is_running() && (is_overdue || !has_frequent_schedule) {
                self.rank_indexer(RankingKind::FailuresWithoutRetry, indexer, failure_count);
            }
        } else {
            let overdue_seconds = indexer.compute_overdue_seconds(&view.exhaustion_periods);
            self.rank_indexer(RankingKind::OverdueSeconds, indexer, overdue_seconds);
            self.rank_indexer(
                RankingKind::FailedItems,
                indexer,
                count_lost_items(view, indexer),
            );
        }
    }
}

/// Disabling an indexer ends its alerts, unless something still runs it on demand.
fn is_in_use(indexer: &Indexer) -> bool {
    let has_run_since = |time| {
        indexer
            .find_latest_run()
            .is_some_and(|run| run.start > time)
    };
    !indexer.definition.disabled || indexer.changed_at.is_some_and(has_run_since)
}

/// The failed items of the last run, if it succeeded. A billed service is polled less often than indexers can run, so
/// there the other runs since the previous poll count too.
fn count_lost_items(view: &ServiceView, indexer: &Indexer) -> Option<f64> {
    let status = indexer.status.as_ref()?;
    let has_succeeded = indexer.iter_finished_runs().next()?.outcome() == RunOutcome::Success;
    let last_count = status.failed_item_count.filter(|_| has_succeeded);
    let is_billed = view.state.request_stats.is_billed();
    let recent_count = is_billed.then_some(status.recent_failed_item_count);
    last_count.max(recent_count).map(f64::from)
}

/// The name after `indexers_`, the help text, and the function that selects the value.
type SummaryGauge = (&'static str, &'static str, fn(&IndexerSummary) -> f64);

const GAUGES: [SummaryGauge; 12] = [
    (
        "enabled",
        "Indexers that are enabled, or have run since they were disabled.",
        |summary| summary.enabled_count as f64,
    ),
    ("running", "Indexers with a run in progress.", |summary| {
        summary.running_count as f64
    }),
    (
        "stuck",
        "Indexers whose run has outlasted the tier's time limit.",
        |summary| summary.count_ranked(RankingKind::StuckSeconds),
    ),
    (
        "in_error",
        "Enabled indexers whose status is error.",
        |summary| summary.count_ranked(RankingKind::InError),
    ),
    (
        "failing",
        "Other enabled indexers with a failed run since the last success.",
        |summary| summary.count_ranked(RankingKind::ConsecutiveFailures),
    ),
    (
        "failed_without_retry",
        "Failing indexers with no run due soon.",
        |summary| summary.count_ranked(RankingKind::FailuresWithoutRetry),
    ),
    (
        "overdue",
        "Indexers that are 30 minutes or more behind schedule.",
        |summary| summary.overdue_count as f64,
    ),
    (
        "unhealthy",
        "Indexers that are in error, failing or overdue.",
        |summary| summary.unhealthy_count as f64,
    ),
    (
        "max_consecutive_failures",
        "The most failed runs in a row among the failing indexers.",
        |summary| summary.get_maximum(RankingKind::ConsecutiveFailures),
    ),
    (
        "max_overdue_seconds",
        "The longest time since a missed slot, among the indexers that have not failed.",
        |summary| summary.get_maximum(RankingKind::OverdueSeconds),
    ),
    (
        "max_failed_items",
        "The most failed items in an indexer's last run, if it succeeded.",
        |summary| summary.get_maximum(RankingKind::FailedItems),
    ),
    (
        "max_run_seconds",
        "The age of the oldest run in progress that is not stuck.",
        |summary| summary.get_maximum(RankingKind::RunSeconds),
    ),
];

pub fn write_families(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    let summaries: Vec<_> = views
        .iter()
        .filter_map(|view| Some((view.name, IndexerSummary::from_view(view)?)))
        .collect();
    for (name, help, value) in GAUGES {
        writer.write_gauge(&format!("indexers_{name}"), help, |samples| {
            for (service, summary) in &summaries {
                samples.add(&[(SERVICE_LABEL, service)], Some(value(summary)));
            }
        })?;
    }

    let help = "The indexers with the highest values in each ranking, in that ranking's unit.";
    writer.write_gauge("top_indexer", help, |samples| {
        for (service, summary) in &summaries {
            for &kind in RankingKind::VARIANTS {
                for &(indexer, value) in &summary.rankings[kind as usize].top {
                    let labels = [
                        ("indexer", indexer),
                        ("ranking", kind.into()),
                        (SERVICE_LABEL, service),
                    ];
                    samples.add(&labels, Some(value));
                }
            }
        }
    })?;

    let help = "Projected runtime divided by usual runtime. Only for indexers with an excess.";
    writer.write_gauge("indexer_runtime_spike_ratio", help, |samples| {
        for (service, summary) in &summaries {
            for &(indexer, ratio) in &summary.spike_ratios {
                samples.add(
                    &[("indexer", indexer), (SERVICE_LABEL, service)],
                    Some(ratio),
                );
            }
        }
    })
}
