//! Renders the report as text for a terminal.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use super::labels::{UNKNOWN, format_optional_duration, format_optional_excess, format_phrase};
use super::{Report, ServiceReport};
use crate::format::{escape_control_characters, format_probability, format_table};

const TOP_CONSUMER_COUNT: usize = 10;
const TOP_EXCESS_COUNT: usize = 5;
const TOP_TENANT_COUNT: usize = 5;
const FAULTY_INDEXER_COUNT: usize = 10;
const SERVICE_HEADER: [&str; 7] = [
    "SERVICE",
    "VERDICT",
    "USED",
    "QUOTA LEFT",
    "LIMIT",
    "PROJECTED",
    "RISK",
];
const INDEXER_HEADER: [&str; 4] = ["INDEXER", "USED", "PROJECTED", ""];

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let services = self.sort_by_severity();
        let rows = services.iter().map(|service| build_service_row(service));
        f.write_str(&format_table(&SERVICE_HEADER, 2..7, rows))?;
        for service in services {
            write_summary(f, service)?;
            write_top_excess(f, service)?;
            write_top_consumers(f, service)?;
            write_top_tenants(f, service)?;
            write_faulty_indexers(f, service)?;
        }
        Ok(())
    }
}

fn build_service_row(service: &ServiceReport) -> Vec<String> {
    vec![
        escape_control_characters(service.name),
        service.verdict.label().into(),
        format_optional_duration(service.used_seconds),
        format_optional_duration(service.remaining_seconds),
        format_optional_duration(service.limit_seconds),
        format_optional_duration(service.projected_seconds()),
        service
            .exhaustion_probability()
            .map_or(UNKNOWN.into(), format_probability),
    ]
}

fn write_summary(f: &mut Formatter<'_>, service: &ServiceReport) -> fmt::Result {
    let name = escape_control_characters(service.name);
    write!(f, "\n\n{name}: {}", service.summary)?;
    if let Some(sentence) = &service.cause_summary {
        write!(f, "\n  {}", escape_control_characters(sentence))?;
    }
    for error in &service.errors {
        write!(f, "\n{error}")?;
    }
    Ok(())
}

fn write_top_excess(f: &mut Formatter<'_>, service: &ServiceReport) -> fmt::Result {
    let rows = service
        .select_top_excess(TOP_EXCESS_COUNT)
        .into_iter()
        .map(|indexer| {
            vec![
                escape_control_characters(indexer.name),
                format_optional_excess(indexer.excess_seconds),
                indexer.format_states(),
            ]
        });
    write_table(f, &["ABOVE USUAL", "EXCESS", ""], 1..2, rows)
}

fn write_top_consumers(f: &mut Formatter<'_>, service: &ServiceReport) -> fmt::Result {
    let (top_consumers, others) = service.split_top_consumers(TOP_CONSUMER_COUNT);

    let indexer_rows = top_consumers.iter().map(|indexer| {
        vec![
            escape_control_characters(indexer.name),
            format_optional_duration(indexer.used_seconds),
            format_optional_duration(indexer.projected_seconds),
            indexer.format_states(),
        ]
    });
    let summary_rows = service.build_summary_rows(others).into_iter().map(|row| {
        vec![
            format!("({})", row.label),
            format_optional_duration(row.used_seconds),
            format_optional_duration(row.projected_seconds),
            String::new(),
        ]
    });
    write_table(f, &INDEXER_HEADER, 1..3, indexer_rows.chain(summary_rows))
}

fn write_top_tenants(f: &mut Formatter<'_>, service: &ServiceReport) -> fmt::Result {
    let rows = service
        .tenants
        .iter()
        .flatten()
        .take(TOP_TENANT_COUNT)
        .map(|tenant| {
            vec![
                escape_control_characters(tenant.name),
                tenant.indexer_count.to_string(),
                format_optional_duration(tenant.used_seconds),
                format_optional_duration(tenant.projected_seconds),
                format_optional_excess(tenant.excess_seconds),
            ]
        });
    write_table(
        f,
        &["TENANT", "INDEXERS", "USED", "PROJECTED", "EXCESS"],
        1..5,
        rows,
    )
}

fn write_faulty_indexers(f: &mut Formatter<'_>, service: &ServiceReport) -> fmt::Result {
    let faulty = service.iter_faulty_indexers().take(FAULTY_INDEXER_COUNT);
    let rows = faulty.map(|indexer| {
        vec![
            escape_control_characters(indexer.name),
            indexer.format_states(),
            indexer
                .error_class
                .map_or(UNKNOWN.into(), |class| format_phrase(class.label())),
        ]
    });
    write_table(
        f,
        &["FAULTY INDEXER", "CONDITION", "LAST ERROR"],
        0..0,
        rows,
    )?;
    match service
        .iter_faulty_indexers()
        .skip(FAULTY_INDEXER_COUNT)
        .count()
    {
        0 => Ok(()),
        omitted_count => write!(f, "\n  and {omitted_count} more, which --json lists"),
    }
}

/// Writes an indented table after a blank line, unless it has no rows.
fn write_table(
    f: &mut Formatter<'_>,
    header: &[&str],
    numeric_columns: Range<usize>,
    rows: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    writeln!(f)?;
    for line in format_table(header, numeric_columns, rows).lines() {
        write!(f, "\n  {line}")?;
    }
    Ok(())
}
