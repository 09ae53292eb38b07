//! `/tenants`: one service's tenants, with search, sorting and paging.

use maud::{Html, html};

use super::components::{Pagination, render_inline_code, render_search_form, render_sort_link};
use super::layout::Layout;
use super::query::{PageQuery, SortOrder, TENANT_LIST_PATH};
use crate::format::escape_control_characters;
use crate::report::TenantReport;
use crate::report::labels::{format_optional_duration, format_optional_excess};
use crate::report::tenant::build_tenant_reports;
use crate::report::values::compare_descending;
use crate::service::{OVERFLOW_TENANT, ServiceView};

pub fn render_tenant_list(view: &ServiceView, query: &PageQuery) -> String {
    let content = match build_tenant_reports(view) {
        Some(tenants) => render_tenant_table(view.name, tenants, query),
        None if view.options.tenant_pattern.is_some() => {
            html! { p.verdict { "The service's indexers have not been listed." } }
        }
        None => {
            html! { p.verdict { (render_inline_code("Set `tenant_pattern` to group indexers by tenant.")) } }
        }
    };
    let layout = Layout {
        refresh_path: Some(TENANT_LIST_PATH),
        now: Some(view.now),
        ..Layout::new(query, "Tenants")
    };
    layout.render_page(&html! {
        section.panel { h2 { "Tenants of " (escape_control_characters(view.name)) } (content) }
    })
}

fn render_tenant_table(service: &str, mut tenants: Vec<TenantReport>, query: &PageQuery) -> Html {
    if let Some(search) = query.search.map(str::to_lowercase) {
        tenants.retain(|tenant| tenant.name.to_lowercase().contains(&search));
    }
    match query.sort.unwrap_or_default() {
        SortOrder::Used => {}
        SortOrder::Excess => {
            tenants.sort_by(|a, b| compare_descending(a.excess_seconds, b.excess_seconds))
        }
        SortOrder::Name => tenants.sort_by_key(|tenant| tenant.name),
    }
    let pagination = Pagination::new(tenants.len(), query);
    let render_title = |order, title| render_sort_link(TENANT_LIST_PATH, query, order, title);
    html! {
        (render_search_form(TENANT_LIST_PATH, query, "Tenant"))
        table.list {
            thead { tr {
                th { (render_title(SortOrder::Name, "Tenant")) }
                th.number.wide { "Indexers" }
                th.number { (render_title(SortOrder::Used, "Used")) }
                th.number.wide { "Projected" }
                th.number { (render_title(SortOrder::Excess, "Excess")) }
            } }
            tbody { @for tenant in pagination.select_rows(&tenants) { (render_tenant_row(service, tenant, query)) } }
        }
        (pagination.render_links(TENANT_LIST_PATH, query, "tenant"))
    }
}

pub fn render_tenant_row(service: &str, tenant: &TenantReport, query: &PageQuery) -> Html {
    let name = escape_control_characters(tenant.name);
    html! {
        tr {
            th scope="row" {
                @if tenant.name == OVERFLOW_TENANT {
                    (name)
                } @else {
                    a href=(query.format_tenant_url(service, tenant.name)) { (name) }
                }
            }
            td.number.wide { (tenant.indexer_count) }
            td.number { (format_optional_duration(tenant.used_seconds)) }
            td.number.wide.muted { (format_optional_duration(tenant.projected_seconds)) }
            td.number { (format_optional_excess(tenant.excess_seconds)) }
        }
    }
}
