//! Human-readable formatting of durations, times, tables and errors, and escaping of untrusted text.

use std::error::Error;
use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};

use crate::time::{HOUR, MINUTE, Time};

/// Escapes control and bidirectional characters, so that `text` cannot inject terminal commands or forge a log line.
pub fn escape_control_characters(text: &str) -> String {
    let needs_escape = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|character| {
            if needs_escape(character) {
                character.escape_default().to_string()
            } else {
                character.to_string()
            }
        })
        .collect()
}

/// Joins `error` and its sources with colons. Skips a source whose text is already in the message.
pub fn format_error_chain(error: &(dyn Error + 'static)) -> String {
    let mut message = error.to_string();
    for source in std::iter::successors(error.source(), |&source| source.source()) {
        let source_message = source.to_string();
        if !message.contains(&source_message) {
            message = format!("{message}: {source_message}");
        }
    }
    message
}

/// `45s`, `12m` or `3h 20m`.
pub fn format_duration(seconds: f64) -> String {
    let minutes = (seconds / MINUTE).round();
    if seconds.round() < 2.0 * MINUTE {
        format!("{seconds:.0}s")
    } else if minutes * MINUTE < HOUR {
        format!("{minutes}m")
    } else {
        format!("{}h {:02}m", (minutes / 60.0).floor(), minutes % 60.0)
    }
}

/// `1 service` or `2 services`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The UTC date, such as `2027-03-10`.
pub fn format_date(time: Time) -> String {
    time.to_timestamp().strftime("%Y-%m-%d").to_string()
}

/// `20:10 UTC`.
pub fn format_time_of_day(time: Time) -> String {
    time.to_timestamp().strftime("%H:%M UTC").to_string()
}

/// A percentage. Never rounds to 0% or 100%, because no forecast is certain.
pub fn format_probability(probability: f64) -> String {
    match probability {
        ..0.01 => "<1%".into(),
        0.99.. => ">99%".into(),
        _ => format!("{:.0}%", 100.0 * probability),
    }
}

/// A table without borders, with `numeric_columns` right-aligned.
pub fn format_table(
    header: &[&str],
    numeric_columns: Range<usize>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.to_vec())
        .add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        if numeric_columns.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_duration_rounds_to_displayed_unit() {
        let formatted = [0.0, 119.4, 119.6, 3_590.0, 12_000.0, 86_400.0].map(format_duration);
        assert_eq!(
            formatted,
            ["0s", "119s", "2m", "1h 00m", "3h 20m", "24h 00m"]
        );
    }

    #[test]
    fn escape_control_characters_escapes_ansi_newline_and_bidi() {
        assert_eq!(
            escape_control_characters("é\u{1b}[2J\n\u{202e}"),
            "é\\u{1b}[2J\\n\\u{202e}"
        );
    }
}
