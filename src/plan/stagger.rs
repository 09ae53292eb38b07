//! Selects start times that reduce peak concurrency, changing as few indexers as possible.

use std::collections::HashMap;

use super::concurrency::{ConcurrencyProfile, PeriodicLoad};
use super::intervals::AdjustableIndexer;
use super::{IndexerCost, sum_values};
use crate::model::Schedule;
use crate::time::{DAY, MINUTE, Time};

/// Exclusive upper bound of the delay of a start time. A start is never advanced: the data may not be ready.
const MAX_DELAY_MINUTES: usize = 360;
/// Start times change only if that reduces the peak by this fraction, and by at least one run.
const MIN_PEAK_REDUCTION: f64 = 1.0 / 3.0;
/// The search stops at this multiple of the peak that moving every indexer achieves.
const PEAK_TOLERANCE: f64 = 1.1;
/// Passes over the candidates. The second corrects placements that the first made on incomplete information.
const PASS_COUNT: usize = 2;

pub struct StaggerResult {
    /// Each adjustable indexer's new schedule, if it gets one.
    pub schedules: Vec<Option<Schedule>>,
    pub peak_before: f64,
    pub peak_after: f64,
}

/// An indexer whose start time can change.
struct StaggerCandidate {
    indexer_index: usize,
    load: PeriodicLoad,
    /// The next slot of the current schedule.
    next_slot: Time,
    /// `next_slot` in minutes since the start of today.
    original_phase: usize,
    /// The proposed replacement for `original_phase`.
    phase: usize,
    /// The number of phases from `original_phase` that may be proposed.
    span_minutes: usize,
    /// If set, the schedule is rewritten anyway, so a new start time adds no change to the plan.
    has_new_interval: bool,
}

impl StaggerCandidate {
    /// Sets `phase` to the one with the least overlap, and adds the load to `profile`.
    fn assign_best_phase(&mut self, profile: &mut ConcurrencyProfile) {
        self.phase = profile.find_best_phase(&self.load, self.original_phase, self.span_minutes);
        profile.add_load(&self.load, self.phase);
    }

    fn is_delayed(&self) -> bool {
        self.phase != self.original_phase
    }

    fn build_schedule(&self) -> Schedule {
        let delay_seconds = (self.phase - self.original_phase) as f64 * MINUTE;
        Schedule {
            interval: self.load.interval_minutes as f64 * MINUTE,
            start: Some(self.next_slot.floor(MINUTE) + delay_seconds),
        }
    }
}

/// `costs` holds every active indexer. `new_intervals` parallels `adjustable`, and holds each new interval in seconds.
pub fn stagger_start_times(
    costs: &[&IndexerCost],
    adjustable: &[AdjustableIndexer],
    new_intervals: &[Option<f64>],
    now: Time,
) -> StaggerResult {
    let unscheduled = costs.iter().filter(|cost| cost.slots.is_none());
    let unscheduled_concurrency = sum_values(unscheduled.map(|cost| cost.seconds_per_day / DAY));
    let mut fixed_profile = ConcurrencyProfile::from_constant(unscheduled_concurrency);
    let mut original_profile = fixed_profile.clone();
    let mut candidates = Vec::new();
    let adjustable_indexes: HashMap<_, _> = adjustable
        .iter()
        .enumerate()
        .map(|(index, indexer)| (&indexer.cost.name, index))
        .collect();
    for cost in costs {
        let Some(slots) = cost.slots else { continue };
        let next_slot = slots.find_next(now);
        let original_phase = ((next_slot - now.floor(DAY)) / MINUTE) as usize;
        let current_load = PeriodicLoad::new(cost, slots.interval);
        original_profile.add_load(&current_load, original_phase);
        let Some(&indexer_index) = adjustable_indexes.get(&cost.name) else {
            fixed_profile.add_load(&current_load, original_phase);
            continue;
        };
        let new_interval = new_intervals[indexer_index];
        let load = new_interval.map_or(current_load, |interval| PeriodicLoad::new(cost, interval));
        let max_delay_minutes =
            (adjustable[indexer_index].limits.max_gap_seconds - slots.interval) / MINUTE;
        let span_minutes = (max_delay_minutes as usize)
            .saturating_add(1)
            .min(load.interval_minutes)
            .min(MAX_DELAY_MINUTES);
        candidates.push(StaggerCandidate {
            indexer_index,
            load,
            next_slot,
            original_phase,
            phase: original_phase,
            span_minutes,
            has_new_interval: new_interval.is_some(),
        });
    }
    // Longest runs first: they are the hardest to place, and moving one has the largest effect.
    candidates.sort_by(|a, b| {
        b.load
            .find_max_run_seconds()
            .total_cmp(&a.load.find_max_run_seconds())
    });
    let peak_after = assign_phases(&mut candidates, &fixed_profile);

    let mut schedules = vec![None; adjustable.len()];
    for candidate in &candidates {
        if candidate.has_new_interval || candidate.is_delayed() {
            schedules[candidate.indexer_index] = Some(candidate.build_schedule());
        }
    }
    StaggerResult {
        schedules,
        peak_before: original_profile.find_peak(),
        peak_after,
    }
}

/// Sets each candidate's `phase`, and returns the resulting peak concurrency.
fn assign_phases(candidates: &mut [StaggerCandidate], fixed_profile: &ConcurrencyProfile) -> f64 {
    // Moving every candidate gives the reference peak.
    let mut best_profile = fixed_profile.clone();
    for candidate in candidates.iter_mut() {
        candidate.assign_best_phase(&mut best_profile);
    }
    let target_peak = PEAK_TOLERANCE * best_profile.find_peak();

    let mut profile = fixed_profile.clone();
    for candidate in candidates
        .iter_mut()
        .filter(|candidate| !candidate.has_new_interval)
    {
        candidate.phase = candidate.original_phase;
        profile.add_load(&candidate.load, candidate.phase);
    }
    for candidate in candidates
        .iter_mut()
        .filter(|candidate| candidate.has_new_interval)
    {
        candidate.assign_best_phase(&mut profile);
    }
    let initial_peak = profile.find_peak();
    if initial_peak - target_peak < (MIN_PEAK_REDUCTION * initial_peak).max(1.0) {
        return initial_peak;
    }

    for _ in 0..PASS_COUNT {
        for candidate in candidates.iter_mut() {
            profile.remove_load(&candidate.load, candidate.phase);
            if profile.find_peak_with_load(&candidate.load, candidate.phase) > target_peak {
                candidate.assign_best_phase(&mut profile);
            } else {
                profile.add_load(&candidate.load, candidate.phase);
            }
        }
    }
    let max_peak = profile.find_peak().max(target_peak);
    revert_redundant_delays(candidates, &mut profile, max_peak);
    profile.find_peak()
}

/// Restores each original phase that keeps the peak within `max_peak`. A later move can make an earlier one redundant.
fn revert_redundant_delays(
    candidates: &mut [StaggerCandidate],
    profile: &mut ConcurrencyProfile,
    max_peak: f64,
) {
    for candidate in candidates.iter_mut().rev() {
        if candidate.has_new_interval || !candidate.is_delayed() {
            continue;
        }
        profile.remove_load(&candidate.load, candidate.phase);
        if profile.find_peak_with_load(&candidate.load, candidate.original_phase) <= max_peak {
            candidate.phase = candidate.original_phase;
        }
        profile.add_load(&candidate.load, candidate.phase);
    }
}
