//! Runs one service's poller against Azure.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};

use super::poller::{Poller, Step};
use crate::azure::{Client, RequestSummary, TokenCache};
use crate::config::{Detail, GuardMode, PollingOptions, Service};
use crate::format::escape_control_characters;
use crate::service::{GuardState, PollHealth, ServiceState};
use crate::store::StoredService;
use crate::time::{ClockReading, Instant, SuspendDetector};

/// Prevents a busy loop when the poller's deadline has already passed.
const MIN_SLEEP: Duration = Duration::from_millis(1);
/// Timers stop while the host is suspended, so a sleep checks for a suspension this often.
const SUSPEND_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// The longest that a slow store delays the first request.
const RESTORE_TIMEOUT: Duration = Duration::from_secs(1);
const REFRESH_QUEUE_CAPACITY: usize = 16;

/// Dropped by the task when the requested poll completes, which wakes the caller.
type RefreshWaiter = oneshot::Sender<()>;

#[derive(Clone, Copy)]
enum RefreshScope {
    Quota,
    AllIndexers,
}

/// Read access to a running poller.
#[derive(Clone)]
pub struct ServiceHandle {
    pub service: Arc<Service>,
    pub state: watch::Receiver<Arc<ServiceState>>,
    state_sender: Weak<watch::Sender<Arc<ServiceState>>>,
    refresh_sender: mpsc::Sender<(RefreshScope, RefreshWaiter)>,
    guard_sender: watch::Sender<Arc<GuardState>>,
    stored_sender: mpsc::UnboundedSender<StoredService>,
}

impl ServiceHandle {
    pub fn get_state(&self) -> Arc<ServiceState> {
        self.state.borrow().clone()
    }

    /// Replaces [`ServiceState::guard`], if it differs.
    pub fn publish_guard_state(&self, guard: &GuardState) {
        if **self.guard_sender.borrow() != *guard {
            self.guard_sender.send_replace(Arc::new(guard.clone()));
        }
    }

    /// Wakes the state's readers after a change to its reservations, which the poller does not make.
    pub fn notify_change(&self) {
        if let Some(sender) = self.state_sender.upgrade() {
            sender.send_modify(|_| {});
        }
    }

    /// Returns when a poll completes, or immediately if one just completed. Concurrent callers share one poll.
    pub async fn refresh(&self) {
        self.send_refresh(RefreshScope::Quota).await;
    }

    /// Discards the snapshot and starts a new initial scan. Returns when its poll completes.
    pub async fn rescan_indexers(&self) {
        self.send_refresh(RefreshScope::AllIndexers).await;
    }

    async fn send_refresh(&self, scope: RefreshScope) {
        let (waiter, completion) = oneshot::channel();
        if self.refresh_sender.send((scope, waiter)).await.is_ok() {
            // The waiter is also dropped if the service is removed.
            let _ = completion.await;
        }
    }

    /// Merges what the store holds into the state. It has no effect once the task has ended.
    pub(super) fn restore(&self, stored: StoredService) {
        let _ = self.stored_sender.send(stored);
    }

    /// Returns the current or next state that satisfies `predicate`.
    pub async fn wait_until(
        &self,
        mut predicate: impl FnMut(&ServiceState) -> bool,
    ) -> Arc<ServiceState> {
        self.state
            .clone()
            .wait_for(|state| predicate(state))
            .await
            .expect("the poll task outlives its waiters")
            .clone()
    }
}

pub struct PollTask {
    /// Escaped for logs.
    service_name: String,
    poller: Poller,
    client: Client,
    state_sender: Arc<watch::Sender<Arc<ServiceState>>>,
    refresh_receiver: mpsc::Receiver<(RefreshScope, RefreshWaiter)>,
    guard_receiver: watch::Receiver<Arc<GuardState>>,
    stored_receiver: mpsc::UnboundedReceiver<StoredService>,
}

impl PollTask {
    pub fn new(
        service: Service,
        mut options: PollingOptions,
        token_cache: Option<Arc<TokenCache>>,
        mut state: ServiceState,
    ) -> (Self, ServiceHandle) {
        // The guard needs every indexer's status, however many there are.
        if options.detail == Detail::Auto && service.options.guard.mode != GuardMode::Off {
            options.detail = Detail::Usage;
            state.exceeds_auto_limit = false;
        }
        let poller = Poller::new(options, service.options.max_requests_per_second, &state);
        let client = Client::new(
            service.clone(),
            token_cache,
            options.request_timeout,
            state.clock,
        );
        let (guard_sender, guard_receiver) = watch::channel(state.guard.clone());
        let (state_sender, state_receiver) = watch::channel(Arc::new(state));
        let (refresh_sender, refresh_receiver) = mpsc::channel(REFRESH_QUEUE_CAPACITY);
        let (stored_sender, stored_receiver) = mpsc::unbounded_channel();
        let task = Self {
            service_name: escape_control_characters(&service.name),
            poller,
            client,
            state_sender: Arc::new(state_sender),
            refresh_receiver,
            guard_receiver,
            stored_receiver,
        };
        let handle = ServiceHandle {
            service: Arc::new(service),
            state: state_receiver,
            state_sender: Arc::downgrade(&task.state_sender),
            refresh_sender,
            guard_sender,
            stored_sender,
        };
        (task, handle)
    }

    /// Waits briefly for a [`super::Recorder`], so that the first forecast already has the history, then polls.
    pub async fn run_after_restore(mut self) {
        if let Ok(Some(stored)) =
            tokio::time::timeout(RESTORE_TIMEOUT, self.stored_receiver.recv()).await
        {
            apply_stored_service(
                &self.state_sender,
                &mut self.poller,
                stored,
                self.client.clock().now(),
            );
        }
        self.run().await;
    }

    /// Polls until the future is dropped.
    pub async fn run(self) {
        let Self {
            service_name,
            mut poller,
            client,
            state_sender,
            mut refresh_receiver,
            mut guard_receiver,
            mut stored_receiver,
        } = self;
        let mut in_flight = FuturesUnordered::new();
        let mut waiters = Vec::<RefreshWaiter>::new();
        let mut previous_health = state_sender.borrow().health.clone();
        let mut suspend_detector = SuspendDetector::default();
        loop {
            let now = client.clock().now();
            if let Some(suspension) = suspend_detector.take_suspension() {
                state_sender.send_modify(|state| {
                    poller.handle_suspension(Arc::make_mut(state), suspension, now);
                });
            }
            let mut step = Step::Wait(None);
            state_sender.send_if_modified(|state| {
                step = poller.select_next_step(Arc::make_mut(state), now);
                poller.take_state_changed()
            });
            let health = state_sender.borrow().health.clone();
            log_health_changes(&service_name, &previous_health, &health);
            if health.poll_count != previous_health.poll_count {
                waiters.clear();
            }
            previous_health = health;

            let deadline = match step {
                Step::Wait(deadline) => deadline,
                Step::Send(request, purpose) => {
                    let response = client.send_request(request);
                    in_flight.push(response.map(move |response| (response, purpose)));
                    continue;
                }
            };
            tokio::select! {
                Some((response, purpose)) = in_flight.next() => {
                    log_request(&service_name, &response.summarize_request());
                    state_sender.send_modify(|state| {
                        let state = Arc::make_mut(state);
                        state.clock = client.clock();
                        poller.handle_response(state, response, purpose, state.clock.now());
                    });
                }
                Some((scope, waiter)) = refresh_receiver.recv() => {
                    let will_poll = match scope {
                        RefreshScope::Quota => poller.request_refresh(client.clock().now()),
                        RefreshScope::AllIndexers => {
                            state_sender.send_modify(|state| poller.restart_scan(Arc::make_mut(state)));
                            true
                        }
                    };
                    if will_poll {
                        waiters.retain(|waiter| !waiter.is_closed());
                        waiters.push(waiter);
                    }
                }
                Ok(()) = guard_receiver.changed() => {
                    let guard = guard_receiver.borrow_and_update().clone();
                    state_sender.send_modify(|state| Arc::make_mut(state).guard = guard);
                }
                () = sleep_until_deadline(deadline, suspend_detector) => {}
                Some(stored) = stored_receiver.recv() => {
                    apply_stored_service(&state_sender, &mut poller, stored, client.clock().now());
                }
            }
        }
    }
}

/// Returns early after a suspension of the host.
async fn sleep_until_deadline(deadline: Option<Instant>, suspend_detector: SuspendDetector) {
    while suspend_detector.measure_suspension().is_none() {
        let now = Instant::now();
        if let Some(deadline) = deadline
            && deadline <= now + SUSPEND_CHECK_INTERVAL
        {
            return tokio::time::sleep_until(deadline.max(now + MIN_SLEEP)).await;
        }
        tokio::time::sleep(SUSPEND_CHECK_INTERVAL).await;
    }
}

fn apply_stored_service(
    state_sender: &watch::Sender<Arc<ServiceState>>,
    poller: &mut Poller,
    stored: StoredService,
    now: ClockReading,
) {
    state_sender.send_modify(|state| {
        let state = Arc::make_mut(state);
        state.merge_stored_history(&stored.history);
        if !stored.indexers.is_empty() {
            poller.restore_indexers(state, stored.indexers, now);
        }
    });
}

fn log_request(search_service: &str, summary: &RequestSummary) {
    tracing::debug!(
        search_service,
        operation = summary.operation.label(),
        outcome = summary.outcome_label(),
        seconds = summary.duration.as_secs_f64(),
        "request"
    );
}

/// Logs a failure when it starts, changes its kind or ends, not at every poll.
fn log_health_changes(search_service: &str, previous: &PollHealth, current: &PollHealth) {
    let error_pairs = std::iter::zip(previous.list_errors(), current.list_errors());
    for ((stage, previous_error), (_, current_error)) in error_pairs {
        let operation = stage.label();
        let previous_kind = previous_error.map(|error| error.kind);
        match current_error {
            Some(error) if previous_kind != Some(error.kind) => tracing::warn!(
                search_service,
                operation,
                reason = error.kind.label(),
                mend = error.kind.remediation(),
                "polling fails: {}",
                error.detail
            ),
            None if previous_kind.is_some() && current.is_up() => {
                tracing::info!(search_service, operation, "polling works again");
            }
            _ => {}
        }
    }
}
