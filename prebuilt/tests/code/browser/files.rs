//! PDFs go into the root, and uploads come from it.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use toolwright::ToolContext;

use super::{browser, element, showing};
use crate::support::assert_has;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_pdf_replaces_only_a_pdf_and_in_one_step() {
    let (browser, _server, _) = showing("<p>Tea").await;
    let root = browser.root();
    fs::write(root.join("main.rs"), "fn main() {}").unwrap();
    symlink("main.rs", root.join("link.pdf")).unwrap();
    for path in ["main.rs", "link.pdf", "new/a.pdf.txt", "new/a.pdf/", "."] {
        let error = browser.refuses("save_pdf", "file_path", path).await;
        assert_eq!(error, "file_path must name a .pdf file", "{path}");
    }
    fs::create_dir(root.join("folder.pdf")).unwrap();
    assert_has(
        browser.refuses("save_pdf", "file_path", "folder.pdf").await,
        "not a file",
    );

    fs::hard_link(root.join("main.rs"), root.join("old.PDF")).unwrap();
    fs::set_permissions(root.join("old.PDF"), fs::Permissions::from_mode(0o640)).unwrap();
    let mut reader = fs::File::open(root.join("old.PDF")).unwrap();
    browser.act("save_pdf", "file_path", "old.PDF").await;
    let mut before = String::new();
    reader.read_to_string(&mut before).unwrap();
    assert_eq!(
        [before, fs::read_to_string(root.join("main.rs")).unwrap()],
        ["fn main() {}"; 2]
    );
    assert!(fs::read(root.join("old.PDF")).unwrap().starts_with(b"%PDF"));
    assert_eq!(
        root.join("old.PDF")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(root.read_dir().unwrap().count(), 4);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn uploads_are_copies_of_files_in_the_root() {
    let (browser, _server, view) = showing(
        "<input id=one type=file aria-label=One><input id=many type=file multiple hidden>\
         <button onclick='setTimeout(() => many.click(), 100)'>Attach</button><button>Other</button>",
    )
    .await;
    let root = browser.root();
    let outside = tempfile::NamedTempFile::new().unwrap();
    fs::create_dir(root.join("sub")).unwrap();
    fs::write(root.join("é a.txt"), "first").unwrap();
    fs::write(root.join("sub/é a.txt"), "second").unwrap();
    symlink(outside.path(), root.join("link")).unwrap();
    fs::File::create(root.join("huge"))
        .unwrap()
        .set_len(513 << 20)
        .unwrap();
    let uploading = |name, files: &[&str]| json!({"action": "upload_file", "ref": element(&view, name)["ref"], "files": files});
    for (name, files, cause) in [
        ("One", &["link"][..], "must stay within"),
        ("One", &["../a"], "must stay within"),
        (
            "One",
            &[outside.path().to_str().unwrap()],
            "must stay within",
        ),
        ("Attach", &["é a.txt", "missing"], "does not exist"),
        ("One", &["sub"], "not a file"),
        ("One", &["huge"], "512 MiB in all"),
        ("One", &["é a.txt", "sub/é a.txt"], "only one file"),
        ("Other", &["é a.txt"], "opened no file chooser"),
    ] {
        assert_has(browser.error(uploading(name, files)).await, cause);
    }
    assert_eq!(browser.js("one.files.length + many.files.length").await, 0);

    let done = browser
        .ok(uploading("Attach", &["é a.txt", "sub/é a.txt"]))
        .await;
    assert_eq!(done.get("notes"), None);
    fs::remove_file(root.join("é a.txt")).unwrap();
    symlink(outside.path(), root.join("é a.txt")).unwrap();
    let read = "Promise.all([...many.files].map(async f => [f.name, f.type, await f.text()]))";
    assert_eq!(
        browser.js(read).await,
        json!([
            ["é a.txt", "text/plain", "first"],
            ["é a.txt", "text/plain", "second"]
        ])
    );
}

#[tokio::test]
async fn uploads_need_a_root_and_are_off_by_default() {
    let upload = json!({"action": "upload_file", "ref": "e1", "files": ["Cargo.toml"]});
    let browser_with_uploads = browser(|options| options);
    let no_root = ToolContext::new();
    let refused = browser_with_uploads.call_in(&no_root, upload.clone()).await;
    assert_has(refused.text(), "Uploads need a root");

    let browser = browser(|_| toolwright_prebuilt::browser::BrowserOptions::default());
    assert_eq!(
        browser.error(upload).await,
        "Uploads are off until the operator sets allow_uploads"
    );
}
