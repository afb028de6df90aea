//! What a sandboxed call adds to MCP's `tools/call`, under one key of `_meta` in each direction.

use std::error::Error;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text::shorten;
use crate::tool::Outcome;
use crate::{AgentState, Block, ErrorKind, Limits, Output, Tool, ToolContext, ToolError};

pub(super) const META_KEY: &str = "toolwright/sandbox";
/// How a worker introduces itself. Any other server would ignore what is here.
pub(super) const SERVER_NAME: &str = "toolwright-worker";
/// Unlike MCP's own cancellation, this leaves the call to be answered, once its work has ended.
pub(super) const STOP_METHOD: &str = "toolwright/stop";

const LONGEST_FAILURE: usize = 8 << 20;
const MOST_CAUSES: usize = 16;
const CAUSE_CHARS: usize = 4096;
/// Adding a block copies the list of them.
const MOST_BLOCKS: usize = 10_000;

/// The part of a context that can cross.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Caller {
    /// Names the call in a [`Stop`].
    pub(super) key: String,
    /// Where the host's tool of this name was declared, since the worker's may be another.
    pub(super) module: Option<String>,
    /// The host's limits on the text and the images of a result.
    pub(super) result_bytes: Option<(usize, usize)>,
    pub(super) config: Map<String, Value>,
    call_id: Option<String>,
    agent: Option<Agent>,
    tainted_by: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Agent {
    id: String,
    name: String,
    parent_id: Option<String>,
    task: String,
    context: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stop {
    pub(super) key: String,
}

impl Caller {
    pub(super) fn of(key: String, tool: &Tool, ctx: &ToolContext, limits: &Limits) -> Self {
        Self {
            key,
            module: Some(tool.source().module.to_owned()),
            result_bytes: Some((limits.result_bytes, limits.image_bytes)),
            config: ctx.whole_config().clone(),
            call_id: ctx.call_id().map(str::to_owned),
            agent: ctx.agent_state().map(|agent| Agent {
                id: agent.id().to_owned(),
                name: agent.name().to_owned(),
                parent_id: agent.parent_id().map(str::to_owned),
                task: agent.task().to_owned(),
                context: agent.whole_context().clone(),
            }),
            tainted_by: ctx.last_to_taint(),
        }
    }

    /// A context that is cancelled with `parent`, and shares nothing else with other calls.
    pub(super) fn into_context(self, parent: &ToolContext) -> ToolContext {
        let mut ctx = parent.child().with_separate_taint();
        for (key, value) in self.config {
            ctx = ctx.with_config(key, value);
        }
        if let Some(id) = self.call_id {
            ctx = ctx.with_call_id(id);
        }
        if let Some(sent) = self.agent {
            let mut agent = AgentState::new(sent.id, sent.name).with_task(sent.task);
            if let Some(id) = sent.parent_id {
                agent = agent.with_parent_id(id);
            }
            for (key, value) in sent.context {
                agent = agent.with_context(key, value);
            }
            ctx = ctx.with_agent_state(agent);
        }
        if let Some(tool) = self.tainted_by {
            ctx.record_taint(&tool);
        }
        ctx
    }
}

/// What MCP's content does not say about an outcome.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Details {
    /// The text blocks that are JSON, in rising order.
    json: Vec<usize>,
    /// The text blocks that stand in for one which only MCP can carry, in rising order.
    stand_ins: Vec<(usize, String)>,
    ends_run: bool,
    failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    kind: String,
    message: String,
    keys: Option<Map<String, Value>>,
    causes: Vec<String>,
}

/// The kinds that a worker may claim.
const KINDS: [(ErrorKind, &str); 7] = [
    (ErrorKind::Tool, "tool"),
    (ErrorKind::InvalidArguments, "invalid_arguments"),
    (ErrorKind::InvalidSchema, "invalid_schema"),
    (ErrorKind::MissingState, "missing_state"),
    (ErrorKind::Cancelled, "cancelled"),
    (ErrorKind::Panic, "panic"),
    (ErrorKind::Sandbox, "sandbox"),
];

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Content {
    Text {
        text: String,
    },
    Image {
        data: String,
        #[serde(rename = "mimeType")]
        media_type: String,
    },
}

/// The `result` of a `tools/call` response.
pub(super) fn write(outcome: &Outcome) -> Value {
    let text = |text: &str| json!({"type": "text", "text": text});
    let (mut details, mut content) = (Details::default(), Vec::new());
    match outcome {
        Ok(output) => {
            details.ends_run = output.ends_run();
            let stand_ins = output.mcp_blocks();
            details.stand_ins = stand_ins.map(|(at, block)| (at, block.into())).collect();
            for (index, block) in output.blocks().enumerate() {
                details
                    .json
                    .extend(matches!(block, Block::Json(_)).then_some(index));
                content.push(match block {
                    Block::Text(written) | Block::Json(written) => text(written),
                    Block::Image(image) => {
                        json!({"type": "image", "data": image.to_base64(), "mimeType": image.media_type()})
                    }
                });
            }
        }
        Err(error) => {
            content.push(text(error.text()));
            details.failure = Some(Failure::of(error));
        }
    }
    json!({
        "resultType": "complete",
        "content": content,
        "isError": outcome.is_err(),
        "_meta": {META_KEY: details},
    })
}

/// `None` if `result` is not what [`write`] gives. A worker is not trusted to be sound.
pub(super) fn read(mut result: Value) -> Option<Outcome> {
    let details = result.get_mut("_meta")?.get_mut(META_KEY)?.take();
    let details: Details = serde_json::from_value(details).ok()?;
    if let Some(failure) = details.failure {
        return Some(Err(failure.into_error()));
    }
    let content: Vec<Content> = serde_json::from_value(result.get_mut("content")?.take()).ok()?;
    if content.len() > MOST_BLOCKS {
        return None;
    }
    let mut json = details.json.into_iter().peekable();
    let mut stand_ins = details.stand_ins.into_iter().peekable();
    let mut output = Output::default();
    for (index, block) in content.into_iter().enumerate() {
        output = match (block, stand_ins.next_if(|(at, _)| *at == index)) {
            (Content::Image { data, media_type }, _) => {
                output.with_image(media_type, STANDARD.decode(data).ok()?)
            }
            (Content::Text { text }, Some((_, block))) => {
                output.with_stand_in(&text, &serde_json::from_str(&block).ok()?)
            }
            (Content::Text { text }, None) => {
                let is_json = json.next_if_eq(&index).is_some();
                if is_json {
                    serde_json::from_str::<IgnoredAny>(&text).ok()?;
                }
                output.with_received(text, is_json)
            }
        };
    }
    Some(Ok(if details.ends_run {
        output.ending_run()
    } else {
        output
    }))
}

impl Failure {
    fn of(error: &ToolError) -> Self {
        let kind = KINDS.iter().find(|(kind, _)| *kind == error.kind());
        let causes = std::iter::successors(error.source(), |cause| (*cause).source());
        let mut failure = Self {
            kind: kind.map_or("sandbox", |(_, name)| name).to_owned(),
            message: error.message().to_owned(),
            keys: error.keys().cloned(),
            causes: (causes.take(MOST_CAUSES))
                .map(|cause| shorten(&cause.to_string(), CAUSE_CHARS).into_owned())
                .collect(),
        };
        // Only the text is cut to the limit, and what it was cut from could overflow the connection.
        let whole = json!([failure.message, failure.keys]).to_string().len();
        if whole > error.text().len().max(LONGEST_FAILURE) {
            let text = error.text();
            let own = text
                .strip_prefix("Error: ")
                .filter(|_| error.kind() != ErrorKind::Tool);
            (failure.message, failure.keys) = (own.unwrap_or(text).to_owned(), None);
        }
        failure
    }

    fn into_error(self) -> ToolError {
        let kind = KINDS.iter().find(|(_, name)| *name == self.kind);
        let error = match (
            kind.map_or(ErrorKind::Sandbox, |(kind, _)| *kind),
            self.keys,
        ) {
            (ErrorKind::Tool, None) => ToolError::plain(self.message),
            (ErrorKind::Tool, Some(keys)) => ToolError::from_keys(self.message, keys),
            (kind, _) => ToolError::framework(kind, self.message),
        };
        match self.causes.is_empty() {
            true => error,
            false => error.with_source(self.causes.join(": ")),
        }
    }
}
