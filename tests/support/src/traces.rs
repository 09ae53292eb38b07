//! Simulated fleets whose documents arrive as in a recorded trace.
//!
//! A trace is a CSV file with a header, one row per hour from a Monday 00:00, and after the
//! timestamp one column of event counts per source.

use std::fs;
use std::path::{Path, PathBuf};

use azure_search_exporter::simulator::{
    IndexerSpec, LoadProfile, SimulatedSchedule, SimulatedService, SimulatorOptions,
    sample_lognormal,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;

/// The quota of a trace fleet, in seconds.
pub const TRACE_LIMIT: f64 = DAY;
const INDEXER_COUNT: usize = 24;
const INTERVALS: [f64; 5] = [15.0 * MINUTE, 30.0 * MINUTE, HOUR, 2.0 * HOUR, 6.0 * HOUR];
/// Hours by which a trace is delayed, as if it came from another time zone.
const SHIFT_HOURS: [usize; 3] = [0, 5, 8];
const SECONDS_PER_DOCUMENT: f64 = 3.9;
/// The share of the quota that the fixed cost of all runs adds up to.
const FIXED_COST_SHARE: f64 = 0.25;
/// The quantile of the daily demand that equals the quota.
const FULL_DAY_QUANTILE: f64 = 0.85;

pub struct Trace {
    /// The file name without its extension.
    pub name: String,
    /// Hourly event counts of each source.
    columns: Vec<Vec<f64>>,
}

impl Trace {
    /// Reads every trace in the directory that `TRACES_DIR` names, sorted by name. `None` if the
    /// variable is not set.
    pub fn load_all() -> Option<Vec<Self>> {
        let directory = PathBuf::from(std::env::var_os("TRACES_DIR")?);
        let mut paths: Vec<_> = fs::read_dir(&directory)
            .unwrap_or_else(|error| panic!("cannot list {}: {error}", directory.display()))
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "csv"))
            .collect();
        paths.sort();
        Some(paths.iter().map(|path| Self::from_file(path)).collect())
    }

    fn from_file(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        let source_count = lines.next().unwrap_or_default().split(',').count() - 1;
        let mut columns = vec![Vec::new(); source_count];
        for line in lines {
            for (column, field) in columns.iter_mut().zip(line.split(',').skip(1)) {
                let count = field.trim().parse().unwrap_or_else(|_| {
                    panic!(
                        "{}: {field:?} is not a count in row {line:?}",
                        path.display()
                    )
                });
                column.push(count);
            }
        }
        Self::new(&path.file_stem().unwrap().to_string_lossy(), columns)
    }

    /// Each column holds one count per hour from a Monday 00:00. A partial last week is dropped.
    pub fn new(name: &str, mut columns: Vec<Vec<f64>>) -> Self {
        let hour_count = columns.iter().map(Vec::len).min().unwrap_or(0);
        assert!(hour_count >= 7 * 24, "trace {name} is shorter than a week");
        for column in &mut columns {
            column.truncate(hour_count - hour_count % (7 * 24));
        }
        Self {
            name: name.into(),
            columns,
        }
    }

    pub fn day_count(&self) -> usize {
        self.columns[0].len() / 24
    }

    /// The simulated time of the first row: Monday 2027-01-04 00:00 UTC.
    pub fn start() -> Time {
        Time::from_unix_seconds(20_822.0 * DAY)
    }

    /// Builds a service at [`Self::start`]. The trace repeats before its start and after its end.
    pub fn build_service(&self, seed: u64, options: SimulatorOptions) -> SimulatedService {
        SimulatedService::new(options, seed, Self::start(), self.build_specs(seed))
    }

    /// Builds 24 indexers that take the columns in turn, with lognormal weights.
    pub fn build_specs(&self, seed: u64) -> Vec<IndexerSpec> {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let shift_hours = SHIFT_HOURS[seed as usize % SHIFT_HOURS.len()];
        let mut daily_counts = vec![0.0; self.day_count()];
        let mut specs = Vec::new();
        for (index, column) in self.columns.iter().cycle().take(INDEXER_COUNT).enumerate() {
            let weight = sample_lognormal(&mut rng, 0.5);
            let mut counts: Vec<_> = column.iter().map(|count| count * weight).collect();
            counts.rotate_right(shift_hours);
            for (total, day) in daily_counts.iter_mut().zip(counts.chunks(24)) {
                *total += day.iter().sum::<f64>();
            }
            let interval = INTERVALS[rng.usize(..INTERVALS.len())];
            let count_sum: f64 = counts.iter().sum();
            let mut spec = IndexerSpec {
                schedule: Some(SimulatedSchedule::every(
                    interval,
                    (rng.f64() * interval).floor(),
                )),
                documents_per_day: count_sum / self.day_count() as f64,
                seconds_per_document: SECONDS_PER_DOCUMENT,
                duration_sigma: 0.2,
                ..IndexerSpec::manual(&format!("tenant-{index:04}"), 0.0)
            };
            if count_sum > 0.0 {
                spec.load_profile = LoadProfile::from_series(Self::start(), &counts);
            }
            specs.push(spec);
        }

        daily_counts.sort_by(f64::total_cmp);
        let full_day_count = daily_counts[(FULL_DAY_QUANTILE * daily_counts.len() as f64) as usize];
        let document_seconds = (1.0 - FIXED_COST_SHARE) * TRACE_LIMIT;
        let documents_per_event = document_seconds / SECONDS_PER_DOCUMENT / full_day_count;
        let runs_per_day: f64 = specs.iter().map(IndexerSpec::runs_per_day).sum();
        for spec in &mut specs {
            spec.documents_per_day *= documents_per_event;
            spec.fixed_seconds = FIXED_COST_SHARE * TRACE_LIMIT / runs_per_day;
        }
        specs
    }
}
