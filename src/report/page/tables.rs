//! The short rankings on a service's card.

use maud::{Html, html};

use super::components::render_indexer_states;
use super::query::{INDEXER_LIST_PATH, PageQuery, SortOrder};
use super::scale::format_percent;
use super::tenant_list::render_tenant_row;
use crate::format::escape_control_characters;
use crate::report::labels::{format_optional_duration, format_optional_excess};
use crate::report::{IndexerReport, ServiceReport};

/// `None` unless the service's usage has a cause that visible indexers share.
pub fn render_top_excess(service: &ServiceReport, query: &PageQuery, count: usize) -> Option<Html> {
    let indexers = service.select_top_excess(count);
    let max_seconds = indexers.first()?.excess_seconds?;
    let list_query = PageQuery {
        sort: Some(SortOrder::Excess),
        ..*query
    };
    Some(html! {
        table {
            thead { tr {
                th { a href=(list_query.format_url(INDEXER_LIST_PATH)) { "Most above usual" } }
                th.number { "Excess today" }
            } }
            tbody {
                @for indexer in indexers {
                    tr {
                        th scope="row" {
                            (render_indexer_name(service, indexer, query))
                            svg.bar.excess aria-hidden="true" { (render_bar(indexer.excess_seconds, max_seconds)) }
                        }
                        td.number { (format_optional_excess(indexer.excess_seconds)) }
                    }
                }
            }
        }
    })
}

pub fn render_top_consumers(
    service: &ServiceReport,
    query: &PageQuery,
    count: usize,
) -> Option<Html> {
    let (top_consumers, others) = service.split_top_consumers(count);
    let summary_rows = service.build_summary_rows(others);
    if top_consumers.is_empty() && summary_rows.is_empty() {
        return None;
    }
    let max_seconds = top_consumers
        .iter()
        .filter_map(|indexer| indexer.projected_seconds.or(indexer.used_seconds))
        .fold(0.0, f64::max);
    let has_projection = top_consumers
        .iter()
        .any(|indexer| indexer.projected_seconds.is_some());
    let render_cells = |used, projected| {
        html! {
            td.number { (format_optional_duration(used)) }
            @if has_projection { td.number.muted { (format_optional_duration(projected)) } }
        }
    };
    Some(html! {
        table {
            thead { tr {
                th { a href=(query.format_url(INDEXER_LIST_PATH)) { "Top consumers" } }
                th.number { "Used" }
                @if has_projection { th.number { "Projected" } }
            } }
            tbody {
                @for indexer in top_consumers {
                    tr {
                        th scope="row" {
                            (render_indexer_name(service, indexer, query))
                            svg.bar aria-hidden="true" {
                                g.projected { (render_bar(indexer.projected_seconds, max_seconds)) }
                                (render_bar(indexer.used_seconds, max_seconds))
                            }
                        }
                        (render_cells(indexer.used_seconds, indexer.projected_seconds))
                    }
                }
                @for row in summary_rows {
                    tr.muted {
                        th scope="row" { (row.label) }
                        (render_cells(row.used_seconds, row.projected_seconds))
                    }
                }
            }
        }
    })
}

pub fn render_top_tenants(service: &ServiceReport, query: &PageQuery, count: usize) -> Html {
    let tenants = service.tenants.as_deref().unwrap_or_default();
    html! {
        @if !tenants.is_empty() {
            table.list {
                thead { tr {
                    th { "Top tenants" }
                    th.number.wide { "Indexers" }
                    th.number { "Used" }
                    th.number.wide { "Projected" }
                    th.number { "Excess" }
                } }
                tbody {
                    @for tenant in tenants.iter().take(count) { (render_tenant_row(service.name, tenant, query)) }
                }
            }
        }
    }
}

fn render_indexer_name(
    service: &ServiceReport,
    indexer: &IndexerReport,
    query: &PageQuery,
) -> Html {
    html! {
        a href=(query.format_indexer_url(service.name, indexer.name)) { (escape_control_characters(indexer.name)) }
        (render_indexer_states(indexer))
    }
}

/// A rectangle for an `svg.bar`, whose full width is `max_seconds`.
pub fn render_bar(seconds: Option<f64>, max_seconds: f64) -> Html {
    let fraction = seconds.unwrap_or(0.0) / max_seconds.max(1.0);
    html! { rect width=(format_percent(fraction)) height="100%" rx="2" {} }
}
