//! libpq's `sslmode` and `sslrootcert`, on rustls.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::memory::error::{MemoryError, Result};

/// The `sslrootcert` that stands for the system's authorities.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub(super) fn from_name(name: &str) -> Result<Self> {
        match name {
            "disable" => Ok(Self::Disable),
            "allow" => Ok(Self::Allow),
            "prefer" => Ok(Self::Prefer),
            "require" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => Err(MemoryError::invalid(
                "PostgreSQL's sslmode or PGSSLMODE must be disable, allow, prefer, require, \
                 verify-ca or verify-full",
            )),
        }
    }

    fn demands_tls(self) -> bool {
        matches!(self, Self::Require | Self::VerifyCa | Self::VerifyFull)
    }
}

#[derive(Clone)]
pub(super) struct Tls {
    pub(super) connector: MakeRustlsConnect,
    pub(super) first: SslMode,
    /// What to try if the server's `pg_hba.conf` turns the first attempt away.
    pub(super) second: Option<SslMode>,
}

impl Tls {
    pub(super) fn new(mode: Option<Mode>, root_file: Option<PathBuf>) -> Result<Self> {
        let names_system = root_file.as_deref() == Some(Path::new(SYSTEM));
        let default = if names_system {
            Mode::VerifyFull
        } else {
            Mode::Prefer
        };
        let mode = mode.unwrap_or(default);
        let provider = crypto::aws_lc_rs::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(MemoryError::unavailable)?;
        let trusting = |roots| {
            let verifier = Arc::new(Verifier { roots, algorithms });
            let builder = builder.clone().dangerous();
            builder.with_custom_certificate_verifier(verifier)
        };
        let builder = match root_file.or_else(|| default_root_file(mode)) {
            _ if mode == Mode::Disable => trusting(None),
            Some(path) if !names_system => trusting(Some(Roots::read(&path, mode)?)),
            None if !mode.demands_tls() => trusting(None),
            // Anyone can get a certificate from a public authority, so these always check the name.
            // Unlike libpq's, `require` is among them.
            _ => builder.with_platform_verifier().map_err(|error| {
                MemoryError::unavailable(format!(
                    "{error}; set sslrootcert to the file of the server's authority"
                ))
            })?,
        };
        let (first, second) = match mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        };
        Ok(Self {
            connector: MakeRustlsConnect::new(builder.with_no_client_auth()),
            first,
            second,
        })
    }
}

fn default_root_file(mode: Mode) -> Option<PathBuf> {
    let path = std::env::home_dir()?.join(".postgresql/root.crt");
    // Under `require`, a file that the URL does not name must not turn off the check of the name.
    (matches!(mode, Mode::VerifyCa | Mode::VerifyFull) && path.exists()).then_some(path)
}

/// The certificates of an `sslrootcert` file.
#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
    checks_name: bool,
}

impl Roots {
    fn read(path: &Path, mode: Mode) -> Result<Self> {
        let invalid = |cause: &dyn Display| {
            let path = path.display();
            MemoryError::invalid(format!("cannot use {path} as sslrootcert: {cause}"))
        };
        let pem = std::fs::read(path).map_err(|error| invalid(&error))?;
        let pem = pem.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&pem);
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem)
            .collect::<Result<_, _>>()
            .map_err(|error| invalid(&error))?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            return Err(invalid(&"it holds no PEM certificate"));
        }
        Ok(Self {
            certificates,
            store,
            checks_name: mode == Mode::VerifyFull,
        })
    }
}

/// Without roots it accepts any certificate, which stops eavesdroppers but not an impostor.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// rustls cannot read the key of a version 1 certificate, which `openssl x509 -req` long made.
    /// Where any certificate will do, its signature proves nothing that is needed.
    fn skips_signature(&self, certificate: &CertificateDer<'_>) -> bool {
        self.roots.is_none() && ParsedCertificate::try_from(certificate).is_err()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed certificate is its own authority, which rustls would refuse in a chain.
        if !roots.certificates.iter().any(|root| root == certificate) {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.store,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if roots.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.skips_signature(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.skips_signature(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
