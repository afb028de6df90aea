//! Opens a file as text, and words what a model is told about its encoding.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek};

use toolwright::ToolError;

use super::errors;
use crate::support::charset::{Charset, TextError, TextStream};
use crate::support::wording::shorten;

/// The charset that a tool's `encoding` argument names, if it was given.
pub(crate) fn named_charset(label: Option<&str>) -> Result<Option<Charset>, ToolError> {
    let Some(label) = label.filter(|label| !label.trim().is_empty()) else {
        return Ok(None);
    };
    let charset = Charset::for_label(label).ok_or_else(|| {
        ToolError::new(format!("unknown encoding {:?}", shorten(label, 40))).with_hint(
            "Use a name such as utf-8, utf-16le, windows-1252, latin1, shift_jis or gbk.",
        )
    })?;
    Ok(Some(charset))
}

/// Streams a newly opened file of any size as text. `path` is its name in errors.
pub(crate) fn stream(
    mut file: File,
    path: &str,
    named: Option<Charset>,
) -> Result<TextStream<File>, ToolError> {
    let charset = detect(&file, path, named)?;
    file.rewind()
        .map_err(|error| errors::system("read the file", path, error))?;
    Ok(TextStream::new(file, charset))
}

pub(crate) fn detect(
    source: impl Read,
    path: &str,
    named: Option<Charset>,
) -> Result<Charset, ToolError> {
    Charset::detect(source, named).map_err(|error| match error {
        TextError::Io(error) => errors::system("read the file", path, error),
        TextError::Binary => ToolError::new("file appears to be binary")
            .with_hint(
                "It has NUL bytes. If it is UTF-16 without a byte order mark, set encoding to \
             utf-16le or utf-16be. UTF-32 is not supported.",
            )
            .with("path", path),
    })
}

pub(crate) fn encode<'a>(
    text: &'a str,
    charset: Charset,
    path: &str,
) -> Result<Cow<'a, [u8]>, ToolError> {
    charset.encode(text).map_err(|character| {
        let name = charset.name();
        let hint = if charset.guessed_name().is_some() {
            "That encoding is a guess; if it is wrong, set encoding. Otherwise leave the \
             character out, or overwrite the whole file, which saves it as UTF-8."
        } else {
            "Leave that character out, or overwrite the whole file in UTF-8."
        };
        let cause = format!("the file's encoding, {name}, cannot hold {character:?}");
        ToolError::new(cause).with_hint(hint).with("path", path)
    })
}

/// The bytes of a whole file. UTF-16 always gets a BOM, without which it would count as binary.
pub(crate) fn encode_file(text: &str, charset: Charset, path: &str) -> Result<Vec<u8>, ToolError> {
    let needs_bom = charset.bom_len() > 0 || charset.is_utf16();
    let bom = if needs_bom && !text.starts_with('\u{FEFF}') {
        "\u{FEFF}"
    } else {
        ""
    };
    Ok([encode(bom, charset, path)?, encode(text, charset, path)?].concat())
}

/// Says that the encoding is a guess, if it is one.
pub(crate) fn guess_note(charset: Charset) -> Option<String> {
    let name = charset.guessed_name()?;
    Some(format!(
        "The file is not valid UTF-8, and {name} is a guess. If characters look wrong, set \
         encoding, such as windows-1252 or utf-8."
    ))
}

/// What a reader should know about the `shown` part of a file.
pub(crate) fn reading_notes(shown: &str, charset: Charset, is_malformed: bool) -> Vec<String> {
    let mut notes = Vec::from_iter(guess_note(charset));
    if is_malformed && shown.contains(char::REPLACEMENT_CHARACTER) {
        let name = charset.name();
        notes.push(format!(
            "Bytes that are not valid {name} are shown as \u{FFFD}."
        ));
    }
    if shown.contains('\r') {
        let note = "Carriage returns without a line feed are kept as text, and do not end a line.";
        notes.push(note.to_owned());
    }
    notes
}
