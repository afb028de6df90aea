//! Reading a page, and answering its dialogs.

use serde_json::json;

use super::{browser, showing, site};
use crate::server::{Answer, Server};
use crate::support::{assert_has, text};

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_markdown_has_what_the_page_shows_and_nothing_that_it_hides() {
    let (browser, server, _) = showing(
        "<!doctype html><title>SECRET</title><style>.off { display: none }</style>\
         <nav><a href=/next>Next</a></nav><h1>Tea &lt;b&gt;</h1>\
         <p class=off>SECRET<p style='visibility: hidden'>SECRET <span style='visibility: visible'>Peeking</span>\
         <p id=late></p><div style='display: flex'><span>12</span><span>34</span></div>\
         <div id=host><i>Slotted</i><u slot=none>SECRET</u></div>\
         <iframe srcdoc='<p>Framed'></iframe><div style='white-space: pre'>a\n  b</div>\
         <p style='white-space: pre-wrap'>12\n56</p><textarea>78\n90</textarea>\
         <form><input name=append id=field><input name=closest type=password value=SECRET><input type=hidden value=SECRET>\
         <select><option>SECRET<option selected>Oolong</select><button>Brew</button></form><footer>Small print</footer>\
         <script>late.textContent = 'Scripted'; field.value = 'Entered';\
         host.attachShadow({mode: 'open'}).innerHTML = '<h2>Shadowed <slot></slot></h2>'</script>",
    )
    .await;
    browser
        .js("document.readyState == 'complete' || await new Promise(r => onload = r)")
        .await;
    let page = browser.just("read_page").await;
    let markdown = text(&page["page_markdown"]);
    assert!(
        !markdown.contains("SECRET") && !markdown.contains("1234"),
        "{markdown}"
    );
    let link = format!("[Next]({})", server.url("/next"));
    for part in [
        &*link,
        "# Tea",
        "Peeking",
        "Scripted",
        "## Shadowed *Slotted*",
        "Framed",
        "a\n  b",
        "Entered",
        "Oolong",
        "Brew",
        "Small print",
    ] {
        assert_has(markdown, part);
    }
    let lines = Vec::from_iter(markdown.lines().map(|line| line.trim_matches([' ', '\\'])));
    for pair in [["12", "56"], ["78", "90"]] {
        assert!(lines.windows(2).any(|two| two == pair), "{markdown}");
    }
    assert_eq!(page.get("next_start_index"), None);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_long_page_read_piece_by_piece_is_the_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters = (0..50_000).flat_map(|_| random.choice(['a', 'é', '語', '🦀']));
    let words = String::from_iter(letters);
    let source = format!("<html><head></head><body>{words}</body></html>");
    let (browser, _server, _) = showing(&source).await;
    for (action, key, expected) in [
        ("read_page", "page_markdown", &words),
        ("view_source", "page_source", &source),
    ] {
        let mut whole = String::new();
        let mut start = json!(0);
        while !start.is_null() {
            let mut page = browser.act(action, "start_index", start).await;
            assert!(text(&page[key]).chars().count() <= 20_000);
            whole += text(&page[key]);
            start = page["next_start_index"].take();
        }
        assert!(whole.trim_end() == *expected);
        assert_has(
            browser.refuses(action, "start_index", 60_000).await,
            "past the end",
        );
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_question_is_answered_as_the_model_chose_and_otherwise_dismissed() {
    let (browser, server, view) = showing(
        "<button onclick='document.title = confirm(`Delete all?`)'>Confirm</button>\
         <button onclick='document.title = prompt(`Name?`, `Nobody`)'>Prompt</button>\
         <button onclick='alert(`Saved`); document.title = `after`'>Alert</button>\
         <script>onbeforeunload = event => event.preventDefault()</script>",
    )
    .await;
    for (name, mut arguments, title, note) in [
        (
            "Confirm",
            json!({"dialog": "accept"}),
            "true",
            "accepted: confirm",
        ),
        ("Confirm", json!({}), "false", "with dialog set to accept"),
        (
            "Confirm",
            json!({"dialog": "dismiss"}),
            "false",
            "Delete all?",
        ),
        ("Prompt", json!({}), "null", "with dialog_text"),
        (
            "Prompt",
            json!({"dialog_text": "Ada"}),
            "Ada",
            "accepted: prompt",
        ),
        ("Prompt", json!({"dialog": "accept"}), "Nobody", "Name?"),
        ("Alert", json!({}), "after", "Saved"),
    ] {
        arguments["action"] = "click".into();
        let answered = browser.on(&view, name, arguments).await;
        assert_eq!(answered["title"], title);
        assert_has(&answered["notes"], note);
    }
    let leave = json!({"action": "goto", "url": server.url("/away"), "dialog": "dismiss"});
    assert_has(
        &browser.failure(leave).await["notes"],
        "dismissed: beforeunload",
    );
    assert_eq!(
        browser.act("goto", "url", server.url("/away")).await["title"],
        "/away"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn opening_a_page_launches_the_browser() {
    let server = site("<title>Home</title>").await;
    let browser = browser(|options| options.allowed_addresses([server.address]));
    for action in ["goto", "new_tab"] {
        let view = browser.act(action, "url", server.url("/")).await;
        let home = json!({"url": server.url("/"), "title": "Home"});
        assert_eq!(view["all_tabs"], json!({"tab_1": home}));
        browser.just("close").await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_markdown_links_to_a_frame_that_it_cannot_read() {
    let other = site("<p>Elsewhere").await;
    let frame = other.url("/");
    let home = site(format!("<iframe title=Payment src={frame}></iframe>")).await;
    let browser = browser(|options| options.allowed_addresses([home.address, other.address]));
    browser.act("goto", "url", home.url("/")).await;
    browser
        .js("document.readyState == 'complete' || await new Promise(r => onload = r)")
        .await;
    let page = browser.just("read_page").await;
    let link = format!("not shown here: Payment]({frame})");
    assert_has(text(&page["page_markdown"]), &link);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_frameset_is_read_and_clicked_like_any_page() {
    let server = Server::new(|seen| match &*seen.target {
        "/" => Answer::html("<frameset cols='50%,*'><frame src=/menu><frame src=/text></frameset>"),
        "/menu" => Answer::html("<a href=/next target=_top>Next</a>"),
        path => Answer::html(format!("<title>{path}</title><h1>Tea</h1>")),
    })
    .await;
    let browser = browser(|options| options.allowed_addresses([server.address]));
    browser.act("goto", "url", server.url("/")).await;
    browser
        .js("document.readyState == 'complete' || await new Promise(r => onload = r)")
        .await;
    let page = browser.just("read_page").await;
    assert_has(text(&page["page_markdown"]), "# Tea");
    assert_eq!(browser.press(&page, "Next").await["title"], "/next");
}
