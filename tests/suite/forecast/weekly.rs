//! The forecast learns a service's week from its history.

use std::sync::Arc;

use azure_search_exporter::config::DEFAULT_RISK_THRESHOLD;
use azure_search_exporter::forecast::{Forecast, RiskLevel, compute_forecast, estimate_week};
use azure_search_exporter::model::{
    Budget, ServiceStatistics, Snapshot, StatisticsSource, UsageHistory, UsagePrediction, Window,
};
use azure_search_exporter::service::ServiceState;
use azure_search_exporter::simulator::{
    IndexerSpec, LoadProfile, SimulatedSchedule, SimulatedService, SimulatorOptions,
    sample_lognormal,
};
use azure_search_exporter::time::{DAY, HOUR, MINUTE, Time};
use fastrand::Rng;
use test_support::snapshots::{read_budget, take_snapshot};
use test_support::traces::Trace;

/// Day 0 is a Monday, and so is this one.
const FIFTH_MONDAY: usize = 28;

fn compute_time(day: usize, hour: f64) -> Time {
    Trace::start() + (day as f64 * DAY + hour * HOUR)
}

/// The share of the quota that an office uses in an hour: 0.84 on a weekday, 0.24 at the weekend.
fn compute_office_usage(day: usize, hour: usize) -> f64 {
    if day % 7 < 5 && (8..18).contains(&hour) {
        0.07
    } else {
        0.01
    }
}

/// A service of which only the totals are read.
struct TotalsFixture {
    history: UsageHistory,
    budget: Budget,
}

impl TotalsFixture {
    /// Records every quarter of an hour up to `end_hour` of `end_day`. `compute_demand` returns the
    /// share of the quota for a day and an hour.
    fn new(
        end_day: usize,
        end_hour: f64,
        mut compute_demand: impl FnMut(usize, f64) -> f64,
    ) -> Self {
        let mut history = UsageHistory::default();
        for day in 0..=end_day {
            let start = compute_time(day, 0.0);
            let mut used = 0.0;
            for quarter in 0..96 {
                let hour = f64::from(quarter) / 4.0;
                if day == end_day && hour > end_hour {
                    break;
                }
                history.record_budget(Budget {
                    window: Window {
                        start,
                        end: start + DAY,
                    },
                    used: Some(used),
                    remaining: Some(DAY - used),
                    limit: Some(DAY),
                    read_at: compute_time(day, hour),
                });
                used = (used + compute_demand(day, hour) * DAY / 4.0).min(DAY);
            }
        }
        let budget = history.last_reading.unwrap();
        Self { history, budget }
    }

    fn from_office(end_day: usize, end_hour: f64) -> Self {
        Self::new(end_day, end_hour, |day, hour| {
            compute_office_usage(day, hour as usize)
        })
    }

    fn compute_optional_forecast(&self, risk_threshold: f64) -> Option<Forecast> {
        let snapshot = Snapshot {
            statistics: Some(ServiceStatistics {
                source: StatisticsSource::Statistics,
                ..ServiceStatistics::from_status(Some(self.budget))
            }),
            ..Snapshot::default()
        };
        compute_forecast(
            &snapshot,
            &self.history,
            self.budget.read_at,
            risk_threshold,
        )
    }

    fn compute_forecast(&self) -> Forecast {
        self.compute_optional_forecast(DEFAULT_RISK_THRESHOLD)
            .unwrap()
    }
}

#[track_caller]
fn assert_share(seconds: f64, expected: f64, tolerance: f64) {
    let share = seconds / DAY;
    assert!(
        (share - expected).abs() <= tolerance,
        "{share} is not {expected} ± {tolerance}"
    );
}

fn get_level(forecast: &Forecast) -> RiskLevel {
    forecast.risk.unwrap().level
}

#[test]
fn profile_separates_weekdays_from_weekend() {
    for (day, hour, expected) in [(28, 0.5, 0.84), (28, 10.5, 0.84), (33, 0.5, 0.24)] {
        let forecast = TotalsFixture::from_office(day, hour).compute_forecast();
        assert_share(forecast.projected, expected, 0.01);
        assert_share(forecast.usual_curve[24].1, expected, 0.01);
        assert_eq!(
            (forecast.history_days, get_level(&forecast)),
            (day, RiskLevel::OnTrack)
        );
        assert_eq!(
            forecast.curve.last(),
            Some(&(forecast.window.end, forecast.projected))
        );
    }
}

#[test]
fn profile_learns_weekend_on_friday_and_saturday() {
    for (day, expected) in [(32, 0.24), (34, 0.84)] {
        let fixture = TotalsFixture::new(day, 0.5, |day, hour| {
            compute_office_usage(day + 1, hour as usize)
        });
        assert_share(fixture.compute_forecast().projected, expected, 0.02);
    }
}

#[test]
fn profile_knows_when_in_the_hour_usage_occurs() {
    let compute_demand = |_, hour: f64| if hour.fract() == 0.0 { 0.12 } else { 0.0 };
    let forecast = TotalsFixture::new(FIFTH_MONDAY, 12.25, compute_demand).compute_forecast();
    // An even hour would leave 0.0225 more. The last hour is extrapolated from three quarters.
    assert_share(forecast.projected, 0.73, 0.005);
}

#[test]
fn level_detects_holiday_within_three_hours() {
    let fixture = TotalsFixture::new(FIFTH_MONDAY, 11.0, |day, hour| match day {
        FIFTH_MONDAY => 0.01,
        _ => compute_office_usage(day, hour as usize),
    });
    assert_share(fixture.compute_forecast().projected, 0.24, 0.15);
}

#[test]
fn profile_ignores_holiday_on_next_day() {
    let fixture = TotalsFixture::new(FIFTH_MONDAY + 1, 7.0, |day, hour| match day {
        FIFTH_MONDAY => 0.01,
        _ => compute_office_usage(day, hour as usize),
    });
    assert_share(fixture.compute_forecast().projected, 0.84, 0.08);
}

#[test]
fn sustained_growth_is_never_on_track() {
    for hour in [4.0, 8.0, 12.0, 16.0] {
        let fixture = TotalsFixture::new(FIFTH_MONDAY, hour, |day, _| {
            if day < FIFTH_MONDAY { 0.023 } else { 0.05 }
        });
        // The quota runs out at 20:00. Early in the day the growth may still be a burst.
        let expected = if hour < 12.0 {
            RiskLevel::Tight
        } else {
            RiskLevel::AtRisk
        };
        assert!(
            get_level(&fixture.compute_forecast()) >= expected,
            "at {hour}"
        );
    }
}

/// A day that needs 1.2 quotas, and exhausts one at 17:20.
fn compute_overloaded_usage(hour: f64) -> f64 {
    if hour < 12.0 { 0.07 } else { 0.03 }
}

#[test]
fn exhausted_hours_do_not_count_as_idle() {
    let fixture = TotalsFixture::new(FIFTH_MONDAY, 0.5, |day, hour| match day % 7 {
        0 => compute_overloaded_usage(hour),
        _ => 0.03,
    });
    let forecast = fixture.compute_forecast();
    assert_share(forecast.projected, 1.2, 0.04);
    assert_eq!(get_level(&forecast), RiskLevel::AtRisk);
    let exhaustion = forecast.risk.unwrap().exhaustion.unwrap();
    assert!(
        (exhaustion - compute_time(FIFTH_MONDAY, 17.33)).abs() < HOUR,
        "{exhaustion}"
    );
}

#[test]
fn rejected_demand_is_added_to_next_day() {
    let fixture = TotalsFixture::new(FIFTH_MONDAY + 1, 0.0, |day, hour| match day {
        FIFTH_MONDAY => compute_overloaded_usage(hour),
        _ => 0.03,
    });
    // Three quarters of the 0.2 that was rejected.
    assert_share(fixture.compute_forecast().projected, 0.72 + 0.15, 0.05);
}

#[test]
fn totals_need_one_week_of_history() {
    let has_forecast = |day| {
        TotalsFixture::from_office(day, 9.0)
            .compute_optional_forecast(0.5)
            .is_some()
    };
    assert_eq!([has_forecast(6), has_forecast(7)], [false, true]);
}

#[test]
fn unknown_usage_gives_risk_without_total() {
    let mut fixture = TotalsFixture::from_office(FIFTH_MONDAY, 9.0);
    fixture.budget.used = None;
    fixture.budget.limit = None;
    fixture.budget.remaining = Some(0.3 * DAY);
    let forecast = fixture.compute_forecast();
    assert_eq!(
        (forecast.has_total, get_level(&forecast)),
        (false, RiskLevel::AtRisk)
    );
}

/// Each day has its own level, with a lognormal `sigma`.
fn build_noisy_fixture(seed: u64, sigma: f64) -> TotalsFixture {
    TotalsFixture::new(FIFTH_MONDAY, 0.0, |day, _| {
        let mut rng = Rng::with_seed(1_000 * seed + day as u64);
        0.025 * sample_lognormal(&mut rng, sigma)
    })
}

#[test]
fn interval_follows_past_errors() {
    let measure_width = |sigma| {
        let forecast = build_noisy_fixture(1, sigma).compute_forecast();
        (forecast.projected_high - forecast.projected_low) / DAY
    };
    // 2.56 standard deviations of a day of 0.6 are 0.03 and 0.31.
    let widths = [measure_width(0.02), measure_width(0.2)];
    assert!(
        (0.02..0.08).contains(&widths[0]) && (0.2..0.5).contains(&widths[1]),
        "{widths:?}"
    );
}

#[test]
fn hysteresis_keeps_warning_until_probability_is_low() {
    let mut fixture = build_noisy_fixture(1, 0.2);
    let forecast = fixture.compute_forecast();
    let mut levels = Vec::new();
    for probability in [0.05, 0.5, 0.7, 0.5, 0.3, 0.2, 0.5] {
        fixture.budget.remaining = Some(forecast.compute_pending_quantile(1.0 - probability));
        let forecast = fixture.compute_optional_forecast(0.65).unwrap();
        fixture.history.record_prediction(
            forecast.window,
            forecast.computed_at,
            forecast.to_prediction(),
        );
        levels.push(get_level(&forecast));
    }
    use RiskLevel::{AtRisk, OnTrack, Tight};
    assert_eq!(
        levels,
        [OnTrack, Tight, AtRisk, AtRisk, AtRisk, Tight, Tight]
    );
}

#[test]
fn week_estimate_starts_with_current_day() {
    let history = TotalsFixture::from_office(32, 9.0).history;
    let week = estimate_week(&history, compute_time(32, 0.0)).unwrap();
    for (seconds, expected) in week
        .day_seconds
        .into_iter()
        .zip([0.84, 0.24, 0.24, 0.84, 0.84, 0.84, 0.84])
    {
        assert_share(seconds, expected, 0.01);
    }
}

#[test]
fn forecast_is_ordered_and_finite_for_random_histories() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let scale = [0.0, 1e-5, 0.02, 0.3][rng.usize(..4)];
        let end_day = rng.usize(14..60);
        let end_hour = 24.0 * rng.f64();
        let mut fixture = TotalsFixture::new(end_day, end_hour, |_, _| {
            scale * sample_lognormal(&mut rng, 2.0)
        });
        fixture
            .history
            .days
            .retain(|day| day.start == fixture.budget.window.start || rng.f64() < 0.8);
        let Some(forecast) = fixture.compute_optional_forecast(0.5) else {
            assert!(fixture.budget.is_exhausted(), "seed {seed}");
            continue;
        };
        let totals = [
            fixture.budget.used.unwrap(),
            forecast.projected_low,
            forecast.projected,
            forecast.projected_high,
        ];
        assert!(
            totals.is_sorted() && totals[3].is_finite(),
            "seed {seed}: {totals:?}"
        );
        let is_ordered = forecast
            .curve
            .array_windows()
            .all(|[a, b]| a.0 < b.0 && a.1 <= b.1);
        assert!(is_ordered, "seed {seed}: {:?}", forecast.curve);
        assert!(
            (0.0..=1.0).contains(&forecast.risk.unwrap().probability),
            "seed {seed}"
        );
    }
}

/// Ten indexers with an office's week, observed for two weeks and until 07:00 on Monday. The
/// schedule model's past projections are `schedule_factor` times the truth.
fn observe_office_fleet(schedule_factor: f64) -> (SimulatedService, ServiceState) {
    let week: Vec<_> = (0..7 * 24)
        .map(|hour| compute_office_usage(hour / 24, hour % 24))
        .collect();
    let specs = (0..10).map(|index| IndexerSpec {
        schedule: Some(SimulatedSchedule::every(
            20.0 * MINUTE,
            f64::from(index) * 2.0 * MINUTE,
        )),
        documents_per_day: week.iter().sum::<f64>() * DAY / 7.0 / 10.0,
        seconds_per_document: 1.0,
        duration_sigma: 0.1,
        load_profile: LoadProfile::from_series(Trace::start(), &week),
        corpus_size: 7_000.0,
        ..IndexerSpec::manual(&format!("tenant-{index}"), 1.0)
    });
    let mut service = SimulatedService::new(SimulatorOptions::default(), 1, Trace::start(), specs);
    let mut history = UsageHistory::default();
    while service.now() < compute_time(14, 7.0) {
        let budget = read_budget(&service);
        history.record_budget(budget);
        let hour = ((service.now() - Trace::start()) / HOUR) as usize % week.len();
        let remaining_share: f64 = week[hour..(hour / 24 + 1) * 24].iter().sum();
        let prediction = UsagePrediction {
            schedule_seconds: Some(schedule_factor * remaining_share * DAY),
            is_at_risk: false,
        };
        history.record_prediction(budget.window, service.now(), prediction);
        service.advance(HOUR);
    }
    let state = ServiceState {
        history: Arc::new(history),
        ..ServiceState::default()
    };
    (service, state)
}

fn renew_forecast(service: &SimulatedService, state: &mut ServiceState) -> Forecast {
    state.snapshot = take_snapshot(service);
    state.renew_forecast(service.now(), DEFAULT_RISK_THRESHOLD);
    state.get_forecast(service.now()).unwrap().clone()
}

#[test]
fn blend_follows_profile_where_schedules_erred() {
    let (service, mut state) = observe_office_fleet(0.5);
    let forecast = renew_forecast(&service, &mut state);
    assert_share(forecast.projected, 0.85, 0.03);
    let indexer_sum: f64 = forecast
        .indexers
        .iter()
        .map(|indexer| indexer.projected)
        .sum();
    assert_share(
        indexer_sum + forecast.unattributed.projected_seconds,
        forecast.projected / DAY,
        0.002,
    );
    // Its own runs show only the weekend and the night.
    assert!(forecast.schedule_seconds.unwrap() < 0.6 * DAY);
}

#[test]
fn blend_follows_schedules_where_profile_erred() {
    let (service, mut state) = observe_office_fleet(1.0);
    // The days alternate between two levels, which the schedule model predicted.
    for (index, day) in Arc::make_mut(&mut state.history).days[..14]
        .iter_mut()
        .enumerate()
    {
        let factor = if index % 2 == 0 { 0.3 } else { 1.7 };
        for hour in &mut Arc::make_mut(day).hours {
            hour.used_seconds *= factor;
            hour.schedule_projection = hour.schedule_projection.map(|seconds| factor * seconds);
        }
    }
    let forecast = renew_forecast(&service, &mut state);
    assert_share(
        forecast.compute_pending_quantile(0.5),
        forecast.schedule_seconds.unwrap() / DAY,
        0.03,
    );
}

#[test]
fn reindex_is_added_to_profile() {
    let (mut service, mut state) = observe_office_fleet(0.5);
    let before = renew_forecast(&service, &mut state.clone());
    for name in ["tenant-0", "tenant-1", "tenant-2"] {
        service.reset_indexer(name);
    }
    let after = renew_forecast(&service, &mut state);
    assert!(
        after.projected > before.projected + HOUR,
        "{} to {}",
        before.projected,
        after.projected
    );
}

#[test]
fn disabled_indexers_are_subtracted_from_profile() {
    let (mut service, mut state) = observe_office_fleet(0.5);
    let before = renew_forecast(&service, &mut state);
    for index in 0..10 {
        service.set_disabled(&format!("tenant-{index}"), true);
    }
    service.advance(10.0 * MINUTE);
    let after = renew_forecast(&service, &mut state);
    let pending = [&before, &after].map(|forecast| forecast.compute_pending_quantile(0.5));
    assert!(pending[1] < 0.25 * pending[0], "{pending:?}");
}

#[test]
fn sudden_surge_overrides_profile_that_was_more_accurate() {
    // Half the quota on every day, which the schedule model has always put 10% too low.
    let specs = (0..10)
        .map(|index| IndexerSpec::scheduled(&format!("tenant-{index}"), 20.0 * MINUTE, 60.0));
    let mut service = SimulatedService::new(SimulatorOptions::default(), 1, Trace::start(), specs);
    let mut history = UsageHistory::default();
    while service.now() < compute_time(14, 13.5) {
        if service.now() == compute_time(14, 12.0) {
            service.set_slowdown(5.0, |_| true);
        }
        let budget = read_budget(&service);
        history.record_budget(budget);
        let prediction = UsagePrediction {
            schedule_seconds: Some(0.45 * (budget.window.end - service.now())),
            is_at_risk: false,
        };
        history.record_prediction(budget.window, service.now(), prediction);
        service.advance(30.0 * MINUTE);
    }
    let mut state = ServiceState {
        history: Arc::new(history),
        ..ServiceState::default()
    };
    let forecast = renew_forecast(&service, &mut state);

    // The day's demand is 36 hours.
    assert!(forecast.projected > 30.0 * HOUR, "{}", forecast.projected);
    assert_eq!(forecast.risk.unwrap().level, RiskLevel::AtRisk);
}
