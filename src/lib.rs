//! A Prometheus exporter for Azure AI Search's daily indexer runtime quota.
//!
//! Data flows one way, and only the edges do I/O. Each module imports only those listed before it:
//!
//! - [`time`], [`format`](mod@format) and [`secret`]: timestamps, display text and credentials.
//! - [`model`]: what is known of a service, as plain data.
//! - [`config`]: the file, the environment and flags, as validated settings.
//! - [`azure`]: requests to Azure, and the decoding of responses.
//! - [`store`]: the history, in one SQLite file.
//! - [`forecast`] and [`plan`]: pure functions of the model and a time.
//! - [`service`]: the state published for each service, and the admission decision.
//! - [`poll`]: decides what to read next, and publishes that state.
//! - [`control`]: `apply`, `undo` and the guard, the only code that changes anything in Azure.
//! - [`metrics`] and [`report`]: the state as Prometheus text, and as text, JSON and HTML.
//! - [`server`]: the HTTP routes.
//! - [`simulator`]: a search service on loopback, for `demo`, tests and benchmarks.
//! - [`demo`]: simulated services with settings and weeks of history.
//! - [`cli`]: the commands.

pub mod azure;
pub mod cli;
pub mod config;
pub mod control;
pub mod demo;
pub mod forecast;
pub mod format;
pub mod metrics;
pub mod model;
pub mod plan;
pub mod poll;
pub mod report;
pub mod secret;
pub mod server;
pub mod service;
pub mod simulator;
pub mod store;
pub mod time;
