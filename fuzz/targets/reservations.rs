//! Fuzzes reservation requests. Each line is a body, optionally followed by a tab and an idempotency key.

#![no_main]

use std::collections::HashSet;

use azure_search_exporter::config::{Detail, ServiceOptions};
use azure_search_exporter::model::{Budget, ServiceStatistics, Window};
use azure_search_exporter::service::ServiceState;
use azure_search_exporter::service::admission::ReservationRequest;
use azure_search_exporter::time::{DAY, HOUR, Time};

const REMAINING_SECONDS: f64 = 10_000.0;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let now = Time::EPOCH + 12.0 * HOUR;
    let window = Window {
        start: Time::EPOCH,
        end: Time::EPOCH + DAY,
    };
    let budget = Budget {
        window,
        used: None,
        remaining: Some(REMAINING_SECONDS),
        limit: None,
        read_at: now,
    };
    let mut state = ServiceState::default();
    state.snapshot.statistics = Some(ServiceStatistics::from_status(Some(budget)));
    state.health.last_success = Some(now);
    let options = ServiceOptions::default();
    let mut granted_ids = HashSet::new();

    for line in input.split(|&byte| byte == b'\n') {
        let mut fields = line.splitn(2, |&byte| byte == b'\t');
        let body = fields.next().unwrap_or_default();
        let Ok(request) = ReservationRequest::parse(body, fields.next()) else {
            continue;
        };
        let ledger = &state.reservations;
        let Ok(grant) = ledger.reserve_seconds(&state, &options, Detail::Service, &request, now)
        else {
            continue;
        };
        let record = grant.record;
        // A repeated key returns an earlier grant, whose seconds a high-priority one may have taken since.
        if !granted_ids.insert(record.id.clone()) {
            continue;
        }
        assert!(
            record.seconds > 0.0 && record.seconds <= REMAINING_SECONDS,
            "{record:?}"
        );
        assert!(
            (now..=window.end).contains(&record.expires_at),
            "{record:?}"
        );
        let capacity = ledger
            .compute_capacity(&state, &options, record.priority, now)
            .unwrap();
        assert!(
            capacity.reserved_seconds <= REMAINING_SECONDS,
            "{capacity:?} after {record:?}"
        );
    }
});
