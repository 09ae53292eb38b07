//! Groups a service's excess by cause and by what the indexers share, and states it in a sentence.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::excess::CauseKind;
use super::indexer_forecast::IndexerForecast;
use super::unattributed::UnattributedUsage;
use crate::format::{format_count, format_duration};
use crate::time::MINUTE;

/// A cause is reported from this share of the projected usage, and from this many seconds.
const MIN_CAUSE_SHARE: f64 = 0.004;
const MIN_CAUSE_SECONDS: f64 = MINUTE;
/// An indexer, tenant or skillset is named if it has this share of a cause's excess.
const MIN_SCOPE_SHARE: f64 = 0.75;
/// Indexers are counted, largest first, until they explain this share of a cause's excess.
const COUNTED_SHARE: f64 = 0.99;
const TOP_INDEXER_COUNT: usize = 3;
/// The sentence leaves out further causes, and those below this fraction of the first.
const MAX_STATED_CAUSE_COUNT: usize = 3;
const MIN_STATED_RATIO: f64 = 0.15;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UsageExplanation {
    /// Largest first.
    pub causes: Vec<UsageCause>,
    /// `None` on an ordinary day that fits. Contains unescaped names.
    pub sentence: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UsageCause {
    pub kind: CauseKind,
    pub excess_seconds: f64,
    /// Includes hidden indexers.
    pub indexer_count: usize,
    /// What most of the excess belongs to.
    pub scope: Option<CauseScope>,
    /// The visible indexers with the most excess.
    pub top_indexers: Vec<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", content = "name", rename_all = "snake_case")]
pub enum CauseScope {
    Indexer(String),
    Tenant(String),
    Skillset(String),
}

/// The attributes of a visible indexer.
#[derive(Clone, Copy)]
pub struct IndexerAttributes<'a> {
    pub tenant: Option<&'a str>,
    pub skillset: Option<&'a str>,
}

/// The service's figures that an explanation refers to.
pub struct ExplainedUsage<'a> {
    pub indexers: &'a [IndexerForecast],
    pub unattributed: UnattributedUsage,
    pub projected_seconds: f64,
    /// The projected seconds beyond the quota, which may be negative. `None` if the day is on track.
    pub shortfall_seconds: Option<f64>,
}

impl ExplainedUsage<'_> {
    /// `get_attributes` returns `None` for a hidden indexer, which is counted but never named.
    pub fn explain_excess<'a>(
        &'a self,
        get_attributes: impl Fn(&'a str) -> Option<IndexerAttributes<'a>>,
    ) -> UsageExplanation {
        let min_seconds = (MIN_CAUSE_SHARE * self.projected_seconds).max(MIN_CAUSE_SECONDS);
        let mut causes: Vec<_> = CauseKind::ALL
            .iter()
            .map(|&kind| self.summarize_cause(kind, &get_attributes))
            .filter(|cause| cause.excess_seconds >= min_seconds)
            .collect();
        causes.sort_by(|a, b| b.excess_seconds.total_cmp(&a.excess_seconds));
        UsageExplanation {
            sentence: self.format_sentence(&causes),
            causes,
        }
    }

    fn summarize_cause<'a>(
        &'a self,
        kind: CauseKind,
        get_attributes: &impl Fn(&'a str) -> Option<IndexerAttributes<'a>>,
    ) -> UsageCause {
        let mut members: Vec<_> = self
            .indexers
            .iter()
            .filter(|indexer| indexer.cause == Some(kind))
            .collect();
        members.sort_by(|a, b| b.excess_seconds.total_cmp(&a.excess_seconds));
        let excess_seconds = match kind {
            CauseKind::Unattributed => self.unattributed.excess_seconds,
            _ => members.iter().map(|indexer| indexer.excess_seconds).sum(),
        };
        let mut counted_seconds = 0.0;
        members.retain(|indexer| {
            let is_needed = counted_seconds < COUNTED_SHARE * excess_seconds;
            counted_seconds += indexer.excess_seconds;
            is_needed
        });
        let visible: Vec<_> = members
            .iter()
            .filter_map(|&indexer| Some((indexer, get_attributes(&indexer.name)?)))
            .collect();
        let find_dominant =
            |get_name: fn(&'a IndexerForecast, IndexerAttributes<'a>) -> Option<&'a str>| {
                let mut seconds_by_name = BTreeMap::new();
                for &(indexer, attributes) in &visible {
                    *seconds_by_name
                        .entry(get_name(indexer, attributes))
                        .or_insert(0.0) += indexer.excess_seconds;
                }
                let (name, _) = seconds_by_name
                    .into_iter()
                    .find(|&(_, seconds)| seconds >= MIN_SCOPE_SHARE * excess_seconds)?;
                name.map(String::from)
            };
        let scope = find_dominant(|indexer, _| Some(&indexer.name))
            .map(CauseScope::Indexer)
            .or_else(|| find_dominant(|_, attributes| attributes.tenant).map(CauseScope::Tenant))
            .or_else(|| {
                find_dominant(|_, attributes| attributes.skillset).map(CauseScope::Skillset)
            });
        UsageCause {
            kind,
            excess_seconds: excess_seconds.round(),
            indexer_count: members.len(),
            scope,
            top_indexers: visible
                .iter()
                .take(TOP_INDEXER_COUNT)
                .map(|(indexer, _)| indexer.name.clone())
                .collect(),
        }
    }

    fn format_sentence(&self, causes: &[UsageCause]) -> Option<String> {
        let Some(largest) = causes.first() else {
            return self.shortfall_seconds.map(|shortfall| {
                let outcome = if shortfall > 0.0 {
                    "does not fit in"
                } else {
                    "comes close to"
                };
                format!("No indexer has changed: the usual demand {outcome} the quota.")
            });
        };
        let clauses: Vec<_> = causes
            .iter()
            .take(MAX_STATED_CAUSE_COUNT)
            .filter(|cause| cause.excess_seconds >= MIN_STATED_RATIO * largest.excess_seconds)
            .map(|cause| {
                format!(
                    "{} from {}",
                    format_duration(cause.excess_seconds),
                    cause.format_subject()
                )
            })
            .collect();
        let excess_seconds: f64 = causes.iter().map(|cause| cause.excess_seconds).sum();
        let remark = match self.shortfall_seconds {
            Some(shortfall) if shortfall > excess_seconds => {
                " The usual demand alone does not fit in the quota either."
            }
            _ => "",
        };
        Some(format!(
            "More runtime than usual: {}.{remark}",
            clauses.join("; ")
        ))
    }
}

impl UsageCause {
    /// `slower processing in 90 indexers of skillset embed`.
    fn format_subject(&self) -> String {
        let adjective = if self.kind == CauseKind::NewIndexers {
            "new "
        } else {
            ""
        };
        let count = format_count(self.indexer_count, &format!("{adjective}indexer"));
        let indexers = match &self.scope {
            Some(CauseScope::Indexer(name)) if self.indexer_count == 1 => {
                format!("{adjective}indexer {name}")
            }
            Some(CauseScope::Indexer(name)) => format!("{count}, mostly {name}"),
            Some(CauseScope::Tenant(name)) => format!("{count} of tenant {name}"),
            Some(CauseScope::Skillset(name)) => format!("{count} with skillset {name}"),
            None => count,
        };
        match self.kind {
            CauseKind::MoreDocuments => format!("more documents in {indexers}"),
            CauseKind::SlowerDocuments => format!("slower processing in {indexers}"),
            CauseKind::Reindex => format!("reindexing {indexers}"),
            CauseKind::NewIndexers => indexers,
            CauseKind::TighterSchedule => format!("a tighter schedule of {indexers}"),
            CauseKind::Backlog => format!("the backlog of rejected or failed runs in {indexers}"),
            CauseKind::Unattributed => "unreadable or deleted indexers".into(),
        }
    }
}
