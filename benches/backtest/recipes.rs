//! The baselines: PromQL recipes that use only the service's used seconds.

use azure_search_exporter::simulator::SimulatedService;
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};

use crate::prediction::Prediction;
use crate::scenario::Scenario;

/// The `method` of the first recipe.
pub const YESTERDAY_METHOD: usize = 1;
pub const RECIPE_NAMES: [&str; 7] = [
    "used + rest of yesterday",
    "used + rest of last week's day",
    "used + mean rest of 4 weekdays",
    "rate over 1 h",
    "rate over 6 h",
    "rate over 24 h",
    "80% used",
];

/// The used-seconds gauge, scraped once a minute.
pub struct ScrapedUsage {
    first_scrape: Time,
    /// The gauge summed across resets, as `rate()` does.
    cumulative_seconds: Vec<f64>,
    gauge_seconds: Vec<f64>,
    window_start: Option<Time>,
}

impl ScrapedUsage {
    pub fn new(first_scrape: Time) -> Self {
        Self {
            first_scrape,
            cumulative_seconds: Vec::new(),
            gauge_seconds: Vec::new(),
            window_start: None,
        }
    }

    /// Advances `service` to `end`, and scrapes it each minute.
    pub fn scrape_until(&mut self, scenario: &Scenario, service: &mut SimulatedService, end: Time) {
        loop {
            let scrape_time = self.first_scrape + self.gauge_seconds.len() as f64 * MINUTE;
            if scrape_time > end {
                break;
            }
            scenario.simulate_until(service, scrape_time, SimulatedService::advance_to);
            let runtime = service.get_runtime();
            let is_same_window = self.window_start == Some(runtime.beginning);
            let previous_gauge = self.gauge_seconds.last().filter(|_| is_same_window);
            let previous_total = self.cumulative_seconds.last().unwrap_or(&0.0);
            let total = previous_total + runtime.used - previous_gauge.unwrap_or(&0.0);
            self.cumulative_seconds.push(total);
            self.gauge_seconds.push(runtime.used);
            self.window_start = Some(runtime.beginning);
        }
        scenario.simulate_until(service, end, SimulatedService::advance_to);
    }

    /// Returns the predictions in the order of [`RECIPE_NAMES`].
    pub fn evaluate_recipes(&self, limit: f64, now: Time) -> [Prediction; 7] {
        let day_end = now.floor(DAY) + DAY;
        let used = self.gauge_seconds[self.get_scrape_index(now)];
        let project_total = |future_seconds: f64| {
            let total = (used + future_seconds) / limit;
            Prediction {
                total: Some(total),
                is_warning: total >= 1.0,
                ..Prediction::default()
            }
        };
        let extrapolate_rate = |range: f64| {
            project_total(self.compute_increase(now - range, now) / range * (day_end - now))
        };
        let repeat_past_days = |ages: &[f64]| {
            if ages.iter().any(|age| now - age * DAY < self.first_scrape) {
                return Prediction::default();
            }
            let rests = ages
                .iter()
                .map(|age| self.compute_increase(now - age * DAY, day_end - age * DAY));
            project_total(rests.sum::<f64>() / ages.len() as f64)
        };
        let threshold = Prediction {
            is_warning: used >= 0.8 * limit,
            ..Prediction::default()
        };
        [
            repeat_past_days(&[1.0]),
            repeat_past_days(&[7.0]),
            repeat_past_days(&[7.0, 14.0, 21.0, 28.0]),
            extrapolate_rate(HOUR),
            extrapolate_rate(6.0 * HOUR),
            extrapolate_rate(DAY),
            threshold,
        ]
    }

    fn get_scrape_index(&self, time: Time) -> usize {
        ((time - self.first_scrape) / MINUTE) as usize
    }

    fn compute_increase(&self, start: Time, end: Time) -> f64 {
        self.cumulative_seconds[self.get_scrape_index(end)]
            - self.cumulative_seconds[self.get_scrape_index(start)]
    }
}
