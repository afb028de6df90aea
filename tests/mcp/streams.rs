//! What a server says on the wire, in stdio's framing.

use serde_json::{Value, json};
use toolwright::mcp::{ErrorKind, Server};
use toolwright::{Limits, Registry, tool};

use crate::fixture::{self, server};
use crate::wire::{PREVIOUS, Pipe, call, names, request, text, watched};

fn entry<'a>(listing: &'a Value, name: &str) -> &'a Value {
    let tools = listing["result"]["tools"].as_array().unwrap();
    tools.iter().find(|tool| tool["name"] == name).unwrap()
}

#[tokio::test]
async fn the_list_is_sorted_and_has_annotations_and_output_schemas() {
    let listing = Pipe::to(&server())
        .ask(&request(1, "tools/list", json!({})))
        .await;
    assert_eq!(names(&listing), fixture::registry().names());
    let add = entry(&listing, "add");
    assert_eq!(add["title"], "Addition");
    assert_eq!(add["inputSchema"], *fixture::add_tool().input_schema());
    assert_eq!(add["outputSchema"]["required"], json!(["sum"]));
    assert_eq!(
        add["annotations"],
        json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true})
    );
    assert_eq!(
        entry(&listing, "write")["annotations"]["destructiveHint"],
        true
    );
    assert_eq!(entry(&listing, "count")["outputSchema"]["type"], "array");
    assert!(
        !listing.to_string().contains("math"),
        "tags stay with the host"
    );
}

#[tokio::test]
async fn older_revisions_get_only_what_they_allow() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", PREVIOUS] {
        let mut pipe = Pipe::to(&server());
        let handshake = &pipe.initialize(revision).await["result"];
        assert_eq!(handshake["protocolVersion"], revision);
        assert_eq!(
            handshake["serverInfo"],
            json!({"name": "fixture", "version": "1.2.3"})
        );

        let listing = pipe.ask_in_session("tools/list", json!({})).await;
        assert_eq!(entry(&listing, "count").get("outputSchema"), None);
        assert_eq!(
            entry(&listing, "json_schema_2020_12_tool")["inputSchema"].get("allOf"),
            None
        );
        let params = json!({"name": "count", "arguments": {"to": 2}});
        assert_eq!(
            pipe.ask_in_session("tools/call", params).await["result"],
            json!({"content": [{"type": "text", "text": "[0,1]"}], "isError": false})
        );
    }
}

#[tokio::test]
async fn arguments_are_repaired_or_explained_in_a_result() {
    let mut pipe = Pipe::to(&server());
    let repaired = pipe.ask(&call(1, "add", json!({"a": "2", "b": 3}))).await;
    assert_eq!(repaired["result"]["structuredContent"], json!({"sum": 5}));
    assert_eq!(text(&repaired), r#"{"sum":5}"#);

    let refused = pipe.ask(&call(2, "add", json!({"b": 101}))).await;
    assert_eq!(refused["result"]["isError"], true);
    assert!(
        text(&refused).contains("b: must be at most 100"),
        "{refused}"
    );
    assert!(text(&refused).contains("a: required"), "{refused}");

    let unknown = pipe.ask(&call(3, "ad", json!({}))).await;
    assert_eq!(unknown["error"]["code"], -32602);
    assert!(
        unknown.to_string().contains("Did you mean 'add'"),
        "{unknown}"
    );
}

#[tokio::test]
async fn a_panic_is_a_result_without_its_message() {
    let mut pipe = Pipe::to(&server());
    let panicked = pipe.ask(&call(1, "explode", json!({}))).await;
    assert_eq!(panicked["result"]["isError"], true);
    assert!(!panicked.to_string().contains("secret"));
    assert_eq!(text(&pipe.ask(&call(2, "write", json!({}))).await), "1");
}

#[tokio::test]
async fn json_that_was_cut_is_not_passed_off_as_structured() {
    let registry = fixture::registry().with_limits(Limits::new().result_bytes(4));
    let cut = Pipe::to(&Server::new(registry))
        .ask(&call(1, "add", json!({"a": 1, "b": 1})))
        .await;
    assert_eq!(cut["result"]["isError"], true);
    assert!(text(&cut).contains("bytes cut"), "{cut}");
}

#[tokio::test]
async fn progress_rises_comes_before_the_result_and_only_when_asked_for() {
    let mut pipe = Pipe::to(&server());
    pipe.send(&watched(call(1, "count", json!({"to": 3}))))
        .await;
    for done in [0.0, 1.0, 2.0] {
        assert_eq!(
            pipe.receive().await["params"],
            json!({"progressToken": "watch", "progress": done, "total": 3.0, "message": "counting"})
        );
    }
    assert_eq!(pipe.receive().await["id"], 1);
    assert_eq!(pipe.ask(&call(2, "count", json!({"to": 3}))).await["id"], 2);
}

#[tokio::test]
async fn a_flood_of_progress_keeps_the_newest_reports() {
    let mut pipe = Pipe::to(&server());
    let mut message = pipe
        .ask(&watched(call(1, "count", json!({"to": 50_000}))))
        .await;
    let mut reports = Vec::new();
    while let Some(done) = message["params"]["progress"].as_f64() {
        reports.push(done);
        message = pipe.receive().await;
    }
    assert!(reports.len() <= 256, "{}", reports.len());
    assert_eq!(reports.last(), Some(&49_999.0));
}

#[tokio::test]
async fn a_cancelled_call_stops_and_is_not_answered() {
    let mut pipe = Pipe::to(&server());
    pipe.ask(&watched(call(1, "hang", json!({})))).await;
    for id in [99, 1] {
        let params = json!({"requestId": id});
        pipe.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        )
        .await;
    }
    let seen = pipe
        .ask(&call(2, "await_cancellations", json!({"count": 1})))
        .await;
    assert_eq!(text(&seen), "seen");
    pipe.close();
    assert_eq!(pipe.line().await, None);
}

#[tokio::test]
async fn every_faulty_line_is_answered_and_the_next_request_works() {
    let registry = fixture::registry().with_limits(Limits::new().argument_bytes(1000));
    let mut pipe = Pipe::to(&Server::new(registry));
    let with_text = |json: &str| {
        call(7, "echo", json!({"text": "?"}))
            .to_string()
            .replace(r#""?""#, json)
    };
    let cases = [
        ("not json".to_owned(), Value::Null, -32700),
        ("[1, 2]".to_owned(), Value::Null, -32600),
        (
            r#"{"id": 7, "method": "tools/list", "params": {"#.to_owned(),
            json!(7),
            -32700,
        ),
        (with_text("[1, }"), json!(7), -32700),
        (
            with_text(&format!("{:?}", "x".repeat(2 << 20))),
            json!(7),
            -32600,
        ),
    ];
    for (line, id, code) in cases {
        pipe.write(line + "\n").await;
        let answer = pipe.receive().await;
        assert_eq!(
            (&answer["id"], &answer["error"]["code"]),
            (&id, &json!(code)),
            "{answer}"
        );
        assert_eq!(
            text(&pipe.ask(&call(8, "echo", json!({"text": "ok"}))).await),
            "ok"
        );
    }
    // In a sound request, the model is told what is wrong with its arguments.
    for (json, fault) in [
        (format!("{:?}", "x".repeat(2000)), "limit of 1000 bytes"),
        ("[".repeat(400) + &"]".repeat(400), "limit of 64 levels"),
        (r#""\ud800""#.to_owned(), "not valid JSON"),
    ] {
        pipe.write(with_text(&json) + "\n").await;
        let answer = pipe.receive().await;
        assert_eq!(answer["result"]["isError"], true);
        assert!(text(&answer).contains(fault), "{answer}");
    }
}

#[tokio::test]
async fn a_bom_crlf_blank_lines_and_a_missing_last_newline_are_read() {
    let mut pipe = Pipe::to(&server());
    let [first, last] = [1, 2].map(|id| call(id, "echo", json!({"text": "a\nb", "after_ms": 20})));
    pipe.write(format!("\u{feff}{first}\r\n\r\n{last}")).await;
    pipe.close();
    for _ in [first, last] {
        assert_eq!(text(&pipe.receive().await), "a\nb");
    }
    assert_eq!(pipe.line().await, None);
}

#[tokio::test]
async fn a_registry_with_an_unsound_tool_is_not_served() {
    /// Has a default outside its own range.
    #[tool(register = false)]
    async fn unsound(#[arg(default = 2 + 2, max = 3)] n: u8) -> u8 {
        n
    }
    let mut registry = Registry::new();
    registry.register(unsound_tool()).unwrap();

    let running = server();
    assert_eq!(
        running.set_registry(registry.clone()).unwrap_err().kind(),
        ErrorKind::Tools
    );
    assert_eq!(
        text(&Pipe::to(&running).ask(&call(1, "write", json!({}))).await),
        "1"
    );
    let refused = Server::new(registry)
        .serve_streams(&b""[..], Vec::new())
        .await;
    assert!(refused.unwrap_err().to_string().contains("unsound"));
}
