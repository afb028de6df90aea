//! The official Python SDK, as our client and as our server.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use toolwright::mcp::Remote;
use toolwright::{Block, ErrorKind, Registry, ToolContext};

use crate::fixture::{Hosted, PNG, guarded, impatient, listening, server};
use crate::process::program;
use crate::wire::{CURRENT, PREVIOUS};

pub(crate) fn python(script: &str) -> Command {
    let python = std::env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON");
    let mut command = Command::new(python);
    command.arg("-B").arg(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("mcp")
            .join(script),
    );
    command
}

async fn run_client(revision: &str, target: Value) {
    let mut client = tokio::process::Command::from(python("sdk_client.py"));
    let output = client
        .args([revision, &target.to_string()])
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{revision}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// How an official client starts the fixture.
pub(crate) fn on_stdio() -> Value {
    let server = program("library");
    let arguments: Vec<_> = server
        .get_args()
        .map(|argument| argument.to_str())
        .collect();
    let variables: serde_json::Map<_, _> = server
        .get_envs()
        .filter_map(|(name, value)| Some((name.to_str()?.to_owned(), value?.to_str()?.into())))
        .collect();
    json!({"command": server.get_program().to_str(), "args": arguments, "env": variables})
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn the_sdk_client_uses_our_server_on_stdio() {
    for revision in [CURRENT, PREVIOUS] {
        run_client(revision, on_stdio()).await;
    }
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn the_sdk_client_uses_our_server_on_http() {
    for revision in [CURRENT, PREVIOUS] {
        let hosted = Hosted::at(&server(), guarded("secret")).await;
        run_client(revision, json!({"url": hosted.url, "token": "secret"})).await;
    }
}

async fn use_sdk_server(remote: Remote, revision: &str) {
    let mut registry = Registry::new();
    let ctx = ToolContext::new();
    let mut mount = registry.mount("py_", remote).await.unwrap();
    assert_eq!(mount.revision(), revision);
    registry.check().unwrap();
    let call = async |name, arguments| registry.call(name, arguments, &ctx).await;

    let sum = call("py_add", json!({"a": "2", "b": 3})).await;
    assert_eq!((sum.text(), sum.is_tainted()), ("5", true));
    assert!(!registry.get("py_add").unwrap().is_read_only());
    let refused = call("py_add", json!({"a": 2, "b": 101})).await;
    assert_eq!(refused.error().unwrap().kind(), ErrorKind::InvalidArguments);

    assert_eq!(
        call("py_text_shout", json!({"text": "é\n"})).await.text(),
        "É\n"
    );
    let points = call(
        "py_mirror",
        json!({"points": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}),
    )
    .await;
    assert_eq!(points.text(), r#"[{"x":2,"y":1},{"x":4,"y":3}]"#);
    let picture = call("py_picture", json!({})).await.into_result().unwrap();
    assert!(matches!(picture.blocks().next(), Some(Block::Image(image)) if image.bytes() == PNG));
    let failed = call("py_fail", json!({})).await;
    assert!(
        failed.is_error() && failed.text().contains("out of stock"),
        "{failed:?}"
    );

    let (watching, heard) = listening();
    assert!(
        !registry
            .call("py_count", r#"{"to": 3}"#, &watching)
            .await
            .is_error()
    );
    assert!(
        heard
            .lock()
            .unwrap()
            .iter()
            .map(|report| report.done())
            .eq([0.0, 1.0, 2.0])
    );
    let cancelled = registry.call("py_hang", "{}", &impatient()).await;
    assert_eq!(cancelled.error().unwrap().kind(), ErrorKind::Cancelled);
    assert_eq!(
        call("py_await_cancellation", json!({})).await.text(),
        "seen"
    );

    tokio::join!(mount.changed(), call("py_grow", json!({})))
        .0
        .unwrap();
    assert!(mount.tools().iter().any(|tool| tool.name() == "py_added"));
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn we_mount_an_sdk_server_on_stdio() {
    use_sdk_server(Remote::command(python("sdk_server.py")), CURRENT).await;
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn we_mount_an_sdk_server_on_http() {
    for revision in [CURRENT, PREVIOUS] {
        let mut command = tokio::process::Command::from(python("sdk_server.py"));
        command
            .arg(revision)
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = lines.next_line().await.unwrap().unwrap();
        use_sdk_server(Remote::http(url), revision).await;
    }
}

/// `server/discover` is abandoned after 10 seconds.
#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn we_mount_an_sdk_server_that_is_slow_to_start() {
    let mut slow = python("sdk_server.py");
    slow.env("START_DELAY_SECONDS", "10");
    let mount = Remote::command(slow).connect("py_").await.unwrap();
    assert_eq!(mount.revision(), CURRENT);
}
