//! The user id, a tool's own state, and calling a tool with no registry.

use serde_json::json;
use toolwright::{ErrorKind, Output, State, Tool, ToolContext, ToolError, tool};

use crate::middleware::{context, work_tool};
use crate::{call_in, failure};

#[test]
fn the_user_id_is_a_configuration_key() {
    let ctx = ToolContext::new().with_user_id("u-17");
    assert_eq!(ctx.config("user_id"), Some(&json!("u-17")));
    assert_eq!(ctx.child().user_id(), Some("u-17"));
    for (value, id) in [
        (json!("u-18"), Some("u-18")),
        (json!(18), Some("18")),
        (json!(null), None),
    ] {
        assert_eq!(ctx.clone().with_config("user_id", value).user_id(), id);
    }
    assert_eq!(
        (ctx.user_id(), ToolContext::new().user_id()),
        (Some("u-17"), None)
    );
}

struct Key(&'static str);

/// Show the key.
#[tool(register = false)]
async fn inner(key: Option<State<Key>>) -> &'static str {
    key.map_or("none", |key| key.0)
}

/// Show the key, on the blocking pool.
#[tool(register = false)]
fn inner_blocking(ctx: &ToolContext) -> &'static str {
    ctx.state::<Key>().map_or("none", |key| key.0)
}

/// Call another tool with this one's context.
#[tool(register = false)]
async fn outer(
    pass: &str,
    key: State<Key>,
    inner: State<Tool>,
    ctx: &ToolContext,
) -> Result<Output, ToolError> {
    assert_eq!(key.0, "outer");
    let ctx = match pass {
        "child" => ctx.child(),
        "with a key" => ctx.clone().with_state(Key("given")),
        _ => ctx.clone(),
    };
    inner.call("{}", &ctx).await.into_result()
}

#[tokio::test]
async fn a_tools_own_state_does_not_reach_the_tools_that_it_calls() {
    let run_time = Tool::from_schema("inner", "Show the key.", json!({}), |_, ctx| async move {
        Ok(inner_blocking(&ctx))
    });
    let empty = ToolContext::new();
    let host = ToolContext::new().with_state(Key("host"));
    for inner in [inner_tool(), inner_blocking_tool(), run_time.unwrap()] {
        for (inner, ctx, pass, key) in [
            (inner.clone(), &empty, "clone", "none"),
            (inner.clone(), &empty, "child", "none"),
            (inner.clone(), &host, "clone", "host"),
            (inner.clone(), &host, "with a key", "given"),
            (inner.clone().with_state(7_u8), &empty, "clone", "none"),
            (inner.clone().with_state(Key("own")), &host, "clone", "own"),
        ] {
            let outer = outer_tool().with_state(Key("outer")).with_state(inner);
            assert_eq!(call_in(outer, json!({"pass": pass}), ctx).await.text(), key);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_called_by_itself_is_as_in_a_registry_with_no_policy() {
    for (tool, arguments, kind) in [
        (work_tool().with_taints(true), r#"{"n": "2"}"#, None),
        (
            work_tool(),
            r#"{"n": 101}"#,
            Some(ErrorKind::InvalidArguments),
        ),
        (work_tool(), r#"{"ending": "fail"}"#, Some(ErrorKind::Tool)),
        (
            work_tool(),
            r#"{"ending": "hang"}"#,
            Some(ErrorKind::Timeout),
        ),
        (
            work_tool(),
            r#"{"ending": "panic"}"#,
            Some(ErrorKind::Panic),
        ),
        (
            work_tool().with_needs_approval(true),
            "{}",
            Some(ErrorKind::Refused),
        ),
    ] {
        let alone = tool.call(arguments, &context()).await;
        let registered = call_in(tool, arguments, &context()).await;
        assert_eq!(alone.error().map(ToolError::kind), kind);
        assert_eq!(
            (alone.text(), alone.repairs(), alone.is_tainted()),
            (
                registered.text(),
                registered.repairs(),
                registered.is_tainted()
            )
        );
    }
    let stateless = work_tool().call("{}", &ToolContext::new()).await;
    assert_eq!(failure(&stateless).0, ErrorKind::MissingState);
}

#[test]
fn clean_up_runs_once_when_the_session_ends_whatever_the_others_do() {
    let (ran, heard) = std::sync::mpsc::channel();
    let register = |ctx: &ToolContext, name| {
        let ran = ran.clone();
        ctx.on_session_end(move || ran.send(name).unwrap());
    };
    let session = toolwright::Session::new();
    let other = toolwright::Session::new();
    let ctx = ToolContext::new().with_session(&session);
    let elsewhere = ctx.clone().with_session(&other);
    assert_ne!(ctx.session_id(), elsewhere.session_id());

    register(&ToolContext::new(), "no session");
    register(&elsewhere, "other");
    register(&ctx, "first");
    ctx.on_session_end(|| panic!("a faulty clean-up"));
    register(&ctx.child(), "second");
    assert_eq!(heard.try_iter().count(), 0);
    drop(session);
    register(&ctx, "late");
    assert_eq!(
        Vec::from_iter(heard.try_iter()),
        ["second", "first", "late"]
    );
}

#[test]
fn only_a_well_formed_trace_is_continued() {
    let trace = "0af7651916cd43dd8448eb211c80319c";
    let parent = "b7ad6b7169203331";
    let continues = |text: String| {
        let ctx = ToolContext::new().with_trace_context(&text, Some("a=1\r\nx: y"));
        assert_eq!(ctx.tracestate(), None);
        ctx.traceparent() == Some(&text)
    };
    assert!(continues(format!("00-{trace}-{parent}-01")));
    assert!(continues(format!("01-{trace}-{parent}-01-more")));
    for malformed in [
        format!("00-{trace}-{parent}-01-more"),
        format!("01-{trace}-{parent}-01-\r\n"),
        format!("ff-{trace}-{parent}-01"),
        format!("00-{}-{parent}-01", trace.to_uppercase()),
        format!("00-{trace}-0000000000000000-01"),
        format!("00-{trace}-{parent}"),
    ] {
        assert!(!continues(malformed));
    }
}
