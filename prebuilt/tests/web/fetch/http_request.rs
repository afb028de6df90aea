use serde_json::{Map, json};
use toolwright_prebuilt::web::{self, HttpRequestOptions, Method};

use crate::server::{Answer, Server};
use crate::support::{assert_has, call, get, http_request_options, refusal};

#[tokio::test]
async fn sends_each_method_with_its_headers_and_body() {
    let server = Server::https(|_| Answer::json(422, json!({"no": 1}))).await;
    let methods = [Method::Post, Method::Put, Method::Patch, Method::Delete];
    let options = http_request_options(&server).ca_file(server.ca_file());
    let tool = web::http_request(options.allowed_methods(methods)).unwrap();
    let url = server.url_on("site.test", "/items?a=1");
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        let headers = json!({"Content-Type": "text/csv", "X-Trace": "7"});
        let arguments = json!({"url": url, "method": method, "headers": headers, "body": "é,1"});
        assert_eq!(
            call(&tool, arguments).await.ok(),
            json!({"url": url, "status": 422, "contentType": "application/json", "body": r#"{"no":1}"#, "truncated": false})
        );
        let seen = server.last();
        assert_eq!(
            [&seen.method, &seen.target, &seen.body],
            [method, "/items?a=1", "é,1"]
        );
        assert_eq!(seen.header("content-type"), Some("text/csv"));
        assert_eq!(seen.header("x-trace"), Some("7"));
    }
}

#[tokio::test]
async fn a_body_gets_a_type_and_a_length_and_a_get_sends_none() {
    let server = Server::always(Answer::text("")).await;
    let tool = web::http_request(http_request_options(&server)).unwrap();
    let url = server.url("/");
    for (body, kind, length) in [
        (json!(r#"{"a":1}"#), Some("application/json"), "7"),
        (json!("{a"), Some("text/plain; charset=utf-8"), "2"),
        (json!(null), None, "0"),
    ] {
        let arguments = json!({"url": url, "method": "POST", "body": body});
        call(&tool, arguments).await.ok();
        assert_eq!(server.last().header("content-type"), kind);
        assert_eq!(server.last().header("content-length"), Some(length));
    }
    let page = call(&tool, json!({"url": url, "body": "a"})).await.ok();
    assert_eq!(page["notes"], json!(["A GET sends no body"]));
    assert_eq!([server.last().method, server.last().body], ["GET", ""]);
}

#[tokio::test]
async fn only_get_and_post_are_allowed_by_default() {
    let server = Server::always(Answer::text("")).await;
    let tool = web::http_request(http_request_options(&server)).unwrap();
    let with = |method| call(&tool, json!({"url": server.url("/"), "method": method}));
    with("DELETE").await.assert_invalid("method");
    with("TRACE").await.assert_invalid("method");
    assert_eq!(server.connections(), 0);
    assert_has(
        tool.description(),
        "Allowed hosts: 127.0.0.1, site.test, other.test.",
    );
    let shown = &tool.input_schema()["properties"]["method"];
    assert_eq!(shown["enum"], json!(["GET", "POST"]));
}

#[tokio::test]
async fn a_model_cannot_set_the_operators_headers_or_the_framing() {
    let server = Server::always(Answer::text("")).await;
    let options = http_request_options(&server).default_header("X-Tenant", "ours");
    let tool = web::http_request(options.default_header("Content-Type", "text/xml")).unwrap();
    let headers = json!({
        "x-TENANT": "theirs", "Host": "admin.test", "content-length": "1", "Connection": "close",
        "Transfer-Encoding": "chunked", "X-HTTP-Method-Override": "DELETE", "User-Agent": "mine",
    });
    let url = server.url("/");
    let arguments = json!({"url": url, "method": "POST", "headers": headers, "body": "abc"});
    let page = call(&tool, arguments).await.ok();
    assert_has(&page["notes"], "were ignored: Connection, Host");
    let seen = server.last();
    for (name, expected) in [
        ("x-tenant", Some("ours")),
        ("content-type", Some("text/xml")),
        ("host", Some(&*server.address.to_string())),
        ("content-length", Some("3")),
        ("user-agent", Some("mine")),
        ("connection", None),
        ("transfer-encoding", None),
        ("x-http-method-override", None),
    ] {
        assert_eq!(seen.header(name), expected, "{name}");
    }
}

#[tokio::test]
async fn a_header_cannot_smuggle_in_another() {
    let server = Server::always(Answer::text("")).await;
    let tool = web::http_request(http_request_options(&server)).unwrap();
    let many = Map::from_iter((0..101).map(|n| (format!("x-{n}"), json!(""))));
    for (headers, expected) in [
        (json!({"a": "1\r\nhost: b"}), "\"a\" has an invalid value"),
        (json!({"host ": "b"}), "\"host \" has an invalid name"),
        (many.into(), "More than 100 headers"),
    ] {
        let reply = call(&tool, json!({"url": server.url("/"), "headers": headers})).await;
        assert_has(reply.error(), expected);
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn keeps_to_its_cap_and_its_deadline_and_warns_that_a_post_may_have_arrived() {
    let server = Server::always(Answer::text("abcdef")).await;
    let tool = web::http_request(http_request_options(&server).max_response_bytes(2)).unwrap();
    assert_eq!(get(&tool, &server.url("/")).await.ok()["body"], "ab");

    let server = Server::always(Answer::silent()).await;
    let tool = web::http_request(http_request_options(&server).timeout_ms(300)).unwrap();
    let reply = call(&tool, json!({"url": server.url("/"), "method": "POST"})).await;
    assert_eq!(reply.error(), "Request timed out after 300 ms");
    assert_has(&reply.failure()["hint"], "may have acted");
}

#[test]
fn cannot_be_built_without_a_host_and_a_method() {
    let options = HttpRequestOptions::default();
    assert_eq!(
        refusal(web::http_request(options.clone())),
        "option `allowed_hosts` must name at least one host"
    );
    let no_methods = options.allowed_hosts(["site.test"]).allowed_methods([]);
    assert_has(refusal(web::http_request(no_methods)), "`allowed_methods`");
}
