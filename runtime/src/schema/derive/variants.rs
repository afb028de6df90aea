//! `#[serde(flatten)]` on an enum gives an object with a union beside its properties, which no
//! simple keyword can close. This multiplies it out into a union of whole objects.

use serde_json::{Value, json};

use crate::schema::merge::merge_keyword;
use crate::schema::reference::Reference;
use crate::schema::{Keywords, keyword, listed};

/// Each flattened enum multiplies the count, and a model has to read them all.
const MAX_VARIANTS: usize = 512;

/// Flattening nested deeper than this is a type that contains itself.
const MAX_DEPTH: usize = 32;

pub(super) const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(super) struct Variants {
    pub(super) objects: Vec<Keywords>,
    /// Only `oneOf` was involved.
    pub(super) exclusive: bool,
}

impl Variants {
    /// `definitions` is a document in which the references of `schema` can be followed.
    pub(super) fn of(schema: &Value, definitions: &Value) -> Result<Self, String> {
        let mut variants = Self {
            objects: Vec::new(),
            exclusive: true,
        };
        variants.objects = variants.expand(schema, definitions, 0)?;
        Ok(variants)
    }

    fn expand(
        &mut self,
        schema: &Value,
        definitions: &Value,
        depth: usize,
    ) -> Result<Vec<Keywords>, String> {
        let mut own = schema.as_object().cloned().unwrap_or_default();
        if depth > MAX_DEPTH {
            return Err("a type is flattened into itself".to_owned());
        }
        match own.get("type").map(|types| (types, types.as_array())) {
            None => {}
            Some((types, _)) if types == "object" => {}
            // An absent `Option`, or an untagged unit variant: no keys at all.
            Some((types, _)) if types == "null" => return Ok(vec![Keywords::new()]),
            Some((_, Some(types))) if types.contains(&json!("object")) => {
                own.insert("type".to_owned(), "object".into());
                let optional = json!({"anyOf": [own, {"type": "null"}]});
                return self.expand(&optional, definitions, depth + 1);
            }
            Some(_) => return Ok(unit_variants(&own)),
        }

        let mut factors = Vec::new();
        if let Some(Value::String(uri)) = own.shift_remove("$ref") {
            let target = Reference::follow(definitions, &uri)?.schema;
            factors.push(self.expand(target, definitions, depth + 1)?);
        }
        for combiner in COMBINERS {
            let Some(Value::Array(parts)) = own.shift_remove(combiner) else {
                continue;
            };
            let parts = parts
                .iter()
                .map(|part| self.expand(part, definitions, depth + 1));
            let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
            self.exclusive &= combiner != "anyOf";
            match combiner {
                "allOf" => factors.extend(parts),
                _ => factors.push(parts.concat()),
            }
        }
        if !factors.is_empty() {
            // These describe the whole, not each variant.
            own.retain(|keyword, _| {
                !matches!(keyword.as_str(), "title" | "description" | "default")
            });
        }
        factors
            .into_iter()
            .try_fold(vec![add_part(Keywords::new(), &own)], |so_far, factor| {
                if so_far.len() * factor.len() > MAX_VARIANTS {
                    return Err(format!(
                        "flattened enums give more than {MAX_VARIANTS} combinations"
                    ));
                }
                Ok(so_far
                    .iter()
                    .flat_map(|a| factor.iter().map(|b| add_part(a.clone(), b)))
                    .collect())
            })
    }
}

/// serde flattens the unit variant `A` as `"A": null`.
fn unit_variants(schema: &Keywords) -> Vec<Keywords> {
    let names = listed(schema, "enum")
        .iter()
        .chain(schema.get("const"))
        .filter_map(Value::as_str);
    let variant = |name: &str| {
        Keywords::from_iter([
            ("properties".to_owned(), json!({name: {"type": "null"}})),
            ("required".to_owned(), json!([name])),
        ])
    };
    names.map(variant).collect()
}

fn add_part(mut object: Keywords, part: &Keywords) -> Keywords {
    object.insert("type".to_owned(), "object".into());
    object.entry("properties").or_insert_with(|| json!({}));
    for (name, value) in part {
        match name.as_str() {
            // Closing is decided once all the parts are in.
            "additionalProperties" | "unevaluatedProperties" if *value == false => {}
            // Within one whole object the two mean the same.
            "unevaluatedProperties" => merge_keyword(&mut object, "additionalProperties", value),
            // The later part is more specific, so it wins.
            _ if keyword::is_annotation(name) => drop(object.insert(name.clone(), value.clone())),
            _ => merge_keyword(&mut object, name, value),
        }
    }
    // Two flattened maps disagree on the other keys. Their decoders enforce what is left out.
    object.shift_remove("allOf");
    object
}
