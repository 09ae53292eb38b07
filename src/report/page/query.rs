//! The pages' query parameters and the links between them. Every page is at the top level and every
//! link is relative, so that they work behind a proxy's path prefix.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::service::IndexerCondition;

pub const OVERVIEW_PATH: &str = "./";
pub const INDEXER_LIST_PATH: &str = "indexers";
pub const INDEXER_PATH: &str = "indexer";
pub const TENANT_LIST_PATH: &str = "tenants";

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct PageQuery<'a> {
    /// Restricts the page to this service.
    pub service: Option<&'a str>,
    /// The indexer of the indexer page.
    pub name: Option<&'a str>,
    pub search: Option<&'a str>,
    pub tenant: Option<&'a str>,
    pub condition: Option<IndexerCondition>,
    pub sort: Option<SortOrder>,
    /// Counted from 1.
    pub page: Option<usize>,
    pub refresh: Option<AutoRefresh>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "snake_case")]
pub enum AutoRefresh {
    On,
    Off,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "snake_case")]
pub enum SortOrder {
    #[default]
    Used,
    Excess,
    Name,
}

impl<'a> PageQuery<'a> {
    pub(super) fn is_refreshing(&self) -> bool {
        self.refresh != Some(AutoRefresh::Off)
    }

    /// The query of a link to another page of `service`. Only the refresh setting is kept.
    pub(super) fn select_service<'b>(&self, service: Option<&'b str>) -> PageQuery<'b> {
        PageQuery {
            service,
            refresh: self.refresh,
            ..PageQuery::default()
        }
    }

    pub(super) fn format_url(&self, path: &str) -> String {
        let query = serde_urlencoded::to_string(self).expect("a query has only scalar fields");
        if query.is_empty() {
            path.into()
        } else {
            format!("{path}?{query}")
        }
    }

    pub(super) fn format_service_url(&self, service: &str) -> String {
        self.select_service(Some(service)).format_url(OVERVIEW_PATH)
    }

    pub(super) fn format_indexer_url(&self, service: &str, indexer: &str) -> String {
        let query = PageQuery {
            name: Some(indexer),
            ..self.select_service(Some(service))
        };
        query.format_url(INDEXER_PATH)
    }

    pub(super) fn format_tenant_url(&self, service: &str, tenant: &str) -> String {
        let query = PageQuery {
            tenant: Some(tenant),
            ..self.select_service(Some(service))
        };
        query.format_url(INDEXER_LIST_PATH)
    }

    pub(super) fn format_plan_url(&self, service: &str) -> String {
        self.select_service(Some(service)).format_url("plan")
    }

    pub(super) fn format_mitigation_url(&self, service: &str) -> String {
        self.format_plan_url(service) + "&today"
    }
}
