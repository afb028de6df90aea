//! What the loop does when a server refuses its model's output, or the model says nothing.

use serde_json::{Value, json};
use toolwright::{Output, Provider, Registry, ToolContext, tool};
use toolwright_prebuilt::agents::{AgentErrorKind, HttpModel, ModelOptions, Team};

use crate::server::{Answer, Server};
use crate::support::{assert_has, registry, run};
use crate::wire::{self, FORMATS};

const KEY: &str = "sk-0123456789";

fn team(server: &Server, provider: Provider) -> Team {
    let options = ModelOptions::new(server.url(""), "m").api_key(KEY);
    Team::new(
        HttpModel::new(options.provider(provider)).unwrap(),
        registry(),
    )
}

fn saying(provider: Provider, text: &str) -> Answer {
    Answer::json(200, wire::reply(provider, text, &[]))
}

fn refusal(status: u16, error: Value) -> Answer {
    Answer::json(status, json!({"error": error}))
}

async fn failure(server: &Server, provider: Provider) -> String {
    let team = team(server, provider);
    let error = team.run("Go", &ToolContext::new()).await.unwrap_err();
    assert_eq!(error.kind(), AgentErrorKind::Model);
    error.to_string()
}

#[tokio::test]
async fn a_model_whose_call_the_server_could_not_parse_is_told_and_asked_twice_more() {
    let groq = |code: &str, message: &str| {
        let error = json!({
            "message": message, "type": "invalid_request_error", "code": code,
            "failed_generation": "<function=write{",
        });
        refusal(400, error)
    };
    let by_ollama = "error parsing tool call: raw='{', err=unexpected end of JSON input";
    let by_llama = "Failed to parse tool call arguments as JSON";
    for (provider, answer, words) in [
        (
            Provider::OpenAi,
            groq("tool_use_failed", &format!("No such tool for {KEY}")),
            "No such tool for [redacted]",
        ),
        (
            Provider::OpenAi,
            groq("output_parse_failed", "Parsing failed"),
            "Parsing failed",
        ),
        (Provider::Ollama, refusal(500, json!(by_ollama)), by_ollama),
        (
            Provider::LlamaCpp,
            refusal(500, json!({"code": 500, "message": by_llama})),
            by_llama,
        ),
    ] {
        let server = Server::in_turn([answer.clone(), saying(provider, "Done")]).await;
        assert_eq!(run(team(&server, provider)).await.answer(), "Done");
        let heard = wire::read(provider, &server.last().json()).heard;
        assert_has(&heard, "could not be read");
        assert_has(&heard, words);

        let server = Server::always(answer).await;
        assert_has(failure(&server, provider).await, words);
        assert_eq!(server.seen().len(), 3);
    }
}

#[tokio::test]
async fn an_empty_reply_is_no_answer_in_any_format() {
    for provider in FORMATS {
        for blank in ["", " \n"] {
            let answers = [saying(provider, blank), saying(provider, "Done")];
            let server = Server::in_turn(answers).await;
            assert_eq!(run(team(&server, provider)).await.answer(), "Done");
            assert_has(server.last().body, "Your last reply was empty");

            let server = Server::always(saying(provider, blank)).await;
            let error = failure(&server, provider).await;
            assert_eq!(error, "the model's reply was empty", "{provider}");
            assert_eq!(server.seen().len(), 3);
        }
    }
}

#[tokio::test]
async fn a_parent_may_wait_for_its_child_in_silence() {
    let provider = Provider::OpenAi;
    let server = Server::new(move |seen| {
        let prompt = wire::read(provider, &seen.json());
        let calling =
            |name, arguments| Answer::json(200, wire::reply(provider, "", &[(name, arguments)]));
        if prompt.system.contains("You are the sub-agent") {
            // The wait ends once every agent is waiting, so the parent has had its silent turn.
            match prompt.turn {
                0 => calling("wait_for_message", json!({})),
                _ => calling("agent_finish", json!({"result_summary": "Done"})),
            }
        } else if prompt.turn == 0 {
            calling("create_subagent", json!({"task": "Go", "name": "child"}))
        } else if prompt.heard.contains("SUCCESS") {
            saying(provider, "Finished")
        } else {
            saying(provider, "")
        }
    })
    .await;
    assert_eq!(run(team(&server, provider)).await.answer(), "Finished");
    assert!(!server.last().body.contains("reply was empty"));
}

#[tokio::test]
async fn a_model_that_needs_responses_or_takes_no_images_is_explained_at_once() {
    let reasoning = json!({
        "message": "Function tools with reasoning_effort are not supported for gpt-5.6-terra in \
            /v1/chat/completions. To use function tools, use /v1/responses or set \
            reasoning_effort to 'none'.",
        "type": "invalid_request_error", "param": "reasoning_effort", "code": null,
    });
    let endpoint = "This model is only supported in v1/responses and not in v1/chat/completions.";
    let images = json!({"code": 500, "message": "image input is not supported"});
    for (answer, way_out) in [
        (refusal(400, reasoning), "--provider openai-responses"),
        (
            refusal(404, json!({"message": endpoint})),
            "Provider::OpenAiResponses",
        ),
        (refusal(500, images), "--no-images"),
    ] {
        let server = Server::always(answer).await;
        assert_has(failure(&server, Provider::OpenAi).await, way_out);
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test]
async fn images_can_be_turned_off_in_every_format() {
    /// Take a picture.
    #[tool(register = false)]
    async fn camera() -> Output {
        Output::text("Taken").with_image("image/png", *b"pixels")
    }

    for provider in FORMATS {
        for images in [true, false] {
            let call = wire::reply(provider, "", &[("camera", json!({}))]);
            let answers = [Answer::json(200, call), saying(provider, "Done")];
            let server = Server::in_turn(answers).await;
            let options = ModelOptions::new(server.url(""), "m").provider(provider);
            let mut registry = Registry::new();
            registry.register(camera_tool()).unwrap();
            run(Team::new(HttpModel::new(options).unwrap(), registry).with_images(images)).await;
            let body = server.last().body;
            assert_has(&body, "Taken");
            assert_eq!(body.contains("cGl4ZWxz"), images, "{provider}: {body}");
        }
    }
}

#[tokio::test]
async fn an_error_that_comes_with_a_200_does_not_show_the_key() {
    for body in [
        json!({"object": "error", "message": format!("Bad key {KEY}")}),
        json!({"detail": format!("Bad key {KEY}")}),
    ] {
        let server = Server::always(Answer::json(200, body)).await;
        let error = failure(&server, Provider::OpenAi).await;
        assert_has(error, "Bad key [redacted]");
    }
}
