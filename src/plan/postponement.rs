//! Which indexers can be postponed until the reset, in which order, and what that saves. `plan --today` and the
//! guard share it.
//!
//! A postponement moves `startTime` to the indexer's first slot after the reset. It keeps the interval and the phase,
//! so no second write is needed.

use std::collections::HashMap;
use std::sync::Arc;

use super::PlanTarget;
use crate::config::Priority;
use crate::forecast::{Forecast, IndexerForecast};
use crate::model::{Indexer, RunOutcome, Schedule, Slots, Snapshot, Window};
use crate::time::{DAY, MINUTE, Time};

/// A tenant that was postponed within this many seconds is postponed after the others.
const ROTATION_SECONDS: f64 = 7.0 * DAY;
/// An indexer causes today's excess if its own is above this fraction of its usual usage,
const MIN_RELATIVE_EXCESS: f64 = 0.5;
/// and above this many standard deviations of its projection.
const MIN_EXCESS_STANDARD_DEVIATIONS: f64 = 2.0;
/// A run that starts within this many seconds of a slot is taken to be that slot's.
const SLOT_TOLERANCE_SECONDS: f64 = 2.0 * MINUTE;

/// The order of postponement within one priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PostponementRank {
    /// Uses much more than usual today.
    CausesExcess,
    Ordinary,
    /// An indexer of its tenant was last postponed until this day.
    RecentlyPostponed(Time),
}

#[derive(Clone, Debug)]
pub struct PostponementCandidate {
    pub name: Arc<str>,
    pub priority: Priority,
    pub rank: PostponementRank,
    pub previous_schedule: Schedule,
    pub schedule: Schedule,
    slots: Slots,
    /// The time of the forecast.
    forecast_time: Time,
    reset_time: Time,
    /// Expected runtime of the scheduled runs between those two times.
    pending_seconds: f64,
    /// The part of `pending_seconds` that may all be in the next run, as a reindex or a backlog is.
    catch_up_seconds: f64,
}

impl PostponementCandidate {
    /// Returns the seconds saved if the postponement takes effect at `time`.
    pub fn compute_saving(&self, time: Time) -> f64 {
        let slot_count = self.count_slots_after(self.forecast_time);
        let saved_slot_count = self.count_slots_after(time.max(self.forecast_time));
        if saved_slot_count >= slot_count {
            self.pending_seconds
        } else {
            (self.pending_seconds - self.catch_up_seconds) * saved_slot_count / slot_count
        }
    }

    fn count_slots_after(&self, time: Time) -> f64 {
        ((self.reset_time - self.slots.find_next(time)) / self.slots.interval)
            .ceil()
            .max(0.0)
    }
}

/// Lists the indexers that `target` allows to be postponed, in the order in which to postpone them.
pub fn list_postponement_candidates(
    snapshot: &Snapshot,
    forecast: &Forecast,
    target: &PlanTarget,
) -> Vec<PostponementCandidate> {
    let window = forecast.window;
    let get_tenant = |name| target.options.get_tenant(name).unwrap_or(name);
    let mut postponed_until = HashMap::new();
    for indexer in &snapshot.indexers {
        if let Some(day) = find_past_postponement(indexer, window) {
            let latest = postponed_until
                .entry(get_tenant(indexer.name()))
                .or_insert(day);
            *latest = day.max(*latest);
        }
    }
    let build_candidate = |projection: &IndexerForecast| {
        let indexer = snapshot
            .find_indexer(&projection.name)
            .filter(|_| projection.avoidable > 0.0)?;
        let limits = target.find_change_limits(indexer.name())?;
        let previous_schedule = indexer
            .definition
            .schedule
            .filter(|schedule| is_writable_interval(schedule.interval))?;
        let slots = indexer
            .compute_slots()
            .filter(|_| !is_postponed(indexer, window))?;
        let start = slots.find_next(window.end - 0.001).floor(1.0);
        let previous_slot = slots.find_next(forecast.computed_at) - slots.interval;
        (start - previous_slot <= limits.max_gap_seconds).then(|| PostponementCandidate {
            name: projection.name.clone(),
            priority: limits.priority,
            rank: rank_indexer(
                projection,
                postponed_until.get(get_tenant(indexer.name())).copied(),
                window,
            ),
            previous_schedule,
            schedule: Schedule {
                start: Some(start),
                ..previous_schedule
            },
            slots,
            forecast_time: forecast.computed_at,
            reset_time: window.end,
            pending_seconds: projection.avoidable,
            catch_up_seconds: projection.catch_up_seconds.min(projection.avoidable),
        })
    };
    let mut candidates: Vec<_> = forecast
        .indexers
        .iter()
        .filter_map(build_candidate)
        .collect();
    candidates.sort_by(|a, b| {
        let order = (a.priority, a.rank).cmp(&(b.priority, b.rank));
        order.then(b.pending_seconds.total_cmp(&a.pending_seconds))
    });
    candidates
}

fn rank_indexer(
    projection: &IndexerForecast,
    postponed_until: Option<Time>,
    window: Window,
) -> PostponementRank {
    let min_excess = f64::max(
        MIN_RELATIVE_EXCESS * projection.usual_seconds,
        MIN_EXCESS_STANDARD_DEVIATIONS * projection.variance.sqrt(),
    );
    match postponed_until {
        // Its excess is the backlog of yesterday's postponement.
        Some(day) if day == window.start => PostponementRank::RecentlyPostponed(day),
        _ if projection.excess_seconds > min_excess => PostponementRank::CausesExcess,
        Some(day) => PostponementRank::RecentlyPostponed(day),
        None => PostponementRank::Ordinary,
    }
}

/// Returns the recent day whose first slot is the indexer's `startTime`. A postponement leaves that mark in Azure, so
/// every process rotates alike, whichever one made the change.
fn find_past_postponement(indexer: &Indexer, window: Window) -> Option<Time> {
    let schedule = indexer.definition.schedule?;
    let start = schedule.start?;
    let day = start.floor(DAY);
    let is_recent = (window.start - ROTATION_SECONDS..window.end).contains(&start);
    (is_recent && start - day < schedule.interval).then_some(day)
}

/// Whether `interval`, in seconds, is in Azure's documented range, and so is valid in a PUT.
pub fn is_writable_interval(interval: f64) -> bool {
    (5.0 * MINUTE..=DAY).contains(&interval) && interval % MINUTE == 0.0
}

/// Whether the indexer's `startTime` is after `window`.
pub fn is_postponed(indexer: &Indexer, window: Window) -> bool {
    indexer
        .definition
        .schedule
        .and_then(|schedule| schedule.start)
        >= Some(window.end)
}

/// Whether runs have started on at least half of the slots that a postponement at `postponed_at` should have
/// removed. A few runs on demand that coincide with a slot do not count as that.
pub fn is_postponement_ignored(indexer: &Indexer, postponed_at: Time) -> bool {
    let (Some(schedule), Some(status)) = (indexer.definition.schedule, &indexer.status) else {
        return false;
    };
    let Some(start) = schedule.start else {
        return false;
    };
    // A run that was already queued at the time of the write is not evidence.
    let from = postponed_at + SLOT_TOLERANCE_SECONDS;
    let until = status.read_at.min(start - SLOT_TOLERANCE_SECONDS);
    let compute_slot_index = |time: Time| (time - start) / schedule.interval;
    let is_on_removed_slot = |run_start: Time| {
        let slot = start + compute_slot_index(run_start).round() * schedule.interval;
        (from..until).contains(&slot) && (run_start - slot).abs() <= SLOT_TOLERANCE_SECONDS
    };
    let runs = indexer
        .runs()
        .iter()
        .filter(|run| run.outcome() != RunOutcome::Reset);
    let served_count = runs.filter(|run| is_on_removed_slot(run.start)).count();
    let slot_count = compute_slot_index(until).floor() - compute_slot_index(from).floor();
    // The history holds only the latest runs, which can be fewer than the slots.
    served_count > 0 && 2.0 * served_count as f64 >= slot_count.min(indexer.runs().len() as f64)
}
