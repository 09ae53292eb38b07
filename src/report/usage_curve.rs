//! Cumulative usage since the start of the window. Azure reports only the current total, so earlier
//! values are reconstructed from the run histories.

use std::cmp::Reverse;

use crate::forecast::timeline::Timeline;
use crate::model::{Budget, HISTORY_LENGTH, Indexer, Snapshot, UsageDay};
use crate::time::{HOUR, MINUTE, Time};

/// The fraction of the limit that may be unattributed to runs. The curve extends back only as far as
/// that holds.
const TOLERANCE: f64 = 0.02;
/// An hour counts as observed if at most this many seconds are missing, as around one poll.
const MAX_UNOBSERVED_SECONDS: f64 = 2.0 * MINUTE;

pub struct UsageCurve {
    /// Cumulative used seconds. The last point is Azure's total, and may be the only one.
    pub points: Vec<(Time, f64)>,
    /// Whether the histories do not sum to that total, as when an indexer is unread or deleted.
    pub has_unattributed_usage: bool,
}

/// Usage between the start of the window and the oldest run in an indexer's history.
struct HistoryGap {
    end: Time,
    seconds: f64,
}

/// The part of a run that lies within the window.
struct RunSpan {
    start: Time,
    end: Time,
    /// Azure may charge any fraction of a run that is in progress or started before the window.
    is_partial: bool,
}

impl UsageCurve {
    pub fn from_run_histories(snapshot: &Snapshot, budget: &Budget) -> Option<Self> {
        let used = budget.used?;
        let start = budget.window.start;
        let end = budget.read_at.max(start);
        let mut timeline = Timeline::new(start, end);
        let mut gaps = Vec::new();
        for indexer in &snapshot.indexers {
            gaps.extend(distribute_usage(indexer, start, end, &mut timeline));
        }
        let usage_after = timeline.compute_remaining_curve(start);
        let total = usage_after.first().map_or(0.0, |&(_, seconds)| seconds);
        // Runs continue for minutes after exhaustion, while Azure's total may stay at the limit.
        let attributed = if budget.is_exhausted() {
            total.min(used)
        } else {
            total
        };

        let max_error = TOLERANCE * budget.estimate_limit().unwrap_or(used);
        let error_margin = max_error - (used - attributed).abs();
        if error_margin < 0.0 {
            return Some(Self {
                points: vec![(end, used)],
                has_unattributed_usage: true,
            });
        }
        let curve_start = find_curve_start(gaps, error_margin).unwrap_or(start);
        let scale = if attributed > 0.0 {
            used / attributed
        } else {
            0.0
        };
        let overrun = total - attributed;
        let points = usage_after
            .into_iter()
            .filter(|&(time, _)| time >= curve_start)
            .map(|(time, seconds)| (time, used - scale * (seconds - overrun).max(0.0)))
            .collect();
        Some(Self {
            points,
            has_unattributed_usage: false,
        })
    }

    /// Prepends a point for each earlier hour that the exporter has observed, back to the first gap.
    pub fn extend_from_history(&mut self, day: &UsageDay) {
        let &[(curve_start, first_seconds), ..] = &self.points[..] else {
            return;
        };
        let (read_at, mut seconds) = self.points[self.points.len() - 1];
        let usage_end = day.exhausted_at.map_or(read_at, |time| time.min(read_at));
        let mut earlier_points = Vec::new();
        for (index, hour) in day.hours.iter().enumerate().rev() {
            let start = day.start + index as f64 * HOUR;
            let unobserved_seconds =
                (usage_end - start).min(HOUR) - f64::from(hour.observed_seconds);
            if unobserved_seconds > MAX_UNOBSERVED_SECONDS {
                break;
            }
            seconds -= f64::from(hour.used_seconds);
            if start < curve_start {
                earlier_points.push((start, seconds.clamp(0.0, first_seconds.max(0.0))));
            }
        }
        self.points.splice(..0, earlier_points.into_iter().rev());
    }
}

/// The latest time before which the `gaps` sum to more than `error_margin` seconds.
fn find_curve_start(mut gaps: Vec<HistoryGap>, mut error_margin: f64) -> Option<Time> {
    gaps.sort_unstable_by_key(|gap| Reverse(gap.end));
    for gap in gaps {
        error_margin -= gap.seconds;
        if error_margin < 0.0 {
            return Some(gap.end);
        }
    }
    None
}

/// Distributes the indexer's used seconds over its runs on `timeline`. Returns the gap if its
/// history does not reach back to `start`.
fn distribute_usage(
    indexer: &Indexer,
    start: Time,
    end: Time,
    timeline: &mut Timeline,
) -> Option<HistoryGap> {
    let status = indexer.status.as_ref()?;
    let used = indexer.get_used_seconds(start)?;
    let spans = status
        .runs
        .iter()
        .map(|run| {
            let is_active = indexer.find_active_run() == Some(run);
            let default_end = if is_active { status.read_at } else { run.start };
            RunSpan {
                start: run.start.max(start),
                end: run.end().unwrap_or(default_end),
                is_partial: is_active || run.start < start,
            }
        })
        .take_while(|span| span.end > start)
        .filter(|span| span.end > span.start);
    let mut complete_seconds = 0.0;
    let mut partial_seconds = 0.0;
    for span in spans.clone() {
        if span.is_partial {
            partial_seconds += span.end - span.start;
        } else {
            complete_seconds += span.end - span.start;
        }
    }

    let is_truncated = status.runs.len() >= HISTORY_LENGTH;
    let oldest_run = status.runs.last().filter(|_| is_truncated);
    let gap = oldest_run
        .map(|run| HistoryGap {
            end: run.start.min(end),
            seconds: (used - complete_seconds - partial_seconds).max(0.0),
        })
        .filter(|gap| gap.end > start);
    let used_by_spans = used - gap.as_ref().map_or(0.0, |gap| gap.seconds);
    let used_by_complete = if partial_seconds > 0.0 {
        used_by_spans.min(complete_seconds)
    } else {
        used_by_spans
    };
    for span in spans {
        let rate = if span.is_partial {
            (used_by_spans - used_by_complete) / partial_seconds
        } else {
            used_by_complete / complete_seconds
        };
        timeline.add_usage(span.start, span.end, rate);
    }
    if let Some(gap) = &gap {
        timeline.add_usage(start, gap.end, gap.seconds / (gap.end - start));
    }
    gap
}
