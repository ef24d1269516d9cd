//! Sets up either end of a TLS connection from the PEM files that the configuration names.

mod acceptor;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use heptad_config::Tls;
use rustls::client::ResolvesClientCert;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{VerifierBuilderError, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, RootCertStore, ServerConfig, SignatureScheme};

pub use self::acceptor::Acceptor;

const VERSIONS: &str = "ring supports the default versions of TLS";

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {what} in PEM form from {}", path.display())]
    Pem { what: &'static str, path: PathBuf, source: pem::Error },
    #[error("`tls` needs both `certificate` and `key`")]
    Incomplete,
    #[error("`certificate` and `key` of `tls` cannot be used together")]
    Identity(#[source] rustls::Error),
    #[error("`ca` of `tls` cannot be used")]
    Authority(#[source] rustls::Error),
    #[error("`ca` of `tls` cannot check clients")]
    Verifier(#[from] VerifierBuilderError),
}

/// Trusts `ca`, or else the system's authorities, and shows `certificate` as it is at each handshake.
pub fn client(tls: &Tls) -> Result<ClientConfig, TlsError> {
    let roots = tls.ca.as_deref().map_or_else(|| Ok(system_authorities()), authorities)?;
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect(VERSIONS)
        .with_root_certificates(roots);
    Ok(match certified_key(tls)? {
        Some(first) => builder.with_client_cert_resolver(Arc::new(Renewed { files: tls.clone(), first })),
        None => builder.with_no_client_auth(),
    })
}

#[derive(Debug)]
struct Renewed {
    files: Tls,
    /// Stands in while the files are half replaced.
    first: Arc<CertifiedKey>,
}

impl ResolvesClientCert for Renewed {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        certified_key(&self.files).ok().flatten().or_else(|| Some(self.first.clone()))
    }

    fn has_certs(&self) -> bool {
        true
    }
}

fn certified_key(tls: &Tls) -> Result<Option<Arc<CertifiedKey>>, TlsError> {
    let certify = |(chain, key)| CertifiedKey::from_der(chain, key, &provider()).map(Arc::new);
    identity(tls)?.map(certify).transpose().map_err(TlsError::Identity)
}

/// With `ca`, each client must show a certificate from it.
pub fn server(tls: &Tls) -> Result<ServerConfig, TlsError> {
    let (chain, key) = identity(tls)?.ok_or(TlsError::Incomplete)?;
    let clients = match &tls.ca {
        Some(ca) => {
            WebPkiClientVerifier::builder_with_provider(Arc::new(authorities(ca)?), provider()).build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect(VERSIONS)
        .with_client_cert_verifier(clients)
        .with_single_cert(chain, key)
        .map_err(TlsError::Identity)
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one provider of this build")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn identity(tls: &Tls) -> Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>, TlsError> {
    match (&tls.certificate, &tls.key) {
        (Some(certificate), Some(key)) => {
            let key = read(key, "an unencrypted private key", PrivateKeyDer::from_pem_slice)?;
            Ok(Some((certificates(certificate)?, key)))
        }
        (None, None) => Ok(None),
        _ => Err(TlsError::Incomplete),
    }
}

fn authorities(path: &Path) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
        roots.add(certificate).map_err(TlsError::Authority)?;
    }
    Ok(roots)
}

fn system_authorities() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    read(path, "a certificate", |text| {
        let all: Vec<_> = CertificateDer::pem_slice_iter(text).collect::<Result<_, _>>()?;
        if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) }
    })
}

/// Windows tools often save PEM with a byte order mark, or as UTF-16.
fn read<T>(
    path: &Path,
    what: &'static str,
    parse: fn(&[u8]) -> Result<T, pem::Error>,
) -> Result<T, TlsError> {
    let parsed = std::fs::read(path)
        .map_err(pem::Error::Io)
        .and_then(|bytes| parse(encoding_rs::UTF_8.decode(&bytes).0.as_bytes()));
    parsed.map_err(|source| TlsError::Pem { what, path: path.to_owned(), source })
}
