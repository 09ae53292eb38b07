//! The history store in a one-off command.

use std::io::{self, Write};
use std::time::Duration;

use tokio::time::timeout;

use crate::config::HistoryOptions;
use crate::poll::{Recorder, ServiceHandle};
use crate::store::{Retention, Store};

/// How long a slow store may delay the command, at its start and again at its end.
pub const STORE_TIMEOUT: Duration = Duration::from_secs(10);

/// Restores the services of `handles`, and records them while `work` runs their poll tasks. `work`
/// starts after `max_delay` at the latest, and then gets the history when it arrives.
pub async fn record_during<T>(
    store: &Store,
    options: &HistoryOptions,
    handles: &[ServiceHandle],
    max_delay: Duration,
    work: impl Future<Output = T>,
) -> T {
    let mut recorder = Recorder::new(
        store.clone(),
        Retention::AtLeast(options.retention_days),
        handles,
    );
    let _ = timeout(max_delay, recorder.restore_services()).await;
    let output = tokio::select! {
        output = work => output,
        never = recorder.record_services() => match never {},
    };
    let finish_result = timeout(STORE_TIMEOUT, recorder.finish()).await;

    // These commands have no log.
    let path = store.path().unwrap_or("memory".as_ref());
    if let Some(error) = store.get_failure() {
        let remediation = error.kind.remediation();
        let _ = writeln!(
            io::stderr(),
            "warning: the history in {path:?} is unavailable: {error}\n{remediation}"
        );
    } else if finish_result.is_err() {
        let seconds = STORE_TIMEOUT.as_secs();
        let _ = writeln!(
            io::stderr(),
            "warning: the history in {path:?} did not respond within {seconds} s"
        );
    }
    output
}
