//! `/`: every service, or one in detail.

use maud::{Html, html};

use super::card::{CardSize, render_card};
use super::components::{Severity, render_error, render_verdict_badge};
use super::layout::Layout;
use super::query::{OVERVIEW_PATH, PageQuery};
use crate::format::{escape_control_characters, format_count};
use crate::report::labels::{UNKNOWN, format_optional_duration, split_runtime};
use crate::report::{Report, ServiceReport};

/// Further services get one table row each, which links to their card.
const MAX_CARD_COUNT: usize = 12;

pub fn render_overview(report: &Report, query: &PageQuery) -> String {
    let services = report.sort_by_severity();
    let (cards, rows) = services.split_at(services.len().min(MAX_CARD_COUNT));
    let worst_verdict = services.first().map(|service| service.verdict);
    let size = if query.service.is_some() {
        CardSize::Detail
    } else {
        CardSize::Overview
    };
    let layout = Layout {
        query,
        refresh_path: Some(OVERVIEW_PATH),
        title: worst_verdict.map(|verdict| verdict.label()),
        severity: worst_verdict.map_or(Severity::Neutral, Severity::from),
        now: services.iter().map(|service| service.view.now).max(),
        aside: render_verdict_counts(&services),
    };
    layout.render_page(&html! {
        @if let Some(error) = &report.discovery_error { (render_error(error)) }
        @if services.is_empty() { p.panel { "No service is discovered yet." } }
        @for service in cards { (render_card(service, query, size)) }
        @if !rows.is_empty() { (render_service_table(rows, query)) }
    })
}

fn render_verdict_counts(services: &[&ServiceReport]) -> Html {
    let mut verdicts: Vec<_> = services.iter().map(|service| service.verdict).collect();
    verdicts.sort_unstable();
    html! {
        @if verdicts.len() > 1 {
            ul.tally aria-label="Services by verdict" {
                @for group in verdicts.chunk_by(|a, b| a == b) {
                    li.badge.(Severity::from(group[0]).css_class()) {
                        (group.len()) " " (group[0].label().to_lowercase())
                    }
                }
            }
        }
    }
}

fn render_service_table(services: &[&ServiceReport], query: &PageQuery) -> Html {
    html! {
        section.panel {
            h2 { (format_count(services.len(), "more service")) }
            table.list {
                thead { tr {
                    th { "Service" }
                    th { "Verdict" }
                    th.number.wide { "Runtime used" }
                    th.number { "Quota left" }
                    th.number.wide { "Projected" }
                } }
                tbody { @for service in services { (render_service_row(service, query)) } }
            }
        }
    }
}

fn render_service_row(service: &ServiceReport, query: &PageQuery) -> Html {
    let faulty_count = service.iter_faulty_indexers().count();
    html! {
        tr {
            th scope="row" {
                a href=(query.format_service_url(service.name)) { (escape_control_characters(service.name)) }
                @if let Some(error) = service.errors.first() {
                    small.line.fault { (error.get_headline()) ": " (error.reason) }
                }
                @if faulty_count > 0 { small.line.fault { (format_count(faulty_count, "faulty indexer")) } }
            }
            td.fit { (render_verdict_badge(service.verdict)) }
            td.number.wide { (format_optional_duration(service.used_seconds)) }
            td.number {
                @if let Some((number, unit)) = service.remaining_seconds.map(split_runtime) {
                    (number) " " small.unit { (unit) }
                } @else {
                    (UNKNOWN)
                }
            }
            td.number.wide { (format_optional_duration(service.projected_seconds())) }
        }
    }
}
