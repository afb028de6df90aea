//! Builds a tool's input schema from its parameters, one at a time.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::parameter::{is_patch, patch_schema};
use super::variants::Variants;
use super::{Arg, Parameter, generator, input_schema};
use crate::schema::Keywords;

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
    /// Each with the name that it stands for.
    pub(crate) aliases: Vec<(&'static str, &'static str)>,
}

impl Parameters {
    pub fn add<'de, T: Parameter<'de>>(&mut self, arg: Arg) {
        let schema = T::schema(&mut self.generator);
        self.declared.push((arg, schema, T::absent().is_some()));
    }

    /// `schema` describes the value that is sent, whether or not `T` makes that optional.
    pub(crate) fn add_described<'de, T: Parameter<'de>>(
        &mut self,
        arg: Arg,
        schema: fn(&mut SchemaGenerator) -> schemars::Schema,
    ) {
        let mut schema = schema(&mut self.generator).to_value();
        if is_patch::<T>() {
            schema = patch_schema(json!({"anyOf": [schema, {"type": "null"}]}));
        }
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

        let mut parts = Vec::new();
        let mut claims = Vec::new();
        let mut defaults = Vec::new();
        let mut aliases = Vec::new();
        for (arg, schema, is_option) in parameters.declared {
            let blame = |problem: String| format!("parameter `{}`: {problem}", arg.name);
            let part = if arg.flatten {
                schema
            } else {
                let property = arg.annotate(schema, &document).map_err(blame)?;
                let required = (!is_option && arg.default.is_none()).then_some(arg.name);
                json!({"properties": {arg.name: property}, "required": required.as_slice()})
            };
            claims.push(Claim::of(&part, &arg, &document).map_err(blame)?);
            aliases.extend(arg.aliases.iter().map(|alias| (*alias, arg.name)));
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
            aliases,
        })
    }
}

/// The keys of the arguments that one parameter takes.
struct Claim {
    names: Vec<String>,
    is_flattened: bool,
    takes_the_rest: bool,
}

impl Claim {
    fn of(part: &Value, arg: &Arg, document: &Value) -> Result<Self, String> {
        let variants = Variants::of(part, document)?.objects;
        let properties = variants
            .iter()
            .filter_map(|variant| variant["properties"].as_object());
        let mut names: Vec<_> = properties.flat_map(Keywords::keys).cloned().collect();
        names.extend(arg.aliases.iter().map(|alias| (*alias).to_owned()));
        names.sort();
        names.dedup();
        let takes_the_rest = variants.iter().any(|variant| {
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
            is_flattened: arg.flatten,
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
        let keys = |claim: &Self| {
            if claim.takes_the_rest {
                FlattenedKeys::AllBut(
                    all.iter()
                        .filter(|name| !claim.names.contains(name))
                        .cloned()
                        .collect(),
                )
            } else {
                FlattenedKeys::Only(claim.names.clone())
            }
        };
        Ok(claims
            .iter()
            .filter(|claim| claim.is_flattened)
            .map(keys)
            .collect())
    }
}
