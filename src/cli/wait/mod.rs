//! `wait`: asks Azure directly, or takes a reservation from a running exporter.

mod deadline;
mod direct;
mod exporter;

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use deadline::WaitDeadline;
use url::Url;

use super::{CliError, print_line};
use crate::config::{ConfigSources, Priority, parse_duration, parse_enum};
use crate::format::format_duration;

#[derive(Args)]
#[command(next_help_heading = "Options", group(ArgGroup::new("need").required(true).multiple(true)))]
pub struct WaitArguments {
    /// The runtime that the job needs, such as 600 or 10m
    #[arg(long, value_name = "N", value_parser = parse_duration, group = "need")]
    seconds: Option<Duration>,
    /// The indexer that the job runs. Without --seconds, its history gives the runtime
    #[arg(long, value_name = "NAME", group = "need")]
    indexer: Option<String>,
    /// How long to wait at most; 0 asks once
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "2h")]
    timeout: Duration,
    /// low, normal or high. high leaves room only for high-priority work [default: the indexer's]
    #[arg(long, value_name = "LEVEL", value_parser = parse_enum::<Priority>)]
    priority: Option<Priority>,
    /// Reserve the runtime at this running exporter, instead of asking Azure
    #[arg(long, value_name = "URL")]
    exporter: Option<String>,
    /// The exporter's bearer token [default: bearer_token_file]
    #[arg(long, value_name = "FILE", requires = "exporter")]
    token_file: Option<PathBuf>,
    /// How long the reservation lasts [default: the runtime plus 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "exporter")]
    ttl: Option<Duration>,
}

pub async fn run_wait(
    sources: &ConfigSources,
    service_name: Option<&str>,
    arguments: WaitArguments,
) -> Result<(), CliError> {
    let deadline = WaitDeadline::start(arguments.timeout);
    let message = match &arguments.exporter {
        Some(text) => {
            let url = parse_exporter_url(text)?;
            exporter::wait_for_reservation(url, sources, service_name, &arguments, deadline).await?
        }
        None => {
            direct::wait_for_quota(&sources.load()?, service_name, &arguments, deadline).await?
        }
    };
    Ok(print_line(message)?)
}

/// Not a clap parser, because clap's error would quote a password in the URL.
fn parse_exporter_url(text: &str) -> Result<Url, CliError> {
    let is_valid = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    Url::parse(text).ok().filter(is_valid).ok_or_else(|| {
        CliError::Usage(
            "--exporter must be a URL such as http://127.0.0.1:18640, without a user name or password".into(),
        )
    })
}

fn check_daily_limit(seconds: f64, limit: Option<f64>) -> Result<(), CliError> {
    match limit {
        Some(limit) if seconds > limit => Err(CliError::QuotaUnavailable(format!(
            "{} is more than the whole daily limit of {}; split the job",
            format_duration(seconds),
            format_duration(limit)
        ))),
        _ => Ok(()),
    }
}

fn describe_missing_headroom(seconds: f64, headroom_seconds: Option<f64>) -> String {
    let needed = format_duration(seconds);
    match headroom_seconds.map(format_duration) {
        Some(headroom) => format!(
            "{headroom} of headroom, {needed} needed: scheduled indexers and reservations need the rest"
        ),
        None => format!("{needed} needed, but the remaining quota is reserved"),
    }
}

fn create_not_reported_error() -> CliError {
    CliError::Failed(
        "the service does not report its remaining runtime; run `check` for the cause".into(),
    )
}
