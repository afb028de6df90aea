//! Which tools go out strict, and the reasons given for the others.

use serde_json::{Map, Value, json};
use toolwright::Provider::{self, AnthropicStrict, OpenAiStrict};
use toolwright::Registry;

use crate::awkward::{self, echo, registry_of};
use crate::wire::definitions;

/// The reasons, having checked that they are for exactly the tools that go out non-strict.
fn reasons(registry: &Registry, provider: Provider) -> Vec<String> {
    let explained = registry.non_strict_tools(provider);
    let sent = definitions(registry, provider);
    let loose: Vec<_> = sent
        .iter()
        .filter(|tool| !tool.strict)
        .map(|tool| &tool.name)
        .collect();
    assert_eq!(
        loose,
        Vec::from_iter(explained.iter().map(|tool| tool.name()))
    );
    explained
        .iter()
        .map(|tool| format!("{}: {}", tool.name(), tool.reason()))
        .collect()
}

fn object(count: usize, required: bool, property: &Value) -> Value {
    let properties: Map<_, _> = (0..count)
        .map(|n| (format!("p{n}"), property.clone()))
        .collect();
    let required: Vec<_> = if required {
        properties.keys().collect()
    } else {
        Vec::new()
    };
    json!({"type": "object", "properties": properties, "required": required})
}

fn copies(count: usize, schema: &Value) -> Registry {
    registry_of((0..count).map(|n| echo(&format!("t{n:02}"), schema.clone())))
}

#[test]
fn openai_explains_what_it_cannot_express() {
    let registry = registry_of(awkward::tools());
    assert_eq!(
        reasons(&registry, OpenAiStrict),
        [
            "booleans: `anything` takes any JSON value",
            "clearable: `owner` may be null or left out, and strict mode cannot tell the two apart",
            "label: `labels` is a free-form map",
            "open_union: its root is a union of open objects, so each would be sent the others' parameters as null",
            "put: `v` takes any JSON value",
        ]
    );
    assert_eq!(registry.non_strict_tools(Provider::OpenAi), []);
}

#[test]
fn anthropic_explains_what_it_cannot_express() {
    let alone = |tool| reasons(&registry_of([tool]), AnthropicStrict);
    assert_eq!(
        Vec::from_iter(awkward::tools().into_iter().flat_map(alone)),
        [
            "render: `outline.children[]` has a recursive type",
            "put: `v` takes any JSON value",
            "label: `labels` is a free-form map",
            "itself: `next` has a recursive type",
            "booleans: `anything` takes any JSON value",
        ]
    );
}

#[test]
fn openai_limits_hold_to_the_unit() {
    let text = json!({"type": "string"});
    let nested = |depth| (0..depth).fold(text.clone(), |inner, _| object(1, true, &inner));
    let choices = |count: usize, width: usize| {
        object(
            1,
            true,
            &json!({"enum": Vec::from_iter((0..count).map(|n| format!("{n:0width$}")))}),
        )
    };
    for (fits, over, reason) in [
        (
            object(5000, true, &text),
            object(5001, true, &text),
            "5001 properties, and the limit is 5000",
        ),
        (nested(10), nested(11), "11 levels of nesting"),
        (choices(1000, 4), choices(1001, 4), "1001 enum values"),
        (
            choices(300, 50),
            choices(301, 50),
            "15050 characters in one enum",
        ),
        (
            choices(2, 59_999),
            choices(2, 60_000),
            "120002 characters in names",
        ),
    ] {
        assert_eq!(
            reasons(&copies(1, &fits), OpenAiStrict),
            [""; 0],
            "{reason}"
        );
        let given = reasons(&copies(1, &over), OpenAiStrict).concat();
        assert!(given.contains(reason), "{given}");
    }
}

#[test]
fn anthropic_limits_are_shared_by_the_request() {
    let text = json!({"type": "string"});
    let either = json!({"type": ["string", "integer"]});
    for (count, schema, reason) in [
        (
            21,
            object(1, true, &text),
            "t20: the request would have 21 strict tools, and the limit is 20",
        ),
        (
            3,
            object(12, false, &text),
            "t02: the request would have 36 optional parameters in strict tools, and the limit is 24",
        ),
        (
            3,
            object(8, true, &either),
            "t02: the request would have 24 unions in strict tools, and the limit is 16",
        ),
    ] {
        assert_eq!(reasons(&copies(count, &schema), AnthropicStrict), [reason]);
    }
    // A tool that does not fit uses none of the allowance.
    let registry = registry_of([
        echo("a", object(12, false, &text)),
        echo("b", object(11, false, &text)),
        echo("c", object(2, false, &text)),
        echo("d", object(1, false, &text)),
    ]);
    assert_eq!(reasons(&registry, AnthropicStrict).len(), 1);
}

#[test]
fn one_anthropic_tool_gets_half_of_the_allowance() {
    let text = json!({"type": "string"});
    let either = json!({"type": ["string", "integer"]});
    for (schema, reason) in [
        (
            object(13, false, &text),
            "13 optional parameters, and the limit is 12",
        ),
        (
            object(24, false, &text),
            "24 optional parameters, and the limit is 12",
        ),
        (object(16, true, &either), "16 unions, and the limit is 8"),
    ] {
        let given = reasons(&copies(1, &schema), AnthropicStrict);
        assert_eq!(given, [format!("t00: its schema has {reason}")]);
    }
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_is_strict_wherever_it_can_be() {
    let given = reasons(&registry_of(awkward::corpus()), OpenAiStrict);
    let names: Vec<_> = given
        .iter()
        .map(|reason| reason.split(':').next().unwrap())
        .collect();
    assert_eq!(
        names,
        ["actions_run_trigger", "issue_write", "projects_write"],
        "{given:#?}"
    );
}
