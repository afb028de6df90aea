//! Tools that call the tools of a registry.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolwright::policy::{Call, Decision, Hook, RateLimit};
use toolwright::{Filter, Limits, Provider, Registry, State, Tool, ToolContext, ToolResult, tool};

use crate::registry;

/// Call each tool.
#[tool(register = false)]
async fn each(tools: State<Registry>, ctx: &ToolContext) -> String {
    let mut texts = Vec::new();
    for name in tools.names() {
        let result = tools.call(&name, "{}", ctx).await;
        texts.push(
            result
                .error()
                .map_or(result.text().to_owned(), |it| format!("{:?}", it.kind())),
        );
    }
    texts.join(" ")
}

fn saying(name: &'static str) -> Tool {
    let say = move |_, _| async move { Ok(name) };
    Tool::from_schema(name, "Say its name.", json!({}), say)
        .unwrap()
        .with_tags([name])
}

/// Say its name, unless another has it.
#[tool(name = "a", overridable, register = false)]
fn usual() -> &'static str {
    "a"
}

fn over(inner: &Registry) -> Tool {
    each_tool().with_registry(inner, |shown| shown.names().join(" "))
}

fn with_each(mut registry: Registry) -> Registry {
    registry.register(over(&registry)).unwrap();
    registry
}

async fn run(registry: &Registry) -> ToolResult {
    registry.call("each", "{}", &ToolContext::new()).await
}

/// What it calls, which must also be what it is described with.
async fn reached(registry: &Registry) -> String {
    let text = run(registry).await.text().to_owned();
    let definitions = registry.definitions(Provider::Anthropic).unwrap();
    let own = definitions.iter().find(|it| it["name"] == "each").unwrap();
    assert_eq!(own["description"], format!("Call each tool.\n\n{text}"));
    text
}

#[tokio::test]
async fn what_the_calling_registry_hides_is_hidden_inside() {
    let inner = registry(["a", "b"].map(saying));
    let same = with_each(inner.clone());
    let apart = registry([over(&inner)]);
    for outer in [same.clone(), apart] {
        assert_eq!(reached(&outer).await, "a b");
        let mut hiding = outer.filter(&Filter::without_tags(["b"]));
        assert_eq!(reached(&hiding).await, "a");
        hiding.register(saying("later")).unwrap();
        assert_eq!(reached(&hiding).await, "a");
    }
    let mut replacing = same.clone();
    replacing.remove("a");
    replacing
        .register(saying("a").with_needs_approval(true))
        .unwrap();
    assert_eq!(reached(&replacing).await, "b");
    replacing.remove("each");
    assert_eq!(run(&with_each(replacing)).await.text(), "Refused b");

    let mut overriding = with_each(registry([usual_tool(), saying("b")]));
    overriding.register(saying("a")).unwrap();
    assert_eq!(reached(&overriding).await, "b");

    let mut removing = same;
    removing.remove("a");
    assert_eq!(reached(&removing).await, "b");

    let mut narrowed = inner.filter(&Filter::any_tag(["a"]));
    narrowed.register(saying("c")).unwrap();
    assert_eq!(reached(&with_each(narrowed)).await, "a c");
    assert_eq!(
        over(&inner).call("{}", &ToolContext::new()).await.text(),
        "a b"
    );
}

struct Logging(&'static str, Arc<Mutex<Vec<String>>>);

impl Hook for Logging {
    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        let pending = "!".repeat(result.pending_calls().len());
        self.1
            .lock()
            .unwrap()
            .push(format!("{}:{}{pending}", self.0, call.name()));
    }
}

#[tokio::test]
async fn the_policy_of_both_registries_applies_once() {
    let log = Arc::<Mutex<Vec<String>>>::default();
    let hook = |label| Logging(label, log.clone());
    let twice = RateLimit::new(2, Duration::from_secs(60));
    let mut outer = registry([saying("a")])
        .with_hook(hook("shared"))
        .with_middleware_for(Filter::names(["a"]), twice);
    outer
        .register(over(&outer.clone().with_hook(hook("inner"))))
        .unwrap();
    let outer = outer.with_hook(hook("outer"));
    assert_eq!(run(&outer).await.text(), "a");
    assert_eq!(
        *log.lock().unwrap(),
        [
            "inner:a",
            "outer:a",
            "shared:a",
            "outer:each",
            "shared:each"
        ]
    );
    assert_eq!(run(&outer).await.text(), "a");
    assert_eq!(run(&outer).await.text(), "Refused");
}

#[tokio::test]
async fn both_approvers_must_agree() {
    let yes = Decision::Allow;
    let no = Decision::refuse("no");
    let later = Decision::Defer;
    let saying_so = |decision: &Decision| {
        let decision = decision.clone();
        move |_| std::future::ready(decision.clone())
    };
    for (one, other, expected) in [
        (&yes, &yes, "a"),
        (&yes, &no, "Refused"),
        (&later, &no, "Refused"),
        (&later, &yes, "Deferred"),
    ] {
        for (inner, outer) in [(one, other), (other, one)] {
            let guarded = registry([saying("a").with_needs_approval(true)]);
            let registry = with_each(guarded.with_approver(saying_so(inner)));
            let registry = registry.with_approver(saying_so(outer));
            assert_eq!(run(&registry).await.text(), expected);
        }
    }
}

/// Call `a` with this text, twice at once.
#[tool(register = false)]
async fn twice(text: &str, tools: State<Registry>, ctx: &ToolContext) -> bool {
    let call = || tools.call("a", json!({"text": text.repeat(10)}), ctx);
    let (first, second) = tokio::join!(call(), call());
    first.is_error() || second.is_error()
}

#[tokio::test(start_paused = true)]
async fn the_stricter_limit_holds_whichever_registry_has_it() {
    let slow = |_, _| async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(())
    };
    let slow = Tool::from_schema("a", "Wait.", json!({}), slow).unwrap();
    let limited = |count| {
        let limits = Limits::new().argument_bytes(100 * count);
        let tools = registry([slow.clone()]).with_limits(limits);
        tools.with_concurrency_limit("a", count)
    };
    for (inner, outer) in [(1, 5), (5, 1)] {
        let mut outer = limited(outer);
        let twice = twice_tool().with_registry(&limited(inner), |_| String::new());
        outer.register(twice).unwrap();
        let ctx = ToolContext::new();
        let start = tokio::time::Instant::now();
        let call = |text| outer.call("twice", json!({"text": text}), &ctx);
        assert_eq!(call("short").await.text(), "false");
        assert_eq!(start.elapsed().as_secs(), 2);
        assert_eq!(call("much too long").await.text(), "true");
    }
}

#[tokio::test]
async fn taint_and_pending_calls_reach_the_outer_result() {
    let log = Arc::<Mutex<Vec<String>>>::default();
    let sending = |name| saying(name).with_capabilities(["send"]);
    let registry = with_each(registry([
        sending("a"),
        saying("b").with_taints(true),
        sending("c"),
        sending("d"),
    ]))
    .with_approval_when_tainted(["send"])
    .with_approver(|_| async { Decision::Defer })
    .with_hook(Logging("", log.clone()));
    let result = run(&registry).await;
    assert_eq!(
        (result.text(), result.is_tainted()),
        ("a b Deferred Deferred", true)
    );
    let pending = Vec::from_iter(result.pending_calls().iter().map(|it| it.tool_name()));
    assert_eq!(pending, ["c", "d"]);
    assert_eq!(*log.lock().unwrap(), [":a", ":b", ":c!", ":d!", ":each"]);
}

#[tokio::test]
async fn inner_results_are_not_paged() {
    let registry = with_each(registry([saying("abcdef")]).with_result_paging(3));
    assert!(
        run(&registry)
            .await
            .text()
            .starts_with("abc\n[Characters 0 to 3 of 6.")
    );
}
