use serde_json::json;
use tokio::net::TcpSocket;
use toolwright_prebuilt::web::{self, Extract, WebFetchOptions};

use crate::server::{Answer, Server};
use crate::support::{assert_has, fetch, get, web_fetch_options};

const PAGE: &str = r#"<script>x()</script><h1>Tea</h1>
<table><tr><th>Kind<th>Price<tr><td>Green<td>3</table><a href="c">More</a>"#;

#[tokio::test]
async fn returns_the_body_as_it_came_whatever_the_status() {
    let server = Server::in_turn([Answer::html(PAGE), Answer::status(503).body("busy")]).await;
    let tool = web::web_fetch(web_fetch_options(&server)).unwrap();
    let url = server.url("/a?q=1");
    assert_eq!(
        get(&tool, &url).await.ok(),
        json!({"url": url, "status": 200, "contentType": "text/html", "body": PAGE, "truncated": false})
    );
    assert_eq!(
        get(&tool, &url).await.ok(),
        json!({"url": url, "status": 503, "contentType": "", "body": "busy", "truncated": false})
    );
}

#[tokio::test]
async fn markdown_keeps_tables_and_resolves_links_against_the_final_url() {
    let server = Server::in_turn([Answer::redirect(302, "/a/b"), Answer::html(PAGE)]).await;
    let tool = web::web_fetch(web_fetch_options(&server).extract(Extract::Markdown)).unwrap();
    let page = get(&tool, &server.url("/start")).await.ok();
    assert_has(&page["body"], "| Green | 3 |");
    assert_has(&page["body"], &format!("[More]({})", server.url("/a/c")));
    assert_has(tool.description(), "Markdown");

    let converter = toolwright_prebuilt::data::html_to_markdown(Default::default()).unwrap();
    let mut registry = toolwright::Registry::new();
    registry.register(converter).unwrap();
    let arguments = json!({"html": PAGE, "baseUrl": page["url"]});
    let ctx = Default::default();
    let converted = registry.call("html_to_markdown", arguments, &ctx).await;
    assert_eq!(
        converted.text(),
        json!({"content": page["body"]}).to_string()
    );
}

#[tokio::test]
async fn only_html_is_converted() {
    let markup = "<p>A <a href=/x>link</a>";
    for (content_type, expected) in [
        ("TEXT/HTML", "A link"),
        ("application/xhtml+xml", "A link"),
        ("text/plain", markup),
    ] {
        let answer = Answer::typed(content_type, markup);
        let page = fetch(answer, |o| o.extract(Extract::Text)).await.ok();
        assert_eq!(page["body"], expected);
    }
    let shell = Answer::html("<div id=app></div><script src=a.js></script>");
    let page = fetch(shell, |o| o.extract(Extract::Text)).await.ok();
    assert_has(&page["notes"], "JavaScript");
}

#[tokio::test]
async fn a_page_of_nothing_but_tags_is_cut_at_100_000_nodes() {
    // A paragraph takes two nodes: its boundary and its text.
    for (paragraphs, truncated) in [(49_000, false), (51_000, true)] {
        let answer = Answer::html("<p>a".repeat(paragraphs) + "<p>end");
        let page = fetch(answer, |o| o.extract(Extract::Markdown)).await.ok();
        assert_eq!(page["truncated"], truncated);
        assert_eq!(page["body"].as_str().unwrap().ends_with("end"), !truncated);
    }
}

#[tokio::test]
async fn says_who_it_is() {
    let server = Server::always(Answer::text("")).await;
    let default = concat!("toolwright/", env!("CARGO_PKG_VERSION"));
    for (options, expected) in [
        (web_fetch_options(&server), default),
        (web_fetch_options(&server).user_agent("bot/2"), "bot/2"),
    ] {
        let tool = web::web_fetch(options).unwrap();
        get(&tool, &server.url("/")).await.ok();
        assert_eq!(server.last().header("user-agent"), Some(expected));
    }
}

#[tokio::test]
async fn https_needs_a_trusted_certificate_for_the_name() {
    let server = Server::https(|_| Answer::text("secure")).await;
    let url = server.url_on("site.test", "/");
    let untrusting = web::web_fetch(web_fetch_options(&server)).unwrap();
    assert_has(get(&untrusting, &url).await.error(), "certificate");

    let tool = web::web_fetch(web_fetch_options(&server).ca_file(server.ca_file())).unwrap();
    let wrong_name = get(&tool, &server.url_on("other.test", "/")).await;
    assert_has(wrong_name.error(), "certificate");
    assert!(server.seen().is_empty());
    assert_eq!(get(&tool, &url).await.ok()["body"], "secure");
}

#[tokio::test]
async fn calls_share_one_connection() {
    let server = Server::https(|_| Answer::text("secure")).await;
    let tool = web::web_fetch(web_fetch_options(&server).ca_file(server.ca_file())).unwrap();
    for _ in 0..10 {
        get(&tool, &server.url_on("site.test", "/")).await.ok();
    }
    assert_eq!((server.seen().len(), server.connections()), (10, 1));
}

#[tokio::test]
async fn a_refused_connection_says_so() {
    // Bound, so that it is nobody else's, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let tool = web::web_fetch(WebFetchOptions::default().allowed_addresses([address])).unwrap();
    let reply = get(&tool, &format!("http://{address}")).await;
    assert_has(reply.error(), "refused");
}

#[tokio::test]
async fn a_malformed_url_is_explained() {
    let server = Server::always(Answer::text("")).await;
    let tool = web::web_fetch(web_fetch_options(&server)).unwrap();
    for url in ["", "/a", "site.test/a", "http://", "http://a b.test"] {
        assert_has(&get(&tool, url).await.failure()["hint"], "absolute URL");
    }
    for path in ["a".repeat(40_000), "é".repeat(8000)] {
        let reply = get(&tool, &server.url(&format!("/{path}"))).await;
        assert_eq!(reply.error(), "URL is longer than 32768 bytes");
    }
    assert_eq!(server.connections(), 0);
}
