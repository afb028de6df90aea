//! The check that both stream targets make.

use serde_json::{Value, json};
use toolwright::{Conversation, Provider};

/// A body must give the same outcome in pieces of `size + 1` bytes as in one push.
pub fn check(provider: Provider, body: &[u8], size: u8) {
    assert_eq!(
        outcome(provider, body.chunks(usize::from(size) + 1)),
        outcome(provider, [body]),
    );
}

fn outcome<'a>(provider: Provider, pieces: impl IntoIterator<Item = &'a [u8]>) -> Value {
    let mut conversation = Conversation::new(provider);
    let mut stream = conversation.stream_reply();
    for piece in pieces {
        // `finish` gives the same error.
        let _ = stream.push_bytes(piece);
    }
    match stream.finish() {
        Ok(reply) => {
            let calls = reply.calls().iter();
            let calls = calls.map(|call| [call.id(), call.name(), call.arguments()]);
            json!([reply.text(), Vec::from_iter(calls), conversation.messages()])
        }
        Err(error) => {
            assert!(conversation.messages().is_empty());
            json!([error.to_string(), error.partial_text()])
        }
    }
}
