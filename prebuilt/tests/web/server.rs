//! A real HTTP or HTTPS server that records what it is sent, and misbehaves on request.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{ServerConfig, crypto, pki_types::PrivatePkcs8KeyDer};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Seen {
    /// A header that must not have come twice.
    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.headers.iter().filter(|(known, _)| known == name);
        let first = values.next()?;
        assert!(values.next().is_none(), "{name} was sent twice");
        Some(&first.1)
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Clone)]
pub(crate) struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Clone)]
enum Delivery {
    Proper,
    /// Declares this length, sends the body and hangs up.
    Declaring(usize),
    /// Follows the body with this piece for ever, pausing in between.
    Repeating(Vec<u8>, Duration),
    /// Sends the body in place of a response, and hangs up.
    Raw,
    Silent,
}

impl Answer {
    pub(crate) fn status(status: u16) -> Self {
        Self {
            status,
            headers: String::new(),
            body: Vec::new(),
            delivery: Delivery::Proper,
        }
    }

    pub(crate) fn typed(content_type: &str, body: impl AsRef<[u8]>) -> Self {
        Self::status(200)
            .header("content-type", content_type)
            .body(body)
    }

    pub(crate) fn text(body: impl AsRef<[u8]>) -> Self {
        Self::typed("text/plain", body)
    }

    pub(crate) fn html(body: impl AsRef<[u8]>) -> Self {
        Self::typed("text/html", body)
    }

    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            ..Self::typed("application/json", body.to_string())
        }
    }

    pub(crate) fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).header("location", location)
    }

    pub(crate) fn silent() -> Self {
        Self::status(200).delivery(Delivery::Silent)
    }

    pub(crate) fn raw(bytes: &str) -> Self {
        Self::text(bytes).delivery(Delivery::Raw)
    }

    /// Each way in which a reply in JSON ends early, with words from the error that it causes.
    pub(crate) fn broken() -> [(Self, &'static str); 7] {
        let head = "HTTP/1.1 200 OK\r\n";
        let chunked = format!("{head}transfer-encoding: chunked\r\n\r\n2\r\n{{}}\r\n");
        [
            (Self::raw(""), "closed"),
            (Self::raw(head), "closed"),
            (Self::text("{}").declaring(9), "incomplete"),
            (Self::raw(&chunked), "incomplete"),
            (Self::raw(&format!("{head}\r\n{{\"a\": [")), "incomplete"),
            (Self::text(" \n\n"), "incomplete"),
            (Self::text(""), "not a JSON object"),
        ]
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn body(mut self, body: impl AsRef<[u8]>) -> Self {
        self.body = body.as_ref().to_vec();
        self
    }

    pub(crate) fn declaring(self, length: usize) -> Self {
        self.delivery(Delivery::Declaring(length))
    }

    pub(crate) fn endless(self, piece: impl Into<Vec<u8>>) -> Self {
        self.delivery(Delivery::Repeating(piece.into(), Duration::ZERO))
    }

    pub(crate) fn dripping(self) -> Self {
        self.delivery(Delivery::Repeating(vec![b' '], Duration::from_millis(20)))
    }

    fn delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// Returns whether the connection can take another request.
    async fn send(self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<bool> {
        let head = format!("HTTP/1.1 {} Any\r\n{}", self.status, self.headers);
        let sized = |length: usize| format!("{head}content-length: {length}\r\n\r\n");
        let head = match self.delivery {
            Delivery::Proper => sized(self.body.len()),
            Delivery::Declaring(length) => sized(length),
            Delivery::Repeating(..) => format!("{head}\r\n"),
            Delivery::Raw => String::new(),
            Delivery::Silent => std::future::pending().await,
        };
        let response = [head.as_bytes(), &self.body].concat();
        stream.write_all(&response).await?;
        stream.flush().await?;
        while let Delivery::Repeating(piece, pause) = &self.delivery {
            stream.write_all(piece).await?;
            tokio::time::sleep(*pause).await;
        }
        Ok(matches!(self.delivery, Delivery::Proper))
    }
}

/// Makes the test's clock run some 40 times as fast. A clock that is only paused would jump to the
/// client's deadline while a reply is on its way.
pub(crate) fn speed_up_time() {
    tokio::time::pause();
    tokio::spawn(async {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            std::thread::sleep(Duration::from_micros(400));
        }
    });
}

struct State {
    answer: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
    seen: Mutex<Vec<Seen>>,
    connections: AtomicUsize,
}

/// It runs for as long as the test's runtime does.
pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    state: Arc<State>,
    authority: Option<NamedTempFile>,
}

impl Server {
    pub(crate) async fn new(answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(Box::new(answer), None).await
    }

    pub(crate) async fn always(answer: Answer) -> Self {
        Self::in_turn([answer]).await
    }

    /// Gives these answers in order, and then the last one again.
    pub(crate) async fn in_turn<const N: usize>(answers: [Answer; N]) -> Self {
        let next = AtomicUsize::new(0);
        Self::new(move |_| answers[next.fetch_add(1, Ordering::SeqCst).min(N - 1)].clone()).await
    }

    /// With a certificate for `127.0.0.1` and `site.test`, from an authority of its own.
    pub(crate) async fn https(answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(Box::new(answer), Some(certify())).await
    }

    async fn start(
        answer: Box<dyn Fn(&Seen) -> Answer + Send + Sync>,
        tls: Option<(TlsAcceptor, NamedTempFile)>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (acceptor, authority) = tls.unzip();
        let state = Arc::new(State {
            answer,
            seen: Mutex::default(),
            connections: AtomicUsize::new(0),
        });
        let server = Self {
            address: listener.local_addr().unwrap(),
            state: state.clone(),
            authority,
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                state.connections.fetch_add(1, Ordering::SeqCst);
                let state = state.clone();
                let acceptor = acceptor.clone();
                tokio::spawn(async move {
                    match acceptor {
                        Some(acceptor) => serve(acceptor.accept(stream).await?, &state).await,
                        None => serve(stream, &state).await,
                    }
                });
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        self.url_on("127.0.0.1", path)
    }

    pub(crate) fn url_on(&self, host: &str, path: &str) -> String {
        let scheme = self.authority.as_ref().map_or("http", |_| "https");
        format!("{scheme}://{host}:{}{path}", self.address.port())
    }

    pub(crate) fn ca_file(&self) -> &Path {
        self.authority.as_ref().unwrap().path()
    }

    pub(crate) fn connections(&self) -> usize {
        self.state.connections.load(Ordering::SeqCst)
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clone()
    }

    #[track_caller]
    pub(crate) fn last(&self) -> Seen {
        self.seen().pop().expect("no request arrived")
    }
}

fn certify() -> (TlsAcceptor, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let site = CertificateParams::new(["127.0.0.1", "site.test"].map(String::from)).unwrap();
    let site = site.signed_by(&key, &authority).unwrap();

    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![site.der().clone()], key.into());
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(authority.pem().as_bytes()).unwrap();
    (Arc::new(config.unwrap()).into(), file)
}

async fn serve(mut stream: impl AsyncRead + AsyncWrite + Unpin, state: &State) -> io::Result<()> {
    let mut input = Vec::new();
    while stream.read_buf(&mut input).await? > 0 {
        let Some(seen) = parse(&input) else { continue };
        input.clear();
        let answer = (state.answer)(&seen);
        state.seen.lock().unwrap().push(seen);
        if !answer.send(&mut stream).await? {
            break;
        }
    }
    stream.shutdown().await
}

/// The request, once all of it is there.
fn parse(input: &[u8]) -> Option<Seen> {
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(head) = request.parse(input).unwrap() else {
        return None;
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let seen = Seen {
        method: request.method?.to_owned(),
        target: request.path?.to_owned(),
        headers: request
            .headers
            .iter()
            .map(|header| (header.name.to_lowercase(), text(header.value)))
            .collect(),
        body: text(&input[head..]),
    };
    let length = seen.header("content-length").unwrap_or("0");
    (input.len() - head >= length.parse().unwrap()).then_some(seen)
}
