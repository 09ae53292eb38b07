//! `demo`: `serve` against simulated services.

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::{CliError, logging, serve};
use crate::config::ConfigSources;
use crate::demo::{Demo, DemoError};

pub async fn run_demo(sources: ConfigSources) -> Result<(), CliError> {
    if sources.file.is_some() || sources.endpoint.is_some() {
        return Err(CliError::Usage(
            "demo has its own services; use `serve` with --config or --endpoint".into(),
        ));
    }
    let demo = Demo::start(sources, Timestamp::now().into()).await?;
    logging::init_logging(demo.settings.logging);
    serve::run_server(demo.settings, demo.store, mpsc::channel(1).1).await
}

impl From<DemoError> for CliError {
    fn from(error: DemoError) -> Self {
        match error {
            DemoError::Io(error) => error.into(),
            DemoError::Config(errors) => errors.into(),
            DemoError::Store(error) => error.into(),
        }
    }
}
