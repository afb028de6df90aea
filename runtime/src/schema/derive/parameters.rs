//! Builds a tool's input schema from its parameters, one at a time.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::variants::Variants;
use super::{Parameter, generator, input_schema};
use crate::json::Number;
use crate::schema::merge::merge_keyword;
use crate::schema::{Keywords, listed, reference};

/// What `#[arg]` and the doc comment say about one parameter.
#[derive(Default)]
#[doc(hidden)]
pub struct Arg {
    pub name: &'static str,
    pub description: Option<&'static str>,
    /// The inner `None` is a default whose type cannot be serialised.
    pub default: Option<Option<Value>>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub min_len: Option<usize>,
    pub max_len: Option<usize>,
    pub pattern: Option<&'static str>,
    pub flatten: bool,
}

#[doc(hidden)]
pub struct Parameters {
    generator: SchemaGenerator,
    declared: Vec<(Arg, Value, bool)>,
}

/// The keys that belong to one flattened parameter.
#[derive(Debug)]
pub(crate) enum FlattenedKeys {
    Only(Vec<String>),
    /// It holds a map, which takes every key but those of the other parameters.
    AllBut(Vec<String>),
}

impl FlattenedKeys {
    pub(crate) fn contains(&self, key: &str) -> bool {
        match self {
            Self::Only(own) => own.iter().any(|name| name == key),
            Self::AllBut(others) => others.iter().all(|name| name != key),
        }
    }
}

pub(crate) struct Derived {
    /// Keeps a union at the root, and the Rust type of each number.
    pub(crate) enforced: Value,
    pub(crate) defaults: Vec<(&'static str, Value)>,
    pub(crate) flattened: Vec<FlattenedKeys>,
}

impl Parameters {
    pub fn add<'de, T: Parameter<'de>>(&mut self, arg: Arg) {
        let schema = T::schema(&mut self.generator);
        self.declared.push((arg, schema, T::absent().is_some()));
    }

    fn of(declare: fn(&mut Self)) -> Self {
        let mut parameters = Self {
            generator: generator(SchemaSettings::draft2020_12()),
            declared: Vec::new(),
        };
        declare(&mut parameters);
        parameters
    }

    /// Evaluates each `#[arg(default)]` afresh.
    pub(crate) fn defaults(declare: fn(&mut Self)) -> Vec<(&'static str, Value)> {
        let declared = Self::of(declare).declared.into_iter();
        let defaults = declared.filter_map(|(arg, ..)| Some((arg.name, arg.default??)));
        defaults.collect()
    }

    pub(crate) fn derive(declare: fn(&mut Self)) -> Result<Derived, String> {
        let mut parameters = Self::of(declare);
        let definitions = parameters.generator.take_definitions(false);
        let document = json!({"$defs": definitions});

        let (mut parts, mut claims, mut defaults) = (Vec::new(), Vec::new(), Vec::new());
        for (arg, schema, is_option) in parameters.declared {
            let blame = |problem: String| format!("parameter `{}`: {problem}", arg.name);
            let part = if arg.flatten {
                schema
            } else {
                let property = arg.annotate(schema, &document).map_err(blame)?;
                let required = (!is_option && arg.default.is_none()).then_some(arg.name);
                json!({"properties": {arg.name: property}, "required": required.as_slice()})
            };
            claims.push(Claim::of(&part, arg.flatten, &document).map_err(blame)?);
            defaults.extend(arg.default.flatten().map(|default| (arg.name, default)));
            parts.push(part);
        }

        let mut enforced = input_schema(json!({"type": "object", "allOf": parts}), definitions)?;
        if let Value::Object(root) = &mut enforced {
            // These came from a flattened type, and do not describe the tool.
            root.retain(|keyword, value| {
                !matches!(keyword.as_str(), "title" | "description") && *value != json!([])
            });
        }
        Ok(Derived {
            enforced,
            defaults,
            flattened: Claim::share_out(&claims)?,
        })
    }
}

impl Arg {
    pub fn new(name: &'static str, flatten: bool) -> Self {
        Self {
            name,
            flatten,
            ..Self::default()
        }
    }

    fn annotate(&self, schema: Value, document: &Value) -> Result<Value, String> {
        let types = types_of(&schema, document, 0);
        let mut keywords = schema.as_object().cloned().unwrap_or_default();
        let numbers = |keyword| [("integer", keyword), ("number", keyword)];
        let lengths = |[string, array, object]: [&'static str; 3]| {
            [("string", string), ("array", array), ("object", object)]
        };
        let constraints: [(_, _, &[_]); 5] = [
            ("min", self.min.clone(), &numbers("minimum")),
            ("max", self.max.clone(), &numbers("maximum")),
            (
                "min_len",
                self.min_len.map(Value::from),
                &lengths(["minLength", "minItems", "minProperties"]),
            ),
            (
                "max_len",
                self.max_len.map(Value::from),
                &lengths(["maxLength", "maxItems", "maxProperties"]),
            ),
            (
                "pattern",
                self.pattern.map(Value::from),
                &[("string", "pattern")],
            ),
        ];
        for (option, value, keywords_by_type) in constraints {
            let Some(value) = value else { continue };
            let fitting = || {
                keywords_by_type
                    .iter()
                    .filter(|(name, _)| types.contains(name))
            };
            if fitting().next().is_none() {
                let wanted: Vec<_> = keywords_by_type.iter().map(|(name, _)| *name).collect();
                return Err(format!(
                    "`{option}` applies only to a schema of type {}",
                    wanted.join(" or ")
                ));
            }
            fitting().for_each(|(_, keyword)| merge_keyword(&mut keywords, keyword, &value));
        }
        for (min, max) in [
            ("minimum", "maximum"),
            ("minLength", "maxLength"),
            ("minItems", "maxItems"),
        ] {
            if let (Some(low), Some(high)) = (number(keywords.get(min)), number(keywords.get(max)))
                && low.compare(high).is_gt()
            {
                return Err(format!(
                    "no value is both at least {low} and at most {high}"
                ));
            }
        }
        keywords.extend(
            self.description
                .map(|text| ("description".to_owned(), text.into())),
        );
        keywords.extend(
            self.default
                .clone()
                .flatten()
                .map(|value| ("default".to_owned(), value)),
        );
        Ok(keywords.into())
    }
}

fn number(value: Option<&Value>) -> Option<Number> {
    value?.as_number().map(Number::from)
}

fn types_of<'s>(schema: &'s Value, document: &'s Value, depth: usize) -> Vec<&'s str> {
    const MAX_DEPTH: usize = 8;
    let Some(keywords) = schema.as_object().filter(|_| depth < MAX_DEPTH) else {
        return Vec::new();
    };
    let branches = listed(keywords, "anyOf")
        .iter()
        .chain(listed(keywords, "oneOf"));
    let below = branches.chain(reference::target(schema, document));
    let own = listed(keywords, "type")
        .iter()
        .chain(keywords.get("type"))
        .filter_map(Value::as_str);
    own.chain(below.flat_map(|branch| types_of(branch, document, depth + 1)))
        .collect()
}

/// The keys of the arguments that one parameter takes.
struct Claim {
    names: Vec<String>,
    is_flattened: bool,
    takes_the_rest: bool,
}

impl Claim {
    fn of(part: &Value, is_flattened: bool, document: &Value) -> Result<Self, String> {
        let variants = Variants::of(part, document)?.objects;
        let properties = variants
            .iter()
            .filter_map(|variant| variant["properties"].as_object());
        let mut names: Vec<_> = properties.flat_map(Keywords::keys).cloned().collect();
        names.sort();
        names.dedup();
        let takes_the_rest = (variants.iter()).any(|variant| {
            variant.contains_key("additionalProperties")
                || variant.contains_key("patternProperties")
        });
        if names.is_empty() && !takes_the_rest {
            return Err(
                "`flatten` needs a struct with fields, a map, or an enum of those".to_owned(),
            );
        }
        Ok(Self {
            names,
            is_flattened,
            takes_the_rest,
        })
    }

    fn share_out(claims: &[Self]) -> Result<Vec<FlattenedKeys>, String> {
        let mut all: Vec<_> = claims
            .iter()
            .flat_map(|claim| claim.names.clone())
            .collect();
        all.sort();
        if let Some(pair) = all.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!(
                "two parameters are named `{}` once flattened; rename one",
                pair[0]
            ));
        }
        if claims.iter().filter(|claim| claim.takes_the_rest).count() > 1 {
            return Err("only one flattened parameter can hold a map".to_owned());
        }
        let keys = |claim: &Self| match claim.takes_the_rest {
            true => FlattenedKeys::AllBut(
                all.iter()
                    .filter(|name| !claim.names.contains(name))
                    .cloned()
                    .collect(),
            ),
            false => FlattenedKeys::Only(claim.names.clone()),
        };
        Ok(claims
            .iter()
            .filter(|claim| claim.is_flattened)
            .map(keys)
            .collect())
    }
}
