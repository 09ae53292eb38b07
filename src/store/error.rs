//! The ways in which the store fails, with a remediation for each.

use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}: {detail}", kind.label())]
pub struct StoreError {
    pub kind: StoreErrorKind,
    pub detail: String,
}

/// The snake-case variant names are the values of the `reason` label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum StoreErrorKind {
    /// Damaged, truncated, or written by another program.
    Corrupt,
    Locked,
    /// Written by a later version of the exporter.
    Newer,
    Full,
    ReadOnly,
    /// A file system call has not returned.
    Stalled,
    Io,
}

/// A `state_directory` setting that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error(
    "state_directory {path:?} is not writable: {source}; choose a writable directory, or set \
     history_retention_days = 0"
)]
pub struct StateDirectoryError {
    pub(super) path: PathBuf,
    pub(super) source: io::Error,
}

impl StoreError {
    pub(super) fn new(kind: StoreErrorKind, detail: impl ToString) -> Self {
        Self {
            kind,
            detail: detail.to_string(),
        }
    }
}

impl StoreErrorKind {
    pub fn label(self) -> &'static str {
        self.into()
    }

    pub fn remediation(self) -> &'static str {
        match self {
            Self::Corrupt => {
                "The file is left as it is. Restore a backup over it, or move it away to start a new history."
            }
            Self::Locked => {
                "Another process holds the file's lock. Stop it, or give it another state_directory."
            }
            Self::Newer => {
                "The file is left as it is. Upgrade the exporter, or choose another state_directory."
            }
            Self::Full => {
                "Free space on the volume or enlarge it, then consider a lower history_retention_days."
            }
            Self::ReadOnly => "Make the file and its directory writable for this process.",
            Self::Stalled => {
                "The volume does not respond. Check its mount, or choose another state_directory."
            }
            Self::Io => "Check the volume that holds state_directory.",
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType,
        };
        let is_invalid_value = matches!(
            error,
            FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..)
        );
        let kind = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => StoreErrorKind::Corrupt,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => StoreErrorKind::Locked,
            Some(ErrorCode::DiskFull) => StoreErrorKind::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => StoreErrorKind::ReadOnly,
            _ if is_invalid_value => StoreErrorKind::Corrupt,
            _ => StoreErrorKind::Io,
        };
        Self::new(kind, error)
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{
            FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        let kind = match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => StoreErrorKind::Full,
            PermissionDenied | ReadOnlyFilesystem => StoreErrorKind::ReadOnly,
            _ => StoreErrorKind::Io,
        };
        Self::new(kind, error)
    }
}
