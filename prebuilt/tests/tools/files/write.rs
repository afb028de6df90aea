use serde_json::{Value, json};

use super::with;
use crate::support::{Reply, Root};

fn write(root: &Root, path: &str, content: &str, more: Value) -> Reply {
    root.call(
        "file_write",
        with(json!({"path": path, "content": content}), more),
    )
}

#[test]
fn creates_a_file_with_exactly_the_content() {
    let root = Root::new();
    let result = write(&root, "./a.txt", "né", json!({})).ok();
    assert_eq!(
        result,
        json!({"status": "written", "path": "a.txt", "bytes": 3, "mode": "create"})
    );
    assert_eq!(
        (root.text("a.txt"), root.names(".")),
        ("né".to_owned(), vec!["a.txt".to_owned()])
    );
}

#[test]
fn overwrite_and_append_change_a_file_or_create_it() {
    for (mode, after) in [("overwrite", "new"), ("append", "oldnew")] {
        let root = Root::with("a.txt", "old");
        let result = write(&root, "a.txt", "new", json!({"mode": mode})).ok();
        assert_eq!(
            result,
            json!({"status": "written", "path": "a.txt", "bytes": 3, "mode": mode})
        );
        assert_eq!(root.text("a.txt"), after);
        write(&root, "b.txt", "", json!({"mode": mode})).ok();
        assert_eq!(root.text("b.txt"), "");
    }
}

#[test]
fn makes_parent_directories_only_when_asked() {
    let root = Root::new();
    assert_eq!(
        write(&root, "x/y/a.txt", "a", json!({})).error(),
        "parent directory does not exist"
    );
    assert!(root.names(".").is_empty());
    write(&root, "x/y/a.txt", "a", json!({"create_dirs": true})).ok();
    write(&root, "top.txt", "b", json!({"create_dirs": true})).ok();
    assert_eq!(root.text("x/y/a.txt") + &root.text("top.txt"), "ab");
}

#[test]
fn the_size_limit_counts_characters() {
    let root = Root::new();
    assert_eq!(
        write(&root, "a.txt", &"€".repeat(200_000), json!({})).ok()["bytes"],
        600_000
    );
    write(&root, "b.txt", &"x".repeat(200_001), json!({})).assert_invalid("content");
}

#[test]
fn errors_come_in_order() {
    let root = Root::with("dir/a.txt", "old");
    assert_eq!(write(&root, "", "x", json!({})).error(), "path is required");
    assert!(
        write(&root, "../a", "x", json!({}))
            .error()
            .starts_with("path must stay within")
    );
    for (path, cause) in [
        ("dir", "path exists and is not a file"),
        (".", "path exists and is not a file"),
        ("dir/a.txt", "file already exists"),
    ] {
        let failure = write(&root, path, "new", json!({})).failure();
        assert_eq!(
            (&failure["error"], &failure["path"]),
            (&json!(cause), &json!(path))
        );
    }
    assert_eq!(
        write(&root, "dir/a.txt/b", "", json!({})).error(),
        "parent directory does not exist"
    );
    assert_eq!(
        write(&root, "new/", "", json!({})).error(),
        "path ends with a slash"
    );
    assert_eq!(
        write(&root, ".toolwright-draft", "", json!({})).error(),
        "that file name is reserved"
    );
    write(&root, "b.txt", "", json!({"mode": "truncate"})).assert_invalid("mode");
    assert_eq!(root.text("dir/a.txt"), "old");
}

#[test]
fn text_may_replace_a_binary_file_but_not_extend_it() {
    let root = Root::with("blob", b"\0\x01\x02");
    assert_eq!(
        write(&root, "blob", "x", json!({"mode": "append"})).error(),
        "file appears to be binary"
    );
    write(&root, "blob", "x", json!({"mode": "overwrite"})).ok();
    assert_eq!(root.text("blob"), "x");
}

#[cfg(unix)]
#[test]
fn permissions_are_kept_and_respected() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let root = Root::with("run.sh", "old");
    fs::set_permissions(root.path("run.sh"), Permissions::from_mode(0o750)).unwrap();
    write(&root, "run.sh", "new", json!({"mode": "overwrite"})).ok();
    super::replace(&root, "run.sh", "new", "newer").ok();
    assert_eq!(
        fs::metadata(root.path("run.sh"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o750
    );

    fs::set_permissions(root.path("run.sh"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(
        write(&root, "run.sh", "x", json!({"mode": "overwrite"})).error(),
        "file is read-only"
    );
    assert_eq!(
        super::replace(&root, "run.sh", "newer", "x").error(),
        "file is read-only"
    );
    assert_eq!(root.text("run.sh"), "newer");
}
