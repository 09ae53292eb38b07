//! The output of `usage`: runtime per group over whole UTC days, and how much of that period the store covers.

mod render;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use crate::config::ServiceOptions;
use crate::format::format_date;
use crate::store::{IndexerTotals, ServiceUsage, UsageTotals};
use crate::time::{DAY, Time};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum UsageGrouping {
    Tenant,
    Indexer,
    Skillset,
    Service,
}

#[derive(Clone, Copy, Debug)]
pub struct UsagePeriod {
    /// 00:00 UTC of the first day.
    pub first_day: Time,
    /// 00:00 UTC of the last day, which is included.
    pub last_day: Time,
    pub now: Time,
}

impl UsagePeriod {
    /// The part of the period that has passed.
    pub fn to_elapsed_range(self) -> Range<Time> {
        self.first_day..self.now.clamp(self.first_day, self.last_day + DAY)
    }
}

/// One service's stored usage, with its current settings.
pub struct UsageSource<'a> {
    pub name: String,
    pub options: &'a ServiceOptions,
    pub usage: ServiceUsage,
}

#[derive(Debug, Serialize)]
pub struct UsageReport {
    from: String,
    to: String,
    by: UsageGrouping,
    /// By service, then largest first, with the rows that are no group last.
    pub rows: Vec<UsageRow>,
    pub coverage: Vec<ServiceCoverage>,
}

#[derive(Debug, Serialize)]
pub struct UsageRow {
    pub service: String,
    pub name: String,
    /// Rounded to milliseconds.
    pub used_seconds: f64,
    /// `None` for unattributed usage, whose runs were never seen.
    pub run_count: Option<u64>,
    pub item_count: Option<u64>,
    pub kind: UsageRowKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UsageRowKind {
    Group,
    /// Indexers with no tenant, or no skillset.
    Ungrouped,
    /// Indexers that `include` and `exclude` hide.
    Hidden,
    Unattributed,
}

#[derive(Debug, Serialize)]
pub struct ServiceCoverage {
    pub service: String,
    /// The part of the period that has passed.
    pub period_seconds: f64,
    pub covered_seconds: f64,
    pub covered_fraction: f64,
    /// Usage in these periods is included only as far as run histories showed it afterwards.
    pub gaps: Vec<CoverageGap>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct CoverageGap {
    pub start_time: Time,
    pub end_time: Time,
}

impl UsageReport {
    pub fn new(sources: Vec<UsageSource>, period: UsagePeriod, grouping: UsageGrouping) -> Self {
        Self {
            from: format_date(period.first_day),
            to: format_date(period.last_day),
            by: grouping,
            rows: sources
                .iter()
                .flat_map(|source| build_rows(source, grouping))
                .collect(),
            coverage: sources
                .iter()
                .map(|source| compute_coverage(source, period.to_elapsed_range()))
                .collect(),
        }
    }
}

fn build_rows(source: &UsageSource, grouping: UsageGrouping) -> Vec<UsageRow> {
    let mut groups = BTreeMap::<_, UsageTotals>::new();
    for indexer in &source.usage.indexers {
        *groups
            .entry(classify_indexer(source, indexer, grouping))
            .or_default() += indexer.totals;
    }
    let create_row = |kind, name: &str, seconds: f64, totals: Option<UsageTotals>| UsageRow {
        service: source.name.clone(),
        name: name.into(),
        used_seconds: (seconds * 1e3).round() / 1e3,
        run_count: totals.map(|totals| totals.run_count),
        item_count: totals.map(|totals| totals.item_count),
        kind,
    };
    let mut rows: Vec<_> = groups
        .into_iter()
        .map(|((kind, name), totals)| create_row(kind, name, totals.used_seconds, Some(totals)))
        .collect();
    rows.sort_by(|first, second| {
        first
            .kind
            .cmp(&second.kind)
            .then(second.used_seconds.total_cmp(&first.used_seconds))
    });
    let unattributed_seconds = source.usage.unattributed_seconds;
    if unattributed_seconds > 0.0 {
        rows.push(create_row(
            UsageRowKind::Unattributed,
            "(unattributed)",
            unattributed_seconds,
            None,
        ));
    }
    rows
}

/// Returns the kind and the name of the row that `indexer` belongs to.
fn classify_indexer<'a>(
    source: &'a UsageSource,
    indexer: &'a IndexerTotals,
    grouping: UsageGrouping,
) -> (UsageRowKind, &'a str) {
    let to_row = |name: Option<&'a str>, fallback| match name {
        Some(name) => (UsageRowKind::Group, name),
        None => (UsageRowKind::Ungrouped, fallback),
    };
    match grouping {
        UsageGrouping::Service => (UsageRowKind::Group, &source.name),
        _ if !source.options.filter.includes(&indexer.name) => (UsageRowKind::Hidden, "(hidden)"),
        UsageGrouping::Indexer => (UsageRowKind::Group, &indexer.name),
        UsageGrouping::Tenant => to_row(source.options.get_tenant(&indexer.name), "(no tenant)"),
        UsageGrouping::Skillset => to_row(indexer.skillset.as_deref(), "(no skillset)"),
    }
}

fn compute_coverage(source: &UsageSource, period: Range<Time>) -> ServiceCoverage {
    let covered = &source.usage.covered_periods;
    let gap_starts = std::iter::once(period.start).chain(covered.iter().map(|covered| covered.end));
    let gap_ends = covered
        .iter()
        .map(|covered| covered.start)
        .chain([period.end]);
    let gaps: Vec<_> = gap_starts
        .zip(gap_ends)
        .filter(|(start, end)| start < end)
        .map(|(start_time, end_time)| CoverageGap {
            start_time,
            end_time,
        })
        .collect();
    let period_seconds = period.end - period.start;
    let covered_seconds = period_seconds
        - gaps
            .iter()
            .map(|gap| gap.end_time - gap.start_time)
            .sum::<f64>();
    ServiceCoverage {
        service: source.name.clone(),
        period_seconds: period_seconds.round(),
        covered_seconds: covered_seconds.round(),
        covered_fraction: if period_seconds > 0.0 {
            covered_seconds / period_seconds
        } else {
            0.0
        },
        gaps,
    }
}
