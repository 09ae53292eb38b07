//! The commands. Results go to standard output; logs and progress to standard error.

mod apply;
mod arguments;
mod changes;
mod check;
mod collect;
mod demo;
mod history;
mod logging;
mod plan;
mod reload;
mod remediation;
mod scenario;
mod serve;
mod status;
mod status_indexer;
mod targets;
mod undo;
mod usage;
mod wait;
mod watchdog;
mod write_access;

use std::io::{self, Write};
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use futures_util::StreamExt;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook_tokio::Signals;

use crate::config::ConfigErrors;
use crate::model::RequestError;
use crate::store::{StateDirectoryError, StoreError};

/// Why a command did not succeed. Each variant has its own exit status.
#[derive(Debug, thiserror::Error)]
enum CliError {
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}", targets::format_discovery_errors(.0))]
    Discovery(Vec<RequestError>),
    /// Invalid arguments.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigErrors),
    #[error(transparent)]
    StateDirectory(#[from] StateDirectoryError),
    #[error("the history store failed: {0}\n{remediation}", remediation = .0.kind.remediation())]
    Store(#[from] StoreError),
    /// `wait` cannot get the requested runtime before its timeout.
    #[error("{0}")]
    QuotaUnavailable(String),
    /// `status --fail-on-risk` found these services at risk or exhausted.
    #[error("the quota of {0} is at risk or exhausted")]
    AtRisk(String),
}

impl CliError {
    fn exit_status(&self) -> u8 {
        match self {
            Self::Failed(_) | Self::Io(_) | Self::Discovery(_) | Self::Store(_) => 1,
            Self::Usage(_) | Self::Config(_) | Self::StateDirectory(_) => 2,
            Self::QuotaUnavailable(_) => 3,
            Self::AtRisk(_) => 4,
        }
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // One thread is sufficient for this I/O load, and each additional one costs memory.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("the runtime starts");
    let result = runtime.block_on(run_until_signal(arguments));
    // A blocking DNS lookup or render must not delay the exit.
    runtime.shutdown_background();
    logging::flush_logs();

    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::from(error.exit_status())
        }
    }
}

/// PID 1 gets no default signal action, so every command handles SIGTERM and SIGINT.
async fn run_until_signal(arguments: Arguments) -> Result<(), CliError> {
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let result_on_signal = match arguments.command {
        None | Some(Command::Serve | Command::Demo) => Ok(()),
        Some(_) => Err(CliError::Failed("stopped by a signal".into())),
    };
    let exit_status = result_on_signal
        .as_ref()
        .err()
        .map_or(0, CliError::exit_status);
    watchdog::start_shutdown_watchdog(exit_status)?;
    tokio::select! {
        result = run_command(arguments) => result,
        _ = signals.next() => result_on_signal,
    }
}

async fn run_command(arguments: Arguments) -> Result<(), CliError> {
    let sources = arguments.to_config_sources().buffer_pipe().await?;
    let service_name = arguments.service.as_deref();
    match arguments.command.unwrap_or(Command::Serve) {
        Command::Serve | Command::Demo if service_name.is_some() => Err(CliError::Usage(
            "--service does not apply to serve and demo".into(),
        )),
        Command::Serve => serve::run_serve(sources).await,
        Command::Demo => demo::run_demo(sources).await,
        Command::Status(arguments) => {
            status::run_status(&sources.load()?, service_name, arguments).await
        }
        Command::Check(arguments) => {
            check::run_check(&sources.load()?, service_name, arguments).await
        }
        Command::Apply(arguments) => {
            apply::run_apply(sources.load()?, service_name, arguments).await
        }
        Command::Undo(arguments) => undo::run_undo(&sources.load()?, service_name, arguments).await,
        Command::Wait(arguments) => wait::run_wait(&sources, service_name, arguments).await,
        Command::Usage(arguments) => {
            usage::run_usage(&sources.load()?, service_name, arguments).await
        }
        Command::Plan(arguments) => plan::run_plan(sources.load()?, service_name, arguments).await,
    }
}

/// Writes a line to standard output. A closed pipe, as after `| head`, is not an error.
fn print_line(text: impl std::fmt::Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
