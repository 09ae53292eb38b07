//! The SQLite connection. Before each transaction it checks that the file is still there and safe to use.
//!
//! The journal mode is SQLite's default, a rollback journal, because WAL needs shared memory and so corrupts a file
//! that two hosts share on a network volume.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::schema::{MIGRATIONS, apply_migrations, find_pending_migrations};
use super::{StoreError, StoreErrorKind, directory};

/// How long a transaction waits for another process's lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// A 256 KiB cache suffices, because writes are appends. The image has no directory for temporary files.
/// Deleting the rollback journal is the commit, and only `EXTRA` syncs that, so that a power loss cannot undo it.
const PRAGMAS: &str =
    "PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY; PRAGMA synchronous = EXTRA;";

/// Verifying a file of this size takes about a tenth of a second.
const MAX_QUICKLY_VERIFIED_BYTES: u64 = 16 << 20;

/// Which files have every page read before the first write. Damage in a page that a job uses is always detected.
#[derive(Clone, Copy, PartialEq)]
pub enum Verification {
    AnyFile,
    /// For a one-off command, which would otherwise keep `serve` locked out of a large file for seconds.
    SmallFile,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

pub struct Database {
    /// `None` for a database in memory.
    path: Option<PathBuf>,
    verification: Verification,
    session: Option<Session>,
    /// The file as it was when it was found corrupt. It is not opened again until it changes.
    corruption: Option<(Metadata, StoreError)>,
}

struct Session {
    connection: Connection,
    /// The device and inode of the open file.
    file_id: Option<(u64, u64)>,
    needs_verification: bool,
}

impl Database {
    pub fn new(path: Option<PathBuf>, verification: Verification) -> Self {
        Self {
            path,
            verification,
            session: None,
            corruption: None,
        }
    }

    /// Runs `operation` in one transaction, and returns its value and the number of rows that it changed.
    pub fn run_transaction<T>(
        &mut self,
        access: Access,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<(T, u64), StoreError> {
        let mut result = self.open_session()?.run_transaction(access, operation);
        if let (Err(error), Some(path)) = (&mut result, &self.path) {
            // SQLite reports a read-only volume and an exceeded disk quota as generic errors.
            if error.kind == StoreErrorKind::Io
                && let Err(cause) = directory::write_probe_file(path)
            {
                *error = cause.into();
            }
            match error.kind {
                StoreErrorKind::Corrupt => {
                    self.session = None;
                    self.corruption = fs::metadata(path)
                        .ok()
                        .map(|metadata| (metadata, error.clone()));
                }
                // A connection that was opened read-only stays so after the permissions are fixed.
                StoreErrorKind::ReadOnly => self.session = None,
                _ => {}
            }
        }
        result
    }

    fn open_session(&mut self) -> Result<&mut Session, StoreError> {
        let metadata = self.path.as_ref().and_then(|path| fs::metadata(path).ok());
        if let (Some((corrupt, error)), Some(current)) = (&self.corruption, &metadata)
            && is_unchanged(corrupt, current)
        {
            return Err(error.clone());
        }
        self.corruption = None;

        let session = match self.session.take() {
            Some(session) if session.file_id == metadata.as_ref().map(get_file_id) => session,
            previous => {
                if previous.is_some() {
                    tracing::warn!(path = ?self.path, "the history file was removed or replaced; opening it again");
                }
                // Closing a descriptor releases this process's locks on its file, so it precedes the next open.
                drop(previous);
                Session::open(self.path.as_deref(), self.verification)?
            }
        };
        Ok(self.session.insert(session))
    }
}

impl Session {
    fn open(path: Option<&Path>, verification: Verification) -> Result<Self, StoreError> {
        let Some(path) = path else {
            return Ok(Self {
                connection: Connection::open_in_memory()?,
                file_id: None,
                needs_verification: false,
            });
        };
        if !path.try_exists()? {
            directory::create_file(path)?;
        }
        let metadata = fs::metadata(path)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        connection.execute_batch(PRAGMAS)?;
        Ok(Self {
            connection,
            file_id: Some(get_file_id(&metadata)),
            needs_verification: verification == Verification::AnyFile
                || metadata.len() <= MAX_QUICKLY_VERIFIED_BYTES,
        })
    }

    fn run_transaction<T>(
        &mut self,
        access: Access,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<(T, u64), StoreError> {
        let previous_change_count = self.connection.total_changes();
        let transaction = self.begin_transaction(access)?;
        let value = operation(&transaction)?;
        transaction.commit()?;
        Ok((
            value,
            self.connection.total_changes() - previous_change_count,
        ))
    }

    /// The version is checked in every transaction, because a newer exporter may share the file.
    fn begin_transaction(&mut self, access: Access) -> Result<Transaction<'_>, StoreError> {
        if access == Access::Read {
            let transaction =
                Transaction::new_unchecked(&self.connection, TransactionBehavior::Deferred)?;
            if find_pending_migrations(&transaction, MIGRATIONS)?.is_empty() {
                return Ok(transaction);
            }
        }
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        if self.needs_verification {
            find_pending_migrations(&transaction, MIGRATIONS)?;
            verify_integrity(&transaction)?;
            self.needs_verification = false;
        }
        apply_migrations(&transaction, MIGRATIONS)?;
        Ok(transaction)
    }
}

/// Reads every page, so that a file with damage anywhere is not written to.
fn verify_integrity(connection: &Connection) -> Result<(), StoreError> {
    let result: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if result == "ok" {
        Ok(())
    } else {
        Err(StoreError::new(
            StoreErrorKind::Corrupt,
            result.replace('\n', " "),
        ))
    }
}

fn get_file_id(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn is_unchanged(previous: &Metadata, current: &Metadata) -> bool {
    get_file_id(previous) == get_file_id(current)
        && previous.len() == current.len()
        && previous.modified().ok() == current.modified().ok()
}
