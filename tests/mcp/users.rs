//! Many users of one mounted service.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use toolwright::mcp::{Endpoint, ErrorKind, Remote, Server, ServerLimits};
use toolwright::policy::{Cache, RateLimit};
use toolwright::{Registry, ToolContext, tool};

use crate::fixture::{Hosted, with_schema};
use crate::mounted::{Log, Mounted, desk, for_users, last_message};
use crate::wire::{Pipe, ask, call, names, post, request, text};

const GUARDED: &str = "needs approval once untrusted data has been read";

#[tokio::test]
async fn each_request_has_its_own_user_state_and_tools() {
    let app = Mounted::desk(|server| server).await;
    assert_eq!(app.text("a", "whoami").await, "a as staff");
    assert_eq!(app.text("b.admin", "whoami").await, "b as admin");
    for (token, has_audit) in [("a", false), ("b.admin", true), ("b", false)] {
        let list = app.ask(token, &request(1, "tools/list", json!({}))).await;
        assert_eq!(names(&list).contains(&"audit"), has_audit);
        assert_eq!(list["result"]["cacheScope"], "private");
    }
}

#[tokio::test]
async fn a_tool_that_is_filtered_out_is_answered_for_as_one_that_does_not_exist() {
    let routed = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let mut with = desk();
    with.register(with_schema("routed", routed).with_tags(["admin"]))
        .unwrap();
    let mut without = desk();
    without.remove("audit").unwrap();
    let with = Mounted::new(for_users(Server::new(with))).await;
    let without = Mounted::new(for_users(Server::new(without))).await;
    for name in ["audit", "books", "audi", "routed"] {
        let message = call(1, name, json!({"region": "eu"}));
        let hidden = with.ask("a", &message).await;
        assert_eq!(hidden["error"]["code"], -32602);
        assert_eq!(hidden, without.ask("a", &message).await);
    }
    assert_eq!(with.log.take(), [""; 0]);
}

#[tokio::test]
async fn a_request_that_is_not_let_in_runs_nothing() {
    let app = Mounted::desk(|server| server).await;
    let whoami = || post(&app.url, &call(1, "whoami", json!({})));
    let bare = whoami().send().await.unwrap();
    assert_eq!(bare.status(), 401);
    assert_eq!(bare.headers()["www-authenticate"], "Bearer");
    for (token, status) in [("a.banned", 403), ("a.panic", 500), (".staff", 500)] {
        let response = whoami().bearer_auth(token).send().await.unwrap();
        assert_eq!(response.status(), status);
        assert!(!response.text().await.unwrap().contains("secret"));
    }
    let foreign = whoami()
        .bearer_auth("a")
        .header("origin", "https://other.example.com");
    assert_eq!(foreign.send().await.unwrap().status(), 403);
    assert_eq!(app.log.take(), [""; 0]);
}

#[tokio::test]
async fn without_credentials_a_service_answers_only_under_the_names_that_it_is_given() {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    let service = Server::new(desk())
        .into_service()
        .allow_host("Tools.example.com");
    let service = service.allow_origin("https://bücher.example").unwrap();
    tokio::spawn(axum::serve(socket, axum::Router::new().fallback_service(service)).into_future());
    for (header, value, status) in [
        ("host", "tools.example.com:443", 200),
        ("host", "other.example.com", 403),
        ("origin", url.trim_end_matches('/'), 200),
        ("origin", "https://xn--bcher-kva.example", 200),
        ("origin", "http://localhost:1", 403),
    ] {
        let list = post(&url, &request(1, "tools/list", json!({}))).header(header, value);
        assert_eq!(list.send().await.unwrap().status(), status, "{value}");
    }
}

/// Nothing is bound, and nothing is read.
#[tokio::test]
async fn a_server_refuses_to_run_where_its_users_cannot_be_told_apart() {
    let endpoint = Endpoint::for_users(([127, 0, 0, 1], 0).into());
    let open = Server::new(desk()).bind(endpoint).await;
    assert_eq!(open.unwrap_err().kind(), ErrorKind::Settings);
    let server = for_users(Server::new(desk()));
    let piped = server
        .serve_streams(tokio::io::empty(), tokio::io::sink())
        .await;
    assert_eq!(piped.unwrap_err().kind(), ErrorKind::Settings);
}

#[tokio::test]
async fn users_share_no_taint_and_eviction_does_not_clean_one() {
    let app = Mounted::desk(|server| server.with_limits(ServerLimits::new().users(2))).await;
    app.text("a", "hold").await;
    app.text("a", "read_mail").await;
    assert!(app.text("a", "send_mail").await.contains(GUARDED));
    for user in ["b", "c", "d", "b"] {
        assert_eq!(app.text(user, "send_mail").await, "sent");
    }
    assert!(app.log.take().contains(&"released for a".to_owned()));
    assert!(app.text("a", "send_mail").await.contains(GUARDED));
}

#[tokio::test]
async fn an_idle_users_session_ends_and_the_taint_stays() {
    let limits = ServerLimits::new().idle_time(Duration::from_millis(50));
    let app = Mounted::desk(|server| server.with_limits(limits)).await;
    app.text("a", "read_mail").await;
    app.text("a", "hold").await;
    app.log.wait_for("released for a").await;
    assert!(app.text("a", "send_mail").await.contains(GUARDED));
}

#[tokio::test]
async fn the_session_of_a_server_without_users_ends_with_it() {
    let ctx = ToolContext::new().with_state(Log::default());
    let log = ctx.state::<Log>().unwrap();
    let mut pipe = Pipe::to(&Server::new(desk()).with_context(ctx));
    pipe.ask(&call(1, "hold", json!({}))).await;
    assert_eq!(log.take(), [""; 0]);
    pipe.close();
    log.wait_for("released for anybody").await;
}

#[tokio::test]
async fn users_share_no_cache_entry_or_rate_limit() {
    let minute = Duration::from_secs(60);
    let tools = desk()
        .with_middleware(RateLimit::new(2, minute))
        .with_middleware(Cache::new(minute));
    let app = Mounted::new(for_users(Server::new(tools))).await;
    for user in ["a", "b"] {
        for _ in 0..2 {
            assert_eq!(app.text(user, "whoami").await, format!("{user} as staff"));
        }
        assert_eq!(app.log.take(), ["whoami"]);
        assert!(app.text(user, "whoami").await.contains("rate limit"));
    }
}

#[tokio::test]
async fn an_mcp_session_is_its_users_alone_and_follows_their_access() {
    let app = Mounted::desk(|server| server).await;
    let session = app.initialize("a.admin").await;
    let audit =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "audit"}});
    let send = async |method, token| {
        let request = app
            .in_session(method, token)
            .header("mcp-session-id", &session);
        request.json(&audit).send().await.unwrap()
    };
    for method in [Method::POST, Method::GET, Method::DELETE] {
        assert_eq!(send(method, "b.admin").await.status(), 404);
    }
    assert_eq!(
        last_message(send(Method::POST, "a").await).await["error"]["code"],
        -32602
    );
    assert_eq!(app.log.take(), [""; 0]);
    last_message(send(Method::POST, "a.admin").await).await;
    assert_eq!(app.log.take(), ["audit"]);
    assert_eq!(send(Method::DELETE, "a").await.status(), 204);
    assert_eq!(send(Method::POST, "a").await.status(), 404);
}

#[tokio::test]
async fn a_trace_is_continued_through_a_gateway() {
    /// Give the trace.
    #[tool(register = false)]
    async fn trace(ctx: &ToolContext) -> String {
        format!("{:?} {:?}", ctx.traceparent(), ctx.tracestate())
    }

    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let mut upstream = Registry::new();
    let mut gateway = Registry::new();
    upstream.register(trace_tool()).unwrap();
    let upstream = Hosted::new(&Server::new(upstream)).await;
    gateway
        .mount("", Remote::http(&upstream.url))
        .await
        .unwrap();
    let gateway = Hosted::new(&Server::new(gateway)).await;

    let mut message = call(1, "trace", json!({}));
    assert_eq!(text(&ask(&gateway.url, &message).await), "None None");
    let by_header = post(&gateway.url, &message).header("traceparent", PARENT);
    let by_header = last_message(by_header.send().await.unwrap()).await;
    assert_eq!(text(&by_header), format!("Some({PARENT:?}) None"));
    message["params"]["_meta"]["traceparent"] = PARENT.into();
    message["params"]["_meta"]["tracestate"] = "a=1".into();
    assert_eq!(
        text(&ask(&gateway.url, &message).await),
        format!(r#"Some({PARENT:?}) Some("a=1")"#)
    );
}

#[tokio::test]
async fn shutting_down_ends_the_streams_that_would_keep_an_application_alive() {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    let service = crate::fixture::server().into_service();
    let app = axum::Router::new().fallback_service(service.clone());
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let shut_down = async move {
        stopped.await.unwrap();
        service.shut_down().await;
    };
    let serving = tokio::spawn(
        axum::serve(socket, app)
            .with_graceful_shutdown(shut_down)
            .into_future(),
    );

    let listen = json!({"notifications": {"toolsListChanged": true}});
    let listening = post(&url, &request(1, "subscriptions/listen", listen))
        .send()
        .await
        .unwrap();
    assert_eq!(listening.status(), 200);
    let slow = crate::wire::watched(call(
        2,
        "echo",
        json!({"text": "finished", "after_ms": 300}),
    ));
    let slow = post(&url, &slow).send().await.unwrap();
    stop.send(()).unwrap();
    let late = call(3, "add", json!({"a": 1, "b": 2}));
    while post(&url, &late).send().await.unwrap().status() != 503 {}
    assert_eq!(text(&last_message(slow).await), "finished");
    serving.await.unwrap().unwrap();
}
