//! Bounds on a number that may be written as text.

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{RepairKind, tool};

use crate::{call, faults};

/// Give money back.
#[tool(register = false)]
fn refund(#[arg(min = 0.01, max = 500)] amount: Decimal) -> String {
    amount.to_string()
}

#[tokio::test]
async fn a_bound_holds_however_the_number_is_written() {
    let refund = refund_tool();
    let send = async |amount: &str| call(&refund, format!(r#"{{"amount": {amount}}}"#)).await;
    for (sent, received) in [
        (r#""500""#, "500"),
        (r#""500.000""#, "500.000"),
        (r#""0.01""#, "0.01"),
        ("0.01", "0.01"),
        ("499", "499"),
        ("19.99", "19.99"),
        ("499.9999999999999999999", "499.9999999999999999999"),
    ] {
        assert_eq!(send(sent).await.text(), received);
    }
    for (sent, bound) in [
        (r#""9999""#, "at most 500"),
        ("9999", "at most 500"),
        (r#""500.0000000000000000001""#, "at most 500"),
        ("500.0000000000000000001", "at most 500"),
        (r#""0500.5""#, "at most 500"),
        (r#""0.0099999999999999999999""#, "at least 0.01"),
        (r#""-1""#, "at least 0.01"),
    ] {
        let refused = faults(&send(sent).await);
        assert_eq!(refused.len(), 1, "{refused:?}");
        assert!(
            refused[0].starts_with(&format!("amount: must be {bound}")),
            "{refused:?}"
        );
    }
    // Forms that the type would read, though its schema does not have them.
    for sent in [r#""9_999""#, r#""+9999""#, r#""9e3""#, r#""9999.""#] {
        assert!(send(sent).await.is_error(), "{sent}");
    }
}

#[tokio::test]
async fn a_bound_holds_in_a_field_and_in_a_constraint() {
    #[derive(Deserialize, JsonSchema)]
    struct Line {
        #[schemars(range(max = 100))]
        price: Option<Decimal>,
    }

    /// Bill.
    #[tool(register = false)]
    fn bill(lines: Vec<Line>) -> Decimal {
        lines.iter().filter_map(|line| line.price).sum()
    }

    let lines = |last| json!({"lines": [{"price": "100"}, {}, {"price": last}]});
    assert_eq!(
        call(&bill_tool(), lines("0.10")).await.text(),
        r#""100.10""#
    );
    assert_eq!(
        faults(&call(&bill_tool(), lines("100.5")).await),
        [r#"lines[2].price: must be at most 100, got "100.5""#]
    );

    let small = refund_tool().with_constraint("amount", json!({"maximum": 50}));
    assert_eq!(
        faults(&call(&small.unwrap(), json!({"amount": "51"})).await),
        [r#"amount: must be at most 50, got "51""#]
    );
}

#[tokio::test]
async fn text_is_clamped_like_a_number() {
    /// Tip.
    #[tool(register = false)]
    fn tip(#[arg(max = 20, clamp)] amount: Decimal) -> String {
        amount.to_string()
    }

    let result = call(&tip_tool(), json!({"amount": "20.01"})).await;
    assert_eq!(result.text(), "20");
    assert_eq!(result.repairs()[0].kind(), RepairKind::Clamped);
}

#[tokio::test]
async fn what_is_no_amount_is_not_clamped_into_one() {
    /// Give.
    #[tool(register = false)]
    fn give(#[arg(max = 20, clamp)] amount: Decimal) -> String {
        amount.to_string()
    }

    for amount in ["NaN", "inf", "1_000"] {
        assert!(
            call(&give_tool(), json!({"amount": amount}).to_string())
                .await
                .is_error(),
            "{amount}"
        );
    }
}
