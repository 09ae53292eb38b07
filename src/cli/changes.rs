//! What `apply` and `undo` share: the confirmation, the progress output and the exit status.

use std::io::{self, IsTerminal, Write};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{CliError, print_line};
use crate::azure::update::ScheduleProperty;
use crate::control::ChangeError;
use crate::format::{escape_control_characters, format_count};

const PROGRESS_TEMPLATE: &str = "reading definitions [{bar:30}] {pos}/{len}, {eta} left";

#[derive(Args)]
pub struct ConfirmationArguments {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Show the changes, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl ConfirmationArguments {
    /// Returns whether to write `change_count` changes. It is an error if nobody has agreed to that.
    pub async fn confirm_changes(&self, change_count: usize) -> Result<bool, CliError> {
        let changes = format_count(change_count, "change");
        if change_count == 0 {
            print_line("Nothing to change.")?;
            return Ok(false);
        }
        if self.dry_run {
            print_line(format!("Dry run: {changes} not written."))?;
            return Ok(false);
        }
        if self.yes {
            return Ok(true);
        }
        if !io::stdin().is_terminal() {
            let message = "nothing was written: there is no terminal to confirm on; add --yes";
            return Err(CliError::Usage(message.into()));
        }
        write!(io::stderr(), "Write {changes} to Azure? [y/N] ")?;
        // A read on the I/O thread would block the handling of Ctrl-C.
        let read_line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose());
        let response = read_line
            .await
            .map_err(io::Error::from)??
            .unwrap_or_default();
        match response.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(true),
            _ => Err(CliError::Failed("nothing was written".into())),
        }
    }
}

/// Prints one line for each attempted change, and collects what went wrong.
#[derive(Default)]
pub struct ChangeProgress {
    pub total_count: usize,
    attempted_count: usize,
    succeeded_count: usize,
    messages: Vec<String>,
    remediations: Vec<&'static str>,
    has_failure: bool,
}

impl ChangeProgress {
    pub fn print_success(&mut self, indexer: &str, result: &str) -> io::Result<()> {
        self.succeeded_count += 1;
        self.print_attempt(indexer, result)
    }

    pub fn print_failure(&mut self, indexer: &str, error: &ChangeError) -> io::Result<()> {
        self.record_failure(error);
        self.print_attempt(indexer, &format!("FAILED: {error}"))
    }

    /// Makes the command fail, without counting an attempt.
    pub fn record_failure(&mut self, error: &ChangeError) {
        self.has_failure = true;
        self.remediations.extend(
            error
                .remediation()
                .filter(|text| !self.remediations.contains(text)),
        );
    }

    /// Makes the command fail with `message`.
    pub fn record_message(&mut self, message: String) {
        self.has_failure = true;
        self.messages.push(message);
    }

    fn print_attempt(&mut self, indexer: &str, result: &str) -> io::Result<()> {
        self.attempted_count += 1;
        let name = escape_control_characters(indexer);
        print_line(format!(
            "[{}/{}] {name}: {result}",
            self.attempted_count, self.total_count
        ))
    }

    pub fn into_result(mut self) -> Result<(), CliError> {
        if !self.has_failure {
            return Ok(());
        }
        if self.attempted_count > 0 && self.succeeded_count < self.total_count {
            self.messages.push(format!(
                "{} of {} failed, and {} were not attempted; it is safe to repeat the command",
                self.attempted_count - self.succeeded_count,
                format_count(self.total_count, "change"),
                self.total_count - self.attempted_count
            ));
        } else if self.messages.is_empty() {
            self.messages
                .push("some indexers were skipped; see above".into());
        }
        self.messages
            .extend(self.remediations.into_iter().map(String::from));
        Err(CliError::Failed(self.messages.join("\n")))
    }
}

/// Draws on standard error, and only if that is a terminal.
pub fn create_preview_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template(PROGRESS_TEMPLATE).expect("the template is valid");
    ProgressBar::new(length as u64)
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear)
}

pub fn print_skipped(
    bar: &ProgressBar,
    indexer: &str,
    reason: impl std::fmt::Display,
) -> io::Result<()> {
    bar.suspend(|| {
        print_line(format!(
            "skipped {}: {reason}",
            escape_control_characters(indexer)
        ))
    })
}

pub fn format_schedule(schedule: &ScheduleProperty) -> String {
    let text = match &schedule.start_time {
        Some(start_time) => format!("{} from {start_time}", schedule.interval),
        None => schedule.interval.clone(),
    };
    escape_control_characters(&text)
}
