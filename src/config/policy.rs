//! Per-indexer priorities, tenants and the guard: the top-level settings that every service carries.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use super::name_cache::NameCache;
use super::parse::{parse_duration, parse_enum, parse_non_empty};
use super::pattern::NamePattern;
use super::reader::TableReader;
use super::{Service, ValueError};

const MAX_POLICY_COUNT: usize = 100;
/// Across all policies. A plan matches every indexer against every pattern.
const MAX_POLICY_PATTERN_COUNT: usize = 1_000;
/// The intervals that Azure accepts in a schedule.
const SCHEDULE_INTERVALS: RangeInclusive<Duration> =
    Duration::from_mins(5)..=Duration::from_hours(24);
const MAX_TENANT_PATTERN_CHARS: usize = 512;
/// Bounds the compiled regex, and with it the time to match one name.
const MAX_TENANT_REGEX_BYTES: usize = 64 << 10;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    /// Postponed and slowed first.
    Low,
    #[default]
    Normal,
    /// Never postponed or slowed.
    High,
}

impl Priority {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// What applies to one indexer. The default is for an indexer that no `[[policies]]` table matches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    pub priority: Priority,
    /// The longest schedule interval that a plan may propose.
    pub max_interval: Option<Duration>,
}

/// One `[[policies]]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyRule {
    pub indexers: Vec<NamePattern>,
    /// Empty for all services.
    services: Vec<NamePattern>,
    pub policy: Policy,
}

impl PolicyRule {
    /// Creates a rule for all services.
    pub fn new(indexers: Vec<NamePattern>, policy: Policy) -> Self {
        Self {
            indexers,
            services: Vec::new(),
            policy,
        }
    }

    fn matches_indexer(&self, indexer_name: &str) -> bool {
        NamePattern::matches_any(&self.indexers, indexer_name)
    }

    fn matches_service(&self, service_name: &str) -> bool {
        self.services.is_empty() || NamePattern::matches_any(&self.services, service_name)
    }
}

/// The `[[policies]]` tables, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policies {
    rules: Vec<PolicyRule>,
    /// The index of the first rule that matches each indexer name.
    cache: NameCache<Option<usize>>,
}

impl Policies {
    pub fn new(rules: Vec<PolicyRule>) -> Self {
        Self {
            rules,
            cache: NameCache::default(),
        }
    }

    pub fn rules(&self) -> &[PolicyRule] {
        &self.rules
    }

    pub(super) fn find_policy(&self, indexer_name: &str) -> Option<Policy> {
        if self.rules.is_empty() {
            return None;
        }
        let index = self.cache.get_or_compute(indexer_name, || {
            self.rules
                .iter()
                .position(|rule| rule.matches_indexer(indexer_name))
        });
        Some(self.rules[index?].policy)
    }

    pub(super) fn narrow_to_service(mut self, service_name: &str) -> Self {
        self.rules.retain(|rule| rule.matches_service(service_name));
        Self::new(self.rules)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum GuardMode {
    #[default]
    Off,
    /// Logs and exports its decisions, and writes nothing.
    DryRun,
    Enforce,
}

impl GuardMode {
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GuardOptions {
    pub mode: GuardMode,
    /// The highest priority that the guard may postpone. Never `High`.
    pub max_priority: Priority,
}

impl Default for GuardOptions {
    fn default() -> Self {
        Self {
            mode: GuardMode::Off,
            max_priority: Priority::Low,
        }
    }
}

/// A regular expression whose first group is the tenant of an indexer.
#[derive(Clone, Debug)]
pub struct TenantPattern {
    regex: Regex,
    /// The tenant's byte range in each indexer name.
    cache: NameCache<Option<Range<usize>>>,
}

impl TenantPattern {
    pub fn new(text: &str) -> Result<Self, ValueError> {
        if text.chars().count() > MAX_TENANT_PATTERN_CHARS {
            return Err(ValueError::TooLong {
                max_chars: MAX_TENANT_PATTERN_CHARS,
            });
        }
        let regex = RegexBuilder::new(&parse_non_empty(text)?)
            .size_limit(MAX_TENANT_REGEX_BYTES)
            .build()
            .map_err(ValueError::InvalidRegex)?;
        // Group 0 is the whole match.
        if regex.captures_len() < 2 {
            return Err(ValueError::MissingTenantGroup);
        }
        Ok(Self {
            regex,
            cache: NameCache::default(),
        })
    }

    /// `None` if the pattern does not match, or its first group is empty.
    pub fn extract_tenant<'a>(&self, indexer_name: &'a str) -> Option<&'a str> {
        let tenant = &indexer_name[self.find_tenant_range(indexer_name)?];
        (!tenant.is_empty()).then_some(tenant)
    }

    fn find_tenant_range(&self, indexer_name: &str) -> Option<Range<usize>> {
        self.cache.get_or_compute(indexer_name, || {
            Some(self.regex.captures(indexer_name)?.get(1)?.range())
        })
    }
}

impl PartialEq for TenantPattern {
    fn eq(&self, other: &Self) -> bool {
        self.regex.as_str() == other.regex.as_str()
    }
}

/// Reads the `[[policies]]` tables.
pub(super) fn read_policies(parent: &TableReader, tables: Vec<TableReader>) -> Vec<PolicyRule> {
    if tables.len() > MAX_POLICY_COUNT {
        let message = format!("there are more than the limit of {MAX_POLICY_COUNT}; merge some");
        parent.report_error("policies", message);
        return Vec::new();
    }
    let rules: Vec<_> = tables.into_iter().map(read_policy).collect();
    let count_patterns = |rule: &PolicyRule| rule.indexers.len() + rule.services.len();
    if rules.iter().map(count_patterns).sum::<usize>() > MAX_POLICY_PATTERN_COUNT {
        let message = format!(
            "together they exceed the limit of {MAX_POLICY_PATTERN_COUNT} patterns; use wildcards"
        );
        parent.report_error("policies", message);
        return Vec::new();
    }
    rules
}

fn read_policy(mut table: TableReader) -> PolicyRule {
    if !table.contains_key("indexers") {
        table.report_error(
            "indexers",
            r#"is missing; give patterns such as ["premium-*"], or ["*"] for all"#,
        );
    }
    if !table.contains_key("priority") && !table.contains_key("max_interval") {
        table.report_error("priority", "is missing; give low, normal or high");
    }
    let rule = PolicyRule {
        indexers: table.read_non_empty_list("indexers", str::parse),
        services: table.read_non_empty_list("services", NamePattern::from_service_pattern),
        policy: Policy {
            priority: table.read_value("priority", parse_enum).unwrap_or_default(),
            max_interval: table.read_value("max_interval", parse_schedule_interval),
        },
    };
    table.reject_unknown_keys();
    rule
}

fn parse_schedule_interval(text: &str) -> Result<Duration, ValueError> {
    let interval = parse_duration(text).ok();
    interval
        .filter(|interval| SCHEDULE_INTERVALS.contains(interval))
        .ok_or(ValueError::InvalidScheduleInterval)
}

/// A misspelt service name would silently leave high-priority indexers unprotected.
pub(super) fn reject_unmatched_services(
    table: &TableReader,
    rules: &[PolicyRule],
    services: &[Service],
) {
    for (rule_index, rule) in rules.iter().enumerate() {
        let is_matched = |pattern: &NamePattern| {
            services
                .iter()
                .any(|service| pattern.matches(&service.name))
        };
        if let Some(index) = rule
            .services
            .iter()
            .position(|pattern| !is_matched(pattern))
        {
            table.report_error(
                &format!("policies[{rule_index}].services[{index}]"),
                "matches the name of no service in [[services]]",
            );
        }
    }
}

/// Reads the `[guard]` table.
pub(super) fn read_guard(mut table: TableReader) -> GuardOptions {
    let defaults = GuardOptions::default();
    let mode = table.read_value("mode", parse_enum);
    let max_priority = table.read_value("max_priority", |text| match parse_enum(text) {
        Ok(Priority::High) | Err(_) => Err(ValueError::UnknownVariant(&["low", "normal"])),
        Ok(priority) => Ok(priority),
    });
    table.reject_unknown_keys();
    GuardOptions {
        mode: mode.unwrap_or(defaults.mode),
        max_priority: max_priority.unwrap_or(defaults.max_priority),
    }
}
