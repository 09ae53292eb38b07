//! Parsers for single values.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use strum::VariantNames;

use super::{Endpoint, ValueError};

const MAX_DURATION: Duration = Duration::from_hours(30 * 24);

/// Parses `90` (seconds), `90s`, `1m30s`, `2 hours` or `PT5M`.
pub fn parse_duration(text: &str) -> Result<Duration, ValueError> {
    let text = text.trim().to_ascii_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => parse_span(&text),
    };
    duration
        .filter(|&duration| duration <= MAX_DURATION)
        .ok_or(ValueError::InvalidDuration)
}

/// Uses `Span` because `SignedDuration` does not parse days.
fn parse_span(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    duration.try_into().ok()
}

pub fn parse_duration_at_least(text: &str, minimum: Duration) -> Result<Duration, ValueError> {
    let duration = parse_duration(text)?;
    if duration < minimum {
        return Err(ValueError::DurationTooShort(minimum));
    }
    Ok(duration)
}

pub fn parse_number(text: &str, range: RangeInclusive<f64>) -> Result<f64, ValueError> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or(ValueError::OutOfRange(range))
}

/// Parses a snake_case variant name, ignoring case and accepting `-` for `_`.
pub fn parse_enum<T: FromStr + VariantNames>(text: &str) -> Result<T, ValueError> {
    let name = text.to_ascii_lowercase().replace('-', "_");
    name.parse()
        .map_err(|_| ValueError::UnknownVariant(T::VARIANTS))
}

pub fn parse_count(text: &str, max: u32) -> Result<u32, ValueError> {
    let count = text.parse().ok().filter(|&count| count <= max);
    count.ok_or(ValueError::InvalidCount { max })
}

/// Trims `text` and removes one pair of enclosing quotes, which `docker run --env-file` and
/// `kubectl create secret --from-env-file` keep.
pub fn strip_quotes(text: &str) -> &str {
    let text = text.trim();
    let strip_pair = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    strip_pair('"')
        .or_else(|| strip_pair('\''))
        .map_or(text, str::trim)
}

pub fn parse_bool(text: &str) -> Result<bool, ValueError> {
    text.to_ascii_lowercase()
        .parse()
        .map_err(|_| ValueError::UnknownVariant(&["true", "false"]))
}

pub fn parse_non_empty(text: &str) -> Result<String, ValueError> {
    if text.is_empty() {
        return Err(ValueError::Empty);
    }
    Ok(text.to_owned())
}

/// Resolves a relative path against `base_directory`.
pub fn parse_path(text: &str, base_directory: &Path) -> Result<PathBuf, ValueError> {
    if text == "~" || text.starts_with("~/") || text.starts_with('$') {
        return Err(ValueError::UnexpandedPath);
    }
    Ok(base_directory.join(parse_non_empty(text)?))
}

pub fn parse_endpoint(text: &str) -> Result<Endpoint, ValueError> {
    Ok(text.parse()?)
}

/// Parses `IP:PORT`, `localhost:PORT`, or `:PORT` for all interfaces.
pub fn parse_socket_address(text: &str) -> Result<SocketAddr, ValueError> {
    let with_host = |host, port: &str| Some(SocketAddr::new(host, port.parse().ok()?));
    let address = match text.split_once(':') {
        Some(("", port)) => with_host(Ipv6Addr::UNSPECIFIED.into(), port),
        Some(("localhost", port)) => with_host(Ipv4Addr::LOCALHOST.into(), port),
        _ => text.parse().ok(),
    };
    address.ok_or(ValueError::InvalidSocketAddress)
}
