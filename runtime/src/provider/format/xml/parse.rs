//! Finds the calls in a model's text, in one pass.

use serde_json::{Map, Value};

use super::entities::decode;
use crate::arguments::unreadable_call;
use crate::provider::ToolCall;
use crate::provider::conversation::MAX_CALLS;

/// Longest that a tag may be, in bytes. What runs on for longer is prose.
const MAX_TAG: usize = 256;

const UNCLOSED: &str = "was cut off before its closing tag; send the whole call again";
const STRAY_TEXT: &str =
    "has text outside its parameters; put each value in <parameter=NAME>...</parameter>";
const UNCLEAR_VALUE: &str = "has a parameter whose end is unclear; close each one with </parameter>, \
                             and write &lt; for the < of any such tag inside a value";
const AFTER_UNCLEAR_VALUE: &str =
    "follows a parameter whose end is unclear; send it again if you meant it as a call";

#[derive(Clone, Copy, PartialEq)]
enum Tag<'a> {
    Call(&'a str),
    CallEnd,
    Parameter(&'a str),
    ParameterEnd,
    /// `<function_calls>` or its end.
    Wrapper,
}

/// The prose around the calls, and the calls. A call that cannot be read has the reason in place of
/// its arguments.
pub(super) fn parse(text: &str) -> (String, Vec<ToolCall>) {
    let mut parser = Parser {
        rest: text,
        lost_track: false,
    };
    let mut prose = String::new();
    let mut calls = Vec::new();
    while calls.len() <= MAX_CALLS {
        let (before, tag) = parser.until(|tag| matches!(tag, Tag::Call(_) | Tag::Wrapper));
        prose.push_str(before);
        match tag {
            Some(Tag::Call(name)) => calls.push(parser.call(name)),
            Some(_) => {}
            None => break,
        }
    }
    (
        if calls.is_empty() { text } else { prose.trim() }.into(),
        calls,
    )
}

struct Parser<'a> {
    rest: &'a str,
    /// Set once it is unclear where a value ends. What looks like a call after that may be text
    /// that the model was quoting, so it must not run.
    lost_track: bool,
}

impl<'a> Parser<'a> {
    /// Moves past the next wanted tag, and returns it with the text before it.
    fn until(&mut self, wanted: impl Fn(Tag<'_>) -> bool) -> (&'a str, Option<Tag<'a>>) {
        let text = self.rest;
        let found = text.match_indices('<').find_map(|(at, _)| {
            let (tag, length) = read_tag(&text[at..]).filter(|(tag, _)| wanted(*tag))?;
            Some((at, Some(tag), at + length))
        });
        let (start, tag, end) = found.unwrap_or((text.len(), None, text.len()));
        self.rest = &text[end..];
        (&text[..start], tag)
    }

    fn call(&mut self, name: &str) -> ToolCall {
        let mut arguments = Map::new();
        let mut fault = self.lost_track.then(|| AFTER_UNCLEAR_VALUE.to_owned());
        loop {
            let start = self.rest;
            let (between, tag) = self.until(|_| true);
            let mut problem = (!between.trim().is_empty()).then(|| STRAY_TEXT.to_owned());
            match tag {
                Some(Tag::Parameter(parameter)) => match self.value() {
                    Some(_) if arguments.contains_key(parameter) => {
                        problem = Some(format!("gives the parameter '{parameter}' more than once"));
                    }
                    Some(value) => {
                        arguments.insert(parameter.into(), value);
                    }
                    None => problem = Some(UNCLEAR_VALUE.into()),
                },
                Some(Tag::ParameterEnd) => {
                    self.lost_track = true;
                    problem = Some(UNCLEAR_VALUE.into());
                }
                Some(Tag::CallEnd) => {
                    fault = fault.or(problem);
                    break;
                }
                Some(Tag::Call(_) | Tag::Wrapper) | None => {
                    self.rest = &start[between.len()..];
                    fault = Some(UNCLOSED.into());
                    break;
                }
            }
            fault = fault.or(problem);
        }
        match fault {
            Some(fault) => ToolCall::new("", name, unreadable_call(&fault)),
            None => ToolCall::new("", name, Value::Object(arguments)),
        }
    }

    /// The value up to its closing tag. Another parameter's start inside it means that the model
    /// either left the tag out or is quoting one.
    fn value(&mut self) -> Option<Value> {
        let (raw, tag) = self.until(|tag| matches!(tag, Tag::Parameter(_) | Tag::ParameterEnd));
        if tag != Some(Tag::ParameterEnd) {
            self.lost_track = true;
            self.until(|tag| tag == Tag::ParameterEnd);
            return None;
        }
        let raw = raw
            .strip_prefix("\r\n")
            .or_else(|| raw.strip_prefix('\n'))
            .unwrap_or(raw);
        let raw = raw
            .strip_suffix("\r\n")
            .or_else(|| raw.strip_suffix('\n'))
            .unwrap_or(raw);
        // The word alone could be text that is meant as it is.
        Some(match raw.trim() {
            "<null/>" | "<null />" => Value::Null,
            _ => decode(raw).into(),
        })
    }
}

/// The tag at the start of `text`, and its length. The end of the text may cut a call's tag.
fn read_tag(text: &str) -> Option<(Tag<'_>, usize)> {
    let end = text
        .bytes()
        .take(MAX_TAG)
        .skip(1)
        .position(|byte| byte == b'>' || byte == b'<');
    let (inside, length) = match end.map(|end| end + 1) {
        Some(end) if text.as_bytes()[end] == b'>' => (&text[1..end], end + 1),
        None if text.len() < MAX_TAG => {
            return Some((
                Tag::Call(named(&text[1..], &["function", "invoke"])?),
                text.len(),
            ));
        }
        _ => return None,
    };
    let tag = match inside.trim_end() {
        "/function" | "/invoke" => Tag::CallEnd,
        "/parameter" => Tag::ParameterEnd,
        "function_calls" | "/function_calls" => Tag::Wrapper,
        _ => named(inside, &["function", "invoke"])
            .map(Tag::Call)
            .or_else(|| named(inside, &["parameter"]).map(Tag::Parameter))?,
    };
    Some((tag, length))
}

/// The name in `element=NAME` or `element name="NAME"`, with either quote or none.
fn named<'a>(inside: &'a str, elements: &[&str]) -> Option<&'a str> {
    let rest = elements
        .iter()
        .find_map(|element| inside.strip_prefix(element))?;
    let attribute = rest
        .strip_prefix(char::is_whitespace)
        .and_then(|rest| rest.trim_start().strip_prefix("name"));
    let value = attribute
        .unwrap_or(rest)
        .trim_start()
        .strip_prefix('=')?
        .trim();
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next(),
        _ => Some(value),
    }
}
