//! Reloads the settings on SIGHUP, and when the file's content changes.

use std::time::Duration;

use futures_util::StreamExt;
use signal_hook_tokio::Signals;
use tokio::sync::mpsc;

use crate::config::{ConfigErrors, ConfigSources, Settings};

/// The file is polled by path, because file events miss Kubernetes' symlink swaps.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How long new content must stay unchanged. A partly written file can be valid and would remove services.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(100);

type FileContent = Result<String, ConfigErrors>;

/// Sends the result of each reload.
pub async fn watch_settings(
    sources: &ConfigSources,
    initial_content: String,
    initial_settings: &Settings,
    mut hangups: Signals,
    reload_sender: mpsc::Sender<Result<Settings, ConfigErrors>>,
) {
    let mut last_content = Ok(initial_content);
    let mut last_errors = None;
    loop {
        let is_forced = tokio::select! {
            _ = hangups.next() => true,
            () = tokio::time::sleep(CHECK_INTERVAL), if sources.file.is_some() => false,
        };
        let content = read_stable_content(sources, last_content.clone()).await;
        let is_changed = is_forced || content != last_content;
        last_content = content;
        // Invalid settings are parsed again even if unchanged: a file that they reference may now exist.
        if !is_changed && last_errors.is_none() {
            continue;
        }
        let content = last_content.clone();
        let result = run_blocking(sources, |sources| sources.parse(&content?)).await;
        match &result {
            Ok(settings) if requires_restart(initial_settings, settings) => tracing::warn!(
                "reloaded the settings, but listen, log_level, log_format, state_directory and \
                 history_retention_days need a restart"
            ),
            Ok(_) => tracing::info!("reloaded the settings"),
            Err(errors) if !is_changed && last_errors.as_ref() == Some(errors) => continue,
            Err(errors) => tracing::error!("keeping the old settings: {}", errors.0.join("; ")),
        }
        last_errors = result.as_ref().err().cloned();
        if reload_sender.send(result).await.is_err() {
            return;
        }
    }
}

/// Reads the file until two consecutive reads are equal. `previous` counts as the first read.
async fn read_stable_content(sources: &ConfigSources, mut previous: FileContent) -> FileContent {
    loop {
        let content = run_blocking(sources, ConfigSources::read_file).await;
        if content == previous {
            return content;
        }
        previous = content;
        tokio::time::sleep(DEBOUNCE_INTERVAL).await;
    }
}

/// Runs `operation` off the I/O thread, because it reads files whose volume can stall.
async fn run_blocking<T: Send + 'static>(
    sources: &ConfigSources,
    operation: impl FnOnce(&ConfigSources) -> T + Send + 'static,
) -> T {
    let sources = sources.clone();
    let task = tokio::task::spawn_blocking(move || operation(&sources));
    task.await.expect("reading the settings does not panic")
}

fn requires_restart(running: &Settings, reloaded: &Settings) -> bool {
    reloaded.listen != running.listen
        || reloaded.logging != running.logging
        || reloaded.history != running.history
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn reload_skips_partly_written_file() {
        let format_service =
            |name| format!("[[services]]\nname = '{name}'\nendpoint = 'http://localhost'\n");
        let file = tempfile::NamedTempFile::new().unwrap();
        let sources = ConfigSources {
            file: Some(file.path().into()),
            ..ConfigSources::default()
        };
        let initial = sources.parse(&format_service("old")).unwrap();
        let (reload_sender, mut reloads) = mpsc::channel::<Result<Settings, ConfigErrors>>(1);
        let editor = async {
            std::fs::write(&file, format_service("a")).unwrap();
            tokio::time::sleep(CHECK_INTERVAL + DEBOUNCE_INTERVAL / 2).await;
            std::fs::write(&file, format_service("a") + &format_service("b")).unwrap();
            reloads.recv().await.unwrap().unwrap()
        };
        let hangups = Signals::new([0; 0]).unwrap();
        let content = format_service("old");
        let watcher = watch_settings(&sources, content, &initial, hangups, reload_sender);
        tokio::select! {
            settings = editor => assert_eq!(settings.services.len(), 2),
            () = watcher => panic!("watch_settings returned"),
        }
    }
}
