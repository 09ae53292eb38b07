//! `GET` and `PUT` of an indexer definition, and the list of knowledge sources.

use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::Bytes;
use hyper::{Request, StatusCode};
use jiff::{Span, SpanRelativeTo};
use serde_json::{Map, Value, json};

use super::{ErrorResponse, RequestContext, get_header};
use crate::simulator::{IndexerSpec, SimulatedSchedule, SimulatedService};
use crate::time::{DAY, MINUTE, Time};

/// Properties that come from other fields of [`IndexerSpec`], or that a response adds.
const DERIVED_PROPERTIES: [&str; 6] = [
    "@odata.context",
    "@odata.etag",
    "name",
    "skillsetName",
    "disabled",
    "schedule",
];
const APPLICATION_SECRET_POINTER: &str = "/encryptionKey/accessCredentials/applicationSecret";

impl IndexerSpec {
    /// Returns the definition as the service stores it, including what the API withholds.
    pub fn build_definition(&self) -> Value {
        let mut definition = match &self.properties {
            Some(properties) => Value::Object(properties.clone()),
            None => json!({
                "description": null,
                "dataSourceName": self.format_data_source_name(),
                "targetIndexName": self.format_index_name(),
                "parameters": null,
                "fieldMappings": [],
                "outputFieldMappings": [],
                "cache": {"storageConnectionString": "AccountName=cache;AccountKey=customer-data-secret"},
                "encryptionKey": null,
            }),
        };
        definition["name"] = json!(self.name);
        definition["skillsetName"] = json!(self.skillset);
        definition["disabled"] = json!(self.disabled.then_some(true));
        definition["schedule"] = json!(self.get_reported_schedule().map(serialize_schedule));
        definition
    }

    /// Sets a definition property that has no effect on the simulation.
    pub fn set_property(&mut self, name: &str, value: Value) {
        let mut definition = self.build_definition();
        definition[name] = value;
        self.properties = Some(extract_properties(&definition));
    }
}

fn extract_properties(definition: &Value) -> Map<String, Value> {
    let mut properties = definition.as_object().cloned().unwrap_or_default();
    properties.retain(|name, _| !DERIVED_PROPERTIES.contains(&name.as_str()));
    properties
}

fn serialize_schedule(schedule: SimulatedSchedule) -> Value {
    let seconds = schedule.interval.round() as i64;
    let interval = if seconds == 86_400 {
        "P1D".into()
    } else {
        jiff::SignedDuration::from_secs(seconds).to_string()
    };
    json!({"interval": interval, "startTime": schedule.start.to_timestamp()})
}

fn compute_etag(definition: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    definition.hash(&mut hasher);
    format!("\"0x{:016X}\"", hasher.finish())
}

/// Returns the definition as `api_version` shows it.
pub(super) fn build_visible_definition(spec: &IndexerSpec, api_version: &str) -> Value {
    let mut definition = spec.build_definition();
    definition["@odata.etag"] = compute_etag(&definition).into();
    if let Some(secret) = definition.pointer_mut(APPLICATION_SECRET_POINTER) {
        *secret = Value::Null;
    }
    if let Some(properties) = definition.as_object_mut()
        && !api_version.ends_with("preview")
    {
        properties.remove("cache");
    }
    definition
}

pub(super) fn render_definition(
    context: &RequestContext,
    name: &str,
) -> Result<String, ErrorResponse> {
    let indexer = context.service.find_indexer(name).ok_or_else(|| {
        ErrorResponse::new(
            StatusCode::NOT_FOUND,
            format!("No indexer with the name '{name}' was found."),
        )
    })?;
    let mut definition = build_visible_definition(indexer.spec(), context.version.name);
    definition["@odata.context"] = context.format_odata_context("indexers/$entity").into();
    Ok(definition.to_string())
}

pub(super) fn render_knowledge_sources(context: &RequestContext) -> String {
    let specs = context.service.indexers().map(|indexer| indexer.spec());
    let sources: Vec<_> = specs
        .filter_map(|spec| {
            let name = spec.knowledge_source.as_ref()?;
            let parameters = json!({"createdResources": {"indexer": spec.name}});
            Some(json!({"name": name, "kind": "azureBlob", "azureBlobParameters": parameters}))
        })
        .collect();
    json!({"value": sources}).to_string()
}

/// Replaces the whole definition, as Azure does. A missing indexer is created and run, unless `If-Match` is sent.
pub(super) fn put_definition(
    service: &mut SimulatedService,
    name: &str,
    api_version: &str,
    request: &Request<Bytes>,
) -> Result<String, ErrorResponse> {
    let definition: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    if definition["name"] != name || !definition["dataSourceName"].is_string() {
        return Err(ErrorResponse::bad_request(
            "The request body is not a definition of this indexer.",
        ));
    }
    let schedule = match &definition["schedule"] {
        Value::Null => None,
        schedule => Some(parse_schedule(schedule, service.now()).ok_or_else(|| {
            ErrorResponse::bad_request("The interval must be between 5 minutes and 1 day.")
        })?),
    };
    let current_etag = service
        .find_indexer(name)
        .map(|indexer| compute_etag(&indexer.spec().build_definition()));
    if get_header(request, "if-match").is_some_and(|etag| Some(etag) != current_etag.as_deref()) {
        return Err(ErrorResponse::new(
            StatusCode::PRECONDITION_FAILED,
            "The precondition evaluated to false.",
        ));
    }
    if current_etag.is_none() {
        service.add_indexer(IndexerSpec::manual(name, MINUTE));
        service.run_now(name);
    }
    let mut response = String::new();
    service.edit_indexer(name, |spec| {
        spec.skillset = definition["skillsetName"].as_str().map(String::from);
        spec.disabled = definition["disabled"] == true;
        if schedule != spec.get_reported_schedule() {
            spec.schedule = schedule;
            spec.placeholder_start = None;
        }
        spec.properties = Some(extract_properties(&definition));
        response = build_visible_definition(spec, api_version).to_string();
    });
    Ok(response)
}

/// An omitted `startTime` is the time of the write.
fn parse_schedule(schedule: &Value, now: Time) -> Option<SimulatedSchedule> {
    let span: Span = schedule["interval"].as_str()?.parse().ok()?;
    let interval = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()?
        .as_secs_f64();
    let start = match schedule["startTime"].as_str() {
        Some(text) => text.parse().ok()?,
        None => now,
    };
    (5.0 * MINUTE..=DAY)
        .contains(&interval)
        .then_some(SimulatedSchedule { interval, start })
}
