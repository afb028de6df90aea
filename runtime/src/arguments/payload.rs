//! Reading the arguments as a whole, with the repairs that concern all of them at once.

use serde_json::{Map, Value};

use super::Sent;
use crate::json::{Document, Oversize, equal, parse_first, too_big};
use crate::repair::{RepairKind, Repairer};
use crate::text::{quote, shorten};

/// Encodings and wrappers around one another.
const MOST_LAYERS: usize = 4;

/// What keeps the arguments from being read.
type Problem = String;

pub(super) fn read(
    tool: &str,
    sent: Sent<'_>,
    repairer: &mut Repairer<'_>,
) -> Result<Value, Problem> {
    let limits = repairer.limits;
    let mut value = match sent {
        Sent::Text(text) if text.len() > limits.argument_bytes => {
            return Err(too_big(Oversize::Bytes, limits));
        }
        Sent::Text(text) => read_text(text, repairer)?,
        Sent::Value(value) => {
            Document::from_value(value, limits).map_err(|oversize| too_big(oversize, limits))?;
            value.clone()
        }
    };
    let layers = if repairer.is_on { MOST_LAYERS } else { 0 };
    for _ in 0..layers {
        let kind;
        (kind, value) = match &value {
            Value::Null => (RepairKind::EmptyArguments, Map::new().into()),
            Value::String(text) if looks_encoded(text) => {
                (RepairKind::ParsedJson, read_text(text, repairer)?)
            }
            Value::Object(call)
                if is_call_of(tool, call) && !repairer.validator.is_valid(&value) =>
            {
                (RepairKind::UnwrappedCall, value["arguments"].take())
            }
            _ => break,
        };
        repairer.note(kind);
    }
    Ok(value)
}

fn looks_encoded(text: &str) -> bool {
    let text = text.trim();
    text.is_empty() || text == "null" || text.starts_with(['{', '"', '`'])
}

fn is_call_of(tool: &str, call: &Map<String, Value>) -> bool {
    call.len() == 2
        && call.contains_key("arguments")
        && call.get("name").is_some_and(|name| name == tool)
}

fn read_text(text: &str, repairer: &mut Repairer<'_>) -> Result<Value, Problem> {
    let mut text = text.trim_start_matches('\u{feff}');
    if repairer.is_on
        && let Some(fenced) = inside_fence(text)
    {
        repairer.note(RepairKind::CodeFence);
        text = fenced;
    }
    if text.trim().is_empty() {
        if !repairer.is_on {
            return Err("empty; send a JSON object, or {} for no arguments".to_owned());
        }
        repairer.note(RepairKind::EmptyArguments);
        return Ok(Map::new().into());
    }

    let (value, mut rest) = parse_first(text, repairer.limits)?;
    repairer.spellings.learn(text);
    let is_repeated = !rest.is_empty();
    while !rest.is_empty() {
        if !(value.is_object() && rest.starts_with('{')) {
            let rest = quote(&shorten(rest, repairer.limits.echoed_chars));
            return Err(format!("not valid JSON: the value is followed by {rest}"));
        }
        let next;
        (next, rest) = parse_first(rest, repairer.limits)?;
        if !equal(&next, &value) {
            return Err(
                "several different JSON objects in a row; make one call for each".to_owned(),
            );
        } else if !repairer.is_on {
            return Err("the same JSON object more than once; send it once".to_owned());
        }
    }
    if is_repeated {
        repairer.note(RepairKind::RepeatedObject);
    }
    Ok(value)
}

fn inside_fence(text: &str) -> Option<&str> {
    let fenced = text.trim().strip_prefix("```")?;
    // Without its closing fence the JSON is either whole, or found to be cut off.
    let fenced = fenced.trim_end_matches('`');
    let language = fenced
        .get(..4)
        .filter(|start| start.eq_ignore_ascii_case("json"));
    Some(&fenced[language.map_or(0, str::len)..])
}
