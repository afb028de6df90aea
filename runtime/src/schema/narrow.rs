//! Narrowing a tool's normalised schema after the fact: constraining a parameter, or taking one out.
//!
//! A parameter may be declared by the root itself, or by any schema that applies to the same
//! object, such as a branch of a union. Those are called its forms here.

use serde_json::{Value, json};
use toolwright_syntax::format::FORMATS;

use super::keyword::{self, Form, Role};
use super::merge::{merge, merge_keyword};
use super::portable::{spell_out_boolean, unwrap_lone_branch};
use super::{
    Keywords, also_require, check_ranges, definition_name, distinct, entries, items, listed,
    marker, normalise, reference, types_of,
};
use crate::json::Number;
use crate::text::{list, nearest_name};

/// Bounds the copies made of definitions that apply to the root.
const MAX_INLINED: usize = 4096;

const MAX_LISTED_NAMES: usize = 30;

/// Whether a value fits a whole schema.
type Fits<'j> = &'j dyn Fn(&Value, &Value) -> bool;

pub(crate) struct Narrower<'j> {
    /// With no `$defs`, and no `$ref` among its forms.
    root: Value,
    /// Has the `$defs`.
    document: Value,
    fits: Fits<'j>,
}

impl<'j> Narrower<'j> {
    pub(crate) fn new(mut root: Value, fits: Fits<'j>) -> Result<Self, String> {
        let definitions = spell_out_boolean(&mut root).shift_remove("$defs");
        let document = json!({"$defs": definitions.unwrap_or_else(|| json!({}))});
        // A recursive type has one definition for the root and for what is inside it.
        let mut room = MAX_INLINED;
        inline_forms(&mut root, &document["$defs"], &mut room)?;
        Ok(Self {
            root,
            document,
            fits,
        })
    }

    pub(crate) fn schema(&self) -> Value {
        self.whole(&self.root)
    }

    fn whole(&self, part: &Value) -> Value {
        let mut whole = part.clone();
        if part.is_object() && entries(&self.document["$defs"]).next().is_some() {
            whole["$defs"] = self.document["$defs"].clone();
        }
        whole
    }

    fn fits(&self, part: &Value, value: &Value) -> bool {
        (self.fits)(&self.whole(part), value)
    }

    fn check_exists(&self, name: &str) -> Result<(), String> {
        let named = reference::named_properties(&self.root, &Value::Null, &mut 0);
        let names = distinct(named.into_iter().map(|(name, _)| name));
        if names.contains(&name) {
            return Ok(());
        }
        Err(match nearest_name(name, names.iter().copied()) {
            Some(meant) => format!("there is none of that name (did you mean `{meant}`?)"),
            None if names.is_empty() => "the tool has no parameters".to_owned(),
            None => {
                let names = names.iter().map(|name| format!("`{name}`"));
                format!(
                    "there is none of that name, only {}",
                    list(names, MAX_LISTED_NAMES)
                )
            }
        })
    }

    /// Makes `name` fit `constraint` too. Gives its new default, if it has one.
    pub(crate) fn constrain(
        &mut self,
        name: &str,
        constraint: &Value,
    ) -> Result<Option<Value>, String> {
        self.check_exists(name)?;
        let constraint = read_constraint(constraint)?;
        let narrows = constraint.keys().any(|name| !keyword::is_annotation(name));
        let mut root = self.root.take();
        let mut declarations = Vec::new();
        let mut new_default = None;
        for_each_form(&mut root, true, &mut |form, is_root| {
            if let Some(declared) = declaration(form, name) {
                add_constraint(declared, &constraint);
                self.drop_stale_annotations(declared);
                // Once it cannot be cleared, `null` means what it does for any optional parameter.
                if !self.fits(declared, &Value::Null) {
                    spell_out_boolean(declared).shift_remove(marker::PATCH);
                }
                if narrows
                    && spell_out_boolean(declared)
                        .shift_remove(marker::HIDDEN_DEFAULT)
                        .is_some()
                {
                    require(form, &json!([name]));
                }
                let moved = self.settle_default(form, name, is_root);
                new_default = new_default.take().or(moved);
                declarations.extend(declaration(form, name).cloned());
            }
        });
        if !accounts_for(&root, name) {
            require_when_sent(&mut root, name, constraint.clone().into());
        }
        self.root = root;
        self.check_constraint(&constraint, &declarations)?;
        match constraint.get("default") {
            Some(default) => self.set_default(name, default).map(Some),
            None => Ok(new_default),
        }
    }

    fn set_default(&mut self, name: &str, default: &Value) -> Result<Value, String> {
        let Some(declared) = self.root["properties"].get(name) else {
            return Err(
                "it can have no default, since it belongs to some variants only".to_owned(),
            );
        };
        if !self.fits(declared, default) {
            return Err(format!("the default {default} does not fit"));
        }
        self.root["properties"][name]["default"] = default.clone();
        let root = spell_out_boolean(&mut self.root);
        if let Some(Value::Array(required)) = root.get_mut("required") {
            required.retain(|other| other != name);
            if required.is_empty() {
                root.shift_remove("required");
            }
        }
        Ok(default.clone())
    }

    /// Finds the constraints that do nothing, and those that nothing can fit.
    fn check_constraint(
        &self,
        constraint: &Keywords,
        declarations: &[Value],
    ) -> Result<(), String> {
        let types: Vec<_> = declarations
            .iter()
            .flat_map(|declared| types_of(declared, &self.document))
            .collect();
        for name in constraint.keys() {
            if !types.is_empty() && !types.iter().any(|of| keyword::applies_to(name, of)) {
                let types = distinct(types).join(" or ");
                return Err(format!("`{name}` says nothing of its type, {types}"));
            }
        }
        for declared in declarations.iter().filter_map(Value::as_object) {
            check_ranges(declared)?;
        }
        let is_taken = |value: &&Value| {
            declarations.is_empty() || declarations.iter().any(|one| self.fits(one, value))
        };
        let mut values = listed(constraint, "enum")
            .iter()
            .chain(constraint.get("const"));
        match values.find(|value| !is_taken(value)) {
            Some(value) => Err(format!(
                "it does not take {value}, and a constraint can only narrow"
            )),
            None if constraint.get("enum") == Some(&json!([])) => {
                Err("no value is in an empty `enum`".to_owned())
            }
            None => Ok(()),
        }
    }

    /// Drops the examples and the docs of values that are no longer allowed.
    fn drop_stale_annotations(&self, declared: &mut Value) {
        let whole = declared.clone();
        let keywords = spell_out_boolean(declared);
        if let Some(Value::Array(examples)) = keywords.get_mut("examples") {
            examples.retain(|example| self.fits(&whole, example));
        }
        if let Some(Value::String(docs)) = keywords.shift_remove(marker::VALUE_DOCS) {
            let is_allowed = |line: &&str| {
                let mut allowed = items(&whole["enum"]).iter();
                allowed.any(|value| line.starts_with(&format!("{value}: ")))
            };
            let lines: Vec<_> = docs.lines().filter(is_allowed).collect();
            if !lines.is_empty() {
                keywords.insert(marker::VALUE_DOCS.to_owned(), lines.join("\n").into());
            }
        }
    }

    /// A default that no longer fits must not be what the tool runs with. For a clamped parameter
    /// it is clamped and returned. Any other default is removed, and the parameter is then
    /// required.
    fn settle_default(&self, form: &mut Keywords, name: &str, is_root: bool) -> Option<Value> {
        let declared = declaration(form, name)?;
        let default = declared.get("default").filter(|value| !value.is_null())?;
        if self.fits(declared, default) {
            return None;
        }
        let number = |value: &Value| value.as_number().map(Number::from);
        let is_above = number(default)
            .zip(number(&declared["maximum"]))
            .is_some_and(|(default, max)| default.compare(max).is_gt());
        let bound = declared[if is_above { "maximum" } else { "minimum" }].clone();
        if is_root
            && declared[marker::CLAMP] == true
            && bound.is_number()
            && self.fits(declared, &bound)
        {
            declared["default"] = bound.clone();
            return Some(bound);
        }
        spell_out_boolean(declared).shift_remove("default");
        require(form, &json!([name]));
        None
    }

    /// Leaves the schema of the other parameters, given that `name` has `value`. Says whether the
    /// value is to be supplied: a `null` that the parameter does not take stands for its absence.
    pub(crate) fn fix(&mut self, name: &str, value: &Value) -> Result<bool, String> {
        self.check_exists(name)?;
        let mut root = self.root.clone();
        let mut is_taken = false;
        let mut is_left_out = false;
        for_each_form(
            &mut root,
            true,
            &mut |form, _| match declaration(form, name) {
                // A `Patch` that is hidden is to be kept, and not cleared at every call.
                Some(declared) if value.is_null() && declared[marker::PATCH] == true => {}
                Some(declared) => is_taken |= self.fits(declared, value),
                None => is_left_out |= is_closed(form),
            },
        );
        let value = Some(value).filter(|value| is_taken || !value.is_null());
        if is_left_out && value.is_some() {
            return Err("only some variants of the tool's arguments have it".to_owned());
        }
        self.assume(&mut root, name, value);
        if root == false {
            // The value may be a secret.
            return Err("the value does not fit its schema".to_owned());
        }
        close_if_silent(&mut root);
        self.root = root;
        Ok(value.is_some())
    }

    /// Makes `form` what it is when `name` has `value`, or is absent: `false` if nothing can fit it then.
    fn assume(&self, form: &mut Value, name: &str, value: Option<&Value>) {
        let Value::Object(keywords) = form else {
            return;
        };
        if !self.allows(keywords, name, value) {
            *form = false.into();
            return;
        }
        take_out(keywords, name, value.is_some());
        for (keyword, operand) in keyword::subschemas_mut(keywords) {
            if keyword::role(keyword) == Role::Logic {
                self.assume(operand, name, value);
            }
        }
        let mut is_possible = !listed(keywords, "allOf").contains(&false.into())
            && keywords.get("not") != Some(&json!({}));
        for union in ["anyOf", "oneOf"] {
            if let Some(Value::Array(branches)) = keywords.get_mut(union) {
                branches.retain(|branch| *branch != false);
                is_possible &= !branches.is_empty();
                unwrap_lone_branch(keywords, union);
            }
        }
        if !is_possible {
            *form = false.into();
        }
    }

    /// Whether the keywords of `form` itself let `name` have `value`, or be absent.
    fn allows(&self, form: &Keywords, name: &str, value: Option<&Value>) -> bool {
        let Some(value) = value else {
            return !listed(form, "required").contains(&name.into());
        };
        let of_keys = ["properties", "patternProperties", "additionalProperties"];
        let mut rules = form.clone();
        rules.retain(|keyword, _| of_keys.contains(&keyword.as_str()));
        self.fits(&rules.into(), &json!({name: value}))
    }

    /// Refuses `key` where the schema would let it through. This is for the enforced schema alone.
    pub(crate) fn forbid(&mut self, key: &str) {
        if !accounts_for(&self.root, key) {
            require_when_sent(&mut self.root, key, false.into());
        }
    }
}

/// The constraint in normal form, with its formats enforced.
fn read_constraint(constraint: &Value) -> Result<Keywords, String> {
    if !constraint.is_object() {
        return Err(r#"a constraint is an object, such as {"enum": ["a", "b"]}"#.to_owned());
    }
    let is_constraint = |name: &str| {
        !keyword::is_annotation(name) || matches!(name, "description" | "default" | "writeOnly")
    };
    if let Some((name, _)) = entries(constraint).find(|(name, _)| !is_constraint(name)) {
        return Err(format!("`{name}` is not a constraint of JSON Schema"));
    }
    if let Some(format) = constraint["format"]
        .as_str()
        .filter(|name| !FORMATS.contains(name))
    {
        return Err(format!("the format {format:?} cannot be enforced"));
    }
    let mut normalised = normalise(constraint);
    if let Some(reason) = normalised.unenforced.pop() {
        return Err(reason);
    }
    if normalised.schema.get("$defs").is_some() {
        return Err("a constraint cannot have a `$ref`".to_owned());
    }
    marker::enforce_formats(&mut normalised.schema);
    marker::bound_text(&mut normalised.schema);
    Ok(spell_out_boolean(&mut normalised.schema).clone())
}

/// Merges what can be merged exactly, and puts the rest under `allOf`.
fn add_constraint(declared: &mut Value, constraint: &Keywords) {
    let has_prefix =
        declared.get("prefixItems").is_some() || constraint.contains_key("prefixItems");
    let declared = spell_out_boolean(declared);
    let mut rest = Keywords::new();
    for (name, value) in constraint {
        match (name.as_str(), declared.get_mut(name), value) {
            ("description", ..) => {
                declared.insert(name.clone(), value.clone());
            }
            ("default", ..) => {}
            ("items", Some(own), Value::Object(more)) if !has_prefix => add_constraint(own, more),
            _ if depends_on_neighbours(name) => {
                rest.insert(name.clone(), value.clone());
            }
            _ => merge_keyword(declared, name, value),
        }
    }
    if !rest.is_empty() {
        also_require(declared, rest.into());
    }
}

fn depends_on_neighbours(name: &str) -> bool {
    let holds_schemas = matches!(
        keyword::lookup(name).0,
        Form::Schema | Form::Schemas | Form::NamedSchemas
    );
    holds_schemas || name.ends_with("Contains")
}

fn inline_forms(form: &mut Value, definitions: &Value, room: &mut usize) -> Result<(), String> {
    let target = definition_name(form).map(|name| definitions[name].clone());
    let Value::Object(keywords) = form else {
        return Ok(());
    };
    if let Some(target) = target {
        *room = room
            .checked_sub(1)
            .ok_or("its schema has too many references to be narrowed")?;
        keywords.shift_remove("$ref");
        let is_bare = |name: &String| name == "type" || keyword::is_annotation(name);
        match &target {
            Value::Object(target) if keywords.keys().all(is_bare) => merge(keywords, target),
            _ => also_require(keywords, target),
        }
        return inline_forms(form, definitions, room);
    }
    keyword::subschemas_mut(keywords)
        .filter(|(keyword, _)| keyword::role(keyword) == Role::Logic)
        .try_for_each(|(_, operand)| inline_forms(operand, definitions, room))
}

/// Visits the forms that arguments may have to fit, which those under `not` and `if` are not.
fn for_each_form(form: &mut Value, is_root: bool, visit: &mut dyn FnMut(&mut Keywords, bool)) {
    let Value::Object(keywords) = form else {
        return;
    };
    visit(keywords, is_root);
    for (keyword, operand) in keyword::subschemas_mut(keywords) {
        if keyword::role(keyword) == Role::Logic && !matches!(keyword, "not" | "if") {
            for_each_form(operand, false, visit);
        }
    }
}

fn declaration<'f>(form: &'f mut Keywords, name: &str) -> Option<&'f mut Value> {
    form.get_mut("properties")?.get_mut(name)
}

fn is_closed(form: &Keywords) -> bool {
    form.get("additionalProperties") == Some(&false.into())
        && !form.contains_key("patternProperties")
}

/// Whether `name`, in any arguments that fit, has passed a declaration of it.
fn accounts_for(form: &Value, name: &str) -> bool {
    let Value::Object(keywords) = form else {
        return *form == false;
    };
    let accounts = |part| accounts_for(part, name);
    let all_account =
        |union| keywords.contains_key(union) && listed(keywords, union).iter().all(accounts);
    form["properties"].get(name).is_some()
        || is_closed(keywords)
        || listed(keywords, "allOf").iter().any(accounts)
        || all_account("anyOf")
        || all_account("oneOf")
}

/// Holds `name` to `schema` without declaring it.
fn require_when_sent(root: &mut Value, name: &str, schema: Value) {
    let dependent = json!({name: {"properties": {name: schema}}});
    merge_keyword(spell_out_boolean(root), "dependentSchemas", &dependent);
}

fn require(form: &mut Keywords, names: &Value) {
    let all = distinct(listed(form, "required").iter().chain(items(names)).cloned());
    form.insert("required".to_owned(), all.into());
}

/// Removes what the keywords of `form` itself say of `name`, and applies what depends on it.
fn take_out(form: &mut Keywords, name: &str, is_present: bool) {
    let mut take = |keyword: &str| form.get_mut(keyword)?.as_object_mut()?.shift_remove(name);
    take("properties");
    let companions = take("dependentRequired");
    let dependent = take("dependentSchemas");
    if !is_present {
        return;
    }
    if let Some(companions) = companions {
        require(form, &companions);
    }
    if let Some(dependent) = dependent {
        also_require(form, dependent);
    }
    for (keyword, value) in form.iter_mut() {
        let lists = match (keyword.as_str(), value) {
            ("required", names) => vec![names],
            ("dependentRequired", Value::Object(lists)) => lists.values_mut().collect(),
            ("minProperties" | "maxProperties", count) => {
                *count = count.as_u64().unwrap_or_default().saturating_sub(1).into();
                continue;
            }
            _ => continue,
        };
        for names in lists.into_iter().filter_map(Value::as_array_mut) {
            names.retain(|required| required != name);
        }
    }
    form.retain(|keyword, names| keyword != "required" || *names != json!([]));
}

/// Another server may read a key that it does not advertise, such as an old name or another case,
/// as the one that is fixed. So keys of which its schema says nothing are refused.
fn close_if_silent(root: &mut Value) {
    let mut constrains_other_keys = false;
    let mut forms = 0;
    for_each_form(root, true, &mut |form, _| {
        let of_others = [
            "additionalProperties",
            "unevaluatedProperties",
            "patternProperties",
        ];
        constrains_other_keys |= of_others.iter().any(|keyword| form.contains_key(*keyword));
        forms += 1;
    });
    if constrains_other_keys {
        return;
    }
    let named = reference::named_properties(root, &Value::Null, &mut 0);
    let mut known: Keywords = named
        .into_iter()
        .map(|(name, _)| (name.to_owned(), json!({})))
        .collect();
    let root = spell_out_boolean(root);
    if forms > 1 {
        // Declaring them here would hide what the other forms say of them.
        let names = json!({"enum": known.keys().collect::<Vec<_>>()});
        return merge_keyword(root, "propertyNames", &names);
    }
    if let Some(Value::Object(declared)) = root.shift_remove("properties") {
        known.extend(declared);
    }
    root.insert("properties".to_owned(), known.into());
    root.insert("additionalProperties".to_owned(), false.into());
}
