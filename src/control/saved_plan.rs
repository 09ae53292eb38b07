//! Reads the output of `plan --json`, and checks it against the present settings.
//!
//! A saved plan contributes only indexer names and schedules. Requests are always built from the configured endpoint.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;

use crate::azure::MAX_INDEXERS;
use crate::azure::update::ScheduleProperty;
use crate::config::ServiceOptions;
use crate::format::escape_control_characters;
use crate::plan::{ChangeLimits, is_writable_interval};
use crate::store::{ChangeKind, ChangeRequest};
use crate::time::{DAY, HOUR, Time};

/// A plan for 30,000 indexers takes about 26 MB.
pub const MAX_SAVED_PLAN_BYTES: usize = 32 << 20;
/// After this many seconds, the costs behind a plan may no longer hold.
const MAX_AGE_SECONDS: f64 = DAY;
/// Allows for a correction of Azure's clock between `plan` and `apply`.
const MAX_CLOCK_SKEW_SECONDS: f64 = HOUR;
/// No plan moves a start further ahead than one interval after the reset, plus a stagger.
const MAX_START_DELAY_SECONDS: f64 = 2.5 * DAY;
/// Text from the file is quoted up to this many characters.
const MAX_QUOTED_CHARS: usize = 200;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SavedPlanError {
    #[error("it is larger than the limit of {} MiB; plan one service at a time", MAX_SAVED_PLAN_BYTES >> 20)]
    TooLarge,
    #[error("it is not the output of this version's `plan --json`: {0}")]
    InvalidJson(String),
    #[error("{service} has more than the limit of {MAX_INDEXERS} changes")]
    TooManyChanges { service: String },
    #[error("{service} is listed twice")]
    DuplicateService { service: String },
    #[error("the change of {indexer} {cause}")]
    InvalidChange {
        indexer: String,
        cause: &'static str,
    },
    #[error(
        "it is stale: it was made at {created_at}, and was valid until {expires_at}; run `plan` again"
    )]
    Stale { created_at: Time, expires_at: Time },
    #[error("its created_time {0} is in the future")]
    CreatedInFuture(Time),
}

#[derive(Deserialize)]
struct WireDocument {
    services: Vec<WireService>,
}

#[derive(Deserialize)]
struct WireService {
    name: String,
    endpoint: String,
    created_time: Timestamp,
    reset_time: Option<Timestamp>,
    changes: Option<Vec<WireChange>>,
    disable: Option<Vec<WireChange>>,
}

#[derive(Deserialize)]
struct WireChange {
    name: Arc<str>,
    url: Option<String>,
    schedule: ScheduleProperty,
    previous_schedule: ScheduleProperty,
    #[serde(default, alias = "saved_seconds_per_day")]
    saved_seconds: f64,
}

/// One service's part of a saved plan.
#[derive(Debug)]
pub struct SavedPlan {
    /// Safe to print.
    pub service_name: String,
    pub endpoint: String,
    pub kind: ChangeKind,
    pub changes: Vec<ChangeRequest>,
    created_at: Time,
    expires_at: Time,
}

/// `bytes` may be UTF-8 or, with a byte order mark, the UTF-16 that Windows PowerShell's `>` writes.
pub fn parse_saved_plans(bytes: &[u8]) -> Result<Vec<SavedPlan>, SavedPlanError> {
    if bytes.len() > MAX_SAVED_PLAN_BYTES {
        return Err(SavedPlanError::TooLarge);
    }
    let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(bytes);
    if has_invalid_bytes {
        return Err(SavedPlanError::InvalidJson("the text is not UTF-8".into()));
    }
    let document: WireDocument = serde_json::from_str(&text)
        .map_err(|error| SavedPlanError::InvalidJson(quote_text(&error.to_string())))?;
    let mut endpoints = HashSet::new();
    if let Some(service) = document
        .services
        .iter()
        .find(|service| !endpoints.insert(&service.endpoint))
    {
        return Err(SavedPlanError::DuplicateService {
            service: quote_text(&service.name),
        });
    }
    document
        .services
        .into_iter()
        .map(SavedPlan::from_wire)
        .collect()
}

impl SavedPlan {
    fn from_wire(service: WireService) -> Result<Self, SavedPlanError> {
        let service_name = quote_text(&service.name);
        let (kind, wire_changes) = match (service.changes, service.disable) {
            (Some(changes), None) => (ChangeKind::Reschedule, changes),
            (None, Some(changes)) => (ChangeKind::Postponement, changes),
            _ => {
                let message = format!("{service_name} must have either `changes` or `disable`");
                return Err(SavedPlanError::InvalidJson(message));
            }
        };
        if wire_changes.len() > MAX_INDEXERS {
            return Err(SavedPlanError::TooManyChanges {
                service: service_name,
            });
        }
        let created_at = Time::from(service.created_time);
        let url_prefix = format!("{}/", service.endpoint);
        let mut names = HashSet::new();
        let mut changes = Vec::new();
        for change in wire_changes {
            if !names.insert(change.name.clone()) {
                return Err(create_change_error(&change.name, "is listed twice"));
            }
            if change
                .url
                .as_ref()
                .is_some_and(|url| !url.starts_with(&url_prefix))
            {
                return Err(create_change_error(
                    &change.name,
                    "has a url outside the service's endpoint",
                ));
            }
            changes.push(change.into_request(kind, created_at)?);
        }
        let max_expiry = created_at + MAX_AGE_SECONDS;
        Ok(Self {
            service_name,
            endpoint: service.endpoint,
            kind,
            changes,
            created_at,
            expires_at: service
                .reset_time
                .map_or(max_expiry, |time| max_expiry.min(time.into())),
        })
    }

    /// `now` is on Azure's clock.
    pub fn check_age(&self, now: Time) -> Result<(), SavedPlanError> {
        if now >= self.expires_at {
            Err(SavedPlanError::Stale {
                created_at: self.created_at,
                expires_at: self.expires_at,
            })
        } else if self.created_at - now > MAX_CLOCK_SKEW_SECONDS {
            Err(SavedPlanError::CreatedInFuture(self.created_at))
        } else {
            Ok(())
        }
    }

    /// The file may have been edited, or made with other policies than the present ones.
    pub fn check_policies(&self, options: &ServiceOptions) -> Result<(), SavedPlanError> {
        for change in &self.changes {
            let limits = ChangeLimits::from_policy(options.get_policy(&change.indexer))
                .ok_or_else(|| {
                    create_change_error(&change.indexer, "is not allowed: its priority is high")
                })?;
            let interval = change.schedule.parse().map(|schedule| schedule.interval);
            let previous_interval = change
                .previous_schedule
                .parse()
                .map(|schedule| schedule.interval);
            let is_too_long =
                interval > previous_interval && interval > Some(limits.max_gap_seconds);
            let pause_seconds = change
                .parse_resume_time()
                .map(|time| time - self.created_at);
            if is_too_long || pause_seconds > Some(limits.max_gap_seconds) {
                return Err(create_change_error(
                    &change.indexer,
                    "is not allowed: it exceeds its max_interval",
                ));
            }
        }
        Ok(())
    }
}

impl WireChange {
    fn into_request(
        self,
        kind: ChangeKind,
        created_at: Time,
    ) -> Result<ChangeRequest, SavedPlanError> {
        let create_error = |cause| create_change_error(&self.name, cause);
        let previous = self
            .previous_schedule
            .parse()
            .ok_or_else(|| create_error("has an invalid previous_schedule"))?;
        let schedule = self
            .schedule
            .parse()
            .filter(|schedule| is_writable_interval(schedule.interval));
        let schedule = schedule
            .ok_or_else(|| create_error("needs an interval of whole minutes from PT5M to P1D"))?;
        let start = schedule
            .start
            .ok_or_else(|| create_error("needs a startTime such as 2027-03-10T12:00:00Z"))?;
        if start - previous.start.unwrap_or(created_at).max(created_at) > MAX_START_DELAY_SECONDS {
            return Err(create_error("has a startTime more than 60 hours ahead"));
        }
        if kind == ChangeKind::Postponement && schedule.interval != previous.interval {
            return Err(create_error(
                "is a postponement, so it must keep the interval",
            ));
        }
        Ok(ChangeRequest {
            kind,
            indexer: self.name,
            previous_schedule: previous.into(),
            schedule: schedule.into(),
            saved_seconds: self.saved_seconds,
        })
    }
}

fn create_change_error(indexer: &str, cause: &'static str) -> SavedPlanError {
    SavedPlanError::InvalidChange {
        indexer: quote_text(indexer),
        cause,
    }
}

fn quote_text(text: &str) -> String {
    escape_control_characters(&text.chars().take(MAX_QUOTED_CHARS).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = r#"{"services": [{
        "name": "contoso", "endpoint": "https://contoso.search.windows.net",
        "created_time": "2027-03-10T12:00:00Z", "reset_time": "2027-03-11T00:00:00Z",
        "disable": [{
            "name": "é", "url": "https://contoso.search.windows.net/indexers/a",
            "schedule": {"interval": "PT1H", "startTime": "2027-03-11T00:10:00Z"},
            "previous_schedule": {"interval": "PT60M"}
        }]
    }]}"#;

    #[test]
    fn parse_accepts_byte_order_marks_and_crlf() {
        let expected = parse_saved_plans(PLAN.as_bytes())
            .unwrap()
            .remove(0)
            .changes;
        assert_eq!(&*expected[0].indexer, "é");
        let text = format!("\u{feff}{}", PLAN.replace('\n', "\r\n"));
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(parse_saved_plans(bytes).unwrap()[0].changes, expected);
        }
    }

    #[test]
    fn parse_names_the_cause_of_each_rejection() {
        for (from, to, expected) in [
            ("net/indexers", "net.example.com/indexers", "url outside"),
            ("PT1H", "PT1M", "from PT5M to P1D"),
            ("PT1H", "PT2H", "must keep the interval"),
            (
                "2027-03-11T00:10:00Z",
                "2028-03-11T00:10:00Z",
                "60 hours ahead",
            ),
            ("2027-03-11T00:10:00Z", "tomorrow", "needs a startTime"),
            ("created_time", "time", "missing field `created_time`"),
            ("disable", "other", "either `changes` or `disable`"),
        ] {
            let error = parse_saved_plans(PLAN.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
        let oversized = vec![b' '; MAX_SAVED_PLAN_BYTES + 1];
        assert_eq!(
            parse_saved_plans(&oversized).unwrap_err(),
            SavedPlanError::TooLarge
        );
    }

    #[test]
    fn check_age_refuses_a_plan_after_its_reset() {
        let plan = parse_saved_plans(PLAN.as_bytes()).unwrap().remove(0);
        let check_at = |time: &str| plan.check_age(time.parse().unwrap());
        assert_eq!(check_at("2027-03-10T23:59:59Z"), Ok(()));
        assert!(matches!(
            check_at("2027-03-11T00:00:00Z"),
            Err(SavedPlanError::Stale { .. })
        ));
        assert!(matches!(
            check_at("2027-03-09T12:00:00Z"),
            Err(SavedPlanError::CreatedInFuture(_))
        ));
    }
}
