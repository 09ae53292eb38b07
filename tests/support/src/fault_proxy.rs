//! A simulator whose responses to matching requests can be replaced.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use azure_search_exporter::simulator::{Server, SimulatedService, Simulator};
use bytes::Bytes;
use http_body_util::Full;
use hyper::{Response, StatusCode};

pub struct FaultProxy {
    pub simulator: Simulator,
    pub server: Server,
    pub fault_rules: FaultRules,
}

struct FaultRule {
    pattern: String,
    status: StatusCode,
    body: Bytes,
}

/// A rule matches requests whose path and query contain its `pattern`. The latest match applies.
#[derive(Clone, Default)]
pub struct FaultRules(Arc<Mutex<Vec<FaultRule>>>);

impl FaultRules {
    pub fn respond_with_status(&self, pattern: &str, status: StatusCode) {
        self.respond_with_body(pattern, status, "");
    }

    pub fn respond_with_body(&self, pattern: &str, status: StatusCode, body: &str) {
        self.0.lock().unwrap().push(FaultRule {
            pattern: pattern.into(),
            status,
            body: Bytes::copy_from_slice(body.as_bytes()),
        });
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    fn rewrite_response(&self, target: &str, response: &mut Response<Bytes>) {
        let rules = self.0.lock().unwrap();
        if let Some(rule) = rules.iter().rfind(|rule| target.contains(&rule.pattern)) {
            *response.status_mut() = rule.status;
            *response.body_mut() = rule.body.clone();
            response.headers_mut().remove("content-encoding");
        }
    }
}

pub async fn start_fault_proxy(service: SimulatedService) -> FaultProxy {
    let simulator = Simulator::new(service);
    simulator.run_clock();
    let fault_rules = FaultRules::default();
    let upstream = simulator.clone();
    let server_rules = fault_rules.clone();
    let server = Server::start(0, move |request| {
        let mut response = upstream.handle(&request);
        server_rules.rewrite_response(&request.uri().to_string(), &mut response);
        std::future::ready(Ok::<_, Infallible>(response.map(Full::new)))
    });
    FaultProxy {
        simulator,
        server: server.await.unwrap(),
        fault_rules,
    }
}
