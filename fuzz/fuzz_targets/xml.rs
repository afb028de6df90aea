//! The first four bytes of an input give the sizes of a stream's pieces, and the rest is a model's
//! text. Read whole or in pieces, it must give the same prose and the same calls.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use toolwright::provider::{Reply, ReplyError, ReplyErrorKind};
use toolwright::{Conversation, Provider};

fuzz_target!(|input: &[u8]| {
    if let Some((sizes, text)) = input.split_first_chunk::<4>()
        && let Ok(text) = str::from_utf8(text)
    {
        let sizes = sizes.map(|size| usize::from(size) + 1);
        let expected = summary(whole(text));
        assert_eq!(summary(streamed_as_text(&split(text, sizes))), expected);
        // Fewer pieces, since an event for each character would take most of the fuzzer's time.
        let pieces = split(text, sizes.map(|size| size + text.len() / 4));
        assert_eq!(summary(streamed_as_bytes(&pieces, sizes[0])), expected);
        check_escaping(text);
        // A bare string may be a response's body, so only a panic is wrong here.
        let _ = Conversation::new(Provider::Xml).push_reply(text);
    }
});

/// At least one piece, each ending on a character's boundary.
fn split(mut text: &str, sizes: [usize; 4]) -> Vec<&str> {
    let mut pieces = Vec::new();
    for size in sizes.into_iter().cycle() {
        let (piece, rest) = text.split_at(text.ceil_char_boundary(size));
        pieces.push(piece);
        text = rest;
        if text.is_empty() {
            break;
        }
    }
    pieces
}

fn summary(reply: Result<Reply, ReplyError>) -> Result<Vec<String>, ReplyErrorKind> {
    let reply = reply.map_err(|error| error.kind())?;
    let mut parts = vec![reply.text().to_owned()];
    for call in reply.calls() {
        parts.extend([call.id(), call.name(), call.arguments()].map(str::to_owned));
    }
    Ok(parts)
}

fn whole(text: &str) -> Result<Reply, ReplyError> {
    Conversation::new(Provider::Xml).push_reply(&json!({"role": "assistant", "content": text}))
}

fn streamed_as_text(pieces: &[&str]) -> Result<Reply, ReplyError> {
    let mut conversation = Conversation::new(Provider::Xml);
    let mut stream = conversation.stream_reply();
    for piece in pieces {
        stream.push_event(piece)?;
    }
    stream.finish()
}

/// As Chat Completions chunks in server-sent events, which are cut again at any byte.
fn streamed_as_bytes(pieces: &[&str], size: usize) -> Result<Reply, ReplyError> {
    let mut body = String::new();
    for piece in pieces {
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": piece}}]});
        body += &format!("data: {chunk}\n\n");
    }
    let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
    body += &format!("data: {last}\n\ndata: [DONE]\n\n");

    let mut conversation = Conversation::new(Provider::Xml);
    let mut stream = conversation.stream_reply();
    for bytes in body.as_bytes().chunks(size) {
        stream.push_bytes(bytes)?;
    }
    stream.finish()
}

/// Any text that is escaped as the prompt asks arrives as it was, and never as a further call.
fn check_escaping(text: &str) {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    // The reader drops one line end on each side. A bare LF would join a CR that ends the text.
    let reply = format!("<function=f><parameter=p>\r\n{escaped}\r\n</parameter></function>");
    let reply = whole(&reply).unwrap();
    let [call] = reply.calls() else {
        panic!("not one call: {reply:?}");
    };
    let arguments: Value = serde_json::from_str(call.arguments()).unwrap();
    assert_eq!(arguments, json!({"p": text}));
}
