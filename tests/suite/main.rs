//! Every integration test, grouped by module, in one binary so that the crate is linked once.

mod admission;
mod azure;
mod cli;
mod config;
mod control;
mod deploy;
mod forecast;
mod layout;
mod metrics;
mod model;
mod plan;
mod poll;
mod report;
mod server;
mod simulator;
mod store;
