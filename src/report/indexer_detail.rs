//! Everything about one indexer: `status --indexer`, its page and its JSON.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::labels::{
    UNKNOWN, format_date_time, format_optional_duration, format_optional_excess, format_phrase,
};
use super::values::serialize_seconds;
use super::{ErrorReport, IndexerReport};
use crate::config::Detail;
use crate::format::{escape_control_characters, format_count, format_duration, format_table};
use crate::model::{HISTORY_LENGTH, Indexer, Run};
use crate::service::{IndexerCondition, ServiceView};
use crate::time::Time;

/// The number of runs in the text output. The page and the JSON have all.
const TEXT_RUN_COUNT: usize = 10;

#[derive(Serialize)]
pub struct IndexerDetail<'a> {
    pub service: &'a str,
    #[serde(flatten)]
    pub indexer: IndexerReport<'a>,
    /// The last success and each condition, as sentences.
    pub summary: String,
    /// The service's current errors, which can make the values here out of date.
    #[serde(rename = "problems")]
    pub errors: Vec<ErrorReport<'a>>,
    /// When the indexer's status was last read from Azure.
    pub read_time: Option<Time>,
    pub last_success_time: Option<Time>,
    #[serde(serialize_with = "serialize_seconds")]
    pub overdue_seconds: Option<f64>,
    #[serde(serialize_with = "serialize_seconds")]
    pub usual_seconds: Option<f64>,
    /// Failed items of the newest finished run.
    pub failed_item_count: Option<u32>,
    pub schedule: Option<ScheduleReport>,
    pub priority: &'static str,
    pub index: Option<&'a str>,
    pub skillset: Option<&'a str>,
    pub data_source: Option<&'a str>,
    /// Newest first.
    pub runs: Option<Vec<RunReport>>,
    #[serde(skip)]
    pub(super) now: Time,
}

#[derive(Clone, Copy, Serialize)]
pub struct ScheduleReport {
    #[serde(serialize_with = "serialize_seconds")]
    pub interval_seconds: Option<f64>,
    pub start_time: Option<Time>,
    /// `None` while the indexer is disabled.
    pub next_slot_time: Option<Time>,
}

#[derive(Serialize)]
pub struct RunReport {
    pub start_time: Time,
    pub end_time: Option<Time>,
    #[serde(serialize_with = "serialize_seconds")]
    pub duration_seconds: Option<f64>,
    pub result: &'static str,
    pub item_count: Option<u32>,
}

impl RunReport {
    fn new(view: &ServiceView, run: &Run) -> Self {
        Self {
            start_time: run.start,
            end_time: run.end(),
            duration_seconds: run.seconds(),
            result: view.classify_result(run),
            item_count: run.item_count(),
        }
    }

    pub(super) fn format_item_count(&self) -> String {
        self.item_count
            .map_or(UNKNOWN.into(), |count| count.to_string())
    }
}

impl<'a> IndexerDetail<'a> {
    /// `None` if the service has no indexer `name`, or if `include` or `exclude` hides it.
    pub fn find(view: &ServiceView<'a>, name: &str) -> Option<Self> {
        let indexer = view.find_listed_indexer(name)?;
        let definition = &indexer.definition;
        let status = indexer.status.as_ref();
        let last_success_time = view.state.find_last_success(indexer);
        let schedule = definition.schedule.map(|schedule| ScheduleReport {
            interval_seconds: Some(schedule.interval),
            start_time: schedule.start,
            next_slot_time: indexer
                .compute_slots()
                .map(|slots| slots.find_next(view.now)),
        });
        Some(Self {
            service: view.name,
            indexer: IndexerReport::new(view, indexer, Detail::Full),
            summary: summarize_indexer(view, indexer, last_success_time),
            errors: ErrorReport::collect(view)
                .filter(|error| error.operation != "status" || indexer.unreadable)
                .collect(),
            read_time: status.map(|status| status.read_at),
            last_success_time,
            overdue_seconds: indexer.compute_overdue_seconds(&view.exhaustion_periods),
            usual_seconds: view
                .find_indexer_forecast(indexer)
                .map(|forecast| forecast.usual_seconds.round()),
            failed_item_count: status.and_then(|status| status.failed_item_count),
            schedule,
            priority: view.options.get_policy(name).priority.label(),
            index: definition.index.as_deref(),
            skillset: definition.skillset.as_deref(),
            data_source: definition.data_source.as_deref(),
            runs: status.map(|status| {
                status
                    .runs
                    .iter()
                    .map(|run| RunReport::new(view, run))
                    .collect()
            }),
            now: view.now,
        })
    }

    /// The known properties as labels and printable values.
    pub(super) fn list_properties(&self) -> Vec<(&'static str, String)> {
        let interval = self.schedule.and_then(|schedule| schedule.interval_seconds);
        let schedule = match (interval, self.indexer.disabled) {
            (None, _) => "none; runs on demand".into(),
            (Some(interval), Some(true)) => {
                format!("every {}, disabled", format_duration(interval))
            }
            (Some(interval), _) => format!("every {}", format_duration(interval)),
        };
        let next_slot_time = self.schedule.and_then(|schedule| schedule.next_slot_time);
        let properties = [
            ("Schedule", Some(schedule)),
            ("Next slot", next_slot_time.map(format_date_time)),
            ("Priority", Some(self.priority.into())),
            ("Tenant", self.indexer.tenant.map(escape_control_characters)),
            (
                "Data source",
                self.data_source.map(escape_control_characters),
            ),
            ("Skillset", self.skillset.map(escape_control_characters)),
            ("Index", self.index.map(escape_control_characters)),
            ("Status read", self.read_time.map(format_date_time)),
        ];
        properties
            .into_iter()
            .filter_map(|(label, value)| Some((label, value?)))
            .collect()
    }
}

fn summarize_indexer(view: &ServiceView, indexer: &Indexer, last_success: Option<Time>) -> String {
    let Some(conditions) = view.detect_conditions(indexer) else {
        let cause = if indexer.unreadable {
            "cannot be read"
        } else {
            "has not been read yet, or has expired"
        };
        return format!("The indexer's status {cause}.");
    };
    let freshness = match last_success {
        Some(time) => format!(
            "Last succeeded {} ago, at {}.",
            format_duration((view.now - time).max(0.0)),
            format_date_time(time)
        ),
        None if indexer.iter_finished_runs().next().is_none() => "No run has finished yet.".into(),
        None => "No known run has succeeded.".into(),
    };
    let descriptions = conditions
        .iter()
        .filter_map(|condition| describe_condition(view, indexer, condition));
    std::iter::once(freshness)
        .chain(descriptions)
        .collect::<Vec<_>>()
        .join(" ")
}

fn describe_condition(
    view: &ServiceView,
    indexer: &Indexer,
    condition: IndexerCondition,
) -> Option<String> {
    Some(match condition {
        IndexerCondition::Erroring => {
            "Azure reports the status \"error\", which needs intervention.".into()
        }
        IndexerCondition::Failing => {
            let count = indexer.count_consecutive_failures(&view.exhaustion_periods)?;
            let has_older_runs = indexer.runs().len() >= HISTORY_LENGTH
                && indexer.iter_finished_runs().all(Run::is_failure);
            let bound = if has_older_runs { "At least " } else { "" };
            format!("{bound}{} in a row failed.", format_count(count, "run"))
        }
        IndexerCondition::Stuck => format!(
            "A run has been in progress since {}, longer than this tier allows.",
            format_date_time(indexer.find_active_run()?.start)
        ),
        IndexerCondition::AllItemsFailed => "Every item of the last run failed.".into(),
        IndexerCondition::Overdue => format!(
            "It is {} behind its schedule.",
            format_duration(indexer.compute_overdue_seconds(&view.exhaustion_periods)?)
        ),
        IndexerCondition::Reset => "It was reset, and no run has succeeded since.".into(),
        IndexerCondition::Postponed => {
            format!(
                "It is postponed until {}.",
                format_date_time(view.get_postponement_end(indexer)?)
            )
        }
    })
}

impl Display for IndexerDetail<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [name, service] = [self.indexer.name, self.service].map(escape_control_characters);
        write!(f, "{name} on {service}: {}", self.summary)?;
        if let Some(class) = self.indexer.error_class {
            write!(
                f,
                "\n  Last error ({}): {}",
                class.label(),
                class.description()
            )?;
        }
        for error in &self.errors {
            write!(f, "\n{error}")?;
        }
        writeln!(f)?;
        let usage = [
            (
                "Used today",
                format_optional_duration(self.indexer.used_seconds),
            ),
            (
                "Projected",
                format_optional_duration(self.indexer.projected_seconds),
            ),
            ("Usual", format_optional_duration(self.usual_seconds)),
            (
                "Excess",
                format_optional_excess(self.indexer.excess_seconds),
            ),
        ];
        for (label, value) in usage.into_iter().chain(self.list_properties()) {
            write!(f, "\n  {label:<14}{value}")?;
        }
        let runs = self.runs.as_deref().unwrap_or_default();
        if runs.is_empty() {
            return Ok(());
        }
        let rows = runs.iter().take(TEXT_RUN_COUNT).map(|run| {
            vec![
                format_date_time(run.start_time),
                format_phrase(run.result),
                format_optional_duration(run.duration_seconds),
                run.format_item_count(),
            ]
        });
        writeln!(f)?;
        for line in format_table(&["STARTED", "RESULT", "RUNTIME", "ITEMS"], 2..4, rows).lines() {
            write!(f, "\n  {line}")?;
        }
        Ok(())
    }
}
