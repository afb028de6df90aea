//! The lines of a file of any size, one at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use crate::support::charset::TextStream;

/// A pattern is matched against a whole line, so that much has to be in memory.
const MAX_LINE_BYTES: usize = 64 << 20;

pub(super) struct Lines {
    reader: BufReader<TextStream<File>>,
    error: Option<io::Error>,
}

impl Lines {
    pub(super) fn new(stream: TextStream<File>) -> Self {
        Self {
            reader: BufReader::new(stream),
            error: None,
        }
    }

    /// Gives the stream back, or the error that ended the lines early.
    pub(super) fn finish(self) -> io::Result<TextStream<File>> {
        self.error.map_or(Ok(self.reader.into_inner()), Err)
    }

    fn read_line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        let mut limited = self.reader.by_ref().take(MAX_LINE_BYTES as u64 + 1);
        if limited.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.pop_if(|last| *last == b'\n').is_some() {
            line.pop_if(|last| *last == b'\r');
        }
        if line.len() > MAX_LINE_BYTES {
            let cause = format!("a line is over {MAX_LINE_BYTES} bytes long");
            return Err(io::Error::other(cause));
        }
        String::from_utf8(line).map(Some).map_err(io::Error::other)
    }
}

impl Iterator for Lines {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        self.read_line().unwrap_or_else(|error| {
            self.error = Some(error);
            None
        })
    }
}
