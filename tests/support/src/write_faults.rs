//! A simulator whose PUT requests can fail, before or after they are applied.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use azure_search_exporter::simulator::{Server, SimulatedService, Simulator};
use bytes::Bytes;
use http_body_util::Full;
use hyper::{Method, Request, Response, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Notify;

#[derive(Clone, Copy, Debug)]
pub enum WriteFault {
    /// Responds with this status and does not apply the write.
    Reject(StatusCode),
    /// Applies the write and responds with this status.
    ApplyAndFail(StatusCode),
    /// Applies the write and closes the connection.
    LoseResponse,
    /// Somebody edits the indexer's description just before the write arrives.
    ConcurrentEdit,
    /// Never responds, and does not apply the write.
    Hang,
    ApplyAndHang,
}

#[derive(Default)]
struct FaultPlan {
    fault: Option<WriteFault>,
    /// PUTs that succeed before the fault begins.
    healthy_count: usize,
    faulty_count: usize,
}

pub struct WriteFaultServer {
    pub simulator: Simulator,
    pub server: Server,
    plan: Arc<Mutex<FaultPlan>>,
    hang_notification: Arc<Notify>,
    date_error_seconds: Arc<Mutex<f64>>,
}

impl WriteFaultServer {
    /// Also asserts that every PUT is conditional.
    pub async fn start(service: SimulatedService) -> Self {
        let simulator = Simulator::new(service);
        simulator.run_clock();
        let plan = Arc::new(Mutex::new(FaultPlan::default()));
        let hang_notification = Arc::new(Notify::new());
        let date_error_seconds = Arc::new(Mutex::new(0.0));
        let shared = (
            simulator.clone(),
            plan.clone(),
            hang_notification.clone(),
            date_error_seconds.clone(),
        );
        let server = Server::start(0, move |request| {
            let (simulator, plan, hang_notification, date_error_seconds) = shared.clone();
            async move {
                let request = Server::read_body(request).await.map_err(io::Error::other)?;
                let is_put = request.method() == Method::PUT;
                assert!(!is_put || request.headers().contains_key("if-match"));
                let fault = is_put.then(|| plan.lock().unwrap().take_fault()).flatten();
                let mut response =
                    respond_with_fault(&simulator, &request, fault, &hang_notification).await?;
                let now = simulator.with_service(|service| service.now());
                let date = (now + *date_error_seconds.lock().unwrap()).to_timestamp();
                let date = date.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
                response.headers_mut().insert("date", date.parse().unwrap());
                io::Result::Ok(response.map(Full::new))
            }
        });
        Self {
            simulator,
            server: server.await.unwrap(),
            plan,
            hang_notification,
            date_error_seconds,
        }
    }

    /// After `healthy_count` PUTs, the next `faulty_count` have `fault`.
    pub fn inject_fault(&self, fault: WriteFault, healthy_count: usize, faulty_count: usize) {
        *self.plan.lock().unwrap() = FaultPlan {
            fault: Some(fault),
            healthy_count,
            faulty_count,
        };
    }

    /// Makes the `Date` header of every response wrong by `seconds`.
    pub fn set_date_error(&self, seconds: f64) {
        *self.date_error_seconds.lock().unwrap() = seconds;
    }

    pub fn clear_fault(&self) {
        *self.plan.lock().unwrap() = FaultPlan::default();
    }

    pub async fn wait_for_hang(&self) {
        tokio::time::timeout(
            crate::exporter::TEST_TIMEOUT,
            self.hang_notification.notified(),
        )
        .await
        .unwrap();
    }

    /// Every definition as the service stores it, by indexer name.
    pub fn read_definitions(&self) -> BTreeMap<String, Value> {
        self.simulator.with_service(|service| {
            let specs = service.indexers().map(|indexer| indexer.spec());
            specs
                .map(|spec| (spec.name.clone(), spec.build_definition()))
                .collect()
        })
    }

    /// Counts the PUTs that have reached the simulator since the previous call.
    pub fn take_put_count(&self) -> usize {
        self.simulator
            .drain_requests()
            .iter()
            .filter(|request| request.method == Method::PUT)
            .count()
    }
}

impl FaultPlan {
    fn take_fault(&mut self) -> Option<WriteFault> {
        if self.healthy_count > 0 {
            self.healthy_count -= 1;
            return None;
        }
        self.faulty_count = self.faulty_count.checked_sub(1)?;
        self.fault
    }
}

async fn respond_with_fault(
    simulator: &Simulator,
    request: &Request<Bytes>,
    fault: Option<WriteFault>,
    hang_notification: &Notify,
) -> io::Result<Response<Bytes>> {
    let Some(fault) = fault else {
        return Ok(simulator.handle_with_body(request));
    };
    if let WriteFault::ApplyAndFail(_) | WriteFault::LoseResponse | WriteFault::ApplyAndHang = fault
    {
        simulator.handle_with_body(request);
    }
    match fault {
        WriteFault::Reject(status) | WriteFault::ApplyAndFail(status) => {
            // The worst case for a leak: the error quotes the whole definition.
            let body = json!({"error": {"message": String::from_utf8_lossy(request.body())}});
            let response = Response::builder()
                .status(status)
                .header("retry-after-ms", "10");
            Ok(response.body(body.to_string().into()).unwrap())
        }
        WriteFault::LoseResponse => Err(io::ErrorKind::ConnectionReset.into()),
        WriteFault::ConcurrentEdit => {
            let definition: Value = serde_json::from_slice(request.body()).unwrap();
            simulator.with_service(|service| {
                let name = definition["name"].as_str().unwrap();
                service.edit_indexer(name, |spec| {
                    spec.set_property("description", json!("edited"))
                });
            });
            Ok(simulator.handle_with_body(request))
        }
        WriteFault::Hang | WriteFault::ApplyAndHang => {
            hang_notification.notify_one();
            std::future::pending().await
        }
    }
}
