//! `/indexers`: the indexers of one service or of all, with search, filters, sorting and paging.

use maud::{Html, html};

use super::components::{
    Pagination, render_condition_links, render_indexer_states, render_search_form, render_sort_link,
};
use super::layout::Layout;
use super::query::{INDEXER_LIST_PATH, PageQuery, SortOrder};
use crate::config::Detail;
use crate::format::{escape_control_characters, format_count, format_duration};
use crate::model::Indexer;
use crate::report::IndexerReport;
use crate::report::labels::{
    UNKNOWN, format_optional_duration, format_optional_excess, format_phrase,
};
use crate::report::values::compare_descending;
use crate::service::{ConditionSet, ServiceView};

/// What filtering and sorting need. Only the rows of the requested page get a full report.
struct ListRow<'a> {
    view: &'a ServiceView<'a>,
    indexer: &'a Indexer,
    conditions: ConditionSet,
    /// `None` when sorting by name.
    sort_seconds: Option<f64>,
}

pub fn render_indexer_list(views: &[ServiceView], query: &PageQuery) -> String {
    let mut rows = find_rows(views, query);
    let match_count = rows.len();
    let condition_counts = ConditionSet::count_each(rows.iter().map(|row| row.conditions));
    if let Some(condition) = query.condition {
        rows.retain(|row| row.conditions.contains(condition));
    }
    rows.sort_by(|a, b| {
        compare_descending(a.sort_seconds, b.sort_seconds)
            .then_with(|| a.indexer.name().cmp(b.indexer.name()))
    });
    let pagination = Pagination::new(rows.len(), query);
    let unfiltered = PageQuery {
        condition: None,
        page: None,
        ..*query
    };
    let layout = Layout {
        refresh_path: Some(INDEXER_LIST_PATH),
        now: views.iter().map(|view| view.now).max(),
        ..Layout::new(query, "Indexers")
    };
    layout.render_page(&html! {
        section.panel {
            h2 {
                "Indexers"
                @if let Some(tenant) = query.tenant { " of " (escape_control_characters(tenant)) }
                @if let Some(service) = query.service { " on " (escape_control_characters(service)) }
            }
            (render_search_form(INDEXER_LIST_PATH, query, "Name, index, skillset or data source"))
            ul.tally aria-label="Filter by condition" {
                li {
                    a.badge.neutral
                        href=(unfiltered.format_url(INDEXER_LIST_PATH))
                        aria-current=[query.condition.is_none().then_some("true")]
                    { "All " (match_count) }
                }
                (render_condition_links(&condition_counts, query))
            }
            (render_table(pagination.select_rows(&rows), query, views.len()))
            (pagination.render_links(INDEXER_LIST_PATH, query, "indexer"))
            (render_coverage_note(views))
        }
    })
}

fn find_rows<'a>(views: &'a [ServiceView<'a>], query: &PageQuery) -> Vec<ListRow<'a>> {
    let search = query.search.map(str::to_lowercase);
    let mut rows = Vec::new();
    for view in views {
        for indexer in view.iter_listed_indexers() {
            let is_match = search
                .as_ref()
                .is_none_or(|search| matches_search(indexer, search))
                && query
                    .tenant
                    .is_none_or(|tenant| view.get_tenant(indexer) == Some(tenant));
            if !is_match {
                continue;
            }
            rows.push(ListRow {
                view,
                indexer,
                conditions: view.detect_conditions(indexer).unwrap_or_default(),
                sort_seconds: match query.sort.unwrap_or_default() {
                    SortOrder::Used => indexer.get_used_seconds(view.now),
                    SortOrder::Excess => view.get_indexer_excess_seconds(indexer),
                    SortOrder::Name => None,
                },
            });
        }
    }
    rows
}

/// `search` is in lower case.
fn matches_search(indexer: &Indexer, search: &str) -> bool {
    let definition = &indexer.definition;
    let related_names = [
        &definition.index,
        &definition.skillset,
        &definition.data_source,
    ];
    std::iter::once(indexer.name())
        .chain(related_names.into_iter().filter_map(Option::as_deref))
        .any(|name| name.to_lowercase().contains(search))
}

fn render_table(rows: &[ListRow], query: &PageQuery, service_count: usize) -> Html {
    let render_title = |order, title| render_sort_link(INDEXER_LIST_PATH, query, order, title);
    html! {
        table.list {
            thead { tr {
                th { (render_title(SortOrder::Name, "Indexer")) }
                th.number.wide { "Last success" }
                th.number { (render_title(SortOrder::Used, "Used")) }
                th.number.wide { "Projected" }
                th.number { (render_title(SortOrder::Excess, "Excess")) }
            } }
            tbody { @for row in rows { (render_row(row, query, service_count)) } }
        }
    }
}

fn render_row(row: &ListRow, query: &PageQuery, service_count: usize) -> Html {
    let ListRow { view, indexer, .. } = row;
    let report = IndexerReport::new(view, indexer, Detail::Full);
    let success_age = view
        .state
        .find_last_success(indexer)
        .filter(|_| indexer.status.is_some());
    let success_age = success_age.map(|time| format_duration((view.now - time).max(0.0)) + " ago");
    html! {
        tr {
            th scope="row" {
                a href=(query.format_indexer_url(view.name, report.name)) { (escape_control_characters(report.name)) }
                (render_indexer_states(&report))
                @if indexer.unreadable { " " small.badge.warning { "unreadable" } }
                @if service_count > 1 { small.line { (escape_control_characters(view.name)) } }
                @if let Some(class) = report.error_class {
                    small.line { "Last error: " (format_phrase(class.label())) }
                }
            }
            td.number.wide.muted { (success_age.as_deref().unwrap_or(UNKNOWN)) }
            td.number { (format_optional_duration(report.used_seconds)) }
            td.number.wide.muted { (format_optional_duration(report.projected_seconds)) }
            td.number { (format_optional_excess(report.excess_seconds)) }
        }
    }
}

/// Says so if an indexer could be missing from the list.
fn render_coverage_note(views: &[ServiceView]) -> Html {
    let unlisted_count = views
        .iter()
        .filter(|view| !view.state.health.list_complete)
        .count();
    html! {
        @if unlisted_count > 0 {
            p.error {
                "The indexers of " (format_count(unlisted_count, "service")) " are not all listed: "
                "the listing is in progress or failing, or the detail setting omits indexers."
            }
        }
    }
}
