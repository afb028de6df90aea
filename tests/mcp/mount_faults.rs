//! Mounting a server that dies, stalls, floods or talks nonsense.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use toolwright::mcp::{ErrorKind, Remote};
use toolwright::{Registry, ToolContext, ToolResult};

use crate::process::program;

fn faulty(fault: &str) -> Remote {
    Remote::command(program(&format!("faulty {fault}")))
}

async fn mounted(remote: Remote) -> Registry {
    let mut registry = Registry::new();
    registry.mount("", remote).await.unwrap();
    registry
}

async fn call(registry: &Registry, name: &str, arguments: Value) -> ToolResult {
    registry.call(name, arguments, &ToolContext::new()).await
}

async fn assert_fails(remote: Remote, kind: ErrorKind, words: &str) {
    let error = remote.connect("").await.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[tokio::test]
async fn a_server_that_cannot_be_listed_says_why() {
    let missing = Remote::command(Command::new("./no-such-server"));
    assert_fails(
        missing,
        ErrorKind::Connection,
        "`./no-such-server`: it cannot be started",
    )
    .await;
    assert_fails(faulty("dead"), ErrorKind::Connection, ": 7)").await;
    let silent = faulty("silent").with_connect_timeout(Duration::from_millis(200));
    assert_fails(silent, ErrorKind::Timeout, "within 200 ms").await;
    assert_fails(faulty("endless-list"), ErrorKind::Protocol, "1000 pages").await;
    assert_fails(faulty("no-list"), ErrorKind::Protocol, "no array of tools").await;
}

#[tokio::test]
async fn wrong_settings_are_named() {
    assert_fails(
        Remote::http("localhost:1/mcp"),
        ErrorKind::Settings,
        "http://",
    )
    .await;
    assert_fails(
        faulty("none").with_token("t"),
        ErrorKind::Settings,
        "Command::env",
    )
    .await;
    let (url, _server) = canned(String::new(), false).await;
    let forged = Remote::http(url).with_header("x-key", "a\r\nx-other: b");
    assert_fails(forged, ErrorKind::Settings, "x-key").await;
    for prefix in ["a.", "1st_", &"p".repeat(49)] {
        assert_eq!(
            faulty("none").connect(prefix).await.unwrap_err().kind(),
            ErrorKind::Settings
        );
    }
}

#[tokio::test]
async fn a_server_that_dies_of_the_newer_greeting_gets_the_older_one() {
    assert_eq!(
        faulty("touchy").connect("").await.unwrap().revision(),
        "2025-06-18"
    );
}

#[tokio::test]
async fn legal_names_are_respelt_and_others_are_refused_by_name() {
    assert_fails(
        faulty("names"),
        ErrorKind::Tools,
        r#""two words" (a name has 1 to 128"#,
    )
    .await;

    let mut registry = Registry::new();
    let lenient = faulty("names").with_unusable_tools_skipped();
    let mount = registry.mount("p_", lenient).await.unwrap();
    let mut skipped: Vec<_> = mount.skipped().iter().map(|tool| tool.name()).collect();
    skipped.sort_unstable();
    assert_eq!(skipped, ["", "", "a.b", "schemaless", "twice", "two words"]);

    let mut reached = Vec::new();
    for name in registry.names() {
        reached.push(
            call(&registry, &name, json!({}))
                .await
                .text()
                .replace(&"n".repeat(100), "..."),
        );
    }
    reached.sort_unstable();
    assert_eq!(
        reached,
        ["...a", "...b", "a_b", "twice", "x/y.z"].map(|name| format!("{name} got {{}}"))
    );
    assert!(registry.get("p_x_y_z").is_some());
}

#[tokio::test]
async fn a_schema_that_cannot_be_enforced_is_left_to_the_server_and_marked() {
    let registry = mounted(faulty("none")).await;
    let tool = registry.get("unenforced").unwrap();
    assert!(tool.unenforced_reason().unwrap().contains("other.json"));
    assert_eq!(tool.input_schema()["properties"]["x"]["$ref"], "other.json");
    assert_eq!(registry.get("reply").unwrap().unenforced_reason(), None);
    let result = call(&registry, "unenforced", json!({"x": [1]})).await;
    assert_eq!(result.text(), r#"unenforced got {"x":[1]}"#);
}

#[tokio::test]
async fn an_empty_cursor_is_followed_once() {
    assert_eq!(
        mounted(faulty("empty-cursor")).await.names(),
        ["first", "second"]
    );
    assert_eq!(
        mounted(faulty("empty-cursor-again")).await.names(),
        ["first"]
    );
    assert_eq!(
        mounted(faulty("empty-cursor-last")).await.names(),
        ["first", "second"]
    );
}

#[tokio::test]
async fn a_sloppy_schema_is_enforced_and_passed_on_in_the_current_draft() {
    let registry = mounted(faulty("sloppy")).await;
    registry.check().unwrap();
    assert!(
        call(&registry, "sloppy", json!({"count": 0}))
            .await
            .is_error()
    );
    let result = call(&registry, "sloppy", json!({"count": 1, "note": null})).await;
    assert_eq!(result.text(), r#"sloppy got {"count":1,"note":null}"#);
    let expected = json!({
        "type": "object",
        "properties": {
            "count": {"type": "integer", "exclusiveMinimum": 0},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        },
        "required": ["count"],
    });
    let listed = registry.definitions(toolwright::Provider::Mcp).unwrap();
    assert_eq!(listed[0]["inputSchema"], expected);
    assert_eq!(listed[0]["outputSchema"], expected);
}

#[tokio::test]
async fn odd_results_lose_nothing_or_say_what_is_wrong() {
    let registry = mounted(faulty("none")).await;
    let words = |text: &str| json!({"type": "text", "text": text});
    let link = json!({"type": "resource_link", "name": "log", "uri": "file:///log"});
    let cases = [
        (json!({"content": []}), false, ""),
        (json!({"structuredContent": {"a": 1}}), false, r#"{"a":1}"#),
        (
            json!({"content": [words("{ \"a\": 1 }")], "structuredContent": {"a": 1}}),
            false,
            r#"{"a":1}"#,
        ),
        (
            json!({"content": [words("one")], "structuredContent": {"a": 1}}),
            false,
            "{\"a\":1}\none",
        ),
        (
            json!({"content": [words("one")], "structuredContent": null}),
            false,
            "one",
        ),
        (
            json!({"content": [words("null")], "structuredContent": null}),
            false,
            "null",
        ),
        (
            json!({"content": [link, {"type": "video"}]}),
            false,
            "[log](file:///log)\n[video content, not shown]",
        ),
        (
            json!({"content": [{"type": "image", "mimeType": "image/png", "data": "?"}]}),
            false,
            "[an image whose data is not valid Base64]",
        ),
        (
            json!({"structuredContent": {"code": 4}, "isError": true}),
            true,
            r#"{"code":4}"#,
        ),
        (
            json!({"content": [], "isError": true}),
            true,
            "gave no reason",
        ),
        (
            json!({"content": [words("one"), words("two")], "structuredContent": {"a": ["one"]}}),
            false,
            "{\"a\":[\"one\"]}\ntwo",
        ),
        (
            json!({"content": [words("[ 1 ]")], "structuredContent": {"a": [1]}}),
            false,
            r#"{"a":[1]}"#,
        ),
        (
            json!({
                "content": [{"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}],
                "structuredContent": {"sound": "AAAA", "seconds": 1},
            }),
            false,
            "{\"sound\":\"[attached]\",\"seconds\":1}\n[audio/wav content, not shown]",
        ),
        (
            json!({
                "content": [{"type": "resource", "resource": {"uri": "a:b", "text": "ok"}}],
                "structuredContent": {"status": "ok"},
            }),
            false,
            "{\"status\":\"ok\"}\nok",
        ),
        (json!({"content": "text"}), true, "not a list of blocks"),
        (json!([1]), true, "not a tool's result"),
        (
            json!({"resultType": "input_required", "requestState": "s"}),
            true,
            "wants more input",
        ),
    ];
    for (sent, is_error, expected) in cases {
        let result = call(&registry, "reply", json!({"result": sent})).await;
        let fits = if is_error {
            result.text().contains(expected)
        } else {
            result.text() == expected
        };
        assert!(
            fits && result.is_error() == is_error,
            "{sent} gave {result:?}"
        );
    }
    for (rest, expected) in [
        (
            r#""error": {"code": -32000, "message": "quota"}"#,
            "error -32000: quota",
        ),
        (
            r#""result": {"content": [NaN]}"#,
            "the answer cannot be read",
        ),
    ] {
        let result = call(&registry, "raw", json!({"rest": rest})).await;
        assert!(
            result.is_error() && result.text().contains(expected),
            "{result:?}"
        );
    }
}

#[tokio::test]
async fn a_flood_ends_the_call_and_the_next_one_works() {
    let registry = mounted(faulty("none")).await;
    assert_eq!(call(&registry, "chatter", json!({})).await.text(), "done");
    for (name, expected) in [
        ("endless_line", "a message of more than 67108864 bytes"),
        ("noise", "100000 lines in a row that are not MCP"),
    ] {
        let flooded = call(&registry, name, json!({})).await;
        assert!(flooded.text().contains(expected), "{flooded:?}");
        assert!(!call(&registry, "pid", json!({})).await.is_error());
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_stalled_server_times_out_and_ends_with_its_tools() {
    let mut registry = mounted(faulty("none").with_call_timeout(Duration::from_millis(200))).await;
    let long_timeout = registry
        .get("pid")
        .unwrap()
        .clone()
        .with_timeout(Duration::ZERO);
    registry
        .register(long_timeout.with_name("long_timeout_pid").unwrap())
        .unwrap();
    let pid: u32 = call(&registry, "long_timeout_pid", json!({}))
        .await
        .text()
        .parse()
        .unwrap();
    let stalled = call(&registry, "stall", json!({})).await;
    assert!(
        stalled.text().contains("timed out after 200 ms"),
        "{stalled:?}"
    );

    let is_running = || crate::process::signal("-0", &pid.to_string());
    assert!(is_running());
    drop(registry);
    let gone = async {
        while is_running() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), gone)
        .await
        .unwrap();
}

/// An HTTP server that gives every request the same start of a response, and perhaps no end.
async fn canned(head: String, floods: bool) -> (String, tokio::task::JoinSet<()>) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    let mut task = tokio::task::JoinSet::new();
    task.spawn(async move {
        while let Ok((mut stream, _)) = socket.accept().await {
            let _ = stream.read(&mut [0; 8192]).await;
            let _ = stream.write_all(head.as_bytes()).await;
            while floods && stream.write_all(&[b'x'; 1 << 16]).await.is_ok() {}
        }
    });
    (url, task)
}

#[tokio::test]
async fn a_url_that_is_not_an_mcp_server_says_what_it_is() {
    let (elsewhere, _other) = canned(String::new(), false).await;
    let moved = format!("307 Moved\r\nlocation: {elsewhere}");
    for (head, floods, kind, words) in [
        ("404 Not Found", false, ErrorKind::Protocol, "404"),
        ("503 Busy", false, ErrorKind::Protocol, "503"),
        ("403 Forbidden", false, ErrorKind::Unauthorized, "403"),
        (
            "200 OK\r\ncontent-type: text/html",
            false,
            ErrorKind::Protocol,
            "text/html",
        ),
        (
            "200 OK\r\ncontent-type: application/json",
            true,
            ErrorKind::Protocol,
            "67108864 bytes",
        ),
        (&moved, false, ErrorKind::Connection, "another origin"),
    ] {
        let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
        let (url, _server) = canned(head, floods).await;
        assert_fails(Remote::http(url), kind, words).await;
    }
}
