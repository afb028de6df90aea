//! Builds tools that can reach a test's servers, and calls them.

use std::future::{Ready, ready};
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;
use toolwright::{Registry, Tool, ToolContext, ToolResult};
use toolwright_prebuilt::web::{self, FetchUrlOptions, HttpRequestOptions, WebFetchOptions};

use crate::server::{Answer, Server};

pub(crate) const KEY: &str = "k3y/0f+the=0perator";

/// Every name under `.test` is on the loopback address, and there are no others.
pub(crate) fn test_names(name: String) -> Ready<io::Result<Vec<IpAddr>>> {
    ready(if name.trim_end_matches('.').ends_with(".test") {
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    } else {
        Err(io::ErrorKind::NotFound.into())
    })
}

pub(crate) fn fetch_url_options(server: &Server) -> FetchUrlOptions {
    let options = FetchUrlOptions::default().resolver(test_names);
    options.allowed_addresses([server.address])
}

pub(crate) fn web_fetch_options(server: &Server) -> WebFetchOptions {
    let options = WebFetchOptions::default().resolver(test_names);
    options.allowed_addresses([server.address])
}

pub(crate) fn http_request_options(server: &Server) -> HttpRequestOptions {
    let options = HttpRequestOptions::default().resolver(test_names);
    options.allowed_addresses([server.address]).allowed_hosts([
        "127.0.0.1",
        "site.test",
        "other.test",
    ])
}

/// What `web_fetch` makes of an answer.
pub(crate) async fn fetch(
    answer: Answer,
    adjust: impl FnOnce(WebFetchOptions) -> WebFetchOptions,
) -> Reply {
    let server = Server::always(answer).await;
    let tool = web::web_fetch(adjust(web_fetch_options(&server))).unwrap();
    get(&tool, &server.url("/")).await
}

pub(crate) async fn get(tool: &Tool, url: &str) -> Reply {
    call(tool, json!({"url": url})).await
}

/// Calls a tool, and checks a success against its output schema.
pub(crate) async fn call(tool: &Tool, arguments: Value) -> Reply {
    let mut registry = Registry::new();
    registry.register(tool.clone()).unwrap();
    let ctx = ToolContext::new();
    let reply = Reply(registry.call(tool.name(), arguments, &ctx).await);
    if !reply.0.is_error() {
        assert!(reply.0.is_tainted());
        jsonschema::validate(tool.output_schema().unwrap(), &reply.ok()).unwrap();
    }
    reply
}

pub(crate) struct Reply(pub(crate) ToolResult);

impl Reply {
    #[track_caller]
    pub(crate) fn ok(&self) -> Value {
        assert!(!self.0.is_error(), "{}", self.0.text());
        serde_json::from_str(self.0.text()).unwrap()
    }

    /// All keys of an error that the tool itself returned, as opposed to a panic or a time-out.
    #[track_caller]
    pub(crate) fn failure(&self) -> Value {
        let text = self.0.text();
        assert!(self.0.is_error(), "succeeded with {text}");
        serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
    }

    #[track_caller]
    pub(crate) fn error(&self) -> String {
        self.failure()["error"].as_str().unwrap().to_owned()
    }

    /// Asserts that validation stopped the call because of `parameter`.
    #[track_caller]
    pub(crate) fn assert_invalid(&self, parameter: &str) {
        assert_has(self.0.text(), &format!("\n- {parameter}"));
    }
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// Why something cannot be built.
#[track_caller]
pub(crate) fn refusal<T: std::fmt::Debug>(built: Result<T, impl ToString>) -> String {
    match built {
        Ok(built) => panic!("built {built:?}"),
        Err(error) => error.to_string(),
    }
}

pub(crate) struct Exit {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Exit {
    #[track_caller]
    pub(crate) fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The program, with no environment variables but these.
pub(crate) fn program_with(arguments: &[&str], variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolwright"));
    command.args(arguments).env_clear().envs(variables.to_vec());
    command.kill_on_drop(true);
    command
}

pub(crate) async fn program(arguments: &[&str], variables: &[(&str, &str)]) -> Exit {
    let output = program_with(arguments, variables).output().await.unwrap();
    Exit {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub(crate) struct File(tempfile::NamedTempFile);

impl File {
    pub(crate) fn with(content: impl AsRef<[u8]>) -> Self {
        let file = Self(tempfile::NamedTempFile::new().unwrap());
        file.write(content);
        file
    }

    pub(crate) fn write(&self, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path(), content).unwrap();
    }

    pub(crate) fn path(&self) -> &str {
        Path::to_str(self.0.path()).unwrap()
    }
}
