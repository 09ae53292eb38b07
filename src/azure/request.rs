//! The three requests to a search service, their responses, and the retry rule.

use std::sync::Arc;
use std::time::Duration;

use strum::IntoStaticStr;
use url::Url;

use crate::model::{
    Budget, ErrorKind, IndexerDefinition, IndexerStatus, RequestError, ServiceStatistics,
};

/// Attempts per request, including the first.
const MAX_ATTEMPTS: u32 = 3;

/// Whether to resend a request whose attempt number `attempt_count`, counted from 1, failed with `error`.
pub fn should_retry(error: &RequestError, attempt_count: u32) -> bool {
    error.kind.is_retryable() && attempt_count < MAX_ATTEMPTS
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Statistics,
    /// The page at the previous page's next link, or the first page if `None`.
    List(Option<Url>),
    /// The status of the indexer with this name.
    Status(Arc<str>),
}

/// The type of a request. Variants are in label order, which is the order of the exported series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    List,
    Statistics,
    Status,
}

impl Operation {
    /// The value of the `operation` label.
    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexerPage {
    pub definitions: Vec<IndexerDefinition>,
    /// `None` on the last page.
    pub next_link: Option<Url>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StatusResponse {
    pub status: IndexerStatus,
    /// The service's window and remaining runtime, which every status includes.
    pub budget: Option<Budget>,
}

/// The result of one request, with the response metadata that is available on failure too.
#[derive(Clone, Debug)]
pub struct RequestOutcome<T> {
    pub result: Result<T, RequestError>,
    pub duration: Duration,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
    /// `None` unless Azure bills the request.
    pub compute_units: Option<f64>,
}

impl<T> From<Result<T, RequestError>> for RequestOutcome<T> {
    fn from(result: Result<T, RequestError>) -> Self {
        Self {
            result,
            duration: Duration::ZERO,
            retry_after: None,
            compute_units: None,
        }
    }
}

impl<T> RequestOutcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> RequestOutcome<U> {
        RequestOutcome {
            result: self.result.map(convert),
            duration: self.duration,
            retry_after: self.retry_after,
            compute_units: self.compute_units,
        }
    }

    fn summarize_request(&self, operation: Operation) -> RequestSummary {
        RequestSummary {
            operation,
            error_kind: self.result.as_ref().err().map(|error| error.kind),
            duration: self.duration,
            retry_after: self.retry_after,
            compute_units: self.compute_units,
        }
    }
}

/// A completed [`Request`]. Each variant holds the outcome type of its request.
#[derive(Clone, Debug)]
pub enum ApiResponse {
    Statistics(RequestOutcome<ServiceStatistics>),
    List(RequestOutcome<IndexerPage>),
    Status(Arc<str>, RequestOutcome<StatusResponse>),
}

impl ApiResponse {
    pub fn summarize_request(&self) -> RequestSummary {
        match self {
            Self::Statistics(outcome) => outcome.summarize_request(Operation::Statistics),
            Self::List(outcome) => outcome.summarize_request(Operation::List),
            Self::Status(_, outcome) => outcome.summarize_request(Operation::Status),
        }
    }
}

/// A [`RequestOutcome`] without its body, for counters, logs and rate limiting.
#[derive(Clone, Copy, Debug)]
pub struct RequestSummary {
    pub operation: Operation,
    /// `None` on success.
    pub error_kind: Option<ErrorKind>,
    pub duration: Duration,
    pub retry_after: Option<Duration>,
    pub compute_units: Option<f64>,
}

impl RequestSummary {
    /// False if the request failed before the service could receive it, so that it cannot have been billed.
    pub fn may_have_arrived(&self) -> bool {
        use ErrorKind::{Connect, Dns, Identity, KeyFile, Tls};
        self.compute_units.is_some()
            || !matches!(
                self.error_kind,
                Some(Connect | Dns | Identity | KeyFile | Tls)
            )
    }

    /// The value of the `outcome` label.
    pub fn outcome_label(&self) -> &'static str {
        self.error_kind.map_or("success", ErrorKind::label)
    }
}
