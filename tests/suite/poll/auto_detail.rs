//! `detail = "auto"`.

use azure_search_exporter::azure::Request;
use azure_search_exporter::config::{Detail, PollingOptions};
use azure_search_exporter::simulator::{IndexerSpec, SimulatorOptions};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};

use test_support::fixtures::build_service;
use test_support::poller_harness::PollerHarness;
use test_support::scrape::Scrape;

fn create_spec(number: usize) -> IndexerSpec {
    IndexerSpec::scheduled(&format!("idle-{number:03}"), DAY, 1.0)
}

fn start_harness(indexer_count: usize) -> PollerHarness {
    let specs = (0..indexer_count).map(create_spec);
    let options = PollingOptions {
        detail: Detail::Auto,
        ..PollingOptions::default()
    };
    let service = build_service(SimulatorOptions::default(), 6.0, specs);
    PollerHarness::with_options(service, options, 3.0)
}

/// Returns the number of indexers in `/metrics`, all of whose series must be those of `usage`.
fn count_exported_indexers(harness: &PollerHarness) -> usize {
    let scrape = Scrape::parse(harness.render_exposition());
    assert!(scrape.is_up());
    assert!(
        scrape
            .get_value("service_runtime_remaining_seconds")
            .is_some()
    );
    assert_eq!(scrape.find_all("indexer_disabled").count(), 0);
    scrape.find_all("indexer_runtime_used_seconds").count()
}

#[test]
fn auto_reads_statuses_of_at_most_100_indexers() {
    for reader in [false, true] {
        for (indexer_count, expected) in [(100, 100), (101, 0)] {
            let mut harness = start_harness(indexer_count);
            harness.reader = reader;
            harness.run_for(10.0 * MINUTE);
            assert_eq!(count_exported_indexers(&harness), expected);
            assert!(harness.state.is_settled());

            let status_count = harness
                .sent
                .iter()
                .filter(|(_, request)| matches!(request, Request::Status(_)))
                .count();
            assert!(expected > 0 || status_count <= 11, "{status_count}");
        }
    }
}

#[test]
fn auto_switches_with_hysteresis() {
    for reader in [false, true] {
        let mut harness = start_harness(100);
        harness.reader = reader;
        harness.run_for(5.0 * MINUTE);
        for (indexer_count, expected) in [(110, 110), (111, 0), (101, 0), (100, 100)] {
            let current_count = harness.service.indexers().len();
            for number in current_count..indexer_count {
                harness.service.add_indexer(create_spec(number));
            }
            for number in indexer_count..current_count {
                harness.service.delete_indexer(&create_spec(number).name);
            }
            harness.run_for(HOUR + 5.0 * MINUTE);
            assert_eq!(
                count_exported_indexers(&harness),
                expected,
                "reader: {reader}, indexers: {indexer_count}"
            );
        }
    }
}
