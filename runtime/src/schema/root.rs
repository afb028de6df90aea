//! Providers refuse a union or a condition at the root of a schema, so the root is shown as one
//! plain object, and what that leaves out is said in words.

use serde_json::{Value, json};

use super::keyword::{self, Role};
use super::merge::{merge, merge_keyword};
use super::tag::{constant, tags};
use super::{Keywords, append_description, entries, items, reference};

/// Bounds the work on a schema whose references fan out.
const MAX_PARTS: usize = 4096;

pub(super) struct PlainRoot {
    /// Has the properties of all branches.
    pub(super) schema: Value,
    /// There was no union or condition, so this is all that the original says.
    pub(super) is_exact: bool,
}

/// `root` is normalised.
pub(super) fn plain_root(root: &Value) -> PlainRoot {
    let mut outliner = Outliner {
        root,
        parts_left: MAX_PARTS,
        rules: Vec::new(),
        is_exact: true,
    };
    let mut plain = outliner.outline(root);
    plain.insert("type".into(), "object".into());
    plain.entry("properties").or_insert_with(|| json!({}));
    for rule in distinct(&outliner.rules) {
        append_description(&mut plain, rule);
    }
    let definitions = plain.shift_remove("$defs").unwrap_or_default();
    let mut schema = Value::from(plain);
    let used = reference::reachable(&schema, &definitions);
    let used: Keywords = entries(&definitions)
        .filter(|(name, _)| used.contains(name.as_str()))
        .map(|(name, definition)| (name.clone(), definition.clone()))
        .collect();
    if !used.is_empty() {
        schema["$defs"] = used.into();
    }
    PlainRoot {
        schema,
        is_exact: outliner.is_exact,
    }
}

struct Outliner<'s> {
    root: &'s Value,
    parts_left: usize,
    /// What the outline does not show, in words.
    rules: Vec<String>,
    is_exact: bool,
}

impl Outliner<'_> {
    fn outline(&mut self, schema: &Value) -> Keywords {
        let mut plain = Keywords::new();
        let Some(parts_left) = self.parts_left.checked_sub(1) else {
            return plain;
        };
        self.parts_left = parts_left;
        let mut unshown = Keywords::new();
        for (name, value) in entries(schema) {
            match name.as_str() {
                "$ref" | "allOf" | "anyOf" | "oneOf" => {}
                // Once all the parts are in one object, the two mean the same.
                "unevaluatedProperties" if schema.get("additionalProperties").is_none() => {
                    merge_keyword(&mut plain, "additionalProperties", value);
                }
                "enum" | "const" => merge_keyword(&mut unshown, name, value),
                _ if keyword::role(name) == Role::Logic => merge_keyword(&mut unshown, name, value),
                _ => merge_keyword(&mut plain, name, value),
            }
        }
        let target = reference::target(schema, self.root);
        for part in target.into_iter().chain(items(&schema["allOf"])) {
            merge(&mut plain, &self.outline(part));
        }
        // What the merge could not combine.
        plain.retain(|name, value| {
            let is_logic = keyword::role(name) == Role::Logic;
            if is_logic {
                merge_keyword(&mut unshown, name, value);
            }
            !is_logic
        });
        for union in ["anyOf", "oneOf"] {
            if let Some(branches) = schema.get(union)
                && !self.add_union(&mut plain, union, items(branches))
            {
                unshown.insert(union.into(), branches.clone());
            }
        }
        self.add_consequences(&mut plain, schema);
        if !unshown.is_empty() {
            let unshown = reference::inlined(unshown.into(), &self.root["$defs"]);
            self.rules
                .push(format!("The arguments must also satisfy {unshown}"));
            self.is_exact = false;
        }
        plain
    }

    /// The outlines of schemas that may not apply, and whether any has a rule that it does not show.
    fn outlines<'v>(&mut self, schemas: impl IntoIterator<Item = &'v Value>) -> (Vec<Value>, bool) {
        let before = self.rules.len();
        let outline = |schema| self.outline(schema).into();
        let outlines = schemas.into_iter().map(outline).collect();
        let has_rules = self.rules.len() > before;
        self.rules.truncate(before);
        (outlines, has_rules)
    }

    /// Lists the properties that only `then`, `else` or `dependentSchemas` name. Their schemas
    /// hold only under the condition, so they are not shown as the properties' own.
    fn add_consequences(&mut self, plain: &mut Keywords, schema: &Value) {
        let consequences = keyword::subschemas(schema)
            .filter(|(name, _)| matches!(*name, "then" | "else" | "dependentSchemas"));
        let (outlines, _) = self.outlines(consequences.map(|(_, consequence)| consequence));
        for (name, property) in outlines.iter().flat_map(|one| entries(&one["properties"])) {
            let described = entries(property).filter(|(keyword, _)| *keyword == "description");
            let described = described.map(|(keyword, text)| (keyword, text.clone()));
            declare(plain, name, described.collect());
        }
    }

    /// Adds what the branches have. False if that does not tell a model all that they ask.
    fn add_union(&mut self, plain: &mut Keywords, union: &str, branches: &[Value]) -> bool {
        self.is_exact = false;
        let (branches, has_rules) = self.outlines(branches);
        let tag = tags(&branches, self.root).find(|(_, values)| distinct(values).len() > 1);
        let mut is_told = !has_rules && branches.iter().all(only_lists_properties);

        let names = branches.iter().flat_map(|one| entries(&one["properties"]));
        for name in distinct(names.map(|(name, _)| name)) {
            is_told &= declare(plain, name, property(name, &branches, tag.as_ref()));
        }
        let common: Vec<_> = required(&branches[0])
            .filter(|name| {
                branches
                    .iter()
                    .all(|one| required(one).any(|own| own == *name))
            })
            .collect();
        if !common.is_empty() {
            merge_keyword(plain, "required", &json!(common));
        }
        let others = &branches[0]["additionalProperties"];
        let agrees = |branch: &Value| {
            branch["additionalProperties"] == *others && branch.get("patternProperties").is_none()
        };
        if !others.is_null() && branches.iter().all(agrees) {
            plain
                .entry("additionalProperties")
                .or_insert(others.clone());
        }

        // With a tag, each property that a branch declares says when it is needed.
        let declares =
            |branch: &Value| required(branch).all(|n| branch["properties"][n].is_object());
        if tag.is_some() {
            return is_told && branches.iter().all(declares);
        }
        let choices = distinct(branches.iter().map(|branch| {
            let own: Vec<_> = required(branch).filter(|n| !common.contains(n)).collect();
            match own.as_slice() {
                [] => "none of these".to_owned(),
                names => names.join(" and "),
            }
        }));
        if choices.len() > 1 {
            let is_exclusive = union == "oneOf" || *others == false;
            let count = if is_exclusive { "exactly" } else { "at least" };
            self.rules
                .push(format!("Give {count} one of: {}.", choices.join("; ")));
        }
        is_told
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    items(&schema["required"]).iter().filter_map(Value::as_str)
}

fn only_lists_properties(schema: &Value) -> bool {
    entries(schema).all(|(name, _)| {
        let shown = ["type", "properties", "required", "additionalProperties"];
        shown.contains(&name.as_str()) || keyword::is_annotation(name)
    })
}

/// Adds a property, unless there is one of that name.
fn declare(plain: &mut Keywords, name: &str, property: Value) -> bool {
    let properties = plain.entry("properties").or_insert_with(|| json!({}));
    let is_new = properties.get(name).is_none();
    if is_new {
        properties[name] = property;
    }
    is_new
}

/// One schema for `name` in all the branches that have it, which says which those are.
fn property(name: &str, branches: &[Value], tag: Option<&(&str, Vec<&Value>)>) -> Value {
    let owners: Vec<_> = (0..branches.len())
        .filter(|index| branches[*index]["properties"].get(name).is_some())
        .collect();
    let forms = distinct(owners.iter().map(|at| &branches[*at]["properties"][name]));
    let constants: Option<Vec<_>> = forms.iter().map(|form| constant(form)).collect();
    let mut schema = match (forms.as_slice(), constants) {
        ([only], _) => (*only).clone(),
        (_, Some(values)) if values.iter().all(|value| value.is_string()) => {
            json!({"type": "string", "enum": distinct(values)})
        }
        _ => json!({"anyOf": forms}),
    };
    let (Some((tag, values)), Value::Object(keywords)) = (tag, &mut schema) else {
        return schema;
    };
    if name == *tag {
        for line in describe_tags(values, branches) {
            append_description(keywords, &line);
        }
    } else if owners.len() < branches.len() {
        let tags = distinct(owners.iter().map(|at| values[*at].to_string())).join(" or ");
        let is_required = |at: &usize| required(&branches[*at]).any(|own| own == name);
        let when = if owners.iter().all(is_required) {
            "Required when, and only when,"
        } else {
            "Only when"
        };
        append_description(keywords, &format!("{when} {tag} is {tags}."));
    }
    schema
}

/// A line for each value of a tag whose branch has a description of its own.
fn describe_tags(values: &[&Value], branches: &[Value]) -> Vec<String> {
    let descriptions = branches.iter().map(|branch| branch["description"].as_str());
    let described = distinct(values.iter().zip(descriptions));
    let is_own = |text| described.iter().filter(|(_, other)| *other == text).count() == 1;
    let own = described.iter().filter(|(_, text)| is_own(*text));
    own.filter_map(|(value, text)| Some(super::portable::describe_value(value, (*text)?)))
        .collect()
}

fn distinct<T: Clone + Eq + std::hash::Hash>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    let is_new = |value: &T| seen.insert(value.clone());
    values.into_iter().filter(is_new).collect()
}
