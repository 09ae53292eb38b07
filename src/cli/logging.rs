//! Logs to standard error.

use std::sync::Mutex;

use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogLevel, LoggingOptions};

/// Lines beyond this are dropped while standard error is blocked, so that polls and probes continue.
const MAX_QUEUED_LINES: usize = 4_096;

static WRITER_GUARD: Mutex<Option<(WorkerGuard, ErrorCounter)>> = Mutex::new(None);

pub fn init_logging(options: LoggingOptions) {
    let level = match options.level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Trace => Level::TRACE,
    };
    // Only this crate's events: libraries log URLs, headers and bodies.
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .thread_name("log")
        .finish(std::io::stderr());
    *WRITER_GUARD.lock().expect("the mutex is never poisoned") =
        Some((guard, writer.error_counter()));
    let layer = fmt::layer()
        .with_writer(writer)
        .with_target(false)
        .log_internal_errors(false);
    let layer = match options.format {
        LogFormat::Text => layer.boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(filter)
        .with(layer)
        .init();
}

/// Waits up to a second for the queued lines to be written.
pub fn flush_logs() {
    let entry = WRITER_GUARD
        .lock()
        .expect("the mutex is never poisoned")
        .take();
    if let Some((guard, counter)) = entry
        && counter.dropped_lines() > 0
    {
        // With a full queue its destructor prints to standard output, which can block or panic.
        std::mem::forget(guard);
    }
}
