//! Ends the process after SIGTERM or SIGINT even if the main thread is blocked, as by a full stdout pipe.

use std::io;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Longer than an orderly shutdown, which flushes the history store and the log.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(4);

pub fn start_shutdown_watchdog(exit_status: u8) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let thread = std::thread::Builder::new().name("watchdog".into());
    thread.spawn(move || {
        if signals.forever().next().is_some() {
            std::thread::sleep(SHUTDOWN_TIMEOUT);
            signal_hook::low_level::exit(exit_status.into());
        }
    })?;
    Ok(())
}
