//! Projected runtime beyond what is usual, by cause and by indexer.

use std::io;

use super::encoder::{ExpositionWriter, SERVICE_LABEL};
use crate::config::Detail;
use crate::forecast::CauseKind;
use crate::service::ServiceView;

pub fn write_families(
    writer: &mut ExpositionWriter,
    views: &[ServiceView],
    detail: Detail,
) -> io::Result<()> {
    writer.write_gauge(
        "service_runtime_excess_seconds",
        "Projected runtime beyond what is usual on such a day, by cause.",
        |samples| {
            for view in views {
                let Some(explanation) = view.explain_usage() else {
                    continue;
                };
                for &kind in CauseKind::ALL {
                    let cause = explanation.causes.iter().find(|cause| cause.kind == kind);
                    samples.add(
                        &[("cause", kind.label()), (SERVICE_LABEL, view.name)],
                        Some(cause.map_or(0.0, |cause| cause.excess_seconds)),
                    );
                }
            }
        },
    )?;
    if detail != Detail::Full {
        return Ok(());
    }
    writer.write_gauge(
        "indexer_runtime_excess_seconds",
        "Projected runtime of this indexer minus what is usual for it on such a day.",
        |samples| {
            for view in views {
                for indexer in view.iter_visible_indexers() {
                    samples.add(
                        &[("indexer", indexer.name()), (SERVICE_LABEL, view.name)],
                        view.get_indexer_excess_seconds(indexer),
                    );
                }
            }
        },
    )
}
