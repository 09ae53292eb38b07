//! Runs the real poller against a simulated service in virtual time, without sockets.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use azure_search_exporter::azure::{
    ApiResponse, IndexerPage, Request, RequestOutcome, StatusResponse,
};
use azure_search_exporter::config::{PollingOptions, ServiceOptions};
use azure_search_exporter::metrics::write_services;
use azure_search_exporter::model::{
    Budget, ErrorKind, Indexer, IndexerDefinition, IndexerStatus, RequestError, ServiceStatistics,
};
use azure_search_exporter::poll::{Poller, RequestPurpose, Step};
use azure_search_exporter::service::{ServiceState, ServiceView};
use azure_search_exporter::simulator::{SimulatedService, Tier};
use azure_search_exporter::time::{ClockReading, Instant, Time};
use url::Url;

use super::snapshots;

const LATENCY_SECONDS: f64 = 0.08;
/// The resolution of `Time`.
const MIN_STEP_SECONDS: f64 = 0.001;
const DEFAULT_REQUESTS_PER_SECOND: f64 = 3.0;
const SERVERLESS_COMPUTE_UNITS_PER_REQUEST: f64 = 5e-5;

/// Receives each request and its send time, and may modify the response before the poller receives it.
pub type ResponseHook = Box<dyn FnMut(&Request, Time, &mut SimulatedResponse)>;

#[derive(Clone, Debug, PartialEq)]
pub enum ResponseBody {
    Statistics(ServiceStatistics),
    /// The definitions and the next link.
    Page(Vec<IndexerDefinition>, Option<Url>),
    Status(IndexerStatus, Option<Budget>),
}

/// A response to any type of request, so that one hook can inject a fault into all of them.
#[derive(Clone, Debug)]
pub struct SimulatedResponse {
    pub result: Result<ResponseBody, RequestError>,
    /// The latency.
    pub seconds: f64,
    /// In seconds.
    pub retry_after: Option<f64>,
    pub compute_units: Option<f64>,
}

impl From<Result<ResponseBody, RequestError>> for SimulatedResponse {
    fn from(result: Result<ResponseBody, RequestError>) -> Self {
        Self {
            result,
            seconds: 0.0,
            retry_after: None,
            compute_units: None,
        }
    }
}

impl SimulatedResponse {
    /// Panics if a hook replaced the body with one of another request type.
    fn into_api_response(self, request: &Request) -> ApiResponse {
        let outcome = RequestOutcome {
            result: self.result,
            duration: Duration::from_secs_f64(self.seconds),
            retry_after: self.retry_after.map(Duration::from_secs_f64),
            compute_units: self.compute_units,
        };
        match request {
            Request::Statistics => ApiResponse::Statistics(outcome.map(|body| match body {
                ResponseBody::Statistics(statistics) => statistics,
                other => panic!("expected statistics, got {other:?}"),
            })),
            Request::List(_) => ApiResponse::List(outcome.map(|body| match body {
                ResponseBody::Page(definitions, next_link) => IndexerPage {
                    definitions,
                    next_link,
                },
                other => panic!("expected a page, got {other:?}"),
            })),
            Request::Status(name) => {
                let outcome = outcome.map(|body| match body {
                    ResponseBody::Status(status, budget) => StatusResponse { status, budget },
                    other => panic!("expected a status, got {other:?}"),
                });
                ApiResponse::Status(name.clone(), outcome)
            }
        }
    }
}

struct PendingResponse {
    arrives_at: Time,
    /// [`PollerHarness::date_error`] when the request was sent.
    date_error: f64,
    purpose: RequestPurpose,
    response: ApiResponse,
}

pub struct PollerHarness {
    pub service: SimulatedService,
    pub state: ServiceState,
    pub polling: PollingOptions,
    /// The service's name in [`Self::render_exposition`].
    pub name: String,
    /// Whether `/servicestats` returns 403, as under the Reader role.
    pub reader: bool,
    pub response_hook: Option<ResponseHook>,
    /// Every request with its send time. The caller may clear it.
    pub sent: Vec<(Time, Request)>,
    /// Seconds by which the `Date` header is ahead of the simulated time.
    pub date_error: f64,
    /// Seconds by which the exporter's clock is ahead. Each successful response sets it to its `date_error`.
    clock_error: f64,
    poller: Poller,
    /// Maps simulated time to monotonic instants.
    origin: ClockReading,
    /// Sorted by arrival time.
    in_flight: VecDeque<PendingResponse>,
}

impl PollerHarness {
    /// Uses the default settings.
    pub fn new(service: SimulatedService) -> Self {
        Self::with_options(
            service,
            PollingOptions::default(),
            DEFAULT_REQUESTS_PER_SECOND,
        )
    }

    pub fn with_options(
        service: SimulatedService,
        polling: PollingOptions,
        max_requests_per_second: f64,
    ) -> Self {
        let state = ServiceState::default();
        Self {
            poller: Poller::new(polling, max_requests_per_second, &state),
            origin: ClockReading {
                instant: Instant::now(),
                time: service.now(),
            },
            service,
            state,
            polling,
            name: "contoso".into(),
            reader: false,
            response_hook: None,
            sent: Vec::new(),
            date_error: 0.0,
            clock_error: 0.0,
            in_flight: VecDeque::new(),
        }
    }

    pub fn run_for(&mut self, seconds: f64) {
        self.run_until(self.service.now() + seconds);
    }

    pub fn run_until(&mut self, end: Time) {
        loop {
            self.deliver_responses();
            let now = self.read_clock();
            match self.poller.select_next_step(&mut self.state, now) {
                Step::Send(request, purpose) => self.send_request(request, purpose),
                Step::Wait(_) if self.service.now() >= end => return,
                Step::Wait(deadline) => self.advance_to_next_event(deadline, end),
            }
        }
    }

    /// Requests an on-demand poll, as the `budget` endpoint does. Returns whether a poll is active.
    pub fn refresh(&mut self) -> bool {
        self.poller.request_refresh(self.read_clock())
    }

    /// Passes the indexers of an earlier process to the poller, as the history store does.
    pub fn restore_indexers(&mut self, indexers: Vec<Arc<Indexer>>) {
        let now = self.read_clock();
        self.poller.restore_indexers(&mut self.state, indexers, now);
    }

    /// Suspends the host: the service runs on for `seconds`, and the monotonic clock does not.
    pub fn suspend_for(&mut self, seconds: f64) {
        self.service.advance(seconds);
        self.origin.time = self.origin.time + seconds;
        let now = self.read_clock();
        self.poller
            .handle_suspension(&mut self.state, Duration::from_secs_f64(seconds), now);
    }

    /// Renders the service's part of `/metrics`.
    pub fn render_exposition(&self) -> String {
        let options = ServiceOptions::default();
        let view = ServiceView::new(&self.name, &options, &self.state, self.clock());
        let mut exposition = Vec::new();
        write_services(&mut exposition, &[view], self.polling.detail).unwrap();
        String::from_utf8(exposition).unwrap()
    }

    /// The time on the exporter's clock.
    pub fn clock(&self) -> Time {
        self.service.now() + self.clock_error
    }

    pub fn compute_budget(&self) -> Option<Budget> {
        self.state.snapshot.compute_budget(self.clock())
    }

    fn read_clock(&self) -> ClockReading {
        ClockReading {
            instant: self.origin.compute_deadline(self.service.now()),
            time: self.clock(),
        }
    }

    fn deliver_responses(&mut self) {
        let time = self.service.now();
        while let Some(pending) = self
            .in_flight
            .pop_front_if(|pending| pending.arrives_at <= time)
        {
            if pending.response.summarize_request().error_kind.is_none() {
                self.clock_error = pending.date_error;
            }
            let now = self.read_clock();
            self.poller
                .handle_response(&mut self.state, pending.response, pending.purpose, now);
        }
    }

    /// Advances to the earliest of the poller's `deadline`, the next response and `end`.
    fn advance_to_next_event(&mut self, deadline: Option<Instant>, end: Time) {
        let deadline = deadline.map_or(end, |deadline| {
            self.origin.advance_by(deadline - self.origin.instant).time
        });
        let mut next_event = deadline.min(end).max(self.service.now() + MIN_STEP_SECONDS);
        if let Some(pending) = self.in_flight.front() {
            next_event = next_event.min(pending.arrives_at);
        }
        self.service.advance_to(next_event);
    }

    fn send_request(&mut self, request: Request, purpose: RequestPurpose) {
        let now = self.service.now();
        let is_billed = matches!(self.service.options().tier, Tier::Serverless(_));
        let mut response = SimulatedResponse {
            result: self.build_body(&request),
            seconds: LATENCY_SECONDS,
            retry_after: None,
            compute_units: is_billed.then_some(SERVERLESS_COMPUTE_UNITS_PER_REQUEST),
        };
        if let Some(hook) = &mut self.response_hook {
            hook(&request, now, &mut response);
        }
        let pending = PendingResponse {
            arrives_at: now + response.seconds,
            date_error: self.date_error,
            purpose,
            response: response.into_api_response(&request),
        };
        let index = self
            .in_flight
            .partition_point(|other| other.arrives_at <= pending.arrives_at);
        self.in_flight.insert(index, pending);
        self.sent.push((now, request));
    }

    fn build_body(&self, request: &Request) -> Result<ResponseBody, RequestError> {
        let service = &self.service;
        let read_at = service.now() + self.date_error;
        let set_read_time = |budget: Budget| Budget { read_at, ..budget };
        match request {
            Request::Statistics if self.reader => {
                Err(RequestError::new(ErrorKind::Forbidden, "HTTP 403"))
            }
            Request::Statistics => {
                let mut statistics = snapshots::read_statistics(service);
                statistics.budget = statistics.budget.map(set_read_time);
                Ok(ResponseBody::Statistics(statistics))
            }
            Request::List(_) => Ok(ResponseBody::Page(
                snapshots::read_definitions(service),
                None,
            )),
            Request::Status(name) => {
                let status = snapshots::read_status(service, name)
                    .ok_or_else(|| RequestError::new(ErrorKind::NotFound, "HTTP 404"))?;
                let budget = snapshots::read_reader_statistics(service).budget;
                Ok(ResponseBody::Status(
                    IndexerStatus { read_at, ..status },
                    budget.map(set_read_time),
                ))
            }
        }
    }
}
