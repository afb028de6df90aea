//! Comparing the schemas of two versions of a tool, and checking each example against both.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::compare::Changes;
use super::sample::Sampler;
use super::subset::{Compiled, Direction, Gap, gaps};
use super::{Change, ToolContract};
use crate::json::{Path, Step};
use crate::schema::{Normalised, entries, marker, normalise, places, without_annotations};
use crate::text::{list, quote, shorten};
use crate::validator::Validator;
use crate::{Limits, arguments};

const MAX_QUOTED_CHARS: usize = 60;

/// Any arguments that the tool accepts.
pub(super) fn sample_call(entry: &ToolContract) -> Option<Value> {
    let input = normalise(&entry.input);
    if !input.unenforced.is_empty() {
        return None;
    }
    Sampler::new(&Compiled::input(&input).validator).first(&[Validator::ROOT])
}

pub(super) fn compare_inputs(
    tool: &str,
    old: &ToolContract,
    new: &ToolContract,
    changes: &mut Changes,
) {
    let renames = Renames::between(old, new);
    let mut before = normalise(&old.input);
    renames.apply(&mut before.schema);
    let after = normalise(&new.input);
    let from = Compiled::input(&before);
    let to = Compiled::input(&after);
    let found = gaps(&from, &to, new.typed);

    for path in removed_parameters(&before.schema, &after.schema) {
        if !found.iter().any(|gap| path.0.starts_with(&gap.path.0)) {
            changes
                .breaking
                .push(Change::new(tool, path, "was removed"));
        }
    }
    let repair = arguments::InputRules {
        validator: Compiled::input(&after).validator,
        ..Default::default()
    };
    for mut gap in found {
        if let Some(Step::Key(name)) = gap.path.0.first_mut() {
            *name = renames.old_name(name);
        }
        let examples = confirmed(&gap, &from, &to);
        // A rule that is not enforced here may have refused the call before too.
        let is_checked = before.unenforced.is_empty();
        let example = examples
            .iter()
            .find(|it| is_checked && is_refused(&repair, new, it));
        changes.breaking.push(Change {
            example: example.map(|example| renames.undo(example)),
            is_undecided: examples.is_empty(),
            ..Change::new(tool, &gap.path, gap.reason.message(Direction::Input))
        });
    }
    changes.breaking.extend(lost_aliases(tool, old, new));
    if without_annotations(&old.input) != without_annotations(&new.input) {
        changes
            .breaking
            .extend(uncompared(tool, "arguments", &after));
    }
    for (old_name, new_name) in &renames.0 {
        let message = format!("is now named {new_name}");
        changes.other.push(Change::new(tool, old_name, message));
    }
    compare_annotations(tool, &before.schema, &after.schema, changes);
}

pub(super) fn compare_outputs(
    tool: &str,
    old: &ToolContract,
    new: &ToolContract,
    changes: &mut Changes,
) {
    let Some(promised) = &old.output else {
        if new.output.is_some() {
            changes
                .other
                .push(Change::new(tool, "result", "now has a schema"));
        }
        return;
    };
    let Some(returned) = &new.output else {
        return changes.breaking.push(Change {
            is_undecided: true,
            ..Change::new(tool, "result", "no longer has a schema")
        });
    };
    if without_annotations(promised) == without_annotations(returned) {
        return;
    }
    let before = normalise(promised);
    let after = normalise(returned);
    let from = Compiled::output(&after);
    let to = Compiled::output(&before);
    for mut gap in gaps(&from, &to, true) {
        gap.path.0.insert(0, Step::key("result"));
        changes.breaking.push(Change {
            is_undecided: confirmed(&gap, &from, &to).is_empty(),
            ..Change::new(tool, &gap.path, gap.reason.message(Direction::Output))
        });
    }
    changes.breaking.extend(uncompared(tool, "result", &before));
}

/// The gap's examples on which the validators agree.
fn confirmed<'g>(gap: &'g Gap, from: &Compiled<'_>, to: &Compiled<'_>) -> Vec<&'g Value> {
    let is_lost =
        |value: &&Value| from.validator.is_valid(*value) && !to.validator.is_valid(*value);
    gap.examples.iter().filter(is_lost).collect()
}

/// Whether a call would fail even after repair.
fn is_refused(
    input_rules: &arguments::InputRules,
    entry: &ToolContract,
    arguments: &Value,
) -> bool {
    let reader = arguments::Reader {
        tool: "",
        input_rules,
        limits: &Limits::new(),
        repairs: !entry.refuses_repair,
    };
    !matches!(reader.repair(&arguments.to_string()).fits, Ok(true))
}

/// A keyword that cannot be enforced cannot be compared either.
fn uncompared(tool: &str, path: &str, schema: &Normalised) -> Option<Change> {
    let reason = schema.unenforced.first()?;
    let message = format!("has changed, and has a rule that cannot be compared ({reason})");
    Some(Change {
        is_undecided: true,
        ..Change::new(tool, path, message)
    })
}

/// The old parameters that are now aliases, each with its new name.
struct Renames(BTreeMap<String, String>);

impl Renames {
    fn between(old: &ToolContract, new: &ToolContract) -> Self {
        let places = places(&old.input);
        let has = |name: &str| places.contains_key(&Path(vec![Step::key(name)]));
        let mut renames = BTreeMap::new();
        for (alias, name) in &new.parameter_aliases {
            // Two parameters cannot become one, since a call that sent both would fail.
            if has(alias) && !has(name) && !renames.values().any(|taken| taken == name) {
                renames.insert(alias.clone(), name.clone());
            }
        }
        Self(renames)
    }

    /// Gives the parameters their new names, in each variant of the arguments.
    fn apply(&self, schema: &mut Value) {
        let renamed = |name: &str| self.0.get(name).map_or(name, String::as_str).to_owned();
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            let old = std::mem::take(properties).into_iter();
            *properties = old.map(|(name, one)| (renamed(&name), one)).collect();
        }
        if let Some(Value::Array(names)) = schema.get_mut("required") {
            for name in names {
                *name = renamed(name.as_str().unwrap_or_default()).into();
            }
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            if let Some(Value::Array(branches)) = schema.get_mut(keyword) {
                branches.iter_mut().for_each(|branch| self.apply(branch));
            }
        }
    }

    fn old_name(&self, name: &String) -> String {
        let rename = self.0.iter().find(|(_, new)| *new == name);
        rename.map_or(name, |(old, _)| old).clone()
    }

    /// `arguments` as an old caller would write them.
    fn undo(&self, arguments: &Value) -> Value {
        let renamed = entries(arguments).map(|(name, value)| (self.old_name(name), value.clone()));
        renamed.collect::<Map<_, _>>().into()
    }
}

/// An old alias must still lead to the parameter that it led to.
fn lost_aliases(tool: &str, old: &ToolContract, new: &ToolContract) -> Vec<Change> {
    let behind = |name| new.parameter_aliases.get(name).unwrap_or(name);
    let aliases = old.parameter_aliases.iter();
    let lost = aliases.filter(|(alias, name)| behind(*alias) != behind(*name));
    lost.map(|(alias, name)| Change::new(tool, alias, format!("is no longer an alias of {name}")))
        .collect()
}

/// An object that allows other keys still accepts a removed one, but the tool no longer reads it.
fn removed_parameters(old: &Value, new: &Value) -> Vec<Path> {
    let new_places = places(new);
    let is_removed = |path: &Path| {
        let Some((Step::Key(_), parent)) = path.0.split_last() else {
            return false;
        };
        let Some(schemas) = new_places.get(&Path(parent.to_vec())) else {
            return false;
        };
        // A struct that has become a map or a `Value` still reads every key.
        let is_struct = schemas.iter().any(|it| it["properties"].is_object());
        let mut listed = schemas.iter().flat_map(|it| entries(&it["properties"]));
        (parent.is_empty() || is_struct)
            && !listed.any(|(name, _)| path.0.last() == Some(&Step::key(name)))
    };
    places(old).into_keys().filter(is_removed).collect()
}

fn compare_annotations(tool: &str, old: &Value, new: &Value, changes: &mut Changes) {
    let old_places = places(old);
    let own_breaks = changes
        .breaking
        .iter()
        .rev()
        .take_while(|it| it.tool == tool);
    let broken: Vec<_> = own_breaks.map(|it| it.path.clone()).collect();
    for (path, after) in places(new) {
        let is_broken = broken.contains(&path.to_string());
        let mut note = |message: String| changes.other.push(Change::new(tool, &path, message));
        let Some(before) = old_places.get(&path) else {
            if let Some((Step::Key(_), parent)) = path.0.split_last()
                && old_places.contains_key(&Path(parent.to_vec()))
                && !is_broken
            {
                note("is new".to_owned());
            }
            continue;
        };
        let values = |keyword: &str| [before, &after].map(|schemas| values_of(schemas, keyword));
        if let [was, is] = values("default")
            && was != is
        {
            note(format!(
                "has another default: {} in place of {}",
                format_values(&is),
                format_values(&was)
            ));
        }
        if let [was, is] = values(marker::CLAMP)
            && was != is
        {
            note(format!(
                "has other clamped bounds: {} in place of {}",
                format_values(&is),
                format_values(&was)
            ));
        }
        if let [was, is] = values("description")
            && was != is
        {
            note("has another description".to_owned());
        }
        // No call is refused, but one that meant "leave it" would now delete data.
        if let [was, is] = values(marker::PATCH)
            && was.is_empty()
            && !is.is_empty()
        {
            let message = "is now a Patch, so null clears it where it stood for absent";
            changes.breaking.push(Change::new(tool, &path, message));
        }
    }
}

fn values_of<'s>(schemas: &[&'s Value], keyword: &str) -> Vec<&'s Value> {
    let mut values: Vec<_> = schemas.iter().filter_map(|it| it.get(keyword)).collect();
    values.dedup();
    values
}

fn format_values(values: &[&Value]) -> String {
    let text = |value: &&Value| match value {
        Value::String(text) => quote(&shorten(text, MAX_QUOTED_CHARS)),
        other => shorten(&other.to_string(), MAX_QUOTED_CHARS).into_owned(),
    };
    match values {
        [] => "none".to_owned(),
        _ => list(values.iter().map(text), 3),
    }
}
