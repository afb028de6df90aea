//! What the host and a worker say to each other: one line of JSON a message.

use std::io::{self, BufRead, Read as _, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The worker's first argument. Its second is the options, as JSON.
pub(super) const WORKER_FLAG: &str = "--toolwright-js-worker";

/// The most characters in a log entry or an error's message.
pub(super) const MAX_ENTRY_CHARS: usize = 1024;

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) code: String,
    /// As JSON.
    pub(super) input: Option<String>,
}

/// Logs are sent as they are made, so that they survive a worker that has to be killed.
#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// The worker is confined, or says why it cannot be.
    Started(Result<(), String>),
    Log(String),
    Note(Note),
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
}

#[derive(Serialize, Deserialize)]
pub(super) enum ScriptError {
    Failed(String),
    Deadline,
    Unserialisable(String),
    TooLarge(usize),
}

pub(super) fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    // The first line ending parts the message from whatever the program printed before `init`.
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
