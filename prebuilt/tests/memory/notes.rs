//! `memory`, which keeps notes in files.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Registry, ToolContext};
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
        (
            json!({"action": "add", "text": ""}),
            "text is required for add",
        ),
        (
            json!({"action": "replace", "with": "x"}),
            "text is required for replace",
        ),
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
fn line_endings_and_a_byte_order_mark_are_kept() {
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
}

#[test]
fn a_file_that_is_not_utf_8_or_is_too_large_is_left_alone() {
    for (before, cause) in [
        (&b"\xFF\xFE-\0 \0a\0"[..], "save it as UTF-8"),
        (b"-\0 \0a\0", "save it as UTF-8"),
        (b"- caf\xE9 au lait\n", "save it as UTF-8"),
        (&vec![b'x'; (16 << 20) + 1], "at most 16777216 bytes"),
    ] {
        for action in ["add", "read"] {
            let (reply, after) = edit(before, json!({"action": action, "text": "x"}));
            assert_mentions(reply.unwrap_err(), cause);
            assert!(after == before);
        }
    }
}

#[test]
fn reading_piece_by_piece_gives_the_whole() {
    let place = Place::sqlite();
    let tool = Caller::new(memory::memory(place.path("")));
    let read =
        |start: usize| tool.call(json!({"action": "read", "target": "user", "start_char": start}));
    assert_eq!(read(0).text(), "(USER.md is empty)");

    let mut rng = fastrand::Rng::with_seed(3);
    for length in [1, 20_000, 20_001, 45_000] {
        let notes: String = (0..length)
            .map(|_| rng.choice(['a', 'é', '茶', '🦀', '\n']).unwrap())
            .collect();
        fs::write(place.path("USER.md"), format!("\u{FEFF}{notes}")).unwrap();
        let mut whole = String::new();
        let mut result = read(0);
        while let Some((piece, notice)) = result.text().split_once("\n[Cut here.") {
            whole += piece;
            result = read(
                notice
                    .trim_matches(|c: char| !c.is_ascii_digit())
                    .parse()
                    .unwrap(),
            );
        }
        assert!(whole + result.text() == notes, "{length}");
        assert_mentions(read(length).text(), &format!("only {length} characters"));
    }
}

#[test]
fn the_notes_load_as_text_for_a_prompt() {
    let place = Place::sqlite();
    let load = || memory::load_notes(place.path("notes"));
    assert_eq!(load().unwrap(), "");
    let tool = Caller::new(memory::memory(place.path("notes")));
    for (target, text) in [("user", "Likes tea"), ("self", "Uses make")] {
        let result = tool.call(json!({"action": "add", "text": text, "target": target}));
        assert!(!result.is_error());
    }
    assert_eq!(
        load().unwrap(),
        "Your notes from earlier sessions (MEMORY.md):\n- Uses make\n\n\
         Your notes about the user (USER.md):\n- Likes tea"
    );
    fs::write(place.path("notes/MEMORY.md"), "x".repeat(30_000)).unwrap();
    assert_mentions(
        load().unwrap(),
        "read action with start_char 20000.]\n\nYour notes about",
    );
    fs::write(place.path("notes/USER.md"), b"\xE9").unwrap();
    assert_mentions(load().unwrap_err(), "USER.md: it is not valid text");
}

/// There are more writers than a runtime has blocking threads.
#[cfg(unix)]
#[test]
fn writers_wait_their_turn_without_holding_a_thread() {
    const WRITERS: usize = 600;
    let place = Place::sqlite();
    let other_process = fs::File::open(place.path("")).unwrap();
    other_process.lock().unwrap();
    let elsewhere = Place::sqlite();
    let add = |place: &Place, number: usize| {
        let mut registry = Registry::new();
        let tool = memory::memory(place.path("")).with_timeout(Duration::from_secs(300));
        registry.register(tool).unwrap();
        let arguments = json!({"action": "add", "text": number.to_string()});
        async move {
            registry
                .call("memory", arguments, &ToolContext::new())
                .await
        }
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let writers: Vec<_> = (0..WRITERS)
            .map(|number| tokio::spawn(add(&place, number)))
            .collect();
        let other_call = tokio::spawn(add(&elsewhere, 0));
        assert!(!other_call.await.unwrap().is_error());
        assert!(writers.iter().all(|writer| !writer.is_finished()));
        other_process.unlock().unwrap();
        for writer in writers {
            assert!(!writer.await.unwrap().is_error());
        }
    });
    let in_order: String = (0..WRITERS).map(|number| format!("- {number}\n")).collect();
    assert_eq!(
        fs::read_to_string(place.path("MEMORY.md")).unwrap(),
        in_order
    );
}

#[test]
fn the_notes_and_file_write_lose_none_of_each_others_lines() {
    const LINES: usize = 100;
    let place = Place::sqlite();
    fs::write(place.path("MEMORY.md"), "").unwrap();
    let notes = Caller::new(memory::memory(place.path("")));
    let mut files = Caller::new(toolwright_prebuilt::files::file_write());
    let root = place.path("").display().to_string();
    files.ctx = files.ctx.with_config("file_tool_root", root);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..LINES {
                files.ok(json!({"path": "MEMORY.md", "content": "- file\n", "mode": "append"}));
            }
        });
        for _ in 0..LINES {
            let result = notes.call(json!({"action": "add", "text": "note"}));
            assert!(!result.is_error(), "{}", result.text());
        }
    });
    let text = fs::read_to_string(place.path("MEMORY.md")).unwrap();
    let counts = ["- file\n", "- note\n"].map(|line| text.matches(line).count());
    assert_eq!(counts, [LINES, LINES]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_directory_whose_name_is_not_utf_8_works() {
    use std::os::unix::ffi::OsStrExt;

    let place = Place::sqlite();
    let directory = place.path("").join(std::ffi::OsStr::from_bytes(b"caf\xE9"));
    let result =
        Caller::new(memory::memory(&directory)).call(json!({"action": "add", "text": "a"}));
    assert!(!result.is_error(), "{}", result.text());
    assert_mentions(memory::load_notes(directory).unwrap(), "- a");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let place = Place::sqlite();
    let real = place.path("real.md");
    let add = json!({"action": "add", "text": "b"});
    fs::write(&real, "- a\n").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&real, place.path("MEMORY.md")).unwrap();
    let tool = Caller::new(memory::memory(place.path("")));
    assert!(!tool.call(add.clone()).is_error());
    assert_eq!(fs::read_to_string(&real).unwrap(), "- a\n- b\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o400)).unwrap();
    assert_eq!(
        tool.error(add),
        "cannot change MEMORY.md: file is read-only"
    );
}
