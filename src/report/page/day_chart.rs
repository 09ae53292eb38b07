//! The chart of cumulative usage over the window.
//!
//! Text and markers are positioned in percent of an SVG with no `viewBox`, and only the curves are
//! scaled. The chart therefore fits any width while its text keeps its size.

use maud::{Html, html};

use super::scale::{RuntimeScale, format_percent};
use crate::forecast::Forecast;
use crate::format::{format_duration, format_time_of_day};
use crate::model::{HISTORY_LENGTH, Window};
use crate::report::verdict::LIKELY_PROBABILITY;
use crate::report::{ServiceReport, ServiceVerdict, UsageCurve};
use crate::time::Time;

/// The width and height of the curves' `viewBox`. Large enough for integer coordinates.
const VIEW_BOX_SIZE: f64 = 4_000.0;
/// A projection above this multiple of the limit is clipped, so that it does not flatten the rest.
const MAX_OVERSHOOT: f64 = 2.0;
const Y_AXIS_INTERVAL_COUNT: u32 = 7;
const X_AXIS_INTERVAL_COUNT: u32 = 8;

struct Chart<'a> {
    window: Window,
    scale: RuntimeScale,
    past: UsageCurve,
    /// The last point of `past` and the first of `future`.
    present: (Time, f64),
    future: Vec<(Time, f64)>,
    /// The outline of the band between the forecast's 10th and 90th percentiles.
    interval: Vec<(Time, f64)>,
    usual: &'a [(Time, f64)],
    /// The limit in seconds, and its label.
    limit: Option<(f64, &'static str)>,
    /// The exhaustion time, and a label that states its certainty.
    exhaustion: Option<(Time, &'static str)>,
    is_exhausted: bool,
    /// Whether the latest poll succeeded.
    is_current: bool,
}

pub fn render_day_chart(service: &ServiceReport) -> Option<Html> {
    let chart = Chart::from_report(service)?;
    Some(html! {
        figure.chart {
            svg role="img" aria-label=(chart.format_description()) {
                (chart.render_axes())
                (chart.render_curves())
                (chart.render_exhausted_period())
                (chart.render_history_gap())
                (chart.render_limit())
                (chart.render_exhaustion_marker())
                (chart.render_present_marker())
            }
            figcaption { (chart.render_caption()) }
        }
    })
}

impl<'a> Chart<'a> {
    fn from_report(service: &ServiceReport<'a>) -> Option<Self> {
        let budget = service.view.budget?;
        let state = service.view.state;
        let mut past = UsageCurve::from_run_histories(&state.snapshot, &budget)?;
        if let Some(day) = state.history.find_day(budget.window.start) {
            past.extend_from_history(day);
        }
        let forecast = service.view.forecast.filter(|forecast| forecast.has_total);
        // Until the indexers are read there may be only one point to draw.
        if past.points.len() < 2 && forecast.is_none() && !state.snapshot.initial_scan_complete {
            return None;
        }
        let present @ (read_at, used) = *past.points.last()?;
        let is_exhausted = service.verdict == ServiceVerdict::Exhausted;
        let mut future = vec![present];
        let mut interval = Vec::new();
        if let Some(forecast) = forecast
            && !is_exhausted
        {
            let points = forecast.curve.iter().filter(|&&(time, _)| time > read_at);
            future.extend(points.map(|&(time, seconds)| (time, seconds.max(used))));
            interval = build_interval_outline(&future, forecast);
        }
        let usual = service
            .view
            .forecast
            .map_or(&[][..], |forecast| &forecast.usual_curve);
        // Azure does not report the limit to the Reader role.
        let limit_label = if budget.limit.is_some() {
            "Limit"
        } else {
            "Used + left"
        };
        let limit = budget.estimate_limit();
        let points = future.iter().chain(&interval).chain(usual);
        let projected = points.map(|&(_, seconds)| seconds).fold(used, f64::max);
        let highest_value = match limit {
            Some(limit) => projected.min(MAX_OVERSHOOT * limit).max(limit).max(used),
            None => projected,
        };
        let exhaustion_label = match service.exhaustion_probability() {
            None => "Ran out",
            Some(LIKELY_PROBABILITY..) => "Runs out",
            Some(_) => "May run out",
        };
        Some(Self {
            window: budget.window,
            scale: RuntimeScale::new(highest_value),
            past,
            present,
            future,
            interval,
            usual,
            limit: limit.map(|seconds| (seconds, limit_label)),
            exhaustion: service
                .exhaustion_time()
                .map(|time| (time, exhaustion_label)),
            is_exhausted,
            is_current: service.up,
        })
    }

    /// The fraction of the width, from the left.
    fn scale_x(&self, time: Time) -> f64 {
        ((time - self.window.start) / (self.window.end - self.window.start)).clamp(0.0, 1.0)
    }

    /// `None` if the usage is known back to the start of the window.
    fn history_start(&self) -> Option<Time> {
        let &(time, _) = self.past.points.first()?;
        (time > self.window.start).then_some(time)
    }

    fn render_axes(&self) -> Html {
        html! {
            (self.scale.render_grid(Y_AXIS_INTERVAL_COUNT))
            @for tick in 0..=X_AXIS_INTERVAL_COUNT {
                @let fraction = f64::from(tick) / f64::from(X_AXIS_INTERVAL_COUNT);
                @let time = self.window.start + fraction * (self.window.end - self.window.start);
                text.wide[tick % 2 == 1] x=(format_percent(fraction)) y="100%" dy="20" text-anchor="middle" {
                    (format_clock_time(time))
                }
            }
        }
    }

    fn render_history_gap(&self) -> Html {
        html! {
            @if let Some(width) = self.history_start().map(|history_start| self.scale_x(history_start)) {
                rect.unknown width=(format_percent(width)) height="100%" {}
                @if width > 0.15 {
                    text.wide[width < 0.3] x=(format_percent(width / 2.0)) y="100%" dy="-10" text-anchor="middle" {
                        "No history"
                    }
                }
            }
        }
    }

    fn render_curves(&self) -> Html {
        html! {
            svg viewBox={ "0 0 " (VIEW_BOX_SIZE) " " (VIEW_BOX_SIZE) } preserveAspectRatio="none" width="100%" height="100%" {
                @if !self.interval.is_empty() { polygon.interval points=(self.format_coordinates(&self.interval)) {} }
                @if !self.usual.is_empty() { polyline.usual points=(self.format_coordinates(self.usual)) {} }
                @if self.future.len() > 1 { polyline.future points=(self.format_coordinates(&self.future)) {} }
                @if let [(first, _), .., (last, _)] = self.past.points[..] {
                    @let line = self.format_coordinates(&self.past.points);
                    polygon.past points={ (line) " " (self.format_coordinates(&[(last, 0.0), (first, 0.0)])) } {}
                    polyline.past points=(line) {}
                }
            }
        }
    }

    fn format_coordinates(&self, points: &[(Time, f64)]) -> String {
        let scale_to_view_box = |fraction: f64| (fraction * VIEW_BOX_SIZE).round() as i32;
        let pairs = points.iter().map(|&(time, seconds)| {
            format!(
                "{},{}",
                scale_to_view_box(self.scale_x(time)),
                scale_to_view_box(self.scale.scale_y(seconds))
            )
        });
        pairs.collect::<Vec<_>>().join(" ")
    }

    fn render_limit(&self) -> Html {
        // Positions the label on the side that the curve does not cross.
        let is_exhausted_early = self
            .exhaustion
            .is_some_and(|(time, _)| self.scale_x(time) < 0.45);
        let (x, dx, anchor) = if is_exhausted_early {
            ("100%", -6, "end")
        } else {
            ("0", 6, "start")
        };
        let dy = if is_exhausted_early && !self.is_exhausted {
            17
        } else {
            -9
        };
        html! {
            @if let Some((seconds, name)) = self.limit {
                @let y = format_percent(self.scale.scale_y(seconds));
                line.limit x1="0" x2="100%" y1=(y) y2=(y) {}
                text.label x=(x) y=(y) dx=(dx) dy=(dy) text-anchor=(anchor) { (name) " " (format_duration(seconds)) }
            }
        }
    }

    fn render_present_marker(&self) -> Html {
        let (time, used) = self.present;
        let x_fraction = self.scale_x(time);
        let y_fraction = self.scale.scale_y(used);
        let x = format_percent(x_fraction);
        let y = format_percent(y_fraction);
        // The curves are monotonic, so they never pass above left or below right of the point.
        let (dx, dy, anchor) = match (x_fraction, y_fraction) {
            (..0.15, 0.85..) => (-2, -14, "start"),
            (..0.85, ..0.85) => (8, 17, "start"),
            _ if self.is_exhausted => (-8, 17, "end"),
            _ => (-8, -9, "end"),
        };
        html! {
            circle.present cx=(x) cy=(y) r="5" {}
            text.label.present x=(x) y=(y) dx=(dx) dy=(dy) text-anchor=(anchor) {
                @if self.is_current { "Now" } @else { (format_clock_time(time)) }
            }
        }
    }

    fn render_exhausted_period(&self) -> Html {
        html! {
            @if let Some(fraction) = self.exhaustion.map(|(time, _)| self.scale_x(time)) {
                @let x = format_percent(fraction);
                rect.stoppage x=(x) width=(format_percent(1.0 - fraction)) height="100%" {}
                line.stoppage x1=(x) x2=(x) y1="0" y2="100%" {}
            }
        }
    }

    fn render_exhaustion_marker(&self) -> Html {
        let Some(((time, label), (limit, _))) = self.exhaustion.zip(self.limit) else {
            return html! {};
        };
        let fraction = self.scale_x(time);
        let x = format_percent(fraction);
        let anchor = match fraction {
            ..0.25 => "start",
            0.8.. => "end",
            _ => "middle",
        };
        html! {
            circle.exhaustion cx=(x) cy=(format_percent(self.scale.scale_y(limit))) r="5" {}
            text.label.exhaustion x=(x) dy="-8" text-anchor=(anchor) { (label) " " (format_time_of_day(time)) }
        }
    }

    fn render_caption(&self) -> Html {
        html! {
            ul.legend {
                li.past { "Runtime used" }
                @if self.future.len() > 1 { li.future { "Projected" } }
                @if !self.interval.is_empty() { li.interval { "80% interval" } }
                @if !self.usual.is_empty() { li.usual { "Usual day" } }
                @if self.exhaustion.is_some() { li.stopped { "No indexing" } }
                li.zone { "UTC" }
            }
            @if let Some(history_start) = self.history_start() {
                p {
                    @if self.past.has_unattributed_usage {
                        "Usage before " (format_time_of_day(history_start)) " was not recorded, "
                        "and the run histories do not add up to the total, "
                        "as when an indexer is unread or was deleted."
                    } @else {
                        "Azure keeps " (HISTORY_LENGTH) " runs of each indexer, so the curve reaches back to "
                        (format_time_of_day(history_start)) "."
                    }
                }
            }
        }
    }

    fn format_description(&self) -> String {
        let (time, used) = self.present;
        let parts = [
            Some(format!(
                "Runtime over the day: {} used by {}",
                format_duration(used),
                format_time_of_day(time)
            )),
            self.future[1..].last().map(|&(_, seconds)| {
                format!("{} projected by the reset", format_duration(seconds))
            }),
            self.limit
                .map(|(seconds, name)| format!("{name} {}", format_duration(seconds))),
            self.exhaustion
                .map(|(time, label)| format!("{label} {}", format_time_of_day(time))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(". ")
    }
}

fn format_clock_time(time: Time) -> String {
    time.to_timestamp().strftime("%H:%M").to_string()
}

/// Scales the growth of `future` so that it ends at each percentile. Returns the upper edge from left
/// to right, then the lower edge from right to left.
fn build_interval_outline(future: &[(Time, f64)], forecast: &Forecast) -> Vec<(Time, f64)> {
    let &[(start, used), .., (end, projected)] = future else {
        return Vec::new();
    };
    let scale_to = |total: f64| {
        future.iter().map(move |&(time, seconds)| {
            let progress = if projected > used {
                (seconds - used) / (projected - used)
            } else {
                (time - start) / (end - start)
            };
            (time, used + progress * (total - used).max(0.0))
        })
    };
    scale_to(forecast.projected_high)
        .chain(scale_to(forecast.projected_low).rev())
        .collect()
}
