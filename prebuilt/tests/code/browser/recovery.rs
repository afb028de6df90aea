//! Whatever a page does, the call ends and the next one works.

use std::process::Command;

use serde_json::json;

use super::{browser, site};
use crate::server::{Answer, Server};
use crate::support::{Bench, assert_has};

/// A deadline that is short enough to wait for can also pass on a busy machine.
async fn until_it_works(browser: &Bench, url: &str) {
    for _ in 0..10 {
        if !browser
            .call(json!({"action": "goto", "url": url}))
            .await
            .is_error()
        {
            return;
        }
    }
    panic!("{url} does not load");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn endless_scripts_and_silent_servers_time_out() {
    let server = site("<script>setInterval(() => { for (;;); })</script>").await;
    let browser = browser(|options| options.allowed_addresses([server.address]).timeout_ms(2000));
    let _may_be_late = browser.call(json!({"action": "launch"})).await;
    for (action, parameter, value) in [
        ("execute_js", "js_code", "for (;;);"),
        (
            "execute_js",
            "js_code",
            "for (;;) console.log('flood'.repeat(100))",
        ),
        ("goto", "url", &server.url("/silent")),
        ("goto", "url", &server.url("/")),
    ] {
        let error = browser.refuses(action, parameter, value).await;
        assert_eq!(error, "The action timed out after 2000 ms", "{value}");
        until_it_works(&browser, &server.url("/fine")).await;
    }
    let list = browser.just("list_tabs").await;
    assert_eq!(
        (&list["total_count"], &list["current_tab"]),
        (&json!(1), &json!("tab_1"))
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_memory_hog_costs_only_its_tab() {
    let server = site("<title>Home</title>").await;
    let broken = Server::always(Answer::raw("")).await;
    let browser = browser(|options| {
        options
            .allowed_addresses([server.address, broken.address])
            .memory_limit_bytes(1 << 30)
    });
    browser.act("launch", "url", server.url("/")).await;
    browser.just("new_tab").await;
    let hog = "const all = []; for (;;) all.push(Array(1e6).fill(0.5))";
    assert_has(
        browser.refuses("execute_js", "js_code", hog).await,
        "The page crashed",
    );
    let view = browser.act("goto", "url", server.url("/again")).await;
    assert_eq!(
        [&view["tab_id"], &view["all_tabs"]["tab_1"]["title"]],
        ["tab_2", "Home"]
    );
    assert_has(
        browser.refuses("goto", "url", broken.url("/")).await,
        "ERR_EMPTY_RESPONSE",
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_browser_that_is_killed_can_be_launched_again() {
    let folder = tempfile::TempDir::new().unwrap();
    let wrapper = folder.path().join("chromium");
    let id_file = folder.path().join("id");
    // Written by another process, since a file that any of ours has open for writing cannot be run.
    let write = r#"printf '#!/bin/sh\necho $$ >%s\nexec %s "$@"\n' "$1" \
        "$(command -v chromium || command -v chromium-browser || command -v google-chrome)" >"$0"
        chmod +x "$0""#;
    Command::new("sh")
        .args(["-c", write])
        .args([&wrapper, &id_file])
        .status()
        .unwrap();
    let mut browser = browser(|options| options.executable(wrapper).max_sessions(1));
    browser.just("launch").await;
    Command::new("sh")
        .args(["-c", r#"kill -KILL $(cat "$0")"#])
        .arg(id_file)
        .status()
        .unwrap();
    assert_has(
        browser.error(json!({"action": "back"})).await,
        "its tabs are gone",
    );
    assert_eq!(browser.just("launch").await["tab_id"], "tab_1");

    browser.switch_agent("second");
    assert_has(
        browser.error(json!({"action": "launch"})).await,
        "limit of 1 sessions",
    );
}
