//! The `Cache` middleware.

use std::time::Duration;

use serde_json::json;
use toolwright::policy::Cache;
use toolwright::{Filter, Registry, Tool, ToolContext};

use crate::middleware::{context, runs, work_tool};
use crate::registry;

const MINUTE: Duration = Duration::from_secs(60);

fn reader() -> Tool {
    work_tool().with_read_only(true)
}

fn cached(tool: Tool) -> Registry {
    registry([tool]).with_middleware(Cache::new(MINUTE))
}

/// Calls `work`, and says whether it ran.
async fn misses(tools: &Registry, arguments: &str, ctx: &ToolContext) -> bool {
    let before = runs(ctx);
    let _ = tools.call("work", arguments, ctx).await;
    runs(ctx) > before
}

#[tokio::test(start_paused = true)]
async fn a_result_is_kept_for_its_lifetime() {
    let tools = cached(reader());
    let ctx = context();
    for (seconds, text) in [
        (0, "1 in run 1"),
        (59, "1 in run 1"),
        (1, "1 in run 2"),
        (59, "1 in run 2"),
    ] {
        tokio::time::advance(Duration::from_secs(seconds)).await;
        assert_eq!(tools.call("work", "{}", &ctx).await.text(), text);
    }
}

#[tokio::test(start_paused = true)]
async fn only_successes_of_read_only_tools_that_need_no_approval_are_kept() {
    for (tool, ending, is_kept) in [
        (reader(), "", true),
        (reader(), "fail", false),
        (reader(), "hang", false),
        (reader(), "panic", false),
        (work_tool().with_idempotent(true), "", false),
        (reader().with_needs_approval(true), "", false),
    ] {
        let tools = cached(tool).with_approver(|_| async { true });
        let ctx = context();
        let arguments = json!({"ending": ending}).to_string();
        assert!(misses(&tools, &arguments, &ctx).await);
        assert_eq!(misses(&tools, &arguments, &ctx).await, !is_kept, "{ending}");
    }
}

#[tokio::test(start_paused = true)]
async fn results_are_kept_by_arguments_user_and_configuration() {
    let tools = cached(reader());
    let nobody = context();
    let user = |id| nobody.clone().with_user_id(id);
    for (arguments, ctx, is_new) in [
        (r#"{"n": 1, "ending": ""}"#, user("ana"), true),
        (
            r#"{"ending":"","n":"1"}"#,
            user("ana").with_call_id("c2"),
            false,
        ),
        (r#"{"n": 2, "ending": ""}"#, user("ana"), true),
        ("{}", user("ana"), true),
        ("{}", user("bo"), true),
        ("{}", user(""), true),
        ("{}", nobody.clone(), true),
        ("{}", nobody.clone().with_config("user_id", "bo"), false),
        ("{}", user("bo").with_config("root", "a"), true),
        ("{}", user("bo").with_config("root", "b"), true),
        (
            "{}",
            nobody.clone().with_config("root", "a").with_user_id("bo"),
            false,
        ),
    ] {
        assert_eq!(
            misses(&tools, arguments, &ctx).await,
            is_new,
            "{arguments} {ctx:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn registries_share_the_results_of_one_tool_but_not_of_one_name() {
    let mut tools = cached(reader());
    let ctx = context();
    tools.register(reader().with_name("twin").unwrap()).unwrap();
    assert!(misses(&tools, "{}", &ctx).await);
    assert!(!misses(&tools.filter(&Filter::names(["work"])), "{}", &ctx).await);
    assert_eq!(tools.call("twin", "{}", &ctx).await.text(), "1 in run 2");
    tools.remove("work");
    tools.register(reader()).unwrap();
    assert!(misses(&tools, "{}", &ctx).await);
}

#[tokio::test(start_paused = true)]
async fn the_oldest_results_are_evicted_to_stay_within_the_bound() {
    let cache = Cache::new(MINUTE).with_max_bytes(25_000);
    let tools = registry([reader()]).with_middleware(cache);
    let ctx = context();
    for (letter, bytes, is_new) in [
        ("a", 10_000, true),
        ("b", 10_000, true),
        ("a", 10_000, false),
        ("c", 10_000, true),
        // One that can never fit is not kept, and evicts nothing.
        ("d", 30_000, true),
        ("d", 30_000, true),
        ("b", 10_000, false),
        ("a", 10_000, true),
    ] {
        let arguments = json!({"ending": letter.repeat(bytes)}).to_string();
        assert_eq!(misses(&tools, &arguments, &ctx).await, is_new, "{letter}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_kept_result_still_taints() {
    let tools = cached(reader().with_taints(true));
    let other = context();
    assert!(misses(&tools, "{}", &context()).await);
    let kept = tools.call("work", "{}", &other).await;
    assert!(kept.is_tainted() && other.is_tainted() && runs(&other) == 0);
}

#[tokio::test(start_paused = true)]
async fn a_kept_result_is_no_way_round_approval_in_a_tainted_context() {
    let tool = reader().with_taints(true).with_capabilities(["network"]);
    let tools = cached(tool).with_approval_when_tainted(["network"]);
    let ctx = context();
    assert!(!tools.call("work", "{}", &ctx).await.is_error());
    assert!(tools.call("work", "{}", &ctx).await.is_error());
}

#[tokio::test]
async fn the_order_of_the_keys_inside_a_parameter_counts() {
    let tools = registry([crate::echo(serde_json::json!({})).with_read_only(true)])
        .with_middleware(Cache::new(Duration::from_secs(60)));
    for sent in [r#"{"by":{"a":1,"b":1}}"#, r#"{"by":{"b":1,"a":1}}"#] {
        assert_eq!(tools.call("echo", sent, &context()).await.text(), sent);
    }
}
