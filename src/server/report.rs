//! `/api/v1/services` and `/api/v1/services/{name}/indexers/{indexer}`.

use std::sync::Arc;

use hyper::StatusCode;
use percent_encoding::percent_decode_str;

use super::response::{self, HttpResponse};
use crate::config::Service;
use crate::poll::Fleet;
use crate::report::{IndexerDetail, Report};
use crate::service::{ServiceState, ServiceView};

/// Also for a hidden indexer, so that a response does not reveal whether it exists.
pub const UNKNOWN_INDEXER_MESSAGE: &str = "no listed indexer of that name";

/// The published states that one response is built from.
pub struct ServiceStates<'a> {
    fleet: &'a Fleet,
    states: Vec<(&'a Service, Arc<ServiceState>)>,
}

impl<'a> ServiceStates<'a> {
    /// The service `service_name`, or all services for `None`. `None` if no service has that name.
    pub fn collect(fleet: &'a Fleet, service_name: Option<&str>) -> Option<Self> {
        let handles = match service_name {
            Some(name) => std::slice::from_ref(fleet.find_service(name)?),
            None => &fleet.services,
        };
        let states = handles
            .iter()
            .map(|handle| (&*handle.service, handle.get_state()));
        Some(Self {
            fleet,
            states: states.collect(),
        })
    }

    pub fn build_report(&self) -> Report<'_> {
        let services = self
            .states
            .iter()
            .map(|(service, state)| (*service, &**state));
        let discovery_error = self
            .fleet
            .discovery
            .as_ref()
            .and_then(|result| result.as_ref().err());
        Report::new(
            services,
            self.fleet.settings.polling.detail,
            discovery_error,
        )
    }

    pub fn build_views(&self) -> Vec<ServiceView<'_>> {
        self.states
            .iter()
            .map(|(service, state)| ServiceView::from_service(service, state))
            .collect()
    }

    /// `None` unless there is exactly one service.
    pub fn build_single_view(&self) -> Option<ServiceView<'_>> {
        let [(service, state)] = &self.states[..] else {
            return None;
        };
        Some(ServiceView::from_service(service, state))
    }
}

pub fn serve_services(fleet: &Fleet) -> HttpResponse {
    let states = ServiceStates::collect(fleet, None).expect("no service name is given");
    response::build_json(StatusCode::OK, &states.build_report())
}

/// The decoded service and indexer names in `/api/v1/services/{name}/indexers/{indexer}`.
pub fn parse_indexer_path(path: &str) -> Option<(String, String)> {
    let (service, rest) = path.strip_prefix("/api/v1/services/")?.split_once('/')?;
    let decode_segment = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    Some((
        decode_segment(service),
        decode_segment(rest.strip_prefix("indexers/")?),
    ))
}

pub fn serve_indexer(fleet: &Fleet, service_name: &str, indexer_name: &str) -> HttpResponse {
    let Some(handle) = fleet.find_service(service_name) else {
        return response::build_json_error(
            StatusCode::NOT_FOUND,
            "no service has that name; /api/v1/services lists them",
        );
    };
    let state = handle.get_state();
    match IndexerDetail::find(
        &ServiceView::from_service(&handle.service, &state),
        indexer_name,
    ) {
        Some(detail) => response::build_json(StatusCode::OK, &detail),
        None => response::build_json_error(
            StatusCode::NOT_FOUND,
            &format!("the service has {UNKNOWN_INDEXER_MESSAGE}"),
        ),
    }
}
