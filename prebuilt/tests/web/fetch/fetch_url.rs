use serde_json::{Value, json};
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
async fn html_becomes_one_line_of_its_words() {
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
            "content": "Café thé & milk a b",
            "truncated": false,
        })
    );
}

#[tokio::test]
async fn no_words_are_left_out_or_run_together_and_no_markers_are_added() {
    let page = "<title>Shop</title><nav><a href=/>Home</a></nav><ol><li>un<b>cut</b><li>two</ol>\
        <table><tr><th>a<th>b<tr><td>1<td>2</table>x<br>y<button>Buy</button>\
        <select><option>S<option>M</select><aside>Note</aside><footer>Legal</footer>";
    assert_eq!(
        fetch(Answer::html(page), json!({})).await.ok()["content"],
        "Shop Home uncut two a b 1 2 x y Buy S M Note Legal"
    );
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
async fn a_final_status_outside_2xx_is_an_error_without_waiting_for_its_body() {
    for status in [302, 404, 500] {
        assert_eq!(
            (fetch(Answer::status(status).dripping(), json!({})).await).failure(),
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
        (get(&tool, &server.url_on("gone.invalid", "/")).await).failure(),
        json!({"error": "URL host is not public or could not be resolved"})
    );
    assert_has(get(&tool, "http://[").await.error(), "URL error: Invalid");
    assert_eq!(
        get(&tool, &server.url("/")).await.error(),
        r#"URL error: Response body is binary (content type "image/gif")"#
    );
}
