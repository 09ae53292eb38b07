//! The HTML pages and their assets.

use std::num::NonZeroUsize;
use std::str::FromStr;

use hyper::StatusCode;
use hyper::header::{CONTENT_SECURITY_POLICY, HeaderValue};
use strum::VariantArray;

use super::query::QueryParameters;
use super::report::{ServiceStates, UNKNOWN_INDEXER_MESSAGE};
use super::response::{self, HttpResponse};
use crate::poll::Fleet;
use crate::report::IndexerDetail;
use crate::report::page::{self, PageQuery};

/// Forbids inline scripts, inline styles and other origins. The favicon is a `data:` URL.
const SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

#[derive(Clone, Copy, strum::EnumString)]
pub enum PageRoute {
    #[strum(serialize = "/")]
    Overview,
    #[strum(serialize = "/indexers")]
    IndexerList,
    #[strum(serialize = "/indexer")]
    Indexer,
    #[strum(serialize = "/tenants")]
    TenantList,
}

#[derive(Debug, thiserror::Error)]
enum PageError {
    #[error("The query parameter \"{name}\" must be {expected}.")]
    InvalidParameter {
        name: &'static str,
        expected: String,
    },
    #[error("The query parameter \"{0}\" is missing.")]
    MissingParameter(&'static str),
    #[error("No service has that name.")]
    UnknownService,
    #[error("This service has {UNKNOWN_INDEXER_MESSAGE}.")]
    UnknownIndexer,
}

pub fn serve_page(fleet: &Fleet, route: PageRoute, parameters: &QueryParameters) -> HttpResponse {
    let error = match render_page(fleet, route, parameters) {
        Ok(html) => return build_html(StatusCode::OK, html),
        Err(error) => error,
    };
    let status = match error {
        PageError::InvalidParameter { .. } | PageError::MissingParameter(_) => {
            StatusCode::BAD_REQUEST
        }
        PageError::UnknownService | PageError::UnknownIndexer => StatusCode::NOT_FOUND,
    };
    let query = PageQuery {
        service: parameters
            .get("service")
            .filter(|name| fleet.find_service(name).is_some()),
        ..PageQuery::default()
    };
    build_message_page(status, &query, &error.to_string())
}

fn render_page(
    fleet: &Fleet,
    route: PageRoute,
    parameters: &QueryParameters,
) -> Result<String, PageError> {
    let query = parse_page_query(parameters)?;
    let states = ServiceStates::collect(fleet, query.service).ok_or(PageError::UnknownService)?;
    let build_single_view = || {
        states
            .build_single_view()
            .ok_or(PageError::MissingParameter("service"))
    };
    Ok(match route {
        PageRoute::Overview => page::render_overview(&states.build_report(), &query),
        PageRoute::IndexerList => page::render_indexer_list(&states.build_views(), &query),
        PageRoute::TenantList => page::render_tenant_list(&build_single_view()?, &query),
        PageRoute::Indexer => {
            let name = query.name.ok_or(PageError::MissingParameter("name"))?;
            let detail = IndexerDetail::find(&build_single_view()?, name);
            page::render_indexer_page(&detail.ok_or(PageError::UnknownIndexer)?, &query)
        }
    })
}

fn parse_page_query(parameters: &QueryParameters) -> Result<PageQuery<'_>, PageError> {
    let page = parameters
        .get("page")
        .map(NonZeroUsize::from_str)
        .transpose();
    let page = page.map_err(|_| PageError::InvalidParameter {
        name: "page",
        expected: "a whole number from 1".into(),
    })?;
    Ok(PageQuery {
        service: parameters.get("service"),
        name: parameters.get("name"),
        search: parameters
            .get("search")
            .map(str::trim)
            .filter(|search| !search.is_empty()),
        tenant: parameters.get("tenant"),
        condition: parse_choice(parameters, "condition")?,
        sort: parse_choice(parameters, "sort")?,
        page: page.map(NonZeroUsize::get),
        refresh: parameters
            .get("refresh")
            .and_then(|value| value.parse().ok()),
    })
}

fn parse_choice<T>(parameters: &QueryParameters, name: &'static str) -> Result<Option<T>, PageError>
where
    T: Copy + FromStr + VariantArray + Into<&'static str>,
{
    parameters
        .get(name)
        .map(str::parse)
        .transpose()
        .map_err(|_| {
            let choices: Vec<_> = T::VARIANTS.iter().map(|&choice| choice.into()).collect();
            PageError::InvalidParameter {
                name,
                expected: format!("one of {}", choices.join(", ")),
            }
        })
}

pub fn build_message_page(status: StatusCode, query: &PageQuery, message: &str) -> HttpResponse {
    let title = status.canonical_reason().unwrap_or("Error");
    build_html(status, page::render_message_page(query, title, message))
}

pub fn build_html(status: StatusCode, html: String) -> HttpResponse {
    let body = response::create_full_body(html);
    let mut response = response::build_response(status, "text/html; charset=utf-8", body);
    let policy = HeaderValue::from_static(SECURITY_POLICY);
    response
        .headers_mut()
        .insert(CONTENT_SECURITY_POLICY, policy);
    response
}

pub fn serve_stylesheet() -> HttpResponse {
    let body = response::create_full_body(page::STYLESHEET);
    response::build_response(StatusCode::OK, "text/css; charset=utf-8", body)
}

pub fn serve_script() -> HttpResponse {
    let body = response::create_full_body(page::SCRIPT);
    response::build_response(StatusCode::OK, "text/javascript; charset=utf-8", body)
}
