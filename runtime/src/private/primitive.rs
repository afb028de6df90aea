//! What the code of `#[resource]` and `#[prompt]` refers to. Return values are told apart as a tool's are.

use std::marker::PhantomData;
use std::ops::Deref;

use serde::Serialize;

use super::returned::{Returnable, Verbatim, chain};
use super::{Outcome, Spec};
use crate::Output;
use crate::mcp::{Contents, Message, Prompt, Resource, UNKNOWN_BYTES};
pub use crate::mcp::{PromptRegistration, ResourceRegistration};

pub fn function_resource(spec: &'static Spec, uri: &str) -> Resource {
    Resource::declared(spec, uri)
}

pub fn function_prompt(spec: &'static Spec) -> Prompt {
    Prompt::declared(spec)
}

pub fn not_found() -> Outcome {
    Err(crate::mcp::Rejection::NotFound.into())
}

chain!(Found -> AlwaysFound);
chain!(Read -> ReadAsText -> ReadAsJson);

impl<T> Found<Option<T>> {
    pub fn found(&self, value: Option<T>) -> Option<T> {
        value
    }
}

impl<T> AlwaysFound<T> {
    pub fn found(&self, value: T) -> Option<T> {
        Some(value)
    }
}

/// Sent as bytes, where serde would write a list of numbers.
pub trait Raw {
    fn into_contents(self) -> Contents;
}

impl Raw for Contents {
    fn into_contents(self) -> Contents {
        self
    }
}

macro_rules! raw {
    ($($bytes:ty $(where $len:ident)?),*) => {$(
        impl$(<const $len: usize>)? Raw for $bytes {
            fn into_contents(self) -> Contents {
                Contents::bytes(UNKNOWN_BYTES, &self[..])
            }
        }
    )*};
}

raw!(Vec<u8>, &[u8], &[u8; N] where N, Box<[u8]>, std::sync::Arc<[u8]>, std::borrow::Cow<'_, [u8]>, bytes::Bytes);

impl<T: Raw> Read<T> {
    pub fn output(&self, value: T) -> Outcome {
        Ok(value.into_contents().into())
    }
}

impl<T: Verbatim> ReadAsText<T> {
    pub fn output(&self, value: T) -> Outcome {
        Ok(value.into_output())
    }
}

#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    label = "a client has no way to read this",
    note = "add `#[derive(serde::Serialize)]` to your type, or return text, a `Vec<u8>` or `mcp::Contents`"
)]
pub trait Readable {
    fn to_json(&self) -> Outcome;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Readable for T {
    fn to_json(&self) -> Outcome {
        self.to_output()
    }
}

impl<T> ReadAsJson<T> {
    pub fn output(&self, value: T) -> Outcome
    where
        T: Readable,
    {
        value.to_json()
    }
}

#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    label = "this is no message",
    note = "return text, a `toolwright::Output`, an `mcp::Message` or a `Vec` of those messages"
)]
pub trait Messages: Sized {
    fn into_messages(self) -> Output;
}

macro_rules! messages {
    ($($returned:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Messages for $returned {
            fn into_messages(self) -> Output {
                self.into()
            }
        }
    )*};
}

messages!(
    String,
    &str,
    std::borrow::Cow<'_, str>,
    Output,
    Message,
    Vec<Message>
);

pub fn messages(returned: impl Messages) -> Outcome {
    Ok(returned.into_messages())
}
