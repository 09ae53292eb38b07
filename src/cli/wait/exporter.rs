//! `wait --exporter`: takes a reservation from a running exporter. It needs no access to Azure.

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::deadline::{AttemptError, WaitDeadline};
use super::{
    WaitArguments, check_daily_limit, create_not_reported_error, describe_missing_headroom,
};
use crate::cli::CliError;
use crate::config::ConfigSources;
use crate::format::{
    escape_control_characters, format_duration, format_error_chain, format_time_of_day,
};
use crate::secret::Secret;
use crate::service::admission::{AdmissionReason, ReservationRequest};

/// Longer than a poll that the exporter starts for the request.
const REQUEST_TIMEOUT: Duration = Duration::from_mins(1);
/// The list of services includes their indexers.
const MAX_RESPONSE_BYTES: usize = 64 << 20;

struct ExporterClient {
    http: Client,
    base_url: Url,
    token: Option<Secret>,
}

struct ExporterResponse {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: bytes::Bytes,
}

#[derive(Deserialize)]
struct ServiceList {
    services: Vec<ServiceName>,
}

#[derive(Deserialize)]
struct ServiceName {
    name: String,
}

#[derive(Deserialize)]
struct GrantResponse {
    id: String,
    seconds: f64,
    expires_time: jiff::Timestamp,
}

#[derive(Deserialize)]
struct RefusalResponse {
    reason: AdmissionReason,
    requested_seconds: f64,
    remaining_seconds: Option<f64>,
    headroom_seconds: Option<f64>,
    limit_seconds: Option<f64>,
    #[serde(rename = "problem")]
    poll_error: Option<String>,
}

#[derive(Deserialize)]
struct ErrorResponse {
    error: String,
}

pub async fn wait_for_reservation(
    base_url: Url,
    sources: &ConfigSources,
    service_name: Option<&str>,
    arguments: &WaitArguments,
    deadline: WaitDeadline,
) -> Result<String, CliError> {
    let token_file = match &arguments.token_file {
        Some(path) => Some(path.clone()),
        None => sources.load_bearer_token_file()?,
    };
    let token = token_file.map(|path| Secret::from_file(&path)).transpose();
    let token = token.map_err(|error| CliError::Usage(format!("the bearer token: {error}")))?;
    let client = ExporterClient::new(base_url, token)?;
    let service_name = match service_name {
        Some(name) => name.to_owned(),
        None => {
            deadline
                .retry_step(async || client.fetch_only_service_name().await)
                .await?
        }
    };
    let request = ReservationRequest {
        seconds: arguments.seconds.map(|duration| duration.as_secs_f64()),
        indexer: arguments.indexer.clone(),
        priority: arguments.priority,
        ttl_seconds: arguments.ttl.map(|duration| duration.as_secs_f64()),
        // One key for all attempts, so that a lost response does not reserve twice.
        idempotency_key: Some(format!("wait-{:032x}", fastrand::u128(..))),
    };
    let grant = deadline
        .retry_step(async || client.create_reservation(&service_name, &request).await)
        .await?;
    Ok(format!(
        "reserved {} until {}, id {}",
        format_duration(grant.seconds),
        format_time_of_day(grant.expires_time.into()),
        escape_control_characters(&grant.id)
    ))
}

impl ExporterClient {
    fn new(base_url: Url, token: Option<Secret>) -> Result<Self, CliError> {
        // The exporter is on this host or in this cluster, and a proxy must not see its token.
        let builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT);
        // Plain HTTP must work on a machine without CA roots.
        let builder = match base_url.scheme() {
            "http" => builder.tls_certs_only([]),
            _ => builder,
        };
        let http = builder
            .build()
            .map_err(|error| CliError::Failed(format_error_chain(&error)))?;
        Ok(Self {
            http,
            base_url,
            token,
        })
    }

    async fn fetch_only_service_name(&self) -> Result<String, AttemptError> {
        let response = self
            .send_request(self.http.get(self.build_url(&[])))
            .await?;
        let list = response
            .decode_body::<ServiceList>()
            .ok_or_else(|| response.to_error())?;
        let mut names: Vec<_> = list
            .services
            .into_iter()
            .map(|service| service.name)
            .collect();
        match names.len() {
            0 => Err(AttemptError::Transient {
                cause: "the exporter has no service yet".into(),
                retry_after: None,
            }),
            1 => Ok(names.remove(0)),
            _ => {
                let names = escape_control_characters(&names.join(", "));
                Err(CliError::Usage(format!(
                    "select a service with --service; the services are {names}"
                ))
                .into())
            }
        }
    }

    async fn create_reservation(
        &self,
        service_name: &str,
        request: &ReservationRequest,
    ) -> Result<GrantResponse, AttemptError> {
        let builder = self
            .http
            .post(self.build_url(&[service_name, "reservations"]))
            .header(CONTENT_TYPE, "application/json")
            .header(
                "idempotency-key",
                request.idempotency_key.as_deref().unwrap_or_default(),
            )
            .body(request.to_canonical_json());
        let response = self.send_request(builder).await?;
        if response.status == StatusCode::CREATED {
            return response.decode_body().ok_or_else(|| response.to_error());
        }
        let refusal = response
            .decode_body::<RefusalResponse>()
            .ok_or_else(|| response.to_error())?;
        check_daily_limit(refusal.requested_seconds, refusal.limit_seconds)?;
        let cause = match refusal.reason {
            AdmissionReason::NotReported => return Err(create_not_reported_error().into()),
            AdmissionReason::NotEnough => format!(
                "{} left until the reset, {} needed",
                format_duration(refusal.remaining_seconds.unwrap_or_default()),
                format_duration(refusal.requested_seconds)
            ),
            AdmissionReason::NoHeadroom => {
                describe_missing_headroom(refusal.requested_seconds, refusal.headroom_seconds)
            }
            AdmissionReason::TooManyReservations => {
                "the service has too many open reservations".into()
            }
            _ => match &refusal.poll_error {
                Some(kind) => format!(
                    "the exporter's polls fail with {}",
                    escape_control_characters(kind)
                ),
                None => "the exporter has no current reading or forecast yet".into(),
            },
        };
        // Only a shortage is certain to last. Headroom returns whenever a reservation ends.
        let retry_after = response
            .retry_after
            .filter(|_| refusal.reason == AdmissionReason::NotEnough);
        Err(AttemptError::Transient { cause, retry_after })
    }

    fn build_url(&self, segments: &[&str]) -> Url {
        let mut url = self.base_url.clone();
        url.set_query(None);
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(["api", "v1", "services"])
            .extend(segments);
        url
    }

    async fn send_request(
        &self,
        mut builder: RequestBuilder,
    ) -> Result<ExporterResponse, AttemptError> {
        if let Some(token) = &self.token {
            builder = builder.bearer_auth(token.expose());
        }
        let create_error = |error: &(dyn std::error::Error + 'static)| AttemptError::Transient {
            cause: format!("the exporter is unreachable: {}", format_error_chain(error)),
            retry_after: None,
        };
        let response = builder.send().await.map_err(|error| create_error(&error))?;
        let status = response.status();
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let reading = Limited::new(reqwest::Body::from(response), MAX_RESPONSE_BYTES).collect();
        let body = reading
            .await
            .map_err(|error| create_error(&*error))?
            .to_bytes();
        Ok(ExporterResponse {
            status,
            retry_after: retry_after.map(Duration::from_secs),
            body,
        })
    }
}

impl ExporterResponse {
    fn decode_body<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok()
    }

    /// For a response that is not the expected one.
    fn to_error(&self) -> AttemptError {
        let status = self.status;
        let message = self
            .decode_body::<ErrorResponse>()
            .map(|body| escape_control_characters(&body.error));
        let explanation = match (status, message) {
            (StatusCode::UNAUTHORIZED, _) => "give its bearer token with --token-file".into(),
            (StatusCode::UNPROCESSABLE_ENTITY, Some(message)) => {
                format!("{message}; give --seconds")
            }
            (_, Some(message)) => message,
            (_, None) => {
                "check that --exporter is the URL of a running exporter, version 0.2 or later"
                    .into()
            }
        };
        let cause = format!("the exporter returned HTTP {status}: {explanation}");
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            AttemptError::Transient {
                cause,
                retry_after: self.retry_after,
            }
        } else {
            CliError::Failed(cause).into()
        }
    }
}
