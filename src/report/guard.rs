//! The guard's decisions for one service, without the names of hidden indexers.

use serde::Serialize;

use crate::service::{PostponedIndexer, ServiceView};

#[derive(Serialize)]
pub struct GuardReport<'a> {
    pub mode: &'static str,
    pub summary: String,
    pub needs_attention: bool,
    /// In `dry_run`, the indexers that it would have postponed.
    pub postponed: Vec<&'a PostponedIndexer>,
    /// Postponed indexers that still run on schedule.
    pub ineffective_indexers: Vec<&'a str>,
}

impl<'a> GuardReport<'a> {
    /// `None` if the guard is off and no postponement is ineffective.
    pub fn from_view(view: &ServiceView<'a>) -> Option<Self> {
        let guard = &view.state.guard;
        let mode = view.options.guard.mode;
        let is_listed = |name: &str| view.find_listed_indexer(name).is_some();
        let ineffective_names = guard.ineffective_indexers.iter().map(|name| &**name);
        Some(Self {
            mode: mode.label(),
            summary: guard.format_summary(mode)?,
            needs_attention: guard.needs_attention(),
            postponed: guard
                .postponed
                .iter()
                .filter(|indexer| is_listed(&indexer.name))
                .collect(),
            ineffective_indexers: ineffective_names.filter(|name| is_listed(name)).collect(),
        })
    }
}
