//! What the approver sees is what runs.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::policy::Retry;
use toolwright::{ErrorKind, Registry, Tool, tool};

use crate::middleware::{Layer, Log, context, runs, work_tool};
use crate::{echo, failure, registry};

/// The approver logs what it sees, and refuses an `n` of 13.
fn approved(tool: Tool) -> (Registry, Log) {
    let seen = Log::default();
    let log = seen.clone();
    let tools = registry([tool.with_needs_approval(true)]).with_approver(move |request| {
        log.push(request.arguments().clone());
        async move { request.arguments()["n"] != 13 }
    });
    (tools, seen)
}

fn ten() -> u32 {
    10
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Line {
    #[serde(default = "ten")]
    count: u32,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "by")]
enum Route {
    Card {
        #[serde(default = "ten")]
        days: u32,
    },
    Cash {
        #[serde(default)]
        signed: bool,
    },
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Notice {
    #[serde(default)]
    quietly: bool,
}

/// Return what it runs with.
#[tool(register = false)]
fn refund(
    #[arg(default = 100, rename = "percent")] share: u32,
    #[arg(default)] lines: Vec<Line>,
    #[arg(default = Route::Cash { signed: true })] route: Route,
    #[arg(flatten)] notice: Notice,
) -> Value {
    json!({"percent": share, "lines": lines, "route": route, "quietly": notice.quietly})
}

#[tokio::test]
async fn defaults_are_shown_at_any_depth() {
    let (tools, seen) = approved(refund_tool());
    for sent in [
        "{}",
        "",
        r#"{"percent": null, "lines": null}"#,
        r#"{"percent": "", "quietly": "yes"}"#,
        r#"{"percent": "5", "lines": [{}, {"count": 1}, {"count": null}]}"#,
        r#"{"route": {"by": "Card"}, "lines": {}}"#,
        r#"{"route": {"by": "cash"}}"#,
    ] {
        let ran_with = tools.call("refund", sent, &context()).await.into_result();
        assert_eq!(
            seen.take(),
            json!([ran_with.unwrap().parse::<Value>().unwrap()]),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn the_defaults_of_a_run_time_schema_are_shown() {
    let (tools, seen) = approved(echo(json!({
        "properties": {"a": {"default": 1}, "b": {"$ref": "#/$defs/b"}, "c": {"type": "string"}},
        "allOf": [{"properties": {"d": {"default": [3]}}}],
        "$defs": {"b": {"default": 2}},
    })));
    let result = tools.call("echo", "{}", &context()).await;
    assert_eq!(result.text(), r#"{"a":1,"b":2,"d":[3]}"#);
    assert_eq!(seen.take(), json!([{"a": 1, "b": 2, "d": [3]}]));
}

fn next_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, SeqCst)
}

/// Take a default that is never the same twice.
#[tool(register = false)]
async fn stamp(#[arg(default = next_number())] at: u32) -> u32 {
    at
}

#[tokio::test]
async fn a_default_that_changes_runs_with_the_value_that_was_shown() {
    let (tools, seen) = approved(stamp_tool());
    let twice = tools.clone().with_middleware(Layer::Times(2));
    let nested = twice.clone().with_middleware(Layer::Times(1));
    for tools in [tools, twice, nested] {
        let result = tools.call("stamp", "{}", &context()).await;
        assert_eq!(
            seen.take(),
            json!([{"at": result.text().parse::<u32>().unwrap()}])
        );
    }
}

static CLOCK: AtomicU32 = AtomicU32::new(0);

/// Take the time as a default.
#[tool(register = false, needs_approval)]
async fn now(#[arg(default = CLOCK.load(SeqCst))] at: u32) -> u32 {
    at
}

#[tokio::test]
async fn a_default_that_changes_while_the_approver_thinks_runs_as_it_was_shown() {
    let tools = registry([now_tool()]).with_approver(|request| async move {
        CLOCK.store(60, SeqCst);
        request.arguments()["at"] == 0
    });
    assert_eq!(tools.call("now", "{}", &context()).await.text(), "0");
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum Share {
    Whole {
        #[serde(default = "ten")]
        percent: u32,
    },
    Part {
        item: Option<u32>,
        #[serde(default)]
        percent: u32,
    },
}

#[tokio::test]
async fn an_untagged_enum_shows_the_defaults_of_the_variant_that_runs() {
    let (tools, seen) = approved(crate::schemas::taking!(share: Share));
    assert!(
        !tools
            .call("take", r#"{"share": {}}"#, &context())
            .await
            .is_error()
    );
    assert_eq!(seen.take(), json!([{"share": {"percent": 10}}]));
}

#[tokio::test]
async fn the_defaults_in_a_very_long_list_are_bounded() {
    let (tools, seen) = approved(refund_tool());
    let sent = json!({"lines": vec![json!({}); 10_010]});
    assert!(!tools.call("refund", sent, &context()).await.is_error());
    let seen = seen.take();
    assert_eq!(seen[0]["percent"], 100);
    assert_eq!(seen[0]["lines"][9_000], json!({"count": 10}));
    assert_eq!(seen[0]["lines"][10_009], json!({}));
}

#[tokio::test]
async fn the_approver_is_asked_once_for_each_set_of_final_arguments() {
    let set = |values: &[u32]| Layer::Set(values.iter().map(|n| Some(json!(n))).collect());
    for (layer, asked, count) in [
        (Layer::Times(0), &[][..], 0),
        (Layer::Times(3), &[1], 3),
        (Layer::Set(vec![None, Some(json!("1"))]), &[1], 2),
        (set(&[101]), &[], 0),
        (set(&[2, 3, 2]), &[2, 3], 3),
        (set(&[2, 13, 13]), &[2, 13], 1),
    ] {
        let ((tools, seen), ctx) = (approved(work_tool()), context());
        let _ = tools.with_middleware(layer).call("work", "{}", &ctx).await;
        let asked = asked.iter().map(|n| json!({"n": n})).collect();
        assert_eq!((seen.take(), runs(&ctx)), (asked, count));
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_a_calls_retries_but_not_the_next_call() {
    let (tools, seen) = approved(work_tool());
    let tools = tools
        .with_middleware(Retry::new(3))
        .with_middleware(Layer::set(2));
    for _ in 0..2 {
        let result = tools
            .call("work", r#"{"ending": "busy"}"#, &context())
            .await;
        assert_eq!(result.text(), "2 in run 3");
        assert_eq!(seen.take(), json!([{"ending": "busy", "n": 2}]));
    }
}

#[tokio::test]
async fn nobody_is_asked_about_arguments_that_do_not_decode() {
    let (tools, seen) = approved(crate::schemas::taking!(at: std::net::Ipv4Addr));
    let result = tools.call("take", r#"{"at": "here"}"#, &context()).await;
    assert_eq!(
        (failure(&result).0, seen.take()),
        (ErrorKind::InvalidArguments, json!([]))
    );
}
