//! `memory`, which keeps notes in files.

use std::fs;

use serde_json::{Value, json};
use toolwright_prebuilt::memory;

use crate::support::{Caller, Place, assert_mentions};

/// The reply, and what `MEMORY.md` holds afterwards.
fn edit(before: impl AsRef<[u8]>, arguments: Value) -> (Result<String, String>, Vec<u8>) {
    let place = Place::sqlite();
    fs::write(place.path("MEMORY.md"), before).unwrap();
    let result = Caller::new(memory::memory(place.path(""))).call(arguments);
    let text = result.text().to_owned();
    let reply = if result.is_error() {
        Err(text)
    } else {
        Ok(text)
    };
    (reply, fs::read(place.path("MEMORY.md")).unwrap())
}

#[track_caller]
fn edited(before: &str, action: &str, text: &str, with: Option<&str>) -> String {
    let (reply, after) = edit(
        before,
        json!({"action": action, "text": text, "with": with}),
    );
    assert_eq!(
        reply,
        Ok(format!("ok ({action} → MEMORY.md); loads next session"))
    );
    String::from_utf8(after).unwrap()
}

#[test]
fn the_directory_and_each_file_are_made_at_the_first_write() {
    let place = Place::sqlite();
    let tool = Caller::new(memory::memory(place.path("a/b")));
    assert_eq!(
        tool.error(json!({"action": "remove", "text": "x"})),
        "not found: x"
    );
    assert!(!place.path("a").exists());
    let reply = tool.call(json!({"action": "add", "text": "Likes tea", "target": "user"}));
    assert_eq!(reply.text(), "ok (add → USER.md); loads next session");
    assert!(
        !tool
            .call(json!({"action": "add", "text": "Uses make", "target": "self"}))
            .is_error()
    );
    let read = |name| fs::read_to_string(place.path("a/b").join(name)).unwrap();
    assert_eq!(
        [read("USER.md"), read("MEMORY.md")],
        ["- Likes tea\n", "- Uses make\n"]
    );
    assert_mentions(
        memory::memory("").description(),
        "does not alter the running",
    );
}

#[test]
fn add_trims_the_file_and_appends_a_bullet() {
    assert_eq!(
        edited("\n # Notes\n- a\n\n\n", "add", "b", None),
        "# Notes\n- a\n- b\n"
    );
    assert_eq!(edited(" \n", "add", "b", None), "- b\n");
}

#[test]
fn replace_changes_the_first_literal_occurrence() {
    assert_eq!(
        edited("- ab\n- a.\n- a.\n", "replace", "a.", Some("$0")),
        "- ab\n- $0\n- a.\n"
    );
    assert_eq!(edited("- ab\n", "replace", "a", None), "- b\n");
}

#[test]
fn remove_takes_an_emptied_bullet_with_it() {
    for (before, text, after) in [
        ("- a\n- b\n- b\n", "b", "- a\n- b\n"),
        ("- a\n- b", "b", "- a\n"),
        ("- a b\n", " b", "- a\n"),
        ("- a\n\n- b\n", "- a", "\n- b\n"),
        ("- a\n\n- b\n", "- a\n", "\n- b\n"),
        ("- a\n- b\n", "a\n", "- b\n"),
        ("-\n  * a\n- b\n", "a", "-\n- b\n"),
    ] {
        assert_eq!(
            edited(before, "remove", text, Some("unused")),
            after,
            "{text:?}"
        );
    }
}

#[test]
fn a_failure_writes_nothing() {
    for (arguments, error) in [
        (
            json!({"action": "replace", "text": "A", "with": "x"}),
            "not found: A",
        ),
        (json!({"action": "remove", "text": "b"}), "not found: b"),
        (
            json!({"action": "add", "text": " "}),
            "text must not be blank",
        ),
        (
            json!({"action": "add", "text": "\0"}),
            "a note must not contain a NUL",
        ),
        (json!({"action": "add", "text": ""}), "Error: "),
        (json!({"action": "append", "text": "b"}), "Error: "),
        (
            json!({"action": "add", "text": "b", "target": "../x"}),
            "Error: ",
        ),
    ] {
        let (reply, after) = edit(" - a ", arguments);
        assert!(reply.as_ref().unwrap_err().starts_with(error), "{reply:?}");
        assert_eq!(after, b" - a ");
    }
}

#[test]
fn line_endings_and_encodings_are_kept() {
    let windows = "\u{FEFF}- a\r\n- b\r\n";
    assert_eq!(
        edited(windows, "add", "c", None),
        "\u{FEFF}- a\r\n- b\r\n- c\r\n"
    );
    assert_eq!(
        edited(windows, "replace", "a\n- b", Some("x\n- y")),
        "\u{FEFF}- x\r\n- y\r\n"
    );
    assert_eq!(edited(windows, "remove", "a", None), "\u{FEFF}- b\r\n");

    let add = |text| json!({"action": "add", "text": text});
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        edit(utf16("\u{FEFF}- a\n"), add("é")).1,
        utf16("\u{FEFF}- a\n- é\n")
    );
    assert_eq!(
        edit(b"- caf\xE9 au lait\n", add("thé")).1,
        b"- caf\xE9 au lait\n- th\xE9\n"
    );
    assert_mentions(
        edit(b"- caf\xE9 au lait\n", add("茶")).0.unwrap_err(),
        "save it as UTF-8",
    );
    assert_mentions(
        edit(b"\0\x01\x02", add("x")).0.unwrap_err(),
        "not valid text",
    );
    assert_mentions(
        edit(vec![b'x'; (16 << 20) + 1], add("x")).0.unwrap_err(),
        "at most 16777216 bytes",
    );
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let place = Place::sqlite();
    let (real, add) = (place.path("real.md"), json!({"action": "add", "text": "b"}));
    fs::write(&real, "- a\n").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&real, place.path("MEMORY.md")).unwrap();
    let tool = Caller::new(memory::memory(place.path("")));
    assert!(!tool.call(add.clone()).is_error());
    assert_eq!(fs::read_to_string(&real).unwrap(), "- a\n- b\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o400)).unwrap();
    assert_eq!(tool.error(add), "cannot change MEMORY.md: it is read-only");
}
