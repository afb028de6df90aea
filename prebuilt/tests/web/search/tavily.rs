use serde_json::json;
use toolwright_prebuilt::search::{self, SearchProvider};

use super::Service::Tavily;
use super::{empty, web_options};
use crate::server::{Answer, Server};
use crate::support::{KEY, assert_has, call, refusal};

fn error(status: u16) -> Answer {
    Answer::json(status, json!({"detail": {"error": "Why."}}))
}

#[tokio::test]
async fn a_good_reply() {
    let result =
        json!({"title": "Tea", "url": "https://a.test/", "content": "<b>Hot", "score": 0.9});
    let reply = json!({"query": "tea", "answer": null, "results": [result, {}], "images": []});
    let server = Server::always(Answer::json(200, reply)).await;
    assert_eq!(
        call(&Tavily.tool(&server), json!({"query": "\"tea\""}))
            .await
            .ok(),
        json!({"provider": "tavily", "query": "\"tea\"", "results": [
            {"title": "Tea", "url": "https://a.test/", "snippet": "<b>Hot"},
            {"title": "", "url": "", "snippet": ""},
        ]})
    );
    let seen = server.last();
    assert_eq!([&seen.method, &seen.target], ["POST", "/search"]);
    assert_eq!(seen.json(), json!({"query": "\"tea\"", "max_results": 5}));
    assert_eq!(
        seen.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    assert_eq!(seen.header("content-type"), Some("application/json"));
}

#[tokio::test]
async fn missing_results_are_none_and_results_of_another_shape_are_an_error() {
    for reply in [json!({}), json!({"results": null}), json!({"results": []})] {
        let (found, _) = Tavily.given([Answer::json(200, reply)]).await;
        assert_eq!(found.ok()["results"], json!([]));
    }
    let odd = Answer::json(200, json!({"results": "none"}));
    assert_has(Tavily.given([odd]).await.0.error(), "not a list");
}

#[tokio::test]
async fn refusals_are_explained_and_not_retried() {
    for (status, hint) in [
        (400, "will fail again"),
        (401, "TAVILY_API_KEY"),
        (403, "will fail again"),
        (432, "quota is spent"),
        (433, "quota is spent"),
    ] {
        let (reply, requests) = Tavily.given([error(status)]).await;
        let expected = format!("Tavily search failed with status {status}");
        assert_eq!((reply.error(), requests), (expected, 1));
        assert_eq!(reply.failure()["detail"], "Why.");
        assert_has(&reply.failure()["hint"], hint);
    }
    for detail in [json!("Too long"), json!([{"msg": "Too long"}])] {
        let answer = Answer::json(400, json!({"detail": detail}));
        assert_has(Tavily.given([answer]).await.0.failure(), "Too long");
    }
}

#[tokio::test]
async fn a_rate_limit_is_retried() {
    let limited = error(429).header("retry-after", "0");
    let (found, requests) = Tavily.given([limited, empty()]).await;
    assert_eq!((&found.ok()["results"], requests), (&json!([]), 2));
}

#[tokio::test]
async fn a_query_has_1_to_500_characters() {
    let server = Server::always(empty()).await;
    let tool = Tavily.tool(&server);
    let search = |length| call(&tool, json!({"query": "é".repeat(length)}));
    search(0).await.assert_invalid("query");
    search(501).await.assert_invalid("query");
    search(500).await.ok();
}

#[tokio::test]
async fn useless_options_are_refused_by_name() {
    let server = Server::always(empty()).await;
    let options = || web_options(SearchProvider::Tavily, &server);
    for (options, expected) in [
        (options().max_results(0), "`max_results`"),
        (options().max_results(21), "`max_results`"),
        (options().timeout_ms(0), "`timeout_ms`"),
        (options().api_key(" "), "`api_key`"),
        (options().api_key("a\nb"), "`api_key`"),
        (options().base_url("gateway.test"), "`base_url`"),
        (options().base_url("https://a:b@gateway.test"), "`base_url`"),
    ] {
        assert_has(refusal(search::web_search(options)), expected);
    }
}
