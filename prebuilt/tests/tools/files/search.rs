use serde_json::{Value, json};

use super::{lines, with};
use crate::support::Root;

fn search(root: &Root, query: &str, more: Value) -> Value {
    root.call("file_search", with(json!({"query": query}), more))
        .ok()
}

fn paths(result: &Value) -> Vec<&str> {
    result["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hit| hit["path"].as_str().unwrap())
        .collect()
}

fn grep(root: &Root, regex: &str, more: Value) -> Value {
    root.call(
        "search_files",
        with(json!({"path": ".", "regex": regex}), more),
    )
    .ok()
}

fn needles_in(paths: &[&str]) -> Root {
    let root = Root::new();
    paths.iter().for_each(|path| root.write(path, "needle\n"));
    root
}

#[test]
fn a_file_gives_its_name_hit_and_then_one_hit_a_line() {
    let root = Root::with("src/Été.txt", "x\n\t ÉTÉ and été \r\n");
    assert_eq!(
        search(&root, "été", json!({})),
        json!({"query": "été", "root": ".", "truncated": false, "results": [
            {"path": "src/Été.txt", "match_type": "filename", "line": null, "preview": "Été.txt"},
            {"path": "src/Été.txt", "match_type": "content", "line": 2, "preview": "ÉTÉ and été"},
        ]})
    );
}

#[test]
fn the_query_is_literal() {
    let root = Root::with("a", "abc\na.c(\n");
    assert_eq!(search(&root, "a.c(", json!({}))["results"][0]["line"], 2);
    assert_eq!(search(&root, "a.*", json!({}))["results"], json!([]));
}

#[test]
fn a_preview_over_240_characters_is_cut() {
    let root = Root::with("a", format!("{}\n{}", "é".repeat(240), "é".repeat(1_000)));
    let results = &search(&root, "é", json!({}))["results"];
    assert_eq!(results[0]["preview"], "é".repeat(240));
    assert_eq!(results[1]["preview"], "é".repeat(237) + "...");
}

#[test]
fn max_results_is_20_and_clamped() {
    let root = Root::with("a", lines(150));
    for (more, count) in [
        (json!({}), 20),
        (json!({"max_results": 0}), 1),
        (json!({"max_results": 500}), 100),
    ] {
        let result = search(&root, "line", more);
        assert_eq!(
            (paths(&result).len(), &result["truncated"]),
            (count, &json!(true))
        );
    }
    assert_eq!(
        search(&root, "line 150", json!({"max_results": 1}))["truncated"],
        false
    );
}

#[test]
fn results_are_in_name_order_whatever_the_threads_do() {
    let root = Root::new();
    let all: Vec<_> = (0..300)
        .map(|number| format!("{:02}/{number:03}", number / 7))
        .collect();
    for (number, path) in all.iter().enumerate().rev() {
        root.write(path, "padding\n".repeat(number % 5 * 200) + "needle");
    }
    root.write("99/blob", b"\0");
    for _ in 0..10 {
        let result = search(&root, "needle", json!({"max_results": 100}));
        assert_eq!(paths(&result), all[..100]);
        assert_eq!(result.get("notes"), None);
    }
}

#[test]
fn the_path_may_be_a_directory_or_a_file() {
    let root = needles_in(&["a.txt", "sub/b.txt", "sub/c.txt"]);
    let result = search(&root, "needle", json!({"path": "sub"}));
    assert_eq!(
        (&result["root"], paths(&result)),
        (&json!("sub"), vec!["sub/b.txt", "sub/c.txt"])
    );
    assert_eq!(
        paths(&search(&root, "needle", json!({"path": "sub/c.txt"}))),
        ["sub/c.txt"]
    );
    assert_eq!(
        grep(&root, "needle", json!({"path": "sub/c.txt"}))["output"],
        "sub/c.txt:1:needle"
    );
}

#[test]
fn a_glob_applies_at_any_depth() {
    let root = needles_in(&["a.py", "b.rs", "src/c.py", "src/deep/d.py"]);
    let absolute = format!("{}/src/*.py", root.dir().display());
    for (glob, expected) in [
        ("*.py", &["a.py", "src/c.py", "src/deep/d.py"][..]),
        ("**/*.py", &["a.py", "src/c.py", "src/deep/d.py"]),
        ("src/*.py", &["src/c.py"]),
        ("./src/**", &["src/c.py", "src/deep/d.py"]),
        ("deep/", &["src/deep/d.py"]),
        ("{a,b}.*", &["a.py", "b.rs"]),
        (&absolute, &["src/c.py"]),
        ("", &["a.py", "b.rs", "src/c.py", "src/deep/d.py"]),
    ] {
        assert_eq!(
            paths(&search(&root, "needle", json!({"glob": glob}))),
            expected,
            "{glob}"
        );
    }
    assert_eq!(
        grep(&root, "needle", json!({"file_pattern": "d.*"}))["output"],
        "src/deep/d.py:1:needle"
    );
}

#[test]
fn skips_tool_directories_unless_the_search_starts_in_one() {
    let root = needles_in(&["sub/dist.txt"]);
    let skipped = ".git .hg .mypy_cache .pytest_cache .ruff_cache .tox .venv __pycache__ build dist htmlcov node_modules venv";
    skipped
        .split(' ')
        .for_each(|name| root.write(&format!("sub/{name}/a"), "needle"));
    let result = search(&root, "needle", json!({}));
    assert_eq!(paths(&result), ["sub/dist.txt"]);
    let note = "Skipped, searched only when given as path: \
                sub/.git, sub/.hg, sub/.mypy_cache, sub/.pytest_cache, sub/.ruff_cache and 8 more";
    assert_eq!(result["notes"], json!([note]));
    assert_eq!(
        grep(&root, "needle", json!({}))["output"],
        "sub/dist.txt:1:needle"
    );
    assert_eq!(
        paths(&search(&root, "needle", json!({"path": "sub/build"}))),
        ["sub/build/a"]
    );
}

#[test]
fn skips_binary_and_large_files_and_says_so() {
    let root = Root::with("blob", b"needle\0");
    root.write("fits", "needle\n".to_owned() + &" ".repeat(999_993));
    root.write("large", "needle\n".to_owned() + &" ".repeat(999_994));
    let notes = json!([
        "Skipped, over 1000000 bytes: large",
        "Skipped, binary: blob"
    ]);
    let result = search(&root, "needle", json!({}));
    assert_eq!((paths(&result), &result["notes"]), (vec!["fits"], &notes));
    assert_eq!(
        grep(&root, "needle", json!({})),
        json!({"output": "fits:1:needle", "truncated": false, "notes": notes})
    );
}

#[test]
fn only_search_files_leaves_hidden_files_out() {
    let root = needles_in(&[".env", ".github/ci.yml"]);
    assert_eq!(
        paths(&search(&root, "needle", json!({}))),
        [".env", ".github/ci.yml"]
    );
    assert_eq!(
        grep(&root, "needle", json!({})),
        json!({"output": "No matches found", "truncated": false, "notes": ["Skipped, hidden: .env, .github"]})
    );
}

#[test]
fn a_regex_sees_one_line_at_a_time_and_minds_case() {
    let root = Root::with("sub/a.rs", "fn one()\r\n  Fn two()\r\n\r\nfn three()");
    for (regex, output) in [
        (
            r"^fn \w+\(\)$",
            "sub/a.rs:1:fn one()\nsub/a.rs:4:fn three()",
        ),
        ("(?i)fn two", "sub/a.rs:2:  Fn two()"),
        (r"\A  Fn.*\z", "sub/a.rs:2:  Fn two()"),
        ("(?-m)^  Fn", "sub/a.rs:2:  Fn two()"),
        ("^$", "sub/a.rs:3:"),
        (r"one\(\)\s+Fn", "No matches found"),
        ("; rm a.rs", "No matches found"),
    ] {
        assert_eq!(
            grep(&root, regex, json!({})),
            json!({"output": output, "truncated": false}),
            "{regex}"
        );
    }
    let root = Root::with("a", "a".repeat(50_000));
    assert_eq!(
        grep(&root, "(a*)*b", json!({}))["output"],
        "No matches found"
    );
}

#[test]
fn search_files_stops_at_500_lines() {
    assert_eq!(
        grep(&Root::with("a", lines(500)), "line", json!({}))["truncated"],
        false
    );
    let result = grep(&Root::with("a", lines(501)), "line", json!({}));
    assert_eq!(
        result["output"]
            .as_str()
            .unwrap()
            .lines()
            .collect::<Vec<_>>()[499..],
        ["a:500:line 500"]
    );
    assert_eq!(result["truncated"], true);
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let root = Root::with("a", "é".repeat(200_000) + "needle" + &"z".repeat(200_000));
    let result = grep(&root, "needle", json!({}));
    assert_eq!(
        result["output"],
        format!("a:1:...{}needle{}...", "é".repeat(100), "z".repeat(388))
    );
    assert_eq!(result["truncated"], true);
}

#[test]
fn errors_name_their_cause() {
    let root = Root::new();
    for (arguments, cause) in [
        (json!({"query": " "}), "query is required"),
        (json!({"query": "a\nb"}), "query must be a single line"),
        (
            json!({"query": "a", "path": "nope"}),
            "search path does not exist",
        ),
        (
            json!({"query": "a".repeat(10_001)}),
            "Error searching files: the search is over 10000 characters long",
        ),
        (
            json!({"query": "a", "glob": "{".repeat(1001)}),
            "Error searching files: the glob is longer than 1000 bytes",
        ),
    ] {
        assert_eq!(root.call("file_search", arguments).error(), cause);
    }
    for (more, cause) in [
        (json!({"path": ""}), "path is required"),
        (json!({"path": "nope"}), "Directory not found: nope"),
        (
            json!({"regex": "f("}),
            "Error searching files: invalid regex: unclosed group",
        ),
        (
            json!({"file_pattern": "[a"}),
            r#"Error searching files: invalid glob "[a": unclosed character class; missing ']'"#,
        ),
    ] {
        assert_eq!(
            root.call(
                "search_files",
                with(json!({"path": ".", "regex": "a"}), more)
            )
            .error(),
            cause
        );
    }
    let nested = "{a,".repeat(249) + &"}".repeat(249);
    root.call("file_search", json!({"query": "a", "glob": nested}))
        .assert_answered();
}

#[test]
fn a_file_that_is_named_is_searched_whatever_its_size() {
    let text = lines(200_000).replace('\n', "\r\n") + &"x".repeat(2_000_000) + "needle";
    let utf16 = format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [text.into_bytes(), utf16] {
        let root = Root::with("big.log", bytes);
        let found = search(&root, "NEEDLE", json!({"path": "big.log"}));
        assert_eq!(found["results"][0]["line"], 200_001);
        assert_eq!(
            grep(
                &root,
                "^line 199999$",
                json!({"path": "big.log", "context_lines": 1})
            ),
            json!({"output": "big.log-199998-line 199998\nbig.log:199999:line 199999\nbig.log-200000-line 200000", "truncated": false})
        );
    }
}

#[test]
fn a_line_too_long_to_hold_is_an_error() {
    let root = Root::with("a", "x".repeat((64 << 20) + 1));
    assert_eq!(
        root.call("search_files", json!({"path": "a", "regex": "y"}))
            .error(),
        "cannot search the file: a line is over 67108864 bytes long"
    );
}

#[test]
fn context_is_shown_once_with_a_mark_at_each_gap() {
    let root = Root::with("a", lines(9));
    root.write("b", "line 1\nend");
    assert_eq!(
        grep(&root, "[139]", json!({"context_lines": 1}))["output"],
        "a:1:line 1\na-2-line 2\na:3:line 3\na-4-line 4\n--\na-8-line 8\na:9:line 9\n--\nb:1:line 1\nb-2-end"
    );
    let root = Root::with("a", lines(1000));
    let line_count = |result: &Value| result["output"].as_str().unwrap().lines().count();
    assert_eq!(
        line_count(&grep(&root, "line 500", json!({"context_lines": i64::MAX}))),
        41
    );
    assert_eq!(
        line_count(&grep(&root, "line 500", json!({"context_lines": -1}))),
        1
    );
    let result = grep(&root, "0$", json!({"context_lines": 9}));
    assert_eq!(
        (line_count(&result), &result["truncated"]),
        (500, &json!(true))
    );
}

#[test]
fn case_can_be_ignored_and_names_shown_alone() {
    let root = Root::with("a", "ÉTÉ\n".repeat(600));
    root.write("b", "hiver");
    root.write("c", "été".repeat(600));
    assert_eq!(
        grep(&root, "été", json!({"names_only": true}))["output"],
        "c"
    );
    assert_eq!(
        grep(
            &root,
            "été",
            json!({"names_only": true, "ignore_case": true, "context_lines": 2})
        ),
        json!({"output": "a\nc", "truncated": false})
    );
}

#[test]
fn gitignore_files_in_the_root_apply_on_request() {
    let root = needles_in(&[
        "a.log",
        "a.rs",
        "out/b.rs",
        "sub/c.log",
        "sub/keep.log",
        "sub/out/d.rs",
        "sub/tmp/e.rs",
        "tmp",
    ]);
    root.write("../.gitignore", "*.rs\n");
    root.write(
        ".gitignore",
        "\u{FEFF}*.log\r\n# a.rs\r\n[z-a]\r\n/out\r\ntmp/\r\n",
    );
    root.write("sub/.gitignore", "!/keep.log\n");
    let found = |path: &str, respect: bool| {
        grep(
            &root,
            "needle",
            json!({"path": path, "names_only": true, "respect_gitignore": respect}),
        )
    };
    assert_eq!(
        found(".", true)["output"],
        "a.rs\nsub/keep.log\nsub/out/d.rs\ntmp"
    );
    assert_eq!(
        found(".", true)["notes"][0],
        "Skipped, in .gitignore: a.log, out, sub/c.log, sub/tmp"
    );
    assert_eq!(found("sub", true)["output"], "sub/keep.log\nsub/out/d.rs");
    assert_eq!(found("out", true)["output"], "out/b.rs");
    assert_eq!(found("a.log", true)["output"], "a.log");
    assert_eq!(
        found(".", false)["output"]
            .as_str()
            .unwrap()
            .lines()
            .count(),
        8
    );
}

#[cfg(unix)]
#[test]
fn a_gitignore_that_links_out_of_the_root_is_not_read() {
    let root = needles_in(&["a.rs"]);
    root.write("../rules", "*.rs\n");
    std::os::unix::fs::symlink("../rules", root.path(".gitignore")).unwrap();
    assert_eq!(
        grep(&root, "needle", json!({"respect_gitignore": true}))["output"],
        "a.rs:1:needle"
    );
}
