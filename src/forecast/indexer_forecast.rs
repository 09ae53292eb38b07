//! One indexer's part of the forecast.

use std::sync::Arc;

use super::excess::{CauseKind, ExcessEvidence};

/// All figures are seconds. They are 0 without a status: the usage of such an indexer is part of
/// [`super::UnattributedUsage`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexerForecast {
    pub name: Arc<str>,
    pub has_status: bool,
    /// What the indexer will have used by the end of the window.
    pub projected: f64,
    /// The part of `projected` in scheduled runs that have not started, which postponing would save.
    pub avoidable: f64,
    /// What a pending full index or a backlog adds to the next runs.
    pub catch_up_seconds: f64,
    /// Usage until the reset that the service's counter does not include yet: of the run in progress,
    /// of scheduled runs, and of on-demand runs.
    pub running_seconds: f64,
    pub scheduled_seconds: f64,
    pub on_demand_seconds: f64,
    /// Of the sum of those three, in s².
    pub variance: f64,
    /// `projected` minus `excess_seconds`.
    pub usual_seconds: f64,
    /// How far `projected` lies above or below the usual usage on such a day. 0 within normal variation.
    pub excess_seconds: f64,
    /// The main cause of a positive excess.
    pub cause: Option<CauseKind>,
    pub evidence: ExcessEvidence,
}

impl IndexerForecast {
    /// Multiplies the usage of the runs that have not started.
    pub fn scale_future_usage(&mut self, factor: f64) {
        self.projected += (factor - 1.0) * (self.scheduled_seconds + self.on_demand_seconds);
        self.projected = self.projected.max(0.0);
        self.scheduled_seconds *= factor;
        self.on_demand_seconds *= factor;
        self.avoidable = (self.avoidable * factor).min(self.projected);
        self.catch_up_seconds *= factor;
        self.variance *= factor * factor;
        self.update_excess();
    }

    pub(super) fn update_excess(&mut self) {
        let (excess_seconds, cause) = self.evidence.compute_excess(self.projected, self.variance);
        self.excess_seconds = excess_seconds;
        self.usual_seconds = self.projected - excess_seconds;
        self.cause = cause;
    }
}
