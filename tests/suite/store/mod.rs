mod accuracy;
mod faults;
mod fixture;
mod persistence;
mod processes;
mod usage;

/// Only a key in the store. No request is sent to it.
const ENDPOINT: &str = "http://127.0.0.1:9";
