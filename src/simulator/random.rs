//! The distributions that the simulator samples from.

use std::f64::consts::TAU;

use fastrand::Rng;

/// The mean is 1. `sigma` is the standard deviation of the logarithm; 0 returns exactly 1.
pub fn sample_lognormal(rng: &mut Rng, sigma: f64) -> f64 {
    if sigma == 0.0 {
        return 1.0;
    }
    let normal = (2.0 * sample_exponential(rng)).sqrt() * (TAU * rng.f64()).cos();
    (sigma * normal - sigma * sigma / 2.0).exp()
}

/// The mean is 1.
pub fn sample_exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

pub fn sample_uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}
