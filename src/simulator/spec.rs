//! The definition and the workload of a simulated indexer.

use super::LoadProfile;
use crate::time::{DAY, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SimulatedSchedule {
    /// In seconds.
    pub interval: f64,
    pub start: Time,
}

impl SimulatedSchedule {
    /// A slot every `interval` seconds. If `interval` divides a day, one slot is `offset` seconds
    /// after 00:00 UTC.
    pub fn every(interval: f64, offset: f64) -> Self {
        /// 2020-01-01T00:00:00Z in Unix seconds, which precedes every simulated time.
        const SCHEDULE_EPOCH: f64 = 1_577_836_800.0;
        Self {
            interval,
            start: Time::from_unix_seconds(SCHEDULE_EPOCH + offset),
        }
    }

    /// Returns a schedule with the same phase whose first slot is not after `time`.
    pub(super) fn extend_back_to(self, time: Time) -> Self {
        let slot_count = ((self.start - time) / self.interval).ceil().max(0.0);
        Self {
            start: self.start - slot_count * self.interval,
            ..self
        }
    }

    pub(super) fn find_slot_after(self, time: Time) -> Time {
        self.start + (((time - self.start) / self.interval).floor() + 1.0).max(0.0) * self.interval
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureMode {
    /// Every run fails within a second, as when the data source is unreachable.
    Immediate,
    /// This share of runs fail partway through.
    MidRun(f64),
    /// Runs succeed, but this share of their documents fail.
    Items(f64),
}

/// A run takes `(fixed_seconds + documents * seconds_per_document) * slowdown`, times a
/// lognormal factor.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexerSpec {
    pub name: String,
    pub skillset: Option<String>,
    /// Stops the schedule, but not on-demand runs.
    pub disabled: bool,
    pub schedule: Option<SimulatedSchedule>,
    /// A date that the API reports as `startTime` instead of the schedule's.
    pub placeholder_start: Option<Time>,
    /// A scheduled run starts up to this many seconds after its slot.
    pub max_start_delay: f64,
    /// The mean number of on-demand runs, whose times follow `load_profile`.
    pub triggers_per_day: f64,
    /// Documents added to the backlog by each on-demand run.
    pub documents_per_trigger: f64,
    /// Documents that change at times that follow `load_profile`. The next run processes them.
    pub documents_per_day: f64,
    pub load_profile: LoadProfile,
    /// Documents in a full index: the first run of an added indexer, and the run after a reset.
    pub corpus_size: f64,
    pub fixed_seconds: f64,
    pub seconds_per_document: f64,
    /// Multiplies the duration of each run.
    pub slowdown: f64,
    /// Lognormal sigma of a run's duration.
    pub duration_sigma: f64,
    /// Lognormal sigma of the number of documents that arrive between two runs.
    pub arrival_sigma: f64,
    pub failure: Option<FailureMode>,
    /// The definition's other properties, such as `cache`, once they differ from the defaults.
    pub properties: Option<serde_json::Map<String, serde_json::Value>>,
    /// The name of the knowledge source that created the indexer.
    pub knowledge_source: Option<String>,
    /// Whether runs also start on the slots before `schedule.start`. See [`super::SimulatorOptions::obeys_future_start`].
    pub ignores_future_start: bool,
}

impl IndexerSpec {
    /// Runs only on `run_now`, for exactly `seconds`.
    pub fn manual(name: &str, seconds: f64) -> Self {
        Self {
            name: name.into(),
            skillset: None,
            disabled: false,
            schedule: None,
            placeholder_start: None,
            max_start_delay: 0.0,
            triggers_per_day: 0.0,
            documents_per_trigger: 0.0,
            documents_per_day: 0.0,
            load_profile: LoadProfile::uniform(),
            corpus_size: 0.0,
            fixed_seconds: seconds,
            seconds_per_document: 0.0,
            slowdown: 1.0,
            duration_sigma: 0.0,
            arrival_sigma: 0.0,
            failure: None,
            properties: None,
            knowledge_source: None,
            ignores_future_start: false,
        }
    }

    /// Runs for exactly `seconds`, at every multiple of `interval` from 00:00 UTC.
    pub fn scheduled(name: &str, interval: f64, seconds: f64) -> Self {
        Self {
            schedule: Some(SimulatedSchedule::every(interval, 0.0)),
            ..Self::manual(name, seconds)
        }
    }

    /// Runs for exactly `seconds`, at random times.
    pub fn on_demand(name: &str, runs_per_day: f64, seconds: f64) -> Self {
        Self {
            triggers_per_day: runs_per_day,
            ..Self::manual(name, seconds)
        }
    }

    /// The schedule as the API reports it.
    pub fn get_reported_schedule(&self) -> Option<SimulatedSchedule> {
        self.schedule.map(|schedule| SimulatedSchedule {
            start: self.placeholder_start.unwrap_or(schedule.start),
            ..schedule
        })
    }

    pub fn format_index_name(&self) -> String {
        format!("{}-index", self.name)
    }

    pub fn format_data_source_name(&self) -> String {
        format!("{}-source", self.name)
    }

    pub fn runs_per_day(&self) -> f64 {
        self.schedule
            .map_or(0.0, |schedule| DAY / schedule.interval)
            + self.triggers_per_day
    }

    /// The mean runtime per day, if no slot is skipped.
    pub fn seconds_per_day(&self) -> f64 {
        let documents = self.documents_per_day + self.triggers_per_day * self.documents_per_trigger;
        (self.runs_per_day() * self.fixed_seconds + documents * self.seconds_per_document)
            * self.slowdown
    }
}
