//! Where `null` and absence mean different things.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use toolwright::{Patch, Provider, ToolContext, tool};

use crate::{call, faults, registry};

/// Change a ticket.
#[tool(register = false)]
fn update(
    /// Who works on it.
    #[arg(max_len = 5)]
    assignee: Patch<String>,
    days: Patch<u32>,
    note: Option<Option<String>>,
) -> String {
    format!("{assignee:?} {days:?} {note:?}")
}

#[tokio::test]
async fn a_parameter_is_kept_cleared_or_set() {
    for (sent, received) in [
        (json!({}), "Keep Keep None"),
        (
            json!({"assignee": null, "days": null, "note": null}),
            "Clear Clear Some(None)",
        ),
        (
            json!({"assignee": "null", "days": "3", "note": ""}),
            r#"Set("null") Set(3) Some(Some(""))"#,
        ),
        // Repair of another value leaves the null.
        (json!({"assignee": null, "days": "3"}), "Clear Set(3) None"),
        (json!({"days": "null"}), "Keep Clear None"),
    ] {
        assert_eq!(call(update_tool(), sent).await.text(), received);
    }
}

#[tokio::test]
async fn a_blank_is_not_guessed_to_mean_keep_or_clear() {
    let result = call(update_tool(), json!({"days": "", "assignee": "too long"})).await;
    assert_eq!(
        faults(&result),
        [
            "assignee: must have at most 5 characters, got 8",
            r#"days: must be integer 0..|null, got """#,
        ]
    );
}

#[test]
fn the_schema_admits_null_and_says_what_it_means() {
    let tool = update_tool();
    assert_eq!(tool.input_schema().get("required"), None);
    assert!(jsonschema::is_valid(
        tool.input_schema(),
        &json!({"days": null})
    ));
    assert_eq!(
        tool.input_schema()["properties"]["assignee"]["description"],
        "Who works on it.\nLeave it out to keep the current value. Send null to clear it."
    );
}

#[test]
fn a_dialect_that_writes_null_for_absent_sends_it_non_strict() {
    let tools = registry([update_tool()]);
    let loose = tools.non_strict_tools(Provider::OpenAiResponsesStrict);
    assert_eq!(loose.len(), 1);
    assert!(loose[0].reason().contains("null"), "{}", loose[0].reason());
    for provider in Provider::ALL {
        let schema = update_tool().schema_for(*provider).unwrap();
        assert!(
            schema["required"].as_array().is_none_or(Vec::is_empty),
            "{provider:?}"
        );
        assert!(
            schema.to_string().contains("Send null to clear it."),
            "{provider:?}"
        );
    }
}

fn thirty() -> Option<u32> {
    Some(30)
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
struct Changes {
    #[serde(default, skip_serializing_if = "Patch::is_keep")]
    owner: Patch<String>,
    #[serde(default = "thirty")]
    days: Option<u32>,
    count: Option<u32>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Tagged {
    Edit(Changes),
}

/// Give the changes back.
#[tool(register = false)]
fn nested(changes: Vec<Changes>, tagged: Tagged, #[arg(flatten)] own: Changes) -> Value {
    json!([changes[0], tagged, own])
}

#[tokio::test]
async fn a_field_gets_what_serde_would_give_it() {
    for sent in [
        json!({}),
        json!({"owner": null, "days": null, "count": null}),
        json!({"owner": "ana", "days": 1, "count": 2}),
    ] {
        let by_serde = json!(Changes::deserialize(&sent).unwrap());
        let mut arguments = sent.clone();
        let mut tagged = sent.clone();
        tagged["kind"] = json!("Edit");
        arguments["changes"] = json!([sent]);
        arguments["tagged"] = tagged.clone();
        let expected = json!([by_serde, Tagged::deserialize(tagged).unwrap(), by_serde]);
        assert_eq!(
            call(nested_tool(), arguments).await.text(),
            expected.to_string()
        );
    }
}

#[tokio::test]
async fn a_double_option_as_a_field_is_as_the_manual_says() {
    fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<u32>>, D::Error> {
        Option::deserialize(from).map(Some)
    }

    #[derive(Deserialize, JsonSchema)]
    struct Edit {
        #[serde(default, deserialize_with = "present")]
        unseen: Option<Option<u32>>,
        #[serde(default, deserialize_with = "present")]
        #[schemars(with = "Patch<u32>")]
        seen: Option<Option<u32>>,
    }

    /// Edit.
    #[tool(register = false)]
    fn edit(edit: Edit) -> String {
        format!("{:?} {:?}", edit.unseen, edit.seen)
    }

    let sent = json!({"edit": {"unseen": null, "seen": null}});
    assert_eq!(call(edit_tool(), sent).await.text(), "None Some(None)");
    assert_eq!(
        call(edit_tool(), json!({"edit": {}})).await.text(),
        "None None"
    );
}

#[tokio::test]
async fn the_approver_sees_what_is_cleared_and_nothing_of_what_is_kept() {
    let tools = registry([update_tool().with_needs_approval(true)])
        .with_approver(|request| async move { *request.arguments() == json!({"days": null}) });
    let result = tools
        .call("update", r#"{"days": null}"#, &ToolContext::new())
        .await;
    assert_eq!(result.text(), "Keep Clear None");
}

#[test]
fn a_default_on_a_patch_is_a_mistake() {
    /// Edit.
    #[tool(register = false)]
    fn edit(#[arg(default)] _days: Patch<u32>) {}

    let error = edit_tool().check().unwrap_err().to_string();
    assert!(error.contains("remove its `default`"), "{error}");
}

#[tokio::test]
async fn a_patch_that_is_hidden_or_cannot_be_cleared_is_kept() {
    let hidden = update_tool()
        .with_fixed_argument("assignee", Value::Null)
        .unwrap();
    assert_eq!(call(hidden, "{}").await.text(), "Keep Keep None");

    let listed = update_tool()
        .with_constraint("assignee", json!({"enum": ["a", "b"]}))
        .unwrap();
    assert!(
        !listed.input_schema()["properties"]["assignee"]
            .to_string()
            .contains("null to clear")
    );
    assert_eq!(
        call(listed, r#"{"assignee": null}"#).await.text(),
        "Keep Keep None"
    );
}

#[test]
fn a_field_that_could_not_be_left_out_is_a_fault_of_the_tool() {
    #[derive(Deserialize, JsonSchema)]
    struct Changes {
        _title: Patch<String>,
    }

    /// Change.
    #[tool(register = false)]
    fn change(_changes: Changes) {}

    let error = change_tool().check().unwrap_err().to_string();
    assert!(
        error.contains("`_title` is a `Patch`, and needs `#[serde(default)]`"),
        "{error}"
    );
}
