//! Metrics of the guard.

use std::io;

use prometheus::proto::MetricType;
use strum::VariantArray;

use super::encoder::{ExpositionWriter, SERVICE_LABEL};
use crate::config::GuardMode;
use crate::service::{GuardAction, GuardState, GuardWriteOutcome, ServiceView};

pub fn write_families(writer: &mut ExpositionWriter, views: &[ServiceView]) -> io::Result<()> {
    writer.write_gauge("guard_mode", "The guard's mode.", |samples| {
        for view in views {
            samples.add(
                &[(SERVICE_LABEL, view.name), ("mode", get_mode(view).label())],
                Some(1.0),
            );
        }
    })?;
    let mut write_enabled_gauge = |name, help, get_value: fn(&GuardState) -> Option<f64>| {
        writer.write_service_gauge(views, name, help, |view| {
            get_value(&view.state.guard).filter(|_| get_mode(view) != GuardMode::Off)
        })
    };
    write_enabled_gauge(
        "guard_postponed_indexers",
        "Indexers that the guard has postponed until the reset, or would have in dry_run.",
        |guard| Some(guard.postponed.len() as f64),
    )?;
    write_enabled_gauge(
        "guard_postponed_seconds",
        "Runtime that the guard's postponements are expected to save today.",
        |guard| Some(guard.sum_saved_seconds().round()),
    )?;
    write_enabled_gauge(
        "guard_shortfall_seconds",
        "Expected demand beyond the remaining quota that the guard may not postpone. Absent while it is inactive.",
        |guard| guard.shortfall_seconds,
    )?;
    writer.write_service_gauge(
        views,
        "guard_ineffective_indexers",
        "Postponed indexers that still run on schedule. With the guard off, absent unless there are some.",
        |view| {
            let count = view.state.guard.ineffective_indexers.len();
            (count > 0 || get_mode(view) != GuardMode::Off).then_some(count as f64)
        },
    )?;
    writer.write_gauge(
        "guard_write_failure",
        "Present while the guard cannot write.",
        |samples| {
            for view in views {
                if let Some(failure) = &view.state.guard.write_failure {
                    samples.add(
                        &[(SERVICE_LABEL, view.name), ("reason", failure.reason)],
                        Some(1.0),
                    );
                }
            }
        },
    )?;
    writer.write_family(
        MetricType::COUNTER,
        "guard_writes_total",
        "Schedule changes that the guard attempted.",
        |samples| {
            for view in views
                .iter()
                .filter(|view| get_mode(view) == GuardMode::Enforce)
            {
                for &action in GuardAction::VARIANTS {
                    for &outcome in GuardWriteOutcome::VARIANTS {
                        let count = view
                            .state
                            .guard
                            .write_counts
                            .get(&(action, outcome))
                            .copied()
                            .unwrap_or(0);
                        let labels = [
                            (SERVICE_LABEL, view.name),
                            ("action", action.into()),
                            ("outcome", outcome.into()),
                        ];
                        samples.add(&labels, Some(count as f64));
                    }
                }
            }
        },
    )
}

fn get_mode(view: &ServiceView) -> GuardMode {
    view.options.guard.mode
}
