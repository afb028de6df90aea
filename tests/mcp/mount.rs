//! Mounting a sound server, as a child process and over HTTP.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::mcp::{self, Endpoint, Remote, Server};
use toolwright::{Block, ErrorKind, Registry, ToolContext};

use crate::fixture::{self, Hosted, guarded, impatient, listening, server};
use crate::process::program;
use crate::wire::{CURRENT, Pipe, call, request};

/// Runs `test` with the fixture as a child process, and again over HTTP.
async fn on_both_transports(test: impl AsyncFn(Remote)) {
    test(Remote::command(program("library"))).await;
    test(Remote::http(&Hosted::new(&server()).await.url)).await;
}

async fn mounted(remote: Remote) -> Registry {
    let mut registry = Registry::new();
    registry.mount("far_", remote).await.unwrap();
    registry
}

#[tokio::test]
async fn tools_are_prefixed_validated_and_tainted() {
    on_both_transports(async |remote| {
        let mut registry = Registry::new();
        let ctx = ToolContext::new();
        let mount = registry.mount("far_", remote).await.unwrap();
        assert_eq!(mount.revision(), CURRENT);
        assert_eq!(mount.instructions(), Some("Add before you count."));
        drop(mount);
        let expected = fixture::registry()
            .names()
            .into_iter()
            .map(|name| format!("far_{name}"));
        assert_eq!(registry.names(), expected.collect::<Vec<_>>());

        let sum = registry
            .call("far_add", r#"{"a": "2", "b": 3}"#, &ctx)
            .await;
        assert!(
            sum.output()
                .unwrap()
                .blocks()
                .eq([Block::Json(r#"{"sum":5}"#)])
        );
        assert_eq!(sum.repairs().len(), 1);
        assert!(sum.is_tainted() && ctx.is_tainted());

        let refused = registry
            .call("far_add", r#"{"a": 2, "b": 101}"#, &ctx)
            .await;
        assert_eq!(refused.error().unwrap().kind(), ErrorKind::InvalidArguments);
        let failed = registry.call("far_test_error_handling", "{}", &ctx).await;
        assert_eq!(
            failed.error().unwrap().text(),
            r#"{"error":"out of stock","sku":"A-17"}"#
        );
        let routed = registry
            .call("far_routed", r#"{"region": "süd"}"#, &ctx)
            .await;
        assert_eq!(routed.text(), r#"{"region":"süd"}"#);
    })
    .await;
}

#[tokio::test]
async fn annotations_count_only_when_trusted() {
    let hosted = Hosted::new(&server()).await;
    let flags = |registry: Registry| {
        let add = registry.get("far_add").unwrap();
        [
            add.is_read_only(),
            add.is_idempotent(),
            add.is_destructive(),
            add.taints(),
        ]
    };
    assert_eq!(
        flags(mounted(Remote::http(&hosted.url)).await),
        [false, false, true, true]
    );
    let trusted = Remote::http(&hosted.url).with_trusted_annotations();
    assert_eq!(flags(mounted(trusted).await), [true, true, false, true]);
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_calls_each_get_their_own_progress_in_order() {
    on_both_transports(async |remote| {
        let registry = mounted(remote).await;
        let mut calls = tokio::task::JoinSet::new();
        for to in 1..=32 {
            let registry = registry.clone();
            calls.spawn(async move {
                let (ctx, heard) = listening();
                assert!(
                    !registry
                        .call("far_count", json!({"to": to}), &ctx)
                        .await
                        .is_error()
                );
                let heard = heard.lock().unwrap();
                assert!(
                    heard
                        .iter()
                        .map(|report| report.done())
                        .eq((0..to).map(f64::from))
                );
                assert!(heard.iter().all(|report| report.total() == Some(to.into())));
                assert_eq!(heard[0].message(), Some("counting"));
            });
        }
        calls.join_all().await;
    })
    .await;
}

#[tokio::test]
async fn a_cancellation_or_a_time_out_stops_the_tool_on_its_server() {
    on_both_transports(async |remote| {
        let mut registry = mounted(remote).await;
        let hasty = registry
            .get("far_hang")
            .unwrap()
            .clone()
            .with_name("hasty")
            .unwrap();
        registry
            .register(hasty.with_timeout(Duration::from_secs(1)))
            .unwrap();
        let ctx = ToolContext::new();

        let cancelled = registry.call("far_hang", "{}", &impatient()).await;
        assert_eq!(cancelled.error().unwrap().kind(), ErrorKind::Cancelled);
        let late = registry.call("hasty", "{}", &ctx).await;
        assert_eq!(late.error().unwrap().kind(), ErrorKind::Timeout);
        let seen = registry
            .call("far_await_cancellations", r#"{"count": 2}"#, &ctx)
            .await;
        assert_eq!(seen.text(), "seen");
    })
    .await;
}

#[tokio::test]
async fn a_change_of_the_list_is_heard() {
    on_both_transports(async |remote| {
        let mut registry = Registry::new();
        let mut mount = registry.mount("", remote).await.unwrap();
        let trigger = async {
            tokio::time::sleep(Duration::from_millis(200)).await;
            registry
                .call("test_trigger_tool_change", "{}", &ToolContext::new())
                .await
        };
        tokio::join!(mount.changed(), trigger).0.unwrap();
        assert!(mount.tools().iter().any(|tool| tool.name() == "added"));
        assert!(registry.get("added").is_none());
    })
    .await;
}

#[tokio::test]
async fn a_gateway_passes_on_schemas_and_every_kind_of_content() {
    let origin = server();
    let hosted = Hosted::new(&origin).await;
    let mut registry = Registry::new();
    let remote = Remote::http(&hosted.url).with_trusted_annotations();
    registry.mount("", remote).await.unwrap();
    let mut direct = Pipe::to(&origin);
    let mut through = Pipe::to(&Server::new(registry));
    for message in [
        call(1, "add", json!({"a": 1, "b": 2})),
        call(2, "count", json!({"to": 2})),
        call(3, "test_audio_content", json!({})),
        call(4, "test_multiple_content_types", json!({})),
        call(5, "test_error_handling", json!({})),
    ] {
        assert_eq!(through.ask(&message).await, direct.ask(&message).await);
    }
    let list = request(6, "tools/list", json!({}));
    let mut copy = through.ask(&list).await;
    let original = direct.ask(&list).await;
    let annotations = copy["result"]["tools"][0]["annotations"]
        .as_object_mut()
        .unwrap();
    assert_eq!(annotations.remove("openWorldHint"), Some(true.into()));
    assert_eq!(copy["result"]["tools"][0], original["result"]["tools"][0]);
}

#[tokio::test]
async fn a_clash_leaves_the_registry_as_it_was() {
    let hosted = Hosted::new(&server()).await;
    let mut registry = Registry::new();
    registry
        .register(fixture::write_tool().with_overridable(true))
        .unwrap();
    let error = registry
        .mount("", Remote::http(&hosted.url))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), mcp::ErrorKind::Tools);
    assert!(
        error.to_string().contains("'write'; choose another prefix"),
        "{error}"
    );
    assert_eq!(registry.names(), ["write"]);
}

#[tokio::test]
async fn a_token_is_sent_and_never_shown() {
    let hosted = Hosted::at(&server(), guarded("hunter2")).await;
    let url = format!("{}?key=hunter3", hosted.url);
    for remote in [Remote::http(&url), Remote::http(&url).with_token("hunter1")] {
        let shown = format!("{remote:?}");
        let error = remote.connect("").await.unwrap_err();
        assert_eq!(error.kind(), mcp::ErrorKind::Unauthorized, "{error}");
        assert!(!format!("{shown} {error:?}").contains("hunter"));
    }
    let registry = mounted(Remote::http(&url).with_token("hunter2")).await;
    hosted.stop().await;
    let failed = registry.call("far_write", "{}", &ToolContext::new()).await;
    assert!(
        failed.text().contains("The MCP server of this tool failed"),
        "{failed:?}"
    );
    assert!(!format!("{failed:?}").contains("hunter"));
}

#[tokio::test]
async fn a_child_that_dies_fails_the_call_and_is_started_again() {
    let registry = mounted(Remote::command(program("library"))).await;
    let ctx = ToolContext::new();
    assert_eq!(registry.call("far_write", "{}", &ctx).await.text(), "1");
    let died = registry.call("far_exit", "{}", &ctx).await;
    assert!(died.text().contains("its process ended (exit"), "{died:?}");
    assert!(died.text().contains(": 3)"), "{died:?}");
    assert_eq!(registry.call("far_write", "{}", &ctx).await.text(), "1");
}

#[tokio::test]
async fn an_http_server_that_goes_away_fails_the_call_and_may_come_back() {
    let hosted = Hosted::new(&server()).await;
    let registry = mounted(Remote::http(&hosted.url)).await;
    let port = hosted.port;
    let (started, mut start) = tokio::sync::mpsc::unbounded_channel();
    let ctx = ToolContext::new().with_progress(move |_| started.send(()).unwrap());
    let stop = async {
        start.recv().await;
        hosted.stop().await;
    };
    let (lost, ()) = tokio::join!(registry.call("far_hang", "{}", &ctx), stop);
    assert!(
        lost.text().contains("may have done some or all"),
        "{lost:?}"
    );

    let _again = Hosted::at(&server(), Endpoint::loopback(port)).await;
    assert_eq!(registry.call("far_write", "{}", &ctx).await.text(), "1");
}

#[tokio::test]
#[ignore = "needs the test data"]
async fn the_corpus_survives_serving_and_mounting() {
    let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA");
    let mut original = Registry::new();
    for file in std::path::Path::new(&data)
        .join("github-mcp-tools")
        .read_dir()
        .unwrap()
    {
        let path = file.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let entry: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            let name = format!(
                "{}_{}",
                entry["name"].as_str().unwrap(),
                original.names().len()
            );
            original
                .register(fixture::with_schema(&name, entry["inputSchema"].clone()))
                .unwrap();
        }
    }
    let hosted = Hosted::new(&Server::new(original.clone())).await;
    let copy = mounted(Remote::http(&hosted.url)).await;
    assert_eq!(copy.names().len(), 117);
    for (before, after) in original.tools().into_iter().zip(copy.tools()) {
        assert_eq!(after.unenforced_reason(), None);
        for key in ["properties", "required"] {
            assert_eq!(
                after.input_schema()[key],
                before.input_schema()[key],
                "{}",
                before.name()
            );
        }
    }
}
