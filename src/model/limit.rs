//! Infers the daily limit under the Reader role, which sees the remaining seconds but not the service's usage.
//!
//! The remaining seconds plus the indexers' usage is only a lower bound of the limit, because deleted and unreadable
//! indexers are missing from the sum. The bound is accepted when it matches a limit that is known from elsewhere.

use super::{Budget, Window};
use crate::time::{HOUR, MINUTE};

/// The limit that Azure publishes. It is never assumed, only recognized.
pub const PUBLISHED_LIMIT_SECONDS: f64 = 24.0 * HOUR;
/// The limit until August 2026. Hidden usage can reduce today's bound to it, so it needs a complete sum.
pub const FORMER_LIMIT_SECONDS: f64 = 6.0 * HOUR;
/// The share of the limit by which the sum may lag, because statuses are older than the remaining seconds.
const LAG_TOLERANCE: f64 = 0.01;
/// The share of the limit by which runs in progress may exceed it.
const MAX_OVERDRAFT: f64 = 0.1;
/// For this many seconds after the reset, deleted indexers cannot hide an hour, so any whole hour is accepted.
const EARLY_WINDOW_SECONDS: f64 = 10.0 * MINUTE;

/// The usage of the indexers that have a value in one window.
#[derive(Clone, Copy, Debug)]
pub(super) struct UsageSum {
    pub seconds: f64,
    /// Each value is rounded to a second, so this count bounds the rounding error.
    pub value_count: usize,
    /// Whether every listed indexer has a value.
    pub is_complete: bool,
}

impl UsageSum {
    fn compute_tolerance(self, limit: f64) -> f64 {
        LAG_TOLERANCE * limit + self.value_count as f64
    }
}

/// What the readings so far show about the limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct LimitEvidence {
    window: Option<Window>,
    /// The highest bound in `window`. The current bound falls as hidden usage grows, and would match by accident.
    lower_bound: f64,
    /// Confirmed for `window`.
    limit: Option<f64>,
    /// Confirmed for an earlier window.
    previous_limit: Option<f64>,
}

impl LimitEvidence {
    /// Returns the evidence including `budget`.
    pub(super) fn add_reading(mut self, budget: &Budget, sum: UsageSum) -> Self {
        if self.window != Some(budget.window) {
            self = Self {
                window: Some(budget.window),
                previous_limit: self.limit.or(self.previous_limit),
                ..Self::default()
            };
        }
        let Some(remaining) = budget.remaining else {
            return self;
        };
        if !budget.is_exhausted() {
            self.lower_bound = self.lower_bound.max(remaining + sum.seconds);
        }
        self.limit = budget
            .limit
            .or(self.limit.filter(|&limit| remaining <= limit))
            .or_else(|| self.match_limit(budget, remaining, sum));
        self
    }

    /// Adds the limit that an earlier process knew at `reading`.
    pub fn restore_limit(&mut self, reading: &Budget) {
        // An overdraft hides the limit.
        let Some(limit) = reading.estimate_limit().filter(|_| !reading.is_exhausted()) else {
            return;
        };
        if *self.window.get_or_insert(reading.window) == reading.window {
            self.limit.get_or_insert(limit);
        } else {
            self.previous_limit.get_or_insert(limit);
        }
    }

    /// The service's usage, if the limit is confirmed and the indexers do not contradict it.
    pub(super) fn infer_used_seconds(&self, budget: &Budget, sum: UsageSum) -> Option<f64> {
        let limit = self.limit?;
        let used = limit - budget.remaining?;
        if budget.is_exhausted() {
            // Only the indexers show an overdraft.
            return Some(used.max(sum.seconds));
        }
        (sum.seconds <= used + sum.compute_tolerance(limit)).then_some(used)
    }

    fn match_limit(&self, budget: &Budget, remaining: f64, sum: UsageSum) -> Option<f64> {
        let bound = self.lower_bound.max(remaining + sum.seconds);
        let is_early = budget.read_at - budget.window.start <= EARLY_WINDOW_SECONDS;
        let overdraft = if budget.is_exhausted() {
            MAX_OVERDRAFT
        } else {
            0.0
        };
        let candidates = [
            self.previous_limit,
            Some(PUBLISHED_LIMIT_SECONDS),
            sum.is_complete.then_some(FORMER_LIMIT_SECONDS),
            (sum.is_complete && is_early).then(|| (bound / HOUR).round() * HOUR),
        ];
        candidates.into_iter().flatten().find(|&limit| {
            let tolerance = sum.compute_tolerance(limit);
            let matching_bounds = limit - tolerance..=limit * (1.0 + overdraft) + tolerance;
            limit > 0.0 && remaining <= limit && matching_bounds.contains(&bound)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{DAY, Time};

    /// Returns the inferred usage after each reading of (hours since the first reset, remaining, sum).
    fn infer_usage(readings: &[(f64, f64, f64)]) -> Vec<Option<f64>> {
        let mut evidence = LimitEvidence::default();
        let infer = |&(hours, remaining, seconds): &(f64, f64, f64)| {
            let read_at = Time::EPOCH + hours * HOUR;
            let start = read_at.floor(DAY);
            let budget = Budget {
                window: Window {
                    start,
                    end: start + DAY,
                },
                used: None,
                remaining: Some(remaining),
                limit: None,
                read_at,
            };
            let sum = UsageSum {
                seconds,
                value_count: 10,
                is_complete: true,
            };
            evidence = evidence.add_reading(&budget, sum);
            evidence.infer_used_seconds(&budget, sum)
        };
        readings.iter().map(infer).collect()
    }

    #[test]
    fn usage_stays_exact_after_deletion() {
        assert_eq!(
            infer_usage(&[(12.0, 12_639.0, 73_755.0), (12.1, 12_000.0, 1_240.0)]),
            [Some(73_761.0), Some(74_400.0)]
        );
    }

    #[test]
    fn usage_is_unknown_while_bound_falls_through_former_limit() {
        assert_eq!(
            infer_usage(&[(12.0, 42_000.0, 1_200.0), (18.0, 20_000.0, 1_600.0)]),
            [None, None]
        );
    }

    #[test]
    fn unpublished_limit_is_learned_at_reset() {
        let limit = 48.0 * HOUR;
        assert_eq!(
            infer_usage(&[
                (23.0, limit - 5_000.0, 5_000.0),
                (24.01, limit - 30.0, 25.0),
                (36.0, DAY, 100.0)
            ]),
            [None, Some(30.0), Some(DAY)]
        );
    }

    #[test]
    fn raised_limit_replaces_confirmed_one() {
        assert_eq!(
            infer_usage(&[(12.0, 600.0, 21_000.0), (12.1, 65_400.0, 21_000.0)]),
            [Some(21_000.0), Some(21_000.0)]
        );
    }
}
