use serde_json::json;

use crate::support::Root;

#[test]
fn lists_one_level_or_all_relative_to_the_path() {
    let root = Root::new();
    for path in ["top/b.txt", "top/.env", "top/a/deep/c.txt", "top/.git/HEAD"] {
        root.write(path, "");
    }
    assert_eq!(
        root.call("list_files", json!({"path": "top/"})).ok(),
        json!({
            "files": [".env", "b.txt"], "directories": [".git", "a"], "total_files": 2, "total_dirs": 2,
            "path": "top", "recursive": false, "truncated": false,
        })
    );
    assert_eq!(
        root.call("list_files", json!({"path": "top", "recursive": true}))
            .ok(),
        json!({
            "files": [".env", ".git/HEAD", "a/deep/c.txt", "b.txt"], "directories": [".git", "a", "a/deep"],
            "total_files": 4, "total_dirs": 3, "path": "top", "recursive": true, "truncated": false,
        })
    );
    assert_eq!(
        root.call("list_files", json!({"path": root.dir()})).ok()["path"],
        "."
    );
}

#[test]
fn stops_at_500_entries_and_keeps_the_nearest() {
    let root = Root::with("z.txt", "");
    (0..500).for_each(|number| root.write(&format!("a/{number:03}"), ""));
    assert_eq!(
        root.call("list_files", json!({"path": "a"})).ok()["truncated"],
        false
    );

    let cut = root
        .call("list_files", json!({"path": ".", "recursive": true}))
        .ok();
    assert_eq!(
        json!([cut["total_files"], cut["total_dirs"], cut["truncated"]]),
        json!([499, 1, true])
    );
    assert_eq!(
        json!([cut["files"][497], cut["files"][498]]),
        json!(["a/497", "z.txt"])
    );
}

#[test]
fn errors_name_the_path() {
    let root = Root::with("a.txt", "");
    for (path, cause) in [
        ("nope", "Directory not found: nope"),
        ("a.txt", "Path is not a directory: a.txt"),
        ("", "path is required"),
    ] {
        assert_eq!(
            root.call("list_files", json!({"path": path})).error(),
            cause
        );
    }
}
