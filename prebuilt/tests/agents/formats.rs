//! One run of three agents through the HTTP client, in each format.

use std::fs;

use serde_json::{Value, json};
use toolwright::{Filter, Provider, Registry, ToolContext};
use toolwright_prebuilt::agents::{self, HttpModel, ModelOptions, Status, Team};

use crate::server::{Answer, Server};
use crate::support::{assert_has, elements};
use crate::wire::{self, FORMATS, Prompt};

/// The nth different agent id in `text`.
fn agent_id(text: &str, nth: usize) -> &str {
    let mut ids: Vec<_> = text
        .match_indices("agent_")
        .filter_map(|(start, _)| text.get(start..start + 14))
        .filter(|id| u32::from_str_radix(&id[6..], 16).is_ok())
        .collect();
    ids.dedup();
    ids[nth]
}

/// A model that acts only on what it is sent. The reader tells the writer what a file says, and
/// the writer saves that. The root holds the reader back until it has been refused `finish_scan`.
fn decide(
    Prompt {
        system,
        heard,
        turn,
    }: &Prompt,
) -> (&'static str, Value) {
    let start = |name, task: String| {
        (
            "create_subagent",
            json!({"name": name, "task": task, "inherit_context": false}),
        )
    };
    let send = |to, text: &str| {
        (
            "send_message",
            json!({"target_agent_id": to, "message": text}),
        )
    };
    let report = json!({
        "executive_summary": "Copied", "methodology": "Two agents",
        "technical_analysis": "One word", "recommendations": "None",
    });
    let wait = ("wait_for_message", json!({}));
    let messages = elements(heard, "content");
    if !system.contains("You are the sub-agent") {
        return match turn {
            0 => start("writer", "Save what you are told".into()),
            1 => start("reader", format!("Read, and tell {}", agent_id(heard, 0))),
            2 => ("finish_scan", report),
            3 if heard.contains("agents_still_active") => {
                let after = &heard[heard.find("agents_still_active").unwrap()..];
                send(agent_id(after, 1), "Begin")
            }
            _ if elements(heard, "status") == ["SUCCESS"; 2] => ("finish_scan", report),
            _ => wait,
        };
    }
    if messages.is_empty() {
        wait
    } else if heard.contains("Message sent") || heard.contains("copy.txt") {
        (
            "agent_finish",
            json!({"result_summary": "Done", "findings": ["a word"]}),
        )
    } else if heard.contains("Save what") {
        (
            "file_write",
            json!({"path": "copy.txt", "content": messages[0]}),
        )
    } else if let Some((_, rest)) = heard.split_once("The word is ") {
        send(agent_id(heard, 0), &rest[..6])
    } else if let Some((_, rest)) = heard.split_once("unknown parameter (did you mean \"") {
        (
            "file_read",
            json!({rest.split('"').next().unwrap(): "word.txt"}),
        )
    } else {
        ("file_read", json!({"pth": "word.txt"}))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_root_and_two_children_copy_a_word_in_every_format() {
    for provider in FORMATS {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("word.txt"), "The word is quince").unwrap();
        let server = Server::new(move |seen| {
            let call = decide(&wire::read(provider, &seen.json()));
            Answer::json(200, wire::reply(provider, "", &[call]))
        })
        .await;
        let options = ModelOptions::new(server.url(""), "m-1").api_key("the-key");
        let model = HttpModel::new(options.provider(provider)).unwrap();
        let mut registry = Registry::discover().unwrap();
        registry.register_all(agents::tools()).unwrap();
        let team = Team::new(model, registry).with_filter(&Filter::any_tag(["file", "agent"]));
        let ctx = ToolContext::new().with_config("file_tool_root", root.path().to_str());

        let outcome = team.run("Copy the word", &ctx).await.unwrap();

        assert_eq!(outcome.report().unwrap().executive_summary, "Copied");
        let agents = outcome
            .agents()
            .iter()
            .map(|a| (a.state().name(), a.status()));
        let expected = ["root", "writer", "reader"].map(|name| (name, Status::Completed));
        assert_eq!(Vec::from_iter(agents), expected, "{provider}");
        assert_eq!(
            fs::read_to_string(root.path().join("copy.txt")).unwrap(),
            "quince"
        );

        let (path, header, value) = match provider {
            Provider::Ollama => ("/api/chat", "authorization", "Bearer the-key"),
            Provider::OpenAiResponses | Provider::OpenAiResponsesStrict => {
                ("/v1/responses", "authorization", "Bearer the-key")
            }
            Provider::Anthropic => ("/v1/messages", "x-api-key", "the-key"),
            Provider::Gemini => (
                "/v1beta/models/m-1:generateContent",
                "x-goog-api-key",
                "the-key",
            ),
            _ => ("/v1/chat/completions", "authorization", "Bearer the-key"),
        };
        let last = server.last();
        assert_eq!(
            (&*last.method, &*last.target, last.header(header)),
            ("POST", path, Some(value))
        );
        assert_eq!(last.json()["model"] == "m-1", provider != Provider::Gemini);
        let is_anthropic = provider == Provider::Anthropic;
        assert_eq!(
            last.header("anthropic-version"),
            is_anthropic.then_some("2026-10-21")
        );
        assert_eq!(
            last.json()["max_tokens"].as_u64(),
            is_anthropic.then_some(8192)
        );
        assert_has(&last.body, "file_read");
        assert!(!last.body.contains("safe_calculator"));
    }
}
