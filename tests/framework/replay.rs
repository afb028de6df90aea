//! Replaying a recording.

#![allow(unused_variables)]

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use toolwright::recording::{Recorder, Replay, Report};
use toolwright::{Output, Registry, State, Tool, ToolContext, tool};

use crate::registry;

/// A stored format: this file is never written again.
const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/recording_1.jsonl");

/// Find an order.
#[tool(register = false, read_only)]
async fn order(id: u8, ctx: &ToolContext) -> Value {
    let at = ctx.config("now").cloned().unwrap_or(json!("noon"));
    json!({"id": id, "for": ctx.user_id(), "is_shared": ctx.is_multi_user(), "lines": [{"id": 1, "at": at}]})
}

/// Pay.
#[tool(register = false)]
fn pay(cents: u32, #[arg(secret)] pin: Option<u16>, paid: State<AtomicUsize>) -> &'static str {
    paid.fetch_add(1, Ordering::SeqCst);
    "paid"
}

/// Draw.
#[tool(register = false, read_only)]
fn chart() -> Output {
    Output::text("Sales").with_image("image/png", [1, 2, 3])
}

fn shop() -> Registry {
    registry([order_tool(), pay_tool(), chart_tool()])
}

fn shop_with(tool: Tool) -> Registry {
    let mut shop = shop();
    shop.remove(tool.name());
    shop.register(tool).unwrap();
    shop
}

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

async fn replay_bytes(bytes: impl AsRef<[u8]>) -> Result<Report, String> {
    let file = file(bytes);
    let prefix = format!("{}: ", file.path().display());
    let report = Replay::new(file.path()).run(&shop()).await;
    report.map_err(|error| error.to_string().replace(&prefix, ""))
}

async fn differences(replay: Replay, registry: &Registry) -> Vec<String> {
    let report = replay.run(registry).await.unwrap();
    Vec::from_iter(report.differences().iter().map(ToString::to_string))
}

#[test]
fn one_line_makes_a_recording_of_version_1_a_test() {
    Replay::new(VERSION_1).assert_same(&shop());
}

#[test]
#[should_panic = "line 6: chart {}\n  was accepted, and is now an unknown tool"]
fn that_test_fails_with_the_differences() {
    Replay::new(VERSION_1).assert_same(&registry([order_tool(), pay_tool()]));
}

#[tokio::test]
async fn only_read_only_tools_run_unless_all_are_asked_for() {
    let ctx = ToolContext::new().with_state(AtomicUsize::new(0));
    let paid = ctx.state::<AtomicUsize>().unwrap();
    let replay = Replay::new(VERSION_1).with_context(ctx);
    assert_eq!(
        replay.run(&shop()).await.unwrap().to_string(),
        "warning: the recorder lost 3 calls\n6 calls: 3 run, 3 with only the arguments checked, 0 different"
    );
    assert_eq!(paid.load(Ordering::SeqCst), 0);

    let report = replay.run_all_tools().run(&shop()).await.unwrap();
    assert_eq!(
        (report.ran(), report.checked(), report.differing()),
        (4, 2, 0)
    );
    assert_eq!(paid.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_read_only_tool_cannot_run_another_and_a_refused_call_never_runs() {
    /// Call `pay`.
    #[tool(register = false, read_only)]
    async fn outer(inner: State<Registry>, ctx: &ToolContext) -> String {
        inner
            .call("pay", r#"{"cents": 1}"#, ctx)
            .await
            .text()
            .to_owned()
    }

    let ctx = ToolContext::new().with_state(AtomicUsize::new(0));
    let tools = shop_with(outer_tool().with_registry(&shop(), |_| String::new()));
    let nested = file(r#"{"version":1,"tool":"outer","arguments":"{}","result":"paid"}"#);
    let found = differences(Replay::new(nested.path()).with_context(ctx.clone()), &tools).await;
    assert!(
        found[0].contains("a replay runs only read-only tools"),
        "{found:?}"
    );

    let inside_another =
        file(r#"{"version":1,"tool":"outer","nested":true,"arguments":"{}","result":"paid"}"#);
    let replay = Replay::new(inside_another.path()).with_context(ctx.clone());
    assert_eq!(differences(replay.run_all_tools(), &tools).await.len(), 1);

    let refused =
        file(r#"{"version":1,"tool":"pay","arguments":"{\"cents\":1}","error":"refused"}"#);
    let replay = Replay::new(refused.path()).with_context(ctx.clone());
    assert_eq!(differences(replay.run_all_tools(), &tools).await, [""; 0]);
    assert_eq!(
        ctx.state::<AtomicUsize>().unwrap().load(Ordering::SeqCst),
        0
    );
}

#[tokio::test]
async fn a_nested_call_has_its_effects_once() {
    /// Call `pay`.
    #[tool(register = false)]
    async fn outer(inner: State<Registry>, ctx: &ToolContext) {
        let _ = inner.call("pay", r#"{"cents": 1}"#, ctx).await;
    }

    let ctx = ToolContext::new().with_state(AtomicUsize::new(0));
    let tools = shop_with(outer_tool().with_registry(&shop(), |_| String::new()));
    let file = file("");
    let recorded = tools
        .clone()
        .with_hook(Recorder::append_to(file.path()).unwrap());
    let _ = recorded.call("outer", "{}", &ctx).await;
    drop(recorded);
    let replay = Replay::new(file.path()).with_context(ctx.clone());
    let report = replay.run_all_tools().run(&tools).await.unwrap();
    assert_eq!(
        (report.ran(), report.checked(), report.differing()),
        (1, 1, 0)
    );
    assert_eq!(
        ctx.state::<AtomicUsize>().unwrap().load(Ordering::SeqCst),
        2
    );
}

#[tokio::test]
async fn a_nested_call_is_checked_against_the_inner_registry() {
    let file = file(
        r#"{"version":1,"tool":"pay","nested":true,"arguments":"{\"cents\":1}","result":"paid"}"#,
    );
    let around =
        |inner: &Registry| registry([chart_tool().with_registry(inner, |_| String::new())]);

    let report = Replay::new(file.path())
        .run(&around(&around(&shop())))
        .await
        .unwrap();
    assert_eq!((report.checked(), report.differing()), (1, 0));
    let found = differences(Replay::new(file.path()), &around(&Registry::new())).await;
    assert!(found[0].contains("is now an unknown tool"), "{found:?}");

    let namesake = registry([order_tool().with_name("pay").unwrap()]);
    let both = registry([
        chart_tool().with_registry(&shop(), |_| String::new()),
        order_tool().with_registry(&namesake, |_| String::new()),
    ]);
    assert_eq!(differences(Replay::new(file.path()), &both).await, [""; 0]);
}

#[tokio::test]
async fn a_nested_call_is_not_repaired_if_the_outer_registry_refuses_repair() {
    let line = json!({
        "version": 1, "tool": "pay", "nested": true, "arguments": r#"{"cents":"1"}"#,
        "error": "invalid_arguments", "faults": [{"path": "cents", "message": ""}],
    });
    let file = file(line.to_string());
    let tools = registry([chart_tool().with_registry(&shop(), |_| String::new())]);
    assert_eq!(differences(Replay::new(file.path()), &tools).await.len(), 1);
    let strict = tools.with_repair(false);
    assert_eq!(
        differences(Replay::new(file.path()), &strict).await,
        [""; 0]
    );
}

#[tokio::test]
async fn numbers_are_compared_to_their_last_digit() {
    /// Give an id.
    #[tool(register = false, read_only)]
    fn id() -> &'static str {
        "[1.0, 123456789012345678901234567890]"
    }

    for (recorded, differing) in [
        ("[1, 123456789012345678901234567890]", 0),
        ("[1.0, 123456789012345678901234567891]", 1),
    ] {
        let file = file(
            json!({"version": 1, "tool": "id", "arguments": "{}", "result": recorded}).to_string(),
        );
        assert_eq!(
            differences(Replay::new(file.path()), &registry([id_tool()]))
                .await
                .len(),
            differing
        );
    }
}

#[tokio::test]
async fn the_arguments_of_the_other_tools_are_checked() {
    let stricter = pay_tool()
        .with_constraint("cents", json!({"maximum": 100}))
        .unwrap();
    let found = differences(Replay::new(VERSION_1), &shop_with(stricter)).await;
    assert_eq!(found.len(), 2);
    assert_eq!(
        found[1],
        "line 7: pay {\"cents\":700}\n  was accepted, and is now refused for cents\n  cents: must be at most 100, got 700"
    );
}

#[tokio::test]
async fn each_difference_has_its_place_and_volatile_fields_can_be_ignored() {
    let later =
        || Replay::new(VERSION_1).with_context(ToolContext::new().with_config("now", "dusk"));
    assert_eq!(
        differences(later(), &shop()).await,
        ["line 1: order {\"id\": \"7\"}\n  result.lines[0].at: was \"noon\", and is now \"dusk\""]
    );
    for (field, left) in [
        ("at", 0),
        ("result.lines[0].at", 0),
        ("result", 1),
        ("lines.at", 0),
        ("order.lines", 0),
        ("order", 0),
        ("t", 1),
        ("order.at", 1),
        ("chart", 1),
    ] {
        assert_eq!(
            differences(later().ignore(field), &shop()).await.len(),
            left,
            "{field}"
        );
    }

    /// Draw.
    #[tool(register = false, name = "chart", read_only)]
    fn failing() -> Result<(), &'static str> {
        Err("no ink")
    }
    /// Draw.
    #[tool(register = false, name = "chart", read_only)]
    fn plain() -> &'static str {
        "Sale"
    }
    assert_eq!(
        differences(later().ignore("order"), &shop_with(failing_tool())).await,
        [r#"line 6: chart {}
  was a success "Sales", and is now an error (tool) "{\"error\":\"no ink\"}""#]
    );
    assert_eq!(
        differences(later().ignore("order"), &shop_with(plain_tool())).await,
        [r#"line 6: chart {}
  result: was "Sales", and is now "Sale"
  images: was ["image/png" of 3 bytes], and is now []"#]
    );
}

#[tokio::test]
async fn a_recording_that_is_cut_off_anywhere_in_its_last_line_opens_and_says_so() {
    let first = r#"{"version":1,"tool":"pay","arguments":"{\"cents\":7}","result":"paid"}"#;
    let last = r#"{"version":1,"duration_ms":1.5e-3,"tool":"pay","multi_user":true,"arguments":"{}","result":"payé \u001b"}"#;
    for end in 1..last.len() {
        let report =
            replay_bytes([first.as_bytes(), b"\n", &last.as_bytes()[..end]].concat()).await;
        let report = report.unwrap_or_else(|error| panic!("{end}: {error}"));
        assert_eq!(report.checked(), 1);
        assert_eq!(report.warnings(), ["line 2 is cut off, and was skipped"]);
    }
}

#[tokio::test]
async fn an_edit_that_leaves_a_line_open_is_an_error_and_so_is_an_empty_registry() {
    let line = r#"{"version":1,"tool":"chart","arguments":"{}","result":"Sales"}"#;
    let edited = format!("{line}\n{}\n{line}", line.replace("Sales\"", "Sales"));
    assert_eq!(
        replay_bytes(edited).await.unwrap_err(),
        "line 2 is not a recorded call: it lacks a closing quote or bracket"
    );
    let error = Replay::new(VERSION_1)
        .run(&Registry::new())
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("the registry has no tools"),
        "{error}"
    );
}

#[tokio::test]
async fn a_file_as_people_save_it_reads_the_same_or_names_the_cause() {
    let text = std::fs::read_to_string(VERSION_1)
        .unwrap()
        .replace("\r\n", "\n");
    let clean = replay_bytes(&text).await.unwrap().to_string();
    for variant in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n\r\n"),
        text.trim_end().to_owned(),
    ] {
        assert_eq!(replay_bytes(variant).await.unwrap().to_string(), clean);
    }
    let utf16 = Vec::from_iter(
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for (bytes, cause) in [
        (
            utf16,
            "line 1 is UTF-16 or not text; save the recording as UTF-8",
        ),
        (
            format!("{text}{{\"version\":2,\"call\":[]}}").into(),
            "line 8 has version 2, and this release reads version 1",
        ),
        (
            b"{\"version\":1}".into(),
            "line 1 is not a recorded call: missing field `tool`",
        ),
        (
            b"calls of Monday\n".into(),
            "line 1 is not a recorded call: expected value",
        ),
        (Vec::new(), "there are no calls in it"),
    ] {
        let error = replay_bytes(bytes).await.unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[tokio::test]
async fn a_replay_that_is_recorded_to_its_own_file_ends() {
    let file = file(std::fs::read(VERSION_1).unwrap().repeat(200));
    let tools = shop().with_hook(Recorder::append_to(file.path()).unwrap());
    let report = Replay::new(file.path()).run(&tools).await.unwrap();
    assert_eq!(report.ran(), 600);
}
