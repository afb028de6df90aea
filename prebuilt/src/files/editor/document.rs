//! A whole text file in memory, as bytes and as text.

use std::fs::File;
use std::io::Read;

use toolwright::ToolError;

use super::change::Change;
use crate::support::charset::{Charset, NotText};
use crate::support::fs::errors;
use crate::support::wording::failure;

const MAX_BYTES: u64 = 10 << 20;

pub(super) struct Document {
    bytes: Vec<u8>,
    pub(super) text: String,
    pub(super) charset: Charset,
    pub(super) has_malformed_bytes: bool,
}

impl Document {
    pub(super) fn load(file: &File, path: &str) -> Result<Self, ToolError> {
        let mut bytes = Vec::new();
        let read = file.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        read.map_err(|error| errors::system("read the file", path, error))?;
        NotText::check(&bytes).map_err(|reason| errors::not_text(path, reason))?;
        check_size(bytes.len() as u64, path)?;
        let charset = Charset::detect(&bytes);
        let (text, has_malformed_bytes) = charset.decode(&bytes);
        Ok(Self {
            text: text.into_owned(),
            bytes,
            charset,
            has_malformed_bytes,
        })
    }

    /// Splices the change into the stored bytes, so that all others stay exactly as they are.
    pub(super) fn bytes_after(&self, change: &Change, path: &str) -> Result<Vec<u8>, ToolError> {
        let stored_at = |offset| {
            self.charset
                .byte_offset(&self.bytes, &self.text, offset)
                .ok_or_else(|| {
                    failure(
                        "old_str starts or ends inside a character",
                        "Include the text next to it.",
                    )
                })
        };
        let (start, end) = (stored_at(change.range.start)?, stored_at(change.range.end)?);
        let new = self.charset.encode(&change.text);
        let new = new.map_err(|character| errors::unencodable(path, self.charset, character))?;
        let bytes = [&self.bytes[..start], &new, &self.bytes[end..]].concat();
        check_size(bytes.len() as u64, path)?;
        Ok(bytes)
    }
}

pub(super) fn check_size(bytes: u64, path: &str) -> Result<(), ToolError> {
    if bytes > MAX_BYTES {
        let hint = "file_read and file_write work on files of any size.";
        return Err(failure("file is over the editor's limit of 10 MiB", hint).with("path", path));
    }
    Ok(())
}
