//! Discovers search services through Resource Manager.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::TokenCache;
use super::auth::Auth;
use super::decode::{Resource, decode_resource_page, resolve_next_link};
use super::pagination::PaginationGuard;
use super::transport::Transport;
use crate::config::{Authentication, Discovery, Endpoint, Service};
use crate::model::{ErrorKind, RequestError};

const PROVIDER_PATH: &str = "providers/Microsoft.Search/searchServices";
const API_VERSION_QUERY: &str = "api-version=2026-11-01";
const MAX_CONCURRENT_SCOPES: usize = 4;
/// The timeout of a page request, as a multiple of `request_timeout`.
const TIMEOUT_FACTOR: u32 = 3;
const MAX_PAGES: usize = 200;
const MAX_SERVICES: usize = 5_000;

/// The endpoints in one subscription or resource group, by name.
type ScopeEndpoints = BTreeMap<String, Endpoint>;

/// The result of listing each scope once.
pub struct DiscoveryResult(Vec<(String, Result<ScopeEndpoints, RequestError>)>);

impl DiscoveryResult {
    pub async fn fetch(settings: &Discovery, tokens: &TokenCache, timeout: Duration) -> Self {
        let listings = stream::iter(settings.scopes.clone()).map(|scope| async move {
            let prefix_scope =
                |error: RequestError| error.map_detail(|detail| format!("{scope}: {detail}"));
            let listing = list_scope(&scope, settings, tokens, timeout)
                .await
                .map_err(prefix_scope);
            (scope, listing)
        });
        Self(listings.buffered(MAX_CONCURRENT_SCOPES).collect().await)
    }

    pub fn is_complete(&self) -> bool {
        self.0.iter().all(|(_, listing)| listing.is_ok())
    }
}

/// The last complete listing of each scope, so that a failing scope keeps its services and does not
/// block updates of the other scopes.
#[derive(Clone, Default, PartialEq)]
pub struct Inventory(BTreeMap<String, ScopeEndpoints>);

impl Inventory {
    /// Stores the successful listings and returns the first error.
    pub fn update(&mut self, result: DiscoveryResult) -> Result<(), RequestError> {
        // Scopes removed from the settings are dropped only after a complete result, because a
        // failing scope may contain their services.
        if result.is_complete() {
            self.0.clear();
        }
        let mut first_error = None;
        for (scope, listing) in result.0 {
            match listing {
                Ok(endpoints) => {
                    self.0.insert(scope, endpoints);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    /// Returns the services sorted by name, without the duplicates of overlapping scopes.
    pub fn list_services(&self, settings: &Discovery) -> Vec<Service> {
        let endpoints: BTreeMap<_, _> = self.0.values().flatten().collect();
        let build_service = |(name, endpoint): (&String, &Endpoint)| Service {
            name: name.clone(),
            endpoint: endpoint.clone(),
            authentication: Authentication::Entra,
            options: settings.options.clone().narrow_to_service(name),
        };
        endpoints.into_iter().map(build_service).collect()
    }
}

/// Returns the matching services of the scopes that can be listed, and the error of each other scope.
pub async fn discover_services(
    settings: &Discovery,
    tokens: &TokenCache,
    timeout: Duration,
) -> (Vec<Service>, Vec<RequestError>) {
    let mut inventory = Inventory::default();
    let mut errors = Vec::new();
    for (scope, listing) in DiscoveryResult::fetch(settings, tokens, timeout).await.0 {
        match listing {
            Ok(endpoints) => {
                inventory.0.insert(scope, endpoints);
            }
            Err(error) => errors.push(error),
        }
    }
    (inventory.list_services(settings), errors)
}

/// Fails unless every page is read, because a partial list would look like deleted services.
async fn list_scope(
    scope: &str,
    settings: &Discovery,
    tokens: &TokenCache,
    timeout: Duration,
) -> Result<ScopeEndpoints, RequestError> {
    let cloud = tokens.identity().cloud;
    let resource_manager = match &settings.endpoint {
        Some(endpoint) => endpoint.clone(),
        None => cloud
            .resource_manager
            .parse()
            .expect("the constant is a valid URL"),
    };
    let transport = Transport::new(&resource_manager);
    let mut endpoints = ScopeEndpoints::new();
    let mut pagination = PaginationGuard::new(MAX_PAGES);
    let mut next_link = Some(format!("/{scope}/{PROVIDER_PATH}?{API_VERSION_QUERY}"));

    while let Some(link) = next_link {
        let url = resolve_next_link(&resource_manager, &link)?;
        pagination.check_link(&url)?;
        let auth = Auth::Token(tokens.get_resource_manager_token().await?);
        let (_, body) = transport.get(url, &auth, TIMEOUT_FACTOR * timeout).await;
        let (resources, link) = decode_resource_page(&body?.bytes)?;
        for resource in &resources {
            if matches_filters(resource, settings) {
                let (name, endpoint) = resolve_endpoint(resource, cloud.host_suffix)?;
                endpoints.insert(name, endpoint);
            }
        }
        if endpoints.len() > MAX_SERVICES {
            let detail = format!("the list exceeds the limit of {MAX_SERVICES} services");
            return Err(RequestError::new(ErrorKind::TooLarge, detail));
        }
        pagination.count_page(link.as_ref())?;
        next_link = link;
    }
    Ok(endpoints)
}

fn matches_filters(resource: &Resource, settings: &Discovery) -> bool {
    (settings.all_tiers || resource.has_quota())
        && !resource.is_inactive()
        && settings
            .tags
            .iter()
            .all(|(name, value)| resource.has_tag(name, value))
}

/// Returns the lowercase name and the endpoint of `resource`.
fn resolve_endpoint(
    resource: &Resource,
    host_suffix: &str,
) -> Result<(String, Endpoint), RequestError> {
    let name = resource.name.to_ascii_lowercase();
    // The name becomes part of a host name that receives a token, so it must be one DNS label.
    if !(1..=63).contains(&name.len())
        || !name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        return Err(RequestError::new(
            ErrorKind::BadResponse,
            "a service name must be 1 to 63 letters, digits or hyphens",
        ));
    }
    let endpoint = resource
        .endpoint()
        .map_or_else(|| format!("https://{name}{host_suffix}"), str::to_owned);
    let endpoint = endpoint.parse().map_err(|error| {
        RequestError::new(
            ErrorKind::BadResponse,
            format!("the endpoint of {name} {error}"),
        )
    })?;
    Ok((name, endpoint))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve_test_endpoint(name: &str, endpoint: Option<&str>) -> Result<String, ErrorKind> {
        let page = json!({"value": [{"name": name, "properties": {"endpoint": endpoint}}]});
        let (resources, _) = decode_resource_page(page.to_string().as_bytes()).unwrap();
        let resolved = resolve_endpoint(&resources[0], ".search.azure.cn");
        resolved
            .map(|(_, endpoint)| endpoint.to_string())
            .map_err(|error| error.kind)
    }

    #[test]
    fn missing_endpoint_defaults_to_name_with_cloud_suffix() {
        for missing in [None, Some("")] {
            assert_eq!(
                resolve_test_endpoint("Contoso", missing).unwrap(),
                "https://contoso.search.azure.cn"
            );
        }
    }

    #[test]
    fn resolve_endpoint_rejects_invalid_name_and_plain_http() {
        assert_eq!(
            resolve_test_endpoint("example.test/", None),
            Err(ErrorKind::BadResponse)
        );
        assert_eq!(
            resolve_test_endpoint("contoso", Some("http://contoso.search.azure.cn")),
            Err(ErrorKind::BadResponse)
        );
    }
}
