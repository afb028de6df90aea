//! Reading the arguments as a whole, with the repairs that concern all of them at once.

use super::repair::Repairer;
use crate::RepairKind;
use crate::json::{Cursor, Document, Json, OwnedDocument, Shape, equal, split_first};
use crate::text::{quote, shorten};

/// Encodings and wrappers around one another.
pub(crate) const MAX_LAYERS: usize = 4;

/// What keeps the arguments from being read.
type Problem = String;

pub(super) fn read(
    tool: &str,
    text: &str,
    repairer: &mut Repairer<'_>,
) -> Result<OwnedDocument, Problem> {
    let mut document = read_text(text, repairer)?;
    let layers = if repairer.is_on { MAX_LAYERS } else { 0 };
    for _ in 0..layers {
        let outer = document.borrow_dependent().written();
        let (kind, inner) = match outer.value.shape() {
            Shape::Null => (RepairKind::EmptyArguments, "{}".to_owned()),
            Shape::String(text) if looks_encoded(text) => (RepairKind::ParsedJson, text.to_owned()),
            Shape::Object(2)
                if names(tool, outer.value) && !repairer.validator.is_valid(outer.value) =>
            {
                match outer.children().find(|(key, _)| *key == Some("arguments")) {
                    Some((_, arguments)) => (RepairKind::UnwrappedCall, arguments.to_text()),
                    None => break,
                }
            }
            _ => break,
        };
        drop(document);
        document = read_text(&inner, repairer)?;
        repairer.note(kind);
    }
    Ok(document)
}

fn looks_encoded(text: &str) -> bool {
    let text = text.trim();
    text.is_empty() || text == "null" || text.starts_with(['{', '"', '`'])
}

fn names(tool: &str, call: Cursor<'_>) -> bool {
    call.field("name").and_then(Json::text) == Some(tool)
}

fn read_text(text: &str, repairer: &mut Repairer<'_>) -> Result<OwnedDocument, Problem> {
    let limits = repairer.limits;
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
        text = "{}";
    }
    let scan = |text: &str| OwnedDocument::scan(text.to_owned(), limits.argument_depth);
    if let Some(document) = scan(text) {
        return Ok(document);
    }

    let (first, mut rest) = split_first(text, limits)?;
    let document = scan(first).ok_or("not valid JSON")?;
    let value = document.borrow_dependent().root();
    let is_repeated = !rest.is_empty();
    while !rest.is_empty() {
        if !(matches!(value.shape(), Shape::Object(_)) && rest.starts_with('{')) {
            let rest = quote(&shorten(rest, limits.echoed_chars));
            return Err(format!("not valid JSON: the value is followed by {rest}"));
        }
        let next;
        (next, rest) = split_first(rest, limits)?;
        if !Document::scan(next, limits.argument_depth)
            .is_some_and(|next| equal(next.root(), value))
        {
            return Err("several different JSON objects in a row; make one call for each".into());
        } else if !repairer.is_on {
            return Err("the same JSON object more than once; send it once".to_owned());
        }
    }
    if is_repeated {
        repairer.note(RepairKind::RepeatedObject);
    }
    Ok(document)
}

pub(crate) fn inside_fence(text: &str) -> Option<&str> {
    let fenced = text.trim().strip_prefix("```")?;
    // Without its closing fence the JSON is either whole, or found to be cut off.
    let fenced = fenced.trim_end_matches('`');
    let language = fenced
        .get(..4)
        .filter(|start| start.eq_ignore_ascii_case("json"));
    Some(&fenced[language.map_or(0, str::len)..])
}
