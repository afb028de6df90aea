//! Following a `$ref` within one schema.

use serde_json::Value;

pub(crate) struct Reference<'s> {
    pub(crate) schema: &'s Value,
    /// The target is inside a subschema with an `$id`.
    pub(crate) rebased: bool,
}

impl<'s> Reference<'s> {
    pub(crate) fn follow(root: &'s Value, uri: &str) -> Result<Self, String> {
        let (document, fragment) = uri.split_once('#').unwrap_or((uri, ""));
        let own_id = root["$id"].as_str().map(|id| id.trim_end_matches('#'));
        if !document.is_empty() && Some(document) != own_id {
            return Err(format!(
                "{uri:?} refers to another document; put its target under `$defs`"
            ));
        }
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Err(format!(
                "{uri:?} refers to an anchor; use a pointer such as \"#/$defs/name\""
            ));
        }
        let dangling = || format!("{uri:?} refers to nothing");
        let mut here = Self {
            schema: root,
            rebased: false,
        };
        for step in percent_decode(fragment)
            .ok_or_else(dangling)?
            .split('/')
            .skip(1)
        {
            here.schema = here
                .schema
                .pointer(&format!("/{step}"))
                .ok_or_else(dangling)?;
            here.rebased |= Self::rebases(here.schema);
        }
        Ok(here)
    }

    /// Whether references inside `subschema` start from it rather than from the root.
    pub(crate) fn rebases(subschema: &Value) -> bool {
        subschema["$id"]
            .as_str()
            .is_some_and(|id| !id.starts_with('#'))
    }
}

fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}
