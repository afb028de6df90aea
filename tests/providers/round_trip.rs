//! Valid arguments, written as a dialect's schema asks, satisfy it and reach the tool unchanged.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use toolwright::{Conversation, Provider, Tool, ToolContext};

use crate::awkward::{self, registry_of};
use crate::wire::{self, definition_alone};
use crate::{generate, wire_stream};

pub(crate) fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })
}

/// The JSON Schema that an OpenAPI schema amounts to.
fn from_openapi(schema: &Value) -> Value {
    let mut plain = schema.clone();
    for (keyword, value) in plain.as_object_mut().unwrap() {
        match (keyword.as_str(), value) {
            ("type", Value::String(name)) => name.make_ascii_lowercase(),
            ("items", items) => *items = from_openapi(items),
            ("anyOf", Value::Array(all)) => all.iter_mut().for_each(|one| *one = from_openapi(one)),
            ("properties", Value::Object(all)) => {
                all.values_mut().for_each(|one| *one = from_openapi(one))
            }
            _ => {}
        }
    }
    if schema["nullable"] == true {
        json!({"anyOf": [plain, {"type": "null"}]})
    } else {
        plain
    }
}

/// What a model bound by a strict schema writes for `value`: a null for each property left out.
fn with_nulls(value: &Value, schema: &Value, root: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return with_nulls(value, root.pointer(&reference[1..]).unwrap(), root);
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        let fitting = branches.iter().find_map(|branch| {
            let alone =
                json!({"anyOf": [branch], "$defs": root.get("$defs").unwrap_or(&json!({}))});
            Some(with_nulls(value, branch, root))
                .filter(|written| jsonschema::is_valid(&alone, written))
        });
        return fitting.unwrap_or_else(|| value.clone());
    }
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items
            .iter()
            .map(|item| with_nulls(item, &schema["items"], root))
            .collect(),
        (Value::Object(_), Some(properties)) => {
            let mut written = value.clone();
            for (name, property) in properties {
                written[name] = value
                    .get(name)
                    .map_or(Value::Null, |sent| with_nulls(sent, property, root));
            }
            written
        }
        _ => value.clone(),
    }
}

/// XML values are text, so where the schema admits that text, nothing says it meant otherwise.
fn xml_is_ambiguous(arguments: &Value, is_valid: impl Fn(&Value) -> bool) -> bool {
    arguments.as_object().unwrap().iter().any(|(name, value)| {
        let mut as_text = arguments.clone();
        as_text[name] = value.to_string().into();
        !value.is_string() && is_valid(&as_text)
    })
}

fn arguments_for(tool: &Tool) -> BoxedStrategy<Value> {
    // A union at the root is shown as a plain object, which does not say what goes with what.
    let examples = match tool.name() {
        "door" => {
            json!([{"action": "open", "angle": 9}, {"action": "open", "angle": 0, "slowly": false},
                         {"action": "lock", "code": ""}, {"action": "close"}])
        }
        "root_union" | "open_union" => json!([{"id": 7}, {"email": "a@example.com"}]),
        _ => return generate::value(tool.input_schema(), tool.input_schema(), 0),
    };
    proptest::sample::select(examples.as_array().unwrap().clone()).boxed()
}

fn assert_round_trips(tools: Vec<Tool>, provider: Provider, cases: u32) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let ctx = ToolContext::new();
    for tool in tools {
        let definition = definition_alone(&tool, provider);
        let exported = match provider {
            Provider::GeminiOpenApi => from_openapi(&definition.schema),
            _ => definition.schema.clone(),
        };
        let exported_check = jsonschema::validator_for(&exported).unwrap();
        let original = tool.input_schema();
        let original_check = jsonschema::validator_for(original).unwrap();
        let registry = registry_of([tool.clone()]);
        let call =
            |arguments: &Value| runtime.block_on(registry.call(tool.name(), arguments, &ctx));
        let valid = arguments_for(&tool).prop_filter("invalid", |arguments| {
            original_check.is_valid(arguments)
                && !(provider == Provider::Xml
                    && xml_is_ambiguous(arguments, |v| original_check.is_valid(v)))
        });
        let outcome = runner(cases).run(&(valid, 1..40_usize), |(arguments, step)| {
            let direct = call(&arguments);
            prop_assert!(
                !direct.is_error() && direct.repairs().is_empty(),
                "{direct:?}"
            );
            let written = match (provider, definition.strict) {
                (Provider::OpenAiStrict | Provider::OpenAiResponsesStrict, true) => {
                    with_nulls(&arguments, &exported, &exported)
                }
                _ => arguments.clone(),
            };
            prop_assert!(
                exported_check.is_valid(&written),
                "{written} does not fit {exported}"
            );

            let whole = wire::reply(provider, "On it.", &[(tool.name(), written)]);
            let mut conversation = Conversation::new(provider);
            let mut calls = conversation
                .push_reply(&whole.to_string())
                .unwrap()
                .calls()
                .to_vec();
            let mut stream = conversation.stream_reply();
            stream
                .push_bytes(wire_stream::body(
                    provider,
                    &wire_stream::events(provider, &whole, step),
                ))
                .unwrap();
            calls.extend_from_slice(stream.finish().unwrap().calls());

            prop_assert_eq!(calls.len(), 2);
            for result in runtime.block_on(registry.call_batch(&calls, &ctx)) {
                prop_assert!(!result.is_error(), "{}", result.text());
                let mut received: Value = serde_json::from_str(result.text()).unwrap();
                // A null that is the property's default says the same as leaving it out.
                if let Some(fields) = received.as_object_mut() {
                    fields.retain(|name, value| {
                        arguments.get(name).is_some()
                            || original["properties"][name].get("default") != Some(value)
                    });
                }
                let echoes = tool.description() == awkward::ECHO;
                let expected = if echoes {
                    arguments.clone()
                } else {
                    serde_json::from_str(direct.text()).unwrap()
                };
                prop_assert_eq!(received, expected);
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{provider} {}: {failure}", tool.name()));
    }
}

macro_rules! for_each_dialect {
    ($($name:ident: $provider:ident),*) => {
        $(#[test]
        fn $name() {
            assert_round_trips(awkward::tools(), Provider::$provider, 24);
        })*

        #[test]
        fn no_dialect_is_left_out() {
            assert_eq!([$(Provider::$provider),*], Provider::ALL);
        }
    };
}

for_each_dialect!(
    openai: OpenAi, openai_strict: OpenAiStrict, openai_responses: OpenAiResponses,
    anthropic: Anthropic, anthropic_strict: AnthropicStrict, gemini: Gemini,
    gemini_openapi: GeminiOpenApi, bedrock: Bedrock, ollama: Ollama, mcp: Mcp, xml: Xml,
    openai_responses_strict: OpenAiResponsesStrict, llama_cpp: LlamaCpp
);

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_in_every_dialect() {
    for &provider in Provider::ALL {
        assert_round_trips(awkward::corpus(), provider, 4);
    }
}
