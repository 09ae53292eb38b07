//! A mock of Azure Resource Manager's list of search services.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use azure_search_exporter::simulator::Server;
use bytes::Bytes;
use http_body_util::Full;
use hyper::{Request, Response, StatusCode};
use serde_json::{Value, json};

use super::entra::Entra;

const PAGE_SIZE: usize = 2;

#[derive(Default)]
pub struct ResourceInventory {
    /// By scope, such as `subscriptions/a`. Any other scope returns 403.
    pub resources: HashMap<String, Vec<Value>>,
    /// If set, the response for every page after the first.
    pub next_page_response: Option<(StatusCode, Value)>,
    /// The path and query of each request.
    pub request_targets: Vec<String>,
}

pub struct ResourceManager {
    inventory: Arc<Mutex<ResourceInventory>>,
    pub server: Server,
    /// The search service at the endpoint of every resource.
    search: Server,
}

impl ResourceManager {
    pub async fn start(entra: &Entra) -> Self {
        let inventory = Arc::<Mutex<ResourceInventory>>::default();
        let server_inventory = inventory.clone();
        let provider = entra.clone();
        let server = Server::start(0, move |request| {
            let (status, body) = match provider
                .lock_token_log()
                .authenticate_request(&request, "//management.")
            {
                Some(_) => server_inventory.lock().unwrap().serve_page(&request),
                None => (StatusCode::UNAUTHORIZED, Value::Null),
            };
            std::future::ready(
                Response::builder()
                    .status(status)
                    .body(Full::new(Bytes::from(body.to_string()))),
            )
        });
        Self {
            inventory,
            server: server.await.unwrap(),
            search: entra.start_search_service().await,
        }
    }

    pub fn lock_inventory(&self) -> MutexGuard<'_, ResourceInventory> {
        self.inventory.lock().unwrap()
    }

    /// A Serverless service.
    pub fn build_resource(&self, name: &str) -> Value {
        let properties =
            json!({"status": "running", "endpoint": format!("{}/", self.search.endpoint())});
        json!({"name": name, "sku": {"name": "serverless"}, "properties": properties})
    }

    pub fn set_services(&self, scope: &str, names: &[&str]) {
        self.lock_inventory().resources.insert(
            scope.into(),
            names.iter().map(|name| self.build_resource(name)).collect(),
        );
    }

    /// A `[discovery]` table with an interval of 1 s, followed by `keys`.
    pub fn format_discovery_table(&self, keys: &str) -> String {
        let endpoint = self.server.endpoint();
        format!(
            "[discovery]\nendpoint = '{endpoint}'\ninterval = '1s'\nmax_requests_per_second = 1000\n{keys}\n"
        )
    }
}

impl ResourceInventory {
    fn serve_page<B>(&mut self, request: &Request<B>) -> (StatusCode, Value) {
        let target = request.uri().to_string();
        let path = request.uri().path();
        self.request_targets.push(target.clone());
        let scope = path[1..].strip_suffix("/providers/Microsoft.Search/searchServices");
        let Some(resources) = scope.and_then(|scope| self.resources.get(scope)) else {
            return (
                StatusCode::FORBIDDEN,
                json!({"error": {"code": "AuthorizationFailed", "message": "No role."}}),
            );
        };
        let skip = target
            .split_once("&$skipToken=")
            .map_or(0, |(_, skip)| skip.parse().unwrap());
        if skip > 0
            && let Some(response) = &self.next_page_response
        {
            return response.clone();
        }
        let host = request.headers()["host"].to_str().unwrap();
        let end = resources.len().min(skip + PAGE_SIZE);
        let link = format!("http://{host}{path}?api-version=2026-11-01&$skipToken={end}");
        (
            StatusCode::OK,
            json!({"value": resources[skip.min(end)..end], "nextLink": (end < resources.len()).then_some(link)}),
        )
    }
}
