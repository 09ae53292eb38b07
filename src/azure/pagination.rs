//! Guards a paginated listing against link loops and an unbounded number of pages.

use std::collections::HashSet;

use url::Url;

use crate::model::{ErrorKind, RequestError};

pub struct PaginationGuard {
    max_pages: usize,
    page_count: usize,
    visited_links: HashSet<Url>,
}

impl PaginationGuard {
    pub fn new(max_pages: usize) -> Self {
        Self {
            max_pages,
            page_count: 0,
            visited_links: HashSet::new(),
        }
    }

    pub fn page_count(&self) -> usize {
        self.page_count
    }

    /// Counts a received page. Fails if it is page `max_pages` and has a `next_link`.
    pub fn count_page<Link>(&mut self, next_link: Option<&Link>) -> Result<(), RequestError> {
        self.page_count += 1;
        if next_link.is_some() && self.page_count >= self.max_pages {
            let detail = format!("the list exceeds the limit of {} pages", self.max_pages);
            return Err(RequestError::new(ErrorKind::TooLarge, detail));
        }
        Ok(())
    }

    /// Records a link that is about to be requested. Fails if it was recorded before.
    pub fn check_link(&mut self, link: &Url) -> Result<(), RequestError> {
        if self.visited_links.insert(link.clone()) {
            Ok(())
        } else {
            Err(RequestError::new(
                ErrorKind::BadResponse,
                "the next link loops",
            ))
        }
    }
}
