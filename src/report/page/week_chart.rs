//! The bar chart of daily usage over recent weeks.

use maud::{Html, html};
use strum::IntoStaticStr;

use super::scale::{RuntimeScale, format_percent};
use crate::format::{format_count, format_time_of_day};
use crate::model::UsageDay;
use crate::report::labels::format_runtime;
use crate::service::ServiceView;
use crate::time::{DAY, Time};

/// Four weeks before today.
const PAST_DAY_COUNT: usize = 28;
/// The fraction of a day's width that its bar fills.
const BAR_WIDTH: f64 = 0.72;

#[derive(Clone, Copy, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum DayKind {
    Complete,
    /// The end of the day was not observed, so its usage is a lower bound.
    Partial,
    Exhausted,
    Unobserved,
}

struct DayBar {
    start: Time,
    kind: DayKind,
    seconds: f64,
    exhausted_at: Option<Time>,
}

impl DayBar {
    fn new(start: Time, day: Option<&UsageDay>) -> Self {
        let Some(day) = day else {
            return Self {
                start,
                kind: DayKind::Unobserved,
                seconds: 0.0,
                exhausted_at: None,
            };
        };
        let is_end_observed = day
            .hours
            .last()
            .is_some_and(|hour| hour.observed_seconds > 0.0);
        let kind = match (day.exhausted_at, day.used_seconds) {
            (Some(_), _) => DayKind::Exhausted,
            (None, Some(_)) if is_end_observed => DayKind::Complete,
            _ => DayKind::Partial,
        };
        let observed_usage = || day.hours.iter().map(|hour| hour.used_seconds).sum();
        Self {
            start,
            kind,
            seconds: day.used_seconds.unwrap_or_else(observed_usage).into(),
            exhausted_at: day.exhausted_at,
        }
    }

    fn format_tooltip(&self) -> String {
        let date = self.start.to_timestamp().strftime("%a %-d %b");
        let usage = format_runtime(self.seconds);
        match (self.exhausted_at, self.kind) {
            (Some(time), _) => format!("{date}: ran out by {}", format_time_of_day(time)),
            (_, DayKind::Unobserved) => format!("{date}: not observed"),
            (_, DayKind::Partial) => format!("{date}: at least {usage}"),
            _ => format!("{date}: {usage}"),
        }
    }
}

/// `None` until the history has a day before today.
pub fn render_week_chart(view: &ServiceView) -> Option<Html> {
    let today = view
        .budget
        .map_or(view.now.floor(DAY), |budget| budget.window.start);
    let bars: Vec<_> = (0..=PAST_DAY_COUNT)
        .rev()
        .map(|age| today - age as f64 * DAY)
        .map(|start| DayBar::new(start, view.state.history.find_day(start)))
        .collect();
    let count_days = |kind| bars.iter().filter(|bar| bar.kind == kind).count();
    bars[..PAST_DAY_COUNT]
        .iter()
        .find(|bar| bar.kind != DayKind::Unobserved)?;
    let limit = view.budget.and_then(|budget| budget.estimate_limit());
    let scale = RuntimeScale::new(
        bars.iter()
            .map(|bar| bar.seconds)
            .fold(limit.unwrap_or(0.0), f64::max),
    );
    let exhausted_count = count_days(DayKind::Exhausted);
    let exhausted_label = format!("Ran out on {}", format_count(exhausted_count, "day"));
    let description = format!(
        "Runtime per day over four weeks. {exhausted_label}. {} not observed.",
        format_count(count_days(DayKind::Unobserved), "day")
    );
    Some(html! {
        figure.chart.weeks {
            svg role="img" aria-label=(description) {
                (scale.render_grid(3))
                @for (index, bar) in bars.iter().enumerate() { (render_day(bar, index, scale)) }
                @if let Some(y) = limit.map(|limit| format_percent(scale.scale_y(limit))) {
                    line.limit x1="0" x2="100%" y1=(y) y2=(y) {}
                }
            }
            figcaption {
                ul.legend {
                    li.complete { "Runtime per day" }
                    @if exhausted_count > 0 { li.exhausted { (exhausted_label) } }
                    @if count_days(DayKind::Partial) > 0 { li.partial { "Incomplete" } }
                    @if count_days(DayKind::Unobserved) > 0 { li.unobserved { "Not observed" } }
                }
            }
        }
    })
}

fn render_day(bar: &DayBar, index: usize, scale: RuntimeScale) -> Html {
    let slot_width = 1.0 / (PAST_DAY_COUNT + 1) as f64;
    let center = (index as f64 + 0.5) * slot_width;
    let top = if bar.kind == DayKind::Unobserved {
        0.0
    } else {
        scale.scale_y(bar.seconds)
    };
    html! {
        rect.(<&str>::from(bar.kind))
            x=(format_percent(center - BAR_WIDTH * slot_width / 2.0))
            width=(format_percent(BAR_WIDTH * slot_width))
            y=(format_percent(top))
            height=(format_percent(1.0 - top))
        { title { (bar.format_tooltip()) } }
        @if index.is_multiple_of(7) {
            text x=(format_percent(center)) y="100%" dy="18" text-anchor="middle" {
                @if index == PAST_DAY_COUNT { "Today" } @else { (bar.start.to_timestamp().strftime("%-d %b")) }
            }
        }
    }
}
