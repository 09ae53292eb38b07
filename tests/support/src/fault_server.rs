//! A simulator on a raw TCP socket, for faults in the connection as well as in the response.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use azure_search_exporter::simulator::{SimulatedService, Simulator};
use bytes::Bytes;
use hyper::{Request, Response};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

/// How a response is sent.
pub enum Delivery {
    Complete(Response<Bytes>),
    /// The head and half the body, then a TCP reset.
    Reset(Response<Bytes>),
    /// The last `.1` bytes of the body are sent at one per 100 ms.
    SlowBody(Response<Bytes>, usize),
    /// Complete, after 3 s.
    Delayed(Response<Bytes>),
    /// These bytes instead of an HTTP response.
    Raw(&'static [u8]),
    Hang,
}

/// Receives the request's path and query, and the simulator's uncompressed response.
pub type Fault = Arc<dyn Fn(&str, Response<Bytes>) -> Delivery + Send + Sync>;

pub struct FaultServer {
    pub simulator: Simulator,
    fault: watch::Sender<Option<Fault>>,
    request_log: Arc<Mutex<Vec<(Instant, String)>>>,
    /// Bound but not listening, to reserve the port while connections are refused.
    reserved_socket: TcpSocket,
    listener: JoinSet<()>,
}

impl FaultServer {
    pub fn start(service: SimulatedService) -> Self {
        let simulator = Simulator::new(service);
        simulator.run_clock();

        let mut server = Self {
            simulator,
            fault: watch::Sender::new(None),
            request_log: Arc::default(),
            reserved_socket: bind_socket((Ipv4Addr::LOCALHOST, 0).into()),
            listener: JoinSet::new(),
        };
        server.clear_fault();
        server
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.reserved_socket.local_addr().unwrap())
    }

    /// A `[[services]]` table that reads its API key from `KEY`.
    pub fn format_service_table(&self, name: &str, requests_per_second: f64) -> String {
        let keys = format!("api_key_env = 'KEY'\nmax_requests_per_second = {requests_per_second}");
        format!(
            "[[services]]\nname = '{name}'\nendpoint = '{}'\n{keys}\n",
            self.endpoint()
        )
    }

    /// Applies `fault` to requests whose path and query contain `pattern`.
    pub fn inject_fault(&self, pattern: &'static str, fault: Fault) {
        self.fault
            .send_replace(Some(Arc::new(move |target, response| {
                if target.contains(pattern) {
                    fault(target, response)
                } else {
                    Delivery::Complete(response)
                }
            })));
    }

    pub fn refuse_connections(&mut self) {
        self.listener = JoinSet::new();
    }

    /// Removes the fault, and closes the connections that it has stalled.
    pub fn clear_fault(&mut self) {
        self.fault.send_replace(None);
        if !self.listener.is_empty() {
            return;
        }
        let listener = bind_socket(self.reserved_socket.local_addr().unwrap())
            .listen(128)
            .unwrap();
        let simulator = self.simulator.clone();
        let fault = self.fault.subscribe();
        let request_log = self.request_log.clone();
        self.listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve_connection(
                    stream,
                    simulator.clone(),
                    fault.clone(),
                    request_log.clone(),
                ));
            }
        });
    }

    /// The path and query of every request so far.
    pub fn received_requests(&self) -> Vec<(Instant, String)> {
        self.request_log.lock().unwrap().clone()
    }
}

fn bind_socket(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

async fn serve_connection(
    stream: TcpStream,
    simulator: Simulator,
    mut fault: watch::Receiver<Option<Fault>>,
    request_log: Arc<Mutex<Vec<(Instant, String)>>>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream).await? {
        let target = request.uri().to_string();
        let response = simulator.handle(&request);
        request_log
            .lock()
            .unwrap()
            .push((Instant::now(), target.clone()));
        let delivery = match &*fault.borrow_and_update() {
            Some(fault) => fault(&target, response),
            None => Delivery::Complete(response),
        };
        let stream = stream.get_mut();
        match delivery {
            Delivery::Complete(response) => write_response(stream, &response, 0).await?,
            Delivery::Delayed(response) => {
                sleep(Duration::from_secs(3)).await;
                write_response(stream, &response, 0).await?;
            }
            Delivery::Reset(response) => {
                write_response(stream, &response, response.body().len() / 2).await?;
                return stream.set_zero_linger();
            }
            Delivery::SlowBody(response, withheld_byte_count) => {
                write_response(stream, &response, withheld_byte_count).await?;
                for byte in response.body()[response.body().len() - withheld_byte_count..].chunks(1)
                {
                    sleep(Duration::from_millis(100)).await;
                    if fault.has_changed().unwrap_or(true) {
                        return Ok(());
                    }
                    stream.write_all(byte).await?;
                }
            }
            Delivery::Raw(bytes) => return stream.write_all(bytes).await,
            Delivery::Hang => return fault.changed().await.map_err(io::Error::other),
        }
    }
    Ok(())
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> io::Result<Option<Request<()>>> {
    let mut lines = stream.lines();
    let Some(request_line) = lines.next_line().await? else {
        return Ok(None);
    };
    let mut request = Request::get(request_line.split(' ').nth(1).unwrap());
    while let Some(line) = lines.next_line().await?
        && let Some((name, value)) = line.split_once(": ")
    {
        if name != "accept-encoding" {
            request = request.header(name, value);
        }
    }
    Ok(Some(request.body(()).unwrap()))
}

async fn write_response(
    stream: &mut TcpStream,
    response: &Response<Bytes>,
    withheld_byte_count: usize,
) -> io::Result<()> {
    let mut headers = response.headers().clone();
    let body = response.body();
    headers.entry("content-length").or_insert(body.len().into());
    let headers: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap()))
        .collect();
    stream
        .write_all(format!("HTTP/1.1 {}\r\n{headers}\r\n", response.status()).as_bytes())
        .await?;
    stream
        .write_all(&body[..body.len() - withheld_byte_count])
        .await
}

/// Replaces the status and body of the response, and adds `headers`.
pub fn respond_with(
    status: u16,
    headers: &[(&'static str, &str)],
    body: impl Into<Bytes>,
) -> Fault {
    let headers: Vec<_> = headers
        .iter()
        .map(|&(name, value)| (name, value.to_owned()))
        .collect();
    let body = body.into();
    Arc::new(move |_, mut response| {
        *response.status_mut() = status.try_into().unwrap();
        *response.body_mut() = body.clone();
        for (name, value) in &headers {
            response.headers_mut().insert(*name, value.parse().unwrap());
        }
        Delivery::Complete(response)
    })
}

/// Applies `transform` to the body of the response.
pub fn rewrite_body(transform: impl Fn(&str) -> String + Send + Sync + 'static) -> Fault {
    Arc::new(move |_, response| {
        Delivery::Complete(response.map(|body| transform(str::from_utf8(&body).unwrap()).into()))
    })
}
