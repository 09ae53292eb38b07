//! The handle that sends jobs to the store's thread, so that a slow disk never blocks the I/O thread.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rusqlite::Transaction;
use tokio::sync::oneshot;

use super::database::{Access, Database, Verification};
use super::{StateDirectoryError, StoreError, StoreErrorKind, directory};
use crate::config::HistoryOptions;

/// How long startup waits for the directory check. After that the store starts, and reports any failure later.
const OPEN_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest wait for a job, and the duration after which a running job counts as stalled.
const JOB_TIMEOUT: Duration = Duration::from_secs(30);
/// Bounds the memory held by waiting jobs.
const QUEUE_CAPACITY: usize = 1024;

type Job = Box<dyn FnOnce(&mut Database) + Send>;

/// The thread ends when the last clone is dropped.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::SyncSender<Job>,
    status: Arc<StoreStatus>,
}

struct StoreStatus {
    path: Option<PathBuf>,
    failure: Mutex<Option<StoreError>>,
    /// When the running job started.
    busy_since: Mutex<Option<Instant>>,
}

impl Store {
    /// Opens the store that `options` describe. It is in memory if history is off, or if the default directory is not
    /// writable. A damaged or locked file is no error here: it fails each job until it is repaired.
    pub async fn open(
        options: &HistoryOptions,
        verification: Verification,
    ) -> Result<Self, StateDirectoryError> {
        if options.retention_days == 0 {
            return Ok(Self::open_in_memory());
        }
        let Some(path) = directory::resolve_file_path(options) else {
            tracing::warn!(
                "history is kept in memory only: there is no home directory; set state_directory"
            );
            return Ok(Self::open_in_memory());
        };
        let store = Self::spawn(Some(path.clone()), verification);
        let file_path = path.clone();
        let check = store.run_job(move |_| Ok(directory::check_writable(&file_path)));
        let Ok(Ok(Err(source))) = tokio::time::timeout(OPEN_TIMEOUT, check).await else {
            return Ok(store);
        };
        if let Some(directory) = &options.state_directory {
            return Err(StateDirectoryError {
                path: directory.clone(),
                source,
            });
        }
        tracing::warn!(
            ?path,
            "history is kept in memory only: {source}; set state_directory to a writable directory"
        );
        Ok(Self::open_in_memory())
    }

    /// Opens the file for a command that only reads. Creates nothing, and returns `None` if there is no file.
    pub async fn open_existing(options: &HistoryOptions) -> Result<Option<Self>, StoreError> {
        let Some(path) = directory::resolve_file_path(options) else {
            return Ok(None);
        };
        let store = Self::spawn(Some(path.clone()), Verification::SmallFile);
        let exists = store.run_job(move |_| Ok(path.try_exists()?)).await?;
        Ok(exists.then_some(store))
    }

    pub fn open_in_memory() -> Self {
        Self::spawn(None, Verification::SmallFile)
    }

    fn spawn(path: Option<PathBuf>, verification: Verification) -> Self {
        let (jobs, receiver) = mpsc::sync_channel::<Job>(QUEUE_CAPACITY);
        let mut database = Database::new(path.clone(), verification);
        let status = Arc::new(StoreStatus {
            path,
            failure: Mutex::default(),
            busy_since: Mutex::default(),
        });
        let thread_status = status.clone();
        let run_jobs = move || {
            for job in receiver {
                *lock_mutex(&thread_status.busy_since) = Some(Instant::now());
                job(&mut database);
                *lock_mutex(&thread_status.busy_since) = None;
            }
        };
        // Without a thread the receiver is dropped, and every job fails.
        if let Err(error) = std::thread::Builder::new()
            .name("store".into())
            .spawn(run_jobs)
        {
            status.record_failure(error.into());
        }
        Self { jobs, status }
    }

    /// The file's path. `None` for a store in memory.
    pub fn path(&self) -> Option<&Path> {
        self.status.path.as_deref()
    }

    /// Whether what is written now survives a restart: the store is on disk and is not failing.
    pub fn is_persistent(&self) -> bool {
        self.path().is_some() && self.get_failure().is_none()
    }

    /// The latest failure, until a later write succeeds.
    pub fn get_failure(&self) -> Option<StoreError> {
        if self.is_stalled() {
            self.status.record_failure(create_stalled_error());
        }
        lock_mutex(&self.status.failure).clone()
    }

    /// Runs `operation` on a consistent view of the store.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let status = self.status.clone();
        self.run_job(move |database| status.run_transaction(database, Access::Read, operation))
            .await
    }

    /// Runs `operation` under the write lock, and commits durably if it succeeds.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let status = self.status.clone();
        self.run_job(move |database| status.run_transaction(database, Access::Write, operation))
            .await
    }

    /// Like [`Self::write`], but blocks the calling thread for `timeout` at most.
    pub(super) fn write_blocking<T>(
        &self,
        timeout: Duration,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T> + Send + 'static,
    ) {
        let status = self.status.clone();
        let (sender, receiver) = mpsc::channel();
        // A failure has been logged, and the caller cannot retry.
        let _ = self.enqueue_job(Box::new(move |database| {
            let _ = status.run_transaction(database, Access::Write, operation);
            let _ = sender.send(());
        }));
        let _ = receiver.recv_timeout(timeout);
    }

    /// Dropping the future cancels a job that has not started.
    async fn run_job<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (sender, receiver) = oneshot::channel();
        self.enqueue_job(Box::new(move |database| {
            if !sender.is_closed() {
                let _ = sender.send(job(database));
            }
        }))?;
        match tokio::time::timeout(JOB_TIMEOUT, receiver).await {
            Ok(Ok(result)) => result,
            _ => Err(create_stalled_error()),
        }
    }

    fn enqueue_job(&self, job: Job) -> Result<(), StoreError> {
        if self.is_stalled() || self.jobs.try_send(job).is_err() {
            self.status.record_failure(create_stalled_error());
            return Err(create_stalled_error());
        }
        Ok(())
    }

    fn is_stalled(&self) -> bool {
        lock_mutex(&self.status.busy_since).is_some_and(|start| start.elapsed() >= JOB_TIMEOUT)
    }
}

impl StoreStatus {
    fn run_transaction<T>(
        &self,
        database: &mut Database,
        access: Access,
        operation: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        match database.run_transaction(access, operation) {
            Ok((value, change_count)) => {
                // Reads succeed on a full or read-only volume, so only a change proves recovery.
                let previous_failure = (change_count > 0)
                    .then(|| lock_mutex(&self.failure).take())
                    .flatten();
                if previous_failure.is_some() {
                    tracing::info!("the history store works again");
                }
                Ok(value)
            }
            Err(error) => {
                self.record_failure(error.clone());
                Err(error)
            }
        }
    }

    /// Logs a failure when it starts or changes its kind, not at every job.
    fn record_failure(&self, error: StoreError) {
        let previous = lock_mutex(&self.failure).replace(error.clone());
        if previous.is_none_or(|previous| previous.kind != error.kind) {
            tracing::warn!(
                path = self.path.as_deref().map(tracing::field::debug),
                reason = error.kind.label(),
                remediation = error.kind.remediation(),
                "the history store fails: {}",
                error.detail
            );
        }
    }
}

fn create_stalled_error() -> StoreError {
    let detail = format!(
        "the store has not responded within {} s",
        JOB_TIMEOUT.as_secs()
    );
    StoreError::new(StoreErrorKind::Stalled, detail)
}

/// The guarded values are replaced whole, so a panic cannot leave one inconsistent.
fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    const INSERT_LARGE_ROW: &str =
        "INSERT INTO services VALUES (NULL, hex(randomblob(50000)), '', 1)";

    /// `pragma` injects a fault and `reset_pragma` removes it.
    async fn assert_failure_lasts_until_write(
        pragma: &'static str,
        reset_pragma: &'static str,
        kind: StoreErrorKind,
    ) {
        let store = Store::open_in_memory();
        let get_failure_kind = || store.get_failure().map(|error| error.kind);
        store.write(|_| Ok(())).await.unwrap();
        store
            .read(|transaction| transaction.execute_batch(pragma))
            .await
            .unwrap();
        assert!(
            store
                .write(|transaction| transaction.execute(INSERT_LARGE_ROW, []))
                .await
                .is_err()
        );
        assert_eq!(get_failure_kind(), Some(kind));

        store
            .read(|transaction| transaction.execute_batch(reset_pragma))
            .await
            .unwrap();
        assert_eq!(get_failure_kind(), Some(kind));
        store
            .write(|transaction| transaction.execute(INSERT_LARGE_ROW, []))
            .await
            .unwrap();
        assert_eq!(get_failure_kind(), None);
    }

    #[tokio::test]
    async fn full_store_reports_failure_until_write_succeeds() {
        assert_failure_lasts_until_write(
            "PRAGMA max_page_count = 1",
            "PRAGMA max_page_count = 10000",
            StoreErrorKind::Full,
        )
        .await;
    }

    #[tokio::test]
    async fn read_only_store_reports_failure_until_write_succeeds() {
        assert_failure_lasts_until_write(
            "PRAGMA query_only = 1",
            "PRAGMA query_only = 0",
            StoreErrorKind::ReadOnly,
        )
        .await;
    }
}
