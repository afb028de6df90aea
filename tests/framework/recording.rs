//! The recorder: what it writes, what it leaves out, and that no call waits for it.

#![allow(dead_code, unused_variables)]

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::recording::{Recorder, Replay};
use toolwright::{Filter, Limits, Output, Registry, ToolContext, tool};

use crate::{echo, registry};

/// Double a number.
#[tool(register = false, read_only)]
pub(crate) async fn double(#[arg(max = 100)] n: u32) -> u32 {
    n * 2
}

/// Wipe everything.
#[tool(register = false, needs_approval)]
fn wipe() {}

/// Draw.
#[tool(register = false)]
fn draw() -> Output {
    Output::text("a dot").with_image("image/png", [1, 2, 3])
}

/// Wait for ever.
#[tool(register = false)]
async fn wait(n: u8) {
    std::future::pending().await
}

#[derive(Deserialize, JsonSchema)]
struct Server {
    host: String,
    #[schemars(extend("writeOnly" = true))]
    key: String,
}

/// Log in.
#[tool(register = false, read_only)]
fn login(
    user: &str,
    #[arg(secret, alias = "pass", max_len = 100)] password: &str,
    #[arg(default)] servers: Vec<Server>,
) -> Value {
    let keys: Vec<_> = servers.iter().map(|server| &server.key).collect();
    json!({"user": user, "password": password, "keys": keys})
}

#[derive(Clone, Default)]
struct Disk {
    bytes: Arc<Mutex<Vec<u8>>>,
    is_full: Arc<AtomicBool>,
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut all = self.bytes.lock().unwrap();
        if !self.is_full.load(Ordering::SeqCst) {
            return all.write(bytes);
        }
        // The last free block takes the start of one line.
        if all.ends_with(b"}\n") {
            return all.write(&bytes[..20]);
        }
        Err(io::ErrorKind::StorageFull.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Disk {
    fn text(&self) -> String {
        String::from_utf8(self.bytes.lock().unwrap().clone()).unwrap()
    }
}

/// The lines of these calls, without the keys that vary.
async fn record(registry: Registry, ctx: &ToolContext, calls: &[(&str, &str)]) -> Vec<Value> {
    let disk = Disk::default();
    let recorder = Recorder::new(disk.clone()).unwrap();
    let registry = registry.with_hook(recorder.clone());
    for (name, arguments) in calls {
        let _ = registry.call(name, *arguments, ctx).await;
    }
    recorder.flush().unwrap();
    let entry = |line: &str| {
        let mut entry: Value = line.parse().unwrap();
        let keys = entry.as_object_mut().unwrap();
        assert_eq!(keys.shift_remove("version").unwrap(), 1);
        assert!(keys.shift_remove("time_ms").unwrap().as_u64().unwrap() > 1_700_000_000_000);
        assert!(keys.shift_remove("duration_ms").unwrap().as_f64().unwrap() >= 0.0);
        entry
    };
    disk.text().lines().map(entry).collect()
}

#[tokio::test]
async fn every_call_is_a_line_with_its_arguments_as_sent() {
    let tools = registry([double_tool(), wipe_tool(), draw_tool()]);
    let ctx = ToolContext::new()
        .with_user_id("u-1")
        .with_config("key", "not for the file");
    let calls = [
        ("double", "```json\n{\"n\": \"7\"}\n```"),
        ("double", r#"{"n": 101}"#),
        ("double", r#"{"n": "#),
        ("dubble", r#"{"n": 3.10}"#),
        ("wipe", "{}"),
        ("draw", "{}"),
    ];
    let lines = record(tools, &ctx, &calls).await;
    assert_eq!(
        lines[0],
        json!({
            "tool": "double", "user": "u-1", "arguments": calls[0].1, "result": "14",
            "repairs": [{"path": "arguments", "kind": "code_fence"}, {"path": "n", "kind": "to_number"}],
        })
    );
    assert_eq!(
        lines[1]["faults"],
        json!([{"path": "n", "message": "must be at most 100, got 101"}])
    );
    assert_eq!(
        lines[5]["images"],
        json!([{"media_type": "image/png", "bytes": 3}])
    );
    let column = |key: &str| Value::from_iter(lines.iter().map(|line| line[key].clone()));
    assert_eq!(
        column("arguments"),
        json!(calls.map(|(_, arguments)| arguments))
    );
    assert_eq!(
        column("error"),
        json!([
            null,
            "invalid_arguments",
            "invalid_arguments",
            "unknown_tool",
            "refused",
            null
        ])
    );
    assert!(!json!(lines).to_string().contains("not for the file"));
}

#[tokio::test]
async fn a_dropped_call_is_recorded_and_a_long_result_as_it_was_cut() {
    let disk = Disk::default();
    let recorder = Recorder::new(disk.clone()).unwrap();
    let tools =
        registry([wait_tool(), echo(json!({}))]).with_limits(Limits::new().result_bytes(100));
    let tools = tools.with_hook(recorder.clone());
    let ctx = ToolContext::new();
    let waiting = tools.call("wait", r#"{"n": "1"}"#, &ctx);
    assert!(
        tokio::time::timeout(std::time::Duration::from_millis(1), waiting)
            .await
            .is_err()
    );
    let long = tools
        .call("echo", json!({"text": "x".repeat(500)}), &ctx)
        .await;
    recorder.flush().unwrap();
    let lines: Vec<Value> = disk
        .text()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(
        [&lines[0]["arguments"], &lines[0]["error"]],
        [r#"{"n": "1"}"#, "cancelled"]
    );
    assert!(long.is_cut());
    assert_eq!(lines[1]["result"], long.text());
}

#[tokio::test]
async fn a_secret_is_left_out_however_it_is_sent() {
    let tools = || registry([login_tool(), double_tool()]);
    let ctx = ToolContext::new();
    let plain =
        r#"{"user": "ana", "password": "hunter2", "servers": [{"host": "h", "key": "hunter3"}]}"#;
    assert_eq!(
        record(tools(), &ctx, &[("login", plain)]).await[0],
        json!({
            "tool": "login",
            "arguments": r#"{"user":"ana","password":"[redacted]","servers":[{"host":"h","key":"[redacted]"}]}"#,
            "redacted": ["password", "servers[0].key"],
            "result": r#"{"user":"ana","password":"[redacted]","keys":["[redacted]"]}"#,
        })
    );

    let too_long = json!({"user": "ana", "password": "hunter2".repeat(20)}).to_string();
    let encoded = json!(plain).to_string();
    let fenced = format!("```json\n{plain}\n```");
    let wrapped = format!(r#"{{"name": "login", "arguments": {plain}}}"#);
    let calls = [
        ("login", r#"{"user": "ana", "pass": "hunter2"}"#),
        ("login", r#"{"user": "ana", "pasword": "hunter2"}"#),
        ("login", r#"{"user": "ana", "password": "hunter2"#),
        ("login", r#"{"user": "ana", "password": ["hunter2"]}"#),
        (
            "login",
            r#"{"user": "ana", "password": "hunter\u0032 \"x\""}"#,
        ),
        ("login", r#"{"user": "hunter2", "password": "hunter2"}"#),
        (
            "login",
            r#"{"user": "ana", "password": "a", "password": "hunter2"}"#,
        ),
        (
            "login",
            r#"{"user": "ana", "password": "x", "servers": {"host": "h", "key": "hunter2"}}"#,
        ),
        (
            "login",
            r#"{"user": "ana", "password": "x", "servers": "[{\"host\": \"h\", \"key\": \"hunter2\"}]"}"#,
        ),
        (
            "login",
            r#"{"user": {"name": "ana", "Password": "hunter2"}}"#,
        ),
        ("login", &too_long),
        ("login", &encoded),
        ("login", &fenced),
        ("login", &wrapped),
        ("logn", plain),
    ];
    let lines = record(tools(), &ctx, &calls).await;
    assert_eq!(lines.len(), calls.len());
    let hidden = tools().filter(&Filter::names(["double"]));
    for line in lines
        .iter()
        .chain(&record(hidden, &ctx, &[("login", plain)]).await)
    {
        assert!(!line.to_string().contains("hunter"), "{line}");
    }
}

#[tokio::test]
async fn a_secret_is_left_out_of_a_name_a_path_and_a_call_meant_for_an_inner_registry() {
    /// Charge cards.
    #[tool(register = false)]
    fn charge(#[arg(secret)] cards: BTreeMap<String, u32>, account_id: Option<u8>) -> Vec<String> {
        cards.into_keys().collect()
    }

    let inner = registry([login_tool()]);
    let outer = registry([double_tool().with_registry(&inner, |_| String::new())]);
    let calls = [
        ("login", r#"{"user": "ana", "password": "hunter2"}"#),
        (r#"login(user="ana", password="hunter2")"#, "{}"),
    ];
    let mut lines = record(outer, &ToolContext::new(), &calls).await;
    assert_eq!(lines[1]["tool"], "login[redacted]");

    let calls = [
        ("charge", r#"{"cards": {"hunter2": "5"}}"#),
        ("charge", r#"{"cards": {"hunter2": "x"}}"#),
        ("charge", r#"{"cards": {"account": 5}, "account_id": 7}"#),
    ];
    lines.extend(record(registry([charge_tool()]), &ToolContext::new(), &calls).await);
    assert_eq!(lines[2]["repairs"][0]["path"], "cards.[redacted]");
    assert_eq!(lines[3]["faults"][0]["path"], "cards.[redacted]");
    assert_eq!(lines[4]["redacted"], json!(["cards"]));

    let ctx = ToolContext::new().with_secret("key", "hunter2");
    lines.extend(record(registry([double_tool()]), &ctx, &[("hunter2", "{}")]).await);
    assert_eq!(lines.len(), 6);
    for line in lines {
        assert!(!line.to_string().contains("hunter"), "{line}");
    }
}

#[tokio::test]
async fn any_tool_can_have_a_secret_and_so_can_the_context() {
    let schema = json!({"properties": {"pin": {"type": "integer"}, "key": {"format": "password"}, "note": {}}});
    let tool = echo(schema)
        .with_constraint("pin", json!({"writeOnly": true}))
        .unwrap();
    let ctx = ToolContext::new().with_secret("token", "sk-live-1");
    assert_eq!(ctx.config("token").unwrap(), "sk-live-1");
    let calls = [
        ("echo", r#"{"pin": 4711, "key": "k3y"}"#),
        ("echo", r#"{"note": "use sk-live-1"}"#),
    ];
    let lines = record(registry([tool]), &ctx, &calls).await;
    assert_eq!(
        lines[0]["result"],
        r#"{"pin":[redacted],"key":"[redacted]"}"#
    );
    assert_eq!(lines[1]["arguments"], r#"{"note": "use [redacted]"}"#);
    assert_eq!(lines[1]["result"], r#"{"note":"use [redacted]"}"#);
}

#[tokio::test]
async fn a_schema_that_allows_other_keys_keeps_its_secrets_too() {
    let secret = json!({"writeOnly": true});
    for (schema, arguments) in [
        (
            json!({"properties": {"password": secret}, "additionalProperties": true}),
            r#"{"pasword": "hunter2"}"#,
        ),
        (
            json!({"unevaluatedProperties": secret}),
            r#"{"any": "hunter2"}"#,
        ),
        (
            json!({"properties": {"password": secret}}),
            r#"{"password": "\"hunter2\"", "copy": "\\\"hunter2\\\""}"#,
        ),
    ] {
        let lines = record(
            registry([echo(schema)]),
            &ToolContext::new(),
            &[("echo", arguments)],
        )
        .await;
        assert!(!lines[0].to_string().contains("hunter"), "{}", lines[0]);
    }
}

#[tokio::test]
async fn a_short_secret_garbles_no_path_and_so_the_call_replays() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tools = registry([login_tool()]).with_hook(Recorder::append_to(file.path()).unwrap());
    let arguments = r#"{"userName": "a", "password": "s", "servers": [{"key": "0", "port": 0}]}"#;
    assert!(
        tools
            .call("login", arguments, &ToolContext::new())
            .await
            .is_error()
    );
    drop(tools);
    assert!(
        std::fs::read_to_string(&file)
            .unwrap()
            .contains(r#""path":"servers[0].host""#)
    );
    Replay::new(file.path()).assert_same(&registry([login_tool()]));
}

#[tokio::test]
async fn a_full_disk_fails_no_call_and_is_reported() {
    let disk = Disk::default();
    let recorder = Recorder::new(disk.clone()).unwrap();
    let tools = registry([double_tool()]).with_hook(recorder.clone());
    let mut flushed = Vec::new();
    for is_full in [false, true, true, false] {
        disk.is_full.store(is_full, Ordering::SeqCst);
        assert_eq!(
            tools
                .call("double", r#"{"n": 2}"#, &ToolContext::new())
                .await
                .text(),
            "4"
        );
        flushed.push(recorder.flush().map_err(|error| error.to_string()));
    }
    assert_eq!(flushed[0], Ok(()));
    assert_eq!(
        flushed[3],
        Err("the recording lacks 2 calls: no storage space".to_owned())
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, disk.text()).unwrap();
    let report = Replay::new(file.path())
        .run(&registry([double_tool()]))
        .await
        .unwrap();
    assert_eq!(report.ran(), 2);
    assert_eq!(
        report.warnings(),
        [
            "line 2 is cut off, and was skipped",
            "the recorder lost 2 calls"
        ]
    );
}

#[tokio::test]
async fn a_file_that_blocks_stalls_no_call_and_takes_bounded_memory() {
    struct Blocked(mpsc::Receiver<()>);

    impl Write for Blocked {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let _ = self.0.recv();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let (unblock, blocked) = mpsc::channel();
    let recorder = Recorder::new(Blocked(blocked)).unwrap();
    let tools = registry([double_tool()]).with_hook(recorder.clone());
    let padded = format!(r#"{{"n": 2}}{}"#, " ".repeat(15 << 20));
    for _ in 0..6 {
        assert_eq!(
            tools
                .call("double", &padded, &ToolContext::new())
                .await
                .text(),
            "4"
        );
    }
    drop(unblock);
    assert_eq!(
        recorder.flush().unwrap_err().to_string(),
        "the recording lacks 2 calls: more than 67108864 bytes were waiting to be written"
    );
}

#[tokio::test]
async fn appending_starts_a_new_line_and_dropping_writes_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.jsonl");
    drop(Recorder::append_to(&path).unwrap());
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        0o600
    );
    std::fs::write(&path, r#"{"version":1,"tool":"dou"#).unwrap();

    let tools = registry([double_tool()]).with_hook(Recorder::append_to(&path).unwrap());
    let _ = tools
        .call("double", r#"{"n": 2}"#, &ToolContext::new())
        .await;
    drop(tools);
    let report = Replay::new(&path)
        .run(&registry([double_tool()]))
        .await
        .unwrap();
    assert_eq!((report.ran(), report.warnings().len()), (1, 1));

    let error = Recorder::append_to(folder.path().join("no/such.jsonl")).unwrap_err();
    assert!(
        error.to_string().starts_with("cannot record to "),
        "{error}"
    );
}
