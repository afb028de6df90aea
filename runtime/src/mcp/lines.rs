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
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

/// While this many messages wait to be written, no further request is read.
const QUEUED_MESSAGES: usize = 1024;
const READ_BYTES: usize = 64 * 1024;
/// How long a peer gets to take the last messages.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Input that is not a message.
pub(super) enum Fault<'a> {
    /// The rest of the line is skipped.
    TooLong { start: &'a [u8], limit: usize },
    Unreadable {
        line: &'a [u8],
        reason: serde_json::Error,
    },
}

pub(super) enum Reaction<R: ServiceRole> {
    Ignore,
    Reply(TxJsonRpcMessage<R>),
    /// Act as if the peer had sent this.
    Substitute(RxJsonRpcMessage<R>),
    Close,
}

/// What one end of a connection makes of its input.
pub(super) trait Judge<R: ServiceRole>: Send + 'static {
    fn longest_line(&self) -> usize;
    fn react(&mut self, fault: Fault<'_>) -> Reaction<R>;
    fn saw_message(&mut self) {}
    fn saw_end(&mut self) {}
}

pub(super) struct Lines<R: ServiceRole, J> {
    input: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    // `receive` is dropped and begun again all the time, so its progress lives in these three.
    line: Vec<u8>,
    is_skipping: bool,
    held: Option<Held<R>>,
    queue: Option<mpsc::Sender<Vec<u8>>>,
    judge: J,
}

/// The task that writes, so that a send which is given up never leaves half a line behind.
/// Dropping this closes the output at once.
pub(super) struct Writer(AbortOnDropHandle<io::Result<()>>);

impl Writer {
    /// Waits until the transport is gone and what it sent is written.
    pub(super) async fn finish(self) {
        // A peer that has stopped reading cannot be told so.
        let _ = tokio::time::timeout(LAST_WRITES, self.0).await;
    }
}

/// Work that adds to the queue, and so waits until that has room.
enum Held<R: ServiceRole> {
    Request(RxJsonRpcMessage<R>),
    Reply(Vec<u8>),
}

enum Read {
    Line(Vec<u8>),
    TooLong(Vec<u8>),
}

impl<R: ServiceRole, J: Judge<R>> Lines<R, J> {
    pub(super) fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
        judge: J,
    ) -> (Self, Writer) {
        let (queue, mut queued) = mpsc::channel::<Vec<u8>>(QUEUED_MESSAGES);
        let writer = tokio::spawn(async move {
            while let Some(line) = queued.recv().await {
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
            judge,
        };
        (lines, Writer(AbortOnDropHandle::new(writer)))
    }

    async fn read(&mut self) -> Option<Read> {
        loop {
            let buffered = self.input.fill_buf().await.ok()?;
            if buffered.is_empty() {
                let last = std::mem::take(&mut self.line);
                return (!last.is_empty()).then_some(Read::Line(last));
            }
            let newline = buffered.iter().position(|byte| *byte == b'\n');
            let taken = newline.map_or(buffered.len(), |index| index + 1);
            if !self.is_skipping {
                self.line.extend_from_slice(&buffered[..taken]);
            }
            self.input.consume(taken);
            if self.is_skipping {
                self.is_skipping = newline.is_none();
            } else if self.line.len() > self.judge.longest_line() {
                self.is_skipping = newline.is_none();
                return Some(Read::TooLong(std::mem::take(&mut self.line)));
            } else if newline.is_some() {
                return Some(Read::Line(std::mem::take(&mut self.line)));
            }
        }
    }

    async fn next_message(&mut self) -> Option<RxJsonRpcMessage<R>> {
        let queue = self.queue.clone()?;
        loop {
            if self.held.is_some() {
                let room = queue.reserve().await.ok()?;
                match self.held.take()? {
                    Held::Request(request) => return Some(request),
                    Held::Reply(line) => room.send(line),
                }
            }
            tokio::task::coop::consume_budget().await;
            let read = tokio::select! {
                biased;
                read = self.read() => read?,
                () = queue.closed() => return None,
            };
            let fault = match &read {
                Read::TooLong(start) => Fault::TooLong {
                    start,
                    limit: self.judge.longest_line(),
                },
                Read::Line(line) => {
                    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
                    let line = line.trim_ascii();
                    match serde_json::from_slice(line) {
                        Ok(message) => {
                            self.judge.saw_message();
                            if !matches!(message, JsonRpcMessage::Request(_)) {
                                return Some(message);
                            }
                            self.held = Some(Held::Request(message));
                            continue;
                        }
                        Err(reason) => Fault::Unreadable { line, reason },
                    }
                }
            };
            match self.judge.react(fault) {
                Reaction::Ignore => {}
                Reaction::Reply(reply) => self.held = encode(&reply).ok().map(Held::Reply),
                Reaction::Substitute(message) => return Some(message),
                Reaction::Close => return None,
            }
        }
    }
}

impl<R: ServiceRole, J: Judge<R>> Transport<R> for Lines<R, J> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<R>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (queue, line) = (self.queue.clone(), encode(&message));
        async move {
            let closed = io::ErrorKind::BrokenPipe;
            let sent = queue.ok_or(closed)?.send(line?).await;
            sent.map_err(|_| closed.into())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<R>> {
        let message = self.next_message().await;
        if message.is_none() {
            self.judge.saw_end();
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
                self.id = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
