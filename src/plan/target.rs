//! The service that a plan applies to, and what may be changed in it.

use std::collections::HashSet;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::azure::update::select_write_api_version;
use crate::config::{Policy, Priority, Service, ServiceOptions};

const NAME_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

#[derive(Clone, Debug)]
pub struct PlanTarget {
    pub name: String,
    /// Has no trailing slash.
    pub endpoint: String,
    /// The source of the policies and tenants.
    pub options: ServiceOptions,
    /// The probability of exhaustion at which the service is at risk.
    pub risk_threshold: f64,
    /// Indexers that are known to be unsafe to write. A plan reaches its goal without them.
    pub excluded_indexers: HashSet<Arc<str>>,
}

impl PlanTarget {
    pub fn new(service: &Service, risk_threshold: f64) -> Self {
        Self {
            name: service.name.clone(),
            endpoint: service.endpoint.to_string(),
            options: service.options.clone(),
            risk_threshold,
            excluded_indexers: HashSet::new(),
        }
    }

    /// Returns the limits on changes to the indexer, or `None` if it must not be changed at all.
    pub fn find_change_limits(&self, indexer_name: &str) -> Option<ChangeLimits> {
        ChangeLimits::from_policy(self.options.get_policy(indexer_name))
            .filter(|_| !self.excluded_indexers.contains(indexer_name))
    }

    pub(super) fn format_indexer_url(&self, indexer_name: &str) -> String {
        format!(
            "{}/indexers/{}?api-version={}",
            self.endpoint,
            utf8_percent_encode(indexer_name, NAME_ESCAPES),
            select_write_api_version(&self.options)
        )
    }
}

/// What a policy allows for an indexer whose priority is not high.
#[derive(Clone, Copy, Debug)]
pub struct ChangeLimits {
    pub priority: Priority,
    /// The longest allowed time between two scheduled starts, in seconds. It also bounds the one longer gap that a
    /// later start time causes.
    pub max_gap_seconds: f64,
}

impl ChangeLimits {
    pub fn from_policy(policy: Policy) -> Option<Self> {
        (policy.priority != Priority::High).then(|| Self {
            priority: policy.priority,
            max_gap_seconds: policy
                .max_interval
                .map_or(f64::INFINITY, |interval| interval.as_secs_f64()),
        })
    }
}
