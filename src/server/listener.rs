//! Accepts connections and enforces the limits on their number, header size and lifetime.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::reservation_sync::run_sync_loop;
use super::routes::Router;
use crate::config::{CertificateCache, TlsFiles};
use crate::poll::Fleet;

const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// Applies to the TLS handshake, and to the headers of each request.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Responses carry `Connection: close` after this time, and the connection is dropped after twice
/// this time. That bounds clients that read slowly.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);
/// Prevents a busy loop while `accept` fails.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(5);
const LISTEN_BACKLOG: i32 = 1_024;

/// `[::]` is bound dual-stack, or as `0.0.0.0` on a host without IPv6.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        Err(_) if address.is_ipv6() && address.ip().is_unspecified() => {
            return bind((Ipv4Addr::UNSPECIFIED, address.port()).into());
        }
        socket => socket?,
    };
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_tcp_nodelay(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(LISTEN_BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// Serves requests until the future is dropped.
pub async fn serve(listener: TcpListener, fleet: watch::Receiver<Arc<Fleet>>) -> Infallible {
    tokio::select! {
        never = run_sync_loop(fleet.clone()) => never,
        never = accept_connections(listener, fleet) => never,
    }
}

async fn accept_connections(
    listener: TcpListener,
    fleet: watch::Receiver<Arc<Fleet>>,
) -> Infallible {
    let router = Arc::new(Router::new(fleet.clone()));
    let certificate_cache = CertificateCache::default();
    let mut connections = VecDeque::<AbortHandle>::new();
    loop {
        let accepted = listener.accept().await;
        connections.retain(|connection| !connection.is_finished());
        // Evicts the oldest connection, so that idle clients cannot block a probe or a scrape.
        let is_out_of_descriptors = accepted
            .as_ref()
            .is_err_and(|error| error.kind() != io::ErrorKind::ConnectionAborted);
        if (is_out_of_descriptors || connections.len() == MAX_CONNECTIONS)
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        let Ok((stream, peer)) = accepted else {
            sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let tls = fleet.borrow().settings.tls.clone();
        let tls = tls.map(|files| (files, certificate_cache.clone()));
        let task = tokio::spawn(handle_connection(stream, peer.ip(), tls, router.clone()));
        connections.push_back(task.abort_handle());
    }
}

async fn handle_connection(
    stream: TcpStream,
    peer: IpAddr,
    tls: Option<(TlsFiles, CertificateCache)>,
    router: Arc<Router>,
) {
    let Some((files, certificate_cache)) = tls else {
        return serve_connection(stream, peer, &router).await;
    };
    let acceptor = certificate_cache.load_acceptor(&files).await;
    if let Ok(Ok(stream)) = timeout(HEAD_TIMEOUT, acceptor.accept(stream)).await {
        serve_connection(stream, peer, &router).await;
    }
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: IpAddr,
    router: &Router,
) {
    let opened_at = Instant::now();
    let service = service_fn(|request: hyper::Request<_>| {
        let (head, body) = request.into_parts();
        async move {
            let mut response = router.handle_request(&head, body, peer).await;
            // Closing an idle connection instead would lose a request that is already in flight.
            if opened_at.elapsed() > CONNECTION_LIFETIME {
                response
                    .headers_mut()
                    .insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT);
    builder
        .max_header_size(MAX_HEAD_BYTES)
        .max_buf_size(2 * MAX_HEAD_BYTES);
    // Client disconnects are routine, so errors are not logged.
    let _ = timeout(
        2 * CONNECTION_LIFETIME,
        builder.serve_connection(TokioIo::new(stream), service),
    )
    .await;
}
