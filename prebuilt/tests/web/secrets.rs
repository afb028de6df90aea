//! An operator's header or key goes to its own origin, and nowhere else.

use std::sync::Mutex;

use serde_json::json;
use toolwright::Tool;
use toolwright_prebuilt::search::{
    GoogleWebSearchOptions, SearchProvider, VertexAiSearchOptions, WebSearchOptions,
};
use toolwright_prebuilt::web::{self, ClientOptions, GuardedClient, HttpRequestOptions};

use crate::search::Service;
use crate::server::{Answer, Seen, Server};
use crate::support::{File, KEY, assert_has, call, get, http_request_options};

fn with_key(options: HttpRequestOptions) -> Tool {
    let options = options.default_header("X-Api-Key", format!("Bearer {KEY}"));
    web::http_request(options.default_header("accept", "text/plain")).unwrap()
}

#[track_caller]
fn assert_clean(shown: impl std::fmt::Debug) {
    let shown = format!("{shown:?}");
    assert!(
        !shown.contains("k3y") && !shown.contains("0perator"),
        "{shown}"
    );
}

/// `/?URL` redirects to that URL.
fn bounce(seen: &Seen) -> Answer {
    match seen.target.split_once('?') {
        Some((_, location)) => Answer::redirect(307, location),
        None => Answer::text("arrived"),
    }
}

#[tokio::test]
async fn headers_follow_a_redirect_only_while_the_origin_stays_the_same() {
    let home = Server::https(bounce).await;
    let away = Server::new(bounce).await;
    let options = http_request_options(&home).ca_file(home.ca_file());
    let tool = with_key(options.allowed_addresses([home.address, away.address]));
    let there_and_back = away.url(&format!("/?{}", home.url("/")));
    for (location, last, keeps) in [
        ("/end".to_owned(), &home, true),
        (home.url_on("site.test", "/"), &home, false),
        (away.url("/"), &away, false),
        (there_and_back, &home, false),
    ] {
        let headers = json!({"Authorization": "a", "Cookie": "b", "x-api-key": "c", "x-own": "d"});
        let url = home.url(&format!("/?{location}"));
        let page = call(&tool, json!({"url": url, "headers": headers})).await;
        assert_eq!(page.ok()["body"], "arrived");
        let seen = last.last();
        for name in ["x-api-key", "accept", "authorization", "cookie"] {
            let is_sent = seen.header(name).is_some_and(|value| value != "*/*");
            assert_eq!(is_sent, keeps, "{name} to {location}");
        }
        assert_eq!(seen.header("x-own"), Some("d"));
    }
    assert_clean(away.seen());
}

#[tokio::test]
async fn a_redirect_cannot_carry_the_key_away_in_its_url() {
    let away = Server::always(Answer::text("")).await;
    for location in [away.url(&format!("/?key={KEY}")), format!("http://[{KEY}")] {
        let home = Server::always(Answer::redirect(302, &location)).await;
        let addresses = [home.address, away.address];
        let tool = with_key(http_request_options(&home).allowed_addresses(addresses));
        let reply = get(&tool, &home.url("/")).await;
        assert_has(reply.error(), "Cannot follow a redirect");
        assert_clean(reply.0);
    }
    assert_eq!(away.connections(), 0);
}

#[tokio::test]
async fn a_header_that_the_server_echoes_is_redacted() {
    let escaped = KEY.replace('/', "\\/");
    let body = format!("Bearer {KEY}, {KEY}, {escaped}, k3y%2F0f%2Bthe%3D0perator, text/plain");
    let echo = Answer::typed(&format!("text/plain; key={KEY}"), body);
    let server = Server::in_turn([Answer::redirect(302, &format!("/?{KEY}")), echo]).await;
    let reply = get(&with_key(http_request_options(&server)), &server.url("/")).await;
    assert_eq!(reply.ok()["body"], "[redacted], ".repeat(4) + "text/plain");
    assert_has(&reply.ok()["notes"], "echoed");
    assert_clean(reply.0);
}

#[tokio::test]
async fn the_cap_cannot_leave_half_a_key_behind() {
    let server = Server::always(Answer::text(format!("key: {KEY}"))).await;
    let tool = with_key(http_request_options(&server).max_response_bytes(20));
    assert_eq!(get(&tool, &server.url("/")).await.ok()["body"], "key: ");
}

#[tokio::test]
async fn a_key_that_a_search_service_echoes_is_redacted() {
    let text = format!("{}{KEY}", "x".repeat(490));
    let errors = json!({"error": {"message": text, "detail": text}, "detail": text});
    let hit = json!([{"title": KEY}]);
    let candidates = json!([{"content": {"parts": [{"text": KEY}]}}]);
    let results = json!({"web": {"results": hit}, "results": hit, "candidates": candidates});
    for service in Service::ALL {
        for answer in [
            Answer::json(401, errors.clone()),
            Answer::status(400).body(KEY),
            Answer::json(200, results.clone()),
        ] {
            let (reply, _) = service.given([answer]).await;
            assert_has(reply.0.text(), "[redact");
            assert_clean(reply.0);
        }
    }
}

#[tokio::test]
async fn no_definition_or_debug_output_shows_a_key() {
    let server = Server::always(Answer::text("")).await;
    let mut tools = Service::ALL.map(|service| service.tool(&server)).to_vec();
    tools.push(with_key(http_request_options(&server)));
    for tool in tools {
        assert_clean((
            &tool,
            tool.description(),
            tool.input_schema(),
            tool.output_schema(),
        ));
    }
    let options = ClientOptions::default().allowed_hosts(["site.test"]);
    let options = options.default_header("x-api-key", KEY);
    assert_clean((&options, GuardedClient::new(options.clone())));
    assert_clean(GuardedClient::new(
        options.default_header("a", format!("{KEY}\0")),
    ));
    assert_clean(HttpRequestOptions::default().default_header("x-api-key", KEY));
    assert_clean(WebSearchOptions::new(SearchProvider::Brave).api_key(KEY));
    assert_clean(GoogleWebSearchOptions::default().api_key(KEY));
    assert_clean(VertexAiSearchOptions::default().access_token(KEY));
}

#[tokio::test]
async fn no_log_shows_a_key_even_at_the_finest_level() {
    let log = File::with("");
    // This takes in the `log` crate's records too, and those of every other test from here on.
    tracing_subscriber::fmt()
        .with_max_level(tracing_subscriber::filter::LevelFilter::TRACE)
        .with_writer(Mutex::new(std::fs::File::create(log.path()).unwrap()))
        .init();
    let server = Server::always(Answer::status(401).body(KEY)).await;
    get(&with_key(http_request_options(&server)), &server.url("/")).await;
    for service in Service::ALL {
        service.search(&service.tool(&server)).await;
    }
    assert_eq!(server.seen().len(), 5);
    let log = String::from_utf8_lossy(&std::fs::read(log.path()).unwrap()).into_owned();
    assert_has(&log, &server.address.to_string());
    assert_clean(log);
}
