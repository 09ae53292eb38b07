//! The services that the `demo` command shows, and the weeks that led up to them.

use super::{
    FailureMode, FleetSpec, IndexerSpec, LoadProfile, SimulatedSchedule, SimulatedService,
    SimulatorOptions, Tier, WorkloadMix,
};
use crate::time::{DAY, HOUR, MINUTE, Time};

const HISTORY_DAYS: f64 = 28.0;
const COMPANIES: [&str; 20] = [
    "adatum",
    "alpine",
    "bellows",
    "coho",
    "fourthcoffee",
    "humongous",
    "lamna",
    "litware",
    "lucerne",
    "margies",
    "munson",
    "nod",
    "northwind",
    "proseware",
    "relecloud",
    "southridge",
    "tailspin",
    "trey",
    "vanarsdel",
    "wingtip",
];
const REGIONS: [&str; 4] = ["us", "eu", "uk", "jp"];
const SOURCES: [&str; 3] = ["wiki", "tickets", "files"];
/// The name and relative size of each indexer of the tenant that runs a bulk upload.
const BULK_UPLOAD_INDEXERS: [(&str, f64); 6] = [
    ("woodgrove-us-contracts", 1.0),
    ("woodgrove-us-invoices", 0.9),
    ("woodgrove-us-scans", 0.75),
    ("woodgrove-us-claims", 0.6),
    ("woodgrove-us-letters", 0.95),
    ("woodgrove-us-reports", 0.85),
];
const BULK_SECONDS_PER_DOCUMENT: f64 = 4.0;
/// The fraction of the time for which the largest of them runs during the upload. It is high, because
/// early in the day the forecast expects a surge to subside.
const BULK_DUTY_CYCLE: f64 = 0.88;
/// The shortest and longest time for which the bulk upload has been running, in seconds.
const MIN_UPLOAD_AGE: f64 = 1.5 * HOUR;
const MAX_UPLOAD_AGE: f64 = 8.0 * HOUR;
/// The ages in days of the past days on which a slow skill exhausted the quota.
const INCIDENT_AGES: [f64; 2] = [17.0, 9.0];

/// Receives a service's name and state after each full hour, and just before each reset.
pub type DemoObserver<'a> = &'a mut dyn FnMut(&'static str, &SimulatedService);

/// Builds three named services at `now`: one that will exhaust its quota, one that will not, and
/// one with no quota. Indexer names have the form `company-region-source`.
pub fn build_demo_services(
    now: Time,
    observer: DemoObserver,
) -> Vec<(&'static str, SimulatedService)> {
    let start = now.floor(DAY) - HISTORY_DAYS * DAY;
    let mut services = vec![(
        "contoso-prod",
        build_overloaded_service("contoso-prod", start, now, observer),
    )];
    for (name, tier, seed, indexer_count, load) in [
        ("contoso-staging", Tier::Quota(DAY), 2, 12, 0.4),
        ("fabrikam-intranet", Tier::NoQuota, 3, 6, 0.2),
    ] {
        let options = SimulatorOptions {
            tier,
            ..SimulatorOptions::default()
        };
        let mut service = SimulatedService::new(
            options,
            seed,
            start,
            build_tenant_specs(seed, indexer_count, load),
        );
        advance_observed(name, &mut service, now, observer);
        services.push((name, service));
    }
    services
}

fn advance_observed(
    name: &'static str,
    service: &mut SimulatedService,
    end: Time,
    observer: DemoObserver,
) {
    loop {
        let next_hour = service.now().floor(HOUR) + HOUR;
        if next_hour > end {
            return service.advance_to(end);
        }
        if next_hour == next_hour.floor(DAY) {
            service.advance_to(next_hour - 0.5);
            observer(name, service);
        }
        service.advance_to(next_hour);
        observer(name, service);
    }
}

fn build_tenant_specs(seed: u64, count: usize, load: f64) -> Vec<IndexerSpec> {
    /// Keeps the simulation of four weeks short.
    const MIN_INTERVAL: f64 = 30.0 * MINUTE;
    let fleet = FleetSpec {
        load,
        ..FleetSpec::new(seed, count, WorkloadMix::Steady)
    };
    let load_profile = build_weekly_profile();
    let mut specs = fleet.build_specs(DAY);
    for (index, spec) in specs.iter_mut().enumerate() {
        let tenant_index = index / SOURCES.len();
        let company = COMPANIES[tenant_index % COMPANIES.len()];
        let region = REGIONS[tenant_index / COMPANIES.len()];
        spec.name = format!("{company}-{region}-{}", SOURCES[index % SOURCES.len()]);
        spec.load_profile = load_profile.clone();
        spec.failure = None;
        if let Some(schedule) = &mut spec.schedule {
            schedule.interval = schedule.interval.max(MIN_INTERVAL);
        }
    }
    specs
}

/// Office hours from Monday to Friday.
fn build_weekly_profile() -> LoadProfile {
    let first_monday = Time::EPOCH + 4.0 * DAY;
    let weights: Vec<_> = (0..7 * 24)
        .map(|hour| match (hour / 24, hour % 24) {
            (0..5, 8..18) => 3.0,
            _ => 1.0,
        })
        .collect();
    LoadProfile::from_series(first_monday, &weights)
}

fn build_overloaded_service(
    name: &'static str,
    start: Time,
    now: Time,
    observer: DemoObserver,
) -> SimulatedService {
    let tenant_specs = build_tenant_specs(1, COMPANIES.len() * REGIONS.len() * SOURCES.len(), 0.5);
    let specs = build_bulk_upload_specs().chain(tenant_specs);
    let mut service = SimulatedService::new(SimulatorOptions::default(), 1, start, specs);
    for age in INCIDENT_AGES {
        let day_start = now.floor(DAY) - age * DAY;
        for (hour, factor) in [(6.0, 4.0), (23.0, 1.0)] {
            advance_observed(name, &mut service, day_start + hour * HOUR, observer);
            service.set_slowdown(factor, |spec| spec.skillset.is_some());
        }
    }
    advance_observed(name, &mut service, now - MAX_UPLOAD_AGE, observer);
    service.set_failure("adatum-us-wiki", Some(FailureMode::Immediate));
    service.set_failure("adatum-us-tickets", Some(FailureMode::Items(1.0)));
    service.set_disabled("wingtip-jp-files", true);

    let upload_start = find_upload_start(&service, now);
    advance_observed(name, &mut service, upload_start, observer);
    start_bulk_upload(&mut service);
    advance_observed(name, &mut service, now, observer);
    service
}

fn build_bulk_upload_specs() -> impl Iterator<Item = IndexerSpec> {
    /// Short enough for the forecast to observe several long runs.
    const INTERVAL: f64 = 20.0 * MINUTE;
    BULK_UPLOAD_INDEXERS
        .into_iter()
        .enumerate()
        .map(|(index, (name, size))| {
            let offset = index as f64 * INTERVAL / BULK_UPLOAD_INDEXERS.len() as f64;
            IndexerSpec {
                skillset: Some("ocr-and-embed".into()),
                schedule: Some(SimulatedSchedule::every(INTERVAL, offset)),
                documents_per_day: 200.0 * size,
                seconds_per_document: BULK_SECONDS_PER_DOCUMENT,
                corpus_size: 180_000.0 * size,
                duration_sigma: 0.03,
                ..IndexerSpec::manual(name, 3.0)
            }
        })
}

/// Finds by bisection the latest start that exhausts the quota within half the time from `now` to 00:00.
fn find_upload_start(service: &SimulatedService, now: Time) -> Time {
    const BISECTION_STEPS: usize = 12;
    let exhaustion_target = now + 0.5 * (now.floor(DAY) + DAY - now);
    let mut low_age = MIN_UPLOAD_AGE;
    let mut high_age = MAX_UPLOAD_AGE;
    for _ in 0..BISECTION_STEPS {
        let age = f64::midpoint(low_age, high_age);
        let mut candidate = service.clone();
        candidate.advance_to(now - age);
        start_bulk_upload(&mut candidate);
        candidate.advance_to(exhaustion_target);
        if candidate.exhausted_at().is_some() {
            high_age = age;
        } else {
            low_age = age;
        }
    }
    now - high_age
}

fn start_bulk_upload(service: &mut SimulatedService) {
    for (name, size) in BULK_UPLOAD_INDEXERS {
        service.edit_indexer(name, |spec| {
            spec.documents_per_day = BULK_DUTY_CYCLE * size * DAY / BULK_SECONDS_PER_DOCUMENT;
        });
    }
}
