//! The routes under `/api/v1/services/{name}/` that admit jobs: `budget` and `reservations`.

use std::net::IpAddr;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{ALLOW, HeaderValue, LOCATION, ORIGIN};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::auth::reject_unauthenticated;
use super::budget::{AdmissionBody, build_admission_response, prepare_decision, serve_budget};
use super::query::QueryParameters;
use super::reservation_sync::{commit_reservations, restore_reservations};
use super::response::{self, HttpResponse, build_json_error};
use crate::config::{Priority, Settings};
use crate::poll::{Fleet, ServiceHandle};
use crate::service::admission::{MAX_REQUEST_BYTES, ReservationRequest, ReserveError};
use crate::store::ReservationRecord;
use crate::time::Time;

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const PROXY_HEADERS: [&str; 5] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-proto",
    "x-real-ip",
];

pub struct AdmissionRoute<'a> {
    /// Percent-encoded.
    service_name: &'a str,
    resource: AdmissionResource<'a>,
}

#[derive(Clone, Copy)]
enum AdmissionResource<'a> {
    Budget,
    Reservations,
    Reservation { id: &'a str },
}

#[derive(Serialize)]
struct ReservationBody<'a> {
    id: &'a str,
    indexer: Option<&'a str>,
    priority: Priority,
    seconds: f64,
    created_time: Time,
    expires_time: Time,
}

impl<'a> ReservationBody<'a> {
    fn new(record: &'a ReservationRecord) -> Self {
        Self {
            id: &record.id,
            indexer: record.indexer.as_deref(),
            priority: record.priority,
            seconds: record.seconds,
            created_time: record.created_at,
            expires_time: record.expires_at,
        }
    }
}

#[derive(Serialize)]
struct GrantBody<'a> {
    #[serde(flatten)]
    reservation: ReservationBody<'a>,
    /// Whether the reservation survives a restart.
    persistent: bool,
    #[serde(flatten)]
    admission: AdmissionBody<'a>,
}

#[derive(Serialize)]
struct OpenReservationBody<'a> {
    #[serde(flatten)]
    reservation: ReservationBody<'a>,
    outstanding_seconds: f64,
}

impl<'a> AdmissionRoute<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let (service_name, rest) = path.strip_prefix("/api/v1/services/")?.split_once('/')?;
        let resource = match rest {
            "budget" => AdmissionResource::Budget,
            "reservations" => AdmissionResource::Reservations,
            _ => AdmissionResource::Reservation {
                id: rest
                    .strip_prefix("reservations/")
                    .filter(|id| !id.is_empty())?,
            },
        };
        Some(Self {
            service_name,
            resource,
        })
    }

    pub async fn serve(
        self,
        fleet: &Fleet,
        request: &Parts,
        body: Incoming,
        peer: IpAddr,
    ) -> HttpResponse {
        if let Some(rejection) = self.reject_method(&request.method) {
            return rejection;
        }
        let rejection = reject_unauthenticated(request, fleet)
            .await
            .or_else(|| reject_untrusted_writer(request, &fleet.settings, peer));
        if let Some(rejection) = rejection {
            return rejection;
        }
        let name = percent_decode_str(self.service_name).decode_utf8_lossy();
        let Some(handle) = fleet.find_service(&name) else {
            return build_json_error(
                StatusCode::NOT_FOUND,
                "no service has that name; /api/v1/services lists them",
            );
        };
        let query = QueryParameters::parse(request.uri.query().unwrap_or_default());
        match self.resource {
            AdmissionResource::Budget => serve_budget(fleet, handle, &query).await,
            _ if !query.has_only(&[]) => build_json_error(
                StatusCode::BAD_REQUEST,
                r#"this route takes no query parameters; POST a body such as {"seconds": 1800}"#,
            ),
            AdmissionResource::Reservations if request.method == Method::POST => {
                create_reservation(fleet, handle, request, body).await
            }
            AdmissionResource::Reservations => list_reservations(fleet, handle).await,
            AdmissionResource::Reservation { id } => delete_reservation(fleet, handle, id).await,
        }
    }

    fn reject_method(&self, method: &Method) -> Option<HttpResponse> {
        let allowed_methods = match self.resource {
            AdmissionResource::Budget => "GET, HEAD",
            AdmissionResource::Reservations => "GET, HEAD, POST",
            AdmissionResource::Reservation { .. } => "DELETE",
        };
        if allowed_methods.split(", ").any(|name| name == method) {
            return None;
        }
        let message = format!("this route accepts only {allowed_methods}");
        let mut response = build_json_error(StatusCode::METHOD_NOT_ALLOWED, &message);
        response
            .headers_mut()
            .insert(ALLOW, HeaderValue::from_static(allowed_methods));
        Some(response)
    }
}

fn reject_untrusted_writer(
    request: &Parts,
    settings: &Settings,
    peer: IpAddr,
) -> Option<HttpResponse> {
    if request.method.is_safe() {
        return None;
    }
    // A browser on this host is a loopback client, and any site can make it post, also after DNS
    // rebinding. Browsers send `Origin` with every POST and DELETE, and other clients do not.
    let message = if request.headers.contains_key(ORIGIN) {
        "a web page cannot change reservations; send the request without an Origin header"
    } else if settings.bearer_token_file.is_none() && !is_local_client(request, peer) {
        "only loopback clients can change reservations; set bearer_token_file to allow others"
    } else {
        return None;
    };
    Some(build_json_error(StatusCode::FORBIDDEN, message))
}

/// A reverse proxy or a service mesh connects over loopback on behalf of any client.
fn is_local_client(request: &Parts, peer: IpAddr) -> bool {
    let is_proxied = PROXY_HEADERS
        .iter()
        .any(|&name| request.headers.contains_key(name));
    peer.to_canonical().is_loopback() && !is_proxied
}

async fn create_reservation(
    fleet: &Fleet,
    handle: &ServiceHandle,
    head: &Parts,
    body: Incoming,
) -> HttpResponse {
    let request = match read_request(head, body).await {
        Ok(request) => request,
        Err((status, message)) => return build_json_error(status, &message),
    };
    prepare_decision(fleet, handle).await;
    let service = &handle.service;
    let state = handle.get_state();
    let now = state.now();
    let detail = fleet.settings.polling.detail;
    let grant =
        match state
            .reservations
            .reserve_seconds(&state, &service.options, detail, &request, now)
        {
            Ok(grant) => grant,
            Err(ReserveError::Refused(admission)) => {
                return build_admission_response(&service.name, &state, &admission, now);
            }
            Err(error) => {
                return build_json_error(StatusCode::UNPROCESSABLE_ENTITY, &error.to_string());
            }
        };
    let body = GrantBody {
        reservation: ReservationBody::new(&grant.record),
        persistent: commit_reservations(&fleet.store, handle).await,
        admission: AdmissionBody::new(&service.name, &state, &grant.admission, now),
    };
    let mut response = response::build_json(StatusCode::CREATED, &body);
    if let Ok(location) = format!("{}/{}", head.uri.path(), grant.record.id).parse() {
        response.headers_mut().insert(LOCATION, location);
    }
    response
}

async fn read_request(
    head: &Parts,
    body: Incoming,
) -> Result<ReservationRequest, (StatusCode, String)> {
    let reading = Limited::new(body, MAX_REQUEST_BYTES).collect();
    let bytes = match tokio::time::timeout(BODY_TIMEOUT, reading).await {
        Ok(Ok(collected)) => collected.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let message = format!("the body is larger than the limit of {MAX_REQUEST_BYTES} bytes");
            return Err((StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok(Err(_)) => return Err((StatusCode::BAD_REQUEST, "the body is incomplete".into())),
        Err(_) => {
            let message = format!(
                "the body did not arrive within {} s",
                BODY_TIMEOUT.as_secs()
            );
            return Err((StatusCode::REQUEST_TIMEOUT, message));
        }
    };
    let key = head
        .headers
        .get("idempotency-key")
        .map(HeaderValue::as_bytes);
    ReservationRequest::parse(&bytes, key)
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))
}

async fn list_reservations(fleet: &Fleet, handle: &ServiceHandle) -> HttpResponse {
    restore_reservations(&fleet.store, handle).await;
    let state = handle.get_state();
    let open = state.reservations.list_open(&state, state.now());
    let filter = &handle.service.options.filter;
    let bodies = open.iter().map(|(record, outstanding_seconds)| {
        let mut reservation = ReservationBody::new(record);
        reservation.indexer = reservation.indexer.filter(|name| filter.includes(name));
        OpenReservationBody {
            reservation,
            outstanding_seconds: outstanding_seconds.ceil(),
        }
    });
    let body = serde_json::json!({ "reservations": bodies.collect::<Vec<_>>() });
    response::build_json(StatusCode::OK, &body)
}

/// Succeeds for an unknown `id` too, so that a job's cleanup does not fail after the expiry.
async fn delete_reservation(fleet: &Fleet, handle: &ServiceHandle, id: &str) -> HttpResponse {
    restore_reservations(&fleet.store, handle).await;
    let state = handle.get_state();
    let is_held = state.reservations.release(id, state.now());
    commit_reservations(&fleet.store, handle).await;
    if is_held {
        let handle = handle.clone();
        tokio::spawn(async move { handle.refresh().await });
    }
    response::build_text(StatusCode::NO_CONTENT, "")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigSources;

    #[test]
    fn remote_client_may_write_only_where_token_is_required() {
        let text = "[[services]]\nendpoint = 'http://localhost'";
        let open = ConfigSources::default().parse(text).unwrap();
        let protected = Settings {
            bearer_token_file: Some("token".into()),
            ..open.clone()
        };
        for (method, settings, peer, is_rejected) in [
            (Method::POST, &open, "192.0.2.1", true),
            (Method::DELETE, &open, "::ffff:192.0.2.1", true),
            (Method::POST, &open, "::ffff:127.0.0.1", false),
            (Method::GET, &open, "192.0.2.1", false),
            (Method::POST, &protected, "192.0.2.1", false),
        ] {
            let (request, ()) = hyper::Request::builder()
                .method(&method)
                .body(())
                .unwrap()
                .into_parts();
            let rejection = reject_untrusted_writer(&request, settings, peer.parse().unwrap());
            assert_eq!(rejection.is_some(), is_rejected, "{method} from {peer}");
        }
    }

    #[test]
    fn proxied_request_is_not_local() {
        for (header, is_local) in [
            ("X-Forwarded-For", false),
            ("X-Forwarded-Proto", false),
            ("Accept", true),
        ] {
            let request = hyper::Request::post("/").header(header, "a").body(());
            let (request, ()) = request.unwrap().into_parts();
            assert_eq!(
                is_local_client(&request, [127, 0, 0, 6].into()),
                is_local,
                "{header}"
            );
        }
    }
}
