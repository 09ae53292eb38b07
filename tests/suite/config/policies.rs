//! The settings for policies, tenants, the guard and the history store.

use std::time::Duration;

use azure_search_exporter::config::{ConfigSources, GuardMode, Policy, Priority, Settings};

const SERVICES: &str = "
[[services]]
name = 'prod'
endpoint = 'https://contoso.search.windows.net'
exclude = ['*-hidden']
[[services]]
endpoint = 'https://staging.search.windows.net'
";
const POLICIES: &str = "
[[policies]]
indexers = ['premium-*']
services = ['PROD']
priority = 'high'
max_interval = '1h'
[[policies]]
indexers = '*-docs'
priority = 'Low'
";

fn parse_settings(text: &str) -> Result<Settings, String> {
    let result = ConfigSources::default().parse(&format!("{text}\n{SERVICES}"));
    result.map_err(|errors| errors.to_string())
}

#[test]
fn first_matching_policy_applies_to_its_services() {
    let services = parse_settings(POLICIES).unwrap().services;
    let [prod, staging] = [0, 1].map(|index| &services[index].options);
    let expected = Policy {
        priority: Priority::High,
        max_interval: Some(Duration::from_hours(1)),
    };
    assert_eq!(prod.get_policy("Premium-docs"), expected);
    assert_eq!(staging.get_policy("premium-docs").priority, Priority::Low);
    assert_eq!(prod.get_policy("other"), Policy::default());
}

#[test]
fn endpoint_flag_keeps_policies_of_overridden_service() {
    let sources = ConfigSources {
        endpoint: Some("contoso.search.windows.net".into()),
        ..ConfigSources::default()
    };
    let settings = sources.parse(&format!("{POLICIES}{SERVICES}")).unwrap();
    assert_eq!(
        settings.services[0]
            .options
            .get_policy("premium-a")
            .priority,
        Priority::High
    );
}

#[test]
fn tenant_is_first_group_of_visible_indexer() {
    let settings = parse_settings(r"tenant_pattern = '^(tenant-\d+|)-'").unwrap();
    let tenants = ["tenant-12-docs", "docs", "-docs", "tenant-1-hidden"]
        .map(|name| settings.services[0].options.get_tenant(name));
    assert_eq!(tenants, [Some("tenant-12"), None, None, None]);
}

#[test]
fn guard_and_history_settings_load() {
    let settings = parse_settings(
        "state_directory = 'state'\nhistory_retention_days = 0\n[guard]\nmode = 'dry-run'\nmax_priority = 'normal'",
    ).unwrap();
    let guard = settings.services[1].options.guard;
    assert_eq!(
        (guard.mode, guard.max_priority),
        (GuardMode::DryRun, Priority::Normal)
    );
    assert_eq!(settings.history.state_directory, Some("state".into()));
    assert_eq!(settings.history.retention_days, 0);
}

#[test]
fn invalid_setting_error_names_key_and_cause() {
    let format_policy = |keys: &str| format!("[[policies]]\npriority = 'low'\n{keys}\n");
    for (text, expected) in [
        (format_policy(""), "policies[0].indexers: is missing"),
        (
            format_policy("indexers = []"),
            "policies[0].indexers: must not be an empty list",
        ),
        (
            format_policy("indexers = 'a,b'"),
            "policies[0].indexers: must be a list of patterns",
        ),
        (
            format_policy("indexers = 'a'\nservices = ['prod', 'stagin']"),
            "policies[0].services[1]: matches the name of no service",
        ),
        (
            format_policy("indexers = 'a'\nmax_interval = 60"),
            "max_interval: must be a duration from 5m to 24h",
        ),
        (
            format_policy("indexers = 'a'\ntenant_pattern = '(a)'"),
            "tenant_pattern: is a top-level key",
        ),
        (format_policy("indexers = 'a'").repeat(101), "limit of 100"),
        (
            format_policy(&format!("indexers = {:?}", ["a"; 1_001])),
            "limit of 1000 patterns",
        ),
        (
            format_policy(&format!("indexers = '{}'", "a".repeat(257))),
            "limit of 256 characters",
        ),
        (
            "[[policies]]\nindexers = 'a'".into(),
            "policies[0].priority: is missing",
        ),
        (
            "tenant_pattern = 'tenant-.*'".into(),
            "tenant_pattern: must have a group",
        ),
        (
            "tenant_pattern = '(a'".into(),
            "tenant_pattern: is not a valid regular expression",
        ),
        (
            "tenant_pattern = '((a{100}){100})'".into(),
            "tenant_pattern: is not a valid regular expression",
        ),
        (
            "history_retention_days = 0.4".into(),
            "history_retention_days: must be a whole number",
        ),
        (
            "state_directory = '~/state'".into(),
            "state_directory: starts with ~",
        ),
        (
            "[guard]\nmax_priority = 'high'".into(),
            "guard.max_priority: must be one of low, normal",
        ),
        (
            "detail = 'service'\n[guard]\nmode = 'dry_run'".into(),
            "guard.mode: the guard needs the indexers",
        ),
        (
            "history_retention_days = 0\n[guard]\nmode = 'enforce'".into(),
            "history_retention_days must not be 0",
        ),
    ] {
        let error = parse_settings(&text).unwrap_err();
        assert!(error.contains(expected), "{expected}\n{error}");
    }
}
