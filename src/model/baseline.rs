//! What each indexer usually uses on a day like today, from the stored daily usage.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::time::{DAY, Time};

/// The most days that a baseline is built from.
const MAX_SELECTED_DAY_COUNT: usize = 8;
/// With this many days of today's weekday, no other day is used.
const MIN_WEEKDAY_COUNT: usize = 3;
/// Standard deviation of a normal variable over its median absolute deviation.
const SIGMA_PER_MEDIAN_DEVIATION: f32 = 1.48;
/// Assumed day-to-day deviation of a baseline from one day, as a fraction of its usage. It falls
/// with the number of days, as their own deviation becomes reliable.
const PRIOR_RELATIVE_DEVIATION: f32 = 0.2;

/// One indexer's usage in one window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IndexerDayUsage {
    pub used_seconds: f32,
    pub run_count: f32,
    pub item_count: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IndexerBaseline {
    /// The medians over the selected days.
    pub usual: IndexerDayUsage,
    /// Standard deviation of the used seconds from day to day.
    pub deviation_seconds: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexerBaselines {
    /// Start of the window that the baselines describe. `None` without any stored day.
    pub window_start: Option<Time>,
    /// Sorted by name. Includes deleted indexers.
    pub indexers: Vec<(Arc<str>, IndexerBaseline)>,
    /// The usual seconds that no indexer explains.
    pub unattributed_seconds: f64,
}

impl IndexerBaselines {
    pub fn find_baseline(&self, name: &str) -> Option<IndexerBaseline> {
        let index = self
            .indexers
            .binary_search_by(|(known, _)| (**known).cmp(name))
            .ok()?;
        Some(self.indexers[index].1)
    }
}

/// Collects past days, and reduces them to [`IndexerBaselines`].
pub struct BaselineBuilder {
    window_start: Time,
    /// Each day's start and unattributed seconds.
    days: Vec<(Time, f64)>,
    usage_by_name: BTreeMap<Arc<str>, Vec<(Time, IndexerDayUsage)>>,
}

impl BaselineBuilder {
    /// Older days are not used.
    pub const DAY_COUNT: usize = 28;

    pub fn new(window_start: Time) -> Self {
        Self {
            window_start,
            days: Vec::new(),
            usage_by_name: BTreeMap::new(),
        }
    }

    /// Returns the days most like the one at `window_start`, newest first: the same weekday if there
    /// are enough, else the same part of the week (Monday to Friday, or the weekend), else any.
    pub fn select_days(
        window_start: Time,
        day_starts: impl IntoIterator<Item = Time>,
    ) -> Vec<Time> {
        let oldest_start = window_start - Self::DAY_COUNT as f64 * DAY;
        let mut days: Vec<_> = day_starts
            .into_iter()
            .filter(|start| (oldest_start..window_start).contains(start))
            .collect();
        days.sort_unstable_by(|a, b| b.cmp(a));
        let is_same_weekday = |start: &Time| start.weekday() == window_start.weekday();
        let is_same_class = |start: &Time| start.is_weekend() == window_start.is_weekend();
        if days.iter().copied().filter(is_same_weekday).count() >= MIN_WEEKDAY_COUNT {
            days.retain(is_same_weekday);
        } else if days.iter().any(is_same_class) {
            days.retain(is_same_class);
        }
        days.truncate(MAX_SELECTED_DAY_COUNT);
        days
    }

    /// Adds a fully observed day. An indexer that did not run may be left out of `rows`.
    pub fn add_day(
        &mut self,
        start: Time,
        rows: impl IntoIterator<Item = (Arc<str>, IndexerDayUsage)>,
        unattributed_seconds: f64,
    ) {
        self.days.push((start, unattributed_seconds));
        for (name, usage) in rows {
            self.usage_by_name
                .entry(name)
                .or_default()
                .push((start, usage));
        }
    }

    pub fn build(self) -> IndexerBaselines {
        let selected =
            Self::select_days(self.window_start, self.days.iter().map(|&(start, _)| start));
        let selected_days = self
            .days
            .iter()
            .filter(|(start, _)| selected.contains(start));
        let unattributed_seconds =
            compute_median(selected_days.map(|&(_, seconds)| seconds as f32));
        let indexers = self
            .usage_by_name
            .into_iter()
            .filter_map(|(name, rows)| Some((name, summarize_days(&rows, &selected)?)));
        IndexerBaselines {
            window_start: (!selected.is_empty()).then_some(self.window_start),
            indexers: indexers.collect(),
            unattributed_seconds: f64::from(unattributed_seconds),
        }
    }
}

/// Days before the indexer's first row are left out, because it may not have existed.
fn summarize_days(rows: &[(Time, IndexerDayUsage)], selected: &[Time]) -> Option<IndexerBaseline> {
    let first_start = rows.iter().map(|&(start, _)| start).min()?;
    let days: Vec<_> = selected
        .iter()
        .filter(|&&start| start >= first_start)
        .map(|&start| {
            rows.iter()
                .find(|row| row.0 == start)
                .map_or_default(|row| row.1)
        })
        .collect();
    if days.is_empty() {
        return None;
    }
    let used_seconds = compute_median(days.iter().map(|day| day.used_seconds));
    let median_deviation = compute_median(
        days.iter()
            .map(|day| (day.used_seconds - used_seconds).abs()),
    );
    let prior_deviation = PRIOR_RELATIVE_DEVIATION * used_seconds / (days.len() as f32).sqrt();
    Some(IndexerBaseline {
        usual: IndexerDayUsage {
            used_seconds,
            run_count: compute_median(days.iter().map(|day| day.run_count)),
            item_count: compute_median(days.iter().map(|day| day.item_count)),
        },
        deviation_seconds: (SIGMA_PER_MEDIAN_DEVIATION * median_deviation).max(prior_deviation),
    })
}

/// 0 if `values` is empty.
fn compute_median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f32::total_cmp);
    match values.len() {
        0 => 0.0,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds the baselines of a Monday from `day_count` days with the given seconds by age in days.
    fn build_monday(day_count: u32, get_seconds: impl Fn(u32) -> Option<f32>) -> Option<f32> {
        let monday: Time = "2027-03-08T00:00:00Z".parse().unwrap();
        let mut builder = BaselineBuilder::new(monday);
        for age in 1..=day_count {
            let row = get_seconds(age).map(|used_seconds| {
                (
                    "tenant".into(),
                    IndexerDayUsage {
                        used_seconds,
                        ..IndexerDayUsage::default()
                    },
                )
            });
            builder.add_day(monday - f64::from(age) * DAY, row, 0.0);
        }
        Some(builder.build().find_baseline("tenant")?.usual.used_seconds)
    }

    #[test]
    fn baseline_uses_same_weekday_and_ignores_one_incident() {
        let get_seconds = |age| match age {
            7 => Some(9_000.0),
            _ if age % 7 == 0 => Some(500.0),
            _ => Some(100.0),
        };
        assert_eq!(build_monday(28, get_seconds), Some(500.0));
    }

    #[test]
    fn baseline_uses_working_days_in_first_week() {
        let get_seconds = |age| Some(if age <= 2 { 10.0 } else { 300.0 });
        assert_eq!(build_monday(3, get_seconds), Some(300.0));
        assert_eq!(build_monday(2, get_seconds), Some(10.0));
    }

    #[test]
    fn baseline_skips_days_before_first_usage() {
        assert_eq!(
            build_monday(28, |age| (age <= 7).then_some(200.0)),
            Some(200.0)
        );
        assert_eq!(build_monday(28, |age| (age <= 3).then_some(200.0)), None);
    }
}
