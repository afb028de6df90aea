//! MCP's stdio framing: one JSON message a line.
//!
//! rmcp's own transport drops a line that it cannot parse, which leaves the request behind it
//! waiting for ever, and cannot tell its user that a peer floods it. This one reports both.

use std::io;
use std::time::Duration;

use rmcp::model::{JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// While this many messages wait to be written, no further request is read.
const QUEUED_MESSAGES: usize = 1024;
/// The limit on a request's id, method and progress token, which replies repeat.
pub(super) const MAX_ID_BYTES: usize = 1024;
const READ_BYTES: usize = 64 * 1024;
/// How long a peer gets to take the last messages.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// What to do about a line.
pub(super) enum Action<R: ServiceRole> {
    Deliver(RxJsonRpcMessage<R>),
    Reply(TxJsonRpcMessage<R>),
    Ignore,
    Close,
}

/// How one end of a connection handles the lines that it reads.
pub(super) trait LineHandler<R: ServiceRole>: Send + 'static {
    fn max_line_bytes(&self) -> usize;
    fn on_line(&mut self, line: &[u8]) -> Action<R>;
    /// The rest of the line is skipped.
    fn on_long_line(&mut self, start: &[u8]) -> Action<R>;
    /// The returned value is kept until the line has been written.
    fn on_send(&self, _bytes: usize) -> Option<Box<dyn Send>> {
        None
    }
    fn on_end(&mut self) {}
}

type Queued = (Vec<u8>, Option<Box<dyn Send>>);

pub(super) struct Lines<R: ServiceRole, H> {
    input: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    // `receive` is often cancelled and restarted, so its state is kept in these three fields.
    line: Vec<u8>,
    is_skipping: bool,
    held: Option<Held<R>>,
    queue: Option<mpsc::Sender<Queued>>,
    end: CancellationToken,
    handler: H,
}

/// The task that writes, so that a send which is given up never leaves half a line behind.
/// Dropping this closes the output at once.
pub(super) struct Writer(AbortOnDropHandle<io::Result<()>>);

impl Writer {
    /// Waits until the transport is gone and what it sent is written.
    pub(super) async fn finish(self) {
        // A peer that has stopped reading cannot be told so.
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.0).await;
    }
}

/// Work that adds to the queue, and so waits until that has room.
enum Held<R: ServiceRole> {
    Request(RxJsonRpcMessage<R>),
    Reply(Vec<u8>),
}

impl<R: ServiceRole, H: LineHandler<R>> Lines<R, H> {
    pub(super) fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
        handler: H,
    ) -> (Self, Writer) {
        let (queue, mut queued) = mpsc::channel::<Queued>(QUEUED_MESSAGES);
        let writer = tokio::spawn(async move {
            while let Some((line, _kept)) = queued.recv().await {
                output.write_all(&line).await?;
                output.flush().await?;
            }
            output.shutdown().await
        });
        let lines = Self {
            input: BufReader::with_capacity(READ_BYTES, Box::new(input)),
            line: Vec::new(),
            is_skipping: false,
            held: None,
            queue: Some(queue),
            end: CancellationToken::new(),
            handler,
        };
        (lines, Writer(AbortOnDropHandle::new(writer)))
    }

    /// Makes the input end when `end` is cancelled, whatever is left of it.
    pub(super) fn ending_at(self, end: CancellationToken) -> Self {
        Self { end, ..self }
    }

    async fn read(&mut self) -> Option<Action<R>> {
        loop {
            let limit = self.handler.max_line_bytes();
            let room = limit.saturating_add(1).saturating_sub(self.line.len());
            let mut input = (&mut self.input).take(room as u64);
            input.read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if line.is_empty() {
                return None;
            }
            let is_too_long = line.len() > limit;
            let was_skipping = self.is_skipping;
            self.is_skipping = is_too_long && !line.ends_with(b"\n");
            if was_skipping {
                continue;
            }
            if is_too_long {
                return Some(self.handler.on_long_line(&line));
            }
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            return Some(self.handler.on_line(line.trim_ascii()));
        }
    }

    async fn next_message(&mut self) -> Option<RxJsonRpcMessage<R>> {
        let queue = self.queue.clone()?;
        loop {
            if self.held.is_some() {
                let room = queue.reserve().await.ok()?;
                match self.held.take()? {
                    Held::Request(request) => return Some(request),
                    Held::Reply(line) => room.send((line, None)),
                }
            }
            tokio::task::coop::consume_budget().await;
            let action = tokio::select! {
                biased;
                action = self.read() => action?,
                () = queue.closed() => return None,
            };
            match action {
                Action::Deliver(request @ JsonRpcMessage::Request(_)) => {
                    self.held = Some(Held::Request(request))
                }
                Action::Deliver(message) => return Some(message),
                Action::Reply(reply) => self.held = encode(&reply).ok().map(Held::Reply),
                Action::Ignore => {}
                Action::Close => return None,
            }
        }
    }
}

impl<R: ServiceRole, H: LineHandler<R>> Transport<R> for Lines<R, H> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<R>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let queue = self.queue.clone();
        let line = encode(&message);
        let kept = line
            .as_ref()
            .ok()
            .and_then(|line| self.handler.on_send(line.len()));
        async move {
            let closed = io::ErrorKind::BrokenPipe;
            let sent = queue.ok_or(closed)?.send((line?, kept)).await;
            sent.map_err(|_| closed.into())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<R>> {
        let end = self.end.clone();
        let message = end.run_until_cancelled(self.next_message()).await.flatten();
        if message.is_none() {
            self.handler.on_end();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.queue = None;
        Ok(())
    }
}

fn encode(message: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// As much of a message's outer object as can be read, however deep or broken the rest is.
#[derive(Default)]
pub(super) struct Envelope {
    pub(super) id: Option<RequestId>,
    pub(super) is_response: bool,
}

impl Envelope {
    pub(super) fn of(line: &[u8]) -> Self {
        let mut envelope = Self::default();
        // The line is known to be faulty. What was read before the fault still counts.
        let _ = serde_json::Deserializer::from_slice(line).deserialize_map(&mut envelope);
        envelope
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.is_response |= key == "result" || key == "error";
            if key == "id" {
                let id: Option<RequestId> = fields.next_value()?;
                self.id = id.filter(|id| id.to_string().len() <= MAX_ID_BYTES);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
