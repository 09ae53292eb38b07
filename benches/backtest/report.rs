//! Prints the scores.

use crate::recipes::RECIPE_NAMES;
use crate::score::{
    FORECAST_METHOD, SAFE_SHARE, compute_calibration, compute_coverage, compute_false_alarm_rate,
    compute_foreseeable_warning_rate, compute_max_calibration_error, compute_mean_error,
    compute_warning_rate, count_missing_forecasts, find_best_recipe,
};
use crate::trial::Trial;

const HEADINGS: &str = "   error          warned  if foreseeable    false alarms";

#[derive(strum::Display)]
pub enum TargetResult {
    #[strum(to_string = "met")]
    Met,
    #[strum(to_string = "MISSED")]
    Missed,
}

impl From<bool> for TargetResult {
    fn from(is_met: bool) -> Self {
        if is_met { Self::Met } else { Self::Missed }
    }
}

/// The scores that the forecast should reach on one workload.
pub struct Targets {
    /// The `method` whose error is the baseline. `None` selects the best recipe.
    pub baseline_method: Option<usize>,
    pub max_error_ratio: f64,
    /// Of the foreseeable exhaustion days.
    pub min_warning_rate: f64,
    pub max_false_alarm_rate: f64,
}

fn format_percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

fn format_scores(trials: &[Trial], method: usize) -> String {
    format!(
        "{:>8}{:>16}{:>16}{:>16}",
        format_percent(compute_mean_error(trials, method)),
        compute_warning_rate(trials, method),
        compute_foreseeable_warning_rate(trials, method),
        compute_false_alarm_rate(trials, method)
    )
}

pub fn print_heading(title: &str) {
    println!(
        "\n{title}\n{:32}{HEADINGS}  best recipe  coverage  calibration  missing",
        ""
    );
}

/// Prints the scores of the forecast on one line.
pub fn print_forecast_row(name: &str, trials: &[Trial]) {
    let recipe_error =
        find_best_recipe(trials).and_then(|method| compute_mean_error(trials, method));
    println!(
        "  {name:30}{}{:>13}{:>10}{:>13.1}{:>9}",
        format_scores(trials, FORECAST_METHOD),
        format_percent(recipe_error),
        format_percent(compute_coverage(trials)),
        100.0 * compute_max_calibration_error(&compute_calibration(trials)),
        count_missing_forecasts(trials)
    );
}

/// Prints the scores of each recipe that has enough history.
pub fn print_recipe_rows(trials: &[Trial]) {
    for (method, name) in (1..).zip(RECIPE_NAMES) {
        let mut checkpoints = trials.iter().flat_map(|trial| &trial.checkpoints);
        let has_output = checkpoints.any(|checkpoint| {
            let prediction = checkpoint.predictions[method];
            prediction.total.is_some() || prediction.is_warning
        });
        if has_output {
            println!("  {name:30}{}", format_scores(trials, method));
        }
    }
}

pub fn print_targets(name: &str, trials: &[Trial], targets: &Targets) {
    let baseline = targets.baseline_method.or_else(|| find_best_recipe(trials));
    let errors = baseline
        .and_then(|method| compute_mean_error(trials, method))
        .zip(compute_mean_error(trials, FORECAST_METHOD));
    let error_ratio = errors.map_or(f64::NAN, |(baseline, forecast)| forecast / baseline);
    let warning_rate = compute_foreseeable_warning_rate(trials, FORECAST_METHOD).share();
    let false_alarm_rate = compute_false_alarm_rate(trials, FORECAST_METHOD).share();
    let coverage = compute_coverage(trials).unwrap_or(0.0);
    println!(
        "  {name}: error ratio {error_ratio:.2} <= {} {}; warned {:.1}% >= {:.0}% {}; \
         false alarms {:.1}% <= {:.0}% {}; coverage {:.1}% in 75..85% {}",
        targets.max_error_ratio,
        TargetResult::from(error_ratio <= targets.max_error_ratio),
        100.0 * warning_rate,
        100.0 * targets.min_warning_rate,
        TargetResult::from(warning_rate >= targets.min_warning_rate),
        100.0 * false_alarm_rate,
        100.0 * targets.max_false_alarm_rate,
        TargetResult::from(false_alarm_rate <= targets.max_false_alarm_rate),
        100.0 * coverage,
        TargetResult::from((0.75..=0.85).contains(&coverage)),
    );
}

/// A quiet day has no incident and ends below [`SAFE_SHARE`].
pub fn print_billed_minutes(trials: &[Trial]) {
    let quiet = trials
        .iter()
        .filter(|trial| trial.incident_times.is_empty() && trial.total < SAFE_SHARE);
    print_billed_minutes_row("quiet days", quiet, 144);
    print_billed_minutes_row("all days", trials.iter(), 288);
}

fn print_billed_minutes_row<'a>(label: &str, trials: impl Iterator<Item = &'a Trial>, target: u64) {
    let mut minutes: Vec<_> = trials.map(|trial| trial.billed_minutes).collect();
    minutes.sort_unstable();
    let Some(&maximum) = minutes.last() else {
        return;
    };
    println!(
        "  billed minutes on {} {label}, at most {target}: median {}, highest {maximum}, {}",
        minutes.len(),
        minutes[minutes.len() / 2],
        TargetResult::from(maximum <= target)
    );
}
