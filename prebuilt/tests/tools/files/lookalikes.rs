//! Names and texts that look the same, but are spelt with other characters.

use serde_json::json;

use super::replace;
use crate::support::Root;

const COMPOSED: &str = "caf\u{E9}";
const DECOMPOSED: &str = "cafe\u{301}";

#[test]
fn a_missing_path_names_its_lookalike() {
    for (stored, sent, in_json) in [
        (DECOMPOSED, COMPOSED, r#" In JSON it is "cafe\u0301"#),
        (COMPOSED, DECOMPOSED, r#" In JSON it is "caf\u00e9"#),
        ("9\u{202F}AM", "9 AM", r#" In JSON it is "9\u202fAM"#),
        ("README", "Readme", ""),
    ] {
        let root = Root::with(&format!("{stored}/{stored}"), "text");
        let file = format!("{sent}/{sent}");
        let both = format!("{stored}/{stored}");
        for (tool, arguments, named) in [
            ("file_read", json!({"path": file}), &*both),
            (
                "str_replace_editor",
                json!({"command": "view", "path": file}),
                &both,
            ),
            ("file_search", json!({"query": "a", "path": file}), &both),
            ("search_files", json!({"regex": "a", "path": sent}), stored),
            ("list_files", json!({"path": sent}), stored),
            (
                "file_write",
                json!({"path": format!("{sent}/new"), "content": ""}),
                stored,
            ),
        ] {
            let failure = root.call(tool, arguments).failure();
            let start = format!(
                "{named} exists, and differs only in Unicode normalisation or case.{in_json}"
            );
            assert!(
                failure["hint"].as_str().unwrap().starts_with(&start),
                "{failure}"
            );
        }
        let unlike = root.call("file_read", json!({"path": format!("{stored}/other")}));
        assert!(!unlike.text().contains("differs"));
    }
}

#[test]
fn a_write_says_when_it_makes_a_twin() {
    let root = Root::with(DECOMPOSED, "old");
    let append = json!({"path": COMPOSED, "content": "new", "mode": "append"});
    let first = root.call("file_write", append.clone()).ok();
    let start = format!("This is a new file. {DECOMPOSED} exists");
    assert!(first["notes"][0].as_str().unwrap().starts_with(&start));
    assert_eq!(root.call("file_write", append).ok().get("notes"), None);
}

#[test]
fn a_literal_search_finds_either_spelling_and_the_editor_names_the_difference() {
    for (stored, sent) in [
        (COMPOSED, DECOMPOSED),
        (DECOMPOSED, COMPOSED),
        ("3\u{A0}kg", "3 kg"),
        ("9 AM", "9\u{202F}AM"),
    ] {
        let root = Root::with(stored, stored);
        let found = root.call("file_search", json!({"query": sent})).ok();
        assert_eq!(found["results"].as_array().unwrap().len(), 2);
        let failure = replace(&root, stored, sent, "tea").failure();
        assert!(
            failure["hint"]
                .as_str()
                .unwrap()
                .contains("only look the same")
        );
    }
}
