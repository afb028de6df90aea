//! `Tool::from_schema`.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{ErrorKind, Tool, ToolError};

use crate::{call, echo, failure, faults};

fn build(name: &str, schema: Value) -> Result<Tool, String> {
    Tool::from_schema(name, "", schema, |arguments, _| async { Ok(arguments) })
        .map_err(|error| error.to_string())
}

#[test]
fn an_unusable_definition_is_refused_at_once() {
    let not_an_object =
        r#"tool 't': its schema must describe an object, as {"type": "object"} does"#;
    for schema in [json!(true), json!({"type": "array"}), json!({"enum": [1]})] {
        assert_eq!(build("t", schema).unwrap_err(), not_an_object);
    }
    let dynamic = json!({"properties": {"a": {"$dynamicRef": "#a"}}});
    assert_eq!(
        build("t", dynamic).unwrap_err(),
        "tool 't': at #/properties/a: `$dynamicRef` is not supported; use `$ref`"
    );
    assert!(
        build("a b", json!({}))
            .unwrap_err()
            .starts_with("tool 'a b': to suit every provider")
    );
}

#[tokio::test]
async fn a_draft_07_schema_is_shown_as_given_and_enforced() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "definitions": {"point": {"type": "array", "items": [{"type": "number"}, {"type": "number"}], "additionalItems": false}},
        "properties": {"from": {"$ref": "#/definitions/point"}, "n": {"type": "integer", "format": "uint8"}},
        "required": ["from"],
    });
    let tool = echo(schema.clone());
    assert_eq!(
        (
            tool.input_schema(),
            tool.output_schema(),
            tool.sandbox_execution()
        ),
        (&schema, None, false)
    );
    assert_eq!(
        call(tool.clone(), r#"{"from": ["1", 2], "n": 999}"#)
            .await
            .text(),
        r#"{"from":[1,2],"n":999}"#
    );
    assert_eq!(
        faults(&call(tool, r#"{"from": [1, 2, 3]}"#).await),
        ["from[2]: is not allowed here; leave it out"]
    );
}

#[tokio::test]
async fn a_handlers_error_is_a_result() {
    let tool = Tool::from_schema("t", "", json!({}), |_, ctx| async move {
        Err::<(), _>(ToolError::new("no").with("id", ctx.call_id()))
    });
    assert_eq!(
        failure(&call(tool.unwrap(), "{}").await),
        (ErrorKind::Tool, r#"{"error":"no","id":null}"#)
    );
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    name: String,
    input_schema: Value,
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
async fn corpus_every_github_tool_builds_and_asks_for_what_it_requires() {
    let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA is not set");
    let files = Path::new(&data)
        .join("github-mcp-tools")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut built = 0;
    for file in files.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
    }) {
        let Definition { name, input_schema } =
            serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let result = call(build(&name, input_schema.clone()).unwrap(), "{}").await;
        let required = input_schema["required"].as_array().map_or(0, Vec::len);
        assert_eq!(
            result.text().matches(": required, but missing").count(),
            required,
            "{name}"
        );
        built += 1;
    }
    assert_eq!(built, 117);
}
