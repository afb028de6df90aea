use serde_json::{Value, json};

use crate::support::call;

fn at(path: &str) -> Value {
    call(
        "json_transform",
        json!({"data": {"a": [{"b": 7}, null], "0": "zero"}, "path": path}),
    )
    .ok()
}

#[test]
fn a_path_splits_at_dots_and_brackets() {
    for path in ["a[0].b", "a.0.b", ".a..[0][b]"] {
        assert_eq!(at(path), json!({"result": 7}));
    }
    assert_eq!(at("0"), json!({"result": "zero"}));
    assert_eq!(at("a[1]"), json!({"result": null}));
    assert_eq!(at("")["result"]["0"], "zero");
}

#[test]
fn a_path_that_leads_nowhere_gives_null_and_says_where_it_stopped() {
    for (path, note) in [
        (
            "x.y",
            r#"The path stops at "x", which is not in an object with the keys: a, 0"#,
        ),
        (
            "a[2]",
            r#"The path stops at "2", which is not in an array of length 2"#,
        ),
        (
            "a[-1]",
            r#"The path stops at "-1", which is not in an array of length 2"#,
        ),
        ("a.0.b.c", r#"The path stops at "c", which is not in 7"#),
    ] {
        assert_eq!(at(path), json!({"result": null, "notes": [note]}));
    }
}

#[test]
fn pick_keeps_existing_keys_in_the_listed_order() {
    for (data, pick, result) in [
        (
            json!({"a": 1, "b": 2, "c": 3}),
            json!(["c", "x", "a", "c"]),
            r#"{"c":3,"a":1}"#,
        ),
        (
            json!([{"a": 1, "b": 2}, 5, [{"b": 1}]]),
            json!(["a"]),
            r#"[{"a":1},5,[{"b":1}]]"#,
        ),
        (json!({"b": 1, "a": 2}), json!([]), r#"{"b":1,"a":2}"#),
        (json!(5), json!(["a"]), "5"),
        (json!(null), json!(["a"]), "null"),
    ] {
        assert_eq!(
            call("json_transform", json!({"data": data, "pick": pick})).text(),
            format!(r#"{{"result":{result}}}"#)
        );
    }
}

#[test]
fn a_string_is_parsed_first() {
    let arguments =
        json!({"data": "\u{FEFF}{\"u\": {\"id\": 1, \"x\": 2}}", "path": "u", "pick": ["id"]});
    assert_eq!(
        call("json_transform", arguments).ok(),
        json!({"result": {"id": 1}})
    );
    for data in [
        "hello".to_owned(),
        "{\"a\":".to_owned(),
        "[".repeat(100_000),
    ] {
        assert_eq!(
            call("json_transform", json!({"data": data})).error(),
            "data is a string but not valid JSON"
        );
    }
}
