//! `/indexer`: one indexer, for support.

use maud::{Html, html};

use super::components::{Severity, render_error, render_indexer_states, render_runtime_figure};
use super::layout::Layout;
use super::query::{INDEXER_PATH, PageQuery};
use super::tables::render_bar;
use crate::format::{escape_control_characters, format_count};
use crate::report::labels::{
    format_date_time, format_optional_duration, format_optional_excess, format_phrase,
};
use crate::report::{IndexerDetail, RunReport};

pub fn render_indexer_page(detail: &IndexerDetail, query: &PageQuery) -> String {
    let indexer = &detail.indexer;
    let worst_condition = indexer.conditions.unwrap_or_default().iter().next();
    let severity = worst_condition.map_or(Severity::Neutral, Severity::from);
    let excess_note = indexer
        .excess_seconds
        .map(|seconds| format!("{} against usual", format_optional_excess(Some(seconds))));
    let layout = Layout {
        refresh_path: Some(INDEXER_PATH),
        severity,
        now: Some(detail.now),
        ..Layout::new(query, indexer.name)
    };
    layout.render_page(&html! {
        section.panel.card.(severity.css_class()) {
            div.heading { h2 { (escape_control_characters(indexer.name)) } (render_indexer_states(indexer)) }
            p.verdict { (detail.summary) }
            (render_error_class(detail))
            @for error in &detail.errors { (render_error(error)) }
            dl.figures {
                (render_runtime_figure("Used today", indexer.used_seconds, None))
                (render_runtime_figure("Projected", indexer.projected_seconds, excess_note))
                (render_runtime_figure("Usual", detail.usual_seconds, None))
            }
            dl.properties {
                @for (label, value) in detail.list_properties() { div { dt { (label) } dd { (value) } } }
            }
            @if let Some(tenant) = indexer.tenant {
                ul.links {
                    li { a href=(query.format_tenant_url(detail.service, tenant)) { "All indexers of this tenant" } }
                }
            }
        }
        @if let Some(runs @ [_, ..]) = detail.runs.as_deref() { (render_runs(runs)) }
    })
}

fn render_error_class(detail: &IndexerDetail) -> Html {
    html! {
        @if let Some(class) = detail.indexer.error_class {
            div.error {
                p {
                    strong { "Last error" } " " code { (class.label()) }
                    @if let Some(count @ 1..) = detail.failed_item_count {
                        " " (format_count(count as usize, "item")) " failed"
                    }
                }
                p { (class.description()) }
            }
        }
    }
}

fn render_runs(runs: &[RunReport]) -> Html {
    let max_seconds = runs
        .iter()
        .filter_map(|run| run.duration_seconds)
        .fold(0.0, f64::max);
    html! {
        section.panel {
            h2 { "Recent runs" }
            table.list.runs {
                thead { tr {
                    th { "Started" } th { "Result" } th.wide {} th.number { "Runtime" } th.number { "Items" }
                } }
                tbody {
                    @for run in runs {
                        tr {
                            th scope="row" { (format_date_time(run.start_time)) }
                            td.(run.result) { (format_phrase(run.result)) }
                            td.wide { svg.bar aria-hidden="true" { (render_bar(run.duration_seconds, max_seconds)) } }
                            td.number { (format_optional_duration(run.duration_seconds)) }
                            td.number { (run.format_item_count()) }
                        }
                    }
                }
            }
        }
    }
}
