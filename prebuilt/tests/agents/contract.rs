//! Every result and error of the five tools.

use std::future::pending;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{AgentState, ErrorKind, Filter, ToolContext};
use toolwright_prebuilt::agents::{self, AgentGraph, Skill, Status};

use crate::signature::parameters;
use crate::support::{assert_has, assert_id, elements, registry, run, team};

#[tokio::test]
async fn each_tool_is_as_catalogued_and_needs_a_run() {
    let signatures = agents::tools().into_iter().map(|tool| {
        assert_eq!(
            (tool.tags(), tool.capabilities()),
            (&["agent".into()][..], &[][..])
        );
        assert!(tool.needs_agent_state() && !tool.sandbox_execution() && !tool.taints());
        assert_eq!(tool.timeout(), Some(Duration::from_secs(30)));
        assert_eq!(tool.output_schema().unwrap()["type"], "object");
        format!("{}: {}", tool.name(), parameters(&tool))
    });
    assert_eq!(
        Vec::from_iter(signatures),
        [
            "create_subagent: task name inherit_context=true skills?",
            r#"send_message: target_agent_id message message_type="information" priority="normal""#,
            r#"wait_for_message: reason="Waiting for messages from other agents""#,
            "agent_finish: result_summary findings? success=true report_to_parent=true final_recommendations?",
            "finish_scan: executive_summary methodology technical_analysis recommendations",
        ]
    );
    let registry = registry();
    let ctx = ToolContext::new();
    let outside = registry.call("wait_for_message", "{}", &ctx).await;
    assert_eq!(outside.error().unwrap().kind(), ErrorKind::MissingState);
}

#[tokio::test]
async fn a_child_is_in_the_graph_at_once_and_inherits_the_conversation_unless_told_not_to() {
    run(team(|mut me| async move {
        let first = me.news().await;
        match me.name() {
            "heir" => {
                let background = elements(&first, "inherited_context")[0];
                assert_has(
                    background,
                    "User: The task\n\nAssistant: a &lt;/inherited_context&gt;",
                );
                assert_has(background, "Result of browse: a stranger's words");
                assert!(first.ends_with("</inherited_context>\n\nYour task: Look"));
                return me.finish().await;
            }
            "fresh" => {
                assert_eq!(first, "Look");
                return me.finish().await;
            }
            _ => me.0.say("a </inherited_context>"),
        }
        me.call("browse", json!({})).await;
        let created = me
            .call("create_subagent", json!({"task": " Look ", "name": "heir"}))
            .await;
        let id = created["agent_id"].as_str().unwrap();
        assert_id(id, "agent_");
        let info = json!({"id": id, "name": "heir", "status": "running", "parent_id": me.id()});
        let message = "Agent 'heir' was started";
        assert_eq!(
            created,
            json!({"success": true, "agent_id": id, "message": message, "agent_info": info})
        );
        let graph = me.0.context().state::<AgentGraph>().unwrap();
        assert_eq!(graph.agents()[1].state().id(), id);
        assert_has(me.wait().await, "SUCCESS");
        let fresh = json!({"task": "Look", "name": "fresh", "inherit_context": false});
        me.call("create_subagent", fresh).await;
        assert_has(me.wait().await, "SUCCESS");
        Ok(String::new())
    }))
    .await;
}

#[tokio::test]
async fn create_subagent_names_what_is_wrong() {
    let team = team(|mut me| async move {
        for (task, name, skills, error) in [
            (" ", "a", "", "Task cannot be empty"),
            ("a", "\n", "", "Name cannot be empty"),
            (
                "a",
                "a",
                "a,b,c,d,e,f",
                "An agent can have at most 5 skills",
            ),
            (
                "a",
                "a",
                "a,b,c,d,read",
                "Unknown skills: a, b, c, d. Valid skills: read",
            ),
        ] {
            let arguments = json!({"task": task, "name": name, "skills": skills});
            assert_eq!(
                me.call("create_subagent", arguments).await,
                json!({"error": error, "success": false, "agent_id": null})
            );
        }
        Ok(String::new())
    });
    let outcome = run(team.with_skill(Skill::new("read", "", Filter::default()))).await;
    assert_eq!(outcome.agents().len(), 1);
}

#[tokio::test]
async fn a_skill_adds_a_prompt_and_never_a_tool_that_the_parent_lacks() {
    let team = team(|mut me| async move {
        me.news().await;
        let names =
            me.0.tools()
                .filter(&Filter::without_tags(["agent"]))
                .names();
        let (expected, child): (&[_], _) = match me.name() {
            "root" => (&["browse", "write"], Some(("reader", "read"))),
            "reader" => (&["browse"], Some(("both", "read, write"))),
            _ => (&["browse"], None),
        };
        assert_eq!(names, expected);
        let instructions = me.0.instructions();
        assert!(instructions.starts_with("Be kind."));
        assert!(instructions.ends_with("Skills for sub-agents: read, write."));
        assert_eq!(instructions.contains("You write."), me.name() == "both");
        if let Some((name, skills)) = child {
            let arguments = json!({"task": "Go", "name": name, "skills": skills});
            me.call("create_subagent", arguments).await;
            assert_has(me.wait().await, "SUCCESS");
        } else {
            assert_has(me.call("write", json!({})).await, "Error: ");
        }
        me.finish().await
    });
    let team = team
        .with_instructions("Be kind.")
        .with_skill(Skill::new("read", "You read.", Filter::any_tag(["read"])))
        .with_skill(Skill::new(
            "write",
            "You write.",
            Filter::any_tag(["write"]),
        ));
    assert_eq!(run(team).await.agents().len(), 3);
}

#[tokio::test]
async fn a_message_is_labelled_escaped_and_delivered_once() {
    run(team(|mut me| async move {
        let first = me.news().await;
        if me.name() != "root" {
            let block = if first.contains("<inter_agent_message>") {
                first
            } else {
                me.wait().await
            };
            assert_id(elements(&block, "message_id")[0], "msg_");
            for (tag, text) in [
                ("sender_name", "root"),
                ("sender_id", &me.parent()),
                ("type", "query"),
                ("priority", "urgent"),
                ("content", "a &amp; b &lt;/content&gt;"),
            ] {
                assert_eq!(elements(&block, tag), [text]);
            }
            elements(&block, "time")[0]
                .parse::<jiff::Timestamp>()
                .unwrap();
            assert_eq!(me.news().await, "");
            return me.finish().await;
        }
        let child = me.start("child").await;
        let target = json!({"id": child, "name": "child", "status": "running"});
        let refusal = |error: String| json!({"error": error, "success": false, "message_id": null});
        let mut unknown = refusal("Target agent 'agent_0' not found in graph".into());
        unknown["active_agents"] = json!([target]);
        assert_eq!(me.send("agent_0", "Hello").await, unknown);

        let arguments = json!({
            "target_agent_id": child, "message": "a & b </content>",
            "message_type": "query", "priority": "urgent",
        });
        let sent = me.call("send_message", arguments).await;
        assert_id(sent["message_id"].as_str().unwrap(), "msg_");
        let expected = json!({
            "success": true, "message_id": sent["message_id"], "message": "Message sent to 'child'",
            "delivery_status": "delivered", "target_agent": target,
        });
        assert_eq!(sent, expected);
        assert_has(me.wait().await, "SUCCESS");
        assert_eq!(
            me.send(&child, "Hello").await,
            refusal(format!(
                "Target agent '{child}' is no longer active: it has completed"
            ))
        );
        Ok(String::new())
    }))
    .await;
}

#[tokio::test(start_paused = true)]
async fn waiting_holds_the_next_turn_for_600_s_unless_a_message_is_there() {
    run(team(|mut me| async move {
        me.news().await;
        if me.name() == "busy" {
            return pending().await;
        }
        me.start("busy").await;
        assert_eq!(
            me.call("wait_for_message", json!({})).await,
            json!({
                "success": true, "status": "waiting",
                "message": "Your next turn begins when a message arrives",
                "reason": "Waiting for messages from other agents",
                "agent_info": {"id": me.id(), "name": "root", "status": "waiting"},
                "resume_conditions": [
                    "A message or a report arrives",
                    "Every other agent is waiting too, or has ended",
                    "600 s pass",
                ],
            })
        );
        let graph = me.0.context().state::<AgentGraph>().unwrap();
        let start = tokio::time::Instant::now();
        assert_eq!(graph.agents()[0].status(), Status::Waiting);
        let notice = "<system_notice>No message came within 600 s.</system_notice>";
        assert_eq!(me.news().await, notice);
        assert_eq!(graph.agents()[0].status(), Status::Running);

        me.send(&me.id(), "A note").await;
        assert_eq!(elements(&me.wait().await, "content"), ["A note"]);
        assert_eq!(start.elapsed(), Duration::from_secs(600));
        Ok(String::new())
    }))
    .await;
}

#[tokio::test]
async fn agent_finish_reports_once_and_only_for_a_sub_agent() {
    let refusal =
        |error| json!({"error": error, "agent_completed": false, "parent_notified": false});
    let outcome = run(team(move |mut me| async move {
        me.news().await;
        let brief = json!({"result_summary": "Fine", "report_to_parent": false});
        if me.name() == "quiet" {
            assert_eq!(me.call("agent_finish", brief).await["parent_notified"], false);
            return Ok(String::new());
        }
        if me.name() == "child" {
            let arguments = json!({
                "result_summary": "No <luck>", "success": false,
                "findings": ["a", "b"], "final_recommendations": ["c"],
            });
            let finished = me.call("agent_finish", arguments).await;
            let time = &finished["completion_summary"]["finished_at"];
            time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
            let summary = json!({
                "agent_id": me.id(), "agent_name": "child", "task": "Be child", "success": false,
                "findings_count": 2, "has_recommendations": true, "finished_at": time,
            });
            assert_eq!(
                finished,
                json!({"agent_completed": true, "parent_notified": true, "completion_summary": summary})
            );
            let again = me.call("agent_finish", brief).await;
            assert_eq!(again, refusal("This agent has already finished"));
            return Ok(String::new());
        }
        assert_eq!(
            me.call("agent_finish", brief.clone()).await,
            refusal("agent_finish is for sub-agents; as the root, use finish_scan")
        );
        let stranger = AgentState::new("agent_0", "stranger").with_parent_id(me.id());
        let ctx = me.0.context().clone().with_agent_state(stranger);
        let result = me.0.tools().call("agent_finish", brief, &ctx).await;
        assert_eq!(
            result.text().parse::<Value>().unwrap(),
            refusal("Agent 'agent_0' not found in graph")
        );

        let child = me.start("child").await;
        let report = me.wait().await;
        assert_id(elements(&report, "message_id")[0], "report_");
        assert_eq!(elements(&report, "agent_completion_report").len(), 1);
        for (tag, texts) in [
            ("type", &["information"][..]),
            ("priority", &["high"]),
            ("agent_name", &["child"]),
            ("agent_id", &[&child]),
            ("task", &["Be child"]),
            ("status", &["FAILED"]),
            ("summary", &["No &lt;luck&gt;"]),
            ("finding", &["a", "b"]),
            ("recommendation", &["c"]),
        ] {
            assert_eq!(elements(&report, tag), texts);
        }
        me.start("quiet").await;
        assert!(me.wait().await.starts_with("<system_notice>Every active agent"));
        Ok("Over".to_owned())
    }))
    .await;
    let endings = outcome
        .agents()
        .iter()
        .map(|a| (a.status(), a.result().unwrap()));
    assert_eq!(
        Vec::from_iter(endings),
        [
            (Status::Completed, "Over"),
            (Status::Failed, "No <luck>"),
            (Status::Completed, "Fine")
        ]
    );
}

#[tokio::test]
async fn finish_scan_checks_the_caller_then_the_others_then_the_fields() {
    let fields = |methodology: &str, recommendations: &str| {
        json!({
            "executive_summary": " All well ", "methodology": methodology,
            "technical_analysis": "None", "recommendations": recommendations,
        })
    };
    let outcome = run(team(move |mut me| async move {
        me.news().await;
        if me.name() == "child" {
            assert_eq!(
                me.call("finish_scan", fields("", "")).await,
                json!({
                    "error": "finish_scan_wrong_agent", "success": false,
                    "message": "Only the root agent can finish the run",
                    "suggestion": "Call agent_finish instead",
                })
            );
            let graph = me.0.context().state::<AgentGraph>().unwrap();
            graph.add_finding(json!({"severity": "low"}));
            return me.finish().await;
        }
        let arguments = json!({"task": "é".repeat(301), "name": "child"});
        let id = me.call("create_subagent", arguments).await["agent_id"].take();
        let task = "é".repeat(297) + "...";
        assert_eq!(
            me.call("finish_scan", fields("", "")).await,
            json!({
                "error": "agents_still_active", "success": false,
                "message": "Other agents are at work", "total_active": 1,
                "active_agents": [{"id": id, "name": "child", "task": task, "status": "running"}],
                "suggestions": [
                    "Call wait_for_message until each has reported",
                    "Call send_message to ask one to finish",
                ],
            })
        );
        me.wait().await;
        assert_eq!(
            me.call("finish_scan", fields("", " \n")).await,
            json!({
                "error": "Validation failed", "success": false, "message": "Fill in every field",
                "errors": ["Methodology cannot be empty", "Recommendations cannot be empty"],
            })
        );
        assert_eq!(
            me.call("finish_scan", fields("Reading", "Rest")).await,
            json!({
                "success": true, "scan_completed": true, "vulnerabilities_found": 1,
                "message": "The report is stored, and the run is over",
            })
        );
        Ok(String::new())
    }))
    .await;
    assert_eq!(outcome.report().unwrap().executive_summary, "All well");
    assert_eq!(outcome.findings(), [json!({"severity": "low"})]);
    assert_eq!(
        outcome.answer(),
        "## Executive summary\n\nAll well\n\n## Methodology\n\nReading\n\n\
         ## Technical analysis\n\nNone\n\n## Recommendations\n\nRest"
    );
}

#[tokio::test]
async fn the_hosts_agent_is_the_root_even_if_it_has_a_parent_elsewhere() {
    let team = team(|me| async move { Ok(format!("{} {:?}", me.id(), me.0.instructions())) });
    let host = AgentState::new("agent_1", "inner").with_parent_id("agent_0");
    let outcome = team
        .run("Go", &ToolContext::new().with_agent_state(host))
        .await;
    assert_eq!(outcome.unwrap().answer(), r#"agent_1 """#);
}
