use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::ToolContext;

use super::{lines, with};
use crate::support::{Reply, Root, call_with, seeded};

fn read(content: impl AsRef<[u8]>, arguments: Value) -> Reply {
    Root::with("a.txt", content).call("file_read", with(json!({"path": "a.txt"}), arguments))
}

#[test]
fn reads_a_whole_file_without_its_final_newline() {
    assert_eq!(
        read("one\r\ntwo\nthree\n", json!({})).ok(),
        json!({"path": "a.txt", "start_line": 1, "end_line": 3, "content": "one\ntwo\nthree", "truncated": false})
    );
}

#[test]
fn a_range_includes_both_ends_and_stays_within_the_file() {
    for (start, end, reported, content) in [
        (2, 3, [2, 3], "line 2\nline 3"),
        (-7, 1, [1, 1], "line 1"),
        (0, 1, [1, 1], "line 1"),
        (4, 0, [4, 4], "line 4"),
        (4, i64::MAX, [4, 4], "line 4"),
        (9, 0, [9, 4], ""),
    ] {
        let result = read(lines(4), json!({"start_line": start, "end_line": end})).ok();
        assert_eq!(
            json!([result["start_line"], result["end_line"]]),
            json!(reported)
        );
        assert_eq!(result["content"], content);
    }
    assert_eq!(
        read(lines(4), json!({"start_line": 9})).ok()["notes"],
        json!(["The file ends at line 4."])
    );
}

#[test]
fn an_empty_file_has_no_lines() {
    assert_eq!(
        read("", json!({})).ok(),
        json!({"path": "a.txt", "start_line": 1, "end_line": 0, "content": "", "truncated": false})
    );
}

#[test]
fn a_cut_result_says_where_to_continue() {
    for (max_chars, content, end_line, next) in [
        (6, "line 2", 2, 3),
        (7, "line 2", 2, 3),
        (9, "line 2\nli", 3, 3),
        (0, "l", 2, 3),
        (-5, "l", 2, 3),
    ] {
        let result = read(lines(4), json!({"start_line": 2, "max_chars": max_chars})).ok();
        let got = json!([
            result["content"],
            result["end_line"],
            result["next_start_line"],
            result["truncated"]
        ]);
        assert_eq!(got, json!([content, end_line, next, true]));
    }
    assert_eq!(
        read("€€€\n", json!({"max_chars": 3})).ok()["truncated"],
        false
    );
}

#[test]
fn a_2_mb_line_is_cut_at_20000_characters() {
    let result = read("é".repeat(1_000_000), json!({"max_chars": 999_999})).ok();
    assert_eq!(result["content"], "é".repeat(20_000));
    assert_eq!(result["truncated"], true);
    assert_eq!(
        result["notes"],
        json!([
            "Line 1 is longer than max_chars. next_start_char continues it; next_start_line skips its rest."
        ])
    );
}

#[test]
fn finds_lines_far_into_a_file() {
    let result = read(
        lines(100_000).replace('\n', "\r\n"),
        json!({"start_line": 99_999}),
    )
    .ok();
    assert_eq!(result["content"], "line 99999\nline 100000");
}

#[test]
fn errors_name_their_cause() {
    let root = Root::with("dir/blob", b"\x89PNG\0\x01\x02\x03");
    for (path, cause) in [
        ("nope.txt", "file does not exist"),
        ("dir/blob/x", "file does not exist"),
        ("~/a.txt", "file does not exist"),
        ("dir", "path is not a file"),
        (".", "path is not a file"),
        ("dir/blob", "file appears to be binary"),
    ] {
        let failure = root.call("file_read", json!({"path": path})).failure();
        assert_eq!(
            (&failure["error"], &failure["path"]),
            (&json!(cause), &json!(path))
        );
    }
    assert_eq!(
        root.call("file_read", json!({"path": " "})).error(),
        "path is required"
    );
    assert_eq!(
        root.call("file_read", json!({"path": "a\0"})).error(),
        "path must not contain a NUL character"
    );
    assert_eq!(
        root.call("file_read", json!({"path": "a/".repeat(2049)}))
            .error(),
        "path is longer than 4096 bytes"
    );

    let reversed = read(lines(4), json!({"start_line": 3, "end_line": 2})).failure();
    assert_eq!(
        reversed["error"],
        "end_line must be greater than or equal to start_line"
    );
    assert_eq!(reversed.get("path"), None);
}

#[test]
fn only_a_nul_in_the_first_2048_bytes_makes_a_file_binary() {
    assert_eq!(
        read("x".repeat(2047) + "\0", json!({})).error(),
        "file appears to be binary"
    );
    assert_eq!(
        read("x".repeat(2048) + "\0", json!({})).ok()["content"],
        "x".repeat(2048) + "\0"
    );
}

#[test]
fn the_root_is_file_tool_root_else_workspace_root() {
    let first = Root::with("a.txt", "first");
    let second = Root::with("a.txt", "second");
    let read_with = |ctx: &ToolContext| call_with("file_read", json!({"path": "a.txt"}), ctx);
    let ctx = ToolContext::new().with_config("workspace_root", second.dir().to_str().unwrap());
    assert_eq!(read_with(&ctx).ok()["content"], "second");
    let ctx = ctx.with_config("file_tool_root", first.dir().to_str().unwrap());
    assert_eq!(read_with(&ctx).ok()["content"], "first");

    let ctx = ToolContext::new().with_config("file_tool_root", 7);
    assert_eq!(
        read_with(&ctx).error(),
        "the `file_tool_root` setting must be a string"
    );
    let ctx =
        ToolContext::new().with_config("file_tool_root", first.path("gone").to_str().unwrap());
    assert!(
        read_with(&ctx)
            .error()
            .starts_with("cannot open the configured root: ")
    );
}

/// Follows `next_start_char` to the end, and joins the pieces.
fn read_in_pieces(root: &Root, arguments: &Value) -> String {
    let mut whole = String::new();
    let mut start = Some(0);
    while let Some(start_char) = start {
        let piece = root
            .call(
                "file_read",
                with(arguments.clone(), json!({"start_char": start_char})),
            )
            .ok();
        whole.push_str(piece["content"].as_str().unwrap());
        start = piece["next_start_char"].as_u64();
        assert_eq!(piece["truncated"], start.is_some());
        assert!(start.is_none_or(|next| next > start_char));
    }
    whole
}

#[test]
fn all_of_a_long_line_can_be_reached() {
    let line = json!(Vec::from_iter(0..20_000)).to_string();
    assert_eq!(
        read_in_pieces(&Root::with("a", &line), &json!({"path": "a"})),
        line
    );
}

#[test]
fn start_char_counts_from_the_top_of_the_file() {
    let text = "ab\r\ncd\r\nef\r\n";
    for (arguments, start_line, content) in [
        (json!({"start_char": 4}), 2, "d\nef"),
        (
            json!({"start_char": 4, "start_line": 2, "end_line": 2}),
            2,
            "d",
        ),
        (json!({"start_char": 4, "start_line": 3}), 3, "ef"),
        (json!({"start_char": -1, "end_line": 1}), 1, "ab"),
    ] {
        let result = read(text, arguments).ok();
        assert_eq!(
            json!([result["start_line"], result["content"]]),
            json!([start_line, content])
        );
    }
    let past = read(text, json!({"start_char": i64::MAX})).ok();
    assert_eq!(past["content"], "");
    assert_eq!(
        past["notes"],
        json!(["Line 3, the last one asked for, ends at character 9."])
    );
}

const SCRIPTS: &str = "([a éß€яשعก日한😀\u{301}\u{200D}\r\n]|\r\n){0,40}";

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn pieces_of_any_size_make_exactly_the_whole(
        text in SCRIPTS,
        // A first line that is left out moves the text across the end of a block of the decoder.
        padding in prop_oneof![0..2_usize, 32_740..32_768_usize, 65_490..65_536_usize],
        form in 0..5_usize,
        max_chars in prop_oneof![1..4, 4..50],
        line_count in 0..4_usize,
    ) {
        let stored = format!("{}\n{text}", "x".repeat(padding));
        let marked = format!("\u{FEFF}{stored}");
        let (bytes, encoding): (Vec<u8>, _) = match form {
            0 => (stored.into(), None),
            1 => (marked.into(), None),
            2 => (marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), None),
            3 => (stored.encode_utf16().flat_map(u16::to_be_bytes).collect(), Some("utf-16be")),
            _ => (encoding_rs::GB18030.encode(&stored).0.into(), Some("gb18030")),
        };
        let (end_line, taken) = if line_count == 0 { (0, usize::MAX) } else { (1 + line_count, line_count) };
        let arguments = json!({"path": "a", "start_line": 2, "end_line": end_line, "max_chars": max_chars, "encoding": encoding});
        let expected = text.lines().take(taken).collect::<Vec<_>>().join("\n");
        prop_assert_eq!(read_in_pieces(&Root::with("a", bytes), &arguments), expected);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn following_next_start_line_yields_every_line_once(
        wanted in prop::collection::vec("[a€😀 ]{0,6}", 1..12),
        line_end in prop::sample::select(&["\n", "\r\n"][..]),
        max_chars in 6..20,
    ) {
        let root = Root::with("a.txt", wanted.join(line_end) + line_end);
        let mut seen = Vec::new();
let mut start = Some(1);
        while let Some(line) = start {
            let page = root.call("file_read", json!({"path": "a.txt", "start_line": line, "max_chars": max_chars})).ok();
            seen.truncate(line as usize - 1);
            seen.extend(page["content"].as_str().unwrap().split('\n').map(str::to_owned));
            start = page["next_start_line"].as_u64();
            prop_assert!(start.is_none_or(|next| next > line));
        }
        prop_assert_eq!(seen, wanted);
    }
}
