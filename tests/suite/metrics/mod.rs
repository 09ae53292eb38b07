mod alerting;
mod exposition;
mod metric_invariants;
mod pitfalls;
