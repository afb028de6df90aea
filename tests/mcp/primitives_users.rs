//! Resources and prompts for users with different rights.

use reqwest::Method;
use serde_json::{Value, json};
use toolwright::mcp::{Instance, Notifier, Server, prompt, resource};
use toolwright::{Registry, ToolContext};

use crate::mounted::{Mounted, for_users, last_message};
use crate::resources::echoing;
use crate::wire::{column, complete, listen, post, read, render, request};

#[resource("desk://me", tags = ["staff"], register = false)]
fn me(ctx: &ToolContext) -> String {
    ctx.user_id().unwrap().to_owned()
}

#[prompt(tags = ["admin"], register = false)]
fn dismiss(is_final: bool) -> String {
    format!("Write a notice. Final: {is_final}")
}

async fn desk() -> (Mounted, Notifier) {
    let own = |ctx: ToolContext| async move {
        let names = [ctx.user_id().unwrap(), "payroll"];
        Ok(names
            .map(|name| Instance::new(name).with_value("name", name))
            .into())
    };
    let years = |_| async { Ok(vec![Instance::new("2026").with_value("year", 2026)]) };
    let books = echoing("desk://books/{year}")
        .with_tags(["admin"])
        .with_list(years);
    let server = Server::new(Registry::new())
        .with_resources([
            me_resource(),
            echoing("desk://notes/{name}{?page}")
                .with_tags(["staff"])
                .with_list(own),
            echoing("desk://notes/payroll").with_tags(["admin"]),
            books.with_completion("year", |_, _| async { Ok(vec!["2026".into()]) }),
        ])
        .with_prompts([dismiss_prompt()]);
    let notifier = server.notifier();
    (Mounted::new(for_users(server)).await, notifier)
}

#[tokio::test]
async fn each_user_lists_what_their_filter_passes() {
    let (desk, _) = desk().await;
    let listed = async |token, method, list, key| {
        column(
            &desk.ask(token, &request(1, method, json!({}))).await,
            list,
            key,
        )
    };
    let resources = async |token| listed(token, "resources/list", "resources", "uri").await;
    assert_eq!(resources("a").await, ["desk://me", "desk://notes/a"]);
    assert_eq!(
        resources("b.admin").await,
        [
            "desk://books/2026",
            "desk://me",
            "desk://notes/b",
            "desk://notes/payroll"
        ]
    );
    for (token, templates, prompts) in [("a", 1, 0), ("b.admin", 2, 1)] {
        let method = "resources/templates/list";
        assert_eq!(
            listed(token, method, "resourceTemplates", "name")
                .await
                .len(),
            templates
        );
        assert_eq!(
            listed(token, "prompts/list", "prompts", "name").await.len(),
            prompts
        );
        let own = desk.ask(token, &read("desk://me")).await;
        assert_eq!(own["result"]["contents"][0]["text"], token[..1]);
    }
}

#[tokio::test]
async fn what_is_hidden_is_answered_as_on_a_server_without_it() {
    let (desk, _) = desk().await;
    let bare = Server::new(Registry::new())
        .with_resources([])
        .with_prompts([]);
    let bare = Mounted::new(for_users(bare)).await;
    for request in [
        read("desk://books/2026"),
        read("desk://books/%2e%2e"),
        // A wider template, which this user may read, fits these three as well.
        read("desk://notes/payroll"),
        read("desk://notes/p%61yroll"),
        read("desk://notes/payroll?page=1"),
        render("dismiss", json!({"is_final": "true"})),
        complete(
            json!({"type": "ref/prompt", "name": "dismiss"}),
            "is_final",
            "",
        ),
        complete(
            json!({"type": "ref/resource", "uri": "desk://books/{year}"}),
            "year",
            "",
        ),
    ] {
        let unknown = bare.ask("a", &request).await;
        assert!(unknown["error"].is_object());
        assert_eq!(desk.ask("a", &request).await, unknown);
        assert_ne!(desk.ask("b.admin", &request).await, unknown);
    }
}

/// The messages in a stream of events.
struct Events(reqwest::Response, String);

impl Events {
    async fn next(&mut self) -> Value {
        loop {
            while let Some((line, rest)) = self.1.clone().split_once('\n') {
                self.1 = rest.to_owned();
                if let Some(start) = line.find('{') {
                    return serde_json::from_str(&line[start..]).unwrap();
                }
            }
            let chunk = self.0.chunk().await.unwrap().unwrap();
            self.1.push_str(str::from_utf8(&chunk).unwrap());
        }
    }
}

const FOLLOWED: [&str; 3] = ["desk://books/2026", "desk://me", "desk://notes/last"];

/// Only the admin `b` may hear of the first two changes.
async fn assert_each_hears_their_own(notifier: &Notifier, mut a: Events, mut b: Events) {
    notifier.resource_updated(FOLLOWED[0]);
    notifier.resource_updated_for("b", FOLLOWED[1]);
    notifier.resource_updated(FOLLOWED[2]);
    assert_eq!(a.next().await["params"]["uri"], FOLLOWED[2]);
    for uri in FOLLOWED {
        assert_eq!(b.next().await["params"]["uri"], uri);
    }
}

#[tokio::test]
async fn a_listener_hears_of_nothing_that_is_hidden_or_another_users() {
    let (desk, notifier) = desk().await;
    let follow = async |token, accepted: &[&str]| {
        let response = post(&desk.url, &listen(&FOLLOWED))
            .bearer_auth(token)
            .send();
        let mut events = Events(response.await.unwrap(), String::new());
        let filter = events.next().await["params"]["notifications"].take();
        assert_eq!(filter["resourceSubscriptions"], json!(accepted));
        events
    };
    let a = follow("a", &FOLLOWED[1..]).await;
    let b = follow("b.admin", &FOLLOWED).await;
    assert_each_hears_their_own(&notifier, a, b).await;
}

#[tokio::test]
async fn a_session_hears_of_nothing_that_is_hidden_or_another_users() {
    let (desk, notifier) = desk().await;
    let follow = async |token, accepted: &[&str]| {
        let session = desk.initialize(token).await;
        let request = |method| {
            desk.in_session(method, token)
                .header("mcp-session-id", &session)
        };
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        request(Method::POST).json(&ready).send().await.unwrap();
        for uri in FOLLOWED {
            let subscribe = json!({"jsonrpc": "2.0", "id": uri, "method": "resources/subscribe", "params": {"uri": uri}});
            let response =
                last_message(request(Method::POST).json(&subscribe).send().await.unwrap()).await;
            assert_eq!(
                response["error"]["code"].as_i64(),
                (!accepted.contains(&uri)).then_some(-32002)
            );
        }
        Events(request(Method::GET).send().await.unwrap(), String::new())
    };
    let a = follow("a", &FOLLOWED[1..]).await;
    let b = follow("b.admin", &FOLLOWED).await;
    assert_each_hears_their_own(&notifier, a, b).await;
}
