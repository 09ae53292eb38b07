//! One service on the overview page.

use maud::{Html, html};

use super::components::{
    Severity, render_condition_links, render_error, render_runtime_figure, render_verdict_badge,
};
use super::day_chart::render_day_chart;
use super::query::{INDEXER_LIST_PATH, PageQuery, TENANT_LIST_PATH};
use super::tables::{render_top_consumers, render_top_excess, render_top_tenants};
use super::week_chart::render_week_chart;
use crate::format::{escape_control_characters, format_count, format_duration, format_probability};
use crate::report::labels::{format_runtime, format_runtime_range};
use crate::report::{GuardReport, ServiceReport, ServiceVerdict};

const TOP_TENANT_COUNT: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum CardSize {
    /// Among other services.
    Overview,
    /// Alone on the page.
    Detail,
}

pub fn render_card(service: &ServiceReport, query: &PageQuery, size: CardSize) -> Html {
    let name = escape_control_characters(service.name);
    let query = &query.select_service(Some(service.name));
    let condition_counts = service.count_conditions();
    html! {
        section.panel.card.(Severity::from(service.verdict).css_class()) {
            div.heading {
                h2 {
                    @match size {
                        CardSize::Detail => (name),
                        CardSize::Overview => a href=(query.format_service_url(service.name)) { (name) },
                    }
                }
                (render_verdict_badge(service.verdict))
                @if !condition_counts.is_empty() {
                    ul.tally.end aria-label="Indexers by condition" {
                        (render_condition_links(&condition_counts, query))
                    }
                }
            }
            p.verdict { (service.summary) }
            @if let Some(sentence) = &service.cause_summary { p.cause { (escape_control_characters(sentence)) } }
            (render_links(service, query))
            @if let Some(guard) = &service.guard { (render_guard(service.name, guard, query, size)) }
            @for error in &service.errors { (render_error(error)) }
            (render_figures(service))
            div.columns {
                div.day {
                    @if let Some(chart) = render_day_chart(service) { (chart) }
                    @if let Some(chart) = render_week_chart(&service.view) { (chart) }
                }
                div.rankings { (render_rankings(service, query, size)) }
            }
            @if size == CardSize::Detail { (render_top_tenants(service, query, TOP_TENANT_COUNT)) }
        }
    }
}

fn render_rankings(service: &ServiceReport, query: &PageQuery, size: CardSize) -> Html {
    let row_count = match size {
        CardSize::Overview => 4,
        CardSize::Detail => 6,
    };
    let excess_table = render_top_excess(service, query, row_count);
    let consumer_count = if excess_table.is_some() {
        row_count
    } else {
        2 * row_count
    };
    html! {
        @if let Some(table) = excess_table { (table) }
        @if let Some(table) = render_top_consumers(service, query, consumer_count) { (table) }
    }
}

fn render_links(service: &ServiceReport, query: &PageQuery) -> Html {
    let indexer_count = service.view.iter_listed_indexers().count();
    let tenant_count = service.tenants.as_ref().map_or(0, Vec::len);
    let is_close = matches!(
        service.verdict,
        ServiceVerdict::AtRisk | ServiceVerdict::Tight
    );
    html! {
        @if indexer_count > 0 {
            ul.links {
                @if is_close {
                    li { a.primary href=(query.format_mitigation_url(service.name)) { "How to reach the reset" } }
                }
                li { a href=(query.format_plan_url(service.name)) { "Plan the schedules" } }
                li { a href=(query.format_url(INDEXER_LIST_PATH)) { (format_count(indexer_count, "indexer")) } }
                @if tenant_count > 0 {
                    li { a href=(query.format_url(TENANT_LIST_PATH)) { (format_count(tenant_count, "tenant")) } }
                }
            }
        }
    }
}

fn render_guard(service: &str, guard: &GuardReport, query: &PageQuery, size: CardSize) -> Html {
    let max_count = match size {
        CardSize::Overview => 4,
        CardSize::Detail => 50,
    };
    let ineffective = guard
        .ineffective_indexers
        .iter()
        .map(|&name| (name, "still runs".to_owned()));
    let postponed = guard.postponed.iter().map(|indexer| {
        (
            &*indexer.name,
            format!("saves {}", format_duration(indexer.saved_seconds)),
        )
    });
    let entry_count = ineffective.len() + postponed.len();
    html! {
        div.guard.attention[guard.needs_attention] {
            p { (guard.summary) }
            @if entry_count > 0 {
                ul.links {
                    @for (name, note) in ineffective.chain(postponed).take(max_count) {
                        li { span {
                            a href=(query.format_indexer_url(service, name)) { (escape_control_characters(name)) }
                            " " small { (note) }
                        } }
                    }
                    @if entry_count > max_count { li.muted { "and " (entry_count - max_count) " more" } }
                }
            }
        }
    }
}

fn render_figures(service: &ServiceReport) -> Html {
    let is_exhausted = service.verdict == ServiceVerdict::Exhausted;
    let projected_label = if is_exhausted {
        "Projected demand"
    } else {
        "Projected"
    };
    let remaining_share = service
        .remaining_seconds
        .zip(service.limit_seconds)
        .and_then(|(remaining, limit)| {
            (limit > 0.0).then(|| format!("{}% of the limit", (100.0 * remaining / limit).floor()))
        });
    let reserved = service.reserved_seconds.filter(|&seconds| seconds > 0.0);
    let reserved = reserved.map(|seconds| format!("{} reserved", format_runtime(seconds)));
    let headroom = service
        .headroom_seconds
        .filter(|&seconds| seconds > 0.0 || reserved.is_some());
    let interval = service.forecast.and_then(|forecast| {
        format_runtime_range(
            forecast.projected_low_seconds?,
            forecast.projected_seconds?,
            forecast.projected_high_seconds?,
        )
    });
    html! {
        dl.figures {
            (render_runtime_figure("Used", service.used_seconds, None))
            (render_runtime_figure("Quota left", service.remaining_seconds, remaining_share))
            (render_runtime_figure(projected_label, service.projected_seconds(), interval))
            (render_runtime_figure("Headroom for jobs", headroom.map(|seconds| seconds.max(0.0)), reserved))
            @if let Some(probability) = service.exhaustion_probability() {
                div { dt { "Risk of running out" } dd { (format_probability(probability)) } }
            }
        }
    }
}
