//! The client for one search service. Rate limiting and retries are the caller's responsibility.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::auth::Auth;
use super::request::{ApiResponse, IndexerPage, Request, RequestOutcome, StatusResponse};
use super::transport::Transport;
use super::{TokenCache, decode};
use crate::config::{Authentication, Service};
use crate::format::{escape_control_characters, format_duration};
use crate::model::{ErrorKind, RequestError, ServiceStatistics};
use crate::secret::Secret;
use crate::time::{Clock, Instant, SuspendDetector, Synchronization, Time};

/// Only these fields are requested, because a full definition can contain secrets.
const SELECTED_FIELDS: &str = "name,disabled,schedule,skillsetName,targetIndexName,dataSourceName";
/// The largest `$top` that Azure accepts.
const MAX_TOP: usize = 1_000;
/// The largest `pageSize` that Azure accepts.
const MAX_PAGE_SIZE: usize = 3_000;
/// Multiplies the request timeout for lists and statuses, whose bodies can be megabytes.
const LARGE_RESPONSE_TIMEOUT_FACTOR: u32 = 3;
const NAME_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// How an API version paginates the indexer list.
#[derive(Clone, Copy, PartialEq)]
enum PaginationStyle {
    SinglePage,
    TopAndSkip,
    NextLink,
}

impl PaginationStyle {
    fn from_api_version(api_version: &str) -> Self {
        if api_version < "2026-05-01" {
            Self::SinglePage
        } else if api_version < "2026-08-01" {
            Self::TopAndSkip
        } else {
            Self::NextLink
        }
    }
}

pub struct Client {
    service: Service,
    token_cache: Option<Arc<TokenCache>>,
    transport: Transport,
    pagination: PaginationStyle,
    timeout: Duration,
    clock: Mutex<Clock>,
}

impl Client {
    pub fn new(
        service: Service,
        token_cache: Option<Arc<TokenCache>>,
        timeout: Duration,
        clock: Clock,
    ) -> Self {
        Self {
            transport: Transport::new(&service.endpoint),
            pagination: PaginationStyle::from_api_version(&service.options.api_version),
            service,
            token_cache,
            timeout,
            clock: Mutex::new(clock),
        }
    }

    /// Azure's clock, synchronized with the responses so far.
    pub fn clock(&self) -> Clock {
        *self.lock_clock()
    }

    /// Dispatches `request` to the method for its type.
    pub async fn send_request(&self, request: Request) -> ApiResponse {
        match request {
            Request::Statistics => ApiResponse::Statistics(self.get_statistics().await),
            Request::List(link) => ApiResponse::List(self.list_indexers(link.as_ref()).await),
            Request::Status(name) => {
                let outcome = self.get_status(&name).await;
                ApiResponse::Status(name, outcome)
            }
        }
    }

    pub async fn get_statistics(&self) -> RequestOutcome<ServiceStatistics> {
        let url = self.build_url("servicestats", "");
        self.get_json(url, self.timeout, decode::decode_statistics)
            .await
    }

    /// Gets the page at `link`, or the first page if `link` is `None`.
    pub async fn list_indexers(&self, link: Option<&Url>) -> RequestOutcome<IndexerPage> {
        let url = link.cloned().unwrap_or_else(|| self.build_list_url(0));
        let timeout = LARGE_RESPONSE_TIMEOUT_FACTOR * self.timeout;
        self.get_json(url.clone(), timeout, |body, _| self.decode_page(&url, body))
            .await
    }

    pub async fn get_status(&self, indexer_name: &str) -> RequestOutcome<StatusResponse> {
        let path = format!("{}/search.status", format_indexer_path(indexer_name));
        let url = self.build_url(&path, "");
        let timeout = LARGE_RESPONSE_TIMEOUT_FACTOR * self.timeout;
        self.get_json(url, timeout, |body, read_at| {
            let (status, budget) = decode::decode_status(body, read_at)?;
            Ok(StatusResponse { status, budget })
        })
        .await
    }

    /// Sends one GET. `decode_body` receives the body and the time, on Azure's clock, at which it was valid.
    pub(super) async fn get_json<T>(
        &self,
        url: Url,
        timeout: Duration,
        decode_body: impl FnOnce(&[u8], Time) -> Result<T, RequestError>,
    ) -> RequestOutcome<T> {
        let auth = match self.get_auth().await {
            Ok(auth) => auth,
            Err(error) => return Err(error).into(),
        };
        let suspend_detector = SuspendDetector::default();
        let started_at = Instant::now();
        let (metadata, body) = self.transport.get(url, &auth, timeout).await;
        let duration = started_at.elapsed();
        let body = body.map_err(|error| match (&auth, &self.token_cache) {
            (Auth::Token(_), Some(cache))
                if error.kind.is_auth_error() || error.kind == ErrorKind::RoleAccessDisabled =>
            {
                cache.append_key_hint(error)
            }
            _ => error,
        });

        let result = body.and_then(|body| {
            if suspend_detector.measure_suspension().is_some() {
                let detail = "the host was suspended during the request";
                return Err(RequestError::new(ErrorKind::Connect, detail));
            }
            let mut clock = self.clock();
            let synchronization = metadata
                .date
                .map(|date| clock.synchronize_date(date, duration));
            // The body may be as old as the request, and a run may have started since.
            let read_at = clock.now().time - duration.as_secs_f64();
            let value = decode_body(&body.bytes, read_at)?;
            // Only a valid body shows that the `Date` header came from Azure and not from a proxy.
            *self.lock_clock() = clock;
            match synchronization {
                Some(Synchronization::UnconfirmedJump(seconds)) => {
                    // The value has no reliable time. The error is retryable, and the retry's date decides.
                    let detail =
                        format!("the Date header differs from earlier ones by {seconds:.0}s");
                    return Err(RequestError::new(ErrorKind::ServerError, detail));
                }
                Some(Synchronization::ConfirmedJump(seconds)) => {
                    self.log_clock_jump(seconds, clock.now().time);
                }
                Some(Synchronization::Agreed) | None => {}
            }
            Ok(value)
        });
        RequestOutcome {
            result,
            duration,
            retry_after: metadata.retry_after,
            compute_units: metadata.compute_units,
        }
    }

    fn lock_clock(&self) -> MutexGuard<'_, Clock> {
        self.clock
            .lock()
            .expect("no code panics while holding the clock mutex")
    }

    fn log_clock_jump(&self, jump_seconds: f64, now: Time) {
        let direction = if jump_seconds > 0.0 {
            "forward"
        } else {
            "back"
        };
        let magnitude = format_duration(jump_seconds.abs());
        tracing::warn!(
            search_service = escape_control_characters(&self.service.name),
            "Azure's clock jumped {direction} by {magnitude}: its Date header now says {now}"
        );
    }

    pub(super) async fn get_auth(&self) -> Result<Auth, RequestError> {
        match &self.service.authentication {
            Authentication::Key(key) => Ok(Auth::Key(key.clone())),
            Authentication::KeyFile(path) => Secret::load_file(path)
                .await
                .map(Auth::Key)
                .map_err(|error| RequestError::new(ErrorKind::KeyFile, error.to_string())),
            Authentication::Entra => {
                let token_cache = self
                    .token_cache
                    .as_ref()
                    .expect("validated settings have an identity if a service has no key");
                token_cache.get_search_token().await.map(Auth::Token)
            }
        }
    }

    pub(super) fn format_page_query(&self, skip: usize) -> String {
        match self.pagination {
            PaginationStyle::SinglePage => String::new(),
            PaginationStyle::TopAndSkip => format!("&$top={MAX_TOP}&$skip={skip}"),
            PaginationStyle::NextLink => format!("&pageSize={MAX_PAGE_SIZE}"),
        }
    }

    fn build_list_url(&self, skip: usize) -> Url {
        let page_query = self.format_page_query(skip);
        let query = format!("&$select={SELECTED_FIELDS}{page_query}");
        self.build_url("indexers", &query)
    }

    /// `query_suffix` is empty or starts with `&`. It is not form-encoded, so that OData's `$` and `,` stay literal.
    pub(super) fn build_url(&self, path: &str, query_suffix: &str) -> Url {
        let api_version = &self.service.options.api_version;
        let mut url = self.service.endpoint.build_url(path);
        url.set_query(Some(&format!("api-version={api_version}{query_suffix}")));
        url
    }

    fn decode_page(&self, url: &Url, body: &[u8]) -> Result<IndexerPage, RequestError> {
        let (definitions, link) = decode::decode_indexer_page(body)?;
        let is_full_top_page =
            self.pagination == PaginationStyle::TopAndSkip && definitions.len() == MAX_TOP;
        let next_link = match link {
            Some(link) => Some(decode::resolve_next_link(&self.service.endpoint, &link)?),
            None if is_full_top_page => {
                let skip = parse_skip(url).unwrap_or(0);
                Some(self.build_list_url(skip.saturating_add(MAX_TOP)))
            }
            None => None,
        };
        Ok(IndexerPage {
            definitions,
            next_link,
        })
    }
}

pub(super) fn format_indexer_path(indexer_name: &str) -> String {
    // OData escapes a quote inside a key by doubling it.
    let key = indexer_name.replace('\'', "''");
    format!("indexers('{}')", utf8_percent_encode(&key, NAME_ESCAPES))
}

fn parse_skip(url: &Url) -> Option<usize> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == "$skip")?;
    value.parse().ok()
}
