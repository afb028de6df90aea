//! From a schema to nodes. What cannot be enforced is refused here.

use serde_json::{Map, Value};

use super::node::{
    ArrayRules, Bound, Condition, Logic, Node, NodeId, ObjectRules, Pattern, Property, Relation,
    Size, StringRules, Types, Union,
};
use super::{Validator, pattern};
use crate::json::{Number, equal};
use crate::schema::{MULTIPLIED_OUT, Reference, rust_number_range};

/// Who wrote a schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// schemars did, so a `format` such as `uint32` is a Rust type whose range must hold.
    Derived,
    Foreign,
}

/// Why a schema is refused.
type Result<T> = std::result::Result<T, String>;

impl Validator {
    pub(crate) fn compile(root: &Value, origin: Origin) -> Result<Self> {
        let mut compiler = Compiler {
            root,
            origin,
            references_stand_alone: is_before_2019(root)?,
            places: Vec::new(),
            ids: foldhash::HashMap::default(),
        };
        compiler.id_of(Place {
            schema: root,
            pointer: "#".to_owned(),
            rebased: false,
        });
        // A queue rather than recursion, so that no schema can exhaust the stack.
        let mut nodes = Vec::new();
        while let Some(place) = compiler.places.get(nodes.len()).cloned() {
            let node = compiler.node(&place);
            nodes.push(node.map_err(|reason| format!("at {}: {reason}", place.pointer))?);
        }
        let mut validator = Self {
            nodes,
            has_retried_unions: false,
        };
        (validator.analyse())
            .map_err(|(id, reason)| format!("at {}: {reason}", compiler.places[id].pointer))?;
        Ok(validator)
    }
}

fn is_before_2019(root: &Value) -> Result<bool> {
    let Some(dialect) = root.get("$schema") else {
        return Ok(false);
    };
    let known = (dialect
        .as_str()
        .and_then(|uri| uri.split_once("://json-schema.org/")))
    .map(|(_, draft)| draft.trim_end_matches('#'));
    match known {
        Some("draft/2020-12/schema" | "draft/2019-09/schema" | "schema") => Ok(false),
        Some("draft-07/schema" | "draft-06/schema" | "draft-04/schema") => Ok(true),
        _ => Err(format!(
            "the dialect {dialect} is not supported; use draft 2020-12 or draft-07"
        )),
    }
}

#[derive(Clone)]
struct Place<'s> {
    schema: &'s Value,
    pointer: String,
    /// Inside a subschema with an `$id`, where `#` no longer means the root.
    rebased: bool,
}

struct Compiler<'s> {
    root: &'s Value,
    origin: Origin,
    /// Up to draft-07, keywords beside a `$ref` are ignored.
    references_stand_alone: bool,
    /// In the order of their ids.
    places: Vec<Place<'s>>,
    ids: foldhash::HashMap<*const Value, NodeId>,
}

impl<'s> Compiler<'s> {
    fn id_of(&mut self, place: Place<'s>) -> NodeId {
        *self.ids.entry(place.schema).or_insert_with(|| {
            self.places.push(place);
            self.places.len() - 1
        })
    }

    fn node(&mut self, place: &Place<'s>) -> Result<Node> {
        match place.schema {
            Value::Bool(true) => Ok(Node::of(Types::ANY)),
            Value::Bool(false) => Ok(Node::of(Types::NONE)),
            Value::Object(keywords) => Reader {
                compiler: self,
                place,
                keywords,
            }
            .node(),
            _ => Err("a schema must be an object or a boolean".to_owned()),
        }
    }
}

/// Reads the keywords of one schema object.
struct Reader<'r, 's> {
    compiler: &'r mut Compiler<'s>,
    place: &'r Place<'s>,
    keywords: &'s Map<String, Value>,
}

impl<'s> Reader<'_, 's> {
    fn node(mut self) -> Result<Node> {
        if let Some(keyword) = ["$dynamicRef", "$recursiveRef"]
            .into_iter()
            .find(|k| self.has(k))
        {
            return Err(format!("`{keyword}` is not supported; use `$ref`"));
        }
        let reference = self.reference()?;
        if reference.is_some() && self.compiler.references_stand_alone {
            let logic = Logic {
                all: reference.into_iter().collect(),
                ..Logic::default()
            };
            return Ok(Node {
                logic: Some(logic.into()),
                ..Node::of(Types::ANY)
            });
        }
        let types = Node::of(self.types()?);
        Ok(Node {
            allowed: self.allowed()?,
            bounds: self.bounds()?,
            string: self.string()?.map(Box::new),
            array: self.array()?.map(Box::new),
            object: self.object()?.map(Box::new),
            logic: self.logic(reference)?.map(Box::new),
            default: self.keywords.get("default").cloned().map(Box::new),
            format: (self.place.schema["format"].as_str())
                .filter(|_| types.types.meets(Types::STRING))
                .map(Box::from),
            ..types
        })
    }

    fn has(&self, keyword: &str) -> bool {
        self.keywords.contains_key(keyword)
    }

    fn read<T>(
        &self,
        keyword: &str,
        expected: &str,
        read: impl FnOnce(&'s Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = || format!("`{keyword}` must be {expected}");
        (self
            .keywords
            .get(keyword)
            .map(|value| read(value).ok_or_else(wrong)))
        .transpose()
    }

    fn entries(
        &self,
        keyword: &str,
    ) -> Result<impl Iterator<Item = (&'s String, &'s Value)> + use<'s>> {
        Ok(self
            .read(keyword, "an object", Value::as_object)?
            .into_iter()
            .flatten())
    }

    fn size(&self, min: &str, max: &str, otherwise: Size) -> Result<Size> {
        let count = |value: &Value| {
            value
                .as_f64()
                .filter(|n| *n >= 0.0 && n.fract() == 0.0)
                .map(|n| n as usize)
        };
        Ok(Size {
            min: self.read(min, "a count", count)?.unwrap_or(otherwise.min),
            max: self.read(max, "a count", count)?.unwrap_or(otherwise.max),
        })
    }

    fn below(&mut self, step: std::fmt::Arguments<'_>, schema: &'s Value) -> NodeId {
        let pointer = format!("{}/{step}", self.place.pointer);
        let rebased = self.place.rebased || Reference::rebases(schema);
        self.compiler.id_of(Place {
            schema,
            pointer,
            rebased,
        })
    }

    fn child(&mut self, keyword: &str) -> Option<NodeId> {
        let schema = self.keywords.get(keyword)?;
        Some(self.below(format_args!("{keyword}"), schema))
    }

    fn children(&mut self, keyword: &str) -> Result<Vec<NodeId>> {
        let schemas = self
            .read(keyword, "an array", Value::as_array)?
            .into_iter()
            .flatten();
        let child = |(index, schema)| self.below(format_args!("{keyword}/{index}"), schema);
        Ok(schemas.enumerate().map(child).collect())
    }

    fn reference(&mut self) -> Result<Option<NodeId>> {
        let Some(uri) = self.read("$ref", "a string", Value::as_str)? else {
            return Ok(None);
        };
        if self.place.rebased {
            return Err(
                "a `$ref` inside a subschema with its own `$id` is not supported".to_owned(),
            );
        }
        let Reference { schema, rebased } = Reference::follow(self.compiler.root, uri)?;
        Ok(Some(self.compiler.id_of(Place {
            schema,
            pointer: uri.to_owned(),
            rebased,
        })))
    }

    fn types(&self) -> Result<Types> {
        let named = |name: &Value| Types::named(name.as_str()?);
        let types = self.read(
            "type",
            "a JSON type or a list of them",
            |value| match value {
                Value::Array(names) => {
                    (names.iter()).try_fold(Types::NONE, |all, name| Some(all | named(name)?))
                }
                name => named(name),
            },
        )?;
        Ok(types.unwrap_or(Types::ANY))
    }

    fn allowed(&self) -> Result<Option<Box<[Value]>>> {
        let listed = self.read("enum", "an array", Value::as_array)?;
        Ok(match (listed, self.keywords.get("const")) {
            (Some(listed), Some(only)) => Some(
                listed
                    .iter()
                    .filter(|value| equal(*value, only))
                    .cloned()
                    .collect(),
            ),
            (Some(listed), None) => Some(listed.as_slice().into()),
            (None, only) => only.map(|only| [only.clone()].into()),
        })
    }

    fn bounds(&self) -> Result<Box<[Bound]>> {
        let mut bounds = Vec::new();
        // Draft-04 and OpenAPI 3.0 make a bound exclusive with a flag beside it.
        let flagged = |flag: &str, exclusive, inclusive| match self.keywords.get(flag) {
            Some(Value::Bool(true)) => exclusive,
            _ => inclusive,
        };
        for (keyword, relation) in [
            (
                "minimum",
                flagged("exclusiveMinimum", Relation::Above, Relation::AtLeast),
            ),
            ("exclusiveMinimum", Relation::Above),
            (
                "maximum",
                flagged("exclusiveMaximum", Relation::Below, Relation::AtMost),
            ),
            ("exclusiveMaximum", Relation::Below),
            ("multipleOf", Relation::MultipleOf),
        ] {
            if keyword.starts_with("exclusive") && self.place.schema[keyword].is_boolean() {
                continue;
            }
            if let Some(limit) = self
                .read(keyword, "a number", Value::as_number)?
                .map(Number::from)
            {
                if relation == Relation::MultipleOf && limit.to_f64() <= 0.0 {
                    return Err("`multipleOf` must be above zero".to_owned());
                }
                bounds.push(Bound {
                    relation,
                    limit,
                    printed: true,
                });
            }
        }
        let format = self.keywords.get("format").and_then(Value::as_str);
        if self.compiler.origin == Origin::Derived
            && let Some((min, max)) = format.and_then(rust_number_range)
        {
            let hidden = |(relation, limit)| Bound {
                relation,
                limit,
                printed: false,
            };
            bounds.extend([(Relation::AtLeast, min), (Relation::AtMost, max)].map(hidden));
        }
        Ok(bounds.into())
    }

    fn string(&self) -> Result<Option<StringRules>> {
        let chars = self.size("minLength", "maxLength", Size::ANY)?;
        let source = self.read("pattern", "a string", Value::as_str)?;
        let pattern = source.map(pattern::compile).transpose()?;
        Ok((chars != Size::ANY || pattern.is_some()).then_some(StringRules { chars, pattern }))
    }

    fn array(&mut self) -> Result<Option<ArrayRules>> {
        let (prefix, items) = match self.keywords.get("items") {
            Some(Value::Array(_)) => (self.children("items")?, self.child("additionalItems")),
            _ => (self.children("prefixItems")?, self.child("items")),
        };
        let len = self.size("minItems", "maxItems", Size::ANY)?;
        let unique = self.read("uniqueItems", "a boolean", Value::as_bool)? == Some(true);
        let matches = self.size(
            "minContains",
            "maxContains",
            Size {
                min: 1,
                ..Size::ANY
            },
        )?;
        let contains = self.child("contains").map(|node| (node, matches));
        let has_rules = !prefix.is_empty()
            || items.is_some()
            || len != Size::ANY
            || unique
            || contains.is_some();
        Ok(has_rules.then_some(ArrayRules {
            len,
            prefix,
            items,
            unique,
            contains,
        }))
    }

    fn object(&mut self) -> Result<Option<ObjectRules>> {
        const KEYWORDS: [&str; 9] = [
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "minProperties",
            "maxProperties",
            "dependentRequired",
            "dependencies",
        ];
        if !KEYWORDS.iter().any(|keyword| self.has(keyword)) {
            return Ok(None);
        }
        let required = self
            .read("required", "a list of names", names)?
            .unwrap_or_default();
        let required_names: foldhash::HashSet<_> = required.iter().collect();
        let properties: Vec<_> = (self.entries("properties")?)
            .map(|(name, schema)| Property {
                name: name.clone(),
                node: self.below(format_args!("properties/{name}"), schema),
                required: required_names.contains(name),
            })
            .collect();
        let patterns = self.entries("patternProperties")?.map(|(source, schema)| {
            let node = self.below(format_args!("patternProperties/{source}"), schema);
            Ok((pattern::compile(source)?, node))
        });
        Ok(Some(ObjectRules {
            patterns: patterns.collect::<Result<Vec<(Pattern, _)>>>()?,
            len: self.size("minProperties", "maxProperties", Size::ANY)?,
            positions: properties
                .iter()
                .map(|property| property.name.clone())
                .zip(0..)
                .collect(),
            properties,
            required,
            additional: self.child("additionalProperties"),
            names: self.child("propertyNames"),
            companions: self.companions()?,
        }))
    }

    fn companions(&self) -> Result<Vec<(String, String)>> {
        let legacy = self
            .entries("dependencies")?
            .filter(|(_, needs)| needs.is_array());
        let mut companions = Vec::new();
        for (key, needs) in self.entries("dependentRequired")?.chain(legacy) {
            let needs =
                names(needs).ok_or(format!("what {key:?} depends on must be a list of names"))?;
            companions.extend(needs.into_iter().map(|need| (key.clone(), need)));
        }
        Ok(companions)
    }

    fn logic(&mut self, reference: Option<NodeId>) -> Result<Option<Logic>> {
        let mut logic = Logic {
            all: reference
                .into_iter()
                .chain(self.children("allOf")?)
                .collect(),
            not: self.child("not"),
            condition: self.child("if").map(|test| Condition {
                test,
                then: self.child("then"),
                otherwise: self.child("else"),
            }),
            unevaluated_items: self.child("unevaluatedItems"),
            unevaluated_properties: self.child("unevaluatedProperties"),
            ..Logic::default()
        };
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            if self.has(keyword) {
                logic.unions.push(Union {
                    branches: self.children(keyword)?,
                    exclusive,
                    is_retried: !exclusive
                        && self.compiler.origin == Origin::Derived
                        && !self.has(MULTIPLIED_OUT),
                    tag: None,
                });
            }
        }
        for keyword in ["dependentSchemas", "dependencies"] {
            for (key, schema) in self
                .entries(keyword)?
                .filter(|(_, schema)| !schema.is_array())
            {
                let node = self.below(format_args!("{keyword}/{key}"), schema);
                logic.dependents.push((key.clone(), node));
            }
        }
        let is_used = logic.operands().next().is_some()
            || !logic.unions.is_empty()
            || logic
                .unevaluated_items
                .or(logic.unevaluated_properties)
                .is_some();
        Ok(is_used.then_some(logic))
    }
}

/// A list of strings, without repeats.
fn names(list: &Value) -> Option<Vec<String>> {
    let mut seen = foldhash::HashSet::default();
    let names = list
        .as_array()?
        .iter()
        .filter(|name| seen.insert(name.as_str()));
    names.map(|name| name.as_str().map(str::to_owned)).collect()
}
