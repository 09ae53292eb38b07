//! Maps transport errors and HTTP error responses to an [`ErrorKind`].

use std::error::Error;
use std::io;

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::Value;

use super::auth::Auth;
use crate::format::format_error_chain;
use crate::model::{ErrorKind, RequestError};

pub fn classify_transport_error(error: reqwest::Error) -> RequestError {
    let error = error.without_url();
    let kind = if error.is_dns() {
        ErrorKind::Dns
    } else if has_cause::<rustls::Error>(&error) {
        ErrorKind::Tls
    } else if error.is_decode() && !has_cause::<hyper::Error>(&error) {
        // The connection is intact, but the gzip stream is corrupt.
        ErrorKind::BadResponse
    } else {
        ErrorKind::Connect
    };
    RequestError::new(kind, format_error_chain(&error))
}

fn has_cause<Cause: Error + 'static>(error: &(dyn Error + 'static)) -> bool {
    // `io::Error::source` skips the wrapped error, so use `get_ref`.
    let wrapped = error
        .downcast_ref::<io::Error>()
        .and_then(io::Error::get_ref);
    error.is::<Cause>()
        || wrapped
            .map(|inner| inner as _)
            .or(error.source())
            .is_some_and(has_cause::<Cause>)
}

pub fn classify_error_response(
    status: StatusCode,
    headers: &HeaderMap,
    body: &[u8],
    auth: &Auth,
) -> RequestError {
    let message = extract_message(headers, body);
    let lowercase = message.to_ascii_lowercase();
    let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    let kind = match (status.as_u16(), auth) {
        (300..400, _) => ErrorKind::Redirect,
        (400, _)
            if contains_any(&["api-version"]) && contains_any(&["does not exist", "invalid"]) =>
        {
            ErrorKind::ApiVersion
        }
        (401 | 403, _)
            if contains_any(&[
                "source is not allowed",
                "network security",
                "publicnetworkaccess",
            ]) =>
        {
            ErrorKind::Firewall
        }
        (401 | 403, Auth::Key(_)) => ErrorKind::WrongKey,
        // A service that accepts only API keys reports a missing key for a request with a token.
        (401 | 403, Auth::Token(_)) if contains_any(&["api key", "api-key"]) => {
            ErrorKind::RoleAccessDisabled
        }
        (401, _) => ErrorKind::Unauthorized,
        (403, _) => ErrorKind::Forbidden,
        (404, _) => ErrorKind::NotFound,
        (408, _) => ErrorKind::Timeout,
        (429 | 503, _) => ErrorKind::Throttled,
        (500.., _) => ErrorKind::ServerError,
        _ => ErrorKind::Rejected,
    };

    let mut detail = format!("HTTP {status}");
    if let Some(id) = ["request-id", "x-ms-request-id"]
        .iter()
        .find_map(|&name| headers.get(name)?.to_str().ok())
    {
        detail += &format!(" (request id {id})");
    }
    if !message.is_empty() {
        detail += &format!(": {message}");
    }
    RequestError::new(kind, auth.secret().redact(&detail))
}

/// Azure's message, or else that of a gateway or proxy: a JSON field, an HTML title or plain text.
fn extract_message(headers: &HeaderMap, body: &[u8]) -> String {
    const JSON_POINTERS: [&str; 5] = ["/error/message", "/message", "/error", "/detail", "/title"];
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = String::from_utf8_lossy(body);
    let is_plain_text = headers
        .get(CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"text/plain"));
    let message = JSON_POINTERS
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str())
        .or_else(|| Some(text.split_once("<title>")?.1.split_once("</title>")?.0))
        .or_else(|| text.lines().next().filter(|_| is_plain_text));
    message.unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::Secret;

    #[test]
    fn error_detail_quotes_gateway_message_without_key() {
        let auth = Auth::Key(Secret::new("planted").unwrap());
        for (content_type, body, expected) in [
            (
                "application/json",
                r#"{"statusCode": 502, "message": "no backend"}"#,
                ": no backend",
            ),
            (
                "application/json",
                r#"{"error": "bad key planted"}"#,
                ": bad key [redacted]",
            ),
            (
                "text/html",
                "<html><title> Blocked </title><p>page</p>",
                ": Blocked",
            ),
            (
                "text/plain",
                "no healthy upstream\r\nmore",
                ": no healthy upstream",
            ),
            ("application/json", r#"{"value": "other data"}"#, ""),
        ] {
            let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
            let error =
                classify_error_response(StatusCode::BAD_GATEWAY, &headers, body.as_bytes(), &auth);
            assert_eq!(error.detail, format!("HTTP 502 Bad Gateway{expected}"));
        }
    }
}
