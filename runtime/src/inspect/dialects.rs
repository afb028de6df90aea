//! A tool's definition in each dialect, and what the dialect could not carry.

use serde::Serialize;
use serde_json::Value;

use crate::schema::{constraints, places};
use crate::text::shorten;
use crate::{Provider, Registry, Tool};

const MAX_DROPPED: usize = 200;
const MAX_VALUE_CHARS: usize = 80;

#[derive(Default, Serialize)]
pub(super) struct Definition {
    dialect: String,
    /// Pretty-printed.
    text: String,
    /// As it is sent.
    bytes: usize,
    /// Why the provider would refuse it.
    error: Option<String>,
    /// Why a strict dialect sends it with `strict` off.
    not_strict: Option<String>,
    dropped: Vec<Dropped>,
}

/// A keyword that is still enforced, but that the dialect's schema does not have.
#[derive(Serialize)]
struct Dropped {
    path: String,
    keyword: String,
    value: String,
}

pub(super) fn definitions(registry: &Registry, tool: &Tool) -> Vec<Definition> {
    let define = |provider: &Provider| {
        let failed = |error| Definition {
            error: Some(error),
            ..Definition::default()
        };
        Definition {
            dialect: provider.to_string(),
            ..definition(registry, tool, *provider).unwrap_or_else(failed)
        }
    };
    Provider::ALL.iter().map(define).collect()
}

fn definition(registry: &Registry, tool: &Tool, provider: Provider) -> Result<Definition, String> {
    let sent = registry.definitions_of(&[tool], provider);
    let sent = sent
        .map_err(|error| error.to_string())?
        .pop()
        .unwrap_or_default();
    let schema = tool
        .schema_for(provider)
        .map_err(|error| error.to_string())?;
    let (text, bytes) = match sent {
        Value::String(text) => (text.clone(), text.len()),
        json => (format!("{json:#}"), json.to_string().len()),
    };
    Ok(Definition {
        text,
        bytes,
        not_strict: registry.why_not_strict(tool, provider),
        dropped: dropped(tool.input().portable(), &schema),
        ..Definition::default()
    })
}

fn dropped(whole: &Value, sent: &Value) -> Vec<Dropped> {
    let sent = places(sent);
    let mut dropped: Vec<Dropped> = Vec::new();
    for (path, schemas) in places(whole) {
        let kept = sent.get(&path).map_or(&[][..], Vec::as_slice);
        for (keyword, value) in schemas.into_iter().flat_map(constraints) {
            // Most dialects write a constant as an enum of one value.
            let has = |schema: &&Value| {
                schema.get(keyword).is_some()
                    || (keyword == "const" && schema.get("enum").is_some())
            };
            let one = Dropped {
                path: path.to_string(),
                keyword: keyword.to_owned(),
                value: shorten(&value.to_string(), MAX_VALUE_CHARS).into_owned(),
            };
            let is_listed = dropped
                .iter()
                .any(|it| it.path == one.path && it.keyword == keyword);
            if !kept.iter().any(has) && !is_listed && dropped.len() < MAX_DROPPED {
                dropped.push(one);
            }
        }
    }
    dropped
}
