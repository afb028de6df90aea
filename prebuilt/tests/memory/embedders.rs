//! Embedders whose similarities a test can choose, and an HTTP server that acts as one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright_prebuilt::memory::{EmbedError, Embedder};

/// A text that has `@N` points N degrees from north. Any other points somewhere of its own, at a
/// right angle to all of those.
pub(crate) fn angle_vector(text: &str) -> Vec<f32> {
    let degrees = text
        .rsplit_once('@')
        .and_then(|(_, end)| end.parse::<f32>().ok());
    let seed = text.bytes().fold(0_u64, |seed, byte| {
        seed.wrapping_mul(257).wrapping_add(byte.into())
    });
    let mut rng = fastrand::Rng::with_seed(seed);
    let (east, north) = degrees.map_or((0.0, 0.0), |degrees| degrees.to_radians().sin_cos());
    let rest = (0..47).map(|_| {
        if degrees.is_some() {
            0.0
        } else {
            rng.f32() - 0.5
        }
    });
    // The store must not count on vectors having length 1.
    [north, east]
        .into_iter()
        .chain(rest)
        .map(|x| x * 3.0)
        .collect()
}

/// Embeds by [`angle_vector`]. It refuses a text that has `poison`, and holds back one that has `slow`
/// while it is stalled.
#[derive(Clone, Default)]
pub(crate) struct AngleEmbedder(Arc<Mutex<EmbedderState>>);

#[derive(Default)]
pub(crate) struct EmbedderState {
    pub(crate) identity: Option<&'static str>,
    pub(crate) is_down: bool,
    pub(crate) is_stalled: bool,
    pub(crate) takes_poison: bool,
    pub(crate) extra_dimensions: usize,
    pub(crate) seen: Vec<String>,
}

impl AngleEmbedder {
    pub(crate) fn state(&self) -> MutexGuard<'_, EmbedderState> {
        self.0.lock().unwrap()
    }

    pub(crate) fn with(change: impl FnOnce(&mut EmbedderState)) -> Self {
        let embedder = Self::default();
        change(&mut embedder.state());
        embedder
    }
}

impl Embedder for AngleEmbedder {
    fn identity(&self) -> String {
        self.state().identity.unwrap_or("compass").to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let has = |word| texts.iter().any(|text| text.contains(word));
        self.state().seen.extend_from_slice(texts);
        while has("slow") && self.state().is_stalled {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let state = self.state();
        if state.is_down {
            return Err(EmbedError::new("out of order"));
        }
        if has("poison") && !state.takes_poison {
            return Err(EmbedError::refused("cannot stomach it"));
        }
        let padding = vec![0.0; state.extra_dimensions];
        Ok(texts
            .iter()
            .map(|text| [&angle_vector(text), &padding[..]].concat())
            .collect())
    }
}

#[derive(Clone)]
pub(crate) struct Request {
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: Value,
}

/// An HTTP server on the loopback interface.
pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gets a request and how many came before it, and gives the whole response.
    pub(crate) fn start(answer: impl Fn(&Request, usize) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                if let Some(request) = read_request(&stream) {
                    let earlier = log.lock().unwrap().len();
                    log.lock().unwrap().push(request.clone());
                    let _ = stream.write_all(&answer(&request, earlier));
                }
            }
        });
        Self { url, requests }
    }

    pub(crate) fn embeddings() -> Self {
        Self::start(|request, _| embeddings(request))
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The lines of a config file that make the program use this server.
    pub(crate) fn config(&self, model: &str) -> String {
        format!(
            "embedder = {{ kind = 'openai', base_url = '{}/v1', model = '{model}' }}",
            self.url
        )
    }
}

/// Makes `proxy` the command's only proxy, with no exceptions.
pub(crate) fn use_proxy<'a>(command: &'a mut Command, proxy: &Server) -> &'a mut Command {
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy.url)))
}

/// `None` if the client went away.
fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(Request { head, body })
}

/// `status` may be followed by headers.
pub(crate) fn response(status: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

/// Last first, as the protocol allows.
pub(crate) fn embeddings(request: &Request) -> Vec<u8> {
    let texts = request.body["input"]
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
        .rev();
    let data: Vec<_> = texts
        .map(|(index, text)| json!({"index": index, "embedding": angle_vector(text.as_str().unwrap())}))
        .collect();
    response(
        "200 OK",
        json!({"object": "list", "data": data}).to_string(),
    )
}
