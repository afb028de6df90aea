//! Pipes, sockets, link loops and denied permissions neither hang a call nor end a search.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use super::replace;
use crate::support::{PROGRAM, Root, run};

const NOBODY: u32 = 65_534;

fn is_superuser(root: &Root) -> bool {
    fs::metadata(root.dir()).unwrap().uid() == 0
}

#[test]
fn special_files_are_refused_or_passed_over() {
    let root = Root::with("z.txt", "needle");
    assert!(
        Command::new("mkfifo")
            .arg(root.path("pipe"))
            .status()
            .unwrap()
            .success()
    );
    let _socket = UnixListener::bind(root.path("socket")).unwrap();
    let mut specials = vec!["pipe", "socket"];
    // An endless device like /dev/zero, where this user may make one.
    if run(
        Command::new("mknod")
            .arg(root.path("void"))
            .args(["c", "1", "5"]),
        "",
    )
    .status
    .success()
    {
        specials.push("void");
    }
    for path in &specials {
        assert_eq!(
            root.call("file_read", json!({"path": path})).error(),
            "path is not a file"
        );
        assert_eq!(
            root.call("file_search", json!({"query": "a", "path": path}))
                .error(),
            "path is not a file"
        );
        assert_eq!(replace(&root, path, "a", "b").error(), "path is not a file");
        let write = root.call(
            "file_write",
            json!({"path": path, "content": "a", "mode": "append"}),
        );
        assert_eq!(write.error(), "path exists and is not a file");
    }
    let note = format!("Skipped, not a regular file: {}", specials.join(", "));
    assert_eq!(
        root.call("search_files", json!({"path": ".", "regex": "needle"}))
            .ok(),
        json!({"output": "z.txt:1:needle", "truncated": false, "notes": [note]})
    );
}

#[test]
fn link_loops_are_named_and_never_walked() {
    let root = Root::with("z.txt", "needle");
    symlink("loop", root.path("loop")).unwrap();
    symlink(".", root.path("here")).unwrap();
    assert_eq!(
        root.call("file_read", json!({"path": "loop"})).error(),
        "path leads into a loop of symbolic links"
    );
    assert_eq!(
        root.call("search_files", json!({"path": ".", "regex": "needle"}))
            .ok(),
        json!({"output": "z.txt:1:needle", "truncated": false, "notes": ["Skipped, symbolic link: here, loop"]})
    );
    let listing = root
        .call("list_files", json!({"path": ".", "recursive": true}))
        .ok();
    assert_eq!(
        json!([listing["files"], listing["directories"]]),
        json!([["loop", "z.txt"], ["here"]])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_still_searched() {
    let root = Root::new();
    fs::write(root.dir().join(OsStr::from_bytes(b"caf\xE9")), "needle").unwrap();
    assert_eq!(
        root.call("search_files", json!({"path": ".", "regex": "needle"}))
            .ok()["output"],
        "caf\u{FFFD}:1:needle"
    );
}

#[test]
fn what_cannot_be_read_is_reported_and_the_rest_is_searched() {
    let root = Root::with("z.txt", "needle");
    root.write("closed/a.txt", "needle");
    root.write("private.txt", "needle");
    let set_mode =
        |path, mode| fs::set_permissions(root.path(path), Permissions::from_mode(mode)).unwrap();
    for (path, mode) in [
        ("..", 0o755),
        (".", 0o755),
        ("z.txt", 0o644),
        ("closed", 0),
        ("private.txt", 0),
    ] {
        set_mode(path, mode);
    }
    // Permissions do not apply to root, so the program runs as the user `nobody`, from a place that
    // this user can read.
    let program = root.parent().join("toolwright");
    assert!(
        Command::new("cp")
            .arg(PROGRAM)
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let call = |tool: &str, arguments: Value| -> Value {
        let mut command = Command::new(&program);
        if is_superuser(&root) {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = run(
            command.current_dir(root.dir()).args(["call", tool, "-"]),
            &arguments.to_string(),
        );
        serde_json::from_slice(&output.stdout).unwrap()
    };

    assert_eq!(
        call("search_files", json!({"path": ".", "regex": "needle"})),
        json!({"output": "z.txt:1:needle", "truncated": false, "notes": ["Skipped, could not be read: closed, private.txt"]})
    );
    assert_eq!(
        call("list_files", json!({"path": ".", "recursive": true}))["notes"],
        json!(["Could not be read: closed"])
    );
    assert_eq!(
        call("list_files", json!({"path": "closed"}))["error"],
        "cannot list the directory: permission denied"
    );
    assert_eq!(
        call("file_read", json!({"path": "private.txt"}))["error"],
        "cannot read the file: permission denied"
    );
    set_mode("closed", 0o755);
}
