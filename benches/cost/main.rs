//! Measures request count, CPU time, memory and latency. `docs/performance.md` has the figures.
//!
//! `cargo bench --bench cost -- memory scrapes` runs only those sections. Linux only; `scrapes` needs wrk and nginx.

mod admission;
mod commands;
mod full_store;
mod harness;
mod history;
mod peer;
mod process;
mod requests;
mod scrapes;

/// `commands` goes first, because starting a program gets slower as this process grows.
const SECTIONS: [&str; 13] = [
    "commands",
    "commands-large",
    "requests",
    "restart",
    "cpu",
    "peer",
    "memory",
    "scrapes",
    "scaling",
    "month",
    "history",
    "admission",
    "reservations",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let selected: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if let Some(unknown) = selected
        .iter()
        .find(|name| !SECTIONS.contains(&name.as_str()))
    {
        eprintln!(
            "unknown section {unknown}; expected one of {}",
            SECTIONS.join(", ")
        );
        std::process::exit(2);
    }
    for section in SECTIONS
        .into_iter()
        .filter(|section| selected.is_empty() || selected.iter().any(|name| name == section))
    {
        println!("\n## {section}\n");
        match section {
            "admission" => admission::measure_protection(),
            "reservations" => admission::measure_latency().await,
            "requests" => requests::run(),
            "restart" => requests::measure_restart(),
            "cpu" => process::measure_cpu().await,
            "memory" => process::measure_memory().await,
            "peer" => peer::run().await,
            "scrapes" => scrapes::run().await,
            "scaling" => process::measure_scaling().await,
            "history" => history::run().await,
            "month" => process::measure_monthly_growth().await,
            "commands" => commands::run(&[(1, 10), (1, 3_000)]).await,
            _ => commands::run(&[(10, 3_000)]).await,
        }
    }
}

/// Prints the header of a Markdown table.
fn print_table_header(columns: &[&str]) {
    println!(
        "| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}

fn compute_median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
