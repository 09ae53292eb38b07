//! Reconstructs a fleet's hourly arrivals of documents, or of requests for runs, from its run histories.
//!
//! Each run reports the documents that arrived since the previous one. Frequent indexers show the
//! last hours in detail, and infrequent ones the last two weeks coarsely. Every indexer is assumed
//! to receive its own constant share of one common load, which is fitted by alternating updates.

use super::history::{RunClass, RunHistory};
use super::hourly::{HourOffset, HourlyCurve, HourlySums};
use super::stats::{EPSILON, select_outlier_cap};
use crate::time::{HOUR, Time};

/// Hours before the current one that are reconstructed: two weeks, so each weekday occurs twice.
pub const PAST_HOUR_COUNT: usize = 14 * 24;
/// Alternating updates of the shares and the load in one fit.
const ITERATION_COUNT: usize = 4;
/// Relative variance assumed for one run's documents, and its weight in runs.
const PRIOR_RELATIVE_VARIANCE: f64 = 0.1;
const PRIOR_VARIANCE_WEIGHT: f64 = 2.0;
/// Variance of an hourly request count over its mean. Above 1, because requests come in bursts.
const REQUEST_DISPERSION: f64 = 1.5;
/// An hour in which a smaller share of the fleet is observed holds only rounding errors.
const MIN_COVERAGE: f64 = 1e-6;
/// Lower bound of the load, since a multiplicative update cannot leave 0.
pub const MIN_LOAD: f64 = 0.01;

/// What arrived at one indexer between two times, in its [`LoadUnit`].
#[derive(Clone, Copy)]
struct ArrivalBatch {
    start: HourOffset,
    end: HourOffset,
    amount: f64,
}

impl ArrivalBatch {
    /// `start` and `end` are hours since the origin.
    fn new(start: f64, end: f64, amount: f64) -> Self {
        Self {
            start: HourOffset::from_hours(start),
            end: HourOffset::from_hours(end),
            amount,
        }
    }

    fn compute_hours(&self) -> f64 {
        self.end.to_hours() - self.start.to_hours()
    }

    fn integrate_curve(&self, curve: &HourlyCurve) -> f64 {
        curve.integrate_until(self.end) - curve.integrate_until(self.start)
    }
}

/// The load in one hour, relative to the fleet's mean.
#[derive(Clone, Copy)]
pub struct LoadObservation {
    pub load: f64,
    /// The share of the fleet's documents that is observed in this hour. 0 if none is.
    pub coverage: f64,
    /// Relative variance of `load` from the noise of single runs.
    pub noise: f64,
}

/// What the load measures.
#[derive(Clone, Copy, PartialEq)]
pub enum LoadUnit {
    /// Runtime spent on the documents of scheduled indexers.
    DocumentSeconds,
    /// On-demand runs.
    Requests,
}

pub struct LoadHistory {
    /// Start of the oldest hour.
    pub origin: Time,
    batches_by_indexer: Vec<Vec<ArrivalBatch>>,
    unit: LoadUnit,
}

impl LoadHistory {
    pub fn new(unit: LoadUnit, now: Time) -> Self {
        Self {
            origin: now.floor(HOUR) - PAST_HOUR_COUNT as f64 * HOUR,
            batches_by_indexer: Vec::new(),
            unit,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.batches_by_indexer.is_empty()
    }

    /// Adds the on-demand `starts` of one indexer, oldest first, and the time without any up to `read_at`.
    pub fn add_requests(&mut self, starts: impl Iterator<Item = Time>, read_at: Time) {
        let end = ((read_at - self.origin) / HOUR).min(PAST_HOUR_COUNT as f64 + 0.999);
        let mut hours = starts
            .map(|start| (start - self.origin) / HOUR)
            .take_while(|&hour| hour < end);
        // The oldest run only begins the observed period.
        let Some(mut observed_until) = hours
            .next()
            .map(|hour| hour.max(0.0))
            .filter(|&hour| hour < end)
        else {
            return;
        };
        let mut batches: Vec<ArrivalBatch> = Vec::new();
        for hour in hours.filter(|&hour| hour >= 0.0) {
            if hour >= observed_until {
                let start = hour.floor().max(observed_until);
                batches.push(ArrivalBatch::new(observed_until, start, 0.0));
                observed_until = (hour.floor() + 1.0).min(end);
                batches.push(ArrivalBatch::new(start, observed_until, 0.0));
            }
            if let Some(batch) = batches.last_mut() {
                batch.amount += 1.0;
            }
        }
        if !batches.is_empty() {
            batches.push(ArrivalBatch::new(observed_until, end, 0.0));
            self.batches_by_indexer.push(batches);
        }
    }

    pub fn add_documents(&mut self, history: &RunHistory, seconds_per_item: f64) {
        let mut batches = Vec::with_capacity(history.entries.len());
        let mut start = None;
        let mut item_count = 0.0;
        for entry in &history.entries {
            let end = (entry.run.start - self.origin) / HOUR;
            item_count += f64::from(entry.run.item_count().unwrap_or(0));
            // A run that was cut short leaves part of its documents to the next.
            if entry.class != RunClass::Reindex && (entry.run.is_failure() || entry.is_timeout()) {
                continue;
            }
            if let Some(start) = start
                && entry.class == RunClass::Usable
                && 0.0 <= start
                && start < end
                && end < (PAST_HOUR_COUNT + 1) as f64
            {
                batches.push(ArrivalBatch::new(start, end, item_count * seconds_per_item));
            }
            start = Some(end);
            item_count = 0.0;
        }
        let mut rates: Vec<_> = batches
            .iter()
            .map(|batch| batch.amount / batch.compute_hours())
            .collect();
        let max_rate = select_outlier_cap(&mut rates);
        for batch in &mut batches {
            batch.amount = batch.amount.min(max_rate * batch.compute_hours());
        }
        if batches.len() > 1 && max_rate > 0.0 {
            self.batches_by_indexer.push(batches);
        }
    }

    /// Returns one observation for each past hour and the current one. `pattern`, by hours since the
    /// origin modulo 24, distributes a long batch's documents where no shorter batch does.
    pub fn fit_load(&self, pattern: &[f64; 24]) -> Vec<LoadObservation> {
        let mut loads: Vec<_> = (0..=PAST_HOUR_COUNT)
            .map(|hour| pattern[hour % 24])
            .collect();
        let pattern_curve = HourlyCurve::from_values(&loads);
        let mut rates = Vec::new();
        let mut exposures = Vec::new();
        for _ in 0..ITERATION_COUNT {
            let observed;
            (rates, observed) = self.distribute_amounts(&HourlyCurve::from_values(&loads));
            exposures = self.sum_exposures(&rates);
            for ((load, observed), exposure) in loads.iter_mut().zip(observed).zip(&exposures) {
                if *exposure > EPSILON {
                    *load = (*load * observed / exposure).max(MIN_LOAD);
                }
            }
        }
        let noises = match self.unit {
            LoadUnit::Requests => exposures
                .iter()
                .map(|exposure| REQUEST_DISPERSION * exposure)
                .collect(),
            LoadUnit::DocumentSeconds => self.sum_variances(&rates, &pattern_curve),
        };
        let total_rate = rates.iter().sum::<f64>().max(EPSILON);
        (0..loads.len())
            .map(|hour| {
                let coverage = exposures[hour] / total_rate;
                LoadObservation {
                    load: loads[hour],
                    coverage: if coverage > MIN_COVERAGE {
                        coverage
                    } else {
                        0.0
                    },
                    noise: noises[hour].max(0.0) / exposures[hour].powi(2).max(EPSILON),
                }
            })
            .collect()
    }

    /// Returns each indexer's amount per hour at a load of 1, and each hour's amount over its load on `curve`.
    fn distribute_amounts(&self, curve: &HourlyCurve) -> (Vec<f64>, Vec<f64>) {
        let mut observed = HourlySums::new(PAST_HOUR_COUNT + 1);
        let mut rates = Vec::with_capacity(self.batches_by_indexer.len());
        for batches in &self.batches_by_indexer {
            let mut total_amount = 0.0;
            let mut total_hours = 0.0;
            for batch in batches {
                let hours = batch.integrate_curve(curve);
                observed.add_rate(batch.start, batch.end, batch.amount / hours.max(EPSILON));
                total_amount += batch.amount;
                total_hours += hours;
            }
            rates.push(total_amount / total_hours.max(EPSILON));
        }
        (rates, observed.into_values())
    }

    /// Returns the amount that each hour would show at a load of 1.
    fn sum_exposures(&self, rates: &[f64]) -> Vec<f64> {
        let mut exposures = HourlySums::new(PAST_HOUR_COUNT + 1);
        for (batches, &rate) in self.batches_by_indexer.iter().zip(rates) {
            for adjacent in batches.chunk_by(|older, newer| older.end == newer.start) {
                exposures.add_rate(adjacent[0].start, adjacent[adjacent.len() - 1].end, rate);
            }
        }
        exposures.into_values()
    }

    /// Returns the variance of each hour's amount.
    fn sum_variances(&self, rates: &[f64], pattern: &HourlyCurve) -> Vec<f64> {
        let mut variances = HourlySums::new(PAST_HOUR_COUNT + 1);
        for (batches, rate) in self.batches_by_indexer.iter().zip(rates) {
            let variance = rate * rate * estimate_relative_variance(batches, pattern);
            for batch in batches {
                // The error of a long batch repeats in each of its hours, so it averages out more slowly.
                variances.add_rate(batch.start, batch.end, variance * batch.compute_hours());
            }
        }
        variances.into_values()
    }
}

/// Uses differences of consecutive batches, which a lasting change of the load barely affects.
fn estimate_relative_variance(batches: &[ArrivalBatch], pattern: &HourlyCurve) -> f64 {
    let mut squared_differences = 0.0;
    let mut squared_sums = 0.0;
    for [older, newer] in batches.array_windows() {
        let [older_hours, newer_hours] = [older, newer].map(|batch| batch.integrate_curve(pattern));
        let total_hours = (older_hours + newer_hours).max(EPSILON);
        let older_amount = older.amount * newer_hours / total_hours;
        let newer_amount = newer.amount * older_hours / total_hours;
        squared_differences += (newer_amount - older_amount).powi(2);
        squared_sums += (newer_amount + older_amount).powi(2);
    }
    let count = batches.len() as f64;
    let variance = 2.0 * squared_differences / squared_sums.max(EPSILON);
    (count * variance + PRIOR_VARIANCE_WEIGHT * PRIOR_RELATIVE_VARIANCE)
        / (count + PRIOR_VARIANCE_WEIGHT)
}
