//! Fixed-width, little-endian records in BLOB columns. They are part of the schema, so a change needs a migration.

use rusqlite::types::FromSqlError;

use super::UsageTotals;
use crate::model::{Run, RunOutcome};
use crate::time::Time;

/// Stands for an unknown duration or item count.
const UNKNOWN: u32 = u32::MAX;
/// Start (8), duration in milliseconds (4), item count (4), outcome (1).
const RUN_BYTES: usize = 17;
/// Indexer id (4), milliseconds used (4), run count (4), item count (8).
const USAGE_BYTES: usize = 20;

pub fn encode_outcome(outcome: RunOutcome) -> u8 {
    match outcome {
        RunOutcome::InProgress => 0,
        RunOutcome::Success => 1,
        RunOutcome::TransientFailure => 2,
        RunOutcome::PersistentFailure => 3,
        RunOutcome::Reset => 4,
        RunOutcome::Other => 5,
    }
}

fn decode_outcome(code: u8) -> RunOutcome {
    match code {
        0 => RunOutcome::InProgress,
        1 => RunOutcome::Success,
        2 => RunOutcome::TransientFailure,
        3 => RunOutcome::PersistentFailure,
        4 => RunOutcome::Reset,
        _ => RunOutcome::Other,
    }
}

/// Saturates at 49 days.
pub fn convert_to_millis(seconds: f64) -> u32 {
    (seconds * 1e3).round() as u32
}

pub fn pack_runs<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for run in runs {
        bytes.extend(run.start.unix_millis().to_le_bytes());
        bytes.extend(
            run.seconds()
                .map_or(UNKNOWN, convert_to_millis)
                .to_le_bytes(),
        );
        bytes.extend(run.item_count().unwrap_or(UNKNOWN).to_le_bytes());
        bytes.push(encode_outcome(run.outcome()));
    }
    bytes
}

pub fn unpack_runs(bytes: &[u8]) -> Result<impl Iterator<Item = Run>, FromSqlError> {
    Ok(split_records::<RUN_BYTES>(bytes)?.iter().map(|record| {
        let start = Time::from_unix_millis(i64::from_le_bytes(read_field(record, 0)));
        let read_optional = |offset| {
            Some(u32::from_le_bytes(read_field(record, offset))).filter(|&value| value != UNKNOWN)
        };
        let end = read_optional(8).map(|millis| start + f64::from(millis) / 1e3);
        Run::new(start, end, decode_outcome(record[16]), read_optional(12))
    }))
}

pub fn pack_usage(indexers: &[(u32, UsageTotals)]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(indexers.len() * USAGE_BYTES);
    for (indexer_id, usage) in indexers {
        bytes.extend(indexer_id.to_le_bytes());
        bytes.extend(convert_to_millis(usage.used_seconds).to_le_bytes());
        bytes.extend(
            u32::try_from(usage.run_count)
                .unwrap_or(u32::MAX)
                .to_le_bytes(),
        );
        bytes.extend(usage.item_count.to_le_bytes());
    }
    bytes
}

pub fn unpack_usage(bytes: &[u8]) -> Result<Vec<(u32, UsageTotals)>, FromSqlError> {
    let indexers = split_records::<USAGE_BYTES>(bytes)?.iter().map(|record| {
        let read_u32 = |offset| u32::from_le_bytes(read_field(record, offset));
        let usage = UsageTotals {
            used_seconds: f64::from(read_u32(4)) / 1e3,
            run_count: read_u32(8).into(),
            item_count: u64::from_le_bytes(read_field(record, 12)),
        };
        (read_u32(0), usage)
    });
    Ok(indexers.collect())
}

fn split_records<const SIZE: usize>(bytes: &[u8]) -> Result<&[[u8; SIZE]], FromSqlError> {
    match bytes.as_chunks() {
        (records, []) => Ok(records),
        _ => Err(FromSqlError::InvalidBlobSize {
            expected_size: SIZE,
            blob_size: bytes.len(),
        }),
    }
}

fn read_field<const SIZE: usize>(record: &[u8], offset: usize) -> [u8; SIZE] {
    std::array::from_fn(|index| record[offset + index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_round_trip_with_unknown_fields() {
        let start = Time::from_unix_millis(1_800_000_000_123);
        let runs = [
            Run::new(start, None, RunOutcome::InProgress, None),
            Run::new(start, Some(start + 7_200.001), RunOutcome::Success, Some(0)),
            Run::new(
                start,
                None,
                RunOutcome::PersistentFailure,
                Some(4_000_000_000),
            ),
            Run::new(start, Some(start), RunOutcome::Reset, None),
        ];
        assert_eq!(
            unpack_runs(&pack_runs(&runs)).unwrap().collect::<Vec<_>>(),
            runs
        );
    }

    #[test]
    fn unpacking_fails_when_blob_has_partial_record() {
        let usage = [(
            7,
            UsageTotals {
                used_seconds: 86_400.5,
                run_count: 288,
                item_count: 1 << 40,
            },
        )];
        let bytes = pack_usage(&usage);
        assert_eq!(unpack_usage(&bytes).unwrap(), usage);
        assert!(unpack_usage(&bytes[1..]).is_err());
    }
}
