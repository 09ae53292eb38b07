//! The weekly profile: each day's usual hourly usage, averaged over the other days.
//!
//! A day is left out of its own profile, so that its deviation from it is an honest forecast error.

use std::array::from_fn;

use super::days::{Hourly, ObservedDay, accumulate_remaining, interpolate_remaining};
use crate::forecast::stats::WeightedMean;
use crate::model::HOURS_PER_DAY;

pub const DAYS_PER_WEEK: usize = 7;
const FIRST_WEEKEND_DAY: usize = 5;
/// Until the history shows how weekdays differ: the weight of another weekday in the same part of
/// the week (Monday to Friday, or the weekend), and in the other part. The same weekday has 1.
const SAME_CLASS_SIMILARITY: f64 = 0.3;
const OTHER_CLASS_SIMILARITY: f64 = 0.05;
/// Degrees of freedom at which the observed differences between weekdays weigh as much as that prior.
const SIMILARITY_PRIOR_WEIGHT: f64 = 7.0;
/// A weekday has about this many days in the average, which all share its bias.
const DAYS_PER_WEEKDAY: f64 = 4.0;
/// Lower bound of the noise that weekdays are compared by, as a fraction of a mean hour.
const MIN_RELATIVE_NOISE: f64 = 0.1;
/// The share of the demand that the quota rejected which runs after the reset. The rest is the
/// fixed cost of the rejected runs.
const CARRIED_SHARE: f64 = 0.75;
/// Time constant in hours at which that backlog is processed after the reset.
const BACKLOG_HOURS: f64 = 2.0;
/// An hour has half its weight if it holds this much backlog, as a fraction of a mean hour.
const BACKLOG_TOLERANCE: f64 = 0.3;
/// Weight of the overall mean, which stands in for an hour that no other day has observed.
const OVERALL_MEAN_WEIGHT: f64 = 1e-9;

/// The weight of a day of the second weekday in the profile of the first.
type Similarity = [[f64; DAYS_PER_WEEK]; DAYS_PER_WEEK];

pub struct WeeklyProfile {
    /// Mean seconds per observed hour. At least 1, so that it can be a divisor.
    pub mean_hour_seconds: f64,
    /// The usual usage of each weekday, from all past days.
    pub weekdays: [Hourly; DAYS_PER_WEEK],
    /// One for each observed day.
    pub days: Vec<DayProfile>,
}

pub struct DayProfile {
    /// The usual usage of such a day.
    pub usual_seconds: Hourly,
    /// The extra usage expected from the previous day's exhaustion.
    pub backlog_seconds: Hourly,
    pub demand: DemandSample,
}

/// A day's own demand, without the backlog.
#[derive(Clone, Copy)]
pub struct DemandSample {
    pub seconds: Hourly,
    /// From 0 for an hour that is unobserved or dominated by backlog, to 1.
    pub weights: Hourly,
}

impl WeeklyProfile {
    pub fn from_days(days: &[ObservedDay]) -> Self {
        let mut mean_hour = WeightedMean::default();
        for day in days {
            mean_hour.sum += day.recency * day.used_seconds.iter().sum::<f64>();
            mean_hour.weight += day.recency * day.coverage.iter().sum::<f64>();
        }
        let mean_hour_seconds = mean_hour.mean().unwrap_or(0.0).max(1.0);

        // The backlog depends on the profile and the profile on the backlog, so a first profile
        // comes from the raw usage and the prior similarity.
        let mut samples: Vec<_> = days
            .iter()
            .map(|day| DemandSample {
                seconds: day.extrapolate_usage(),
                weights: day.coverage,
            })
            .collect();
        let prior = from_fn(|weekday| from_fn(|other| get_prior_similarity(weekday, other)));
        let raw_profiles = WeekdaySums::new(days, &samples, &prior, mean_hour_seconds)
            .compute_day_profiles(days, &samples);
        let backlogs = estimate_backlogs(days, &raw_profiles);
        for (sample, backlog) in samples.iter_mut().zip(&backlogs) {
            sample.subtract_backlog(backlog, mean_hour_seconds);
        }

        let clean_profiles = WeekdaySums::new(days, &samples, &prior, mean_hour_seconds)
            .compute_day_profiles(days, &samples);
        let similarity = estimate_similarity(days, &samples, &clean_profiles, mean_hour_seconds);
        let sums = WeekdaySums::new(days, &samples, &similarity, mean_hour_seconds);
        let profiles = sums.compute_day_profiles(days, &samples);
        Self {
            mean_hour_seconds,
            weekdays: sums
                .means
                .map(|hours| hours.map(|mean| sums.resolve_mean(mean))),
            days: (0..days.len())
                .map(|index| DayProfile {
                    usual_seconds: profiles[index],
                    backlog_seconds: backlogs[index],
                    demand: samples[index],
                })
                .collect(),
        }
    }
}

impl DemandSample {
    fn subtract_backlog(&mut self, backlog_seconds: &Hourly, mean_hour_seconds: f64) {
        for (hour, backlog) in backlog_seconds.iter().enumerate() {
            self.seconds[hour] = (self.seconds[hour] - backlog).max(0.0);
            self.weights[hour] /= 1.0 + (backlog / (BACKLOG_TOLERANCE * mean_hour_seconds)).powi(2);
        }
    }
}

/// For each weekday and hour, the demand of all days, weighted by similarity and recency.
struct WeekdaySums {
    means: [[WeightedMean; HOURS_PER_DAY]; DAYS_PER_WEEK],
    mean_hour_seconds: f64,
}

impl WeekdaySums {
    fn new(
        days: &[ObservedDay],
        samples: &[DemandSample],
        similarity: &Similarity,
        mean_hour_seconds: f64,
    ) -> Self {
        let mut means = [[WeightedMean::default(); HOURS_PER_DAY]; DAYS_PER_WEEK];
        for (day, sample) in days.iter().zip(samples) {
            for (hours, similarities) in means.iter_mut().zip(similarity) {
                let day_weight = day.recency * similarities[day.weekday];
                for (hour, mean) in hours.iter_mut().enumerate() {
                    mean.add_value(sample.seconds[hour], day_weight * sample.weights[hour]);
                }
            }
        }
        Self {
            means,
            mean_hour_seconds,
        }
    }

    /// Returns the profile of each day, without that day's own sample.
    fn compute_day_profiles(&self, days: &[ObservedDay], samples: &[DemandSample]) -> Vec<Hourly> {
        let compute_profile = |(day, sample): (&ObservedDay, &DemandSample)| {
            from_fn(|hour| {
                let mut mean = self.means[day.weekday][hour];
                mean.add_value(sample.seconds[hour], -day.recency * sample.weights[hour]);
                self.resolve_mean(mean)
            })
        };
        days.iter().zip(samples).map(compute_profile).collect()
    }

    fn resolve_mean(&self, mean: WeightedMean) -> f64 {
        mean.shrink_to_prior(self.mean_hour_seconds, OVERALL_MEAN_WEIGHT)
            .max(0.0)
    }
}

/// Returns the hourly backlog of each day: what the quota rejected the day before, and what was
/// still left of that day's own backlog.
fn estimate_backlogs(days: &[ObservedDay], profiles: &[Hourly]) -> Vec<Hourly> {
    let compute_unprocessed_share = |hour: f64| (-hour / BACKLOG_HOURS).exp();
    let hourly_shares: Hourly = from_fn(|hour| {
        compute_unprocessed_share(hour as f64) - compute_unprocessed_share(hour as f64 + 1.0)
    });
    let mut backlogs = Vec::new();
    let mut backlog_seconds = 0.0;
    for (day, profile) in days.iter().zip(profiles) {
        backlogs.push(hourly_shares.map(|share| share * backlog_seconds));
        backlog_seconds = day.exhausted_hour.map_or(0.0, |hour| {
            let rejected_seconds = interpolate_remaining(&accumulate_remaining(profile), hour);
            CARRIED_SHARE * rejected_seconds + backlog_seconds * compute_unprocessed_share(hour)
        });
    }
    backlogs
}

fn get_prior_similarity(weekday: usize, other: usize) -> f64 {
    if weekday == other {
        1.0
    } else if (weekday >= FIRST_WEEKEND_DAY) == (other >= FIRST_WEEKEND_DAY) {
        SAME_CLASS_SIMILARITY
    } else {
        OTHER_CLASS_SIMILARITY
    }
}

/// Weights two weekdays by how much they differ, relative to the noise within a weekday. This finds
/// a weekend on any days and in any time zone, and a weekly batch job.
fn estimate_similarity(
    days: &[ObservedDay],
    samples: &[DemandSample],
    profiles: &[Hourly],
    mean_hour_seconds: f64,
) -> Similarity {
    // Days are compared by their usage from each hour on, which is what the forecast predicts.
    let mut curves: [Vec<Hourly>; DAYS_PER_WEEK] = Default::default();
    for ((day, sample), profile) in days.iter().zip(samples).zip(profiles) {
        if day.is_usable() {
            let filled = from_fn(|hour| {
                profile[hour] + sample.weights[hour] * (sample.seconds[hour] - profile[hour])
            });
            curves[day.weekday].push(accumulate_remaining(&filled));
        }
    }
    let means: [Hourly; DAYS_PER_WEEK] = curves.each_ref().map(|curves| {
        from_fn(|hour| {
            curves
                .iter()
                .map(|curve| curve[hour] / curves.len() as f64)
                .sum()
        })
    });
    let mut noise = WeightedMean::default();
    for (curves, mean) in curves.iter().zip(&means) {
        noise.sum += curves
            .iter()
            .map(|curve| compute_squared_distance(curve, mean))
            .sum::<f64>();
        noise.weight += curves.len().saturating_sub(1) as f64;
    }
    let min_variance = (MIN_RELATIVE_NOISE * mean_hour_seconds).powi(2);
    let variance = noise.mean().unwrap_or(0.0).max(min_variance);

    from_fn(|weekday| {
        from_fn(|other| {
            let prior = get_prior_similarity(weekday, other);
            let counts = [curves[weekday].len(), curves[other].len()];
            if counts.contains(&0) {
                return prior;
            }
            // Noise alone separates two means by this much.
            let expected_distance = 1.0 / counts[0] as f64 + 1.0 / counts[1] as f64;
            let distance = compute_squared_distance(&means[weekday], &means[other]) / variance;
            let mut squared_bias = WeightedMean::default();
            squared_bias.add_value(
                DAYS_PER_WEEKDAY * (distance - expected_distance).max(0.0),
                noise.weight,
            );
            1.0 / (1.0 + squared_bias.shrink_to_prior(1.0 / prior - 1.0, SIMILARITY_PRIOR_WEIGHT))
        })
    })
}

/// Returns the mean of the squared differences.
fn compute_squared_distance(left: &Hourly, right: &Hourly) -> f64 {
    let squares = left
        .iter()
        .zip(right)
        .map(|(left, right)| (left - right).powi(2));
    squares.sum::<f64>() / HOURS_PER_DAY as f64
}
