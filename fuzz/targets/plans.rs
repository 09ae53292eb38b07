//! Fuzzes saved plans. Whatever is accepted must be safe to print and valid to send.

#![no_main]

use azure_search_exporter::config::{Policies, Policy, PolicyRule, Priority, ServiceOptions};
use azure_search_exporter::control::parse_saved_plans;
use azure_search_exporter::plan::is_writable_interval;
use azure_search_exporter::time::Time;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let plans = match parse_saved_plans(input) {
        Ok(plans) => plans,
        Err(error) => {
            assert_printable(&error.to_string());
            return;
        }
    };
    let policy = Policy {
        priority: Priority::High,
        max_interval: None,
    };
    let options = ServiceOptions {
        policies: Policies::new(vec![PolicyRule::new(
            vec!["premium*".parse().unwrap()],
            policy,
        )]),
        ..ServiceOptions::default()
    };
    for plan in plans {
        assert_printable(&plan.service_name);
        if let Err(error) = plan.check_age(Time::from_unix_seconds(1.8e9)) {
            assert_printable(&error.to_string());
        }
        let is_allowed = plan.check_policies(&options).is_ok();
        for change in &plan.changes {
            assert!(!(is_allowed && change.indexer.starts_with("premium")));
            let schedule = change.schedule.parse().unwrap();
            assert!(is_writable_interval(schedule.interval) && schedule.start.is_some());
            assert!(change.schedule.is_equivalent(&change.schedule));
        }
    }
});

fn assert_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}
