//! Resources on the wire: their contents, templates, errors, pages and notices.

use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use toolwright::mcp::{Contents, Instance, Resource, Server, ServerLimits, resource};
use toolwright::policy::{Cache, RateLimit};
use toolwright::{Filter, Registry, State, ToolContext, ToolError, tool};

use crate::fixture::{self, server};
use crate::mounted::Log;
use crate::wire::{PREVIOUS, Pipe, column, listen, read, request};

pub(crate) fn serving(resources: impl IntoIterator<Item = Resource>) -> Server {
    Server::new(Registry::new()).with_resources(resources)
}

/// Its name is its template, and its content is that with the values.
pub(crate) fn echoing(template: &str) -> Resource {
    let own = template.to_owned();
    let echo = move |values: Value, _| std::future::ready(Ok(Some(json!([own, values]))));
    Resource::from_schema(template, template, "Its values.", json!({}), echo).unwrap()
}

async fn echoed(pipe: &mut Pipe, uri: &str) -> Value {
    let response = pipe.ask(&read(uri)).await;
    let text = response["result"]["contents"][0]["text"].as_str();
    serde_json::from_str(text.unwrap_or_else(|| panic!("{uri}: {response}"))).unwrap()
}

async fn error(pipe: &mut Pipe, uri: &str) -> (i64, String) {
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
    let (mut current, mut previous) = (Pipe::to(&server()), Pipe::to(&server()));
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

#[resource("files://one/{name}", register = false)]
fn one(name: &str, root: State<PathBuf>) -> Option<String> {
    std::fs::read_to_string(root.join(name)).ok()
}

#[resource("files://deep/{+path}", register = false)]
fn deep(path: &str, root: State<PathBuf>) -> Option<String> {
    std::fs::read_to_string(root.join(path)).ok()
}

#[tokio::test]
async fn no_value_leaves_the_folder_that_it_is_joined_to() {
    let folder = tempfile::tempdir().unwrap();
    let (root, outside) = (folder.path().join("root"), folder.path().join("key"));
    std::fs::create_dir_all(root.join("a")).unwrap();
    std::fs::write(root.join("a/..b c"), "inside").unwrap();
    std::fs::write(&outside, "a secret").unwrap();
    let ctx = ToolContext::new().with_state(root);
    let mut pipe = Pipe::to(&serving([one_resource(), deep_resource()]).with_context(ctx));

    let inside = pipe.ask(&read("files://deep/a/..b%20c")).await;
    assert_eq!(inside["result"]["contents"][0]["text"], "inside");
    let absolute = outside.to_str().unwrap();
    for start in ["files://one/", "files://deep/"] {
        for way_out in [
            "..",
            "%2e%2E",
            "../key",
            "..%2Fkey",
            "%2e%2e/key",
            "a/../../key",
            "a%2F..%2F..%2Fkey",
            "..%5Ckey",
            "C:%5Ckey",
            "key%00",
            absolute,
            &absolute.replace('/', "%2F"),
        ] {
            let (code, message) = error(&mut pipe, &format!("{start}{way_out}")).await;
            let spans = start.contains("one") && way_out.contains('/');
            let cause = if spans { "not found" } else { "must not" };
            assert!(
                code == -32602 && message.contains(cause),
                "{way_out}: {message}"
            );
        }
    }
}

#[tokio::test]
async fn an_encoded_slash_stays_in_its_segment() {
    let mut pipe = Pipe::to(&serving(["x://{a}", "x://{a}/{b}"].map(echoing)));
    assert_eq!(
        echoed(&mut pipe, "x://p%2Fq").await,
        json!(["x://{a}", {"a": "p/q"}])
    );
    assert_eq!(echoed(&mut pipe, "x://%252e%252e").await[1]["a"], "%2e%2e");
}

#[tokio::test]
async fn the_stated_template_wins_in_any_order_and_any_encoding() {
    let mut winners = [
        ("docs://en/index", "docs://en/index"),
        ("docs://en/index", "docs://%65n/inde%78"),
        ("docs://en/{page}", "docs://en/intro.md"),
        ("docs://{lang}/index", "docs://de/%69ndex"),
        ("docs://{lang}/{page}.txt.md", "docs://de/intro.txt.md"),
        ("docs://{lang}/{page}.md", "docs://de/intro%2emd"),
        ("docs://{lang}/{page}", "docs://de/intro"),
        ("docs://{lang}/{+path}/raw", "docs://de/a/b/raw"),
        ("docs://{lang}/{+path}", "docs://en/guide/intro"),
        ("docs://{lang}/caf%C3%A9", "docs://de/caf%c3%a9"),
        ("docs://{lang}/caf%C3%A9", "docs://de/café"),
    ];
    for _ in 0..2 {
        let mut templates = winners.map(|(template, _)| template).to_vec();
        templates.dedup();
        let mut pipe = Pipe::to(&serving(templates.into_iter().map(echoing)));
        for (template, uri) in winners {
            assert_eq!(echoed(&mut pipe, uri).await[0], template, "{uri}");
        }
        winners.reverse();
    }
}

#[tokio::test]
async fn fixed_text_matches_a_whole_escape_and_no_part_of_one() {
    let mut pipe = Pipe::to(&serving(["x://{a}0", "x://{a}", "x://a@b"].map(echoing)));
    assert_eq!(
        echoed(&mut pipe, "x://a%20").await,
        json!(["x://{a}", {"a": "a "}])
    );
    assert_eq!(echoed(&mut pipe, "x://a%40b").await[0], "x://a@b");
}

#[tokio::test]
async fn resources_that_are_added_to_a_clone_are_its_own() {
    let public = serving([]);
    let admin = public.clone().with_resources([echoing("x://books")]);
    assert_eq!(
        echoed(&mut Pipe::to(&admin), "x://books").await[0],
        "x://books"
    );
    assert_eq!(
        error(&mut Pipe::to(&public), "x://books").await.1,
        "Resource not found"
    );
}

#[test]
fn a_template_too_deep_to_match_is_refused() {
    let deep = format!("x:{}{{a}}", "/".repeat(200_000));
    let refusal = Resource::from_schema(deep, "deep", "", json!({}), |_, _| async { Ok(Some("")) });
    assert!(refusal.unwrap_err().to_string().contains("128 segments"));
}

#[test]
fn check_names_both_sides_of_a_clash() {
    for pair in [
        ["x://a", "x://a"],
        ["x://a", "x://%61"],
        ["x://{a}/b", "x://{c}/b"],
        ["x://{a}", "x://{a}{?q}"],
        ["x://{+a}/b", "x://{+c}/b"],
    ] {
        let message = serving(pair.map(echoing)).check().unwrap_err().to_string();
        assert!(pair.iter().all(|uri| message.contains(uri)), "{message}");
        assert_eq!(message.matches("resources.rs:").count(), 2, "{message}");
    }
}

#[test]
fn expanding_and_then_matching_gives_the_values_back() {
    let templates = [
        "a://{x}/{y}/{z}",
        "b://host/{x}@{y}.json{?z}",
        "c://{x}/files/{+y}/v{z}",
        "d://{+x}{?y,z}",
        "e:{x},{y}:{z}",
        "f://caf%C3%A9/%20{x}%20/{y}=1/2{z}0",
    ]
    .map(echoing);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let pipe = runtime.block_on(async { Pipe::to(&serving(templates.clone())) });
    let (pipe, read_back) = (std::cell::RefCell::new(pipe), std::cell::Cell::new(0));
    let value = || prop_oneof!["[a-c0-2./%?#&=+@,: {}\\\\é日🙂]{1,8}", "\\PC{1,12}"];
    let mut runner = TestRunner::new(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..Config::default()
    });
    let cases = (0..templates.len(), value(), value(), value());
    let outcome = runner.run(&cases, |(index, x, y, z)| {
        let template = &templates[index];
        match template.uri_for([("x", &x), ("y", &y), ("z", &z)]) {
            Ok(uri) => {
                let given = runtime.block_on(echoed(&mut pipe.borrow_mut(), &uri));
                prop_assert_eq!(given, json!([template.uri(), {"x": x, "y": y, "z": z}]));
                read_back.set(read_back.get() + 1);
            }
            Err(refusal) => {
                prop_assert!([x, y, z].concat().contains(['.', '/', '\\']), "{refusal}")
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(read_back.get() > 1500, "{read_back:?}");
}

/// The value of `key` in each entry, page by page.
pub(crate) async fn pages(
    pipe: &mut Pipe,
    method: &str,
    list: &str,
    key: &str,
) -> Vec<Vec<String>> {
    let (mut pages, mut params) = (Vec::new(), json!({}));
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
async fn ten_thousand_templates_are_listed_in_pages_and_each_is_found() {
    let templates = (0..10_000).map(|n| echoing(&format!("db://{{tenant}}/t{n}/{{id}}")));
    let mut pipe = Pipe::to(&serving(templates));
    let method = "resources/templates/list";
    let listed = pages(&mut pipe, method, "resourceTemplates", "uriTemplate").await;
    assert!(listed.len() == 10 && listed.iter().all(|page| page.len() == 1000));
    assert!(listed.concat().is_sorted_by(|a, b| a < b));
    for n in [0, 4999, 9999] {
        let found = echoed(&mut pipe, &format!("db://x/t{n}/7")).await;
        assert_eq!(found[0], format!("db://{{tenant}}/t{n}/{{id}}"));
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
    let (entry, content) = (
        &listed["result"]["resources"][0],
        pipe.ask(&read("ui://chart")).await,
    );
    assert_eq!(entry["icons"][0]["src"], "data:image/png;base64,AA==");
    assert_eq!(entry["_meta"], json!({"ui": {"prefersBorder": true}}));
    assert_eq!(content["result"]["contents"][0]["_meta"], entry["_meta"]);
}

/// A client of each revision that follows `uris` and the list of resources.
async fn subscribers(server: &Server, uris: &[&str]) -> [Pipe; 2] {
    let (mut current, mut previous) = (Pipe::to(server), Pipe::to(server));
    let acknowledgement = current.ask(&listen(uris)).await;
    assert_eq!(
        acknowledgement["params"]["notifications"]["resourceSubscriptions"],
        json!(uris)
    );
    previous.initialize(PREVIOUS).await;
    for uri in uris {
        let response = previous.ask_in_session("resources/subscribe", json!({"uri": uri}));
        assert_eq!(response.await["result"], json!({}));
    }
    [current, previous]
}

#[tokio::test]
async fn subscribers_hear_of_their_own_resources_and_of_the_list() {
    let server = serving([echoing("x://{id}")]);
    let mut clients = subscribers(&server, &["x://caf%c3%a9", "x://b"]).await;
    server.notifier().resource_updated("x://other");
    server.notifier().resource_updated("x://café");
    for client in &mut clients {
        let notice = client.receive().await;
        assert_eq!(notice["method"], "notifications/resources/updated");
        assert_eq!(notice["params"]["uri"], "x://caf%c3%a9");
    }

    let ended = clients[1].ask_in_session("resources/unsubscribe", json!({"uri": "x://b"}));
    assert_eq!(ended.await["result"], json!({}));
    server.notifier().resource_updated("x://b");
    assert_eq!(clients[0].receive().await["params"]["uri"], "x://b");
    assert!(
        server
            .set_resources(["x://a", "x://a"].map(echoing))
            .is_err()
    );
    server.set_resources([echoing("x://a")]).unwrap();
    for client in &mut clients {
        assert_eq!(
            client.receive().await["method"],
            "notifications/resources/list_changed"
        );
    }
}

#[tokio::test]
async fn each_spelling_of_a_uri_is_told_of_its_change() {
    let server = serving([echoing("x://{id}{?a,b}")]);
    let spellings = ["x://1?a=p%2Fq&b=2", "x://1?b=2&a=p/q"];
    let mut clients = subscribers(&server, &spellings).await;
    server.notifier().resource_updated(spellings[0]);
    for client in &mut clients {
        for uri in spellings {
            assert_eq!(client.receive().await["params"]["uri"], uri);
        }
    }
}

#[tokio::test]
async fn a_listen_for_too_many_resources_gets_none() {
    let mut pipe = Pipe::to(&serving([echoing("x://{id}")]));
    let acknowledgement = pipe.ask(&listen(&vec!["x://a"; 10_001])).await;
    assert_eq!(
        acknowledgement["params"]["notifications"],
        json!({"resourcesListChanged": true})
    );
}

#[tokio::test]
async fn a_subscriber_that_falls_far_behind_misses_no_change() {
    let server = serving([echoing("x://{id}")]);
    let mut clients = subscribers(&server, &["x://mine"]).await;
    server.notifier().resource_updated("x://mine");
    for n in 0..5000 {
        server.notifier().resource_updated(format!("x://{n}"));
    }
    for client in &mut clients {
        assert_eq!(client.receive().await["params"]["uri"], "x://mine");
    }
}
