//! Builds responses.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use flate2::bufread::GzDecoder;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};
use serde::Serialize;

const GUNZIP_CHUNK_BYTES: usize = 64 << 10;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type HttpResponse = Response<Body>;

pub fn build_response(status: StatusCode, content_type: &'static str, body: Body) -> HttpResponse {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn build_text(status: StatusCode, text: impl Into<Bytes>) -> HttpResponse {
    build_response(status, "text/plain; charset=utf-8", create_full_body(text))
}

pub fn build_json(status: StatusCode, value: &impl Serialize) -> HttpResponse {
    let mut json = serde_json::to_vec(value).expect("response types have only string map keys");
    json.push(b'\n');
    build_response(status, "application/json", create_full_body(json))
}

pub fn build_json_error(status: StatusCode, message: &str) -> HttpResponse {
    build_json(status, &serde_json::json!({ "error": message }))
}

pub fn create_full_body(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed_unsync()
}

/// Decompresses as the client reads, so the uncompressed text (about 20 times larger) is never held
/// in memory.
pub fn create_gunzip_body(gzip: Bytes) -> Body {
    let mut decoder = GzDecoder::new(gzip.reader());
    let chunks = std::iter::from_fn(move || {
        let mut chunk = vec![0; GUNZIP_CHUNK_BYTES];
        let length = decoder.read(&mut chunk);
        let frame = length
            .map(|length| (length > 0).then(|| Frame::data(Bytes::from(chunk).slice(..length))));
        frame.transpose()
    });
    StreamBody::new(stream::iter(chunks)).boxed_unsync()
}
