//! The text output of `plan --today`.

use super::document::{PlanDocument, format_command};
use crate::format::{
    escape_control_characters, format_count, format_duration, format_probability,
    format_time_of_day,
};
use crate::plan::{MitigationPlan, PlanTarget, TodayVerdict};
use crate::report::labels::format_runtime;
use crate::time::MINUTE;

pub fn render_mitigation(plan: &MitigationPlan, target: &PlanTarget) -> String {
    let mut document = PlanDocument::default();
    write_mitigation(&mut document, plan, target);
    document.into_string()
}

pub fn write_mitigation(document: &mut PlanDocument, plan: &MitigationPlan, target: &PlanTarget) {
    for paragraph in summarize_mitigation(plan, target) {
        document.add_paragraph(paragraph);
    }
    if !plan.postponements.is_empty() {
        write_postponements(document, plan);
        document.add_paragraph(
            "Nothing has been changed. To apply it, with a role that can write indexers:",
        );
        document.add_commands(&format_command("apply --today", target));
        document.add_paragraph(format!(
            "They resume by themselves after the reset; `undo --change-set ID` brings them back sooner. A backlog of up to {} then \
             adds to that day's usual usage. `plan` shows whether a whole day fits.",
            format_duration(plan.saved_seconds)
        ));
    }
    write_on_demand_usage(document, plan);
}

/// Returns the paragraphs that precede the tables, with control characters escaped.
pub fn summarize_mitigation(plan: &MitigationPlan, target: &PlanTarget) -> Vec<String> {
    let service = escape_control_characters(&target.name);
    let Some((reset_time, remaining_seconds)) = plan.reset_time.zip(plan.remaining_seconds) else {
        let missing = match plan.verdict {
            TodayVerdict::NoQuota => "runtime quota",
            _ => "indexers",
        };
        return vec![format!(
            "{service} has no {missing}. Nothing needs postponing."
        )];
    };
    let reset_time = format_time_of_day(reset_time);
    let exhaustion_time = plan
        .exhaustion_time
        .map(|time| format!(" at about {}", format_time_of_day(time)));
    let mut risk = format!(
        "{} left, and the chance of running out before {reset_time} is {}",
        format_runtime(remaining_seconds),
        format_probability(plan.exhaustion_probability.unwrap_or(0.0))
    );
    if let Some(exhaustion_time) = &exhaustion_time {
        risk += &format!(". Expect that{exhaustion_time}");
    }
    let mut paragraphs = match plan.verdict {
        TodayVerdict::Safe | TodayVerdict::NoQuota => {
            vec![format!(
                "{service} is on track: {risk}. Nothing needs postponing."
            )]
        }
        TodayVerdict::Exhausted => {
            return vec![
                format!(
                    "{service} has already spent its budget{}. Postponing indexers gains nothing.",
                    exhaustion_time.unwrap_or_default()
                ),
                format!(
                    "Runs are rejected until {reset_time}, and then their backlog comes due. \
                     `plan` shows whether a whole day fits."
                ),
            ];
        }
        TodayVerdict::Mitigable | TodayVerdict::NoSetSuffices => {
            let level = if plan.at_risk { "at risk" } else { "tight" };
            vec![format!("{service} is {level}: {risk}.")]
        }
    };
    if plan.unattributed_seconds >= MINUTE || plan.unread_indexer_count > 0 {
        paragraphs.push(format!(
            "About {} until the reset belongs to no indexer that can be read ({} unread). The plan allows for it, \
             but cannot postpone it.",
            format_duration(plan.unattributed_seconds),
            format_count(plan.unread_indexer_count, "indexer")
        ));
    }
    if plan.verdict == TodayVerdict::NoSetSuffices {
        paragraphs.push(format_shortfall(plan));
    }
    if !plan.postponements.is_empty() {
        paragraphs.push(format!(
            "Postpone {} until the reset to save {} and bring the chance to {}.",
            format_count(plan.postponements.len(), "indexer"),
            format_duration(plan.saved_seconds),
            format_probability(plan.planned_exhaustion_probability.unwrap_or(0.0))
        ));
    }
    paragraphs
}

fn format_shortfall(plan: &MitigationPlan) -> String {
    let mut text = format!(
        "No set of indexers suffices: postponing all that may be postponed falls {} short of a safe day. \
         Runs that are under way, about to start or started on demand cannot be postponed.",
        format_duration(plan.shortfall_seconds)
    );
    if plan.protected_seconds >= MINUTE {
        text += &format!(
            " Another {} is in scheduled runs that the policies protect, or that cannot be changed.",
            format_duration(plan.protected_seconds)
        );
    }
    text
}

fn write_postponements(document: &mut PlanDocument, plan: &MitigationPlan) {
    let rows = plan.postponements.iter().map(|postponement| {
        let suffix = if postponement.causes_excess {
            " (above usual)"
        } else {
            ""
        };
        [
            escape_control_characters(&postponement.name) + suffix,
            postponement.priority.label().into(),
            format_duration(postponement.saved_seconds),
            postponement
                .schedule
                .start
                .map(format_time_of_day)
                .unwrap_or_default(),
        ]
    });
    document.add_table(["INDEXER", "PRIORITY", "SAVES", "NEXT RUN"], rows);
}

fn write_on_demand_usage(document: &mut PlanDocument, plan: &MitigationPlan) {
    if plan.on_demand_indexers.is_empty() {
        return;
    }
    document.add_paragraph(
        "These indexers run on demand, even when disabled, so no saving is counted for them. To save their \
         runtime, stop whatever starts them:",
    );
    let rows = plan.on_demand_indexers.iter().map(|usage| {
        [
            escape_control_characters(&usage.name),
            format_duration(usage.expected_seconds),
        ]
    });
    document.add_table(["INDEXER", "UNTIL THE RESET"], rows);
}
