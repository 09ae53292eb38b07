//! Statistical primitives of the model.

use std::f64::consts::TAU;
use std::ops::Range;

/// Largest z-score whose normal density does not underflow an `f64`.
const MAX_Z_SCORE: f64 = 37.0;
/// Lower bound of a lognormal's median and sigma, which keeps logarithms and quotients finite.
const MIN_LOGNORMAL_PARAMETER: f64 = 1e-3;
/// Replaces a non-positive argument of a logarithm or a zero divisor.
pub const EPSILON: f64 = 1e-9;

/// Returns P(Z > `z_score`) for a standard normal Z, with a relative error below 0.3% even far into the tail.
fn compute_normal_tail(z_score: f64) -> f64 {
    /// Coefficients of a rational approximation of the Mills ratio.
    const LINEAR_WEIGHT: f64 = 0.661;
    const ROOT_WEIGHT: f64 = 0.339;
    const ROOT_OFFSET: f64 = 5.54;

    let magnitude = z_score.abs().min(MAX_Z_SCORE);
    let density = (-magnitude * magnitude / 2.0).exp() / TAU.sqrt();
    let root = (magnitude * magnitude + ROOT_OFFSET).sqrt();
    let tail = density / (LINEAR_WEIGHT * magnitude + ROOT_WEIGHT * root);
    if z_score < 0.0 { 1.0 - tail } else { tail }
}

/// Narrows `range` to about 1e-7 of its length, around the value at which `is_below` turns from true to false.
pub fn bisect_range(mut range: Range<f64>, is_below: impl Fn(f64) -> bool) -> Range<f64> {
    const STEP_COUNT: usize = 24;
    for _ in 0..STEP_COUNT {
        let midpoint = f64::midpoint(range.start, range.end);
        if is_below(midpoint) {
            range.start = midpoint;
        } else {
            range.end = midpoint;
        }
    }
    range
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lognormal {
    log_median: f64,
    sigma: f64,
}

impl Lognormal {
    /// `sigma` is the standard deviation of the logarithm.
    pub fn from_median(median: f64, sigma: f64) -> Self {
        Self {
            log_median: median.max(MIN_LOGNORMAL_PARAMETER).ln(),
            sigma: sigma.max(MIN_LOGNORMAL_PARAMETER),
        }
    }

    pub fn from_mean(mean: f64, coefficient_of_variation: f64) -> Self {
        let ratio = 1.0 + coefficient_of_variation * coefficient_of_variation;
        Self::from_median(mean / ratio.sqrt(), ratio.ln().sqrt())
    }

    /// Returns P(X > `value`).
    pub fn compute_tail_probability(self, value: f64) -> f64 {
        self.compute_partial_moment(0.0, value)
    }

    /// Returns moments 0, 1 and 2 of `min(X, upper) - lower` over the outcomes with X > `lower`. They are not
    /// normalized, so moment 0 is P(X > `lower`).
    pub fn compute_excess_moments(self, lower: f64, upper: f64) -> [f64; 3] {
        let capped_probability = self.compute_tail_probability(upper);
        let compute_capped_moment = |order: f64| {
            self.compute_partial_moment(order, lower) - self.compute_partial_moment(order, upper)
                + upper.powf(order) * capped_probability
        };
        let probability = self.compute_tail_probability(lower);
        let first_moment = compute_capped_moment(1.0);
        let second_moment = compute_capped_moment(2.0);
        [
            probability,
            first_moment - lower * probability,
            second_moment - 2.0 * lower * first_moment + lower * lower * probability,
        ]
    }

    /// Returns the expectation of X to the power `order`, over the outcomes with X > `lower`.
    fn compute_partial_moment(self, order: f64, lower: f64) -> f64 {
        let z_score = (lower.max(EPSILON).ln() - self.log_median) / self.sigma;
        (order * self.log_median + (order * self.sigma).powi(2) / 2.0).exp()
            * compute_normal_tail(z_score - order * self.sigma)
    }
}

/// Accumulates a weighted mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightedMean {
    /// Sum of each value times its weight.
    pub sum: f64,
    pub weight: f64,
}

impl WeightedMean {
    pub fn add_value(&mut self, value: f64, weight: f64) {
        self.sum += value * weight;
        self.weight += weight;
    }

    /// `None` if the total weight is not positive.
    pub fn mean(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }

    /// Returns the mean with `prior` added as one more value of weight `prior_weight`.
    pub fn shrink_to_prior(self, prior: f64, prior_weight: f64) -> f64 {
        (self.sum + prior * prior_weight) / (self.weight + prior_weight)
    }
}

impl FromIterator<f64> for WeightedMean {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut mean = Self::default();
        values
            .into_iter()
            .for_each(|value| mean.add_value(value, 1.0));
        mean
    }
}

/// Sufficient statistics of a weighted least-squares fit of y against x.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegressionSums {
    weight: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    yy: f64,
}

impl RegressionSums {
    pub fn add_point(&mut self, x: f64, y: f64, weight: f64) {
        self.weight += weight;
        self.x += weight * x;
        self.y += weight * y;
        self.xx += weight * x * x;
        self.xy += weight * x * y;
        self.yy += weight * y * y;
    }

    pub fn total_weight(&self) -> f64 {
        self.weight
    }

    /// Sum of squares of x about its mean.
    pub fn compute_centered_xx(&self) -> f64 {
        self.center_sum(self.xx, self.x * self.x)
    }

    /// Sum of products of x and y about their means.
    pub fn compute_centered_xy(&self) -> f64 {
        self.center_sum(self.xy, self.x * self.y)
    }

    /// Sum of squares of y about its mean.
    pub fn compute_centered_yy(&self) -> f64 {
        self.center_sum(self.yy, self.y * self.y)
    }

    /// Returns the slope, weighted by its precision. `point_precision` is the inverse variance of one y.
    pub fn estimate_slope(&self, point_precision: f64) -> WeightedMean {
        WeightedMean {
            sum: point_precision * self.compute_centered_xy(),
            weight: point_precision * self.compute_centered_xx(),
        }
    }

    fn center_sum(&self, sum_of_products: f64, product_of_sums: f64) -> f64 {
        if self.weight > 0.0 {
            sum_of_products - product_of_sums / self.weight
        } else {
            0.0
        }
    }
}

/// Returns the value at index `rank` in ascending order. Reorders `values`.
pub fn select_by_rank(values: &mut [f64], rank: usize) -> Option<f64> {
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// Returns the value above which one of `values` is an outlier: 2.5 times the largest value that
/// recurs, which is the second largest, or the 95th percentile of many. Reorders `values`.
pub fn select_outlier_cap(values: &mut [f64]) -> f64 {
    const OUTLIER_FACTOR: f64 = 2.5;
    let rank = values.len().saturating_sub(2 + values.len() / 20);
    select_by_rank(values, rank).map_or(0.0, |value| OUTLIER_FACTOR * value)
}

/// Returns the upper median. Reorders `values`.
pub fn select_median(values: &mut [f64]) -> Option<f64> {
    select_by_rank(values, values.len() / 2)
}

/// Converts log odds to a probability.
pub fn compute_logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
