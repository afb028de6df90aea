//! No path leaves the root. All that lies "outside" here is in the test's own temporary directory.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{replace, replacement};
use crate::support::{Root, call_with, rooted_at};

const SECRET: &str = "word: hidden";

/// A root with `outside/a.txt` beside it.
fn root_with_neighbour() -> Root {
    let root = Root::with("sub/a.txt", "word: open");
    root.write("../outside/a.txt", SECRET);
    root.write("../outside/hidden-name", "");
    root
}

#[track_caller]
fn assert_neighbour_untouched(root: &Root) {
    assert_eq!(root.text("../outside/a.txt"), SECRET);
    assert_eq!(root.names("../outside"), ["a.txt", "hidden-name"]);
}

/// Every way for a tool to use a directory, or the `a.txt` in it.
fn calls_into(dir: &str) -> Vec<(&'static str, Value)> {
    let mut calls = calls_on(&format!("{dir}/a.txt"));
    calls.extend([
        (
            "file_write",
            json!({"path": format!("{dir}/new/b.txt"), "content": "x", "create_dirs": true}),
        ),
        (
            "str_replace_editor",
            json!({"command": "create", "path": format!("{dir}/c.txt"), "file_text": "x"}),
        ),
        (
            "str_replace_editor",
            json!({"command": "view", "path": dir}),
        ),
        ("list_files", json!({"path": dir, "recursive": true})),
        ("file_search", json!({"query": "word", "path": dir})),
        ("search_files", json!({"path": dir, "regex": "word"})),
    ]);
    calls
}

fn calls_on(file: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("file_read", json!({"path": file})),
        ("file_search", json!({"query": "word", "path": file})),
        (
            "file_write",
            json!({"path": file, "content": "word: mine", "mode": "overwrite"}),
        ),
        (
            "file_write",
            json!({"path": file, "content": "!", "mode": "append"}),
        ),
        (
            "str_replace_editor",
            json!({"command": "view", "path": file}),
        ),
        (
            "str_replace_editor",
            json!({"command": "insert", "path": file, "insert_line": 0, "new_str": "x"}),
        ),
        ("str_replace_editor", replacement(file, "word:", "word;")),
    ]
}

fn refusal(root: &Root) -> String {
    format!(
        "path must stay within the configured root: {}",
        root.dir().display()
    )
}

#[test]
fn every_way_out_is_refused_by_every_tool() {
    let root = root_with_neighbour();
    let outside = root.parent().join("outside");
    symlink("../outside", root.path("relative")).unwrap();
    symlink(&outside, root.path("absolute")).unwrap();
    symlink("../relative", root.path("sub/chained")).unwrap();
    symlink("..", root.path("sub/up")).unwrap();
    symlink(outside.join("a.txt"), root.path("file-link")).unwrap();
    symlink("../outside/new.txt", root.path("dangling")).unwrap();

    let through_root = root.path("../outside");
    let same_prefix = root.parent().join("root-2");
    let absolute = [&outside, &through_root, &same_prefix].map(|path| path.to_str().unwrap());
    let relative = [
        "../outside",
        "sub/../../outside",
        "nope/../../outside",
        "relative",
        "absolute",
        "sub/chained",
        "sub/up/../outside",
    ];
    let calls = relative.into_iter().chain(absolute).flat_map(calls_into);
    for (tool, arguments) in calls.chain(["file-link", "dangling"].into_iter().flat_map(calls_on)) {
        assert_eq!(
            root.call(tool, arguments.clone()).error(),
            refusal(&root),
            "{tool} {arguments}"
        );
    }
    assert_neighbour_untouched(&root);
}

#[test]
fn globs_and_walks_stay_inside() {
    let root = root_with_neighbour();
    symlink("../outside", root.path("link")).unwrap();
    for glob in [
        "../outside/*".to_owned(),
        "**/../../*/a.txt".to_owned(),
        format!("{}/outside/*", root.parent().display()),
    ] {
        assert_eq!(
            root.call("file_search", json!({"query": "word", "glob": glob}))
                .error(),
            refusal(&root)
        );
        assert_eq!(
            root.call(
                "search_files",
                json!({"path": ".", "regex": "word", "file_pattern": glob})
            )
            .error(),
            refusal(&root)
        );
    }
    for glob in ["link/*", "{..,x}/outside/*", ".[.]/outside/*"] {
        assert_eq!(
            root.call("file_search", json!({"query": "word", "glob": glob}))
                .ok()["results"],
            json!([])
        );
    }
    let listing = root
        .call("list_files", json!({"path": ".", "recursive": true}))
        .ok();
    assert_eq!(listing["files"], json!(["link", "sub/a.txt"]));
}

#[test]
fn links_that_stay_inside_are_followed_and_kept() {
    let root = Root::with("sub/a.txt", "0");
    symlink("sub/a.txt", root.path("relative")).unwrap();
    symlink(root.path("sub/a.txt"), root.path("sub/absolute")).unwrap();
    symlink(root.path("sub"), root.path("dir")).unwrap();
    for (count, path) in ["relative", "sub/absolute", "dir/a.txt"]
        .into_iter()
        .enumerate()
    {
        let read = root.call("file_read", json!({"path": path})).ok();
        assert_eq!(
            (&read["path"], &read["content"]),
            (&json!(path), &json!(count.to_string()))
        );
        replace(&root, path, &count.to_string(), &(count + 1).to_string()).ok();
    }
    assert!(root.path("relative").is_symlink() && root.path("sub/absolute").is_symlink());
    assert_eq!(
        root.call("file_read", json!({"path": "sub/../sub/a.txt"}))
            .ok()["path"],
        "sub/a.txt"
    );
    assert_eq!(
        root.call("list_files", json!({"path": "."})).ok()["directories"],
        json!(["dir", "sub"])
    );
}

#[test]
fn a_root_behind_a_link_takes_absolute_paths_in_either_spelling() {
    let root = Root::with("a.txt", "text");
    let alias = root.parent().join("alias");
    symlink(root.dir(), &alias).unwrap();
    for configured in [&alias, &root.dir()] {
        for spelling in [&alias, &root.dir()] {
            let read = call_with(
                "file_read",
                json!({"path": spelling.join("a.txt")}),
                &rooted_at(configured),
            )
            .ok();
            assert_eq!(
                (&read["path"], &read["content"]),
                (&json!("a.txt"), &json!("text"))
            );
        }
    }
}

#[test]
fn a_link_swapped_in_while_calls_run_leads_nowhere() {
    let root = root_with_neighbour();
    let is_done = AtomicBool::new(false);
    let mut replies = Vec::new();
    let swaps = [("sub", "../outside"), ("sub/a.txt", "../../outside/a.txt")];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for (name, target) in swaps
                .iter()
                .cycle()
                .take_while(|_| !is_done.load(Ordering::Relaxed))
            {
                // A call may recreate the name while it is away, so any step can fail.
                let _ = fs::rename(root.path(name), root.path("aside"));
                let _ = symlink(target, root.path(name));
                let _ = fs::remove_file(root.path(name));
                if fs::rename(root.path("aside"), root.path(name)).is_err() {
                    let _ = fs::remove_dir_all(root.path("aside"));
                }
            }
        });
        let calls = calls_into("sub").into_iter().cycle().take(3000);
        let made = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            replies.extend(calls.map(|(tool, arguments)| root.call(tool, arguments)));
        }));
        is_done.store(true, Ordering::Relaxed);
        made.unwrap();
    });

    assert_neighbour_untouched(&root);
    for reply in &replies {
        reply.assert_answered();
        assert!(!reply.text().contains("hidden"), "{}", reply.text());
    }
    assert!(
        replies.iter().any(|reply| !reply.is_error()),
        "no call met the real directory"
    );
    assert!(
        replies
            .iter()
            .any(|reply| reply.text().contains("must stay within")),
        "no call met the link"
    );
}
