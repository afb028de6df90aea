use serde_json::{Value, json};
use toolwright::Tool;
use toolwright_prebuilt::web;

use crate::server::{Answer, Server};
use crate::support::{Reply, assert_has, call, fetch_url_options, get};

async fn fetch(answer: Answer, mut arguments: Value) -> Reply {
    let server = Server::always(answer).await;
    arguments["url"] = server.url("/").into();
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    call(&tool, arguments).await
}

#[tokio::test]
async fn html_becomes_text_with_its_lines() {
    let page = b"<meta charset=windows-1252><style>p{}</style><script>a<b</script>\
        <noscript>Enable it</noscript><h1>Caf&eacute;</h1>\n\n<p>th\xE9 &amp;\t <b>milk</b><pre>a\n b";
    let server = Server::https(move |_| Answer::html(page)).await;
    let tool = web::fetch_url(fetch_url_options(&server).ca_file(server.ca_file())).unwrap();
    assert_eq!(
        get(&tool, &server.url("")).await.ok(),
        json!({
            "url": server.url("/"),
            "status_code": 200,
            "content_type": "text/html",
            "content": "Café\n\nthé & milk\n\na\n b",
            "truncated": false,
        })
    );
}

#[tokio::test]
async fn no_words_are_left_out_or_run_together() {
    let page = "<title>Shop</title><nav><a href=/>Home</a></nav><ol><li>un<b>cut</b><li>two</ol>\
        <table><tr><th>a<th>b<tr><td>1<td>2</table>x<br>y<button>Buy</button>\
        <select><option>S<option>M</select><aside>Note</aside><footer>Legal</footer>";
    assert_eq!(
        fetch(Answer::html(page), json!({})).await.ok()["content"],
        "Shop\n\nHome\n\n1. uncut\n2. two\n\na\tb\n1\t2\n\nx\ny Buy S M\n\nNote\n\nLegal"
    );
}

#[tokio::test]
async fn markdown_has_links_that_are_absolute_from_the_final_url() {
    let page =
        "<nav><a href=/>Home</a></nav><h1>10<sup>6</sup></h1><a href=c>Next</a><pre>a\n b</pre>";
    let server = Server::in_turn([Answer::redirect(302, "/a/b"), Answer::html(page)]).await;
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    let page = call(&tool, json!({"url": server.url("/"), "format": "markdown"})).await;
    let root = server.url("/");
    assert_eq!(
        page.ok()["content"],
        format!("[Home]({root})\n\n# 10<sup>6</sup>\n\n[Next]({root}a/c)\n\n```\na\n b\n```")
    );
}

/// All the content, by following `next_start_index`.
async fn read_in_pieces(tool: &Tool, mut arguments: Value, size: usize) -> String {
    arguments["max_chars"] = size.into();
    let mut whole = String::new();
    loop {
        let piece = call(tool, arguments.clone()).await.ok();
        let content = piece["content"].as_str().unwrap();
        whole += content;
        assert_eq!(piece["truncated"], piece.get("next_start_index").is_some());
        let Some(next) = piece.get("next_start_index") else {
            return whole;
        };
        assert_eq!(content.chars().count(), size);
        arguments["start_index"] = next.clone();
    }
}

#[tokio::test]
async fn the_pieces_of_any_page_make_exactly_the_whole() {
    #[rustfmt::skip]
    let parts = [
        "word", " ", "\n", "\r\n", "\t", "é", "e\u{301}", "日本語", "ภาษาไทย", "עברית", "हिन्दी", "👩‍👩‍👧", "𝒳",
        "\"", "\\", "&amp;", "<p>", "<pre>", "</pre>", "<li>", "<table><td>", "<td>", "<sup>", "<a href=x>",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let pages = Vec::from_iter((0..60).map(|_| {
        let length = random.usize(0..40);
        String::from_iter((0..length).map(|_| parts[random.usize(..parts.len())]))
    }));
    let served = pages.clone();
    let server = Server::new(move |seen| {
        let (kind, number) = seen.target[1..].split_once('/').unwrap();
        Answer::typed(
            &format!("text/{kind}"),
            &served[number.parse::<usize>().unwrap()],
        )
    })
    .await;
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    for (number, page) in pages.iter().enumerate() {
        for (kind, format) in [("plain", "text"), ("html", "text"), ("html", "markdown")] {
            let url = server.url(&format!("/{kind}/{number}"));
            let arguments = json!({"url": url, "format": format});
            let whole = read_in_pieces(&tool, arguments.clone(), 20_000).await;
            assert!(kind == "html" || whole == *page);
            let largest = random.choice([3, 30, whole.chars().count() + 1]).unwrap();
            let size = random.usize(1..=largest);
            assert_eq!(
                read_in_pieces(&tool, arguments, size).await,
                whole,
                "{size}: {page:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_long_page_of_small_cells_can_be_read_to_its_end() {
    let rows = || (0..11_000).map(|row| row % 10);
    let html = String::from_iter(
        rows()
            .map(|n| format!("<tr><td>{n}</td><td>a</td><td>b</td><td>c</td>\n<td>é</td></tr>\n")),
    );
    let server = Server::always(Answer::html(format!("<table>{html}"))).await;
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    let read = read_in_pieces(&tool, json!({"url": server.url("/")}), 20_000).await;
    assert!(read == Vec::from_iter(rows().map(|n| format!("{n}\ta\tb\tc\té"))).join("\n"));
}

#[tokio::test]
async fn a_start_past_the_end_says_where_the_end_is() {
    let from = |start: i64| fetch(Answer::text("thé"), json!({"start_index": start}));
    assert_eq!(from(3).await.ok()["content"], "");
    assert_eq!(
        from(4).await.error(),
        "start_index 4 is past the end, which is at 3"
    );
    from(-1).await.assert_invalid("start_index");
}

#[tokio::test]
async fn an_error_status_comes_with_the_start_of_its_body() {
    let html = Answer::status(404).header("content-type", "text/html");
    for (answer, expected) in [
        (
            Answer::json(400, json!({"need": "q"})),
            json!(r#"{"need":"q"}"#),
        ),
        (html.body("<style>p{}</style><h1>Gone</h1>"), json!("Gone")),
        (Answer::status(503).body("busy").dripping(), json!("busy")),
        (
            Answer::status(500).endless("é".repeat(9999)),
            json!("é".repeat(1997) + "..."),
        ),
        (Answer::status(500).body(b"\0\0"), Value::Null),
    ] {
        let failure = fetch(answer, json!({})).await.failure();
        assert_eq!(
            failure["error"],
            format!("HTTP error: {}", failure["status_code"])
        );
        assert_eq!(failure["body"], expected);
    }
}

#[tokio::test]
async fn other_text_is_left_as_it_is() {
    let page = fetch(Answer::status(200).body("<b>a\n  b"), json!({})).await;
    assert_eq!(page.ok()["content"], "<b>a\n  b");
    assert_eq!(page.ok()["content_type"], "");
}

#[tokio::test]
async fn max_chars_counts_characters_and_is_clamped() {
    for (length, arguments, kept) in [
        (5, json!({"max_chars": 5}), 5),
        (5, json!({"max_chars": 4}), 4),
        (5, json!({"max_chars": 0}), 1),
        (5, json!({"max_chars": -9}), 1),
        (20_001, json!({}), 20_000),
        (20_001, json!({"max_chars": 99_999}), 20_000),
    ] {
        let page = fetch(Answer::text("€".repeat(length)), arguments)
            .await
            .ok();
        assert_eq!(page["content"], "€".repeat(kept));
        assert_eq!(page["truncated"], kept < length);
    }
}

#[tokio::test]
async fn the_byte_cap_sets_truncated_even_when_the_text_is_short() {
    let answer = Answer::html("<p>Short<script>").endless("x".repeat(100_000));
    let page = fetch(answer, json!({})).await.ok();
    assert_eq!(page["content"], "Short");
    assert_has(&page["notes"], "only its first 1048576 bytes");
    assert_eq!(page["truncated"], true);
}

#[tokio::test]
async fn the_timeout_is_in_seconds_and_clamped() {
    let stalled = |timeout| fetch(Answer::silent(), json!({"timeout": timeout}));
    let (low, within) = tokio::join!(stalled(-5.0), stalled(1.25));
    assert_eq!(low.error(), "URL error: Request timed out after 1000 ms");
    assert_has(within.error(), "after 1250 ms");
}

#[tokio::test(start_paused = true)]
async fn the_timeout_is_ten_seconds_by_default_and_thirty_at_most() {
    for (arguments, expected) in [(json!({}), 10_000), (json!({"timeout": 1e300}), 30_000)] {
        let reply = fetch(Answer::silent(), arguments).await;
        assert_has(reply.error(), &format!("after {expected} ms"));
    }
}

#[tokio::test]
async fn a_final_status_outside_2xx_is_an_error_even_if_its_body_never_ends() {
    for status in [302, 404, 500] {
        assert_eq!(
            fetch(Answer::status(status).dripping(), json!({}))
                .await
                .failure(),
            json!({"error": format!("HTTP error: {status}"), "status_code": status})
        );
    }
}

#[tokio::test]
async fn errors_have_its_own_wording() {
    let server = Server::always(Answer::typed("image/gif", "GIF89a")).await;
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    for url in ["file:///none", "data:text/plain,a", "site.test/page", ""] {
        let error = get(&tool, url).await.error();
        assert_eq!(error, "only http and https URLs are supported");
    }
    assert_eq!(
        get(&tool, &server.url_on("gone.invalid", "/"))
            .await
            .failure(),
        json!({"error": "URL host is not public or could not be resolved"})
    );
    assert_has(get(&tool, "http://[").await.error(), "URL error: Invalid");
    assert_eq!(
        get(&tool, &server.url("/")).await.error(),
        r#"URL error: Response body is binary (content type "image/gif")"#
    );
}
