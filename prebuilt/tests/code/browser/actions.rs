//! Each action, with its limits and errors.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{browser, element, showing};
use crate::server::{Answer, Server};
use crate::support::{assert_has, text};

#[tokio::test]
async fn arguments_are_checked_before_anything_starts() {
    let browser = browser(|options| options);
    for needs in [
        "goto url",
        "click coordinate",
        "double_click coordinate",
        "hover coordinate",
        "type text",
        "fill ref",
        "select_option ref",
        "upload_file ref",
        "press_key key",
        "switch_tab tab_id",
        "close_tab tab_id",
        "wait duration",
        "execute_js js_code",
        "save_pdf file_path",
    ] {
        let (action, parameter) = needs.split_once(' ').unwrap();
        let expected = format!("{parameter} parameter is required for {action} action");
        assert_eq!(browser.error(json!({"action": action})).await, expected);
    }
    for bad in ["10", "1.5,2", "a,b", "1,2,3"] {
        let expected = format!("Invalid coordinate format: {bad}. Use 'x,y'");
        assert_eq!(browser.refuses("click", "coordinate", bad).await, expected);
    }
    assert_has(
        browser.refuses("hover", "coordinate", "5,720").await,
        "outside the 1280x720",
    );
    assert_eq!(
        browser.refuses("press_key", "key", "Hyper+x").await,
        "Unknown key: Hyper+x"
    );
    for url in [
        "file:///",
        "chrome://version",
        "about:flags",
        "data:,x",
        "javascript:1",
        "view-source:http://a.test",
    ] {
        assert_has(
            browser.refuses("launch", "url", url).await,
            "is not allowed",
        );
    }
    assert_has(
        browser.refuses("goto", "url", "site.test").await,
        "Invalid URL",
    );
    let long_wait = browser
        .call(json!({"action": "wait", "duration": 26}))
        .await;
    assert_has(long_wait.text(), "must be at most 25");

    for action in ["back", "close", "read_page"] {
        assert_eq!(
            browser.error(json!({"action": action})).await,
            "Browser not launched"
        );
    }
    assert_eq!(
        browser.just("list_tabs").await,
        json!({"tabs": {}, "total_count": 0, "current_tab": null})
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn tabs_and_history_belong_to_one_agent_until_it_closes_them() {
    let (mut browser, server, view) = showing("<title>Home</title>").await;
    let home = json!({"url": server.url("/"), "title": "Home"});
    assert_eq!(
        view,
        json!({"url": home["url"], "title": "Home", "viewport": {"width": 1280, "height": 720},
               "tab_id": "tab_1", "all_tabs": {"tab_1": home}, "elements": [],
               "message": "Browser launched"})
    );
    assert_eq!(
        browser.error(json!({"action": "launch"})).await,
        "Browser is already launched"
    );
    assert_eq!(
        browser.act("goto", "url", server.url("/next")).await["title"],
        "/next"
    );
    assert_has(&browser.just("forward").await["message"], "no page");
    assert_eq!(browser.just("back").await["title"], "Home");
    assert_eq!(browser.just("forward").await["title"], "/next");
    assert_eq!(
        browser.refuses("close_tab", "tab_id", "tab_1").await,
        "Cannot close the last tab"
    );

    assert_eq!(browser.just("new_tab").await["url"], "about:blank");
    assert_eq!(
        browser.act("new_tab", "url", server.url("/third")).await["tab_id"],
        "tab_3"
    );
    assert_eq!(
        browser.act("view_source", "tab_id", "tab_1").await["title"],
        "/next"
    );
    let list = browser.just("list_tabs").await;
    assert_eq!(
        (&list["total_count"], &list["current_tab"]),
        (&json!(3), &json!("tab_3"))
    );
    assert_eq!(
        list["tabs"]["tab_1"],
        json!({"url": server.url("/next"), "title": "/next", "is_current": false})
    );
    browser.act("switch_tab", "tab_id", "tab_2").await;
    assert_eq!(browser.just("list_tabs").await["current_tab"], "tab_2");
    assert_eq!(
        browser.act("close_tab", "tab_id", "tab_2").await["tab_id"],
        "tab_1"
    );
    assert_eq!(
        browser.refuses("switch_tab", "tab_id", "tab_2").await,
        "Tab 'tab_2' not found"
    );

    let first = browser.ctx.clone();
    browser.switch_agent("second");
    assert_eq!(
        browser.error(json!({"action": "close"})).await,
        "Browser not launched"
    );
    browser.ctx = first;
    assert_eq!(
        browser.just("close").await,
        json!({"message": "Browser closed", "is_running": false})
    );
    assert_eq!(
        browser.error(json!({"action": "back"})).await,
        "Browser not launched"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_mouse_scrolls_hovers_and_opens_dialogs_and_tabs() {
    let (browser, _server, view) = showing(
        "<!doctype html><body style='height: 1700px'>\
         <button onmouseenter='document.title = `over`' ondblclick='document.title = `twice`'>Target</button>\
         <button onclick='document.title = confirm(`Sure?`)'>Ask</button>\
         <a href=/file download>Save</a> <input type=file aria-label=Upload> <a href=/popup target=_blank>Open</a>",
    )
    .await;
    let target = &element(&view, "Target")["coordinate"];
    assert_eq!(
        browser.act("hover", "coordinate", target.clone()).await["title"],
        "over"
    );
    assert_eq!(
        browser
            .act("double_click", "coordinate", target.clone())
            .await["title"],
        "twice"
    );
    let asked = browser.click(&view, "Ask").await;
    assert_eq!(asked["title"], "false");
    assert_has(&asked["notes"], "Sure?");
    for (name, note) in [
        ("Save", "download was refused"),
        ("Upload", "Use upload_file"),
        ("Open", "opened tab_2"),
    ] {
        let mut shown = browser.click(&view, name).await;
        for _ in 0..100 {
            if shown["notes"].is_null() {
                shown = browser.act("wait", "duration", 0.2).await;
            }
        }
        assert_has(&shown["notes"], note);
    }
    assert_eq!(
        browser.act("switch_tab", "tab_id", "tab_2").await["title"],
        "/popup"
    );
    let closed = browser
        .act(
            "execute_js",
            "js_code",
            "close(); await new Promise(() => {})",
        )
        .await;
    assert_eq!(closed["tab_id"], "tab_1");

    assert_eq!(browser.just("scroll_down").await["elements"], json!([]));
    assert_eq!(browser.js("scrollY").await, 720);
    element(&browser.just("scroll_up").await, "Target");
    assert_has(&browser.just("scroll_up").await["message"], "no further");
    browser.js("document.body.outerHTML = '<div id=box style=\"height: 600px; overflow: auto\"><p style=\"height: 5000px\">'").await;
    browser.just("scroll_down").await;
    assert_eq!(browser.js("box.scrollTop").await, 600);
    let start = Instant::now();
    browser.act("wait", "duration", 0.7).await;
    assert!(start.elapsed().as_millis() >= 700);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn scripts_give_json_or_what_they_threw() {
    let (browser, _server, _) = showing("<p id=p>Hi</p><script>var own = 7</script>").await;
    let threw =
        |kind, message| json!({"error": true, "error_type": kind, "error_message": message});
    for (code, expected) in [
        (
            "const a = own; ({a, list: [1n, new Set([2])]})",
            json!({"a": 7, "list": ["1", [2]]}),
        ),
        ("const a = '[1]'; a", json!("[1]")),
        ("return await Promise.resolve(2)", json!(2)),
        (
            "fetch('/x').then(r => r.text())",
            json!("<title>/x</title>"),
        ),
        ("[undefined, p]", json!([null, "<p id=\"p\">Hi</p>"])),
        (
            "[/a/g, new Map([[1, 2]]).keys(), '🦀'[0]]",
            json!(["/a/g", [1], "\u{fffd}"]),
        ),
        ("undefined", json!(null)),
        ("0 / 0", json!("NaN")),
        (
            r"document.title = '\ud83e\\ud83e🦀'",
            json!("\u{fffd}\\ud83e🦀"),
        ),
        ("throw new RangeError('far')", threw("RangeError", "far")),
        ("Promise.reject('no')", threw("string", "no")),
        ("missing", threw("ReferenceError", "missing is not defined")),
        (
            "'é'.repeat(5001)",
            json!("é".repeat(5000) + "\n[truncated: the first 5000 characters]"),
        ),
    ] {
        assert_eq!(browser.js(code).await, expected, "{code}");
    }
    assert_eq!(browser.js("(").await["error_type"], "SyntaxError");
    assert_has(&browser.js("window").await["error_message"], "circular");
    assert_has(browser.js("Array(1e5).fill(1)").await, "[truncated");
    browser
        .js("Document.prototype.querySelectorAll = JSON.stringify = setTimeout = null")
        .await;
    let crowded = browser
        .act(
            "execute_js",
            "js_code",
            "p.innerHTML = '<a href=#>x</a> '.repeat(300)",
        )
        .await;
    assert_eq!(crowded["elements"].as_array().unwrap().len(), 200);
    assert_has(&crowded["notes"], "200 of 300");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn source_console_and_pdf_keep_to_their_limits() {
    let page = "<!DOCTYPE html><html><head><script>console.warn('n', 1, {a: [2]}, ['b']); nothing()</script></head><body></body></html>";
    let (browser, server, _) = showing(page).await;
    assert_eq!(browser.just("view_source").await["page_source"], page);
    let logs = browser.act("get_console_logs", "clear", true).await["console_logs"].take();
    assert_eq!(
        [&logs[0]["type"], &logs[0]["text"]],
        ["warning", "n 1 {a: Array(1)} [b]"]
    );
    assert_eq!(logs[0]["location"]["url"], server.url("/"));
    assert!(logs[0]["timestamp"].as_u64().unwrap() > 1_600_000_000_000);
    assert_has(&logs[1]["text"], "Uncaught ReferenceError: nothing");
    assert_eq!(
        browser.just("get_console_logs").await["console_logs"],
        json!([])
    );
    for (code, count, last) in [
        (
            "for (let n = 1; n <= 250; n++) console.log(n)",
            200,
            "250".to_owned(),
        ),
        (
            "for (let n = 0; n < 40; n++) console.log('é'.repeat(2000))",
            30,
            "é".repeat(997) + "...",
        ),
    ] {
        browser.js(code).await;
        let view = browser.just("get_console_logs").await;
        let logs = view["console_logs"].as_array().unwrap();
        assert_eq!(
            (logs.len(), text(&logs[logs.len() - 1]["text"])),
            (count, &*last)
        );
        assert_has(&view["notes"], "oldest console entries");
    }

    let saved = browser
        .act(
            "save_pdf",
            "file_path",
            browser.root().join("out/page.pdf").to_str(),
        )
        .await;
    assert_eq!(saved["pdf_saved"], "out/page.pdf");
    assert!(
        std::fs::read(browser.root().join("out/page.pdf"))
            .unwrap()
            .starts_with(b"%PDF")
    );
    let outside = tempfile::TempDir::new().unwrap();
    std::os::unix::fs::symlink(outside.path(), browser.root().join("link")).unwrap();
    let climbing = format!("../{}/a.pdf", outside.path().file_name().unwrap().display());
    for path in [
        "link/a.pdf",
        &climbing,
        outside.path().join("a.pdf").to_str().unwrap(),
    ] {
        assert_has(
            browser.refuses("save_pdf", "file_path", path).await,
            "must stay within",
        );
    }
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
    assert_has(
        browser.refuses("save_pdf", "file_path", "out").await,
        "must name a .pdf file",
    );

    browser
        .js("document.body.append(new Comment('🦀'.repeat(30000)))")
        .await;
    let source = browser.just("view_source").await["page_source"].take();
    let source = text(&source);
    assert!(source.starts_with("<!DOCTYPE") && source.ends_with("🦀--></body></html>"));
    assert!((19_900..=20_000).contains(&source.chars().count()) && source.contains("[truncated"));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn navigation_waits_for_the_dom_and_its_scripts_but_not_for_images() {
    let server = Server::new(|seen| {
        std::thread::sleep(Duration::from_millis(400));
        match &*seen.target {
            "/image" => Answer::silent(),
            "/empty" => Answer::status(204),
            "/app.js" => Answer::typed("text/javascript", "document.title = location.pathname"),
            _ => Answer::html(
                "<script type=module src=/app.js></script><img src=/image>\
                 <a href=#part>Part</a> <a href=/empty>Empty</a> <a href=/next>Next</a>",
            ),
        }
    })
    .await;
    let browser = browser(|options| options.allowed_addresses([server.address]));
    let view = browser.act("launch", "url", server.url("/first")).await;
    assert_eq!(view["title"], "/first");
    assert_eq!(
        browser.click(&view, "Part").await["url"],
        server.url("/first#part")
    );
    assert_eq!(browser.click(&view, "Empty").await["title"], "/first");
    assert_eq!(browser.click(&view, "Next").await["title"], "/next");
    assert_eq!(browser.just("back").await["title"], "/first");
}
