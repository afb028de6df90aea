//! From a portable schema to a [`Tree`]: `allOf` is merged, and whatever stands beside a union
//! is pushed into its branches.

use serde_json::{Value, json};

use super::node::{MAX_DEPTH, Node, Others, Property, Shape, Tree};
use super::walk::{self, Object};

/// Unions multiply as they are merged. Past this many nodes, the rest of a schema is left open.
const MAX_NODES: usize = 50_000;

pub(super) fn lower(portable: &Value) -> Tree {
    let mut lowering = Lowering {
        definitions: &portable["$defs"],
        merging: Vec::new(),
        nodes: 0,
        depth: 0,
    };
    let root = lowering.node(portable);
    let definitions = (portable["$defs"].as_object().into_iter().flatten())
        .map(|(name, schema)| (name.clone(), lowering.node(schema)))
        .collect();
    Tree { root, definitions }
}

struct Lowering<'a> {
    definitions: &'a Value,
    /// The definitions being merged into the nodes above, which must not be merged again.
    merging: Vec<String>,
    nodes: usize,
    depth: usize,
}

impl Lowering<'_> {
    fn node(&mut self, schema: &Value) -> Node {
        self.nodes += 1;
        if self.nodes > MAX_NODES || self.depth >= MAX_DEPTH {
            return Shape::Any.into();
        }
        let merging = self.merging.len();
        self.depth += 1;
        let node = self.resolve(schema);
        self.depth -= 1;
        self.merging.truncate(merging);
        node
    }

    fn resolve(&mut self, schema: &Value) -> Node {
        let mut all = Conjunction::default();
        all.add(schema);
        let outer = self.merging.len();
        while let Some(name) = all.references.pop() {
            let alone =
                all.references.is_empty() && all.keywords.keys().all(|k| walk::is_annotation(k));
            if alone || self.merging[..outer].contains(&name) {
                return Node::from(Shape::Reference(name))
                    .used_with(&take_annotations(&mut all.keywords));
            }
            if !self.merging.contains(&name) {
                all.add(&self.definitions[&name]);
                self.merging.push(name);
            }
        }
        if all.impossible {
            return Shape::Never.into();
        }
        let mut keywords = all.keywords;
        let annotations = take_annotations(&mut keywords);
        let union = (keywords.shift_remove("oneOf")).or_else(|| keywords.shift_remove("anyOf"));
        let mut node = match union {
            Some(Value::Array(branches)) => {
                let beside = |branch| json!({"allOf": [branch, keywords]});
                Node::union(branches.iter().map(|branch| self.node(&beside(branch))))
            }
            _ => self.by_type(keywords),
        };
        if !all.unmerged.is_empty() {
            node.keywords.insert("allOf".into(), all.unmerged.into());
        }
        node.used_with(&annotations)
    }

    fn by_type(&mut self, mut keywords: Object) -> Node {
        let stated = keywords.shift_remove("type");
        let stated = stated.as_ref().and_then(Value::as_str);
        let Some(Value::Array(mut values)) = keywords.shift_remove("enum") else {
            let implied = keywords.keys().find_map(|keyword| walk::subject(keyword));
            return match stated.or(implied) {
                Some(name) => self.typed(name, keywords),
                None => Node {
                    shape: Shape::Any,
                    keywords,
                },
            };
        };
        values.retain(|value| stated.is_none_or(|name| walk::includes(name, walk::type_of(value))));
        let mut groups: Vec<(&str, Vec<Value>)> = Vec::new();
        for value in values {
            let name = stated.unwrap_or(walk::type_of(&value));
            match groups.iter_mut().find(|(group, _)| *group == name) {
                Some((_, members)) => members.push(value),
                None => groups.push((name, vec![value])),
            }
        }
        Node::union(groups.into_iter().map(|(name, members)| {
            let mut keywords = keywords.clone();
            keywords.insert("enum".into(), members.into());
            self.typed(name, keywords)
        }))
    }

    fn typed(&mut self, name: &str, mut keywords: Object) -> Node {
        keywords.retain(|keyword, _| walk::applies_to(keyword, name));
        let shape = match name {
            "boolean" => Shape::Scalar("boolean"),
            "integer" => Shape::Scalar("integer"),
            "number" => Shape::Scalar("number"),
            "string" => Shape::Scalar("string"),
            "array" => self.array(&mut keywords),
            "object" => self.object(&mut keywords),
            _ => return Shape::Null.into(),
        };
        Node { shape, keywords }
    }

    fn array(&mut self, keywords: &mut Object) -> Shape {
        let prefix = keywords.shift_remove("prefixItems").unwrap_or_default();
        let prefix: Vec<_> = (prefix.as_array().into_iter().flatten())
            .map(|item| self.node(item))
            .collect();
        let items = keywords.shift_remove("items").unwrap_or_default();
        let most = keywords.get("maxItems").and_then(Value::as_u64);
        let items = if !prefix.is_empty() && most.is_some_and(|most| most <= prefix.len() as u64) {
            Shape::Never.into()
        } else {
            self.node(&items)
        };
        Shape::Array {
            prefix,
            items: Box::new(items),
        }
    }

    fn object(&mut self, keywords: &mut Object) -> Shape {
        let listed = keywords.shift_remove("properties").unwrap_or_default();
        let required = keywords.shift_remove("required").unwrap_or_default();
        let required: Vec<_> = (required.as_array().into_iter().flatten())
            .filter_map(Value::as_str)
            .collect();
        let unevaluated = keywords.shift_remove("unevaluatedProperties");
        let others = keywords
            .shift_remove("additionalProperties")
            .or(unevaluated);
        let others = match (keywords.get("patternProperties"), others) {
            (Some(Value::Object(patterns)), others) => {
                let others = others.unwrap_or_else(|| json!({}));
                let values = patterns.values().chain([&others]);
                Others::Allowed(Box::new(Node::union(values.map(|value| self.node(value)))))
            }
            (_, None) => Others::Unstated,
            (_, Some(Value::Bool(false))) => Others::Refused,
            (_, Some(values)) => Others::Allowed(Box::new(self.node(&values))),
        };
        let mut properties: Vec<_> = (listed.as_object().into_iter().flatten())
            .map(|(name, schema)| Property {
                name: name.clone(),
                required: required.contains(&name.as_str()),
                node: self.node(schema),
            })
            .filter(|property| property.node.shape != Shape::Never)
            .collect();
        // Providers refuse a required name that is not among the properties.
        for name in required
            .into_iter()
            .filter(|name| listed.get(name).is_none())
        {
            let node = match &others {
                Others::Allowed(values) => (**values).clone(),
                _ => Shape::Any.into(),
            };
            properties.push(Property {
                name: name.into(),
                required: true,
                node,
            });
        }
        Shape::Object { properties, others }
    }
}

fn take_annotations(keywords: &mut Object) -> Object {
    let (annotations, constraints) = (std::mem::take(keywords).into_iter())
        .partition(|(keyword, _)| walk::is_annotation(keyword));
    *keywords = constraints;
    annotations
}

/// Several schemas that must all hold, merged into one that is no narrower.
#[derive(Default)]
struct Conjunction {
    keywords: Object,
    references: Vec<String>,
    /// Constraints whose keyword was taken already.
    unmerged: Vec<Value>,
    impossible: bool,
}

impl Conjunction {
    fn add(&mut self, schema: &Value) {
        self.impossible |= *schema == false;
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "$defs" | "allOf" => {}
                "$ref" => self
                    .references
                    .extend(walk::referenced(value).map(String::from)),
                "not" if *value == json!({}) => self.impossible = true,
                "const" => self.add_keyword("enum", &json!([value])),
                _ => self.add_keyword(keyword, value),
            }
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            self.add(part);
        }
    }

    fn add_keyword(&mut self, keyword: &str, new: &Value) {
        let old = self.keywords.entry(keyword).or_insert_with(|| new.clone());
        if old == new || walk::is_annotation(keyword) {
            return;
        }
        match (keyword, old, new) {
            ("type", Value::String(old), Value::String(new)) => {
                if walk::includes(old, new) {
                    old.clone_from(new);
                }
                self.impossible |= !walk::includes(new, old);
            }
            ("enum", Value::Array(old), Value::Array(new)) => old.retain(|v| new.contains(v)),
            ("required", Value::Array(old), Value::Array(new)) => {
                old.retain(|name| !new.contains(name));
                old.extend(new.iter().cloned());
            }
            ("properties", Value::Object(old), Value::Object(new)) => {
                for (name, schema) in new {
                    (old.entry(name))
                        .and_modify(|other| *other = json!({"allOf": [other.take(), schema]}))
                        .or_insert_with(|| schema.clone());
                }
            }
            ("items", old, new) => *old = json!({"allOf": [old.take(), new]}),
            _ => self.unmerged.push(json!({keyword: new})),
        }
    }
}
