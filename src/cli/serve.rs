//! `serve`.

use signal_hook::consts::SIGHUP;
use signal_hook_tokio::Signals;
use tokio::sync::mpsc;

use super::{CliError, logging, reload};
use crate::config::{ConfigErrors, ConfigSources, Settings};
use crate::control;
use crate::poll::{Recorder, Supervisor};
use crate::server;
use crate::store::{Store, Verification};

pub async fn run_serve(sources: ConfigSources) -> Result<(), CliError> {
    let hangups = Signals::new([SIGHUP])?;
    let file_content = sources.read_file()?;
    let settings = sources.parse(&file_content)?;
    logging::init_logging(settings.logging);
    let store = Store::open(&settings.history, Verification::AnyFile).await?;
    let (reload_sender, reloads) = mpsc::channel(1);
    tokio::select! {
        result = run_server(settings.clone(), store, reloads) => result,
        () = reload::watch_settings(&sources, file_content, &settings, hangups, reload_sender) => Ok(()),
    }
}

pub async fn run_server(
    settings: Settings,
    store: Store,
    reloads: mpsc::Receiver<Result<Settings, ConfigErrors>>,
) -> Result<(), CliError> {
    let listener = server::bind(settings.listen).map_err(|error| {
        CliError::Failed(format!(
            "cannot listen on {}: {error}; choose another address with --listen",
            settings.listen
        ))
    })?;
    let scheme = if settings.tls.is_some() {
        "https"
    } else {
        "http"
    };
    let address = listener.local_addr()?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        "listening on {scheme}://{address}"
    );

    let (supervisor, fleet) = Supervisor::start(settings, store);
    tokio::select! {
        never = control::run_guards(fleet.clone()) => match never {},
        never = Recorder::record_fleet(fleet.clone()) => match never {},
        never = server::serve(listener, fleet) => match never {},
        never = supervisor.run(reloads) => match never {},
    }
}
