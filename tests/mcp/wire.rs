//! Clients that show exactly what is on the wire.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};
use toolwright::mcp::Server;

pub(crate) const CURRENT: &str = "2026-07-28";
pub(crate) const PREVIOUS: &str = "2025-11-25";

/// A request of the current revision.
pub(crate) fn request(id: u32, method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(crate) fn call(id: u32, name: &str, arguments: Value) -> Value {
    request(
        id,
        "tools/call",
        json!({"name": name, "arguments": arguments}),
    )
}

pub(crate) fn read(uri: &str) -> Value {
    request(1, "resources/read", json!({"uri": uri}))
}

pub(crate) fn render(name: &str, arguments: Value) -> Value {
    request(
        1,
        "prompts/get",
        json!({"name": name, "arguments": arguments}),
    )
}

pub(crate) fn complete(reference: Value, name: &str, typed: &str) -> Value {
    let params = json!({"ref": reference, "argument": {"name": name, "value": typed}});
    request(1, "completion/complete", params)
}

/// To these resources, and to their list.
pub(crate) fn listen(uris: &[&str]) -> Value {
    let filter = json!({"resourceSubscriptions": uris, "resourcesListChanged": true});
    request(1, "subscriptions/listen", json!({"notifications": filter}))
}

/// The value of `key` in each entry of a list.
pub(crate) fn column(response: &Value, list: &str, key: &str) -> Vec<String> {
    let entries = response["result"][list].as_array();
    let entries = entries.unwrap_or_else(|| panic!("{response}")).iter();
    entries
        .map(|entry| entry[key].as_str().unwrap().to_owned())
        .collect()
}

pub(crate) fn watched(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = "watch".into();
    request
}

pub(crate) fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("{response}"))
}

pub(crate) fn names(response: &Value) -> Vec<&str> {
    let tools = response["result"]["tools"].as_array().unwrap();
    tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

pub(crate) fn post(url: &str, message: &Value) -> reqwest::RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let request = client
        .build()
        .unwrap()
        .post(url)
        .json(message)
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", CURRENT)
        .header("mcp-method", message["method"].as_str().unwrap());
    let params = &message["params"];
    match params["name"].as_str().or(params["uri"].as_str()) {
        Some(name) => request.header("mcp-name", name),
        None => request,
    }
}

pub(crate) async fn ask(url: &str, message: &Value) -> Value {
    post(url, message)
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap()
}

/// The client's end of a stdio connection.
pub(crate) struct Pipe {
    input: Lines<BufReader<Box<dyn AsyncRead + Unpin>>>,
    output: Option<Box<dyn AsyncWrite + Unpin>>,
}

impl Pipe {
    pub(crate) fn new(
        input: impl AsyncRead + Unpin + 'static,
        output: impl AsyncWrite + Unpin + 'static,
    ) -> Self {
        Self {
            input: BufReader::new(Box::new(input) as _).lines(),
            output: Some(Box::new(output)),
        }
    }

    pub(crate) fn to(server: &Server) -> Self {
        let ((output, requests), (answers, input)) =
            (tokio::io::duplex(4096), tokio::io::duplex(4096));
        let server = server.clone();
        tokio::spawn(async move { server.serve_streams(requests, answers).await.unwrap() });
        Self::new(input, output)
    }

    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let output = self.output.as_mut().unwrap();
        output.write_all(bytes.as_ref()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n")).await;
    }

    pub(crate) fn close(&mut self) {
        self.output = None;
    }

    pub(crate) async fn line(&mut self) -> Option<String> {
        self.input.next_line().await.unwrap()
    }

    pub(crate) async fn receive(&mut self) -> Value {
        serde_json::from_str(&self.line().await.unwrap()).unwrap()
    }

    pub(crate) async fn ask(&mut self, message: &Value) -> Value {
        self.send(message).await;
        self.receive().await
    }

    /// Opens a session of an older revision.
    pub(crate) async fn initialize(&mut self, revision: &str) -> Value {
        let client = json!({"name": "test", "version": "0"});
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        let handshake = self.ask_in_session("initialize", params).await;
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await;
        handshake
    }

    pub(crate) async fn ask_in_session(&mut self, method: &str, params: Value) -> Value {
        self.ask(&json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
            .await
    }
}
