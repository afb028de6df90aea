//! A whole text file in memory, as bytes and as text.

use std::fs::File;
use std::io::Read;

use toolwright::ToolError;

use super::change::Change;
use crate::support::charset::Charset;
use crate::support::fs::{errors, text};

pub(super) const MAX_BYTES: usize = 10 << 20;

pub(super) struct Document {
    bytes: Vec<u8>,
    pub(super) text: String,
    pub(super) charset: Charset,
    pub(super) has_malformed_bytes: bool,
}

impl Document {
    pub(super) fn load(file: &File, path: &str, named: Option<Charset>) -> Result<Self, ToolError> {
        let mut bytes = Vec::new();
        let read = file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| errors::system("read the file", path, error))?;
        let charset = text::detect(&bytes[..], path, named)?;
        check_size(bytes.len(), path)?;
        let (text, has_malformed_bytes) = charset.decode(&bytes);
        Ok(Self {
            text: text.into_owned(),
            bytes,
            charset,
            has_malformed_bytes,
        })
    }

    /// The bytes and the text after `changes`, which are in order. They are spliced into the stored
    /// bytes: encoding the whole text again would alter malformed bytes, and characters that have
    /// two spellings.
    pub(super) fn after(
        &self,
        changes: &[Change],
        path: &str,
    ) -> Result<(Vec<u8>, String), ToolError> {
        let mut bytes = Vec::new();
        let mut text = String::new();
        let mut bytes_done = 0;
        let mut text_done = 0;
        let mut stored_at = self.byte_offsets();
        for change in changes {
            bytes.extend(&self.bytes[bytes_done..stored_at(change.range.start)]);
            bytes.extend(&*text::encode(&change.text, self.charset, path)?);
            bytes_done = stored_at(change.range.end);
            text.push_str(&self.text[text_done..change.range.start]);
            text.push_str(&change.text);
            text_done = change.range.end;
        }
        bytes.extend(&self.bytes[bytes_done..]);
        text.push_str(&self.text[text_done..]);
        check_size(bytes.len(), path)?;
        // A BOM that was not there before is part of `text`, and decoding would hide it.
        let body = &bytes[self.charset.bom_len()..];
        if body != text.as_bytes() && self.charset.decode(&bytes).0 != text {
            let name = self.charset.name();
            let cause = format!("in {name}, the edit would also change the bytes next to it");
            let hint = "Include more of the text around it, or set the right encoding.";
            return Err(ToolError::new(cause).with_hint(hint).with("path", path));
        }
        Ok((bytes, text))
    }

    /// Maps rising offsets in the text to offsets in the bytes, by decoding one byte at a time.
    fn byte_offsets(&self) -> impl FnMut(usize) -> usize {
        let bom_len = self.charset.bom_len();
        let is_stored_as_is = self.bytes[bom_len..] == *self.text.as_bytes();
        let mut decoder = self.charset.decoder();
        let mut read = 0;
        let mut decoded = 0;
        move |offset| {
            if is_stored_as_is {
                return bom_len + offset;
            }
            while read < bom_len || (decoded < offset && read < self.bytes.len()) {
                decoded += decoder
                    .decode_to_utf8(&self.bytes[read..=read], &mut [0; 32], false)
                    .2;
                read += 1;
            }
            // A malformed sequence shows only together with the character that follows it.
            read - usize::from(decoded > offset)
        }
    }
}

pub(super) fn check_size(bytes: usize, path: &str) -> Result<(), ToolError> {
    if bytes > MAX_BYTES {
        let hint = "file_read and file_write work on files of any size.";
        return Err(ToolError::new("file is over the editor's limit of 10 MiB")
            .with_hint(hint)
            .with("path", path));
    }
    Ok(())
}
