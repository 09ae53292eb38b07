//! The answers to what-if questions, as text.

use super::document::PlanDocument;
use crate::format::{escape_control_characters, format_count, format_duration, format_probability};
use crate::plan::scenario::{
    LoadSummary, MAX_FIT_PROBABILITY, MAX_REINDEX_DAYS, RebalanceScenario, ReindexScenario,
    TenantScenario,
};

/// A smaller recent rise, as a share of the limit, is not worth a sentence.
const MIN_STATED_RISE_SHARE: f64 = 0.02;

/// An answer, and what it takes for granted.
pub trait Scenario: serde::Serialize {
    fn write_answer(&self, document: &mut PlanDocument);

    fn list_assumptions(&self) -> Vec<String>;

    fn render_text(&self) -> String {
        let mut document = PlanDocument::default();
        self.write_answer(&mut document);
        document.add_paragraph(format!(
            "Assumptions: {}",
            self.list_assumptions().join(" ")
        ));
        document.into_string()
    }
}

impl Scenario for TenantScenario {
    fn write_answer(&self, document: &mut PlanDocument) {
        let constraint = if self.limited_by_indexer_count {
            "limit on indexers"
        } else {
            "quota"
        };
        document.add_paragraph(format!(
            "Adding {} {}. The {constraint} has room for {}.",
            format_count(self.added_tenant_count as usize, "tenant"),
            if self.fits { "fits" } else { "does not fit" },
            self.max_tenant_count
        ));
        let added_seconds = f64::from(self.added_tenant_count) * self.seconds_per_tenant;
        document.add_paragraph(format!(
            "{} needs {} of the {} of runtime, and would need {}. The probability that it then exhausts the quota is {}.",
            self.load
                .heaviest_weekday
                .as_ref()
                .map_or("A day".into(), |day| format!("The heaviest day, {day},")),
            format_duration(self.load.heaviest_day_seconds),
            format_duration(self.load.limit_seconds),
            format_duration(self.load.heaviest_day_seconds + added_seconds),
            format_probability(self.exhaustion_probability)
        ));
    }

    fn list_assumptions(&self) -> Vec<String> {
        let model = self
            .like
            .as_deref()
            .map_or("the average tenant".into(), escape_control_characters);
        vec![
            format!(
                "A new tenant costs what {model} does: {} a day.",
                format_duration(self.seconds_per_tenant)
            ),
            "Its initial indexing comes on top.".into(),
            describe_history(&self.load),
            describe_threshold(),
        ]
    }
}

impl Scenario for ReindexScenario {
    fn write_answer(&self, document: &mut PlanDocument) {
        document.add_paragraph(format!(
            "Reindexing {} takes about {} of runtime, which {} today. If it all starts now, the probability that the \
             quota runs out today is {}.",
            format_count(self.indexer_count, "indexer"),
            format_duration(self.reindex_seconds),
            if self.fits_today { "fits" } else { "does not fit" },
            format_probability(self.exhaustion_probability)
        ));
        if self.fits_today {
            return;
        }
        document.add_paragraph(match self.day_count.zip(self.completion_probability) {
            Some((day_count, probability)) => format!(
                "The spare runtime of {day_count} days, today included, covers it with a probability of {}. Start \
                 each indexer with a reservation (`wait --exporter URL --seconds N`), so that no day runs out.",
                format_probability(probability)
            ),
            None => format!(
                "The spare runtime of {MAX_REINDEX_DAYS} days does not cover it. Run `plan` to make room."
            ),
        });
    }

    fn list_assumptions(&self) -> Vec<String> {
        vec![
            "Each indexer takes as long as its longest recent reindex, or else --seconds-per-indexer."
                .into(),
            describe_history(&self.load),
            describe_threshold(),
        ]
    }
}

impl Scenario for RebalanceScenario {
    fn write_answer(&self, document: &mut PlanDocument) {
        let move_count = format_count(self.moves.len(), "move");
        document.add_paragraph(match (self.fits, self.moves.is_empty()) {
            (true, true) => "Every service fits on its heaviest day. No tenant has to move.".into(),
            (true, false) => format!("Every service fits on its heaviest day after {move_count}."),
            (false, _) => format!(
                "After {move_count}, {} of runtime a day still does not fit. Add a service, or run `plan` to \
                 reduce the cost.",
                format_duration(self.shortfall_seconds)
            ),
        });
        if !self.moves.is_empty() {
            let rows = self.moves.iter().map(|tenant_move| {
                [
                    escape_control_characters(&tenant_move.tenant),
                    escape_control_characters(&tenant_move.from),
                    escape_control_characters(&tenant_move.to),
                    format_duration(tenant_move.seconds_per_day),
                ]
            });
            document.add_table(["TENANT", "FROM", "TO", "RUNTIME"], rows);
        }
        let rows = self.services.iter().map(|service| {
            [
                escape_control_characters(&service.name),
                service.load.history_days.to_string(),
                format_duration(service.load.heaviest_day_seconds),
                format_probability(service.exhaustion_probability),
                format_duration(service.planned_seconds),
                format_probability(service.planned_exhaustion_probability),
            ]
        });
        document.add_table(
            [
                "SERVICE",
                "HISTORY DAYS",
                "HEAVIEST DAY",
                "RISK",
                "AFTER MOVES",
                "RISK",
            ],
            rows,
        );
    }

    fn list_assumptions(&self) -> Vec<String> {
        vec![
            "A tenant costs the same on any service, and no surge or slowdown under way lasts."
                .into(),
            "Its initial indexing there comes on top, and storage is not checked.".into(),
            "A service with 0 history days is taken to be like its recent runs on every day."
                .into(),
            describe_threshold(),
        ]
    }
}

fn describe_history(load: &LoadSummary) -> String {
    let basis = match load.history_days {
        0 => "Without a week of history, every day is taken to be like the recent runs.".into(),
        day_count => format!("The coming weeks are like the last {day_count} days."),
    };
    if load.recent_rise_seconds < MIN_STATED_RISE_SHARE * load.limit_seconds {
        return basis;
    }
    format!(
        "{basis} A surge or slowdown that now adds {} a day does not last.",
        format_duration(load.recent_rise_seconds)
    )
}

fn describe_threshold() -> String {
    format!(
        "A load fits if the probability of exhaustion is at most {}.",
        format_probability(MAX_FIT_PROBABILITY)
    )
}
