//! How much an indexer's projected usage exceeds its usual usage, and the kinds of cause.

use serde::Serialize;
use strum::{EnumCount, IntoStaticStr, VariantArray};

use crate::model::IndexerBaseline;

/// A difference from the baseline within this many standard deviations is normal variation.
const BASELINE_Z_SCORE: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumCount, IntoStaticStr, VariantArray)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "snake_case")]
pub enum CauseKind {
    MoreDocuments,
    SlowerDocuments,
    Reindex,
    NewIndexers,
    TighterSchedule,
    /// Documents that rejected or failed runs left behind.
    Backlog,
    /// Usage that no readable indexer explains.
    Unattributed,
}

impl CauseKind {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The value of the `cause` label and of the JSON field.
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// What an indexer's excess is computed from, whenever its projection changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExcessEvidence {
    /// The excess seconds that the indexer's own runs show, and their main cause.
    pub(super) own_seconds: f64,
    pub(super) own_cause: Option<CauseKind>,
    /// The stored usual usage, and the cause that today's runs suggest for exceeding it.
    pub(super) baseline: Option<(IndexerBaseline, CauseKind)>,
}

impl ExcessEvidence {
    /// Returns the excess seconds, and the cause if they are positive.
    pub(super) fn compute_excess(&self, projected: f64, variance: f64) -> (f64, Option<CauseKind>) {
        let mut excess = self.own_seconds.min(projected);
        let mut cause = self.own_cause;
        if let Some((baseline, baseline_cause)) = self.baseline {
            let difference = projected - f64::from(baseline.usual.used_seconds);
            let deviation = (f64::from(baseline.deviation_seconds).powi(2) + variance).sqrt();
            // Rises from 0 at the bound of normal variation to 1 at twice that bound.
            let significance =
                (difference.abs() / (BASELINE_Z_SCORE * deviation).max(1.0) - 1.0).clamp(0.0, 1.0);
            let stored_excess = significance * difference;
            // A rise over the last runs is no excess if it is usual on this day of the week.
            excess = excess.min((difference + BASELINE_Z_SCORE * deviation).max(0.0));
            if stored_excess > 3.0 * excess {
                cause = Some(baseline_cause);
            }
            if stored_excess < 0.0 || stored_excess > excess || significance == 1.0 {
                excess = stored_excess;
            }
        }
        (excess, cause.filter(|_| excess > 0.0))
    }
}
