//! `file_move` and `file_delete`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use toolwright_prebuilt::files;

use super::durability::at_once;
use super::with;
use crate::signature::parameters;
use crate::support::{PROGRAM, REGISTRY, Reply, Root, run};

fn move_path(root: &Root, source: &str, destination: &str, more: Value) -> Reply {
    let arguments = json!({"source": source, "destination": destination});
    root.call_tool(files::file_move(), with(arguments, more))
}

fn delete(root: &Root, path: &str, recursive: bool) -> Reply {
    root.call_tool(
        files::file_delete(),
        json!({"path": path, "recursive": recursive}),
    )
}

#[test]
fn they_are_destructive_and_not_discovered() {
    for (tool, expected) in [
        (
            files::file_move(),
            "source destination overwrite=false create_dirs=false",
        ),
        (files::file_delete(), "path recursive=false"),
    ] {
        assert_eq!(parameters(&tool), expected);
        assert!(tool.is_destructive() && tool.sandbox_execution());
        assert_eq!(tool.capabilities().join(" "), "write_files");
        assert!(REGISTRY.get(tool.name()).is_none());
    }
}

#[test]
fn the_program_has_them_with_its_flag_and_in_a_worker_too() {
    let root = Root::with("a", "1");
    root.write("../worker.toml", "[sandbox]\nbubblewrap = false");
    let succeeds = |flags: &[&str], tool: &str, arguments: Value| {
        let mut command = Command::new(PROGRAM);
        command
            .current_dir(root.dir())
            .args(flags)
            .args(["call", tool, "-"]);
        run(&mut command, &arguments.to_string()).status.success()
    };
    let in_worker = ["--config", "../worker.toml", "--allow-delete"];
    assert!(!succeeds(&[], "file_delete", json!({"path": "a"})));
    assert!(!succeeds(
        &in_worker[..2],
        "file_delete",
        json!({"path": "a"})
    ));
    assert!(succeeds(
        &["--allow-delete"],
        "file_move",
        json!({"source": "a", "destination": "b"})
    ));
    assert_eq!(root.names("."), ["b"]);
    assert!(succeeds(&in_worker, "file_delete", json!({"path": "b"})));
    assert!(root.names(".").is_empty());
}

#[test]
fn moves_files_and_directories() {
    let root = Root::with("a.txt", "1");
    assert_eq!(
        move_path(&root, "a.txt", "x/y/b.txt", json!({"create_dirs": true})).ok(),
        json!({"source": "a.txt", "destination": "x/y/b.txt", "replaced": false})
    );
    move_path(&root, "x/", "z/", json!({})).ok();
    assert_eq!(root.names("."), ["z"]);
    root.write("old", "2");
    let result = move_path(&root, "z/y/b.txt", "old", json!({"overwrite": true})).ok();
    assert_eq!(result["replaced"], true);
    assert_eq!(root.text("old"), "1");
}

#[test]
fn a_refused_move_changes_nothing() {
    let root = Root::with("a", "1");
    root.write("b", "2");
    root.write("dir/c", "3");
    fs::create_dir(root.path("empty")).unwrap();
    let forced = || json!({"overwrite": true, "create_dirs": true});
    for (source, destination, more, cause) in [
        ("a", "b", json!({}), "destination already exists"),
        ("dir", "b", forced(), "destination already exists"),
        ("a", "dir", forced(), "destination is a directory"),
        ("dir", "empty", forced(), "destination is a directory"),
        ("a", "new/", forced(), "destination ends with a slash"),
        (
            "a",
            "./a",
            forced(),
            "destination is the source, or inside it",
        ),
        (
            "dir",
            "dir/new/x",
            forced(),
            "destination is the source, or inside it",
        ),
        ("a", "new/a", json!({}), "parent directory does not exist"),
        ("nope", "new/a", forced(), "path does not exist"),
        (".", "new", forced(), "path does not end in a name"),
        (
            "a",
            ".toolwright-draft",
            forced(),
            "that file name is reserved",
        ),
        ("a", " ", forced(), "path is required"),
    ] {
        assert_eq!(move_path(&root, source, destination, more).error(), cause);
        assert_eq!(root.names("."), ["a", "b", "dir", "empty"]);
        assert_eq!(root.names("dir"), ["c"]);
        assert_eq!(root.text("b"), "2");
    }
}

#[test]
fn a_move_into_a_missing_directory_names_its_own_way_to_make_it() {
    let root = Root::with("a", "1");
    let refusal = move_path(&root, "a", "new/deep/a", json!({}));
    assert!(refusal.text().contains("Set create_dirs to make it."));
    move_path(&root, "a", "new/deep/a", json!({"create_dirs": true})).ok();
    assert!(root.dir().join("new/deep/a").is_file());
}

#[test]
fn of_many_moves_to_one_name_exactly_one_wins() {
    let root = Root::new();
    (0..20).for_each(|index| root.write(&format!("{index}/a"), index.to_string()));
    let replies = at_once(20, |index| {
        move_path(&root, &format!("{index}/a"), "0/b", json!({}))
    });
    let winner: usize = root.text("0/b").parse().unwrap();
    for (index, reply) in replies.iter().enumerate() {
        assert_eq!(reply.is_error(), index != winner);
        assert_eq!(root.path(&format!("{index}/a")).exists(), index != winner);
    }
}

#[test]
fn moves_in_opposite_directions_do_not_wait_for_each_other() {
    let root = Root::new();
    let ends =
        |index: usize| [["x", "y"], ["y", "x"]][index % 2].map(|dir| format!("{dir}/{index}"));
    (0..40).for_each(|index| root.write(&ends(index)[0], ""));
    at_once(40, |index| {
        move_path(&root, &ends(index)[0], &ends(index)[1], json!({})).ok()
    });
    assert!((0..40).all(|index| root.path(&ends(index)[1]).exists()));
}

#[test]
fn a_directory_with_contents_is_deleted_only_when_asked() {
    let root = Root::with("dir/sub/a", "1");
    root.write("dir/.hidden", "2");
    assert_eq!(
        delete(&root, "dir", false).error(),
        "directory is not empty"
    );
    assert_eq!(
        delete(&root, "dir/sub/a", false).ok(),
        json!({"path": "dir/sub/a", "deleted": "file"})
    );
    assert_eq!(delete(&root, "dir/sub", false).ok()["deleted"], "directory");
    assert_eq!(delete(&root, "dir/*", true).error(), "path does not exist");
    for whole in [".", "./", "dir/..", root.dir().to_str().unwrap()] {
        assert_eq!(
            delete(&root, whole, true).error(),
            "path does not end in a name"
        );
    }
    assert_eq!(root.names("dir"), [".hidden"]);
    delete(&root, "dir", true).ok();
    assert!(root.names(".").is_empty());
}

#[test]
fn a_read_only_file_is_neither_deleted_nor_replaced() {
    let root = Root::with("kept", "1");
    root.write("a", "2");
    let mut permissions = fs::metadata(root.path("kept")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(root.path("kept"), permissions).unwrap();
    assert_eq!(delete(&root, "kept", true).error(), "file is read-only");
    assert_eq!(
        move_path(&root, "a", "kept", json!({"overwrite": true})).error(),
        "file is read-only"
    );
    assert_eq!(root.text("kept"), "1");
}

#[cfg(unix)]
#[test]
fn links_are_moved_and_deleted_themselves_and_nothing_leaves_the_root() {
    use std::os::unix::fs::symlink;

    let root = Root::with("dir/a", "1");
    root.write("../outside/b", "2");
    symlink("../outside", root.path("out")).unwrap();
    symlink("../../outside", root.path("dir/out")).unwrap();
    symlink("dir/a", root.path("in")).unwrap();
    let absolute = root.parent().join("outside/b");
    for path in [
        "out/b",
        "../outside/b",
        "../outside",
        "..",
        absolute.to_str().unwrap(),
    ] {
        let forced = || json!({"overwrite": true, "create_dirs": true});
        for reply in [
            delete(&root, path, true),
            move_path(&root, path, "taken", forced()),
            move_path(&root, "dir/a", path, forced()),
        ] {
            assert!(reply.error().starts_with("path must stay within"), "{path}");
        }
    }
    let onto_its_target = move_path(&root, "in", "dir/a", json!({"overwrite": true}));
    assert_eq!(
        onto_its_target.error(),
        "source and destination are the same file"
    );
    fs::hard_link(root.path("dir/a"), root.path("dir/twin")).unwrap();
    let onto_its_twin = move_path(&root, "dir/a", "dir/twin", json!({"overwrite": true}));
    assert_eq!(
        onto_its_twin.error(),
        "source and destination are the same file"
    );

    move_path(&root, "in", "renamed", json!({})).ok();
    assert_eq!(delete(&root, "renamed", false).ok()["deleted"], "link");
    assert_eq!(root.text("dir/a"), "1");
    assert_eq!(delete(&root, "out/", true).ok()["deleted"], "link");
    delete(&root, "dir", true).ok();
    assert!(root.names(".").is_empty());
    assert_eq!(root.text("../outside/b"), "2");
}
