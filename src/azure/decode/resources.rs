//! One page of Resource Manager's list of search services.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{BoundedList, Lenient, decode_json};
use crate::model::RequestError;

const MAX_PAGE_RESOURCES: usize = 5_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireResourcePage {
    value: BoundedList<Resource, MAX_PAGE_RESOURCES>,
    next_link: Option<String>,
}

#[derive(Deserialize)]
pub struct Resource {
    pub name: String,
    #[serde(default)]
    sku: Lenient<WireSku>,
    #[serde(default)]
    properties: Lenient<WireProperties>,
    #[serde(default)]
    tags: Lenient<BTreeMap<String, Lenient<String>>>,
}

#[derive(Deserialize)]
struct WireSku {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireProperties {
    hosting_mode: Lenient<String>,
    status: Lenient<String>,
    endpoint: Lenient<String>,
}

impl Resource {
    pub fn has_quota(&self) -> bool {
        let sku = self.sku.0.as_ref().map(|sku| sku.name.as_str());
        let is_high_density = equals_ignore_case(
            self.get_property(|properties| &properties.hosting_mode),
            "highDensity",
        );
        equals_ignore_case(sku, "serverless")
            || (equals_ignore_case(sku, "standard3") && is_high_density)
    }

    /// Excludes `provisioning`, which scaling also reports, and `degraded`, which needs monitoring most.
    pub fn is_inactive(&self) -> bool {
        let status = self.get_property(|properties| &properties.status);
        equals_ignore_case(status, "deleting") || equals_ignore_case(status, "stopped")
    }

    pub fn endpoint(&self) -> Option<&str> {
        self.get_property(|properties| &properties.endpoint)
            .filter(|endpoint| !endpoint.is_empty())
    }

    /// In Azure, tag names are case-insensitive and tag values are case-sensitive.
    pub fn has_tag(&self, name: &str, value: &str) -> bool {
        self.tags.0.iter().flatten().any(|(key, tag_value)| {
            key.eq_ignore_ascii_case(name) && tag_value.0.as_deref() == Some(value)
        })
    }

    fn get_property(&self, field: fn(&WireProperties) -> &Lenient<String>) -> Option<&str> {
        field(self.properties.0.as_ref()?).0.as_deref()
    }
}

fn equals_ignore_case(value: Option<&str>, expected: &str) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case(expected))
}

/// Returns the page's services and its next link.
pub fn decode_resource_page(body: &[u8]) -> Result<(Vec<Resource>, Option<String>), RequestError> {
    let page: WireResourcePage = decode_json(body)?;
    Ok((page.value.0, page.next_link.filter(|link| !link.is_empty())))
}
