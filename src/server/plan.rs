//! `/plan?service=NAME`, with the flags `today` and `json`. It uses the published state and sends no request.

use hyper::header::{ACCEPT, HeaderValue, VARY};
use hyper::{HeaderMap, StatusCode};

use super::pages::{build_html, build_message_page};
use super::query::QueryParameters;
use super::response::{self, HttpResponse};
use crate::config::Detail;
use crate::poll::Fleet;
use crate::report::page::{PageQuery, render_plan_page};
use crate::report::plan::{PlanError, PlanReport, PlanScope};

#[derive(Clone, Copy, PartialEq)]
enum PlanFormat {
    Text,
    Json,
    Html,
}

#[derive(Debug, thiserror::Error)]
enum PlanRouteError {
    #[error("?service=NAME is missing or names no service; /api/v1/services lists them")]
    UnknownService,
    #[error("detail is service, so no indexer is read; run the plan command")]
    IndexersNotRead,
    #[error(transparent)]
    Unavailable(#[from] PlanError),
}

pub fn serve_plan(fleet: &Fleet, query: &QueryParameters, headers: &HeaderMap) -> HttpResponse {
    let format = if query.is_flag_set("json") {
        PlanFormat::Json
    } else if accepts_html(headers) {
        PlanFormat::Html
    } else {
        PlanFormat::Text
    };
    let page_query = PageQuery {
        service: query
            .get("service")
            .filter(|name| fleet.find_service(name).is_some()),
        refresh: query.get("refresh").and_then(|value| value.parse().ok()),
        ..PageQuery::default()
    };
    let mut response = match (build_report(fleet, query, format), format) {
        (Ok(report), PlanFormat::Text) => {
            response::build_text(StatusCode::OK, report.render_text() + "\n")
        }
        (Ok(report), PlanFormat::Html) => {
            build_html(StatusCode::OK, render_plan_page(&report, &page_query))
        }
        (Ok(report), PlanFormat::Json) => {
            let body = response::create_full_body(PlanReport::render_json(&[report]) + "\n");
            response::build_response(StatusCode::OK, "application/json", body)
        }
        (Err(error), PlanFormat::Html) => {
            build_message_page(error.status(), &page_query, &error.to_string())
        }
        (Err(error), _) => response::build_text(error.status(), format!("{error}\n")),
    };
    response
        .headers_mut()
        .insert(VARY, HeaderValue::from_static("accept"));
    response
}

impl PlanRouteError {
    fn status(&self) -> StatusCode {
        match self {
            Self::UnknownService | Self::IndexersNotRead => StatusCode::NOT_FOUND,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

fn build_report(
    fleet: &Fleet,
    query: &QueryParameters,
    format: PlanFormat,
) -> Result<PlanReport, PlanRouteError> {
    let handle = query
        .get("service")
        .and_then(|name| fleet.find_service(name));
    let handle = handle.ok_or(PlanRouteError::UnknownService)?;
    let state = handle.get_state();
    let polling = fleet.settings.polling;
    if state.resolve_detail(polling.detail) == Detail::Service {
        return Err(PlanRouteError::IndexersNotRead);
    }
    let scope = if query.is_flag_set("today") {
        PlanScope::Today
    } else {
        PlanScope::Daily
    };
    // A program that reads the JSON would not notice that the plan is stale.
    let create_report = match format {
        PlanFormat::Json => PlanReport::new,
        PlanFormat::Text | PlanFormat::Html => PlanReport::with_stale_fallback,
    };
    Ok(create_report(
        &handle.service,
        &state,
        scope,
        polling.risk_threshold,
    )?)
}

/// Browsers name `text/html`; `curl` sends `*/*`.
fn accepts_html(headers: &HeaderMap) -> bool {
    let mut values = headers
        .get_all(ACCEPT)
        .iter()
        .filter_map(|value| value.to_str().ok());
    values.any(|value| value.contains("text/html"))
}
