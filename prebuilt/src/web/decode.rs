//! Turns a body into text, or finds that it is none.

use encoding_rs::{Encoding, REPLACEMENT, UTF_8};
use html5gum::{Token, Tokenizer, naive_next_state};

use super::error::{FetchError, FetchErrorKind, quote};
use crate::support::http::Body;

/// The standard asks for `<meta>` within 1 KiB, but many pages put scripts before it.
const META_PROBE: usize = 64 * 1024;
const BINARY_PROBE: usize = 2048;

pub(super) struct Decoded {
    pub(super) text: String,
    /// What was lost on the way.
    pub(super) notes: Vec<String>,
}

pub(super) fn is_html(content_type: &str) -> bool {
    content_type.to_ascii_lowercase().contains("html")
}

pub(super) fn text(body: &Body, content_type: &str) -> Result<Decoded, FetchError> {
    let bytes = &body.bytes[..];
    let content_type = content_type.to_ascii_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let may_be_html = is_html(&content_type) || media_type.is_empty();
    let declared =
        charset_parameter(&content_type).or_else(|| may_be_html.then(|| meta_charset(bytes))?);

    // A byte order mark overrides the decoder's encoding.
    let mut decoder = declared.unwrap_or(UTF_8).new_decoder();
    let capacity = decoder.max_utf8_buffer_length(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    // Short of the real end, half a character is held back instead of being called malformed.
    let (_, _, is_malformed) = decoder.decode_to_string(bytes, &mut text, !body.truncated);
    if is_binary(&text, media_type) {
        return Err(binary(media_type));
    }
    let name = decoder.encoding().name();
    let note = is_malformed.then(|| match declared {
        Some(_) => format!("Bytes that are not {name} are shown as U+FFFD"),
        None => {
            format!("No known charset is declared; bytes that are not {name} are shown as U+FFFD")
        }
    });
    let notes = Vec::from_iter(note);
    Ok(Decoded { text, notes })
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
        if !tag.self_closing
            && let Some(state) = naive_next_state(&tag.name)
        {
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

fn is_binary(text: &str, media_type: &str) -> bool {
    let (family, format) = media_type.split_once('/').unwrap_or_default();
    let text_formats = ["json", "xml", "html", "yaml", "script", "mpegurl"];
    let mut start = text.bytes().take(BINARY_PROBE);
    if text.starts_with("%PDF-") {
        true
    } else if family == "text" || text_formats.iter().any(|known| format.ends_with(known)) {
        start.any(|byte| byte == 0)
    } else if matches!(family, "image" | "audio" | "video" | "font") || format == "pdf" {
        !text.is_empty()
    } else {
        // Source code and logs are often served as `application/octet-stream`, so the bytes decide.
        start.any(|byte| matches!(byte, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F))
    }
}

fn binary(media_type: &str) -> FetchError {
    let message = match media_type {
        "" => "Response body is binary (no content type)".to_owned(),
        _ => format!(
            "Response body is binary (content type {})",
            quote(media_type)
        ),
    };
    FetchError::new(FetchErrorKind::NotText, message)
        .with_hint("Only text can be read. UTF-16 must be declared, and UTF-32 is not supported.")
}
