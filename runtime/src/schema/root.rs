//! Providers refuse a union or a condition at the root of a schema, so the root is shown as one
//! plain object, and what that leaves out is said in words.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::keyword::{self, Role};
use super::merge::{merge, merge_keyword};
use super::tag::{constant, tags};
use super::{Keywords, append_description, distinct, entries, items, reference, weight};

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
    if !outliner.is_exact
        && !plain
            .get("additionalProperties")
            .is_some_and(Value::is_object)
    {
        // What only a condition says of a property is not shown as the property's own schema.
        for (name, property) in reference::named_properties(root, &root["$defs"], &mut 0) {
            let described = entries(property).filter(|(keyword, _)| *keyword == "description");
            let described = described.map(|(keyword, text)| (keyword, text.clone()));
            declare(&mut plain, name, described.collect());
        }
    }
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
            self.is_exact = false;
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
        if let Some(target) = reference::target(schema, self.root) {
            let part = self.outline(target);
            self.spend(weight(&part));
            merge(&mut plain, &part);
        }
        for part in items(&schema["allOf"]) {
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
        if let Some(Value::Array(names)) = plain.get_mut("required") {
            *names = distinct(names.drain(..));
        }
        if !unshown.is_empty() {
            let unshown = reference::inlined(unshown.into(), &self.root["$defs"]);
            self.spend(weight(&unshown));
            self.rules
                .push(format!("The arguments must also satisfy {unshown}"));
            self.is_exact = false;
        }
        plain
    }

    fn spend(&mut self, parts: usize) {
        self.parts_left = self.parts_left.saturating_sub(parts);
    }

    /// The outlines of schemas that may not apply, and whether any has a rule that it does not show.
    fn outlines(&mut self, schemas: &[Value]) -> (Vec<Value>, bool) {
        let before = self.rules.len();
        let outline = |schema| self.outline(schema).into();
        let outlines = schemas.iter().map(outline).collect();
        let has_rules = self.rules.len() > before;
        self.rules.truncate(before);
        (outlines, has_rules)
    }

    /// Adds what the branches have. False if that does not tell a model all that they ask.
    fn add_union(&mut self, plain: &mut Keywords, union: &str, branches: &[Value]) -> bool {
        self.is_exact = false;
        let (branches, has_rules) = self.outlines(branches);
        let tag = tags(&branches, self.root).find(|(_, values)| distinct(values).len() > 1);
        let mut is_told = !has_rules && branches.iter().all(only_lists_properties);

        let names = branches.iter().flat_map(|one| entries(&one["properties"]));
        let usage = usage(&branches);
        for name in distinct(names.map(|(name, _)| name.as_str())) {
            let schema = property(name, &usage[name], &branches, tag.as_ref());
            is_told &= declare(plain, name, schema);
        }
        let is_common = |name: &str| usage[name].requirers.len() == branches.len();
        let common: Vec<_> = required(&branches[0])
            .filter(|name| is_common(name))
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
            let own: Vec<_> = required(branch).filter(|name| !is_common(name)).collect();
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

/// The branches of a union that declare a property, and those that require it.
#[derive(Default)]
struct Usage {
    owners: Vec<usize>,
    requirers: HashSet<usize>,
}

fn usage(branches: &[Value]) -> HashMap<&str, Usage> {
    let mut usage: HashMap<&str, Usage> = HashMap::default();
    for (at, branch) in branches.iter().enumerate() {
        for (name, _) in entries(&branch["properties"]) {
            usage.entry(name).or_default().owners.push(at);
        }
        for name in required(branch) {
            usage.entry(name).or_default().requirers.insert(at);
        }
    }
    usage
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
fn property(
    name: &str,
    Usage { owners, requirers }: &Usage,
    branches: &[Value],
    tag: Option<&(&str, Vec<&Value>)>,
) -> Value {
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
        let when = if owners.iter().all(|at| requirers.contains(at)) {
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
