//! Labels and summary rows shared by the text table and the status page.

use super::{IndexerReport, ServiceReport};
use crate::format::{format_count, format_duration};
use crate::time::{HOUR, MINUTE, Time};

/// Shown in place of an unknown value.
pub const UNKNOWN: &str = "-";

pub fn format_optional_duration(seconds: Option<f64>) -> String {
    seconds.map_or(UNKNOWN.into(), format_duration)
}

/// `+12m` or `-45s`.
pub fn format_optional_excess(seconds: Option<f64>) -> String {
    match seconds.map(f64::round) {
        None => UNKNOWN.into(),
        Some(0.0) => "0s".into(),
        Some(seconds) => format!(
            "{}{}",
            if seconds > 0.0 { '+' } else { '-' },
            format_duration(seconds.abs())
        ),
    }
}

/// The size in seconds, decimal places and name of the unit for an amount of runtime.
fn choose_runtime_unit(seconds: f64) -> (f64, usize, &'static str) {
    if seconds < 2.0 * MINUTE {
        (1.0, 0, "runtime seconds")
    } else if seconds < HOUR {
        (MINUTE, 0, "runtime minutes")
    } else {
        (HOUR, 1, "runtime hours")
    }
}

/// The number and unit of an amount of runtime. `17h 30m` would read as time on the clock.
pub fn split_runtime(seconds: f64) -> (String, &'static str) {
    let (unit_seconds, decimals, unit) = choose_runtime_unit(seconds);
    (format!("{:.decimals$}", seconds / unit_seconds), unit)
}

/// `17.5 runtime hours`.
pub fn format_runtime(seconds: f64) -> String {
    let (number, unit) = split_runtime(seconds);
    format!("{number} {unit}")
}

/// `likely 21.0 to 26.5`, in the unit that [`split_runtime`] chooses for `expected`. `None` if both
/// ends are the same at that precision.
pub fn format_runtime_range(low: f64, expected: f64, high: f64) -> Option<String> {
    let (unit_seconds, decimals, _) = choose_runtime_unit(expected);
    let [low, high] = [low, high].map(|seconds| format!("{:.decimals$}", seconds / unit_seconds));
    (low != high).then(|| format!("likely {low} to {high}"))
}

/// `10 Mar 2027 20:10 UTC`.
pub fn format_date_time(time: Time) -> String {
    time.to_timestamp()
        .strftime("%-d %b %Y %H:%M UTC")
        .to_string()
}

/// `all items failed` for the label `all_items_failed`.
pub fn format_phrase(label: &str) -> String {
    label.replace('_', " ")
}

/// A table row for a group of indexers that are not listed individually.
pub struct SummaryRow {
    pub label: String,
    pub used_seconds: Option<f64>,
    pub projected_seconds: Option<f64>,
}

impl IndexerReport<'_> {
    /// `None` for an enabled, idle indexer.
    pub(super) fn activity_label(&self) -> Option<&'static str> {
        match (self.disabled, self.executing) {
            (Some(true), Some(true)) => Some("disabled, running"),
            (Some(true), _) => Some("disabled"),
            (_, Some(true)) => Some("running"),
            _ => None,
        }
    }

    /// The conditions and the activity, separated by commas.
    pub(super) fn format_states(&self) -> String {
        let conditions = self
            .conditions
            .unwrap_or_default()
            .iter()
            .map(|condition| condition.label());
        let labels: Vec<_> = conditions
            .chain(self.activity_label())
            .map(format_phrase)
            .collect();
        labels.join(", ")
    }
}

impl ServiceReport<'_> {
    /// The rows below the top consumers, so that the table accounts for every indexer.
    pub(super) fn build_summary_rows(&self, others: &[IndexerReport]) -> Vec<SummaryRow> {
        let mut rows = Vec::new();
        if !others.is_empty() {
            rows.push(SummaryRow {
                label: format_count(others.len(), "other"),
                used_seconds: others.iter().map(|other| other.used_seconds).sum(),
                projected_seconds: others.iter().map(|other| other.projected_seconds).sum(),
            });
        }
        if self.hidden_used_seconds.is_some() {
            rows.push(SummaryRow {
                label: "hidden by the settings".into(),
                used_seconds: self.hidden_used_seconds,
                projected_seconds: None,
            });
        }
        if let Some(seconds @ MINUTE..) = self.unattributed_seconds {
            let forecast = self
                .view
                .forecast
                .filter(|forecast| !forecast.indexers.is_empty());
            rows.push(SummaryRow {
                label: "unattributed".into(),
                used_seconds: Some(seconds),
                projected_seconds: forecast
                    .map(|forecast| forecast.unattributed.projected_seconds.max(seconds)),
            });
        }
        let indexers = self.view.iter_listed_indexers();
        let unknown_count = indexers
            .filter(|indexer| indexer.get_used_seconds(self.view.now).is_none())
            .count();
        if unknown_count > 0 {
            rows.push(SummaryRow {
                label: format!("{unknown_count} not known"),
                used_seconds: None,
                projected_seconds: None,
            });
        }
        rows
    }
}
