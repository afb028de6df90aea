//! Which of the test's own servers receive a connection.

use std::future::{pending, ready};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use toolwright::Registry;
use toolwright_prebuilt::web::{self, FetchUrlOptions, HttpRequestOptions, WebFetchOptions};

use crate::server::{Answer, Server};
use crate::support::{assert_has, get, program, test_names, web_fetch_options};

#[rustfmt::skip]
const LOOPBACK: [&str; 19] = [
    "127.0.0.1", "127.0.0.1.", "127.1", "127.0.1", "2130706433", "0x7f000001", "0X7F.0.0.1",
    "0177.0.0.1", "017700000001", "%31%32%37.0.0.1", "①②⑦.0.0.1", "127。0。0。1", "user:pw@127.0.0.1",
    "[::ffff:127.0.0.1]", "[0:0:0:0:0:ffff:7f00:1]", "localhost", "LOCALHOST.", "app.localhost",
    "site.test",
];

#[tokio::test]
async fn by_default_no_spelling_of_the_loopback_address_gets_a_connection() {
    let server = Server::always(Answer::text("reached")).await;
    let fetch_url = web::fetch_url(FetchUrlOptions::default().resolver(test_names)).unwrap();
    let web_fetch = web::web_fetch(WebFetchOptions::default().resolver(test_names)).unwrap();
    let hosts = [
        "127.0.0.1",
        "::ffff:7f00:1",
        "localhost",
        "app.localhost",
        "site.test",
    ];
    let options = HttpRequestOptions::default().allowed_hosts(hosts);
    let http_request = web::http_request(options.resolver(test_names)).unwrap();
    for host in LOOPBACK {
        let url = server.url_on(host, "/");
        let error = get(&fetch_url, &url).await.error();
        assert_eq!(error, "URL host is not public or could not be resolved");
        for tool in [&web_fetch, &http_request] {
            assert_has(get(tool, &url).await.error(), "is blocked (SSRF guard)");
        }
    }
    assert_eq!(server.connections(), 0);

    // Each of them does lead to the server.
    let exempt = web::web_fetch(web_fetch_options(&server)).unwrap();
    for host in LOOPBACK.iter().filter(|host| !host.starts_with('[')) {
        let page = get(&exempt, &server.url_on(host, "/")).await.ok();
        assert_eq!(page["body"], "reached", "{host}");
    }
}

#[tokio::test]
async fn the_discovered_tools_are_guarded_too() {
    let server = Server::always(Answer::text("reached")).await;
    let registry = Registry::discover().unwrap();
    let [fetch_url, web_fetch] = ["fetch_url", "web_fetch"].map(|name| registry.get(name).unwrap());
    assert_has(get(fetch_url, &server.url("/")).await.error(), "not public");
    assert_eq!(
        get(web_fetch, &server.url_on("0x7f.1", "/")).await.error(),
        r#"Host "127.0.0.1" is blocked (SSRF guard)"#
    );
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn allowing_private_hosts_lifts_only_the_address_checks() {
    let server = Server::always(Answer::text("reached")).await;
    let options = WebFetchOptions::default().resolver(test_names);
    let options = options.allow_private_hosts(true);
    let tool = web::web_fetch(options.allowed_hosts(["site.test", "gone.invalid"])).unwrap();
    let page = get(&tool, &server.url_on("site.test", "/")).await.ok();
    assert_eq!(page["body"], "reached");
    assert_eq!(
        get(&tool, &server.url("/")).await.failure(),
        json!({
            "error": r#"Host "127.0.0.1" is not in this tool's allowed hosts"#,
            "hint": "Allowed: site.test, gone.invalid.",
        })
    );
    assert_eq!(
        get(&tool, &server.url_on("gone.invalid", "/"))
            .await
            .error(),
        r#"Host "gone.invalid" could not be resolved"#
    );
    assert_eq!(
        get(&tool, "file:///none").await.error(),
        r#"URL scheme "file" is not allowed"#
    );
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn a_name_that_is_rebound_is_looked_up_once_a_connection_and_checked_each_time() {
    let server = Server::always(Answer::text("reached").header("connection", "close")).await;
    let lookups = Arc::new(AtomicUsize::new(0));
    let count = lookups.clone();
    // Later answers add an address that is not exempt. They still begin with the server's, so
    // the server would count a connection that was made with one of them unchecked.
    let rebinding = move |_| {
        let addresses = [Ipv4Addr::LOCALHOST, Ipv4Addr::new(127, 0, 0, 2)].map(IpAddr::from);
        ready(Ok(addresses
            [..=count.fetch_add(1, Ordering::SeqCst).min(1)]
            .to_vec()))
    };
    let tool = web::web_fetch(web_fetch_options(&server).resolver(rebinding)).unwrap();
    let url = server.url_on("site.test", "/");
    assert_eq!(get(&tool, &url).await.ok()["body"], "reached");
    assert_eq!(lookups.load(Ordering::SeqCst), 1);
    assert_has(get(&tool, &url).await.error(), "is blocked");
    assert_eq!(lookups.load(Ordering::SeqCst), 2);
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn the_deadline_covers_the_lookup() {
    let server = Server::always(Answer::text("reached")).await;
    let options = web_fetch_options(&server).resolver(|_| pending());
    let tool = web::web_fetch(options.timeout_ms(200)).unwrap();
    let reply = get(&tool, &server.url_on("site.test", "/")).await;
    assert_eq!(reply.error(), "Request timed out after 200 ms");
}

#[tokio::test]
async fn proxy_variables_are_ignored() {
    let site = Server::always(Answer::text("direct")).await;
    let proxy = Server::always(Answer::text("proxied")).await;
    let arguments = json!({"url": site.url("/")}).to_string();
    let proxy_url = proxy.url("");
    let variables = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &*proxy_url));
    let command = ["--allow-private-hosts", "call", "web_fetch", &arguments];
    let exit = program(&command, &variables).await;
    assert_eq!(exit.json(0)["body"], "direct");
    assert_eq!(proxy.connections(), 0);
}
