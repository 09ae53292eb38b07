//! Authenticates a request and dispatches it to its handler.

use std::net::IpAddr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::{ACCEPT_ENCODING, ALLOW, CONTENT_ENCODING, HeaderValue, VARY};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use tokio::sync::{Mutex, watch};

use super::admission::AdmissionRoute;
use super::auth::reject_unauthenticated;
use super::query::QueryParameters;
use super::response::{self, HttpResponse};
use super::{pages, plan, report};
use crate::metrics::ExpositionCache;
use crate::poll::Fleet;

/// Prometheus 3 rejects a scrape whose content type has no version.
const EXPOSITION_CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct Router {
    fleet: watch::Receiver<Arc<Fleet>>,
    metrics: ExpositionCache,
    /// Held while a report or plan is rendered.
    render_lock: Arc<Mutex<()>>,
}

impl Router {
    pub fn new(fleet: watch::Receiver<Arc<Fleet>>) -> Self {
        Self {
            metrics: ExpositionCache::new(fleet.clone()),
            render_lock: Arc::default(),
            fleet,
        }
    }

    pub async fn handle_request(
        &self,
        request: &Parts,
        body: Incoming,
        peer: IpAddr,
    ) -> HttpResponse {
        if let Some(route) = AdmissionRoute::parse(request.uri.path()) {
            let fleet = self.fleet.borrow().clone();
            return route.serve(&fleet, request, body, peer).await;
        }
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let mut response = response::build_text(
                StatusCode::METHOD_NOT_ALLOWED,
                "only GET and HEAD are served\n",
            );
            response
                .headers_mut()
                .insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            return response;
        }
        let path = request.uri.path();
        // Probes report this process's health, never Azure's: a sidecar must not make its pod unready.
        if matches!(path, "/healthz" | "/readyz") {
            return response::build_text(StatusCode::OK, "ok\n");
        }
        let fleet = self.fleet.borrow().clone();
        if let Some(rejection) = reject_unauthenticated(request, &fleet).await {
            return rejection;
        }
        let query = QueryParameters::parse(request.uri.query().unwrap_or_default());
        if let Ok(route) = path.parse() {
            return self
                .run_blocking(move || pages::serve_page(&fleet, route, &query))
                .await;
        }
        if let Some((service, indexer)) = report::parse_indexer_path(path) {
            return self
                .run_blocking(move || report::serve_indexer(&fleet, &service, &indexer))
                .await;
        }
        match path {
            "/metrics" => self.serve_metrics(request).await,
            "/status.css" => pages::serve_stylesheet(),
            "/status.js" => pages::serve_script(),
            "/api/v1/services" => {
                self.run_blocking(move || report::serve_services(&fleet))
                    .await
            }
            "/plan" => {
                let headers = request.headers.clone();
                self.run_blocking(move || plan::serve_plan(&fleet, &query, &headers))
                    .await
            }
            _ => response::build_text(
                StatusCode::NOT_FOUND,
                "not found; try /, /metrics or /api/v1/services\n",
            ),
        }
    }

    /// Runs one `handler` at a time, off the I/O thread that polls Azure and serves probes.
    async fn run_blocking(
        &self,
        handler: impl FnOnce() -> HttpResponse + Send + 'static,
    ) -> HttpResponse {
        let guard = self.render_lock.clone().lock_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _guard = guard;
            handler()
        });
        task.await.expect("request handlers do not panic")
    }

    async fn serve_metrics(&self, request: &Parts) -> HttpResponse {
        let gzip = self
            .metrics
            .get_gzipped()
            .await
            .expect("rendering into memory does not fail");
        let mut response = if accepts_gzip(request) {
            let mut response = response::build_response(
                StatusCode::OK,
                EXPOSITION_CONTENT_TYPE,
                response::create_full_body(gzip),
            );
            response
                .headers_mut()
                .insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            response
        } else {
            response::build_response(
                StatusCode::OK,
                EXPOSITION_CONTENT_TYPE,
                response::create_gunzip_body(gzip),
            )
        };
        response
            .headers_mut()
            .insert(VARY, HeaderValue::from_static("accept-encoding"));
        response
    }
}

fn accepts_gzip(request: &Parts) -> bool {
    let headers = request
        .headers
        .get_all(ACCEPT_ENCODING)
        .iter()
        .filter_map(|header| header.to_str().ok());
    headers.flat_map(|header| header.split(',')).any(|entry| {
        let (coding, weight) = entry.split_once(';').unwrap_or((entry, ""));
        let is_refused = weight
            .trim()
            .strip_prefix("q=")
            .is_some_and(|weight| weight.parse() == Ok(0.0));
        coding.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}
