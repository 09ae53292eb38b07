//! The part of `check` that says whether `apply`, `undo` and the guard could write.

use crate::azure::update::UpdateClient;
use crate::config::{Authentication, GuardMode, Service};
use crate::model::{ServiceStatistics, StatisticsSource};

const WRITE_ACTION: &str = "Microsoft.Search/searchServices/indexers/write";

/// Whether the user has asked for write access to be tested, with `--write-access`.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteAccessCheck {
    Requested,
    /// Tested if the guard is on, and otherwise inferred from the GET requests.
    Automatic,
}

pub enum WriteAccessFinding {
    Allowed(String),
    Note(String),
    Failure {
        message: String,
        remediation: String,
    },
}

/// Changes nothing: see [`UpdateClient::probe_write_access`].
pub async fn check_write_access(
    service: &Service,
    client: &UpdateClient,
    statistics: &ServiceStatistics,
    check: WriteAccessCheck,
) -> WriteAccessFinding {
    let mode = service.options.guard.mode;
    if check == WriteAccessCheck::Automatic && mode == GuardMode::Off {
        return infer_write_access(service, statistics);
    }
    let (message, remediation) = match client.probe_write_access().await {
        Ok(true) => {
            return WriteAccessFinding::Allowed("this credential can write indexers".into());
        }
        Ok(false) => (
            "this credential cannot write indexers, which apply, undo and an enforcing guard need"
                .to_owned(),
            format!("Use an admin key, or assign a role with {WRITE_ACTION}."),
        ),
        Err(error) => (
            format!("write access is unknown: {error}"),
            error.kind.remediation().into(),
        ),
    };
    if check == WriteAccessCheck::Requested || mode == GuardMode::Enforce {
        WriteAccessFinding::Failure {
            message,
            remediation,
        }
    } else {
        WriteAccessFinding::Note(message)
    }
}

fn infer_write_access(service: &Service, statistics: &ServiceStatistics) -> WriteAccessFinding {
    match (statistics.source, &service.authentication) {
        (StatisticsSource::IndexerStatus, _) => {
            WriteAccessFinding::Note("Reader cannot write indexers, but a custom role may; `check --write-access` tests it".into())
        }
        (StatisticsSource::Statistics, Authentication::Entra) => {
            WriteAccessFinding::Allowed("a built-in role that reads statistics can write indexers; `check --write-access` tests it".into())
        }
        (StatisticsSource::Statistics, _) => {
            WriteAccessFinding::Allowed("an admin key can write indexers; only apply, undo and the guard do".into())
        }
    }
}
