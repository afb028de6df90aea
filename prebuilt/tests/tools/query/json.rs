//! JSON and JSON Lines.

use serde_json::json;

use super::{assert_noted, columns, query_with};

#[test]
fn an_array_and_lines_give_the_same_table_under_any_name() {
    let first = r#"{"id": 1, "code": "7", "ok": true, "tags": ["a"]}"#;
    let second = r#"{"price": 1.234, "id": 9007199254740993, "code": null}"#;
    for text in [
        format!("[{first},\n{second}]"),
        format!("\u{FEFF}{first}\r\n\r\n{second}\r\n"),
    ] {
        for name in ["a.json", "a.JSONL", "a.txt"] {
            let answer = query_with(name, &text, json!({})).ok();
            assert_eq!(
                columns(&answer),
                "id INTEGER, code TEXT, ok INTEGER, tags TEXT, price REAL"
            );
            assert_eq!(
                answer["rows"],
                json!([
                    [1, "7", 1, "[\"a\"]", null],
                    [9_007_199_254_740_993_i64, null, null, null, 1.234]
                ])
            );
        }
    }
}

#[test]
fn values_that_no_number_holds_keep_their_text() {
    let text = r#"[{"a": 123456789012345678901, "b": 1.50, "c": 1, "c": 2}, {"a": 1, "b": "x"}]"#;
    let answer = query_with("a.json", text, json!({})).ok();
    assert_eq!(
        answer["rows"],
        json!([["123456789012345678901", "1.50", 2], ["1", "x", null]])
    );
    assert_noted(&answer, "\"b\" is TEXT, since it has \"x\" (record 2)");
    assert_noted(&answer, "repeated key, in records: 1");
    let scalars = query_with(
        "a.json",
        "[1, 2]",
        json!({"sql": "SELECT sum(value) FROM data"}),
    );
    assert_eq!(scalars.ok()["rows"], json!([[3]]));
}

#[test]
fn the_note_on_a_wrapped_array_is_a_query_that_works() {
    let text = r#"{"items": [{"key": 1}, {"key": 2}]}"#;
    let answer = query_with("a.json", text, json!({})).ok();
    let (_, sql) = answer["notes"][0]
        .as_str()
        .unwrap()
        .split_once("write: ")
        .unwrap();
    assert_eq!(
        query_with("a.json", text, json!({"sql": sql})).ok()["rows"],
        json!([[1], [2]])
    );
}

#[test]
fn invalid_json_is_refused_with_its_line() {
    for text in [
        "[{\"a\": 1},\n]",
        "{\"a\": 1}\n{\"a\": NaN}",
        "{\"a\": 1}\n{\"a\": ",
        "[1, 2]\n[3, 4]",
        "\n// comment\n[]",
    ] {
        let error = query_with("a.json", text, json!({})).error();
        assert!(
            error.starts_with("invalid JSON") && error.contains("line 2"),
            "{error}"
        );
    }
}

#[test]
fn a_file_of_many_blocks_is_read_whole() {
    let lines = "{\"é\": \"ü\", \"n\": 2}\n".repeat(20_000);
    let answer = query_with(
        "a.jsonl",
        lines,
        json!({"sql": "SELECT é, sum(n) FROM data GROUP BY 1"}),
    );
    assert_eq!(answer.ok()["rows"], json!([["ü", 40_000]]));
}
