//! From a [`Tree`] to JSON, under one dialect's [`Rules`].

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::node::{MAX_DEPTH, Node, Others, Property, Shape, Tree};
use super::rules::{AnyValue, Objects, Recursion, Rules};
use super::strict::Obstacle;
use super::walk::Object;

/// How often a recursive type is written inside itself where there are no references.
const UNROLLED_LEVELS: usize = 3;
/// Unrolling multiplies, and a model has to read it all, so it stops once a schema is this big.
const MAX_UNROLLED_NODES: usize = 500;
/// The same for other references, which can multiply too.
const MAX_INLINED_NODES: usize = 5000;

/// The schema, and the first thing in it that a strict dialect cannot express.
pub(super) fn write(tree: &Tree, rules: &Rules) -> (Value, Option<Obstacle>) {
    let mut writer = Writer {
        tree,
        rules,
        path: String::new(),
        inside: Vec::new(),
        recursive: BTreeMap::new(),
        referenced: BTreeSet::new(),
        obstacle: None,
        nodes: 0,
        depth: 0,
    };
    let mut root = writer.node(&tree.root);
    let mut definitions = Object::new();
    while let Some(&name) =
        (writer.referenced.iter()).find(|name| !definitions.contains_key(**name))
    {
        name.clone_into(&mut writer.path);
        writer.inside = vec![name];
        definitions.insert(name.into(), writer.node(&tree.definitions[name]));
    }
    if !definitions.is_empty() {
        root["$defs"] = definitions.into();
    }
    (root, writer.obstacle)
}

struct Writer<'a> {
    tree: &'a Tree,
    rules: &'a Rules,
    /// Where the writer is, as `order.items[].price`.
    path: String,
    /// The definitions that the writer is in, outermost first.
    inside: Vec<&'a str>,
    recursive: BTreeMap<&'a str, bool>,
    referenced: BTreeSet<&'a str>,
    obstacle: Option<Obstacle>,
    nodes: usize,
    depth: usize,
}

/// A schema being written, with what it has to say in words.
#[derive(Default)]
struct Draft {
    schema: Object,
    notes: Vec<String>,
}

impl Draft {
    fn set(&mut self, keyword: &str, value: impl Into<Value>) {
        self.schema.insert(keyword.into(), value.into());
    }
}

impl<'a> Writer<'a> {
    fn node(&mut self, node: &Node) -> Value {
        self.nodes += 1;
        self.depth += 1;
        let mut draft = Draft::default();
        let written = match &node.shape {
            Shape::Reference(name) => self.reference(name, &node.keywords),
            Shape::Union(branches) if self.rules.is_openapi && branches.iter().any(is_null) => {
                let rest = branches.iter().filter(|branch| !is_null(branch)).cloned();
                let mut written = self.node(&Node::union(rest).used_with(&node.keywords));
                written["nullable"] = true.into();
                written
            }
            shape => {
                self.shape(shape, &mut draft);
                self.finish(draft, &node.keywords)
            }
        };
        self.depth -= 1;
        written
    }

    fn node_at(&mut self, step: &str, node: &Node) -> Value {
        let length = self.path.len();
        self.path.push_str(step);
        let written = self.node(node);
        self.path.truncate(length);
        written
    }

    fn refuse(&mut self, obstacle: fn(String) -> Obstacle) {
        let path = self.path.trim_start_matches('.');
        self.obstacle.get_or_insert_with(|| obstacle(path.into()));
    }

    fn type_name(&self, name: &str) -> String {
        if self.rules.is_openapi {
            name.to_uppercase()
        } else {
            name.into()
        }
    }

    fn shape(&mut self, shape: &Shape, draft: &mut Draft) {
        match shape {
            Shape::Null => draft.set("type", self.type_name("null")),
            Shape::Scalar(name) => draft.set("type", self.type_name(name)),
            Shape::Array { prefix, items } => self.array(prefix, items, draft),
            Shape::Object { properties, others } => self.object(properties, others, draft),
            Shape::Union(branches) => {
                draft.set(
                    "anyOf",
                    Value::from_iter(branches.iter().map(|b| self.node(b))),
                );
            }
            Shape::Any | Shape::Never | Shape::Reference(_) => self.any_value(draft),
        }
    }

    /// Adds the keywords that the dialect carries, and puts the rest in the description.
    fn finish(&self, mut draft: Draft, keywords: &Object) -> Value {
        for (keyword, value) in keywords {
            if (self.rules.carries)(keyword, value) {
                draft.set(keyword, value.clone());
            } else if !matches!(keyword.as_str(), "description" | "title") {
                // A pattern is easier to read without JSON's second layer of escapes.
                let plain = value.as_str().filter(|_| keyword != "default");
                let value = plain.map_or_else(|| value.to_string(), String::from);
                draft.notes.push(format!("{keyword}: {value}"));
            }
        }
        let description = keywords.get("description").and_then(Value::as_str);
        match (description, draft.notes.join(", ")) {
            (None, notes) if notes.is_empty() => {}
            (None, notes) => draft.set("description", notes),
            (Some(text), notes) if notes.is_empty() => draft.set("description", text),
            (Some(text), notes) => draft.set("description", format!("{text} ({notes})")),
        }
        draft.schema.into()
    }

    fn any_value(&mut self, draft: &mut Draft) {
        match self.rules.any_value {
            AnyValue::Refused => self.refuse(Obstacle::AnyValue),
            AnyValue::Untyped => draft.notes.push("any JSON value".into()),
            AnyValue::EveryType => draft.schema = self.every_type(2),
        }
    }

    fn every_type(&self, array_levels: usize) -> Object {
        let typed = |name| json!({"type": self.type_name(name)});
        let mut branches = Vec::from(["string", "number", "boolean", "object"].map(typed));
        let mut schema = Object::new();
        if !self.rules.is_openapi {
            branches.extend(["array", "null"].map(typed));
        } else {
            schema.insert("nullable".into(), true.into());
            // OpenAPI wants `items` on every array, so the nesting has to end somewhere.
            if let Some(levels) = array_levels.checked_sub(1) {
                branches.push(json!({"type": "ARRAY", "items": self.every_type(levels)}));
            }
        }
        schema.insert("anyOf".into(), branches.into());
        schema
    }

    fn array(&mut self, prefix: &[Node], items: &Node, draft: &mut Draft) {
        draft.set("type", self.type_name("array"));
        if prefix.is_empty() {
            return draft.set("items", self.node_at("[]", items));
        }
        let all = Node::union(prefix.iter().chain([items]).cloned());
        if self.rules.has_tuples {
            draft.set(
                "prefixItems",
                Value::from_iter(prefix.iter().map(|p| self.node_at("[]", p))),
            );
            if items.shape != Shape::Never {
                draft.set("items", self.node_at("[]", items));
            }
            return;
        }
        if matches!(all.shape, Shape::Union(_)) {
            let order: Vec<_> = prefix.iter().map(label).collect();
            draft
                .notes
                .push(format!("in this order: [{}]", order.join(", ")));
        }
        draft.set("items", self.node_at("[]", &all));
    }

    fn object(&mut self, properties: &[Property], others: &Others, draft: &mut Draft) {
        let (mut listed, mut required) = (Object::new(), Vec::new());
        for property in properties {
            let length = self.path.len();
            self.path.extend([".", &property.name]);
            let (schema, is_required) = self.property(property);
            self.path.truncate(length);
            listed.insert(property.name.clone(), schema);
            required.extend(is_required.then_some(property.name.as_str()));
        }
        draft.set("type", self.type_name("object"));
        draft.set("properties", listed);
        if !required.is_empty() || self.rules.objects == Objects::ClosedAndRequired {
            draft.set("required", required);
        }
        match (self.rules.objects, others) {
            (Objects::Closed | Objects::ClosedAndRequired, others) => {
                // An object that lists its keys and is silent on others loses nothing by closing.
                let is_bare = properties.is_empty() && !self.path.is_empty();
                if matches!(others, Others::Allowed(_)) || (is_bare && *others == Others::Unstated)
                {
                    self.refuse(Obstacle::FreeFormMap);
                }
                draft.set("additionalProperties", false);
            }
            (Objects::AsStated, Others::Refused) => draft.set("additionalProperties", false),
            (_, Others::Allowed(values)) if values.shape == Shape::Any => {
                draft.notes.push("any keys, with any values".into());
            }
            (Objects::AsStated, Others::Allowed(values)) => {
                draft.set("additionalProperties", self.node(values));
            }
            (Objects::Open, Others::Allowed(values)) => {
                let values = self.node(values);
                draft
                    .notes
                    .push(format!("any keys, with values of {values}"));
            }
            _ => {}
        }
    }

    /// A property's schema, and whether it is listed as required.
    fn property(&mut self, Property { required, node, .. }: &Property) -> (Value, bool) {
        if !required && self.rules.objects == Objects::ClosedAndRequired {
            if !self.tree.admits_null(node) {
                return (or_null(self.node(node)), true);
            }
            let written = self.node(node);
            if node.keywords.get("default") != Some(&Value::Null) {
                self.refuse(Obstacle::NullIsNotAbsent);
            }
            return (written, true);
        }
        let closes_cycle = *required
            && self.rules.recursion == Recursion::OptionalReferences
            && (self.inside.first()).is_some_and(|name| self.tree.reaches(node, name));
        if closes_cycle {
            let mut node = node.clone();
            node.keywords.insert("required".into(), true.into());
            return (self.node(&node), false);
        }
        (self.node(node), *required)
    }

    fn reference(&mut self, name: &str, keywords: &Object) -> Value {
        let tree = self.tree;
        let Some((name, target)) = tree.definitions.get_key_value(name) else {
            return self.node(&Shape::Any.into());
        };
        let recursive = *(self.recursive.entry(name)).or_insert_with(|| tree.reaches(target, name));
        let has_room = self.nodes < MAX_INLINED_NODES && self.depth < MAX_DEPTH;
        let levels = self.inside.iter().filter(|outer| *outer == name).count();
        let unrolls = self.rules.recursion == Recursion::Unrolled
            && levels < UNROLLED_LEVELS
            && self.nodes < MAX_UNROLLED_NODES;
        if has_room && (!recursive || unrolls) {
            self.inside.push(name);
            let written = self.node(&target.clone().used_with(keywords));
            self.inside.pop();
            return written;
        }
        let mut draft = Draft::default();
        match self.rules.recursion {
            Recursion::Refused if recursive => self.refuse(Obstacle::Recursion),
            Recursion::Unrolled => {
                match target.shape {
                    Shape::Object { .. } => draft.set("type", self.type_name("object")),
                    _ => self.any_value(&mut draft),
                }
                draft.notes = vec![format!("another {name}, shaped like those around it")];
            }
            _ => {
                self.referenced.insert(name);
                let reference = json!({"$ref": format!("#/$defs/{name}")});
                if keywords.is_empty() {
                    return reference;
                }
                // `$ref` may have no siblings.
                draft.set("anyOf", vec![reference]);
            }
        }
        self.finish(draft, keywords)
    }
}

fn is_null(node: &Node) -> bool {
    node.shape == Shape::Null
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
fn label(node: &Node) -> String {
    match &node.shape {
        Shape::Scalar(name) => (*name).into(),
        Shape::Null => "null".into(),
        Shape::Array { .. } => "array".into(),
        Shape::Object { .. } => "object".into(),
        Shape::Reference(name) => name.clone(),
        Shape::Union(branches) => Vec::from_iter(branches.iter().map(label)).join(" or "),
        Shape::Any | Shape::Never => "any value".into(),
    }
}
