//! The client in a tool of the user's own.

use std::error::Error;

use serde_json::json;
use toolwright::{State, ToolError, tool};
use toolwright_prebuilt::web::{
    ClientOptions, FetchError, FetchErrorKind, GuardedClient, Method, Request,
};

use crate::server::{Answer, Server};
use crate::support::{get, test_names};

fn client(server: &Server) -> GuardedClient {
    let options = ClientOptions::default().resolver(test_names);
    GuardedClient::new(options.allowed_addresses([server.address])).unwrap()
}

/// Count the bytes at a URL.
#[tool(taints, register = false)]
async fn size(url: &str, client: State<GuardedClient>) -> Result<Vec<usize>, ToolError> {
    Ok(vec![client.get(url).await?.bytes().len()])
}

#[tokio::test]
async fn a_users_tool_has_the_same_protection() {
    let open = Server::always(Answer::typed("image/png", b"\x89PNG\0")).await;
    let closed = Server::always(Answer::text("private")).await;
    let tool = size_tool().with_state(client(&open));
    assert_eq!(get(&tool, &open.url("/")).await.ok(), json!([5]));

    let refused = get(&tool, &closed.url_on("site.test", "/")).await;
    assert_eq!(
        refused.error(),
        r#"Host "site.test" is blocked (SSRF guard)"#
    );
    let source = refused.0.error().unwrap().source().unwrap();
    let kind = source.downcast_ref::<FetchError>().unwrap().kind();
    assert_eq!((kind, closed.connections()), (FetchErrorKind::Blocked, 0));
}

#[tokio::test]
async fn sends_a_request_and_shows_the_response() {
    let server = Server::always(Answer::status(201).header("ETag", "7").body("made")).await;
    let request = Request::new(Method::Put, server.url("/a"))
        .header("if-match", "6")
        .header("Host", "admin.test")
        .body("new");
    let response = client(&server).send(request).await.unwrap();
    assert_eq!(
        (response.url(), response.status()),
        (&*server.url("/a"), 201)
    );
    assert_eq!(response.header("Etag").as_deref(), Some("7"));
    assert_eq!(response.text().unwrap(), "made");
    assert!(!response.is_truncated());
    let seen = server.last();
    assert_eq!((&*seen.body, seen.header("if-match")), ("new", Some("6")));
    assert_eq!(seen.header("host"), Some(&*server.address.to_string()));
}
