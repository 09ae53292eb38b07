//! `GET /servicestats`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{Lenient, create_invalid_response_error, create_size_limit_error, decode_json};
use super::runtime::{WireRuntime, validate_amount};
use crate::model::{
    QuotaSupport, RequestError, ResourceCounter, ServiceStatistics, StatisticsSource,
};
use crate::time::Time;

/// Azure's responses are about 1 KB. The limit also bounds the number of counter series.
const MAX_STATISTICS_BYTES: usize = 64 << 10;
const MAX_COUNTER_NAME_BYTES: usize = 128;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireStatistics {
    counters: Lenient<BTreeMap<String, Lenient<WireCounter>>>,
    indexers_runtime: Option<WireRuntime>,
    limits: Lenient<WireLimits>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireCounter {
    usage: Lenient<f64>,
    quota: Lenient<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireLimits {
    max_cumulative_indexer_runtime_seconds: Option<f64>,
}

pub fn decode_statistics(body: &[u8], read_at: Time) -> Result<ServiceStatistics, RequestError> {
    if body.len() > MAX_STATISTICS_BYTES && body.trim_ascii_start().starts_with(b"{") {
        return Err(create_size_limit_error(
            "the statistics are larger than the limit of 64 KiB",
        ));
    }
    let wire: WireStatistics = decode_json(body)?;
    if wire.counters.0.is_none() && wire.indexers_runtime.is_none() {
        return Err(create_invalid_response_error(
            "the JSON has neither counters nor indexersRuntime",
        ));
    }
    let limit = validate_amount(
        wire.limits
            .0
            .and_then(|limits| limits.max_cumulative_indexer_runtime_seconds),
    );
    let budget = wire
        .indexers_runtime
        .map(|runtime| runtime.to_budget(limit, read_at))
        .transpose()?;

    let mut counters = BTreeMap::new();
    for (key, counter) in wire.counters.0.unwrap_or_default() {
        if let Some(counter) = counter.0.filter(|_| key.len() <= MAX_COUNTER_NAME_BYTES) {
            let resource = to_snake_case(&key);
            let in_bytes = resource.ends_with("size") || resource.ends_with("bytes");
            let usage = validate_amount(counter.usage.0);
            let limit = validate_amount(counter.quota.0);
            counters.insert(
                resource.clone(),
                ResourceCounter {
                    resource,
                    in_bytes,
                    usage,
                    limit,
                },
            );
        }
    }
    let quota = Some(QuotaSupport::from_budget(budget.as_ref()));
    Ok(ServiceStatistics {
        source: StatisticsSource::Statistics,
        quota,
        budget,
        counters: counters.into_values().collect(),
    })
}

fn to_snake_case(key: &str) -> String {
    let mut snake = String::new();
    for c in key.chars() {
        if c.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
