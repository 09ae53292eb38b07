//! Applies and undoes schedule changes on one service: read, compare, journal, write.
//!
//! Each operation first compares the definition in Azure with what it expects, so it is safe to repeat after any
//! interruption. After an error that leaves a write in doubt, it reads again instead of resending.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Interval, MissedTickBehavior, sleep};
use url::Url;

use super::{ChangeError, Restoration, RestorationStep};
use crate::azure::update::{FullDefinition, ScheduleProperty, UpdateClient};
use crate::azure::{RequestOutcome, TokenCache};
use crate::config::Service;
use crate::model::{ErrorKind, RequestError};
use crate::store::{ChangeRequest, Store};
use crate::time::{Clock, Time};

const MAX_ATTEMPT_COUNT: u32 = 4;
/// Doubles with each attempt. It applies where Azure names no delay.
const INITIAL_RETRY_DELAY: Duration = Duration::from_millis(250);
/// After this many indexers in a row have failed, the cause is taken to be the service.
const MAX_CONSECUTIVE_FAILURES: u32 = 3;
const MAX_KNOWLEDGE_SOURCE_PAGES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    Written,
    /// The indexer already had the schedule.
    Unchanged,
}

enum PutProgress {
    Written,
    /// The definition must be read again before anything else is decided.
    Retry,
}

pub struct ScheduleWriter {
    client: UpdateClient,
    store: Store,
    endpoint: String,
    request_interval: Interval,
    /// The indexers that knowledge sources created. `None` until the list has been requested.
    managed_indexers: Option<Result<HashSet<String>, RequestError>>,
    /// Definitions that were read for a preview. If one is outdated when it is written, `If-Match` fails.
    previewed_definitions: HashMap<Arc<str>, FullDefinition>,
    /// The set that this writer journals in, once it has journaled a change.
    change_set: Option<i64>,
    /// The sets of every change that this writer has journaled, or found in effect.
    change_sets: BTreeSet<i64>,
    consecutive_failure_count: u32,
}

impl ScheduleWriter {
    pub fn new(
        service: &Service,
        token_cache: Option<Arc<TokenCache>>,
        timeout: Duration,
        clock: Clock,
        store: Store,
    ) -> Self {
        let period = Duration::from_secs_f64(1.0 / service.options.max_requests_per_second);
        let mut request_interval = tokio::time::interval(period);
        request_interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            client: UpdateClient::new(service.clone(), token_cache, timeout, clock),
            store,
            endpoint: service.endpoint.to_string(),
            request_interval,
            managed_indexers: None,
            previewed_definitions: HashMap::new(),
            change_set: None,
            change_sets: BTreeSet::new(),
            consecutive_failure_count: 0,
        }
    }

    /// Azure's time, once a request has succeeded.
    pub fn now(&self) -> Time {
        self.client.now()
    }

    pub fn change_sets(&self) -> &BTreeSet<i64> {
        &self.change_sets
    }

    /// Why the indexers of knowledge sources could not be identified.
    pub fn knowledge_source_error(&self) -> Option<&RequestError> {
        self.managed_indexers.as_ref()?.as_ref().err()
    }

    /// Whether the latest failures show that further changes would fail too.
    pub fn should_stop(&self) -> bool {
        self.consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES
    }

    /// Returns what [`Self::apply_change`] would do, and writes nothing.
    pub async fn preview_change(
        &mut self,
        change: &ChangeRequest,
    ) -> Result<WriteOutcome, ChangeError> {
        let result = async {
            let definition = self.take_definition(&change.indexer).await?;
            if self.check_change(&definition, change).await?.is_none() {
                return Ok(WriteOutcome::Unchanged);
            }
            self.previewed_definitions
                .insert(change.indexer.clone(), definition);
            Ok(WriteOutcome::Written)
        };
        let result = result.await;
        self.count_failure(result)
    }

    pub async fn apply_change(
        &mut self,
        change: &ChangeRequest,
    ) -> Result<WriteOutcome, ChangeError> {
        let result = self.write_change(change).await;
        if result.is_ok() {
            let confirmation = self.store.confirm_change(
                self.endpoint.clone(),
                change.indexer.clone(),
                change.schedule.clone(),
                self.now(),
            );
            // An unconfirmed entry is enough for `undo`, and the store reports its own failure.
            self.change_sets.extend(confirmation.await.ok().flatten());
        }
        self.count_failure(result)
    }

    /// Returns what [`Self::restore_schedule`] would do, and writes nothing.
    pub async fn preview_restoration(
        &mut self,
        restoration: &Restoration,
    ) -> Result<RestorationStep, ChangeError> {
        let result = self
            .check_restoration(restoration)
            .await
            .map(|(step, definition)| {
                self.previewed_definitions
                    .extend(definition.map(|definition| (restoration.indexer.clone(), definition)));
                step
            });
        self.count_failure(result)
    }

    pub async fn restore_schedule(
        &mut self,
        restoration: &Restoration,
    ) -> Result<RestorationStep, ChangeError> {
        let result = self.write_restoration(restoration).await;
        if let Ok(step) = &result {
            self.close_entries(restoration, step).await;
        }
        self.count_failure(result)
    }

    /// Closes the journal entries that `step` has settled.
    pub async fn close_entries(&self, restoration: &Restoration, step: &RestorationStep) {
        let ids = restoration.list_closed_entries(step, self.now());
        // If this fails, the next `undo` finds the entries not to be in effect, and closes them.
        let _ = self.store.close_changes(ids, self.now()).await;
    }

    async fn write_change(&mut self, change: &ChangeRequest) -> Result<WriteOutcome, ChangeError> {
        if self.store.path().is_none() {
            return Err(ChangeError::NoPersistentStore);
        }
        let mut attempt_count = 0;
        loop {
            let definition = self.take_definition(&change.indexer).await?;
            let Some(previous_schedule) = self.check_change(&definition, change).await? else {
                return Ok(if attempt_count == 0 {
                    WriteOutcome::Unchanged
                } else {
                    WriteOutcome::Written
                });
            };
            let journaled_change = ChangeRequest {
                previous_schedule,
                ..change.clone()
            };
            let entry = self
                .store
                .journal_change(
                    self.endpoint.clone(),
                    self.change_set,
                    journaled_change,
                    self.now(),
                )
                .await?;
            self.change_set = Some(entry.change_set);
            self.change_sets.insert(entry.change_set);
            attempt_count += 1;
            if let PutProgress::Written = self
                .put_schedule(&definition, &change.schedule, attempt_count)
                .await?
            {
                return Ok(WriteOutcome::Written);
            }
        }
    }

    /// Returns the current schedule in Azure's spelling, or `None` if `change` is already in effect.
    async fn check_change(
        &mut self,
        definition: &FullDefinition,
        change: &ChangeRequest,
    ) -> Result<Option<ScheduleProperty>, ChangeError> {
        let current = definition.parse_schedule().ok_or(ChangeError::Edited)?;
        if current.is_equivalent(&change.schedule) {
            return Ok(None);
        }
        if !current.is_equivalent(&change.previous_schedule) {
            return Err(ChangeError::Edited);
        }
        if change
            .parse_resume_time()
            .is_some_and(|time| time <= self.now())
        {
            return Err(ChangeError::Expired);
        }
        if self.is_managed(&change.indexer).await? {
            return Err(ChangeError::KnowledgeSource);
        }
        definition
            .find_hazard()
            .map_or(Ok(Some(current)), |hazard| Err(ChangeError::Hazard(hazard)))
    }

    async fn write_restoration(
        &mut self,
        restoration: &Restoration,
    ) -> Result<RestorationStep, ChangeError> {
        let mut attempt_count = 0;
        let mut attempted_step = None;
        loop {
            let (step, definition) = self.check_restoration(restoration).await?;
            let (RestorationStep::Write(schedule), Some(definition)) = (&step, definition) else {
                return Ok(attempted_step
                    .filter(|_| step == RestorationStep::AlreadyRestored)
                    .unwrap_or(step));
            };
            attempt_count += 1;
            match self
                .put_schedule(&definition, schedule, attempt_count)
                .await?
            {
                PutProgress::Written => return Ok(step),
                PutProgress::Retry => attempted_step = Some(step),
            }
        }
    }

    /// Also returns the definition, if the step is to write it.
    async fn check_restoration(
        &mut self,
        restoration: &Restoration,
    ) -> Result<(RestorationStep, Option<FullDefinition>), ChangeError> {
        let definition = match self.take_definition(&restoration.indexer).await {
            Err(ChangeError::Deleted) => return Ok((RestorationStep::Superseded, None)),
            result => result?,
        };
        let step = restoration.select_step(definition.parse_schedule().as_ref(), self.now())?;
        match (&step, definition.find_hazard()) {
            (RestorationStep::Write(_), Some(hazard)) => Err(ChangeError::Hazard(hazard)),
            (RestorationStep::Write(_), None) => Ok((step, Some(definition))),
            _ => Ok((step, None)),
        }
    }

    async fn put_schedule(
        &mut self,
        definition: &FullDefinition,
        schedule: &ScheduleProperty,
        attempt_count: u32,
    ) -> Result<PutProgress, ChangeError> {
        self.request_interval.tick().await;
        match self.client.put_schedule(definition, schedule).await {
            Ok(()) => Ok(PutProgress::Written),
            Err(failure) if failure.is_retryable() && attempt_count < MAX_ATTEMPT_COUNT => {
                wait_before_retry(failure.retry_after, attempt_count).await;
                Ok(PutProgress::Retry)
            }
            Err(failure) if failure.is_conflict() => Err(ChangeError::Conflict(failure.error)),
            Err(failure) => Err(ChangeError::Write(failure.error)),
        }
    }

    /// Returns the previewed definition once, and reads it from Azure otherwise.
    async fn take_definition(&mut self, name: &str) -> Result<FullDefinition, ChangeError> {
        if let Some(definition) = self.previewed_definitions.remove(name) {
            return Ok(definition);
        }
        let result = read_with_retries(&mut self.request_interval, || {
            self.client.get_definition(name)
        })
        .await;
        result.map_err(|error| match error.kind {
            ErrorKind::NotFound => ChangeError::Deleted,
            _ => ChangeError::Read(error),
        })
    }

    /// False if the role or the API version cannot list knowledge sources.
    async fn is_managed(&mut self, name: &str) -> Result<bool, ChangeError> {
        use ErrorKind::{NotFound, Rejected};
        if self.managed_indexers.is_none() {
            match self.list_managed_indexers().await {
                Err(error)
                    if !error.kind.is_auth_error()
                        && !matches!(error.kind, NotFound | Rejected) =>
                {
                    return Err(ChangeError::KnowledgeSourceList(error));
                }
                result => self.managed_indexers = Some(result),
            }
        }
        Ok(matches!(&self.managed_indexers, Some(Ok(names)) if names.contains(name)))
    }

    async fn list_managed_indexers(&mut self) -> Result<HashSet<String>, RequestError> {
        let mut names = HashSet::new();
        let mut link: Option<Url> = None;
        for _ in 0..MAX_KNOWLEDGE_SOURCE_PAGES {
            let read_page = || self.client.list_knowledge_sources(link.as_ref());
            let page = read_with_retries(&mut self.request_interval, read_page).await?;
            names.extend(page.indexer_names);
            link = page.next_link;
            if link.is_none() {
                return Ok(names);
            }
        }
        let detail =
            format!("the list has more than the limit of {MAX_KNOWLEDGE_SOURCE_PAGES} pages");
        Err(RequestError::new(ErrorKind::TooLarge, detail))
    }

    fn count_failure<T>(&mut self, result: Result<T, ChangeError>) -> Result<T, ChangeError> {
        self.consecutive_failure_count = match &result {
            Err(ChangeError::Journal(_) | ChangeError::NoPersistentStore) => {
                MAX_CONSECUTIVE_FAILURES
            }
            Err(error) if error.is_specific_to_indexer() => 0,
            Err(
                ChangeError::Read(_) | ChangeError::Write(_) | ChangeError::KnowledgeSourceList(_),
            ) => self.consecutive_failure_count + 1,
            _ => 0,
        };
        result
    }
}

async fn read_with_retries<T, F: Future<Output = RequestOutcome<T>>>(
    request_interval: &mut Interval,
    read: impl Fn() -> F,
) -> Result<T, RequestError> {
    let mut attempt_count = 0;
    loop {
        request_interval.tick().await;
        attempt_count += 1;
        let outcome = read().await;
        match outcome.result {
            Err(error) if error.kind.is_retryable() && attempt_count < MAX_ATTEMPT_COUNT => {
                wait_before_retry(outcome.retry_after, attempt_count).await;
            }
            result => return result,
        }
    }
}

async fn wait_before_retry(retry_after: Option<Duration>, attempt_count: u32) {
    sleep(retry_after.unwrap_or(INITIAL_RETRY_DELAY * (1 << (attempt_count - 1)))).await;
}
