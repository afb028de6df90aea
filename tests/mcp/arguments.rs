//! Arguments reach the registry as they were written, and their size is nobody else's problem.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use toolwright::mcp::{Remote, Server};
use toolwright::{Filter, Registry, ToolContext, tool};

use crate::fixture::{self, Hosted, server};
use crate::wire::{PREVIOUS, Pipe, ask, call, post, request, text};

/// Count numbers.
#[tool(register = false, timeout_ms = 0)]
async fn tally(values: Vec<u8>) -> usize {
    values.len()
}

fn with_tally() -> Registry {
    let mut registry = fixture::registry();
    registry.register(tally_tool()).unwrap();
    registry
}

/// `request` as text, with `json` in place of its `"?"`.
fn fill(request: &Value, json: &str) -> String {
    request.to_string().replace(r#""?""#, json)
}

fn values(item: &str, count: usize, last: &str) -> String {
    format!(
        r#"{{"values":[{}{last}]}}"#,
        format!("{item},").repeat(count - 1)
    )
}

async fn over_http(url: &str, request: &Value, body: String) -> Value {
    let response = post(url, request).body(body).send().await.unwrap();
    let body = response.text().await.unwrap();
    body.parse().unwrap_or_else(|_| panic!("{body}"))
}

/// The answers to `body` on stdio and on HTTP, where the headers are those of `request`.
async fn both_answers(server: &Server, request: &Value, body: String) -> [Value; 2] {
    let mut pipe = Pipe::to(server);
    pipe.write(format!("{body}\n")).await;
    let hosted = Hosted::new(server).await;
    [
        pipe.receive().await,
        over_http(&hosted.url, request, body).await,
    ]
}

#[tokio::test]
async fn arguments_keep_their_spelling_however_the_request_is_laid_out() {
    let request = call(1, "echo", json!({}));
    let meta = &request["params"]["_meta"];
    let decoy = r#"{"params":{"arguments":{"text":"decoy"}},"arguments":{"text":"decoy"}}"#;
    let head = r#""jsonrpc":"2.0","id":1"#;
    let arguments = r#"{"text":3.10}"#;
    let method = r#""method":"tools/call""#;
    let rest = format!(r#""name":"echo","_meta":{meta}"#);
    for body in [
        format!(r#"{{"params":{{"arguments":{arguments},{rest}}},{method},{head}}}"#),
        format!(
            r#" {{ {head} , {method} , "params" : {{ {rest} , "arguments" : {arguments} }} }} "#
        ),
        format!(
            r#"{{{head},"method":"tools\/call","p\u0061rams":{{{rest},"\u0061rguments":{arguments}}}}}"#
        ),
        format!(
            r#"{{{head},{method},"params":{{"other":{decoy},"arguments":{arguments},{rest}}}}}"#
        ),
    ] {
        for answer in both_answers(&server(), &request, body.clone()).await {
            assert_eq!(text(&answer), "3.10", "{body}");
        }
    }
}

#[tokio::test]
async fn arguments_keep_their_spelling_in_an_http_session() {
    let hosted = Hosted::new(&server()).await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client.build().unwrap();
    let send = |session: Option<&str>, body: String| {
        let mut request = client.post(&hosted.url).body(body);
        if let Some(session) = session {
            request = request.header("mcp-session-id", session);
        }
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .send()
    };
    let client = json!({"name": "test", "version": "0"});
    let params = json!({"protocolVersion": PREVIOUS, "capabilities": {}, "clientInfo": client});
    let initialize = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    let opened = send(None, initialize.to_string()).await.unwrap();
    let session = opened.headers()["mcp-session-id"].to_str().ok();
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    send(session, ready.to_string()).await.unwrap();

    let params = json!({"name": "echo", "arguments": "?"});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    for (arguments, words) in [
        (r#"{"text": 3.10}"#, r#""text":"3.10""#),
        (r#"{"text": "a", "text": "b"}"#, "is repeated"),
    ] {
        let answer = send(session, fill(&request, arguments)).await.unwrap();
        let answer = answer.text().await.unwrap();
        assert!(answer.contains(words), "{answer}");
    }
}

#[tokio::test]
async fn calls_in_flight_keep_their_own_arguments() {
    let mut pipe = Pipe::to(&server());
    let lines = (1..=20).map(|id| {
        let arguments = format!(r#"{{"text": {id}.10, "after_ms": {}}}"#, 20 - id);
        fill(&call(id, "echo", json!("?")), &arguments) + "\n"
    });
    pipe.write(lines.collect::<String>()).await;
    for _ in 1..=20 {
        let answer = pipe.receive().await;
        assert_eq!(text(&answer), format!("{}.10", answer["id"]));
    }
}

#[tokio::test]
async fn a_request_with_two_sets_of_arguments_runs_neither() {
    let ctx = fixture::context();
    let server = Server::new(fixture::registry()).with_context(ctx.clone());
    let request = call(1, "write", json!("?"));
    let body = fill(&request, r#"{},"arguments":{}"#);
    for answer in both_answers(&server, &request, body).await {
        assert!(answer["error"].is_object(), "{answer}");
    }
    assert_eq!(fixture::writes(&ctx), 0);
}

#[tokio::test]
async fn arguments_that_are_no_object_are_an_error_of_the_request() {
    let request = call(1, "write", json!("?"));
    for arguments in ["[]", "7", "null", r#""{}""#] {
        for answer in both_answers(&server(), &request, fill(&request, arguments)).await {
            assert_eq!(answer["error"]["code"], -32602, "{arguments}: {answer}");
        }
    }
}

#[tokio::test]
async fn the_limit_on_arguments_is_that_of_a_direct_call() {
    let arguments = values("1000000", 30 << 17, "1");
    let ctx = ToolContext::new();
    let direct = with_tally().call("tally", &arguments, &ctx).await;
    assert!(direct.text().contains("the limit of 16777216 bytes"));
    let request = call(1, "tally", json!("?"));
    let body = fill(&request, &arguments);
    for answer in both_answers(&Server::new(with_tally()), &request, body).await {
        assert_eq!(text(&answer), direct.text());
    }
}

#[tokio::test]
async fn the_rest_of_a_request_has_a_limit_on_its_values() {
    let with_meta = |mut request: Value, padding: Value| {
        request["params"]["_meta"]["padding"] = padding;
        request
    };
    let write = || call(1, "write", json!({}));
    let many = || json!(vec![[0]; 30_000]);
    for request in [
        with_meta(write(), many()),
        with_meta(request(1, "tools/list", json!({})), many()),
        request(1, "tools/list", json!({"arguments": {"values": many()}})),
        call(1, "write", many()),
    ] {
        for answer in both_answers(&server(), &request, request.to_string()).await {
            assert_eq!(answer["id"], 1);
            assert_eq!(answer["error"]["code"], -32600);
            assert!(
                answer.to_string().contains("may have 50000 values"),
                "{answer}"
            );
        }
    }
    // Text is one value, whatever it looks like.
    for padding in [json!(vec![0; 40_000]), many().to_string().into()] {
        let request = with_meta(write(), padding);
        for answer in both_answers(&server(), &request, request.to_string()).await {
            assert_eq!(answer["result"]["isError"], false, "{answer}");
        }
    }
}

#[tokio::test(flavor = "current_thread")]
async fn a_small_call_is_answered_while_large_arguments_are_prepared() {
    // A filter is asked as the call finds its tool, just before the arguments are read.
    let arrival = Arc::new(Notify::new());
    let signal = arrival.clone();
    let registry = with_tally().filter(&Filter::from_fn(move |_| {
        signal.notify_waiters();
        true
    }));
    let hosted = Hosted::new(&Server::new(registry)).await;
    let request = call(1, "tally", json!("?"));
    for (last, words) in [("1", "500000"), ("-1", "must be at least 0")] {
        let body = fill(&request, &values(r#""1""#, 500_000, last));
        let mut large = std::pin::pin!(over_http(&hosted.url, &request, body));
        let small = async {
            arrival.notified().await;
            ask(&hosted.url, &call(2, "echo", json!({"text": "small"}))).await
        };
        tokio::select! {
            biased;
            answer = small => assert_eq!(text(&answer), "small"),
            answer = &mut large => panic!("this came first: {answer}"),
        }
        assert!(text(&large.await).contains(words));
    }
}

#[tokio::test]
async fn preparing_large_arguments_counts_towards_the_time_out() {
    let mut registry = Registry::new();
    let hasty = tally_tool().with_timeout(Duration::from_millis(1));
    registry.register(hasty).unwrap();
    let request = call(1, "tally", json!("?"));
    let body = fill(&request, &values(r#""1""#, 500_000, "1"));
    for answer in both_answers(&Server::new(registry), &request, body).await {
        assert!(
            text(&answer).contains("after 1 ms, and did not run"),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_header_must_agree_with_the_parameter_that_it_mirrors() {
    let hosted = Hosted::new(&server()).await;
    let padding = "x".repeat(100_000);
    for arguments in [
        json!({"region": "north"}),
        json!({"padding": padding, "nested": {"region": "south"}, "region": "north"}),
    ] {
        let request = || post(&hosted.url, &call(1, "routed", arguments.clone()));
        for refused in [request(), request().header("mcp-param-region", "south")] {
            let response = refused.send().await.unwrap();
            assert_eq!(response.status(), 400);
            let answer: Value = response.json().await.unwrap();
            assert_eq!(answer["error"]["code"], -32020, "{answer}");
        }
        let agreeing = request().header("mcp-param-region", "north").send().await;
        let answer = agreeing.unwrap().json().await.unwrap();
        assert_eq!(text(&answer), arguments.to_string());
    }

    // A mounted tool sends the header.
    let mut mounted = Registry::new();
    mounted.mount("", Remote::http(&hosted.url)).await.unwrap();
    let arguments = r#"{"region":"north"}"#;
    let ctx = ToolContext::new();
    assert_eq!(
        mounted.call("routed", arguments, &ctx).await.text(),
        arguments
    );
}
