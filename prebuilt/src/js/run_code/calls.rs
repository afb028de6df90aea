//! Answering a script's requests, and the record of the calls that it has made.

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::hash::{BuildHasher as _, RandomState};
use std::pin::pin;
use std::sync::{Mutex, OnceLock};
use std::task::Poll;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{ErrorKind, Registry, Tool, ToolContext, ToolError, ToolResult};

use super::{typescript, values};
use crate::js::RunCodeOptions;
use crate::js::protocol::{Note, Reply, Request};
use crate::js::requests::Ended;
use crate::support::sync::lock;
use crate::support::wording::{over_cap, shorten};

const FOUND_TOOLS: usize = 5;
const MAX_QUERY_CHARS: usize = 2000;
const RANKER_TIMEOUT: Duration = Duration::from_secs(20);
const RECORDED_CHARS: usize = 200;

/// One call, or several in a row that were alike or only read.
#[derive(Serialize, JsonSchema)]
pub(super) struct Record {
    tool: String,
    /// The start of the first one's.
    arguments: String,
    /// Of all of them.
    #[serde(skip)]
    arguments_hash: u64,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    times: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Done,
    Failed,
    NotRun,
    WaitingForApproval,
    /// It was interrupted, and may have done some or all of its work.
    Unknown,
}

impl Outcome {
    fn of(error: Option<&ToolError>) -> Self {
        match error.map(ToolError::kind) {
            None => Self::Done,
            Some(ErrorKind::Tool) => Self::Failed,
            Some(ErrorKind::Deferred) => Self::WaitingForApproval,
            Some(
                ErrorKind::UnknownTool
                | ErrorKind::InvalidArguments
                | ErrorKind::InvalidSchema
                | ErrorKind::MissingState
                | ErrorKind::Refused,
            ) => Self::NotRun,
            Some(_) => Self::Unknown,
        }
    }
}

pub(super) struct Calls<'a> {
    registry: &'a Registry,
    max_bytes: usize,
    ctx: ToolContext,
    /// By the id of the request, which is the order in which the code made them.
    records: Mutex<BTreeMap<usize, Record>>,
    hasher: RandomState,
    notes: Mutex<BTreeSet<Note>>,
    /// As JSON, the result of a tool that has ended the run.
    ending: OnceLock<String>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(registry: &'a Registry, options: &RunCodeOptions, ctx: ToolContext) -> Self {
        Self {
            registry,
            max_bytes: options.max_call_bytes,
            ctx,
            records: Mutex::default(),
            hasher: RandomState::new(),
            notes: Mutex::default(),
            ending: OnceLock::new(),
        }
    }

    pub(super) fn context(&self) -> &ToolContext {
        &self.ctx
    }

    pub(super) fn ending(&self) -> Option<&String> {
        self.ending.get()
    }

    pub(super) async fn answer(&self, Request { id, tool, json }: Request) -> Ended {
        let outcome = match tool {
            Some(name) => self.call(id, &name, &json).await?,
            None => Ok(Value::from(self.search(&json).await).to_string()),
        };
        Ok(Reply { id, outcome })
    }

    async fn search(&self, json: &str) -> String {
        let query: String = serde_json::from_str(json).unwrap_or_default();
        let query = shorten(&query, MAX_QUERY_CHARS);
        let mut ranked = pin!(self.registry.search_ranked(&query, FOUND_TOOLS));
        let mut given_up = pin!(tokio::time::timeout(RANKER_TIMEOUT, self.ctx.cancelled()));
        let ranked = poll_fn(|task| match ranked.as_mut().poll(task) {
            Poll::Ready(found) => Poll::Ready(found.ok()),
            Poll::Pending => given_up.as_mut().poll(task).map(|_| None),
        });
        let (found, note) = match ranked.await {
            Some(found) => (found, ""),
            None => (
                self.registry.search(&query, FOUND_TOOLS),
                "// These match by their words alone, since ranking failed.\n",
            ),
        };
        if found.is_empty() {
            return format!("{note}// No tool matches. Try other words.");
        }
        format!("{note}{}", typescript::of(found, usize::MAX).0)
    }

    /// What the code is given, unless it must stop.
    async fn call(
        &self,
        id: usize,
        name: &str,
        arguments: &str,
    ) -> Result<Result<String, String>, String> {
        let mut ctx = self.ctx.clone();
        // A tool may use the id as an idempotency key.
        if let Some(outer) = self.ctx.call_id() {
            ctx = ctx.with_call_id(format!("{outer}.{id}"));
        }
        let result = self.registry.call(name, arguments, &ctx).await;
        let record = Record {
            tool: shorten(name, RECORDED_CHARS).into_owned(),
            arguments: shorten(arguments, RECORDED_CHARS).into_owned(),
            arguments_hash: self.hasher.hash_one(arguments),
            outcome: Outcome::of(result.error()),
            times: None,
        };
        lock(&self.records).insert(id, record);
        if result.pending().is_some() {
            return Err(result
                .error()
                .map_or(result.text(), ToolError::message)
                .to_owned());
        }
        let ends_run = result.ends_run();
        let given = self.given(name, result);
        if ends_run {
            let message = |error: String| Value::from(error).to_string();
            self.ending.get_or_init(|| given.unwrap_or_else(message));
            return Err("the run has ended".to_owned());
        }
        Ok(given)
    }

    /// A value as JSON, or the message of an error.
    fn given(&self, name: &str, result: ToolResult) -> Result<String, String> {
        let unusable = |cause: &str| format!("Tool '{name}' has run, but {cause}");
        let bytes = result.text().len();
        let is_cut = result.is_cut();
        if bytes > self.max_bytes {
            return Err(unusable(&over_cap("its result", bytes, self.max_bytes)));
        }
        match result.into_result() {
            Ok(_) if is_cut => Err(unusable("its result was cut at the host's limit.")),
            Ok(output) => {
                let schema = self.registry.get(name).and_then(Tool::output_schema);
                values::for_script(&output, schema.is_some(), &mut lock(&self.notes))
                    .ok_or_else(|| unusable("the host has replaced its JSON."))
            }
            // Only the framework's own messages name the tool.
            Err(error) if error.kind() == ErrorKind::Tool => {
                Err(format!("Tool '{name}' failed: {}", error.text()))
            }
            Err(error) => Err(error.message().to_owned()),
        }
    }

    pub(super) fn take(&self) -> (Vec<Record>, BTreeSet<Note>) {
        let mut records = Vec::from_iter(std::mem::take(&mut *lock(&self.records)).into_values());
        records.dedup_by(|next, first| {
            let only_reads = self
                .registry
                .get(&next.tool)
                .is_some_and(Tool::is_read_only);
            let is_alike = (&next.tool, next.outcome) == (&first.tool, first.outcome)
                && (only_reads || next.arguments_hash == first.arguments_hash);
            if is_alike {
                *first.times.get_or_insert(1) += 1;
            }
            is_alike
        });
        (records, std::mem::take(&mut lock(&self.notes)))
    }
}
