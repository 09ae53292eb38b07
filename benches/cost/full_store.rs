//! Builds a store with the default retention's worth of history.

use std::path::Path;

use rusqlite::Connection;
use test_support::history::fill_store;

use crate::harness::SimulatedFleet;

const STORED_DAY_COUNT: u32 = 400;
/// Earlier days hold only totals, which are copied, because saving them one by one takes minutes.
const SAVED_DAY_COUNT: u32 = 42;
const DAY_MILLIS: i64 = 86_400_000;

pub async fn create_full_store(path: &Path, fleet: &SimulatedFleet) {
    let endpoints: Vec<_> = fleet
        .servers
        .iter()
        .map(|server| server.endpoint())
        .collect();
    let services: Vec<_> = (fleet.simulators.iter())
        .map(|simulator| simulator.with_service(|service| service.clone()))
        .collect();
    let sources: Vec<_> = endpoints
        .iter()
        .map(String::as_str)
        .zip(&services)
        .collect();
    fill_store(path.parent().unwrap(), &sources, SAVED_DAY_COUNT).await;

    let mut connection = Connection::open(path).unwrap();
    let transaction = connection.transaction().unwrap();
    for table in ["daily_usage", "service_days", "service_hours"] {
        let mut sql = format!(
            "CREATE TEMP TABLE oldest AS SELECT * FROM {table} WHERE day = (SELECT min(day) FROM {table});"
        );
        for _ in SAVED_DAY_COUNT..STORED_DAY_COUNT {
            sql += &format!(
                "UPDATE oldest SET day = day - {DAY_MILLIS}; INSERT INTO {table} SELECT * FROM oldest;"
            );
        }
        transaction
            .execute_batch(&(sql + "DROP TABLE oldest;"))
            .unwrap();
    }
    transaction.commit().unwrap();
}
