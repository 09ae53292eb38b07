//! The output that the forecast and the PromQL recipes have in common.

use azure_search_exporter::forecast::{Forecast, Risk};

/// One method's prediction at one time. Totals are shares of the limit.
#[derive(Clone, Copy, Default)]
pub struct Prediction {
    /// The projected usage of the day.
    pub total: Option<f64>,
    /// The 10th and the 90th percentile of the total.
    pub interval: Option<(f64, f64)>,
    /// The probability that the quota is exhausted.
    pub probability: Option<f64>,
    pub is_warning: bool,
}

impl Prediction {
    pub fn from_forecast(forecast: &Forecast, limit: f64) -> Self {
        let interval = (
            forecast.projected_low / limit,
            forecast.projected_high / limit,
        );
        Self {
            total: forecast.has_total.then_some(forecast.projected / limit),
            interval: forecast.has_total.then_some(interval),
            probability: forecast.risk.map(|risk| risk.probability),
            is_warning: forecast.risk.is_some_and(Risk::is_at_risk),
        }
    }
}
