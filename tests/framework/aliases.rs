//! Old names of tools and parameters, examples, and deprecation.

use serde_json::json;
use toolwright::{ErrorKind, Filter, Provider, Registry, RepairKind, ToolContext, tool};

use crate::{call, failure, faults, registry};

/// Show a ticket.
#[tool(
    register = false,
    alias = "get_ticket",
    example(id = 7),
    example(id = 8, fields = ["title"]),
    deprecated = "use search instead"
)]
fn show(
    #[arg(alias = "ticket", alias = "n", max = 99)] id: u32,
    _fields: Option<Vec<String>>,
) -> u32 {
    id
}

#[tokio::test]
async fn an_old_name_is_accepted_even_with_repair_off() {
    for tool in [show_tool(), show_tool().with_repair(false)] {
        let result = call(tool, json!({"ticket": 7})).await;
        assert_eq!(result.text(), "7");
        let repair = &result.repairs()[0];
        assert_eq!(
            (repair.path(), repair.kind()),
            ("id".into(), RepairKind::Alias)
        );
    }
}

#[tokio::test]
async fn a_value_under_an_old_name_is_repaired_and_checked() {
    assert_eq!(call(show_tool(), json!({"n": "7"})).await.text(), "7");
    let result = call(show_tool(), json!({"n": 100})).await;
    assert_eq!(faults(&result), ["id: must be at most 99, got 100"]);
}

#[tokio::test]
async fn two_names_for_one_parameter_are_refused() {
    for sent in [json!({"id": 1, "n": 2}), json!({"ticket": 1, "n": 2})] {
        assert_eq!(
            faults(&call(show_tool(), sent).await),
            [r#"n: is another name for "id"; send only "id""#]
        );
    }
}

#[test]
fn no_dialect_shows_an_old_name_and_each_shows_the_examples_and_the_advice() {
    let tools = registry([show_tool()]);
    assert_eq!(tools.names(), ["show"]);
    for provider in Provider::ALL {
        let definition = tools.definitions(*provider).unwrap().remove(0);
        let text = definition.to_string();
        assert!(
            !text.contains("get_ticket") && !text.contains("\"ticket\""),
            "{text}"
        );
        assert!(text.contains("Deprecated: use search instead"), "{text}");
        match definition.get("input_examples") {
            Some(examples) => {
                assert_eq!(
                    *examples,
                    json!([{"id": 7}, {"id": 8, "fields": ["title"]}])
                );
                assert!(!text.contains("Example arguments"), "{text}");
            }
            None => assert!(text.contains(r#"Example arguments: {\"id\":7}"#), "{text}"),
        }
    }
    let anthropic = tools.definitions(Provider::Anthropic).unwrap();
    assert!(anthropic[0]["input_examples"].is_array());
}

#[tokio::test]
async fn a_wrong_example_is_found_by_check_and_never_shown() {
    /// Count.
    #[tool(register = false, example(n = 1), example(n = 10))]
    fn count(#[arg(max = 9)] _n: u32) {}

    let tools = registry([count_tool()]);
    let error = tools.check().unwrap_err().to_string();
    assert!(
        error.contains(r#"the example {"n":10} is refused: n: must be at most 9, got 10"#),
        "{error}"
    );
    let definition = &tools.definitions(Provider::Anthropic).unwrap()[0];
    assert_eq!(definition["input_examples"], json!([{"n": 1}]));
}

async fn by_alias(tools: &Registry) -> toolwright::ToolResult {
    tools
        .call("get_ticket", r#"{"id": 7}"#, &ToolContext::new())
        .await
}

#[tokio::test]
async fn an_old_name_is_no_way_round_a_filter_a_removal_or_policy() {
    let tools = registry([show_tool()]);
    assert_eq!(by_alias(&tools).await.text(), "7");

    let mut removed = tools.clone();
    removed.remove("show").unwrap();
    for gone in [removed, tools.filter(&!Filter::names(["show"]))] {
        assert_eq!(failure(&by_alias(&gone).await).0, ErrorKind::UnknownTool);
    }

    let asked = registry([show_tool().with_needs_approval(true)])
        .with_approver(|request| async move { request.tool().name() != "show" });
    let refused = by_alias(&asked).await;
    assert_eq!(
        failure(&refused),
        (
            ErrorKind::Refused,
            "Error: Tool 'show' was refused: the call was not approved"
        )
    );
}

#[test]
fn an_old_name_clashes_like_a_name_and_takes_a_prefix() {
    let other = show_tool().with_name("other").unwrap();
    let mut tools = registry([show_tool()]);
    assert_eq!(tools.register(other).unwrap_err().name(), "get_ticket");
    tools
        .register(show_tool().with_prefix("old_").unwrap())
        .unwrap();
    assert_eq!(tools.get("old_get_ticket").unwrap().name(), "old_show");
    assert_eq!(tools.get("get_ticket").unwrap().name(), "show");
}
