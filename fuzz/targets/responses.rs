//! Passes Azure's responses through the poller and the forecast to the exposition.
//!
//! The first line of the input is a script with one opcode byte per request. Every other line is a response body,
//! prefixed with its request type: `S` for statistics, `L` for the list, `I` for an indexer status.

#![no_main]

use std::collections::HashSet;
use std::time::Duration;

use azure_search_exporter::azure::{
    ApiResponse, IndexerPage, Request, RequestOutcome, StatusResponse, decode,
};
use azure_search_exporter::config::{Endpoint, PollingOptions, ServiceOptions};
use azure_search_exporter::metrics::write_services;
use azure_search_exporter::model::{ErrorKind, RequestError};
use azure_search_exporter::poll::{Poller, RequestPurpose, Step};
use azure_search_exporter::service::{ServiceState, ServiceView};
use azure_search_exporter::time::{ClockReading, DAY, HOUR, Instant, Time};

const MAX_REQUESTS: usize = 48;
/// A poller that wakes this many times without sending a request has stalled.
const MAX_WAKEUPS: usize = 1_000;
const MIN_SLEEP: Duration = Duration::from_millis(1);
const MAX_SLEEP: Duration = Duration::from_hours(1);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|&byte| byte == b'\n');
    let script = lines.next().unwrap_or_default();
    let [mut statistics_bodies, mut list_bodies, mut status_bodies] =
        [b"S", b"L", b"I"].map(|prefix| {
            let bodies: Vec<_> = lines
                .clone()
                .filter_map(|line| line.strip_prefix(prefix))
                .collect();
            bodies.into_iter().cycle()
        });

    let mut state = ServiceState::default();
    let mut poller = Poller::new(PollingOptions::default(), 3.0, &state);
    let mut now = ClockReading {
        instant: Instant::now(),
        time: "2027-03-10T12:00:00Z".parse().unwrap(),
    };
    for &opcode in script.iter().take(MAX_REQUESTS) {
        let (request, purpose) = wait_for_request(&mut poller, &mut state, &mut now);
        let response = match request {
            Request::Statistics => {
                let body = statistics_bodies.next().unwrap_or_default();
                let result = decode::decode_statistics(body, now.time);
                ApiResponse::Statistics(build_outcome(result, opcode))
            }
            Request::List(_) => {
                let result = decode_page(list_bodies.next().unwrap_or_default());
                ApiResponse::List(build_outcome(result, opcode))
            }
            Request::Status(name) => {
                let body = status_bodies.next().unwrap_or_default();
                let result = decode::decode_status(body, now.time)
                    .map(|(status, budget)| StatusResponse { status, budget });
                ApiResponse::Status(name, build_outcome(result, opcode))
            }
        };
        apply_clock_opcode(&mut now, opcode);
        poller.handle_response(&mut state, response, purpose, now);
        check_forecast(&state);
        if opcode == b'?' {
            check_exposition(&state, now.time);
        }
    }
    check_exposition(&state, now.time);
});

fn wait_for_request(
    poller: &mut Poller,
    state: &mut ServiceState,
    now: &mut ClockReading,
) -> (Request, RequestPurpose) {
    for _ in 0..MAX_WAKEUPS {
        match poller.select_next_step(state, *now) {
            Step::Send(request, purpose) => return (request, purpose),
            Step::Wait(deadline) => {
                let deadline = deadline.expect("a poller with no request in flight has a deadline");
                let delay = deadline - now.instant;
                assert!(delay < MAX_SLEEP, "the poller sleeps for {delay:?}");
                *now = now.advance_by(delay.max(MIN_SLEEP));
            }
        }
    }
    panic!("the poller sent no request in {MAX_WAKEUPS} wakeups");
}

fn decode_page(body: &[u8]) -> Result<IndexerPage, RequestError> {
    let endpoint: Endpoint = "http://localhost".parse().unwrap();
    let (definitions, link) = decode::decode_indexer_page(body)?;
    let next_link = link
        .map(|link| decode::resolve_next_link(&endpoint, &link))
        .transpose()?;
    if let Some(link) = &next_link {
        assert!(link.as_str().starts_with("http://localhost/"), "{link}");
    }
    Ok(IndexerPage {
        definitions,
        next_link,
    })
}

/// Applies the opcodes that inject an error or a header.
fn build_outcome<T>(result: Result<T, RequestError>, opcode: u8) -> RequestOutcome<T> {
    let mut outcome = RequestOutcome::from(result);
    match opcode {
        b'a'..=b'z' => {
            let kind = ErrorKind::ALL[usize::from(opcode - b'a') % ErrorKind::ALL.len()];
            outcome.result = Err(RequestError::new(kind, "injected"));
        }
        b'!' => {
            outcome.result = Err(RequestError::new(ErrorKind::Throttled, "injected"));
            outcome.retry_after = Some(Duration::from_mins(5));
        }
        b'$' => outcome.compute_units = Some(5e-5),
        _ => {}
    }
    outcome
}

/// Applies the opcodes that inject latency or a jump of Azure's clock.
fn apply_clock_opcode(now: &mut ClockReading, opcode: u8) {
    match opcode {
        b'1'..=b'9' => {
            let latency = Duration::from_secs(4_u64.pow(u32::from(opcode - b'1')));
            *now = now.advance_by(latency);
        }
        b'>' => now.time = now.time + 11.99 * HOUR,
        b'<' => now.time = now.time - 11.99 * HOUR,
        b'}' => now.time = now.time + 3_000.0 * DAY,
        b'{' => now.time = now.time - 3_000.0 * DAY,
        _ => {}
    }
}

fn check_forecast(state: &ServiceState) {
    let Some(forecast) = &state.latest_forecast else {
        return;
    };
    let mut values = forecast
        .indexers
        .iter()
        .flat_map(|indexer| [indexer.projected, indexer.avoidable])
        .chain(forecast.curve.iter().map(|&(_, used)| used))
        .chain([forecast.projected]);
    assert!(
        values.all(|value| value.is_finite() && value >= 0.0),
        "{forecast:?}"
    );
    if let Some(risk) = forecast.risk {
        assert!((0.0..=1.0).contains(&risk.probability), "{risk:?}");
        assert!(risk.exhaustion.is_some() || !risk.is_at_risk(), "{risk:?}");
    }
}

fn check_exposition(state: &ServiceState, now: Time) {
    let options = ServiceOptions::default();
    let view = ServiceView::new("contoso", &options, state, now);
    let mut exposition = Vec::new();
    write_services(&mut exposition, &[view], PollingOptions::default().detail).unwrap();

    let mut seen_series = HashSet::new();
    let sample_lines = str::from_utf8(&exposition)
        .unwrap()
        .split_terminator('\n')
        .filter(|line| !line.starts_with("# "));
    for line in sample_lines {
        let (series, value) = line
            .rsplit_once("} ")
            .expect("a sample has labels and a value");
        let (name, _) = series.split_once('{').unwrap();
        let value: f64 = value.parse().unwrap();
        assert!(name.starts_with("azure_search_"), "{line}");
        assert!(seen_series.insert(series), "duplicate series: {line}");
        assert!(
            value.is_finite() && (value >= 0.0 || name.ends_with("_timestamp_seconds")),
            "{line}"
        );
        assert!(
            !name.ends_with("window_end_timestamp_seconds") || value > now.unix_seconds(),
            "{line}"
        );
    }
}
