//! Injectable request faults, in the form in which the client reports them.

use azure_search_exporter::azure::Request;
use azure_search_exporter::model::{ErrorKind, RequestError};
use fastrand::Rng;
use test_support::poller_harness::{PollerHarness, ResponseBody, SimulatedResponse};

/// The detail of every injected error. It must never appear in a metric.
pub const SENSITIVE_TEXT: &str = "customer-data";

#[derive(Debug)]
pub struct Fault {
    target: FaultTarget,
    kind: FaultKind,
    /// The probability that a request to `target` is affected.
    probability: f64,
}

#[derive(Clone, Debug)]
enum FaultTarget {
    AllRequests,
    Statistics,
    List,
    SecondPage,
    Statuses,
    Indexer(String),
}

#[derive(Clone, Copy, Debug)]
enum FaultKind {
    Error(ErrorKind),
    /// HTTP 429 with this `Retry-After`, in seconds.
    RetryAfter(f64),
    Hang,
    Latency,
    PaginationLoop,
}

impl Fault {
    pub fn choose_random(indexer: String, rng: &mut Rng) -> Self {
        use {ErrorKind::*, FaultKind::*, FaultTarget::*};
        let targets = [
            AllRequests,
            AllRequests,
            Statistics,
            List,
            SecondPage,
            Statuses,
            Indexer(indexer),
        ];
        let error_kinds = [
            Connect,
            Unauthorized,
            Forbidden,
            NotFound,
            Throttled,
            ServerError,
            BadResponse,
            Redirect,
        ];
        let kinds = [
            error_kinds.map(Error).as_slice(),
            &[
                RetryAfter(5.0),
                RetryAfter(300.0),
                Hang,
                Hang,
                Latency,
                PaginationLoop,
            ],
        ]
        .concat();
        Self {
            target: rng.choice(targets).unwrap(),
            kind: rng.choice(kinds).unwrap(),
            probability: rng.choice([1.0, 1.0, 0.8, 0.3]).unwrap(),
        }
    }

    /// Whether `up` must stay 1 under this fault. A `Retry-After` pauses the whole service.
    pub fn keeps_service_up(&self, harness: &PollerHarness) -> bool {
        match (&self.target, self.kind) {
            (_, FaultKind::RetryAfter(300.0))
            | (FaultTarget::AllRequests | FaultTarget::Statistics, _) => false,
            (FaultTarget::Statuses, _) | (FaultTarget::Indexer(_), FaultKind::RetryAfter(_)) => {
                !harness.reader
            }
            _ => true,
        }
    }

    pub fn inject_into_response(
        &self,
        request: &Request,
        outcome: &mut SimulatedResponse,
        rng: &mut Rng,
    ) {
        let is_target = match (&self.target, request) {
            (FaultTarget::Indexer(name), Request::Status(requested)) => **name == **requested,
            (FaultTarget::AllRequests, _)
            | (FaultTarget::Statistics, Request::Statistics)
            | (FaultTarget::List, Request::List(_))
            | (FaultTarget::SecondPage, Request::List(Some(_)))
            | (FaultTarget::Statuses, Request::Status(_)) => true,
            _ => false,
        };
        if !is_target || rng.f64() >= self.probability {
            return;
        }
        let timeout = if *request == Request::Statistics {
            10.0
        } else {
            30.0
        };
        let create_failure = |kind| SimulatedResponse {
            seconds: 0.08,
            ..Err(RequestError::new(kind, SENSITIVE_TEXT)).into()
        };
        match (self.kind, &mut outcome.result) {
            (FaultKind::Error(kind), _) => *outcome = create_failure(kind),
            (FaultKind::RetryAfter(seconds), _) => {
                *outcome = SimulatedResponse {
                    retry_after: Some(seconds),
                    ..create_failure(ErrorKind::Throttled)
                }
            }
            (FaultKind::Hang, _) => {
                *outcome = SimulatedResponse {
                    seconds: timeout,
                    ..create_failure(ErrorKind::Timeout)
                }
            }
            (FaultKind::Latency, _) => outcome.seconds = timeout * rng.f64(),
            (FaultKind::PaginationLoop, Ok(ResponseBody::Page(_, next_link))) => {
                *next_link = "http://localhost/2".parse().ok()
            }
            (FaultKind::PaginationLoop, _) => {}
        }
    }
}

/// Splits the indexer list into two pages, so that a listing can fail after the first.
pub fn split_list_into_pages(request: &Request, outcome: &mut SimulatedResponse) {
    if let Ok(ResponseBody::Page(definitions, next_link)) = &mut outcome.result {
        let second_page = definitions.split_off(2);
        match request {
            Request::List(None) => *next_link = "http://localhost/2".parse().ok(),
            _ => *definitions = second_page,
        }
    }
}
