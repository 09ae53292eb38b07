//! Projects the usage that no readable indexer explains: that of unreadable and deleted indexers.
//!
//! The service's total is the authority, so whatever it has beyond the indexers' usage is assumed to
//! continue at its rate.

use super::context::{PendingUsage, ProjectionContext};
use crate::model::{
    Budget, FORMER_LIMIT_SECONDS, HISTORY_LENGTH, Indexer, PUBLISHED_LIMIT_SECONDS, Snapshot,
    UsageHistory,
};
use crate::time::{HOUR, MINUTE, Time};

/// The recent rate is measured over at least, and about at most, this many seconds.
const MIN_RECENT_SECONDS: f64 = 10.0 * MINUTE;
const MAX_RECENT_SECONDS: f64 = 2.0 * HOUR;
/// Weight of the whole day's rate against the recent rate, in seconds of observation.
const DAY_RATE_WEIGHT_SECONDS: f64 = 30.0 * MINUTE;
/// Relative error of usage that is predicted for a stale status, or apportioned to part of a run.
const PREDICTION_ERROR: f64 = 0.5;
/// Relative error of the service's growth as compared with run durations.
const GROWTH_ERROR: f64 = 0.03;
/// Relative standard deviation of the projected part.
const RATE_ERROR: f64 = 0.2;
/// The limits that Azure has published, ascending. They never replace a reported figure, and only
/// show when a sum under the Reader role may be incomplete.
const PUBLISHED_LIMITS: [f64; 2] = [FORMER_LIMIT_SECONDS, PUBLISHED_LIMIT_SECONDS];
/// More unattributed seconds per second than this are implausible.
const MAX_CONCURRENCY: f64 = 20.0;

/// Seconds in the window that belong to no indexer with a status.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UnattributedUsage {
    pub projected_seconds: f64,
    /// The part of `projected_seconds` that the service's counter does not include yet.
    pub pending_seconds: f64,
    /// `projected_seconds` beyond what is usual.
    pub excess_seconds: f64,
}

/// The usage of the indexers with a status, up to the time of the service's counter.
pub struct AttributedUsage {
    pub seconds: f64,
    /// The part of `seconds` that is predicted, because a status is older than that counter.
    pub predicted_seconds: f64,
}

/// What is known about the unattributed usage so far.
pub struct UnattributedEvidence {
    /// Since the start of the window. `None` under the Reader role, unless the limit is known.
    pub seconds: Option<f64>,
    /// What `seconds` would be if the limit were the highest published one.
    suspected_seconds: f64,
    recent: Option<RecentRate>,
    elapsed_seconds: f64,
}

#[derive(Clone, Copy)]
struct RecentRate {
    /// Unattributed seconds per second.
    rate: f64,
    observed_seconds: f64,
}

impl UnattributedEvidence {
    pub fn from_totals(
        snapshot: &Snapshot,
        history: &UsageHistory,
        budget: &Budget,
        context: &ProjectionContext,
        attributed: &AttributedUsage,
    ) -> Self {
        // Each counter is rounded to a whole second.
        let noise =
            snapshot.indexers.len() as f64 + PREDICTION_ERROR * attributed.predicted_seconds;
        let subtract_attributed = |used: f64| suppress_noise(used - attributed.seconds, noise);
        let elapsed_seconds = (context.counted_until - budget.window.start).max(MIN_RECENT_SECONDS);
        let is_total_known = snapshot.has_independent_total();
        let suspected_seconds = budget.remaining.and_then(|remaining| {
            let implied_limit = attributed.seconds + remaining;
            if PUBLISHED_LIMITS
                .iter()
                .any(|limit| (limit - implied_limit).abs() <= noise)
            {
                return Some(0.0);
            }
            let seconds = PUBLISHED_LIMITS.last()? - implied_limit;
            (0.0..=MAX_CONCURRENCY * elapsed_seconds)
                .contains(&seconds)
                .then_some(seconds)
        });
        Self {
            seconds: match budget.used {
                Some(used) if is_total_known => Some(subtract_attributed(used)),
                _ => suspected_seconds.filter(|&seconds| seconds == 0.0),
            },
            suspected_seconds: suspected_seconds.unwrap_or(0.0),
            recent: measure_recent_rate(snapshot, history, context, attributed),
            elapsed_seconds,
        }
    }

    /// Returns the expected unattributed seconds per second. `None` without any evidence.
    pub fn estimate_rate(&self) -> Option<f64> {
        let Some(seconds) = self.seconds else {
            return self.recent.map(|recent| recent.rate);
        };
        let day_rate = seconds / self.elapsed_seconds;
        Some(self.recent.map_or(day_rate, |recent| {
            let recent_seconds = (recent.rate * recent.observed_seconds).min(seconds);
            (recent_seconds + day_rate * DAY_RATE_WEIGHT_SECONDS)
                / (recent.observed_seconds + DAY_RATE_WEIGHT_SECONDS)
        }))
    }

    /// The rate if the limit is a published one. It is no estimate, only a reason for doubt.
    pub fn compute_suspected_rate(&self) -> f64 {
        self.suspected_seconds / self.elapsed_seconds
    }

    pub fn elapsed_seconds(&self) -> f64 {
        self.elapsed_seconds
    }
}

/// Adds usage at `rate` until the end of the window to `pending`.
pub fn add_unattributed_usage(context: &ProjectionContext, rate: f64, pending: &mut PendingUsage) {
    let seconds = rate * (context.window.end - context.counted_until).max(0.0);
    pending
        .timeline
        .add_usage(context.counted_until, context.window.end, rate);
    pending.seconds += seconds;
    pending.variance += (RATE_ERROR * seconds).powi(2);
}

/// Returns 0 up to `noise`, and approaches `seconds` above it.
fn suppress_noise(seconds: f64, noise: f64) -> f64 {
    if seconds > noise {
        seconds - noise * noise / seconds
    } else {
        0.0
    }
}

/// Compares the growth of the service's counter with the runs in the same period.
fn measure_recent_rate(
    snapshot: &Snapshot,
    history: &UsageHistory,
    context: &ProjectionContext,
    attributed: &AttributedUsage,
) -> Option<RecentRate> {
    let reading = history
        .last_reading
        .filter(|reading| reading.window == context.window && !context.is_exhausted)?;
    let day = history.find_day(context.window.start)?;
    let mut start = reading.read_at;
    let mut growth = 0.0;
    for (index, hour) in day.hours.iter().enumerate().rev() {
        let hour_start = day.start + index as f64 * HOUR;
        if hour_start >= start {
            continue;
        }
        growth += f64::from(hour.used_seconds);
        start = start - f64::from(hour.observed_seconds);
        if start - hour_start > 1.0 || reading.read_at - start >= MAX_RECENT_SECONDS {
            break;
        }
        start = hour_start;
    }
    let observed_seconds = reading.read_at - start;
    if observed_seconds < MIN_RECENT_SECONDS {
        return None;
    }
    let mut explained = attributed.predicted_seconds;
    let mut uncertain = attributed.predicted_seconds;
    for indexer in &snapshot.indexers {
        let usage = sum_charged_seconds(
            indexer,
            start,
            reading.read_at,
            context.charging.charged_share,
        );
        explained += usage.seconds;
        uncertain += usage.predicted_seconds;
    }
    let noise =
        GROWTH_ERROR * growth + PREDICTION_ERROR * uncertain + snapshot.indexers.len() as f64;
    Some(RecentRate {
        rate: suppress_noise(growth - explained, noise) / observed_seconds,
        observed_seconds,
    })
}

/// Returns what the runs of `indexer` added to the counters from `start` to `end`.
fn sum_charged_seconds(
    indexer: &Indexer,
    start: Time,
    end: Time,
    charged_share: f64,
) -> AttributedUsage {
    let mut usage = AttributedUsage {
        seconds: 0.0,
        predicted_seconds: 0.0,
    };
    let Some(status) = &indexer.status else {
        return usage;
    };
    for run in status.runs.iter().filter(|run| run.start < end) {
        let is_active = indexer.find_active_run() == Some(run);
        let run_end = if is_active {
            status.read_at
        } else {
            run.end_or_start()
        };
        if run_end <= start {
            return usage;
        }
        let seconds_before = (start - run.start).max(0.0);
        let seconds_within = run_end.min(end) - run.start.max(start);
        let is_unfinished = is_active || run_end > end;
        usage.seconds += if is_unfinished {
            charged_share * seconds_within
        } else {
            seconds_within + (1.0 - charged_share) * seconds_before
        };
        if is_unfinished || seconds_before > 0.0 {
            // Counters that advance in steps lag by a few minutes.
            usage.predicted_seconds += (seconds_before + seconds_within).min(MIN_RECENT_SECONDS);
        }
    }
    if let Some(oldest) = status.runs.get(HISTORY_LENGTH - 1..).and_then(<[_]>::last) {
        // The older runs of the period have left the history.
        let evicted_seconds =
            usage.seconds * (oldest.start - start).max(0.0) / (end - oldest.start).max(MINUTE);
        usage.seconds += evicted_seconds;
        usage.predicted_seconds += evicted_seconds;
    }
    usage
}
