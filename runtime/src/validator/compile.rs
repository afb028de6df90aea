//! From a normalised schema to nodes.

use serde_json::Value;

use super::format::Format;
use super::node::{
    ArrayRules, Bound, Condition, Logic, Node, NodeId, ObjectRules, Pattern, Property, Range,
    Relation, Size, StringRules, Tag, Types, Union,
};
use super::{Checker, Validator};
use crate::json::{Number, equal};
use crate::schema::{Normalised, definition_name, entries, items, marker, rust_number_range, tags};

/// Who wrote a schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// schemars did, so a `format` such as `uint32` is a Rust type whose range must hold.
    Derived,
    Foreign,
}

impl Validator {
    pub(crate) fn compile(normalised: &Normalised, origin: Origin) -> Self {
        Self::compile_with_sources(normalised, origin).0
    }

    /// Also gives the subschema that each node was compiled from.
    pub(crate) fn compile_with_sources(
        normalised: &Normalised,
        origin: Origin,
    ) -> (Self, Vec<&Value>) {
        let mut compiler = Compiler {
            normalised,
            origin,
            schemas: Vec::new(),
            ids: foldhash::HashMap::default(),
        };
        compiler.id_of(&normalised.schema);
        let mut validator = Self::default();
        while let Some(schema) = compiler.schemas.get(validator.nodes.len()) {
            validator.nodes.push(compiler.node(schema));
        }
        validator.analyse();
        for (id, schema) in compiler.schemas.iter().enumerate() {
            let fits = |example: &&str| Checker::new(&validator).passes(id, &Value::from(*example));
            let example = examples(schema).find(fits).map(Box::from);
            validator.nodes[id].example = example;
            validator.nodes[id].is_patch = schema[marker::PATCH] == true;
        }
        (validator, compiler.schemas)
    }
}

struct Compiler<'s> {
    normalised: &'s Normalised,
    origin: Origin,
    /// In the order of their ids.
    schemas: Vec<&'s Value>,
    ids: foldhash::HashMap<*const Value, NodeId>,
}

impl<'s> Compiler<'s> {
    fn id_of(&mut self, schema: &'s Value) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            self.schemas.push(schema);
            self.schemas.len() - 1
        })
    }

    fn child(&mut self, schema: &'s Value, keyword: &str) -> Option<NodeId> {
        Some(self.id_of(schema.get(keyword)?))
    }

    fn children(&mut self, list: &'s Value) -> Vec<NodeId> {
        items(list).iter().map(|child| self.id_of(child)).collect()
    }

    fn pattern(&self, source: &str) -> Pattern {
        Pattern {
            source: source.to_owned(),
            regex: self.normalised.regexes[source].clone(),
        }
    }

    fn node(&mut self, schema: &'s Value) -> Node {
        let types = types(schema);
        let format = schema["format"].as_str();
        Node {
            allowed: allowed(schema),
            bounds: self.bounds(schema),
            range: self.range(schema).map(Box::new),
            string: self.string(schema).map(Box::new),
            array: self.array(schema).map(Box::new),
            object: self.object(schema).map(Box::new),
            logic: self.logic(schema).map(Box::new),
            default: schema.get("default").cloned().map(Box::new),
            format: if types.meets(Types::STRING) {
                format.map(Box::from)
            } else {
                None
            },
            is_secret: schema["writeOnly"] == true || format == Some("password"),
            ..Node::of(types)
        }
    }

    fn bounds(&self, schema: &Value) -> Box<[Bound]> {
        let mut bounds = Vec::new();
        let mut add = |relation, limit, printed| {
            bounds.push(Bound {
                relation,
                limit,
                printed,
            });
        };
        for (keyword, relation) in [
            ("minimum", Relation::AtLeast),
            ("exclusiveMinimum", Relation::Above),
            ("maximum", Relation::AtMost),
            ("exclusiveMaximum", Relation::Below),
            ("multipleOf", Relation::MultipleOf),
        ] {
            if let Some(limit) = schema[keyword].as_number() {
                add(relation, Number::from(limit), true);
            }
        }
        if self.origin == Origin::Derived
            && let Some((min, max)) = schema["format"].as_str().and_then(rust_number_range)
        {
            add(Relation::AtLeast, min, false);
            add(Relation::AtMost, max, false);
        }
        bounds.into()
    }

    fn range(&self, schema: &Value) -> Option<Range> {
        let clamps = schema[marker::CLAMP] == true;
        let is_decimal = schema[marker::DECIMAL] == true;
        let bounds_text = is_decimal || schema[marker::BOUNDS_TEXT] == true;
        if !clamps && !bounds_text {
            return None;
        }
        let mut bounds = self.bounds(schema).into_vec();
        let is_number = |branch: &&Value| types(branch).meets(Types::NUMBER);
        let numbers: Vec<_> = items(&schema["anyOf"]).iter().filter(is_number).collect();
        if let [only] = numbers[..] {
            bounds.extend(self.bounds(only));
        }
        bounds.retain(|bound| bound.printed);
        Some(Range {
            bounds: bounds.into(),
            clamps,
            bounds_text,
            is_decimal,
        })
    }

    fn string(&self, schema: &Value) -> Option<StringRules> {
        let rules = StringRules {
            chars: size(&schema["minLength"], &schema["maxLength"]),
            pattern: schema["pattern"].as_str().map(|text| self.pattern(text)),
            format: schema[marker::FORMAT].as_str().and_then(Format::named),
        };
        (rules.chars != Size::ANY || !rules.allows_any_text()).then_some(rules)
    }

    fn array(&mut self, schema: &'s Value) -> Option<ArrayRules> {
        let one = Value::from(1);
        let least = schema.get("minContains").unwrap_or(&one);
        let matches = size(least, &schema["maxContains"]);
        let rules = ArrayRules {
            len: size(&schema["minItems"], &schema["maxItems"]),
            prefix: self.children(&schema["prefixItems"]),
            items: self.child(schema, "items"),
            unique: schema["uniqueItems"] == true,
            contains: self.child(schema, "contains").map(|node| (node, matches)),
        };
        let has_rules = !rules.prefix.is_empty()
            || rules.items.is_some()
            || rules.len != Size::ANY
            || rules.unique
            || rules.contains.is_some();
        has_rules.then_some(rules)
    }

    fn object(&mut self, schema: &'s Value) -> Option<ObjectRules> {
        let required: Vec<_> = names(&schema["required"]).collect();
        let required_names: foldhash::HashSet<_> = required.iter().collect();
        let properties: Vec<_> = entries(&schema["properties"])
            .map(|(name, property)| Property {
                name: name.clone(),
                node: self.id_of(property),
                required: required_names.contains(name),
            })
            .collect();
        let rules = ObjectRules {
            patterns: entries(&schema["patternProperties"])
                .map(|(source, values)| (self.pattern(source), self.id_of(values)))
                .collect(),
            len: size(&schema["minProperties"], &schema["maxProperties"]),
            positions: properties.iter().map(|p| p.name.clone()).zip(0..).collect(),
            properties,
            required,
            additional: self.child(schema, "additionalProperties"),
            names: self.child(schema, "propertyNames"),
            companions: entries(&schema["dependentRequired"])
                .flat_map(|(key, needs)| names(needs).map(|need| (key.clone(), need)))
                .collect(),
        };
        let has_rules = schema.get("properties").is_some()
            || !(rules.required.is_empty() && rules.companions.is_empty())
            || !rules.patterns.is_empty()
            || rules.len != Size::ANY
            || rules.additional.or(rules.names).is_some();
        has_rules.then_some(rules)
    }

    fn logic(&mut self, schema: &'s Value) -> Option<Logic> {
        let root = &self.normalised.schema;
        let target = definition_name(schema).map(|name| self.id_of(&root["$defs"][name]));
        let mut logic = Logic {
            all: [target.as_slice(), &self.children(&schema["allOf"])].concat(),
            unions: Vec::new(),
            not: self.child(schema, "not"),
            condition: self.child(schema, "if").map(|test| Condition {
                test,
                then: self.child(schema, "then"),
                otherwise: self.child(schema, "else"),
            }),
            dependents: entries(&schema["dependentSchemas"])
                .map(|(key, dependent)| (key.clone(), self.id_of(dependent)))
                .collect(),
            unevaluated_items: self.child(schema, "unevaluatedItems"),
            unevaluated_properties: self.child(schema, "unevaluatedProperties"),
        };
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            if let Some(branches) = schema.get(keyword) {
                logic.unions.push(Union {
                    branches: self.children(branches),
                    exclusive,
                    is_retried: !exclusive
                        && self.origin == Origin::Derived
                        && schema.get(marker::MULTIPLIED_OUT).is_none(),
                    tag: tags(items(branches), root).find_map(tag),
                });
            }
        }
        let unevaluated = logic.unevaluated_items.or(logic.unevaluated_properties);
        let is_used = logic.operands().next().is_some() || unevaluated.is_some();
        is_used.then_some(logic)
    }
}

fn types(schema: &Value) -> Types {
    let named = |name: &Value| name.as_str().and_then(Types::named);
    match &schema["type"] {
        _ if *schema == false => Types::NONE,
        Value::Array(names) => names
            .iter()
            .filter_map(named)
            .fold(Types::NONE, |a, b| a | b),
        name => named(name).unwrap_or(Types::ANY),
    }
}

/// The strings that may show the form which `schema` asks for, the author's own first.
fn examples(schema: &Value) -> impl Iterator<Item = &str> {
    let own = items(&schema["examples"]).iter().filter_map(Value::as_str);
    let format = schema["format"].as_str().and_then(Format::named);
    own.take(1)
        .chain(format.map(|format| format.example))
        .chain(schema[marker::EXAMPLE].as_str())
}

fn allowed(schema: &Value) -> Option<Box<[Value]>> {
    match (schema["enum"].as_array(), schema.get("const")) {
        (Some(listed), only) => {
            let fits = |value: &&Value| only.is_none_or(|only| equal(*value, only));
            Some(listed.iter().filter(fits).cloned().collect())
        }
        (None, only) => only.map(|only| [only.clone()].into()),
    }
}

fn size(min: &Value, max: &Value) -> Size {
    Size {
        min: min.as_f64().map_or(Size::ANY.min, |n| n as usize),
        max: max.as_f64().map_or(Size::ANY.max, |n| n as usize),
    }
}

fn names(list: &Value) -> impl Iterator<Item = String> {
    items(list).iter().filter_map(Value::as_str).map(Into::into)
}

/// A tag can pick a branch only if its values are strings, and all differ.
fn tag((key, values): (&str, Vec<&Value>)) -> Option<Tag> {
    let texts = values.iter().map(|value| value.as_str());
    let distinct: foldhash::HashSet<_> = texts.collect::<Option<_>>()?;
    (distinct.len() == values.len()).then(|| Tag {
        key: key.to_owned(),
        values: values.into_iter().cloned().collect(),
    })
}
