//! What the host and a worker say to each other: one line of JSON a message.

use std::io::{self, BufRead, Read as _, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The worker's first argument. Its second is the options, as JSON.
pub(super) const WORKER_FLAG: &str = "--toolwright-js-worker";

/// The most characters in a log entry or an error's message.
pub(super) const MAX_ENTRY_CHARS: usize = 1024;

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Run(Job),
    /// One for each [`Event::Waiting`].
    Reply(Reply),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) code: String,
    /// As JSON.
    pub(super) input: Option<String>,
    /// Whether the code is the body of an async function, with the globals `tools` and `search`.
    pub(super) calls_tools: bool,
}

/// A script's call of a tool, or its search.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) id: usize,
    /// `None` for a search.
    pub(super) tool: Option<String>,
    /// The arguments, or the query.
    pub(super) json: String,
}

impl Request {
    pub(super) fn bytes(&self) -> usize {
        self.json.len() + self.tool.as_ref().map_or(0, String::len)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub(super) id: usize,
    /// A value as JSON, or the message of the error to throw.
    pub(super) outcome: Result<String, String>,
}

/// Logs are sent as they are made, so that they survive a worker that has to be killed.
#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// The worker is confined, or says why it cannot be.
    Started(Result<(), String>),
    Log(String),
    Note(Note),
    Request(Request),
    /// The script can do nothing until a request is answered.
    Waiting,
    /// With the result as JSON.
    Done(Result<String, ScriptError>),
}

/// Something that a result does not show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Note {
    MoreLogs,
    NoLocale,
    NotFinite,
    LoneSurrogate,
    NotAwaited,
    NoReturn,
    Image,
    LongInteger,
    RunEnded,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ScriptError {
    Failed(String),
    Deadline,
    Unserialisable(String),
    TooLarge(usize),
    /// By the host, for this reason.
    Stopped(String),
}

pub(super) fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    // The leading newline separates the message from whatever the program printed before `init`.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    output.write_all(&line)?;
    output.flush()
}

/// The next message, or `None` at the end or after a line of more than `max_bytes` bytes.
pub(super) fn receive<T: DeserializeOwned>(input: &mut impl BufRead, max_bytes: u64) -> Option<T> {
    let mut line = Vec::new();
    loop {
        line.clear();
        (&mut *input)
            .take(max_bytes)
            .read_until(b'\n', &mut line)
            .ok()?;
        if let Ok(message) = serde_json::from_slice(line.strip_suffix(b"\n")?) {
            return Some(message);
        }
    }
}
