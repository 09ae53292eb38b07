//! Reads an indexer's full definition, and writes it back with another schedule.
//!
//! A definition can contain secrets, so no part of it except the schedule leaves this module, not even in an error.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use reqwest::StatusCode;
use reqwest::header::HeaderValue;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use url::Url;

use super::client::format_indexer_path;
use super::transport::{ConditionalPut, Transport};
use super::{Client, RequestOutcome, TokenCache, decode};
use crate::config::{Service, ServiceOptions};
use crate::model::{ErrorKind, RequestError, Schedule};
use crate::time::{Clock, DAY, Time};

/// The indexer that [`UpdateClient::probe_write_access`] addresses. It need not exist.
const PROBE_INDEXER_NAME: &str = "azure-search-exporter-access-check";
/// Matches no version of any indexer.
const PROBE_ETAG: &str = "\"0x0\"";

/// Property values as the original JSON text, so that numbers and unknown properties are written back unchanged.
type JsonProperties = BTreeMap<String, Box<RawValue>>;

/// The `schedule` property in Azure's own spelling, which `undo` restores exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduleProperty {
    pub interval: String,
    #[serde(rename = "startTime", skip_serializing_if = "Option::is_none")]
    pub start_time: Option<String>,
}

impl From<Schedule> for ScheduleProperty {
    fn from(schedule: Schedule) -> Self {
        let interval = match schedule.interval {
            DAY => "P1D".into(),
            seconds => SignedDuration::from_secs_f64(seconds).to_string(),
        };
        Self {
            interval,
            start_time: schedule.start.map(|start| start.to_string()),
        }
    }
}

impl ScheduleProperty {
    /// Parses it exactly as a schedule in the indexer list is parsed.
    pub fn parse(&self) -> Option<Schedule> {
        decode::decode_schedule(&serde_json::to_vec(self).ok()?)
    }

    /// Whether both denote the same schedule. Azure may respell what was written, as in `P1D` for `PT24H`.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let normalize = |property: &Self| property.parse().map(Self::from);
        normalize(self).is_some_and(|normalized| Some(normalized) == normalize(other))
    }
}

/// Why writing a definition back could damage the indexer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteHazard {
    #[error("its definition has no ETag, so a concurrent edit could be overwritten")]
    MissingEtag,
    #[error("Azure withholds a secret in its definition, which writing it back could erase")]
    WithheldSecret,
}

/// An indexer's full definition. It has no `Debug` implementation, because it can contain secrets.
pub struct FullDefinition {
    name: String,
    properties: JsonProperties,
}

impl FullDefinition {
    fn decode(name: &str, body: &[u8]) -> Result<Self, RequestError> {
        // A serde error can quote the input, so it is discarded.
        let definition = Self {
            name: name.into(),
            properties: serde_json::from_slice(body).unwrap_or_default(),
        };
        if definition.parse_property::<String>("name").as_deref() != Some(name) {
            let detail = "the response is not the definition of the requested indexer";
            return Err(RequestError::new(ErrorKind::BadResponse, detail));
        }
        Ok(definition)
    }

    /// Returns `None` if the indexer has no schedule.
    pub fn parse_schedule(&self) -> Option<ScheduleProperty> {
        self.parse_property("schedule")
    }

    pub fn find_hazard(&self) -> Option<WriteHazard> {
        if self.parse_etag().is_none() {
            return Some(WriteHazard::MissingEtag);
        }
        let cache: Value = self.parse_property("cache").unwrap_or_default();
        let encryption_key: Value = self.parse_property("encryptionKey").unwrap_or_default();
        let has_withheld_secret = is_secret_withheld(&cache, "storageConnectionString")
            || is_secret_withheld(&encryption_key["accessCredentials"], "applicationSecret");
        has_withheld_secret.then_some(WriteHazard::WithheldSecret)
    }

    fn parse_etag(&self) -> Option<HeaderValue> {
        let etag: String = self.parse_property("@odata.etag")?;
        let is_specific = !matches!(etag.trim(), "" | "*");
        HeaderValue::try_from(etag).ok().filter(|_| is_specific)
    }

    fn parse_property<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.properties.get(key)?.get()).ok()
    }

    fn serialize_with_schedule(&self, schedule: &ScheduleProperty) -> serde_json::Result<Vec<u8>> {
        let mut schedule_properties: JsonProperties =
            self.parse_property("schedule").unwrap_or_default();
        schedule_properties.insert("interval".into(), to_raw_value(&schedule.interval)?);
        schedule_properties.insert("startTime".into(), to_raw_value(&schedule.start_time)?);
        let mut properties = self.properties.clone();
        properties.insert("schedule".into(), to_raw_value(&schedule_properties)?);
        serde_json::to_vec(&properties)
    }
}

/// Whether `parent` exists, but its secret `key` is null, empty or masked.
fn is_secret_withheld(parent: &Value, key: &str) -> bool {
    let is_masked = |secret: &str| {
        let secret = secret.to_ascii_lowercase();
        secret.is_empty()
            || ["redacted", "<encrypted>", "<unchanged>", "***", "=..."]
                .iter()
                .any(|mask| secret.contains(mask))
    };
    parent.is_object() && parent[key].as_str().is_none_or(is_masked)
}

#[derive(Debug)]
pub struct PutError {
    pub error: RequestError,
    /// `None` if no response arrived.
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
}

impl PutError {
    /// After a 409 the write may have been applied; after a 412 it was not.
    pub fn is_conflict(&self) -> bool {
        matches!(
            self.status,
            Some(StatusCode::CONFLICT | StatusCode::PRECONDITION_FAILED)
        )
    }

    /// Whether reading the definition again and repeating the write can succeed.
    pub fn is_retryable(&self) -> bool {
        self.is_conflict()
            || self.error.kind.is_retryable()
            || self.error.kind == ErrorKind::Timeout
    }
}

/// One page of the indexers that knowledge sources created.
pub struct KnowledgeSourcePage {
    pub indexer_names: HashSet<String>,
    pub next_link: Option<Url>,
}

/// A stable API version omits preview properties, such as the enrichment cache, so a PUT would delete them.
pub fn select_write_api_version(options: &ServiceOptions) -> String {
    if options.api_version.ends_with("-preview") {
        options.api_version.clone()
    } else {
        ServiceOptions::default().api_version
    }
}

/// The only client that can send a PUT. Rate limiting and retries are the caller's responsibility.
pub struct UpdateClient {
    client: Client,
    service: Service,
    transport: Transport,
    timeout: Duration,
}

impl UpdateClient {
    pub fn new(
        mut service: Service,
        token_cache: Option<Arc<TokenCache>>,
        timeout: Duration,
        clock: Clock,
    ) -> Self {
        service.options.api_version = select_write_api_version(&service.options);
        Self {
            client: Client::new(service.clone(), token_cache, timeout, clock),
            transport: Transport::new(&service.endpoint),
            service,
            timeout,
        }
    }

    /// Azure's time, once a request has succeeded.
    pub fn now(&self) -> Time {
        self.client.clock().now().time
    }

    pub async fn get_definition(&self, name: &str) -> RequestOutcome<FullDefinition> {
        let url = self.client.build_url(&format_indexer_path(name), "");
        let decode_body = |body: &[u8], _| FullDefinition::decode(name, body);
        self.client.get_json(url, self.timeout, decode_body).await
    }

    /// Gets the page at `link`, or the first page if `link` is `None`.
    pub async fn list_knowledge_sources(
        &self,
        link: Option<&Url>,
    ) -> RequestOutcome<KnowledgeSourcePage> {
        let url = link.cloned().unwrap_or_else(|| {
            self.client
                .build_url("knowledgesources", &self.client.format_page_query(0))
        });
        let decode_body = |body: &[u8], _| self.decode_knowledge_sources(body);
        self.client.get_json(url, self.timeout, decode_body).await
    }

    /// Writes `definition` with `schedule`, unless the indexer was edited or deleted after `definition` was read.
    pub async fn put_schedule(
        &self,
        definition: &FullDefinition,
        schedule: &ScheduleProperty,
    ) -> Result<(), PutError> {
        let put = ConditionalPut {
            etag: definition
                .parse_etag()
                .expect("callers check find_hazard first"),
            body: definition
                .serialize_with_schedule(schedule)
                .expect("the keys are strings"),
        };
        self.send_put(&definition.name, put).await
    }

    /// Returns whether the credential may update indexers. The PUT that it sends cannot succeed: the body is not a
    /// valid definition, and the ETag matches nothing. Authorization is checked before either.
    pub async fn probe_write_access(&self) -> Result<bool, RequestError> {
        let put = ConditionalPut {
            etag: HeaderValue::from_static(PROBE_ETAG),
            body: b"{}".into(),
        };
        let Err(failure) = self.send_put(PROBE_INDEXER_NAME, put).await else {
            let detail = "an invalid PUT got a success response, which Azure does not send";
            return Err(RequestError::new(ErrorKind::BadResponse, detail));
        };
        match failure.status {
            _ if failure.error.kind.is_auth_error() => Ok(false),
            _ if failure.error.kind == ErrorKind::ApiVersion => Err(failure.error),
            Some(StatusCode::BAD_REQUEST | StatusCode::PRECONDITION_FAILED) => Ok(true),
            _ => Err(failure.error),
        }
    }

    async fn send_put(&self, name: &str, put: ConditionalPut) -> Result<(), PutError> {
        let auth = self.client.get_auth().await.map_err(|error| PutError {
            error,
            status: None,
            retry_after: None,
        })?;
        let url = self.client.build_url(&format_indexer_path(name), "");
        let (metadata, result) = self.transport.put(url, &auth, self.timeout, put).await;
        result.map_err(|error| PutError {
            error,
            status: metadata.status,
            retry_after: metadata.retry_after,
        })
    }

    fn decode_knowledge_sources(&self, body: &[u8]) -> Result<KnowledgeSourcePage, RequestError> {
        #[derive(Deserialize)]
        struct WirePage {
            value: Vec<BTreeMap<String, Value>>,
            #[serde(rename = "@odata.nextLink")]
            next_link: Option<String>,
        }
        let page: WirePage = serde_json::from_slice(body).map_err(|_| {
            RequestError::new(
                ErrorKind::BadResponse,
                "the response is not a list of knowledge sources",
            )
        })?;
        // Each kind of source has its own parameters property, such as `azureBlobParameters`.
        let properties = page.value.iter().flat_map(BTreeMap::values);
        let names =
            properties.filter_map(|property| property["createdResources"]["indexer"].as_str());
        let next_link = page.next_link.filter(|link| !link.is_empty());
        Ok(KnowledgeSourcePage {
            indexer_names: names.map(String::from).collect(),
            next_link: next_link
                .map(|link| decode::resolve_next_link(&self.service.endpoint, &link))
                .transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_with(properties: &str) -> FullDefinition {
        let body = format!(r#"{{"@odata.etag": "\"1\"", "name": "a", {properties}}}"#);
        FullDefinition::decode("a", body.as_bytes()).unwrap()
    }

    fn build_property(interval: &str, start_time: &str) -> ScheduleProperty {
        ScheduleProperty {
            interval: interval.into(),
            start_time: Some(start_time.into()),
        }
    }

    #[test]
    fn serialize_keeps_unknown_properties_and_number_precision() {
        let definition = decode_with(
            r#""future": [1.10, 18446744073709551617], "schedule": {"interval": "PT1H", "zone": 1}"#,
        );
        let body = definition
            .serialize_with_schedule(&build_property("PT2H", "T"))
            .unwrap();
        assert_eq!(
            String::from_utf8(body).unwrap(),
            r#"{"@odata.etag":"\"1\"","future":[1.10, 18446744073709551617],"name":"a","schedule":{"interval":"PT2H","startTime":"T","zone":1}}"#
        );
    }

    #[test]
    fn find_hazard_detects_withheld_secrets_and_missing_etag() {
        for properties in [
            r#""cache": {"storageConnectionString": null}"#,
            r#""cache": {"storageConnectionString": "AccountName=a;AccountKey=..."}"#,
            r#""encryptionKey": {"accessCredentials": {"applicationId": "1", "applicationSecret": null}}"#,
            r#""encryptionKey": {"accessCredentials": {"applicationSecret": "<REDACTED>"}}"#,
        ] {
            assert_eq!(
                decode_with(properties).find_hazard(),
                Some(WriteHazard::WithheldSecret),
                "{properties}"
            );
        }
        assert_eq!(
            decode_with(r#""@odata.etag": "*""#).find_hazard(),
            Some(WriteHazard::MissingEtag)
        );
        let managed_identity = r#""cache": null, "encryptionKey": {"accessCredentials": null}"#;
        assert_eq!(decode_with(managed_identity).find_hazard(), None);
    }

    #[test]
    fn decode_rejects_other_bodies_without_quoting_them() {
        for body in [r#""secret""#, r#"{"name": "secret"}"#, "secret"] {
            let error = FullDefinition::decode("a", body.as_bytes()).err().unwrap();
            assert!(!error.detail.contains("secret"));
        }
    }

    #[test]
    fn is_equivalent_ignores_spelling() {
        let property = build_property("PT24H", "2027-01-01T01:00:00.1234567+01:00");
        assert!(property.is_equivalent(&build_property("P1D", "2027-01-01T00:00:00Z")));
        assert!(!property.is_equivalent(&build_property("P1D", "2027-01-01T00:00:01Z")));
        assert!(!property.is_equivalent(&build_property("PT12H", "2027-01-01T00:00:00Z")));
    }
}
