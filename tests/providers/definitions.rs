//! What each dialect makes of the schemas that break other frameworks.

use serde_json::{Value, json};
use toolwright::{Conversation, Provider, Registry};

use crate::awkward::{self, echo, registry_of};
use crate::rules::nodes;
use crate::wire::{definition_alone, definitions};

fn schema(name: &str, provider: Provider) -> Value {
    let tool = awkward::tools()
        .into_iter()
        .find(|tool| tool.name() == name)
        .unwrap();
    definition_alone(&tool, provider).schema
}

fn property(name: &str, property: &str, provider: Provider) -> Value {
    schema(name, provider)["properties"][property].take()
}

fn mcp(name: &str) -> Value {
    let all = registry_of(awkward::tools())
        .definitions(Provider::Mcp)
        .unwrap();
    all.into_iter().find(|tool| tool["name"] == name).unwrap()
}

#[test]
fn dialects_parse_from_their_names() {
    let names: Vec<_> = Provider::ALL.iter().map(Provider::to_string).collect();
    assert_eq!(
        names.join(" "),
        "openai openai-strict openai-responses anthropic anthropic-strict gemini gemini-openapi bedrock ollama mcp xml openai-responses-strict llama-cpp"
    );
    for (name, provider) in names.iter().zip(Provider::ALL) {
        assert_eq!(name.parse::<Provider>().unwrap(), *provider);
    }
    let error = "claude".parse::<Provider>().unwrap_err().to_string();
    assert!(
        error.starts_with("unknown dialect \"claude\"; use one of openai, "),
        "{error}"
    );
}

#[test]
fn a_described_struct_is_inlined_with_its_description() {
    for &provider in Provider::ALL {
        let size = property("crop", "size", provider);
        assert_eq!(size["description"], "target", "{provider}");
        assert!(size["properties"]["width"].is_object(), "{provider}");
    }
    for provider in [
        Provider::Gemini,
        Provider::Ollama,
        Provider::AnthropicStrict,
    ] {
        let home = property("draft_7", "home", provider);
        assert_eq!(home["type"], "string");
        assert!(
            home["description"]
                .as_str()
                .unwrap()
                .starts_with("Where you live.\nFive digits.")
        );
    }
}

#[test]
fn recursion_uses_references_or_is_unrolled() {
    for provider in [
        Provider::OpenAi,
        Provider::OpenAiStrict,
        Provider::Gemini,
        Provider::Mcp,
    ] {
        let outline = &schema("render", provider)["$defs"]["Outline"];
        assert_eq!(
            outline["properties"]["children"]["items"],
            json!({"$ref": "#/$defs/Outline"})
        );
    }
    // Gemini's cycles may pass through optional properties only.
    assert_eq!(
        schema("render", Provider::Gemini)["$defs"]["Outline"]["required"],
        json!(["heading"])
    );

    let outline = property("render", "outline", Provider::Ollama);
    let level = |depth| {
        outline
            .pointer(&"/properties/children/items".repeat(depth))
            .unwrap()
    };
    assert_eq!(level(3)["properties"]["heading"], json!({"type": "string"}));
    assert_eq!(
        *level(4),
        json!({"type": "object", "description": "another Outline, shaped like those around it"})
    );
}

#[test]
fn an_optional_parameter_is_plain_except_for_openai_strict() {
    for &provider in Provider::ALL {
        let (lang, required) = match provider {
            Provider::OpenAiStrict | Provider::OpenAiResponsesStrict => (
                json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
                json!(["q", "lang"]),
            ),
            Provider::GeminiOpenApi => (json!({"type": "STRING"}), json!(["q"])),
            _ => (json!({"type": "string"}), json!(["q"])),
        };
        let schema = schema("find", provider);
        assert_eq!(
            (&schema["properties"]["lang"], &schema["required"]),
            (&lang, &required),
            "{provider}"
        );
    }
}

#[test]
fn documented_variants_are_one_enum() {
    for &provider in Provider::ALL {
        let mode = property("search", "mode", provider);
        assert_eq!(mode["enum"], json!(["exact", "fuzzy"]), "{provider}");
        assert!(
            mode["description"]
                .as_str()
                .unwrap()
                .contains("Forgives typing mistakes.")
        );
    }
    assert_eq!(
        property("constants", "speed", Provider::OpenAi),
        json!({"type": "string", "enum": ["slow", "fast"], "description": "\"slow\": Saves fuel."})
    );
}

#[test]
fn what_a_dialect_cannot_carry_moves_into_the_description() {
    let described = |name, key, provider| {
        property(name, key, provider)["description"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    for (name, key, provider, parts) in [
        (
            "search",
            "limit",
            Provider::Ollama,
            &[
                "Most results. (",
                "minimum: 1",
                "maximum: 100",
                "default: 10",
            ][..],
        ),
        (
            "search",
            "limit",
            Provider::AnthropicStrict,
            &["minimum: 1", "maximum: 100"],
        ),
        (
            "search",
            "query",
            Provider::OpenAiStrict,
            &["minLength: 1", "maxLength: 40"],
        ),
        ("search", "lang", Provider::Ollama, &["pattern: ^[a-z]{2}$"]),
        (
            "plot",
            "point",
            Provider::OpenAiStrict,
            &["in this order: [string, number]"],
        ),
        (
            "label",
            "labels",
            Provider::GeminiOpenApi,
            &["any keys, with values of", "INTEGER"],
        ),
        (
            "constants",
            "ratio",
            Provider::Gemini,
            &["exclusiveMinimum: 0"],
        ),
        (
            "constants",
            "version",
            Provider::GeminiOpenApi,
            &["enum: [2]"],
        ),
        (
            "constants",
            "site",
            Provider::OpenAiStrict,
            &["format: uri"],
        ),
    ] {
        let description = described(name, key, provider);
        assert!(
            parts.iter().all(|part| description.contains(part)),
            "{provider}: {description}"
        );
    }
    assert_eq!(
        property("search", "limit", Provider::GeminiOpenApi)["maximum"],
        100
    );
    assert_eq!(
        property("search", "lang", Provider::AnthropicStrict)["pattern"],
        "^[a-z]{2}$"
    );
    assert_eq!(
        property("constants", "site", Provider::OpenAi),
        json!({"type": "string", "format": "uri"})
    );
}

#[test]
fn what_stands_beside_a_union_goes_into_each_branch() {
    let pet = property("beside_union", "pet", Provider::AnthropicStrict);
    let keys = |branch: &Value| {
        let mut keys: Vec<_> = branch["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect();
        keys.sort();
        keys.join(" ")
    };
    let branches: Vec<_> = pet["anyOf"].as_array().unwrap().iter().map(keys).collect();
    assert_eq!(branches, ["age kind lives name", "age kind name"]);
}

#[test]
fn mcp_carries_titles_annotations_and_output_schemas() {
    let page = mcp("page");
    assert_eq!(page["title"], "Page turner");
    assert_eq!(
        page["annotations"],
        json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true})
    );
    assert_eq!(
        page["outputSchema"]["properties"]["at"]["format"],
        "date-time"
    );
    assert_eq!(
        page["outputSchema"]["properties"]["page"].get("format"),
        None
    );
    assert_eq!(
        mcp("put")["annotations"],
        json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true})
    );
    // Older revisions allow only objects.
    assert_eq!(mcp("uptime").get("outputSchema"), None);
}

#[test]
fn references_that_multiply_stay_bounded() {
    let mut levels = json!({"L40": {"type": "string"}});
    for n in 0..40 {
        let next = json!({"$ref": format!("#/$defs/L{}", n + 1)});
        levels[format!("L{n}")] = json!({"type": "object", "properties": {"a": next, "b": next}});
    }
    let tool = echo(
        "wide",
        json!({"type": "object", "properties": {"p": {"$ref": "#/$defs/L0"}}, "$defs": levels}),
    );
    for &provider in Provider::ALL {
        assert!(
            nodes(&definition_alone(&tool, provider).schema).len() < 20_000,
            "{provider}"
        );
    }
}

#[test]
fn a_request_that_would_be_refused_is_an_error() {
    let many =
        |count| registry_of((0..count).map(|n| echo(&format!("t{n}"), json!({"type": "object"}))));
    assert_eq!(definitions(&many(128), Provider::OpenAi).len(), 128);
    let error = many(129)
        .definitions(Provider::OpenAi)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("there are 129 tools and a request may have 128"),
        "{error}"
    );
    assert!(many(513).definitions(Provider::Gemini).is_err());

    let named = |key: &str| {
        registry_of([echo(
            "t",
            json!({"type": "object", "properties": {key: {}}}),
        )])
    };
    assert!(named("dry-run").definitions(Provider::Anthropic).is_ok());
    assert!(named("$top").definitions(Provider::Anthropic).is_err());
    let error = named("dry-run")
        .definitions(Provider::Gemini)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("tool 't' has a parameter \"dry-run\""),
        "{error}"
    );
}

#[test]
fn a_request_without_tools_has_no_list_of_them() {
    for &provider in Provider::ALL
        .iter()
        .filter(|provider| **provider != Provider::Mcp)
    {
        let mut conversation = Conversation::new(provider).with_system("Be brief.");
        conversation.push_user("Hello.");
        let request = conversation.request(&Registry::new()).unwrap().to_string();
        assert!(
            request.contains("Be brief.") && request.contains("Hello."),
            "{request}"
        );
        assert!(!request.contains("tool"), "{request}");
    }
}
