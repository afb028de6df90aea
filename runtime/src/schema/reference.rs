//! Following a `$ref` within one schema.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::keyword::{self, Role};
use super::merge::merge;
use super::{Keywords, entries, items, weight};

/// How many references one schema that is quoted in a description may have written out.
const MAX_INLINED: usize = 16;

/// Far more than real schemas pass through, and an end to those that loop.
const MAX_FOLLOWED: usize = 32;

pub(super) fn to_definition(name: &str) -> String {
    format!("#/$defs/{name}")
}

/// The definition that a normalised schema refers to.
pub(crate) fn definition_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// The target of the `$ref` in `schema`, if it has one that can be followed.
pub(super) fn target<'s>(schema: &Value, root: &'s Value) -> Option<&'s Value> {
    let reference = Reference::follow(root, schema["$ref"].as_str()?);
    Some(reference.ok()?.schema)
}

/// The schema that `schema` stands for, if it is no more than a reference or an `allOf` of one.
pub(super) fn resolve<'s>(mut schema: &'s Value, root: &'s Value) -> &'s Value {
    for _ in 0..MAX_FOLLOWED {
        let has_rules = ["properties", "enum", "const"].map(|name| schema.get(name).is_some());
        schema = match (target(schema, root), items(&schema["allOf"])) {
            (Some(next), []) | (None, [next]) if !has_rules.contains(&true) => next,
            _ => break,
        };
    }
    schema
}

/// The names of the `definitions` to which references lead from `start`, at any distance.
pub(super) fn reachable<'s>(start: &'s Value, definitions: &'s Value) -> BTreeSet<&'s str> {
    let mut names = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(schema) = pending.pop() {
        if let Some(name) = definition_name(schema)
            && names.insert(name)
        {
            pending.push(&definitions[name]);
        }
        let children = keyword::subschemas(schema).filter(|(keyword, _)| *keyword != "$defs");
        pending.extend(children.map(|(_, child)| child));
    }
    names
}

/// Adds to `names` the definitions from which references lead to one of them, at any distance.
pub(super) fn add_referrers(names: &mut HashSet<String>, definitions: &Keywords) {
    let mut referrers: HashMap<&str, Vec<&String>> = HashMap::default();
    for (name, definition) in definitions {
        for target in reachable(definition, &Value::Null) {
            referrers.entry(target).or_default().push(name);
        }
    }
    let mut pending: Vec<_> = names.iter().cloned().collect();
    while let Some(name) = pending.pop() {
        let direct = referrers.remove(name.as_str()).unwrap_or_default();
        pending.extend(direct.iter().map(|referrer| (*referrer).clone()));
        names.insert(name);
    }
}

/// Each property that a normalised schema or one of its conditions or branches names, with its
/// schema there, which may be null. Adds the schemas that it reads to `work`.
pub(super) fn named_properties<'s>(
    start: &'s Value,
    definitions: &'s Value,
    work: &mut usize,
) -> Vec<(&'s str, &'s Value)> {
    let mut declared = Vec::new();
    let mut mentioned = Vec::new();
    let mut followed = HashSet::default();
    let mut pending = std::collections::VecDeque::from([start]);
    while let Some(schema) = pending.pop_front() {
        *work += 1;
        declared.extend(entries(&schema["properties"]).map(|(name, one)| (name.as_str(), one)));
        let dependent = entries(&schema["dependentRequired"]).flat_map(|(_, names)| items(names));
        let required = items(&schema["required"]).iter().chain(dependent);
        mentioned.extend(required.filter_map(Value::as_str));
        let target = definition_name(schema).filter(|name| followed.insert(*name));
        pending.extend(target.map(|name| &definitions[name]));
        let operands = keyword::subschemas(schema)
            .filter(|(name, _)| keyword::role(name) == Role::Logic && *name != "not");
        pending.extend(operands.map(|(_, operand)| operand));
    }
    declared.extend(mentioned.into_iter().map(|name| (name, &Value::Null)));
    *work += declared
        .iter()
        .map(|(name, _)| 1 + weight(name))
        .sum::<usize>();
    declared
}

/// A normalised schema with its references written out, to be quoted where `$defs` is not sent.
pub(super) fn inlined(mut schema: Value, definitions: &Value) -> Value {
    fn inline(schema: &mut Value, definitions: &Value, room: &mut usize) {
        let name = definition_name(schema).map(str::to_owned);
        let Value::Object(keywords) = schema else {
            return;
        };
        let Some(name) = name else {
            let children = keyword::subschemas_mut(keywords);
            return children.for_each(|(_, child)| inline(child, definitions, room));
        };
        keywords.shift_remove("$ref");
        match &definitions[&name] {
            Value::Object(definition) if *room > 0 => {
                *room -= 1;
                merge(keywords, definition);
            }
            _ => drop(keywords.insert("title".into(), json!(name))),
        }
        inline(schema, definitions, room);
    }
    inline(&mut schema, definitions, &mut { MAX_INLINED });
    schema
}

pub(super) struct Reference<'s> {
    pub(super) schema: &'s Value,
    /// The target is inside a subschema with an `$id`.
    pub(super) rebased: bool,
}

impl<'s> Reference<'s> {
    pub(super) fn follow(root: &'s Value, uri: &str) -> Result<Self, String> {
        let (document, fragment) = uri.split_once('#').unwrap_or((uri, ""));
        let own_id = root["$id"].as_str().map(|id| id.trim_end_matches('#'));
        if !document.is_empty() && Some(document) != own_id {
            return Err(format!(
                "{uri:?} refers to another document; put its target under `$defs`"
            ));
        }
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Err(format!(
                "{uri:?} refers to an anchor; use a pointer such as \"#/$defs/name\""
            ));
        }
        let dangling = || format!("{uri:?} refers to nothing");
        let mut here = Self {
            schema: root,
            rebased: false,
        };
        for step in percent_decode(fragment)
            .ok_or_else(dangling)?
            .split('/')
            .skip(1)
        {
            here.schema = here
                .schema
                .pointer(&format!("/{step}"))
                .ok_or_else(dangling)?;
            here.rebased |= Self::rebases(here.schema);
        }
        Ok(here)
    }

    /// Whether references inside `subschema` start from it rather than from the root.
    pub(super) fn rebases(subschema: &Value) -> bool {
        subschema["$id"]
            .as_str()
            .is_some_and(|id| !id.starts_with('#'))
    }
}

fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}
