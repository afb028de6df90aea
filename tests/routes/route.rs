//! The ways to a tool. Each gets a case's arguments exactly as the table writes them.

use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use toolwright::mcp::{Endpoint, Server};
use toolwright::sandbox::{self, Local, Placement, Remote};
use toolwright::{Conversation, Provider, Registry, ToolCall, ToolContext, ToolResult};

use crate::case::{Case, Form};
use crate::mcp::{self, Pipe};
use crate::tools::{self, NEIGHBOUR, Style};
use crate::wire::{self, Api, api};
use crate::wire_stream;

/// Stands for the arguments in a message that is built as a `Value`, until that is text.
const PLACEHOLDER: &str = "987654321";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    Text,
    Value,
    Batch,
    Whole(Provider),
    Streamed(Provider),
    McpStdio,
    /// On an older revision, which has sessions.
    McpStdioSession,
    McpHttp,
    LocalSandbox,
    RemoteSandbox,
}

/// How a route holds arguments.
#[derive(PartialEq)]
enum Carrier {
    /// In a string of their own.
    Text,
    /// As part of a larger JSON text.
    Json,
    /// The same, but only an object.
    JsonRpc,
    Value,
    Xml,
}

impl Route {
    pub(crate) fn all() -> Vec<Self> {
        let mut all = vec![Self::Text, Self::Value, Self::Batch];
        // The dialects of one API have the same replies.
        let mut providers = Provider::ALL.to_vec();
        providers.dedup_by_key(|provider| api(*provider));
        for provider in providers {
            all.extend([Self::Whole(provider), Self::Streamed(provider)]);
        }
        all.extend([Self::McpStdio, Self::McpStdioSession, Self::McpHttp]);
        all.extend([Self::LocalSandbox, Self::RemoteSandbox]);
        all
    }

    pub(crate) fn needs_bubblewrap(self) -> bool {
        matches!(self, Self::LocalSandbox | Self::RemoteSandbox)
    }

    fn carrier(self) -> Carrier {
        match self {
            Self::Text | Self::Batch | Self::LocalSandbox | Self::RemoteSandbox => Carrier::Text,
            Self::Value => Carrier::Value,
            Self::McpStdio | Self::McpStdioSession | Self::McpHttp => Carrier::JsonRpc,
            Self::Whole(provider) | Self::Streamed(provider) => match (api(provider), self) {
                (Api::Chat | Api::Responses, _) => Carrier::Text,
                (Api::Anthropic | Api::Bedrock, Self::Streamed(_)) => Carrier::Text,
                (Api::Xml, _) => Carrier::Xml,
                _ => Carrier::Json,
            },
        }
    }

    pub(crate) fn carries(self, form: Form) -> bool {
        let carrier = self.carrier();
        match form {
            Form::Object => true,
            Form::Typed => carrier != Carrier::Xml,
            Form::Digits => carrier != Carrier::Value,
            Form::Verbatim => !matches!(carrier, Carrier::Value | Carrier::Xml),
            Form::Spaced => matches!(carrier, Carrier::Text | Carrier::JsonRpc),
            Form::NotAnObject => !matches!(carrier, Carrier::JsonRpc | Carrier::Xml),
            Form::Text => carrier == Carrier::Text,
        }
    }

    /// XML turns every parameter into text, which takes other repairs.
    pub(crate) fn keeps_types_of(self, case: &Case) -> bool {
        self.carrier() != Carrier::Xml
            || parameters(case).all(|(_, value)| value.get().starts_with('"'))
    }
}

pub(crate) struct Answer {
    /// What the model reads.
    pub(crate) text: String,
    pub(crate) is_error: bool,
    pub(crate) result: Option<ToolResult>,
}

impl From<ToolResult> for Answer {
    fn from(result: ToolResult) -> Self {
        Self {
            text: result.text().to_owned(),
            is_error: result.is_error(),
            result: Some(result),
        }
    }
}

pub(crate) struct Client {
    route: Route,
    registry: Registry,
    ctx: ToolContext,
    pipe: Option<Pipe>,
    url: String,
}

impl Client {
    pub(crate) async fn new(
        route: Route,
        mut registry: Registry,
        ctx: &ToolContext,
        style: Style,
        workspace: &Path,
    ) -> Self {
        let server = Server::new(registry.clone()).with_context(ctx.clone());
        let local = Local::new(workspace).with_args([format!("{style:?}")]);
        let mut pipe = None;
        let mut url = String::new();
        match route {
            Route::McpStdio => pipe = Some(Pipe::to(&server)),
            Route::McpStdioSession => {
                let pipe = pipe.insert(Pipe::to(&server));
                pipe.initialize(mcp::PREVIOUS).await;
            }
            Route::McpHttp => {
                let listener = server.bind(Endpoint::loopback(0)).await.unwrap();
                url = listener.url();
                tokio::spawn(listener.serve());
            }
            Route::LocalSandbox => registry = registry.with_sandbox(local),
            Route::RemoteSandbox => {
                let worker = tools::registry(style).with_sandbox(local);
                let endpoint = Endpoint::with_token(([127, 0, 0, 1], 0).into(), "token").unwrap();
                let listener = sandbox::bind(&worker, endpoint).await.unwrap();
                registry = registry.with_sandbox(Remote::new(listener.url(), "token"));
                tokio::spawn(listener.serve());
            }
            _ => {}
        }
        for (tool, placement) in registry.placements() {
            let is_sandboxed = placement != Placement::Host;
            assert_eq!(is_sandboxed, route.needs_bubblewrap(), "{tool}");
        }
        Self {
            route,
            registry,
            ctx: ctx.clone(),
            pipe,
            url,
        }
    }

    pub(crate) async fn call(&mut self, case: &Case) -> Result<Answer, String> {
        let Self { registry, ctx, .. } = self;
        match self.route {
            Route::Text | Route::LocalSandbox | Route::RemoteSandbox => {
                Ok(registry.call(case.name, &case.arguments, ctx).await.into())
            }
            Route::Value => {
                let arguments: Value = case.arguments.parse().unwrap();
                Ok(registry.call(case.name, arguments, ctx).await.into())
            }
            Route::Batch => {
                let neighbour = |side| ToolCall::new(side, NEIGHBOUR, json!({"side": side}));
                let call = ToolCall::new("middle", case.name, &case.arguments);
                let calls = [neighbour("left"), call, neighbour("right")];
                let results = registry.call_batch(&calls, ctx).await;
                let [left, result, right] = results.try_into().unwrap();
                assert_eq!([left.text(), right.text()], ["left", "right"], "{case}");
                Ok(result.into())
            }
            Route::Whole(provider) | Route::Streamed(provider) => {
                self.converse(provider, case).await
            }
            Route::McpStdio | Route::McpStdioSession | Route::McpHttp => self.request(case).await,
        }
    }

    async fn converse(&self, provider: Provider, case: &Case) -> Result<Answer, String> {
        let carrier = self.route.carrier();
        let arguments = match carrier {
            Carrier::Xml => as_text_parameters(case),
            _ => PLACEHOLDER.parse().unwrap(),
        };
        let mut reply = wire::reply(provider, "Let me see.", &[(case.name, arguments)]);
        if carrier == Carrier::Text {
            let bare = reply.to_string();
            let bare = bare.replace(&format!("\"{PLACEHOLDER}\""), PLACEHOLDER);
            let quoted = json!(case.arguments).to_string();
            reply = bare.replace(PLACEHOLDER, &quoted).parse().unwrap();
        }
        let fill = |text: String| text.replace(PLACEHOLDER, &case.arguments);

        let mut conversation = Conversation::new(provider);
        let read = if let Route::Whole(_) = self.route {
            conversation.push_reply(&fill(reply.to_string()))
        } else {
            let step = 5 + case.arguments.len() / 4;
            let events = wire_stream::events(provider, &reply, step);
            let mut body = wire_stream::body(provider, &events);
            if carrier == Carrier::Json {
                body = fill(String::from_utf8(body).unwrap()).into_bytes();
            }
            let mut stream = conversation.stream_reply();
            for chunk in body.chunks(16 * step) {
                // `finish` gives the same error.
                let _ = stream.push_bytes(chunk);
            }
            stream.finish()
        };
        let reply = read.map_err(|error| format!("the reply was refused: {error}"))?;
        let results = self.registry.call_batch(reply.calls(), &self.ctx).await;
        conversation.push_results(reply.calls().iter().zip(&results));
        let [result] = results.try_into().unwrap();
        let message = conversation.messages().last().unwrap();
        if !holds(message, result.text()) {
            return Err(format!("{message} does not hold {}", result.text()));
        }
        Ok(result.into())
    }

    async fn request(&mut self, case: &Case) -> Result<Answer, String> {
        let mut request = mcp::call(1, case.name, PLACEHOLDER.parse().unwrap());
        if let Route::McpStdioSession = self.route {
            request["params"]["_meta"] = json!({});
        }
        let text = request.to_string().replace(PLACEHOLDER, &case.arguments);
        let response: Value = match &mut self.pipe {
            Some(pipe) => {
                pipe.write(text + "\n").await;
                pipe.receive().await
            }
            None => {
                let response = mcp::post(&self.url, &request).body(text).send().await;
                let body = response.unwrap().text().await.unwrap();
                body.parse().map_err(|_| format!("answered {body}"))?
            }
        };
        // The protocol makes an unknown tool, and nothing else, an error of the request.
        let (text, is_error) = match (self.registry.get(case.name), &response["result"]) {
            (None, _) if response["error"]["code"] == -32602 => {
                (&response["error"]["message"], true)
            }
            (Some(_), result @ Value::Object(_)) => {
                (&result["content"][0]["text"], result["isError"] == true)
            }
            _ => return Err(format!("answered {response}")),
        };
        Ok(Answer {
            text: text.as_str().unwrap_or_default().to_owned(),
            is_error,
            result: None,
        })
    }
}

fn parameters(case: &Case) -> impl Iterator<Item = (String, &RawValue)> {
    let order: Map<String, Value> = serde_json::from_str(&case.arguments).unwrap();
    let written: std::collections::HashMap<String, &RawValue> =
        serde_json::from_str(&case.arguments).unwrap();
    order.into_iter().map(move |(name, _)| {
        let value = written[&name];
        (name, value)
    })
}

/// What a model writes in XML: a string as it is, and any other value but null as its JSON.
fn as_text_parameters(case: &Case) -> Value {
    let as_text = |json: &str| -> Option<String> {
        serde_json::from_str(json).unwrap_or_else(|_| Some(json.to_owned()))
    };
    parameters(case)
        .map(|(name, value)| (name, as_text(value.get())))
        .collect()
}

/// Whether some part of a message has `text` in it, or is the JSON that `text` writes.
fn holds(message: &Value, text: &str) -> bool {
    let is_inside = match message {
        Value::String(part) => part.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    };
    is_inside || text.parse::<Value>().is_ok_and(|json| json == *message)
}
