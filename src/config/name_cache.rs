//! Remembers what the settings say of each indexer name. Matching takes microseconds, or far longer with many
//! patterns, and every scrape, page and admission asks again for every indexer.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

/// Bounds the memory where jobs keep creating indexers with new names.
const MAX_NAME_COUNT: usize = 50_000;

/// Clones share their entries. All caches are equal, so that settings compare by their patterns alone.
#[derive(Clone, Default)]
pub(super) struct NameCache<T>(Arc<Mutex<HashMap<Box<str>, T>>>);

impl<T: Clone> NameCache<T> {
    pub fn get_or_compute(&self, name: &str, compute: impl FnOnce() -> T) -> T {
        let mut entries = self.0.lock().expect("no holder of the lock panics");
        if let Some(value) = entries.get(name) {
            return value.clone();
        }
        if entries.len() == MAX_NAME_COUNT {
            entries.clear();
        }
        let value = compute();
        entries.insert(name.into(), value.clone());
        value
    }
}

impl<T> PartialEq for NameCache<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> fmt::Debug for NameCache<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NameCache").finish_non_exhaustive()
    }
}
