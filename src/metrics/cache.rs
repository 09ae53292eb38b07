//! Caches the gzipped exposition until the state changes or a value expires.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Mutex, watch};
use tokio::time::Instant;

use super::gzip::{GzipBuilder, SegmentedGzip};
use super::{write_exporter, write_services};
use crate::poll::Fleet;
use crate::service::{ServiceState, ServiceView};

/// The longest life of a cache entry, because process metrics change without notification.
const MAX_AGE_SECONDS: f64 = 10.0;
/// Rendering more indexers on the I/O thread would delay polls and probes. For fewer, a second thread is not worth
/// its memory.
const MAX_INLINE_INDEXERS: usize = 2_000;

pub struct ExpositionCache {
    fleet: watch::Receiver<Arc<Fleet>>,
    entry: Arc<Mutex<Option<CacheEntry>>>,
}

/// A rendered exposition. Its receivers have seen exactly the state that it was rendered from.
struct CacheEntry {
    gzip: SegmentedGzip,
    fleet: watch::Receiver<Arc<Fleet>>,
    states: Vec<watch::Receiver<Arc<ServiceState>>>,
    render_started_at: Instant,
    expires_at: Instant,
}

impl CacheEntry {
    /// An entry whose rendering started after `requested_at` is fresh for that scrape, even if the state has changed
    /// since. Concurrent scrapes therefore share one rendering, however often the pollers publish.
    fn is_fresh_for(&self, requested_at: Instant) -> bool {
        let has_changed = || {
            self.fleet.has_changed().unwrap_or(true)
                || self
                    .states
                    .iter()
                    .any(|state| state.has_changed().unwrap_or(true))
        };
        Instant::now() < self.expires_at
            && (requested_at < self.render_started_at || !has_changed())
    }
}

impl ExpositionCache {
    pub fn new(fleet: watch::Receiver<Arc<Fleet>>) -> Self {
        Self {
            fleet,
            entry: Arc::default(),
        }
    }

    /// Returns the gzipped exposition, rendering it if the cached one is stale.
    pub async fn get_gzipped(&self) -> io::Result<Bytes> {
        let requested_at = Instant::now();
        let mut slot = self.entry.clone().lock_owned().await;
        if let Some(entry) = slot
            .as_ref()
            .filter(|entry| entry.is_fresh_for(requested_at))
        {
            return Ok(entry.gzip.bytes.clone());
        }
        // The closure owns the lock, so a scrape that is abandoned neither loses its rendering nor lets another start.
        let fleet = self.fleet.clone();
        let mut render_and_store = move || {
            let previous = slot.take().map(|entry| entry.gzip).unwrap_or_default();
            let entry = slot.insert(render_entry(fleet.clone(), previous)?);
            Ok(entry.gzip.bytes.clone())
        };
        if self.count_indexers() <= MAX_INLINE_INDEXERS {
            render_and_store()
        } else {
            tokio::task::spawn_blocking(render_and_store).await?
        }
    }

    fn count_indexers(&self) -> usize {
        self.fleet
            .borrow()
            .services
            .iter()
            .map(|handle| handle.state.borrow().snapshot.indexers.len())
            .sum()
    }
}

/// Reuses the unchanged segments of `previous`.
fn render_entry(
    mut fleet_receiver: watch::Receiver<Arc<Fleet>>,
    previous: SegmentedGzip,
) -> io::Result<CacheEntry> {
    let render_started_at = Instant::now();
    let fleet = fleet_receiver.borrow_and_update().clone();
    let mut receivers: Vec<_> = fleet
        .services
        .iter()
        .map(|handle| handle.state.clone())
        .collect();
    let states: Vec<_> = receivers
        .iter_mut()
        .map(|state| state.borrow_and_update().clone())
        .collect();
    let views: Vec<_> = (fleet.services.iter().zip(&states))
        .map(|(handle, state)| {
            ServiceView::new(
                &handle.service.name,
                &handle.service.options,
                state,
                state.now(),
            )
        })
        .collect();

    let mut output = GzipBuilder::new(previous);
    write_services(&mut output, &views, fleet.settings.polling.detail)?;
    write_exporter(&mut output, &fleet)?;
    let gzip = output.finish()?;

    // Values expire at the end of their window, which triggers no state change.
    let ttl_seconds = views
        .iter()
        .filter_map(compute_seconds_to_window_end)
        .fold(MAX_AGE_SECONDS, f64::min);
    let expires_at = render_started_at + Duration::from_secs_f64(ttl_seconds);
    Ok(CacheEntry {
        gzip,
        fleet: fleet_receiver,
        states: receivers,
        render_started_at,
        expires_at,
    })
}

fn compute_seconds_to_window_end(view: &ServiceView) -> Option<f64> {
    let usages = view
        .state
        .snapshot
        .indexers
        .iter()
        .filter_map(|indexer| indexer.status.as_ref()?.usage);
    let window_ends = usages
        .map(|usage| usage.window.end)
        .chain(view.budget.map(|budget| budget.window.end));
    window_ends
        .filter(|&end| end > view.now)
        .min()
        .map(|end| end - view.now)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::config::ConfigSources;
    use crate::model::{Indexer, IndexerDefinition};
    use crate::poll::{PollTask, Supervisor};
    use crate::store::Store;

    /// Returns a fleet too large to render inline, and the task that keeps its state channel open. Nothing is polled.
    fn create_large_fleet() -> (Fleet, PollTask) {
        let text = "[[services]]\nendpoint = 'http://localhost'";
        let mut settings = ConfigSources::default().parse(text).unwrap();
        let service = settings.services.remove(0);
        let mut state = ServiceState::default();
        let indexer = Arc::new(Indexer::new(IndexerDefinition::default(), None));
        state.snapshot.indexers = vec![indexer; MAX_INLINE_INDEXERS + 1];
        let (task, handle) = PollTask::new(service, settings.polling, None, state);
        let (_, receiver) = Supervisor::start(settings, Store::open_in_memory());
        let mut fleet = Fleet::clone(&receiver.borrow());
        fleet.services = vec![handle];
        (fleet, task)
    }

    #[tokio::test]
    async fn abandoned_scrapes_share_one_rendering() {
        let (fleet, _task) = create_large_fleet();
        let (_sender, receiver) = watch::channel(Arc::new(fleet));
        let cache = ExpositionCache::new(receiver);
        for _ in 0..60 {
            cache.get_gzipped().now_or_never();
        }
        let stored = cache
            .entry
            .lock()
            .await
            .as_ref()
            .map(|entry| entry.gzip.bytes.clone());
        let stored = stored.expect("the abandoned rendering is kept");
        assert_eq!(cache.get_gzipped().await.unwrap().as_ptr(), stored.as_ptr());
    }
}
