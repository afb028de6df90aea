//! Result paging and `read_result`.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use toolwright::policy::{Call, Hook};
use toolwright::{Filter, Limits, Output, Registry, ToolContext, ToolError, ToolResult, tool};

use crate::registry;

/// Repeat a text.
#[tool(register = false)]
async fn say(
    text: &str,
    #[arg(default = 1)] times: usize,
    #[arg(default)] fails: bool,
) -> Result<Output, ToolError> {
    if fails {
        return Err(ToolError::plain(text.repeat(times)));
    }
    Ok(Output::text(text.repeat(times)).with_image("image/png", [1]))
}

fn paged(chars: usize) -> Registry {
    let browse = say_tool().with_name("browse").unwrap().with_taints(true);
    registry([say_tool(), browse]).with_result_paging(chars)
}

/// A page, and the arguments that its last line gives for the next.
fn split(result: &ToolResult) -> (&str, Option<Value>) {
    let Some((page, notice)) = result.text().rsplit_once("\n[Characters ") else {
        return (result.text(), None);
    };
    let next = notice.find('{').zip(notice.find('}'));
    (
        page,
        next.map(|(start, end)| notice[start..=end].parse().unwrap()),
    )
}

async fn keep(registry: &Registry, name: &str, arguments: Value, ctx: &ToolContext) -> Value {
    split(&registry.call(name, arguments, ctx).await).1.unwrap()
}

#[test]
fn the_pages_add_up_to_the_whole_for_any_size_script_and_limit() {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(19),
        failure_persistence: None,
        ..Config::default()
    });
    let cases = (
        "[a\n\"é日🙂]{0,400}",
        1..300usize,
        310..2000usize,
        any::<bool>(),
    );
    let outcome = runner.run(&cases, |(text, chars, bytes, fails)| {
        let registry = paged(chars).with_limits(Limits::new().result_bytes(bytes));
        let ctx = ToolContext::new();
        let mut result =
            pollster::block_on(registry.call("say", json!({"text": text, "fails": fails}), &ctx));
        prop_assert_eq!(result.is_error(), fails);
        let mut whole = String::new();
        loop {
            let (page, next) = split(&result);
            prop_assert!(page.chars().count() <= chars);
            whole += page;
            let Some(next) = next else { break };
            result = pollster::block_on(registry.call("read_result", next, &ctx));
        }
        prop_assert_eq!(whole, text);
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn a_result_past_the_limit_on_results_is_kept_whole_with_its_image() {
    let registry = paged(10).filter(&Filter::names(["say"]));
    let ctx = ToolContext::new();
    let first = registry
        .call("say", json!({"text": "abc", "times": 1_000_000}), &ctx)
        .await;
    assert_eq!(first.output().unwrap().blocks().count(), 2);
    let id = split(&first).1.unwrap()["id"].take();
    let read = async |start: usize| {
        registry
            .call("read_result", json!({"id": id, "start": start}), &ctx)
            .await
    };
    assert_eq!(split(&read(1_500_001).await).0, "bcabcabcab");
    assert_eq!(
        read(2_999_999).await.text(),
        "c\n[Characters 2999999 to 3000000 of 3000000. That is the end.]"
    );
    assert!(
        read(3_000_000)
            .await
            .text()
            .contains("start must be less than 3000000")
    );
}

#[tokio::test]
async fn a_search_shows_every_match_with_its_place() {
    let registry = paged(1000);
    let ctx = ToolContext::new();
    let gaps = (0..60).map(|n| format!("{}Ünï(c){n:02}", "日".repeat(n * 7)));
    let text: String = gaps.collect();
    let mut request = keep(&registry, "say", json!({"text": text}), &ctx).await;
    (request["find"], request["start"]) = ("üNÏ(c)".into(), 0.into());
    let mut matches = 0;
    loop {
        let result = registry.call("read_result", &request, &ctx).await;
        for (at, shown) in result
            .text()
            .lines()
            .filter_map(|line| line.strip_prefix("[At ")?.split_once("] "))
        {
            let rest = String::from_iter(text.chars().skip(at.parse().unwrap()));
            assert!(rest.starts_with(shown));
            matches += shown.matches("Ünï(c)").count();
        }
        match result.text().rsplit_once("\"start\":") {
            Some((_, next)) => request["start"] = next.trim_end_matches(".]").parse().unwrap(),
            None => break,
        }
    }
    assert_eq!(matches, 60);
    request["find"] = "zebra".into();
    assert_eq!(
        registry.call("read_result", &request, &ctx).await.text(),
        "[No match.]"
    );
}

#[tokio::test]
async fn a_result_is_its_users_alone_and_reading_a_tainted_one_taints() {
    let registry = paged(2);
    let user = |id: &str| ToolContext::new().with_user_id(id);
    for (tool, taints) in [("say", false), ("browse", true)] {
        let next = keep(&registry, tool, json!({"text": "abcd"}), &user("a")).await;
        for stranger in [user("b"), ToolContext::new()] {
            let result = registry.call("read_result", &next, &stranger).await;
            assert!(result.text().contains("no result with this id") && !stranger.is_tainted());
        }
        let later = user("a");
        let result = registry.call("read_result", &next, &later).await;
        assert_eq!(
            (split(&result).0, result.is_tainted(), later.is_tainted()),
            ("cd", taints, taints)
        );
    }
}

struct Redact;

impl Hook for Redact {
    async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
        *result = Output::text(result.text().replace("secret", "***")).into();
    }
}

#[tokio::test]
async fn what_is_kept_has_passed_the_hooks() {
    let registry = paged(4).with_hook(Redact);
    let ctx = ToolContext::new();
    let next = keep(&registry, "say", json!({"text": "a secret"}), &ctx).await;
    assert_eq!(
        split(&registry.call("read_result", next, &ctx).await).0,
        "*"
    );
}

#[tokio::test(start_paused = true)]
async fn the_store_is_bounded_in_time_and_for_each_user_and_in_all() {
    let registry = paged(10);
    let user = |id: usize| ToolContext::new().with_user_id(id.to_string());
    let store = async |id, mib: usize| {
        keep(
            &registry,
            "say",
            json!({"text": "x".repeat(1024), "times": mib << 10}),
            &user(id),
        )
        .await
    };
    let is_kept = async |id, next: &Value| {
        !registry
            .call("read_result", next, &user(id))
            .await
            .is_error()
    };

    let bystanders = store(0, 1).await;
    let first = store(1, 40).await;
    let second = store(1, 40).await;
    assert!(
        !is_kept(1, &first).await && is_kept(1, &second).await && is_kept(0, &bystanders).await
    );
    let mut last = Value::Null;
    for id in 2..=5 {
        last = store(id, 60).await;
    }
    assert!(!is_kept(1, &second).await && is_kept(5, &last).await);
    tokio::time::advance(Duration::from_secs(60 * 60)).await;
    assert!(!is_kept(5, &last).await);
}
