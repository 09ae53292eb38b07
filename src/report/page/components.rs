//! Small fragments that several pages use.

use maud::{Html, html};
use strum::IntoStaticStr;

use super::query::{INDEXER_LIST_PATH, PageQuery, SortOrder};
use crate::format::format_count;
use crate::report::labels::{format_phrase, split_runtime};
use crate::report::{ErrorReport, IndexerReport, ServiceVerdict};
use crate::service::IndexerCondition;

/// Rows per page of a list.
const PAGE_SIZE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Bad,
    Warning,
    Good,
    Neutral,
}

impl Severity {
    pub fn css_class(self) -> &'static str {
        self.into()
    }
}

impl From<ServiceVerdict> for Severity {
    fn from(verdict: ServiceVerdict) -> Self {
        match verdict {
            ServiceVerdict::Exhausted | ServiceVerdict::AtRisk => Self::Bad,
            ServiceVerdict::Unreadable | ServiceVerdict::Tight | ServiceVerdict::NotReported => {
                Self::Warning
            }
            ServiceVerdict::OnTrack => Self::Good,
            ServiceVerdict::Pending | ServiceVerdict::NoForecast | ServiceVerdict::NoQuota => {
                Self::Neutral
            }
        }
    }
}

impl From<IndexerCondition> for Severity {
    fn from(condition: IndexerCondition) -> Self {
        match condition {
            IndexerCondition::Overdue => Self::Warning,
            _ if condition.is_fault() => Self::Bad,
            _ => Self::Neutral,
        }
    }
}

pub fn render_verdict_badge(verdict: ServiceVerdict) -> Html {
    html! { span.badge.(Severity::from(verdict).css_class()) { (verdict.label()) } }
}

/// The indexer's conditions, and whether it is disabled or running.
pub fn render_indexer_states(indexer: &IndexerReport) -> Html {
    html! {
        @for condition in indexer.conditions.unwrap_or_default().iter() {
            " " small.badge.(Severity::from(condition).css_class()) { (format_phrase(condition.label())) }
        }
        @if let Some(activity) = indexer.activity_label() { " " small { (activity) } }
    }
}

/// One link per condition with a count above zero, to the list of those indexers.
pub fn render_condition_links(counts: &[(IndexerCondition, usize)], query: &PageQuery) -> Html {
    html! {
        @for &(condition, count) in counts {
            @let target = PageQuery { condition: Some(condition), page: None, ..*query };
            li {
                a.badge.(Severity::from(condition).css_class())
                    href=(target.format_url(INDEXER_LIST_PATH))
                    aria-current=[(query.condition == Some(condition)).then_some("true")]
                { (count) " " (format_phrase(condition.label())) }
            }
        }
    }
}

pub fn render_error(error: &ErrorReport) -> Html {
    html! {
        div.error {
            p { strong { (error.get_headline()) } " " code { (error.reason) } }
            p { (render_inline_code(error.remediation)) }
            p.detail { (error.detail) }
        }
    }
}

/// Renders the parts of `text` between backticks as code.
pub fn render_inline_code(text: &str) -> Html {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// One entry of a `dl.figures`, or nothing if `seconds` is unknown.
pub fn render_runtime_figure(label: &str, seconds: Option<f64>, note: Option<String>) -> Html {
    html! {
        @if let Some((number, unit)) = seconds.map(split_runtime) {
            div {
                dt { (label) }
                dd { (number) " " small { (unit) } }
                @if let Some(note) = note { dd.note { (note) } }
            }
        }
    }
}

/// Keeps the other parameters of `query`, and returns to the first page.
pub fn render_search_form(path: &str, query: &PageQuery, label: &str) -> Html {
    let hidden_fields = [
        ("service", query.service),
        ("tenant", query.tenant),
        ("condition", query.condition.map(Into::into)),
        ("sort", query.sort.map(Into::into)),
        ("refresh", query.refresh.map(Into::into)),
    ];
    html! {
        form role="search" action=(path) {
            @for (name, value) in hidden_fields {
                @if let Some(value) = value { input type="hidden" name=(name) value=(value); }
            }
            input type="search" name="search" value=[query.search] aria-label=(label) placeholder=(label);
            button { "Search" }
        }
    }
}

/// A column's title, as a link that sorts by it unless the list already does.
pub fn render_sort_link(path: &str, query: &PageQuery, order: SortOrder, title: &str) -> Html {
    let target = PageQuery {
        sort: Some(order),
        page: None,
        ..*query
    };
    html! {
        @if query.sort.unwrap_or_default() == order {
            strong { (title) @if order == SortOrder::Name { " ↑" } @else { " ↓" } }
        } @else {
            a href=(target.format_url(path)) { (title) }
        }
    }
}

pub struct Pagination {
    row_count: usize,
    /// Counted from 1.
    page: usize,
    page_count: usize,
}

impl Pagination {
    /// A page past the end selects the last one, because a list can shrink between refreshes.
    pub fn new(row_count: usize, query: &PageQuery) -> Self {
        let page_count = row_count.div_ceil(PAGE_SIZE).max(1);
        let page = query.page.unwrap_or(1).clamp(1, page_count);
        Self {
            row_count,
            page,
            page_count,
        }
    }

    pub fn select_rows<'a, T>(&self, rows: &'a [T]) -> &'a [T] {
        rows.chunks(PAGE_SIZE)
            .nth(self.page - 1)
            .unwrap_or_default()
    }

    pub fn render_links(&self, path: &str, query: &PageQuery, noun: &str) -> Html {
        let format_url = |page| {
            PageQuery {
                page: Some(page),
                ..*query
            }
            .format_url(path)
        };
        html! {
            nav.pager aria-label="Pagination" {
                span {
                    (format_count(self.row_count, noun))
                    @if self.page_count > 1 { ", page " (self.page) " of " (self.page_count) }
                }
                @if self.page > 1 { a rel="prev" href=(format_url(self.page - 1)) { "Previous" } }
                @if self.page < self.page_count { a rel="next" href=(format_url(self.page + 1)) { "Next" } }
            }
        }
    }
}
