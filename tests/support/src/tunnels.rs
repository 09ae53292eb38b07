//! A TLS terminator and an HTTP proxy, to put between the exporter and a mock server.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use rcgen::{CertificateParams, DnType, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::exporter::ExporterSetup;

/// A host that the exporter classifies as remote, although connections to it reach 127.0.0.1.
pub const REMOTE_HOST: &str = "0.0.0.0";

/// Self-signed, for 127.0.0.1 and [`REMOTE_HOST`].
pub struct Certificate {
    pub pem: String,
    pub key: String,
}

impl Certificate {
    pub fn generate() -> Self {
        let key = KeyPair::generate().unwrap();
        let mut params = CertificateParams::new(["127.0.0.1".into(), REMOTE_HOST.into()]).unwrap();
        params
            .distinguished_name
            .push(DnType::CommonName, format!("test {}", fastrand::u64(..)));
        Self {
            pem: params.self_signed(&key).unwrap().pem(),
            key: key.serialize_pem(),
        }
    }

    /// Makes this certificate the exporter's only trusted root.
    pub fn add_to_trust_store(&self, setup: ExporterSetup) -> ExporterSetup {
        setup.write("roots.pem", &self.pem);
        setup.with_env("SSL_CERT_FILE", "roots.pem")
    }
}

/// A port on 127.0.0.1, open until this is dropped.
pub struct Tunnel {
    pub port: u16,
    _task: JoinSet<()>,
}

impl Tunnel {
    /// Terminates TLS and forwards to the plain HTTP `server`.
    pub async fn start_tls(certificate: &Certificate, server: SocketAddr) -> Self {
        let chain = vec![PemObject::from_pem_slice(certificate.pem.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(certificate.key.as_bytes()).unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config.with_single_cert(chain, key).unwrap();
        let acceptor = TlsAcceptor::from(Arc::new(config));
        Self::open(move |client| {
            let handshake = acceptor.accept(client);
            async move {
                copy_bidirectional(
                    &mut handshake.await?,
                    &mut TcpStream::connect(server).await?,
                )
                .await
            }
        })
        .await
    }

    pub fn format_https_url(&self, host: &str) -> String {
        format!("https://{host}:{}", self.port)
    }

    async fn open<F>(relay: impl Fn(TcpStream) -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<(u64, u64)>> + Send + 'static,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client));
            }
        });
        Self { port, _task: task }
    }
}

/// Handles `CONNECT`. It ignores the requested host and connects to the requested port of 127.0.0.1.
pub struct Proxy {
    pub tunnel: Tunnel,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub async fn start() -> Self {
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let shared_heads = heads.clone();
        let tunnel = Tunnel::open(move |client| {
            let shared_heads = shared_heads.clone();
            async move {
                let mut client = BufReader::new(client);
                let mut head = String::new();
                while client.read_line(&mut head).await? > "\r\n".len() {}
                shared_heads.lock().unwrap().push(head.clone());
                let target = head
                    .strip_prefix("CONNECT ")
                    .and_then(|rest| rest.split([':', ' ']).nth(1));
                let port = target
                    .and_then(|port| port.parse().ok())
                    .ok_or(io::ErrorKind::InvalidInput)?;
                let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                copy_bidirectional(&mut client, &mut server).await
            }
        });
        Self {
            tunnel: tunnel.await,
            heads,
        }
    }

    /// The request line and headers of each request so far.
    pub fn request_heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    pub fn has_reached(&self, server: &Tunnel) -> bool {
        self.request_heads()
            .iter()
            .any(|head| head.starts_with(&format!("CONNECT {REMOTE_HOST}:{} ", server.port)))
    }
}
