//! Every kind of return value.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;

use anyhow::Context;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolwright::{Block, ErrorKind, Output, State, Structured, Tool, ToolContext, ToolError, tool};

use crate::{call, failure};

#[derive(Serialize, JsonSchema)]
struct Stats {
    count: u32,
    mean: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
struct NoSchema(u8);

struct OnlyDisplay;

impl fmt::Display for OnlyDisplay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("only display")
    }
}

type Aliased = Result<String, String>;

/// A tool with no parameters.
macro_rules! returning {
    ($kind:ty, $value:expr) => {{
        /// Return a value.
        #[tool(register = false)]
        async fn give() -> $kind {
            $value
        }
        give_tool()
    }};
}

#[tokio::test]
async fn successes() {
    for (tool, text, has_schema) in [
        (returning!((), ()), "", false),
        (returning!(String, "a \"b\"".to_owned()), "a \"b\"", false),
        (returning!(&'static str, "{}"), "{}", false),
        (returning!(Aliased, Ok("fine".to_owned())), "fine", false),
        (returning!(std::io::Result<u8>, Ok(7)), "7", true),
        (returning!(Option<String>, None), "null", true),
        (returning!(NoSchema, NoSchema(1)), "1", false),
        (returning!(impl Serialize, [1, 2]), "[1,2]", false),
        (
            returning!(
                Stats,
                Stats {
                    count: 1,
                    mean: None,
                    note: None
                }
            ),
            r#"{"count":1,"mean":null}"#,
            true,
        ),
        (
            returning!(Value, json!({"error": "this is data"})),
            r#"{"error":"this is data"}"#,
            true,
        ),
    ] {
        assert_eq!(tool.output_schema().is_some(), has_schema, "{text}");
        let result = call(tool, "{}").await;
        assert_eq!((result.is_error(), result.text()), (false, text));
    }
}

#[test]
fn an_output_schema_describes_what_is_really_sent() {
    let tool = returning!(anyhow::Result<Stats>, anyhow::bail!("unused"));
    let nullable = |name| json!({"anyOf": [{"type": name}, {"type": "null"}]});
    let properties = json!({"count": {"type": "integer", "minimum": 0}, "mean": nullable("number"), "note": nullable("string")});
    assert_eq!(
        tool.output_schema(),
        Some(&json!({"type": "object", "properties": properties, "required": ["count", "mean"]}))
    );
}

#[tokio::test]
async fn failures() {
    type NotSend = Result<(), Box<dyn Error>>;
    let unwritable = r#"{"error":"the result cannot be written as JSON: key must be a string"}"#;
    for (tool, text) in [
        (
            returning!(Aliased, Err("no \"luck\"".to_owned())),
            r#"{"error":"no \"luck\""}"#,
        ),
        (
            returning!(Result<u8, OnlyDisplay>, Err(OnlyDisplay)),
            r#"{"error":"only display"}"#,
        ),
        (
            returning!(NotSend, Err("boxed".into())),
            r#"{"error":"boxed"}"#,
        ),
        (
            returning!(Result<(), ToolError>, Err(ToolError::new("gone").with("id", 4))),
            r#"{"error":"gone","id":4}"#,
        ),
        (
            returning!(Result<(), ToolError>, Err(ToolError::plain("not found: x"))),
            "not found: x",
        ),
        (
            returning!(BTreeMap<(u8, u8), u8>, [((1, 2), 3)].into()),
            unwritable,
        ),
    ] {
        assert_eq!(failure(&call(tool, "{}").await), (ErrorKind::Tool, text));
    }
}

#[tokio::test]
async fn the_source_chain_goes_to_the_host_alone() {
    let tool = returning!(
        anyhow::Result<()>,
        Err(std::io::Error::other("password=hunter2")).context("cannot connect")
    );
    let result = call(tool, "{}").await;
    assert_eq!(result.text(), r#"{"error":"cannot connect"}"#);
    let chain = std::iter::successors(result.error().unwrap().source(), |cause| (*cause).source());
    assert_eq!(
        chain.map(ToString::to_string).collect::<Vec<_>>(),
        ["cannot connect", "password=hunter2"]
    );
}

#[tokio::test]
async fn blocks_keep_their_order_and_kind() {
    let tool = returning!(Result<Output, ToolError>, Ok(Output::text("a").with_image("image/png", *b"PNG").with_json(&[1])?.ending_run()));
    let result = call(tool, "{}").await;
    assert_eq!((result.text(), result.ends_run()), ("a\n[1]", true));
    let blocks: Vec<_> = result.output().unwrap().blocks().collect();
    let [Block::Text("a"), Block::Image(image), Block::Json("[1]")] = blocks[..] else {
        panic!("{blocks:?}")
    };
    assert_eq!(
        (image.media_type(), image.to_base64().as_str()),
        ("image/png", "UE5H")
    );
}

/// Call another tool wrongly.
#[tool(register = false)]
async fn relay(
    inner: State<Tool>,
    runs: State<std::sync::atomic::AtomicU8>,
) -> Result<Output, ToolError> {
    runs.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    call((*inner).clone(), "[]").await.into_result()
}

#[tokio::test]
async fn passing_on_another_calls_failure_is_the_tools_own_error() {
    let ctx = ToolContext::new()
        .with_state(returning!((), ()))
        .with_state(std::sync::atomic::AtomicU8::new(0));
    let result = crate::call_in(relay_tool(), "{}", &ctx).await;
    assert_eq!(failure(&result).0, ErrorKind::Tool);
    assert!(
        result
            .text()
            .starts_with(r#"{"error":"Tool 'give' received invalid arguments"#),
        "{result:?}"
    );
    assert_eq!(
        ctx.state::<std::sync::atomic::AtomicU8>()
            .unwrap()
            .load(std::sync::atomic::Ordering::Relaxed),
        1
    );
}

#[derive(Serialize)]
enum Reading {
    One(f64),
    Pair(f64, f64),
    Named { at: Option<f32> },
}

#[tokio::test]
async fn a_number_that_json_lacks_is_an_error_that_names_its_place() {
    const NAN: f64 = f64::NAN;
    let stats = returning!(
        Stats,
        Stats {
            count: 0,
            mean: Some(f32::NAN),
            note: None
        }
    );
    for (tool, place) in [
        (returning!(f64, NAN), "result is NaN"),
        (stats, "result.mean is NaN"),
        (
            returning!(Vec<Option<f64>>, vec![None, Some(f64::INFINITY)]),
            "result[1] is inf",
        ),
        (
            returning!(BTreeMap<u8, (u8, f64)>, [(7, (1, NAN))].into()),
            "result.7[1] is NaN",
        ),
        (returning!(Reading, Reading::One(NAN)), "result.One is NaN"),
        (
            returning!(Reading, Reading::Pair(0.0, NAN)),
            "result.Pair[1] is NaN",
        ),
        (
            returning!(
                Reading,
                Reading::Named {
                    at: Some(f32::NEG_INFINITY)
                }
            ),
            "result.Named.at is -inf",
        ),
        (
            returning!(Result<Output, ToolError>, Output::text("a").with_json(&[NAN])),
            "result[0] is NaN",
        ),
        (
            returning!(impl Serialize, Ok::<_, String>([NAN])),
            "result.Ok[0] is NaN",
        ),
    ] {
        let text = format!(r#"{{"error":"the result cannot be written as JSON: {place}"}}"#);
        assert_eq!(failure(&call(tool, "{}").await), (ErrorKind::Tool, &*text));
    }
    let real_nulls = returning!(
        (Option<f64>, (), &'static str, f64),
        (None, (), "null", 0.5)
    );
    assert_eq!(
        call(real_nulls, "{}").await.text(),
        r#"[null,null,"null",0.5]"#
    );
}

#[tokio::test]
async fn a_conversion_of_the_error_is_used_in_place_of_its_display() {
    #[derive(Debug)]
    struct DbError;

    impl std::fmt::Display for DbError {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("cannot reach postgres://app:hunter2@db")
        }
    }

    impl std::error::Error for DbError {}

    impl From<DbError> for ToolError {
        fn from(error: DbError) -> Self {
            let error = Self::new("the database is down").with_source(error);
            error.with_hint("Try again in a minute.")
        }
    }

    /// It has a conversion, and no `Display`.
    struct NotFound;

    impl From<NotFound> for ToolError {
        fn from(_: NotFound) -> Self {
            Self::plain("not found")
        }
    }

    type DbResult<T> = Result<T, DbError>;

    /// Load.
    #[tool(register = false)]
    async fn load() -> DbResult<Structured<u32>> {
        Err(DbError)
    }

    /// Find.
    #[tool(register = false)]
    fn find() -> Result<(), NotFound> {
        Err(NotFound)
    }

    let result = call(load_tool(), "{}").await;
    assert_eq!(
        failure(&result),
        (
            ErrorKind::Tool,
            r#"{"error":"the database is down","hint":"Try again in a minute."}"#
        )
    );
    let cause = std::error::Error::source(result.error().unwrap()).unwrap();
    assert!(cause.is::<DbError>());
    assert_eq!(call(find_tool(), "{}").await.text(), "not found");
}

#[tokio::test]
async fn a_structured_result_keeps_its_schema_and_its_host_data_from_every_model() {
    #[derive(Serialize, JsonSchema)]
    struct Ticket {
        id: u32,
    }

    /// Close.
    #[tool(register = false)]
    fn close() -> Structured<Ticket> {
        Structured::new(Ticket { id: 7 })
            .with_link("desk://tickets/(7)", "ticket [7]")
            .with_blob("desk://7.pdf", "application/pdf", b"%PDF")
            .with_image("image/png", *b"png")
            .with_host_data("row", "for the host")
            .ending_run()
    }

    assert_eq!(
        close_tool().output_schema().unwrap()["required"],
        json!(["id"])
    );
    let result = call(close_tool(), "{}").await;
    assert!(result.ends_run());
    assert!(
        result.text().starts_with(
            "{\"id\":7}\n[ticket \\[7\\]](desk://tickets/%287%29)\n[application/pdf content, not shown]"
        ),
        "{}",
        result.text()
    );
    let output = result.output().unwrap();
    assert_eq!(output.host_data("row").unwrap(), "for the host");
    assert_eq!(output.parse::<Value>().unwrap(), json!({"id": 7}));

    let made = toolwright::ToolCall::new("1", "close", "{}");
    for provider in toolwright::Provider::ALL {
        let mut conversation = toolwright::Conversation::new(*provider);
        conversation.push_results([(&made, &result)]);
        let sent = json!(conversation.messages()).to_string();
        assert!(sent.contains("desk://tickets/"), "{sent}");
        assert!(!sent.contains("for the host"), "{sent}");
    }
}
