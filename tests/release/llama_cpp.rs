//! Sends a real llama.cpp server every tool, and a history with every kind of damaged call.
//!
//! Usage: `llama_cpp URL SERVER_LOG`

#[path = "../release/prebuilt.rs"]
mod prebuilt;

use std::error::Error;
use std::path::Path;

use serde_json::{Value, json};
use toolwright::{Conversation, Filter, Provider, Registry, Tool, ToolContext};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DAMAGED_CALLS: [(&str, &str, &str); 10] = [
    (
        "fenced",
        "safe_calculator",
        "```json\n{\"expression\": \"1\"}\n```",
    ),
    ("empty", "safe_calculator", ""),
    (
        "doubled",
        "safe_calculator",
        r#"{"expression": "1"}{"expression": "1"}"#,
    ),
    (
        "two objects",
        "safe_calculator",
        r#"{"expression": "1"}{"expression": "2"}"#,
    ),
    ("cut off", "safe_calculator", r#"{"expression": "1 +"#),
    (
        "encoded twice",
        "safe_calculator",
        r#""{\"expression\": \"1\"}""#,
    ),
    ("a list", "safe_calculator", "[1]"),
    ("prose", "safe_calculator", "one plus one"),
    ("no name", "", "{}"),
    ("a bad name", "safe calculator()", "{}"),
];

struct Server {
    url: String,
    log: String,
    client: reqwest::Client,
}

impl Server {
    /// The reply's body. An error if the server refuses the request, or logs that it dropped its grammar.
    async fn send(&self, mut request: Value) -> Result<String> {
        request["max_tokens"] = 4.into();
        let logged = std::fs::read(&self.log)?.len();
        let post = self
            .client
            .post(format!("{}/v1/chat/completions", self.url));
        let response = post.json(&request).send().await?;
        let status = response.status();
        let body = response.text().await?;
        let log = std::fs::read(&self.log)?;
        let log = String::from_utf8_lossy(&log[logged..]);
        match log.lines().find(|line| line.contains("grammar")) {
            Some(line) => Err(line.into()),
            None if !status.is_success() => Err(format!("{status}: {body}").into()),
            None => Ok(body),
        }
    }

    async fn offer(&self, tool: &Tool, provider: Provider) -> Result<String> {
        let mut registry = Registry::new();
        registry.register(tool.clone())?;
        let mut conversation = Conversation::new(provider);
        conversation.push_user("Use the tool.");
        self.send(conversation.request(&registry)?).await
    }
}

fn tool(name: &str, schema: Value) -> Result<Tool> {
    Ok(Tool::from_schema(name, "", schema, |_, _| async {
        Ok(())
    })?)
}

/// Schemas that the server refuses, or drops its grammar for, if they are sent as they are.
fn awkward_tools() -> Result<Vec<Tool>> {
    let properties = [
        json!({"type": "string", "pattern": "a+"}),
        json!({"type": "string", "pattern": r"^\d+$"}),
        json!({"type": "string", "maxLength": 5000}),
        json!({"type": "array", "items": {"type": "integer"}, "maxItems": 5000}),
    ];
    let taking = |p| tool("awkward", json!({"type": "object", "properties": {"p": p}}));
    properties.into_iter().map(taking).collect()
}

fn github_tools() -> Result<Vec<Tool>> {
    let Some(data) = std::env::var_os("TOOLWRIGHT_TEST_DATA") else {
        return Ok(Vec::new());
    };
    let mut tools = Vec::new();
    for entry in Path::new(&data).join("github-mcp-tools").read_dir()? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            let mut listed: Value = serde_json::from_slice(&std::fs::read(path)?)?;
            let schema = listed["inputSchema"].take();
            tools.push(tool(listed["name"].as_str().unwrap_or_default(), schema)?);
        }
    }
    Ok(tools)
}

async fn after_call(registry: &Registry, name: &str, arguments: &str) -> Result<Value> {
    let mut conversation = Conversation::new(Provider::LlamaCpp);
    conversation.push_user("What is 1 + 1?");
    let call = json!({"type": "function", "function": {"name": name, "arguments": arguments}});
    let reply = conversation.push_reply(&json!({"role": "assistant", "tool_calls": [call]}))?;
    let ctx = ToolContext::new();
    registry
        .process_tool_invocations(reply.calls(), &mut conversation, &ctx)
        .await;
    Ok(conversation.request(registry)?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, url, log] = <[String; 3]>::try_from(Vec::from_iter(std::env::args()))
        .map_err(|_| "usage: llama_cpp URL SERVER_LOG")?;
    let client = reqwest::Client::builder().no_proxy().build()?;
    let server = Server { url, log, client };
    let registry = prebuilt::every_tool().await?;
    let calculator = registry.filter(&Filter::names(["safe_calculator"]));
    let mut failures = Vec::new();

    // These show that the checks below can fail.
    for tool in awkward_tools()? {
        if server.offer(&tool, Provider::OpenAi).await.is_ok() {
            failures.push(format!("the server took {} as it is", tool.input_schema()));
        }
    }
    let mut request = after_call(&calculator, "safe_calculator", "{}").await?;
    request["messages"][1]["tool_calls"][0]["function"]["arguments"] = "{".into();
    if server.send(request).await.is_ok() {
        failures.push("the server took a damaged call as it is".to_owned());
    }

    let prebuilt = registry.tools().into_iter().cloned().collect();
    for (group, tools) in [
        ("awkward", awkward_tools()?),
        ("prebuilt", prebuilt),
        ("GitHub", github_tools()?),
    ] {
        for tool in &tools {
            if let Err(error) = server.offer(tool, Provider::LlamaCpp).await {
                failures.push(format!("{}: {error}", tool.name()));
            }
        }
        println!("sent {} {group} tools", tools.len());
    }
    for (kind, name, arguments) in DAMAGED_CALLS {
        if let Err(error) = server
            .send(after_call(&calculator, name, arguments).await?)
            .await
        {
            failures.push(format!("{kind}: {error}"));
        }
    }
    println!("sent {} damaged calls", DAMAGED_CALLS.len());
    failures.iter().for_each(|failure| println!("{failure}"));
    match failures.len() {
        0 => Ok(()),
        count => Err(format!("{count} failures").into()),
    }
}
