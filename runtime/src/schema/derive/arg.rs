//! What `#[arg]` adds to the schema of a parameter's type.

#![allow(missing_docs)]

use serde_json::Value;

use super::drop_null;
use crate::schema::merge::merge_keyword;
use crate::schema::portable::spell_out_boolean;
use crate::schema::{Keywords, check_ranges, marker, types_of};

/// What `#[arg]` and the doc comment say about one parameter.
#[derive(Default)]
#[doc(hidden)]
pub struct Arg {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub description: Option<&'static str>,
    /// The inner `None` is a default whose type cannot be serialised.
    pub default: Option<Option<Value>>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub clamp: bool,
    pub min_len: Option<usize>,
    pub max_len: Option<usize>,
    pub pattern: Option<&'static str>,
    pub format: Option<&'static str>,
    pub flatten: bool,
    pub secret: bool,
}

impl Arg {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub(super) fn annotate(&self, schema: Value, document: &Value) -> Result<Value, String> {
        let types = types_of(&schema, document);
        let mut keywords = schema.as_object().cloned().unwrap_or_default();
        self.add_bounds(&mut keywords, &types)?;
        if let Some(format) = self.format {
            add_format(&mut keywords, format, &types, document)?;
        }
        if self.clamp {
            keywords.insert(marker::CLAMP.to_owned(), true.into());
        }
        if self.secret {
            keywords.insert("writeOnly".to_owned(), true.into());
        }
        if let Some(description) = self.description {
            keywords.insert("description".to_owned(), description.into());
        }
        if let Some(default) = &self.default {
            if keywords.contains_key(marker::PATCH) {
                return Err("a `Patch` that is left out is `Keep`; remove its `default`".to_owned());
            }
            // A parameter's default stands for `null` too.
            drop_null(&mut keywords);
            match default {
                Some(value) => keywords.insert("default".to_owned(), value.clone()),
                None => keywords.insert(marker::HIDDEN_DEFAULT.to_owned(), true.into()),
            };
        }
        Ok(keywords.into())
    }

    fn add_bounds(&self, keywords: &mut Keywords, types: &[&str]) -> Result<(), String> {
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
            fitting().for_each(|(_, keyword)| merge_keyword(keywords, keyword, &value));
        }
        check_ranges(keywords)
    }
}

/// On a list, a format is that of the items.
fn add_format(
    schema: &mut Keywords,
    format: &str,
    types: &[&str],
    document: &Value,
) -> Result<(), String> {
    let holds_text = |items: &&mut Value| types_of(items, document).contains(&"string");
    let text = match schema.get_mut("items").filter(holds_text) {
        Some(items) => spell_out_boolean(items),
        None if types.contains(&"string") => schema,
        None => return Err("`format` applies only to text, or a list of it".to_owned()),
    };
    for keyword in ["format", marker::FORMAT] {
        text.insert(keyword.to_owned(), format.into());
    }
    Ok(())
}
