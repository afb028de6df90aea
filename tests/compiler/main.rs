//! What the compiler makes of code that uses the macros.

use std::fs;
use std::path::Path;
use std::process::Command;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// The expected messages are those of the Rust version in the workspace's manifest. After a
/// change to them, run this with `TRYBUILD=overwrite` and read the difference.
#[test]
#[ignore = "needs Rust 1.95 exactly, since it compares the compiler's own words"]
fn each_mistake_gives_the_expected_error() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("mistakes/*.rs");
    // A macro cannot see another block, so the compiler reports each item that the two repeat.
    cases.compile_fail("two_tools_blocks.rs");
}

#[test]
fn each_mistake_is_expected_to_give_one_error_and_no_warning() {
    let cases = Path::new(HERE)
        .join("mistakes")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect();
    assert!(cases.len() >= 75);
    for case in cases {
        let expected = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let count = |level| {
            expected
                .lines()
                .filter(|line| line.starts_with(level))
                .count()
        };
        assert_eq!(
            (count("error"), count("warning")),
            (1, 0),
            "{}",
            case.display()
        );
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let runtime = Path::new(HERE)
        .join("../../runtime")
        .canonicalize()
        .unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let from = entry.path();
        let to = to.join(entry.file_name());
        if from.is_dir() {
            copy(&from, &to);
        } else {
            let text = fs::read_to_string(from).unwrap();
            fs::write(
                to,
                text.replace(
                    "\"../../../../runtime\"",
                    &format!("'{}'", runtime.display()),
                ),
            )
            .unwrap();
        }
    }
}

/// Resolves its dependencies afresh, as a user does.
#[test]
#[ignore = "needs the registry and clippy, and builds with fat LTO"]
fn a_crate_outside_the_repository_is_lint_free_and_discovers_its_tools_in_every_profile() {
    let outside = tempfile::tempdir().unwrap();
    copy(&Path::new(HERE).join("downstream"), outside.path());
    let cargo = |arguments: &[&str]| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("downstream");
        let mut command = Command::new(env!("CARGO"));
        let output = command
            .args(arguments)
            .current_dir(&outside)
            .env("CARGO_TARGET_DIR", target)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    cargo(&[
        "clippy",
        "--workspace",
        "--",
        "-D",
        "warnings",
        "-D",
        "clippy::pedantic",
    ]);
    for profile in ["dev", "release"] {
        assert_eq!(
            cargo(&["run", "--profile", profile])
                .lines()
                .collect::<Vec<_>>(),
            [
                r#"all: ["search", "shout"]"#,
                r#"tagged read: ["search"]"#,
                r#"from extras: ["shout"]"#,
                "Search the catalogue.",
                r#"[{"name":"green tea"}]"#,
                "HELLO",
                "0.21291890726713458",
            ]
        );
    }
}

#[test]
#[ignore = "needs the registry"]
fn a_crate_that_needs_a_later_inventory_resolves_without_the_default_feature() {
    let resolves = |default_features: bool| {
        let outside = tempfile::tempdir().unwrap();
        let runtime = Path::new(HERE).join("../../runtime");
        let manifest = format!(
            "[package]\nname = 'app'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n\
             [dependencies]\ninventory = '0.3.26'\n\
             toolwright = {{ path = '{}', default-features = {default_features} }}",
            runtime.display()
        );
        fs::write(outside.path().join("Cargo.toml"), manifest).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo
            .arg("generate-lockfile")
            .current_dir(&outside)
            .output()
            .unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        if output.status.success() {
            Ok(())
        } else {
            Err(complaint)
        }
    };
    assert_eq!(resolves(false), Ok(()));
    assert!(resolves(true).unwrap_err().contains("inventory"));
}
