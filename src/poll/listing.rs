//! Reads the paginated indexer list, and tracks when it is due again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::rate_limiter::RateLimiter;
use crate::azure::{IndexerPage, MAX_INDEXERS, PaginationGuard, Request};
use crate::config::Detail;
use crate::model::{ErrorKind, IndexerDefinition, RequestError};
use crate::service::ServiceState;
use crate::time::Instant;

/// `detail = "auto"` reads the statuses of a service with at most this many indexers.
const AUTO_DETAIL_LIMIT: usize = 100;
/// It stops reading them only above this count, so that a service near the limit does not flap.
const AUTO_DETAIL_UPPER_LIMIT: usize = 110;
/// How often `detail = "auto"` counts the indexers of a service over the limit.
const AUTO_DETAIL_RECHECK_INTERVAL: Duration = Duration::from_hours(1);
const MAX_PAGES: usize = 1_000;
/// After this many consecutive pages without a new indexer, the next links count as a loop.
const MAX_EMPTY_PAGES: usize = 5;
/// The refresh interval in poll intervals per page. Every third poll keeps the list a small share of the requests.
const POLL_INTERVALS_PER_PAGE: f64 = 2.5;
/// Longer poll intervals do not lengthen the refresh interval.
const MAX_SCALING_POLL_INTERVAL: Duration = Duration::from_mins(1);
const MAX_REFRESH_INTERVAL: Duration = Duration::from_mins(30);

/// By name, because edits during a traversal can repeat an indexer.
type DefinitionMap = BTreeMap<Arc<str>, IndexerDefinition>;

#[derive(Debug)]
pub struct IndexerList {
    pub definitions: DefinitionMap,
    /// Whether an indexer's absence proves its deletion. Edits between two pages can omit an existing indexer.
    pub is_authoritative: bool,
    /// Whether `detail = "auto"` applies and the list is too long for it. Later pages were then not read.
    pub exceeds_auto_limit: bool,
}

#[derive(Debug)]
pub enum ListingEvent {
    Completed(IndexerList),
    Failed(RequestError),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListingState {
    Idle,
    InProgress,
}

/// One pass through the pages.
struct Traversal {
    definitions: DefinitionMap,
    next_link: Option<Url>,
    guard: PaginationGuard,
    /// Consecutive pages without a new indexer.
    empty_page_count: usize,
    /// Failed requests for the current page.
    attempt_count: u32,
    /// `None` while the request is in flight.
    send_at: Option<Instant>,
}

impl Traversal {
    fn new(send_at: Instant) -> Self {
        Self {
            definitions: DefinitionMap::new(),
            next_link: None,
            guard: PaginationGuard::new(MAX_PAGES),
            empty_page_count: 0,
            attempt_count: 0,
            send_at: Some(send_at),
        }
    }

    fn add_page(&mut self, page: IndexerPage) -> Result<(), RequestError> {
        let previous_count = self.definitions.len();
        for definition in page.definitions {
            self.definitions.insert(definition.name.clone(), definition);
        }
        self.attempt_count = 0;
        if self.definitions.len() == previous_count {
            self.empty_page_count += 1;
        } else {
            self.empty_page_count = 0;
        }
        self.guard.count_page(page.next_link.as_ref())?;
        if self.definitions.len() > MAX_INDEXERS {
            let detail = format!("the list exceeds the limit of {MAX_INDEXERS} indexers");
            return Err(RequestError::new(ErrorKind::TooLarge, detail));
        }
        if let Some(link) = &page.next_link {
            if self.empty_page_count == MAX_EMPTY_PAGES {
                let detail =
                    format!("the next link loops: {MAX_EMPTY_PAGES} pages had no new indexer");
                return Err(RequestError::new(ErrorKind::BadResponse, detail));
            }
            self.guard.check_link(link)?;
        }
        self.next_link = page.next_link;
        Ok(())
    }
}

pub struct Listing {
    detail: Detail,
    /// The refresh interval of a list with one page.
    interval_per_page: Duration,
    traversal: Option<Traversal>,
    /// Polls that start before this instant reuse the list. `None` if the next poll must refresh it.
    valid_until: Option<Instant>,
    /// The end of a `Retry-After` that applies only to the list.
    paused_until: Option<Instant>,
}

impl Listing {
    pub fn new(detail: Detail, poll_interval: Duration) -> Self {
        Self {
            detail,
            interval_per_page: poll_interval
                .min(MAX_SCALING_POLL_INTERVAL)
                .mul_f64(POLL_INTERVALS_PER_PAGE),
            traversal: None,
            valid_until: None,
            paused_until: None,
        }
    }

    pub fn state(&self) -> ListingState {
        match self.traversal {
            Some(_) => ListingState::InProgress,
            None => ListingState::Idle,
        }
    }

    /// When the next request is due. `None` if the listing is idle or its request is in flight.
    pub fn send_at(&self) -> Option<Instant> {
        self.traversal.as_ref()?.send_at
    }

    pub fn is_due(&self, poll_started_at: Instant) -> bool {
        self.valid_until
            .is_none_or(|valid_until| poll_started_at >= valid_until)
    }

    /// Makes the next scheduled poll refresh the list.
    pub fn invalidate_list(&mut self) {
        self.valid_until = None;
    }

    /// Makes the first poll that starts at or after `now` refresh the list.
    pub fn expire_list(&mut self, now: Instant) {
        self.valid_until = Some(now);
    }

    /// Starts a traversal, unless one is in progress. While the list is paused, it starts only if no indexer is
    /// known, because a pending traversal blocks status reads.
    pub fn start_traversal(&mut self, known_indexer_count: usize, now: Instant) {
        let pause_end = self.find_pause_end(now);
        if self.traversal.is_none() && (pause_end.is_none() || known_indexer_count == 0) {
            self.traversal = Some(Traversal::new(pause_end.unwrap_or(now)));
        }
    }

    /// Marks the pending request as in flight, and returns it.
    pub fn take_request(&mut self) -> Option<Request> {
        let traversal = self.traversal.as_mut()?;
        traversal.send_at.take()?;
        Some(Request::List(traversal.next_link.clone()))
    }

    /// Pauses only the list. See [`is_list_failure_isolated`].
    pub fn apply_retry_after(&mut self, retry_after: Option<Duration>, now: Instant) {
        self.paused_until = retry_after.map(|delay| now + delay);
    }

    /// Returns `None` while the traversal continues.
    pub fn handle_page(
        &mut self,
        page: Result<IndexerPage, RequestError>,
        state: &ServiceState,
        rate_limiter: &RateLimiter,
        now: Instant,
    ) -> Option<ListingEvent> {
        let mut traversal = self.traversal.take()?;
        let result = page.and_then(|page| traversal.add_page(page));
        let page_count = traversal.guard.page_count();
        let exceeds_auto_limit =
            self.detail == Detail::Auto && traversal.definitions.len() > select_auto_limit(state);
        // At `Detail::Service`, the list only has to supply one indexer for the status fallback.
        let needs_all_pages = self.detail != Detail::Service && !exceeds_auto_limit;
        traversal.send_at = match &result {
            Ok(()) => {
                let needs_more = needs_all_pages || traversal.definitions.is_empty();
                (traversal.next_link.is_some() && needs_more).then_some(now)
            }
            Err(error) => {
                traversal.attempt_count += 1;
                let may_retry = self.find_pause_end(now).is_none()
                    && (page_count > 0 || !is_list_failure_isolated(state));
                rate_limiter
                    .compute_retry_time(error, traversal.attempt_count, now)
                    .filter(|_| may_retry)
            }
        };
        if traversal.send_at.is_some() {
            self.traversal = Some(traversal);
            return None;
        }
        if let Err(error) = result {
            self.invalidate_list();
            return Some(ListingEvent::Failed(error));
        }
        let refresh_interval = if exceeds_auto_limit {
            AUTO_DETAIL_RECHECK_INTERVAL
        } else {
            self.interval_per_page
                .mul_f64(page_count as f64)
                .min(MAX_REFRESH_INTERVAL)
        };
        self.valid_until = Some(now + refresh_interval);
        Some(ListingEvent::Completed(IndexerList {
            definitions: traversal.definitions,
            is_authoritative: page_count == 1 || !needs_all_pages,
            exceeds_auto_limit,
        }))
    }

    fn find_pause_end(&self, now: Instant) -> Option<Instant> {
        self.paused_until.filter(|&pause_end| now < pause_end)
    }
}

/// The upper limit applies once the statuses are being read.
fn select_auto_limit(state: &ServiceState) -> usize {
    if state.health.list_complete {
        AUTO_DETAIL_UPPER_LIMIT
    } else {
        AUTO_DETAIL_LIMIT
    }
}

/// Whether the list is failing repeatedly while indexers are known. Its failures must then neither reduce the
/// request rate nor pause the status reads.
pub fn is_list_failure_isolated(state: &ServiceState) -> bool {
    state.health.list_error.is_some() && !state.snapshot.indexers.is_empty()
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::poll::fixtures::{create_definition, create_error};

    fn start_listing(detail: Detail, now: Instant) -> Listing {
        let mut listing = Listing::new(detail, Duration::from_mins(1));
        listing.start_traversal(0, now);
        listing
    }

    fn create_page(names: &[&str], next_page: Option<usize>) -> IndexerPage {
        IndexerPage {
            definitions: names.iter().copied().map(create_definition).collect(),
            next_link: next_page.map(|page| format!("http://localhost/{page}").parse().unwrap()),
        }
    }

    fn deliver_page(
        listing: &mut Listing,
        page: Result<IndexerPage, RequestError>,
        now: Instant,
    ) -> Option<ListingEvent> {
        listing.take_request().expect("a request is pending");
        listing.handle_page(page, &ServiceState::default(), &RateLimiter::new(3.0), now)
    }

    #[test]
    fn listing_merges_pages_and_scales_refresh_interval() {
        let now = Instant::now();
        let mut listing = start_listing(Detail::Full, now);
        let event = deliver_page(&mut listing, Ok(create_page(&["a", "b"], Some(2))), now);
        assert_matches!(event, None);
        assert_matches!(
            deliver_page(&mut listing, Ok(create_page(&["b", "c"], None)), now),
            Some(ListingEvent::Completed(list)) if list.definitions.len() == 3 && !list.is_authoritative
        );
        assert!(!listing.is_due(now + Duration::from_secs(299)));
        assert!(listing.is_due(now + Duration::from_secs(300)));
    }

    #[test]
    fn listing_stops_at_first_indexer_with_service_detail() {
        let now = Instant::now();
        let mut listing = start_listing(Detail::Service, now);
        assert_matches!(
            deliver_page(&mut listing, Ok(create_page(&["a"], Some(2))), now),
            Some(ListingEvent::Completed(_))
        );
    }

    #[test]
    fn listing_fails_after_consecutive_empty_pages() {
        let now = Instant::now();
        let mut listing = start_listing(Detail::Full, now);
        for page in 1..MAX_EMPTY_PAGES {
            let event = deliver_page(&mut listing, Ok(create_page(&[], Some(page))), now);
            assert_matches!(event, None);
        }
        assert_matches!(
            deliver_page(&mut listing, Ok(create_page(&[], Some(0))), now),
            Some(ListingEvent::Failed(error)) if error.kind == ErrorKind::BadResponse
        );
        assert!(listing.is_due(now));
    }

    #[test]
    fn listing_retries_same_page_after_server_error() {
        let now = Instant::now();
        let mut listing = start_listing(Detail::Full, now);
        let page = create_page(&["a"], Some(2));
        let expected = Request::List(page.next_link.clone());
        deliver_page(&mut listing, Ok(page), now);
        deliver_page(&mut listing, Err(create_error(ErrorKind::ServerError)), now);
        assert_eq!(listing.take_request(), Some(expected));
    }

    #[test]
    fn paused_listing_starts_only_without_known_indexers() {
        let now = Instant::now();
        let pause = Duration::from_secs(30);
        let mut listing = Listing::new(Detail::Full, Duration::from_mins(1));
        listing.apply_retry_after(Some(pause), now);
        listing.start_traversal(1, now);
        assert_eq!(listing.state(), ListingState::Idle);
        listing.start_traversal(0, now);
        assert_eq!(listing.send_at(), Some(now + pause));
    }
}
