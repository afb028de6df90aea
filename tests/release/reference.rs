//! Writes the tool reference from the tools' descriptions and schemas.

use serde_json::{Value, json};
use toolwright::{Registry, Tool};

const INTRODUCTION: &str = "# Tool reference

What a model sees of every prebuilt tool, with default options: its description, its parameters and
its result. Options and limits are on the pages for [files](file-tools.md), [data](data-tools.md),
[the web](web-tools.md), [memory](memory-tools.md), [JavaScript](javascript.md), [code](code-tools.md)
and [agents](agents.md). `toolwright schema NAME` prints a tool's full schemas, and `toolwright list`
its tags. A test writes this page from the registry.

In a result, `a[].b` is the key `b` of each item of `a`.
";

pub(crate) fn page(registry: &Registry) -> String {
    let sections = String::from_iter(registry.tools().into_iter().map(section));
    format!("{INTRODUCTION}{sections}")
}

fn section(tool: &Tool) -> String {
    let result = match tool.output_schema() {
        Some(schema) => result(schema),
        None => "Its result has no schema.\n".to_owned(),
    };
    let description = plain(tool.description());
    let parameters = parameters(tool.input_schema());
    format!(
        "\n## {}\n\n{description}\n\n{parameters}\n{result}",
        tool.name()
    )
}

fn parameters(schema: &Value) -> String {
    let mut table = "| Parameter | Type | Default | Description |\n|---|---|---|---|\n".to_owned();
    for field in fields(schema, "") {
        let default = match field.schema.get("default") {
            Some(default) => code(default),
            None if field.is_required => "Required".to_owned(),
            None => String::new(),
        };
        table += &field.row(&default);
    }
    table
}

/// A table for each form that the result can take.
fn result(schema: &Value) -> String {
    if let Some(forms) = schema["anyOf"].as_array() {
        return Vec::from_iter(forms.iter().map(result)).join("\nOr:\n\n");
    }
    let fields = fields(schema, "");
    if fields.is_empty() {
        return format!("Result: {}.\n", kind(schema));
    }
    let mut table = "| Result | Type | Present | Description |\n|---|---|---|---|\n".to_owned();
    for field in fields {
        table += &field.row(if field.is_required {
            "Always"
        } else {
            "Sometimes"
        });
    }
    table
}

struct Field<'a> {
    path: String,
    schema: &'a Value,
    is_required: bool,
}

impl Field<'_> {
    fn row(&self, third_column: &str) -> String {
        let description = plain(self.schema["description"].as_str().unwrap_or_default());
        let kind = kind(self.schema);
        format!(
            "| `{}` | {kind} | {third_column} | {description} |\n",
            self.path
        )
    }
}

/// Every property below `schema`, at any depth.
fn fields<'a>(schema: &'a Value, path: &str) -> Vec<Field<'a>> {
    let mut found = Vec::new();
    let required = schema["required"].as_array();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let dot = if path.is_empty() { "" } else { "." };
        let path = format!("{path}{dot}{name}");
        let inner = fields(property, &path);
        found.push(Field {
            path,
            schema: property,
            is_required: required.is_some_and(|names| names.contains(&json!(name))),
        });
        found.extend(inner);
    }
    if let Some(items) = schema.get("items") {
        found.extend(fields(items, &format!("{path}[]")));
    }
    for form in schema["anyOf"].as_array().into_iter().flatten() {
        found.extend(fields(form, path));
    }
    found
}

/// The type, with its bounds.
fn kind(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array() {
        return Vec::from_iter(values.iter().map(code)).join(", ");
    }
    if let Some(forms) = schema["anyOf"].as_array() {
        return Vec::from_iter(forms.iter().map(kind)).join(" or ");
    }
    let mut name = schema["type"].as_str().unwrap_or("any").to_owned();
    let bounds = bounds(schema);
    if !bounds.is_empty() {
        name += &format!(" ({})", bounds.join(", "));
    }
    match schema.get("items").or(schema.get("additionalProperties")) {
        Some(inner) if inner.is_object() => format!("{name} of {}", kind(inner)),
        _ => name,
    }
}

fn bounds(schema: &Value) -> Vec<String> {
    let mut bounds = Vec::new();
    for (min, max, unit) in [
        ("minimum", "maximum", ""),
        ("minLength", "maxLength", " characters"),
        ("minItems", "maxItems", " items"),
    ] {
        bounds.extend(match (schema.get(min), schema.get(max)) {
            (Some(min), Some(max)) => Some(format!("{min} to {max}{unit}")),
            (Some(min), None) => Some(format!("{min} or more{unit}")),
            (None, Some(max)) => Some(format!("up to {max}{unit}")),
            (None, None) => None,
        });
    }
    for (keyword, words) in [
        ("exclusiveMinimum", "above"),
        ("exclusiveMaximum", "below"),
        ("multipleOf", "a multiple of"),
        ("pattern", "matching"),
        ("format", "format"),
    ] {
        bounds.extend(schema.get(keyword).map(|value| match value.as_str() {
            Some(text) => format!("{words} {}", code(text)),
            None => format!("{words} {value}"),
        }));
    }
    bounds
}

fn code(value: impl std::fmt::Display) -> String {
    plain(&format!("`{value}`"))
}

/// On one line, and with nothing that Markdown would take for markup.
fn plain(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let escape = |(position, piece): (usize, &str)| match position % 2 {
        0 => piece
            .replace('\\', r"\\")
            .replace('*', r"\*")
            .replace('<', r"\<"),
        _ => piece.to_owned(),
    };
    let pieces = Vec::from_iter(line.split('`').enumerate().map(escape));
    pieces.join("`").replace('|', r"\|")
}
