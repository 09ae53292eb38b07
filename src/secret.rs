//! API keys and tokens, and size-limited reads of the files that hold secrets and settings.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

const MAX_FILE_BYTES: u64 = 1 << 20;
const SECRET_READ_TIMEOUT: Duration = Duration::from_secs(5);
/// The minimum length of an alphanumeric string that is treated as a possible secret.
const MIN_SECRET_BYTES: usize = 20;

/// Why a string is not a valid [`Secret`]. The caller prefixes the message with its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSecret {
    #[error("is empty")]
    Empty,
    #[error("contains whitespace or non-ASCII characters; it must contain only the secret")]
    InvalidCharacter,
}

/// `file` is the path, or "the file" if the file name itself may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum SecretFileError {
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file} {cause}")]
    InvalidContent { file: String, cause: InvalidSecret },
}

/// A non-empty string of printable ASCII that `Debug` redacts.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: &str) -> Result<Self, InvalidSecret> {
        match text.trim() {
            "" => Err(InvalidSecret::Empty),
            text if text.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(text.into())),
            _ => Err(InvalidSecret::InvalidCharacter),
        }
    }

    /// Opens `path` on every call, so it follows Kubernetes' symlink swaps.
    pub fn from_file(path: &Path) -> Result<Self, SecretFileError> {
        Self::from_content(path, read_text(path))
    }

    /// Like [`Self::from_file`], for the I/O thread.
    pub async fn load_file(path: &Path) -> Result<Self, SecretFileError> {
        let owned_path = path.to_owned();
        let content = run_file_read(SECRET_READ_TIMEOUT, move || read_text(&owned_path)).await;
        Self::from_content(path, content.flatten())
    }

    fn from_content(path: &Path, content: io::Result<String>) -> Result<Self, SecretFileError> {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let file = if may_be_secret(&file_name) {
            "the file".into()
        } else {
            path.display().to_string()
        };
        match content {
            Ok(text) => {
                Self::new(&text).map_err(|cause| SecretFileError::InvalidContent { file, cause })
            }
            Err(cause) => Err(SecretFileError::Unreadable { file, cause }),
        }
    }

    /// Returns the plain text.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Removes this secret from `text`, for messages from a server that received it.
    pub fn redact(&self, text: &str) -> String {
        text.replace(self.expose(), "[redacted]")
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

/// Whether `name` looks like an API key pasted into the wrong setting. Errors must not quote it.
pub fn may_be_secret(name: &str) -> bool {
    name.len() >= MIN_SECRET_BYTES && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Runs `read` off the I/O thread, so that a stalled volume does not stop the probes.
pub async fn run_file_read<T: Send + 'static>(
    timeout: Duration,
    read: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    /// A blocked read cannot be cancelled, so this bounds the threads that a stalled volume holds.
    static PERMITS: Semaphore = Semaphore::const_new(2);
    let task = async {
        let permit = PERMITS.acquire().await;
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            read()
        })
        .await
    };
    match tokio::time::timeout(timeout, task).await {
        Ok(result) => Ok(result?),
        Err(_) => Err(io::Error::other(format!(
            "its volume did not respond within {timeout:?}"
        ))),
    }
}

/// Like [`read_stream`], for files that are read repeatedly. Opening a named pipe would block the caller.
pub fn read_text(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_stream(path)
}

/// Reads at most 1 MiB of UTF-8 and strips its byte order mark.
pub fn read_stream(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut reader = File::open(path)?.take(MAX_FILE_BYTES + 1);
    reader.read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
