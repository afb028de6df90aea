//! Turns a body into text, or finds that it is none.

use encoding_rs::{Encoding, REPLACEMENT, UTF_8, UTF_16BE, UTF_16LE};
use html5gum::{Token, Tokenizer, naive_next_state};

use super::error::{FetchError, FetchErrorKind, quote};
use crate::support::charset::{Charset, NotText, decode_into};
use crate::support::http::Body;

/// The standard asks for `<meta>` within 1 KiB, but many pages put scripts before it.
const META_PROBE: usize = 64 * 1024;
const CONTROL_PROBE: usize = 1024;

pub(super) struct Decoded {
    pub(super) text: String,
    /// What was guessed or lost on the way.
    pub(super) notes: Vec<String>,
}

pub(super) fn is_html(content_type: &str) -> bool {
    content_type.to_ascii_lowercase().contains("html")
}

pub(super) fn text(body: &Body, content_type: &str) -> Result<Decoded, FetchError> {
    let bytes = &body.bytes[..];
    let content_type = content_type.to_ascii_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let declared = charset_parameter(&content_type);
    check_is_text(bytes, media_type, declared)?;

    let mut notes = Vec::new();
    let (encoding, bom_len) = Encoding::for_bom(bytes).unwrap_or_else(|| {
        let may_be_html = is_html(&content_type) || media_type.is_empty();
        let encoding = declared
            .or_else(|| may_be_html.then(|| meta_charset(bytes))?)
            .unwrap_or_else(|| undeclared(body, &mut notes));
        (encoding, 0)
    });
    let mut text = String::new();
    let mut decoder = encoding.new_decoder_without_bom_handling();
    // Short of the real end, half a character is held back instead of being called malformed.
    if decode_into(&mut decoder, &bytes[bom_len..], !body.truncated, &mut text) {
        let name = encoding.name();
        notes.push(format!("Bytes that are not {name} are shown as U+FFFD"));
    }
    Ok(Decoded { text, notes })
}

/// UTF-8, unless the bytes plainly are something else.
fn undeclared(body: &Body, notes: &mut Vec<String>) -> &'static Encoding {
    let is_utf8 = match std::str::from_utf8(&body.bytes) {
        Ok(_) => true,
        Err(fault) => body.truncated && fault.error_len().is_none(),
    };
    let guess = || Charset::detect(&body.bytes).guessed_name();
    let Some(name) = (!is_utf8).then(guess).flatten() else {
        return UTF_8;
    };
    notes.push(format!("No charset is declared; {name} was guessed"));
    encoding_named(name).unwrap_or(UTF_8)
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label(label.as_bytes()).filter(|&encoding| encoding != REPLACEMENT)
}

/// The encoding that a lower-case value like `text/html; charset="utf-8"` names.
fn charset_parameter(content_type: &str) -> Option<&'static Encoding> {
    let (_, rest) = content_type.split_once("charset")?;
    let value = rest.trim_start().strip_prefix('=')?;
    let mut words = value.split([' ', '"', '\'', ';', ',']);
    encoding_named(words.find(|word| !word.is_empty())?)
}

fn meta_charset(bytes: &[u8]) -> Option<&'static Encoding> {
    // Tags are ASCII in every encoding that can be declared this way.
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(META_PROBE)]).to_ascii_lowercase();
    let mut tokens = Tokenizer::new(&head);
    while let Some(Ok(token)) = tokens.next() {
        let Token::StartTag(tag) = token else {
            continue;
        };
        if let Some(state) = naive_next_state(&tag.name).filter(|_| !tag.self_closing) {
            tokens.set_state(state);
        }
        if tag.name.as_slice() != b"meta" {
            continue;
        }
        let attribute =
            |name: &str| std::str::from_utf8(&tag.attributes.get(name.as_bytes())?.value).ok();
        let declared = match attribute("http-equiv") {
            Some("content-type") => attribute("content").and_then(charset_parameter),
            _ => attribute("charset").and_then(encoding_named),
        };
        if let Some(encoding) = declared {
            // A page whose tags were just read as ASCII is not the UTF-16 that it may claim to be.
            return Some(encoding.output_encoding());
        }
    }
    None
}

fn check_is_text(
    bytes: &[u8],
    media_type: &str,
    declared: Option<&'static Encoding>,
) -> Result<(), FetchError> {
    let is_utf16 = declared.is_some_and(|encoding| [UTF_16LE, UTF_16BE].contains(&encoding));
    let what = match NotText::check(bytes) {
        _ if bytes.is_empty() => return Ok(()),
        Err(NotText::Utf32) => "is in UTF-32, which is not supported",
        _ if is_utf16 => return Ok(()),
        Err(NotText::UnmarkedUtf16) => "looks like UTF-16 but does not declare it",
        Ok(()) if !looks_binary(bytes, media_type) => return Ok(()),
        _ => "is binary",
    };
    let kind = match media_type {
        "" => "no content type".to_owned(),
        _ => format!("content type {}", quote(media_type)),
    };
    let message = format!("Response body {what} ({kind})");
    Err(FetchError::new(FetchErrorKind::NotText, message).with_hint("Only text can be read."))
}

fn looks_binary(bytes: &[u8], media_type: &str) -> bool {
    let (family, format) = media_type.split_once('/').unwrap_or_default();
    let is_structured_text = ["json", "xml", "html", "yaml", "script", "mpegurl"]
        .iter()
        .any(|suffix| format.ends_with(suffix));
    if bytes.starts_with(b"%PDF-") {
        return true;
    }
    if family == "text" || is_structured_text {
        return false;
    }
    if matches!(family, "image" | "audio" | "video" | "font") || format == "pdf" {
        return true;
    }
    // Source code and logs are often served as `application/octet-stream`, so the bytes decide.
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F);
    Encoding::for_bom(bytes).is_none() && bytes.iter().take(CONTROL_PROBE).any(is_control)
}
