//! Models that misbehave, children that fail, and cancellation.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Provider, ToolContext};
use toolwright_prebuilt::agents::{AgentError, AgentErrorKind, AgentGraph, Model, Status, Team};

use crate::support::{assert_has, elements, registry, run, team};
use crate::wire;

struct Chat<F>(F);

impl<F: Fn(&Value) -> Value + Send + Sync + 'static> Model for Chat<F> {
    fn provider(&self) -> Provider {
        Provider::OpenAi
    }

    async fn ask(&self, request: Value) -> Result<Value, AgentError> {
        Ok(self.0(&request))
    }
}

fn calling(tool: &str, arguments: Value) -> Value {
    wire::reply(Provider::OpenAi, "", &[(tool, arguments)])
}

/// How a model that always gives `reply` ends, and how often it was asked.
async fn ending_of(reply: Value) -> (AgentErrorKind, String, usize) {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let model = Chat(move |_: &Value| {
        count.fetch_add(1, Ordering::SeqCst);
        reply.clone()
    });
    let team = Team::new(model, registry());
    let error = team.run("Go", &ToolContext::new()).await.unwrap_err();
    (
        error.kind(),
        error.to_string(),
        asked.load(Ordering::SeqCst),
    )
}

#[tokio::test]
async fn a_model_that_never_finishes_has_100_turns() {
    let message = "the agent did not finish within 100 turns".to_owned();
    for tool in ["write", "wait_for_message"] {
        let ending = ending_of(calling(tool, json!({}))).await;
        assert_eq!(ending, (AgentErrorKind::TurnLimit, message.clone(), 100));
    }
}

#[tokio::test]
async fn a_model_that_repeats_a_failing_call_or_invents_tools_has_8_turns() {
    for (tool, reason) in [
        ("write", "x: unknown parameter"),
        ("teleport", "'teleport'"),
    ] {
        let (kind, message, asked) = ending_of(calling(tool, json!({"x": 1}))).await;
        assert_eq!((kind, asked), (AgentErrorKind::FailingCalls, 8));
        assert_has(
            &message,
            "every call failed for 8 turns in a row; last: Error: ",
        );
        assert_has(message, reason);
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_off_is_asked_for_again_twice_and_a_blocked_one_is_not() {
    let stopped = |reason: &str| {
        let mut reply = calling("write", json!({}));
        reply["choices"][0]["finish_reason"] = reason.into();
        reply
    };
    for (reason, words, times) in [
        ("length", "was cut off", 3),
        ("content_filter", "blocked", 1),
    ] {
        let (kind, message, asked) = ending_of(stopped(reason)).await;
        assert_eq!((kind, asked), (AgentErrorKind::Model, times));
        assert_has(message, words);
    }
    let learner = Chat(move |request: &Value| {
        if request.to_string().contains("was cut off") {
            wire::reply(Provider::OpenAi, "Short", &[])
        } else {
            stopped("length")
        }
    });
    assert_eq!(run(Team::new(learner, registry())).await.answer(), "Short");
}

#[tokio::test]
async fn an_answer_given_while_a_child_works_is_not_the_last() {
    let model = Chat(|request: &Value| {
        let seen = request["messages"].to_string();
        let say = |text| wire::reply(Provider::OpenAi, text, &[]);
        if seen.contains("You are the sub-agent") {
            say("42")
        } else if seen.contains("without calling agent_finish. Its last words: 42") {
            say("It is 42")
        } else if seen.contains("was started") {
            say("I have asked")
        } else {
            calling("create_subagent", json!({"task": "Think", "name": "child"}))
        }
    });
    let outcome = run(Team::new(model, registry())).await;
    assert_eq!(outcome.answer(), "It is 42");
    assert_eq!(outcome.agents()[1].status(), Status::Failed);
}

#[tokio::test]
async fn there_are_3_levels_and_32_agents() {
    let outcome = run(team(|mut me| async move {
        me.news().await;
        let arguments = json!({"task": "Go", "name": "child"});
        let created = me.call("create_subagent", arguments).await;
        if created["success"] == true {
            assert_has(me.wait().await, "SUCCESS");
        } else {
            assert_eq!(
                created["error"],
                "Depth limit reached: 3 levels of sub-agents"
            );
        }
        me.finish().await
    }))
    .await;
    assert_eq!(outcome.agents().len(), 4);

    run(team(|mut me| async move {
        if me.name() != "root" {
            return pending().await;
        }
        for _ in 1..32 {
            me.start("child").await;
        }
        assert_eq!(
            me.call("create_subagent", json!({"task": "Go", "name": "last"})).await,
            json!({
                "error": "Agent limit reached: 32 agents in a run", "hint": "Do this part yourself.",
                "success": false, "agent_id": null,
            })
        );
        Ok(String::new())
    }))
    .await;
}

#[tokio::test]
async fn a_child_that_fails_or_panics_is_reported_and_only_the_host_reads_the_panic() {
    let team = team(|mut me| async move {
        me.news().await;
        match me.name() {
            "failing" => return Err(AgentError::new(AgentErrorKind::Model, "no model")),
            "panicking" => panic!("a secret"),
            _ => {}
        }
        for (name, summary) in [
            ("failing", "It could not go on: no model"),
            ("panicking", "It crashed."),
        ] {
            me.start(name).await;
            let report = me.wait().await;
            assert_eq!(elements(&report, "status"), ["FAILED"]);
            assert_eq!(elements(&report, "summary"), [summary]);
        }
        Ok(String::new())
    });
    let outcome = team.run("Go", &ToolContext::new()).await.unwrap();
    let panicked = &outcome.agents()[2];
    assert_eq!(panicked.status(), Status::Failed);
    assert_has(panicked.error().unwrap(), "a secret");
}

/// A root, a child and a grandchild that never end, and their graph.
fn endless_agent_chain() -> (Team, Arc<OnceLock<AgentGraph>>) {
    let graph = Arc::new(OnceLock::new());
    let shared = graph.clone();
    let team = team(move |mut me| {
        shared.get_or_init(|| AgentGraph::clone(&me.0.context().state().unwrap()));
        async move {
            match me.name() {
                "root" => drop(me.start("child").await),
                "child" => drop(me.start("grandchild").await),
                _ => {}
            }
            pending().await
        }
    });
    (team, graph)
}

fn statuses(graph: &OnceLock<AgentGraph>) -> Vec<Status> {
    Vec::from_iter(
        graph
            .get()
            .unwrap()
            .agents()
            .iter()
            .map(|agent| agent.status()),
    )
}

#[tokio::test(start_paused = true)]
async fn cancelling_or_dropping_a_run_stops_every_agent() {
    let settle = || tokio::time::sleep(Duration::from_secs(1));
    let (team, graph) = endless_agent_chain();
    let ctx = ToolContext::new();
    let (ending, ()) = tokio::join!(team.run("Go", &ctx), async {
        settle().await;
        ctx.cancel();
        assert_eq!(statuses(&graph), [Status::Stopping; 3]);
    });
    assert_eq!(ending.unwrap_err().kind(), AgentErrorKind::Cancelled);
    assert_eq!(statuses(&graph), [Status::Stopped; 3]);

    let (team, graph) = endless_agent_chain();
    let ctx = ToolContext::new();
    let dropped = tokio::time::timeout(Duration::from_secs(1), team.run("Go", &ctx)).await;
    settle().await;
    assert!(dropped.is_err() && !ctx.is_cancelled());
    assert_eq!(statuses(&graph), [Status::Stopped; 3]);
}

#[tokio::test]
async fn a_parent_that_ends_stops_its_children_and_no_others() {
    let outcome = run(team(|mut me| async move {
        me.news().await;
        match me.name() {
            "root" => {
                let sibling = me.start("sibling").await;
                me.start("parent").await;
                me.wait().await;
                assert_eq!(me.send(&sibling, "Still there?").await["success"], true);
                assert_has(me.wait().await, "SUCCESS");
            }
            "sibling" => while !me.wait().await.contains("Still there?") {},
            "parent" => drop(me.start("orphan").await),
            _ => pending().await,
        }
        me.finish().await
    }))
    .await;
    let statuses = Vec::from_iter(outcome.agents().iter().map(|agent| agent.status()));
    assert_eq!(
        statuses[1..],
        [Status::Completed, Status::Completed, Status::Stopped]
    );
}

#[tokio::test]
async fn a_child_inherits_the_task_and_the_newest_200_kb() {
    run(team(|mut me| async move {
        let first = me.news().await;
        if me.name() == "child" {
            assert_has(
                &first,
                "User: The task\n\n[21 earlier entries are left out]\n\nAssistant: 21 ",
            );
            assert!(first.contains("Assistant: 29 ") && first.len() < 200_000);
        } else {
            (0..30).for_each(|n| me.0.say(&format!("{n} {}", "a".repeat(30_000))));
            me.start("child").await;
            assert_has(me.wait().await, "SUCCESS");
        }
        me.finish().await
    }))
    .await;
}

#[tokio::test]
async fn a_sub_agents_session_ends_with_it_and_that_of_the_hosts_own_agent_goes_on() {
    let (ended, heard) = std::sync::mpsc::channel();
    let team = team(move |mut agent| {
        let ended = ended.clone();
        let name = agent.name().to_owned();
        agent
            .0
            .context()
            .on_session_end(move || ended.send(name).unwrap());
        async move {
            if agent.name() == "child" {
                return agent.finish().await;
            }
            agent.start("child").await;
            Ok(agent.wait().await)
        }
    });
    let session = toolwright::Session::new();
    let ctx = toolwright::ToolContext::new().with_session(&session);
    team.run("The task", &ctx).await.unwrap();
    assert_eq!(heard.try_iter().count(), 2);

    let ctx = ctx.with_agent_state(toolwright::AgentState::new("own", "host"));
    team.run("The task", &ctx).await.unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), ["child"]);
    drop(session);
    assert_eq!(Vec::from_iter(heard.try_iter()), ["host"]);
}
