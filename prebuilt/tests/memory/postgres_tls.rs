//! `sslmode` and `sslrootcert`, against a server that tells how it was reached.

use std::fs;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::{NO_EMBEDDER, Place, assert_mentions, run_failing, store_command, wait};

const ENCRYPTED: &str = "reached over TLS";
const PLAIN: &str = "reached in plain text";
const UNTRUSTED: &str = "set sslrootcert to";
const SSL_REQUEST: [u8; 4] = 80_877_103_u32.to_be_bytes();

/// As the lines of `pg_hba.conf`.
#[derive(Clone, Copy, PartialEq)]
enum Admits {
    Both,
    OnlyTls,
    OnlyPlain,
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn acceptor(certificate: &CertificateDer<'static>, key: &KeyPair) -> TlsAcceptor {
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = config.with_single_cert(vec![certificate.clone()], key);
    Arc::new(config.unwrap()).into()
}

/// The program's surroundings, where `ca.pem` is the servers' authority and `other.pem` is not.
struct Setup {
    place: Place,
    authority: CertifiedIssuer<'static, KeyPair>,
}

impl Setup {
    fn new() -> Self {
        let place = Place::sqlite();
        fs::write(place.path("other.pem"), authority("other").pem()).unwrap();
        let authority = authority("private");
        let as_notepad_saves = format!("\u{FEFF}{}", authority.pem().replace('\n', "\r\n"));
        fs::write(place.path("ca.pem"), as_notepad_saves).unwrap();
        Self { place, authority }
    }

    fn certified(&self, name: &str) -> Option<TlsAcceptor> {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([name.to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &self.authority).unwrap();
        Some(acceptor(certificate.der(), &key))
    }

    fn connect(&self, url: &str, variables: &[(&str, &str)]) -> String {
        let settings = format!("{NO_EMBEDDER}\npostgres.url = '{url}'");
        let mut command = store_command(&self.place.flags(&settings), "x");
        command
            .current_dir(self.place.path(""))
            .env_clear()
            .env("HOME", self.place.path(""))
            .env("SSL_CERT_FILE", "other.pem")
            .envs(variables.iter().copied());
        run_failing(&mut command)
    }

    #[track_caller]
    fn check(&self, port: u16, cases: &[(&str, &str)]) {
        for (query, expected) in cases {
            let output = self.connect(&format!("postgres://u@127.0.0.1:{port}/d?{query}"), &[]);
            assert!(output.contains(expected), "{query}: {output}");
        }
    }
}

fn start_server(tls: Option<TlsAcceptor>, admits: Admits) -> u16 {
    wait(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = answer(stream, tls.as_ref(), admits).await;
            }
        });
        port
    })
}

async fn answer(
    mut stream: TcpStream,
    tls: Option<&TlsAcceptor>,
    admits: Admits,
) -> std::io::Result<()> {
    if read_opening(&mut stream).await? == SSL_REQUEST {
        if let Some(tls) = tls {
            stream.write_all(b"S").await?;
            let mut stream = tls.accept(stream).await?;
            read_opening(&mut stream).await?;
            return report(stream, ENCRYPTED, admits != Admits::OnlyPlain).await;
        }
        stream.write_all(b"N").await?;
        read_opening(&mut stream).await?;
    }
    report(stream, PLAIN, admits != Admits::OnlyTls).await
}

async fn read_opening(stream: &mut (impl AsyncRead + Unpin)) -> std::io::Result<Vec<u8>> {
    let mut body = vec![0; stream.read_u32().await? as usize - 4];
    stream.read_exact(&mut body).await?;
    Ok(body)
}

async fn report(
    mut stream: impl AsyncWrite + Unpin,
    how: &str,
    is_admitted: bool,
) -> std::io::Result<()> {
    let fields = if is_admitted {
        format!("SFATAL\0C28P01\0M{how}\0\0")
    } else {
        "SFATAL\0C28000\0Mno pg_hba.conf entry\0\0".to_owned()
    };
    let length = (fields.len() as u32 + 4).to_be_bytes();
    let message = [b"E", &length[..], fields.as_bytes()].concat();
    stream.write_all(&message).await?;
    stream.shutdown().await
}

#[test]
fn a_private_authority_never_leads_to_plain_text() {
    let setup = Setup::new();
    setup.check(
        start_server(setup.certified("127.0.0.1"), Admits::Both),
        &[
            ("", ENCRYPTED),
            ("sslmode=prefer", ENCRYPTED),
            ("sslmode=disable", PLAIN),
            ("sslmode=allow", PLAIN),
            ("sslmode=require", UNTRUSTED),
            ("sslmode=verify-ca", UNTRUSTED),
            ("sslmode=verify-full", UNTRUSTED),
            ("sslrootcert=system", UNTRUSTED),
            ("sslrootcert=other.pem", UNTRUSTED),
            ("sslmode=require&sslrootcert=other.pem", UNTRUSTED),
            ("sslmode=require&sslrootcert=ca.pem", ENCRYPTED),
            ("sslrootcert=ca.pem&sslmode=verify-full", ENCRYPTED),
            ("sslrootcert=none.pem", "cannot use none.pem as sslrootcert"),
            ("sslmode=verify", "must be disable, allow"),
        ],
    );
}

#[test]
fn only_verify_full_checks_the_name_against_a_private_authority() {
    let setup = Setup::new();
    setup.check(
        start_server(setup.certified("db.invalid"), Admits::Both),
        &[
            ("sslrootcert=ca.pem&sslmode=require", ENCRYPTED),
            ("sslrootcert=ca.pem&sslmode=verify-ca", ENCRYPTED),
            (
                "sslrootcert=ca.pem&sslmode=verify-full",
                "not valid for name",
            ),
        ],
    );
}

#[test]
fn a_self_signed_certificate_can_be_its_own_root() {
    let setup = Setup::new();
    let tls = acceptor(setup.authority.der(), setup.authority.key());
    setup.check(
        start_server(Some(tls), Admits::Both),
        &[
            ("", ENCRYPTED),
            ("sslmode=verify-full&sslrootcert=ca.pem", ENCRYPTED),
            ("sslmode=verify-full&sslrootcert=other.pem", UNTRUSTED),
        ],
    );
}

#[test]
fn only_allow_and_prefer_give_way_to_the_server() {
    let setup = Setup::new();
    setup.check(
        start_server(None, Admits::Both),
        &[("", PLAIN), ("sslmode=require", "does not support TLS")],
    );
    setup.check(
        start_server(setup.certified("127.0.0.1"), Admits::OnlyPlain),
        &[
            ("", PLAIN),
            ("sslmode=require&sslrootcert=ca.pem", "pg_hba"),
        ],
    );
    setup.check(
        start_server(setup.certified("127.0.0.1"), Admits::OnlyTls),
        &[("sslmode=allow", ENCRYPTED), ("sslmode=disable", "pg_hba")],
    );
}

#[test]
fn the_environment_and_the_home_directory_fill_in_what_the_url_leaves_out() {
    let setup = Setup::new();
    let port = start_server(setup.certified("127.0.0.1"), Admits::Both);
    let url = format!("hostaddr=127.0.0.1 port={port} user=u");
    let strict = ("PGSSLMODE", "verify-full");
    assert_mentions(setup.connect(&url, &[strict]), UNTRUSTED);
    let no_authorities = ("SSL_CERT_FILE", "none.pem");
    assert_mentions(setup.connect(&url, &[strict, no_authorities]), UNTRUSTED);
    fs::write(setup.place.path("ca.pem"), setup.authority.pem()).unwrap();
    for variable in ["PGSSLROOTCERT", "SSL_CERT_FILE"] {
        let roots = (variable, "ca.pem");
        assert_mentions(setup.connect(&url, &[strict, roots]), ENCRYPTED);
    }
    let disabled = format!("{url} sslmode=disable");
    assert_mentions(setup.connect(&disabled, &[strict]), PLAIN);

    fs::create_dir(setup.place.path(".postgresql")).unwrap();
    let default_file = setup.place.path(".postgresql/root.crt");
    fs::write(default_file, setup.authority.pem()).unwrap();
    assert_mentions(setup.connect(&url, &[strict]), ENCRYPTED);
    let required = format!("{url} sslmode=require");
    assert_mentions(setup.connect(&required, &[]), UNTRUSTED);
}
