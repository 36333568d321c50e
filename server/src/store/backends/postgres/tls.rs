//! Encryption of a connection. The URL's `ssl…` parameters mean what they do to `psql`.

use std::collections::HashMap;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::error::{StoreError, unavailable};

/// The parameters that are read here.
pub const PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

pub fn configure(query: &str) -> Result<(SslMode, MakeRustlsConnect), StoreError> {
    let parameters: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let [mode, roots, certificate, key] = PARAMETERS.map(|name| parameters.get(name).map(AsRef::as_ref));
    // Any site can get a certificate from the system's roots, so with those the name always counts.
    let skips_name = mode == Some("verify-ca") && roots.is_some_and(|file| file != "system");
    let (mode, verifies) = match mode {
        Some("disable") => (SslMode::Disable, false),
        None | Some("allow" | "prefer") if roots.is_none() => (SslMode::Prefer, false),
        None | Some("allow" | "prefer" | "require") => (SslMode::Require, roots.is_some()),
        Some("verify-ca" | "verify-full") => (SslMode::Require, true),
        Some(_) => return Err(unavailable("sslmode is disable, prefer, require, verify-ca or verify-full")),
    };
    let provider = Arc::new(aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(unavailable)?;
    let builder = match verifies.then(|| trusted_roots(roots)).transpose()? {
        Some(roots) if !skips_name => builder.with_root_certificates(roots),
        roots => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName { roots, algorithms })),
    };
    let config = match (certificate, key) {
        (Some(certificate), Some(key)) => builder.with_client_cert_resolver(Arc::new(identity(certificate, key)?)),
        (None, None) => builder.with_no_client_auth(),
        _ => return Err(unavailable("a client certificate needs both sslcert and sslkey")),
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn trusted_roots(file: Option<&str>) -> Result<RootCertStore, StoreError> {
    let certificates = match file {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => read_certificates("sslrootcert", file)?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

/// The certificate is passed on unread. rustls would refuse the version 1 kind that PostgreSQL's manual has people make.
fn identity(certificate: &str, key_file: &str) -> Result<SingleCertAndKey, StoreError> {
    let chain = read_certificates("sslcert", certificate)?;
    let unusable = |error: String| unavailable(format!("cannot read sslkey {key_file} as a PEM key: {error}"));
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(error.to_string()))?;
    let key = aws_lc_rs::sign::any_supported_type(&key).map_err(|error| unusable(error.to_string()))?;
    Ok(CertifiedKey::new(chain, key).into())
}

fn read_certificates(parameter: &str, file: &str) -> Result<Vec<CertificateDer<'static>>, StoreError> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => {
            Err(unavailable(format!("{parameter} {file} holds no PEM certificate")))
        }
        read => read.map_err(|error| unavailable(format!("cannot read {parameter} {file}: {error}"))),
    }
}

/// Takes a certificate for any name: one that the roots vouch for, or with no roots, any at all.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
