//! The ways by which arguments reach a tool. The caller's own copy of them is never counted.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, duplex};
use tokio::net::TcpStream;
use toolwright::mcp::{Endpoint, Server};
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{Registry, Tool, ToolContext, ToolResult};

use crate::HEAP;
use crate::shapes::Outcome;

const PIPE_BYTES: usize = 64 * 1024;
const REVISION: &str = "2026-07-28";
const TOKEN: &str = "memory-test";

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    Stdio,
    Http,
    ReadingHook,
    FromSchema,
}

pub const ROUTES: [Route; 5] = [
    Route::Direct,
    Route::Stdio,
    Route::Http,
    Route::ReadingHook,
    Route::FromSchema,
];

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Direct => "Direct",
            Self::Stdio => "MCP, stdio",
            Self::Http => "MCP, HTTP",
            Self::ReadingHook => "A hook reads `arguments()`",
            Self::FromSchema => "`from_schema`",
        }
    }

    /// The size of a `Value` is serde_json's, so the bound does not cover these.
    pub fn builds_a_value(self) -> bool {
        matches!(self, Self::ReadingHook | Self::FromSchema)
    }

    /// The most that one call adds to the heap. Fails unless the call ends in `outcome`.
    pub fn peak_bytes(self, tool: &Tool, arguments: &str, outcome: Outcome) -> Result<usize> {
        let registry = self.registry(tool)?;
        // A new one each time, so that nothing of an earlier call is freed during this one.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let name = tool.name();
        runtime.block_on(async {
            match self {
                Self::Direct | Self::ReadingHook | Self::FromSchema => {
                    directly(registry, name, arguments, outcome).await
                }
                Self::Stdio => over_stdio(registry, &request(name, arguments), outcome).await,
                Self::Http => over_http(registry, name, &request(name, arguments), outcome).await,
            }
        })
    }

    fn registry(self, tool: &Tool) -> Result<Registry> {
        let mut registry = Registry::new();
        let mut tool = tool.clone();
        match self {
            Self::Direct | Self::Stdio | Self::Http => {}
            Self::ReadingHook => registry = registry.with_hook(ReadArguments),
            Self::FromSchema => {
                let schema = tool.input_schema().clone();
                let ignore = |_: Value, _| async { Ok(()) };
                tool = Tool::from_schema(tool.name(), tool.description(), schema, ignore)?;
            }
        }
        registry.register(tool)?;
        registry.check()?;
        Ok(registry)
    }
}

/// Reads them before the tool runs, and after any call, as an audit log would.
struct ReadArguments;

impl Hook for ReadArguments {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        call.arguments().is_object().into()
    }

    async fn after(&self, call: &Call<'_>, _: &mut ToolResult) {
        black_box(call.arguments());
    }
}

/// What `work` gives, and the most that the heap grew meanwhile.
async fn measure<T>(work: impl Future<Output = T>) -> (T, usize) {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let output = work.await;
    (output, HEAP.peak_usage().saturating_sub(before))
}

async fn directly(
    registry: Registry,
    name: &str,
    arguments: &str,
    outcome: Outcome,
) -> Result<usize> {
    let ctx = ToolContext::new();
    let (result, peak) = measure(registry.call(name, arguments, &ctx)).await;
    check(result.is_error(), result.text(), outcome)?;
    if !result.is_error() {
        let repairs = result.repairs().len();
        ensure!(
            (repairs > 0) == (outcome == Outcome::Repaired),
            "there were {repairs} repairs"
        );
    }
    Ok(peak)
}

fn request(name: &str, arguments: &str) -> String {
    let meta = format!(
        r#"{{"io.modelcontextprotocol/protocolVersion":"{REVISION}","io.modelcontextprotocol/clientCapabilities":{{}}}}"#
    );
    let params = format!(r#"{{"name":"{name}","arguments":{arguments},"_meta":{meta}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

async fn over_stdio(registry: Registry, request: &str, outcome: Outcome) -> Result<usize> {
    let (mut requests, input) = duplex(PIPE_BYTES);
    let (output, responses) = duplex(PIPE_BYTES);
    tokio::spawn(async move { Server::new(registry).serve_streams(input, output).await });
    let mut response = String::new();
    let (read, peak) = measure(async {
        requests.write_all(request.as_bytes()).await?;
        requests.write_all(b"\n").await?;
        BufReader::new(responses).read_line(&mut response).await
    })
    .await;
    read?;
    check_response(&response, outcome)?;
    Ok(peak)
}

/// The client is a bare socket, since an HTTP library's buffers would be counted too.
async fn over_http(
    registry: Registry,
    name: &str,
    request: &str,
    outcome: Outcome,
) -> Result<usize> {
    let endpoint = Endpoint::with_token(([127, 0, 0, 1], 0).into(), TOKEN)?;
    let listener = Server::new(registry).bind(endpoint).await?;
    let address = listener.local_addr();
    tokio::spawn(listener.serve());
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\
         authorization: Bearer {TOKEN}\r\naccept: application/json, text/event-stream\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\
         mcp-protocol-version: {REVISION}\r\nmcp-method: tools/call\r\nmcp-name: {name}\r\n\r\n",
        request.len()
    );
    let mut socket = TcpStream::connect(address).await?;
    let mut response = String::new();
    let (read, peak) = measure(async {
        socket.write_all(head.as_bytes()).await?;
        socket.write_all(request.as_bytes()).await?;
        socket.read_to_string(&mut response).await
    })
    .await;
    read?;
    // The message is a line of its own, in a JSON body or in an event.
    let message = response
        .lines()
        .map(|line| line.trim_start_matches("data:").trim())
        .find(|line| line.starts_with('{'))
        .with_context(|| format!("no message in {response}"))?;
    check_response(message, outcome)?;
    Ok(peak)
}

fn check_response(response: &str, outcome: Outcome) -> Result<()> {
    let response: Value = response.parse()?;
    let result = &response["result"];
    let text = result["content"][0]["text"].as_str();
    let text = text.with_context(|| format!("no text in {response}"))?;
    check(result["isError"] == true, text, outcome)
}

/// A refusal must be about the items. One for size or time would have been cheap for that reason.
fn check(is_error: bool, text: &str, outcome: Outcome) -> Result<()> {
    let is_expected = match outcome {
        Outcome::Valid | Outcome::Repaired => !is_error,
        Outcome::Refused => is_error && text.contains("\n- items"),
    };
    ensure!(is_expected, "unexpected result: {text}");
    Ok(())
}
