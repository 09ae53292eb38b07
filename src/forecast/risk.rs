//! The probability and the time of quota exhaustion, and the verdict that every output shows.

use super::distribution::UsageDistribution;
use super::stats::EPSILON;
use crate::time::Time;

/// A day is tight above this probability of exhaustion.
const TIGHT_PROBABILITY: f64 = 0.1;
/// A service stays at risk until the probability falls below this share of `risk_threshold`.
const CLEARING_RATIO: f64 = 0.4;

/// Ordered by severity, least severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RiskLevel {
    OnTrack,
    /// Not at risk, but too close to the limit to call on track.
    Tight,
    AtRisk,
    Exhausted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Risk {
    /// That the quota is exhausted before the reset. 1 once it is.
    pub probability: f64,
    pub level: RiskLevel,
    /// The predicted or observed time of exhaustion. `None` if the quota is expected to last; always
    /// set if [`Self::is_at_risk`].
    pub exhaustion: Option<Time>,
}

impl Risk {
    pub(super) fn from_exhaustion(time: Time) -> Self {
        Self {
            probability: 1.0,
            level: RiskLevel::Exhausted,
            exhaustion: Some(time),
        }
    }

    /// True for an exhausted quota too.
    pub fn is_at_risk(self) -> bool {
        self.level >= RiskLevel::AtRisk
    }
}

/// `risk_threshold`, with the state of its hysteresis.
#[derive(Clone, Copy)]
pub struct RiskThreshold {
    pub probability: f64,
    pub was_at_risk: bool,
}

impl RiskThreshold {
    fn is_reached(self, probability: f64) -> bool {
        let ratio = if self.was_at_risk {
            CLEARING_RATIO
        } else {
            1.0
        };
        probability >= ratio * self.probability
    }
}

/// `pending_curve` holds the usage that is still pending at each time, from now to the end of the window.
pub fn assess_risk(
    pending: &UsageDistribution,
    pending_curve: &[(Time, f64)],
    remaining_quota: f64,
    threshold: RiskThreshold,
) -> Option<Risk> {
    let &(now, _) = pending_curve.first()?;
    let &(end, _) = pending_curve.last()?;
    let probability = pending
        .compute_tail_probability(remaining_quota)
        .clamp(0.0, 1.0);
    let is_expected = pending.expected_seconds() > remaining_quota;
    let level = if threshold.is_reached(probability) {
        RiskLevel::AtRisk
    } else if is_expected || probability > TIGHT_PROBABILITY {
        RiskLevel::Tight
    } else {
        RiskLevel::OnTrack
    };
    let exhaustion = (level == RiskLevel::AtRisk || is_expected).then(|| {
        // Given exhaustion, usage is probably above its mean, so the curve is scaled to the conditional median.
        let median = pending
            .compute_quantile(1.0 - probability / 2.0)
            .max(remaining_quota);
        let pending_at_exhaustion = pending.expected_seconds() * (1.0 - remaining_quota / median);
        let time = find_crossing_time(pending_curve, pending_at_exhaustion).unwrap_or(end);
        time.min(end - 1.0).max(now)
    });
    Some(Risk {
        probability,
        level,
        exhaustion,
    })
}

/// Interpolates the time at which the decreasing `curve` reaches `level`.
fn find_crossing_time(curve: &[(Time, f64)], level: f64) -> Option<Time> {
    let &[(start, start_value), (end, end_value)] = curve
        .array_windows()
        .find(|[_, (_, value)]| *value <= level)?;
    let fraction = (start_value - level) / (start_value - end_value).max(EPSILON);
    Some(start + (end - start) * fraction.clamp(0.0, 1.0))
}
