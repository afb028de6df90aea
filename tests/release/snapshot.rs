//! Files that a test writes, so that a change to what they hold shows in review.

use std::path::Path;
use std::{env, fs};

/// Compares `actual` with the file at `path` from the repository's root. With `SNAPSHOTS=overwrite`
/// it writes the file instead.
#[track_caller]
pub(crate) fn assert_matches(path: &str, actual: &str) {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let root = folders.find(|folder| folder.join("Cargo.lock").exists());
    let file = root.unwrap().join(path);
    if env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
        return fs::write(file, actual).unwrap();
    }
    let expected = fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    let only_in = |sign: char, these: &str, those: &str| -> String {
        let lines = these
            .lines()
            .filter(|line| those.lines().all(|other| other != *line));
        lines.map(|line| format!("{sign} {line}\n")).collect()
    };
    assert!(
        expected == actual,
        "{path} has changed. If that is meant, run this with SNAPSHOTS=overwrite.\n{}{}",
        only_in('-', &expected, actual),
        only_in('+', actual, &expected),
    );
}
