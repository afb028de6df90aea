use serde_json::json;
use toolwright_prebuilt::web::{self, Method};

use crate::server::{Answer, Seen, Server};
use crate::support::{
    assert_has, call, fetch, fetch_url_options, get, http_request_options, web_fetch_options,
};

/// `/3` leads to `/2`, and so on down to `/0`.
fn countdown(seen: &Seen) -> Answer {
    match seen.target[1..].parse::<usize>().unwrap() {
        0 => Answer::text("arrived"),
        n => Answer::redirect([301, 302, 303, 307, 308][n % 5], &(n - 1).to_string()),
    }
}

#[tokio::test]
async fn five_redirects_are_followed_and_a_sixth_is_not() {
    let server = Server::new(countdown).await;
    let tool = web::web_fetch(web_fetch_options(&server)).unwrap();
    let page = get(&tool, &server.url("/5")).await.ok();
    assert_eq!(page["url"], server.url("/0"));
    assert_eq!(page["body"], "arrived");

    let exceeded = format!("Exceeded 5 redirects fetching {}", server.url("/6"));
    assert_eq!(get(&tool, &server.url("/6")).await.error(), exceeded);
    assert_eq!(server.last().target, "/1");
    let tool = web::fetch_url(fetch_url_options(&server)).unwrap();
    let error = get(&tool, &server.url("/6")).await.error();
    assert_eq!(error, format!("URL error: {exceeded}"));
}

#[tokio::test]
async fn each_hop_is_checked_again() {
    let inner = Server::always(Answer::text("private")).await;
    for (location, expected) in [
        (inner.url("/"), r#""127.0.0.1" is blocked"#),
        (inner.url_on("2130706433", "/"), r#""127.0.0.1" is blocked"#),
        (inner.url_on("site.test", "/"), r#""site.test" is blocked"#),
        (inner.url_on("localhost", "/"), r#""localhost" is blocked"#),
        (format!("//{}", inner.address), "is blocked"),
        (inner.url_on("other.test", "/"), "allowed hosts"),
        ("file:///none".to_owned(), r#"scheme "file""#),
        ("http://[".to_owned(), "Cannot follow a redirect"),
    ] {
        let hosts = ["127.0.0.1", "site.test", "localhost"];
        let reply = fetch(Answer::redirect(302, &location), |o| o.allowed_hosts(hosts)).await;
        assert_has(reply.error(), expected);
    }
    assert_eq!(inner.connections(), 0);
}

#[tokio::test]
async fn a_redirect_without_a_location_and_any_other_3xx_are_final() {
    for (answer, status) in [
        (Answer::status(302), 302),
        (Answer::redirect(300, "/"), 300),
    ] {
        let page = fetch(answer.body("here"), |options| options).await.ok();
        assert_eq!(
            (&page["status"], &page["body"]),
            (&json!(status), &json!("here"))
        );
    }
}

#[tokio::test]
async fn the_status_and_the_method_decide_whether_the_body_is_sent_again() {
    let server = Server::new(|seen| match seen.target[1..].parse() {
        Ok(status) => Answer::redirect(status, "/end"),
        Err(_) => Answer::text(""),
    })
    .await;
    let options = http_request_options(&server).allowed_methods([Method::Post, Method::Put]);
    let tool = web::http_request(options).unwrap();
    for (method, status, continues_as) in [
        ("POST", 301, "GET"),
        ("POST", 302, "GET"),
        ("POST", 303, "GET"),
        ("POST", 307, "POST"),
        ("POST", 308, "POST"),
        ("PUT", 301, "PUT"),
        ("PUT", 302, "PUT"),
        ("PUT", 303, "GET"),
    ] {
        let url = server.url(&format!("/{status}"));
        let arguments = json!({"url": url, "method": method, "body": "[1]"});
        call(&tool, arguments).await.ok();
        let seen = server.last();
        let (body, kind) = match continues_as {
            "GET" => ("", None),
            _ => ("[1]", Some("application/json")),
        };
        assert_eq!(
            (&*seen.method, &*seen.body, seen.header("content-type")),
            (continues_as, body, kind),
            "{method} {status}"
        );
    }
}
