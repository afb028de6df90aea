//! AWS's binary event stream, in which Bedrock sends `converse-stream`.
//!
//! A frame is its length, its headers' length, a checksum of those two, the headers, the payload
//! and a checksum of all that. Numbers are big-endian, and the checksums are CRC-32.

use serde_json::{Value, json};

use crate::provider::ReplyError;
use crate::provider::reply::parse_json;

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

/// The first frame as `{"<event type>": payload}`, and its length, if all of it is there.
pub(super) fn read_frame(bytes: &[u8]) -> Result<Option<(Value, usize)>, ReplyError> {
    let damaged = || ReplyError::malformed("a frame of the AWS event stream is damaged");
    let Some(prelude) = bytes.get(..PRELUDE) else {
        return Ok(None);
    };
    let (length, headers_length) = checked(prelude).ok_or_else(damaged)?.split_at(4);
    let Some(frame) = bytes.get(..number(length)) else {
        return Ok(None);
    };
    let (headers, payload) = checked(frame)
        .and_then(|frame| {
            frame
                .get(PRELUDE..)?
                .split_at_checked(number(headers_length))
        })
        .ok_or_else(damaged)?;
    let headers = text_headers(headers).ok_or_else(damaged)?;
    let header = |wanted| {
        headers
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, value)| *value)
    };
    let event = match header(":event-type").or(header(":exception-type")) {
        Some(name) => json!({name: parse_json(payload)?}),
        None => {
            json!({"error": {"code": header(":error-code"), "message": header(":error-message")}})
        }
    };
    Ok(Some((event, frame.len())))
}

/// The headers whose values are strings.
fn text_headers(mut bytes: &[u8]) -> Option<Vec<(&str, &str)>> {
    const STRING: u8 = 7;
    let mut headers = Vec::new();
    while let Some((name_length, rest)) = bytes.split_first() {
        let (name, rest) = rest.split_at_checked(usize::from(*name_length))?;
        let (kind, rest) = rest.split_first()?;
        let (value, rest) = match *kind {
            6 | STRING => {
                let (length, rest) = rest.split_at_checked(2)?;
                rest.split_at_checked(number(length))?
            }
            // True, false, four sizes of integer, the two above, a timestamp and a UUID.
            _ => {
                rest.split_at_checked(*[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(*kind))?)?
            }
        };
        if *kind == STRING {
            headers.push((str::from_utf8(name).ok()?, str::from_utf8(value).ok()?));
        }
        bytes = rest;
    }
    Some(headers)
}

fn number(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// The bytes before a trailing checksum, if it is right.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM>()?;
    let crc = content.iter().fold(u32::MAX, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte), |crc, _| {
            (crc >> 1) ^ (0xEDB8_8320 * (crc & 1))
        })
    });
    (!crc == u32::from_be_bytes(*checksum)).then_some(content)
}
