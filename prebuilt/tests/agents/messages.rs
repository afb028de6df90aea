//! Inboxes under load, taint, and waits that could never end.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tokio::sync::Barrier;
use toolwright_prebuilt::agents::{AgentGraph, Status, Team};

use crate::support::{assert_has, elements, registry, run, scripted, team};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_hundred_agents_lose_repeat_and_reorder_none_of_10_000_messages() {
    const AGENTS: usize = 100;
    const SENT_EACH: usize = 100;
    const NEIGHBOURS: usize = 10;
    let all_started = Arc::new(Barrier::new(AGENTS));
    let received = Arc::new(AtomicUsize::new(0));
    let total = received.clone();
    let team = team(move |mut me| {
        let all_started = all_started.clone();
        let received = received.clone();
        async move {
            me.news().await;
            if me.name() == "root" {
                for number in 0..AGENTS {
                    me.start(&number.to_string()).await;
                }
                while me.0.wait_for_subagents() {
                    me.news().await;
                }
                return Ok(String::new());
            }
            all_started.wait().await;
            let agents = me.0.context().state::<AgentGraph>().unwrap().agents();
            let own = me.name().parse::<usize>().unwrap();
            let mut mail = String::new();
            for turn in 0..SENT_EACH {
                let target = &agents[1 + (own + 1 + turn % NEIGHBOURS) % AGENTS];
                let sequence = (turn / NEIGHBOURS).to_string();
                assert_eq!(
                    me.send(target.state().id(), &sequence).await["success"],
                    true
                );
                mail += &me.news().await;
            }
            while elements(&mail, "content").len() < SENT_EACH {
                mail += &me.wait().await;
            }
            let mut by_sender = HashMap::<_, Vec<usize>>::new();
            let senders = elements(&mail, "sender_name").into_iter();
            for (sender, sequence) in senders.zip(elements(&mail, "content")) {
                by_sender
                    .entry(sender)
                    .or_default()
                    .push(sequence.parse().unwrap());
                received.fetch_add(1, Ordering::SeqCst);
            }
            let in_order = Vec::from_iter(0..SENT_EACH / NEIGHBOURS);
            assert_eq!(
                Vec::from_iter(by_sender.into_values()),
                vec![in_order; NEIGHBOURS]
            );
            me.finish().await
        }
    });
    let outcome = run(team.with_max_agents(AGENTS + 1).with_max_turns(1000)).await;
    assert_eq!(total.load(Ordering::SeqCst), 10_000);
    assert!(
        outcome
            .agents()
            .iter()
            .all(|agent| agent.status() == Status::Completed)
    );
}

#[tokio::test(start_paused = true)]
async fn agents_that_all_wait_are_woken_and_told_so() {
    let start = tokio::time::Instant::now();
    let outcome = run(team(|mut me| async move {
        me.news().await;
        if me.name() == "root" {
            me.start("a").await;
            me.start("b").await;
        }
        assert_has(me.wait().await, "Every active agent was waiting");
        while me.0.wait_for_subagents() {
            me.news().await;
        }
        me.finish().await
    }))
    .await;
    assert!(
        outcome
            .agents()
            .iter()
            .all(|agent| agent.status() == Status::Completed)
    );
    assert!(start.elapsed().is_zero());
}

#[tokio::test]
async fn a_sender_learns_of_a_message_that_was_never_read() {
    run(team(|mut me| async move {
        if me.name() == "child" {
            return me.finish().await;
        }
        me.news().await;
        let child = me.start("child").await;
        let id = me.send(&child, "Hello").await["message_id"].take();
        let notice = format!(
            "Agent {child} ended without reading: {}",
            id.as_str().unwrap()
        );
        assert_eq!(elements(&me.wait().await, "system_notice"), [notice]);
        Ok(String::new())
    }))
    .await;
}

#[tokio::test]
async fn an_inbox_is_full_at_16_mib() {
    run(team(|mut me| async move {
        if me.name() == "deaf" {
            return pending().await;
        }
        let deaf = me.start("deaf").await;
        let mebibyte = "a".repeat(1 << 20);
        for _ in 0..16 {
            assert_eq!(me.send(&deaf, &mebibyte).await["success"], true);
        }
        let refused = me.send(&deaf, "more").await;
        assert_eq!(refused["error"], format!("The inbox of '{deaf}' is full"));
        Ok(String::new())
    }))
    .await;
}

#[tokio::test(start_paused = true)]
async fn taint_goes_to_a_child_and_travels_with_a_message_or_a_report() {
    let script = scripted(|mut me| async move {
        me.news().await;
        let is_tainted = me.0.context().is_tainted();
        match me.name() {
            "clean" => {
                assert!(!is_tainted);
                assert_has(me.wait().await, "Psst");
                assert_has(me.call("write", json!({})).await, "needs approval");
            }
            "reader" => drop(me.call("browse", json!({})).await),
            "heir" => assert!(is_tainted),
            _ => {
                let clean = me.start("clean").await;
                me.start("reader").await;
                me.call("wait_for_message", json!({})).await;
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
                assert_eq!(me.call("write", json!({})).await, "");
                assert_has(me.news().await, "SUCCESS");
                assert_eq!(me.0.context().taint_records()[0].tool_name(), "browse");
                me.send(&clean, "Psst").await;
                assert_has(me.wait().await, "SUCCESS");
                me.start("heir").await;
                assert_has(me.wait().await, "SUCCESS");
                assert_eq!(me.0.context().taint_records().len(), 1);
            }
        }
        me.finish().await
    });
    run(Team::new(
        script,
        registry().with_approval_when_tainted(["write_files"]),
    ))
    .await;
}
