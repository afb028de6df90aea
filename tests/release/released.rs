//! What each release made public, in `released/`. Nothing writes those files, so unlike a snapshot
//! they cannot be brought into line with a change.
//!
//! Each check also leaves what is public now in `target/tmp/release`, to be copied there at a release.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

/// Each release's name, with its file of this name.
pub(crate) fn files(name: &str, current: &str) -> Vec<(String, String)> {
    let next = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
    fs::create_dir_all(&next).unwrap();
    fs::write(next.join(name), current).unwrap();

    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let root = folders.find(|folder| folder.join("Cargo.lock").exists());
    let releases = root.unwrap().join("tests/release/released").read_dir();
    let read = |release: std::io::Result<fs::DirEntry>| {
        let release = release.unwrap();
        let text = fs::read_to_string(release.path().join(name)).unwrap();
        (release.file_name().into_string().unwrap(), text)
    };
    let files: Vec<_> = releases.unwrap().map(read).collect();
    assert!(files.iter().any(|(release, _)| release == "13db9d9"));
    files
}

/// Fails unless `current` has each line of each release's file. `as_now` rewrites an old line for
/// the changes that break no program.
#[track_caller]
pub(crate) fn assert_nothing_is_gone(name: &str, current: &str, as_now: impl Fn(&str) -> String) {
    let kept: HashSet<_> = current.lines().collect();
    for (release, text) in files(name, current) {
        let is_gone = |line: &&str| !kept.contains(line) && !kept.contains(&*as_now(line));
        let gone: Vec<_> = text.lines().filter(is_gone).collect();
        assert!(
            gone.is_empty(),
            "{release} had these in {name}, and programs may depend on them:\n{}",
            gone.join("\n")
        );
    }
}
