//! A database's URL. `sslmode` and `sslrootcert` mean what they do to `psql`.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::PostgresSession;
use crate::store::error::{StoreError, unavailable};

/// How long an unreachable database takes to be noticed, unless the URL says otherwise.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);

pub struct PostgresTarget {
    config: Config,
    tls: MakeRustlsConnect,
}

impl PostgresTarget {
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let (address, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        let setting =
            |name| form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value);
        let is_tls = |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
        let others = Vec::from_iter(query.split('&').filter(|pair| !is_tls(pair))).join("&");
        // The parser's own message may quote a part of the password.
        let malformed =
            |_| unavailable("expected a URL such as postgres://user:password@host:5432/yfork?sslmode=verify-full");
        let mut config: Config = format!("{address}?{others}").parse().map_err(malformed)?;
        let roots = setting("sslrootcert");
        let (mode, verifies) = match setting("sslmode").as_deref() {
            Some("disable") => (SslMode::Disable, false),
            None | Some("allow" | "prefer") if roots.is_none() => (SslMode::Prefer, false),
            None | Some("allow" | "prefer" | "require") => (SslMode::Require, roots.is_some()),
            Some("verify-ca" | "verify-full") => (SslMode::Require, true),
            Some(_) => return Err(unavailable("sslmode is disable, prefer, require or verify-full")),
        };
        let timeout = config.get_connect_timeout().copied().unwrap_or(NETWORK_TIMEOUT);
        let name = config.get_application_name().unwrap_or("yfork").to_owned();
        config.ssl_mode(mode).application_name(name).connect_timeout(timeout).keepalives_idle(NETWORK_TIMEOUT);
        let roots = verifies.then(|| trusted_roots(roots.as_deref())).transpose()?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(roots).map_err(unavailable)?) })
    }

    pub fn connect(&self) -> Result<PostgresSession, StoreError> {
        PostgresSession::connect(&self.config, self.tls.clone())
    }
}

fn trusted_roots(file: Option<&str>) -> Result<RootCertStore, StoreError> {
    let certificates = match file {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| unavailable(format!("cannot read sslrootcert {file}: {error}")))?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

/// Without roots, the connection is encrypted and the database's identity is not checked.
fn tls(roots: Option<RootCertStore>) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let anyone = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(match roots {
        Some(roots) => builder.with_root_certificates(roots).with_no_client_auth(),
        None => builder.dangerous().with_custom_certificate_verifier(anyone).with_no_client_auth(),
    })
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type Verified<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
