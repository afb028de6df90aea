//! Providers refuse a union at the root of a schema, so it is shown as one plain object.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Keywords, Reference, append_description, listed};

const NOT_AT_THE_ROOT: [&str; 10] = [
    "$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "then", "else",
];

/// These two bound the work on a schema whose references loop or fan out.
const MAX_DEPTH: usize = 32;
const MAX_PARTS: usize = 4096;

/// An object schema with the properties of all branches, which accepts whatever `schema` does.
pub(crate) fn plain_root(schema: &Value) -> Cow<'_, Value> {
    let is_plain = |root: &&Keywords| {
        !NOT_AT_THE_ROOT
            .iter()
            .any(|keyword| root.contains_key(*keyword))
    };
    let Some(root) = schema.as_object().filter(|root| !is_plain(root)) else {
        return Cow::Borrowed(schema);
    };
    let outline = Outliner {
        root: schema,
        parts_left: MAX_PARTS,
    }
    .outline(schema, 0);
    let mut plain = Keywords::new();
    plain.insert("type".to_owned(), "object".into());
    plain.insert("properties".to_owned(), outline.properties.into());
    if !outline.required.is_empty() {
        plain.insert("required".to_owned(), outline.required.into());
    }
    plain.extend(
        outline
            .additional
            .map(|schema| ("additionalProperties".to_owned(), schema)),
    );
    for kept in ["title", "description", "$defs", "definitions"] {
        plain.extend(root.get(kept).map(|value| (kept.to_owned(), value.clone())));
    }
    Cow::Owned(plain.into())
}

#[derive(Default)]
struct Outline {
    properties: Keywords,
    required: Vec<Value>,
    additional: Option<Value>,
    description: Option<String>,
}

struct Outliner<'s> {
    root: &'s Value,
    parts_left: usize,
}

impl Outliner<'_> {
    fn outline(&mut self, schema: &Value, depth: usize) -> Outline {
        let Some(keywords) = schema
            .as_object()
            .filter(|_| depth < MAX_DEPTH && self.parts_left > 0)
        else {
            return Outline::default();
        };
        self.parts_left -= 1;
        let mut outline = Outline {
            properties: schema["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
            required: listed(keywords, "required").to_vec(),
            additional: (keywords.get("additionalProperties"))
                .or(keywords.get("unevaluatedProperties"))
                .filter(|_| !keywords.contains_key("patternProperties"))
                .cloned(),
            description: schema["description"].as_str().map(str::to_owned),
        };
        let target = schema["$ref"]
            .as_str()
            .and_then(|uri| Reference::follow(self.root, uri).ok());
        for part in target
            .map(|target| target.schema)
            .into_iter()
            .chain(listed(keywords, "allOf"))
        {
            outline.include(self.outline(part, depth + 1));
        }
        for union in ["anyOf", "oneOf"] {
            let branches = listed(keywords, union)
                .iter()
                .map(|branch| self.outline(branch, depth + 1));
            outline.include(Outline::any_of(&branches.collect::<Vec<_>>()));
        }
        for consequence in ["then", "else"]
            .into_iter()
            .filter_map(|keyword| keywords.get(keyword))
        {
            let properties = self.outline(consequence, depth + 1).properties;
            outline.include(Outline {
                properties,
                ..Outline::default()
            });
        }
        outline
    }
}

impl Outline {
    fn include(&mut self, part: Self) {
        for (name, schema) in part.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in part.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
        self.additional = self.additional.take().or(part.additional);
    }

    fn any_of(branches: &[Self]) -> Self {
        let Some(first) = branches.first() else {
            return Self::default();
        };
        let required: Vec<_> = (first.required.iter())
            .filter(|name| branches.iter().all(|branch| branch.required.contains(name)))
            .cloned()
            .collect();
        let tag = required.iter().filter_map(Value::as_str).find(|name| {
            let tags: Option<Vec<_>> = branches
                .iter()
                .map(|branch| branch.constant(name))
                .collect();
            tags.is_some_and(|tags| tags.iter().any(|tag| *tag != tags[0]))
        });
        let mut properties = Keywords::new();
        for name in branches.iter().flat_map(|branch| branch.properties.keys()) {
            if !properties.contains_key(name) {
                properties.insert(name.clone(), Self::property(name, branches, tag));
            }
        }
        if let Some(tag) = tag
            && let Some(Value::Object(schema)) = properties.get_mut(tag)
        {
            for line in Self::describe_tags(tag, branches) {
                append_description(schema, &line);
            }
        }
        let additional = (first.additional.clone()).filter(|_| {
            branches
                .iter()
                .all(|branch| branch.additional == first.additional)
        });
        Self {
            properties,
            required,
            additional,
            description: None,
        }
    }

    /// A line for each value of `tag` whose branch has a description of its own.
    fn describe_tags(tag: &str, branches: &[Self]) -> Vec<String> {
        let line = |branch: &Self| {
            let (value, description) = (branch.constant(tag)?, branch.description.as_ref()?);
            let is_shared = branches.iter().any(|other| {
                other.description == branch.description && other.constant(tag) != Some(value)
            });
            let words: Vec<_> = description.split_whitespace().collect();
            (!is_shared).then(|| format!("{value}: {}", words.join(" ")))
        };
        let mut lines: Vec<_> = branches.iter().filter_map(line).collect();
        lines.dedup();
        lines
    }

    fn constant(&self, name: &str) -> Option<&Value> {
        let property = self.properties.get(name)?.as_object()?;
        match listed(property, "enum") {
            [only] => Some(only),
            _ => property.get("const"),
        }
    }

    /// One schema for `name` in all the branches that have it, which says which those are.
    fn property(name: &str, branches: &[Self], tag: Option<&str>) -> Value {
        let owners: Vec<_> = branches
            .iter()
            .filter(|branch| branch.properties.contains_key(name))
            .collect();
        let forms = distinct(owners.iter().map(|owner| &owner.properties[name]));
        let constants: Option<Vec<_>> = owners.iter().map(|owner| owner.constant(name)).collect();
        let mut schema = match (forms.as_slice(), constants) {
            ([only], _) => (*only).clone(),
            (_, Some(values)) if values.iter().all(|value| value.is_string()) => {
                json!({"type": "string", "enum": distinct(values)})
            }
            _ => json!({"anyOf": forms}),
        };
        if let (Some(tag), Some(keywords)) = (tag, schema.as_object_mut())
            && owners.len() < branches.len()
        {
            let tags = distinct(owners.iter().filter_map(|owner| owner.constant(tag)));
            let tags: Vec<_> = tags.into_iter().map(Value::to_string).collect();
            let is_required = owners
                .iter()
                .all(|owner| owner.required.iter().any(|own| own == name));
            let when = if is_required {
                "Required when, and only when,"
            } else {
                "Only when"
            };
            append_description(keywords, &format!("{when} {tag} is {}.", tags.join(" or ")));
        }
        schema
    }
}

fn distinct<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<&'v Value> {
    let mut distinct = Vec::new();
    for value in values {
        if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}
