//! Per-indexer metrics.

use std::io;

use super::encoder::{ExpositionWriter, SERVICE_LABEL, encode_bool};
use crate::config::Detail;
use crate::model::{Indexer, Run};
use crate::service::ServiceView;

const INDEXER_LABEL: &str = "indexer";

/// The name after `indexer_`, the help text, and the function that computes the value.
type IndexerGauge = (
    &'static str,
    &'static str,
    fn(&ServiceView, &Indexer) -> Option<f64>,
);

/// `detail = "usage"` keeps only the first.
const GAUGES: [IndexerGauge; 17] = [
    (
        "runtime_used_seconds",
        "Runtime that this indexer has used in this window.",
        |view, indexer| indexer.get_used_seconds(view.now),
    ),
    (
        "runtime_projected_seconds",
        "Projected runtime of this indexer at the end of the window.",
        |view, indexer| view.get_indexer_projected_seconds(indexer),
    ),
    (
        "runtime_remaining_seconds",
        "The service's remaining runtime, shared by all indexers. Do not sum.",
        |view, _| view.budget?.remaining,
    ),
    (
        "runtime_window_start_timestamp_seconds",
        "The start of the service's window. Do not sum.",
        |view, _| Some(view.budget?.window.start.unix_seconds()),
    ),
    (
        "runtime_window_end_timestamp_seconds",
        "The end of the service's window. Do not sum.",
        |view, _| Some(view.budget?.window.end.unix_seconds()),
    ),
    (
        "disabled",
        "Whether the indexer is disabled.",
        |_, indexer| encode_bool(indexer.definition.disabled),
    ),
    (
        "schedule_interval_seconds",
        "The time between scheduled runs.",
        |_, indexer| Some(indexer.definition.schedule?.interval),
    ),
    (
        "healthy",
        "Whether Azure reports the indexer as healthy.",
        |_, indexer| encode_bool(indexer.status.as_ref()?.healthy?),
    ),
    (
        "executing",
        "Whether a run is in progress.",
        |_, indexer| {
            indexer
                .status
                .as_ref()
                .and(encode_bool(indexer.is_running()))
        },
    ),
    (
        "executing_since_timestamp_seconds",
        "When the run in progress started.",
        |_, indexer| Some(indexer.find_active_run()?.start.unix_seconds()),
    ),
    (
        "last_run_end_timestamp_seconds",
        "When the last run ended.",
        |_, indexer| Some(find_last_finished_run(indexer)?.end()?.unix_seconds()),
    ),
    (
        "last_run_duration_seconds",
        "The duration of the last run.",
        |_, indexer| find_last_finished_run(indexer)?.seconds(),
    ),
    (
        "last_run_items_processed",
        "Items that the last run processed, including those that failed.",
        |_, indexer| find_last_finished_run(indexer)?.item_count().map(f64::from),
    ),
    (
        "last_run_items_failed",
        "Items that failed in the last run.",
        |_, indexer| indexer.status.as_ref()?.failed_item_count.map(f64::from),
    ),
    (
        "last_success_timestamp_seconds",
        "When the newest successful run ended.",
        |view, indexer| Some(view.state.find_last_success(indexer)?.unix_seconds()),
    ),
    (
        "consecutive_failures",
        "Failed runs since the last success. Excludes runs rejected or cancelled by the quota.",
        |view, indexer| Some(indexer.count_consecutive_failures(&view.exhaustion_periods)? as f64),
    ),
    (
        "overdue_seconds",
        "Time since the first missed slot. Excludes slots missed while the quota was exhausted.",
        |view, indexer| indexer.compute_overdue_seconds(&view.exhaustion_periods),
    ),
];

pub fn write_families(
    writer: &mut ExpositionWriter,
    views: &[ServiceView],
    detail: Detail,
) -> io::Result<()> {
    let gauges = match detail {
        Detail::Service => return Ok(()),
        Detail::Usage | Detail::Auto => &GAUGES[..1],
        Detail::Full => &GAUGES[..],
    };
    let visible_indexers: Vec<_> = views
        .iter()
        .flat_map(|view| {
            view.iter_visible_indexers()
                .map(move |indexer| (view, indexer))
        })
        .collect();

    for (name, help, value) in gauges {
        writer.write_gauge(&format!("indexer_{name}"), help, |samples| {
            for (view, indexer) in &visible_indexers {
                samples.add(
                    &[(INDEXER_LABEL, indexer.name()), (SERVICE_LABEL, view.name)],
                    value(view, indexer),
                );
            }
        })?;
    }
    if detail == Detail::Usage {
        return Ok(());
    }
    writer.write_gauge(
        "indexer_last_run_result",
        "The result of the last run.",
        |samples| {
            for (view, indexer) in &visible_indexers {
                if let Some(result) =
                    find_last_finished_run(indexer).map(|run| view.classify_result(run))
                {
                    samples.add(
                        &[
                            (INDEXER_LABEL, indexer.name()),
                            ("result", result),
                            (SERVICE_LABEL, view.name),
                        ],
                        Some(1.0),
                    );
                }
            }
        },
    )?;
    writer.write_gauge(
        "indexer_last_error",
        "The class of the error of the last run or its failed items.",
        |samples| {
            for (view, indexer) in &visible_indexers {
                if let Some(class) = view.get_error_class(indexer) {
                    let labels = [
                        ("class", class.label()),
                        (INDEXER_LABEL, indexer.name()),
                        (SERVICE_LABEL, view.name),
                    ];
                    samples.add(&labels, Some(1.0));
                }
            }
        },
    )?;
    writer.write_gauge(
        "indexer_info",
        "The indexer's data source, skillset, target index and tenant.",
        |samples| {
            for (view, indexer) in &visible_indexers {
                let definition = &indexer.definition;
                let tenant = view.get_tenant(indexer);
                let labels = [
                    (
                        "data_source",
                        definition.data_source.as_deref().unwrap_or_default(),
                    ),
                    ("index", definition.index.as_deref().unwrap_or_default()),
                    (INDEXER_LABEL, &definition.name),
                    (SERVICE_LABEL, view.name),
                    (
                        "skillset",
                        definition.skillset.as_deref().unwrap_or_default(),
                    ),
                    ("tenant", tenant.unwrap_or_default()),
                ];
                let label_count = labels.len() - usize::from(tenant.is_none());
                samples.add(&labels[..label_count], Some(1.0));
            }
        },
    )
}

fn find_last_finished_run(indexer: &Indexer) -> Option<&Run> {
    indexer.iter_finished_runs().next()
}
