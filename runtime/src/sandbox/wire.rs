//! What a sandboxed call adds to MCP's `tools/call`, under one key of `_meta` in each direction.

use std::error::Error;
use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::call::Job;
use crate::context::Agent;
use crate::mcp::{add_block, content_of, text_of};
use crate::result::{Outcome, Receipt};
use crate::text::shorten;
use crate::{AgentState, Block, ErrorKind, Limits, Output, ToolContext, ToolError};

pub(super) const META_KEY: &str = "toolwright/sandbox";
/// How a worker introduces itself. Any other server would ignore what is here.
pub(super) const SERVER_NAME: &str = "toolwright-worker";
/// The version that a worker gives. A worker of the first version supports neither epochs nor
/// [`IN_ARGUMENTS`].
pub(super) const VERSION: &str = "2";
const FIRST_VERSION: &str = "0.1.0";
/// Says that the request's `arguments` are the [`Caller`]. There it may be of any size, and the
/// call's own arguments stay text.
const IN_ARGUMENTS: &str = "in_arguments";
/// Unlike MCP's own cancellation, this leaves the call to be answered, once its work has ended.
pub(super) const STOP_METHOD: &str = "toolwright/stop";
pub(super) const END_SESSION_METHOD: &str = "toolwright/end_session";

const MAX_UNCUT_BYTES: usize = 8 << 20;
/// Room for the notice of a cut, which the host would otherwise cut out again.
const NOTICE_BYTES: usize = 192;
const MAX_CAUSES: usize = 16;
const CAUSE_CHARS: usize = 4096;
/// Adding a block copies the list of them.
const MAX_BLOCKS: usize = 10_000;

/// A call's arguments, and the part of its context that can cross.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Caller {
    /// Names the call in a [`Stop`].
    pub(super) key: String,
    /// Where the host's tool of this name was declared, since the worker's may be another.
    pub(super) module: Option<String>,
    /// The host's limits on the text and the images of a result.
    result_bytes: Option<(usize, usize)>,
    kept_bytes: Option<usize>,
    /// The latest epoch of the worker that the host has seen, or zero.
    pub(super) epoch: u64,
    /// The call's own arguments, as text.
    pub(super) arguments: String,
    pub(super) config: Map<String, Value>,
    call_id: Option<String>,
    agent: Option<Agent>,
    tainted_by: Option<String>,
    pub(super) session_id: Option<String>,
    /// An older host would not understand a question.
    can_ask: bool,
    is_multi_user: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EndSession {
    pub(super) id: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stop {
    pub(super) key: String,
}

impl Caller {
    pub(super) fn new(key: String, job: &Job) -> Self {
        let Job {
            tool, ctx, limits, ..
        } = job;
        Self {
            key,
            module: Some(tool.source().module.to_owned()),
            result_bytes: Some((limits.result_bytes, limits.image_bytes)),
            config: ctx.configuration().clone(),
            call_id: ctx.call_id().map(str::to_owned),
            agent: ctx.agent_state().map(|agent| Agent::clone(&agent.0)),
            tainted_by: ctx.last_to_taint(),
            session_id: ctx.session_id().map(str::to_owned),
            is_multi_user: ctx.is_multi_user(),
            can_ask: ctx.asker().is_some(),
            kept_bytes: limits.kept_bytes,
            epoch: 0,
            arguments: job.arguments.clone(),
        }
    }

    /// The `arguments` of the request, and what goes under [`META_KEY`].
    pub(super) fn into_request(mut self, worker_version: &str) -> (Map<String, Value>, Value) {
        if worker_version == FIRST_VERSION {
            let arguments = serde_json::from_str(&std::mem::take(&mut self.arguments));
            return (arguments.unwrap_or_default(), json!(self));
        }
        (
            serde_json::from_value(json!(self)).unwrap_or_default(),
            IN_ARGUMENTS.into(),
        )
    }

    pub(super) fn from_request(arguments: &str, meta: Option<&Value>) -> serde_json::Result<Self> {
        let caller = match meta {
            Some(meta) if meta == IN_ARGUMENTS => return serde_json::from_str(arguments),
            Some(meta) => Self::deserialize(meta)?,
            None => Self::default(),
        };
        let arguments = arguments.to_owned();
        Ok(Self {
            arguments,
            ..caller
        })
    }

    /// The host cuts a result after its hooks have seen it. A worker cuts only one that is too
    /// large to send, and then so far that the host need not cut it again.
    pub(super) fn apply_limits(&self, limits: &mut Limits) {
        if let Some((text, images)) = self.result_bytes {
            limits.result_bytes = text.max(MAX_UNCUT_BYTES);
            limits.kept_bytes = self.kept_bytes.or(Some(text.saturating_sub(NOTICE_BYTES)));
            limits.image_bytes = images;
        }
    }

    /// A context that is cancelled with `parent`, and shares nothing else with other calls.
    pub(super) fn context(&self, parent: &ToolContext) -> ToolContext {
        let mut ctx = parent.child().with_separate_taint();
        for (key, value) in &self.config {
            ctx = ctx.with_config(key, value.clone());
        }
        if let Some(id) = &self.call_id {
            ctx = ctx.with_call_id(id);
        }
        if let Some(agent) = &self.agent {
            ctx = ctx.with_agent_state(AgentState(Arc::new(agent.clone())));
        }
        if let Some(tool) = &self.tainted_by {
            ctx.record_taint(tool.as_str());
        }
        if self.is_multi_user {
            ctx = ctx.for_many_users();
        }
        if !self.can_ask {
            ctx = ctx.asking(None);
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
    host_data: Map<String, Value>,
    failure: Option<Failure>,
    epoch: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Failure {
    kind: String,
    message: String,
    keys: Option<Map<String, Value>>,
    causes: Vec<String>,
    is_retryable: bool,
    /// It tells that the worker's sessions are lost.
    is_loss: bool,
}

pub(super) fn write(outcome: &Outcome, epoch: u64) -> CallToolResult {
    let mut details = Details {
        epoch,
        ..Details::default()
    };
    let mut result = match outcome {
        Ok(output) => {
            details.ends_run = output.ends_run();
            let host_data = output.all_host_data();
            details.host_data = host_data
                .map(|(key, value)| (key.into(), value.clone()))
                .collect();
            details.stand_ins = output
                .mcp_blocks()
                .map(|(at, block)| (at, block.into()))
                .collect();
            let json = output
                .blocks()
                .enumerate()
                .filter(|(_, block)| matches!(block, Block::Json(_)));
            details.json = json.map(|(at, _)| at).collect();
            CallToolResult::success(content_of(output))
        }
        Err(error) => {
            details.failure = Some(Failure::of(error));
            CallToolResult::error(vec![ContentBlock::text(error.text())])
        }
    };
    result.meta = Some(Map::from_iter([(META_KEY.to_owned(), json!(details))]).into());
    result
}

/// What [`write`] was given, or `None` if `result` is not from it. A worker is not trusted.
pub(super) fn read(mut result: Value) -> Option<(Outcome, u64)> {
    let details = result.get_mut("_meta")?.get_mut(META_KEY)?.take();
    let details: Details = serde_json::from_value(details).ok()?;
    if let Some(failure) = details.failure {
        return Some((Err(failure.into_error()), details.epoch));
    }
    let content = result["content"].as_array()?;
    if content.len() + details.host_data.len() > MAX_BLOCKS {
        return None;
    }
    let mut json = details.json.into_iter().peekable();
    let mut stand_ins = details.stand_ins.into_iter().peekable();
    let mut output = Output::default();
    for (index, block) in content.iter().enumerate() {
        output = match (text_of(block), stand_ins.next_if(|(at, _)| *at == index)) {
            (None, _) => add_block(output, block),
            (Some(text), Some((_, block))) => {
                output.with_stand_in(text, &serde_json::from_str(&block).ok()?)
            }
            (Some(text), None) => {
                let is_json = json.next_if_eq(&index).is_some();
                if is_json {
                    serde_json::from_str::<IgnoredAny>(text).ok()?;
                }
                output.with_received(text.to_owned(), is_json)
            }
        };
    }
    for (key, value) in details.host_data {
        output = output.with_host_data(key, value);
    }
    if details.ends_run {
        output = output.ending_run();
    }
    Some((Ok(output), details.epoch))
}

/// Whether `error` tells that the worker's sessions are lost. Only those errors have a receipt.
pub(super) fn is_loss(error: &ToolError) -> bool {
    error.receipt().is_some()
}

impl Failure {
    fn of(error: &ToolError) -> Self {
        let causes = std::iter::successors(error.source(), |cause| (*cause).source());
        let causes = causes.map(|cause| shorten(&cause.to_string(), CAUSE_CHARS).into_owned());
        let (message, keys) = error.parts();
        Self {
            kind: error.kind().name().to_owned(),
            message: message.to_owned(),
            keys: keys.cloned(),
            causes: causes.take(MAX_CAUSES).collect(),
            is_retryable: error.is_retryable(),
            is_loss: is_loss(error),
        }
    }

    fn into_error(self) -> ToolError {
        let kind = ErrorKind::NAMES.iter().find(|(_, name)| *name == self.kind);
        let mut error = match (kind.map(|(kind, _)| *kind), self.keys) {
            (Some(ErrorKind::Tool), None) => ToolError::plain(self.message),
            (Some(ErrorKind::Tool), Some(keys)) => ToolError::from_keys(self.message, keys),
            // Only the host finds these.
            (None | Some(ErrorKind::UnknownTool | ErrorKind::Refused | ErrorKind::Timeout), _) => {
                ToolError::framework(ErrorKind::Sandbox, self.message)
            }
            (Some(kind), _) => ToolError::framework(kind, self.message),
        };
        if !self.causes.is_empty() {
            error = error.with_source(self.causes.join(": "));
        }
        if self.is_retryable {
            error = error.retryable();
        }
        if self.is_loss {
            error = error.with_receipt(Receipt::default());
        }
        error
    }
}
