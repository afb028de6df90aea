//! Rewrites of the spellings that are valid 2020-12, but that some client or provider refuses.

use serde_json::{Value, json};

use super::keyword::{self, Role};
use super::marker::VALUE_DOCS;
use super::tag::constant;
use super::{Keywords, also_require, append_description, items, listed, rust_number_range};

/// For MCP clients: no boolean subschema, and no array without `items`.
pub(super) fn for_clients(schema: &mut Value) {
    rewrite(schema, &|_| {});
}

/// For model APIs: as for clients, and with no type array, union of constants or unknown keyword.
pub(super) fn for_models(schema: &mut Value) {
    rewrite(schema, &|keywords| {
        if keywords.get("enum") == Some(&json!([])) {
            keywords.shift_remove("enum");
            keywords.insert("not".into(), json!({}));
        }
        join_constants(keywords);
        describe_constants(keywords);
        keywords.retain(|name, _| name == "$defs" || keyword::role(name) != Role::Remark);
        split_type_array(keywords);
    });
}

fn rewrite(schema: &mut Value, more: &dyn Fn(&mut Keywords)) {
    let keywords = spell_out_boolean(schema);
    more(keywords);
    give_items(keywords);
    for (name, child) in keyword::subschemas_mut(keywords) {
        if !closes_object(name, child) {
            rewrite(child, more);
        }
    }
}

/// The one boolean subschema that every client expects.
pub(super) fn closes_object(keyword: &str, subschema: &Value) -> bool {
    matches!(keyword, "additionalProperties" | "unevaluatedProperties") && *subschema == false
}

pub(super) fn spell_out_boolean(schema: &mut Value) -> &mut Keywords {
    match schema {
        Value::Object(keywords) => keywords,
        other => {
            let is_never = *other == false;
            *other = if is_never {
                json!({"not": {}})
            } else {
                json!({})
            };
            spell_out_boolean(other)
        }
    }
}

/// A client that knows no `prefixItems` applies `items` to every item, so a tuple is closed by
/// its length instead.
pub(super) fn give_items(schema: &mut Keywords) {
    if schema.get("items") == Some(&Value::Bool(false)) {
        let length = listed(schema, "prefixItems").len();
        super::merge::merge_keyword(schema, "maxItems", &length.into());
        schema.insert("items".into(), json!({}));
    }
    let mut types = listed(schema, "type").iter().chain(schema.get("type"));
    if types.any(|name| name == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
}

/// `type: [a, b]` becomes an `anyOf`, each branch taking the keywords and values of its type.
pub(super) fn split_type_array(schema: &mut Keywords) {
    let Some(Value::Array(names)) = schema.get("type").cloned() else {
        return;
    };
    if let [name] = names.as_slice() {
        schema.insert("type".into(), name.clone());
        return;
    }
    let is_typed = |name: &str| matches!(keyword::role(name), Role::Of(_)) || name == "enum";
    let all = std::mem::take(schema).into_iter();
    let (typed, rest): (Keywords, _) = all.partition(|(name, _)| is_typed(name) || name == "type");
    let branch = |name: &str| {
        let mut own = typed.clone();
        own.retain(
            |keyword, value| match value.as_str().and_then(rust_number_range) {
                Some(_) if keyword == "format" => keyword::includes("number", name),
                _ => keyword::applies_to(keyword, name),
            },
        );
        own.insert("type".into(), name.into());
        if let Some(Value::Array(values)) = own.get_mut("enum") {
            values.retain(|value| keyword::includes(name, keyword::type_of(value)));
            if values.is_empty() {
                return None;
            }
        }
        own.retain(|keyword, _| name != "null" || keyword == "type");
        Some(Value::from(own))
    };
    let branches = names.iter().filter_map(Value::as_str).filter_map(branch);
    let branches: Vec<_> = branches.collect();
    *schema = rest;
    if branches.is_empty() {
        schema.insert("not".into(), json!({}));
    } else if schema.contains_key("anyOf") {
        also_require(schema, json!({"anyOf": branches}));
    } else {
        schema.shift_insert(0, "anyOf".into(), branches.into());
    }
}

/// Gathers the string constants of a union into one `enum`. [`describe_constants`] must follow.
pub(super) fn join_constants(schema: &mut Keywords) {
    for union in ["anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = schema.get_mut(union) else {
            continue;
        };
        let Some(position) = branches.iter().position(|one| strings_of(one).is_some()) else {
            continue;
        };
        let mut values = Vec::new();
        let mut docs = Vec::new();
        for branch in branches.extract_if(.., |branch| strings_of(branch).is_some()) {
            let doc = branch["description"].as_str().or(branch["title"].as_str());
            if let (Some(value), Some(doc)) = (constant(&branch), doc) {
                docs.push(describe_value(value, doc));
            }
            docs.extend(branch[VALUE_DOCS].as_str().map(str::to_owned));
            values.extend_from_slice(strings_of(&branch).unwrap_or_default());
        }
        let mut joined = json!({"type": "string", "enum": super::distinct(values)});
        if !docs.is_empty() {
            joined[VALUE_DOCS] = docs.join("\n").into();
        }
        branches.insert(position, joined);
        unwrap_lone_branch(schema, union);
    }
}

/// The strings that a branch allows, if it says nothing else that joining it would lose.
fn strings_of(branch: &Value) -> Option<&[Value]> {
    let values = constant(branch).map_or(items(&branch["enum"]), std::slice::from_ref);
    let mut rules = branch.as_object()?.iter();
    let is_plain = rules.all(|(name, value)| match name.as_str() {
        "type" => value == "string",
        "const" => branch.get("enum").is_none(),
        "description" => values.len() == 1,
        name => name == "enum" || keyword::is_annotation(name),
    });
    (is_plain && !values.is_empty() && values.iter().all(Value::is_string)).then_some(values)
}

pub(super) fn describe_constants(schema: &mut Keywords) {
    if let Some(Value::String(docs)) = schema.shift_remove(VALUE_DOCS) {
        append_description(schema, &docs);
    }
}

pub(super) fn describe_value(value: &Value, doc: &str) -> String {
    let words: Vec<_> = doc.split_whitespace().collect();
    format!("{value}: {}", words.join(" "))
}

/// Replaces a union of one branch by that branch, unless the two disagree on a constraint.
pub(super) fn unwrap_lone_branch(schema: &mut Keywords, union: &str) {
    let [Value::Object(branch)] = listed(schema, union) else {
        return;
    };
    let mut merged = branch.clone();
    for (name, value) in schema.iter().filter(|(name, _)| *name != union) {
        let replaced = merged.insert(name.clone(), value.clone());
        if replaced.is_some_and(|own| own != *value) && !keyword::is_annotation(name) {
            return;
        }
    }
    *schema = merged;
}
