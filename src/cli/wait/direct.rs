//! `wait` without `--exporter`: polls Azure, and reserves nothing.

use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::deadline::{AttemptError, WaitDeadline, create_timeout_error};
use super::{
    WaitArguments, check_daily_limit, create_not_reported_error, describe_missing_headroom,
};
use crate::azure::Client;
use crate::cli::history::record_during;
use crate::cli::targets::Targets;
use crate::cli::{CliError, logging};
use crate::config::{Detail, GuardMode, PollingOptions, Priority, Settings};
use crate::forecast::estimate_run_seconds;
use crate::format::{escape_control_characters, format_duration, format_time_of_day};
use crate::model::{Budget, ErrorKind, RequestError};
use crate::poll::ServiceHandle;
use crate::server::restore_reservations;
use crate::service::ServiceState;
use crate::service::admission::{
    Admission, AdmissionReason, decide_admission, is_reset_recent, is_scan_pending, needs_forecast,
};
use crate::time::Time;

/// A longer fixed interval would leave the job waiting long after the reset.
const MAX_POLL_INTERVAL: Duration = Duration::from_mins(1);
/// The longest wait for a forecast. The default request rate reads 100 indexers in 35 s.
const SCAN_TIMEOUT: Duration = Duration::from_secs(45);

/// The result of the command, or the reason to keep waiting.
type Evaluation = ControlFlow<Result<String, CliError>, WaitReason>;

enum WaitReason {
    /// Azure has not given a current reading.
    Unconfirmed(String),
    Scanning,
    Shortage(String),
}

struct QuotaWait<'a> {
    handle: &'a ServiceHandle,
    detail: Detail,
    seconds: f64,
    priority: Priority,
    deadline: WaitDeadline,
    /// After this, the job is decided without a forecast.
    scan_deadline: Instant,
}

pub async fn wait_for_quota(
    settings: &Settings,
    service_name: Option<&str>,
    arguments: &WaitArguments,
    deadline: WaitDeadline,
) -> Result<String, CliError> {
    logging::init_logging(settings.logging);
    let targets = deadline
        .retry_step(async || resolve_target(settings, service_name).await)
        .await?;
    let service = targets.require_single_service()?;
    let indexer_name = arguments.indexer.as_deref();
    let seconds = match (arguments.seconds, indexer_name) {
        (None, Some(name)) => {
            let client = targets.create_client(service, settings.polling);
            deadline
                .retry_step(async || fetch_run_seconds(&client, name).await)
                .await?
        }
        (seconds, _) => seconds.unwrap_or_default().as_secs_f64(),
    };
    let policy_priority = indexer_name.map(|name| service.options.get_policy(name).priority);
    let priority = arguments.priority.or(policy_priority).unwrap_or_default();
    // `Auto` leaves out a large service's indexers, which would take a job many minutes to read.
    let reads_indexers =
        settings.polling.detail != Detail::Service && needs_forecast(&service.options, priority);
    let polling = PollingOptions {
        detail: if reads_indexers {
            Detail::Auto
        } else {
            Detail::Service
        },
        interval: settings
            .polling
            .interval
            .filter(|&interval| interval <= MAX_POLL_INTERVAL),
        ..settings.polling
    };
    // With a guard, `Auto` would read every indexer.
    let mut service = service.clone();
    service.options.guard.mode = GuardMode::Off;
    let (task, handle) = targets.create_poll_task(&service, polling);
    restore_reservations(&targets.store, &handle).await;
    let scan_timeout = if deadline.asks_once() {
        SCAN_TIMEOUT
    } else {
        // Leaves time to decide before the deadline.
        SCAN_TIMEOUT.min(deadline.compute_remaining().mul_f64(0.9))
    };
    let wait = QuotaWait {
        handle: &handle,
        detail: polling.detail,
        seconds,
        priority,
        deadline,
        scan_deadline: Instant::now() + scan_timeout,
    };
    if !reads_indexers {
        tokio::spawn(task.run());
        return wait.run().await;
    }
    tokio::spawn(task.run_after_restore());
    record_during(
        &targets.store,
        &settings.history,
        std::slice::from_ref(&handle),
        // `--timeout` is already running.
        Duration::ZERO,
        wait.run(),
    )
    .await
}

impl QuotaWait<'_> {
    async fn run(&self) -> Result<String, CliError> {
        let mut states = self.handle.state.clone();
        let mut has_logged_shortage = false;
        loop {
            let state = states.borrow_and_update().clone();
            let cause = match self.evaluate_state(&state) {
                ControlFlow::Break(result) => return result,
                ControlFlow::Continue(WaitReason::Scanning) => {
                    let _ = timeout_at(self.scan_deadline, states.changed()).await;
                    continue;
                }
                ControlFlow::Continue(WaitReason::Unconfirmed(cause)) => cause,
                ControlFlow::Continue(WaitReason::Shortage(cause)) => {
                    if !has_logged_shortage && !self.deadline.asks_once() {
                        tracing::info!("{cause}");
                        has_logged_shortage = true;
                    }
                    cause
                }
            };
            let has_asked_once = self.deadline.asks_once() && state.health.poll_count > 0;
            drop(state);
            if has_asked_once
                || !matches!(self.deadline.run_step(states.changed()).await, Some(Ok(())))
            {
                return Err(create_timeout_error(&cause));
            }
        }
    }

    fn evaluate_state(&self, state: &ServiceState) -> Evaluation {
        if let Some(error) = &state.health.service_error {
            if error.is_permanent() {
                return ControlFlow::Break(Err(convert_request_error(error)));
            }
            return ControlFlow::Continue(WaitReason::Unconfirmed(format!(
                "polls fail with {error}"
            )));
        }
        let now = state.now();
        let admission = decide_admission(
            state,
            &self.handle.service.options,
            self.seconds,
            self.priority,
            now,
        );
        let headroom_seconds = admission
            .capacity
            .and_then(|capacity| capacity.headroom_seconds);
        match (admission.reason, admission.budget) {
            (AdmissionReason::Enough, _)
                if headroom_seconds.is_none() && self.is_scanning(state) =>
            {
                ControlFlow::Continue(WaitReason::Scanning)
            }
            (AdmissionReason::Enough, Some(budget)) => {
                self.log_missing_forecast(&admission);
                ControlFlow::Break(Ok(self.describe_remaining(budget)))
            }
            (AdmissionReason::NoQuota, _) => {
                ControlFlow::Break(Ok("this service has no runtime quota".into()))
            }
            (AdmissionReason::NotReported, _) => {
                ControlFlow::Break(Err(create_not_reported_error()))
            }
            (AdmissionReason::NoHeadroom, _) => {
                let cause = describe_missing_headroom(self.seconds, headroom_seconds);
                ControlFlow::Continue(WaitReason::Shortage(cause))
            }
            (AdmissionReason::NotEnough, Some(budget)) => match self.describe_shortage(budget, now)
            {
                Ok(cause) => ControlFlow::Continue(WaitReason::Shortage(cause)),
                Err(error) => ControlFlow::Break(Err(error)),
            },
            _ => ControlFlow::Continue(WaitReason::Unconfirmed(
                "Azure has not confirmed the quota".into(),
            )),
        }
    }

    fn is_scanning(&self, state: &ServiceState) -> bool {
        is_scan_pending(state, self.detail) && Instant::now() < self.scan_deadline
    }

    fn log_missing_forecast(&self, admission: &Admission) {
        let has_headroom = admission
            .capacity
            .is_some_and(|capacity| capacity.headroom_seconds.is_some());
        if !has_headroom && self.detail != Detail::Service {
            tracing::warn!(
                "there is no forecast, so no room is left for scheduled indexers; use --exporter for that, \
                 or a longer --timeout if the service has at most 100 indexers"
            );
        }
    }

    fn describe_remaining(&self, budget: Budget) -> String {
        let remaining = format_duration(budget.remaining.unwrap_or_default());
        format!("{remaining} left, {} needed", format_duration(self.seconds))
    }

    /// Fails if the shortage cannot end before the deadline.
    fn describe_shortage(&self, budget: Budget, now: Time) -> Result<String, CliError> {
        check_daily_limit(self.seconds, budget.limit)?;
        let remaining = self.describe_remaining(budget);
        if is_reset_recent(budget.window, now) {
            return Ok(format!(
                "{remaining}: waiting for Azure to reset the counters"
            ));
        }
        let reset_time = format_time_of_day(budget.window.end);
        let seconds_to_reset = budget.window.end - now;
        if seconds_to_reset > self.deadline.compute_remaining().as_secs_f64() {
            return Err(CliError::QuotaUnavailable(format!(
                "{remaining}, and the reset at {reset_time}, in {}, is beyond --timeout",
                format_duration(seconds_to_reset)
            )));
        }
        Ok(format!(
            "{remaining}: waiting for the reset at {reset_time}"
        ))
    }
}

async fn resolve_target(
    settings: &Settings,
    service_name: Option<&str>,
) -> Result<Targets, AttemptError> {
    let result = Targets::resolve(settings, service_name).await;
    let result = result.and_then(|targets| targets.require_complete_discovery().map(|()| targets));
    result.map_err(|error| match &error {
        CliError::Discovery(errors) if !errors.iter().all(RequestError::is_permanent) => {
            AttemptError::Transient {
                cause: error.to_string(),
                retry_after: None,
            }
        }
        _ => error.into(),
    })
}

async fn fetch_run_seconds(client: &Client, indexer_name: &str) -> Result<f64, AttemptError> {
    let name = escape_control_characters(indexer_name);
    let outcome = client.get_status(indexer_name).await;
    let error = match outcome.result {
        Ok(response) => match estimate_run_seconds(&response.status.runs) {
            Ok(seconds) => return Ok(seconds),
            Err(error) => CliError::Failed(format!("{name} {error}; give --seconds")),
        },
        Err(error) if error.kind == ErrorKind::NotFound => CliError::Failed(format!(
            "the service has no indexer named {name}; `status --json` lists them"
        )),
        Err(error) if error.is_permanent() => convert_request_error(&error),
        Err(error) => {
            let cause = format!("reading the status of {name} fails with {error}");
            return Err(AttemptError::Transient {
                cause,
                retry_after: outcome.retry_after,
            });
        }
    };
    Err(error.into())
}

fn convert_request_error(error: &RequestError) -> CliError {
    CliError::Failed(format!("{error}\n{}", error.kind.remediation()))
}
