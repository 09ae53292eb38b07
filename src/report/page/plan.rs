//! `/plan`, for a browser. It does not refresh, so that a plan stays the same while it is read.

use maud::{Html, html};

use super::components::render_inline_code;
use super::layout::Layout;
use super::query::PageQuery;
use crate::format::escape_control_characters;
use crate::report::plan::{DocumentBlock, PlanContent, PlanReport};

/// On a phone, a table with more columns shows each row as a block.
const MAX_NARROW_COLUMN_COUNT: usize = 3;

pub fn render_plan_page(report: &PlanReport, query: &PageQuery) -> String {
    let service = &report.target.name;
    let daily_url = query.format_plan_url(service);
    let today_url = query.format_mitigation_url(service);
    let (title, own_url, other_title, other_url) = match report.content {
        PlanContent::Today(_) => (
            "Plan until the reset",
            today_url,
            "Plan the schedules",
            daily_url,
        ),
        PlanContent::Daily(_) => (
            "Plan of the schedules",
            daily_url,
            "Plan until the reset",
            today_url,
        ),
    };
    let json_url = own_url + "&json";
    let layout = Layout {
        now: Some(report.created_time),
        ..Layout::new(query, title)
    };
    layout.render_page(&html! {
        section.panel.plan {
            h2 { (title) }
            @for block in &report.build_document().blocks { (render_block(block, &json_url)) }
            ul.links {
                li { a href=(query.format_service_url(service)) { "Back to " (escape_control_characters(service)) } }
                li { a href=(other_url) { (other_title) } }
                li { a href=(json_url) { "This plan as JSON" } }
            }
        }
    })
}

fn render_block(block: &DocumentBlock, json_url: &str) -> Html {
    html! {
        @match block {
            DocumentBlock::Paragraph(text) => p { (render_inline_code(text)) },
            DocumentBlock::Warning(text) => div.error { p { strong { "Warning: " } (render_inline_code(text)) } },
            DocumentBlock::Commands(commands) => pre { (commands) },
            DocumentBlock::Table { header, rows, row_count } => {
                (render_table(header, rows))
                @if *row_count > rows.len() {
                    p.muted { "And " (row_count - rows.len()) " more, which " a href=(json_url) { "the JSON" } " lists." }
                }
            }
        }
    }
}

fn render_table(header: &[&str], rows: &[Vec<String>]) -> Html {
    // The titles are in upper case, for a terminal.
    let titles: Vec<_> = header.iter().map(|title| title.to_lowercase()).collect();
    html! {
        table.list.stacked[header.len() > MAX_NARROW_COLUMN_COUNT] {
            thead { tr { @for (index, title) in titles.iter().enumerate() { th.number[index > 0] { (title) } } } }
            tbody {
                @for row in rows {
                    tr {
                        th scope="row" { (row[0]) }
                        @for (title, cell) in titles.iter().zip(row).skip(1) { td.number data-title=(title) { (cell) } }
                    }
                }
            }
        }
    }
}
