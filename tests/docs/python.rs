//! Runs every Python example in the README and under `docs/`.

#![cfg(unix)]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = root.join("docs").read_dir().unwrap();
    docs.map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")])
        .collect()
}

/// A directory in which the examples find the programs that they start, wherever Cargo built them.
fn directory_with_programs() -> TempDir {
    let this_test = env::current_exe().unwrap();
    let examples = this_test.ancestors().nth(2).unwrap().join("examples");
    for name in ["mcp_server", "shop"] {
        assert!(
            examples.join(name).exists(),
            "the example {name} is not built; run `cargo build --workspace --examples`"
        );
    }
    let directory = tempfile::tempdir().unwrap();
    let debug = directory.path().join("target/debug");
    fs::create_dir_all(&debug).unwrap();
    symlink(&examples, debug.join("examples")).unwrap();
    symlink(examples.join("shop"), debug.join("shop")).unwrap();
    directory
}

#[test]
#[ignore = "needs Python with mcp and fastmcp, as TOOLWRIGHT_TEST_PYTHON"]
fn the_python_examples_run() {
    let python = env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON is not set");
    let directory = directory_with_programs();
    let mut tutorial_checked = false;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for block in text.split("```python\n").skip(1) {
            let (program, rest_of_page) = block.split_once("```").unwrap();
            fs::write(directory.path().join("example.py"), program).unwrap();
            // `output` closes standard input, so an example that is a server ends at once.
            let output = Command::new(&python)
                .arg("example.py")
                .current_dir(&directory)
                // FastMCP's banner would ask PyPI for its latest version.
                .env("FASTMCP_CHECK_FOR_UPDATES", "off")
                .output()
                .unwrap();
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{}: {errors}", page.display());

            if page.ends_with("tutorial.md") {
                let printed = String::from_utf8(output.stdout).unwrap();
                assert!(
                    rest_of_page.contains(&format!("client.py\n{printed}```")),
                    "the tutorial does not show what its client prints:\n{printed}"
                );
                tutorial_checked = true;
            }
        }
    }
    assert!(tutorial_checked, "the tutorial has no Python block");
}
