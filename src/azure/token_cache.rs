//! Caches Entra ID tokens for all services, and renews them before they expire.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;

use super::credential::{AccessToken, fetch_token};
use crate::config::Identity;
use crate::model::RequestError;
use crate::secret::Secret;
use crate::time::Time;

/// How long a failed token request is cached, so that 500 services cause one request between them.
const ERROR_CACHE_DURATION: Duration = Duration::from_secs(1);
const MAX_RENEWAL_RETRY_DELAY: Duration = Duration::from_mins(1);
/// The longest time before its expiry at which a token is no longer used. The margin covers request
/// latency and clock skew.
const MAX_EXPIRY_MARGIN: Duration = Duration::from_mins(1);

pub struct TokenCache {
    identity: Identity,
    search: Arc<ScopeCache>,
    resource_manager: Arc<ScopeCache>,
}

impl TokenCache {
    pub fn new(identity: Identity) -> Arc<Self> {
        let search_scope = identity.cloud.search_scope.to_owned();
        let resource_manager_scope = format!("{}/.default", identity.cloud.resource_manager);
        Arc::new(Self {
            search: ScopeCache::new(identity.clone(), search_scope),
            resource_manager: ScopeCache::new(identity.clone(), resource_manager_scope),
            identity,
        })
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub async fn get_search_token(&self) -> Result<Secret, RequestError> {
        let result = self.search.get_token().await;
        result.map_err(|error| self.append_key_hint(error))
    }

    /// For an error that would not occur if the API key in the environment were used.
    pub fn append_key_hint(&self, error: RequestError) -> RequestError {
        match &self.identity.unused_key_hint {
            // The precision leaves room for the hint within the length limit of a detail.
            Some(hint) => error.map_detail(|detail| format!("{detail:.400} ({hint})")),
            None => error,
        }
    }

    pub async fn get_resource_manager_token(&self) -> Result<Secret, RequestError> {
        self.resource_manager.get_token().await
    }
}

/// The cache for one OAuth scope.
struct ScopeCache {
    identity: Identity,
    scope: String,
    state: Mutex<ScopeState>,
    /// Held during a token request, so that at most one is in flight.
    fetch_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct ScopeState {
    token: Option<CachedToken>,
    /// The time and error of the latest token request, if it failed.
    last_error: Option<(Time, RequestError)>,
}

struct CachedToken {
    secret: Secret,
    renew_at: Time,
    usable_until: Time,
}

impl CachedToken {
    fn new(token: &AccessToken, now: Time) -> Self {
        let lifetime_seconds = token.expires_at - now;
        let margin_seconds = (lifetime_seconds / 4.0).min(MAX_EXPIRY_MARGIN.as_secs_f64());
        Self {
            secret: token.secret.clone(),
            renew_at: now + lifetime_seconds / 2.0,
            usable_until: token.expires_at - margin_seconds,
        }
    }

    /// Schedules the next renewal attempt for half of the remaining lifetime, within bounds.
    fn postpone_renewal(&mut self, now: Time) {
        let delay_seconds = ((self.usable_until - now) / 2.0).clamp(
            ERROR_CACHE_DURATION.as_secs_f64(),
            MAX_RENEWAL_RETRY_DELAY.as_secs_f64(),
        );
        self.renew_at = now + delay_seconds;
    }
}

impl ScopeCache {
    fn new(identity: Identity, scope: String) -> Arc<Self> {
        Arc::new(Self {
            identity,
            scope,
            state: Mutex::default(),
            fetch_lock: tokio::sync::Mutex::default(),
        })
    }

    async fn get_token(self: &Arc<Self>) -> Result<Secret, RequestError> {
        if let Some(secret) = self.get_cached_token() {
            return Ok(secret);
        }
        let _guard = self.fetch_lock.lock().await;
        if let Some(secret) = self.get_cached_token() {
            return Ok(secret);
        }
        match self.get_cached_error() {
            Some(error) => Err(error),
            None => self.refresh_token().await,
        }
    }

    /// Starts a background renewal when one is due, so that a slow or failing provider delays no
    /// request while the cached token is valid.
    fn get_cached_token(self: &Arc<Self>) -> Option<Secret> {
        let now = read_wall_clock();
        let mut state = self.lock_state();
        let token = state
            .token
            .as_mut()
            .filter(|token| now < token.usable_until)?;
        if now >= token.renew_at {
            token.postpone_renewal(now);
            tokio::spawn(Arc::clone(self).renew_token());
        }
        Some(token.secret.clone())
    }

    fn get_cached_error(&self) -> Option<RequestError> {
        let (failed_at, error) = self.lock_state().last_error.clone()?;
        let age_seconds = (read_wall_clock() - failed_at).abs();
        (age_seconds < ERROR_CACHE_DURATION.as_secs_f64()).then_some(error)
    }

    /// Logs only the first failure and the recovery.
    async fn renew_token(self: Arc<Self>) {
        let Ok(_guard) = self.fetch_lock.try_lock() else {
            return;
        };
        let was_failing = self.lock_state().last_error.is_some();
        match self.refresh_token().await {
            // `problem` is a released field name of the JSON logs.
            Err(error) if !was_failing => {
                tracing::warn!(problem = %error, "cannot renew the token yet")
            }
            Ok(_) if was_failing => tracing::info!("renewed the token"),
            _ => {}
        }
    }

    async fn refresh_token(&self) -> Result<Secret, RequestError> {
        let result = fetch_token(&self.identity, &self.scope).await;
        let now = read_wall_clock();
        let mut state = self.lock_state();
        match result {
            Ok(token) => {
                state.token = Some(CachedToken::new(&token, now));
                state.last_error = None;
                Ok(token.secret)
            }
            Err(error) => {
                state.last_error = Some((now, error.clone()));
                Err(error)
            }
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, ScopeState> {
        self.state.lock().expect("the mutex is never poisoned")
    }
}

/// Tokens expire while a laptop is suspended, when the monotonic clock does not advance.
fn read_wall_clock() -> Time {
    Timestamp::now().into()
}
