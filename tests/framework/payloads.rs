//! Mistakes in the arguments as a whole.

use serde_json::{Value, json};
use toolwright::RepairKind::{
    CodeFence, EmptyArguments, ParsedJson, RepeatedObject, UnwrappedCall,
};
use toolwright::{Repair, Tool};

use crate::{call, echo, faults};

fn tool() -> Tool {
    echo(json!({"properties": {"n": {"type": "integer"}}, "additionalProperties": false}))
}

#[tokio::test]
async fn repaired() {
    for (sent, becomes, kinds) in [
        ("", "{}", &[EmptyArguments][..]),
        (" \n", "{}", &[EmptyArguments]),
        ("null", "{}", &[EmptyArguments]),
        ("\u{feff}{\"n\": 1}\r\n", r#"{"n":1}"#, &[]),
        ("```json\r\n{\"n\": 1}\r\n```\n", r#"{"n":1}"#, &[CodeFence]),
        ("```{\"n\": 1}```", r#"{"n":1}"#, &[CodeFence]),
        (r#""{\"n\": 1}""#, r#"{"n":1}"#, &[ParsedJson]),
        (
            r#"{"n": 1}{"n":1} {"n": 1}"#,
            r#"{"n":1}"#,
            &[RepeatedObject],
        ),
        (
            r#"{"name": "echo", "arguments": {"n": 1}}"#,
            r#"{"n":1}"#,
            &[UnwrappedCall],
        ),
        (
            r#"{"name": "echo", "arguments": "{\"n\": 1}"}"#,
            r#"{"n":1}"#,
            &[UnwrappedCall, ParsedJson],
        ),
    ] {
        let result = call(tool(), sent).await;
        assert_eq!(result.text(), becomes, "{sent}");
        assert_eq!(
            result
                .repairs()
                .iter()
                .map(Repair::kind)
                .collect::<Vec<_>>(),
            kinds,
            "{sent}"
        );
    }
    assert_eq!(call(tool(), Value::Null).await.text(), "{}");
    assert_eq!(
        call(tool(), json!(r#"{"n": 1}"#)).await.text(),
        r#"{"n":1}"#
    );
}

#[tokio::test]
async fn never_repaired() {
    const CUT_OFF: &str =
        "cut off before the end of the JSON; send them again in full, shorter if need be";
    for (sent, fault) in [
        (r#"{"n": 1"#, CUT_OFF),
        (r#"{"n": "a"#, CUT_OFF),
        ("```json\n{\"n\":", CUT_OFF),
        (r#""{\"n\": 1""#, CUT_OFF),
        (r#"{"n": 1}{"n": 1"#, CUT_OFF),
        (
            r#"{"n": 1}{"n": 2}"#,
            "several different JSON objects in a row; make one call for each",
        ),
        (
            r#"{"n": 1, "n": 1}"#,
            r#"the key "n" is repeated at line 1 column 12"#,
        ),
        (
            r#"{"n": {"a": 1, "\u0061": 2}}"#,
            r#"the key "a" is repeated at line 1 column 23"#,
        ),
        (
            r#"{'n': 1}"#,
            "not valid JSON: key must be a string at line 1 column 2",
        ),
        (
            r#"{"n": 1,}"#,
            "not valid JSON: trailing comma at line 1 column 9",
        ),
        (
            r#"{"n": 1} Done!"#,
            r#"not valid JSON: the value is followed by "Done!""#,
        ),
        ("[1]", "must be an object, got [1]"),
    ] {
        assert_eq!(
            faults(&call(tool(), sent).await),
            [format!("arguments: {fault}")],
            "{sent}"
        );
    }
}

#[tokio::test]
async fn a_repeated_key_is_found_among_many() {
    let entries: String = (0..100).map(|key| format!(r#""{key}": 0, "#)).collect();
    let result = call(echo(json!({})), format!(r#"{{{entries}"42": 1}}"#)).await;
    assert!(faults(&result)[0].starts_with(r#"arguments: the key "42" is repeated"#));
}

#[tokio::test]
async fn a_wrapper_stays_if_it_fits_or_names_another_tool() {
    let wrapped = r#"{"name":"echo","arguments":{"n":1}}"#;
    assert_eq!(
        call(echo(json!({"required": ["name"]})), wrapped)
            .await
            .text(),
        wrapped
    );
    let other = call(tool(), r#"{"name": "other", "arguments": {"n": 1}}"#).await;
    assert_eq!(
        faults(&other),
        ["arguments: unknown parameter", "name: unknown parameter"]
    );
}
