//! The text output of `plan`.

use super::document::{PlanDocument, format_command};
use crate::forecast::RunTrigger;
use crate::format::{escape_control_characters, format_count, format_duration, format_time_of_day};
use crate::plan::{
    CostBasis, IndexerCost, Plan, PlanTarget, PlanVerdict, ScheduleChange, sum_values,
};
use crate::time::MINUTE;

/// A recent rise is mentioned if it exceeds this fraction of the daily cost.
const MIN_RISE_FRACTION: f64 = 0.1;

pub fn render_plan(plan: &Plan, target: &PlanTarget) -> String {
    let mut document = PlanDocument::default();
    write_plan(&mut document, plan, target);
    document.into_string()
}

pub fn write_plan(document: &mut PlanDocument, plan: &Plan, target: &PlanTarget) {
    for paragraph in summarize_plan(plan, target) {
        document.add_paragraph(paragraph);
    }
    if plan.indexers.is_empty() {
        return;
    }
    write_trigger_advice(document, plan);
    if plan.shortfall_seconds_per_day > sum_trigger_savings(plan) {
        write_skillsets(document, plan);
    }
    write_costs(document, plan);
    write_cost_notes(document, plan);
    write_interval_changes(document, plan);
    write_start_time_changes(document, plan);
    if !plan.changes.is_empty() {
        document.add_paragraph(
            "Nothing has been changed. To apply it all, with a role that can write indexers:",
        );
        document.add_commands(&format_command("apply", target));
        document.add_paragraph("`undo` restores the previous schedules.");
    }
}

/// Returns the paragraphs that precede the tables, with control characters escaped.
pub fn summarize_plan(plan: &Plan, target: &PlanTarget) -> Vec<String> {
    let service = escape_control_characters(&target.name);
    if plan.indexers.is_empty() && plan.unattributed_seconds_per_day < MINUTE {
        return vec![format!(
            "{service} has no indexers, so there is nothing to plan."
        )];
    }
    let mut paragraphs = vec![format!("{service} {}", format_headline(plan))];
    if matches!(plan.verdict, PlanVerdict::Tight | PlanVerdict::CannotFit) {
        paragraphs.push(format!(
            "The schedules that the policies allow fall {} a day short of the target.",
            format_duration(plan.shortfall_seconds_per_day)
        ));
    }
    if plan.unattributed_seconds_per_day >= MINUTE {
        paragraphs.push(format!(
            "About {} a day belongs to no indexer that can be read: to deleted or short-lived \
             ones, or to unread ones ({} now). The total includes it, but no change can reduce it.",
            format_duration(plan.unattributed_seconds_per_day),
            plan.unread_indexer_count
        ));
    }
    let active = plan.indexers.iter().filter(|cost| cost.is_active());
    let rise_seconds = sum_values(active.map(|cost| cost.recent_rise_seconds));
    if rise_seconds > MIN_RISE_FRACTION * plan.seconds_per_day {
        paragraphs.push(format!(
            "About {} of the total is a recent surge or slowdown. If it will pass, use \
             `plan --today` instead.",
            format_duration(rise_seconds)
        ));
    } else if plan.at_risk_today {
        paragraphs.push("Today's quota is at risk or exhausted: see `plan --today`.".into());
    }
    if plan.backlog_seconds >= MINUTE {
        paragraphs.push(format!(
            "Today's work exceeds the budget, so about {} of it comes on top of tomorrow's.",
            format_duration(plan.backlog_seconds)
        ));
    }
    paragraphs
}

fn format_headline(plan: &Plan) -> String {
    let current = format_duration(plan.seconds_per_day);
    let budget = format_duration(plan.budget_seconds.unwrap_or(0.0));
    let usage = format!("a day at the present rate takes {current} of a budget of {budget}");
    let target = format!(
        "the {} that leaves room for a heavy day",
        format_duration(plan.target_seconds.unwrap_or(0.0))
    );
    let longer_count = plan
        .changes
        .iter()
        .filter(|change| change.is_longer_interval())
        .count();
    let planned_usage = format!(
        "With {} it takes {}",
        format_count(longer_count, "longer interval"),
        format_duration(plan.planned_seconds_per_day)
    );
    match plan.verdict {
        PlanVerdict::Fits => format!("fits: {usage}."),
        PlanVerdict::FitsWithChanges => {
            format!("needs longer intervals: {usage}. {planned_usage}, within {target}.")
        }
        PlanVerdict::Tight if longer_count == 0 => {
            format!("is tight: {usage}. No schedule brings it to {target}.")
        }
        PlanVerdict::Tight => {
            format!("is tight: {usage}. {planned_usage}, but no schedule brings it to {target}.")
        }
        PlanVerdict::CannotFit => format!(
            "does not fit, and no schedule can be counted on to fix that: {usage}, and would take {} with \
             the longest intervals.",
            format_duration(plan.min_seconds_per_day)
        ),
        PlanVerdict::NoQuota => {
            format!("has no runtime quota. A day at the present rate takes {current}.")
        }
        PlanVerdict::UnknownBudget => format!(
            "has no known budget: the API version does not report it, or under the Reader role it cannot be told \
             from the indexers' usage. A day at the present rate takes {current}."
        ),
        PlanVerdict::UnknownCost => format!(
            "has too little history to say whether it fits. At a guess, {usage}. Plan again once its indexers \
             have run and can be read."
        ),
    }
}

fn write_skillsets(document: &mut PlanDocument, plan: &Plan) {
    document.add_paragraph(
        "Make the documents cheaper (fewer skills that call external services, an enrichment \
         cache), or move indexers to another service. The skillsets that cost most:",
    );
    let rows = plan.skillsets.iter().map(|skillset| {
        let name = skillset.name.as_deref().unwrap_or("(no skillset)");
        let percent = 100.0 * skillset.seconds_per_day / plan.seconds_per_day;
        [
            escape_control_characters(name),
            skillset.indexer_count.to_string(),
            format_duration(skillset.seconds_per_day),
            format!("{percent:.0}%"),
        ]
    });
    document.add_table(["SKILLSET", "INDEXERS", "PER DAY", "SHARE"], rows);
}

fn write_costs(document: &mut PlanDocument, plan: &Plan) {
    let mut summary = format!(
        "Runs that find nothing take {} a day.",
        format_duration(plan.empty_run_seconds_per_day)
    );
    if let Some(affordable) = plan.affordable_documents_per_day {
        summary += &format!(
            " The budget buys about {affordable:.0} documents a day, against {:.0} now.",
            plan.documents_per_day
        );
    }
    document.add_paragraph(summary);
    let header = [
        "INDEXER",
        "PER DAY",
        "RUNS",
        "FIXED/RUN",
        "PER DOCUMENT",
        "DOCUMENTS",
        "FOUND NOTHING",
    ];
    document.add_table(header, plan.indexers.iter().map(format_cost_row));
}

fn format_cost_row(cost: &IndexerCost) -> [String; 7] {
    let format_optional =
        |value: Option<f64>, format: fn(f64) -> String| value.map_or("-".into(), format);
    let suffix = match cost.basis {
        _ if cost.trigger == RunTrigger::Parked => " (parked)",
        _ if cost.disabled && cost.is_active() => " (disabled, but triggered)",
        _ if cost.disabled => " (disabled)",
        CostBasis::Guess => " (guess)",
        CostBasis::Split | CostBasis::Total => "",
    };
    [
        escape_control_characters(&cost.name) + suffix,
        format_duration(cost.seconds_per_day),
        format!("{:.0}", cost.runs_per_day),
        format_optional(cost.fixed_seconds_per_run, |seconds| {
            format!("{seconds:.1}s")
        }),
        format_optional(cost.seconds_per_document, |seconds| {
            format!("{seconds:.3}s")
        }),
        format_optional(cost.documents_per_day, |count| format!("{count:.0}")),
        format_optional(cost.empty_run_seconds_per_day, format_duration),
    ]
}

/// Explains which indexers have an imprecise cost, or are excluded from the totals.
fn write_cost_notes(document: &mut PlanDocument, plan: &Plan) {
    let mut write_note = |predicate: fn(&IndexerCost) -> bool, note: &str| {
        let costs: Vec<_> = plan
            .indexers
            .iter()
            .filter(|cost| predicate(cost))
            .collect();
        if !costs.is_empty() {
            document.add_paragraph(format!(
                "{} ({} a day): {note}",
                format_count(costs.len(), "indexer"),
                format_duration(sum_values(costs.iter().map(|cost| cost.seconds_per_day)))
            ));
        }
    };
    write_note(
        |cost| cost.is_active() && cost.basis == CostBasis::Total,
        "the history cannot tell the fixed cost from the cost per document, so no saving is counted on. If \
         every run reads the same documents, turn on change detection.",
    );
    write_note(
        |cost| cost.is_active() && cost.basis == CostBasis::Guess,
        "unread or with no ordinary run yet, so the cost is a guess.",
    );
    write_note(
        |cost| cost.trigger == RunTrigger::Parked,
        "parked by a startTime after tomorrow, and left out of every total until then.",
    );
    write_note(
        |cost| cost.trigger == RunTrigger::Disabled,
        "disabled, and left out of every total.",
    );
}

fn write_interval_changes(document: &mut PlanDocument, plan: &Plan) {
    let changes: Vec<_> = plan
        .changes
        .iter()
        .filter(|change| change.is_longer_interval())
        .collect();
    if changes.is_empty() {
        return;
    }
    document.add_paragraph(format!(
        "Lengthen {}. That saves only the fixed cost of the runs dropped: \
         documents wait longer, and each run takes longer.",
        format_count(changes.len(), "interval")
    ));
    let rows = changes.iter().map(|change| {
        [
            escape_control_characters(&change.name),
            format_duration(change.previous_schedule.interval),
            format_duration(change.schedule.interval),
            format_start_time(change),
            format_duration(change.saved_seconds_per_day),
        ]
    });
    document.add_table(
        [
            "INDEXER",
            "INTERVAL",
            "NEW INTERVAL",
            "NEXT RUN",
            "SAVES A DAY",
        ],
        rows,
    );
}

fn write_start_time_changes(document: &mut PlanDocument, plan: &Plan) {
    let changes: Vec<_> = plan
        .changes
        .iter()
        .filter(|change| !change.is_longer_interval())
        .collect();
    let planned_peak = plan.planned_peak_concurrency;
    if changes.is_empty() {
        document.add_paragraph(format!(
            "No start time needs moving: the busiest minute averages {planned_peak:.1} runs at once."
        ));
        return;
    }
    document.add_paragraph(format!(
        "Stagger {}, to take the busiest minute's average from {:.1} runs at \
         once to {planned_peak:.1}. That saves no quota.",
        format_count(changes.len(), "start time"),
        plan.peak_concurrency
    ));
    let rows = changes.iter().map(|change| {
        [
            escape_control_characters(&change.name),
            format_duration(change.schedule.interval),
            format_start_time(change),
        ]
    });
    document.add_table(["INDEXER", "INTERVAL", "NEXT RUN"], rows);
}

fn format_start_time(change: &ScheduleChange) -> String {
    change
        .schedule
        .start
        .map(format_time_of_day)
        .unwrap_or_default()
}

fn sum_trigger_savings(plan: &Plan) -> f64 {
    sum_values(
        plan.trigger_advice
            .iter()
            .map(|advice| advice.saved_seconds_per_day),
    )
}

fn write_trigger_advice(document: &mut PlanDocument, plan: &Plan) {
    if plan.trigger_advice.is_empty() {
        return;
    }
    let saving = sum_trigger_savings(plan);
    let closes_shortfall =
        plan.shortfall_seconds_per_day > 0.0 && saving >= plan.shortfall_seconds_per_day;
    let result = if closes_shortfall {
        ", which makes the day fit"
    } else {
        ""
    };
    document.add_paragraph(format!(
        "Trigger {} less often to save {} a day{result}. Every run has a fixed cost, whatever it \
         finds. This is a change to the callers, so `apply` does not make it.",
        format_count(plan.trigger_advice.len(), "on-demand indexer"),
        format_duration(saving)
    ));
    let rows = plan.trigger_advice.iter().map(|advice| {
        [
            escape_control_characters(&advice.name),
            format!("{:.0}", advice.runs_per_day),
            format_duration(advice.min_interval_seconds),
            format_duration(advice.saved_seconds_per_day),
        ]
    });
    document.add_table(
        ["INDEXER", "RUNS A DAY", "AT MOST EVERY", "SAVES A DAY"],
        rows,
    );
}
