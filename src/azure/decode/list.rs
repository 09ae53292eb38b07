//! One page of `GET /indexers`.

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::Deserialize;

use super::json::{
    BoundedList, Lenient, create_invalid_response_error, create_size_limit_error, decode_json,
};
use crate::azure::MAX_INDEXERS;
use crate::model::{IndexerDefinition, RequestError, Schedule};
use crate::time::{DAY, MINUTE, Time};

/// Azure allows 128 characters, and each can take four bytes.
const MAX_LABEL_BYTES: usize = 512;

#[derive(Deserialize)]
struct WireIndexerPage {
    value: BoundedList<WireIndexer, MAX_INDEXERS>,
    #[serde(rename = "@odata.nextLink")]
    next_link: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireIndexer {
    name: Box<str>,
    disabled: Lenient<bool>,
    schedule: Lenient<WireSchedule>,
    target_index_name: Lenient<Box<str>>,
    skillset_name: Lenient<Box<str>>,
    data_source_name: Lenient<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireSchedule {
    interval: Span,
    start_time: Lenient<Box<str>>,
}

impl WireIndexer {
    fn into_definition(self) -> Result<IndexerDefinition, RequestError> {
        if self.name.is_empty() {
            return Err(create_invalid_response_error(
                "an indexer in the list has no name",
            ));
        }
        if self.name.len() > MAX_LABEL_BYTES {
            return Err(create_size_limit_error(format!(
                "an indexer name is longer than the limit of {MAX_LABEL_BYTES} bytes"
            )));
        }
        let into_label =
            |name: Lenient<Box<str>>| name.0.filter(|name| name.len() <= MAX_LABEL_BYTES);
        Ok(IndexerDefinition {
            name: self.name.into(),
            disabled: self.disabled.0.unwrap_or(false),
            schedule: self.schedule.0.and_then(WireSchedule::into_schedule),
            index: into_label(self.target_index_name),
            skillset: into_label(self.skillset_name),
            data_source: into_label(self.data_source_name),
        })
    }
}

impl WireSchedule {
    fn into_schedule(self) -> Option<Schedule> {
        let interval = self
            .interval
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .ok()?
            .as_secs_f64();
        // Wider than Azure's range of 5 minutes to 1 day, in case that changes.
        let is_valid = (MINUTE..=31.0 * DAY).contains(&interval);
        is_valid.then(|| Schedule {
            interval,
            start: self.start_time.0.as_deref().and_then(parse_start_time),
        })
    }
}

/// .NET's largest date, 9999-12-31, is a day beyond the range of `Timestamp`.
fn parse_start_time(text: &str) -> Option<Time> {
    let parsed = text.parse().ok();
    parsed
        .or_else(|| text.starts_with("9999-").then_some(Timestamp::MAX))
        .map(Time::from)
}

/// Returns the page's indexer definitions and its next link.
pub fn decode_indexer_page(
    body: &[u8],
) -> Result<(Vec<IndexerDefinition>, Option<String>), RequestError> {
    let page: WireIndexerPage = decode_json(body)?;
    let definitions = page
        .value
        .0
        .into_iter()
        .map(WireIndexer::into_definition)
        .collect::<Result<_, _>>()?;
    let next_link = page.next_link.filter(|link| !link.is_empty());
    Ok((definitions, next_link))
}

/// Decodes the `schedule` property of a definition.
pub fn decode_schedule(json: &[u8]) -> Option<Schedule> {
    serde_json::from_slice::<WireSchedule>(json)
        .ok()?
        .into_schedule()
}
