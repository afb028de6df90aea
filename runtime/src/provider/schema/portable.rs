//! Draft 2020-12 without the spellings that are legal but break some client.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::walk::{self, Object};
use crate::schema::{Reference, plain_root};

/// The schema with a plain object at its root, all references pointing into `$defs`, and no
/// boolean subschema, type array, array without `items`, draft-07 spelling or unknown keyword.
pub(in crate::provider) fn portable(schema: &Value) -> Value {
    let mut references = References::new(schema);
    let mut root = plain_root(schema).into_owned();
    references.rewrite(&mut root);
    let mut definitions = Object::new();
    while let Some((name, target)) = references.pending.pop() {
        let mut definition = target.clone();
        references.rewrite(&mut definition);
        definitions.insert(name, definition);
    }
    if let Some(root) = root.as_object_mut() {
        spell_out_root(root);
        if !definitions.is_empty() {
            root.insert("$defs".into(), definitions.into());
        }
    }
    root
}

/// The schema as its author wrote it, but for the boolean subschemas that MCP clients refuse.
pub(in crate::provider) fn without_booleans(schema: &Value) -> Value {
    fn rewrite(schema: &mut Value) {
        for_each_subschema(spell_out_boolean(schema), rewrite);
    }
    let mut schema = schema.clone();
    rewrite(&mut schema);
    schema
}

fn spell_out_root(root: &mut Object) {
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
}

fn spell_out_boolean(schema: &mut Value) -> &mut Object {
    match schema {
        Value::Object(object) => object,
        other => {
            let never = *other == false;
            *other = if never { json!({"not": {}}) } else { json!({}) };
            spell_out_boolean(other)
        }
    }
}

/// Visits the subschemas, but not the `false` that closes an object: every client expects that.
fn for_each_subschema(schema: &mut Object, mut visit: impl FnMut(&mut Value)) {
    walk::for_each_child_mut(schema, |keyword, child| {
        let closes = matches!(keyword, "additionalProperties" | "unevaluatedProperties");
        if !(closes && *child == false) {
            visit(child);
        }
    });
}

/// Gives each referenced part of a document a name under `$defs`.
struct References<'a> {
    document: &'a Value,
    names: HashMap<String, String>,
    taken: HashSet<String>,
    pending: Vec<(String, &'a Value)>,
}

impl<'a> References<'a> {
    fn new(document: &'a Value) -> Self {
        Self {
            document,
            names: HashMap::new(),
            taken: HashSet::new(),
            pending: Vec::new(),
        }
    }

    fn rewrite(&mut self, schema: &mut Value) {
        let schema = spell_out_boolean(schema);
        upgrade_draft_7(schema);
        schema.retain(|keyword, _| walk::is_exported(keyword));
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
            match self.name(reference) {
                Some(name) => schema.insert("$ref".into(), format!("#/$defs/{name}").into()),
                None => schema.shift_remove("$ref"),
            };
        }
        close_tuple(schema);
        join_constants(schema);
        split_type_array(schema);
        if schema.get("type").is_some_and(|name| name == "array") {
            schema.entry("items").or_insert_with(|| json!({}));
        }
        for_each_subschema(schema, |child| self.rewrite(child));
    }

    fn name(&mut self, reference: &str) -> Option<String> {
        if let Some(name) = self.names.get(reference) {
            return Some(name.clone());
        }
        let target = Reference::follow(self.document, reference).ok()?.schema;
        let last_step = reference.rsplit(['/', '#']).next().unwrap_or_default();
        let mut name = last_step.replace("%20", "_");
        name.retain(|c| c.is_ascii_alphanumeric() || c == '_');
        if name.is_empty() {
            name.push_str("Root");
        }
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", self.taken.len());
        }
        self.names.insert(reference.to_owned(), name.clone());
        self.pending.push((name.clone(), target));
        Some(name)
    }
}

fn upgrade_draft_7(schema: &mut Object) {
    if schema.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            if let Some(value) = schema.shift_remove(old) {
                schema.insert(new.into(), value);
            }
        }
    }
    if let Some(Value::Object(dependencies)) = schema.shift_remove("dependencies") {
        let (required, schemas): (Object, Object) =
            dependencies.into_iter().partition(|(_, on)| on.is_array());
        for (keyword, part) in [
            ("dependentRequired", required),
            ("dependentSchemas", schemas),
        ] {
            if !part.is_empty() {
                schema.insert(keyword.into(), part.into());
            }
        }
    }
}

/// `items: false` becomes the `maxItems` that it amounts to.
fn close_tuple(schema: &mut Object) {
    if schema.get("items").is_some_and(|items| *items == false) {
        let prefix = schema.get("prefixItems").and_then(Value::as_array);
        let length = prefix.map_or(0, Vec::len) as u64;
        let stated = schema.get("maxItems").and_then(Value::as_u64);
        schema.insert(
            "maxItems".into(),
            stated.unwrap_or(length).min(length).into(),
        );
        schema.shift_remove("items");
    }
}

/// A union of string constants becomes one `enum`, with the branches' docs in its description.
fn join_constants(schema: &mut Object) {
    let keyword = if schema.contains_key("oneOf") {
        "oneOf"
    } else {
        "anyOf"
    };
    let Some(Value::Array(branches)) = schema.get(keyword) else {
        return;
    };
    let constants: Option<Vec<_>> = branches.iter().map(string_constant).collect();
    let Some(constants) = constants.filter(|_| !schema.contains_key("enum")) else {
        return;
    };
    let own = schema.get("description").and_then(Value::as_str);
    let documented =
        (constants.iter()).filter_map(|(value, doc)| Some(format!("- {value}: {}", (*doc)?)));
    let lines: Vec<String> = own
        .map(String::from)
        .into_iter()
        .chain(documented)
        .collect();
    let values: Value = constants.iter().map(|(value, _)| *value).collect();
    schema.shift_remove(keyword);
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), values);
    if !lines.is_empty() {
        schema.insert("description".into(), lines.join("\n").into());
    }
}

fn string_constant(branch: &Value) -> Option<(&str, Option<&str>)> {
    let plain = |key: &String| key == "const" || key == "type" || walk::is_annotation(key);
    let doc = branch["description"].as_str().or(branch["title"].as_str());
    let value = branch["const"].as_str()?;
    branch
        .as_object()?
        .keys()
        .all(plain)
        .then_some((value, doc))
}

/// `type: [a, b]` becomes an `anyOf`, each branch taking the keywords that speak of its type.
fn split_type_array(schema: &mut Object) {
    let Some(Value::Array(names)) = schema.get("type").cloned() else {
        return;
    };
    if let [name] = names.as_slice() {
        schema.insert("type".into(), name.clone());
        return;
    }
    let branch = |name: &str| {
        let own = (schema.iter())
            .filter(|(keyword, _)| walk::subject(keyword).is_some_and(|s| walk::includes(s, name)))
            .map(|(keyword, value)| (keyword.clone(), value.clone()));
        Value::Object(
            [("type".into(), name.into())]
                .into_iter()
                .chain(own)
                .collect(),
        )
    };
    let branches: Value = names.iter().filter_map(Value::as_str).map(branch).collect();
    schema.retain(|keyword, _| keyword != "type" && walk::subject(keyword).is_none());
    if !schema.contains_key("anyOf") {
        schema.insert("anyOf".into(), branches);
    } else if let Value::Array(all) = schema.entry("allOf").or_insert_with(|| json!([])) {
        all.push(json!({"anyOf": branches}));
    }
}
