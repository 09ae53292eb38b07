//! Records every response and checks each scrape against the invariants of docs/metrics.md.

use std::collections::BTreeMap;
use std::sync::Arc;

use azure_search_exporter::azure::Request;
use azure_search_exporter::model::{Budget, IndexerStatus, StatisticsSource};
use azure_search_exporter::simulator::Tier;
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use super::fault::SENSITIVE_TEXT;
use test_support::poller_harness::{PollerHarness, ResponseBody, SimulatedResponse};
use test_support::scrape::Scrape;

/// The longest duration of a quota poll whose requests all time out.
const MAX_POLL_SECONDS: f64 = 2.0 * MINUTE;

#[derive(Default)]
pub struct InvariantChecker {
    /// Pending responses with their arrival time. All times here are on the simulator's clock.
    in_flight: Vec<(Time, Request, SimulatedResponse)>,
    last_sent_at: Option<Time>,
    /// The start and end of each `Retry-After` period, and the request that received it.
    pauses: Vec<(Time, Time, Request)>,
    last_pause_end: Option<Time>,
    /// The start of the latest `Retry-After` period longer than a minute.
    long_pause_start: Option<Time>,
    /// Each received budget with its arrival time and source.
    budgets: Vec<(Time, StatisticsSource, Budget)>,
    /// The first arrival time of each window, keyed by the window start.
    window_first_seen: BTreeMap<Time, Time>,
    statuses: BTreeMap<Arc<str>, (Time, IndexerStatus)>,
}

impl InvariantChecker {
    pub fn record_request(
        &mut self,
        request: &Request,
        sent_at: Time,
        outcome: &SimulatedResponse,
    ) {
        assert!(
            self.last_sent_at.is_none_or(|last| sent_at - last > 0.33),
            "rate limit exceeded at {sent_at}"
        );
        self.last_sent_at = Some(sent_at);
        self.pauses.retain(|&(_, until, _)| until - 0.01 > sent_at);
        // The `Retry-After` of the list or of an indexer may apply to that request only.
        let applies_to_request = |paused_request: &Request| {
            paused_request == request || *paused_request == Request::Statistics
        };
        assert!(
            !self
                .pauses
                .iter()
                .any(|(from, _, paused_request)| *from < sent_at
                    && applies_to_request(paused_request)),
            "{request:?} at {sent_at}"
        );

        let arrival = sent_at + outcome.seconds;
        let until = arrival + outcome.retry_after.unwrap_or(0.0);
        self.pauses.push((arrival, until, request.clone()));
        if until - arrival > MINUTE {
            self.long_pause_start = self.long_pause_start.max(Some(arrival));
        }
        self.last_pause_end = self.last_pause_end.max(Some(until));
        self.in_flight
            .push((arrival, request.clone(), outcome.clone()));
    }

    pub fn last_pause_end(&self) -> Time {
        self.last_pause_end.unwrap_or(Time::EPOCH)
    }

    pub fn check_scrape(&mut self, harness: &PollerHarness, scrape: &Scrape) {
        let now = harness.service.now();
        self.process_arrivals(now);
        let interval = if matches!(harness.service.options().tier, Tier::Serverless(_)) {
            15.0 * MINUTE
        } else {
            MINUTE
        };
        let max_poll_gap = interval + MAX_POLL_SECONDS;
        self.check_service(harness, scrape, max_poll_gap);
        self.check_indexers(harness, scrape, max_poll_gap);
        assert!(
            scrape.samples.iter().all(|sample| sample.value >= 0.0),
            "rule 1"
        );
        assert!(!scrape.text.contains(SENSITIVE_TEXT), "rule 10");
    }

    fn process_arrivals(&mut self, now: Time) {
        self.in_flight.sort_by_key(|&(arrival, ..)| arrival);
        self.budgets.retain(|&(arrival, ..)| now - arrival < HOUR);
        for (arrival, request, outcome) in self
            .in_flight
            .extract_if(.., |(arrival, ..)| *arrival <= now)
        {
            match (request, outcome.result) {
                (_, Ok(ResponseBody::Statistics(statistics))) => self.budgets.push((
                    arrival,
                    StatisticsSource::Statistics,
                    statistics.budget.unwrap(),
                )),
                (Request::Status(name), Ok(ResponseBody::Status(status, budget))) => {
                    self.budgets
                        .push((arrival, StatisticsSource::IndexerStatus, budget.unwrap()));
                    self.statuses.insert(name, (arrival, status));
                }
                _ => {}
            }
        }
        for (arrival, _, budget) in &self.budgets {
            self.window_first_seen
                .entry(budget.window.start)
                .or_insert(*arrival);
        }
    }

    fn check_service(&self, harness: &PollerHarness, scrape: &Scrape, max_poll_gap: f64) {
        let now = harness.service.now();
        let clock = harness.clock();
        let get_runtime_value = |name: &str| scrape.get_value(&format!("service_runtime_{name}"));
        let max_age = max_poll_gap
            + if scrape.is_up() {
                0.0
            } else {
                harness.polling.stale_after.as_secs_f64()
            };
        let iter_recent_budgets = || {
            self.budgets
                .iter()
                .filter(|&&(arrival, ..)| now - arrival <= max_age)
        };
        assert!(
            !scrape.is_up() || iter_recent_budgets().count() > 0,
            "rule 3: up with no recent response"
        );

        let Some(start) =
            get_runtime_value("window_start_timestamp_seconds").map(Time::from_unix_seconds)
        else {
            let last = self
                .budgets
                .iter()
                .rfind(|&&(_, source, _)| source == StatisticsSource::Statistics || harness.reader);
            let is_exportable = |&(arrival, _, budget): &(Time, StatisticsSource, Budget)| {
                let is_source_available = !harness.reader || scrape.is_up();
                now - arrival < harness.polling.stale_after.as_secs_f64() - 1.0
                    && budget.window.contains(clock)
                    && is_source_available
            };
            assert!(
                !last.is_some_and(is_exportable),
                "rule 3: {last:?} expired too early"
            );
            assert_eq!(
                ["used_seconds", "remaining_seconds", "projected_seconds"].map(get_runtime_value),
                [None; 3]
            );
            return;
        };
        assert!(
            (start - MINUTE..start + DAY).contains(&clock),
            "rules 2 and 6: {start} is exported at {clock}"
        );

        let from_statistics = scrape.get_value("service_statistics_allowed") == Some(1.0);
        let used = get_runtime_value("used_seconds");
        let remaining = get_runtime_value("remaining_seconds");
        let was_received = iter_recent_budgets().any(|&(_, source, budget)| {
            (
                source == StatisticsSource::Statistics,
                budget.window.start,
                budget.remaining,
                budget.limit,
            ) == (
                from_statistics,
                start,
                remaining,
                get_runtime_value("limit_seconds"),
            ) && (!from_statistics || budget.used == used)
        });
        assert!(
            was_received,
            "rules 3 and 5: {used:?} used and {remaining:?} remaining are wrong or stale"
        );
        if !from_statistics && let Some(used) = used {
            let indexer_sum: f64 = scrape
                .find_all("indexer_runtime_used_seconds")
                .map(|sample| sample.value)
                .sum();
            let expected = match harness.service.options().tier.limit().zip(remaining) {
                Some((limit, 0.0)) => indexer_sum.max(limit),
                Some((limit, remaining)) => limit - remaining,
                None => indexer_sum,
            };
            assert_eq!(used, expected, "rule 8");
        }
        assert!(
            get_runtime_value("projected_seconds").is_none_or(|projected| Some(projected) >= used)
        );
        assert!(
            get_runtime_value("exhaustion_probability")
                .is_none_or(|probability| probability <= 1.0)
        );
        let is_in_window =
            |time| (start - MINUTE..=start + DAY).contains(&Time::from_unix_seconds(time));
        assert!(
            get_runtime_value("exhaustion_timestamp_seconds").is_none_or(is_in_window),
            "the exhaustion time is outside the window"
        );
        if remaining == Some(0.0) {
            assert!(
                get_runtime_value("at_risk") != Some(0.0),
                "exhausted, but at_risk is 0"
            );
        }
        assert!(
            scrape
                .find_all("indexer_runtime_remaining_seconds")
                .all(|sample| Some(sample.value) == remaining)
        );
    }

    fn check_indexers(&self, harness: &PollerHarness, scrape: &Scrape, max_poll_gap: f64) {
        let now = harness.service.now();
        let clock = harness.clock();
        for sample in scrape.find_all("indexer_executing") {
            let name = &*sample.labels["indexer"];
            let (arrival, status) = &self.statuses[name];
            assert_eq!(sample.value == 1.0, status.executing, "{name}");
            // Status requests continue between long pauses, but each is queued behind the others.
            let is_queued = self.long_pause_start.is_some_and(|at| at > *arrival);
            let due_within = if status.executing && !is_queued {
                0.0
            } else {
                HOUR
            };
            let max_age =
                due_within + 2.0 * max_poll_gap + harness.polling.stale_after.as_secs_f64();
            assert!(
                now - *arrival <= max_age,
                "rule 3: {name} is stale: read at {arrival}, executing = {}",
                status.executing
            );

            let used = scrape.get_indexer_value("runtime_used_seconds", name);
            let usage = status.usage.unwrap();
            if used.is_some() && !(usage.window.contains(clock) && used == Some(usage.seconds)) {
                let confirmed_at = self
                    .window_first_seen
                    .iter()
                    .find(|&(&start, _)| start > usage.window.start && start - MINUTE <= clock);
                let (_, &confirmed_at) =
                    confirmed_at.unwrap_or_else(|| panic!("rule 2: {name} exports {used:?}"));
                let slots = harness
                    .state
                    .snapshot
                    .find_indexer(name)
                    .unwrap()
                    .compute_slots();
                let had_slot = slots.is_some_and(|slots| {
                    slots.find_next(status.read_at.max(*arrival) + 2.0) < confirmed_at
                });
                assert!(
                    used == Some(0.0) && !status.executing && !had_slot,
                    "rule 2: {name} exports {used:?}"
                );
            }
        }
        // An indexer that exists and responds stays exported, however the listing fails.
        for (name, (arrival, _)) in &self.statuses {
            let must_be_exported = harness.service.find_indexer(name).is_some()
                && now - *arrival < MINUTE
                && scrape.is_up();
            assert!(
                !must_be_exported || scrape.get_indexer_value("executing", name).is_some(),
                "rule 4: {name} is missing"
            );
        }
    }
}
