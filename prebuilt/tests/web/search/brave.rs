use serde_json::{Value, json};
use toolwright_prebuilt::search::{self, SearchProvider};

use super::Service::Brave;
use super::{empty, web_options};
use crate::server::{Answer, Server};
use crate::support::{KEY, assert_has, call};

fn error(status: u16, code: &str, meta: Value) -> Answer {
    let error = json!({"id": "1", "status": status, "code": code, "detail": "Why.", "meta": meta});
    Answer::json(status, json!({"type": "ErrorResponse", "error": error}))
}

fn rate_limited(reset: &str, quota_limit: u32, quota_current: u32) -> Answer {
    let meta = json!({"rate_limit": 1, "quota_limit": quota_limit, "quota_current": quota_current});
    error(429, "RATE_LIMITED", meta).header("x-ratelimit-reset", reset)
}

#[tokio::test]
async fn a_good_reply() {
    let results = json!([
        {"title": "Tea &amp; you", "url": "https://a.test/", "description": "<strong>Tea</strong>&#x27;s Vec<T>"},
        {"url": "https://b.test/", "description": null},
    ]);
    let reply = json!({"type": "search", "web": {"results": results}});
    let server = Server::https(move |_| Answer::json(200, reply.clone())).await;
    let options = web_options(SearchProvider::Brave, &server).ca_file(server.ca_file());
    let tool = search::web_search(options).unwrap();
    assert_eq!(
        call(&tool, json!({"query": "thé &count=9#"})).await.ok(),
        json!({"provider": "brave", "query": "thé &count=9#", "results": [
            {"title": "Tea & you", "url": "https://a.test/", "snippet": "Tea's Vec<T>"},
            {"title": "", "url": "https://b.test/", "snippet": ""},
        ]})
    );
    let seen = server.last();
    assert_eq!(
        [&seen.method, &seen.target],
        [
            "GET",
            "/res/v1/web/search?q=th%C3%A9+%26count%3D9%23&count=5"
        ]
    );
    assert_eq!(seen.header("x-subscription-token"), Some(KEY));
    assert_eq!(seen.header("accept"), Some("application/json"));
}

#[tokio::test]
async fn max_results_is_the_default_and_the_ceiling() {
    let many = json!({"web": {"results": vec![json!({}); 20]}});
    let server = Server::always(Answer::json(200, many)).await;
    let options = web_options(SearchProvider::Brave, &server).max_results(3);
    let tool = search::web_search(options).unwrap();
    let shown = &tool.input_schema()["properties"]["maxResults"];
    assert_eq!([&shown["default"], &shown["maximum"]], [3, 3]);
    for (wanted, count) in [(None, 3), (Some(2), 2), (Some(20), 3), (Some(0), 1)] {
        let found = call(&tool, json!({"query": "a", "maxResults": wanted})).await;
        assert_eq!(found.ok()["results"].as_array().unwrap().len(), count);
        assert!(server.last().target.ends_with(&format!("count={count}")));
    }
}

#[tokio::test]
async fn a_query_over_the_services_limits_is_not_sent() {
    let server = Server::always(empty()).await;
    let tool = Brave.tool(&server);
    let search = |query: String| call(&tool, json!({"query": query}));
    for query in ["é".repeat(401), "a ".repeat(51)] {
        assert_has(search(query).await.error(), "400 characters and 50 words");
    }
    assert_eq!(server.connections(), 0);
    for query in ["é".repeat(400), "a ".repeat(50)] {
        search(query).await.ok();
    }
}

#[tokio::test]
async fn a_reply_without_web_has_no_results() {
    let reply = json!({"type": "search", "query": {"original": "tea"}});
    let (found, _) = Brave.given([Answer::json(200, reply)]).await;
    assert_eq!(found.ok()["results"], json!([]));
}

#[tokio::test]
async fn a_bad_key_is_422_and_so_is_a_refused_query() {
    let bad_key = error(422, "SUBSCRIPTION_TOKEN_INVALID", json!({}));
    let (reply, requests) = Brave.given([bad_key]).await;
    assert_eq!(reply.error(), "Brave search failed with status 422");
    assert_has(&reply.failure()["hint"], "BRAVE_API_KEY");
    assert_eq!(requests, 1);

    let (reply, requests) = Brave.given([error(422, "VALIDATION", json!({}))]).await;
    assert_eq!((&reply.failure()["detail"], requests), (&json!("Why."), 1));
    assert_has(&reply.failure()["hint"], "will fail again");
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_by_the_first_figure_of_its_reset() {
    for quota_limit in [2000, 0] {
        let limited = rate_limited("0, 1419704", quota_limit, 7);
        let (found, requests) = Brave.given([limited, empty()]).await;
        assert_eq!((&found.ok()["results"], requests), (&json!([]), 2));
    }
    let (reply, requests) = Brave.given([rate_limited("99, 1419704", 2000, 7)]).await;
    assert_eq!(reply.failure()["retry_after_seconds"], 99);
    assert_eq!(requests, 1);
}

#[tokio::test]
async fn a_spent_quota_is_not_retried() {
    let by_headers = Answer::status(429)
        .header("x-ratelimit-limit", "1, 2000")
        .header("x-ratelimit-remaining", "1, 0");
    for answer in [rate_limited("0, 9", 2000, 2000), by_headers] {
        let (reply, requests) = Brave.given([answer]).await;
        assert_has(&reply.failure()["hint"], "quota is spent");
        assert_eq!(requests, 1);
    }
    let unlimited = Answer::status(429)
        .header("x-ratelimit-limit", "50, 0")
        .header("x-ratelimit-remaining", "0, 0");
    assert_eq!(Brave.given([unlimited, empty()]).await.1, 2);
}
