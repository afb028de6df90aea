//! From a schema as it came to the one form that the validator, repair and the dialects read.

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde_json::{Value, json};
use toolwright_syntax::pattern;

use super::keyword::{self, Form, Role};
use super::patterns::Patterns;
use super::reference::{self, Reference};
use super::{Keywords, also_require, append_description, distinct, upgrade};
use crate::text::shorten;

/// The most references and unions that may apply to one value, one inside the next. This
/// bounds the stack of every walk over them.
const MAX_CHAIN: usize = 32;

const MAX_REPORTS: usize = 1000;

/// The length limit for a key, a reference or a pattern in a report, and for a definition's name.
const QUOTED_CHARS: usize = 200;

/// The targets of references are copied, and may lie one inside the next.
const MAX_COPIED_BYTES: usize = 32 * 1024 * 1024;

const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

pub(crate) struct Normalised {
    /// Valid draft 2020-12, all of which can be enforced. Each `$ref` is `#/$defs/NAME`. It
    /// accepts whatever the original does, and nothing else if `unenforced` is empty.
    pub(crate) schema: Value,
    /// Each keyword that was left out, with its place and the reason.
    pub(crate) unenforced: Vec<String>,
    /// Every pattern in it.
    pub(crate) regexes: HashMap<String, Regex>,
}

pub(crate) fn normalise(document: &Value) -> Normalised {
    run_passes(document, Memory::default())
}

/// For others to read, so it also leaves out each pattern that their validators would refuse or
/// misread, and puts that in the description.
pub(super) fn normalise_for_export(document: &Value) -> Value {
    let memory = Memory {
        is_for_export: true,
        ..Memory::default()
    };
    run_passes(document, memory).schema
}

fn run_passes(document: &Value, mut memory: Memory) -> Normalised {
    let (mut schema, mut unenforced) = Pass::run(document, &mut memory);
    // What a reference leads to is known only once every definition has been read.
    if let Some(Value::Object(definitions)) = schema.get_mut("$defs").map(Value::take) {
        for name in definitions.keys() {
            chain_of(name, &definitions, &mut memory.chains, 0);
        }
        // The second pass drops references that loop, which only a third can allow for.
        loop {
            reference::add_referrers(&mut memory.loose, &definitions);
            let known = memory.loose.len();
            (schema, unenforced) = Pass::run(document, &mut memory);
            if memory.loose.len() == known {
                break;
            }
        }
    }
    Normalised {
        schema,
        unenforced,
        regexes: memory.patterns.regexes,
    }
}

/// What one pass leaves for the next.
#[derive(Default)]
struct Memory {
    /// The name under `$defs` of each target of a reference.
    names: HashMap<*const Value, String>,
    taken: HashSet<String>,
    /// The longest chain that starts at each definition.
    chains: HashMap<String, usize>,
    /// The definitions that accept more than they did.
    loose: HashSet<String>,
    patterns: Patterns,
    is_for_export: bool,
}

#[derive(Clone)]
struct Place {
    pointer: String,
    /// How many references and unions around this schema apply to the same value.
    chain: usize,
    /// Inside a subschema with an `$id`, where `#` no longer means the root.
    rebased: bool,
}

struct Pass<'a> {
    document: &'a Value,
    memory: &'a mut Memory,
    references_stand_alone: bool,
    targets: Vec<(String, &'a Value, Place)>,
    queued: HashSet<String>,
    anchors: HashSet<String>,
    copied_bytes: usize,
    unenforced: Vec<String>,
    /// Grows with each keyword that now accepts more than it did.
    loosenings: usize,
}

impl<'a> Pass<'a> {
    fn run(document: &'a Value, memory: &'a mut Memory) -> (Value, Vec<String>) {
        let draft = upgrade::is_before_2019(&document["$schema"]);
        let mut pass = Self {
            document,
            memory,
            references_stand_alone: draft == Ok(true),
            targets: Vec::new(),
            queued: HashSet::default(),
            anchors: HashSet::default(),
            copied_bytes: 0,
            unenforced: draft.err().into_iter().collect(),
            loosenings: 0,
        };
        let mut root = document.clone();
        pass.schema(&mut root, &Place::at("#", false), true);
        let mut definitions = Keywords::new();
        while let Some((name, target, place)) = pass.targets.get(definitions.len()).cloned() {
            let mut definition = target.clone();
            let before = pass.loosenings;
            pass.schema(&mut definition, &place, false);
            if pass.loosenings > before {
                pass.memory.loose.insert(name.clone());
            }
            definitions.insert(name, definition);
        }
        if !definitions.is_empty() {
            root["$defs"] = definitions.into();
        }
        // A schema that is also the target of a reference has been read twice.
        (root, distinct(pass.unenforced))
    }

    fn report(&mut self, place: &Place, reason: &str) {
        if self.unenforced.len() < MAX_REPORTS {
            self.unenforced
                .push(format!("at {}: {reason}", place.pointer));
        }
        self.loosenings += 1;
    }

    fn schema(&mut self, schema: &mut Value, place: &Place, is_root: bool) {
        if schema.as_str().is_some_and(|name| TYPES.contains(&name)) {
            *schema = json!({"type": schema.take()});
        }
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(_) => return,
            _ => {
                *schema = json!({});
                return self.report(place, "a schema must be an object or a boolean");
            }
        };
        upgrade::upgrade(keywords, is_root);
        if self.references_stand_alone && keywords.contains_key("$ref") {
            // Arguments are an object whatever the draft, and MCP wants the root to say so.
            keywords.retain(|name, value| match name.as_str() {
                "type" => is_root && value == "object",
                name => name == "$ref" || keyword::is_annotation(name),
            });
        }
        let pattern = keywords.get("pattern").cloned();
        let mut loosened = Vec::new();
        keywords.retain(|name, value| {
            let before = self.loosenings;
            let verdict = self.keyword(name, value, place);
            let form = keyword::lookup(name).0;
            let is_hint = form == Form::Text || (keyword::is_annotation(name) && form != Form::Any);
            if let Err(reason) = &verdict
                && !is_hint
            {
                self.report(place, reason);
            }
            if self.loosenings > before {
                loosened.push((name.clone(), verdict.is_err()));
            }
            verdict.is_ok()
        });
        for (name, is_gone) in loosened {
            keep_no_narrower(keywords, &name, is_gone);
        }
        if let Some(Value::String(source)) = pattern
            && !keywords.contains_key("pattern")
            && self
                .memory
                .patterns
                .has(&pattern::with_plain_classes(&source))
        {
            append_description(keywords, &format!("pattern: {source}"));
        }
        if is_root {
            keywords.shift_remove("nullable");
        }
        upgrade::spell_out_nullable(keywords);
    }

    /// Normalises the value of one keyword, or says why it cannot be enforced.
    fn keyword(&mut self, name: &str, value: &mut Value, place: &Place) -> Result<(), String> {
        let (form, role) = keyword::lookup(name);
        if matches!(name, "$dynamicRef" | "$recursiveRef") {
            return Err(format!("`{name}` is not supported; use `$ref`"));
        }
        if name == "disallow" {
            return Err("`disallow` is not supported; use `not`".to_owned());
        }
        check_form(form, value).map_err(|expected| format!("`{name}` must be {expected}"))?;
        if name == "multipleOf" && value.as_f64() <= Some(0.0) {
            return Err("`multipleOf` must be above zero".to_owned());
        }
        if name == "$anchor" && !self.is_new_anchor(value.as_str().unwrap_or_default()) {
            return Err("`$anchor` must be a name of its own".to_owned());
        }
        let chain = if role == Role::Logic {
            place.chain + 1
        } else {
            0
        };
        if chain > MAX_CHAIN {
            return Err(too_long());
        }
        let descend = |pass: &mut Self, step: &dyn std::fmt::Display, child: &mut Value| {
            let below = Place {
                pointer: format!("{}/{step}", place.pointer),
                chain,
                rebased: place.rebased || Reference::rebases(child),
            };
            pass.schema(child, &below, false);
        };
        match (form, value) {
            (Form::Reference, Value::String(uri)) => *uri = self.reference(uri, place)?,
            (Form::Pattern, Value::String(source)) => *source = self.pattern(source)?,
            (Form::Schema, child) => descend(self, &name, child),
            (Form::Schemas, Value::Array(children)) => {
                for (index, child) in children.iter_mut().enumerate() {
                    descend(self, &format_args!("{name}/{index}"), child);
                }
            }
            (Form::NamedSchemas, Value::Object(children)) => {
                for (mut key, mut child) in std::mem::take(children) {
                    let step = format!("{name}/{}", shorten(&key, QUOTED_CHARS));
                    descend(self, &step, &mut child);
                    if name == "patternProperties" {
                        key = self.pattern(&key)?;
                    }
                    children.insert(key, child);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn is_new_anchor(&mut self, name: &str) -> bool {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(is_legal)
            && self.anchors.insert(name.to_owned())
    }

    fn pattern(&mut self, source: &str) -> Result<String, String> {
        let plain = pattern::with_plain_classes(source);
        let mut verdict = self.memory.patterns.add(&plain);
        if self.memory.is_for_export && !pattern::is_standard(&plain) {
            verdict = Err("it is not JavaScript's".to_owned());
        }
        let source = shorten(source, QUOTED_CHARS);
        verdict.map_err(|reason| format!("the pattern {source:?} cannot be enforced: {reason}"))?;
        Ok(plain)
    }

    /// Gives the target a place under `$defs`, since upgrading may move or drop its own.
    fn reference(&mut self, uri: &str, place: &Place) -> Result<String, String> {
        if place.rebased {
            return Err("a `$ref` inside a subschema with its own `$id` is not supported".into());
        }
        let Reference { schema, rebased } = Reference::follow(self.document, uri)?;
        let Memory { names, taken, .. } = self.memory;
        let name = names.entry(schema).or_insert_with(|| new_name(uri, taken));
        let name = name.clone();
        if place.chain + self.memory.chains.get(&name).unwrap_or(&0) >= MAX_CHAIN {
            return Err(too_long());
        }
        if !self.queued.contains(&name) {
            // A target that the first pass had no room for has not been checked for loops.
            let chains = &self.memory.chains;
            let is_unchecked = !chains.is_empty() && !chains.contains_key(&name);
            if self.copied_bytes > MAX_COPIED_BYTES || is_unchecked {
                return Err(format!("references lead to over {MAX_COPIED_BYTES} bytes"));
            }
            self.copied_bytes += schema.to_string().len();
            self.queued.insert(name.clone());
            self.targets
                .push((name.clone(), schema, Place::at(uri, rebased)));
        }
        self.loosenings += usize::from(self.memory.loose.contains(&name));
        Ok(reference::to_definition(&name))
    }
}

impl Place {
    fn at(pointer: &str, rebased: bool) -> Self {
        Self {
            pointer: shorten(pointer, QUOTED_CHARS).into_owned(),
            chain: 0,
            rebased,
        }
    }
}

fn too_long() -> String {
    format!(
        "references and unions loop, or nest more than {MAX_CHAIN} deep, \
         without reaching into the value"
    )
}

fn new_name(uri: &str, taken: &mut HashSet<String>) -> String {
    let last_step = uri.rsplit(['/', '#']).next().unwrap_or_default();
    let mut name = last_step.replace("%20", "_");
    name.retain(|c| c.is_ascii_alphanumeric() || c == '_');
    name.truncate(QUOTED_CHARS);
    if name.is_empty() {
        name.push_str("Root");
    }
    while !taken.insert(name.clone()) {
        name = format!("{name}_{}", taken.len());
    }
    name
}

/// The longest chain of references and unions from the definition `name`. Over [`MAX_CHAIN`]
/// if it loops.
fn chain_of(
    name: &str,
    definitions: &Keywords,
    chains: &mut HashMap<String, usize>,
    depth: usize,
) -> usize {
    if depth > MAX_CHAIN {
        return depth;
    }
    if let Some(chain) = chains.get(name) {
        return *chain;
    }
    // A placeholder: if the recursion reaches it before it is replaced, the references form a loop.
    chains.insert(name.to_owned(), MAX_CHAIN + 1);
    let mut longest = 0;
    let mut pending = vec![(&definitions[name], 0)];
    while let Some((schema, chain)) = pending.pop() {
        let rest = reference::definition_name(schema)
            .map(|next| 1 + chain_of(next, definitions, chains, depth + 1));
        longest = longest.max(chain + rest.unwrap_or(0));
        let operands = keyword::subschemas(schema).filter(|(k, _)| keyword::role(k) == Role::Logic);
        pending.extend(operands.map(|(_, operand)| (operand, chain + 1)));
    }
    chains.insert(name.to_owned(), longest);
    longest
}

/// Drops repeats from a list, and otherwise says what the value should have been.
fn check_form(form: Form, value: &mut Value) -> Result<(), &'static str> {
    fn is_names(list: &mut Value) -> bool {
        drop_repeats(list) && super::items(list).iter().all(Value::is_string)
    }
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    let (is_sound, expected) = match form {
        Form::Any | Form::Schema => return Ok(()),
        Form::Schemas => (value.is_array(), "an array"),
        Form::NamedSchemas => (value.is_object(), "an object"),
        Form::Reference | Form::Pattern | Form::Text => (value.is_string(), "a string"),
        Form::Number => (value.is_number(), "a number"),
        Form::Flag => (value.is_boolean(), "a boolean"),
        Form::List => (drop_repeats(value), "an array"),
        Form::Names => (is_names(value), "a list of names"),
        Form::Count => {
            let is_count = value.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0);
            (is_count, "a count")
        }
        Form::Types => {
            let is_list = drop_repeats(value) && super::items(value).iter().all(is_type);
            (is_list || is_type(value), "a JSON type or a list of them")
        }
        Form::NamedNames => {
            let lists = value.as_object_mut();
            let are_names = lists.is_some_and(|lists| lists.values_mut().all(is_names));
            (are_names, "lists of names, by property")
        }
    };
    if is_sound { Ok(()) } else { Err(expected) }
}

/// False if `list` is no array.
fn drop_repeats(list: &mut Value) -> bool {
    let Value::Array(items) = list else {
        return false;
    };
    *items = distinct(items.drain(..));
    true
}

/// The keyword `name` accepts more than it did, or is gone. Where that would make the schema
/// refuse a value that it accepted, this drops what depends on it too.
fn keep_no_narrower(schema: &mut Keywords, name: &str, is_gone: bool) {
    let mut dependents = match name {
        "not" => vec!["not"],
        "if" => vec!["if", "then", "else"],
        "contains" => vec!["maxContains"],
        "properties" | "patternProperties" if is_gone => vec!["additionalProperties"],
        "prefixItems" if is_gone => vec!["items"],
        _ => Vec::new(),
    };
    // These two see what their neighbours and the subschemas of those have evaluated.
    if is_gone || keyword::role(name) == Role::Logic {
        dependents.extend(["unevaluatedProperties", "unevaluatedItems"]);
    }
    schema.retain(|keyword, _| !dependents.contains(&keyword.as_str()));
    // Two branches may now both accept a value.
    if name == "oneOf"
        && let Some(branches) = schema.shift_remove("oneOf")
    {
        if schema.contains_key("anyOf") {
            also_require(schema, json!({"anyOf": branches}));
        } else {
            schema.insert("anyOf".into(), branches);
        }
    }
}
