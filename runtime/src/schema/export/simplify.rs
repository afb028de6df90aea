//! Rewrites a portable schema so that each subschema is one thing: a `$ref`, an `anyOf`, one
//! `type`, any value, or no value. `allOf` is merged, and whatever stands beside a union is pushed
//! into its branches.

use serde_json::{Value, json};

use crate::schema::keyword::{self, Role};
use crate::schema::merge::{merge, merge_keyword};
use crate::schema::reference::{named_properties, to_definition};
use crate::schema::{
    Keywords, definition_name, distinct, entries, items, listed, take_annotations, weight,
};

/// Deepest that resolving references and unions may nest.
pub(super) const MAX_DEPTH: usize = 64;

/// Unions multiply as they are merged. Past this many nodes, the rest of a schema is left open.
const MAX_NODES: usize = 50_000;

/// The root and the definitions.
pub(super) fn simplify(portable: &Value) -> (Value, Value) {
    let mut simplifier = Simplifier {
        definitions: &portable["$defs"],
        merging: Vec::new(),
        nodes: 0,
        depth: 0,
    };
    let root = simplifier.node(portable);
    let definitions = entries(&portable["$defs"]);
    let definitions = definitions.map(|(name, schema)| (name, simplifier.node(schema)));
    (root, definitions.collect())
}

fn never() -> Value {
    json!({"not": {}})
}

pub(super) fn is_never(schema: &Value) -> bool {
    schema["not"].as_object().is_some_and(Keywords::is_empty)
}

/// The union of `branches`, without repeats, impossible branches or needless nesting.
pub(super) fn union(branches: impl IntoIterator<Item = Value>) -> Value {
    let possible = branches.into_iter().filter(|branch| !is_never(branch));
    let mut parts = distinct(possible.flat_map(|branch| match items(&branch["anyOf"]) {
        inner @ [_, ..] if entries(&branch).count() == 1 => inner.to_vec(),
        _ => vec![branch],
    }));
    match parts.len() {
        0 => never(),
        1 => parts.remove(0),
        _ => json!({"anyOf": parts}),
    }
}

/// Adds the keywords of the place where `schema` is used. Both descriptions are kept.
pub(super) fn used_with(mut schema: Value, outer: &Keywords) -> Value {
    for (name, value) in outer {
        schema[name] = match (value.as_str(), schema[name].as_str()) {
            (Some(outer), Some(inner)) if name == "description" && outer != inner => {
                format!("{outer}\n{inner}").into()
            }
            _ => value.clone(),
        };
    }
    schema
}

struct Simplifier<'a> {
    definitions: &'a Value,
    /// The definitions being merged into the nodes above, which must not be merged again.
    merging: Vec<String>,
    nodes: usize,
    depth: usize,
}

impl Simplifier<'_> {
    fn node(&mut self, schema: &Value) -> Value {
        self.nodes += 1;
        if self.nodes > MAX_NODES || self.depth >= MAX_DEPTH {
            return json!({});
        }
        let merging = self.merging.len();
        self.depth += 1;
        let node = self.resolve(schema);
        self.depth -= 1;
        self.merging.truncate(merging);
        node
    }

    fn resolve(&mut self, schema: &Value) -> Value {
        let mut all = Keywords::new();
        let mut references = Vec::new();
        gather(schema, &mut all, &mut references);
        let outer = self.merging.len();
        while let Some(name) = references.pop() {
            let is_alone = references.is_empty() && all.keys().all(|k| keyword::is_annotation(k));
            if is_alone || self.merging[..outer].contains(&name) {
                let reference = json!({"$ref": to_definition(&name)});
                return used_with(reference, &take_annotations(&mut all));
            }
            if !self.merging.contains(&name) {
                self.nodes += weight(&self.definitions[&name]);
                gather(&self.definitions[&name], &mut all, &mut references);
                self.merging.push(name);
            }
        }
        if all.get("not") == Some(&json!({})) {
            return never();
        }
        let annotations = take_annotations(&mut all);
        let node = match all
            .shift_remove("oneOf")
            .or_else(|| all.shift_remove("anyOf"))
        {
            Some(branches) => {
                self.nodes += weight(&all) * items(&branches).len();
                let has_room = self.nodes <= MAX_NODES;
                let beside = |branch| json!({"allOf": [branch, all]});
                let branches = items(&branches).iter().map(beside);
                if has_room {
                    union(branches.map(|branch| self.node(&branch)))
                } else {
                    json!({})
                }
            }
            None => self.by_type(all),
        };
        used_with(node, &annotations)
    }

    fn by_type(&mut self, mut keywords: Keywords) -> Value {
        let stated = keywords.shift_remove("type");
        let stated = stated.as_ref().and_then(Value::as_str);
        let Some(Value::Array(values)) = keywords.shift_remove("enum") else {
            let implied = keywords.keys().find_map(|name| match keyword::role(name) {
                // Numbers have formats too.
                Role::Of(subject) if name != "format" => Some(subject),
                _ => None,
            });
            return match stated.or(implied) {
                Some(name) => self.typed(name, keywords),
                None => keywords.into(),
            };
        };
        let mut groups: Vec<(&str, Vec<Value>)> = Vec::new();
        for value in values {
            let name = stated.unwrap_or(keyword::type_of(&value));
            match groups.iter_mut().find(|(group, _)| *group == name) {
                _ if !keyword::includes(name, keyword::type_of(&value)) => {}
                Some((_, members)) => members.push(value),
                None => groups.push((name, vec![value])),
            }
        }
        union(groups.into_iter().map(|(name, members)| {
            let mut keywords = keywords.clone();
            keywords.insert("enum".into(), members.into());
            self.typed(name, keywords)
        }))
    }

    fn typed(&mut self, name: &str, mut keywords: Keywords) -> Value {
        keywords.retain(|keyword, _| name != "null" && keyword::applies_to(keyword, name));
        let mut schema = Value::from(keywords);
        schema["type"] = name.into();
        match name {
            "array" => self.array(&mut schema),
            "object" => self.object(&mut schema),
            _ => {}
        }
        schema
    }

    /// Leaves `prefixItems` and `items` both there.
    fn array(&mut self, schema: &mut Value) {
        let prefix = items(&schema["prefixItems"]).iter();
        let prefix: Vec<_> = prefix.map(|item| self.node(item)).collect();
        let length = prefix.len() as u64;
        let is_full = length > 0 && schema["maxItems"].as_u64().is_some_and(|max| max <= length);
        schema["items"] = if is_full {
            never()
        } else {
            self.node(&schema["items"])
        };
        schema["prefixItems"] = prefix.into();
    }

    /// Leaves every required name among the `properties`, and all that is said of other keys under
    /// `additionalProperties`, which is null if nothing is.
    fn object(&mut self, schema: &mut Value) {
        let Value::Object(keywords) = schema else {
            return;
        };
        let constrains_other_keys = ["additionalProperties", "patternProperties"]
            .iter()
            .any(|name| keywords.contains_key(*name));
        let unevaluated = keywords.shift_remove("unevaluatedProperties");
        let others = keywords
            .shift_remove("additionalProperties")
            .or(unevaluated);
        let others = match (
            keywords.get("patternProperties"),
            others.unwrap_or_default(),
        ) {
            (Some(patterns), others) => {
                let values = entries(patterns).map(|(_, values)| values).chain([&others]);
                union(values.map(|values| self.node(values)))
            }
            (None, others @ Value::Object(_)) => self.node(&others),
            (None, others) => others,
        };
        let declared = keywords.shift_remove("properties").unwrap_or_default();
        let mut properties: Keywords = entries(&declared)
            .map(|(name, property)| (name.clone(), self.node(property)))
            .collect();
        // Providers refuse a required name that is not among the properties.
        for name in listed(keywords, "required")
            .iter()
            .filter_map(Value::as_str)
        {
            properties.entry(name).or_insert_with(|| {
                self.nodes += 1 + weight(&others);
                let is_typed = others.is_object() && self.nodes <= MAX_NODES;
                if is_typed { others.clone() } else { json!({}) }
            });
        }
        // A dialect that closes objects would forbid what only a condition names.
        if !constrains_other_keys {
            for (name, _) in named_properties(schema, self.definitions, &mut self.nodes) {
                properties.entry(name).or_insert_with(|| json!({}));
            }
        }
        properties.retain(|_, property| !is_never(property));
        schema["properties"] = properties.into();
        schema["additionalProperties"] = if is_never(&others) {
            false.into()
        } else {
            others
        };
    }
}

/// Merges `schema` and its `allOf` into `all`, but for the definitions that they refer to.
fn gather(schema: &Value, all: &mut Keywords, references: &mut Vec<String>) {
    if *schema == false {
        merge_keyword(all, "not", &json!({}));
    }
    references.extend(definition_name(schema).map(String::from));
    let is_merged = |name: &str| !matches!(name, "$defs" | "$ref" | "allOf" | "const");
    merge(all, entries(schema).filter(|(name, _)| is_merged(name)));
    if let Some(only) = schema.get("const") {
        merge_keyword(all, "enum", &json!([only]));
    }
    for part in items(&schema["allOf"]) {
        gather(part, all, references);
    }
}
