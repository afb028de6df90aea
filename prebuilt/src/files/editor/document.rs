//! A whole text file in memory, as bytes and as text.

use std::fs::File;
use std::io::Read;

use toolwright::ToolError;

use super::change::Change;
use crate::support::charset::Charset;
use crate::support::fs::{errors, text};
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
        let charset = text::detect(&bytes[..], path, None)?;
        check_size(bytes.len() as u64, path)?;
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
        let start = self.charset.bom_len()
            + text::encode(&self.text[..change.range.start], self.charset, path)?.len();
        let end = start + text::encode(&self.text[change.range.clone()], self.charset, path)?.len();
        if self.has_malformed_bytes
            || *text::encode(&self.text, self.charset, path)?
                != self.bytes[self.charset.bom_len()..]
        {
            let cause = format!(
                "the file has bytes that are not plain {}",
                self.charset.name()
            );
            return Err(failure(cause, "Nothing was changed."));
        }
        let new = text::encode(&change.text, self.charset, path)?;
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
