//! Numbers that are clamped to their bounds.

use serde_json::json;
use toolwright::{RepairKind, ToolContext, tool};

use crate::{call, faults, registry};

/// List.
#[tool(register = false)]
fn list(
    #[arg(default = 20, min = 1, max = 100, clamp)] limit: u8,
    #[arg(min = 0.5, max = 2, clamp)] zoom: Option<f64>,
) -> String {
    format!("{limit} {zoom:?}")
}

#[tokio::test]
async fn a_number_out_of_range_moves_to_the_bound() {
    for (sent, received) in [
        (r#"{"limit": 101}"#, "100 None"),
        (r#"{"limit": 0}"#, "1 None"),
        // These are outside the Rust type too.
        (r#"{"limit": -5}"#, "1 None"),
        (r#"{"limit": 1e30}"#, "100 None"),
        (r#"{"limit": 99999999999999999999999}"#, "100 None"),
        (r#"{"limit": "500"}"#, "100 None"),
        (r#"{"zoom": 0.1}"#, "20 Some(0.5)"),
        (r#"{"zoom": 2.5}"#, "20 Some(2.0)"),
    ] {
        let result = call(list_tool(), sent).await;
        assert_eq!(result.text(), received, "{sent}");
        assert_eq!(result.repairs().last().unwrap().kind(), RepairKind::Clamped);
    }
    let inside = call(list_tool(), r#"{"limit": 100, "zoom": 0.5}"#).await;
    assert_eq!(
        (inside.text(), inside.repairs()),
        ("100 Some(0.5)", &[][..])
    );
}

#[tokio::test]
async fn the_bounds_are_shown_and_hold_with_repair_off() {
    let tool = list_tool().with_repair(false);
    assert_eq!(
        tool.input_schema()["properties"]["limit"],
        json!({"type": "integer", "minimum": 1, "maximum": 100, "default": 20})
    );
    assert_eq!(call(tool, json!({"limit": 101})).await.text(), "100 None");
}

#[tokio::test]
async fn what_is_no_integer_is_still_refused() {
    for (sent, got) in [(json!(7.5), "7.5"), (json!("many"), r#""many""#)] {
        assert_eq!(
            faults(&call(list_tool(), json!({"limit": sent})).await),
            [format!("limit: must be an integer, got {got}")]
        );
    }
}

#[tokio::test]
async fn the_approver_sees_the_number_that_runs() {
    let tools = registry([list_tool().with_needs_approval(true)])
        .with_approver(|request| async move { request.arguments()["limit"] == 100 });
    let result = tools
        .call("list", r#"{"limit": 999}"#, &ToolContext::new())
        .await;
    assert_eq!(result.text(), "100 None");
}
