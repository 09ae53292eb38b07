//! Finds the state directory and creates the store's file in it.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::config::HistoryOptions;

const FILE_NAME: &str = "history.sqlite";

/// The path of the store's file. `None` if no directory is set and the user has no home directory.
pub fn resolve_file_path(options: &HistoryOptions) -> Option<PathBuf> {
    let directory = match &options.state_directory {
        Some(directory) => directory.clone(),
        None => find_state_home()?.join(env!("CARGO_PKG_NAME")),
    };
    // Absolute, so that SQLite never takes it for a `file:` URI.
    std::path::absolute(directory.join(FILE_NAME)).ok()
}

fn find_state_home() -> Option<PathBuf> {
    // `etcetera` fails without a home directory even when this variable is set, as in a container.
    let from_environment = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    from_environment
        .filter(|path| path.is_absolute())
        .or_else(|| {
            let strategy = etcetera::base_strategy::choose_native_strategy().ok()?;
            Some(strategy.state_dir().unwrap_or_else(|| strategy.data_dir()))
        })
}

/// Creates the file and its directories for their owner only, unless they exist. SQLite gives its journal the
/// file's mode.
pub fn create_file(path: &Path) -> io::Result<()> {
    if let Some(directory) = path.parent() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)?;
    }
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;
    Ok(())
}

/// Fails if the location can never work. Other errors, such as a full disk, are left to the store's retries.
pub fn check_writable(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{
        AlreadyExists, InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied,
        ReadOnlyFilesystem,
    };
    let result = create_file(path).and_then(|()| write_probe_file(path));
    result.or_else(|error| match error.kind() {
        AlreadyExists | InvalidFilename | InvalidInput | NotADirectory | NotFound
        | PermissionDenied | ReadOnlyFilesystem => Err(error),
        _ => Ok(()),
    })
}

/// Writes and removes a file beside `path`, as each transaction does with its journal.
pub fn write_probe_file(path: &Path) -> io::Result<()> {
    let probe = path.with_extension(format!("probe-{:x}", fastrand::u64(..)));
    let write_result = fs::write(&probe, "probe");
    write_result.and(fs::remove_file(&probe))
}
