//! The listener's TLS certificate and private key.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::secret::{read_text, run_file_read};

/// Each connection waits for the read, and Kubernetes allows a probe one second.
const READ_TIMEOUT: Duration = Duration::from_millis(400);

/// I/O errors are stored as text, so that consecutive errors can be compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read the certificate file: {0}")]
    UnreadableCertificate(String),
    #[error("cannot read the key file: {0}")]
    UnreadableKey(String),
    #[error("the certificate file must contain a chain in PEM format")]
    InvalidCertificate,
    #[error("the key file must contain an unencrypted private key in PEM format")]
    InvalidKey,
    #[error("the key does not match the certificate: {0}")]
    KeyMismatch(rustls::Error),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TlsFiles {
    cert_path: PathBuf,
    key_path: PathBuf,
    /// The content at validation, used if the files become invalid before the first connection.
    validated_pem: PemPair,
}

impl TlsFiles {
    /// Reads and validates both files.
    pub fn load(cert_path: PathBuf, key_path: PathBuf) -> Result<Self, TlsError> {
        let pem = PemPair::from_files(&cert_path, &key_path)?;
        pem.build_acceptor()?;
        Ok(Self {
            cert_path,
            key_path,
            validated_pem: pem,
        })
    }
}

/// The content of both files, compared to detect rotation.
#[derive(Clone, PartialEq)]
struct PemPair {
    cert: String,
    key: String,
}

impl fmt::Debug for PemPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PemPair").finish_non_exhaustive()
    }
}

impl PemPair {
    fn from_files(cert_path: &Path, key_path: &Path) -> Result<Self, TlsError> {
        let cert = read_text(cert_path)
            .map_err(|error| TlsError::UnreadableCertificate(error.to_string()))?;
        let key =
            read_text(key_path).map_err(|error| TlsError::UnreadableKey(error.to_string()))?;
        Ok(Self { cert, key })
    }

    fn build_acceptor(&self) -> Result<TlsAcceptor, TlsError> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(self.cert.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|_| TlsError::InvalidCertificate)?;
        if chain.is_empty() {
            return Err(TlsError::InvalidCertificate);
        }
        let key =
            PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(|_| TlsError::InvalidKey)?;
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(TlsError::KeyMismatch)?;
        Ok(Arc::new(config).into())
    }
}

/// Reloads the files when they change. An invalid or partly rotated pair leaves the last valid one in use.
#[derive(Clone, Default)]
pub struct CertificateCache(Arc<Mutex<CachedCertificate>>);

#[derive(Default)]
struct CachedCertificate {
    last_read: Option<Result<PemPair, TlsError>>,
    acceptor: Option<TlsAcceptor>,
}

impl CertificateCache {
    pub async fn load_acceptor(&self, files: &TlsFiles) -> TlsAcceptor {
        let (cert_path, key_path) = (files.cert_path.clone(), files.key_path.clone());
        let pem = run_file_read(READ_TIMEOUT, move || {
            PemPair::from_files(&cert_path, &key_path)
        })
        .await
        .unwrap_or_else(|error| Err(TlsError::UnreadableCertificate(error.to_string())));
        let mut cached = self.0.lock().expect("no holder of the lock panics");
        cached.update_acceptor(pem, files)
    }
}

impl CachedCertificate {
    fn update_acceptor(&mut self, pem: Result<PemPair, TlsError>, files: &TlsFiles) -> TlsAcceptor {
        if self.last_read.as_ref() != Some(&pem) {
            self.last_read = Some(pem.clone());
            match pem.and_then(|pem| pem.build_acceptor()) {
                Ok(acceptor) => self.acceptor = Some(acceptor),
                Err(error) => tracing::warn!("keeping the old TLS certificate: {error}"),
            }
        }
        let acceptor = self.acceptor.get_or_insert_with(|| {
            files
                .validated_pem
                .build_acceptor()
                .expect("TlsFiles::load validated this pair")
        });
        acceptor.clone()
    }
}
