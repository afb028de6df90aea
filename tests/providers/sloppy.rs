//! Schemas that real servers and real types give, and that some provider refuses as they are.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{Provider, Tool, ToolContext, tool};

use crate::awkward::{self, echo, registry_of};
use crate::rules::assert_rules_hold;
use crate::wire::definition_alone;

pub(crate) fn with_property(property: &Value) -> Tool {
    echo(
        "t",
        json!({"type": "object", "properties": {"p": property}}),
    )
}

pub(crate) fn sent(tool: &Tool, provider: Provider) -> Value {
    tool.schema_for(provider).unwrap()
}

async fn runs(tool: &Tool, arguments: Value) -> bool {
    let tool = tool.clone().with_repair(false);
    !tool.call(arguments, &ToolContext::new()).await.is_error()
}

#[test]
fn a_tools_own_schema_is_the_one_in_its_definition() {
    for tool in awkward::tools() {
        for &provider in Provider::ALL {
            let mut schema = sent(&tool, provider);
            if provider == Provider::Ollama {
                // Its definition has this in the tool's description.
                schema.as_object_mut().unwrap().shift_remove("description");
            }
            assert_eq!(
                schema,
                definition_alone(&tool, provider).schema,
                "{provider}"
            );
        }
    }
}

#[test]
fn careless_spellings_go_out_as_what_they_mean() {
    for (written, meant) in [
        (
            json!({"type": "number", "minimum": 0, "exclusiveMinimum": true, "exclusiveMaximum": false}),
            json!({"type": "number", "exclusiveMinimum": 0}),
        ),
        (
            json!({"type": "String", "required": false}),
            json!({"type": "string"}),
        ),
        (
            json!({"type": "int", "maximum": "5", "title": 7}),
            json!({"type": "integer", "maximum": 5}),
        ),
        (json!("boolean"), json!({"type": "boolean"})),
        (json!({"type": "any", "examples": "x"}), json!({})),
        (
            json!({"type": "string", "nullable": true, "description": "Or none."}),
            json!({"anyOf": [{"type": "string"}, {"type": "null"}], "description": "Or none."}),
        ),
        (
            json!({"type": "object", "properties": [], "required": null, "anyOf": []}),
            json!({"type": "object", "properties": {}}),
        ),
        (
            json!({"properties": {"a": {"required": true}, "b": {}}, "required": ["b", "b"]}),
            json!({"properties": {"a": {}, "b": {}}, "required": ["b", "a"]}),
        ),
        (
            json!({"extends": {"divisibleBy": 2}, "dependencies": {"a": "b"}}),
            json!({"allOf": [{"multipleOf": 2}], "dependentRequired": {"a": ["b"]}}),
        ),
        (
            json!({"type": "string", "pattern": "(?i)^a$"}),
            json!({"type": "string", "description": "pattern: (?i)^a$"}),
        ),
        (
            json!({"type": "string", "pattern": r"^[\w-.][_-[:digit:]-]$"}),
            json!({"type": "string", "pattern": r"^[\w\-.][_\-0-9-]$"}),
        ),
        (
            json!({"type": "string", "pattern": r"^[\[-\w]$"}),
            json!({"type": "string", "pattern": r"^[\[\-\w]$"}),
        ),
        (
            json!({"oneOf": [{"pattern": "(?i)a"}, {"pattern": "(?i)b"}]}),
            json!({"anyOf": [{"description": "pattern: (?i)a"}, {"description": "pattern: (?i)b"}]}),
        ),
        (
            json!({"type": "string", "not": {"pattern": "(?i)a"}}),
            json!({"type": "string"}),
        ),
        (
            json!({"properties": {"a": {"required": "true"}, "b": {"required": "false"}}}),
            json!({"properties": {"a": {}, "b": {}}, "required": ["a"]}),
        ),
        (
            json!({"type": "string", "nullable": "true", "extends": [], "readOnly": "yes", "$anchor": "1 a"}),
            json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
        ),
    ] {
        let tool = with_property(&written);
        for provider in [Provider::Anthropic, Provider::Mcp] {
            assert_eq!(sent(&tool, provider)["properties"]["p"], meant, "{written}");
        }
        assert_rules_hold(&[tool]);
    }
}

#[test]
fn values_that_a_dialect_refuses_are_described() {
    let text = |keyword: &str, value| json!({"type": "string", keyword: value});
    for (provider, keyword, value) in [
        (Provider::Gemini, "enum", json!(["", "a"])),
        (Provider::GeminiOpenApi, "enum", json!(["", "a"])),
        (Provider::OpenAiResponsesStrict, "enum", json!(["a\nb"])),
        (Provider::AnthropicStrict, "pattern", json!("^a{1,5000}$")),
        (Provider::LlamaCpp, "pattern", json!(r"\d")),
        (Provider::LlamaCpp, "maxLength", json!(5000)),
        (Provider::GeminiOpenApi, "maxLength", json!(u64::MAX)),
    ] {
        let schema = sent(&with_property(&text(keyword, value)), provider).to_string();
        assert!(
            !schema.contains(&format!("\"{keyword}\":")),
            "{provider}: {schema}"
        );
        assert!(
            schema.contains(&format!("\"{keyword}: ")),
            "{provider}: {schema}"
        );
    }
}

#[test]
fn a_union_stands_alone_for_openapi() {
    let union = json!({"type": ["string", "integer", "null"], "description": "An id."});
    assert_eq!(
        sent(&with_property(&union), Provider::GeminiOpenApi)["properties"]["p"],
        json!({"anyOf": [
            {"type": "STRING", "description": "An id.", "nullable": true},
            {"type": "INTEGER", "description": "An id.", "nullable": true},
        ]})
    );
}

#[test]
fn llama_cpp_is_told_that_a_bare_object_is_open() {
    let schema = sent(
        &with_property(&json!({"type": "object"})),
        Provider::LlamaCpp,
    );
    assert!(
        schema["properties"]["p"]["additionalProperties"]["anyOf"].is_array(),
        "{schema}"
    );
}

#[tokio::test]
async fn what_draft_7_ignores_beside_a_reference_is_not_shown() {
    let tool = echo(
        "t",
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"p": {"$ref": "#/definitions/n", "maximum": 0, "description": "Kept."}},
            "definitions": {"n": {"type": "integer"}},
        }),
    );
    assert!(runs(&tool, json!({"p": 5})).await);
    for &provider in Provider::ALL {
        let schema = sent(&tool, provider).to_string();
        assert!(
            !schema.contains("maximum") && schema.contains("Kept."),
            "{provider}: {schema}"
        );
    }
}

#[tokio::test]
async fn a_rule_at_the_root_is_put_in_words_and_narrows_nothing() {
    let conditional = json!({
        "if": {"required": ["a"]},
        "then": {"properties": {"n": {"maximum": 1}}},
        "else": {"properties": {"n": {"$ref": "#/$defs/large"}}},
        "$defs": {"large": {"minimum": 9}},
    });
    let lists = json!([{"required": ["a"]}, {"required": ["b", "c"]}]);
    for (mut schema, words, valid, invalid) in [
        (
            conditional,
            r#""else":{"properties":{"n":{"minimum":9}}}"#,
            json!({"n": 10}),
            json!({"n": 1}),
        ),
        (
            json!({"oneOf": lists}),
            "Give exactly one of: a; b and c.",
            json!({"a": 1}),
            json!({"b": 1}),
        ),
        (
            json!({"allOf": [{"anyOf": lists}]}),
            "Give at least one of: a; b and c.",
            json!({"a": 1}),
            json!({}),
        ),
        (
            json!({"not": {"required": ["a", "b"]}}),
            r#"{"not":{"required":["a","b"]}}"#,
            json!({}),
            json!({"a": 1, "b": 1}),
        ),
        (
            json!({"anyOf": [{"properties": {"a": {"maximum": 1}}}, {"required": ["b"]}]}),
            r#"{"properties":{"a":{"maximum":1}}}"#,
            json!({"a": 2, "b": 1}),
            json!({"a": 2}),
        ),
    ] {
        let number = json!({"type": "integer"});
        schema["properties"] = json!({"a": number, "b": number, "c": number});
        schema["maxProperties"] = 3.into();
        let tool = echo("t", schema);
        assert!(
            runs(&tool, valid.clone()).await && !runs(&tool, invalid).await,
            "{words}"
        );
        let portable = sent(&tool, Provider::OpenAi);
        assert!(jsonschema::is_valid(&portable, &valid), "{portable}");
        assert_eq!(portable["maxProperties"], 3);
        for &provider in Provider::ALL {
            let description = sent(&tool, provider)["description"].take();
            assert!(
                description.as_str().unwrap().contains(words),
                "{provider}: {description}"
            );
        }
        assert_rules_hold(&[tool]);
    }
}

#[test]
fn a_property_that_only_a_condition_names_is_not_closed_out() {
    let when = |kind: &str, name: &str| json!({"if": {"properties": {"kind": {"const": kind}}}, "then": {"required": [name]}});
    let schema = json!({
        "type": "object",
        "properties": {"kind": {"type": "string"}},
        "allOf": [when("card", "number"), when("bank", "iban")],
    });
    let at_root = echo("t", schema.clone());
    let nested = with_property(&schema);
    for (tool, place) in [(at_root, ""), (nested, "/properties/p")] {
        let schema = sent(&tool, Provider::LlamaCpp);
        let schema = schema.pointer(place).unwrap();
        let valid = json!({"kind": "bank", "iban": "x"});
        assert!(jsonschema::is_valid(schema, &valid), "{schema}");
        let words = schema["description"].as_str().unwrap();
        let second = r#"{"const":"bank"}}},"then":{"required":["iban"]}"#;
        assert!(words.contains(second), "{words}");
        let loose = registry_of([tool]).non_strict_tools(Provider::OpenAiStrict);
        assert_eq!(loose.len(), 1);
    }
}

#[test]
fn what_a_condition_evaluates_is_not_left_to_unevaluated_properties() {
    let schema = json!({
        "properties": {"k": {}},
        "if": {"required": ["k"]},
        "then": {"properties": {"n": {"type": "integer"}}},
        "unevaluatedProperties": {"type": "string"},
    });
    let valid = json!({"k": 1, "n": 2});
    let at_root = sent(&echo("t", schema.clone()), Provider::OpenAi);
    assert!(jsonschema::is_valid(&at_root, &valid), "{at_root}");
    let nested = sent(&with_property(&schema), Provider::LlamaCpp);
    assert!(
        jsonschema::is_valid(&nested, &json!({"p": valid})),
        "{nested}"
    );
}

#[test]
fn a_loose_definition_loosens_only_what_refers_to_it() {
    let not = |name: &str| json!({"not": {"$ref": format!("#/$defs/{name}")}});
    let tool = echo(
        "t",
        json!({
            "properties": {"a": not("exact"), "b": not("through")},
            "$defs": {
                "exact": {"const": 1},
                "through": {"items": {"$ref": "#/$defs/loose"}},
                "loose": {"pattern": "(?i)a"},
            },
        }),
    );
    let properties = sent(&tool, Provider::Anthropic)["properties"].take();
    assert_eq!(properties, json!({"a": not("exact"), "b": {}}));
}

/// Take patterns as JavaScript and POSIX write them.
#[tool(register = false)]
fn patterns(
    #[arg(pattern = r"^[\w-.]+$")] host: Option<&str>,
    #[arg(pattern = "^[[:alpha:]]+$")] word: Option<&str>,
    #[arg(pattern = "^{[^]}$")] braced: Option<&str>,
) -> bool {
    host.or(word).or(braced).is_some()
}

#[tokio::test]
async fn the_macro_and_the_validator_read_a_pattern_alike() {
    let tool = patterns_tool();
    assert_eq!(
        tool.input_schema()["properties"]["word"]["pattern"],
        "^[A-Za-z]+$"
    );
    for (name, valid, invalid) in [
        ("host", "a-b.c", "a b"),
        ("word", "abc", "a]"),
        ("braced", "{x}", "x"),
    ] {
        assert!(runs(&tool, json!({name: valid})).await, "{name}");
        assert!(!runs(&tool, json!({name: invalid})).await, "{name}");
    }
}

/// Swap a pair.
#[tool(register = false)]
fn swap(pair: (u8, String)) -> BTreeMap<String, (String, u8)> {
    [("pair".to_owned(), (pair.1, pair.0))].into()
}

#[test]
fn a_tuple_has_items_in_every_schema() {
    let tool = swap_tool();
    assert_eq!(
        tool.input_schema()["properties"]["pair"]["items"],
        json!({})
    );
    assert_eq!(
        tool.output_schema().unwrap()["additionalProperties"]["items"],
        json!({})
    );
    assert_rules_hold(&[tool]);
}

#[derive(Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
enum Meal {
    /// Before noon.
    Breakfast,
    Supper,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "plan")]
enum Plan {
    Week { days: Vec<BTreeMap<Meal, u8>> },
    Rest,
}

/// Count portions.
#[tool(register = false)]
fn portions(today: BTreeMap<Meal, u8>, plan: Option<Plan>) -> usize {
    match plan {
        Some(Plan::Week { days }) => days.len(),
        _ => today.len(),
    }
}

#[tokio::test]
async fn the_keys_of_a_map_keyed_by_an_enum_are_shown() {
    let foreign = echo(
        "t",
        json!({
            "properties": {"today": {"type": "object", "propertyNames": {"$ref": "#/$defs/Meal"}}},
            "$defs": {"Meal": {"enum": ["breakfast", "supper"]}},
        }),
    );
    for (tool, maps) in [(portions_tool(), 2), (foreign, 1)] {
        for &provider in Provider::ALL {
            let schema = sent(&tool, provider).to_string();
            assert!(
                schema.matches("supper").count() >= maps,
                "{provider}: {schema}"
            );
        }
        assert!(runs(&tool, json!({"today": {"supper": 1}})).await);
        assert!(!runs(&tool, json!({"today": {"lunch": 1}})).await);
        assert_rules_hold(&[tool]);
    }
}

/// Say that it destroys nothing.
#[tool(register = false, destructive = false)]
fn harmless() {}

#[test]
fn the_destructive_hint_is_sent_only_if_it_was_stated() {
    let hint = |tool: Tool| {
        let listed = registry_of([tool]).definitions(Provider::Mcp).unwrap();
        listed[0]["annotations"].get("destructiveHint").cloned()
    };
    assert_eq!(hint(swap_tool()), None);
    assert_eq!(hint(swap_tool().with_destructive(true)), Some(true.into()));
    assert_eq!(hint(harmless_tool()), Some(false.into()));
}
