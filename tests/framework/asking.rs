//! `ctx.ask`, answered by a callback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwright::policy::Cache;
use toolwright::{Answer, AskError, AskErrorKind, ErrorKind, Registry, State, ToolContext, tool};

use crate::{call_in, failure, registry};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Extra {
    /// Oat milk
    Milk,
    Sugar,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Order {
    /// How many.
    #[schemars(range(min = 1, max = 9))]
    cups: u8,
    #[schemars(email)]
    receipt: Option<String>,
    size: Option<Size>,
    #[serde(default)]
    hot: bool,
    extras: Vec<Extra>,
    #[schemars(pattern("^[A-Z]+$"))]
    code: Option<String>,
}

fn answering(answer: Answer) -> ToolContext {
    ToolContext::new().with_asker(move |_| std::future::ready(answer.clone()))
}

async fn read<T: DeserializeOwned + JsonSchema>(content: Value) -> Result<T, AskError> {
    answering(Answer::Accept(content)).ask("q", "Well?").await
}

async fn form_of<T: DeserializeOwned + JsonSchema>() -> Result<Value, AskError> {
    let seen = Arc::new(Mutex::new(None));
    let record = seen.clone();
    let ctx = ToolContext::new().with_asker(move |question| {
        assert_eq!((question.key(), question.message()), ("q", "Well?"));
        *record.lock().unwrap() = Some(question.schema().clone());
        async { Answer::Decline }
    });
    let error = ctx.ask::<T>("q", "Well?").await.err().unwrap();
    seen.lock().unwrap().take().ok_or(error)
}

#[tokio::test]
async fn a_struct_is_a_flat_form_with_only_the_keywords_that_clients_take() {
    let extras =
        json!([{"const": "sugar", "title": "sugar"}, {"const": "milk", "title": "Oat milk"}]);
    assert_eq!(
        form_of::<Order>().await.unwrap(),
        json!({"type": "object", "required": ["cups", "extras"], "properties": {
            "cups": {"type": "integer", "minimum": 1, "maximum": 9, "description": "How many."},
            "receipt": {"type": "string", "format": "email"},
            "size": {"type": "string", "enum": ["small", "large"]},
            "hot": {"type": "boolean", "default": false},
            "extras": {"type": "array", "items": {"type": "string", "anyOf": extras}},
            "code": {"type": "string"},
        }})
    );
}

#[tokio::test]
async fn a_single_value_is_a_form_of_one_field() {
    let form = form_of::<bool>().await.unwrap();
    assert_eq!(form["properties"], json!({"value": {"type": "boolean"}}));
    assert_eq!(form["required"], json!(["value"]));
    assert_eq!(
        form_of::<Option<Size>>().await.unwrap()["required"],
        json!([])
    );
    assert_eq!(read(json!({"value": "large"})).await, Ok(Size::Large));
    assert_eq!(read(json!({})).await, Ok(None::<String>));
}

#[tokio::test]
async fn a_type_that_no_form_can_hold_is_refused_before_anybody_is_asked() {
    #[derive(Deserialize, JsonSchema)]
    struct Nested {
        #[serde(rename = "order")]
        _order: Order,
    }

    for error in [
        form_of::<Nested>().await,
        form_of::<Vec<u8>>().await,
        form_of::<Value>().await,
        form_of::<std::collections::BTreeMap<String, u8>>().await,
        form_of::<Result<u8, u8>>().await,
    ] {
        assert_eq!(error.unwrap_err().kind(), AskErrorKind::UnsupportedType);
    }
    let error = form_of::<Nested>().await.unwrap_err().to_string();
    assert!(error.contains("`order` is not text"), "{error}");
}

#[tokio::test]
async fn an_answer_is_repaired_and_validated_like_arguments() {
    let order: Order = read(json!({"cups": "2", "extras": ["milk"], "size": null}))
        .await
        .unwrap();
    assert_eq!((order.cups, order.extras), (2, vec![Extra::Milk]));

    let wrong = json!({"cups": 10, "receipt": "nobody", "code": "a", "admin": true});
    let error = read::<Order>(wrong).await.unwrap_err();
    assert_eq!(error.kind(), AskErrorKind::InvalidAnswer);
    let text = error.to_string();
    let paths = text
        .lines()
        .filter_map(|line| Some(line.strip_prefix("- ")?.split_once(':')?.0));
    assert_eq!(
        Vec::from_iter(paths),
        ["admin", "code", "cups", "extras", "receipt"]
    );

    for content in [json!(null), json!([1]), json!({"value": 256})] {
        assert_eq!(
            read::<u8>(content).await.unwrap_err().kind(),
            AskErrorKind::InvalidAnswer
        );
    }
}

/// Ask for a name, and then work.
#[tool(read_only, timeout_ms = 1000, register = false)]
async fn greet(#[arg(default)] work_ms: u64, ctx: &ToolContext) -> Result<String, AskError> {
    let name: String = ctx.ask("name", "Who is it?").await?;
    tokio::time::sleep(Duration::from_millis(work_ms)).await;
    Ok(name)
}

#[tokio::test]
async fn the_model_is_told_why_there_is_no_answer() {
    for (ctx, words) in [
        (
            answering(Answer::Decline),
            "the user declined to answer the question 'name'",
        ),
        (
            answering(Answer::Cancel),
            "the question 'name' was cancelled without an answer",
        ),
        (
            ToolContext::new(),
            "the user cannot be asked: the host has no way to ask",
        ),
    ] {
        let result = call_in(greet_tool(), "{}", &ctx).await;
        assert_eq!(result.error().unwrap().message(), words);
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_an_answer_counts_towards_no_time_out() {
    /// Call `greet`.
    #[tool(timeout_ms = 1000, register = false)]
    async fn outer(inner: State<Registry>, ctx: &ToolContext) -> String {
        inner.call("greet", "{}", ctx).await.text().to_owned()
    }

    let slow = ToolContext::new().with_asker(|_| async {
        tokio::time::sleep(Duration::from_secs(60)).await;
        Answer::Accept(json!({"value": "late"}))
    });
    assert_eq!(
        call_in(greet_tool(), r#"{"work_ms": 800}"#, &slow)
            .await
            .text(),
        "late"
    );
    let overdue = call_in(greet_tool(), r#"{"work_ms": 1200}"#, &slow).await;
    assert_eq!(failure(&overdue).0, ErrorKind::Timeout);

    let outer = outer_tool().with_state(registry([greet_tool()]));
    assert_eq!(call_in(outer, "{}", &slow).await.text(), "late");
}

#[tokio::test]
async fn cancelling_ends_the_wait() {
    let ctx = ToolContext::new();
    let cancel = ctx.clone();
    let ctx = ctx.with_asker(move |_| {
        let cancel = cancel.clone();
        tokio::spawn(async move { cancel.cancel() });
        std::future::pending()
    });
    assert_eq!(
        failure(&call_in(greet_tool(), "{}", &ctx).await).0,
        ErrorKind::Cancelled
    );
}

#[tokio::test]
async fn a_result_that_rests_on_an_answer_is_not_cached() {
    let tools = registry([greet_tool()]).with_middleware(Cache::new(Duration::from_secs(60)));
    for name in ["first", "second"] {
        let ctx = answering(Answer::Accept(json!({"value": name})));
        assert_eq!(tools.call("greet", "{}", &ctx).await.text(), name);
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_stops_no_other_calls_clock_and_asking_for_ever_times_out() {
    /// Never finish.
    #[tool(timeout_ms = 1000, register = false)]
    async fn hang() {
        std::future::pending::<()>().await;
    }

    /// Work and ask in turns.
    #[tool(timeout_ms = 1000, register = false)]
    async fn pester(ctx: &ToolContext) {
        while ctx.ask::<bool>("again", "Now?").await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    let silent = ToolContext::new().with_asker(|_| std::future::pending());
    let hung = tokio::select! {
        answered = call_in(greet_tool(), "{}", &silent) => panic!("{answered:?}"),
        hung = call_in(hang_tool(), "{}", &silent) => hung,
    };
    assert_eq!(failure(&hung).0, ErrorKind::Timeout);

    let curt = ToolContext::new().with_asker(|_| async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Answer::Decline
    });
    assert_eq!(
        failure(&call_in(pester_tool(), "{}", &curt).await).0,
        ErrorKind::Timeout
    );
}
