//! serde decodes an untagged enum as its first variant that fits, and overlooks unknown fields.
//! So a value that the schema reads as a later variant can reach the function as an earlier one,
//! without some of its fields. Such an enum is refused.

use serde_json::Value;

use crate::schema::{Keywords, items, keyword, listed, reference};

/// `schema` is as schemars derived it, and `definitions` is where its references lead.
pub(super) fn check(schema: &Value, definitions: &Value) -> Result<(), String> {
    let variants: Vec<_> = items(&schema["anyOf"])
        .iter()
        .filter_map(|variant| reference::resolve(variant, definitions).as_object())
        .filter(|variant| variant.contains_key("properties"))
        .collect();
    for (position, later) in variants.iter().enumerate() {
        if let Some(earlier) = variants[..position].iter().find(|v| shadows(v, later)) {
            return Err(format!(
                "in an untagged enum, serde would read the variant {} as the earlier {} and drop \
                 the other fields; put it first, or add `#[serde(deny_unknown_fields)]`",
                outline(later),
                outline(earlier),
            ));
        }
    }
    keyword::subschemas(schema).try_for_each(|(_, subschema)| check(subschema, definitions))
}

fn fields(variant: &Keywords) -> impl Iterator<Item = &str> {
    let properties = variant["properties"].as_object();
    properties.into_iter().flatten().map(|(name, _)| &**name)
}

fn outline(variant: &Keywords) -> String {
    format!("{{{}}}", fields(variant).collect::<Vec<_>>().join(", "))
}

/// True only where it is certain, since a false positive makes the tool unusable.
fn shadows(earlier: &Keywords, later: &Keywords) -> bool {
    const DECIDE_OTHER_KEYS: [&str; 6] = [
        "additionalProperties",
        "unevaluatedProperties",
        "patternProperties",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    let own = &earlier["properties"];
    let other = &later["properties"];
    let has_what_it_needs = listed(earlier, "required")
        .iter()
        .filter_map(Value::as_str)
        .all(|name| other.get(name).is_some());
    let can_read_the_shared = fields(earlier).all(|name| {
        other
            .get(name)
            .is_none_or(|schema| overlap(&own[name], schema))
    });
    !(DECIDE_OTHER_KEYS.iter()).any(|keyword| earlier.contains_key(*keyword))
        && has_what_it_needs
        && can_read_the_shared
        && fields(later).any(|name| own.get(name).is_none())
}

fn overlap(a: &Value, b: &Value) -> bool {
    let agree = |keyword: &&str| a[*keyword] == b[*keyword];
    let structure = [
        "type",
        "enum",
        "const",
        "$ref",
        "anyOf",
        "oneOf",
        "items",
        "prefixItems",
        "properties",
        "additionalProperties",
    ];
    structure.iter().all(agree)
}
