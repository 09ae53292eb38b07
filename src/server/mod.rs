//! The HTTP server.

mod admission;
mod auth;
mod budget;
mod listener;
mod pages;
mod plan;
mod query;
mod report;
mod reservation_sync;
mod response;
mod routes;

pub use listener::{bind, serve};
pub use reservation_sync::restore_reservations;
