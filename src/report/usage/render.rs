//! A usage report as a table and as CSV.

use super::{ServiceCoverage, UsageGrouping, UsageReport};
use crate::format::{escape_control_characters, format_count, format_duration, format_table};

/// The most gaps that a sentence lists. The JSON has all of them.
const MAX_LISTED_GAPS: usize = 3;

impl UsageReport {
    pub fn render_table(&self) -> String {
        let title = format!("Indexer runtime from {} to {} (UTC)", self.from, self.to);
        let table = if self.rows.is_empty() {
            "No usage is recorded.".into()
        } else {
            let group_label = match self.by {
                UsageGrouping::Service => "NAME".into(),
                grouping => <&str>::from(grouping).to_uppercase(),
            };
            let rows = self.rows.iter().map(|row| {
                vec![
                    escape_control_characters(&row.service),
                    escape_control_characters(&row.name),
                    format_duration(row.used_seconds),
                    format!("{:.0}", row.used_seconds),
                    row.run_count.map_or("-".into(), |count| count.to_string()),
                    row.item_count.map_or("-".into(), |count| count.to_string()),
                ]
            });
            format_table(
                &[
                    "SERVICE",
                    &group_label,
                    "RUNTIME",
                    "SECONDS",
                    "RUNS",
                    "DOCUMENTS",
                ],
                2..6,
                rows,
            )
        };
        let coverage: Vec<_> = self.coverage.iter().map(describe_coverage).collect();
        format!("{title}\n\n{table}\n\n{}", coverage.join("\n"))
    }

    /// Each row repeats its service's coverage, so that it stays with the figures in a spreadsheet.
    pub fn render_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = [
            "service",
            "name",
            "used_seconds",
            "run_count",
            "item_count",
            "covered_fraction",
        ];
        writer
            .write_record(header)
            .expect("writing to memory succeeds");
        for row in &self.rows {
            let coverage = self
                .coverage
                .iter()
                .find(|coverage| coverage.service == row.service);
            let record = (
                escape_spreadsheet_text(&row.service),
                escape_spreadsheet_text(&row.name),
                row.used_seconds,
                row.run_count,
                row.item_count,
                coverage.map(|coverage| round_down(coverage.covered_fraction, 1e4)),
            );
            writer
                .serialize(record)
                .expect("writing to memory succeeds");
        }
        let bytes = writer.into_inner().expect("writing to memory succeeds");
        String::from_utf8(bytes).expect("every field is UTF-8")
    }

    /// One sentence for each service whose history does not cover the whole period.
    pub fn describe_gaps(&self) -> Vec<String> {
        self.coverage
            .iter()
            .filter(|coverage| !coverage.gaps.is_empty() || coverage.period_seconds == 0.0)
            .map(describe_coverage)
            .collect()
    }
}

fn describe_coverage(coverage: &ServiceCoverage) -> String {
    let service = escape_control_characters(&coverage.service);
    if coverage.period_seconds == 0.0 {
        return format!("{service}: the period has not started.");
    }
    if coverage.gaps.is_empty() {
        return format!("{service}: the history covers the whole period.");
    }
    let mut gaps: Vec<_> = coverage
        .gaps
        .iter()
        .take(MAX_LISTED_GAPS)
        .map(|gap| format!("{} to {}", gap.start_time, gap.end_time))
        .collect();
    if coverage.gaps.len() > MAX_LISTED_GAPS {
        gaps.push(format_count(
            coverage.gaps.len() - MAX_LISTED_GAPS,
            "later gap",
        ));
    }
    format!(
        "{service}: the history covers {}% of the period, so the figures may be too low. Not covered: {}.",
        round_down(100.0 * coverage.covered_fraction, 10.0),
        gaps.join(", ")
    )
}

/// To a multiple of `1 / scale`. Down, so that a period with a gap never reads as fully covered.
fn round_down(value: f64, scale: f64) -> f64 {
    (value * scale).floor() / scale
}

/// Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula, or convert to a number, date or
/// boolean. Tenant `007` would otherwise become 7.
fn escape_spreadsheet_text(text: &str) -> String {
    let escaped = escape_control_characters(text);
    let starts_as_text = escaped.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_fixed_label = escaped.starts_with('(') && escaped[1..].starts_with(char::is_alphabetic);
    // Where `;` separates fields, a formula can also start after one.
    let escaped = escaped.replace(';', ";'");
    if (starts_as_text || is_fixed_label) && !is_boolean_or_date(&escaped) {
        escaped
    } else {
        format!("'{escaped}")
    }
}

/// Matches `true`, and a month with a number, such as `mar-1`.
fn is_boolean_or_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let text = text.to_ascii_lowercase();
    let word = text.trim_end_matches(|character: char| {
        character.is_ascii_digit() || "-/ ".contains(character)
    });
    let is_month = word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    text == "true" || text == "false" || (is_month && word.len() < text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spreadsheet_text_is_prefixed_when_it_would_be_converted() {
        for text in [
            "=1+1", "+1", "-1", "@SUM(A1)", " =1", "007", "1e5", "3-1", "(5)", "TRUE", "mar-1",
            "sept2",
        ] {
            assert_eq!(escape_spreadsheet_text(text), format!("'{text}"));
        }
        assert_eq!(escape_spreadsheet_text("\t=1"), "'\\t=1");
        assert_eq!(escape_spreadsheet_text("a;=1"), "a;'=1");
        for text in ["tenant-1", "(unattributed)", "marketing-1", "may", "é"] {
            assert_eq!(escape_spreadsheet_text(text), text);
        }
    }
}
