//! Tool search: `Registry::search`, `search_tools` and `call_tool`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::policy::{Cache, Call, Decision, Hook};
use toolwright::{
    ErrorKind, Filter, Provider, Ranker, Registry, Tool, ToolCall, ToolContext, ToolError,
    ToolResult, tool,
};

use crate::{failure, registry};

fn named(name: &str, description: &str) -> Tool {
    let run = |_, _| async { Ok("ran") };
    Tool::from_schema(name, description, json!({}), run).unwrap()
}

/// Send an invoice to a customer.
#[tool(tags = ["billing"], capabilities = ["send"], example(customer = "Ada", amount = "1.50"), register = false)]
async fn send_invoice(
    customer: &str,
    /// In euros.
    amount: &str,
    #[arg(default = 14, max = 90)] days: u8,
) -> String {
    format!("{amount} from {customer} in {days} days")
}

fn office() -> Registry {
    registry([
        send_invoice_tool(),
        named("listPullRequests", "Show the open ones on GitHub."),
        named("read_mail", "Read the inbox.")
            .with_taints(true)
            .with_read_only(true),
        named("tenki", "東京の天気予報を調べる"),
        named("akat", "พยากรณ์อากาศวันนี้"),
        named("help", "Say how to read invoices.").with_tags(["core"]),
        named("fire_employee", "Dismiss somebody.").with_tags(["admin"]),
    ])
}

fn searching() -> Registry {
    office().with_tool_search(Filter::any_tag(["core"]))
}

fn names(tools: Vec<&Tool>) -> Vec<&str> {
    tools.into_iter().map(Tool::name).collect()
}

async fn search(registry: &Registry, query: &str) -> Value {
    let arguments = json!({"query": query});
    let ctx = ToolContext::new();
    let result = registry.call("search_tools", arguments, &ctx).await;
    result.into_result().unwrap().parse().unwrap()
}

async fn through(
    registry: &Registry,
    name: &str,
    arguments: &str,
    ctx: &ToolContext,
) -> ToolResult {
    let envelope = format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#);
    registry.call("call_tool", envelope, ctx).await
}

#[test]
fn a_tool_is_found_by_any_of_its_words_in_any_form_or_script() {
    let office = office();
    for (query, expected) in [
        ("sending INVOICES", &["send_invoice", "help"][..]),
        ("pull request", &["listPullRequests"]),
        ("github", &["listPullRequests"]),
        ("billing", &["send_invoice"]),
        ("euro", &["send_invoice"]),
        ("明日の天気", &["tenki"]),
        ("อากาศ", &["akat"]),
        (" read_mail ", &["read_mail", "help"]),
        ("what is the", &[]),
        ("", &[]),
    ] {
        assert_eq!(names(office.search(query, 5)), expected, "{query}");
    }
    assert_eq!(names(office.search("invoice", 1)), ["send_invoice"]);
    assert!(office.search("invoice", 0).is_empty() && Registry::new().search("a b", 5).is_empty());
}

#[test]
fn a_change_of_tools_is_seen_by_that_registry_alone() {
    let (before, mut after) = {
        let office = office();
        assert_eq!(names(office.search("dismiss", 5)), ["fire_employee"]);
        (office.clone(), office)
    };
    after.remove("fire_employee");
    after
        .register(named("close_popup", "Dismiss a dialog."))
        .unwrap();
    assert_eq!(names(after.search("dismiss", 5)), ["close_popup"]);
    assert_eq!(names(before.search("dismiss", 5)), ["fire_employee"]);
}

#[test]
fn the_list_is_small_in_every_dialect_and_strict_in_the_strict_ones() {
    let mut many = office();
    many.register_all((0..1000).map(|n| named(&format!("tool_{n}"), "Do it.")))
        .unwrap();
    let many = many
        .with_tool_search(Filter::names([""; 0]))
        .with_result_paging(20_000);
    for &provider in Provider::ALL {
        let sent = Value::from(many.definitions(provider).unwrap());
        assert_eq!(sent.as_array().unwrap().len(), 3);
        assert!(sent.to_string().len() < 2000, "{provider}: {sent}");
        assert_eq!(many.non_strict_tools(provider), []);
    }
    let listed = searching().definitions(Provider::Anthropic).unwrap();
    let listed = Vec::from_iter(listed.iter().map(|it| &it["name"]));
    assert_eq!(listed, ["call_tool", "help", "search_tools"]);
}

#[tokio::test]
async fn a_result_has_what_a_call_needs() {
    let found = search(&searching(), "bill a customer").await;
    let schema = send_invoice_tool().schema_for(Provider::OpenAi).unwrap();
    assert_eq!(
        found,
        json!({"tools": [{
            "name": "send_invoice",
            "description": "Send an invoice to a customer.",
            "input_schema": schema,
            "examples": [{"customer": "Ada", "amount": "1.50"}],
        }]})
    );
    let none = json!({"tools": [], "note": "No tool matches. Try other words."});
    assert_eq!(search(&searching(), "zebra").await, none);
}

#[tokio::test]
async fn a_call_through_call_tool_has_the_result_of_a_direct_one() {
    let registry = searching();
    let ctx = ToolContext::new();
    for arguments in [
        r#"{"customer": "Ada", "amount": 3.10}"#,
        r#"{"customer": "Ada", "amount": "1", "days": "7"}"#,
        r#"{"customer": "Ada", "days": 91, "amuont": "1"}"#,
        r#"{"customer": "Ada", "customer": "Bob", "amount": "1"}"#,
        "[1, 2]",
    ] {
        let direct = registry.call("send_invoice", arguments, &ctx).await;
        for sent in [arguments, &Value::from(arguments).to_string()] {
            let result = through(&registry, "send_invoice", sent, &ctx).await;
            assert_eq!(format!("{result:?}"), format!("{direct:?}"));
        }
    }
    for envelope in [
        r#"{"name": "help"}"#,
        r#"{"name": "help", "arguments": null}"#,
        r#"{"name": "help", "arguments": ""}"#,
        "```json\n{\"name\": \"help\", \"arguments\": {}}\n```",
    ] {
        assert_eq!(
            registry.call("call_tool", envelope, &ctx).await.text(),
            "ran"
        );
    }
}

#[tokio::test]
async fn a_faulty_envelope_says_what_is_wrong_and_cannot_recur() {
    let nested = (0..10_000).fold(r#"{"name": "help"}"#.to_owned(), |inner, _| {
        format!(r#"{{"name": "call_tool", "arguments": {inner}}}"#)
    });
    for (envelope, cause) in [
        ("{}", "name: required"),
        (r#"{"name": "help", "customer": "Ada"}"#, "customer"),
        (r#"["help", {}]"#, "object"),
        (&nested, "cannot call itself"),
    ] {
        let result = searching()
            .call("call_tool", envelope, &ToolContext::new())
            .await;
        let (kind, text) = failure(&result);
        assert!(
            kind == ErrorKind::InvalidArguments && text.contains(cause),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_hidden_tool_is_as_one_that_does_not_exist() {
    let cached = searching().with_middleware(Cache::new(Duration::from_secs(60)));
    assert_eq!(
        search(&cached, "dismiss").await["tools"][0]["name"],
        "fire_employee"
    );
    let mut without = searching();
    without.remove("fire_employee");

    let hiding = cached.filter(&Filter::without_tags(["admin"]));
    for hiding in [hiding.clone(), hiding.with_ranker(ByLength)] {
        for query in ["dismiss", "fire_employee", "admin"] {
            assert!(!search(&hiding, query).await.to_string().contains("fire"));
        }
        for name in ["fire_employee", "fire_employe", "fire"] {
            let ctx = ToolContext::new();
            let result = through(&hiding, name, "{}", &ctx).await;
            assert_eq!(
                failure(&result),
                failure(&through(&without, name, "{}", &ctx).await)
            );
            assert!(
                result
                    .text()
                    .ends_with("not found.\nFind tools with search_tools.")
            );
        }
    }
}

struct Names(Arc<Mutex<Vec<String>>>);

impl Hook for Names {
    async fn after(&self, call: &Call<'_>, _: &mut ToolResult) {
        self.0.lock().unwrap().push(call.name().to_owned());
    }
}

#[tokio::test]
async fn policy_sees_the_inner_tool_and_approval_and_taint_hold() {
    let seen = Arc::<Mutex<Vec<String>>>::default();
    let registry = searching()
        .with_hook(Names(seen.clone()))
        .with_approval_when_tainted(["send"])
        .with_approver(|_| async { Decision::Defer });
    let ctx = ToolContext::new();
    let invoice = r#"{"customer": "Ada", "amount": "1"}"#;
    assert!(
        !through(&registry, "send_invoice", invoice, &ctx)
            .await
            .is_error()
    );
    assert!(
        through(&registry, "read_mail", "{}", &ctx)
            .await
            .is_tainted()
    );
    let deferred = through(&registry, "send_invoice", invoice, &ctx).await;
    let pending = deferred.pending().unwrap();
    assert!(pending.tool_name() == "send_invoice" && pending.is_tainted());
    assert_eq!(
        *seen.lock().unwrap(),
        ["send_invoice", "read_mail", "send_invoice"]
    );
    assert_eq!(
        registry.resume(pending, true, &ctx).await.text(),
        "1 from Ada in 14 days"
    );
}

#[tokio::test]
async fn reads_through_call_tool_run_together() {
    let meeting = Arc::new(tokio::sync::Barrier::new(2));
    let meet = move |_, _| {
        let meeting = meeting.clone();
        async move { Ok(meeting.wait().await.is_leader().to_string()) }
    };
    let meet = Tool::from_schema("meet", "Wait for another.", json!({}), meet).unwrap();
    let registry = registry([meet.with_read_only(true)]).with_tool_search(Filter::default());
    let calls = ["a", "b"].map(|id| ToolCall::new(id, "call_tool", json!({"name": "meet"})));
    let results = registry.call_batch(&calls, &ToolContext::new()).await;
    assert!(
        results.iter().all(|result| !result.is_error()),
        "{results:?}"
    );
}

#[test]
fn a_tool_with_the_name_of_a_built_in_one_is_an_error() {
    let same_name = || named("search_tools", "Another server's.");
    assert_eq!(
        searching().register(same_name()).unwrap_err().name(),
        "search_tools"
    );
    let shadowed = registry([same_name()]).with_tool_search(Filter::default());
    assert!(
        shadowed
            .check()
            .unwrap_err()
            .to_string()
            .contains("needs this name")
    );
    assert!(shadowed.definitions(Provider::OpenAi).is_err());
}

/// Likes long names, unless the query tells it to fail.
struct ByLength;

impl Ranker for ByLength {
    async fn score(&self, query: &str, tools: &[&Tool]) -> Result<Vec<f32>, ToolError> {
        match query {
            "inbox error" => Err("out of order".into()),
            "inbox panic" => panic!("a secret detail"),
            "inbox short" => Ok(vec![1.0]),
            "inbox nan" => Ok(vec![f32::NAN; tools.len()]),
            "inbox slow" => std::future::pending().await,
            _ => Ok(tools.iter().map(|tool| tool.name().len() as f32).collect()),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_ranker_is_mixed_with_the_words_which_are_left_if_it_fails() {
    let ranked = searching().with_ranker(ByLength);
    let best = async |query| names(ranked.search_ranked(query, 3).await.unwrap());
    assert_eq!(
        best("zebra").await,
        ["listPullRequests", "fire_employee", "send_invoice"]
    );
    assert_eq!(
        best("euro").await,
        ["listPullRequests", "send_invoice", "fire_employee"]
    );
    assert_eq!(best("akat").await[0], "akat");
    for fault in ["error", "panic", "short", "nan", "slow"] {
        let found = search(&ranked, &format!("inbox {fault}")).await;
        assert_eq!(found["tools"][0]["name"], "read_mail");
        let note = found["note"].as_str().unwrap();
        assert!(
            note.contains("ranking failed") && !note.contains("secret"),
            "{note}"
        );
    }
}
