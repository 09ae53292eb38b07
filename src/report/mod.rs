//! The model shared by the text table, the JSON output and the status page. Its serialized form is
//! the JSON output.

mod guard;
mod indexer;
mod indexer_detail;
mod labels;
pub mod page;
pub mod plan;
mod service;
mod table;
mod tenant;
pub mod usage;
mod usage_curve;
mod values;
mod verdict;

use std::fmt::{self, Display, Formatter};

pub use guard::GuardReport;
pub use indexer::IndexerReport;
pub use indexer_detail::{IndexerDetail, RunReport};
use serde::Serialize;
pub use service::{ForecastReport, ServiceReport};
pub use tenant::TenantReport;
pub use usage_curve::UsageCurve;
pub use verdict::ServiceVerdict;

use crate::config::{Detail, Service};
use crate::model::RequestError;
use crate::service::{ServiceState, ServiceView};

#[derive(Serialize)]
pub struct Report<'a> {
    /// Sorted by name.
    pub services: Vec<ServiceReport<'a>>,
    #[serde(rename = "discovery_problem")]
    pub discovery_error: Option<ErrorReport<'a>>,
}

/// A failed operation and its remediation.
#[derive(Serialize)]
pub struct ErrorReport<'a> {
    pub operation: &'static str,
    pub reason: &'static str,
    pub detail: &'a str,
    #[serde(rename = "mend")]
    pub remediation: &'static str,
}

impl<'a> Report<'a> {
    /// Evaluates each service at the current time of its own clock.
    pub fn new(
        services: impl IntoIterator<Item = (&'a Service, &'a ServiceState)>,
        detail: Detail,
        discovery_error: Option<&'a RequestError>,
    ) -> Self {
        let services = services.into_iter().map(|(service, state)| {
            ServiceReport::new(ServiceView::from_service(service, state), detail)
        });
        let discovery_error = discovery_error.map(|error| ErrorReport {
            remediation: error.kind.discovery_remediation(),
            ..ErrorReport::new("discovery", error)
        });
        Self {
            services: services.collect(),
            discovery_error,
        }
    }

    pub fn sort_by_severity(&self) -> Vec<&ServiceReport<'a>> {
        let mut services: Vec<_> = self.services.iter().collect();
        services.sort_by_cached_key(|service| verdict::compute_sort_key(service));
        services
    }
}

impl<'a> ErrorReport<'a> {
    fn new(operation: &'static str, error: &'a RequestError) -> Self {
        Self {
            operation,
            reason: error.kind.label(),
            detail: &error.detail,
            remediation: error.kind.remediation(),
        }
    }

    /// The current errors of a service.
    fn collect(view: &ServiceView<'a>) -> impl Iterator<Item = Self> {
        let errors = view.state.health.list_errors().into_iter();
        errors.filter_map(|(stage, error)| Some(Self::new(stage.label(), error?)))
    }

    fn get_headline(&self) -> &'static str {
        match self.operation {
            "list" => "The indexers cannot be listed",
            "status" => "An indexer cannot be read",
            "discovery" => "Discovery is failing",
            _ => "Polling is failing",
        }
    }
}

/// Two indented lines, for a terminal.
impl Display for ErrorReport<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "  {} ({}): {}",
            self.get_headline(),
            self.reason,
            self.detail
        )?;
        write!(f, "  {}", self.remediation)
    }
}
