//! Our own check of each dialect's rules, written from the providers' documentation. It covers
//! what the SDKs' checks miss, and shares no code with the rewrites that it judges.

use serde_json::{Value, json};
use toolwright::{Provider, Tool};

use crate::awkward::{self, registry_of};
use crate::wire::{Definition, definition_alone, definitions};

const STRUCTURE: &str = "type description enum anyOf items properties required";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";

fn has(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|candidate| candidate == word)
}

/// The keywords that a dialect allows besides [`STRUCTURE`], or `None` for all of JSON Schema.
fn allowed(provider: Provider, strict: bool) -> Option<&'static str> {
    Some(match provider {
        Provider::OpenAiStrict | Provider::OpenAiResponsesStrict if strict => {
            "$defs $ref additionalProperties pattern format minimum maximum exclusiveMinimum
             exclusiveMaximum multipleOf minItems maxItems"
        }
        Provider::AnthropicStrict if strict => {
            "additionalProperties const default pattern format minItems"
        }
        Provider::Gemini => {
            "$defs $ref additionalProperties prefixItems default pattern uniqueItems minimum maximum
             minItems maxItems minLength maxLength"
        }
        Provider::GeminiOpenApi => {
            "nullable format default pattern minimum maximum minItems maxItems minLength maxLength
             minProperties maxProperties"
        }
        Provider::Ollama => "",
        Provider::LlamaCpp => "additionalProperties default minimum maximum minItems",
        _ => return None,
    })
}

/// A schema and all the schemas in it.
pub(crate) fn nodes(schema: &Value) -> Vec<&Value> {
    let mut found = vec![schema];
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let children: Vec<_> = match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.values().collect(),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
                list.iter().collect()
            }
            ("additionalProperties", Value::Bool(false)) => continue,
            ("items" | "not" | "additionalProperties" | "additionalItems", child) => vec![child],
            _ => continue,
        };
        found.extend(children.into_iter().flat_map(nodes));
    }
    found
}

fn names(node: &Value) -> Vec<&str> {
    node["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str())
        .collect()
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

/// The rules that a definition breaks.
fn broken_rules(
    provider: Provider,
    Definition { schema, strict, .. }: &Definition,
) -> Vec<&'static str> {
    let mut broken = Vec::new();
    let mut rule = |name, holds: bool| {
        if !holds {
            broken.push(name);
        }
    };
    let is = |node: &Value, name: &str| {
        node["type"]
            .as_str()
            .is_some_and(|t| t.eq_ignore_ascii_case(name))
    };
    let has_any =
        |node: &Value, keywords: &str| keywords.split(' ').any(|key| node.get(key).is_some());
    let allowed = allowed(provider, *strict);

    rule(
        "plain root",
        is(schema, "object") && schema["properties"].is_object(),
    );
    rule(
        "plain root",
        !has_any(schema, "oneOf anyOf allOf enum const not $ref"),
    );
    for node in nodes(schema) {
        let Some(keywords) = node.as_object() else {
            rule("no booleans", false);
            continue;
        };
        let format = node["format"].as_str();
        rule(
            "no Rust formats",
            format.is_none_or(|f| !f.starts_with("int") && !f.starts_with("uint") && f != "double"),
        );
        let types = strings(&node["type"]);
        rule(
            "arrays have items",
            !(is(node, "array") || types.contains(&"array")) || node["items"].is_object(),
        );
        let reference = node["$ref"].as_str();
        rule(
            "no dangling reference",
            reference.is_none_or(|to| schema.pointer(&to[1..]).is_some()),
        );
        rule(
            "no older spellings",
            !has_any(node, "definitions dependencies additionalItems")
                && (provider == Provider::GeminiOpenApi || !has_any(node, "nullable")),
        );
        if provider == Provider::Mcp {
            continue;
        }
        rule("no type arrays", !node["type"].is_array());
        let Some(allowed) = allowed else { continue };
        rule(
            "allowed keywords",
            keywords
                .keys()
                .all(|key| has(STRUCTURE, key) || has(allowed, key)),
        );
        rule(
            "no siblings of $ref",
            reference.is_none() || keywords.len() == 1,
        );
        rule(
            "required are listed",
            strings(&node["required"])
                .iter()
                .all(|name| names(node).contains(name)),
        );
        rule(
            "no type beside anyOf",
            !has_any(node, "anyOf") || !has_any(node, "type properties"),
        );
        rule(
            "typed",
            provider == Provider::Ollama || has_any(node, "type anyOf $ref"),
        );
        if *strict {
            let pattern = node["pattern"].as_str().unwrap_or_default();
            rule(
                "closed",
                !is(node, "object") || node["additionalProperties"] == false,
            );
            rule(
                "simple patterns",
                !["(?=", "(?!", "(?<", "\\b", "\\1"]
                    .iter()
                    .any(|part| pattern.contains(part)),
            );
            rule(
                "known formats",
                format.is_none_or(|f| {
                    has(FORMATS, f) || (f, provider) == ("uri", Provider::AnthropicStrict)
                }),
            );
        }
        let description = node["description"].as_str().unwrap_or_default();
        rule(
            "no reference in words",
            !description.contains(r##""$ref":"#/$defs/"##),
        );
        let values = strings(&node["enum"]);
        if matches!(provider, Provider::Gemini | Provider::GeminiOpenApi) {
            rule("no empty enum value", !values.contains(&""));
        }
        match provider {
            Provider::OpenAiStrict | Provider::OpenAiResponsesStrict => {
                rule("all required", strings(&node["required"]) == names(node));
                rule("no newline in an enum", !values.concat().contains('\n'));
            }
            Provider::AnthropicStrict => rule(
                "minItems 0 or 1",
                node["minItems"].as_u64().unwrap_or(0) <= 1,
            ),
            Provider::GeminiOpenApi => {
                rule(
                    "anyOf stands alone",
                    !has_any(node, "anyOf") || keywords.len() == 1,
                );
                let types = "STRING NUMBER INTEGER BOOLEAN ARRAY OBJECT NULL";
                rule(
                    "OpenAPI types",
                    node["type"].as_str().is_none_or(|name| has(types, name)),
                );
                rule(
                    "string enums",
                    node["enum"]
                        .as_array()
                        .is_none_or(|all| all.iter().all(Value::is_string)),
                );
            }
            _ => {}
        }
    }
    broken
}

/// Anthropic's limits on one request's strict tools, optional parameters and unions.
fn fits_anthropic_request(definitions: &[Definition]) -> bool {
    let strict: Vec<_> = definitions
        .iter()
        .filter(|definition| definition.strict)
        .collect();
    let all: Vec<_> = strict
        .iter()
        .flat_map(|definition| nodes(&definition.schema))
        .collect();
    let optional: usize = all
        .iter()
        .map(|node| names(node).len() - strings(&node["required"]).len())
        .sum();
    let unions = all
        .iter()
        .filter(|node| node.get("anyOf").is_some())
        .count();
    strict.len() <= 20 && optional <= 24 && unions <= 16
}

pub(crate) fn assert_rules_hold(tools: &[Tool]) {
    let registry = registry_of(tools.iter().cloned());
    for &provider in Provider::ALL {
        // Alone too, where no limit on the request keeps a tool from being strict.
        let alone = tools.iter().map(|tool| definition_alone(tool, provider));
        for definition in definitions(&registry, provider).into_iter().chain(alone) {
            let broken = broken_rules(provider, &definition);
            assert!(
                broken.is_empty(),
                "{provider} {}: {broken:?} in {}",
                definition.name,
                definition.schema
            );
            if provider != Provider::GeminiOpenApi {
                assert!(
                    jsonschema::meta::is_valid(&definition.schema),
                    "{provider}: {}",
                    definition.schema
                );
            }
        }
    }
    assert!(fits_anthropic_request(&definitions(
        &registry,
        Provider::AnthropicStrict
    )));
}

#[test]
fn awkward_tools_follow_every_dialects_rules() {
    assert_rules_hold(&awkward::tools());
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_follows_every_dialects_rules() {
    assert_rules_hold(&awkward::corpus());
}

#[test]
fn each_rule_rejects_a_bad_schema() {
    use Provider::*;
    let cases = [
        (OpenAi, "arrays have items", json!({"type": "array"})),
        (
            OpenAiResponses,
            "no dangling reference",
            json!({"$ref": "#/$defs/Gone"}),
        ),
        (
            Anthropic,
            "no type arrays",
            json!({"type": ["string", "null"]}),
        ),
        (
            Bedrock,
            "no Rust formats",
            json!({"type": "integer", "format": "uint32"}),
        ),
        (Mcp, "no booleans", json!(true)),
        (Xml, "no booleans", json!({"type": "array", "items": true})),
        (
            Ollama,
            "allowed keywords",
            json!({"type": "integer", "minimum": 1}),
        ),
        (
            Ollama,
            "required are listed",
            json!({"type": "object", "required": ["a"]}),
        ),
        (Gemini, "typed", json!({"description": "anything"})),
        (
            Gemini,
            "no siblings of $ref",
            json!({"$ref": "#", "description": "again"}),
        ),
        (GeminiOpenApi, "OpenAPI types", json!({"type": "string"})),
        (
            GeminiOpenApi,
            "string enums",
            json!({"type": "INTEGER", "enum": [1]}),
        ),
        (Mcp, "arrays have items", json!({"type": ["array", "null"]})),
        (Mcp, "no older spellings", json!({"nullable": true})),
        (Gemini, "no empty enum value", json!({"enum": [""]})),
        (
            GeminiOpenApi,
            "anyOf stands alone",
            json!({"anyOf": [], "nullable": true}),
        ),
        (
            Ollama,
            "no reference in words",
            json!({"description": r##"{"$ref":"#/$defs/a"}"##}),
        ),
        (
            LlamaCpp,
            "allowed keywords",
            json!({"type": "string", "pattern": "a"}),
        ),
        (
            OpenAiStrict,
            "no newline in an enum",
            json!({"enum": ["a\n"]}),
        ),
        (OpenAiStrict, "closed", json!({"type": "object"})),
        (
            OpenAiStrict,
            "all required",
            json!({"type": "object", "properties": {"a": {"type": "null"}}}),
        ),
        (
            OpenAiStrict,
            "known formats",
            json!({"type": "string", "format": "uri"}),
        ),
        (
            AnthropicStrict,
            "simple patterns",
            json!({"type": "string", "pattern": "a(?=b)"}),
        ),
        (
            AnthropicStrict,
            "minItems 0 or 1",
            json!({"type": "array", "minItems": 2}),
        ),
        (
            AnthropicStrict,
            "no type beside anyOf",
            json!({"type": "string", "anyOf": []}),
        ),
    ];
    let definition = |schema, strict| Definition {
        name: "bad".into(),
        schema,
        strict,
    };
    for (provider, rule, property) in cases {
        let root = if provider == GeminiOpenApi {
            "OBJECT"
        } else {
            "object"
        };
        let schema = json!({"type": root, "properties": {"p": property}, "required": ["p"]});
        let strict = matches!(provider, OpenAiStrict | AnthropicStrict);
        let mut bad = definition(schema, strict);
        if strict {
            bad.schema["additionalProperties"] = false.into();
        }
        assert!(
            broken_rules(provider, &bad).contains(&rule),
            "{provider}: {rule}"
        );
        bad.schema["anyOf"] = json!([]);
        assert!(broken_rules(provider, &bad).contains(&"plain root"));
    }
    let too_many: Vec<_> = (0..21).map(|_| definition(json!({}), true)).collect();
    assert!(!fits_anthropic_request(&too_many));
}
