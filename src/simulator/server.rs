//! A simulated service with a clock, served over HTTP on loopback.

use std::collections::VecDeque;
use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::{AccessControl, SimulatedService, respond, respond_to_put};
use crate::time::Time;

/// The maximum number of logged requests, which bounds the memory of a long demo.
const REQUEST_LOG_CAPACITY: usize = 10_000;

#[derive(Clone, Debug)]
pub struct ReceivedRequest {
    /// The simulated time of the request.
    pub at: Time,
    pub method: Method,
    /// The path and the query.
    pub target: String,
    pub status: StatusCode,
}

/// A shared handle to a [`SimulatedService`]. Until [`Self::run_clock`] is called, simulated time
/// changes only through [`SimulatedService::advance`].
#[derive(Clone)]
pub struct Simulator(Arc<Mutex<SimulatorState>>);

struct SimulatorState {
    service: SimulatedService,
    access: AccessControl,
    /// The instant that `service` has been advanced to. `None` while the clock is stopped.
    synced_at: Option<Instant>,
    request_count: u64,
    request_log: VecDeque<ReceivedRequest>,
}

impl SimulatorState {
    fn log_request<B>(&mut self, request: &Request<B>, status: StatusCode) {
        self.request_count += 1;
        if self.request_log.len() == REQUEST_LOG_CAPACITY {
            self.request_log.pop_front();
        }
        self.request_log.push_back(ReceivedRequest {
            at: self.service.now(),
            method: request.method().clone(),
            target: request.uri().to_string(),
            status,
        });
    }
}

impl Simulator {
    /// Accepts [`AccessControl::KEY`] and [`AccessControl::READER_KEY`].
    pub fn new(service: SimulatedService) -> Self {
        let state = SimulatorState {
            service,
            access: AccessControl::default(),
            synced_at: None,
            request_count: 0,
            request_log: VecDeque::new(),
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Makes simulated time follow Tokio's clock. It can still be advanced manually.
    pub fn run_clock(&self) {
        self.lock_state().synced_at = Some(Instant::now());
    }

    pub fn stop_clock(&self) {
        self.lock_state().synced_at = None;
    }

    pub fn with_service<T>(&self, operation: impl FnOnce(&mut SimulatedService) -> T) -> T {
        operation(&mut self.lock_state().service)
    }

    pub fn with_access<T>(&self, operation: impl FnOnce(&mut AccessControl) -> T) -> T {
        operation(&mut self.lock_state().access)
    }

    pub fn request_count(&self) -> u64 {
        self.lock_state().request_count
    }

    /// Returns the logged requests since the previous call, oldest first.
    pub fn drain_requests(&self) -> Vec<ReceivedRequest> {
        self.lock_state().request_log.drain(..).collect()
    }

    /// Responds to a request with no body, and logs it.
    pub fn handle<B>(&self, request: &Request<B>) -> Response<Bytes> {
        let state = &mut *self.lock_state();
        let response = respond(&state.service, &state.access, request);
        state.log_request(request, response.status());
        response
    }

    /// Like [`Self::handle`], and also applies a PUT.
    pub fn handle_with_body(&self, request: &Request<Bytes>) -> Response<Bytes> {
        if request.method() != Method::PUT {
            return self.handle(request);
        }
        let state = &mut *self.lock_state();
        let response = respond_to_put(&mut state.service, &state.access, request);
        state.log_request(request, response.status());
        response
    }

    pub async fn serve(&self) -> io::Result<Server> {
        let simulator = self.clone();
        Server::start(0, move |request| {
            let simulator = simulator.clone();
            async move {
                let request = Server::read_body(request).await?;
                Ok::<_, hyper::Error>(simulator.handle_with_body(&request).map(Full::new))
            }
        })
        .await
    }

    /// Locks the state, and advances the service to the current instant if the clock is running.
    fn lock_state(&self) -> MutexGuard<'_, SimulatorState> {
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let state = &mut *guard;
        if let Some(synced_at) = &mut state.synced_at {
            // Truncated to milliseconds, the resolution of `Time`, so that the clock does not drift.
            let elapsed = Duration::from_millis(synced_at.elapsed().as_millis() as u64);
            *synced_at += elapsed;
            state.service.advance(elapsed.as_secs_f64());
        }
        guard
    }
}

/// An HTTP/1 server on 127.0.0.1. Dropping it closes the port and every connection.
pub struct Server {
    address: SocketAddr,
    _task: JoinSet<()>,
}

impl Server {
    /// A `port` of 0 selects a free port. `handler` may wrap [`Simulator::handle`]; if it returns
    /// an error, the connection is closed.
    pub async fn start<H, F, B, E>(port: u16, handler: H) -> io::Result<Self>
    where
        H: Fn(Request<Incoming>) -> F + Clone + Send + 'static,
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                stream.set_nodelay(true).ok();
                let http_service = service_fn(handler.clone());
                connections.spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), http_service),
                );
            }
        });
        Ok(Self {
            address,
            _task: task,
        })
    }

    pub async fn read_body(request: Request<Incoming>) -> hyper::Result<Request<Bytes>> {
        let (head, body) = request.into_parts();
        Ok(Request::from_parts(head, body.collect().await?.to_bytes()))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }
}
