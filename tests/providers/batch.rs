//! The order in which a turn's calls run, and what comes back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolwright::{
    Conversation, ErrorKind, Filter, Limits, Output, Provider, Registry, ToolCall, ToolContext,
    tool, tools,
};

use crate::awkward::registry_of;
use crate::wire;

/// Tools that record when each call starts (`+id`) and ends (`-id`).
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Vec<String>>>);

#[tools]
impl Journal {
    /// Read.
    #[tool(read_only, tags = ["safe"])]
    async fn read(&self, ms: u64, ctx: &ToolContext) -> String {
        self.work(ms, ctx).await
    }

    /// Write.
    #[tool]
    async fn write(&self, ms: u64, ctx: &ToolContext) -> String {
        self.work(ms, ctx).await
    }

    /// Erase.
    #[tool(needs_approval, tags = ["safe"])]
    async fn erase(&self, ms: u64, ctx: &ToolContext) -> String {
        self.work(ms, ctx).await
    }

    async fn work(&self, ms: u64, ctx: &ToolContext) -> String {
        let id = ctx.call_id().unwrap();
        self.0.lock().unwrap().push(format!("+{id}"));
        tokio::time::sleep(Duration::from_millis(ms)).await;
        self.0.lock().unwrap().push(format!("-{id}"));
        id.into()
    }

    fn registry(&self) -> Registry {
        registry_of(
            self.clone()
                .into_tools()
                .into_iter()
                .chain([finish_tool(), crash_tool()]),
        )
    }

    fn entries(&self) -> String {
        self.0.lock().unwrap().join(" ")
    }
}

/// End the run.
#[tool]
fn finish() -> Output {
    Output::text("farewell").ending_run()
}

/// Panic.
#[tool(register = false, read_only)]
async fn crash() {
    panic!("on purpose");
}

fn calls(list: &[(&str, u64)]) -> Vec<ToolCall> {
    let call = |((name, ms), id): (&(&str, u64), char)| ToolCall::new(id, *name, json!({"ms": ms}));
    list.iter().zip('a'..).map(call).collect()
}

#[tokio::test(start_paused = true)]
async fn neighbouring_reads_overlap_and_all_else_runs_alone() {
    let journal = Journal::default();
    let calls = calls(&[
        ("read", 30),
        ("read", 10),
        ("write", 10),
        ("write", 5),
        ("read", 20),
        ("read", 10),
    ]);
    let results = journal
        .registry()
        .call_batch(&calls, &ToolContext::new())
        .await;
    assert_eq!(journal.entries(), "+a +b -b -a +c -c +d -d +e +f -f -e");
    assert_eq!(
        String::from_iter(results.iter().map(|result| result.text())),
        "abcdef"
    );
}

#[tokio::test(start_paused = true)]
async fn no_more_reads_run_at_once_than_the_limit() {
    let journal = Journal::default();
    let registry = journal
        .registry()
        .with_limits(Limits::new().concurrent_calls(2));
    registry
        .call_batch(
            &calls(&[("read", 50), ("read", 10), ("read", 10), ("read", 10)]),
            &ToolContext::new(),
        )
        .await;
    assert_eq!(journal.entries(), "+a +b -b +c -c +d -d -a");
}

#[tokio::test]
async fn every_call_gets_one_result_whatever_befalls_the_others() {
    let batch = [
        ("finish", json!({})),
        ("crash", json!({})),
        ("nope", json!({})),
        ("", json!({})),
        ("read", json!({"ms": "soon"})),
        ("write", json!({"ms": 0})),
    ];
    for &provider in Provider::ALL {
        let journal = Journal::default();
        let mut conversation = Conversation::new(provider);
        let reply = conversation
            .push_reply(&wire::reply(provider, "On it.", &batch))
            .unwrap();
        let before = conversation.messages().len();
        let stop = journal
            .registry()
            .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
            .await;

        let last = reply.calls()[5].id();
        assert!(stop);
        assert_eq!(journal.entries(), format!("+{last} -{last}"));
        let sent = json!(conversation.messages()[before..]).to_string();
        assert_eq!(
            (
                sent.matches("farewell").count(),
                sent.matches("Error: ").count()
            ),
            (1, 4),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn an_empty_batch_appends_nothing_and_a_plain_one_does_not_stop() {
    let registry = Journal::default().registry();
    let ctx = ToolContext::new();
    for &provider in Provider::ALL {
        let mut conversation = Conversation::new(provider);
        assert!(
            !registry
                .process_tool_invocations([], &mut conversation, &ctx)
                .await
        );
        assert!(conversation.messages().is_empty());
        assert!(
            !registry
                .process_tool_invocations(calls(&[("read", 0)]), &mut conversation, &ctx)
                .await
        );
        assert_eq!(conversation.messages().len(), 1);
    }
}

#[tokio::test]
async fn a_refused_or_filtered_out_tool_never_runs() {
    let journal = Journal::default();
    let registry = journal.registry().filter(&Filter::any_tag(["safe"]));
    let results = registry
        .call_batch(
            &calls(&[("write", 0), ("erase", 0), ("read", 0)]),
            &ToolContext::new(),
        )
        .await;
    let kinds: Vec<_> = results
        .iter()
        .map(|result| result.error().map(|error| error.kind()))
        .collect();
    assert_eq!(
        kinds,
        [Some(ErrorKind::UnknownTool), Some(ErrorKind::Refused), None]
    );
    assert_eq!(journal.entries(), "+c -c");
}

#[tokio::test(start_paused = true)]
async fn cancelling_answers_the_remaining_calls_without_running_them() {
    let journal = Journal::default();
    let ctx = ToolContext::new();
    let registry = journal.registry();
    let calls = calls(&[("write", 10), ("write", 1000), ("write", 10)]);
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        ctx.cancel();
    };
    let (results, ()) = tokio::join!(registry.call_batch(&calls, &ctx), cancel);
    assert_eq!(
        Vec::from_iter(results.iter().map(|result| result.is_error())),
        [false, true, true]
    );
    assert_eq!(journal.entries(), "+a -a +b");
}

#[tokio::test]
async fn the_global_function_uses_discovered_tools_and_can_be_spawned() {
    let task = tokio::spawn(async {
        let mut conversation = Conversation::new(Provider::OpenAi);
        let calls = vec![ToolCall::new("1", "finish", "{}")];
        let stop =
            toolwright::process_tool_invocations(calls, &mut conversation, &ToolContext::new())
                .await;
        (stop, conversation.messages()[0]["content"].clone())
    });
    assert_eq!(task.await.unwrap(), (true, json!("farewell")));
}
