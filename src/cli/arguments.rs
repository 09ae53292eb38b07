//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::apply::ApplyArguments;
use super::check::CheckArguments;
use super::plan::PlanArguments;
use super::status::StatusArguments;
use super::undo::UndoArguments;
use super::usage::UsageArguments;
use super::wait::WaitArguments;
use crate::config::{ConfigSources, Environment, SettingsPurpose};

const EXIT_STATUS_HELP: &str = "Exit status: 0 success, 1 failure, 2 invalid arguments or settings, 3 quota not available in time, 4 at risk.";

/// Watches Azure AI Search's daily indexer runtime quota, and warns before it runs out.
///
/// With no settings file, AZURE_SEARCH_ENDPOINT and either AZURE_SEARCH_API_KEY, AZURE_SEARCH_API_KEY_FILE or an
/// Entra ID identity are enough.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS_HELP, next_help_heading = "Settings")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The settings file, in TOML
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One service's URL, in place of the file's services
    #[arg(long, global = true, value_name = "URL")]
    endpoint: Option<String>,
    /// Select one of several services for any command but serve and demo
    #[arg(long, global = true, value_name = "NAME")]
    pub service: Option<String>,
    /// The listen address [default: 127.0.0.1:18640]
    #[arg(long, global = true, value_name = "ADDR")]
    listen: Option<String>,
    /// auto, or a duration such as 60s
    #[arg(long, global = true, value_name = "DURATION")]
    poll_interval: Option<String>,
    /// full, usage, service or auto
    #[arg(long, global = true, value_name = "LEVEL")]
    detail: Option<String>,
    /// error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL")]
    log_level: Option<String>,
    /// text or json
    #[arg(long, global = true, value_name = "FORMAT")]
    log_format: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Poll the services and serve their metrics (the default)
    Serve,
    /// Serve from built-in simulated services, with no Azure and no settings
    Demo,
    /// Read each service once, and print its budget, its forecast and its top consumers
    Status(StatusArguments),
    /// Validate the settings, try each service, and say how to fix each error
    Check(CheckArguments),
    /// Return once there is room for a job that starts an indexer, and optionally reserve it
    Wait(WaitArguments),
    /// Propose schedules that spread the load and fit the budget, without changing anything
    Plan(PlanArguments),
    /// Make the changes that `plan` proposes, after asking
    Apply(ApplyArguments),
    /// Restore the schedules that `apply` or the guard changed
    Undo(UndoArguments),
    /// Report runtime per tenant, indexer, skillset or service from the history, without any request
    Usage(UsageArguments),
}

impl Arguments {
    pub fn to_config_sources(&self) -> ConfigSources {
        let flags = [
            ("listen", &self.listen),
            ("poll_interval", &self.poll_interval),
            ("detail", &self.detail),
            ("log_level", &self.log_level),
            ("log_format", &self.log_format),
        ];
        ConfigSources {
            purpose: match self.command {
                None | Some(Command::Serve | Command::Demo | Command::Check(_)) => {
                    SettingsPurpose::Serving
                }
                Some(Command::Usage(_)) => SettingsPurpose::HistoryOnly,
                Some(_) => SettingsPurpose::Requests,
            },
            file: self.config.clone(),
            piped_content: None,
            env: Environment::from_process(),
            flags: flags
                .into_iter()
                .filter_map(|(key, value)| Some((key, value.clone()?)))
                .collect(),
            endpoint: self.endpoint.clone(),
        }
    }
}
