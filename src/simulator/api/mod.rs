//! Azure AI Search's REST API, as a function of a simulated service.

mod access;
mod definition;
mod list;
mod run_error;
mod statistics;
mod status;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, DATE, HOST};
use hyper::{Method, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

pub use access::{AccessControl, Role};
pub use run_error::SimulatedError;

use super::{RuntimeCounters, SimulatedService, Tier};

const STATISTICS_PATH: &str = "/servicestats";
const KNOWLEDGE_SOURCES_PATH: &str = "/knowledgesources";

#[derive(Clone, Copy, PartialEq)]
enum PaginationStyle {
    None,
    TopSkip,
    NextLink,
}

#[derive(Clone, Copy)]
struct VersionFeatures {
    name: &'static str,
    has_runtime: bool,
    pagination: PaginationStyle,
}

const VERSIONS: [VersionFeatures; 5] = [
    VersionFeatures {
        name: "2025-11-01-preview",
        has_runtime: true,
        pagination: PaginationStyle::None,
    },
    VersionFeatures {
        name: "2026-04-01",
        has_runtime: false,
        pagination: PaginationStyle::None,
    },
    VersionFeatures {
        name: "2026-05-01-preview",
        has_runtime: true,
        pagination: PaginationStyle::TopSkip,
    },
    VersionFeatures {
        name: "2026-08-01-preview",
        has_runtime: true,
        pagination: PaginationStyle::NextLink,
    },
    VersionFeatures {
        name: "2026-10-01",
        has_runtime: true,
        pagination: PaginationStyle::NextLink,
    },
];

/// A request that has passed the checks common to all paths.
struct RequestContext<'a> {
    service: &'a SimulatedService,
    version: VersionFeatures,
    origin: String,
    query: HashMap<String, String>,
}

impl RequestContext<'_> {
    fn format_odata_context(&self, fragment: &str) -> String {
        format!("{}/$metadata#{fragment}", self.origin)
    }

    /// The stable version omits the runtime on tiers with no quota.
    fn includes_runtime(&self) -> bool {
        self.version.has_runtime
            && (self.version.name.ends_with("preview")
                || self.service.options().tier != Tier::NoQuota)
    }

    fn is_serverless(&self) -> bool {
        matches!(self.service.options().tier, Tier::Serverless(_))
    }
}

struct ErrorResponse {
    status: StatusCode,
    /// `None` for a response with no body.
    message: Option<String>,
}

impl ErrorResponse {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: Some(message.into()),
        }
    }

    fn without_body(status: StatusCode) -> Self {
        Self {
            status,
            message: None,
        }
    }

    fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    fn forbidden(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    fn render_body(&self) -> String {
        self.message.as_ref().map_or_default(|message| {
            json!({"error": {"code": "", "message": message}}).to_string()
        })
    }
}

/// Responds to a request that changes nothing.
pub fn respond<B>(
    service: &SimulatedService,
    access: &AccessControl,
    request: &Request<B>,
) -> Response<Bytes> {
    build_response(service, request, route_request(service, access, request))
}

/// Responds to `PUT /indexers('name')`.
pub fn respond_to_put(
    service: &mut SimulatedService,
    access: &AccessControl,
    request: &Request<Bytes>,
) -> Response<Bytes> {
    let checked =
        check_request(service, access, request).map(|(context, path)| (context.version, path));
    let result = checked.and_then(|(version, path)| {
        let name = parse_definition_path(&path)
            .ok_or(ErrorResponse::without_body(StatusCode::NOT_FOUND))?;
        definition::put_definition(service, &name, version.name, request)
    });
    build_response(service, request, result)
}

fn build_response<B>(
    service: &SimulatedService,
    request: &Request<B>,
    result: Result<String, ErrorResponse>,
) -> Response<Bytes> {
    let (status, body) = match result {
        Ok(body) => (StatusCode::OK, body),
        Err(error) => (error.status, error.render_body()),
    };
    let date = service
        .now()
        .to_timestamp()
        .strftime("%a, %d %b %Y %H:%M:%S GMT");
    let mut response = Response::builder()
        .status(status)
        .header(DATE, date.to_string())
        .header("request-id", generate_request_id(service, request));
    if matches!(service.options().tier, Tier::Serverless(_)) && status.is_success() {
        response = response.header("x-ms-azs-compute-units-consumed", "5E-05");
    }
    let mut body = body.into_bytes();
    if !body.is_empty() {
        response = response.header(
            CONTENT_TYPE,
            "application/json; odata.metadata=minimal; charset=utf-8",
        );
        if get_header(request, ACCEPT_ENCODING.as_str())
            .is_some_and(|codings| codings.contains("gzip"))
        {
            response = response.header(CONTENT_ENCODING, "gzip");
            body = compress_body(&body);
        }
    }
    response.body(body.into()).expect("the headers are valid")
}

fn compress_body(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder
        .write_all(body)
        .and_then(|()| encoder.finish())
        .expect("writing to a Vec cannot fail")
}

/// Applies the checks common to all routes, and returns the context and the decoded path.
fn check_request<'a, B>(
    service: &'a SimulatedService,
    access: &AccessControl,
    request: &Request<B>,
) -> Result<(RequestContext<'a>, String), ErrorResponse> {
    let role = access.authenticate_request(request)?;
    let uri = request.uri();
    let query: HashMap<String, String> = serde_urlencoded::from_str(uri.query().unwrap_or(""))
        .map_err(|error| {
            ErrorResponse::bad_request(format!("The query string is invalid: {error}"))
        })?;
    let version = query
        .get("api-version")
        .and_then(|name| VERSIONS.into_iter().find(|version| version.name == name));
    let version = version.ok_or_else(|| {
        ErrorResponse::bad_request(
            "The version indicated by the api-version query string parameter does not exist.",
        )
    })?;

    let host = uri
        .authority()
        .map(|authority| authority.as_str())
        .or(get_header(request, HOST.as_str()));
    let origin = format!(
        "{}://{}",
        uri.scheme_str().unwrap_or("http"),
        host.unwrap_or("localhost")
    );
    let context = RequestContext {
        service,
        version,
        origin,
        query,
    };

    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    role.authorize_request(request.method(), &path)?;
    Ok((context, path.into_owned()))
}

fn route_request<B>(
    service: &SimulatedService,
    access: &AccessControl,
    request: &Request<B>,
) -> Result<String, ErrorResponse> {
    let (context, path) = check_request(service, access, request)?;
    if request.method() != Method::GET {
        return Err(ErrorResponse::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "The simulator does not support this method.",
        ));
    }
    match (&*path, parse_indexer_name(&path)) {
        (STATISTICS_PATH, _) => Ok(statistics::build_statistics(&context).to_string()),
        ("/indexers", _) => list::build_list_page(&context).map(|body| body.to_string()),
        (KNOWLEDGE_SOURCES_PATH, _) => Ok(definition::render_knowledge_sources(&context)),
        (_, Some(name)) => status::render_status(&context, &name),
        _ => match parse_definition_path(&path) {
            Some(name) => definition::render_definition(&context, &name),
            None => Err(ErrorResponse::without_body(StatusCode::NOT_FOUND)),
        },
    }
}

/// Accepts both forms of the status path.
fn parse_indexer_name(path: &str) -> Option<String> {
    let resource = path
        .strip_suffix("/search.status")
        .or_else(|| path.strip_suffix("/status"))?;
    parse_definition_path(resource)
}

/// OData escapes a quote in a key by doubling it.
fn parse_definition_path(resource: &str) -> Option<String> {
    let key = resource
        .strip_prefix("/indexers('")
        .and_then(|key| key.strip_suffix("')"));
    key.map(|key| key.replace("''", "'"))
        .or_else(|| resource.strip_prefix("/indexers/").map(String::from))
}

fn get_header<'a, B>(request: &'a Request<B>, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

fn generate_request_id<B>(service: &SimulatedService, request: &Request<B>) -> String {
    let mut hasher = DefaultHasher::new();
    (service.now(), request.uri()).hash(&mut hasher);
    let hex = format!(
        "{:032x}",
        fastrand::Rng::with_seed(hasher.finish()).u128(..)
    );
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-")
}

fn serialize_runtime(runtime: RuntimeCounters) -> Value {
    json!({
        "usedSeconds": runtime.used as i64,
        "remainingSeconds": runtime.remaining.map(|seconds| seconds as i64),
        "beginningTime": runtime.beginning,
        "endingTime": runtime.ending,
    })
}
