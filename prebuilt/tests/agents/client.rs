//! The HTTP client against servers that refuse, stall or misbehave.

use serde_json::{Value, json};
use toolwright::Provider;
use toolwright_prebuilt::agents::{HttpModel, Model, ModelOptions};

use crate::server::{Answer, Server};
use crate::support::assert_has;

const KEY: &str = "sk-0123456789";

fn options(server: &Server) -> ModelOptions {
    ModelOptions::new(server.url(""), "m").api_key(KEY)
}

async fn ask(options: ModelOptions) -> Result<Value, String> {
    let model = HttpModel::new(options).unwrap();
    let reply = model.ask(json!({"messages": []})).await;
    reply.map_err(|error| error.to_string())
}

fn refusal(status: u16, error: Value) -> Answer {
    Answer::json(status, json!({"error": error}))
}

#[tokio::test]
async fn rate_limits_and_server_errors_are_tried_six_times() {
    let busy = |status| refusal(status, json!({"message": "Busy"})).header("retry-after", "0");
    let delay = json!({"details": [{"retryDelay": "0.01s"}]});
    let good = Answer::json(200, json!({"ok": 1}));
    let server =
        Server::in_turn([busy(408), busy(500), busy(529), refusal(429, delay), good]).await;
    assert_eq!(ask(options(&server)).await, Ok(json!({"ok": 1})));

    let server = Server::always(busy(503)).await;
    let url = server.url("/v1/chat/completions");
    assert_eq!(
        ask(options(&server)).await.unwrap_err(),
        format!("the request to the model failed with status 503 ({url}): Busy\nTry again later.")
    );
    assert_eq!(server.seen().len(), 6);
}

#[tokio::test]
async fn what_a_retry_cannot_fix_is_explained_at_once_without_the_key() {
    for (answer, words) in [
        (
            refusal(429, json!({"code": "insufficient_quota"})),
            "The quota is spent",
        ),
        (
            refusal(429, json!({})).header("retry-after", "3600"),
            "Try again later",
        ),
        (
            refusal(401, json!({"message": format!("Bad key {KEY}")})),
            "Bad key [redacted]",
        ),
        (
            refusal(404, json!("model 'm' not found")),
            "model 'm' not found",
        ),
        (
            Answer::redirect(307, "/elsewhere"),
            "Redirects are not followed",
        ),
        (
            Answer::html(format!("<h1>Hello {KEY}")),
            "not a JSON object",
        ),
        (
            Answer::text("{").endless(vec![b' '; 1 << 20]),
            "over 67108864 bytes",
        ),
    ] {
        let server = Server::always(answer).await;
        let error = ask(options(&server)).await.unwrap_err();
        assert_has(&error, words);
        assert!(!error.contains(KEY) && server.seen().len() == 1, "{error}");
    }
}

#[tokio::test]
async fn a_server_that_stalls_or_drips_meets_the_deadline() {
    for answer in [Answer::silent(), Answer::text("{").dripping()] {
        let server = Server::always(answer).await;
        let error = ask(options(&server).timeout_ms(200)).await.unwrap_err();
        assert_has(error, "timed out after 200 ms");
    }
}

#[tokio::test]
async fn a_reply_is_kept_as_it_came_unless_it_is_an_error() {
    let reply = json!({"text": KEY});
    let error = json!({"error": KEY});
    let server =
        Server::in_turn([Answer::json(200, reply.clone()), Answer::json(200, error)]).await;
    assert_eq!(ask(options(&server)).await, Ok(reply));
    assert_eq!(
        ask(options(&server)).await,
        Ok(json!({"error": "[redacted]"}))
    );
}

#[tokio::test]
async fn a_gateways_path_settings_and_authority_are_used() {
    let server = Server::https(|_| Answer::json(200, json!({}))).await;
    let options = ModelOptions::new(server.url("/gate/v2/"), "m").provider(Provider::Anthropic);
    let options = options.setting("max_tokens", 5).ca_file(server.ca_file());
    ask(options).await.unwrap();
    let seen = server.last();
    assert_eq!(
        (&*seen.target, seen.header("x-api-key")),
        ("/gate/v2/messages", None)
    );
    assert_eq!(
        seen.json(),
        json!({"messages": [], "model": "m", "max_tokens": 5})
    );
}

#[tokio::test]
async fn ollama_is_found_from_each_of_its_addresses() {
    let server = Server::always(Answer::json(200, json!({}))).await;
    for (base, path) in [
        ("", "/api/chat"),
        ("/api/", "/api/chat"),
        ("/v1", "/api/chat"),
        ("/my%20gate", "/my%20gate/api/chat"),
        ("/my%20gate/api", "/my%20gate/api/chat"),
    ] {
        let options = ModelOptions::new(server.url(base), "m").provider(Provider::Ollama);
        ask(options).await.unwrap();
        let seen = server.last();
        assert_eq!((&*seen.target, seen.header("authorization")), (path, None));
        assert_eq!(
            seen.json(),
            json!({"messages": [], "model": "m", "stream": false})
        );
    }
}

#[tokio::test]
async fn ollama_gets_the_models_parameters_in_its_options() {
    let server = Server::always(Answer::json(200, json!({}))).await;
    let options = options(&server)
        .provider(Provider::Ollama)
        .setting("temperature", 0.5)
        .setting("options", json!({"num_ctx": 32768, "novel": 1}))
        .setting("max_tokens", 99)
        .setting("stop", "END")
        .setting("think", false)
        .setting("keep_alive", "1h");
    ask(options).await.unwrap();
    assert_eq!(
        server.last().json(),
        json!({
            "messages": [], "model": "m", "stream": false, "think": false, "keep_alive": "1h",
            "options": {
                "temperature": 0.5, "num_ctx": 32768, "novel": 1, "num_predict": 99, "stop": ["END"],
            },
        })
    );
}

#[test]
fn useless_options_are_refused_by_name_and_none_shows_the_key() {
    let good = || ModelOptions::new("http://127.0.0.1", "m").api_key(KEY);
    for (options, words) in [
        (
            ModelOptions::new(format!("http://{KEY}@127.0.0.1"), "m"),
            "`base_url`",
        ),
        (ModelOptions::new("localhost:8080", "m"), "`base_url`"),
        (ModelOptions::new("http://127.0.0.1", " "), "`model`"),
        (
            good().provider(Provider::Bedrock),
            "`provider` cannot be bedrock",
        ),
        (good().api_key("a\nb"), "`api_key`"),
        (good().setting("stream", true), "`stream` cannot be true"),
        (
            good().provider(Provider::Ollama).setting("options", 1),
            "`options` must be an object",
        ),
        (good().timeout_ms(0), "`timeout_ms`"),
    ] {
        assert!(!format!("{options:?}").contains(KEY));
        assert_has(HttpModel::new(options).unwrap_err(), words);
    }
    assert!(!format!("{:?}", HttpModel::new(good())).contains(KEY));
}

#[tokio::test]
async fn a_number_in_a_calls_arguments_reaches_the_tool_as_it_was_written() {
    /// Repeat a version.
    #[toolwright::tool(register = false)]
    async fn pin(version: String) -> String {
        format!("pinned {version}")
    }

    let call = r#"{"role": "assistant", "stop_reason": "tool_use", "content":
        [{"type": "tool_use", "id": "a", "name": "pin", "input": {"version": 3.10}}]}"#;
    let end = json!({"role": "assistant", "stop_reason": "end_turn", "content": [{"type": "text", "text": "Done"}]});
    let server = Server::in_turn([
        Answer::typed("application/json", call),
        Answer::json(200, end),
    ])
    .await;
    let model = HttpModel::new(options(&server).provider(Provider::Anthropic)).unwrap();
    let mut registry = toolwright::Registry::new();
    registry.register(pin_tool()).unwrap();
    crate::support::run(toolwright_prebuilt::agents::Team::new(model, registry)).await;
    let sent = server.seen()[1].json();
    assert_has(sent["messages"][2].to_string(), "pinned 3.10");
}
