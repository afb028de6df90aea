//! One client with a connection of its own, which checks each reply against its request.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use crate::server::ServerProcess;

const REVISION: &str = "2026-07-28";
pub const USERS: u64 = 1000;
const LOST_AFTER: Duration = Duration::from_secs(30);

/// One call in ten has a bad argument.
pub fn is_valid(number: u64) -> bool {
    number % 10 != 3
}

/// One call in ten asks for progress, and so is answered with a stream of events.
fn is_watched(number: u64) -> bool {
    number % 10 == 7
}

/// Neighbouring calls are different users', and each user makes every kind of call.
fn user_of(number: u64) -> String {
    format!("user-{}", (number + number / USERS) % USERS)
}

pub struct Client {
    http: reqwest::Client,
    url: String,
    has_access: bool,
}

impl Client {
    pub fn new(server: &ServerProcess) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        Ok(Self {
            http: http.timeout(LOST_AFTER).build()?,
            url: server.url.clone(),
            has_access: server.has_access,
        })
    }

    pub async fn check(&self, number: u64) -> Result<()> {
        let label = format!("call {number}");
        let sent = if is_valid(number) { number } else { 0 };
        let arguments = json!({"number": sent, "label": label});
        let messages = self.call(number, "double", arguments).await?;
        let (response, reports) = messages.split_last().context("no reply")?;
        let result = &response["result"];
        let user = self.has_access.then(|| user_of(number));
        let is_right = if is_valid(number) {
            result["structuredContent"]
                == json!({"double": number * 2, "label": label, "user": [user, user]})
        } else {
            result["isError"] == true
        };
        let reported = reports.iter().map(|report| &report["params"]["message"]);
        ensure!(
            is_right
                && response["id"] == number
                && reported.eq(is_watched(number).then_some(&label)),
            "{label} got {messages:?}"
        );
        Ok(())
    }

    pub async fn runs(&self) -> Result<u64> {
        let messages = self.call(0, "runs", json!({})).await?;
        messages
            .last()
            .and_then(|response| response["result"]["structuredContent"].as_u64())
            .context("no count of runs")
    }

    async fn call(&self, id: u64, name: &str, arguments: Value) -> Result<Vec<Value>> {
        let mut meta = json!({
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        if is_watched(id) {
            meta["progressToken"] = id.into();
        }
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        let request = self
            .http
            .post(&self.url)
            .bearer_auth(user_of(id))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", REVISION)
            .header("mcp-method", "tools/call")
            .header("mcp-name", name)
            .json(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
        let body = request.send().await?.error_for_status()?.text().await?;
        let messages = body
            .lines()
            .map(|line| line.strip_prefix("data:").unwrap_or(line).trim())
            .filter(|line| line.starts_with('{'));
        Ok(messages
            .map(serde_json::from_str)
            .collect::<Result<_, _>>()?)
    }
}
