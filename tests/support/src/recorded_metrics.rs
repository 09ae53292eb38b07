//! The metrics of four services from 23:00 until 13:00 two days later, produced by the real poller.

use std::fmt::Write;
use std::sync::LazyLock;

use azure_search_exporter::config::{Detail, PollingOptions};
use azure_search_exporter::simulator::{
    FailureMode, FleetSpec, SimulatedService, SimulatorOptions, Tier, WorkloadMix,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use super::fixtures::time_at_hour;
use super::poller_harness::PollerHarness;
use super::prometheus::Prometheus;

/// The recorded period, in the hours of [`time_at_hour`].
pub const START: f64 = -1.0;
pub const END: f64 = 37.0;
pub const SCRAPE_INTERVAL: f64 = 2.0 * MINUTE;

/// Starts to fail on the second day.
pub const FAILING_INDEXER: &str = "tenant-0001";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordedService {
    /// Billed, with two replicas. A slow skill exhausts it on the first day, and puts it at risk on the second.
    Overloaded,
    /// On track, and read under the Reader role.
    Reader,
    NoQuota,
    /// Read under the Reader role with `detail = "service"`. It runs out on the first day.
    Sidecar,
}

impl RecordedService {
    pub const ALL: [Self; 4] = [Self::Overloaded, Self::Reader, Self::NoQuota, Self::Sidecar];

    pub fn name(self) -> &'static str {
        match self {
            Self::Overloaded => "contoso",
            Self::Reader => "fabrikam",
            Self::NoQuota => "northwind",
            Self::Sidecar => "tailspin",
        }
    }

    /// The simulated service at `time`: the expected values for assertions.
    pub fn build_service(self, time: Time) -> SimulatedService {
        let (tier, indexer_count, load) = match self {
            Self::Overloaded => (Tier::Serverless(DAY), 12, 0.6),
            Self::Reader => (Tier::Quota(DAY), 4, 0.4),
            Self::NoQuota => (Tier::NoQuota, 3, 0.3),
            // An unusual limit, which Reader does not know before it has seen a reset.
            Self::Sidecar => (Tier::Quota(20.0 * HOUR), 8, 0.6),
        };
        let fleet = FleetSpec {
            load,
            ..FleetSpec::new(7, indexer_count, WorkloadMix::Steady)
        };
        let mut service = fleet.build_service(
            SimulatorOptions {
                tier,
                ..SimulatorOptions::default()
            },
            time_at_hour(START),
        );
        for scrape_time in iter_scrape_times().take_while(|&scrape_time| scrape_time <= time) {
            service.advance_to(scrape_time);
            self.apply_incidents(&mut service);
        }
        service.advance_to(time);
        service
    }

    /// Called at each scrape.
    fn apply_incidents(self, service: &mut SimulatedService) {
        if !matches!(self, Self::Overloaded | Self::Sidecar)
            || service.now() - service.now().floor(HOUR) >= SCRAPE_INTERVAL
        {
            return;
        }
        match ((service.now() - time_at_hour(0.0)) / HOUR).floor() {
            8.0 => service.set_slowdown(3.0, |_| true),
            32.0 if self == Self::Overloaded => service.set_slowdown(3.0, |_| true),
            22.0 => service.set_slowdown(1.0, |_| true),
            30.0 => service.set_failure(FAILING_INDEXER, Some(FailureMode::Immediate)),
            _ => {}
        }
    }

    fn record_metrics(self, pod: &str, is_scraped: impl Fn(Time) -> bool, text: &mut String) {
        let polling = PollingOptions {
            detail: if self == Self::Sidecar {
                Detail::Service
            } else {
                Detail::Full
            },
            ..PollingOptions::default()
        };
        let mut harness =
            PollerHarness::with_options(self.build_service(time_at_hour(START)), polling, 3.0);
        harness.name = self.name().into();
        harness.reader = matches!(self, Self::Reader | Self::Sidecar);
        for scrape_time in iter_scrape_times() {
            harness.run_until(scrape_time);
            self.apply_incidents(&mut harness.service);
            if !is_scraped(scrape_time) {
                continue;
            }
            for sample in harness
                .render_exposition()
                .lines()
                .filter(|line| !line.starts_with('#'))
            {
                let (name, rest) = sample.split_once('{').unwrap();
                writeln!(
                    text,
                    "{name}{{job=\"exporter\",pod=\"{pod}\",{rest} {}",
                    scrape_time.unix_seconds()
                )
                .unwrap();
            }
        }
    }
}

fn iter_scrape_times() -> impl Iterator<Item = Time> {
    std::iter::successors(Some(time_at_hour(START) + 30.0), |&time| {
        Some(time + SCRAPE_INTERVAL)
    })
    .take_while(|&time| time < time_at_hour(END))
}

/// OpenMetrics text.
static HISTORY: LazyLock<String> = LazyLock::new(|| {
    let mut text = String::new();
    for service in RecordedService::ALL {
        service.record_metrics("a", |_| true, &mut text);
    }
    // This replica's last sample of the exhausted day is still within the lookback delta after the reset.
    RecordedService::Overloaded.record_metrics(
        "b",
        |time| !(time_at_hour(24.0)..time_at_hour(24.5)).contains(&time),
        &mut text,
    );
    text + "# EOF\n"
});

pub async fn start_prometheus() -> Prometheus {
    Prometheus::start_with_history(&HISTORY).await
}

pub async fn start_victoria_metrics() -> Prometheus {
    Prometheus::start_victoria_metrics(&HISTORY).await
}
