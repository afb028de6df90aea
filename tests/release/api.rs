//! The public API of the three crates.

use std::path::Path;
use std::process::Command;

use crate::{released, snapshot};

const CRATES: [&str; 3] = ["toolwright", "toolwright-macros", "toolwright-prebuilt"];

#[test]
#[ignore = "needs Rust 1.95 exactly, since it reads rustdoc's unstable JSON"]
fn the_public_api_is_as_recorded() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let output = Command::new(env!("CARGO"))
        .args([
            "doc",
            "--locked",
            "--workspace",
            "--all-features",
            "--no-deps",
        ])
        .env("RUSTDOC", here.join("../../scripts/rustdoc-unstable"))
        .env("UNSTABLE_FLAGS", "-Z unstable-options --output-format json")
        // Another set of flags makes Cargo document again what it has as HTML.
        .env("RUSTDOCFLAGS", "--cfg json")
        .env("CARGO_TARGET_DIR", target)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    for name in CRATES {
        let json = target.join(format!("doc/{}.json", name.replace('-', "_")));
        let api = public_api::Builder::from_rustdoc_json(json)
            .omit_blanket_impls(true)
            .build()
            .unwrap();
        let lines = condensed(&api);
        snapshot::assert_matches(&format!("tests/release/snapshots/{name}.txt"), &lines);
        released::assert_nothing_is_gone(&format!("{name}.txt"), &lines, as_now);
    }
}

/// A released line, with the changes that break no program. `first_release.rs` uses each of them.
fn as_now(line: &str) -> String {
    // A private module's name shows in another crate's signatures.
    let line = line.replace(
        "toolwright::registry::filter::",
        "toolwright::tool::filter::",
    );
    if line.ends_with("Debug for toolwright::policy::Call<'a>") {
        return line.replace("impl<'a>", "impl").replace("'a", "'_");
    }
    // `State<T>` now takes a `T` of any size.
    if line.contains("toolwright::State<T>") {
        const UNSIZED: &str = "?core::marker::Sized";
        return match line.split_once(" where ") {
            Some(_) => format!("{line} + {UNSIZED}"),
            None if line.contains("<T: core::marker::Send") => {
                line.replace("<T: ", &format!("<T: {UNSIZED} + "))
            }
            None if line.contains("<T: ") => line.replacen('>', &format!(" + {UNSIZED}>"), 1),
            None => line.replacen("<T>", &format!("<T: {UNSIZED}>"), 1),
        };
    }
    line
}

/// One line for each item, without the methods that an `impl` of a standard trait implies, and
/// with no auto traits but `Send` and `Sync`.
fn condensed(api: &public_api::PublicApi) -> String {
    let mut lines = Vec::new();
    let mut is_in_trait_impl = false;
    for line in api.items().map(ToString::to_string) {
        if line.starts_with("impl") {
            is_in_trait_impl = line.contains(" for ");
            let minor = [
                "::Freeze ",
                "Unpin ",
                "UnwindSafe ",
                "::StructuralPartialEq ",
            ];
            if minor.iter().any(|name| line.contains(name)) {
                continue;
            }
        } else if is_in_trait_impl && is_member(&line) {
            continue;
        } else {
            is_in_trait_impl = false;
        }
        lines.push(line + "\n");
    }
    lines.concat()
}

/// Whether the item belongs to a type, as against a module.
fn is_member(line: &str) -> bool {
    let path = line.split(['(', '=']).next().unwrap_or_default();
    let is_function_or_type = line.starts_with("pub type") || path.contains("fn ");
    let mut segments = path.split('<').next().unwrap_or_default().split([' ', ':']);
    is_function_or_type && segments.any(|segment| segment.starts_with(char::is_uppercase))
}
