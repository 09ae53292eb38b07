//! Which tenants to move between services so that each fits its quota.

use serde::Serialize;

use super::load::{LoadSummary, ServiceLoad, TenantLoad};
use crate::plan::json::serialize_rounded;

#[derive(Debug, Serialize)]
pub struct RebalanceScenario {
    /// Whether every service fits after `moves`.
    pub fits: bool,
    /// The demand of the heaviest days that no service has room for.
    #[serde(serialize_with = "serialize_rounded")]
    pub shortfall_seconds: f64,
    pub moves: Vec<TenantMove>,
    pub services: Vec<ServiceBalance>,
}

#[derive(Debug, Serialize)]
pub struct TenantMove {
    pub tenant: String,
    pub from: String,
    pub to: String,
    /// On the heaviest day.
    #[serde(serialize_with = "serialize_rounded")]
    pub seconds_per_day: f64,
}

/// One service's heaviest day, before and after the moves.
#[derive(Debug, Serialize)]
pub struct ServiceBalance {
    pub name: String,
    #[serde(flatten)]
    pub load: LoadSummary,
    #[serde(serialize_with = "serialize_rounded")]
    pub exhaustion_probability: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub planned_seconds: f64,
    #[serde(serialize_with = "serialize_rounded")]
    pub planned_exhaustion_probability: f64,
}

/// What a service can still take, after the moves so far.
struct SpareCapacity {
    /// Negative while the service is overloaded.
    seconds: f64,
    indexer_count: usize,
    added_seconds: f64,
}

impl SpareCapacity {
    fn accepts_tenant(&self, tenant: &TenantLoad) -> bool {
        tenant.seconds <= self.seconds && tenant.indexer_count <= self.indexer_count
    }

    fn add_seconds(&mut self, seconds: f64) {
        self.seconds -= seconds;
        self.added_seconds += seconds;
    }
}

/// `loads` pairs each service's name with its load.
pub fn evaluate_rebalance(loads: &[(String, ServiceLoad)]) -> RebalanceScenario {
    let mut capacities: Vec<_> = loads
        .iter()
        .map(|(_, load)| SpareCapacity {
            seconds: load.compute_spare_seconds(),
            indexer_count: load.free_indexer_count.unwrap_or(usize::MAX),
            added_seconds: 0.0,
        })
        .collect();
    // The most overloaded service has the largest tenants to place, so it chooses first.
    let mut source_indexes: Vec<_> = (0..loads.len()).collect();
    source_indexes.sort_by(|&a, &b| capacities[a].seconds.total_cmp(&capacities[b].seconds));

    let mut moves = Vec::new();
    for source_index in source_indexes {
        let (source_name, load) = &loads[source_index];
        let mut candidates: Vec<_> = load.tenants.iter().collect();
        while capacities[source_index].seconds < 0.0 {
            // Spare capacity only shrinks, so a tenant that fits nowhere now never will.
            candidates.retain(|tenant| find_target(&capacities, source_index, tenant).is_some());
            let Some(tenant) = take_next_tenant(&mut candidates, -capacities[source_index].seconds)
            else {
                break;
            };
            let target_index = find_target(&capacities, source_index, tenant)
                .expect("every candidate has a target");
            capacities[source_index].add_seconds(-tenant.seconds);
            capacities[target_index].add_seconds(tenant.seconds);
            capacities[target_index].indexer_count -= tenant.indexer_count;
            moves.push(TenantMove {
                tenant: tenant.name.clone(),
                from: source_name.clone(),
                to: loads[target_index].0.clone(),
                seconds_per_day: tenant.seconds,
            });
        }
    }

    let shortfall_seconds = capacities
        .iter()
        .fold(0.0, |sum, capacity| sum + (-capacity.seconds).max(0.0));
    let services = loads
        .iter()
        .zip(&capacities)
        .map(|((name, load), capacity)| ServiceBalance {
            name: name.clone(),
            load: load.summary.clone(),
            exhaustion_probability: load.compute_probability(0.0, 0.0),
            planned_seconds: load.summary.heaviest_day_seconds + capacity.added_seconds,
            planned_exhaustion_probability: load.compute_probability(capacity.added_seconds, 0.0),
        });
    RebalanceScenario {
        fits: shortfall_seconds == 0.0,
        shortfall_seconds,
        moves,
        services: services.collect(),
    }
}

/// Takes the smallest tenant that covers `excess_seconds` alone, or else the largest, which gives
/// the fewest moves. `candidates` is sorted by descending cost.
fn take_next_tenant<'a>(
    candidates: &mut Vec<&'a TenantLoad>,
    excess_seconds: f64,
) -> Option<&'a TenantLoad> {
    let sufficient_count = candidates.partition_point(|tenant| tenant.seconds >= excess_seconds);
    (!candidates.is_empty()).then(|| candidates.remove(sufficient_count.saturating_sub(1)))
}

/// Returns the index of the service with the most spare seconds among those that accept `tenant`.
fn find_target(
    capacities: &[SpareCapacity],
    source_index: usize,
    tenant: &TenantLoad,
) -> Option<usize> {
    (0..capacities.len())
        .filter(|&index| index != source_index && capacities[index].accepts_tenant(tenant))
        .max_by(|&a, &b| capacities[a].seconds.total_cmp(&capacities[b].seconds))
}
