//! Estimates the runtime that an indexer needs next, from its own history.

use crate::model::{MAX_RUN_SECONDS, Run, RunOutcome};
use crate::time::MINUTE;

/// A run this long was stopped by Azure's run limit, whatever its status, so a reindex continues.
const TRUNCATED_RUN_SECONDS: f64 = MAX_RUN_SECONDS - 5.0 * MINUTE;

/// The caller prefixes the message with the indexer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunEstimateError {
    #[error("is not among those that the exporter has read")]
    NoStatus,
    #[error("has no successful run to estimate from")]
    NoSuccess,
    #[error("was reset, and its history has no complete reindex to estimate from")]
    UnknownReindex,
    #[error("was reset, and its reindex has already run longer than the previous one")]
    LongerReindex,
}

/// Returns the seconds of a whole reindex if a reset has left one to do, and otherwise those of a
/// usual run. `runs` is newest first.
pub fn estimate_run_seconds(runs: &[Run]) -> Result<f64, RunEstimateError> {
    let seconds = match split_at_resets(runs).next() {
        Some(latest) if measure_reindex(latest).is_none() => {
            let seconds = estimate_reindex_seconds(runs).ok_or(RunEstimateError::UnknownReindex)?;
            if latest.iter().filter_map(Run::seconds).sum::<f64>() >= seconds {
                return Err(RunEstimateError::LongerReindex);
            }
            seconds
        }
        _ => compute_median_seconds(runs).ok_or(RunEstimateError::NoSuccess)?,
    };
    Ok(seconds.ceil().max(1.0))
}

/// Returns the seconds of the longest complete reindex in `runs`, which is newest first.
pub fn estimate_reindex_seconds(runs: &[Run]) -> Option<f64> {
    split_at_resets(runs)
        .filter_map(measure_reindex)
        .reduce(f64::max)
}

/// Returns the runs that followed each reset, newest first.
fn split_at_resets(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    let mut segments = runs.split(|run| run.outcome() == RunOutcome::Reset);
    // The last segment precedes the oldest reset.
    segments.next_back();
    segments
}

/// Sums the runs that follow a reset, up to the one that completes the reindex. Failed runs count,
/// because they can make progress. `None` if no run completes it.
fn measure_reindex(runs_after_reset: &[Run]) -> Option<f64> {
    let completes_reindex = |run: &Run| {
        run.outcome() == RunOutcome::Success
            && run
                .seconds()
                .is_some_and(|seconds| seconds < TRUNCATED_RUN_SECONDS)
    };
    let index = runs_after_reset.iter().rposition(completes_reindex)?;
    Some(
        runs_after_reset[index..]
            .iter()
            .filter_map(Run::seconds)
            .sum(),
    )
}

/// The median of the successful runs that found work, or of all successful runs if none did.
fn compute_median_seconds(runs: &[Run]) -> Option<f64> {
    let iter_successes = || {
        runs.iter()
            .filter(|run| run.outcome() == RunOutcome::Success)
    };
    let has_work = |run: &Run| run.item_count() != Some(0);
    let has_any_work = iter_successes().any(has_work);
    let typical_runs = iter_successes().filter(|run| !has_any_work || has_work(run));
    let mut durations: Vec<_> = typical_runs.filter_map(Run::seconds).collect();
    durations.sort_by(f64::total_cmp);
    durations.get(durations.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::RunOutcome::{InProgress, Reset, Success, TransientFailure};
    use super::*;
    use crate::time::{DAY, Time};

    const RESET: (RunOutcome, f64) = (Reset, 0.0);
    const USUAL: (RunOutcome, f64) = (Success, 60.0);
    /// Three runs of 15,000 s in all. The run limit ends one as a success and one as a failure.
    const REINDEX: [(RunOutcome, f64); 4] = [
        RESET,
        (Success, 7_200.0),
        (TransientFailure, 7_200.0),
        (Success, 600.0),
    ];

    /// `history` is oldest first.
    fn estimate_from_history(history: &[(RunOutcome, f64)]) -> Result<f64, RunEstimateError> {
        let runs = history
            .iter()
            .enumerate()
            .rev()
            .map(|(index, &(outcome, seconds))| {
                let start = Time::EPOCH + index as f64 * DAY;
                Run::new(start, Some(start + seconds), outcome, Some(10))
            });
        estimate_run_seconds(&runs.collect::<Vec<_>>())
    }

    #[test]
    fn estimate_is_whole_reindex_while_reindex_is_pending() {
        for since_reset in [
            &[][..],
            &[RESET],
            &[(TransientFailure, 1.0)],
            &[(InProgress, 0.0)],
            &[(Success, 7_200.0)],
        ] {
            let history = [&REINDEX[..], &[USUAL; 9], &[RESET], since_reset].concat();
            assert_eq!(
                estimate_from_history(&history),
                Ok(15_000.0),
                "{since_reset:?}"
            );
        }
    }

    #[test]
    fn estimate_is_median_once_reindex_is_complete() {
        assert_eq!(
            estimate_from_history(&[&[USUAL; 9][..], &REINDEX].concat()),
            Ok(60.0)
        );
        assert_eq!(
            estimate_from_history(&[USUAL, (Success, 900.0), USUAL]),
            Ok(60.0)
        );
    }

    #[test]
    fn estimate_fails_where_history_cannot_tell() {
        assert_eq!(estimate_from_history(&[]), Err(RunEstimateError::NoSuccess));
        assert_eq!(
            estimate_from_history(&[USUAL, USUAL, RESET]),
            Err(RunEstimateError::UnknownReindex)
        );
        assert_eq!(
            estimate_from_history(&[RESET, (Success, 7_200.0), RESET]),
            Err(RunEstimateError::UnknownReindex)
        );
        assert_eq!(
            estimate_from_history(&[RESET, (Success, 600.0), RESET, (TransientFailure, 7_200.0)]),
            Err(RunEstimateError::LongerReindex)
        );
    }
}
