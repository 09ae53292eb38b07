//! Simulates each day twice: without the quota for the ground truth, and with it for the forecasts.

use azure_search_exporter::forecast::Forecast;
use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use crate::prediction::Prediction;
use crate::recipes::ScrapedUsage;
use crate::scenario::{Scenario, WorkloadEvent};

/// Seconds before exhaustion from which a warning must be active.
pub const DEFAULT_LEAD_TIME: f64 = 4.0 * HOUR;

/// Observes a service and forecasts its days. One is created per scenario.
pub trait Forecaster {
    /// Advances `service` to `time`. It may read the service in between.
    fn advance_service(&mut self, service: &mut SimulatedService, time: Time);
    /// Returns the forecast at the service's current time.
    fn get_forecast(&mut self, service: &SimulatedService) -> Option<Forecast>;
    /// Returns the number of minutes of the current day with a request.
    fn count_billed_minutes(&self) -> u64 {
        0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckpointKind {
    Hourly,
    /// The lead time before exhaustion.
    WarningDeadline,
}

pub struct Checkpoint {
    pub time: Time,
    pub kind: CheckpointKind,
    /// The forecast's prediction, then each recipe's.
    pub predictions: Vec<Prediction>,
}

/// One scored day.
pub struct Trial {
    pub start: Time,
    /// The day's usage with no quota, as a share of the limit.
    pub total: f64,
    pub exhausted_at: Option<Time>,
    /// Seconds before exhaustion from which a warning must be active.
    pub lead_time: f64,
    /// When each of the day's incidents first became observable.
    pub incident_times: Vec<Time>,
    /// From 00:30 until the quota is exhausted.
    pub checkpoints: Vec<Checkpoint>,
    pub billed_minutes: u64,
}

/// The outcomes of a scenario's days, against which several forecasters can be scored.
pub struct GroundTruth<'a> {
    scenario: &'a Scenario,
    /// The service when the forecasters start.
    initial_service: SimulatedService,
    usage: ScrapedUsage,
    outcomes: Vec<DayOutcome>,
}

struct DayOutcome {
    start: Time,
    total: f64,
    exhausted_at: Option<Time>,
    incident_times: Vec<Time>,
}

impl<'a> GroundTruth<'a> {
    pub fn from_scenario(scenario: &'a Scenario) -> Self {
        let mut service = scenario.build_service();
        let history_seconds = scenario.history_day_count as f64 * DAY;
        let mut usage = ScrapedUsage::new(scenario.start - history_seconds.max(DAY + HOUR));
        let observed_from = scenario.start - history_seconds.max(6.0 * HOUR);
        usage.scrape_until(scenario, &mut service, observed_from);
        let initial_service = service.clone();
        let mut outcomes = Vec::new();
        for start in scenario.iter_day_starts() {
            let reset_time = start + service.options().reset_lag;
            usage.scrape_until(scenario, &mut service, reset_time);
            outcomes.push(simulate_without_quota(scenario, service.clone(), start));
            usage.scrape_until(scenario, &mut service, start + (DAY - 1.0));
        }
        Self {
            scenario,
            initial_service,
            usage,
            outcomes,
        }
    }

    pub fn score_forecaster<F: Forecaster>(
        &self,
        lead_time: f64,
        create_forecaster: impl FnOnce(&SimulatedService) -> F,
    ) -> Vec<Trial> {
        let scenario = self.scenario;
        let mut service = self.initial_service.clone();
        let mut forecaster = create_forecaster(&service);
        let advance_until = |service: &mut _, forecaster: &mut F, time| {
            scenario.simulate_until(service, time, |service, time| {
                forecaster.advance_service(service, time)
            });
        };
        let mut trials = Vec::new();
        for outcome in &self.outcomes {
            let mut checkpoints = Vec::new();
            for (time, kind) in list_checkpoint_times(outcome, lead_time) {
                advance_until(&mut service, &mut forecaster, time);
                let forecast = forecaster
                    .get_forecast(&service)
                    .filter(|forecast| forecast.window.start == outcome.start);
                let mut predictions = vec![forecast.map_or_default(|forecast| {
                    Prediction::from_forecast(&forecast, scenario.limit)
                })];
                predictions.extend(self.usage.evaluate_recipes(scenario.limit, time));
                checkpoints.push(Checkpoint {
                    time,
                    kind,
                    predictions,
                });
            }
            advance_until(&mut service, &mut forecaster, outcome.start + (DAY - 1.0));
            trials.push(Trial {
                start: outcome.start,
                total: outcome.total,
                exhausted_at: outcome.exhausted_at,
                lead_time,
                incident_times: outcome.incident_times.clone(),
                checkpoints,
                billed_minutes: forecaster.count_billed_minutes(),
            });
        }
        trials
    }
}

/// Until the quota is exhausted, this simulation is identical to the one that enforces it.
fn simulate_without_quota(
    scenario: &Scenario,
    mut service: SimulatedService,
    start: Time,
) -> DayOutcome {
    service.disable_quota_enforcement();
    service.drain_finished();
    let end = start + (DAY - 1.0);
    scenario.simulate_until(&mut service, end, SimulatedService::advance_to);
    let finished_runs = service.drain_finished();

    let incident_times = scenario
        .events
        .iter()
        .filter(|(time, _)| (start..end).contains(time))
        .filter_map(|(time, event)| match event {
            WorkloadEvent::VolumeChange(_) | WorkloadEvent::SkillSlowdown { factor: 1.0, .. } => {
                None
            }
            // A slowdown is observable when the first affected run ends.
            WorkloadEvent::SkillSlowdown { skillset, .. } => {
                let is_affected = |name: &str| {
                    service
                        .find_indexer(name)
                        .is_some_and(|indexer| indexer.spec().skillset == *skillset)
                };
                let first_affected = finished_runs.iter().find(|finished| {
                    finished.run.start >= *time && is_affected(&finished.indexer)
                })?;
                first_affected.run.end
            }
            _ => Some(*time),
        })
        .collect();
    DayOutcome {
        start,
        total: service.used_seconds() / scenario.limit,
        exhausted_at: service.exhausted_at(),
        incident_times,
    }
}

fn list_checkpoint_times(outcome: &DayOutcome, lead_time: f64) -> Vec<(Time, CheckpointKind)> {
    let mut times: Vec<_> = (0..24)
        .map(|hour| outcome.start + (f64::from(hour) + 0.5) * HOUR)
        .map(|time| (time, CheckpointKind::Hourly))
        .collect();
    if let Some(exhausted_at) = outcome.exhausted_at {
        times.retain(|&(time, _)| time < exhausted_at);
        let deadline = exhausted_at - lead_time;
        if deadline > outcome.start + 30.0 * MINUTE {
            times.push((deadline, CheckpointKind::WarningDeadline));
        }
    }
    times.sort();
    times
}
