//! The vertical axis of the charts, in seconds of runtime.

use maud::{Html, html};

use crate::time::{HOUR, MINUTE};

/// The axis extends to this multiple of the highest value, to leave room for labels.
const PADDING: f64 = 1.12;

#[derive(Clone, Copy)]
pub struct RuntimeScale {
    /// The value at the top edge.
    max_seconds: f64,
}

impl RuntimeScale {
    pub fn new(highest_seconds: f64) -> Self {
        Self {
            max_seconds: PADDING * highest_seconds.max(MINUTE),
        }
    }

    /// The fraction of the height, from the top.
    pub fn scale_y(self, seconds: f64) -> f64 {
        1.0 - seconds / self.max_seconds
    }

    /// Grid lines with labels, at most `max_interval_count` above zero.
    pub fn render_grid(self, max_interval_count: u32) -> Html {
        let step = choose_tick_step(self.max_seconds / f64::from(max_interval_count));
        let (unit, symbol) = if step < HOUR / 2.0 {
            (MINUTE, "m")
        } else {
            (HOUR, "h")
        };
        let tick_values = (0..)
            .map(|tick| f64::from(tick) * step)
            .take_while(|&seconds| seconds <= self.max_seconds);
        html! {
            @for seconds in tick_values {
                @let y = format_percent(self.scale_y(seconds));
                line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                text x="-8" y=(y) dy="4" text-anchor="end" { (seconds / unit) @if seconds > 0.0 { (symbol) } }
            }
        }
    }
}

pub fn format_percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

/// The smallest round tick interval of at least `min_seconds`.
fn choose_tick_step(min_seconds: f64) -> f64 {
    let minutes =
        [1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 180.0].map(|minutes| minutes * MINUTE);
    let doublings = std::iter::successors(Some(6.0 * HOUR), |step| Some(2.0 * step));
    minutes
        .into_iter()
        .chain(doublings)
        .find(|&step| step >= min_seconds)
        .expect("the sequence of steps is unbounded")
}
