//! Who gets in over HTTP, and what a server keeps between requests.

use serde_json::json;
use toolwright::Limits;
use toolwright::mcp::{Endpoint, ErrorKind, Server};

use crate::fixture::{self, Hosted, guarded, server};
use crate::wire::{ask, call, post, text, watched};

async fn status(request: reqwest::RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// An `Endpoint` is only a description: nothing here is bound.
#[test]
fn an_address_that_is_not_loopback_needs_a_token() {
    for text in [
        "0.0.0.0:80",
        "[::]:80",
        "192.0.2.1:80",
        "[::ffff:192.0.2.1]:80",
    ] {
        let address = text.parse().unwrap();
        let error = Endpoint::new(address).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings);
        assert!(error.to_string().contains("bearer token"), "{error}");
        for token in ["", "two words", "line\n"] {
            assert!(Endpoint::with_token(address, token).is_err());
        }
        let endpoint = Endpoint::with_token(address, "hunter2").unwrap();
        assert!(!format!("{endpoint:?}").contains("hunter2"));
    }
    for text in ["127.0.0.1:80", "127.8.8.8:80", "[::1]:80"] {
        assert!(Endpoint::new(text.parse().unwrap()).is_ok());
    }
}

#[tokio::test]
async fn only_the_right_token_runs_a_tool() {
    let hosted = Hosted::at(&server(), guarded("secret")).await;
    let write = || post(&hosted.url, &call(1, "write", json!({})));
    let bare = write().send().await.unwrap();
    assert_eq!(bare.status(), 401);
    assert_eq!(bare.headers()["www-authenticate"], "Bearer");
    for wrong in [
        "Bearer secre",
        "Bearer secrets",
        "Bearer ",
        "Basic secret",
        "secret",
    ] {
        assert_eq!(status(write().header("authorization", wrong)).await, 401);
    }
    // A proxy in front passes on its own name.
    let right = write()
        .header("authorization", "bearer secret")
        .header("host", "tools.example.com");
    assert_eq!(
        text(&right.send().await.unwrap().json().await.unwrap()),
        "1"
    );
}

#[tokio::test]
async fn other_origins_and_hosts_are_refused() {
    let endpoint = Endpoint::loopback(0).allow_origin("https://App.example.com:443/");
    let hosted = Hosted::at(&server(), endpoint.unwrap()).await;
    let write = || post(&hosted.url, &call(1, "write", json!({})));
    for origin in [
        "https://other.example.com",
        "http://app.example.com",
        "https://app.example.com:8443",
        "http://localhost:1",
        "null",
    ] {
        assert_eq!(
            status(write().header("origin", origin)).await,
            403,
            "{origin}"
        );
    }
    assert_eq!(
        status(write().header("host", "other.example.com")).await,
        403
    );
    assert_eq!(
        text(&ask(&hosted.url, &call(1, "write", json!({}))).await),
        "1"
    );

    for origin in [
        "https://app.example.com",
        &format!("http://localhost:{}", hosted.port),
    ] {
        let answer = write().header("origin", origin).send().await.unwrap();
        assert_eq!(answer.status(), 200);
        assert_eq!(answer.headers()["access-control-allow-origin"], origin);
    }
    for not_an_origin in [
        "*",
        "app.example.com",
        "https://*.example.com",
        "https://a.example/b",
    ] {
        assert!(Endpoint::loopback(0).allow_origin(not_an_origin).is_err());
    }
}

#[tokio::test]
async fn a_browser_may_ask_first_without_the_token() {
    let endpoint = guarded("secret").allow_origin("https://app.example.com");
    let hosted = Hosted::at(&server(), endpoint.unwrap()).await;
    let (client, request) = post(&hosted.url, &call(1, "write", json!({})))
        .header("origin", "https://app.example.com")
        .header("access-control-request-headers", "authorization")
        .build_split();
    let mut request = request.unwrap();
    *request.method_mut() = reqwest::Method::OPTIONS;
    let answer = client.execute(request).await.unwrap();
    assert_eq!(answer.status(), 204);
    assert_eq!(
        answer.headers()["access-control-allow-headers"],
        "authorization"
    );
}

#[tokio::test]
async fn any_replica_answers_any_request_without_a_session() {
    for id in 0..2 {
        let replica = Hosted::new(&server()).await;
        let request = post(&replica.url, &call(id, "add", json!({"a": id, "b": 1})));
        let answer = request.send().await.unwrap();
        assert_eq!(answer.headers().get("mcp-session-id"), None);
        assert_eq!(
            text(&answer.json().await.unwrap()),
            json!({"sum": id + 1}).to_string()
        );
    }
}

#[tokio::test]
async fn closing_the_response_cancels_the_call() {
    let hosted = Hosted::new(&server()).await;
    let mut events = post(&hosted.url, &watched(call(1, "hang", json!({}))))
        .send()
        .await
        .unwrap();
    assert!(events.chunk().await.unwrap().is_some());
    drop(events);
    let seen = ask(
        &hosted.url,
        &call(2, "await_cancellations", json!({"count": 1})),
    )
    .await;
    assert_eq!(text(&seen), "seen");
}

#[tokio::test]
async fn bad_requests_get_the_status_that_says_why() {
    let registry = fixture::registry().with_limits(Limits::new().argument_bytes(1000));
    let hosted = Hosted::new(&Server::new(registry)).await;
    let echo = |bytes| call(1, "echo", json!({"text": "x".repeat(bytes)}));
    assert_eq!(
        status(post(&hosted.url.replace("/mcp", "/sse"), &echo(1))).await,
        404
    );
    assert_eq!(status(post(&hosted.url, &echo(1)).body("{")).await, 400);
    assert_eq!(
        status(post(&hosted.url, &echo((1 << 20) + 2000))).await,
        413
    );
    assert_eq!(text(&ask(&hosted.url, &echo(1)).await), "x");
}

#[tokio::test]
async fn a_call_in_progress_outlasts_the_stop() {
    let listener = server().bind(Endpoint::loopback(0)).await.unwrap();
    let (url, (stop, stopped)) = (listener.url(), tokio::sync::oneshot::channel());
    let serving = tokio::spawn(listener.serve_until(async { stopped.await.unwrap() }));
    let slow = watched(call(
        1,
        "echo",
        json!({"text": "finished", "after_ms": 700}),
    ));
    let events = post(&url, &slow).send().await.unwrap();
    stop.send(()).unwrap();
    assert!(events.text().await.unwrap().contains("finished"));
    serving.await.unwrap();
}

#[tokio::test]
async fn a_port_that_is_taken_is_named() {
    let hosted = Hosted::new(&server()).await;
    let error = server()
        .bind(Endpoint::loopback(hosted.port))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert!(
        error.to_string().contains(&hosted.port.to_string()),
        "{error}"
    );
}
