//! Reading a recording, one line at a time.

use std::io::{BufRead, Read as _};

use serde::Deserialize;

use super::entry::VERSION;
use super::recorder::MAX_QUEUED_BYTES as MAX_LINE_BYTES;
use super::{Entry, RecordingError};
use crate::text::count;

enum Line {
    Call(Box<Entry>),
    /// So many calls could not be written.
    Lost(u64),
    /// The writing of this line did not end, as after a crash or on a full disk.
    CutOff,
}

pub(crate) struct Reader<R> {
    input: R,
    bytes: Vec<u8>,
    /// Of the line that was read last, from 1.
    pub(super) number: u64,
    pub(crate) omissions: Omissions,
}

/// What the recording lacks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Omissions {
    lost: u64,
    cut_lines: usize,
    last_cut_line: u64,
}

impl Omissions {
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let line = self.last_cut_line;
        match self.cut_lines {
            0 => {}
            1 => warnings.push(format!("line {line} is cut off, and was skipped")),
            many => warnings.push(format!(
                "{many} lines are cut off, and were skipped; the last is line {line}"
            )),
        }
        if self.lost > 0 {
            warnings.push(format!(
                "the recorder lost {}",
                count(self.lost as usize, "call")
            ));
        }
        warnings
    }
}

/// What every line has, in every version.
#[derive(Deserialize)]
struct Head {
    version: u64,
    lost: Option<u64>,
}

impl<R: BufRead> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self {
            input,
            bytes: Vec::new(),
            number: 0,
            omissions: Omissions::default(),
        }
    }

    /// `None` at the end.
    pub(crate) fn next_call(&mut self) -> Result<Option<Entry>, RecordingError> {
        let mut cut_line = None;
        loop {
            self.number += 1;
            self.bytes.clear();
            let mut bounded = self.input.by_ref().take(MAX_LINE_BYTES as u64 + 2);
            let line = match bounded.read_until(b'\n', &mut self.bytes) {
                Ok(0) => return Ok(None),
                Ok(_) => parse(&self.bytes),
                Err(error) => Err(format!("cannot be read: {error}")),
            };
            match line {
                Ok(None) => {}
                Ok(Some(Line::Call(entry))) => {
                    // The recorder would have noted a cut, so somebody has edited that line.
                    return match cut_line {
                        Some(line) => Err(RecordingError(format!(
                            "line {line} is not a recorded call: it lacks a closing quote or bracket"
                        ))),
                        None => Ok(Some(*entry)),
                    };
                }
                Ok(Some(Line::Lost(calls))) => {
                    cut_line = None;
                    self.omissions.lost = self.omissions.lost.saturating_add(calls)
                }
                Ok(Some(Line::CutOff)) => {
                    cut_line = Some(self.number);
                    self.omissions.cut_lines += 1;
                    self.omissions.last_cut_line = self.number;
                }
                Err(why) => return Err(RecordingError(format!("line {} {why}", self.number))),
            }
        }
    }
}

/// `None` for a blank line.
fn parse(bytes: &[u8]) -> Result<Option<Line>, String> {
    if bytes.len() > MAX_LINE_BYTES + 1 {
        return Err(format!(
            "is longer than the limit of {MAX_LINE_BYTES} bytes"
        ));
    }
    if bytes.iter().take(4).any(|byte| *byte == 0) {
        return Err("is UTF-16 or not text; save the recording as UTF-8".to_owned());
    }
    let bytes = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii();
    if bytes.is_empty() {
        return Ok(None);
    }
    let is_no_call = |error: serde_json::Error| {
        // serde_json was given this line alone.
        let cause = error
            .to_string()
            .replace(" at line 1 column ", " at column ");
        format!("is not a recorded call: {cause}")
    };
    let head: Head = match serde_json::from_slice(bytes) {
        Ok(head) => head,
        Err(_) if is_cut_off(bytes) => return Ok(Some(Line::CutOff)),
        Err(error) => return Err(is_no_call(error)),
    };
    if head.version != VERSION {
        let version = head.version;
        return Err(format!(
            "has version {version}, and this release reads version {VERSION}"
        ));
    }
    let line = match head.lost {
        Some(calls) => Line::Lost(calls),
        None => Line::Call(serde_json::from_slice(bytes).map_err(is_no_call)?),
    };
    Ok(Some(line))
}

/// Read as a `Value`, since serde_json calls a cut number invalid in a key that it skips.
fn is_cut_off(bytes: &[u8]) -> bool {
    let read = serde_json::from_slice::<serde_json::Value>(bytes);
    bytes.starts_with(b"{") && read.is_err_and(|error| error.is_eof())
}
