//! Excess usage and its explanation.

use std::sync::Arc;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::{
    CauseKind, CauseScope, ExplainedUsage, Forecast, IndexerAttributes, UsageExplanation,
    compute_forecast,
};
use azure_search_exporter::model::{BaselineBuilder, IndexerDayUsage, UsageHistory};
use azure_search_exporter::simulator::{
    IndexerSpec, SimulatedSchedule, SimulatedService, SimulatorOptions,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE};
use test_support::fixtures::{build_service, time_at_hour};
use test_support::snapshots::take_snapshot;

use super::fixtures::{assert_near, build_document_spec, forecast_service, replicate_spec};

fn build_tenant_spec(name: &str, seconds_per_day: f64) -> IndexerSpec {
    IndexerSpec {
        fixed_seconds: seconds_per_day / 100.0,
        corpus_size: 3_000.0,
        ..build_document_spec(name, HOUR, seconds_per_day)
    }
}

/// At 08:30: three large indexers and ten small ones, which use 70% of the quota.
fn build_fleet() -> SimulatedService {
    let specs = replicate_spec(3, build_tenant_spec("large", 12_000.0))
        .chain(replicate_spec(10, build_tenant_spec("small", 1_300.0)));
    build_service(SimulatorOptions::default(), 8.5, specs)
}

fn edit_small_indexers(service: &mut SimulatedService, edit: fn(&mut IndexerSpec)) {
    for index in 0..10 {
        service.edit_indexer(&format!("small-{index}"), edit);
    }
}

/// An indexer's tenant is its name up to the hyphen. Names that start with `hidden_prefix` are hidden.
fn explain_forecast(forecast: &Forecast, hidden_prefix: &str) -> UsageExplanation {
    let usage = ExplainedUsage {
        indexers: &forecast.indexers,
        unattributed: forecast.unattributed,
        projected_seconds: forecast.projected,
        shortfall_seconds: Some(forecast.projected - DAY).filter(|&seconds| seconds > 0.0),
    };
    usage.explain_excess(|name| {
        (!name.starts_with(hidden_prefix)).then(|| IndexerAttributes {
            tenant: name.split('-').next(),
            skillset: None,
        })
    })
}

#[track_caller]
fn assert_main_cause(service: &mut SimulatedService, kind: CauseKind, subject: &str) {
    service.advance(2.0 * HOUR);
    let explanation = explain_forecast(&forecast_service(service), "none");
    assert_eq!(explanation.causes[0].kind, kind, "{explanation:?}");
    assert!(
        explanation.sentence.as_ref().unwrap().contains(subject),
        "{explanation:?}"
    );
}

#[test]
fn explanation_is_empty_on_ordinary_day() {
    assert_eq!(
        explain_forecast(&forecast_service(&build_fleet()), "none"),
        UsageExplanation::default()
    );
}

#[test]
fn explanation_says_when_usual_demand_does_not_fit() {
    let service = build_service(
        SimulatorOptions::default(),
        8.5,
        replicate_spec(8, build_tenant_spec("large", 12_000.0)),
    );
    let sentence = explain_forecast(&forecast_service(&service), "none")
        .sentence
        .unwrap();
    assert_eq!(
        sentence,
        "No indexer has changed: the usual demand does not fit in the quota."
    );
}

#[test]
fn slowdown_is_attributed_to_small_indexers_not_large_ones() {
    let mut service = build_fleet();
    edit_small_indexers(&mut service, |spec| spec.slowdown = 6.0);
    assert_main_cause(
        &mut service,
        CauseKind::SlowerDocuments,
        "slower processing in 10 indexers of tenant small",
    );
    for indexer in forecast_service(&service).indexers {
        assert_eq!(
            indexer.excess_seconds > 500.0,
            indexer.name.starts_with("small"),
            "{indexer:?}"
        );
        assert_near(
            indexer.usual_seconds + indexer.excess_seconds,
            indexer.projected,
            1e-9,
        );
    }
}

#[test]
fn upload_is_attributed_to_more_documents() {
    let mut service = build_fleet();
    edit_small_indexers(&mut service, |spec| spec.documents_per_day *= 8.0);
    assert_main_cause(
        &mut service,
        CauseKind::MoreDocuments,
        "more documents in 10 indexers",
    );
}

#[test]
fn reset_is_attributed_to_reindex() {
    let mut service = build_fleet();
    service.reset_indexer("small-3");
    assert_main_cause(
        &mut service,
        CauseKind::Reindex,
        "reindexing indexer small-3",
    );
}

#[test]
fn creation_is_attributed_to_new_indexers() {
    let mut service = build_fleet();
    replicate_spec(2, build_tenant_spec("added", 1_300.0))
        .for_each(|spec| service.add_indexer(spec));
    assert_main_cause(
        &mut service,
        CauseKind::NewIndexers,
        "2 new indexers of tenant added",
    );
}

#[test]
fn shorter_interval_is_attributed_to_tighter_schedule() {
    let mut service = build_fleet();
    edit_small_indexers(&mut service, |spec| {
        spec.schedule = Some(SimulatedSchedule::every(10.0 * MINUTE, 0.0))
    });
    assert_main_cause(
        &mut service,
        CauseKind::TighterSchedule,
        "a tighter schedule of 10 indexers",
    );
}

#[test]
fn rejected_runs_are_attributed_to_backlog_on_next_day() {
    let options = SimulatorOptions {
        quota_causes_back_off: false,
        ..SimulatorOptions::with_limit(3.0 * HOUR)
    };
    let mut service = build_service(
        options,
        23.5,
        replicate_spec(10, build_tenant_spec("small", 1_300.0)),
    );
    assert_main_cause(
        &mut service,
        CauseKind::Backlog,
        "the backlog of rejected or failed runs",
    );
}

#[test]
fn explanation_counts_but_never_names_hidden_indexers() {
    let mut service = build_fleet();
    service.reset_indexer("small-3");
    service.advance(HOUR);
    let forecast = forecast_service(&service);
    assert_eq!(
        explain_forecast(&forecast, "none").causes[0].scope,
        Some(CauseScope::Indexer("small-3".into()))
    );
    let explanation = explain_forecast(&forecast, "small");
    assert_eq!(explanation.causes[0].indexer_count, 1);
    assert!(
        !format!("{explanation:?}").contains("small"),
        "{explanation:?}"
    );
}

#[test]
fn baseline_reveals_slowdown_that_is_older_than_run_history() {
    let spec = IndexerSpec {
        slowdown: 3.0,
        ..build_document_spec("tenant", HOUR, 2_400.0)
    };
    let service = build_service(SimulatorOptions::default(), 8.5, [spec]);
    let mut builder = BaselineBuilder::new(time_at_hour(0.0));
    for age in 1..=28 {
        let usage = IndexerDayUsage {
            used_seconds: 2_448.0,
            run_count: 24.0,
            item_count: 2_400.0,
        };
        builder.add_day(
            time_at_hour(-24.0 * f64::from(age)),
            [("tenant".into(), usage)],
            0.0,
        );
    }
    let history = UsageHistory {
        indexer_baselines: Arc::new(builder.build()),
        ..UsageHistory::default()
    };
    let forecast = compute_forecast(
        &take_snapshot(&service),
        &history,
        service.now(),
        DEFAULT_RISK_THRESHOLD,
    )
    .unwrap();
    assert_near(forecast.indexers[0].usual_seconds, 2_448.0, 0.001);
    assert_eq!(forecast.indexers[0].cause, Some(CauseKind::SlowerDocuments));
    assert_eq!(forecast_service(&service).indexers[0].excess_seconds, 0.0);
}
