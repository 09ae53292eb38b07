//! Mocks of Entra ID, a managed identity endpoint, and a search service that accepts their tokens.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex, MutexGuard};

use azure_search_exporter::simulator::{IndexerSpec, Role, Server, Simulator, SimulatorOptions};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::exporter::ExporterSetup;
use super::fixtures::build_service;
use super::tunnels::{Certificate, Tunnel};

pub const TENANT: &str = "11111111-1111-1111-1111-111111111111";
pub const CLIENT: &str = "22222222-2222-2222-2222-222222222222";
pub const CLIENT_SECRET: &str = "planted~client-secret";
pub const FEDERATED_TOKEN: &str = "planted.federated.token";
pub const IDENTITY_HEADER: &str = "planted-identity-header";
/// The prefix of every issued access token.
pub const TOKEN: &str = "planted-access-token";

#[derive(Clone, Copy, Debug)]
pub enum Login {
    Workload,
    ClientSecret,
    Managed,
}

/// A token request's query or form parameters, plus the keys `path` and `header`.
pub type TokenRequest = HashMap<String, String>;

#[derive(Default)]
pub struct TokenLog {
    /// The lifetime of each newly issued token.
    pub lifetime_seconds: i64,
    /// If set, the response to every request instead of a token.
    pub fault: Option<(StatusCode, String)>,
    /// If set, requests get no response.
    pub hangs: bool,
    pub requests: Vec<TokenRequest>,
    /// Each token that a service has received, in order, and whether it was valid.
    pub token_uses: Vec<(String, bool)>,
    /// Each token's audience and expiry.
    issued: HashMap<String, (String, i64)>,
}

impl TokenLog {
    /// Returns the request's token if it is unexpired and its audience contains `audience`.
    pub fn authenticate_request<B>(
        &mut self,
        request: &Request<B>,
        audience: &str,
    ) -> Option<String> {
        let token = request
            .headers()
            .get("authorization")?
            .to_str()
            .ok()?
            .strip_prefix("Bearer ")?
            .to_owned();
        let issued = self.issued.get(&token);
        let is_valid = issued.is_some_and(|(token_audience, expiry)| {
            token_audience.contains(audience) && get_unix_seconds() < *expiry
        });
        self.token_uses.push((token.clone(), is_valid));
        is_valid.then_some(token)
    }

    fn issue_token(&mut self, audience: &str) -> (String, i64) {
        let token = format!("{TOKEN}-{}", self.issued.len() + 1);
        let expiry = get_unix_seconds() + self.lifetime_seconds + 1;
        self.issued.insert(token.clone(), (audience.into(), expiry));
        (token, expiry)
    }

    fn build_token_response(&mut self, token_request: &TokenRequest) -> Value {
        let (token, expiry) = self.issue_token(
            token_request
                .get("resource")
                .unwrap_or_else(|| &token_request["scope"]),
        );
        match token_request.get("resource") {
            Some(resource) => json!({
                "access_token": token, "expires_on": expiry.to_string(), "resource": resource, "token_type": "Bearer",
            }),
            None => {
                json!({"token_type": "Bearer", "expires_in": self.lifetime_seconds, "access_token": token})
            }
        }
    }
}

#[derive(Clone)]
pub struct Entra {
    token_log: Arc<Mutex<TokenLog>>,
    pub certificate: Arc<Certificate>,
    pub authority: Arc<Tunnel>,
    http_server: Arc<Server>,
}

impl Entra {
    /// Tokens are valid for one hour.
    pub async fn start() -> Self {
        let token_log = Arc::new(Mutex::new(TokenLog {
            lifetime_seconds: 3_600,
            ..TokenLog::default()
        }));
        let server_log = token_log.clone();
        let http_server = Arc::new(
            Server::start(0, move |request| {
                handle_token_request(server_log.clone(), request)
            })
            .await
            .unwrap(),
        );
        let certificate = Arc::new(Certificate::generate());
        let authority = Arc::new(Tunnel::start_tls(&certificate, http_server.address()).await);
        Self {
            token_log,
            certificate,
            authority,
            http_server,
        }
    }

    pub fn lock_token_log(&self) -> MutexGuard<'_, TokenLog> {
        self.token_log.lock().unwrap()
    }

    /// Sets the environment variables that the platform provides for `login`. `az` is not on `PATH`.
    pub fn create_setup(&self, login: Login, config: &str) -> ExporterSetup {
        let setup = self.create_bare_setup(config);
        let with_application_ids = |setup: ExporterSetup| {
            setup
                .with_env("AZURE_TENANT_ID", TENANT)
                .with_env("AZURE_CLIENT_ID", CLIENT)
        };
        match login {
            Login::Workload => {
                setup.write("federated", FEDERATED_TOKEN);
                with_application_ids(setup).with_env("AZURE_FEDERATED_TOKEN_FILE", "federated")
            }
            Login::ClientSecret => {
                with_application_ids(setup).with_env("AZURE_CLIENT_SECRET", CLIENT_SECRET)
            }
            // Always set both variables: if either is missing, the library calls the instance metadata address.
            Login::Managed => setup
                .with_env(
                    "IDENTITY_ENDPOINT",
                    &format!("{}/msi/token", self.http_server.endpoint()),
                )
                .with_env("IDENTITY_HEADER", IDENTITY_HEADER),
        }
    }

    /// A setup without any credential.
    pub fn create_bare_setup(&self, config: &str) -> ExporterSetup {
        let setup = self
            .certificate
            .add_to_trust_store(ExporterSetup::new(config));
        let directory = setup.path("").display().to_string();
        setup.with_env("PATH", &directory).with_env(
            "AZURE_AUTHORITY_HOST",
            &format!("{}/", self.authority.format_https_url("127.0.0.1")),
        )
    }

    /// Installs an `az` stub that prints a new search token and appends its arguments to `az.log`.
    pub fn install_az_login(&self, setup: &ExporterSetup) {
        let (token, expiry) = self
            .lock_token_log()
            .issue_token("https://search.azure.com");
        let output = json!({"accessToken": token, "expires_on": expiry, "tokenType": "Bearer"});
        install_az(
            setup,
            &format!(
                "echo \"$*\" >> '{}'; echo '{output}'",
                setup.path("az.log").display()
            ),
        );
    }

    /// A service with one indexer, on which this provider's tokens have the Reader role.
    pub async fn start_search_service(&self) -> Server {
        let simulator = Simulator::new(build_service(
            SimulatorOptions::default(),
            12.0,
            [IndexerSpec::manual("docs", 60.0)],
        ));
        let entra = self.clone();
        let server = Server::start(0, move |request| {
            let token = entra
                .lock_token_log()
                .authenticate_request(&request, "//search.");
            simulator.with_access(|access| {
                access.tokens = token
                    .map(|token| (token, Role::Reader))
                    .into_iter()
                    .collect()
            });
            std::future::ready(hyper::Result::Ok(simulator.handle(&request).map(Full::new)))
        });
        server.await.unwrap()
    }
}

pub fn install_az(setup: &ExporterSetup, script: &str) {
    setup.write("az.new", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(setup.path("az.new"), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::rename(setup.path("az.new"), setup.path("az")).unwrap();
}

/// A `[[services]]` table with no key.
pub fn format_keyless_service(name: &str, endpoint: &str) -> String {
    format!(
        "[[services]]\nname = '{name}'\nendpoint = '{endpoint}'\nmax_requests_per_second = 1000\n"
    )
}

async fn handle_token_request(
    token_log: Arc<Mutex<TokenLog>>,
    request: Request<Incoming>,
) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let form = head.uri.query().map_or(&*body, str::as_bytes);
    let mut token_request: TokenRequest = serde_urlencoded::from_bytes(form).unwrap();
    token_request.insert("path".into(), head.uri.path().into());
    token_request.extend(
        head.headers
            .get("x-identity-header")
            .map(|value| ("header".into(), value.to_str().unwrap().into())),
    );

    let response = {
        let mut token_log = token_log.lock().unwrap();
        token_log.requests.push(token_request.clone());
        if token_log.hangs {
            None
        } else if token_log.fault.is_some() {
            token_log.fault.clone()
        } else {
            Some((
                StatusCode::OK,
                token_log.build_token_response(&token_request).to_string(),
            ))
        }
    };
    let Some((status, body)) = response else {
        return std::future::pending().await;
    };
    Ok(Response::builder()
        .status(status)
        .body(body.into())
        .unwrap())
}

fn get_unix_seconds() -> i64 {
    Timestamp::now().as_second()
}
