//! `browser_action`.

mod actions;
mod files;
mod form;
mod guard;
mod pages;
mod recovery;
mod references;

use std::future::ready;
use std::io;
use std::net::Ipv4Addr;

use serde_json::{Value, json};
use toolwright_prebuilt::browser::{BrowserOptions, browser_action};

use crate::server::{Answer, Server};
use crate::support::Bench;

/// A browser to which every name under `.test` is on the loopback address, and there are no others.
pub(crate) fn browser(adjust: impl FnOnce(BrowserOptions) -> BrowserOptions) -> Bench {
    let options = BrowserOptions::default().resolver(|name| {
        ready(if name.ends_with(".test") {
            Ok(vec![Ipv4Addr::LOCALHOST.into()])
        } else {
            Err(io::ErrorKind::NotFound.into())
        })
    });
    Bench::new(browser_action(adjust(options.allow_uploads(true))).unwrap())
}

/// Serves `home` at `/`, and elsewhere a page whose title is its path.
async fn site(home: impl Into<String>) -> Server {
    let home = home.into();
    Server::new(move |seen| match &*seen.target {
        "/" => Answer::typed("text/html; charset=utf-8", &home),
        "/silent" => Answer::silent(),
        path => Answer::html(format!("<title>{path}</title>")),
    })
    .await
}

/// A browser that is showing `home`, and what it showed first.
async fn showing(home: &str) -> (Bench, Server, Value) {
    let server = site(home).await;
    let browser = browser(|options| options.allowed_addresses([server.address]));
    let view = browser.act("launch", "url", server.url("/")).await;
    (browser, server, view)
}

impl Bench {
    async fn just(&self, action: &str) -> Value {
        self.ok(json!({"action": action})).await
    }

    async fn act(&self, action: &str, parameter: &str, value: impl Into<Value>) -> Value {
        self.ok(json!({"action": action, parameter: value.into()}))
            .await
    }

    async fn refuses(&self, action: &str, parameter: &str, value: impl Into<Value>) -> String {
        self.error(json!({"action": action, parameter: value.into()}))
            .await
    }

    async fn js(&self, code: &str) -> Value {
        self.act("execute_js", "js_code", code).await["js_result"].take()
    }

    /// Takes an action on the element of that name, by its reference.
    async fn on(&self, view: &Value, name: &str, mut arguments: Value) -> Value {
        arguments["ref"] = element(view, name)["ref"].clone();
        self.ok(arguments).await
    }

    async fn press(&self, view: &Value, name: &str) -> Value {
        self.on(view, name, json!({"action": "click"})).await
    }

    async fn fill(&self, view: &Value, name: &str, text: &str) -> Value {
        self.on(view, name, json!({"action": "fill", "text": text}))
            .await
    }

    async fn click(&self, view: &Value, name: &str) -> Value {
        self.act(
            "click",
            "coordinate",
            element(view, name)["coordinate"].clone(),
        )
        .await
    }
}

#[track_caller]
fn element<'a>(view: &'a Value, name: &str) -> &'a Value {
    let mut elements = view["elements"].as_array().unwrap().iter();
    let found = elements.find(|element| element["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {view}"))
}
