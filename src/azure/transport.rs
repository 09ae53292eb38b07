//! HTTP requests with a timeout and a response size limit.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, DATE, HeaderMap, HeaderValue, IF_MATCH, RETRY_AFTER,
};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect, retry};
use tokio::sync::{Mutex, MutexGuard, Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::auth::Auth;
use super::classify::{classify_error_response, classify_transport_error};
use crate::config::Endpoint;
use crate::format::format_error_chain;
use crate::model::{ErrorKind, RequestError};
use crate::time::Time;

/// The limit on the decompressed body. An indexer status with many warnings can be 20 MB.
const MAX_BODY_BYTES: usize = 64 << 20;
/// Reading more than this requires a permit from [`LARGE_BODY_PERMITS`].
const LARGE_BODY_BYTES: usize = 1 << 20;
/// Reading more than this requires the origin's `medium_body_lock`.
const MEDIUM_BODY_BYTES: usize = 128 << 10;
const INITIAL_BODY_CAPACITY: usize = 32 << 10;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);

/// Limits concurrent large bodies, so that memory does not grow with the number of large responses.
static LARGE_BODY_PERMITS: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Copy)]
pub enum Route {
    /// Plain HTTP. It needs no CA roots, so it works on a machine that has none.
    Plain,
    Direct,
    /// Honours `HTTPS_PROXY` and `NO_PROXY`.
    Proxied,
}

impl Route {
    pub fn from_endpoint(endpoint: &Endpoint) -> Self {
        match endpoint.url().scheme() {
            "http" => Self::Plain,
            _ if endpoint.is_loopback() => Self::Direct,
            _ => Self::Proxied,
        }
    }

    /// Returns the process-wide client of this route, so that the CA roots are loaded once.
    pub fn get_client(self) -> Result<Client, RequestError> {
        static CLIENTS: [OnceLock<Result<Client, RequestError>>; 3] =
            [const { OnceLock::new() }; 3];
        CLIENTS[self as usize]
            .get_or_init(|| self.build_client())
            .clone()
    }

    fn build_client(self) -> Result<Client, RequestError> {
        let builder = Client::builder()
            .user_agent(concat!(
                env!("CARGO_PKG_NAME"),
                "/",
                env!("CARGO_PKG_VERSION")
            ))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            // Azure closes idle connections after about four minutes.
            .pool_idle_timeout(Duration::from_secs(200));
        let builder = match self {
            Self::Plain => builder.no_proxy().tls_certs_only([]),
            Self::Direct => builder.no_proxy(),
            Self::Proxied => builder,
        };
        builder
            .build()
            .map_err(|error| RequestError::new(ErrorKind::Tls, format_error_chain(&error)))
    }
}

/// The values of the response headers, parsed for error responses too.
#[derive(Clone, Copy, Default)]
pub struct ResponseMetadata {
    /// `None` if no response arrived.
    pub status: Option<StatusCode>,
    pub date: Option<Time>,
    pub retry_after: Option<Duration>,
    pub compute_units: Option<f64>,
}

/// A response body. It holds its concurrency permits until it is dropped.
pub struct ResponseBody<'a> {
    pub bytes: Vec<u8>,
    _medium_body_guard: Option<MutexGuard<'a, ()>>,
    _large_body_permit: Option<SemaphorePermit<'static>>,
}

/// A JSON body that replaces a resource only if the resource still has `etag`.
pub struct ConditionalPut {
    pub etag: HeaderValue,
    pub body: Vec<u8>,
}

struct Deadline {
    expires_at: Instant,
    timeout: Duration,
}

impl Deadline {
    async fn run_with_timeout<T>(
        &self,
        future: impl Future<Output = Result<T, RequestError>>,
    ) -> Result<T, RequestError> {
        let detail = || {
            format!(
                "timed out with no complete response after {}s",
                self.timeout.as_secs_f64()
            )
        };
        timeout_at(self.expires_at, future)
            .await
            .unwrap_or_else(|_| Err(RequestError::new(ErrorKind::Timeout, detail())))
    }

    /// Awaits `future` and extends the deadline by the time it took, so that waiting for other
    /// responses does not time this one out.
    async fn extend_during<T>(&mut self, future: impl Future<Output = T>) -> T {
        let started_at = Instant::now();
        let output = future.await;
        self.expires_at += started_at.elapsed();
        output
    }

    async fn read_chunk(&self, response: &mut Response) -> Result<Option<Bytes>, RequestError> {
        self.run_with_timeout(async { response.chunk().await.map_err(classify_transport_error) })
            .await
    }
}

pub struct Transport {
    route: Route,
    /// Serializes this origin's bodies above [`MEDIUM_BODY_BYTES`], so that waiting responses hold
    /// little memory and one origin holds at most one large-body permit.
    medium_body_lock: Mutex<()>,
}

impl Transport {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            route: Route::from_endpoint(endpoint),
            medium_body_lock: Mutex::new(()),
        }
    }

    pub async fn get(
        &self,
        url: Url,
        auth: &Auth,
        timeout: Duration,
    ) -> (ResponseMetadata, Result<ResponseBody<'_>, RequestError>) {
        let deadline = Deadline {
            expires_at: Instant::now() + timeout,
            timeout,
        };
        let response = match deadline
            .run_with_timeout(send_request(self.build_request(Method::GET, url, auth)))
            .await
        {
            Ok(response) => response,
            Err(error) => return (ResponseMetadata::default(), Err(error)),
        };
        let metadata = parse_metadata(&response);
        let body = if response.status().is_success() {
            self.read_body(response, deadline).await
        } else {
            Err(read_error_response(response, auth, deadline).await)
        };
        (metadata, body)
    }

    /// An error holds the status and the request ID but no part of the response body, which can quote `put.body`.
    pub async fn put(
        &self,
        url: Url,
        auth: &Auth,
        timeout: Duration,
        put: ConditionalPut,
    ) -> (ResponseMetadata, Result<(), RequestError>) {
        let deadline = Deadline {
            expires_at: Instant::now() + timeout,
            timeout,
        };
        let request = self.build_request(Method::PUT, url, auth).map(|request| {
            request
                .header(IF_MATCH, put.etag)
                .header(CONTENT_TYPE, "application/json")
                .header("prefer", "return=representation")
                .body(put.body)
        });
        let response = match deadline.run_with_timeout(send_request(request)).await {
            Ok(response) => response,
            Err(error) => return (ResponseMetadata::default(), Err(error)),
        };
        let metadata = parse_metadata(&response);
        if response.status().is_success() {
            // Reading the body to its end lets the connection be reused. The write is done either way.
            let _ = self.read_body(response, deadline).await;
            return (metadata, Ok(()));
        }
        let mut error = classify_error_response(response.status(), response.headers(), b"", auth);
        error.kind = read_error_response(response, auth, deadline).await.kind;
        (metadata, Err(error))
    }

    fn build_request(
        &self,
        method: Method,
        url: Url,
        auth: &Auth,
    ) -> Result<RequestBuilder, RequestError> {
        let (name, value) = match auth {
            Auth::Key(key) => ("api-key", key.expose().to_owned()),
            Auth::Token(token) => (AUTHORIZATION.as_str(), format!("Bearer {}", token.expose())),
        };
        let mut value = HeaderValue::try_from(value).expect("a secret is printable ASCII");
        value.set_sensitive(true);
        let request = self
            .route
            .get_client()?
            .request(method, url)
            .header(ACCEPT, "application/json")
            .header(name, value);
        Ok(request)
    }

    async fn read_body(
        &self,
        mut response: Response,
        mut deadline: Deadline,
    ) -> Result<ResponseBody<'_>, RequestError> {
        let create_size_limit_error = || {
            RequestError::new(
                ErrorKind::TooLarge,
                "the response is larger than the limit of 64 MiB",
            )
        };
        if response
            .content_length()
            .is_some_and(|length| length > MAX_BODY_BYTES as u64)
        {
            return Err(create_size_limit_error());
        }
        let mut bytes = Vec::with_capacity(INITIAL_BODY_CAPACITY);
        let mut medium_body_guard = None;
        let mut large_body_permit = None;
        while let Some(chunk) = deadline.read_chunk(&mut response).await? {
            let length = bytes.len() + chunk.len();
            if length > MAX_BODY_BYTES {
                return Err(create_size_limit_error());
            }
            if length > MEDIUM_BODY_BYTES && medium_body_guard.is_none() {
                let guard = deadline.extend_during(self.medium_body_lock.lock()).await;
                medium_body_guard = Some(guard);
            }
            if length > LARGE_BODY_BYTES && large_body_permit.is_none() {
                let permit = deadline.extend_during(LARGE_BODY_PERMITS.acquire()).await;
                large_body_permit = Some(permit.expect("the semaphore is never closed"));
                // Untouched pages are not resident, and the allocator returns a block this large
                // to the operating system when it is freed.
                bytes.reserve_exact(MAX_BODY_BYTES - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(ResponseBody {
            bytes,
            _medium_body_guard: medium_body_guard,
            _large_body_permit: large_body_permit,
        })
    }
}

async fn send_request(
    request: Result<RequestBuilder, RequestError>,
) -> Result<Response, RequestError> {
    request?.send().await.map_err(classify_transport_error)
}

async fn read_error_response(
    mut response: Response,
    auth: &Auth,
    deadline: Deadline,
) -> RequestError {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = deadline.read_chunk(&mut response).await
    {
        body.extend_from_slice(&chunk);
    }
    classify_error_response(response.status(), response.headers(), &body, auth)
}

fn parse_metadata(response: &Response) -> ResponseMetadata {
    let headers = response.headers();
    let date = parse_date_header(headers, DATE.as_str());
    ResponseMetadata {
        status: Some(response.status()),
        date,
        retry_after: parse_retry_after(headers, date),
        compute_units: parse_number_header(headers, "x-ms-azs-compute-units-consumed"),
    }
}

/// An absolute `Retry-After` is relative to the response's `date`, so local clock skew has no effect.
fn parse_retry_after(headers: &HeaderMap, date: Option<Time>) -> Option<Duration> {
    let seconds = parse_number_header(headers, "retry-after-ms")
        .or_else(|| parse_number_header(headers, "x-ms-retry-after-ms"))
        .map(|milliseconds| milliseconds / 1e3)
        .or_else(|| parse_number_header(headers, RETRY_AFTER.as_str()))
        .or_else(|| Some(parse_date_header(headers, RETRY_AFTER.as_str())? - date?))?;
    let seconds = seconds.clamp(0.0, MAX_RETRY_AFTER.as_secs_f64());
    Some(Duration::from_secs_f64(seconds))
}

/// Returns `None` unless the value is finite and non-negative.
fn parse_number_header(headers: &HeaderMap, name: &str) -> Option<f64> {
    let number: f64 = headers.get(name)?.to_str().ok()?.trim().parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number)
}

fn parse_date_header(headers: &HeaderMap, name: &str) -> Option<Time> {
    let text = headers.get(name)?.to_str().ok()?;
    let timestamp = DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(timestamp.into())
}
