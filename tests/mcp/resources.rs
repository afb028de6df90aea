//! Resources on the wire: their contents, errors, pages and policy.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::mcp::{Contents, Instance, Resource, Server, ServerLimits, resource};
use toolwright::policy::{Cache, RateLimit};
use toolwright::{Filter, Registry, State, ToolContext, ToolError, tool};

use crate::fixture::{self, server};
use crate::mounted::Log;
use crate::wire::{PREVIOUS, Pipe, column, read, request};

pub(crate) fn serving(resources: impl IntoIterator<Item = Resource>) -> Server {
    Server::new(Registry::new()).with_resources(resources)
}

/// Its name is its template, and its content is that with the values.
pub(crate) fn echoing(template: &str) -> Resource {
    let own = template.to_owned();
    let echo = move |values: Value, _| std::future::ready(Ok(Some(json!([own, values]))));
    Resource::from_schema(template, template, "Its values.", json!({}), echo).unwrap()
}

pub(crate) async fn echoed(pipe: &mut Pipe, uri: &str) -> Value {
    let response = pipe.ask(&read(uri)).await;
    let text = response["result"]["contents"][0]["text"].as_str();
    serde_json::from_str(text.unwrap_or_else(|| panic!("{uri}: {response}"))).unwrap()
}

pub(crate) async fn error(pipe: &mut Pipe, uri: &str) -> (i64, String) {
    let response = pipe.ask(&read(uri)).await;
    let code = response["error"]["code"].as_i64();
    let code = code.unwrap_or_else(|| panic!("{uri}: {response}"));
    assert!(!response.to_string().contains("secret"), "{response}");
    (code, response["error"]["message"].as_str().unwrap().into())
}

#[resource("kinds://bytes", register = false)]
fn bytes() -> Vec<u8> {
    vec![0, 255]
}

#[resource("kinds://numbers", register = false)]
async fn numbers() -> Result<Option<Vec<u16>>, ToolError> {
    Ok(Some(vec![0, 255]))
}

#[resource("kinds://markdown", media_type = "text/markdown", register = false)]
fn markdown() -> String {
    "# \"Terms\"".into()
}

#[resource("kinds://late/{is_text}", register = false)]
fn late(is_text: bool) -> Contents {
    if is_text {
        Contents::text("text/csv", "a,b")
    } else {
        Contents::bytes("application/pdf", *b"%PDF")
    }
}

#[resource("kinds://empty", register = false)]
fn empty() -> &'static str {
    ""
}

#[tokio::test]
async fn each_return_type_has_its_content_and_media_type() {
    let mut pipe = Pipe::to(&serving([
        bytes_resource(),
        numbers_resource(),
        markdown_resource(),
        late_resource(),
        empty_resource(),
    ]));
    for (uri, media_type, key, content) in [
        ("kinds://bytes", "application/octet-stream", "blob", "AP8="),
        ("kinds://numbers", "application/json", "text", "[0,255]"),
        ("kinds://markdown", "text/markdown", "text", "# \"Terms\""),
        ("kinds://late/true", "text/csv", "text", "a,b"),
        ("kinds://late/false", "application/pdf", "blob", "JVBERg=="),
        ("kinds://empty", "text/plain", "text", ""),
    ] {
        assert_eq!(
            pipe.ask(&read(uri)).await["result"]["contents"],
            json!([{"uri": uri, "mimeType": media_type, key: content}])
        );
    }
}

#[resource("faults://panic", register = false)]
fn panicking() -> String {
    panic!("a secret detail")
}

#[resource("faults://state", register = false)]
fn stateless(secret: State<PathBuf>) -> String {
    secret.display().to_string()
}

#[resource("faults://failure", register = false)]
fn failing() -> Result<String, ToolError> {
    let cause = std::io::Error::other("a secret detail");
    Err(ToolError::new("the archive is closed").with_source(cause))
}

#[resource("faults://slow", timeout_ms = 10, register = false)]
async fn slow() -> String {
    std::future::pending().await
}

#[tokio::test]
async fn each_failure_has_its_code_and_tells_no_detail() {
    let faulty = [
        panicking_resource(),
        stateless_resource(),
        failing_resource(),
        slow_resource(),
    ];
    let mut pipe = Pipe::to(&server().with_resources(faulty));
    let long = format!("shop://orders/{}", "7".repeat(20_000));
    for (uri, code, cause) in [
        ("shop://orders/101", -32602, "id: must be at most 100"),
        ("shop://orders/seven", -32602, "id: must be an integer"),
        ("shop://orders/7?currency=yen", -32602, "\"eur\""),
        ("shop://orders/7?colour=red", -32602, "unknown query"),
        ("shop://orders/7?currency=a&currency=b", -32602, "twice"),
        ("shop://orders/%FF", -32602, "UTF-8"),
        (&long, -32602, "a URI may have 16384 bytes"),
        ("faults://panic", -32603, "failed with an internal error."),
        ("faults://state", -32603, "failed with an internal error."),
        ("faults://failure", -32603, "the archive is closed"),
        ("faults://slow", -32603, "Resource 'slow' timed out"),
    ] {
        let (given, message) = error(&mut pipe, uri).await;
        assert!(given == code && message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn what_is_missing_has_the_code_of_its_revision() {
    let mut current = Pipe::to(&server());
    let mut previous = Pipe::to(&server());
    previous.initialize(PREVIOUS).await;
    for uri in ["shop://orders/9", "shop://orders/", "shop://none", ""] {
        let missing =
            |code| json!({"code": code, "message": "Resource not found", "data": {"uri": uri}});
        assert_eq!(current.ask(&read(uri)).await["error"], missing(-32602));
        let response = previous.ask_in_session("resources/read", json!({"uri": uri}));
        assert_eq!(response.await["error"], missing(-32002));
    }
}

#[tokio::test]
async fn a_server_of_tools_alone_says_so() {
    let mut pipe = Pipe::to(&Server::new(fixture::registry()));
    assert_eq!(
        pipe.initialize(PREVIOUS).await["result"]["capabilities"],
        json!({"tools": {"listChanged": true}})
    );
    let response = pipe.ask_in_session("resources/read", json!({"uri": "a://b"}));
    assert_eq!(response.await["error"]["code"], -32601);
}

#[resource("big://text/{bytes}", register = false)]
fn big_text(bytes: usize) -> String {
    "x".repeat(bytes)
}

#[resource("big://blob/{bytes}", register = false)]
fn big_blob(bytes: usize) -> Vec<u8> {
    vec![0; bytes]
}

#[tokio::test]
async fn a_large_resource_is_whole_or_refused_with_both_sizes() {
    let limits = ServerLimits::new().resource_bytes(300_000);
    let mut pipe =
        Pipe::to(&serving([big_text_resource(), big_blob_resource()]).with_limits(limits));
    let whole = pipe.ask(&read("big://text/300000")).await;
    assert_eq!(whole["result"]["contents"][0]["text"], "x".repeat(300_000));
    for uri in ["big://text/300001", "big://blob/300001"] {
        let (code, message) = error(&mut pipe, uri).await;
        let cause = "it has 300001 bytes, and the server's limit is 300000";
        assert!(code == -32603 && message.contains(cause), "{message}");
    }
}

/// The value of `key` in each entry, page by page.
pub(crate) async fn pages(
    pipe: &mut Pipe,
    method: &str,
    list: &str,
    key: &str,
) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    let mut params = json!({});
    loop {
        let response = pipe.ask(&request(1, method, params)).await;
        pages.push(column(&response, list, key));
        match response["result"].get("nextCursor") {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return pages,
        }
    }
}

#[tokio::test]
async fn pages_mix_instances_with_plain_resources_and_miss_nothing_after_a_change() {
    let list = |_| async {
        Ok(["b", "d e"]
            .map(|id| Instance::new(id).with_value("id", id))
            .into())
    };
    let all = [
        echoing("x://a"),
        echoing("x://c"),
        echoing("x://f"),
        echoing("x://{id}").with_list(list),
    ];
    let server = serving(all.clone()).with_limits(ServerLimits::new().page_size(2));
    let mut pipe = Pipe::to(&server);
    assert_eq!(
        pages(&mut pipe, "resources/list", "resources", "uri").await,
        [&["x://a", "x://b"][..], &["x://c", "x://d%20e"], &["x://f"]]
    );

    let first = pipe.ask(&request(1, "resources/list", json!({}))).await;
    server.set_resources(all.into_iter().skip(1)).unwrap();
    let next = request(
        1,
        "resources/list",
        json!({"cursor": first["result"]["nextCursor"]}),
    );
    assert_eq!(
        column(&pipe.ask(&next).await, "resources", "uri"),
        ["x://c", "x://d%20e"]
    );
    let forged = request(1, "resources/list", json!({"cursor": "2"}));
    assert_eq!(pipe.ask(&forged).await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_list_function_that_fails_fails_the_list_and_tells_no_detail() {
    let panicking = echoing("x://{id}").with_list(|_| async { panic!("a secret detail") });
    let nameless = echoing("x://{id}").with_list(|_| async { Ok(vec![Instance::new("n")]) });
    for (template, cause) in [(panicking, "internal error"), (nameless, "id: required")] {
        let list = request(1, "resources/list", json!({}));
        let error = Pipe::to(&serving([template])).ask(&list).await["error"].take();
        let text = error.to_string();
        assert!(
            error["code"] == -32603 && text.contains(cause) && !text.contains("secret"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn cache_hints_are_private_and_last_as_long_as_the_author_says() {
    let mut pipe = Pipe::to(&server().with_list_cache_time(Duration::from_secs(60)));
    let list = |method| (request(1, method, json!({})), 60_000);
    for (request, lifetime) in [
        (read("shop://orders/7"), 5000),
        (read("test://static-text"), 0),
        list("resources/list"),
        list("resources/templates/list"),
        list("prompts/list"),
        list("tools/list"),
    ] {
        let result = pipe.ask(&request).await["result"].take();
        assert_eq!(
            (&result["ttlMs"], &result["cacheScope"]),
            (&json!(lifetime), &json!("private"))
        );
    }
}

#[resource("shop://report", register = false)]
fn report(log: State<Log>) -> &'static str {
    log.add("read");
    "All is well."
}

#[tokio::test]
async fn reads_run_under_the_policy_and_are_never_cached() {
    let minute = Duration::from_secs(60);
    let registry = Registry::new()
        .with_middleware(Cache::new(minute))
        .with_middleware_for(
            Filter::names(["resource:report"]),
            RateLimit::new(2, minute),
        );
    let ctx = ToolContext::new().with_state(Log::default());
    let server = Server::new(registry).with_resources([report_resource()]);
    let mut pipe = Pipe::to(&server.with_context(ctx.clone()));
    for _ in 0..2 {
        assert!(pipe.ask(&read("shop://report")).await["result"].is_object());
    }
    assert_eq!(error(&mut pipe, "shop://report").await.0, -32603);
    assert_eq!(ctx.state::<Log>().unwrap().take(), ["read", "read"]);
}

/// Chart the sales.
#[tool(icon = "https://shop.example/a.png", mcp_meta(ui = {"resourceUri": "ui://chart"}), register = false)]
pub(crate) fn sales() {}

#[resource("ui://chart", icon = "data:image/png;base64,AA==", mcp_meta(ui = {"prefersBorder": true}), register = false)]
pub(crate) fn chart() -> &'static str {
    "<canvas></canvas>"
}

pub(crate) fn app() -> Server {
    let mut registry = Registry::new();
    registry.register(sales_tool()).unwrap();
    Server::new(registry).with_resources([chart_resource()])
}

#[tokio::test]
async fn an_app_has_its_icons_and_meta() {
    let mut pipe = Pipe::to(&app());
    let tool = pipe.ask(&request(1, "tools/list", json!({}))).await["result"]["tools"][0].take();
    assert_eq!(
        tool["icons"],
        json!([{"src": "https://shop.example/a.png"}])
    );
    assert_eq!(tool["_meta"], json!({"ui": {"resourceUri": "ui://chart"}}));
    let listed = pipe.ask(&request(1, "resources/list", json!({}))).await;
    let entry = &listed["result"]["resources"][0];
    let content = pipe.ask(&read("ui://chart")).await;
    assert_eq!(entry["icons"][0]["src"], "data:image/png;base64,AA==");
    assert_eq!(entry["_meta"], json!({"ui": {"prefersBorder": true}}));
    assert_eq!(content["result"]["contents"][0]["_meta"], entry["_meta"]);
}
