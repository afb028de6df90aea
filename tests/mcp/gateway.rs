//! A gateway that passes on another server's resources and prompts.

use serde_json::json;
use toolwright::Registry;
use toolwright::mcp::{Mount, Remote, Server, ServerLimits};

use crate::fixture::{Hosted, server};
use crate::node_servers::official;
use crate::resources::{app, echoing, serving};
use crate::wire::{PREVIOUS, Pipe, column, complete, read, render, request};

async fn gateway(mount: &Mount) -> Server {
    let mut registry = Registry::new();
    registry.register_all(mount.tools()).unwrap();
    Server::new(registry)
        .with_resources(mount.resources().await.unwrap())
        .with_prompts(mount.prompts().await.unwrap())
}

async fn in_front_of(server: &Server) -> (Server, Hosted) {
    let hosted = Hosted::new(server).await;
    let mount = Remote::http(&hosted.url).connect("eu_").await.unwrap();
    (gateway(&mount).await, hosted)
}

#[tokio::test]
async fn lists_reads_prompts_and_completions_pass_under_the_prefix() {
    let paged = server().with_limits(ServerLimits::new().page_size(2));
    let (gateway, _hosted) = in_front_of(&paged).await;
    let mut outer = Pipe::to(&gateway);
    let mut inner = Pipe::to(&server());
    let list = request(1, "resources/list", json!({}));
    let uris = column(&inner.ask(&list).await, "resources", "uri");
    let prefixed = |uri: &str| uri.replace("://", "://eu_/");
    assert_eq!(
        column(&outer.ask(&list).await, "resources", "uri"),
        Vec::from_iter(uris.iter().map(|uri| prefixed(uri)))
    );
    for uri in uris
        .iter()
        .map(String::as_str)
        .chain(["shop://orders/7?currency=gbp"])
    {
        let mut contents = inner.ask(&read(uri)).await["result"]["contents"].take();
        contents[0]["uri"] = prefixed(uri).into();
        assert_eq!(
            outer.ask(&read(&prefixed(uri))).await["result"]["contents"],
            contents
        );
    }
    for (name, arguments) in [
        ("trip", json!({"city": "Porto"})),
        ("test_prompt_with_image", json!({})),
    ] {
        let direct = inner.ask(&render(name, arguments.clone())).await;
        let passed = outer.ask(&render(&format!("eu_{name}"), arguments)).await;
        assert_eq!(passed["result"]["messages"].as_array().unwrap().len(), 2);
        assert_eq!(passed["result"]["messages"], direct["result"]["messages"]);
    }
    let order = json!({"type": "ref/resource", "uri": "shop://eu_/orders/{id}{?currency}"});
    let trip = json!({"type": "ref/prompt", "name": "eu_trip"});
    for (request, value) in [
        (complete(order, "currency", "g"), "gbp"),
        (complete(trip, "city", "L"), "London"),
    ] {
        assert_eq!(
            outer.ask(&request).await["result"]["completion"]["values"],
            json!([value])
        );
    }
}

#[tokio::test]
async fn refusals_keep_their_kind_and_a_dead_server_is_an_error() {
    let (gateway, hosted) = in_front_of(&server()).await;
    let mut pipe = Pipe::to(&gateway);
    pipe.initialize(PREVIOUS).await;
    let mut assert_fails = async |method, uri: &str, code: i64, cause| {
        let error = pipe.ask_in_session(method, json!({"uri": uri})).await["error"].take();
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(cause),
            "{uri}: {error}"
        );
    };
    assert_fails("resources/read", "shop://eu_/orders/9", -32002, "not found").await;
    assert_fails("resources/read", "shop://orders/7", -32002, "not found").await;
    assert_fails(
        "resources/read",
        "shop://eu_/orders/101",
        -32602,
        "at most 100",
    )
    .await;
    assert_fails(
        "resources/read",
        "shop://eu_/orders/%2e%2e",
        -32602,
        "uri: must not",
    )
    .await;
    assert_fails(
        "resources/read",
        "shop://eu_/orders/.\t.",
        -32602,
        "control character",
    )
    .await;
    assert_fails(
        "resources/subscribe",
        "shop://eu_/orders/7",
        -32602,
        "another server's",
    )
    .await;
    hosted.stop().await;
    assert_fails(
        "resources/read",
        "shop://eu_/orders/7",
        -32603,
        "its MCP server",
    )
    .await;
}

#[tokio::test]
async fn two_servers_with_the_same_uris_do_not_clash() {
    let hosted = Hosted::new(&serving([echoing("x://{id}")])).await;
    let mut both = Vec::new();
    for prefix in ["a_", "b_"] {
        let mount = Remote::http(&hosted.url).connect(prefix).await.unwrap();
        assert!(mount.prompts().await.unwrap().is_empty());
        both.extend(mount.resources().await.unwrap());
    }
    let response = Pipe::to(&serving(both)).ask(&read("x://b_/7")).await;
    assert_eq!(
        response["result"]["contents"][0]["text"],
        r#"["x://{id}",{"id":"7"}]"#
    );
}

#[tokio::test]
async fn an_app_still_finds_its_page() {
    let (gateway, _hosted) = in_front_of(&app()).await;
    let mut pipe = Pipe::to(&gateway);
    let tools = pipe.ask(&request(1, "tools/list", json!({}))).await;
    let uri = tools["result"]["tools"][0]["_meta"]["ui"]["resourceUri"].as_str();
    let page = pipe.ask(&read(uri.unwrap())).await["result"]["contents"][0].take();
    assert_eq!(page["text"], "<canvas></canvas>");
    assert_eq!(page["_meta"], json!({"ui": {"prefersBorder": true}}));
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn the_everything_server_passes_through() {
    let remote = Remote::command(official("mcp-server-everything"));
    let mut pipe = Pipe::to(&gateway(&remote.connect("all_").await.unwrap()).await);
    let mut uris = column(
        &pipe.ask(&request(1, "resources/list", json!({}))).await,
        "resources",
        "uri",
    );
    let templates = pipe
        .ask(&request(1, "resources/templates/list", json!({})))
        .await;
    let templates = column(&templates, "resourceTemplates", "uriTemplate");
    assert!(!uris.is_empty() && !templates.is_empty());
    uris.extend(templates.iter().map(|it| it.replace("{resourceId}", "3")));

    let links = json!({"name": "all_get-resource-links", "arguments": {"count": 2}});
    let links = pipe.ask(&request(1, "tools/call", links)).await;
    let blocks = links["result"]["content"].as_array().unwrap();
    let linked = Vec::from_iter(blocks.iter().filter_map(|block| block["uri"].as_str()));
    assert_eq!(linked.len(), 2, "{links}");
    for uri in uris.iter().map(String::as_str).chain(linked) {
        assert_eq!(
            pipe.ask(&read(uri)).await["result"]["contents"][0]["uri"],
            uri
        );
    }

    let rendered = pipe
        .ask(&render("all_args-prompt", json!({"city": "Porto"})))
        .await;
    assert!(
        rendered["result"]["messages"].to_string().contains("Porto"),
        "{rendered}"
    );
    let team = json!({"type": "ref/prompt", "name": "all_completable-prompt"});
    let completed = pipe.ask(&complete(team, "department", "Eng")).await;
    assert_eq!(
        completed["result"]["completion"]["values"],
        json!(["Engineering"])
    );
}
