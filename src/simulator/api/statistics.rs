//! `GET /servicestats`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{RequestContext, serialize_runtime};
use crate::simulator::{SimulatedService, Tier};

impl SimulatedService {
    /// Returns the API name, usage and quota of each resource counter.
    pub fn get_counters(&self) -> [(&'static str, u64, Option<u64>); 9] {
        let specs = || self.indexers().map(|indexer| indexer.spec());
        let count = self.indexers().len() as u64;
        let document_count = specs().map(|spec| spec.corpus_size).sum::<f64>() as u64;
        let skillset_count = specs()
            .filter_map(|spec| spec.skillset.as_ref())
            .collect::<BTreeSet<_>>()
            .len() as u64;
        // A fleet that exceeds its tier's object quota gets a higher one, so that usage is below it.
        let object_quota = match self.options().tier {
            Tier::Serverless(_) if count <= 30 => 30,
            Tier::NoQuota if count <= 200 => 200,
            _ => 3_000,
        };
        [
            ("aliasesCount", 0, Some(2 * object_quota)),
            ("dataSourcesCount", count, Some(object_quota)),
            ("documentCount", document_count, None),
            ("indexersCount", count, Some(object_quota)),
            ("indexesCount", count, Some(object_quota)),
            ("skillsetCount", skillset_count, Some(object_quota)),
            ("storageSize", document_count * 24_000, Some(1 << 40)),
            ("synonymMaps", 0, Some(20)),
            ("vectorIndexSize", document_count * 6_200, Some(300 << 30)),
        ]
    }
}

pub(super) fn build_statistics(context: &RequestContext) -> Value {
    let service = context.service;
    let counters = service
        .get_counters()
        .map(|(name, usage, quota)| (name, json!({"usage": usage, "quota": quota})));
    let mut body = json!({
        "@odata.context": context.format_odata_context("Microsoft.Azure.Search.ServiceStatistics"),
        "counters": Value::from_iter(counters),
        "limits": {
            "maxStoragePerIndex": 100_u64 << 30,
            "maxFieldsPerIndex": 1_000,
            "maxFieldNestingDepthPerIndex": 10,
            "maxComplexCollectionFieldsPerIndex": 40,
            "maxComplexObjectsInCollectionsPerDocument": 3_000,
        },
    });
    if context.includes_runtime() {
        let limit = service
            .options()
            .tier
            .limit()
            .map(|limit| limit.round() as i64);
        body["indexersRuntime"] = serialize_runtime(service.get_runtime());
        body["limits"]["maxCumulativeIndexerRuntimeSeconds"] = json!(limit);
    }
    body
}
