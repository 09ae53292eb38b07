//! `--timeout`, applied to every step of `wait`.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::cli::CliError;

/// A shorter timeout would end before one request can complete.
const MIN_TIMEOUT: Duration = Duration::from_secs(3);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct WaitDeadline {
    expires_at: Instant,
    /// `--timeout 0`: each step runs to its own timeout, and nothing waits for quota.
    asks_once: bool,
}

pub enum AttemptError {
    Permanent(CliError),
    /// `retry_after` is the server's delay, if it gave one.
    Transient {
        cause: String,
        retry_after: Option<Duration>,
    },
}

impl From<CliError> for AttemptError {
    fn from(error: CliError) -> Self {
        Self::Permanent(error)
    }
}

impl WaitDeadline {
    pub fn start(timeout: Duration) -> Self {
        Self {
            expires_at: Instant::now() + timeout.max(MIN_TIMEOUT),
            asks_once: timeout.is_zero(),
        }
    }

    pub fn asks_once(self) -> bool {
        self.asks_once
    }

    pub fn compute_remaining(self) -> Duration {
        self.expires_at.saturating_duration_since(Instant::now())
    }

    /// Returns `None` if the deadline passes first.
    pub async fn run_step<T>(self, step: impl Future<Output = T>) -> Option<T> {
        if self.asks_once {
            return Some(step.await);
        }
        timeout_at(self.expires_at, step).await.ok()
    }

    /// Repeats `attempt` until it succeeds, fails permanently, or cannot be repeated before the deadline.
    pub async fn retry_step<T>(
        self,
        mut attempt: impl AsyncFnMut() -> Result<T, AttemptError>,
    ) -> Result<T, CliError> {
        let mut last_cause = "no response arrived".to_owned();
        let mut backoff = MIN_RETRY_DELAY;
        while let Some(result) = self.run_step(attempt()).await {
            let retry_after = match result {
                Ok(value) => return Ok(value),
                Err(AttemptError::Permanent(error)) => return Err(error),
                Err(AttemptError::Transient { cause, retry_after }) => {
                    last_cause = cause;
                    retry_after.unwrap_or_default()
                }
            };
            let delay = retry_after
                .max(backoff.min(self.compute_remaining() / 2))
                .max(MIN_RETRY_DELAY);
            if delay >= self.compute_remaining() {
                break;
            }
            sleep(delay).await;
            backoff = (2 * backoff).min(MAX_RETRY_DELAY);
        }
        Err(create_timeout_error(&last_cause))
    }
}

pub fn create_timeout_error(cause: &str) -> CliError {
    CliError::QuotaUnavailable(format!("timed out: {cause}"))
}
