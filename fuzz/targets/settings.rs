//! Fuzzes the settings. Lines that begin with `$` are environment variables, and the rest is the file.

#![no_main]

use azure_search_exporter::config::{ConfigSources, Priority, Settings};

const SECRET: &str = "plantedSecret0123456789";

libfuzzer_sys::fuzz_target!(|input: &str| {
    if may_reference_external_file(input) {
        return;
    }
    let (variables, lines): (Vec<_>, Vec<_>) =
        input.split('\n').partition(|line| line.starts_with('$'));
    let variables = variables
        .into_iter()
        .filter_map(|line| line[1..].split_once('='));
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/files");
    std::env::set_current_dir(directory).unwrap();
    let env = variables
        .chain([("KEY", SECRET), ("AZURE_CLIENT_SECRET", SECRET)])
        .collect();

    let result = ConfigSources {
        env,
        ..ConfigSources::default()
    }
    .parse(&lines.join("\n"));
    assert!(
        input.contains(SECRET) || !format!("{result:?}").contains(SECRET),
        "{result:?}"
    );
    match result {
        Ok(settings) => assert_invariants(&settings),
        Err(errors) => {
            let is_one_line =
                |error: &String| !error.is_empty() && !error.contains(char::is_control);
            assert!(
                !errors.0.is_empty() && errors.0.iter().all(is_one_line),
                "{errors:?}"
            );
        }
    }
});

/// Keys that end in `file` are read during validation, and the fuzzer may read only `files/`.
fn may_reference_external_file(input: &str) -> bool {
    let input = input.to_ascii_lowercase();
    let has_escapes = input.contains("\\u") || input.contains("\\x");
    has_escapes || (input.contains("file") && (input.contains('/') || input.contains("..")))
}

fn assert_invariants(settings: &Settings) {
    let polling = settings.polling;
    assert!(
        polling
            .interval
            .is_none_or(|interval| interval.as_secs() >= 1),
        "{polling:?}"
    );
    assert!(!polling.request_timeout.is_zero(), "{polling:?}");
    assert!((0.0..=1.0).contains(&polling.risk_threshold), "{polling:?}");
    assert!(!settings.services.is_empty() || settings.discovery.is_some());
    for service in &settings.services {
        let url = service.endpoint.url();
        let rate = service.options.max_requests_per_second;
        assert!(
            url.scheme() == "https" || service.endpoint.is_loopback(),
            "{url}"
        );
        assert!(
            url.path().ends_with('/') && url.username().is_empty() && url.password().is_none(),
            "{url}"
        );
        assert!(
            !service.name.is_empty() && rate.is_finite() && rate > 0.0,
            "{service:?}"
        );
        service.options.filter.includes("tenant-a");
        assert_ne!(service.options.get_tenant("tenant-1-docs"), Some(""));
        let max_interval = service.options.get_policy("tenant-a").max_interval;
        assert!(max_interval.is_none_or(|interval| interval.as_secs() >= 300));
        assert_ne!(service.options.guard.max_priority, Priority::High);
    }
}
