//! The remaining duration of an active run or of a full index.

use super::estimate::RunEstimate;
use super::history::Reindex;
use super::stats::Lognormal;
use crate::time::{DAY, HOUR};

/// A run is an outlier with this probability. Outliers are lognormal, with a median of this factor times the mean.
const OUTLIER_PROBABILITY: f64 = 0.01;
const OUTLIER_MEDIAN_FACTOR: f64 = 1.5;
const OUTLIER_SIGMA: f64 = 1.3;
/// Lower bound, so that a slightly late run of a very regular indexer is not an outlier.
const MIN_COEFFICIENT_OF_VARIATION: f64 = 0.03;
/// Lower bound of a probability that is used as a divisor.
const MIN_PROBABILITY: f64 = 1e-300;
/// The prior duration of a full index, in days of normal usage. New indexers tend to start with few documents.
const REINDEX_USAGE_DAYS: f64 = 3.0;
const INITIAL_INDEX_USAGE_DAYS: f64 = 0.5;
/// Upper bound of that prior, because busy indexers process the same documents repeatedly.
const MAX_PRIOR_REINDEX_SECONDS: f64 = HOUR;
/// In log units: the prior is often wrong by a factor of three.
const REINDEX_SIGMA: f64 = 1.0;
/// Gap between runs assumed for an unscheduled indexer.
const UNSCHEDULED_GAP_SECONDS: f64 = DAY / 4.0;
/// An earlier full index predicts the next if it took more than this many normal runs.
const MIN_INFORMATIVE_REINDEX_RUNS: f64 = 5.0;
/// Mixture weights of a repeat of that full index and of the prior, and the repeat's sigma in log units.
const REPEAT_WEIGHT: f64 = 0.8;
const NON_REPEAT_WEIGHT: f64 = 0.2;
const REPEAT_SIGMA: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub struct RemainingDuration {
    pub mean_seconds: f64,
    pub variance: f64,
}

impl RemainingDuration {
    /// For a run that usually takes `usual_seconds` and can continue for at most `max_seconds`.
    pub fn from_active_run(
        usual_seconds: f64,
        coefficient_of_variation: f64,
        elapsed_seconds: f64,
        max_seconds: f64,
    ) -> Self {
        let normal = Lognormal::from_mean(
            usual_seconds,
            coefficient_of_variation.max(MIN_COEFFICIENT_OF_VARIATION),
        );
        let outlier_median = OUTLIER_MEDIAN_FACTOR * usual_seconds.max(elapsed_seconds / 2.0);
        let outlier = Lognormal::from_median(outlier_median, OUTLIER_SIGMA);
        let mixture = [
            (1.0 - OUTLIER_PROBABILITY, normal),
            (OUTLIER_PROBABILITY, outlier),
        ];
        Self::from_mixture(&mixture, elapsed_seconds, max_seconds)
    }

    /// Conditions the weighted total durations in `mixture` on exceeding `elapsed_seconds`.
    fn from_mixture(mixture: &[(f64, Lognormal)], elapsed_seconds: f64, max_seconds: f64) -> Self {
        let elapsed_seconds = elapsed_seconds.max(0.0);
        let max_seconds = max_seconds.max(0.0);
        let mut moments = [0.0; 3];
        for (weight, duration) in mixture {
            let component =
                duration.compute_excess_moments(elapsed_seconds, elapsed_seconds + max_seconds);
            for (sum, moment) in moments.iter_mut().zip(component) {
                *sum += weight * moment;
            }
        }
        let [probability, first_moment, second_moment] = moments;
        let probability = probability.max(MIN_PROBABILITY);
        let mean_seconds = (first_moment / probability).clamp(0.0, max_seconds);
        let variance = second_moment / probability - mean_seconds * mean_seconds;
        Self {
            mean_seconds,
            variance: variance.clamp(0.0, max_seconds * max_seconds / 4.0),
        }
    }

    /// Azure does not report how many documents a full index will process. It is assumed to be like the
    /// previous one, or else a few days of normal usage.
    ///
    /// `active_seconds` is the elapsed time of the active run, and `max_seconds` the runtime left in the window.
    pub fn from_reindex(
        estimate: &RunEstimate,
        reindex: Reindex,
        active_seconds: f64,
        max_seconds: f64,
    ) -> Self {
        let elapsed_seconds = reindex.seconds + active_seconds;
        let median = compute_prior_seconds(estimate, reindex);
        let prior = Lognormal::from_median(median.max(elapsed_seconds / 2.0), REINDEX_SIGMA);
        let earlier_reindex = estimate.finished_reindex.filter(|earlier| {
            earlier.seconds > MIN_INFORMATIVE_REINDEX_RUNS * estimate.mean_seconds
        });
        let mixture: &[_] = match earlier_reindex {
            Some(earlier) => &[
                (
                    REPEAT_WEIGHT,
                    Lognormal::from_median(earlier.seconds, REPEAT_SIGMA),
                ),
                (NON_REPEAT_WEIGHT, prior),
            ],
            None => &[(1.0, prior)],
        };
        Self::from_mixture(mixture, elapsed_seconds, max_seconds)
    }
}

fn compute_prior_seconds(estimate: &RunEstimate, reindex: Reindex) -> f64 {
    let gap = estimate
        .usual_gap_seconds
        .unwrap_or(UNSCHEDULED_GAP_SECONDS);
    let seconds_per_day = estimate.mean_seconds * DAY / gap;
    let days = if reindex.is_initial {
        INITIAL_INDEX_USAGE_DAYS
    } else {
        REINDEX_USAGE_DAYS
    };
    (days * seconds_per_day)
        .min(MAX_PRIOR_REINDEX_SECONDS)
        .max(estimate.mean_seconds)
        .max(1.0)
}
