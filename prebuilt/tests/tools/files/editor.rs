use serde_json::{Value, json};

use super::{lines, replace, with};
use crate::support::{Reply, Root};

fn edit(root: &Root, command: &str, more: Value) -> Reply {
    root.call(
        "str_replace_editor",
        with(json!({"command": command, "path": "a.txt"}), more),
    )
}

fn content(reply: Reply) -> String {
    reply.ok()["content"].as_str().unwrap().to_owned()
}

#[test]
fn view_numbers_the_lines() {
    let root = Root::with("a.txt", "one\r\n\ttwo\r\nthree");
    assert_eq!(
        edit(&root, "view", json!({})).ok(),
        json!({"content": "     1\tone\n     2\t\ttwo\n     3\tthree"})
    );
    assert_eq!(
        content(edit(&root, "view", json!({"view_range": [2, 2]}))),
        "     2\t\ttwo"
    );
    assert_eq!(
        content(edit(&root, "view", json!({"view_range": [2, -1]}))),
        "     2\t\ttwo\n     3\tthree"
    );
    assert_eq!(
        content(edit(&Root::with("a.txt", ""), "view", json!({}))),
        ""
    );
}

#[test]
fn view_refuses_a_bad_range() {
    let root = Root::with("a.txt", lines(3));
    for (range, cause) in [
        (
            [0, 2],
            "view_range [0, 2] is outside the file, which has lines 1..3",
        ),
        (
            [2, 4],
            "view_range [2, 4] is outside the file, which has lines 1..3",
        ),
        ([3, 2], "view_range [3, 2] ends before it starts"),
    ] {
        assert_eq!(
            edit(&root, "view", json!({"view_range": range})).error(),
            cause
        );
    }
    for range in [json!([1]), json!([1, 2, 3]), json!([1, "end"])] {
        edit(&root, "view", json!({"view_range": range})).assert_invalid("view_range");
    }
    let on_directory = edit(&root, "view", json!({"path": ".", "view_range": [1, 2]}));
    assert_eq!(
        on_directory.error(),
        "view_range cannot be used with a directory"
    );
}

#[test]
fn view_shows_two_levels_of_a_directory_without_hidden_entries() {
    let root = Root::new();
    for path in [
        "p/z.txt",
        "p/.env",
        "p/.git/HEAD",
        "p/src/main.rs",
        "p/src/.hidden",
        "p/src/deep/x.rs",
    ] {
        root.write(path, "");
    }
    assert_eq!(
        content(edit(&root, "view", json!({"path": "p"}))),
        "p/src/\np/src/deep/\np/src/main.rs\np/z.txt"
    );
}

#[test]
fn content_is_capped_at_16000_characters_with_a_notice() {
    let view = |text: String| content(edit(&Root::with("a.txt", text), "view", json!({})));
    assert_eq!(
        view("é".repeat(15_993)),
        format!("     1\t{}", "é".repeat(15_993))
    );

    let many = view(lines(5000));
    assert!(
        many.ends_with("\n  1000\tline 1000\n[Truncated. View from line 1001 to continue.]"),
        "{}",
        &many[15_800..]
    );
    let long = view("é".repeat(1_000_000));
    assert!(long.ends_with("é\n[Truncated: line 1 is too long to show in full.]"));
    let snippet = content(replace(
        &Root::with("a.txt", "x"),
        "a.txt",
        "x",
        &lines(5000),
    ));
    assert!(snippet.ends_with("to continue.]"));
    for cut in [many, long, snippet] {
        assert!((15_800..=16_000).contains(&cut.chars().count()));
    }
}

#[test]
fn create_makes_only_new_files() {
    let root = Root::new();
    assert_eq!(
        content(edit(&root, "create", json!({"file_text": ""}))),
        "File created successfully at: a.txt"
    );
    assert_eq!(
        edit(&root, "create", json!({"file_text": "x"})).error(),
        "file already exists"
    );
    assert_eq!(root.text("a.txt"), "");
    let orphan = edit(
        &root,
        "create",
        json!({"path": "no/b.txt", "file_text": "x"}),
    );
    assert_eq!(orphan.error(), "parent directory does not exist");
}

#[test]
fn str_replace_shows_four_lines_on_each_side() {
    let root = Root::with("a.txt", lines(20));
    let shown = content(replace(&root, "a.txt", "line 10\n", "ten\nTEN\n"));
    assert_eq!(
        shown,
        "The file a.txt has been edited:\n     6\tline 6\n     7\tline 7\n     8\tline 8\n     9\tline 9\n    10\tten\n    \
         11\tTEN\n    12\tline 11\n    13\tline 12\n    14\tline 13\n    15\tline 14"
    );
    assert_eq!(
        root.text("a.txt"),
        lines(20).replace("line 10\n", "ten\nTEN\n")
    );
}

#[test]
fn str_replace_changes_only_the_bytes_it_names() {
    for (before, old, new, after) in [
        (
            "red\r\ngreen\r\nblue\r\n",
            "red\ngreen",
            "red\npink",
            "red\r\npink\r\nblue\r\n",
        ),
        ("red\r\ngreen\r\n", "red\r\ngreen", "a\r\nb", "a\r\nb\r\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"),
        ("a\r\nb\nc\r\nd\n", "b", "x\ny", "a\r\nx\ny\nc\r\nd\n"),
        ("\tkeep \n\tx", "x", "$0\\1", "\tkeep \n\t$0\\1"),
    ] {
        let root = Root::with("a.txt", before);
        replace(&root, "a.txt", old, new).ok();
        assert_eq!(root.text("a.txt"), after);
    }
    let root = Root::with("a.txt", "a b");
    edit(&root, "str_replace", json!({"old_str": " b"})).ok();
    assert_eq!(root.text("a.txt"), "a");
}

#[test]
fn a_failed_replacement_explains_and_changes_nothing() {
    let text = "fn main() {\n\tlet total = 1;\n\tprint(total);\n}\naaa\n";
    let root = Root::with("a.txt", text);
    let nearest = "old_str was not found in the file. The nearest lines are:\n     1\tfn main() {\n     \
                   2\t\tlet total = 1;\n     3\t\tprint(total);";
    for (old, new, cause) in [
        ("total", "sum", "old_str occurs 2 times, at lines 2, 3"),
        ("aa", "b", "old_str occurs 2 times, at lines 5, 5"),
        ("main", "main", "new_str is the same as old_str"),
        ("    let total = 1;", "", nearest),
        ("let totl = 2;", "", nearest),
        ("zzz", "", "old_str was not found in the file"),
    ] {
        assert_eq!(replace(&root, "a.txt", old, new).error(), cause);
    }
    let misnamed = edit(
        &root,
        "str_replace",
        json!({"old_str": "main", "file_text": "start"}),
    );
    assert_eq!(
        misnamed.error(),
        "file_text is not used by the str_replace command"
    );
    assert_eq!(root.text("a.txt"), text);

    let many = replace(&Root::with("a.txt", lines(30)), "a.txt", "line", "").error();
    assert!(
        many.starts_with("old_str occurs more than 20 times, first at lines 1, 2, ")
            && many.ends_with(", 20")
    );
}

#[test]
fn insert_adds_whole_lines() {
    for (before, line, new, after) in [
        ("a\nb\n", 0, "x", "x\na\nb\n"),
        ("a\nb\n", 1, "x\ny\n", "a\nx\ny\nb\n"),
        ("a\nb\n", 2, "x", "a\nb\nx\n"),
        ("a\nb\n", 1, "", "a\n\nb\n"),
        ("a\nb", 2, "x", "a\nb\nx"),
        ("a\r\nb\r\n", 1, "x\ny", "a\r\nx\r\ny\r\nb\r\n"),
        ("", 0, "x", "x\n"),
    ] {
        let root = Root::with("a.txt", before);
        edit(
            &root,
            "insert",
            json!({"insert_line": line, "new_str": new}),
        )
        .ok();
        assert_eq!(root.text("a.txt"), after);
    }
    let root = Root::with("a.txt", lines(6).trim_end());
    assert_eq!(
        content(edit(
            &root,
            "insert",
            json!({"insert_line": 6, "new_str": "x"})
        )),
        "The file a.txt has been edited:\n     3\tline 3\n     4\tline 4\n     5\tline 5\n     6\tline 6\n     7\tx"
    );
    for line in [-1, 8] {
        let refused = edit(
            &root,
            "insert",
            json!({"insert_line": line, "new_str": "x"}),
        );
        assert_eq!(
            refused.error(),
            format!("insert_line {line} is outside 0..7")
        );
    }
}

#[test]
fn each_command_names_the_argument_that_it_lacks() {
    let root = Root::with("a.txt", "a");
    for (command, more, parameter) in [
        ("create", json!({}), "file_text"),
        ("str_replace", json!({"new_str": "x"}), "old_str"),
        ("str_replace", json!({"old_str": ""}), "old_str"),
        ("insert", json!({"new_str": "x"}), "insert_line"),
        ("insert", json!({"insert_line": 0}), "new_str"),
    ] {
        assert_eq!(
            edit(&root, command, more).error(),
            format!("{parameter} parameter is required for {command} command")
        );
    }
    edit(&root, "undo_edit", json!({})).assert_invalid("command");
}

#[test]
fn refuses_what_is_not_a_text_file_of_up_to_10_mib() {
    let root = Root::with("dir/blob", b"a\0\x01\x02");
    root.write("full", "a".to_owned() + &" ".repeat((10 << 20) - 1));
    root.write("large", " ".repeat((10 << 20) + 1));
    let too_large = "file is over the editor's limit of 10 MiB";
    for (path, cause) in [
        ("nope", "file does not exist"),
        ("dir/blob", "file appears to be binary"),
        ("large", too_large),
    ] {
        assert_eq!(edit(&root, "view", json!({"path": path})).error(), cause);
        assert_eq!(replace(&root, path, "a", "b").error(), cause);
    }
    assert_eq!(
        replace(&root, "dir", "a", "b").error(),
        "path is not a file"
    );
    assert_eq!(replace(&root, "full", "a", "bb").error(), too_large);
    replace(&root, "full", "a", "b").ok();
}

fn replace_all(root: &Root, old: &str, new: &str) -> crate::support::Reply {
    let arguments = super::with(
        super::replacement("a", old, new),
        json!({"replace_all": true}),
    );
    root.call("str_replace_editor", arguments)
}

#[test]
fn replace_all_counts_and_keeps_the_end_of_each_line() {
    for (before, old, new, after, count) in [
        ("a b a\r\na\n", "a", "x\ny", "x\r\ny b x\r\ny\r\nx\ny\n", 3),
        ("aaaaa", "aa", "a", "aaa", 2),
        ("é\r\né\r\n", "é\n", "", "", 2),
        ("one", "n", "nn", "onne", 1),
    ] {
        let root = Root::with("a", before);
        assert_eq!(replace_all(&root, old, new).ok()["replacements"], count);
        assert_eq!(root.text("a"), after);
    }
}

#[test]
fn replace_all_is_bounded() {
    let text = "a".repeat(1_000_000) + "b";
    let root = Root::with("a", &text);
    assert!(
        replace_all(&root, "c", "d")
            .error()
            .starts_with("old_str was not found")
    );
    assert_eq!(
        replace_all(&root, "a", &"x".repeat(100_000)).error(),
        "the file would be over the editor's limit of 10 MiB"
    );
    assert_eq!(root.text("a"), text);
    assert_eq!(replace_all(&root, "a", "b").ok()["replacements"], 1_000_000);
    assert_eq!(
        replace_all(&root, "b", "c").error(),
        "old_str occurs more than 1000000 times"
    );
}
