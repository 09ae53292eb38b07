mod ledger;
mod routes;
mod small_fleet;
