//! TypeScript declarations of tools, from their schemas.
//!
//! What a type cannot say, such as a bound, goes in a comment. A type may be wider than its schema,
//! since each call is validated anyway.

use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;

use serde_json::Value;
use toolwright::{Provider, Registry, Tool};

const COMMENTED: [&str; 12] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];
const UNKNOWN: &str = "unknown";

/// TypeScript that declares the registry's tools as the code of [`run_code`](super::run_code()) calls them.
pub fn declarations(registry: &Registry) -> String {
    of(registry.tools(), usize::MAX).0
}

/// Those that fit `max_bytes`, for a description.
pub(super) fn within(registry: &Registry, max_bytes: usize) -> String {
    let tools = registry.tools();
    let all = tools.len();
    let (text, declared) = of(tools, max_bytes);
    let text = if declared == 0 { "" } else { &text };
    match all - declared {
        0 => text.to_owned(),
        more => format!("{text}// Find the {more} other tools with search()."),
    }
}

/// Declares tools for as long as they fit, and says how many.
pub(super) fn of(tools: Vec<&Tool>, max_bytes: usize) -> (String, usize) {
    let mut methods = String::new();
    let mut types = String::new();
    let mut declared = 0;
    let mut named = 0;
    for tool in tools {
        let (method, its_types) = declare(tool, &mut named);
        if methods.len() + types.len() + method.len() + its_types.len() > max_bytes {
            break;
        }
        methods += &method;
        types += &its_types;
        declared += 1;
    }
    (
        format!("declare const tools: {{\n{methods}}};\n{types}"),
        declared,
    )
}

/// Its method, and the types that this names.
fn declare(tool: &Tool, named: &mut usize) -> (String, String) {
    let input = tool.schema_for(Provider::OpenAi).unwrap_or_default();
    let mut types = String::new();
    let mut write = |root: &Value| {
        let mut writer = Writer {
            root,
            named,
            names: HashMap::new(),
            undeclared: Vec::new(),
        };
        let written = writer.type_of(root, 1);
        types += &writer.named_types();
        written
    };
    let arguments = write(&input);
    let result = tool.output_schema().map_or(UNKNOWN.to_owned(), write);
    let optional = if items(&input["required"]).is_empty() {
        "?"
    } else {
        ""
    };
    let mut about = vec![tool.description().to_owned()];
    about.extend(tool.examples().iter().map(|it| format!("@example {it}")));
    // Unquoted, `new(..)` would declare a constructor.
    let name = match tool.name() {
        "new" => "\"new\"".to_owned(),
        name => key(name),
    };
    let about = comment(&about, 1);
    let method = format!("{about}  {name}(args{optional}: {arguments}): Promise<{result}>;\n");
    (method, types)
}

/// A reference becomes a named type, so that the text is no larger than the schema, and may recur.
struct Writer<'a, 't> {
    root: &'a Value,
    /// How many types have been named, for all tools.
    named: &'t mut usize,
    /// By reference.
    names: HashMap<&'a str, String>,
    undeclared: Vec<(String, &'a Value)>,
}

impl<'a> Writer<'a, '_> {
    fn named_types(&mut self) -> String {
        let mut text = String::new();
        while let Some((name, schema)) = self.undeclared.pop() {
            let about = comment(&remarks(schema), 0);
            let written = self.type_of(schema, 0);
            let _ = writeln!(text, "{about}type {name} = {written};");
        }
        text
    }

    fn type_of(&mut self, schema: &'a Value, depth: usize) -> String {
        if *schema == false {
            return "never".to_owned();
        }
        let mut parts = Vec::from_iter(schema["$ref"].as_str().map(|it| self.named(it)));
        parts.push(self.own_type(schema, depth));
        for branches in ["anyOf", "oneOf"].map(|keyword| items(&schema[keyword])) {
            if !branches.is_empty() {
                parts.push(union(
                    branches.iter().map(|branch| self.type_of(branch, depth)),
                ));
            }
        }
        parts.extend(
            items(&schema["allOf"])
                .iter()
                .map(|part| self.type_of(part, depth)),
        );
        parts.retain(|part| part != UNKNOWN);
        match &parts[..] {
            [] => UNKNOWN.to_owned(),
            [only] => only.clone(),
            _ => format!("({})", parts.join(") & (")),
        }
    }

    fn own_type(&mut self, schema: &'a Value, depth: usize) -> String {
        // JSON is the TypeScript of a literal type.
        if let Some(value) = schema.get("const") {
            return value.to_string();
        }
        if let Some(values) = schema["enum"].as_array() {
            return union(values.iter().map(Value::to_string));
        }
        let kinds = match &schema["type"] {
            Value::String(kind) => vec![kind.as_str()],
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            _ if schema.get("properties").is_some() => vec!["object"],
            _ => return UNKNOWN.to_owned(),
        };
        let mut seen = HashSet::new();
        let kinds = kinds.into_iter().filter(|kind| seen.insert(*kind));
        union(kinds.map(|kind| match kind {
            "string" | "number" | "boolean" | "null" => kind.to_owned(),
            "integer" => "number".to_owned(),
            "array" => self.array(schema, depth),
            "object" => self.object(schema, depth),
            _ => UNKNOWN.to_owned(),
        }))
    }

    fn array(&mut self, schema: &'a Value, depth: usize) -> String {
        let fixed = items(&schema["prefixItems"]);
        if fixed.is_empty() {
            return format!("Array<{}>", self.type_of(&schema["items"], depth));
        }
        let required = schema["minItems"].as_u64().unwrap_or_default();
        let mut members = Vec::new();
        for (index, item) in (0..).zip(fixed) {
            let written = self.type_of(item, depth);
            members.push(if index < required {
                written
            } else {
                format!("({written})?")
            });
        }
        if schema["items"] != false && schema["maxItems"] != fixed.len() {
            members.push(format!(
                "...Array<{}>",
                self.type_of(&schema["items"], depth)
            ));
        }
        format!("[{}]", members.join(", "))
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> String {
        let properties = Vec::from_iter(schema["properties"].as_object().into_iter().flatten());
        let others = &schema["additionalProperties"];
        let has_patterns = schema.get("patternProperties").is_some();
        if properties.is_empty() {
            let values = if has_patterns {
                UNKNOWN.to_owned()
            } else {
                self.type_of(others, depth)
            };
            return format!("{{ [key: string]: {values} }}");
        }
        let required: HashSet<_> = items(&schema["required"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let indent = "  ".repeat(depth);
        let mut text = "{\n".to_owned();
        for (name, property) in properties {
            let about = comment(&remarks(property), depth + 1);
            let optional = if required.contains(name.as_str()) {
                ""
            } else {
                "?"
            };
            let written = self.type_of(property, depth + 1);
            let _ = writeln!(text, "{about}{indent}  {}{optional}: {written};", key(name));
        }
        // An index signature must cover the named properties too.
        if has_patterns || others.is_object() || *others == true {
            let _ = writeln!(text, "{indent}  [key: string]: {UNKNOWN};");
        }
        format!("{text}{indent}}}")
    }

    fn named(&mut self, reference: &'a str) -> String {
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        let Some(target) = reference
            .strip_prefix('#')
            .and_then(|it| self.root.pointer(it))
        else {
            return UNKNOWN.to_owned();
        };
        let last = reference.rsplit('/').next().unwrap_or_default();
        let letters = String::from_iter(last.chars().filter(char::is_ascii_alphabetic));
        // The number keeps it apart from other tools' types, and from TypeScript's own.
        *self.named += 1;
        let name = format!("{letters}_{}", self.named);
        self.names.insert(reference, name.clone());
        self.undeclared.push((name.clone(), target));
        name
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn union(members: impl Iterator<Item = String>) -> String {
    let mut seen = HashSet::new();
    let members = Vec::from_iter(members.filter(|member| seen.insert(member.clone())));
    if members.is_empty() {
        return "never".to_owned();
    }
    members.join(" | ")
}

fn key(name: &str) -> String {
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_identifier {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}

fn remarks(schema: &Value) -> Vec<String> {
    let mut remarks = Vec::from_iter(schema["description"].as_str().map(str::to_owned));
    for keyword in COMMENTED {
        remarks.extend(
            schema
                .get(keyword)
                .map(|value| format!("@{keyword} {value}")),
        );
    }
    remarks
}

/// A line of its own, or nothing. The text cannot end it.
fn comment(remarks: &[String], depth: usize) -> String {
    let words = Vec::from_iter(remarks.iter().flat_map(|it| it.split_whitespace()));
    if words.is_empty() {
        return String::new();
    }
    format!(
        "{}/** {} */\n",
        "  ".repeat(depth),
        words.join(" ").replace("*/", "*\\/")
    )
}
