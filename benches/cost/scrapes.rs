//! Scrapes a second, beside nginx with one worker serving the same bytes.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::harness::{SimulatedFleet, find_free_port, read_cpu_seconds};
use crate::{compute_median, print_table_header};
use test_support::exporter::{ExporterSetup, build_client};

pub async fn run() {
    let services = SimulatedFleet::start(1, 1_000).await;
    let exporter = services.start_exporter("").await;
    let exporter_url = format!("{}/metrics", exporter.url);
    let request = build_client()
        .no_gzip()
        .build()
        .unwrap()
        .get(&exporter_url)
        .header("accept-encoding", "gzip");
    let gzip = request.send().await.unwrap().bytes().await.unwrap();

    let port = find_free_port();
    let site = ExporterSetup::new("");
    site.write("metrics", &gzip);
    let http = format!(
        "access_log off; sendfile on; keepalive_requests 1000000; server {{ listen 127.0.0.1:{port}; root .; }}"
    );
    site.write(
        "nginx.conf",
        format!("daemon off; master_process off; pid pid; events {{}} http {{ {http} }}"),
    );
    let mut nginx = Command::new("nginx");
    nginx
        .arg("-p")
        .arg(site.path(""))
        .args(["-c", "nginx.conf", "-e", "stderr"])
        .kill_on_drop(true);
    let _nginx = nginx.spawn().expect("nginx is installed");
    tokio::time::sleep(Duration::from_secs(1)).await;

    let mut exporter_rates = Vec::new();
    let mut nginx_rates = Vec::new();
    for _ in 0..3 {
        exporter_rates.push(measure_scrape_rate(&exporter_url).await);
        nginx_rates.push(measure_scrape_rate(&format!("http://127.0.0.1:{port}/metrics")).await);
    }
    let plain = exporter.get_text("/metrics").await;
    let series = plain.lines().filter(|line| !line.starts_with('#')).count();
    println!(
        "{series} series, {} KB, {} KB gzipped\n",
        plain.len() / 1_000,
        gzip.len() / 1_000
    );
    print_table_header(&["Server", "Scrapes a second"]);
    println!(
        "| exporter | {:.0} |\n| nginx | {:.0} |",
        compute_median(exporter_rates),
        compute_median(nginx_rates)
    );
    drop(exporter);
    for (label, seconds) in [("a few indexers changed", 5.0), ("a minute of runs", 60.0)] {
        let [scrape, polling] = measure_uncached_scrape_cpu(&services, seconds).await;
        println!(
            "\nAfter {label}: {scrape:.1} ms of CPU for the scrape, and {polling:.1} ms for the poll before it"
        );
    }
}

/// Returns the median CPU milliseconds of a scrape that follows one poll and `seconds` of runs, and those of that
/// poll with its statuses and its forecast.
async fn measure_uncached_scrape_cpu(services: &SimulatedFleet, seconds: f64) -> [f64; 2] {
    const POLL_INTERVAL: Duration = Duration::from_secs(1);
    let exporter = services.start_exporter("poll_interval = '1s'").await;
    let read_milliseconds = || 1e3 * read_cpu_seconds(exporter.pid());
    let mut scrapes = Vec::new();
    let mut polls = Vec::new();
    let mut ticks = tokio::time::interval(POLL_INTERVAL);
    for _ in 0..21 {
        let start = read_milliseconds();
        services.simulators[0].with_service(|service| service.advance(seconds));
        ticks.tick().await;
        let polled = read_milliseconds();
        exporter.get_text("/metrics").await;
        scrapes.push(read_milliseconds() - polled);
        polls.push(polled - start);
    }
    [scrapes, polls].map(compute_median)
}

async fn measure_scrape_rate(url: &str) -> f64 {
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", "-c8", "-d5s", "-H", "Accept-Encoding: gzip", url])
        .stdout(Stdio::piped());
    let report = String::from_utf8(wrk.output().await.expect("wrk is installed").stdout).unwrap();
    assert!(
        !report.contains("Non-2xx") && !report.contains("Socket errors"),
        "{report}"
    );
    report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}
