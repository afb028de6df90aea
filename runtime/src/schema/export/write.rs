//! Writes a portable schema under one dialect's [`Rules`].

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::simplify::{MAX_DEPTH, is_never, simplify, union, used_with};
use super::{AnyValue, Objects, Recursion, Rules};
use crate::schema::reference::{inlined, reachable, to_definition};
use crate::schema::{Keywords, definition_name, entries, items, weight};

/// How often a recursive type is written inside itself where there are no references.
const UNROLLED_LEVELS: usize = 3;
/// Unrolling multiplies, and a model has to read it all, so it stops once a schema is this big.
const MAX_UNROLLED_NODES: usize = 500;
/// The same for other references, which can multiply too.
const MAX_INLINED_NODES: usize = 5000;
/// The same for everything: a tuple's elements are written twice, at each level.
const MAX_NODES: usize = 100_000;
/// How many branches of a union repeat the description that may not stand beside it.
const MAX_DESCRIBED_BRANCHES: usize = 16;
/// Every array needs `items`, so the nesting of arrays of any value has to end somewhere.
const ANY_VALUE_LEVELS: usize = 2;

/// The keywords that give a simplified schema its shape. The writer has code for each.
const STRUCTURE: [&str; 8] = [
    "type",
    "$ref",
    "anyOf",
    "prefixItems",
    "items",
    "properties",
    "required",
    "additionalProperties",
];

/// The schema, and the first thing in it that a strict dialect cannot express.
pub(super) fn write(portable: &Value, rules: &Rules) -> (Value, Option<String>) {
    let (root, definitions) = simplify(portable);
    let mut writer = Writer {
        definitions: &definitions,
        quoted_definitions: &portable["$defs"],
        rules,
        path: String::new(),
        inside: Vec::new(),
        recursive: BTreeMap::new(),
        referenced: BTreeSet::new(),
        obstacle: None,
        nodes: 0,
        depth: 0,
        is_in_note: false,
    };
    let mut root = writer.node(&root);
    let mut written = Keywords::new();
    while let Some(name) = writer.referenced.pop_first() {
        if !written.contains_key(&name) {
            writer.path.clone_from(&name);
            writer.inside = vec![name.clone()];
            let definition = writer.node(&definitions[&name]);
            written.insert(name, definition);
        }
    }
    if !written.is_empty() {
        root["$defs"] = written.into();
    }
    (root, writer.obstacle)
}

struct Writer<'a> {
    definitions: &'a Value,
    /// Not simplified, for the keywords that are quoted in a description.
    quoted_definitions: &'a Value,
    rules: &'a Rules,
    /// Where the writer is, as `order.items[].price`.
    path: String,
    /// The definitions that the writer is in, outermost first.
    inside: Vec<String>,
    recursive: BTreeMap<String, bool>,
    referenced: BTreeSet<String>,
    obstacle: Option<String>,
    nodes: usize,
    depth: usize,
    /// A note inside a note would double its escapes at each level.
    is_in_note: bool,
}

/// A schema being written, with the notes that go into its description.
struct Draft {
    schema: Value,
    notes: Vec<String>,
}

impl Draft {
    fn of(schema: Value) -> Self {
        let notes = Vec::new();
        Self { schema, notes }
    }
}

impl Writer<'_> {
    fn node(&mut self, schema: &Value) -> Value {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return self.any_value().schema;
        }
        self.depth += 1;
        let own = entries(schema).filter(|(name, _)| !STRUCTURE.contains(&name.as_str()));
        let own: Keywords = own.map(|(k, value)| (k.clone(), value.clone())).collect();
        let branches = items(&schema["anyOf"]);
        let is_null = |branch: &Value| branch["type"] == "null";
        let mut written = if let Some(name) = definition_name(schema) {
            self.reference(name, &own)
        } else if self.rules.is_openapi && branches.iter().any(is_null) {
            let rest = branches.iter().filter(|branch| !is_null(branch)).cloned();
            let mut written = self.node(&used_with(union(rest), &own));
            written["nullable"] = true.into();
            written
        } else {
            let draft = match schema["type"].as_str() {
                Some("array") => self.array(schema),
                Some("object") => self.object(schema),
                Some(name) => Draft::of(self.typed(name)),
                None if branches.is_empty() => self.any_value(),
                None => Draft::of(json!({"anyOf": self.nodes_at("", branches)})),
            };
            self.finish(draft, &own)
        };
        if self.rules.is_openapi {
            isolate_union(&mut written);
        }
        self.depth -= 1;
        written
    }

    fn at<T>(&mut self, step: &str, write: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        self.path.push_str(step);
        let written = write(self);
        self.path.truncate(length);
        written
    }

    fn nodes_at(&mut self, step: &str, schemas: &[Value]) -> Vec<Value> {
        self.at(step, |writer| {
            schemas.iter().map(|one| writer.node(one)).collect()
        })
    }

    fn refuse(&mut self, reason: &str) {
        let reason = match self.path.trim_start_matches('.') {
            "" => "it takes parameters of any name".to_owned(),
            path => format!("`{path}` {reason}"),
        };
        self.obstacle.get_or_insert(reason);
    }

    fn typed(&self, name: &str) -> Value {
        if self.rules.is_openapi {
            json!({"type": name.to_uppercase()})
        } else {
            json!({"type": name})
        }
    }

    /// Adds the keywords that the dialect carries, and puts the rest in the description.
    fn finish(
        &mut self,
        Draft {
            mut schema,
            mut notes,
        }: Draft,
        keywords: &Keywords,
    ) -> Value {
        // These would have to be repeated in branches that they do not fit.
        let is_bare_union = self.rules.is_openapi && schema.get("anyOf").is_some();
        for (name, value) in keywords {
            if (self.rules.carries)(name, value) && !is_bare_union {
                schema[name] = value.clone();
            } else if !matches!(name.as_str(), "description" | "title") {
                let mut quoted = json!({name: value});
                if self.nodes < MAX_INLINED_NODES {
                    quoted = inlined(quoted, self.quoted_definitions);
                    self.nodes += weight(&quoted);
                }
                notes.push(match &quoted[name] {
                    // A pattern is easier to read without JSON's second layer of escapes.
                    Value::String(text) if name != "default" => format!("{name}: {text}"),
                    value => format!("{name}: {value}"),
                });
            }
        }
        let description = keywords.get("description").and_then(Value::as_str);
        schema["description"] = match (description, notes.join(", ")) {
            (None, notes) if notes.is_empty() => return schema,
            (None, notes) => notes.into(),
            (Some(text), notes) if notes.is_empty() => text.into(),
            (Some(text), notes) => format!("{text} ({notes})").into(),
        };
        schema
    }

    fn any_value(&mut self) -> Draft {
        let mut draft = Draft::of(json!({}));
        match self.rules.any_value {
            AnyValue::Refused => self.refuse("takes any JSON value"),
            AnyValue::Untyped => draft.notes.push("any JSON value".into()),
            AnyValue::EveryType => draft.schema = self.every_type(ANY_VALUE_LEVELS),
        }
        draft
    }

    fn every_type(&self, array_levels: usize) -> Value {
        let names = ["string", "number", "boolean", "object"];
        let mut branches = Vec::from(names.map(|name| self.typed(name)));
        if let Some(levels) = array_levels.checked_sub(1) {
            let mut array = self.typed("array");
            array["items"] = self.every_type(levels);
            branches.push(array);
        }
        if self.rules.is_openapi {
            branches[0]["nullable"] = true.into();
        } else {
            branches.push(self.typed("null"));
        }
        json!({"anyOf": branches})
    }

    fn array(&mut self, schema: &Value) -> Draft {
        let mut draft = Draft::of(self.typed("array"));
        let prefix = items(&schema["prefixItems"]);
        let mut rest = schema["items"].clone();
        if !self.rules.has_tuples || is_never(&rest) {
            rest = union(prefix.iter().cloned().chain([rest]));
        }
        if self.rules.has_tuples && !prefix.is_empty() {
            self.nodes += weight(&rest);
            draft.schema["prefixItems"] = self.nodes_at("[]", prefix).into();
        } else if !prefix.is_empty() && rest.get("anyOf").is_some() {
            let order: Vec<_> = prefix.iter().map(label).collect();
            let note = format!("in this order: [{}]", order.join(", "));
            draft.notes.push(note);
        }
        draft.schema["items"] = self.at("[]", |writer| writer.node(&rest));
        draft
    }

    fn object(&mut self, schema: &Value) -> Draft {
        let needed = items(&schema["required"]).iter().filter_map(Value::as_str);
        let needed: BTreeSet<_> = needed.collect();
        let mut properties = Keywords::new();
        let mut required = Vec::new();
        for (name, property) in entries(&schema["properties"]) {
            let write = |writer: &mut Self| writer.property(property, needed.contains(&**name));
            let (property, is_required) = self.at(&format!(".{name}"), write);
            properties.insert(name.clone(), property);
            if is_required {
                required.push(name.as_str());
            }
        }
        let others = &schema["additionalProperties"];
        // An object that lists its keys and is silent on others loses nothing by closing.
        let is_bare = properties.is_empty() && !self.path.is_empty();
        let is_map = others.is_object() || (is_bare && others.is_null());
        let is_typed = ["type", "anyOf", "$ref"]
            .iter()
            .any(|k| others.get(k).is_some());

        let mut draft = Draft::of(self.typed("object"));
        draft.schema["properties"] = properties.into();
        if !required.is_empty() || self.rules.objects == Objects::ClosedAndRequired {
            draft.schema["required"] = required.into();
        }
        draft.schema["additionalProperties"] = match self.rules.objects {
            Objects::Closed | Objects::ClosedAndRequired => {
                if is_map {
                    self.refuse("is a free-form map");
                }
                false.into()
            }
            Objects::AsStated | Objects::ClosedByDefault if *others == false => false.into(),
            Objects::ClosedByDefault if is_map => self.node(others),
            Objects::AsStated if is_typed => self.node(others),
            _ if is_typed && self.is_in_note => self.node(others),
            _ => {
                if is_typed {
                    self.is_in_note = true;
                    let note = format!("any keys, with values of {}", self.node(others));
                    self.is_in_note = false;
                    draft.notes.push(note);
                } else if others.is_object() {
                    draft.notes.push("any keys, with any values".into());
                }
                return draft;
            }
        };
        draft
    }

    /// A property's schema, and whether it is listed as required.
    fn property(&mut self, schema: &Value, is_required: bool) -> (Value, bool) {
        if !is_required && self.rules.objects == Objects::ClosedAndRequired {
            let written = self.node(schema);
            if !self.admits_null(schema) {
                return (or_null(written), true);
            }
            if schema.get("default") != Some(&Value::Null) {
                self.refuse("may be null or left out, and strict mode cannot tell the two apart");
            }
            return (written, true);
        }
        let leads_back = |name: &String| reachable(schema, self.definitions).contains(&**name);
        if is_required
            && self.rules.recursion == Recursion::OptionalReferences
            && self.inside.first().is_some_and(leads_back)
        {
            let note = Keywords::from_iter([("description".into(), "Required.".into())]);
            return (self.node(&used_with(schema.clone(), &note)), false);
        }
        (self.node(schema), is_required)
    }

    fn admits_null(&self, schema: &Value) -> bool {
        let mut seen = BTreeSet::new();
        let mut pending = vec![schema];
        while let Some(schema) = pending.pop() {
            match (definition_name(schema), items(&schema["anyOf"])) {
                (Some(name), _) if seen.insert(name) => pending.push(&self.definitions[name]),
                (None, []) if schema["type"].as_str().is_none_or(|t| t == "null") => return true,
                (_, branches) => pending.extend(branches),
            }
        }
        false
    }

    fn reference(&mut self, name: &str, keywords: &Keywords) -> Value {
        let definitions = self.definitions;
        let target = &definitions[name];
        let leads_back = || reachable(target, definitions).contains(name);
        let is_recursive = *self.recursive.entry(name.into()).or_insert_with(leads_back);
        let has_room = self.nodes < MAX_INLINED_NODES && self.depth < MAX_DEPTH;
        let levels = self.inside.iter().filter(|outer| *outer == name).count();
        let unrolls = self.rules.recursion == Recursion::Unrolled
            && levels < UNROLLED_LEVELS
            && self.nodes < MAX_UNROLLED_NODES;
        if has_room && (!is_recursive || unrolls) {
            self.nodes += weight(target);
            self.inside.push(name.into());
            let written = self.node(&used_with(target.clone(), keywords));
            self.inside.pop();
            return written;
        }
        let mut draft = Draft::of(json!({}));
        match self.rules.recursion {
            Recursion::Refused if is_recursive => self.refuse("has a recursive type"),
            Recursion::Unrolled => {
                draft.schema = match target["type"].as_str() {
                    Some("object") => self.typed("object"),
                    _ => self.any_value().schema,
                };
                draft.notes = vec![format!("another {name}, shaped like those around it")];
            }
            _ => {
                self.referenced.insert(name.into());
                draft.schema = json!({"$ref": to_definition(name)});
                // `$ref` may have no siblings.
                if !keywords.is_empty() {
                    draft.schema = json!({"anyOf": [draft.schema]});
                }
            }
        }
        self.finish(draft, keywords)
    }
}

/// Moves whatever stands beside `anyOf` into its branches, and takes in their own unions.
fn isolate_union(schema: &mut Value) {
    let Value::Object(siblings) = schema else {
        return;
    };
    let Some(Value::Array(branches)) = siblings.shift_remove("anyOf") else {
        return;
    };
    let parts = branches
        .into_iter()
        .flat_map(|branch| match &branch["anyOf"] {
            Value::Array(inner) => inner.clone(),
            _ => vec![branch],
        });
    let mut parts: Vec<_> = parts.collect();
    for part in parts.iter_mut().take(MAX_DESCRIBED_BRANCHES) {
        *part = used_with(part.take(), siblings);
    }
    *schema = json!({"anyOf": parts});
}

fn or_null(mut schema: Value) -> Value {
    let nothing = json!({"type": "null"});
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.push(nothing);
        return schema;
    }
    match schema
        .as_object_mut()
        .and_then(|inner| inner.shift_remove("description"))
    {
        Some(description) => json!({"anyOf": [schema, nothing], "description": description}),
        None => json!({"anyOf": [schema, nothing]}),
    }
}

/// A word for a tuple's element.
fn label(schema: &Value) -> String {
    let name = schema["type"].as_str().or(definition_name(schema));
    match items(&schema["anyOf"]) {
        [] => name.unwrap_or("any value").to_owned(),
        branches => Vec::from_iter(branches.iter().map(label)).join(" or "),
    }
}
