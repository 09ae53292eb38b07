//! The state of the history store.

use std::io;

use super::encoder::{ExpositionWriter, encode_bool};
use crate::store::Store;

pub fn write_families(writer: &mut ExpositionWriter, store: &Store) -> io::Result<()> {
    writer.write_gauge(
        "exporter_history_persistent",
        "Whether history is being saved to disk.",
        |samples| samples.add(&[], encode_bool(store.is_persistent())),
    )?;
    writer.write_gauge(
        "exporter_history_failure",
        "Present while the history store fails, with the reason.",
        |samples| {
            if let Some(error) = store.get_failure() {
                samples.add(&[("reason", error.kind.label())], Some(1.0));
            }
        },
    )
}
